package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// A reshape that joins axes ends a kernel, since an index into (groups, channels) is no affine function of one into
// (groups×channels). The other way round it is. So the kernel for elementwise work on such a reshape is opened with
// the axes still apart, and what lies under the reshape joins it. A convolution in groups then takes its bias and
// its activation as an epilogue, and the gradient of a pool fuses with that of the activation before it.

// maxSought is how many nodes finerShape looks at.
const maxSought = 48

// openRefined opens a group to store n, and returns its use of n.
func (f *fuser) openRefined(n *node) *use {
	shape := f.finerShape(n)
	if shape == nil {
		return f.open(n.Shape).root(n)
	}
	u := f.open(shape).root(n)
	u.index = u.index.reshaped(shape, n.Shape, u.group.dims)
	return u
}

// finerShape returns the shape of an array that would be stored only because n reads it through a reshape that
// joins its axes. It returns nil if there is none, or if a reduction could join n's kernel as it is.
func (f *fuser) finerShape(n *node) (shape layout.Shape) {
	if n.Kind != graph.Map {
		return nil
	}
	todo := slices.Clone(n.Args)
	for i := 0; i < len(todo); i++ {
		seen := 0
		for _, earlier := range todo[:i+1] {
			if earlier == todo[i] {
				seen++
			}
		}
		switch arg := f.of(todo[i]); {
		case i == maxSought:
			return nil
		case seen != arg.consumers || arg.direct != nil: // only what n alone needs is sure to join its kernel
		case arg.Kind == graph.Result || arg.reduces():
			return nil
		case arg.Kind == graph.Reshape && arg.Shape.Size() == n.Shape.Size():
			if under := f.of(arg.Args[0]); shape == nil && splits(under.Shape, n.Shape) && f.needsAxes(under) {
				shape = under.Shape
			} else {
				todo = append(todo, under.Node)
			}
		case arg.Kind == graph.Map, arg.Kind == graph.View, arg.Kind == graph.Reshape:
			todo = append(todo, arg.Args...)
		}
	}
	return shape
}

// splits reports whether fine is coarse with some of its axes split.
func splits(fine, coarse layout.Shape) bool {
	boundaries := fine.Strides()
	return len(stepped(fine)) > len(stepped(coarse)) && !slices.ContainsFunc(coarse.Strides(), func(stride int64) bool {
		return stride != int64(coarse.Size()) && !slices.Contains(boundaries, stride)
	})
}

// needsAxes reports whether n could be computed where its one consumer is, but only with an index for each axis.
func (f *fuser) needsAxes(n *node) bool {
	if n.flat {
		return false
	}
	for n.consumers == 1 && (n.Kind == graph.View || n.Kind == graph.Window || n.Kind == graph.Result) {
		n = f.of(n.Args[0])
	}
	return n.consumers == 1 && (n.Kind == graph.Map || n.reduces())
}
