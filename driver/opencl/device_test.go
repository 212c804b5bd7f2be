package opencl

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func refuses(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v, want %q with the words %q", err, kind, words)
	}
}

func TestContextIsMadeOnFirstUse(t *testing.T) {
	rt, impl := openRuntime(t)
	d := rt.DefaultDevice()
	if t.Log(d, d.Description(), d.Model(), d.DTypes(), "deviations:", d.Deviations()); d.Memory().Total.Value <= 0 || impl.started.Load() {
		t.Errorf("with %+v, started is %v", d.Memory(), impl.started.Load())
	}
	succeeds(t, addTo(rt, 7, 1))
}

func TestTransfersBetweenDevices(t *testing.T) {
	testHardware(t)
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
	devices := rt.Manager().DevicesOfDriver("opencl")
	if len(devices) < 2 {
		testenv.Skip(t, "there is only one OpenCL device")
	}
	const n = 1<<20 + 1
	x, route := rt.Arange(weft.Int32, 0, n, 1), append(devices, devices[0], rt.DefaultDevice())
	for _, d := range route {
		if x = x.To(d).Add(1); x.Device() != d {
			t.Fatalf("the array is on %v, not %v: %v", x.Device(), d, x.Err())
		}
	}
	got, err := weft.ToSlice[int32](x)
	succeeds(t, err)
	for i, v := range got {
		if int(v) != i+len(route) {
			t.Fatalf("element %d is %d", i, v)
		}
	}
}

// TestConcurrentCallers allocates, transfers and launches from several goroutines,
// while the collector runs.
func TestConcurrentCallers(t *testing.T) {
	rt, impl := openRuntime(t)
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			for j := range 50 {
				if err := addTo(rt, 1001+2*i, int32(100*i+j+1)); err != nil {
					t.Error(err)
					return
				}
				if i == 0 && j%10 == 0 {
					runtime.GC()
				}
			}
		})
	}
	callers.Wait()
	if n := impl.compiled.Load(); n != 1 {
		t.Errorf("%d programs were built for one kernel at several lengths", n)
	}
}

// TestQueuesShareAKernel has each queue launch the same kernel object with other arguments.
func TestQueuesShareAKernel(t *testing.T) {
	d := openDevice(t)
	var b kernel.Builder
	k := &kernel.Kernel{Name: "set", Dims: []int{1}, Outer: 1, Params: 1, Buffers: []dtype.DType{dtype.Uint8}}
	k.Stores = []kernel.Store{{Access: k.AddAccess(kernel.Access{Strides: []int64{1}}), Value: b.Param(dtype.Uint8, 0)}}
	k.Body = b.Body
	e, err := access.HAL.Compile(d, k, driver.Request{})
	succeeds(t, err)
	const n = 250
	script, params := &driver.Script{Sizes: []int64{n}, Results: 1}, make([]uint64, n)
	for i := range n {
		script.Launches = append(script.Launches, driver.Launch{Executable: e, Args: []driver.Arg{{Offset: int64(i)}}, Params: []int{i}})
	}
	var tables [4][1]access.Binding
	for i := range tables {
		q, err := d.NewQueue()
		succeeds(t, err)
		for j := range params {
			params[j] = uint64(i + j)
		}
		_, err = access.HAL.Dispatch(t.Context(), q, script, tables[i][:], params, nil)
		succeeds(t, err)
	}
	succeeds(t, d.WaitIdle(t.Context()))
	for i, table := range tables {
		var got [n]byte
		succeeds(t, table[0].Buffer.Read(t.Context(), 0, got[:]))
		for j, v := range got {
			if int(v) != i+j {
				t.Fatalf("launch %d on queue %d wrote %d", j, i, v)
			}
		}
	}
}

func TestBadIndexFailsOnlyItsLaunch(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	x := weft.FromSlice(rt, []int32{10, 11, 12})
	var results []*weft.Array
	for i := range int32(40) {
		results = append(results, x.Take(weft.FromSlice(rt, []int32{0, i % 4}), 0))
	}
	for i, y := range results {
		if got, err := weft.ToSlice[int32](y); i%4 == 3 {
			refuses(t, err, weft.ErrIndex)
		} else if err != nil || got[1] != int32(10+i%4) {
			t.Errorf("launch %d gives %v, %v", i, got, err)
		}
	}
}

