// Streams and events. Work runs as late as it may, which is when something waits for it.
#include <signal.h>

#include <chrono>
#include <thread>

#include "state.h"

constexpr size_t kStreamCost = 4096, kStreamDepth = 1024;

static void serve(shared_ptr<Stream> stream) {
  std::lock_guard guard(state.lock);
  for (;;) {
    stream->changed.wait(state.lock, [&] { return stream->done < stream->wanted || stream->closed; });
    if (stream->work.empty()) return;
    auto work = std::move(stream->work.front());
    stream->work.pop_front();
    try {
      Unlocked unlocked;
      if (!stream->context->fault) work();
    } catch (const Failure &failure) {
      report("on the device", failure);
      stream->context->fault = CUresult(failure.code);
    }
    stream->done++;
    stream->changed.notify_all();
  }
}

static void start(const shared_ptr<Stream> &stream) {
  stream->context->streams.push_back(stream);
  // The thread inherits the mask, so signals for the process go to Go's threads.
  sigset_t most, before;
  sigfillset(&most);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&most, fault);
  pthread_sigmask(SIG_SETMASK, &most, &before);
  std::thread(serve, stream).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void start_null_stream(const shared_ptr<Context> &context) {
  auto stream = std::make_shared<Stream>();
  stream->context = context;
  start(stream);
}

static void run_until(shared_ptr<Stream> stream, uint64_t count) {
  if (stream->done >= count) return;
  stream->wanted = std::max(stream->wanted, count);
  stream->changed.notify_all();
  stream->changed.wait(state.lock, [&] { return stream->done >= count; });
}

void finish(const Context &context) {
  for (auto &stream : std::vector(context.streams)) run_until(stream, stream->queued);
}

static void close_stream(Stream &stream) {
  stream.closed = true;
  stream.changed.notify_all();
}

void close_streams(Context &context) {
  finish(context);
  for (auto &stream : context.streams) close_stream(*stream);
  context.streams.clear();
}

// order_with_null_stream runs what the null stream and blocking streams owe each other.
static void order_with_null_stream(const shared_ptr<Stream> &stream) {
  auto streams = stream->context->streams;
  for (auto &other : streams)
    if ((stream == streams[0] && other->blocking) || (stream->blocking && other == streams[0])) run_until(other, other->queued);
}

void enqueue(const shared_ptr<Stream> &stream, std::function<void()> work) {
  order_with_null_stream(stream);
  if (stream->work.size() >= kStreamDepth) run_until(stream, stream->done + 1);
  REQUIRE(!stream->closed, CUDA_ERROR_INVALID_HANDLE, "the stream was destroyed during the call");
  stream->work.push_back(std::move(work));
  stream->queued++;
}

static bool is_null_stream(CUstream handle) { return !handle || handle == CU_STREAM_LEGACY; }

shared_ptr<Stream> own_stream(CUstream handle) { return is_null_stream(handle) ? current()->streams[0] : own<Stream>(handle); }

CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
  API(CUresult, {
    auto context = current();
    out(handle);
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    auto stream = std::make_shared<Stream>();
    stream->blocking = flags == CU_STREAM_DEFAULT;
    adopt(context, stream, kStreamCost);
    start(stream);
    *handle = CUstream(stream->id);
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  API(CUresult, {
    auto stream = own<Stream>(handle);
    destroy(stream);
    // Its work goes on, and the context can still wait for that.
    close_stream(*stream);
    std::erase_if(stream->context->streams, [](auto &s) { return s->closed && s->done == s->queued; });
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  API(CUresult, {
    auto stream = own_stream(handle);
    order_with_null_stream(stream);
    run_until(stream, stream->queued);
    require_healthy(*stream->context);
  });
}

struct Event : Object {
  using Clock = std::chrono::steady_clock;
  bool timing;
  shared_ptr<Stream> stream;  // null until it is recorded
  uint64_t position;
  shared_ptr<Clock::time_point> time;
};

CUresult cuEventCreate(CUevent *handle, unsigned flags) {
  API(CUresult, {
    auto context = current();
    out(handle);
    REQUIRE(!(flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)), CUDA_ERROR_INVALID_VALUE, "unknown flags");
    auto event = std::make_shared<Event>();
    event->timing = !(flags & CU_EVENT_DISABLE_TIMING);
    adopt(context, event, 0);
    *handle = CUevent(event->id);
  });
}

CUresult cuEventDestroy(CUevent handle) { API(CUresult, { destroy(own<Event>(handle)); }); }

CUresult cuEventRecord(CUevent handle, CUstream stream_handle) {
  API(CUresult, {
    auto event = own<Event>(handle);
    auto stream = own_stream(stream_handle);
    auto time = std::make_shared<Event::Clock::time_point>();
    enqueue(stream, [time] { *time = Event::Clock::now(); });
    event->stream = stream;
    event->position = stream->queued;
    event->time = time;
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  API(CUresult, {
    auto event = own<Event>(handle);
    if (event->stream) run_until(event->stream, event->position);
    require_healthy(*event->context);
  });
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start_handle, CUevent end_handle) {
  API(CUresult, {
    auto start = own<Event>(start_handle), end = own<Event>(end_handle);
    for (auto &event : {start, end}) {
      REQUIRE(event->timing, CUDA_ERROR_INVALID_HANDLE, "an event has timing disabled");
      REQUIRE(event->stream, CUDA_ERROR_INVALID_HANDLE, "an event was never recorded");
    }
    for (auto &event : {start, end})
      REQUIRE(event->stream->done >= event->position, CUDA_ERROR_NOT_READY, "nothing has waited for an event");
    out(milliseconds) = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}
