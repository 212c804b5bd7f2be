package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// PadMode is a way to fill a border.
type PadMode uint8

// The modes, as in numpy.pad.
const (
	PadConstant PadMode = iota
	PadEdge
	PadReflect
	PadSymmetric
	PadWrap
)

// PadAttrs is the attributes of Pad.
type PadAttrs struct {
	Mode   PadMode
	Widths [][2]int // before and after each axis, or one pair for all axes
}

// Pad puts a border around its first operand. The second is the value of a constant border.
var Pad = defineWith("pad", weakAssigned, func(b builder, in []node, a PadAttrs) node {
	x, mode, widths := in[0], a.Mode, a.Widths
	if len(widths) == 1 {
		widths = slices.Repeat(widths, len(x.Shape))
	}
	switch {
	case mode > PadWrap:
		refuse(fault.Argument, "%d is not a PadMode", mode)
	case len(widths) != len(x.Shape):
		refuse(fault.Shape, "%d pairs of widths given for shape %v", len(widths), x.Shape)
	case len(in[1].Shape) > 0:
		refuse(fault.Shape, "the value must have no axes, not shape %v", in[1].Shape)
	}
	shape := slices.Clone(x.Shape)
	for axis, pair := range widths {
		for _, width := range pair {
			if width < 0 {
				refuse(fault.Argument, "the width %d is negative", width)
			}
			check(layout.Shape{width}.Check())
			shape[axis] += width
		}
	}
	check(shape.Check())
	if mode == PadConstant {
		return b.padConstant(x, b.Cast(in[1], x.Type), shape, widths)
	}
	for axis, n := range x.Shape {
		before, after := widths[axis][0], widths[axis][1]
		if before+after > 0 {
			x = b.concat(axis, b.border(x, axis, -before, before, mode), x, b.border(x, axis, n, after, mode))
		}
	}
	return x
})

// padConstant surrounds x with a value. Each axis adds two slabs: a matrix gets whole rows
// above and below, and then columns beside only its own rows.
func (b builder) padConstant(x, value node, shape layout.Shape, widths [][2]int) node {
	a, inside := assembly{shape: shape}, layout.Identity(shape)
	narrowed := func(axis, start, n int) *layout.View {
		v := &layout.View{Shape: slices.Clone(inside.Shape), From: slices.Clone(inside.From)}
		v.Shape[axis], v.From[axis].Start = n, start
		return v
	}
	for axis, n := range x.Shape {
		before, after := widths[axis][0], widths[axis][1]
		for _, slab := range []*layout.View{narrowed(axis, 0, before), narrowed(axis, before+n, after)} {
			a.put(b.Broadcast(value, slab.Shape), slab)
		}
		inside = narrowed(axis, before, n)
	}
	a.put(x, inside)
	return b.assemble(a, x.Type)
}

// border returns count elements of the border along an axis. Start is counted from
// the first element of x, so it is negative for the border before x.
func (b builder) border(x node, axis, start, count int, mode PadMode) node {
	n := int64(x.Shape[axis])
	if n == 0 {
		refuse(fault.Shape, "axis %d of shape %v has no elements to pad with", axis, x.Shape)
	}
	number := func(v int64) node { return b.Const(dtype.Int(v)) }
	i := b.Map(kernel.Add, b.Iota(dtype.Int64, count), number(int64(start)))
	mirrored := func(period, last int64) node {
		i := b.Map(kernel.Mod, i, number(max(period, 1)))
		return b.Map(kernel.Min, i, b.Map(kernel.Sub, number(last), i))
	}
	switch mode {
	case PadEdge:
		i = b.Map(kernel.Min, b.Map(kernel.Max, i, number(0)), number(n-1))
	case PadReflect:
		i = mirrored(2*n-2, 2*n-2)
	case PadSymmetric:
		i = mirrored(2*n, 2*n-1)
	case PadWrap:
		i = b.Map(kernel.Mod, i, number(n))
	}
	return b.pick(x, []int{axis}, []node{i}, axis)
}
