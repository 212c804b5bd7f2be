package devices

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestGradThroughCollectives(t *testing.T) {
	collectives := map[string]func(weft.Axis, *array) *array{
		"sum": weft.Axis.Sum, "mean": weft.Axis.Mean, "max": weft.Axis.Max, "min": weft.Axis.Min,
		"gather":    func(ax weft.Axis, x *array) *array { return ax.AllGather(x, 1) },
		"scatter":   func(ax weft.Axis, x *array) *array { return ax.ReduceScatter(x, 1) },
		"all":       func(ax weft.Axis, x *array) *array { return ax.AllToAll(x, 1, 0) },
		"broadcast": func(ax weft.Axis, x *array) *array { return ax.Broadcast(x, ax.Size()-1) },
		"permute":   func(ax weft.Axis, x *array) *array { return ax.Permute(x, [2]int{0, ax.Size() - 1}) },
		"nowhere":   func(ax weft.Axis, x *array) *array { return ax.Permute(x) },
	}
	eachRig(t, func(t *testing.T, rig *rig) {
		r := rand.New(rand.NewPCG(4, 0))
		x, direction := wefttest.Drawn(rig.cpu, r, rig.Size(), 2, 6), wefttest.Drawn(rig.cpu, r, rig.Size(), 2, 6)
		for name, collective := range collectives {
			// It gives a loss that differs by replica, its slope along the direction, its gradient and that of the slope.
			p := weft.PMap(rig.Group, func(ax weft.Axis, in ...*array) arrays {
				loss := func(x *array) *array {
					y := collective(ax, x.Square())
					return y.CumSum(1).CumSum(0).Add(ax.Index()).Sin().Sum()
				}
				slope := func(x *array) *array { return wefttest.SlopeOf(loss)(x).Mul(in[1]).Sum() }
				return arrays{loss(in[0]), slope(in[0]), wefttest.SlopeOf(loss)(in[0]), wefttest.SlopeOf(slope)(in[0])}
			})
			at := func(by float64, result int) *array {
				return wefttest.Call(t, p, x.Add(direction.Mul(by)), direction)[result].To(x.Device())
			}
			difference := func(result int) *array { return at(1e-7, result).Sub(at(-1e-7, result)).Div(2e-7) }
			wefttest.ExpectNear(t, name, wefttest.AsDoubles(t, at(0, 1).Sum()), wefttest.AsDoubles(t, difference(0).Sum()), 1e-5)
			wefttest.ExpectNear(t, name+" twice", wefttest.AsDoubles(t, at(0, 3)), wefttest.AsDoubles(t, difference(2)), 1e-5)
		}
	}, "c", "ct", "ccc")
}

func TestGradInPMapOfArraysFromOutside(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		n, w := float32(r.Size()), wefttest.Vector(r.cpu, 3)
		out := wefttest.Call(t, weft.PMap(r.Group, func(ax weft.Axis, in ...*array) arrays {
			return arrays{
				wefttest.SlopeOf(func(w *array) *array { return ax.Sum(w.Square()) })(w),
				wefttest.SlopeOf(func(*array) *array { return ax.Sum(w) })(in[0]),
				wefttest.SlopeOf(func(x *array) *array { return x.Pow(3) })(w),
				ax.Mean(wefttest.SlopeOf(func(w *array) *array { return w.Mul(in[0]) })(w)),
				wefttest.SlopeOf(ax.Max)(w), // all tie
				wefttest.SlopeOf(ax.Max)(weft.Where(in[0].Equal(0), math.NaN(), in[0])).IsNaN().AsType(weft.Float32),
			}
		}), r.sharded(t, 1))
		for i, want := range []float32{6 * n, 0, 27, (n - 1) / 2, 1, 1} {
			wefttest.ExpectSame(t, out[i], r.cpu.Full(weft.Float32, want, r.Size(), 1))
		}
	}, "c", "ct", "ccc")
}
