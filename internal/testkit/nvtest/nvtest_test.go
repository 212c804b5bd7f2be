package nvtest

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

const source = `
#define KERNEL(n) extern "C" __global__ __launch_bounds__(n)
struct __align__(16) Four { float v[4]; };
static __device__ __forceinline__ float rounded(float value) {
	unsigned short half;
	{ float x = value; unsigned short y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); half = y; }
	unsigned short x = half; float y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
	return y;
}
KERNEL(4) void reverse(float *__restrict__ p, long long start) {
	__shared__ float all[4];
	p += start + 4 * blockIdx.x;
	all[threadIdx.x] = p[threadIdx.x];
	__syncthreads();
	p[threadIdx.x] = rounded(all[3 - threadIdx.x]);
}
KERNEL(4) void vector(float *p, long long start) { Four x = *(const Four *)(p + start); p[0] = x.v[1]; }
KERNEL(4) void bytes(float *p, long long start) { float x[2]; memcpy(x, p + start, sizeof x); p[0] = x[1]; }
KERNEL(4) void overrun(float *p, long long at) { __shared__ float all[4]; all[at] = 1; __syncthreads(); p[0] = all[0]; }
KERNEL(4) void diverge(float *p, long long) {
	if (threadIdx.x) __syncthreads();
	else __syncthreads();
}
`

// caller calls the double's functions by name.
type caller struct {
	*Double
	t   *testing.T
	lib dynlib.Library
	pin runtime.Pinner
}

