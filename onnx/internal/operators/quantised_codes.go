package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
	"github.com/weft/weft/onnx/internal/length"
)

// This file describes quantised tensors. Floats that were dequantised keep such a description as their note, so that
// a product or a gather can work on the integers. The floats are then dead code, unless another op takes them.

// encoding is the note of floats that were dequantised.
type encoding interface {
	// transpose returns the encoding of the floats with their axes in another order.
	transpose(c *call, order []int) encoding
	// gather dequantises only some positions along an axis, to type t.
	gather(c *call, indices *value, axis int, t weft.DType) *value
}

var (
	byteCodes = kinds{"int8 or uint8", func(t weft.DType) bool { return t.IsInteger() && t.Size() == 1 }}
	codeTypes = kinds{"integers of 8 or 16 bits, or int32", func(t weft.DType) bool { return t.IsInteger() && t.Size() <= 2 || t == weft.Int32 }}
)

// coded is a tensor of integer codes, each of which stands for (code - zero) × scale.
type coded struct {
	codes *value
	// scale and zero have no axes, or those of the codes. Along each they have one element, one for each
	// code, or one for each block of codes. A nil scale is 1, and a nil zero point is 0.
	scale, zero *value
	block       int
}

// perTensor returns codes with one scale and one zero point, which are inputs of the call.
func perTensor(c *call, codes *value, scale, zero int) coded {
	return coded{codes: codes, scale: c.Single(scale), zero: c.Single(zero)}
}

// perAxis returns codes whose scale and zero point are each one element, a vector along an axis or,
// if block is not 0, a tensor with an element for each block along that axis.
func perAxis(c *call, codes, scale, zero *value, axis, block int) coded {
	return coded{codes, alignParameter(c, scale, codes, axis, block), alignParameter(c, zero, codes, axis, block), block}
}

// alignParameter checks a scale or a zero point for perAxis, and gives it the rank of the codes unless it is one number.
func alignParameter(c *call, p, codes *value, axis, block int) *value {
	if p == nil || p.Rank() == 0 {
		return p
	} else if layout.Shape(p.Shape()).Size() == 1 {
		return c.Derive(c.Reshaped(p, nil), p)
	}
	axis = c.Axis(axis, codes.Rank())
	n := int(codes.Dim(axis).Exact())
	want, dims := []int{n}, slices.Repeat([]length.Int{one}, codes.Rank())
	if dims[axis] = length.Of(n); block > 0 {
		want = codes.Shape()
		want[axis] = intmath.CeilDiv(n, block)
		dims = length.List(want)
	}
	if !slices.Equal(p.Shape(), want) {
		c.Failf(weft.ErrShape, "scales and zero points for axis %d of %v must have shape %v, not %v", axis, c.Shape(codes.Dims()), layout.Shape(want), layout.Shape(p.Shape()))
	}
	return c.Derive(c.Reshaped(p, dims), p)
}

// variesAlong reports whether a scale or a zero point, which may be nil, has several elements along an axis.
func variesAlong(p *value, axis int) bool { return p != nil && p.Rank() > 0 && p.Dim(axis) != one }

// expand returns the scale or the zero point as an array that broadcasts to the codes.
func (q coded) expand(c *call, p *value) *array {
	x := c.Raw(p)
	for axis := range p.Rank() {
		if variesAlong(p, axis) && p.Dim(axis) != q.codes.Dim(axis) {
			x = x.Take(c.Runtime().Arange(weft.Int64, int(q.codes.Dim(axis).Exact())).Quot(q.block), axis)
		}
	}
	return x
}

// hasZero reports whether the zero point may be other than 0.
func (q coded) hasZero() bool {
	if q.zero == nil {
		return false
	}
	s, isKnown := q.zero.Number()
	return !isKnown || s.Int() != 0
}

// steps returns code - zero as int32. If a product takes that, the compiler multiplies the narrow codes themselves.
func (q coded) steps(c *call) *value {
	codeTypes.check(c, q.codes, q.zero)
	x := as(c.Raw(q.codes), weft.Int32)
	if q.hasZero() {
		x = x.Sub(as(q.expand(c, q.zero), weft.Int32))
	}
	return c.Derive(c.Padded(x, q.codes.Dims()), q.codes)
}

// dequantise returns the floats of type t that the codes stand for, with q as their note.
func (q coded) dequantise(c *call, t weft.DType) *value {
	floats.check(c, q.scale)
	x := c.Raw(q.steps(c)).AsType(weft.Float32).Mul(as(q.expand(c, q.scale), weft.Float32))
	return c.Padded(as(x, t), q.codes.Dims()).WithNote(q)
}

// quantise returns the codes of type t for q.codes, which are still floats. It divides in the given precision.
func (q coded) quantise(c *call, precision, t weft.DType) *value {
	return q.round(c, as(c.Raw(q.codes), precision).Div(as(q.expand(c, q.scale), precision)), t)
}

// round returns the codes of type t that are nearest to some numbers of steps from the zero point.
func (q coded) round(c *call, steps *array, t weft.DType) *value {
	x := widened(steps).Round()
	if q.hasZero() {
		x = x.Add(q.expand(c, q.zero).AsType(x.DType()))
	}
	return c.Padded(x.AsType(t), q.codes.Dims()) // the cast saturates
}

// mapTensors returns q with f applied to those of its tensors that have axes.
func (q coded) mapTensors(c *call, f func(*value) *value) coded {
	for _, p := range []**value{&q.codes, &q.scale, &q.zero} {
		if v := *p; v != nil && v.Rank() > 0 {
			*p = c.Derive(f(v), v)
		}
	}
	return q
}

func (q coded) transpose(c *call, order []int) encoding {
	return q.mapTensors(c, func(v *value) *value { return transposed(c, v, order) })
}

func (q coded) gather(c *call, indices *value, axis int, t weft.DType) *value {
	n := q.codes.Dim(axis)
	return q.mapTensors(c, func(v *value) *value {
		if v.Dim(axis) != n && !variesAlong(v, axis) {
			return c.Reshaped(v, slices.Replace(v.Dims(), axis, axis+1, slices.Repeat([]length.Int{one}, indices.Rank())...))
		} else if v.Dim(axis) != n {
			v = c.Padded(q.expand(c, v), slices.Replace(v.Dims(), axis, axis+1, n))
		}
		taken := c.Raw(v).Take(withWrapping(c, indicesOf(c, indices), n), axis)
		return c.Padded(taken, slices.Replace(v.Dims(), axis, axis+1, indices.Dims()...))
	}).dequantise(c, t)
}
