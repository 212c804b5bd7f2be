package devices

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// importDriver registers a driver for the test, and returns how often it has been loaded.
func importDriver(t *testing.T, typ driver.Type, configs ...testdevice.Config) (loads *int) {
	loads = new(int)
	t.Cleanup(driver.Register(driver.Driver{Type: typ, Open: func() (devices []driver.Device, _ error) {
		*loads++
		for _, c := range configs {
			c.Type = typ
			devices = append(devices, testdevice.New(c))
		}
		return devices, nil
	}}))
	return loads
}

func TestAutoIsTheFirstGPUThatWorks(t *testing.T) {
	gpu := driver.Info{Kind: driver.KindGPU}
	importDriver(t, driver.OpenCL,
		testdevice.Config{Hardware: true},
		testdevice.Config{Info: gpu},
		testdevice.Config{Info: gpu, Hardware: true, Tamper: func(k *kernel.Kernel) { k.Dims[0]-- }},
		testdevice.Config{Info: gpu, Hardware: true},
	)
	var log strings.Builder
	rt := testrt.Open(t, weft.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	if got := wefttest.Vector(rt, 1).Device().String(); got != "opencl:3" || !strings.Contains(log.String(), "device=opencl:2") {
		t.Errorf("the default is %s, with the warnings %q", got, log.String())
	}
}

func TestDriversLoadWhenNamed(t *testing.T) {
	loads := importDriver(t, driver.OpenCL, testdevice.Config{})
	rt := testrt.Open(t, weft.WithDefaultDevice("CPU"))
	wefttest.Expect[float32](t, wefttest.Vector(rt.On(rt.DefaultDevice()), 1).Neg(), -1)
	if *loads != 0 {
		t.Error("work on the CPU loaded another driver")
	}
	d, err := rt.Device("OpenCL")
	if err != nil || len(rt.Devices()) != 2 || *loads != 1 {
		t.Errorf("got %v and %v after %d loads", d, err, *loads)
	}
}

func TestNothingFallsBackToTheCPU(t *testing.T) {
	for _, name := range []string{"gpu", "cuda:0", "opencl:1", "metal:0", "tpu:0", "ipu:0", "cpu:1"} {
		_, err := weft.Open(weft.WithDefaultDevice(name))
		wefttest.ExpectError(t, err, weft.ErrNotFound, name, "cpu:0")
		wefttest.ExpectError(t, err, weft.ErrDevice)
	}
}

func TestViewsNest(t *testing.T) {
	views := wefttest.Mixed(t)
	outer := views[1].Soft()
	inner := outer.On(views[2].DefaultDevice())
	got := fmt.Sprint(wefttest.Vector(inner, 1).Device(), inner.IsSoft(), wefttest.Vector(outer, 1).Device(), inner.Strict().IsSoft())
	if want := "test:0 true cpu:1 false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALostDeviceFailsOnlyItsOwnArrays(t *testing.T) {
	rt, device := testrt.Open(t), testdevice.New(testdevice.Config{})
	x := wefttest.Vector(testrt.On(t, rt, device), 1, 2)
	saved := x.To(rt.DefaultDevice())
	wefttest.Expect[float32](t, saved, 1, 2)
	resume := device.Pause()
	running := x.Neg()
	device.Lose()
	resume()
	for _, y := range (arrays{running, x, x.Abs(), saved.To(x.Device())}) {
		wefttest.ExpectFailure(t, y, weft.ErrDevice, "test:0", "lost")
	}
	wefttest.Expect[float32](t, saved.Neg(), -1, -2)
}

func TestUnregisteredDevicesTakeNoNewArrays(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	d := rt.Devices()[1]
	defer d.Close()
	if err := rt.Manager().Unregister(t.Context(), d); err != nil {
		t.Fatal(err)
	}
	wefttest.ExpectFailure(t, wefttest.Vector(rt, 1).To(d), weft.ErrDevice, "not a device of this runtime")
	wefttest.ExpectFailure(t, wefttest.Vector(rt.On(d), 1), weft.ErrDevice)
}

func TestSupport(t *testing.T) {
	rt := testrt.Open(t)
	narrow := testrt.On(t, rt, testdevice.New(testdevice.Config{Info: driver.Info{
		DTypes: []weft.DType{weft.Bool, weft.Int32, weft.Int64, weft.Uint64, weft.Float32},
	}}))
	mean := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Mean() })
	nested := func(x, _ *weft.Array) *weft.Array { x.AsType(weft.Int8); return mean(x.Add(1)) }
	spec := func(t weft.DType) weft.ArraySpec { return weft.ArraySpec{DType: t, Shape: []int{3}} }
	for _, c := range []struct {
		x, unused weft.DType
		lacks     string
	}{
		{weft.Float32, weft.Float32, ""},
		{weft.Int32, weft.Float32, "test:0 lacks float64 for mean (at devices_test.go:"},
		{weft.Float32, weft.Uint8, "test:0 lacks uint8 for argument"},
	} {
		s, err := weft.SupportFor(rt, nested, spec(c.x), spec(c.unused))
		if err != nil {
			t.Fatal(err)
		}
		able := slices.Contains(s.Devices, narrow.DefaultDevice())
		if s.Devices[0] != rt.DefaultDevice() || able != (c.lacks == "") || len(s.Lacks) > 1 || !strings.Contains(fmt.Sprint(s.Lacks), c.lacks) {
			t.Errorf("for %v and %v: got %v, want %q", c.x, c.unused, s, c.lacks)
		}
		// The answer is what a call finds.
		if err := weft.JIT(narrow, nested)(narrow.Ones(c.x, 3), narrow.Ones(c.unused, 3)).Wait(t.Context()); able && err != nil {
			t.Error(err)
		} else if !able {
			wefttest.ExpectError(t, err, weft.ErrUnsupported, "test:0 has no", "AsType")
		}
	}
	if s, err := weft.SupportFor(rt, (*weft.Array).Tanh, spec(weft.Float64)); err != nil || len(s.Lacks) != 1 || s.Lacks[0].Op != "tanh" {
		t.Errorf("got %v and %v", s, err)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.SupportFor(rt, (*weft.Array).Not, spec(weft.Float32))), weft.ErrDType)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.SupportFor(rt, (*weft.Array).Not)), weft.ErrArgument)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.SupportFor(rt, (*weft.Array).Not, weft.ArraySpec{DType: weft.Bool, Shape: []int{-1}})), weft.ErrShape)
}

