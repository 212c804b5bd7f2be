package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// builder adds NumPy's conveniences to a graph, whose own methods neither
// broadcast nor promote.
type builder struct{ *graph.Graph }

// elementwise applies a primitive to nodes that have the right types, and broadcasts them.
func (b builder) elementwise(op kernel.Op, in ...node) node {
	return b.Map(op, b.broadcastAll(in...)...)
}

// withConst applies a primitive to x and the constant v.
func (b builder) withConst(op kernel.Op, x node, v float64) node {
	return b.Map(op, x, b.constLike(x, v))
}

// constLike returns v as a constant that has the type of x.
func (b builder) constLike(x node, v float64) node { return b.Const(dtype.Float(v).To(x.Type)) }

// full returns an array of the given shape that is filled with s.
func (b builder) full(s dtype.Scalar, shape layout.Shape) node { return b.Broadcast(b.Const(s), shape) }

// arange returns 0, 1, … n-1.
func (b builder) arange(n int) node { return b.Iota(indexType(n), n) }

// castAll casts each node to t.
func (b builder) castAll(t dtype.DType, in ...node) []node {
	cast := make([]node, len(in))
	for i, x := range in {
		cast[i] = b.Cast(x, t)
	}
	return cast
}

// castToFloat casts one or two nodes to the narrowest float type that holds each of them.
// For int8 and uint8 that is float16, though they promote to int16, which needs float32.
func (b builder) castToFloat(in []node) []node {
	t := dtype.ToFloat(commonType(in...))
	if first, last := in[0].Type, in[len(in)-1].Type; !first.IsFloat() && !last.IsFloat() {
		t = dtype.Promote(dtype.ToFloat(first), dtype.ToFloat(last))
	}
	return b.castAll(t, in...)
}

// broadcastAll broadcasts the nodes to one shape. A node with no axes is left
// as it is, since Map takes it beside any shape.
func (b builder) broadcastAll(in ...node) []node {
	shape := must(layout.Broadcast(shapes(in)...))
	all := make([]node, len(in))
	for i, x := range in {
		if all[i] = x; len(x.Shape) > 0 {
			all[i] = b.Broadcast(x, shape)
		}
	}
	return all
}

func shapes(in []node) []layout.Shape {
	all := make([]layout.Shape, len(in))
	for i, x := range in {
		all[i] = x.Shape
	}
	return all
}

// expandDims inserts axes of length 1 at the given positions of the result.
func (b builder) expandDims(x node, axes []int) node {
	return b.View(x, must(layout.ExpandDims(x.Shape, axes)))
}

// slice returns n elements of x along an axis, beginning at start.
func (b builder) slice(x node, axis, start, n int) node {
	return b.View(x, layout.Stretch(x.Shape, axis, start, n))
}

// toEnd makes an axis of x its last.
func (b builder) toEnd(x node, axis int) node {
	return b.View(x, must(layout.MoveAxis(x.Shape, axis, -1)))
}

// fromEnd undoes toEnd.
func (b builder) fromEnd(x node, axis int) node {
	return b.View(x, must(layout.MoveAxis(x.Shape, -1, axis)))
}

// Short names for primitives, for formulas of many steps. Each operand has one shape, or no axes.

func (b builder) add(x, y node) node      { return b.Map(kernel.Add, x, y) }
func (b builder) sub(x, y node) node      { return b.Map(kernel.Sub, x, y) }
func (b builder) mul(x, y node) node      { return b.Map(kernel.Mul, x, y) }
func (b builder) div(x, y node) node      { return b.Map(kernel.Div, x, y) }
func (b builder) and(x, y node) node      { return b.Map(kernel.And, x, y) }
func (b builder) or(x, y node) node       { return b.Map(kernel.Or, x, y) }
func (b builder) square(x node) node      { return b.mul(x, x) }
func (b builder) where(c, x, y node) node { return b.Map(kernel.Select, c, x, y) }

func (b builder) times(x node, v float64) node   { return b.withConst(kernel.Mul, x, v) }
func (b builder) equals(x node, v float64) node  { return b.withConst(kernel.Eq, x, v) }
func (b builder) below(x node, v float64) node   { return b.withConst(kernel.Lt, x, v) }
func (b builder) atMost(x node, v float64) node  { return b.withConst(kernel.Le, x, v) }
func (b builder) atLeast(x node, v float64) node { return b.Map(kernel.Le, b.constLike(x, v), x) }
func (b builder) finite(x node) node             { return b.compareToInfinity(kernel.Lt, x) }

// bits reinterprets x as an unsigned integer.
func (b builder) bits(x node) node { return b.Bitcast(x, dtype.Unsigned(x.Type.Size())) }

// restore gives the result of a reduction the shape that it was reduced from.
func (b builder) restore(reduced node, axes []int, shape layout.Shape) node {
	return b.Broadcast(b.expandDims(reduced, axes), shape)
}
