package devices

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

// repeat applies f to x some number of times, in a Scan.
func repeat(steps int, x *weft.Array, f func(*weft.Array) *weft.Array) *weft.Array {
	final, _ := weft.Scan(func(carry, _ arrays) (_, _ arrays) { return arrays{f(carry[0])}, nil }, arrays{x}, nil, weft.ScanConfig{Length: steps})
	return final[0]
}

// while applies f to x for as long as holds says.
func while(x *weft.Array, holds, f func(*weft.Array) *weft.Array) *weft.Array {
	return weft.While(func(s ...*weft.Array) *weft.Array { return holds(s[0]) }, func(s ...*weft.Array) arrays { return arrays{f(s[0])} }, x)[0]
}

// when applies f to x if holds does.
func when(holds, x *weft.Array, f func(*weft.Array) *weft.Array) *weft.Array {
	return weft.Cond(holds, func(in ...*weft.Array) arrays { return arrays{f(in[0])} }, func(in ...*weft.Array) arrays { return in }, x)[0]
}

// ring sends each replica's x to the next.
func ring(ax weft.Axis, x *weft.Array) *weft.Array {
	pairs := make([][2]int, ax.Size())
	for i := range pairs {
		pairs[i] = [2]int{i, (i + 1) % ax.Size()}
	}
	return ax.Permute(x, pairs...)
}

func TestADistributedSolverStopsAtItsTolerance(t *testing.T) {
	// Jacobi's method for 4x[i] - x[i-1] = b[i] on a ring, as plain Go.
	b, x, steps := []float64{1, 2, 7}, make([]float64, 3), 0
	for residual := math.Inf(1); residual > 1e-6; steps++ {
		next := []float64{(b[0] + x[2]) / 4, (b[1] + x[0]) / 4, (b[2] + x[1]) / 4}
		residual, x = math.Hypot(math.Hypot(next[0]-x[0], next[1]-x[1]), next[2]-x[2]), next
	}
	eachRig(t, func(t *testing.T, r *rig) {
		solve := weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
			b, tolerance, rt := in[0], in[1], in[0].Runtime()
			return weft.While(func(s ...*weft.Array) *weft.Array {
				return s[1].Greater(tolerance).LogicalAnd(s[2].Less(100))
			}, func(s ...*weft.Array) arrays {
				next := b.Add(ring(ax, s[0])).Div(4)
				return arrays{next, ax.Sum(next.Sub(s[0]).Square().Sum()).Sqrt(), s[2].Add(1)}
			}, b.Mul(0), rt.Scalar(weft.Float64, math.Inf(1)), rt.Scalar(weft.Int32, 0))
		}, weft.InAxes(0, weft.NoAxis), weft.OutAxes(0, weft.NoAxis, weft.NoAxis))
		args := arrays{weft.FromSlice(r.cpu, b, 3, 1), r.cpu.Scalar(weft.Float64, 1e-6)}
		out := wefttest.Call(t, solve, args...)
		wefttest.Expect(t, out[0], x...)
		wefttest.Expect(t, out[2], int32(steps))
		wefttest.Expect[int32](t, wefttest.Call(t, solve, args[0], r.cpu.Scalar(weft.Float64, -1))[2], 100)
		wefttest.Expect[int32](t, wefttest.Call(t, solve, args[0], r.cpu.Scalar(weft.Float64, math.Inf(1)))[2], 0)

		text, err := solve.Explain(t.Context(), args...)
		for _, part := range []string{"while: a loop while its condition holds, with all replicas in lockstep\n", "\n    exchange: psum of float64()", "\n    exchange: permute"} {
			if err != nil || !strings.Contains(text, part) || strings.Contains(text, "broadcast") {
				t.Errorf("want %q and no broadcast; got %v and\n%s", part, err, text)
			}
		}
	}, "ccc", "tcp")
}

