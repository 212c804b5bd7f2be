package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// MatMul multiplies stacks of matrices. A vector on the left is a row and one
// on the right a column, and neither leaves an axis in the result.
var MatMul = define("matmul", weakPromoted, func(b builder, in []node) node { return b.matmul(in[0], in[1], commonType(in...)) })

// MatMulAs is MatMul of operands that are first cast to a type. As in NumPy, that must not be of a lower kind.
var MatMulAs = defineWith("matmul", weakOwn, func(b builder, in []node, t dtype.DType) node {
	kind := func(t dtype.DType) int {
		return slices.Index([]bool{t == dtype.Bool, t.IsUnsigned(), t.IsSigned(), t.IsFloat(), t.IsComplex()}, true)
	}
	for _, x := range in {
		if kind(x.Type) > kind(validType(t)) {
			refuse(fault.DType, "cannot sum products of %v in %v; cast the operand first if that is meant", x.Type, t)
		}
	}
	return b.matmul(in[0], in[1], t)
})

func (b builder) matmul(left, right node, t dtype.DType) node {
	mismatch := func(why string) {
		refuse(fault.Shape, "cannot multiply shapes %v and %v: %s", left.Shape, right.Shape, why)
	}
	if len(left.Shape) == 0 || len(right.Shape) == 0 {
		mismatch("each needs at least one axis")
	}
	x, y := b.Cast(b.Cast(left, t), computeType(t)), b.Cast(b.Cast(right, t), computeType(t))
	var added []int
	if len(x.Shape) == 1 {
		x, added = b.expandDims(x, []int{0}), append(added, -2)
	}
	if len(y.Shape) == 1 {
		y, added = b.expandDims(y, []int{1}), append(added, -1)
	}
	i, j := len(x.Shape)-2, len(y.Shape)-2
	if x.Shape[i+1] != y.Shape[j] {
		mismatch("the inner lengths differ")
	}
	batch, err := layout.Broadcast(x.Shape[:i], y.Shape[:j])
	if err != nil {
		mismatch("the leading axes do not broadcast")
	}
	check(slices.Concat(batch, x.Shape[i:i+1], y.Shape[j+1:]).Check())
	product := b.MatMul(b.Broadcast(x, slices.Concat(batch, x.Shape[i:])), b.Broadcast(y, slices.Concat(batch, y.Shape[j:])))
	if added != nil {
		product = b.View(product, must(layout.Squeeze(product.Shape, added)))
	}
	return b.Cast(product, t)
}

// VecDot sums the products of its operands along an axis of their common shape. The first is conjugated.
var VecDot = defineWith("vecdot", weakPromoted, func(b builder, in []node, a AxisAttrs) node {
	t, x, y := commonType(in...), in[0], in[1]
	i, j := must(layout.Axis(a.Axis, len(x.Shape))), must(layout.Axis(a.Axis, len(y.Shape)))
	if x.Shape[i] != y.Shape[j] {
		refuse(fault.Shape, "shapes %v and %v differ along axis %d", x.Shape, y.Shape, a.Axis)
	}
	terms := b.elementwise(kernel.Mul, b.castAll(computeType(t), b.castAll(t, b.Conj(b.toEnd(x, i)), b.toEnd(y, j))...)...)
	return b.Cast(b.fold(kernel.Add, terms, []int{len(terms.Shape) - 1}), t)
})

// DiagonalAttrs names a diagonal. The main one is 0, and those above it are positive.
type DiagonalAttrs struct{ Offset int }

// Tril and Triu zero what is above, or below, a diagonal of each matrix.
var (
	Tril = triangle("tril", 1, 0)
	Triu = triangle("triu", 0, 1)
)

// triangle defines Tril or Triu. Of row + offset and column, it keeps the elements where
// the one numbered left is at most the one numbered right.
func triangle(name string, left, right int) Family[DiagonalAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a DiagonalAttrs) node {
		x := in[0]
		if len(x.Shape) == 1 { // as NumPy does
			x = b.Broadcast(x, layout.Shape{x.Shape[0], x.Shape[0]})
		}
		if len(x.Shape) < 2 {
			refuse(fault.Shape, "shape %v is not that of a matrix", x.Shape)
		}
		check(x.Shape.Check())
		rows, columns := x.Shape[len(x.Shape)-2], x.Shape[len(x.Shape)-1]
		t := indexType(rows + columns)
		diagonal := b.Const(dtype.Int(int64(min(max(a.Offset, -rows), columns))).To(t))
		sides := [2]node{b.expandDims(b.Map(kernel.Add, b.Iota(t, rows), diagonal), []int{1}), b.Iota(t, columns)}
		return b.elementwise(kernel.Select, b.elementwise(kernel.Le, sides[left], sides[right]), x, b.constLike(x, 0))
	})
}

// Diag is the square matrix that has its operand, a vector, on a diagonal and zeros elsewhere.
var Diag = defineWith("diag", weakOwn, func(b builder, in []node, a DiagonalAttrs) node {
	x, k := in[0], max(a.Offset, -math.MaxInt)
	if len(x.Shape) != 1 {
		refuse(fault.Shape, "shape %v is not that of a vector or a matrix", x.Shape)
	}
	// Every row is x, padded so that its elements are in their columns. Then all but the diagonal is zeroed.
	row := b.step(Pad.With(PadAttrs{Widths: [][2]int{{max(k, 0), max(-k, 0)}}}), x, 0)
	rows := b.step(Full.With(layout.Shape{row.Shape[0], row.Shape[0]}), row)
	return b.step(Triu.With(a), b.step(Tril.With(a), rows))
})
