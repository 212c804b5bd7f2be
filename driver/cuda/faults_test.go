package cuda

import (
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/gputest"
)

func allocate(t *testing.T, rt *weft.Runtime, size int64) (*hal.Buffer, error) {
	return rt.DefaultDevice().Allocator().Allocate(t.Context(), hal.BufferSpec{Size: size})
}

func TestOutOfMemoryTrimsAndRetries(t *testing.T) {
	double, rt, _ := openBoth(t)
	double.LimitMemory(0, 100<<20)
	held := must(allocate(t, rt, 64<<20))
	_, err := allocate(t, rt, 48<<20)
	refuses(t, err, weft.ErrOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY")
	held.Release()
	must(allocate(t, rt, 48<<20)).Release()
	succeeds(t, total(rt))
}

func TestOtherCallsTrimAndRetry(t *testing.T) {
	for call, code := range map[string]int{
		"cuModuleLoadData": int(cu.OutOfMemory), "cuStreamCreate": int(cu.OutOfMemory),
		"cuLaunchKernel": int(cu.OutOfMemory), "cublasCreate_v2": int(cublas.AllocFailed),
	} {
		t.Run(call, func(t *testing.T) {
			double, rt, _ := openBoth(t)
			must(allocate(t, rt, 64<<20)).Release()
			double.FailNext(call, code)
			succeeds(t, total(rt))
			if _, byLibrary := multiply(t, rt, weft.Float32, 1); !byLibrary || rt.DefaultDevice().Allocator().Stats().Cached >= 64<<20 {
				t.Errorf("by cuBLAS is %v, with %+v", byLibrary, rt.DefaultDevice().Allocator().Stats())
			}
		})
	}
}

func TestAPassingFailureEndsOnlyItsCall(t *testing.T) {
	const invalidValue = 1
	for _, call := range []string{"cuDevicePrimaryCtxRetain", "cuMemAlloc_v2", "cuModuleLoadData", "cuModuleGetFunction", "cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"} {
		t.Run(call, func(t *testing.T) {
			double, rt, _ := openBoth(t)
			double.FailNext(call, invalidValue)
			refuses(t, total(rt), weft.ErrDevice, strings.TrimSuffix(call, "_v2"))
			succeeds(t, total(rt))
		})
	}
}

func TestAFenceWithoutItsEvent(t *testing.T) {
	double, rt, _ := openBoth(t)
	double.FailNext("cuEventCreate", int(cu.OutOfMemory))
	succeeds(t, total(rt))
}

func TestAStickyErrorLosesOneDevice(t *testing.T) {
	double, first, second := openBoth(t)
	x := numbers(first)
	succeeds(t, x.Wait(t.Context()))
	double.Lose(0)
	refuses(t, total(first), driver.ErrLost, "CUDA_ERROR_")
	refuses(t, first.DefaultDevice().Err(), driver.ErrLost, "cuda:0")
	refuses(t, x.To(second.DefaultDevice()).Wait(t.Context()), driver.ErrLost, "cuda:0")
	succeeds(t, total(second))
}

func TestKernelsWithManyRegisters(t *testing.T) {
	double, rt, _ := openBoth(t)
	double.LimitThreads(100)
	if plan := (gputest.Case{Program: "sum(x)", Shapes: [][]int{{1000}}}).Compare(t, rt); !strings.Contains(plan, "groups of 64 threads") {
		t.Errorf("the groups have not shrunk:\n%s", plan)
	}
}
