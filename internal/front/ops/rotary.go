package ops

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// RotaryAttrs is the attributes of Rotary. nn.RotaryConfig documents them.
type RotaryAttrs struct {
	Given       Given // the positions and the frequencies
	Base        float64
	Interleaved bool
	Features    int
}

// Rotary turns pairs of features by angles that grow with their position.
var Rotary = defineWith("rotary", weakOwn, func(b builder, in []node, a RotaryAttrs) node {
	x := b.widened(in[:1], nil)[0]
	in = a.Given.operands(in)
	last := len(x.Shape) - 1
	if last < 1 {
		refuse(fault.Shape, "the input must have the axes (..., positions, features), but has shape %v", x.Shape)
	}
	n := cmp.Or(a.Features, x.Shape[last])
	if n < 0 || n > x.Shape[last] || n%2 != 0 {
		refuse(fault.Shape, "the features to turn must be an even number, and at most the %d of the input %v, not %d", x.Shape[last], x.Shape, n)
	}
	positions := b.Cast(b.rowPositions(in[1], x.Shape[:last]), x.Type)
	angles := b.elementwise(kernel.Mul, b.expandDims(positions, []int{-1}), b.frequencies(in[2], x.Type, n/2, a.Base))

	// With an axis for the two members of a pair, (u, v) becomes (u, v) cos + (v, u) (-sin, sin).
	// That is one formula for all the features, so no halves have to be joined.
	member, pairs := last, layout.Shape{2, n / 2}
	signs := b.withConst(kernel.Sub, b.times(b.Cast(b.arange(2), x.Type), 2), 1)
	if a.Interleaved {
		member, pairs = last+1, layout.Shape{n / 2, 2}
	} else {
		signs = b.expandDims(signs, []int{1})
	}
	forBoth := func(op kernel.Op) node { return b.expandDims(b.Map(op, angles), []int{member - last - 2}) }
	turned := b.slice(x, last, 0, n)
	paired := b.Reshape(turned, slices.Concat(x.Shape[:last], pairs))
	swapped := b.elementwise(kernel.Mul, b.View(paired, must(layout.Flip(paired.Shape, []int{member}))), signs)
	y := b.add(b.elementwise(kernel.Mul, paired, forBoth(kernel.Cos)), b.elementwise(kernel.Mul, swapped, forBoth(kernel.Sin)))
	y = b.Reshape(b.Cast(y, in[0].Type), turned.Shape)
	if n == x.Shape[last] {
		return y
	}
	return b.concat(last, y, b.slice(in[0], last, n, x.Shape[last]-n))
})

// rowPositions returns the positions of rows of some shape, in a shape that broadcasts to it.
func (b builder) rowPositions(given node, rows layout.Shape) node {
	counting := b.arange(rows[len(rows)-1])
	switch {
	case given == nil:
		return counting
	case given.Type == dtype.Bool:
		refuse(fault.DType, "the positions must be numbers, not bool")
	case len(given.Shape) == 0 && given.Type.IsFloat():
		return b.add(b.Cast(given, computeType(given.Type)), b.Cast(counting, computeType(given.Type)))
	case len(given.Shape) == 0:
		return b.add(b.asIndices(given), b.Cast(counting, dtype.Int64))
	}
	// Any other number of axes could line a batch up with the heads unnoticed.
	if _, err := layout.BroadcastTo(given.Shape, rows); err != nil || len(given.Shape) != 1 && len(given.Shape) != len(rows) {
		refuse(fault.Shape, "the positions have shape %v, but must broadcast to the input's rows %v, and have no axes, one, or all %d", given.Shape, rows, len(rows))
	}
	return given
}

// frequencies returns the angle by which each pair turns from one position to the next.
func (b builder) frequencies(given node, t dtype.DType, pairs int, base float64) node {
	if given != nil {
		needShape("frequencies", given, layout.Shape{pairs}, "one element for each pair of features")
		return b.Cast(given, t)
	}
	i := b.Cast(b.arange(pairs), t)
	return b.Map(kernel.Pow, b.constLike(i, needNotNegative("Base", cmp.Or(base, 10000))), b.withConst(kernel.Div, i, -float64(pairs)))
}
