// Allocations, copies and fills.
#include <sys/mman.h>

#include "state.h"

constexpr size_t kAlignment = 256;

static size_t aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

Allocation::~Allocation() {
  if (host) munmap(bytes, size);
  else free(bytes);
}

void scribble(char *bytes, size_t size) {
  memcpy(bytes, &kGarbage, std::min(size, sizeof kGarbage));
  for (size_t n = sizeof kGarbage; n < size; n *= 2) memcpy(bytes + n, bytes, std::min(n, size - n));
}

// locate finds the allocation that an address is in, or just at the end of.
Span locate(uint64_t address) {
  auto after = state.objects.upper_bound(address);
  if (after == state.objects.begin()) return {};
  auto allocation = std::dynamic_pointer_cast<Allocation>(std::prev(after)->second);
  if (!allocation || address - allocation->id > allocation->size) return {};
  return {allocation, allocation->bytes + (address - allocation->id)};
}

static size_t room(const Span &span) { return span.allocation->bytes + span.allocation->size - span.bytes; }

bool reaches(const Context &context, const Allocation &allocation) {
  if (allocation.host) return allocation.mapped;
  return allocation.context.get() == &context || context.peers.contains(allocation.context->id);
}

Span device_span(const Context &context, uint64_t address, size_t size) {
  Span span = locate(address);
  bool host = address < kDeviceBase;
  REQUIRE(span.allocation, CUDA_ERROR_INVALID_VALUE, host ? "a host pointer is used as a device pointer" : "a device pointer is in no live allocation");
  REQUIRE(reaches(context, *span.allocation), CUDA_ERROR_INVALID_VALUE, host ? "pinned memory is not mapped" : "the memory is another device's");
  REQUIRE(size <= room(span), CUDA_ERROR_INVALID_VALUE, to_string(size) + " bytes do not fit the " + to_string(room(span)) + " left in an allocation");
  return span;
}

// host_span has no allocation if the memory is pageable.
static Span host_span(const void *pointer, size_t size) {
  REQUIRE(pointer, CUDA_ERROR_INVALID_VALUE, "the host pointer is null");
  REQUIRE(uint64_t(pointer) < kDeviceBase, CUDA_ERROR_INVALID_VALUE, "a device pointer is used as a host pointer");
  Span span = locate(uint64_t(pointer));
  if (!span.allocation || room(span) == 0) return {nullptr, (char *)pointer};
  REQUIRE(size <= room(span), CUDA_ERROR_INVALID_VALUE, "the range runs past its pinned allocation");
  return span;
}

void require_live(const Span &span) {
  REQUIRE(!span.allocation || !span.allocation->dead, CUDA_ERROR_ILLEGAL_ADDRESS, "memory was freed before queued work used it");
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  API(CUresult, {
    auto context = current();
    out(address);
    REQUIRE(size, CUDA_ERROR_INVALID_VALUE, "the size is 0");
    auto allocation = std::make_shared<Allocation>();
    if (size <= context->device->available()) allocation->bytes = (char *)aligned_alloc(kAlignment, aligned(size));
    if (!allocation->bytes) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
    scribble(allocation->bytes, allocation->size = size);
    // Addresses are never used again, and have gaps between them.
    allocation->id = state.next_address;
    state.next_address += aligned(size) + kAlignment;
    adopt(context, allocation, size);
    *address = allocation->id;
  });
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
  API(CUresult, {
    auto context = current();
    out(pointer);
    REQUIRE(size, CUDA_ERROR_INVALID_VALUE, "the size is 0");
    REQUIRE(!(flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)), CUDA_ERROR_INVALID_VALUE, "unknown flags");
    void *bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
    auto allocation = std::make_shared<Allocation>();
    allocation->host = true;
    allocation->mapped = flags & CU_MEMHOSTALLOC_DEVICEMAP;
    allocation->id = uintptr_t(bytes);
    scribble(allocation->bytes = (char *)bytes, allocation->size = size);
    adopt(context, allocation, 0);
    *pointer = bytes;
  });
}

