package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/intmath"
)

// ConvolveMode says at which shifts of one vector along another there is a result.
type ConvolveMode uint8

// The modes, as in numpy.convolve.
const (
	ConvolveFull ConvolveMode = iota
	ConvolveSame
	ConvolveValid
)

// Convolve gives Σ x[k-j] y[j] at each shift k, for vectors x and y.
var Convolve = defineWith("convolve", weakOwn, func(b builder, in []node, mode ConvolveMode) node {
	t := commonType(in...)
	x, y := b.signal(in[0], t), b.signal(in[1], t)
	if y.Shape[0] > x.Shape[0] {
		x, y = y, x
	}
	return b.Cast(b.slideAlong(x, b.reversed(y), mode), t)
}).takingComplex()

// Correlate gives Σ x[k+j] conj(y[j]) at each shift k, for vectors x and y.
var Correlate = defineWith("correlate", weakOwn, func(b builder, in []node, mode ConvolveMode) node {
	t := commonType(in...)
	x, y := b.signal(in[0], t), b.Conj(b.signal(in[1], t))
	if y.Shape[0] > x.Shape[0] {
		return b.Cast(b.reversed(b.slideAlong(y, x, mode)), t)
	}
	return b.Cast(b.slideAlong(x, y, mode), t)
}).takingComplex()

// signal returns x as a vector whose products can be summed for a result of type t.
func (b builder) signal(x node, t dtype.DType) node {
	if len(x.Shape) > 1 || x.Shape.Size() == 0 {
		refuse(fault.Shape, "each array must be a vector with some elements, not of shape %v", x.Shape)
	}
	return b.forSums(b.Reshape(x, layout.Shape{x.Shape.Size()}), t)
}

func (b builder) reversed(x node) node { return b.View(x, must(layout.Flip(x.Shape, nil))) }

// slideAlong returns the dot products of some taps with each window of x, which is at least as long.
// The result has three parts: the windows that hang over the start of x, those inside it, and those that hang over its end.
func (b builder) slideAlong(x, taps node, mode ConvolveMode) node {
	n, m := x.Shape[0], taps.Shape[0]
	var before, after int
	switch mode {
	case ConvolveFull:
		before, after = m-1, m-1
	case ConvolveSame:
		before, after = m/2, (m-1)/2
	case ConvolveValid:
	default:
		refuse(fault.Argument, "%d is not a ConvolveMode", mode)
	}
	parts := b.overhanging(x, taps, -before, before)
	parts = append(parts, b.Contract(graph.Contraction{Depth: 1}, x.Type, b.consecutiveWindows(x, 0, n-m+1, m), taps))
	if parts = append(parts, b.overhanging(x, taps, n-m+1, after)...); len(parts) == 1 {
		return parts[0]
	}
	return b.concat(0, parts...)
}

// overhanging returns, in pieces, the dot products for count windows from start on, which reach outside x.
//
// It masks the terms that lie outside. Padding x with zeros would not do, since 0 times a tap that is NaN or infinite is NaN.
// Half of the terms are masked, so many windows are cut into strips, each with only the taps that it can use.
func (b builder) overhanging(x, taps node, start, count int) (pieces []node) {
	const mostStrips, leastStrip = 6, 512
	strip, end := max(intmath.CeilDiv(count, mostStrips), leastStrip), start+count
	for ; start < end; start += strip {
		count := min(strip, end-start)
		first := max(-(start + count - 1), 0)
		size := min(taps.Shape[0], x.Shape[0]-start) - first
		inside := b.consecutiveWindows(b.full(dtype.Truth(true), x.Shape), start+first, count, size)
		terms := b.elementwise(kernel.Mul, b.consecutiveWindows(x, start+first, count, size), b.slice(taps, 0, first, size))
		pieces = append(pieces, b.fold(kernel.Add, b.where(inside, terms, b.constLike(x, 0)), []int{1}))
	}
	return pieces
}

// consecutiveWindows returns the matrix whose element (i, j) is x[start+i+j], or 0 outside x.
func (b builder) consecutiveWindows(x node, start, count, size int) node {
	v := layout.Windows(x.Shape, []int{0}, []layout.Sliding{{Start: start, Stride: 1, Dilation: 1, Count: count, Size: size}})
	check(v.Shape.Check())
	return b.Window(x, v, dtype.Scalar{Type: x.Type})
}
