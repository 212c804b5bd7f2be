package gradtest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Mapped is VMap over some axes of the arguments.
func Mapped(f function, axes ...int) function { return weft.VMap(f, weft.VMapConfig{InAxes: axes}) }

// Looped is Mapped as a Go loop. There is an axis for each argument.
func Looped(f function, axes ...int) function {
	return func(in ...*array) (stacked arrays) {
		first := slices.IndexFunc(axes, func(axis int) bool { return axis != weft.NoAxis })
		var results []arrays
		for member := range in[first].Dim(axes[first]) {
			own := slices.Clone(in)
			for i, axis := range axes {
				if axis != weft.NoAxis {
					own[i] = in[i].MoveAxis(axis, 0).Slice(weft.At(member))
				}
			}
			results = append(results, f(own...))
		}
		for j := range results[0] {
			var parts arrays
			for _, out := range results {
				parts = append(parts, out[j])
			}
			stacked = append(stacked, weft.Stack(0, parts...))
		}
		return stacked
	}
}

// Curved returns the gradients, for the first few arguments, of a loss on f's results that is not linear in them.
func Curved(f function, args int) function {
	return weft.Grad(wefttest.Single(func(in ...*array) *array {
		var terms arrays
		for _, y := range f(in...) {
			terms = append(terms, y.Add(0.7).Mul(y).Sum())
		}
		return weft.Stack(0, terms...).Sum()
	}), weft.GradConfig{Args: layout.Span(0, args)})
}

// members are functions of a member's vector and of a shared matrix.
var members = map[string]func(x, w *array) *array{
	"a side that would be NaN": func(x, w *array) *array {
		return weft.Cond(x.Min().Greater(0), func(in ...*array) arrays { return arrays{in[0].Log().MatMul(w)} },
			func(in ...*array) arrays { return in }, x)[0]
	},
	"indices": func(x, w *array) *array {
		return w.Take(x.ArgMax(), 0).AddAt(x, weft.By(x.Mul(3).AsType(weft.Int32))).Slice(weft.RangeAt(x.Slice(weft.Until(2)).ArgMin(), 2))
	},
	"layer": func(x, w *array) *array { return w.MatMul(x).ReLU().CumSum(0).LogSoftmax(0).Norm() },
	"loop": func(x, w *array) *array {
		final, _ := weft.Scan(func(carry, row arrays) (next, _ arrays) {
			return arrays{carry[0].MatMul(w).Add(row[0]).Tanh()}, nil
		}, arrays{x}, arrays{w}, weft.ScanConfig{})
		return final[0]
	},
}

// Batches checks Grad outside and inside VMap on rt's device, against a Go loop over the batch on a reference
// device. To first order it takes one function, and to second order all of them.
func Batches(t *testing.T, rt, reference *weft.Runtime, order int) {
	names := slices.Sorted(maps.Keys(members))
	if order == 1 {
		names = names[:1]
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			f := func(in ...*array) arrays { return arrays{members[name](in[0], in[1])} }
			gradients := func(rt *weft.Runtime, over func(function, ...int) function) arrays {
				outside, inside := Curved(over(f, 1, weft.NoAxis), 2), over(Curved(f, 2), 1, weft.NoAxis)
				if order > 1 {
					outside, inside = Curved(outside, 2), Curved(inside, 2)
				}
				r := rand.New(rand.NewPCG(1, 0))
				x, w := wefttest.Drawn(reference, r, 3, 9).Sub(0.3).AsType(weft.Float32), wefttest.Drawn(reference, r, 3, 3).AsType(weft.Float32)
				return weft.JIT(rt, func(in ...*array) arrays { return append(outside(in...), inside(in...)...) })(rt.Import(x), rt.Import(w))
			}
			want := gradients(reference, Looped)
			for i, got := range gradients(rt, Mapped) {
				wefttest.ExpectNear(t, "gradient", wefttest.AsDoubles(t, reference.Import(got)), wefttest.AsDoubles(t, want[i]), 1e-4)
			}
		})
	}
}