func TestACollectiveUnderAConditionThatCouldDiffer(t *testing.T) {
	type array = *weft.Array
	r := newRig(t, "ct")
	small := func(x array) array { return x.Less(50).All() }
	for name, c := range map[string]struct {
		f       func(ax weft.Axis, x, shared array) array
		control string    // that is refused, if any
		want    []float32 // for x = 1, 30 and shared = 2
	}{
		"its own shard": {func(ax weft.Axis, x, _ array) array { return while(x, small, ax.Sum) }, "while", nil},
		"its index":     {func(ax weft.Axis, x, _ array) array { return when(ax.Index().Equal(0), x, ax.Sum) }, "cond", nil},
		"a random draw": {func(ax weft.Axis, x, _ array) array {
			return when(random.Uniform(x.Runtime().NextKey(), weft.Float32, 0, 1).Less(0.5), x, ax.Sum)
		}, "cond", nil},
		"a later step": {func(ax weft.Axis, x, shared array) array {
			return while(shared, small, func(y array) array { return ax.Sum(y).Add(x) })
		}, "while", nil},
		"a carry that a shard reaches in three steps": {func(ax weft.Axis, x, shared array) array {
			return weft.While(func(s ...array) array { return small(s[0]) },
				func(s ...array) arrays { return arrays{s[1], s[2], ax.Sum(s[2]).Add(x)} }, shared, shared, shared)[0]
		}, "while", nil},
		"a branch in a loop": {func(ax weft.Axis, x, shared array) array {
			return repeat(2, shared, func(y array) array { return when(small(y), y, ax.Sum).Add(x) })
		}, "cond", nil},
		"a loop in a branch": {func(ax weft.Axis, x, _ array) array {
			return when(small(x), x, func(y array) array { return repeat(2, y, ax.Sum) })
		}, "cond", nil},
		"the result of a loop of its own": {func(ax weft.Axis, x, shared array) array {
			y := while(shared, func(y array) array { return y.Less(x).All() }, array.Square)
			return when(small(y), x, ax.Sum)
		}, "cond", nil},
		"the result of a branch of its own": {func(ax weft.Axis, x, shared array) array {
			return when(small(when(small(x), shared, array.Square)), x, ax.Sum)
		}, "cond", nil},

		"a reduced condition": {func(ax weft.Axis, x, _ array) array {
			return while(x, func(y array) array { return ax.Min(small(y)) }, ax.Sum)
		}, "", []float32{62, 62}},
		"a sum of floats in each device's order": {func(ax weft.Axis, x, _ array) array { return when(ax.AllGather(x, 0).Sum().Less(50), x, ax.Sum) }, "", []float32{31, 31}},
		"a replicated argument":                  {func(ax weft.Axis, x, shared array) array { return when(small(shared), x, ax.Sum) }, "", []float32{31, 31}},
		"the reduced result of a scan": {func(ax weft.Axis, x, _ array) array {
			return when(small(repeat(3, x, ax.Max)), x, ax.Sum)
		}, "", []float32{31, 31}},
		"no collective": {func(ax weft.Axis, x, _ array) array {
			return ring(ax, while(x, small, func(y array) array { return y.Mul(2) }))
		}, "", []float32{60, 64}},
		"no collective, in a loop that has one": {func(ax weft.Axis, x, _ array) array {
			return repeat(2, x, func(y array) array { return ring(ax, while(y, small, func(y array) array { return y.Mul(2) })) })
		}, "", []float32{64, 60}},
		"a collective that is not used": {func(ax weft.Axis, x, _ array) array {
			return weft.While(func(s ...array) array { return small(s[0]) }, func(s ...array) arrays { return arrays{s[0].Mul(2), ax.Sum(s[1])} }, x, x)[0]
		}, "", []float32{64, 60}},
	} {
		t.Run(name, func(t *testing.T) {
			p := weft.PMap(r.Group, func(ax weft.Axis, in ...array) arrays { return arrays{c.f(ax, in[0], in[1])} }, weft.InAxes(0, weft.NoAxis))
			x, shared := wefttest.Vector(r.cpu, 1, 30).Reshape(2, 1), wefttest.Vector(r.cpu, 2)
			out, err := p.Call(t.Context(), x.Donate(), shared)
			if c.control == "" {
				wefttest.ExpectEqual(t, out, c.want)
				return
			}
			wefttest.ExpectError(t, err, weft.ErrUnsupported, "psum (at pmap_loop_test.go:", "inside "+c.control+" (at pmap_loop_test.go:", "could differ", "ax.Max(")
			wefttest.Expect[float32](t, x, 1, 30) // nothing has run, so it is not given up
		})
	}
}

