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
var Reshape = defineWith("reshape", weakOwn, func(b builder, in []node, shape layout.Shape) node {
	return b.Reshape(in[0], must(layout.Reshaped(in[0].Shape, shape)))
})

// Copy gives its operand a dense layout and storage of its own.
var Copy = define("copy", weakOwn, func(b builder, in []node) node { return b.Copy(in[0]) })

// Take picks along an axis of its first operand by the second, whose
// shape replaces that axis.
var Take = defineWith("take", weakOwn, func(b builder, in []node, a AxisAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	return b.pick(in[0], []int{axis}, in[1:], axis)
})

// Index is NumPy's indexing with arrays, which follow its first operand. Its
// attribute is the index expression. An array of bools is a mask; see [builder.unmask].
var Index = defineWith("index", weakOwn, func(b builder, in []node, specs []layout.Spec) node {
	x, arrays := b.unmask(in[0], specs, in[1:])
	return b.read(x, splitSpecs(x.Shape, specs, arrays))
})

// read returns what an expression selects in x.
func (b builder) read(x node, e expression) node {
	switch {
	case len(e.indices)+len(e.windows) == 0:
		return b.View(x, e.view)
	case e.windows == nil:
		return b.pick(b.View(x, e.view), e.axes, e.indices, e.first)
	}
	v, axes, indices := b.locate(x.Shape, e)
	return b.Gather(x, v, axes, indices...)
}

// TakeAlong picks along an axis of its first operand by the second, which
// has as many axes. The others broadcast.
var TakeAlong = defineWith("take_along_axis", weakOwn, func(b builder, in []node, a AxisAttrs) node {
	return b.takeAlong(in[0], in[1], must(layout.Axis(a.Axis, len(in[0].Shape))))
})

func (b builder) takeAlong(x, indices node, axis int) node {
	v, positions := b.alongView(x.Shape, indices, axis)
	return b.gather(x, v, []int{axis}, []node{positions})
}

// alongView is pickView for TakeAlong.
func (b builder) alongView(from layout.Shape, indices node, axis int) (*layout.View, node) {
	others := slices.Clone(from)
	others[axis] = 1
	shape, err := layout.Broadcast(others, indices.Shape)
	if err != nil || len(indices.Shape) != len(from) {
		refuse(fault.Shape, "indices of shape %v do not suit shape %v along axis %d", indices.Shape, from, axis)
	}
	return layout.Place(others, shape, layout.Span(0, len(shape))), b.Broadcast(b.asIndices(indices), shape)
}

// expression is an index expression, taken apart.
type expression struct {
	view *layout.View // does the slicing, with each window at the start of its axis

	// Arrays of indices pick along these axes of the view. First says before which of the other axes the
	// arrays' common shape goes. As in NumPy, it replaces them if they are adjacent, and
	// otherwise goes to the front: first is 1 for x[:, i, j], and 0 for x[:, i, :, j].
	axes    []int
	indices []node
	first   int

	// These axes of the view are windows, each with a start.
	windows []int
	starts  []node
}

// splitSpecs takes apart an index expression. It has an array for each entry that needs one.
func splitSpecs(shape layout.Shape, specs []layout.Spec, arrays []node) expression {
	e := expression{view: must(layout.Slice(shape, specs))}
	skipped := len(e.view.Shape)
	for _, s := range specs {
		skipped -= oneIf(s.Kind != layout.At && s.Kind != layout.Ellipsis)
	}
	axis, runs, inRun := 0, 0, false
	for _, s := range specs {
		advanced := s.Kind == layout.Indexed || s.Kind == layout.At
		if advanced && !inRun {
			runs, e.first = runs+1, axis
		}
		switch inRun = advanced; s.Kind {
		case layout.At:
		case layout.Ellipsis:
			axis += skipped
		case layout.Indexed:
			e.axes, e.indices, arrays = append(e.axes, axis), append(e.indices, arrays[0]), arrays[1:]
			axis++
		case layout.Window:
			e.windows, e.starts, arrays = append(e.windows, axis), append(e.starts, arrays[0]), arrays[1:]
			axis++
		default:
			axis++
		}
	}
	e.first *= oneIf(runs == 1)
	return e
}

// locate returns the view, the axes and the indices of the Gather or Scatter that
// reaches what e selects in an array of some shape.
func (b builder) locate(shape layout.Shape, e expression) (v *layout.View, axes []int, indices []node) {
	picked, indices := b.pickView(e.view.Shape, e.axes, e.indices, e.first)
	for _, a := range slices.Concat(e.axes, e.windows) {
		axes = append(axes, slices.IndexFunc(e.view.From, func(s layout.Source) bool { return s.Step != 0 && s.Axis == a }))
	}
	v = pinAxes(shape, e.view.Then(picked), axes[:len(e.axes)])
	for _, start := range e.starts {
		if len(start.Shape) > 0 {
			refuse(fault.Shape, "the start of a window must have no axes, but has shape %v", start.Shape)
		}
		indices = append(indices, b.Broadcast(b.asIndices(start), v.Shape))
	}
	return v, axes, indices
}

// pick indexes the given axes of x by arrays. The result has the other axes of x,
// with the indices' common shape inserted at position first.
func (b builder) pick(x node, axes []int, indices []node, first int) node {
	v, positions := b.pickView(x.Shape, axes, indices, first)
	return b.gather(x, v, axes, positions)
}

// pickView returns the view that maps pick's result to the axes that are not
// indexed, and the indices broadcast to the result's shape.
func (b builder) pickView(from layout.Shape, axes []int, indices []node, first int) (*layout.View, []node) {
	picked, others := must(layout.Broadcast(shapes(indices)...)), from.Others(axes)
	shape := slices.Insert(from.Pick(others), first, picked...)
	check(shape.Check())
	positions := make([]node, len(indices))
	for i, index := range indices {
		at := layout.Span(first+len(picked)-len(index.Shape), len(index.Shape))
		positions[i] = b.View(b.asIndices(index), layout.Place(index.Shape, shape, at))
	}
	at := make([]int, len(from))
	for i, a := range others {
		at[a] = i + len(picked)*oneIf(i >= first)
	}
	return layout.Place(from, shape, at), positions
}

// gather reads x through v, except along axes, where it follows indices.
func (b builder) gather(x node, v *layout.View, axes []int, indices []node) node {
	return b.Gather(x, pinAxes(x.Shape, v, axes), axes, indices...)
}

// pinAxes changes a view of shape to stay at position 0 of the indexed axes. The indices then move along those.
func pinAxes(shape layout.Shape, v *layout.View, axes []int) *layout.View {
	for _, a := range axes {
		if shape[a] == 0 && v.Shape.Size() > 0 {
			refuse(fault.Index, "axis %d of shape %v has no elements to index", a, shape)
		}
		v.From[a] = layout.Source{}
	}
	return v
}

// asIndices returns an array of indices as Int64.
func (b builder) asIndices(index node) node {
	if !index.Type.IsInteger() {
		refuse(fault.DType, "indices must be integers, not %v", index.Type)
	}
	if index.Type == dtype.Uint64 { // a huge one must not wrap into range
		index = b.Map(kernel.Min, index, b.Const(dtype.Scalar{Type: dtype.Uint64, Bits: math.MaxInt64}))
	}
	return b.Cast(index, dtype.Int64)
}