func open(t *testing.T) *caller {
	c := &caller{Double: Open(t), t: t}
	path, err := Library()
	if err == nil {
		c.lib, err = dynlib.Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	t.Cleanup(c.pin.Unpin)
	c.want(0, "cuInit", 0)
	return c
}

func at[T any](c *caller, p *T) uintptr {
	c.pin.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

func (c *caller) want(code int32, name string, args ...uintptr) {
	c.t.Helper()
	f, err := c.lib.Symbol(name)
	if err != nil {
		c.t.Fatal(err)
	}
	if got := int32(dynlib.Func(f).Call(args...)); got != code {
		c.t.Fatalf("%s returned %d, want %d", name, got, code)
	}
}

// get calls a function whose first parameter is for its result.
func (c *caller) get(name string, args ...uintptr) (result uintptr) {
	c.t.Helper()
	c.want(0, name, append([]uintptr{at(c, &result)}, args...)...)
	return result
}

func (c *caller) logged(text string) {
	c.t.Helper()
	if log := c.Misuses(); len(log) != 1 || !strings.Contains(log[0], text) {
		c.t.Errorf("the log is %q, want one line with %q", log, text)
	}
}

// enter makes a fresh context on device 0 current for the rest of the test.
func (c *caller) enter() {
	c.want(0, "cuCtxPushCurrent_v2", c.get("cuDevicePrimaryCtxRetain", 0))
	c.t.Cleanup(func() {
		c.get("cuCtxPopCurrent_v2")
		c.want(0, "cuDevicePrimaryCtxRelease_v2", 0)
		if n := c.Live(); n != 0 {
			c.t.Errorf("%d objects outlive their context", n)
		}
	})
}

func (c *caller) compile(kind, architecture string) (image uintptr) {
	program := c.get("nvrtcCreateProgram", at(c, cString(source)), 0, 0, 0, 0)
	options := []uintptr{at(c, cString("-arch="+architecture)), at(c, cString("--fmad=false"))}
	c.want(0, "nvrtcCompileProgram", program, 2, at(c, &options[0]))
	var size uintptr
	c.want(0, "nvrtcGet"+kind+"Size", program, at(c, &size))
	image = at(c, &make([]byte, size)[0])
	c.want(0, "nvrtcGet"+kind, program, image)
	c.want(0, "nvrtcDestroyProgram", at(c, &program))
	return image
}

func (c *caller) launch(code int32, image uintptr, entry string, blocks, threads, memory, word uintptr) {
	c.t.Helper()
	function := c.get("cuModuleGetFunction", c.get("cuModuleLoadData", image), at(c, cString(entry)))
	arguments := []uintptr{at(c, &memory), at(c, &word)}
	c.want(code, "cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, 0, at(c, &arguments[0]), 0)
}

func (c *caller) upload(values ...float32) uintptr {
	memory := c.get("cuMemAlloc_v2", uintptr(4*len(values)))
	c.want(0, "cuMemcpyHtoDAsync_v2", memory, at(c, &values[0]), uintptr(4*len(values)), 0)
	return memory
}

func (c *caller) holds(memory uintptr, want ...float32) {
	c.t.Helper()
	got := make([]float32, len(want))
	c.want(0, "cuMemcpyDtoHAsync_v2", at(c, &got[0]), memory, uintptr(4*len(got)), 0)
	if got[0] != 0 {
		c.t.Error("a copy ran before anything waited for it")
	}
	c.want(0, "cuStreamSynchronize", 0)
	if !slices.Equal(got, want) {
		c.t.Errorf("got %v, want %v", got, want)
	}
}

func TestKernelsRun(t *testing.T) {
	c := open(t)
	c.enter()
	for _, image := range []uintptr{c.compile("CUBIN", "sm_80"), c.compile("PTX", "compute_75")} {
		memory := c.upload(1, 2, 3, 4, 2049, 2051, -0x1.8p-24, 65519)
		c.launch(0, image, "reverse", 2, 4, memory, 0)
		c.holds(memory, 4, 3, 2, 1, 65504, -0x1p-23, 2052, 2048)
		function := c.get("cuModuleGetFunction", c.get("cuModuleLoadData", image), at(c, cString("reverse")))
		if threads, shared := c.get("cuFuncGetAttribute", 0, function), c.get("cuFuncGetAttribute", 1, function); threads != 4 || shared != 16 {
			t.Errorf("the kernel has %d threads and %d shared bytes, want 4 and 16", threads, shared)
		}
	}
}

func TestProduct(t *testing.T) {
	c := open(t)
	c.enter()
	const transposed, float, fastTF32 = 1, 0, 77
	a, b, result := c.upload(1, 2, 3, 4), c.upload(1+0x1p-12, 10, 100, 1000), c.get("cuMemAlloc_v2", 16)
	alpha, beta := float32(2), float32(0)
	c.want(0, "cublasGemmStridedBatchedEx", c.get("cublasCreate_v2"), transposed, 0, 2, 1, 2,
		at(c, &alpha), a, float, 2, 0, b, float, 2, 2, at(c, &beta), result, float, 2, 2, 2, fastTF32, ^uintptr(0))
	c.holds(result, 42, 86, 4200, 8600)
}

func TestMisusesAreRefused(t *testing.T) {
	c := open(t)
	var result uintptr
	c.want(201, "cuMemAlloc_v2", at(c, &result), 4)
	c.logged("no context")
	c.enter()
	memory := c.upload(1, 2, 3, 4)
	c.want(1, "cuMemsetD8Async", at(c, &result), 0, 4, 0)
	c.logged("a host pointer is used as a device pointer")
	c.want(1, "cuMemsetD32Async", memory, 0, 5, 0)
	c.logged("do not fit")
	c.launch(1, c.compile("CUBIN", "sm_80"), "reverse", 1, 5, memory, 0)
	c.logged("launch bounds")
	c.want(209, "cuModuleLoadData", at(c, &result), c.compile("CUBIN", "sm_75"))
	c.logged("sm_75")
}

func TestKernelsFault(t *testing.T) {
	image := open(t).compile("CUBIN", "sm_80")
	for _, test := range []struct {
		entry string
		word  uintptr
		code  int32
		log   string
	}{
		{"vector", 1, 716, "misaligned"},
		{"vector", 8, 700, "outside the allocations"},
		{"reverse", 5, 700, "outside the allocations"},
		{"bytes", 7, 700, "outside the allocations"},
		{"overrun", 4, 700, "outside a shared"},
		{"diverge", 0, 719, "different barriers"},
	} {
		t.Run(fmt.Sprint(test.entry, test.word), func(t *testing.T) {
			c := open(t)
			c.enter()
			memory := c.get("cuMemAlloc_v2", 32)
			c.launch(0, image, test.entry, 1, 4, memory, test.word)
			c.want(test.code, "cuStreamSynchronize", 0)
			c.want(test.code, "cuMemFree_v2", memory)
			c.logged(test.log)
		})
	}
}
