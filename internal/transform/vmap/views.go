package vmap

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// batchShape returns the shape of a batched value, given a member's.
func (b batcher) batchShape(member layout.Shape) layout.Shape {
	return slices.Concat(layout.Shape{b.size}, member)
}

// shifted returns some axes of a member as axes of the batch.
func shifted(axes []int) []int {
	moved := slices.Clone(axes)
	for i := range moved {
		moved[i]++
	}
	return moved
}

// batchView returns the view that does for each member what v does for one. The viewed array may be batched or not.
func (b batcher) batchView(v *layout.View, ofBatched bool) *layout.View {
	all := &layout.View{Shape: b.batchShape(v.Shape)}
	if ofBatched {
		all.From = []layout.Source{{Step: 1}}
	}
	for _, from := range v.From {
		if from.Step != 0 {
			from.Axis++
		}
		if from.Dilation != 0 {
			from.Tap++
		}
		all.From = append(all.From, from)
	}
	return all
}

// view is [graph.Graph.View], but joins two views into one. So moves that undo each other
// vanish, and zeros that are broadcast twice can still be recognised.
func (b batcher) view(x node, v *layout.View) node {
	if x.Kind == graph.View && x.Rule == nil {
		return b.View(x.Args[0], x.View().Then(v))
	}
	return b.View(x, v)
}

func (b batcher) moveAxis(x node, from, to int) node {
	if from == to {
		return x
	}
	v, _ := layout.MoveAxis(x.Shape, from, to) // x has both axes
	return b.view(x, v)
}

// stack returns v's node with an axis for the batch, along which it is repeated if v is not batched.
func (b batcher) stack(v Value) node { return b.spread(v, v.memberShape()) }

func (b batcher) stackAll(values []Value) []node {
	nodes := make([]node, len(values))
	for i, v := range values {
		nodes[i] = b.stack(v)
	}
	return nodes
}

// spread is stack for a value that each member has with some shape, or else with no axes. The result has that shape for each member.
func (b batcher) spread(v Value, member layout.Shape) node {
	shape := b.batchShape(member)
	switch {
	case v.Batched && len(v.Shape) == len(shape):
		return v.Node
	case v.Batched:
		return b.view(v.Node, layout.Place(v.Shape, shape, []int{0}))
	case v.Kind == graph.Empty: // which has no contents to repeat
		return b.Empty(v.Type, shape)
	}
	return b.shielded(Value{b.view(v.Node, layout.Place(v.Shape, shape, layout.Span(1, len(v.Shape)))), true})
}

// operand is spread for an argument of an elementwise node. One that is shared and has no axes fits as it is.
func (b batcher) operand(v Value, member layout.Shape) node {
	if len(v.Shape) == 0 && !b.needsShield(v.Node) {
		return v.Node
	}
	return b.spread(v, member)
}

func (b batcher) operands(values []Value, member layout.Shape) []node {
	nodes := make([]node, len(values))
	for i, v := range values {
		nodes[i] = b.operand(v, member)
	}
	return nodes
}
