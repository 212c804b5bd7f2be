package compile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// This file holds the checks that the tests of gradients share.

// formula is a function with one result.
type formula = func(in ...*weft.Array) *weft.Array

func firstArgs(n int) (c weft.GradConfig) {
	for i := range n {
		c.Args = append(c.Args, i)
	}
	return c
}

// checkGradients compares the first and second derivatives of a loss on f with central differences.
func checkGradients(t *testing.T, r *rand.Rand, f formula, args ...*weft.Array) {
	t.Helper()
	rt, c := args[0].Runtime(), firstArgs(len(args))
	out := weft.JIT(rt, wefttest.Single(f))(args...)[0]
	if err := out.Err(); err != nil {
		t.Fatal(err)
	}
	// The loss is curved, so that even the way back through a linear op is differentiated.
	weights := wefttest.Drawn(rt, r, out.Shape()...)
	loss := wefttest.Single(func(in ...*weft.Array) *weft.Array {
		y := f(in...)
		return y.Add(weights).Mul(y).Sum()
	})
	grad := weft.Grad(loss, c)
	var direction arrays
	for _, x := range args {
		direction = append(direction, wefttest.Drawn(rt, r, x.Shape()...).Sub(0.5))
	}
	second := weft.Grad(wefttest.Single(func(in ...*weft.Array) *weft.Array {
		sum := rt.Zeros(weft.Float64)
		for i, g := range grad(in...) {
			sum = sum.Add(g.Mul(direction[i]).Sum())
		}
		return sum
	}), c)(args...)

	const step = 1e-6
	// difference returns the slope of one of f's results along a direction, which has a vector for each argument.
	difference := func(f func(...*weft.Array) arrays, result int, along func(arg int) []float64) []float64 {
		var sides [2][]float64
		for side, by := range []float64{step, -step} {
			moved := slices.Clone(args)
			for i, x := range args {
				values := wefttest.Elements[float64](t, x)
				for j, v := range along(i) {
					values[j] += by * v
				}
				moved[i] = weft.FromSlice(rt, values).Reshape(x.Shape()...)
			}
			sides[side] = wefttest.Elements[float64](t, f(moved...)[result])
		}
		for i := range sides[0] {
			sides[0][i] = (sides[0][i] - sides[1][i]) / (2 * step)
		}
		return sides[0]
	}
	fastLoss, fastGrad := weft.JIT(rt, loss), weft.JIT(rt, grad)
	eager, compiled := grad(args...), fastGrad(args...)
	for i, x := range args {
		wefttest.ExpectShape(t, eager[i], x.Shape()...)
		all := wefttest.Elements[float64](t, eager[i])
		wefttest.ExpectNear(t, "compiled against eager", wefttest.Elements[float64](t, compiled[i]), all, 1e-13)
		var got, want []float64
		for _, j := range r.Perm(len(all))[:min(len(all), 24)] {
			unit := make([][]float64, len(args))
			unit[i] = append(make([]float64, j), 1)
			got, want = append(got, all[j]), append(want, difference(fastLoss, 0, func(arg int) []float64 { return unit[arg] })[0])
		}
		wefttest.ExpectNear(t, "first order", got, want, 1e-5)
		want = difference(fastGrad, i, func(arg int) []float64 { return wefttest.Elements[float64](t, direction[arg]) })
		wefttest.ExpectNear(t, "second order", wefttest.Elements[float64](t, second[i]), want, 1e-5)
	}
}
