// Modules, their functions, and the checks on a launch.
#include <dlfcn.h>

#include "state.h"

constexpr size_t kModuleCost = 4096;

struct Function {
  Entry entry;
  Build *build;
  const HostKernel *kernel;

  int max_threads() const { return std::min(entry.max_threads, state.thread_limit); }
};

// A function's handle is its module's, with its number above it.
constexpr int kFunctionShift = 40;

struct Module : Object {
  std::vector<Function> functions;
};

static Function own_function(CUfunction handle) {
  uintptr_t number = uintptr_t(handle) >> kFunctionShift;
  auto module = own<Module>((void *)(uintptr_t(handle) - (number << kFunctionShift)));
  REQUIRE(number - 1 < module->functions.size(), CUDA_ERROR_INVALID_HANDLE, "the handle is not of a function");
  return module->functions[number - 1];
}

CUresult cuModuleLoadData(CUmodule *handle, const void *bytes) {
  API(CUresult, {
    const Device &device = *current()->device;
    REQUIRE(handle && bytes, CUDA_ERROR_INVALID_VALUE, "a pointer is null");
    Image image = read_image((const char *)bytes);
    // PTX runs on any later device, but a cubin only within its major version.
    REQUIRE(image.architecture <= 10 * device.major + device.minor && (!image.cubin || image.architecture / 10 == device.major),
            image.cubin ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_PTX,
            "code for sm_" + to_string(image.architecture) + " does not suit " + device.name);
    Build *build = build_for_host(image.attachment);
    auto module = std::make_shared<Module>();
    for (auto &entry : image.attachment.entries) {
      REQUIRE(entry.shared <= kMaxShared, CUDA_ERROR_INVALID_PTX, entry.name + " has too much shared memory");
      module->functions.push_back({entry, build, (const HostKernel *)dlsym(build->library, ("double_entry_" + entry.name).c_str())});
    }
    adopt(current(), module, kModuleCost);
    *handle = CUmodule(module->id);
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  API(CUresult, {
    auto module = own<Module>(handle);
    finish(*module->context);
    require_healthy(*module->context);
    destroy(module);
  });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
  API(CUresult, {
    auto module = own<Module>(handle);
    REQUIRE(function && name, CUDA_ERROR_INVALID_VALUE, "a pointer is null");
    for (uintptr_t i = 0; i < module->functions.size(); i++) {
      if (module->functions[i].entry.name != name) continue;
      *function = CUfunction(module->id + ((i + 1) << kFunctionShift));
      return;
    }
    throw Failure{CUDA_ERROR_NOT_FOUND, string("the module has no entry ") + name};
  });
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
  API(CUresult, {
    Function function = own_function(handle);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) out(value) = function.max_threads();
    else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) out(value) = function.entry.shared;
    else throw Failure{CUDA_ERROR_INVALID_VALUE, "the double lacks attribute " + to_string(attribute)};
  });
}

static void check_shape(const Function &function, Dim grid, Dim block, size_t shared) {
  auto within = [](Dim d, Dim most) { return d.x && d.y && d.z && d.x <= most.x && d.y <= most.y && d.z <= most.z; };
  REQUIRE(within(grid, {INT32_MAX, 65535, 65535}), CUDA_ERROR_INVALID_VALUE, "the grid is empty or too large");
  REQUIRE(within(block, {kMaxThreads, kMaxThreads, 64}), CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
  int threads = block.x * block.y * block.z;
  REQUIRE(threads <= std::min(function.entry.max_threads, kMaxThreads), CUDA_ERROR_INVALID_VALUE, to_string(threads) + " threads are beyond the launch bounds");
  REQUIRE(threads <= function.max_threads(), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, to_string(threads) + " threads need too many registers");
  REQUIRE(shared + function.entry.shared <= kMaxShared, CUDA_ERROR_INVALID_VALUE, "there is not so much shared memory");
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared, CUstream stream_handle, void **parameters, void **extra) {
  API(CUresult, {
    Function function = own_function(handle);
    auto stream = own_stream(stream_handle);
    Launch launch{function.entry.name, function.build, function.kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}};
    check_shape(function, launch.grid, launch.block, shared);
    REQUIRE(!extra, CUDA_ERROR_INVALID_VALUE, "the double takes arguments only through kernelParams");
    for (int i = 0; i < function.entry.parameters; i++) {
      REQUIRE(parameters && parameters[i], CUDA_ERROR_INVALID_VALUE, "argument " + to_string(i) + " is missing");
      unsigned long long word;
      memcpy(&word, parameters[i], sizeof word);
      // As on a GPU, a bad pointer does no harm until the kernel follows it.
      Span span = function.kernel->is_pointer[i] ? locate(word) : Span{};
      if (span.allocation && reaches(*stream->context, *span.allocation)) {
        word = uintptr_t(span.bytes);
        launch.memory.push_back(span);
      }
      launch.arguments.push_back(word);
    }
    enqueue_kernel(stream, [launch] { execute(launch); });
  });
}

void enqueue_kernel(const shared_ptr<Stream> &stream, std::function<void()> work) {
  Device &device = *stream->context->device;
  if (std::exchange(device.lose, false)) work = [] { throw Failure{CUDA_ERROR_LAUNCH_FAILED}; };
  else if (device.corrupt) work = [] {};
  enqueue(stream, std::move(work));
}
