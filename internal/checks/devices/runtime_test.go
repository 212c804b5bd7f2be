package devices

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestOpenReadsOptionsBeforeTheEnvironment(t *testing.T) {
	t.Setenv("WEFT_CPU_DEVICES", "3")
	t.Setenv("WEFT_DEVICE", "CPU:2")
	logger := slog.New(slog.DiscardHandler)
	for want, rt := range map[string]*weft.Runtime{
		"[cpu:0 cpu:1 cpu:2] cpu:2 false false": testrt.Open(t, nil),
		"[cpu:0 cpu:1] cpu:0 true true": testrt.Open(t,
			weft.WithCPUDevices(2), weft.WithDefaultDevice("auto"), weft.WithSoftPlacement(), weft.WithLogger(logger)),
	} {
		if got := fmt.Sprint(rt.Devices(), rt.Ones(weft.Int8).Device(), rt.IsSoft(), rt.Logger() == logger); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Open(weft.WithCPUDevices(0))), weft.ErrArgument, "1 to 1024")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Open(weft.WithCPUDevices(1025))), weft.ErrArgument, "1025")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Open(weft.WithMemoryLimit(-1))), weft.ErrArgument, "negative")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Open(weft.WithDefaultDevice("cpu:1"))), weft.ErrDevice, "cpu:1", "cpu:0")
	t.Setenv("WEFT_CPU_DEVICES", "many")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Open()), weft.ErrArgument, "WEFT_CPU_DEVICES", "many")
}

func TestEagerPlacement(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, rt, other *weft.Runtime) {
		x, y := wefttest.Vector(rt, 1, 2), wefttest.Vector(other, 10, 20)
		wefttest.ExpectOn(t, y.Mul(2), other, 20, 40)
		wefttest.ExpectOn(t, y.Runtime().Ones(weft.Float32, 1), other, 1)
		wefttest.ExpectOn(t, x.Flip().To(y.Device()).Add(y), other, 12, 21)
		wefttest.ExpectOn(t, y.Mul(2).Flip().To(x.Device()), rt, 40, 20)
		wefttest.ExpectOn(t, y.Slice(weft.Until(0)).To(x.Device()), rt)
		wefttest.ExpectFailure(t, x.Add(y), weft.ErrDevice, "add", x.Device().String(), y.Device().String())
		wefttest.ExpectFailure(t, other.Full(weft.Float32, x, 2), weft.ErrDevice)
	})
}

func TestSoftEagerPlacement(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, rt, other *weft.Runtime) {
		x, y := wefttest.Vector(rt, 1, 2), wefttest.Vector(other, 10, 20)
		wefttest.ExpectOn(t, x.Add(y.Flip()), rt, 21, 12)
		wefttest.ExpectOn(t, y.Add(x), other, 11, 22)
	}, weft.WithSoftPlacement())
}

func TestProgramPlacement(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, rt, other *weft.Runtime) {
		x, y, traces := wefttest.Vector(rt, 1, 2), wefttest.Vector(other, 10, 20), 0
		wefttest.ExpectOn(t, weft.JIT(rt, (*weft.Array).MatMul)(y, y), other, 500)
		wefttest.ExpectOn(t, weft.JIT(other.Soft(), (*weft.Array).MatMul)(x, x.Flip()), other, 4)
		wefttest.ExpectOn(t, weft.JIT(rt.Soft(), (*weft.Array).MatMul)(y, x), other, 50)
		wefttest.ExpectFailure(t, weft.JIT(rt, (*weft.Array).MatMul)(x, y), weft.ErrDevice, x.Device().String(), y.Device().String())
		wefttest.ExpectFailure(t, weft.JIT(other, (*weft.Array).Neg)(x), weft.ErrDevice)
		wefttest.ExpectFailure(t, weft.JIT(other.Soft().Strict(), (*weft.Array).Neg)(x), weft.ErrDevice)

		constant := wefttest.Counting(rt, 6).Slice(weft.From(4).Step(-3))
		p := weft.Compile(rt, func(in ...*weft.Array) arrays {
			traces++
			return arrays{in[0].Add(constant), constant}
		})
		wefttest.ExpectError(t, wefttest.ErrorOf(p.On(y.Device()).Call(t.Context(), x)), weft.ErrDevice)
		for view, arg := range map[*weft.Runtime]*weft.Array{rt: x, other: x.To(y.Device())} {
			out, err := p.On(view.DefaultDevice()).Call(t.Context(), arg)
			if err != nil {
				t.Fatal(err)
			}
			wefttest.ExpectOn(t, out[0], view, 5, 3)
			wefttest.ExpectOn(t, out[1], view, 4, 1)
		}
		if traces != 1 {
			t.Errorf("two devices took %d traces", traces)
		}
	})
}

