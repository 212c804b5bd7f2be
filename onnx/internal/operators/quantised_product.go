package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has the matrix products and convolutions of quantised tensors. Each sums products of
// code - zero in int32, which the compiler does with dot products of bytes, and then scales the sums.

// sums is the int32 result of such a product, with the scale that turns it into floats.
type sums struct {
	*value
	scale *array // float32, which broadcasts to the sums
}

// floats returns what the sums stand for, as float32.
func (s sums) floats(c *call) *array { return c.Raw(s.value).AsType(weft.Float32).Mul(s.scale) }

// requantise returns the sums as bytes, whose scale and zero point are inputs of the call.
func (s sums) requantise(c *call, scale, zero int) *value {
	q, t := perTensor(c, s.value, scale, zero), weft.Uint8
	if floats.check(c, q.scale); q.zero != nil {
		t = byteCodes.check(c, q.zero)
	}
	s.scale = s.scale.Div(as(c.Raw(q.scale), weft.Float32))
	return q.round(c, s.floats(c), t)
}

// scales returns the scale as float32.
func (q coded) scales(c *call) *array {
	floats.check(c, q.scale)
	return as(c.Raw(q.scale), weft.Float32)
}

// Axes of the two operands of a matrix product, along which a scale or a zero point may vary.
const (
	eachRow    = -2
	eachColumn = -1
)

// matrixOperand returns the inputs of the call that are bytes, their scale and their zero point. The scale's index may be
// beyond the inputs. Each is one element, a vector along the axis, or a tensor with a vector for each matrix.
func matrixOperand(c *call, codes, scale, zero, axis int) coded {
	q := coded{codes: c.Value(codes)}
	byteCodes.check(c, q.codes, c.Value(zero))
	align := func(p *value) *value {
		if p == nil || p.Rank() < 2 || layout.Shape(p.Shape()).Size() == 1 {
			return alignParameter(c, p, q.codes, axis, 0)
		}
		want := q.codes.Shape()
		if needMinRank(c, q.codes, 2); axis == eachRow {
			want[len(want)-1] = 1
		} else {
			want[len(want)-2] = 1
		}
		if !slices.Equal(p.Shape(), want) {
			c.Failf(weft.ErrShape, "scales and zero points for %v must have shape %v, not %v", c.Shape(q.codes.Dims()), layout.Shape(want), layout.Shape(p.Shape()))
		}
		return p
	}
	q.scale, q.zero = align(c.Value(scale)), align(c.Value(zero))
	return q
}

// integerMatMul multiplies the steps of two tensors.
func integerMatMul(c *call, a, b coded) *value {
	x, y, dims := factors(c, a.maskedSteps(c), b.steps(c))
	return c.Padded(x.MatMul(y), dims)
}

// maskedSteps is [coded.steps] for the first operand of a product. If it can, it puts the zero
// point in the padding along the depth, since steps that were masked would no longer fit a byte.
func (q coded) maskedSteps(c *call) *value {
	zero, isKnown := dtype.Int(0), true
	if q.zero != nil {
		zero, isKnown = q.zero.Number()
	}
	depth := q.codes.Rank() - 1
	if !isKnown || depth < 0 || !q.codes.Dim(depth).IsVariable() {
		return q.steps(c)
	}
	q.codes = c.Padded(c.Masked(q.codes, zero.Int(), depth), q.codes.Dims())
	return q.steps(c).WithNote(zeroPadded{depth})
}

// scaledMatMul is integerMatMul with the scales, which must not vary along the depth.
func scaledMatMul(c *call, a, b coded) sums {
	product := integerMatMul(c, a, b)
	if variesAlong(a.scale, -1) || variesAlong(b.scale, max(b.codes.Rank()-2, 0)) {
		c.Failf(weft.ErrShape, "the scales vary along the axis that is summed")
	}
	left, right := a.scales(c), b.scales(c)
	// A vector's axis is not in the product.
	if b.codes.Rank() == 1 && left.Rank() > 0 {
		left = left.Squeeze(-1)
	}
	if a.codes.Rank() == 1 && right.Rank() > 0 {
		right = right.Squeeze(max(right.Rank()-2, 0))
	}
	return sums{product, left.Mul(right)}
}

