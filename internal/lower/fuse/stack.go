package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// A loop can write what it stacks with any strides. So a stack that is only transposed,
// reshaped or joined to other arrays is written straight to where it ends up.

// countConsumers fills in the consumers of each node, if b has a loop or a reshape.
func (f *fuser) countConsumers(b graph.Body) {
	f.loops = b.Has(func(n *graph.Node) bool { return n.Kind == graph.Iterate })
	if !f.loops && !b.Has(func(n *graph.Node) bool { return n.Kind == graph.Reshape }) {
		return
	}
	readings, live := slices.Clone(b.Outputs), b.Live()
	for _, n := range b.Nodes {
		if live[n.ID] {
			readings = append(readings, n.Args...)
		}
	}
	for _, n := range readings {
		f.of(n).consumers++
	}
}

// stacksInPlace reports whether n is a loop's stack with its elements rearranged, and nothing
// else reads that stack. If so, the loop will leave n's elements at the given place.
func (f *fuser) stacksInPlace(n *node, at Place) bool {
	if n.Kind == graph.Result {
		tuple := f.of(n.Args[0])
		if tuple.Kind != graph.Iterate || n.Slot() < tuple.Loop().Carries || f.phased || slices.Min(at.Layout.Strides) < 0 {
			return false
		} else if slices.Contains(tuple.stored(), n.Slot()) { // a reader of one of its views has given it a place already
			return false
		}
		tuple.pinned = true
		*f.home(tuple, n.Slot()) = at
		return true
	}
	if len(n.Args) != 1 || f.of(n.Args[0]).consumers != 1 || f.of(n.Args[0]).pinned {
		return false
	}
	under := f.of(n.Args[0])
	switch n.Kind {
	case graph.Reshape:
		at.Layout = at.Layout.Reshape(under.Shape)
	case graph.View:
		at.Layout = untransposed(at.Layout, n.View(), under.Shape)
	default:
		return false
	}
	return at.Layout != nil && f.stacksInPlace(under, at)
}

// untransposed returns the layout of the array of some shape whose view v has the layout l. It
// returns nil unless v only reorders axes.
func untransposed(l *layout.Layout, v *layout.View, shape layout.Shape) *layout.Layout {
	strides := make([]int64, len(shape))
	for a, from := range v.From {
		if shape[a] == 1 {
			continue
		}
		if from.Step != 1 || v.Shape[from.Axis] != shape[a] || slices.Contains(v.From[:a], from) {
			return nil
		}
		strides[a] = l.Strides[from.Axis]
	}
	if l.Size != shape.Size() {
		return nil
	}
	return layout.New(l.Type, shape, strides)
}
