package nn

import (
	"cmp"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// QuantizePerTensor returns round(x / scale) + zeroPoint as integers of type t, limited to their
// range. Halves round to even, and NaN gives 0. The type has 8 or 16 bits, or is Int32. The scale
// and the zero point are numbers, or arrays of one element.
//
// The result is a plain array, like that of int_repr in PyTorch, so the caller keeps the scale and the zero point.
func QuantizePerTensor(x *weft.Array, scale, zeroPoint weft.Operand, t weft.DType) *weft.Array {
	if s, ok := dtype.Weak(scale); ok && !(s.Float() > 0) {
		return root.Fail(ops.Quantize.Name, fault.New(fault.Argument, "the scale must be positive, not %v", s))
	}
	if z, ok := dtype.Weak(zeroPoint); ok && z.Type.IsInteger() && t.IsInteger() && !z.Fits(t) {
		return root.Fail(ops.Quantize.Name, fault.New(fault.Argument, "the zero point %v is out of range for %v", z, t))
	}
	return root.ApplyToOperands(ops.Quantize.With(ops.QuantizeAttrs{Type: t}), x, scale, zeroPoint)
}

// DequantizePerTensor returns (q - zeroPoint) × scale as Float32. It undoes [QuantizePerTensor], but for the rounding.
func DequantizePerTensor(q *weft.Array, scale, zeroPoint weft.Operand) *weft.Array {
	return root.ApplyToOperands(ops.Dequantize.With(ops.QuantizeAttrs{}), q, scale, zeroPoint)
}

// QuantizePerChannel is [QuantizePerTensor] with a scale and a zero point for each position along an axis.
func QuantizePerChannel(x, scales, zeroPoints *weft.Array, axis int, t weft.DType) *weft.Array {
	return apply(ops.Quantize.With(ops.QuantizeAttrs{PerChannel: true, Axis: axis, Type: t}), x, scales, zeroPoints)
}

// DequantizePerChannel is [DequantizePerTensor] with a scale and a zero point for each position along an axis.
func DequantizePerChannel(q, scales, zeroPoints *weft.Array, axis int) *weft.Array {
	return apply(ops.Dequantize.With(ops.QuantizeAttrs{PerChannel: true, Axis: axis}), q, scales, zeroPoints)
}

// GroupedWeight is the weight of a linear layer, of shape (out, in), quantised to codes of 4 or 8 bits. Each
// row is cut into groups of equal size, which have their own scale and zero point. An element stands
// for (code - zero point) × scale.
//
// It is a tree of arrays, so package tree can compile functions of it and put it in a checkpoint.
// [QuantizePerGroup] makes one of floats. Codes from elsewhere can be put in the fields directly.
//
// The output features are cut into panels, so that a product reads memory in order. Output o is at
// position o % width of panel o / width. Any width works, even a single panel, but 32 is fastest.
type GroupedWeight struct {
	// Codes is Uint32 or Int32, of shape (panels, words, width). A word holds the codes of 8 or 4 neighbouring
	// input features, with the first in its lowest bits. Every group has the same number of words.
	Codes *weft.Array
	// Scales is floats of shape (panels, groups, width).
	Scales *weft.Array
	// ZeroPoints has the shape of Scales, and any type. If it is nil, they are all 8 for 4 bits, and 128 for 8.
	ZeroPoints *weft.Array
	// Bits is 4 or 8.
	Bits int
	// In and Out are the numbers of features. They may be 0 if those fill the last group and the last panel.
	In, Out int
}

// WholeRow is the [PerGroupConfig.Size] that gives each output feature one scale.
const WholeRow = ops.WholeRow

// PerGroupConfig is the options of [QuantizePerGroup].
type PerGroupConfig struct {
	// Bits is 4 or 8. The default is 4.
	Bits int
	// Size is the number of input features in a group, or [WholeRow]. The default is 32. It must be a
	// multiple of 8 for 4 bits, and of 4 for 8 bits, but need not divide the number of features.
	Size int
	// ZeroPoints gives each group a zero point, so that its codes cover only the range that it
	// uses. Otherwise they cover a range that is symmetric about 0.
	ZeroPoints bool
}

// QuantizePerGroup quantises a weight of shape (out, in). Each element gets the nearest code, so
// its error is at most half its group's scale, and 0 stays exact. The scales have the weight's type. If that is a half, their
// rounding may leave the largest elements of a group beyond the last code, by up to 0.4% of its range.
func QuantizePerGroup(weight *weft.Array, c PerGroupConfig) GroupedWeight {
	a := ops.GroupsAttrs{Bits: cmp.Or(c.Bits, 4), Size: cmp.Or(c.Size, 32), Zeros: c.ZeroPoints}
	w := GroupedWeight{Bits: a.Bits, Scales: apply(ops.GroupScales.With(a), weight)}
	if c.ZeroPoints {
		w.ZeroPoints = apply(ops.GroupZeros.With(a), weight, w.Scales)
	}
	w.Codes = apply(ops.GroupCodes.With(a), present(weight, w.Scales, w.ZeroPoints)...)
	if shape := weight.Shape(); len(shape) == 2 {
		w.Out, w.In = shape[0], shape[1]
	}
	return w
}

// DequantizePerGroup returns the floats that w stands for, of shape (out, in) and the type of its scales.
func DequantizePerGroup(w GroupedWeight) *weft.Array {
	return w.apply(ops.GroupedDequantize, nil)
}

// GroupedLinear is a linear layer with a grouped weight: x of shape (..., in) times the transpose of
// the weight, plus a bias of shape (out,) unless that is nil. It expands the codes as it multiplies, and never
// stores the weight as floats. The input is not quantised. It is differentiable in x, the bias and the scales.
//
// With only a few rows, the zero points are subtracted from sums of products and not from each code. The
// rounding error is then in proportion to the range of a group, even where its weights are 0, and
// an infinite input gives NaN. Float32 inputs below 2⁻¹⁰² lose digits.
func GroupedLinear(x *weft.Array, w GroupedWeight, bias *weft.Array) *weft.Array {
	return w.apply(ops.GroupedLinear, []*weft.Array{x}, bias)
}

// apply runs an op that reads w. The bias is for an op that takes one, and may be nil.
func (w GroupedWeight) apply(f ops.Family[ops.GroupedAttrs], input []*weft.Array, bias ...*weft.Array) *weft.Array {
	optional := append([]*weft.Array{w.ZeroPoints}, bias...)
	attrs := ops.GroupedAttrs{Bits: w.Bits, In: w.In, Out: w.Out, Given: given(optional...)}
	return apply(f.With(attrs), slices.Concat(input, []*weft.Array{w.Codes}, with(w.Scales, optional...))...)
}