func TestEmptyArrays(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t)
	none := weft.FromSlice(rt, []int32{}, 3, 0)
	if got, err := weft.ToSlice[int64](none.Add(1).Sum(1)); err != nil || !slices.Equal(got, []int64{0, 0, 0}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSortIsRefusedBeforeAnythingRuns(t *testing.T) {
	rt, impl := openRuntime(t)
	best := func(x *weft.Array) *weft.Array { values, _ := x.Add(1).TopK(2, 0); return values }
	x := weft.FromSlice(rt, []float32{3, 1, 2})
	refuses(t, weft.JIT(rt, best)(x).Err(), weft.ErrUnsupported, "cannot sort")
	refuses(t, x.Sort(0).Err(), weft.ErrUnsupported, "cannot sort")
	if n := impl.compiled.Load(); n != 0 {
		t.Errorf("%d programs were built", n)
	}
	s, err := weft.SupportFor(rt, best, weft.ArraySpec{DType: weft.Float32, Shape: []int{3}})
	succeeds(t, err)
	if len(s.Devices) != 1 || len(s.Lacks) == 0 || !s.Lacks[0].Sort || !strings.Contains(s.Lacks[0].String(), "lacks sorting for") {
		t.Errorf("got %v", s)
	}
}

func TestWithoutFloat64(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t, (*device).dropFloat64)
	x := weft.FromSlice(rt, []float32{1, 2})
	refuses(t, x.AsType(weft.Float64).Err(), weft.ErrUnsupported, "has no float64")
	if got, err := weft.Item[float32](x.Mean()); err != nil || got != 1.5 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBuildLogIsInTheError(t *testing.T) {
	rt, _ := openRuntime(t, func(d *device) { d.target.Prelude += "int broken(void) { return no_such_name; }\n" })
	refuses(t, addTo(rt, 7, 1), weft.ErrDevice, "building the kernel", "no_such_name")
	succeeds(t, rt.DefaultDevice().Err())
}

func TestPinnedMemory(t *testing.T) {
	d := openDevice(t)
	const size = 1 << 16
	var buffers [3]*hal.Buffer
	for i, memory := range []hal.MemoryType{hal.HostVisible, hal.DeviceLocal, hal.HostVisible} {
		b, err := d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: size, Type: memory})
		succeeds(t, err)
		defer b.Release()
		buffers[i] = b
	}
	succeeds(t, buffers[0].Map(func(data []byte) error { data[size-1] = 42; return nil }))
	succeeds(t, d.Queue().Submit(t.Context(), hal.Batch{Commands: []hal.Command{
		hal.Copy(buffers[1], 0, buffers[0], 0, size), hal.Copy(buffers[2], 0, buffers[1], 0, size),
	}}))
	succeeds(t, d.WaitIdle(t.Context()))
	succeeds(t, buffers[2].Map(func(data []byte) error {
		if data[size-1] != 42 {
			return fmt.Errorf("the last byte is %d", data[size-1])
		}
		return nil
	}))
}

func TestProgramsAreReleasedWhenCollected(t *testing.T) {
	t.Parallel()
	rt, impl := openRuntime(t, func(d *device) { d.compiler.Cache = cache.New[*gpu.Program[program]](1) })
	x := weft.FromSlice(rt, []int32{1, 2, 3})
	succeeds(t, weft.JIT(rt, (*weft.Array).Neg)(x).Wait(t.Context()))
	succeeds(t, addTo(rt, 7, 1)) // which takes its place in the cache
	if n := impl.compiled.Load(); n != 2 {
		t.Fatalf("%d programs were built, want 2", n)
	}
	held := impl.compiler.Live
	for deadline := time.Now().Add(time.Minute); held() != 1; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("the device holds %d programs, want 1", held())
		}
	}
	succeeds(t, addTo(rt, 7, 2))
}
