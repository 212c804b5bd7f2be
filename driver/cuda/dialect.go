package cuda

import "github.com/weft/weft/internal/backend/crender"

func newTarget(threads, sharedMemory int) crender.Target {
	const argBytes = 4096
	return crender.Target{Prelude: prelude, Float64: float64Prelude, MaxGroup: threads, LocalMemory: sharedMemory, ArgBytes: argBytes}
}

// options keep to IEEE 754, with no contraction of a multiply and an add. They
// name the language, which NVRTC 11.2 would take for C++03.
var options = []string{"--std=c++14", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--disable-warnings"}

// prelude defines in CUDA C++, without any header, what crender.Target asks for. A GPU faults on
// an unaligned vector, so LOAD and STORE move an unaligned one element by element.
const prelude = `typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
template <class To, class From> __device__ __forceinline__ To as(From x) {
	static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
	To y;
	memcpy(&y, &x, sizeof y);
	return y;
}
#define as_i8(x) as<i8>(x)
#define as_i16(x) as<i16>(x)
#define as_i32(x) as<i32>(x)
#define as_i64(x) as<i64>(x)
#define as_u8(x) as<u8>(x)
#define as_u16(x) as<u16>(x)
#define as_u32(x) as<u32>(x)
#define as_u64(x) as<u64>(x)
#define as_f32(x) as<f32>(x)
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads)
#define GLOBAL
#define LOCAL __shared__
#define RESTRICT __restrict__
#define UNROLL _Pragma("unroll")
#define GROUP blockIdx.x
#define THREAD threadIdx.x
#define BARRIER __syncthreads()
template <int n, class T> struct __align__(n * sizeof(T) < 16 ? n * sizeof(T) : 16) Vector { T lanes[n]; };
template <int n, class T> __device__ __forceinline__ void load(T *array, const T *p) {
	Vector<n, T> v;
	if ((u64)p % alignof(Vector<n, T>) == 0) v = *(const Vector<n, T> *)p;
	else { UNROLL for (int i = 0; i < n; i++) v.lanes[i] = p[i]; }
	UNROLL for (int i = 0; i < n; i++) array[i] = v.lanes[i];
}
template <int n, class T> __device__ __forceinline__ void store(const T *array, T *p) {
	Vector<n, T> v;
	UNROLL for (int i = 0; i < n; i++) v.lanes[i] = array[i];
	if ((u64)p % alignof(Vector<n, T>) == 0) *(Vector<n, T> *)p = v;
	else { UNROLL for (int i = 0; i < n; i++) p[i] = array[i]; }
}
#define LOAD(n, array, p) load<n>(array, p)
#define STORE(n, array, p) store<n>(array, p)
__device__ __forceinline__ f32 from_half(u32 bits) {
	u16 x = (u16)bits;
	f32 y;
	asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
	return y;
}
__device__ __forceinline__ u32 to_half(f32 x) {
	u16 y;
	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
	return y;
}
`

const float64Prelude = `typedef double f64;
#define as_f64(x) as<f64>(x)
`