// release waits only for the work of the allocation's own context.
static void release(uint64_t address, bool host) {
  auto context = current();
  auto allocation = locate(address).allocation;
  REQUIRE(allocation && allocation->id == address && allocation->host == host, CUDA_ERROR_INVALID_VALUE,
          "the pointer does not start a live allocation of this kind");
  REQUIRE(host || allocation->context == context, CUDA_ERROR_INVALID_VALUE, "the memory is another device's");
  finish(*allocation->context);
  require_healthy(*context);
  destroy(allocation);
}

CUresult cuMemFree(CUdeviceptr address) { API(CUresult, { release(address, false); }); }
CUresult cuMemFreeHost(void *pointer) { API(CUresult, { release(uint64_t(pointer), true); }); }

CUresult cuMemGetInfo(size_t *available, size_t *total) {
  API(CUresult, {
    Device &device = *current()->device;
    out(available) = device.available();
    out(total) = device.total;
  });
}

static void enqueue_copy(const shared_ptr<Stream> &stream, Span to, Span from, size_t size) {
  REQUIRE(to.bytes + size <= from.bytes || from.bytes + size <= to.bytes, CUDA_ERROR_INVALID_VALUE, "the ranges overlap");
  enqueue(stream, [=] {
    require_live(to);
    require_live(from);
    memcpy(to.bytes, from.bytes, size);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream handle) {
  API(CUresult, {
    auto stream = own_stream(handle);
    if (!size) return;
    Span target = device_span(*stream->context, to, size), source = host_span(from, size);
    if (!source.allocation) {  // Pageable memory is staged before the call returns.
      auto staged = std::make_shared<Allocation>();
      staged->bytes = (char *)memcpy(malloc(size), from, size);
      source = {staged, staged->bytes};
    }
    enqueue_copy(stream, target, source, size);
  });
}

// A copy to pageable memory only "might" be synchronous, so here it is not.
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream handle) {
  API(CUresult, {
    auto stream = own_stream(handle);
    if (size) enqueue_copy(stream, host_span(to, size), device_span(*stream->context, from, size), size);
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream handle) {
  API(CUresult, {
    auto stream = own_stream(handle);
    if (size) enqueue_copy(stream, device_span(*stream->context, to, size), device_span(*stream->context, from, size), size);
  });
}

// This needs no peer access, without which a real driver goes through the host.
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size, CUstream handle) {
  API(CUresult, {
    auto stream = own_stream(handle);
    auto side = [&](CUdeviceptr address, CUcontext owner) {
      auto context = context_of(owner);
      require_healthy(*context);
      Span span = device_span(*context, address, size);
      REQUIRE(span.allocation->context == context, CUDA_ERROR_INVALID_VALUE, "the memory is not of the context given with it");
      return span;
    };
    if (size) enqueue_copy(stream, side(to, to_context), side(from, from_context), size);
  });
}

template <class T>
static void enqueue_fill(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height, CUstream handle) {
  auto stream = own_stream(handle);
  if (!width || !height) return;
  REQUIRE(to % sizeof(T) == 0 && pitch % sizeof(T) == 0, CUDA_ERROR_INVALID_VALUE, "the pointer or the pitch is misaligned");
  REQUIRE(width <= pitch / sizeof(T), CUDA_ERROR_INVALID_VALUE, "a row is wider than the pitch");
  auto size = (unsigned __int128)(height - 1) * pitch + width * sizeof(T);
  Span span = device_span(*stream->context, to, size > SIZE_MAX ? SIZE_MAX : size_t(size));
  enqueue(stream, [=] {
    require_live(span);
    for (size_t row = 0; row < height; row++) std::fill_n((T *)(span.bytes + row * pitch), width, value);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t n, CUstream stream) {
  API(CUresult, { enqueue_fill(to, n, value, n, 1, stream); });
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t n, CUstream stream) {
  API(CUresult, { enqueue_fill(to, 2 * n, value, n, 1, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t n, CUstream stream) {
  API(CUresult, { enqueue_fill(to, 4 * n, value, n, 1, stream); });
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height, CUstream stream) {
  API(CUresult, { enqueue_fill(to, pitch, value, width, height, stream); });
}
