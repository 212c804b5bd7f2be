package weft

import (
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/layout"
)

// Index is one entry of an index expression, for [Array.Slice]. Positions count
// from the end if they are negative. The zero value is [All].
type Index struct {
	spec    layout.Spec
	indices *Array // of By, or the start of RangeAt
}

// At is x[i], which drops the axis.
func At(i int) Index { return Index{spec: layout.Spec{Kind: layout.At, Lo: i}} }

// Range is x[lo:hi]. As in Python, bounds beyond the axis are clipped.
func Range(lo, hi int) Index {
	return Index{spec: layout.Spec{Lo: lo, Hi: hi, HasLo: true, HasHi: true}}
}

// RangeAt is x[start:start+length], for a start that is known only at run time: an
// array of integers with no axes. A compiled function takes any start with no new
// trace. Like a [Range], it keeps its axis in place beside other entries, and costs
// about as much, but its result is not a view and it cannot have a step.
//
// A negative start counts from the end. The window is never clipped and never wraps: unless
// all of it is within the axis, the result is [ErrIndex]. So the last three elements start at
// -3, and a window of three at -2 is an error. If the result has no elements, start is not checked.
func RangeAt(start *Array, length int) Index {
	return Index{layout.Spec{Kind: layout.Window, Hi: length}, start}
}

// From is x[lo:].
func From(lo int) Index { return Index{spec: layout.Spec{Lo: lo, HasLo: true}} }

// Until is x[:hi].
func Until(hi int) Index { return Index{spec: layout.Spec{Hi: hi, HasHi: true}} }

// All is x[:].
func All() Index { return Index{} }

// NewAxis is x[None], which adds an axis of length 1.
func NewAxis() Index { return Index{spec: layout.Spec{Kind: layout.NewAxis}} }

// Ellipsis is x[...], which takes all the axes that the other entries leave.
func Ellipsis() Index { return Index{spec: layout.Spec{Kind: layout.Ellipsis}} }

// By is x[indices], for an array of integers. Several such entries broadcast
// together, as in NumPy. An index out of range is [ErrIndex].
//
// An array of bools is a mask, which covers as many axes as it has and stands for the positions
// where it is true. Counting those waits for the mask, and for a tracer is [ErrTracer]; see
// [Array.Compress]. An update needs no count if the mask is its only array that has axes, and each item that
// it selects gets the same values.
func By(indices *Array) Index { return Index{layout.Spec{Kind: layout.Indexed}, indices} }

// Step returns the range that takes every n-th element, backwards if n is negative.
func (i Index) Step(n int) Index {
	i.spec.Step, i.spec.HasStep = n, true
	return i
}

// Slice returns x[specs...]. It is a view, unless an entry is [By] or [RangeAt].
func (x *Array) Slice(specs ...Index) *Array {
	if slices.ContainsFunc(specs, isMask) {
		return x.sliceByMask(specs)
	}
	plain, operands := splitIndex(x, specs)
	if len(operands) > 1 {
		return apply(ops.Index.With(plain), operands...)
	}
	return x.view("slice", func(s layout.Shape) (*layout.View, error) { return layout.Slice(s, plain) })
}

// splitIndex returns an expression's entries, and x followed by its arrays of indices and starts.
func splitIndex(x *Array, specs []Index) ([]layout.Spec, []Operand) {
	plain, operands := make([]layout.Spec, len(specs)), []Operand{x}
	for i, s := range specs {
		if plain[i] = s.spec; s.spec.Kind == layout.Indexed || s.spec.Kind == layout.Window {
			operands = append(operands, s.indices)
		}
	}
	return plain, operands
}

// Take picks along an axis of x by an array of integers, whose shape replaces
// that axis. A negative index counts from the end, and one out of range is [ErrIndex].
func (x *Array) Take(indices *Array, axis int) *Array {
	return apply(ops.Take.With(ops.AxisAttrs{Axis: axis}), x, indices)
}

// TakeAlongAxis picks one element of x for each of the indices, which have as
// many axes as x: along the given axis by the index, and along the others, which
// broadcast, by its position. It goes with [Array.ArgSort].
func (x *Array) TakeAlongAxis(indices *Array, axis int) *Array {
	return apply(ops.TakeAlong.With(ops.AxisAttrs{Axis: axis}), x, indices)
}

// SetAt returns what x would be after NumPy's x[at...] = values, and leaves x as
// it is. The values are cast to x's type and broadcast. Where arrays of indices
// name an element more than once, the last wins.
//
// It copies x, unless x is donated or, in a compiled function, is an intermediate that
// is not needed afterwards. Then it costs only the elements that it sets.
func (x *Array) SetAt(values Operand, at ...Index) *Array { return x.update(ops.SetAt, values, at) }

// AddAt returns x with values added to x[at...], as numpy.add.at would have it:
// an element that is named several times gets each of its values, in order.
func (x *Array) AddAt(values Operand, at ...Index) *Array { return x.update(ops.AddAt, values, at) }

// MulAt is [Array.AddAt] for products.
func (x *Array) MulAt(values Operand, at ...Index) *Array { return x.update(ops.MulAt, values, at) }

// MinAt is [Array.AddAt] for the lesser of an element and its values.
func (x *Array) MinAt(values Operand, at ...Index) *Array { return x.update(ops.MinAt, values, at) }

// MaxAt is [Array.AddAt] for the greater of an element and its values.
func (x *Array) MaxAt(values Operand, at ...Index) *Array { return x.update(ops.MaxAt, values, at) }

// SetAlongAxis returns x with values at the elements that [Array.TakeAlongAxis] would pick.
func (x *Array) SetAlongAxis(values Operand, indices *Array, axis int) *Array {
	return apply(ops.SetAlong.With(ops.AxisAttrs{Axis: axis}), x, values, indices)
}

func (x *Array) update(op ops.Family[[]layout.Spec], values Operand, at []Index) *Array {
	if slices.ContainsFunc(at, isMask) {
		var err error
		if at, err = x.masksForUpdate(values, at); err != nil {
			return x.fail(op.Name, err)
		}
	}
	plain, operands := splitIndex(x, at)
	return apply(op.With(plain), slices.Insert(operands, 1, values)...)
}
