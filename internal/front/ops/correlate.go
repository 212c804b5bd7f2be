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
	parts = append(parts, b.dotsInside(x, taps, 0, n-m+1))
	if parts = append(parts, b.overhanging(x, taps, n-m+1, after)...); len(parts) == 1 {
		return parts[0]
	}
	return b.concat(0, parts...)
}

// overhanging returns, in pieces, the dot products for count windows from start on, which all reach past one end of x.
//
// Terms that lie outside x must be masked, which is slow. So the windows are cut into strips. In each, the taps
// that are inside x for every window need no mask, and those that never are can be left out.
func (b builder) overhanging(x, taps node, start, count int) (pieces []node) {
	const mostStrips, leastStrip = 8, 512
	n, m := x.Shape[0], taps.Shape[0]
	strip, end := max(intmath.CeilDiv(count, mostStrips), leastStrip), start+count
	for ; start < end; start += strip {
		count := min(strip, end-start)
		masked := func(from, to int) node { return b.dotsMasked(x, b.slice(taps, 0, from, to-from), start+from, count) }
		plain := func(from, to int) node { return b.dotsInside(x, b.slice(taps, 0, from, to-from), start+from, count) }
		// Some window has the taps from first until last inside x, and every window has those from low until high.
		first, last := max(-(start+count-1), 0), min(n-start, m)
		low, high := max(-start, 0), min(n-(start+count-1), m)
		switch {
		case high-low < leastStrip || count == 1:
			pieces = append(pieces, masked(first, last))
		case start < 0:
			pieces = append(pieces, b.add(masked(first, low), plain(low, high)))
		default:
			pieces = append(pieces, b.add(plain(low, high), masked(high, last)))
		}
	}
	return pieces
}

// dotsInside returns the dot products of the taps with count windows of x from start on, which lie inside x.
func (b builder) dotsInside(x, taps node, start, count int) node {
	return b.Contract(graph.Contraction{Depth: 1}, x.Type, b.consecutiveWindows(x, start, count, taps.Shape[0]), taps)
}

// dotsMasked is dotsInside for any windows. Padding x with zeros would not do, since 0 times a tap that is NaN or infinite is NaN.
func (b builder) dotsMasked(x, taps node, start, count int) node {
	inside := b.consecutiveWindows(b.full(dtype.Truth(true), x.Shape), start, count, taps.Shape[0])
	terms := b.elementwise(kernel.Mul, b.consecutiveWindows(x, start, count, taps.Shape[0]), taps)
	return b.fold(kernel.Add, b.where(inside, terms, b.constLike(x, 0)), []int{1})
}

// consecutiveWindows returns the matrix whose element (i, j) is x[start+i+j], or 0 outside x.
func (b builder) consecutiveWindows(x node, start, count, size int) node {
	v := layout.Windows(x.Shape, []int{0}, []layout.Sliding{{Start: start, Stride: 1, Dilation: 1, Count: count, Size: size}})
	check(v.Shape.Check())
	return b.Window(x, v, dtype.Scalar{Type: x.Type})
}
