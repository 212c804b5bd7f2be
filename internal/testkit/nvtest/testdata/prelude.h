// CUDA C++ in terms of the host's. It includes no standard header, to compile quickly.
#include "abi.h"

typedef __SIZE_TYPE__ size_t;

#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static __attribute__((section("double_shared")))
#define __syncthreads() double_barrier(__LINE__)

static Dim threadIdx, blockIdx, blockDim, gridDim;

// The linker marks the ends of the file, and of a section if it has something in it.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[], __start_double_shared[], __stop_double_shared[];
__shared__ __attribute__((used)) char double_some_shared;

extern "C" const HostModule double_module = {
    &threadIdx, &blockIdx, &blockDim, &gridDim, __ehdr_start, _end, __start_double_shared, __stop_double_shared};

// The sanitizer leaves memcpy to a runtime that is not here. Variables of known size need no check.
static __forceinline__ void *memcpy(void *to, const void *from, size_t size) {
  if (__builtin_object_size(to, 2) < size) double_access(to, size);
  if (__builtin_object_size(from, 2) < size) double_access(from, size);
  return __builtin_memcpy(to, from, size);
}

#define DOUBLE_MATH(T, f)                                                              \
  static __forceinline__ T min(T a, T b) { return __builtin_fmin##f(a, b); }           \
  static __forceinline__ T max(T a, T b) { return __builtin_fmax##f(a, b); }           \
  static __forceinline__ T fma(T a, T b, T c) { return __builtin_fma##f(a, b, c); }    \
  static __forceinline__ T fmod(T a, T b) { return __builtin_fmod##f(a, b); }          \
  static __forceinline__ T fabs(T a) { return __builtin_fabs##f(a); }                  \
  static __forceinline__ T sqrt(T a) { return __builtin_sqrt##f(a); }                  \
  static __forceinline__ T floor(T a) { return __builtin_floor##f(a); }                \
  static __forceinline__ T ceil(T a) { return __builtin_ceil##f(a); }                  \
  static __forceinline__ T trunc(T a) { return __builtin_trunc##f(a); }                \
  static __forceinline__ T rint(T a) { return __builtin_rint##f(a); }
DOUBLE_MATH(float, f)
DOUBLE_MATH(double, )

template <class A, class B>
static __forceinline__ auto min(A a, B b) -> decltype(a + b) { return a < b ? a : b; }
template <class A, class B>
static __forceinline__ auto max(A a, B b) -> decltype(a + b) { return a > b ? a : b; }

template <class T> constexpr bool double_is_pointer = false;
template <class T> constexpr bool double_is_pointer<T *> = true;

// DoubleEntry calls a kernel with an array of 64-bit arguments.
template <auto kernel> struct DoubleEntry;
template <class... P, void (*kernel)(P...)>
struct DoubleEntry<kernel> {
  static_assert(((sizeof(P) == 8) && ...), "the double passes only 64-bit parameters");
  static constexpr bool is_pointer[] = {double_is_pointer<P>..., false};

  template <int... i>
  __attribute__((no_sanitize("kernel-address", "undefined"))) static void run(const unsigned long long *arguments) {
    kernel(__builtin_bit_cast(P, arguments[i])...);
  }
  static constexpr HostKernel entry = {run<__integer_pack(int(sizeof...(P)))...>, is_pointer};
};

#define DOUBLE_ENTRY(name) extern "C" const HostKernel double_entry_##name = DoubleEntry<name>::entry;
