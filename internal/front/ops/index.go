package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Reshape gives its operand another shape, where one length may be -1.
var Reshape = defineWith("reshape", exact, func(b builder, in []node, shape layout.Shape) node {
	return b.Reshape(in[0], must(layout.Reshaped(in[0].Shape, shape)))
})

// Copy gives its operand a dense layout and storage of its own.
var Copy = define("copy", exact, func(b builder, in []node) node { return b.Copy(in[0]) })

// Take picks along an axis of its first operand by the second, whose
// shape replaces that axis.
var Take = defineWith("take", exact, func(b builder, in []node, a AxisAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	return b.pick(in[0], []int{axis}, in[1:], axis)
})

// Index is NumPy's indexing with arrays, which follow its first operand. Its
// attribute is the index expression.
var Index = defineWith("index", exact, func(b builder, in []node, specs []layout.Spec) node {
	v, axes, first := selection(in[0].Shape, specs)
	return b.pick(b.View(in[0], v), axes, in[1:], first)
})

// TakeAlong picks along an axis of its first operand by the second, which
// has as many axes. The others broadcast.
var TakeAlong = defineWith("take_along_axis", exact, func(b builder, in []node, a AxisAttrs) node {
	return b.takeAlong(in[0], in[1], must(layout.Axis(a.Axis, len(in[0].Shape))))
})

func (b builder) takeAlong(x, indices node, axis int) node {
	v, positions := b.along(x.Shape, indices, axis)
	return b.gather(x, v, []int{axis}, []node{positions})
}

// along returns the view of the other axes of from, and the indices in its shape.
func (b builder) along(from layout.Shape, indices node, axis int) (*layout.View, node) {
	others := slices.Clone(from)
	others[axis] = 1
	shape, err := layout.Broadcast(others, indices.Shape)
	if err != nil || len(indices.Shape) != len(from) {
		refuse(fault.Shape, "indices of shape %v do not suit shape %v along axis %d", indices.Shape, from, axis)
	}
	return layout.Place(others, shape, layout.Span(0, len(shape))), b.Broadcast(b.position(indices), shape)
}

// selection splits an index expression into a view and the axes of that view
// that arrays index. The arrays' common shape goes before the first-th of the
// other axes: where they stood if they stood together, and else at the front.
func selection(shape layout.Shape, specs []layout.Spec) (v *layout.View, axes []int, first int) {
	v = must(layout.Slice(shape, specs))
	skipped := len(v.Shape)
	for _, s := range specs {
		skipped -= oneIf(s.Kind != layout.At && s.Kind != layout.Ellipsis)
	}
	axis, runs, inRun := 0, 0, false
	for _, s := range specs {
		advanced := s.Kind == layout.Indexed || s.Kind == layout.At
		if advanced && !inRun {
			runs, first = runs+1, axis
		}
		switch inRun = advanced; s.Kind {
		case layout.At:
		case layout.Ellipsis:
			axis += skipped
		case layout.Indexed:
			axes = append(axes, axis)
			fallthrough
		default:
			axis++
		}
	}
	return v, axes, first * oneIf(runs == 1)
}

// pick indexes the given axes of x, and puts the indices' common shape before
// the first-th of the other axes.
func (b builder) pick(x node, axes []int, indices []node, first int) node {
	v, positions := b.picking(x.Shape, axes, indices, first)
	return b.gather(x, v, axes, positions)
}

// picking returns the view of the axes that pick leaves alone, and the indices
// in the shape of that view.
func (b builder) picking(from layout.Shape, axes []int, indices []node, first int) (*layout.View, []node) {
	picked, others := must(layout.Broadcast(shapes(indices)...)), from.Others(axes)
	shape := slices.Insert(from.Pick(others), first, picked...)
	check(shape.Check())
	positions := make([]node, len(indices))
	for i, index := range indices {
		at := layout.Span(first+len(picked)-len(index.Shape), len(index.Shape))
		positions[i] = b.View(b.position(index), layout.Place(index.Shape, shape, at))
	}
	at := make([]int, len(from))
	for i, a := range others {
		at[a] = i + len(picked)*oneIf(i >= first)
	}
	return layout.Place(from, shape, at), positions
}

// gather reads x through v, except along axes, where it follows indices.
func (b builder) gather(x node, v *layout.View, axes []int, indices []node) node {
	return b.Gather(x, leaveOut(x.Shape, v, axes), axes, indices...)
}

// leaveOut changes a view of shape so that it stays at the start of the axes that indices follow.
func leaveOut(shape layout.Shape, v *layout.View, axes []int) *layout.View {
	for _, a := range axes {
		if shape[a] == 0 && v.Shape.Size() > 0 {
			refuse(fault.Index, "axis %d of shape %v has no elements to index", a, shape)
		}
		v.From[a] = layout.Source{}
	}
	return v
}

// position returns an array of indices as Int64.
func (b builder) position(index node) node {
	if !index.Type.IsInteger() {
		refuse(fault.DType, "indices must be integers, not %v", index.Type)
	}
	if index.Type == dtype.Uint64 { // a huge one must not wrap into range
		index = b.Map(kernel.Min, index, b.Const(dtype.Scalar{Type: dtype.Uint64, Bits: math.MaxInt64}))
	}
	return b.Cast(index, dtype.Int64)
}
