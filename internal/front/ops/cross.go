package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Cross gives the cross products of the vectors of three along an axis of each operand, and of the result.
var Cross = defineWith("cross", weakOwn, func(b builder, in []node, a AxisAttrs) node {
	t := notBool(commonType(in...))
	components := func(x node) (parts [3]node) {
		axis := must(layout.Axis(a.Axis, len(x.Shape)))
		if x.Shape[axis] != 3 {
			refuse(fault.Shape, "the vectors must have 3 elements, but axis %d of shape %v has %d", axis, x.Shape, x.Shape[axis])
		}
		for i := range parts {
			parts[i] = b.View(b.Cast(x, t), layout.Pick(x.Shape, axis, i))
		}
		return parts
	}
	x, y := components(in[0]), components(in[1])
	var z [3]node
	for i := range z {
		j, k := (i+1)%3, (i+2)%3
		z[i] = b.expandDims(b.sub(b.elementwise(kernel.Mul, x[j], y[k]), b.elementwise(kernel.Mul, x[k], y[j])), []int{a.Axis})
	}
	return b.concat(must(layout.Axis(a.Axis, len(z[0].Shape))), z[:]...)
}).takingComplex()

// Outer multiplies each element of its first operand by each of the second, and gives a matrix.
var Outer = define("outer", weakOwn, func(b builder, in []node) node {
	in = b.castAll(commonType(in...), in...)
	return b.elementwise(kernel.Mul, b.Reshape(in[0], layout.Shape{in[0].Shape.Size(), 1}), b.Reshape(in[1], layout.Shape{in[1].Shape.Size()}))
}).takingComplex()

// Kron is the Kronecker product: a block for each element of the first operand, which is that times the second.
var Kron = define("kron", weakOwn, func(b builder, in []node) node {
	// For shapes (2, 3) and (4, 5), this multiplies (2, 1, 3, 1) by (1, 4, 1, 5), and joins the axes in pairs.
	// Axes of length 1 are left out, so that the operands may have any rank.
	rank := max(len(in[0].Shape), len(in[1].Shape))
	var pairs layout.Shape
	joined := slices.Repeat(layout.Shape{1}, rank)
	at := [2][]int{make([]int, len(in[0].Shape)), make([]int, len(in[1].Shape))}
	for axis := range rank {
		for i, x := range in {
			if own := axis - rank + len(x.Shape); own >= 0 && x.Shape[own] != 1 {
				at[i][own], pairs = len(pairs), append(pairs, x.Shape[own])
				joined[axis] *= x.Shape[own]
			}
		}
	}
	check(pairs.Check())
	spread := func(i int) node {
		return b.View(b.Cast(in[i], commonType(in...)), layout.Place(in[i].Shape, pairs, at[i]))
	}
	return b.Reshape(b.mul(spread(0), spread(1)), joined)
}).takingComplex()