// originalBytes returns the bytes that floats were dequantised from, if a product that sums along some axes can take
// those in their place. The scale must then be a factor of the whole sum, and the sum must fit an int32.
func originalBytes(c *call, v *value, summed ...int) (q coded, ok bool) {
	const mostTerms = math.MaxInt32 / (math.MaxUint8 * math.MaxUint8)
	if q, ok = v.Note.(coded); !ok || !byteCodes.has(q.codes.Type) || q.block > 0 || v.Rank() == 0 {
		return q, false
	}
	terms := int64(1)
	for _, axis := range summed {
		if terms *= c.Capacity(v.Dim(axis)); variesAlong(q.scale, axis) || terms > mostTerms {
			return q, false
		}
	}
	return q, true
}

// encodedMatMul multiplies floats by way of the codes that they were dequantised from. It returns nil if it cannot.
func encodedMatMul(c *call, a, b *value) *value {
	if w, ok := b.Note.(groupedMatrix); ok && w.isTransposed {
		return w.multiply(c, a, nil)
	}
	left, isLeft := originalBytes(c, a, -1)
	right, isRight := originalBytes(c, b, max(b.Rank()-2, 0))
	if !isLeft || !isRight {
		return nil
	}
	s := scaledMatMul(c, left, right)
	return c.Padded(as(s.floats(c), a.Type), s.Dims())
}

func bindMatMulInteger(n *node) convert.Func {
	const noScale = 4
	dropZeroPoints(n, 2, 3)
	return func(c *call) {
		c.ReturnValue(integerMatMul(c, matrixOperand(c, 0, noScale, 2, eachRow), matrixOperand(c, 1, noScale, 3, eachColumn)))
	}
}

func bindQLinearMatMul(n *node) convert.Func {
	dropZeroPoints(n, 2, 5)
	return func(c *call) {
		c.ReturnValue(scaledMatMul(c, matrixOperand(c, 0, 1, 2, eachRow), matrixOperand(c, 3, 4, 5, eachColumn)).requantise(c, 6, 7))
	}
}

// integerConv convolves the steps of an image, which has one zero point, with those of filters.
func (v convolution) integerConv(c *call, image, filters coded, bias *value) *value {
	byteCodes.check(c, image.codes)
	byteCodes.check(c, filters.codes)
	return convert.Of(v.apply(c, c.Array(image.steps(c)), c.Array(filters.steps(c)), c.Array(bias)))
}

// scaledConv is integerConv with the scales. The image has one, and the filters one or one each.
func (v convolution) scaledConv(c *call, image, filters coded, bias *value) sums {
	product := v.integerConv(c, image, filters, bias)
	return sums{product, image.scales(c).Mul(onAxis(filters.scales(c).Reshape(-1), 1, product.Rank()))}
}

// encodedConv gives the result of a Conv by way of the codes that its operands were dequantised from. It reports false if it cannot.
func (v convolution) encodedConv(c *call) bool {
	x, w := c.Value(0), c.Value(1)
	image, isImage := originalBytes(c, x)
	filters, isFilters := originalBytes(c, w, layout.Span(1, max(w.Rank()-1, 0))...)
	if !isImage || !isFilters || image.scale.Rank() > 0 || c.Has(2) && !slices.Equal(c.Value(2).Dims(), []length.Int{w.Dim(0)}) {
		return false
	}
	s := v.scaledConv(c, image, filters, nil)
	y := s.floats(c)
	if c.Has(2) {
		y = y.Add(onAxis(c.In(2), 1, y.Rank()))
	}
	c.ReturnValue(c.Padded(as(y, x.Type), s.Dims()))
	return true
}

func bindConvInteger(n *node) convert.Func {
	v := readConvolution(n)
	dropZeroPoints(n, 2, 3)
	return func(c *call) {
		c.ReturnValue(v.integerConv(c, coded{codes: c.Value(0), zero: c.Single(2)}, perAxis(c, c.Value(1), nil, c.Value(3), 0, 0), nil))
	}
}

func bindQLinearConv(n *node) convert.Func {
	v := readConvolution(n)
	dropZeroPoints(n, 2, 5)
	return func(c *call) {
		needInt32(c, c.Value(8))
		s := v.scaledConv(c, perTensor(c, c.Value(0), 1, 2), perAxis(c, c.Value(3), c.Value(4), c.Value(5), 0, 0), c.Value(8))
		c.ReturnValue(s.requantise(c, 6, 7))
	}
}

// needInt32 checks a bias that is added to the sums, and may be nil.
func needInt32(c *call, bias *value) {
	if bias != nil && bias.Type != weft.Int32 {
		c.Failf(weft.ErrDType, "the bias must be int32, not %v", bias.Type)
	}
}
