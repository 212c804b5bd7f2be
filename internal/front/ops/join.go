package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Concat joins its operands along an axis.
var Concat = defineWith("concat", weakOwn, func(b builder, in []node, a AxisAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	others := in[0].Shape.Others([]int{axis})
	for _, x := range in {
		if len(x.Shape) != len(in[0].Shape) || !slices.Equal(x.Shape.Pick(others), in[0].Shape.Pick(others)) {
			refuse(fault.Shape, "shapes %v and %v differ along more than axis %d", in[0].Shape, x.Shape, axis)
		}
	}
	return b.concat(axis, b.castAll(commonType(in...), in...)...)
})

// Stack joins its operands along a new axis.
var Stack = defineWith("stack", weakOwn, func(b builder, in []node, a AxisAttrs) node {
	axis, pieces := must(layout.Axis(a.Axis, len(in[0].Shape)+1)), b.castAll(commonType(in...), in...)
	for i, x := range pieces {
		if !slices.Equal(x.Shape, in[0].Shape) {
			refuse(fault.Shape, "shapes %v and %v differ", in[0].Shape, x.Shape)
		}
		pieces[i] = b.expandDims(x, []int{axis})
	}
	return b.concat(axis, pieces...)
})

// RollAttrs is the attributes of Roll.
type RollAttrs struct{ Shift, Axis int }

// Roll moves elements Shift places on along an axis, and those that fall
// off the end to the start.
var Roll = defineWith("roll", weakOwn, func(b builder, in []node, a RollAttrs) node {
	x, axis := in[0], must(layout.Axis(a.Axis, len(in[0].Shape)))
	n := x.Shape[axis]
	if n == 0 {
		return x
	}
	shift := (a.Shift%n + n) % n
	return b.concat(axis, b.slice(x, axis, n-shift, shift), b.slice(x, axis, 0, n-shift))
})

// Tile repeats the whole of its operand along the last axes, which each have a count.
var Tile = defineWith("tile", weakOwn, func(b builder, in []node, counts []int) node {
	x := b.expandDims(in[0], layout.Span(0, max(len(counts)-len(in[0].Shape), 0)))
	for i, times := range counts {
		axis := len(x.Shape) - len(counts) + i
		x = b.repeat(x, axis, axis, times)
	}
	return x
})

// RepeatAttrs is the attributes of Repeat.
type RepeatAttrs struct{ Count, Axis int }

// Repeat repeats each element Count times along an axis.
var Repeat = defineWith("repeat", weakOwn, func(b builder, in []node, a RepeatAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	return b.repeat(in[0], axis, axis+1, a.Count)
})

// RepeatEachAttrs is the attributes of RepeatEach.
type RepeatEachAttrs struct{ Total, Axis int }

// RepeatEach repeats the elements along an axis of its first operand to a
// length of Total. The second operand has the running totals of the counts.
var RepeatEach = defineWith("repeat", weakOwn, func(b builder, in []node, a RepeatEachAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	return b.pick(in[0], []int{axis}, []node{b.binarySearch(in[1], b.Iota(dtype.Int64, a.Total), true)}, axis)
})

// repeat broadcasts x along a new axis, inserted at position at, and merges that with
// axis. A new axis before it gives 1 2 1 2, and one after it gives 1 1 2 2.
func (b builder) repeat(x node, axis, at, times int) node {
	if times < 0 {
		refuse(fault.Argument, "cannot repeat %d times", times)
	} else if times == 1 {
		return x
	}
	stretched, merged := slices.Insert(slices.Clone(x.Shape), at, times), slices.Clone(x.Shape)
	check(stretched.Check())
	merged[axis] *= times
	if x.Shape.Size() == 0 || times == 0 {
		return b.full(dtype.Scalar{Type: x.Type}, merged)
	}
	return b.Reshape(b.Broadcast(b.expandDims(x, []int{at}), stretched), merged)
}

// concat joins nodes that are known to fit.
func (b builder) concat(axis int, pieces ...node) node {
	shape := slices.Clone(pieces[0].Shape)
	for _, x := range pieces[1:] {
		shape[axis] += x.Shape[axis]
		check(shape.Check())
	}
	a, start := assembly{shape: shape}, 0
	for _, x := range pieces {
		a.put(x, layout.Stretch(shape, axis, start, x.Shape[axis]))
		start += x.Shape[axis]
	}
	return b.assemble(a, pieces[0].Type)
}

// assembly collects the pieces of an array, and where each goes. Together they must cover it.
type assembly struct {
	shape  layout.Shape
	pieces []node
	parts  []graph.Part
}

// put adds x as the piece that v selects. x has the shape of v, or that shape with an
// axis split in two. Later pieces overwrite earlier ones.
func (a *assembly) put(x node, v *layout.View) {
	switch v.Shape.Size() {
	case 0:
		return
	case a.shape.Size():
		a.pieces, a.parts = nil, nil
	}
	l, offset := layout.Dense(x.Type, a.shape).View(v)
	if !slices.Equal(x.Shape, v.Shape) {
		l = l.Reshape(x.Shape)
	}
	a.pieces, a.parts = append(a.pieces, x), append(a.parts, graph.Part{Layout: l, Offset: offset, View: v})
}

func (b builder) assemble(a assembly, t dtype.DType) node {
	switch {
	case a.pieces == nil:
		return b.full(dtype.Scalar{Type: t}, a.shape)
	case len(a.pieces) == 1 && a.parts[0].Layout.Dense:
		return b.Reshape(a.pieces[0], a.shape)
	}
	return b.Assemble(a.shape, a.pieces, a.parts)
}
