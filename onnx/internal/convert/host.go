package convert

import (
	"errors"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/length"
)

// This file gives an op the values that its results' shapes depend on.

// maxRevealed is the most elements that shapes may depend on, in one value.
const maxRevealed = 4096

// Scalars returns a tensor's elements on the host, for an op whose results' shapes depend on them. If they depend on
// the model's inputs, the model is cut here, and what follows is compiled for each set of them. So an op
// that can do without them should not ask.
func (c *Call) Scalars(v *Value) []dtype.Scalar {
	if v.scalar != nil {
		return []dtype.Scalar{*v.scalar}
	} else if v.known != nil {
		elements := make([]dtype.Scalar, len(v.known))
		for i, n := range v.known {
			elements[i] = dtype.Int(n.Exact()).To(v.Type)
		}
		return elements
	}
	switch size := layout.Shape(v.Shape()).Size(); {
	case v.Kind != Tensor || v.Type.IsComplex():
		c.Failf(fault.DType, "a shape depends on a value that is not a tensor of real numbers")
	case size > maxRevealed:
		c.Failf(fault.Unsupported, "a shape depends on the values of %d elements, and the limit is %d", size, maxRevealed)
	case size == 0:
		return nil
	}
	data, err := root.Reveal(c.walk.ctx, v.array)
	c.Check(err)
	return format.Scalars(v.Type, data)
}

// Count returns an integer with no axes that the op has computed, and that a shape depends on. It cuts the model as
// [Call.Scalars] does. The op names the arrays that it will still use, or else the work on those is done again after the cut.
func (c *Call) Count(n *weft.Array, used ...*weft.Array) int {
	root.Holds(c.walk.rt, func() []*weft.Array { return append(c.walk.liveArrays(), used...) })
	defer root.Holds(c.walk.rt, c.walk.liveArrays)
	return int(c.Scalars(Of(n))[0].Int())
}

// CanCut reports whether [Call.Scalars] can give values that depend on the model's inputs. It cannot
// in a loop or a branch, nor in a user's function.
func (c *Call) CanCut() bool { return root.CanCut(c.walk.rt) }

// IsUncut reports whether err says that a value was needed on the host, in a place where the model cannot be cut.
func IsUncut(err error) bool { return errors.Is(err, trace.ErrNoSize) }

// Lengths is [Call.Scalars] for input i, a tensor of integers, whose elements may be variables. It is nil only if that is left out.
func (c *Call) Lengths(i int) []length.Int {
	v := c.Value(i)
	switch {
	case v == nil:
		return nil
	case !v.Type.IsInteger():
		c.Failf(fault.DType, "input %d must hold integers, not %v", i, v.Type)
	case v.known != nil:
		return slices.Clone(v.known)
	}
	lengths := []length.Int{}
	for _, s := range c.Scalars(v) {
		lengths = append(lengths, length.Of(s.To(weft.Int64).Int()))
	}
	return lengths
}

// Ints is Lengths without variables.
func (c *Call) Ints(i int) []int {
	lengths := c.Lengths(i)
	if lengths == nil {
		return nil
	}
	ints := make([]int, len(lengths))
	for i, n := range lengths {
		ints[i] = int(min(max(n.Exact(), math.MinInt), math.MaxInt))
	}
	return ints
}

// Int is Ints for an input with one element, or a default if that is left out.
func (c *Call) Int(i, otherwise int) int {
	if !c.Has(i) {
		return otherwise
	}
	c.Single(i)
	return c.Ints(i)[0]
}

// Floats is [Call.Scalars] for input i, as floats. It is nil if that is left out.
func (c *Call) Floats(i int) (floats []float64) {
	if c.Has(i) {
		for _, s := range c.Scalars(c.Value(i)) {
			floats = append(floats, s.Float())
		}
	}
	return floats
}
