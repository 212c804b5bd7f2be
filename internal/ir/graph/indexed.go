package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// Indices returns the arrays of indices of a Gather or a Scatter, one for each of its Axes.
func (n *Node) Indices() []*Node { return n.Args[len(n.Args)-len(n.Axes()):] }

// Window returns how many positions a Gather or a Scatter takes along one of its Axes,
// from each index on. That is 1 for a plain index.
func (n *Node) Window(axis int) int {
	if from := n.View().From[axis]; from.Step != 0 {
		return n.View().Shape[from.Axis]
	}
	return 1
}

// Colliding returns the axes of a Scatter's updates along which two of them may reach the same
// element. Updates whose positions differ along any other axis never do.
//
// The axes that arrays of indices pick along collide. A window's axis does not, unless its start
// varies along an axis other than those that the view steps along without an index. For
// example, each row of a matrix may have its own window, but several windows of one row may overlap.
func (n *Node) Colliding() (axes []int) {
	v := n.View()
	plain := make([]bool, len(v.Shape))
	for a, from := range v.From {
		if from.Step != 0 && !slices.Contains(n.Axes(), a) {
			plain[from.Axis] = true
		}
	}
	apart := slices.Clone(plain)
	for i, a := range n.Axes() {
		if from := v.From[a]; from.Step != 0 && !slices.ContainsFunc(n.Indices()[i].Varying(), func(d int) bool { return !plain[d] }) {
			apart[from.Axis] = true
		}
	}
	for d, length := range v.Shape {
		if length > 1 && !apart[d] {
			axes = append(axes, d)
		}
	}
	return axes
}

// Varying returns the axes along which n's elements may differ. It leaves out
// those of length 1, and those that views or an input's strides broadcast along.
func (n *Node) Varying() (axes []int) {
	v, source := layout.Identity(n.Shape), n
	for ; source.Kind == View; source = source.Args[0] {
		v = source.View().Then(v)
	}
	for a, from := range v.From {
		if from.Step != 0 && n.Shape[from.Axis] > 1 && (source.Kind != Input || source.Layout().Strides[a] != 0) {
			axes = append(axes, from.Axis)
		}
	}
	return axes
}
