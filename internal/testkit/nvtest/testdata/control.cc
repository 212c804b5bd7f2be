// The machine that the double pretends to be, its log, and what tests do to it.
#include "state.h"

State::State() : devices(2) {
  devices[0] = {"Double A80", "5d0b1e00-a80a-4c11-9e52-0123456789ab", 8, 0, 2048 * MiB,
                {{5000001, 11, 48 * MiB}, {5000002, 23, 80 * MiB}}};
  devices[1] = {"Double T75", "c47e9f11-775b-4d22-8f63-ba9876543210", 7, 5, 1024 * MiB,
                {{5000003, 5, 16 * MiB}, {5000004, 0, 24 * MiB}, {5000005, 14, 56 * MiB}}};
  for (size_t i = 0; i < devices.size(); i++)
    if (const char *uuid = getenv(("WEFT_DOUBLE_UUID" + to_string(i)).c_str()); uuid && *uuid)
      devices[i].uuid = uuid + (strncmp(uuid, "GPU-", 4) ? 0 : 4);
  if (const char *ordinal = getenv("WEFT_DOUBLE_CORRUPT"); ordinal && *ordinal) devices.at(atoi(ordinal)).corrupt = true;
}

size_t Device::taken() const {
  size_t sum = used;
  for (auto &process : others) sum += process.memory;
  return sum;
}

// unversioned lets tests say cuMemAlloc or cuMemAlloc_v2.
static string unversioned(const string &name) { return name.substr(0, name.rfind("_v")); }

void report(const string &where, const Failure &failure) {
  if (!failure.reason.empty()) state.misuses.push_back(where + ": " + failure.reason + " (" + to_string(failure.code) + ")");
}

int call(const char *name, const std::function<void()> &body) {
  std::lock_guard guard(state.lock);
  string key = unversioned(name);
  if (auto injected = state.injected.extract(key)) return injected.mapped();
  try {
    body();
  } catch (const Failure &failure) {
    report(name, failure);
    return failure.code;
  }
  state.calls[key]++;
  return 0;
}

#define CONTROL(signature, ...)        \
  extern "C" signature {               \
    std::lock_guard guard(state.lock); \
    __VA_ARGS__                        \
  }

static size_t give(const string &text, char *buffer, size_t size) { return text.copy(buffer, size); }

CONTROL(size_t double_NextMisuse(char *buffer, size_t size), {
  if (state.misuses.empty()) return 0;
  size = give(state.misuses.front(), buffer, size);
  state.misuses.pop_front();
  return size;
})

CONTROL(size_t double_Live(), {
  size_t count = state.objects.size();
  for (auto &device : state.devices) count += device.primary != nullptr;
  return count;
})

CONTROL(void double_Reset(), {
  for (auto &device : state.devices) device.limit = SIZE_MAX, device.corrupt = device.lose = false;
  state.injected.clear();
  state.peers = state.hidden = false;
  state.thread_limit = kMaxThreads;
})

CONTROL(size_t double_UUID(int ordinal, char *buffer, size_t size), { return give(state.devices.at(ordinal).uuid, buffer, size); })
CONTROL(size_t double_Contexts(int ordinal), { return state.devices.at(ordinal).contexts; })
CONTROL(size_t double_Calls(const char *name), { return state.calls[unversioned(name)]; })
CONTROL(void double_FailNext(const char *name, int code), { state.injected[unversioned(name)] = code; })
CONTROL(void double_LimitMemory(int ordinal, size_t bytes), { state.devices.at(ordinal).limit = bytes; })
CONTROL(void double_LimitThreads(int threads), { state.thread_limit = threads; })
CONTROL(void double_Lose(int ordinal), { state.devices.at(ordinal).lose = true; })
CONTROL(void double_Corrupt(int ordinal, int on), { state.devices.at(ordinal).corrupt = on; })
CONTROL(void double_SetPeers(int on), { state.peers = on; })
CONTROL(void double_HideProcess(int on), { state.hidden = on; })
