package devices

import (
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestStats(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, rt, other *weft.Runtime) {
		const pause = time.Millisecond
		calls := int64(0)
		f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
			calls++
			time.Sleep(pause)
			return x.Add(1)
		}, weft.WithMaxTraces(2))
		for _, n := range []int{1, 1, 2, 3, 4096} {
			wefttest.Ready(t, f(weft.FromSlice(other, make([]float32, n)))).Free()
		}
		wefttest.Ready(t, wefttest.Vector(rt, 1).Neg())

		s, d := rt.Stats(), other.DefaultDevice()
		if s.Traces != calls || s.Compiles != calls+1 || s.Evictions != calls-2 || s.TraceTime < time.Duration(calls)*pause || s.CompileTime <= 0 {
			t.Errorf("%d traces and an eager op give %+v", calls, s)
		}
		got := s.Devices[d.String()]
		if got.Launches != 5 || got.Peak < 32<<10 || got.Limit != d.Allocator().Stats().Limit || s.Devices["cpu:0"].Launches != 1 {
			t.Errorf("the devices have %+v", s.Devices)
		}
	})
}

func TestStatsCountRefusalsAndOtherKindsOfFunction(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2), weft.WithMemoryLimit(1<<20))
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		t.Fatal(err)
	}
	x := weft.FromSlice(rt, make([]byte, 600<<10))
	wefttest.ExpectFailure(t, x.Copy(), weft.ErrOutOfMemory)
	wefttest.ExpectFailure(t, x.AsType(weft.Int32), weft.ErrOutOfMemory)
	wefttest.Ready(t, x)
	negate := wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Neg() })
	wefttest.Call(t, weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) []*weft.Array { return negate(in...) }), wefttest.Vector(rt, 1, 2))
	if s := rt.Stats(); s.Traces != 1 || s.Devices["cpu:0"].Refusals != 2 || s.Devices["cpu:1"].Refusals != 0 || s.Devices["cpu:1"].Launches != 1 {
		t.Errorf("got %+v", s)
	}
	wefttest.Call(t, weft.Split(rt, negate, weft.SplitConfig{}), wefttest.Vector(rt, 1, 2))
	if s := rt.Stats(); s.Traces < 2 {
		t.Errorf("got %+v", s)
	}
}
