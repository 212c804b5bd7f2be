package devices

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

const pooled = 2048 // floats, which are too many for the Go heap

// expectInPlace checks that f runs one kernel on each device, and takes no memory.
func expectInPlace(t *testing.T, r *rig, f func() arrays) (out arrays) {
	t.Helper()
	before := r.active()
	log := observe(t, r.cpu, func() {
		out = f()
		for _, y := range out {
			wefttest.Ready(t, y)
		}
	})
	log.expect(t, "allocations", event.Allocate, 0)
	log.expect(t, "missed donations", event.MissedDonation, 0)
	log.expect(t, "kernels", event.Kernel, r.Size())
	if after := r.active(); after > before {
		t.Errorf("the bytes in use went from %d to %d", before, after)
	}
	return out
}

func settle(t *testing.T, r *rig) {
	t.Helper()
	if err := r.cpu.Manager().WaitIdle(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// momentum updates its first two arguments, each from both.
func momentum(in ...*weft.Array) arrays {
	v := in[1].Mul(0.5).Add(in[0])
	return arrays{v.AsType(weft.Int32), in[0].Sub(v)}
}

func TestDonatedStorageBecomesTheResult(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		rt := r.views[0]
		fresh := func() *weft.Array { return wefttest.Ready(t, rt.Arange(weft.Float32, pooled)) }
		x, y := fresh(), fresh()
		want := momentum(x, y.Neg())
		settle(t, r)
		y = expectInPlace(t, r, func() arrays { return arrays{y.Donate().Neg()} })[0]
		got := expectInPlace(t, r, func() arrays { return weft.JIT(rt, momentum)(x.Donate(), y.Donate()) })
		wefttest.ExpectSame(t, got[0], want[0])
		wefttest.ExpectSame(t, got[1], want[1])
		wefttest.ExpectFailure(t, x, weft.ErrFreed)
	}, "c", "t")
}

func TestDonatedShardsBecomeTheResults(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		whole := wefttest.Ready(t, wefttest.Counting(r.views[0], 2, pooled))
		x, y := wefttest.Ready(t, r.Shard(whole, 0)), wefttest.Ready(t, r.Replicate(wefttest.Vector(r.cpu, make([]float32, pooled)...)))
		want := momentum(whole, y)
		settle(t, r)
		p := weft.PMap(r.Group, func(_ weft.Axis, in ...*weft.Array) arrays { return momentum(in...) }, weft.InAxes(0, weft.NoAxis))
		got := expectInPlace(t, r, func() arrays { return wefttest.Call(t, p, x.Donate(), y.Donate()) })
		wefttest.ExpectSame(t, got[0], want[0])
		wefttest.ExpectSame(t, got[1], want[1])
		wefttest.ExpectFailure(t, y, weft.ErrFreed)

		// The storage is read by an exchange first.
		z := r.sharded(t, pooled)
		centre := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array { return x.Sub(ax.Mean(x)) })
		observe(t, r.cpu, func() { z = wefttest.Call(t, centre, z.Donate())[0] }).expect(t, "missed donations", event.MissedDonation, 0)
		wefttest.Expect[float32](t, z.Max(1), -pooled/2, pooled/2)
	}, "cc", "tt", "ct")
}

func TestEachDonationFindsAResult(t *testing.T) {
	rt := testrt.Open(t)
	// Only the later result can take y, and it is listed first.
	f := weft.JIT(rt, func(x, y *weft.Array) (_, _ *weft.Array) {
		early := x.Neg()
		return y.Add(early.Take(y.AsType(weft.Int32), 0)), early
	})
	x, y := rt.Ones(weft.Float32, pooled), rt.Ones(weft.Float32, pooled)
	observe(t, rt, func() { x, y = f(x.Donate(), y.Donate()) }).expect(t, "missed donations", event.MissedDonation, 0)
	wefttest.Expect[float32](t, weft.Stack(0, x.Max(), y.Max()), 0, -1)
}

func TestMissedDonationsAreCountedAndHarmless(t *testing.T) {
	for _, rt := range wefttest.Mixed(t)[1:3] {
		fresh := func() *weft.Array { return wefttest.Ready(t, wefttest.Counting(rt, 100, 100).Copy()) }
		p, dir := startProfile(t, rt)
		transposed := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Add(x.Transpose()) })(fresh().Donate())
		wefttest.Expect[float64](t, transposed.AsType(weft.Float64).Sum(), 99990000)
		wefttest.ExpectSame(t, transposed, transposed.Transpose())
		wefttest.Expect[float32](t, fresh().Donate().Max(), 9999)
		x := fresh()
		view := x.Flip()
		wefttest.Expect[float32](t, x.Donate().Neg().Min(), -9999)
		wefttest.Expect[float32](t, view.Max(), 9999)
		expectSummary(t, string(savedFile(t, p, dir, "summary.txt")), "missed donations 3")
	}
}

func TestShardsKeepTheirValuesAfterADonation(t *testing.T) {
	r := newRig(t, "ct")
	x := r.sharded(t, 2)
	shards := x.Shards()
	neg := mapped(r.Group, func(_ weft.Axis, x *weft.Array) *weft.Array { return x.Neg().Sub(1) })
	wefttest.Expect[float32](t, wefttest.Call(t, neg, x.Donate())[0], -1, -2, -3, -4)
	wefttest.Expect[float32](t, shards[0], 0, 1)
	wefttest.Expect[float32](t, shards[1], 2, 3)
	wefttest.ExpectFailure(t, x.Shards()[0], weft.ErrFreed)
}

func TestFreedMemoryMakesRoomForALargerArray(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(16<<20))
	wefttest.Ready(t, rt.Arange(weft.Int32, 2<<20)).Free()
	wefttest.Ready(t, rt.Arange(weft.Int32, 3<<20))
}
