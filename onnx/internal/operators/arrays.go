package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// This file has the small steps on arrays that many ops share.

// as returns x with some type. If it has that already, it adds nothing to the graph.
func as(x *array, t weft.DType) *array {
	if x.DType() == t {
		return x
	}
	return x.AsType(t)
}

// widened returns x in the type to compute in, for an op of several steps that should round only once.
func widened(x *array) *array {
	if x != nil && dtype.IsHalf(x.DType()) {
		return x.AsType(weft.Float32)
	}
	return x
}

// onAxis returns a vector as an array that broadcasts along one of some axes.
func onAxis(vector *array, axis, rank int) *array {
	return vector.ExpandDims(layout.Span(1, rank-1-axis)...)
}

// column returns x[..., i].
func column(x *array, i int) *array { return x.Slice(weft.Ellipsis(), weft.At(i)) }

// mergeTerms merges some arrays from left to right.
func mergeTerms(terms []*array, merge func(*array, weft.Operand) *array) *array {
	total := terms[0]
	for _, term := range terms[1:] {
		total = merge(total, term)
	}
	return total
}

// arraysOf returns some tensors as arrays without padding.
func arraysOf(c *call, values []*value) (arrays []*array) {
	for _, v := range values {
		arrays = append(arrays, c.Array(v))
	}
	return arrays
}
