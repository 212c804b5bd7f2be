// A launch on the host: blocks one by one, whose threads take turns between barriers.
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "state.h"

namespace {

// The odd size keeps the tops of the stacks from sharing cache sets.
constexpr size_t kStackSize = (256 << 10) + 320;

struct Range {
  uintptr_t begin, size;
  bool has(uintptr_t address, size_t n) const { return address - begin < size && n <= size - (address - begin); }
};

// A Fiber runs threads until one stops at a barrier, so a kernel without any needs only one.
// It is made by ucontext, but switched by _longjmp, which makes no system call.
struct Fiber {
  jmp_buf resume;
  bool started = false;
  Dim thread;
  int barrier = 0;  // the line that it waits at, or 0
};

struct Runner {
  char *stacks = (char *)mmap(nullptr, kMaxThreads * kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  std::vector<Fiber> fibers{kMaxThreads};
  Fiber *fiber;
  jmp_buf scheduler;

  const Launch *launch;
  std::vector<Range> ranges;
  std::vector<Dim> threads;
  size_t next;  // the first of them that has not begun
  Failure failure{0};

  ~Runner() { munmap(stacks, kMaxThreads * kStackSize); }
};

// Every load and store reads this, so it has the quick kind of thread-local storage.
__thread Runner *runner __attribute__((tls_model("initial-exec")));

__attribute__((noinline)) void yield() {
  if (!_setjmp(runner->fiber->resume)) _longjmp(runner->scheduler, 1);
}

void fiber_main() {
  for (Runner &r = *runner;; yield()) {
    while (r.next < r.threads.size()) {
      *r.launch->build->module->thread = r.fiber->thread = r.threads[r.next++];
      r.launch->kernel->run(r.launch->arguments.data());
    }
  }
}

__attribute__((noinline)) void switch_to(Fiber &fiber) {
  Runner &r = *runner;
  r.fiber = &fiber;
  fiber.barrier = 0;
  *r.launch->build->module->thread = fiber.thread;
  if (_setjmp(r.scheduler)) {
    if (r.failure.code) throw r.failure;
    return;
  }
  if (fiber.started) _longjmp(fiber.resume, 1);
  fiber.started = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {r.stacks + (&fiber - r.fibers.data()) * kStackSize, 0, kStackSize};
  context.uc_link = nullptr;
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
}

[[noreturn]] __attribute__((noinline)) void trap(int code, const char *what) {
  const HostModule &module = *runner->launch->build->module;
  runner->failure = {code, runner->launch->name + ", block " + to_string(module.block->x) + ", thread " + to_string(module.thread->x) + ": " + what};
  _longjmp(runner->scheduler, 1);
}

void run_block(Runner &r) {
  size_t used = 0;
  for (r.next = 0; r.next < r.threads.size();) switch_to(r.fibers[used++]);
  for (;;) {
    int line = 0;
    for (size_t i = 0; i < used; i++) {
      int at = r.fibers[i].barrier;
      REQUIRE(!at || !line || at == line, CUDA_ERROR_LAUNCH_FAILED,
              r.launch->name + ": threads wait at different barriers, on lines " + to_string(line) + " and " + to_string(at));
      line = std::max(line, at);
    }
    if (!line) return;
    for (size_t i = 0; i < used; i++)
      if (r.fibers[i].barrier) switch_to(r.fibers[i]);
  }
}

// each calls f for the points of a box, with x changing fastest.
template <class F>
void each(Dim size, F f) {
  for (unsigned z = 0; z < size.z; z++)
    for (unsigned y = 0; y < size.y; y++)
      for (unsigned x = 0; x < size.x; x++) f(Dim{x, y, z});
}

inline void check_access(const void *address, size_t size) {
  for (const Range &range : runner->ranges)
    if (range.has(uintptr_t(address), size)) return;
  trap(CUDA_ERROR_ILLEGAL_ADDRESS, "an access is outside the allocations that the kernel was given and may use");
}

}  // namespace

void execute(const Launch &launch) {
  static thread_local std::unique_ptr<Runner> kept;
  // A failure leaves fibers in the middle of a kernel, so only success keeps them.
  auto owned = kept ? std::move(kept) : std::make_unique<Runner>();
  Runner &r = *(runner = owned.get());
  std::lock_guard guard(launch.build->running);
  const HostModule &module = *launch.build->module;

  r.launch = &launch;
  r.ranges = {{uintptr_t(r.stacks), kMaxThreads * kStackSize}, {uintptr_t(module.begin), size_t(module.end - module.begin)}};
  for (auto &span : launch.memory)
    if (!span.allocation->dead) r.ranges.push_back({uintptr_t(span.allocation->bytes), span.allocation->size});
  r.threads.clear();
  each(launch.block, [&](Dim thread) { r.threads.push_back(thread); });
  *module.grid_size = launch.grid;
  *module.block_size = launch.block;
  each(launch.grid, [&](Dim block) {
    *module.block = block;
    scribble(module.shared_begin, module.shared_end - module.shared_begin);
    // Blocks take their threads in alternate orders, so that no missing barrier is hidden by one.
    std::reverse(r.threads.begin(), r.threads.end());
    run_block(r);
  });
  kept = std::move(owned);
}

void double_barrier(int line) {
  runner->fiber->barrier = line;
  yield();
}

void double_access(const void *address, size_t size) { check_access(address, size); }

// What the compiler's instrumentation calls.
extern "C" {
#define SIZED(n)                                                                \
  void __asan_load##n##_noabort(const void *address) { check_access(address, n); } \
  void __asan_store##n##_noabort(const void *address) { check_access(address, n); }
SIZED(1) SIZED(2) SIZED(4) SIZED(8) SIZED(16)
void __asan_loadN_noabort(const void *address, size_t size) { check_access(address, size); }
void __asan_storeN_noabort(const void *address, size_t size) { check_access(address, size); }
void __asan_handle_no_return() {}
void __ubsan_handle_type_mismatch_v1_abort(void *, void *) { trap(CUDA_ERROR_MISALIGNED_ADDRESS, "an access is misaligned"); }
void __ubsan_handle_out_of_bounds_abort(void *, void *) { trap(CUDA_ERROR_ILLEGAL_ADDRESS, "an index is outside a shared or local array"); }
void __ubsan_handle_divrem_overflow_abort(void *, void *, void *) { trap(CUDA_ERROR_LAUNCH_FAILED, "an integer is divided by zero"); }
}
