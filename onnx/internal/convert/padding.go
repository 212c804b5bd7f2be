package convert

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/length"
)

// This file is for ops that take padded values. One that works on each position by itself only passes the lengths
// on. One that mixes positions first masks the padding.

var one = length.Of(1)

// Shape returns lengths as they are in the call at hand, for messages.
func (c *Call) Shape(dims []length.Int) layout.Shape {
	shape := make(layout.Shape, len(dims))
	for i, d := range dims {
		shape[i] = int(d.At(&c.Frame.Values))
	}
	return shape
}

// Capacities returns the shape of an array that can hold some lengths, none of which may be negative.
func (c *Call) Capacities(dims []length.Int) []int {
	shape := make(layout.Shape, len(dims))
	for i, d := range dims {
		if d.IsVariable() && !c.AtMost(length.Of(length.Least), d) {
			length.Require(length.Exact, length.Variables(d)) // an axis of 0 or 1 is never padded
		}
		shape[i] = int(min(c.Capacity(d), layout.MaxSize+1))
	}
	c.Check(shape.Check())
	return shape
}

// Padded returns the value that has some lengths, and whose elements are the first of x along each axis.
// It cuts or extends x to their capacities.
func (c *Call) Padded(x *weft.Array, dims []length.Int) *Value {
	v := Of(x)
	if slices.Equal(v.dims, dims) {
		return v
	}
	for axis, n := range c.Capacities(dims) {
		x = Resize(x, axis, n)
	}
	v = Of(x)
	v.dims = dims
	return v
}

// Along indexes one axis of x.
func Along(x *weft.Array, axis int, i weft.Index) *weft.Array {
	return x.Slice(append(make([]weft.Index, axis, axis+1), i)...)
}

// Rowwise returns a tensor for an op that mixes elements only along its axes from some one on. That may
// count from the end. The axes before it keep their padding: see [Call.ReturnRows].
func (c *Call) Rowwise(v *Value, axis int) *weft.Array {
	if axis < 0 {
		axis = max(axis+v.Rank(), 0)
	}
	length.Require(length.Exact, length.Variables(v.dims[min(axis, v.Rank()):]...))
	return c.Raw(v)
}

// ReturnRows is [Call.Return] for results that have the padded axes of v, in the same places.
func (c *Call) ReturnRows(v *Value, arrays ...*weft.Array) {
	for _, x := range arrays {
		result := Of(x)
		for axis, d := range v.dims {
			if d.IsVariable() {
				result.dims[axis] = d
			}
		}
		c.ReturnValue(result)
	}
}

// Masked returns a tensor with a number in the padding of some axes, or of all if none is given.
func (c *Call) Masked(v *Value, fill weft.Operand, axes ...int) *weft.Array {
	x := c.Raw(v)
	for axis, d := range v.dims {
		if d.IsVariable() && (len(axes) == 0 || slices.Contains(axes, axis)) {
			inside := c.rt.Arange(weft.Int32, x.Dim(axis)).Less(c.Length(d, weft.Int32))
			x = weft.Where(inside.ExpandDims(layout.Span(1, v.Rank()-1-axis)...), x, c.rt.Scalar(v.Type, fill))
		}
	}
	return x
}

// BroadcastDims returns the lengths that some lists broadcast to.
func (c *Call) BroadcastDims(lists ...[]length.Int) (dims []length.Int) {
	for _, list := range lists {
		dims = append(slices.Repeat([]length.Int{one}, max(len(list)-len(dims), 0)), dims...)
		for i, d := range list {
			switch result := &dims[len(dims)-len(list)+i]; {
			case d == one || d == *result:
			case *result == one:
				*result = d
			case !c.Equal(d, *result):
				length.Require(length.Exact, length.Variables(d, *result)) // one of them may be 1 in this call
				shapes := make([]layout.Shape, len(lists))
				for i, list := range lists {
					shapes[i] = c.Shape(list)
				}
				c.Failf(fault.Shape, "shapes %s do not broadcast", layout.List(shapes))
			case c.Capacity(d) < c.Capacity(*result) || !d.IsVariable():
				*result = d
			}
		}
	}
	return dims
}

// Fit returns a tensor with the padding that suits some lengths, which are those of its last axes or else
// those that it broadcasts to. Equal lengths can have different capacities, as past + seq and total do.
func (c *Call) Fit(v *Value, dims []length.Int) *weft.Array {
	x := c.Raw(v)
	for i := 1; i <= min(v.Rank(), len(dims)); i++ {
		axis, d := v.Rank()-i, dims[len(dims)-i]
		if v.dims[axis] != one && (d.IsVariable() || v.dims[axis].IsVariable()) {
			x = Resize(x, axis, int(c.Capacity(d)))
		}
	}
	return x
}

// Resize cuts an axis of x to n positions, or adds zeros up to that.
func Resize(x *weft.Array, axis, n int) *weft.Array {
	if n == x.Dim(axis) {
		return x
	} else if n < x.Dim(axis) {
		return Along(x, axis, weft.Until(n))
	}
	widths := make([][2]int, x.Rank())
	widths[axis][1] = n - x.Dim(axis)
	return x.Pad(weft.PadConfig{Widths: widths})
}

// Broadcast returns some tensors as arrays that broadcast together, and the lengths of the result.
func (c *Call) Broadcast(values ...*Value) (arrays []*weft.Array, dims []length.Int) {
	lists := make([][]length.Int, len(values))
	for i, v := range values {
		lists[i] = v.dims
	}
	dims = c.BroadcastDims(lists...)
	for _, v := range values {
		arrays = append(arrays, c.Fit(v, dims))
	}
	return arrays, dims
}
