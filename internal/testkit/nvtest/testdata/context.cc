// Primary contexts, each thread's stack of them, and the lifetime of what they own.
#include "state.h"

static thread_local std::vector<uintptr_t> context_stack;

static shared_ptr<Context> live_context(uintptr_t id) {
  for (auto &device : state.devices)
    if (device.primary && device.primary->id == id) return device.primary;
  return nullptr;
}

shared_ptr<Context> context_of(CUcontext handle) {
  require_initialized();
  auto context = live_context(uintptr_t(handle));
  REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT, "the handle is not of a live context");
  return context;
}

shared_ptr<Context> current_or_null() { return context_stack.empty() ? nullptr : live_context(context_stack.back()); }

void require_healthy(const Context &context) {
  if (context.fault) throw Failure{context.fault};
}

shared_ptr<Context> current() {
  require_initialized();
  REQUIRE(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
  auto context = current_or_null();
  REQUIRE(context, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been released");
  require_healthy(*context);
  return context;
}

// Handles are never used again, so that a stale one is always noticed.
static uintptr_t new_handle() { return state.next_handle += 16; }

void adopt(const shared_ptr<Context> &context, const shared_ptr<Object> &object, size_t cost) {
  if (cost > context->device->available()) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  context->device->used += cost;
  object->context = context;
  object->cost = cost;
  if (!object->id) object->id = new_handle();
  state.objects[object->id] = object;
}

void destroy(shared_ptr<Object> object) {
  if (object->dead.exchange(true)) return;
  object->context->device->used -= object->cost;
  state.objects.erase(object->id);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice ordinal) {
  API(CUresult, {
    Device &device = device_at(ordinal);
    out(handle);
    if (!device.primary) {
      device.primary = std::make_shared<Context>();
      device.contexts++;
      device.primary->device = &device;
      device.primary->id = new_handle();
      start_null_stream(device.primary);
    }
    device.primary->references++;
    *handle = CUcontext(device.primary->id);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal) {
  API(CUresult, {
    auto context = device_at(ordinal).primary;
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (--context->references) return;
    context->device->primary = nullptr;
    close_streams(*context);
    for (auto [id, object] : decltype(state.objects)(state.objects))
      if (object->context == context) destroy(object);
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) { API(CUresult, { context_stack.push_back(context_of(handle)->id); }); }

CUresult cuCtxPopCurrent(CUcontext *handle) {
  API(CUresult, {
    require_initialized();
    REQUIRE(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    if (handle) *handle = CUcontext(context_stack.back());
    context_stack.pop_back();
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  API(CUresult, {
    auto context = current(), peer = context_of(handle);
    REQUIRE(peer != context, CUDA_ERROR_INVALID_CONTEXT, "the peer is the current context");
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags are not 0");
    REQUIRE(state.peers, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices are not peers");
    // No misuse: a primary context is shared, and there is no other way to ask.
    if (!context->peers.insert(peer->id).second) throw Failure{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
  });
}
