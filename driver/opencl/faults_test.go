package opencl

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/testkit/testenv"
)

func onlyOnLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this test steers Linux's loader")
	}
}

// faulty calls a function of testdata/faulty.c.
func faulty(t *testing.T, name string, args ...uintptr) uintptr {
	l, err := dynlib.Open(os.Getenv("WEFT_OPENCL_LIBRARY"))
	succeeds(t, err)
	f, err := l.Symbol(name)
	succeeds(t, err)
	return dynlib.Func(f).Call(args...)
}

// TestFaults runs in a process that has testdata/faulty.c before the real library.
func TestFaults(t *testing.T) {
	if !testenv.IsChild(t) {
		t.Parallel()
		onlyOnLinux(t)
		testHardware(t)
		library := filepath.Join(t.TempDir(), "faulty.so")
		cc := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-o", library, "testdata/faulty.c", "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl")
		if out, err := cc.CombinedOutput(); err != nil {
			testenv.Skip(t, "the faulty library cannot be built: %v\n%s", err, out)
		}
		testenv.RunChild(t, "WEFT_OPENCL_LIBRARY="+library)
		return
	}
	for _, c := range []struct {
		name string
		test func(*testing.T, *weft.Runtime)
	}{{"LateRefusalOfMemory", lateRefusal}, {"SmallGroups", smallGroups}, {"Loss", loss}} {
		t.Run(c.name, func(t *testing.T) {
			rt, _ := openRuntime(t)
			c.test(t, rt)
			if faulty(t, "live_objects") == 0 {
				t.Error("no objects were counted")
			}
		})
		if n := int(faulty(t, "live_objects")); n != 0 {
			t.Fatalf("%d objects outlive the device after %s", n, c.name)
		}
	}
}

func lateRefusal(t *testing.T, rt *weft.Runtime) {
	faulty(t, "limit_buffers", 2)
	defer faulty(t, "limit_buffers", 0)
	allocate := func(size int64) (*hal.Buffer, error) {
		return rt.DefaultDevice().Allocator().Allocate(t.Context(), hal.BufferSpec{Size: size})
	}
	kept, err := allocate(1 << 10)
	succeeds(t, err)
	defer kept.Release()
	cached, err := allocate(1 << 12)
	succeeds(t, err)
	_, err = allocate(1 << 14)
	refuses(t, err, weft.ErrOutOfMemory, "CL_MEM_OBJECT_ALLOCATION_FAILURE")
	cached.Release()
	b, err := allocate(1 << 14) // for which the pool must give up the cached block
	succeeds(t, err)
	b.Release()
}

func smallGroups(t *testing.T, rt *weft.Runtime) {
	faulty(t, "limit_threads", 100)
	defer faulty(t, "limit_threads", 0)
	x, at := weft.FromSlice(rt, []int32{5, 6, 7}), weft.FromSlice(rt, []int32{2})
	p := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].Take(in[1], 0)} })
	out, err := p.Call(t.Context(), x, at)
	succeeds(t, err)
	if got, err := weft.Item[int32](out[0]); err != nil || got != 7 {
		t.Errorf("got %v, %v", got, err)
	}
	if plan, err := p.Explain(t.Context(), x, at); err != nil || !strings.Contains(plan, "groups of 64 threads") {
		t.Errorf("got %v\n%s", err, plan)
	}
}

func loss(t *testing.T, rt *weft.Runtime) {
	succeeds(t, addTo(rt, 7, 1))
	b, err := rt.DefaultDevice().Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 64, Type: hal.HostVisible})
	succeeds(t, err)
	defer b.Release()
	faulty(t, "fail_commands")
	refuses(t, addTo(rt, 7, 1), driver.ErrLost, "CL_OUT_OF_RESOURCES")
	refuses(t, rt.DefaultDevice().Err(), driver.ErrLost)
}
