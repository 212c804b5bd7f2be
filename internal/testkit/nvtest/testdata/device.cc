// Initialization, errors' names and devices' properties.
#include <sstream>

#include "state.h"

// named returns the device that an entry of CUDA_VISIBLE_DEVICES names, if it names just one.
static Device *named(const string &entry) {
  Device *found = nullptr;
  for (size_t i = 0; i < state.devices.size(); i++) {
    bool prefix = entry.size() > 4 && ("GPU-" + state.devices[i].uuid).starts_with(entry);
    if (!prefix && entry != to_string(i)) continue;
    if (found) return nullptr;
    found = &state.devices[i];
  }
  return found;
}

CUresult cuInit(unsigned flags) {
  API(CUresult, {
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags are not 0");
    if (state.initialized) return;
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    std::istringstream entries(list ? list : "0,1");
    std::vector<Device *> visible;
    for (string entry; getline(entries, entry, ',') && named(entry);) {
      if (std::count(visible.begin(), visible.end(), named(entry))) throw Failure{CUDA_ERROR_INVALID_DEVICE};
      visible.push_back(named(entry));
    }
    if (visible.empty()) throw Failure{CUDA_ERROR_NO_DEVICE};
    state.visible = visible;
    state.initialized = true;
  });
}

void require_initialized() { REQUIRE(state.initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded"); }

Device &device_at(CUdevice ordinal) {
  require_initialized();
  REQUIRE(size_t(ordinal) < state.visible.size(), CUDA_ERROR_INVALID_DEVICE, "there is no device " + to_string(ordinal));
  return *state.visible[ordinal];
}

static CUresult describe_error(CUresult error, const char **name, const char **text) {
#define KNOWN(code, words) \
  case code: return *name = #code, *text = words, CUDA_SUCCESS
  switch (error) {
    KNOWN(CUDA_SUCCESS, "no error");
    KNOWN(CUDA_ERROR_INVALID_VALUE, "invalid argument");
    KNOWN(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    KNOWN(CUDA_ERROR_NOT_INITIALIZED, "not initialized");
    KNOWN(CUDA_ERROR_DEINITIALIZED, "the driver is shutting down");
    KNOWN(CUDA_ERROR_STUB_LIBRARY, "the driver is a stub");
    KNOWN(CUDA_ERROR_DEVICE_UNAVAILABLE, "the device is busy or unavailable");
    KNOWN(CUDA_ERROR_NO_DEVICE, "no device was detected");
    KNOWN(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal");
    KNOWN(CUDA_ERROR_INVALID_IMAGE, "invalid kernel image");
    KNOWN(CUDA_ERROR_INVALID_CONTEXT, "invalid context");
    KNOWN(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image suits the device");
    KNOWN(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error");
    KNOWN(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "peer access is not supported");
    KNOWN(CUDA_ERROR_INVALID_PTX, "invalid PTX");
    KNOWN(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "unsupported PTX version");
    KNOWN(CUDA_ERROR_INVALID_HANDLE, "invalid handle");
    KNOWN(CUDA_ERROR_NOT_FOUND, "symbol not found");
    KNOWN(CUDA_ERROR_NOT_READY, "not ready");
    KNOWN(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access");
    KNOWN(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch");
    KNOWN(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out");
    KNOWN(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled");
    KNOWN(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed");
    KNOWN(CUDA_ERROR_ILLEGAL_INSTRUCTION, "illegal instruction");
    KNOWN(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address");
    KNOWN(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure");
    KNOWN(CUDA_ERROR_NOT_SUPPORTED, "operation not supported");
    KNOWN(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the driver does not match the kernel module");
    KNOWN(CUDA_ERROR_UNKNOWN, "unknown error");
    default: return *name = *text = nullptr, CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  const char *text;
  return describe_error(error, name, &text);
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  const char *name;
  return describe_error(error, &name, text);
}

CUresult cuDriverGetVersion(int *version) { API(CUresult, { out(version) = CUDA_VERSION; }); }
CUresult cuDeviceGetCount(int *count) { API(CUresult, { require_initialized(), out(count) = state.visible.size(); }); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { API(CUresult, { device_at(ordinal), out(device) = ordinal; }); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { API(CUresult, { out(bytes) = device_at(device).total; }); }

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  API(CUresult, {
    const string &full = device_at(device).name;
    REQUIRE(name && size > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for the name");
    snprintf(name, size, "%s", full.c_str());
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  API(CUresult, {
    string digits = device_at(device).uuid;
    std::erase(digits, '-');
    REQUIRE(digits.size() == 32, CUDA_ERROR_UNKNOWN, "WEFT_DOUBLE_UUIDn is not a UUID");
    for (int i = 0; i < 16; i++) out(uuid).bytes[i] = strtol(digits.substr(2 * i, 2).c_str(), nullptr, 16);
  });
}

static int attribute_of(const Device &device, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return device.major;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return device.minor;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return kMaxThreads;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return kMaxShared;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: return 1;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return 0;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: return CU_COMPUTEMODE_DEFAULT;
    default: throw Failure{CUDA_ERROR_INVALID_VALUE, "the double lacks attribute " + to_string(attribute)};
  }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  API(CUresult, { out(value) = attribute_of(device_at(device), attribute); });
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  API(CUresult, { out(can) = &device_at(device) != &device_at(peer) && state.peers; });
}
