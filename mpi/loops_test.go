package mpi

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

func init() {
	launched["loops"] = loops
	launched["solver"] = solver
	launched["diverges"] = diverges
	launched["endless"] = endless
}

func TestLoopsInMemory(t *testing.T) {
	inMemory(t, 5, solver)
	inMemory(t, 3, diverges)
	inMemory(t, 3, endless)
}

// everythingInLoops stacks what each collective gives in two steps, inside a branch.
func everythingInLoops(ax weft.Axis, in ...*weft.Array) arrays {
	final, ys := weft.Scan(func(carry, _ arrays) (next, y arrays) {
		y = everything(ax, carry...)
		holds := ax.Max(ax.Index().Equal(1))
		return weft.Cond(holds, func(...*weft.Array) arrays { return arrays{ax.Broadcast(y[9], 0)} }, func(...*weft.Array) arrays { return carry }), y
	}, in, nil, weft.ScanConfig{Length: 2, Reverse: true})
	return slices.Concat(final, ys)
}

func loops(r rank) {
	rt, g := r.group(1)
	for _, bytes := range []int{0, 200, 300 << 10} {
		r.matchesOneProcess(rt, g, everythingInLoops, weft.Float32, bytes, 0)
	}

	// A large sum goes through buffers of its own, which each step must give back.
	x, stats := rt.Ones(weft.Float32, 1, 1<<16).Copy(), rt.DefaultDevice().Allocator().Stats
	before := stats().Active
	out, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		final, _ := weft.Scan(func(x, _ arrays) (_, _ arrays) { return arrays{ax.Mean(x[0])}, nil }, in, nil, weft.ScanConfig{Length: 70})
		return arrays{final[0].Sum()}
	}).Call(r.Context(), x)
	r.must(err)
	if after := stats().Active; after > before {
		r.Errorf("rank %d: the bytes in use went from %d to %d", r.Rank(), before, after)
	}
	r.expect("the sum of the means", out[0], 1<<16)
}

// halve halves each replica's x until their total is no more than a tolerance. It returns x, and the number of steps.
func halve(g *weft.Group) *weft.Program {
	return weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		rt := in[0].Runtime()
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[2].Greater(in[1]) }, func(s ...*weft.Array) arrays {
			x := s[0].Div(2)
			return arrays{x, s[1].Add(1), ax.Sum(x)}
		}, in[0], rt.Scalar(weft.Int32, 0), rt.Scalar(weft.Float64, math.Inf(1)))[:2]
	}, weft.InAxes(0, weft.NoAxis), weft.OutAxes(0, weft.NoAxis))
}

func solver(r rank) {
	rt, g := r.group(2)
	total := float64(r.Size() * (r.Size() + 1))
	// The ranks' tolerances differ, but not by enough for them to disagree.
	out, err := halve(g).Call(r.Context(), rt.Full(weft.Float64, r.Rank()+1, 2), rt.Scalar(weft.Float64, total/odd(r, 1000.0, 1001)))
	r.must(err)
	r.expect("x", out[0], float64(r.Rank()+1)/1024, float64(r.Rank()+1)/1024)
	r.expect("the number of steps", out[1], 10)

	// A condition that each rank sums for itself may differ by rounding. The loop then ends for all.
	out, err = weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Sum().Less(in[1]) },
			func(s ...*weft.Array) arrays { return arrays{ax.Max(s[0]).Add(1)} }, in[0])
	}, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis)).Call(r.Context(), rt.Zeros(weft.Float64, 2), rt.Scalar(weft.Float64, odd(r, 6+1e-15, 6)))
	r.must(err)
	r.expect("the state", out[0], 3, 3)

	lengths := func(steps int) *weft.Program {
		return weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
			final, _ := weft.Scan(func(x, _ arrays) (_, _ arrays) { return sum(ax, x...), nil }, in, nil, weft.ScanConfig{Length: steps})
			return final
		})
	}
	_, err = lengths(odd(r, 2, 3)).Call(r.Context(), rt.Ones(weft.Float32, 2))
	r.refuses(err, ErrMismatch, "the ranks disagree")
	_, err = weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Less(9) }, func(s ...*weft.Array) arrays { return sum(ax, s...) }, in...)
	}).Call(r.Context(), rt.Ones(weft.Float32, 2))
	r.refuses(err, weft.ErrUnsupported, "psum", "could differ")
	_, err = lengths(2).Call(r.Context(), rt.Ones(weft.Float32, 2))
	r.must(err)
}

// diverges gives the last rank a tolerance that would end its loop early.
func diverges(r rank) {
	rt, g := r.group(1)
	_, err := halve(g).Call(r.Context(), rt.Ones(weft.Float64, 1), rt.Scalar(weft.Float64, odd(r, 1e-6, 1e-3)))
	r.refuses(err, ErrBroken, "the condition of while (at loops_test.go:", "differs between ranks")
	r.reportRefusal()
}

// endless has only the last rank's context end, some way into a loop that has no end.
func endless(r rank) {
	rt, device := testrt.Open(r), testdevice.New(testdevice.Config{})
	g, err := r.Group(r.Context(), rt, testrt.On(r, rt, device).DefaultDevice())
	r.must(err)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var commands atomic.Int64
	device.Hook(testdevice.Execute, func() error {
		if commands.Add(1) == odd[int64](r, 0, 50) {
			cancel()
		}
		return nil
	})
	_, err = halve(g).Call(ctx, rt.Ones(weft.Float64, 1), rt.Scalar(weft.Float64, -1))
	r.refuses(err, ErrBroken, "canceled")
	r.reportRefusal()
}