func TestDeepLoopsWithCollectivesPlanQuickly(t *testing.T) {
	r := newRig(t, "cc")
	var nest func(ax weft.Axis, x *weft.Array, depth int) *weft.Array
	nest = func(ax weft.Axis, x *weft.Array, depth int) *weft.Array {
		if depth == 0 {
			return ring(ax, x)
		}
		// Each carry starts the same on every replica, and does not stay so.
		return repeat(1, x.Runtime().Zeros(weft.Float32, 1), func(y *weft.Array) *weft.Array { return nest(ax, y.Add(x), depth-1) })
	}
	p := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array { return nest(ax, x, 40) })
	wefttest.Expect[float32](t, wefttest.Call(t, p, r.sharded(t, 1))[0], 1, 0)
}

func TestSplitWithCollectivesInPMap(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		centre := func(ax weft.Axis, x *weft.Array) *weft.Array { return x.Sub(ax.Max(x)).Square() }
		both := func(f func(*weft.Array) *weft.Array, x *weft.Array) arrays {
			return arrays{f(x), wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return f(x).Sum() })(x)}
		}
		x := r.sharded(t, 11)
		out := wefttest.Call(t, weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
			whole := func(x *weft.Array) *weft.Array { return centre(ax, x) }
			chunks := weft.Split(r.cpu, wefttest.Single(func(in ...*weft.Array) *weft.Array { return whole(in[0]) }), weft.SplitConfig{MaxChunkSize: 3})
			return slices.Concat(both(whole, in[0]), both(func(x *weft.Array) *weft.Array { return wefttest.Call(t, chunks, x)[0] }, in[0]))
		}), x)
		wefttest.ExpectSame(t, out[0], x.Sub(x.Max(0)).Square())
		wefttest.ExpectSame(t, out[2], out[0])
		wefttest.ExpectSame(t, out[3], out[1])
	}, "ccc", "ct")
}

func TestGradientsOfLoopsWithCollectives(t *testing.T) {
	type array = *weft.Array
	const steps = 7
	step := func(ax weft.Axis, choose func(holds, x array, f func(array) array) array, h, x, w array) array {
		h = ring(ax, h.Mul(w).Add(x).Tanh())
		return choose(ax.Max(x.Sum().Greater(0.5)), h, func(h array) array { return h.Sub(ax.Mean(h.Square())) })
	}
	eachRig(t, func(t *testing.T, r *rig) {
		xs := wefttest.Counting(r.cpu, r.Size(), steps, 2).AsType(weft.Float64).Sin()
		w := wefttest.Doubles(r.cpu, 0.7, -1.2)
		// slopes returns a loss, its gradients, and a second derivative.
		slopes := func(loss func(ax weft.Axis, xs, w array) array) arrays {
			return wefttest.Call(t, weft.PMap(r.Group, func(ax weft.Axis, in ...array) arrays {
				first := weft.Grad(wefttest.Single(func(in ...array) array { return loss(ax, in[0], in[1]) }), weft.GradConfig{Args: []int{0, 1}})
				second := wefttest.SlopeOf(func(w array) array { return first(in[0], w)[1].Square().Sum() })
				return append(first(in...), loss(ax, in[0], in[1]), second(in[1]))
			}, weft.InAxes(0, weft.NoAxis)), xs, w)
		}
		want := slopes(func(ax weft.Axis, xs, w array) array {
			h, total := w, w.Sum()
			for i := range steps {
				h = step(ax, func(holds, x array, f func(array) array) array { return weft.Where(holds, f(x), x) }, h, xs.Slice(weft.At(i)), w)
				total = total.Add(h.Square().Sum())
			}
			return total
		})
		for _, recompute := range []bool{false, true} {
			for i, got := range slopes(func(ax weft.Axis, xs, w array) array {
				_, ys := weft.Scan(func(h, x arrays) (_, _ arrays) {
					next := arrays{step(ax, when, h[0], x[0], w)}
					return next, next
				}, arrays{w}, arrays{xs}, weft.ScanConfig{Recompute: recompute})
				return w.Sum().Add(ys[0].Square().Sum())
			}) {
				wefttest.ExpectNear(t, fmt.Sprint("result ", i, " with Recompute ", recompute), wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want[i]), 1e-10)
			}
		}
	}, "ccc", "tc")
}

