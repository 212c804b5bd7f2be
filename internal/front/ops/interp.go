package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// InterpAttrs is the attributes of Interp.
type InterpAttrs struct {
	Given Given       // which of these follow the third operand: the value on the left, that on the right, the period
	Float dtype.DType // the device's widest
}

// Interp evaluates a piecewise linear function at its first operand. The second has the
// positions of the function's knots, in order, and the third its values there.
var Interp = defineWith("interp", weakOwn, func(b builder, in []node, a InterpAttrs) node {
	in = a.Given.operands(in)
	x, knots, values, left, right, period := in[0], in[1], in[2], in[3], in[4], in[5]
	switch {
	case len(knots.Shape) != 1 || !slices.Equal(knots.Shape, values.Shape):
		refuse(fault.Shape, "the points and their values must be vectors of one length, not of shapes %v and %v", knots.Shape, values.Shape)
	case knots.Shape[0] == 0:
		refuse(fault.Shape, "there are no points to interpolate between")
	case slices.ContainsFunc(in[3:], func(o node) bool { return o != nil && len(o.Shape) > 0 }):
		refuse(fault.Shape, "left, right and the period must be numbers, or arrays with no axes")
	}
	x, knots, values = b.Cast(needReal("x", x), a.Float), b.Cast(needReal("the points", knots), a.Float), b.Cast(values, withParts(values.Type, a.Float))
	if period != nil {
		x, knots, values = b.onePeriod(x, knots, values, b.abs(b.Cast(needReal("the period", period), a.Float)))
		left, right = nil, nil
	} else if n := knots.Shape[0] - 1; n > 0 {
		rising := b.fold(kernel.And, b.Map(kernel.Le, b.slice(knots, 0, 0, n), b.slice(knots, 0, 1, n)), []int{0})
		x = b.provided(rising, x, fault.PointsFall, nil)
	}
	end := func(given node, i int) node {
		if given == nil {
			return b.element(values, i)
		}
		if !values.Type.IsComplex() {
			needReal("beside real values, left and right", given)
		}
		return b.Cast(given, values.Type)
	}
	left, right = end(left, 0), end(right, values.Shape[0]-1)
	y := b.interpolate(x, knots, b.Real(values), b.Real(left), b.Real(right))
	if values.Type.IsComplex() {
		return b.Complex(y, b.interpolate(x, knots, b.Imag(values), b.Imag(left), b.Imag(right)))
	}
	return y
}).takingComplex()

// element returns x[i], for a vector x.
func (b builder) element(x node, i int) node { return b.View(x, layout.Pick(x.Shape, 0, i)) }

// onePeriod moves x and the knots into [0, period). It sorts the knots, and adds the last again before them and the first after.
func (b builder) onePeriod(x, knots, values, period node) (_, _, _ node) {
	period = b.provided(b.withConst(kernel.Ne, period, 0), period, fault.ZeroPeriod, nil)
	n := knots.Shape[0]
	sorted := b.sortAlong(b.Map(kernel.Mod, knots, period), 0, n, false)
	knots, values = sorted[0], b.take(values, sorted[1])
	return b.Map(kernel.Mod, x, period),
		b.concat(0, b.sub(b.slice(knots, 0, n-1, 1), period), knots, b.add(b.slice(knots, 0, 0, 1), period)),
		b.concat(0, b.slice(values, 0, n-1, 1), values, b.slice(values, 0, 0, 1))
}

// interpolate is Interp for operands of one float type.
func (b builder) interpolate(x, knots, values, left, right node) node {
	n := knots.Shape[0]
	before, beyond := b.Map(kernel.Lt, x, b.element(knots, 0)), b.Map(kernel.Lt, b.element(knots, n-1), x)
	outsideOr := func(inside node) node { return b.where(before, left, b.where(beyond, right, inside)) }
	if n == 1 {
		return outsideOr(b.element(values, 0))
	}
	// Counting the inner knots up to x gives its segment, which goes from (x0, y0) to (x1, y1).
	segment := b.binarySearch(b.slice(knots, 0, 1, n-2), x, true)
	ends := func(v node) (_, _ node) { return b.take(v, segment), b.take(b.slice(v, 0, 1, n-1), segment) }
	x0, x1 := ends(knots)
	y0, y1 := ends(values)
	same := func(u, v node) node { return b.Map(kernel.Eq, u, v) }

	// An infinity at one end makes the line from that end NaN. NumPy then tries the line from the other, and a level one.
	slope := b.div(b.sub(y1, y0), b.sub(x1, x0))
	y, fromRight := b.add(b.mul(slope, b.sub(x, x0)), y0), b.add(b.mul(slope, b.sub(x, x1)), y1)
	y = b.where(same(y, y), y, b.where(same(y0, y1), y0, fromRight))
	y = b.where(same(x, x1), y1, b.where(same(x, x0), y0, b.where(same(x, x), y, x)))

	// Gradients see the plain line, which at a knot has the slope on its right. They must not meet a
	// division by zero in a segment with no width, or an infinite x.
	jump := same(x0, x1)
	share := b.div(b.sub(b.where(b.or(before, beyond), x0, x), x0), b.where(jump, b.constLike(x, 1), b.sub(x1, x0)))
	return outsideOr(b.derivedAs(y, b.where(jump, y1, b.add(y0, b.mul(share, b.sub(y1, y0))))))
}
