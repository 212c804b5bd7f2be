package weft

import (
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/layout"
)

// SetAt returns what x would be after NumPy's x[at...] = values, and leaves x as
// it is. The values are cast to x's type and broadcast. Where arrays of indices
// name an element more than once, the last wins.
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
	plain, operands := splitIndex(x, at)
	return apply(op.With(plain), slices.Insert(operands, 1, values)...)
}
