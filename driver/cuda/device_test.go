package cuda

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestListingTakesNoContext(t *testing.T) {
	double, rt, _ := openBoth(t)
	var got []string
	for _, d := range rt.Manager().DevicesOfKind(hal.GPU) {
		got = append(got, fmt.Sprint(d, " ", d.Description(), " ", d.Memory().Total.Value>>30))
	}
	if want := []string{"cuda:0 cuda<sm_80> 2", "cuda:1 cuda<sm_75> 1"}; !slices.Equal(got, want) || double.Live() != 0 {
		t.Errorf("got %q, with %d objects", got, double.Live())
	}
}

func TestVisibleDevices(t *testing.T) {
	if inChild(t, "CUDA_VISIBLE_DEVICES=1") {
		rt := testrt.Open(t)
		d := rt.DefaultDevice()
		if got := fmt.Sprint(rt.Devices(), d, d.Description(), d.Memory().Total.Value>>30, d.Memory().Used.Known); got != "[cpu:0 cuda:0] cuda:0cuda<sm_75>1 true" {
			t.Error(got)
		}
		succeeds(t, total(rt))
	}
}

func TestMissingPieces(t *testing.T) {
	for name, c := range map[string][2]string{
		"GPU":    {"CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES hides"},
		"driver": {"WEFT_CUDA_LIBRARY=/no/such/libcuda.so", "driver is not installed"},
		"NVRTC":  {"WEFT_NVRTC_LIBRARY=/no/such/libnvrtc.so", "NVRTC, the compiler"},
	} {
		t.Run(name, func(t *testing.T) {
			if inChild(t, c[0]) {
				_, err := testrt.Open(t).Device("cuda:0")
				refuses(t, err, weft.ErrNotFound, c[1])
			}
		})
	}
}

// seenElsewhere is a GPU as OpenCL would show it.
type seenElsewhere struct {
	driver.Device
	uuid string
}

func (d seenElsewhere) Info() driver.Info {
	info := d.Device.Info()
	info.Type, info.Kind, info.UUID, info.Emulated = driver.OpenCL, driver.KindGPU, d.uuid, false
	return info
}

func TestGPUsCountOnce(t *testing.T) {
	double := openDouble(t)
	defer driver.Register(driver.Driver{Type: driver.OpenCL, Open: func() ([]driver.Device, error) {
		return []driver.Device{seenElsewhere{testdevice.New(testdevice.Config{}), double.UUID(1)}, seenElsewhere{testdevice.New(testdevice.Config{}), double.UUID(0)}}, nil
	}})()
	for _, c := range []struct {
		corrupt      bool
		gpus, reason string
	}{{false, "[cuda:0 cuda:1]", "<nil>"}, {true, "[opencl:1 cuda:1]", "cuda:0 failed its self-test: it summed"}} {
		double.Corrupt(0, c.corrupt)
		rt := testrt.Open(t)
		m := rt.Manager()
		gpus := m.DevicesOfKind(hal.GPU)
		if reason := fmt.Sprint(m.Drivers()[1].Err); fmt.Sprint(gpus) != c.gpus || !strings.HasPrefix(reason, c.reason) || m.Inventory().GPUs != 2 {
			t.Errorf("got %v, %s", gpus, reason)
		}
		if rt.DefaultDevice() != gpus[0] || must(rt.Device("gpu:0")) != gpus[0] {
			t.Errorf("the default is %v", rt.DefaultDevice())
		}
	}
}

func TestGoroutinesThatMove(t *testing.T) {
	_, first, second := openBoth(t)
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			for j := range 10 {
				if err := total([]*weft.Runtime{first, second}[(i+j)%2]); err != nil {
					t.Error(err)
				}
				runtime.Gosched()
			}
		})
	}
	all.Wait()
}

func TestCopiesBetweenDevices(t *testing.T) {
	for _, peers := range []bool{true, false} {
		t.Run(fmt.Sprint(peers), func(t *testing.T) {
			double, first, second := openBoth(t)
			double.SetPeers(peers)
			before := double.Calls("cuMemcpyPeerAsync")
			x := numbers(first).Add(1).Slice(weft.From(998)).To(second.DefaultDevice()).Add(1).To(first.DefaultDevice())
			if got := must(weft.ToSlice[int64](x)); !slices.Equal(got, []int64{1000, 1001}) {
				t.Error(got)
			}
			if n := double.Calls("cuMemcpyPeerAsync") - before; (n == 2) != peers || first.DefaultDevice().IsPeer(second.DefaultDevice()) != peers {
				t.Errorf("%d copies were direct", n)
			}
			g := must(first.Group(first.DefaultDevice(), second.DefaultDevice()))
			sum := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) []*weft.Array { return []*weft.Array{ax.Sum(in[0].Sum())} }, weft.OutAxes(weft.NoAxis))
			if got := must(weft.Item[int64](must(sum.Call(t.Context(), g.Shard(numbers(first).Reshape(2, -1), 0)))[0])); got != 499500 {
				t.Error(got)
			}
		})
	}
}

func TestProfileHasTheDevicesTimes(t *testing.T) {
	double, rt, _ := openBoth(t)
	before, profiler := double.Calls("cuEventElapsedTime"), must(rt.Profile(t.TempDir()))
	succeeds(t, total(rt))
	if succeeds(t, profiler.Close()); double.Calls("cuEventElapsedTime") == before {
		t.Error("no event was timed")
	}
}

func TestTelemetry(t *testing.T) {
	double, first, second := openBoth(t)
	d, idle := first.DefaultDevice(), second.DefaultDevice()
	succeeds(t, total(first))
	before, other := d.Memory(), idle.Memory()
	b := must(d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: 64 << 20}))
	defer b.Release()
	after, u := d.Memory(), d.Utilization(t.Context(), time.Millisecond)
	if after.Used.Value-before.Used.Value != 64<<20 || after.Process.Value-before.Process.Value != 64<<20 || after.Used.Value <= after.Process.Value || idle.Memory() != other {
		t.Errorf("%+v became %+v, and %+v became %+v", before, after, other, idle.Memory())
	}
	if !u.System.Known || !u.Process.Known || u.Process.Value >= u.System.Value {
		t.Errorf("got %+v", u)
	}
	double.HideProcess(true)
	if m, u := d.Memory(), d.Utilization(t.Context(), time.Millisecond); m.Process.Known || u.Process.Known || m.Used != after.Used || !u.System.Known {
		t.Errorf("in a container: %+v, %+v", m, u)
	}
}

func TestTelemetryWithoutNVML(t *testing.T) {
	if inChild(t, "WEFT_NVML_LIBRARY=/no/such/libnvidia-ml.so") {
		_, rt, _ := openBoth(t)
		d := rt.DefaultDevice()
		before := d.Memory()
		succeeds(t, total(rt))
		if m := d.Memory(); before.Used.Known || m.Total != before.Total || !m.Used.Known || m.Process.Known || d.Utilization(t.Context(), 1).System.Known {
			t.Errorf("%+v became %+v", before, m)
		}
	}
}
