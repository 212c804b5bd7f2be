package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has the simplest layers of neural networks. Package nn documents them, and those of
// the files activations.go, normalise.go, recurrent.go and losses.go.

// Linear is x @ weightᵀ + bias, where the bias is optional.
var Linear = defineWith("linear", weakOwn, func(b builder, in []node, g Given) node {
	t := commonType(in...)
	in = g.operands(b.castAll(computeType(t), b.castAll(t, in...)...))
	x, weight, bias := in[0], in[1], in[2]
	if len(weight.Shape) != 2 {
		refuse(fault.Shape, "the weight must have the axes (outputs, inputs), but has shape %v", weight.Shape)
	}
	if len(x.Shape) == 0 || x.Shape[len(x.Shape)-1] != weight.Shape[1] {
		refuse(fault.Shape, "the weight %v takes %d features along the last axis, but the input has shape %v", weight.Shape, weight.Shape[1], x.Shape)
	}
	needShape("bias", bias, weight.Shape[:1], "one element for each output")
	return b.Cast(b.linear(x, weight, bias), t)
})

// linear is Linear for operands that fit, and have one type. All the leading axes of x are
// rows of one product, so the weight's gradient is one product too.
func (b builder) linear(x, weight, bias node) node {
	rank := len(x.Shape)
	y := b.contract([]node{x, weight}, [][]int{layout.Span(0, rank), {rank, rank - 1}}, append(layout.Span(0, rank-1), rank))
	if bias != nil {
		y = b.elementwise(kernel.Add, y, bias)
	}
	return y
}

// needShape refuses an operand that has another shape. One that was not given passes.
func needShape(name string, x node, shape layout.Shape, meaning string) {
	if x != nil && !slices.Equal(x.Shape, shape) {
		refuse(fault.Shape, "the %s must have shape %v, with %s, but has shape %v", name, shape, meaning, x.Shape)
	}
}

// widened converts a layer's operands to the type to compute in, and puts nil for those that were not
// given. The first is the input, which must be a float.
func (b builder) widened(in []node, g Given) []node {
	if !in[0].Type.IsFloat() {
		refuse(fault.DType, "the input must be a float, not %v", in[0].Type)
	}
	floats := slices.DeleteFunc(slices.Clone(in), func(x node) bool { return !x.Type.IsFloat() })
	return g.operands(b.castAll(computeType(commonType(floats...)), in...))
}

// Embedding takes the rows of its second operand that the first names. Its attribute is the row that gets no gradient.
var Embedding = defineWith("embedding", weakOwn, func(b builder, in []node, padding Option) node {
	table := in[1]
	if len(table.Shape) != 2 {
		refuse(fault.Shape, "the weight must have the axes (rows, features), but has shape %v", table.Shape)
	}
	rows := table.Shape[0]
	if rows == 0 && in[0].Shape.Size() > 0 {
		refuse(fault.Index, "the weight of shape %v has no rows", table.Shape)
	}
	indices := b.providedBelow(b.asIndices(in[0]), rows, fault.NoSuchRow)
	y := b.take(table, indices)
	if padding == (Option{}) {
		return y
	}
	row := must(padding.Or("PaddingIndex", dtype.Int(0))).Float()
	if row < -float64(rows) || row >= float64(rows) {
		refuse(fault.Index, "PaddingIndex is %v, but the weight has %d rows", padding.Number, rows)
	} else if row < 0 {
		row += float64(rows)
	}
	isPadding := b.expandDims(b.equals(indices, row), []int{-1})
	return b.derivedAs(y, b.elementwise(kernel.Select, isPadding, b.constLike(y, 0), y))
})

// Dropout zeroes each element of its first operand with some probability, and scales up the others.
// The second is a key, which a probability of 0 does not need.
var Dropout = defineWith("dropout", weakOwn, func(b builder, in []node, p float64) node {
	x := b.widened(in[:1], nil)[0]
	if needFraction("the probability", p) == 0 {
		return in[0]
	}
	if checkKey(in[1]); p == 1 {
		return b.full(dtype.Scalar{Type: in[0].Type}, x.Shape)
	}
	kept := b.below(b.unitInterval(draw{in[1], dtype.Float32, x.Shape}), 1-p)
	return b.Cast(b.where(kept, b.times(x, 1/(1-p)), b.constLike(x, 0)), in[0].Type)
})
