// NVML, which sees every device and the other processes on each.
#include <nvml.h>
#include <unistd.h>

#include <chrono>

#include "state.h"

constexpr unsigned kOwnUtilization = 37, kHiddenPID = 5000099;

static bool nvml_initialized;

// A handle counts from 1, and from the device that CUDA has last.
static Device &nvml_device(nvmlDevice_t handle) {
  REQUIRE(nvml_initialized, NVML_ERROR_UNINITIALIZED, "nvmlInit has not succeeded");
  REQUIRE(uintptr_t(handle) - 1 < state.devices.size(), NVML_ERROR_INVALID_ARGUMENT, "the handle is not of a device");
  return state.devices[state.devices.size() - uintptr_t(handle)];
}

// processes puts this one among the others, so that neither the first nor the last is a lucky guess.
static std::vector<Process> processes(const Device &device) {
  auto all = device.others;
  if (device.primary) all.insert(all.begin() + 1, {state.hidden ? kHiddenPID : getpid(), kOwnUtilization, device.used});
  return all;
}

// make_room answers a call that only asks for the size of a list, or gave too small a one.
static void make_room(const void *list, unsigned *count, size_t needed) {
  unsigned room = std::exchange(out(count, NVML_ERROR_INVALID_ARGUMENT), needed);
  if (!list || room < needed) throw Failure{NVML_ERROR_INSUFFICIENT_SIZE};
}

nvmlReturn_t nvmlInit() { API(nvmlReturn_t, { nvml_initialized = true; }); }

const char *nvmlErrorString(nvmlReturn_t result) {
  switch (result) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_UNINITIALIZED: return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_NOT_FOUND: return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
    default: return "Unknown Error";
  }
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *handle) {
  API(nvmlReturn_t, {
    REQUIRE(nvml_initialized, NVML_ERROR_UNINITIALIZED, "nvmlInit has not succeeded");
    REQUIRE(uuid && handle, NVML_ERROR_INVALID_ARGUMENT, "a pointer is null");
    for (uintptr_t i = 1; i <= state.devices.size(); i++) {
      if ("GPU-" + nvml_device(nvmlDevice_t(i)).uuid != uuid) continue;
      *handle = nvmlDevice_t(i);
      return;
    }
    throw Failure{NVML_ERROR_NOT_FOUND};
  });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t handle, nvmlMemory_t *memory) {
  API(nvmlReturn_t, {
    Device &device = nvml_device(handle);
    out(memory, NVML_ERROR_INVALID_ARGUMENT) = {.total = device.total, .free = device.total - device.taken(), .used = device.taken()};
  });
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t handle, nvmlUtilization_t *rates) {
  API(nvmlReturn_t, {
    unsigned sum = 0;
    for (auto &process : processes(nvml_device(handle))) sum += process.utilization;
    out(rates, NVML_ERROR_INVALID_ARGUMENT) = {.gpu = sum, .memory = sum / 2};
  });
}

// As in driver 535.98, there is no third version.
extern "C" nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t handle, unsigned *count, nvmlProcessInfo_v2_t *list) {
  API(nvmlReturn_t, {
    auto all = processes(nvml_device(handle));
    REQUIRE(count && (list || *count == 0), NVML_ERROR_INVALID_ARGUMENT, "a pointer is null");
    make_room(list, count, all.size());
    for (auto &p : all) *list++ = {.pid = p.pid, .usedGpuMemory = p.memory, .gpuInstanceId = ~0u, .computeInstanceId = ~0u};
  });
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t handle, nvmlProcessUtilizationSample_t *list, unsigned *count, unsigned long long since) {
  API(nvmlReturn_t, {
    auto all = processes(nvml_device(handle));
    std::erase_if(all, [](auto &process) { return process.utilization == 0; });
    unsigned long long now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
    if (since >= now) throw Failure{NVML_ERROR_NOT_FOUND};
    make_room(list, count, all.size());
    for (auto &p : all) *list++ = {.pid = p.pid, .timeStamp = now, .smUtil = p.utilization, .memUtil = p.utilization / 2};
  });
}