func TestLateFailuresReachOnlyWhatDependsOnThem(t *testing.T) {
	rt := testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{}))
	x := wefttest.Counting(rt, 3)
	bad := x.Take(weft.FromSlice(rt, []int{3}), 0)
	dependent, unrelated := bad.Add(1).Flip(), x.Add(1)
	wefttest.ExpectFailure(t, dependent, weft.ErrIndex)
	wefttest.ExpectError(t, bad.Err(), weft.ErrIndex)
	wefttest.ExpectFailure(t, bad.To(rt.Devices()[0]), weft.ErrIndex)
	wefttest.Expect[float32](t, unrelated, 1, 2, 3)
}

func TestRuntimesDoNotMix(t *testing.T) {
	rt, foreign := testrt.Open(t, weft.WithSoftPlacement()), testrt.Open(t)
	x, y := wefttest.Vector(rt, 1), wefttest.Vector(foreign, 2)
	for _, mixed := range (arrays{
		x.Add(y), x.To(y.Device()), x.To(nil), rt.On(y.Device()).Ones(weft.Int8), rt.On(nil).Ones(weft.Int8),
		weft.JIT(rt, (*weft.Array).Neg)(y), weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Add(y) })(x),
	}) {
		wefttest.ExpectFailure(t, mixed, weft.ErrDevice)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Device("tpu")), weft.ErrDevice, "tpu")
}

func TestUseAfterClose(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		small, large, negate := wefttest.Vector(rt, 1), wefttest.Counting(rt, 1<<16), weft.JIT(rt, (*weft.Array).Neg)
		wefttest.Expect[float32](t, negate(small), -1)
		for range 2 {
			if err := rt.Soft().Close(); err != nil {
				t.Fatal(err)
			}
		}
		for _, x := range (arrays{small, large, small.Slice(weft.Until(0))}) {
			for _, y := range (arrays{x, x.Add(1), x.Flip(), negate(x), wefttest.Vector(rt), rt.Zeros(weft.Int8, 0)}) {
				wefttest.ExpectError(t, y.Err(), weft.ErrClosed)
				wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToSlice[float32](y)), weft.ErrClosed)
			}
			x.Free()
		}
	})
}

// raceWith calls end while several goroutines compute with x, which holds n
// ones. Each must get the right result until it gets the error.
func raceWith(t *testing.T, x *weft.Array, end func(), kind error) {
	n := float32(x.Size())
	total := weft.JIT(x.Runtime(), func(x *weft.Array) *weft.Array { return x.Mul(x).Sum() })
	var started, done sync.WaitGroup
	for _, compute := range []func(*weft.Array) *weft.Array{
		total, total, func(x *weft.Array) *weft.Array { return x.Sum() }, func(x *weft.Array) *weft.Array { return x.Max().Mul(n) },
	} {
		started.Add(1)
		done.Go(func() {
			begin := sync.OnceFunc(started.Done)
			defer begin()
			for {
				got, err := weft.Item[float32](compute(x))
				if errors.Is(err, kind) {
					return
				} else if err != nil || got != n {
					t.Errorf("got %v and the error %v, want %v", got, err, n)
					return
				}
				begin()
			}
		})
	}
	started.Wait()
	end()
	done.Wait()
}

func TestCloseRacesWithWork(t *testing.T) {
	for _, n := range []int{8, 5000, 200_000} {
		testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
			raceWith(t, rt.Ones(weft.Float32, n), func() { _ = rt.Close() }, weft.ErrClosed)
		})
	}
}

func TestFreeRacesWithWork(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, n := range []int{8, 5000, 200_000} {
			x := rt.Ones(weft.Float32, n)
			raceWith(t, x, func() {
				go x.Free()
				x.Free()
				rt.Zeros(weft.Float32, n).Free() // it takes x's memory if that is free
			}, weft.ErrFreed)
		}
	})
}
