package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// view returns x seen through the view that of gives for its shape. It copies nothing.
func (x *Array) view(op string, of func(layout.Shape) (*layout.View, error)) *Array {
	if err := x.flaw(); err != nil {
		return failed(op, err)
	}
	view, err := of(x.layout.Shape)
	if err != nil {
		return x.fail(op, err)
	}
	if x.node != nil {
		return x.rt.trace.record(op, func(g *graph.Graph) (*graph.Node, error) {
			g.Origin = &graph.Origin{Name: op, Site: x.rt.trace.site()}
			return g.View(x.node, view), nil
		})
	}
	l, offset := x.layout.View(view)
	return x.relayout(op, l, offset)
}

// again returns another handle on x.
func (x *Array) again(op string) *Array {
	return x.view(op, func(s layout.Shape) (*layout.View, error) { return layout.Identity(s), nil })
}

// relayout returns another handle on x's storage.
func (x *Array) relayout(op string, l *layout.Layout, offset int64) *Array {
	v, err := x.hold()
	if err != nil {
		return failed(op, err)
	}
	v.Layout, v.Offset = l, v.Offset+offset
	return x.rt.adopt(v)
}

// Reshape returns x's elements, in row-major order, with another shape. One
// length may be -1, which stands for what is left. It copies only if strides
// cannot express the result.
func (x *Array) Reshape(shape ...int) *Array {
	if x.flaw() == nil && x.node == nil {
		resolved, err := layout.Reshaped(x.layout.Shape, shape)
		if err != nil {
			return failed(ops.Reshape.Name, err)
		}
		if l := x.layout.Reshape(resolved); l != nil {
			return x.relayout(ops.Reshape.Name, l, 0)
		}
	}
	return apply(ops.Reshape.With(shape), x)
}

// Transpose returns the view whose axis i is axis axes[i] of x. With no axes it
// reverses their order.
func (x *Array) Transpose(axes ...int) *Array {
	return x.view("transpose", func(s layout.Shape) (*layout.View, error) { return layout.Transpose(s, axes) })
}

// MatrixTranspose returns the view in which the last two axes have changed places.
func (x *Array) MatrixTranspose() *Array {
	return x.view("matrix_transpose", func(s layout.Shape) (*layout.View, error) { return layout.SwapAxes(s, -2, -1) })
}

// SwapAxes returns the view in which two axes have changed places.
func (x *Array) SwapAxes(a, b int) *Array {
	return x.view("swapaxes", func(s layout.Shape) (*layout.View, error) { return layout.SwapAxes(s, a, b) })
}

// MoveAxis returns the view in which one axis has another position, and the rest keep their order.
func (x *Array) MoveAxis(from, to int) *Array {
	return x.view("moveaxis", func(s layout.Shape) (*layout.View, error) { return layout.MoveAxis(s, from, to) })
}

// Flip returns the view that reverses the given axes, or all if none is given.
func (x *Array) Flip(axes ...int) *Array {
	return x.view("flip", func(s layout.Shape) (*layout.View, error) { return layout.Flip(s, axes) })
}

// ExpandDims returns the view that has new axes of length 1 at the given
// positions of the result.
func (x *Array) ExpandDims(axes ...int) *Array {
	return x.view("expand_dims", func(s layout.Shape) (*layout.View, error) { return layout.ExpandDims(s, axes) })
}

// Squeeze returns the view without the given axes of length 1, or without all
// such axes if none is given.
func (x *Array) Squeeze(axes ...int) *Array {
	return x.view("squeeze", func(s layout.Shape) (*layout.View, error) { return layout.Squeeze(s, axes) })
}

// BroadcastTo returns the view that repeats x over shape.
func (x *Array) BroadcastTo(shape ...int) *Array {
	return x.view("broadcast_to", func(s layout.Shape) (*layout.View, error) { return layout.BroadcastTo(s, shape) })
}

// Copy returns x in row-major storage of its own. A small view keeps all of a
// large array's memory alive, and its copy does not.
func (x *Array) Copy() *Array { return apply(ops.Copy, x) }
