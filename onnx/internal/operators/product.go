package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var productOps = []op{
	{Name: "MatMul", Inputs: exactly(2), Bind: plain(func(c *call) { c.ReturnValue(matMul(c, c.Value(0), c.Value(1))) })},
	{Name: "Gemm", Inputs: between(2, 3), Bind: bindGemm, Limits: "on integers, alpha and beta must be whole"},
	{Name: "Einsum", Since: 12, Inputs: atLeast(1), Bind: bindEinsum},
	{Name: "Det", Since: 11, Bind: plain(det)},
}

func matMul(c *call, a, b *value) *value {
	numbers.check(c, a, b)
	if product := encodedMatMul(c, a, b); product != nil {
		return product
	}
	x, y, dims := factors(c, a, b)
	return c.Padded(x.MatMul(y), dims)
}

// scaledProduct returns alpha × a @ b, in the type to compute in. Halves are scaled before they are rounded,
// since alpha may be there to bring the sums into their range.
func scaledProduct(c *call, a, b *value, alpha float64) *value {
	if t := numbers.check(c, a, b); alpha != 1 && t.IsFloat() && t.Size() < 4 {
		x, y, dims := factors(c, a, b)
		return c.Padded(x.MatMulAs(y, weft.Float32).Mul(alpha), dims)
	}
	product := matMul(c, a, b)
	return c.Padded(scaled(c, widened(c.Raw(product)), alpha), product.Dims())
}

// factors returns two tensors as operands for a matrix product, and the lengths of that. Any padding along the depth adds nothing to it.
func factors(c *call, a, b *value) (x, y *array, dims []length.Int) {
	needMinRank(c, a, 1)
	needMinRank(c, b, 1)
	left, right := a.Dims(), b.Dims()
	depthA, depthB := len(left)-1, max(len(right)-2, 0)
	if !c.Equal(left[depthA], right[depthB]) {
		c.Failf(weft.ErrShape, "cannot multiply %v by %v", c.Shape(left), c.Shape(right))
	}
	if left[depthA].IsVariable() != right[depthB].IsVariable() { // it can have only one value, so padding it gains nothing
		length.Require(length.Exact, length.Variables(left[depthA], right[depthB]))
	}
	batchA, batchB := left[:max(depthA-1, 0)], right[:depthB]
	batch := c.BroadcastDims(batchA, batchB)
	rows, columns := left[len(batchA):depthA], right[depthB+1:]
	dims = slices.Concat(batch, rows, columns)
	if isWeights(a) || isWeights(b) {
		c.Costly(dims...)
	}
	if !a.IsPadded() && !b.IsPadded() {
		return c.Raw(a), c.Raw(b), dims
	}
	depth := c.BroadcastDims(left[depthA:], right[depthB:depthB+1])
	if a.Note != (zeroPadded{depthA}) {
		a = c.Padded(c.Masked(a, 0, depthA), left)
	}
	if b.Type.IsFloat() { // its padding may hold NaN
		b = c.Padded(c.Masked(b, 0, depthB), right)
	}
	return c.Fit(a, slices.Concat(batch, rows, depth)), c.Fit(b, slices.Concat(batch, depth, columns)), dims
}

// isWeights reports whether a tensor is a constant, or was dequantised from one.
func isWeights(v *value) bool {
	switch note := v.Note.(type) {
	case coded:
		return isWeights(note.codes)
	case groupedMatrix:
		return true
	}
	return v.Source() == convert.Constants
}

// bindGemm is for alpha × A @ B + beta × C.
func bindGemm(n *node) convert.Func {
	alpha, beta := n.Float("alpha", 1), n.Float("beta", 1)
	flipsA, flipsB := n.Int("transA", 0) != 0, n.Int("transB", 0) != 0
	return func(c *call) {
		a, b, bias := c.Value(0), c.Value(1), c.Value(2)
		t := numbers.check(c, a, b, bias)
		a, b = matrices(c, a, b, flipsA, flipsB)
		product := scaledProduct(c, a, b, alpha)
		y := c.Raw(product)
		if bias != nil && beta != 0 {
			y = y.Add(scaled(c, widened(broadcastInto(c, "C", bias, product.Dims())), beta))
		}
		c.ReturnValue(c.Padded(as(y, t), product.Dims()))
	}
}

// matrices returns the operands of a general matrix product, each transposed or not.
func matrices(c *call, a, b *value, flipsA, flipsB bool) (_, _ *value) {
	if a.Rank() != 2 || b.Rank() != 2 {
		c.Failf(weft.ErrShape, "it takes matrices, not %v and %v", c.Shape(a.Dims()), c.Shape(b.Dims()))
	}
	if flipsA {
		a = c.Derive(transposed(c, a, []int{1, 0}), a)
	}
	if flipsB {
		b = c.Derive(transposed(c, b, []int{1, 0}), b)
	}
	return a, b
}

func det(c *call) {
	t := floats.check(c, c.Value(0))
	c.Return(as(linalg.Det(widened(c.In(0))), t))
}

// scaled multiplies x by alpha or beta. Integers stay exact, so the factor must then be whole.
func scaled(c *call, x *array, factor float64) *array {
	switch {
	case factor == 1:
		return x
	case x.DType().IsFloat():
		return x.Mul(factor)
	case float64(int64(factor)) != factor:
		c.Failf(weft.ErrUnsupported, "a product of integers with the factor %v", factor)
	}
	return x.Mul(c.Runtime().Scalar(x.DType(), dtype.Int(int64(factor)).To(x.DType())))
}
