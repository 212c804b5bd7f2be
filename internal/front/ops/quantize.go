package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// QuantizeAttrs is the attributes of Quantize and Dequantize.
type QuantizeAttrs struct {
	// PerChannel says that there is a scale and a zero point for each position along Axis, and not one for all.
	PerChannel bool
	Axis       int
	// Type is that of Quantize's result.
	Type dtype.DType
}

// Quantize takes floats, scales and zero points, and returns round(x / scale) + zero, limited to the
// range of the type. As PyTorch does, it multiplies by the reciprocal of the scale, in float32.
var Quantize = defineWith("quantize", weakOwn, func(b builder, in []node, a QuantizeAttrs) node {
	x, t := in[0], validType(a.Type)
	if !x.Type.IsFloat() {
		refuse(fault.DType, "the input must be floats, not %v", x.Type)
	}
	needQuantizedType(t)
	scale, zero := b.scaleAndZero(in, a)
	inverse := b.div(b.constLike(scale, 1), scale)
	steps := b.Map(kernel.Round, b.elementwise(kernel.Mul, b.Cast(x, dtype.Float32), inverse))
	return b.Cast(b.elementwise(kernel.Add, b.castAll(holdsExactly(t), steps, zero)...), t) // the cast saturates
})

// Dequantize takes integers, scales and zero points, and returns (q - zero) × scale as float32.
var Dequantize = defineWith("dequantize", weakOwn, func(b builder, in []node, a QuantizeAttrs) node {
	needQuantizedType(in[0].Type)
	scale, zero := b.scaleAndZero(in, a)
	steps := b.elementwise(kernel.Sub, b.castAll(holdsExactly(in[0].Type), in[0], zero)...)
	return b.elementwise(kernel.Mul, b.Cast(steps, dtype.Float32), scale)
})

func needQuantizedType(t dtype.DType) {
	if !t.IsInteger() || t.Size() > 2 && t != dtype.Int32 {
		refuse(fault.DType, "quantised values must be integers of 8 or 16 bits, or int32, not %v", t)
	}
}

// holdsExactly returns a float type that has all the values of a quantised one.
func holdsExactly(t dtype.DType) dtype.DType {
	if t == dtype.Int32 {
		return dtype.Float64
	}
	return dtype.Float32
}

// scaleAndZero returns the second and third operands, in shapes that broadcast against the first.
func (b builder) scaleAndZero(in []node, a QuantizeAttrs) (scale, zero node) {
	x, scale, zero := in[0], in[1], in[2]
	if !zero.Type.IsInteger() {
		refuse(fault.DType, "zero points must be integers, not %v", zero.Type)
	}
	if scale = b.Cast(scale, dtype.Float32); !a.PerChannel {
		if scale.Shape.Size() != 1 || zero.Shape.Size() != 1 {
			refuse(fault.Shape, "a whole array takes one scale and one zero point, not shapes %v and %v", scale.Shape, zero.Shape)
		}
		return b.Reshape(scale, nil), b.Reshape(zero, nil)
	}
	axis := must(layout.Axis(a.Axis, len(x.Shape)))
	for _, given := range in[1:] {
		if len(given.Shape) != 1 || given.Shape[0] != x.Shape[axis] {
			refuse(fault.Shape, "axis %d of shape %v has %d channels, but the scales have shape %v and the zero points %v",
				a.Axis, x.Shape, x.Shape[axis], scale.Shape, zero.Shape)
		}
	}
	others := x.Shape.Others([]int{axis})
	return b.expandDims(scale, others), b.expandDims(zero, others)
}
