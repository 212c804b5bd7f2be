package grad

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// fourier returns the gradient of a transform. That is linear, and its adjoint is the transform in the other
// direction with the same scale. But the inverse of a real transform counts most bins twice, once for
// their mirror images, and the forward one computes each once. So those bins are halved or doubled.
func (b builder) fourier(g node, t kernel.Fourier) node {
	adjoint := t
	adjoint.Inverse = !t.Inverse
	switch {
	case !t.Real:
		return b.CallRoutine(adjoint, g)[0]
	case t.Inverse:
		return b.weighMirrored(b.CallRoutine(adjoint, g)[0], t.Length, 2)
	}
	return b.CallRoutine(adjoint, b.weighMirrored(g, t.Length, 0.5))[0]
}

// weighMirrored multiplies the bins of a real signal's spectrum by a weight, except for 0 and n/2.
func (b builder) weighMirrored(spectrum node, n int, weight float64) node {
	axis := len(spectrum.Shape) - 3
	k := b.Iota(dtype.Int64, spectrum.Shape[axis])
	ends := b.or(b.is(k, 0), b.is(b.add(k, k), float64(n)))
	weights := b.where(ends, b.number(spectrum, 1), b.number(spectrum, weight))
	return b.mul(spectrum, b.spread(weights, spectrum.Shape, spectrum.Shape.Others([]int{axis})))
}
