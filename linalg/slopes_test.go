package linalg_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// function is the form that Grad, VMap and Compile take.
type function = func(in ...*weft.Array) []*weft.Array

// gaussianLike draws standard normal elements with the type and the shape of x.
func gaussianLike(rt *weft.Runtime, r *rand.Rand, x *weft.Array) *weft.Array {
	return arrayOf(rt, x.DType(), gaussian(r, x.DType(), 1, x.Size()).data, x.Shape()...)
}

// expectSlopes checks the gradients of a random weighted sum of f's results against central differences, along a random
// direction for each argument. Above order 1, it does the same for those gradients. The arguments have double precision.
func expectSlopes(t *testing.T, order int, f function, in ...*weft.Array) {
	t.Helper()
	const step, tolerance = 1e-6, 1e-6
	rt, r := in[0].Runtime(), rand.New(rand.NewPCG(uint64(order), 1))
	compiled := weft.Compile(rt, f)
	var weights []*weft.Array
	for _, y := range wefttest.Call(t, compiled, in...) {
		weights = append(weights, gaussianLike(rt, r, y))
	}
	loss := func(in ...*weft.Array) (sum float64) {
		for i, y := range wefttest.Call(t, compiled, in...) {
			sum += realDot(elementsOf(t, y), elementsOf(t, weights[i]), false)
		}
		return sum
	}
	gradients := weft.Grad(func(in ...*weft.Array) []*weft.Array {
		sum := in[0].Runtime().Zeros(weft.Float64)
		for i, y := range f(in...) {
			sum = sum.Add(y.Mul(weights[i]).Sum().Real())
		}
		return []*weft.Array{sum}
	}, weft.GradConfig{Args: layout.Span(0, len(in))})

	for i, g := range wefttest.Call(t, weft.Compile(rt, gradients), in...) {
		direction := gaussian(r, in[i].DType(), 1, in[i].Size()).data
		moved := func(by float64) float64 {
			args, values := slices.Clone(in), elementsOf(t, in[i])
			for j := range values {
				values[j] += complex(by, 0) * direction[j]
			}
			args[i] = arrayOf(rt, in[i].DType(), values, in[i].Shape()...)
			return loss(args...)
		}
		got, want := realDot(elementsOf(t, g), direction, true), (moved(step)-moved(-step))/(2*step)
		if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
			t.Errorf("with %d orders left, the slope for argument %d of %v %v is %v, but differences give %v", order, i, in[i].DType(), in[i].Shape(), got, want)
		}
	}
	if order > 1 {
		expectSlopes(t, order-1, gradients, in...)
	}
}

// realDot returns the real part of the sum of products, in which x may be conjugated.
func realDot(x, y []complex128, conjugate bool) (sum float64) {
	for i, v := range x {
		if conjugate {
			v = cmplx.Conj(v)
		}
		sum += real(v * y[i])
	}
	return sum
}
