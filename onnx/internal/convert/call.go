package convert

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/length"
)

// Call is one node while it is traced. Its plain methods, such as [Call.In] and [Call.Ints], never give an op
// padding or variables. So an op need know nothing of those, unless it wants a trace to serve many lengths.
type Call struct {
	// Frame compares lengths that may be variables.
	*length.Frame

	walk    *walk
	node    *Node
	in, out []*Value
	rt      *weft.Runtime
	given   []*weft.Array // what the op has been handed, which is not the trace's to free
	source  Source        // of the inputs together
}

// Failf ends the trace with an error of some kind, such as [weft.ErrShape].
func (c *Call) Failf(kind error, format string, args ...any) {
	panic(refusal{fault.New(kind, format, args...)})
}

// Check ends the trace unless err is nil.
func (c *Call) Check(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

// Runtime returns the view that creates arrays for the op.
func (c *Call) Runtime() *weft.Runtime { return c.rt }

// NextKey returns a random key that differs in each call of the model.
func (c *Call) NextKey() *weft.Array {
	c.rt, c.source = c.walk.rt, Data
	return c.rt.NextKey()
}

// Inputs returns how many the node has, up to the last that is given.
func (c *Call) Inputs() int { return len(c.in) }

// Has reports whether input i is given.
func (c *Call) Has(i int) bool { return at(c.in, i) != nil }

// Outputs returns how many results the node has, up to the last that it names.
func (c *Call) Outputs() int { return count(c.node.out) }

// Wants reports whether the node names result i.
func (c *Call) Wants(i int) bool { return at(c.node.out, i) != nil }

// Any returns input i, whatever its kind, or nil if it is left out.
func (c *Call) Any(i int) *Value { return at(c.in, i) }

// Value returns input i, which must be a tensor, or nil if it is left out.
func (c *Call) Value(i int) *Value {
	v := at(c.in, i)
	if v == nil {
		return nil
	} else if v.Kind != Tensor {
		c.Failf(fault.DType, "input %d must be a tensor, but is %v", i, v.Kind)
	} else if n, ok := v.Note.(Nibbles); ok {
		c.Failf(fault.Unsupported, "input %d is %v, a type that weft lacks for this op", i, n.Type)
	}
	return v
}

// Values returns the inputs from some one on, all of which must be given.
func (c *Call) Values(first int) []*Value {
	var values []*Value
	for i := first; i < len(c.in); i++ {
		if values = append(values, c.Value(i)); !c.Has(i) {
			c.Failf(fault.Argument, "it lacks input %d", i)
		}
	}
	return values
}

// In returns input i as an array, or nil if it is left out.
func (c *Call) In(i int) *weft.Array { return c.Array(c.Value(i)) }

// Array returns a tensor as an array, or nil if v is.
func (c *Call) Array(v *Value) *weft.Array {
	if v == nil {
		return nil
	}
	length.Require(length.Exact, length.Variables(v.dims...))
	return c.Raw(v)
}

// Raw is Array with any padding left on.
func (c *Call) Raw(v *Value) *weft.Array {
	switch {
	case v == nil:
		return nil
	case v.Kind != Tensor:
		c.Failf(fault.DType, "a tensor is needed, but the value is %v", v.Kind)
	case v.array != nil:
		c.given = append(c.given, v.array)
		return root.Lift(c.rt, v.array)
	case v.scalar != nil:
		return c.rt.Full(v.Type, *v.scalar, v.Shape()...)
	case len(v.known) == 0:
		return c.rt.Zeros(v.Type, 0)
	case !slices.ContainsFunc(v.known, func(n length.Int) bool { return n != v.known[0] }):
		return c.Length(v.known[0], v.Type).BroadcastTo(v.Shape()...)
	case length.Variables(v.known...) != 0:
		elements := make([]*weft.Array, len(v.known))
		for i, n := range v.known {
			elements[i] = c.Length(n, v.Type)
		}
		return weft.Stack(0, elements...)
	}
	x := weft.FromRaw(c.rt, v.Type, v.Shape(), func(data []byte) error {
		data = data[:0]
		for _, n := range v.known {
			data = dtype.Int(n.Exact()).To(v.Type).Append(data)
		}
		return nil
	})
	c.walk.made = append(c.walk.made, x)
	return root.Lift(c.rt, x)
}

// Length returns a number, which may be a variable, as an array with no axes.
func (c *Call) Length(n length.Int, t weft.DType) *weft.Array {
	constant, ok := n.Constant()
	if ok {
		return c.rt.Scalar(t, dtype.Int(constant).To(t))
	}
	var total *weft.Array
	for i := range length.MaxVariables {
		if f := n.Factor(i); f != 0 {
			term := c.walk.lengths.Slice(weft.At(i))
			if f != 1 {
				term = term.Mul(f)
			}
			if total != nil {
				term = total.Add(term)
			}
			total = term
		}
	}
	if constant != 0 {
		total = total.Add(constant)
	}
	return total.AsType(t)
}

// Return gives the op's next results. A nil array stands for one that the node does not name.
func (c *Call) Return(arrays ...*weft.Array) {
	for _, x := range arrays {
		if x == nil {
			c.ReturnValue(nil)
		} else {
			c.ReturnValue(Of(x))
		}
	}
}

// ReturnValue is Return for values.
func (c *Call) ReturnValue(values ...*Value) { c.out = append(c.out, values...) }

// Axis returns an axis, which may count from the end, as one that counts from the start.
func (c *Call) Axis(axis, rank int) int {
	axis, err := layout.Axis(axis, rank)
	c.Check(err)
	return axis
}

// Axes is Axis for several, which must differ.
func (c *Call) Axes(axes []int, rank int) []int {
	resolved := make([]int, len(axes))
	for i, axis := range axes {
		if resolved[i] = c.Axis(axis, rank); slices.Contains(resolved[:i], resolved[i]) {
			c.Failf(fault.Shape, "the axes %v name one twice", axes)
		}
	}
	return resolved
}

// SameType ends the trace unless some tensors have one type, which it returns. It skips any that are nil.
// ONNX never promotes, though weft's ops would.
func (c *Call) SameType(values ...*Value) (t weft.DType) {
	for _, v := range values {
		if v != nil && t != 0 && v.Type != t {
			c.Failf(fault.DType, "its inputs must have one type, but are %v and %v", t, v.Type)
		} else if v != nil {
			t = v.Type
		}
	}
	return t
}

// Single returns input i, which must have one element, as a value with no axes. It is nil if that is left out.
func (c *Call) Single(i int) *Value {
	v := c.Value(i)
	if v == nil || v.Rank() == 0 {
		return v
	} else if shape := layout.Shape(v.Shape()); shape.Size() != 1 {
		c.Failf(fault.Shape, "input %d must have one element, but has shape %v", i, shape)
	}
	return c.Derive(c.Reshaped(v, nil), v)
}

// Derive gives a new value the source of the one that it was computed from. That matters
// only within an op, since its results get the source of all its inputs.
func (c *Call) Derive(v, from *Value) *Value {
	if v.source == unknown {
		v.source = from.source
	}
	return v
}

// Apply traces another op's function on some values in place of the node's inputs, and returns its results.
// That is how an op is defined as a plain one with steps before and after it.
func (c *Call) Apply(f Func, in ...*Value) []*Value {
	inputs, results := c.in, c.out
	defer func() { c.in, c.out = inputs, results }()
	c.in, c.out = in[:count(in)], nil
	f(c)
	return c.out
}
