package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Concat joins its operands along axis attrs[0].
var Concat = define("concat", exact, func(b builder, in []node, attrs []int) node {
	axis := must(layout.Axis(attrs[0], len(in[0].Shape)))
	others := in[0].Shape.Others([]int{axis})
	for _, x := range in {
		if len(x.Shape) != len(in[0].Shape) || !slices.Equal(x.Shape.Pick(others), in[0].Shape.Pick(others)) {
			refuse(fault.Shape, "shapes %v and %v differ along more than axis %d", in[0].Shape, x.Shape, axis)
		}
	}
	return b.concat(axis, b.as(common(in...), in...)...)
})

// Stack joins its operands along a new axis attrs[0].
var Stack = define("stack", exact, func(b builder, in []node, attrs []int) node {
	axis, pieces := must(layout.Axis(attrs[0], len(in[0].Shape)+1)), b.as(common(in...), in...)
	for i, x := range pieces {
		if !slices.Equal(x.Shape, in[0].Shape) {
			refuse(fault.Shape, "shapes %v and %v differ", in[0].Shape, x.Shape)
		}
		pieces[i] = b.keep(x, []int{axis})
	}
	return b.concat(axis, pieces...)
})

// Roll moves elements attrs[0] places on along axis attrs[1], and those that fall
// off the end to the start.
var Roll = define("roll", exact, func(b builder, in []node, attrs []int) node {
	x, axis := in[0], must(layout.Axis(attrs[1], len(in[0].Shape)))
	n := x.Shape[axis]
	if n == 0 {
		return x
	}
	shift := (attrs[0]%n + n) % n
	return b.concat(axis, b.stretch(x, axis, n-shift, shift), b.stretch(x, axis, 0, n-shift))
})

// Tile repeats the whole of its operand attrs times along the last axes.
var Tile = define("tile", exact, func(b builder, in []node, attrs []int) node {
	x := b.keep(in[0], layout.Span(0, max(len(attrs)-len(in[0].Shape), 0)))
	for i, times := range attrs {
		axis := len(x.Shape) - len(attrs) + i
		x = b.repeat(x, axis, axis, times)
	}
	return x
})

// Repeat repeats each element attrs[0] times along axis attrs[1].
var Repeat = define("repeat", exact, func(b builder, in []node, attrs []int) node {
	axis := must(layout.Axis(attrs[1], len(in[0].Shape)))
	return b.repeat(in[0], axis, axis+1, attrs[0])
})

// RepeatEach repeats the elements along axis attrs[1] of its first operand to a
// length of attrs[0]. The second has the position at which each one's copies end.
var RepeatEach = define("repeat", exact, func(b builder, in []node, attrs []int) node {
	axis := must(layout.Axis(attrs[1], len(in[0].Shape)))
	return b.pick(in[0], []int{axis}, []node{b.bisect(in[1], b.Iota(dtype.Int64, attrs[0]), true)}, axis)
})

// repeat stretches x along a new axis at, and merges that into its neighbour axis.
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
	return b.Reshape(b.Broadcast(b.keep(x, []int{at}), stretched), merged)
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

// assembly is pieces that are to cover an array.
type assembly struct {
	shape  layout.Shape
	pieces []node
	parts  []graph.Part
}

// put writes x through a view, whose axes it may have split. Later pieces overwrite earlier ones.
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

// stretch returns n elements of x along an axis, from start on.
func (b builder) stretch(x node, axis, start, n int) node {
	return b.View(x, layout.Stretch(x.Shape, axis, start, n))
}

// toEnd makes an axis of x its last, and fromEnd undoes that.
func (b builder) toEnd(x node, axis int) node {
	return b.View(x, must(layout.MoveAxis(x.Shape, axis, -1)))
}

func (b builder) fromEnd(x node, axis int) node {
	return b.View(x, must(layout.MoveAxis(x.Shape, -1, axis)))
}