func TestDrawsInALoopDifferByStepAndReplica(t *testing.T) {
	r := newRig(t, "ct")
	p := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array {
		_, ys := weft.Scan(func(_, x arrays) (_, _ arrays) {
			return nil, arrays{ax.AllGather(random.Bits(x[0].Runtime().NextKey(), weft.Uint64, 1), 0)}
		}, nil, arrays{x}, weft.ScanConfig{})
		return ys[0]
	}, weft.OutAxes(weft.NoAxis))
	draws := wefttest.Elements[uint64](t, wefttest.Call(t, p, r.sharded(t, 5))[0])
	if slices.Sort(draws); len(slices.Compact(draws)) != 10 {
		t.Errorf("got the draws %v, want 10 different ones", draws)
	}
}

func TestTheCostOfALoopWithCollectivesDoesNotGrow(t *testing.T) {
	const length = 1 << 15
	eachRig(t, func(t *testing.T, r *rig) {
		x := r.sharded(t, length)
		defer x.Free()
		cost := func(steps int) (kernels int, copied int, peak int64) {
			p := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array {
				return repeat(steps, x, func(y *weft.Array) *weft.Array {
					y = y.AddAt(1, weft.At(0)) // before one exchange, and after another
					return y.SetAt(ring(ax, y.Slice(weft.At(0)).Neg()), weft.At(1))
				})
			})
			text, err := p.Explain(t.Context(), x)
			if err != nil {
				t.Fatal(err)
			}
			before := r.active()
			log := observe(t, r.cpu, func() {
				out := wefttest.Call(t, p, x)[0]
				defer out.Free()
				if got := wefttest.Elements[float32](t, out)[:3]; !slices.Equal(got, []float32{float32(steps), float32(-length - steps), 2}) {
					t.Errorf("after %d steps got %v", steps, got)
				}
			})
			if r.active() != before {
				t.Errorf("the bytes in use went from %d to %d", before, r.active())
			}
			log.expect(t, "missed donations", event.MissedDonation, 0)
			for _, e := range log.of(event.Kernel) {
				if e.Bytes >= 4*length {
					copied++
				}
			}
			return strings.Count(text, "fuses"), copied, r.Devices()[0].Allocator().Stats().Peak
		}
		kernels, copied, peak := cost(3)
		if k, c, p := cost(200); k != kernels || c != copied || p > peak+4*length {
			t.Errorf("3 steps have %d kernels, copy the carry %d times and take %d bytes; 200 have %d, %d and %d", kernels, copied, peak, k, c, p)
		}
	}, "cc", "tt", "ct")
}

func TestASlowReplicaHoldsALoopBack(t *testing.T) {
	r := newRig(t, "ct")
	x := r.sharded(t, pooled)
	// Replica 0 needs nothing from replica 1, so only the loop itself keeps it from running ahead.
	p := mapped(r.Group, func(ax weft.Axis, x *weft.Array) *weft.Array {
		return repeat(10_000, x, func(y *weft.Array) *weft.Array { return ax.Broadcast(y.Neg(), 0).Add(y) })
	})
	if _, err := p.Explain(t.Context(), x); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	context.AfterFunc(ctx, r.fakes[1].Pause())
	log := observe(t, r.cpu, func() { wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), context.DeadlineExceeded) })
	if n := len(log.of(event.Collective)); n > 2*r.Size() {
		t.Errorf("the replicas began %d collectives while one was paused", n)
	}
}

func TestAnEndlessLoopOfCollectivesEndsWithItsContext(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		always := func(x *weft.Array) *weft.Array { return x.Runtime().Scalar(weft.Bool, true) }
		for _, f := range []func(weft.Axis, *weft.Array) *weft.Array{
			func(ax weft.Axis, x *weft.Array) *weft.Array { return while(x, always, ax.Max) },
			func(ax weft.Axis, x *weft.Array) *weft.Array { return repeat(1<<30, x, ax.Max) },
			func(ax weft.Axis, x *weft.Array) *weft.Array { // only replica 1 never gets to the collective
				return repeat(2, x, func(y *weft.Array) *weft.Array {
					return ax.Max(while(y, func(*weft.Array) *weft.Array { return ax.Index().Equal(1) }, (*weft.Array).Neg))
				})
			},
		} {
			p, x := mapped(r.Group, f), r.sharded(t, pooled)
			if _, err := p.Explain(t.Context(), x); err != nil {
				t.Fatal(err)
			}
			before := r.active()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(ctx, x)), context.DeadlineExceeded)
			if cancel(); r.active() != before {
				t.Errorf("the bytes in use went from %d to %d", before, r.active())
			}
			x.Free()
		}
	}, "cc", "ct", "tc")
}