func TestLiveArrays(t *testing.T) {
	views := wefttest.Mixed(t)
	rt, other := views[0], views[2]
	small, large, remote := wefttest.Vector(rt, 1, 2), rt.Zeros(weft.Int32, 64, 64), wefttest.Vector(other, 3)
	view := large.Slice(weft.At(0), weft.Until(3))
	for i := range 1000 {
		if y := small.Add(i); i%2 == 0 {
			y.Free()
		}
	}
	if got := rt.LiveArrays(rt.DefaultDevice()); !slices.Equal(got, arrays{large, view, small}) {
		t.Errorf("got %d arrays, want 3 in order of size", len(got))
	}
	large.Free()
	var text strings.Builder
	err := errors.Join(rt.PrintLiveArrays(&text, nil, false), rt.PrintLiveArrays(&text, other.DefaultDevice(), true))
	want := "cpu:0 int32 (3,) 12 B\ncpu:0 float32 (2,) 8 B\ntest:0 float32 (1,) 4 B\ntest:0 float32 (1,) 4 B\n[3.]\n"
	if text.String() != want || err != nil {
		t.Errorf("got %v and\n%s", err, text.String())
	}
	if n := rt.CountLiveArrays(views[1].DefaultDevice()); n != 0 {
		t.Errorf("an unused device has %d arrays", n)
	}
	runtime.KeepAlive(arrays{small, view, remote})
}

func TestListingKeepsNoArrayAlive(t *testing.T) {
	rt := testrt.Open(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	small, large := weak.Make(wefttest.Vector(rt, 1)), weak.Make(blank(rt, mebibyte))
	if runtime.GC(); large.Value() != nil {
		t.Error("a large array outlived a collection")
	}
	for small.Value() != nil {
		if runtime.GC(); ctx.Err() != nil {
			t.Fatal("a small array is never collected")
		}
	}
}

func TestRangesNeedNoFloat64(t *testing.T) {
	rt := testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{Info: driver.Info{
		DTypes: []weft.DType{weft.Bool, weft.Int32, weft.Int64, weft.Float32},
	}}))
	wefttest.Expect[float32](t, rt.Linspace(weft.Float32, 0, 1, 5), 0, 0.25, 0.5, 0.75, 1)
	wefttest.Expect[float32](t, rt.Arange(weft.Float32, 0.5, 2), 0.5, 1.5)
	wefttest.ExpectFailure(t, rt.Linspace(weft.Float64, 0, 1, 5), weft.ErrUnsupported, "float64")
}
