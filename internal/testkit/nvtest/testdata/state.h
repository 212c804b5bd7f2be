// What the four libraries share. One lock guards all of it.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "abi.h"

using std::shared_ptr;
using std::string;
using std::to_string;

constexpr size_t MiB = 1 << 20;
constexpr int kMaxThreads = 1024, kMaxShared = 48 << 10;
// Device addresses start here, where the host can map nothing.
constexpr uint64_t kDeviceBase = 1ull << 52;
// As floats these bytes are NaN, and as integers far from 0 and -1.
constexpr uint64_t kGarbage = 0x7ff5ffa57ff5ffa5;

struct Context;
struct Stream;

struct Process {
  unsigned pid, utilization;
  size_t memory;
};

struct Device {
  string name, uuid;
  int major, minor;
  size_t total;
  std::vector<Process> others;

  size_t used = 0, limit = SIZE_MAX;  // by this process
  bool corrupt = false, lose = false;
  shared_ptr<Context> primary;
  size_t contexts = 0;  // ever made

  size_t taken() const;  // by all processes
  size_t available() const { return std::min(total - taken(), limit - std::min(limit, used)); }
};

struct Context {
  Device *device;
  uintptr_t id;
  int references = 0;
  std::atomic<CUresult> fault{CUDA_SUCCESS};
  std::set<uintptr_t> peers;
  std::vector<shared_ptr<Stream>> streams;  // the first is the null stream
};

// An Object belongs to a context, and dies with it.
struct Object {
  virtual ~Object() = default;
  shared_ptr<Context> context;
  uintptr_t id = 0;  // its handle, or an allocation's address
  size_t cost = 0;   // in device memory
  std::atomic<bool> dead{false};
};

struct Allocation : Object {
  ~Allocation();
  char *bytes = nullptr;
  size_t size = 0;
  bool host = false, mapped = false;
};

// A Span is a place in an allocation, which it keeps addressable.
struct Span {
  shared_ptr<Allocation> allocation;
  char *bytes = nullptr;
};

struct Stream : Object {
  bool blocking = false, closed = false;
  std::deque<std::function<void()>> work;
  uint64_t queued = 0, wanted = 0, done = 0;
  std::condition_variable_any changed;
};

struct State {
  State();
  std::mutex lock;
  std::vector<Device> devices;
  std::vector<Device *> visible;
  bool initialized = false;
  std::map<uintptr_t, shared_ptr<Object>> objects;
  uintptr_t next_handle = 0x1000, next_address = kDeviceBase;

  std::deque<string> misuses;
  std::map<string, int> calls, injected;
  bool peers = false, hidden = false;
  int thread_limit = kMaxThreads;
};

// It is never destroyed, as streams' threads may outlive main.
inline State &state = *new State;

// A Failure ends a call or queued work. It is a misuse if it has a reason.
struct Failure {
  int code;
  string reason = "";
};

#define REQUIRE(condition, code, reason)           \
  do {                                             \
    if (!(condition)) throw Failure{code, reason}; \
  } while (0)

// out is where a result goes.
template <class T>
T &out(T *pointer, int code = CUDA_ERROR_INVALID_VALUE) {
  REQUIRE(pointer, code, "a pointer for a result is null");
  return *pointer;
}

// Unlocked lets other threads in during slow work.
struct Unlocked {
  Unlocked() { state.lock.unlock(); }
  ~Unlocked() { state.lock.lock(); }
};

// control.cc
int call(const char *name, const std::function<void()> &body);
void report(const string &where, const Failure &failure);

// API runs the body of an exported function under the lock, and returns its status.
#define API(Status, ...) return Status(call(__func__, [&] __VA_ARGS__))

// device.cc
void require_initialized();
Device &device_at(CUdevice ordinal);

// context.cc
shared_ptr<Context> context_of(CUcontext handle);
shared_ptr<Context> current_or_null();
shared_ptr<Context> current();
void require_healthy(const Context &context);
void adopt(const shared_ptr<Context> &context, const shared_ptr<Object> &object, size_t cost);
void destroy(shared_ptr<Object> object);

template <class T>
shared_ptr<T> find(const void *handle, int code = CUDA_ERROR_INVALID_HANDLE) {
  auto at = state.objects.find(uintptr_t(handle));
  auto object = at == state.objects.end() ? nullptr : std::dynamic_pointer_cast<T>(at->second);
  REQUIRE(object, code, "the handle is not a live one of its kind");
  return object;
}

// own is find for an object that must be the current context's.
template <class T>
shared_ptr<T> own(const void *handle) {
  auto context = current();
  auto object = find<T>(handle);
  REQUIRE(object->context == context, CUDA_ERROR_INVALID_HANDLE, "the handle is of another context");
  return object;
}

// memory.cc
void scribble(char *bytes, size_t size);
Span locate(uint64_t address);
bool reaches(const Context &context, const Allocation &allocation);
Span device_span(const Context &context, uint64_t address, size_t size);
void require_live(const Span &span);

// stream.cc
void start_null_stream(const shared_ptr<Context> &context);
shared_ptr<Stream> own_stream(CUstream handle);
void enqueue(const shared_ptr<Stream> &stream, std::function<void()> work);
void finish(const Context &context);
void close_streams(Context &context);

// An Entry is a kernel as the real compiler saw it.
struct Entry {
  string name;
  int parameters = 0, max_threads = kMaxThreads, shared = 0;
};

// An Attachment goes with a cubin or PTX, for the double to run in its place.
struct Attachment {
  bool fmad = true;
  std::vector<Entry> entries;
  string source;
};

struct Image {
  bool cubin;
  int architecture;  // as in sm_75
  string code;
  Attachment attachment;
};

// image.cc
string digest(const string &bytes);
std::vector<Entry> entries_of(const string &ptx);
string attach(const string &code, const Attachment &attachment);
Image read_image(const char *bytes);

// A Build is a source compiled for the host. Its variables are static, so one launch runs at a time.
struct Build {
  void *library;
  const HostModule *module;
  std::mutex running;
};

// compile.cc
Build *build_for_host(const Attachment &attachment);

struct Launch {
  string name;
  Build *build;
  const HostKernel *kernel;
  Dim grid, block;
  std::vector<unsigned long long> arguments;
  std::vector<Span> memory;  // all that it may touch
};

// module.cc
void enqueue_kernel(const shared_ptr<Stream> &stream, std::function<void()> work);

// execute.cc
void execute(const Launch &launch);
