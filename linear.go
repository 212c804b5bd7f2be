package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/layout"
)

// MatMul returns the matrix product of x and y, as NumPy's @ does. Leading axes
// broadcast. A vector on the left is a row, and one on the right a column.
func (x *Array) MatMul(y *Array) *Array { return apply(ops.MatMul, x, y) }

// MatMulAs is [Array.MatMul] with the products summed in type t, which the result has too. It is
// numpy.matmul(x, y, dtype=t): for example, bytes into [Int32], or halves into [Float32]. The operands
// are not stored as t, and a CPU uses its instructions for narrow products. A t of a lower kind than
// an operand, in the order bool, unsigned, signed, float, is [ErrDType].
func (x *Array) MatMulAs(y *Array, t DType) *Array { return apply(ops.MatMulAs.With(t), x, y) }

// VecDot returns the dot products of the vectors along an axis of x and of y. The other axes broadcast.
func (x *Array) VecDot(y *Array, axis int) *Array {
	return apply(ops.VecDot.With(ops.AxisAttrs{Axis: axis}), x, y)
}

// Cross returns the cross products of the vectors along an axis of x and of y, which must have length 3.
// The other axes broadcast, and the result has its vectors along the same axis.
func (x *Array) Cross(y *Array, axis int) *Array {
	return apply(ops.Cross.With(ops.AxisAttrs{Axis: axis}), x, y)
}

// Outer returns the matrix of the products of each element of x with each of y, in row-major order.
func (x *Array) Outer(y *Array) *Array { return apply(ops.Outer, x, y) }

// Kron returns the Kronecker product. It has a block for each element of x, which is y times that element.
func (x *Array) Kron(y *Array) *Array { return apply(ops.Kron, x, y) }

// TensorDot sums the products of x and y over pairs of axes. The result has the
// other axes of x, and then those of y.
func (x *Array) TensorDot(y *Array, xAxes, yAxes []int) *Array {
	return apply(ops.TensorDot.With(ops.TensorDotAttrs{Left: xAxes, Right: yAxes}), x, y)
}

// Einsum sums products of the arrays by subscripts such as "bij,bjk->bik", as
// numpy.einsum does, with "..." and implicit outputs. It multiplies two arrays
// at a time, choosing the pair with the smallest product, and takes up to 64.
func Einsum(subscripts string, arrays ...*Array) *Array {
	return applyToAll(ops.Einsum.With(subscripts), arrays)
}

// Tril returns each matrix of x with zeros above its k-th diagonal. The main one
// is 0, and those above it are positive.
func (x *Array) Tril(k int) *Array { return apply(ops.Tril.With(ops.DiagonalAttrs{Offset: k}), x) }

// Triu returns each matrix of x with zeros below its k-th diagonal.
func (x *Array) Triu(k int) *Array { return apply(ops.Triu.With(ops.DiagonalAttrs{Offset: k}), x) }

// Diagonal returns the view of the k-th diagonal of each matrix of x.
func (x *Array) Diagonal(k int) *Array {
	return x.view("diagonal", func(s layout.Shape) (*layout.View, error) { return layout.Diagonal(s, k) })
}

// Trace returns the sum of the k-th diagonal of each matrix of x.
func (x *Array) Trace(k int) *Array {
	diagonal := x.Diagonal(k)
	defer diagonal.Free()
	return diagonal.Sum(-1)
}

// Diag is numpy.diag. For a vector it returns the square matrix that has x on its
// k-th diagonal and zeros elsewhere. For a matrix it is [Array.Diagonal].
func (x *Array) Diag(k int) *Array {
	if x.Rank() == 2 {
		return x.Diagonal(k)
	}
	return apply(ops.Diag.With(ops.DiagonalAttrs{Offset: k}), x)
}

// Norm returns the square root of the sum of squares, along the axes or over all.
// That is the length of a vector, and the Frobenius norm of a matrix. Integers and
// bools give float64. Its gradient is NaN where the norm is 0.
func (x *Array) Norm(axes ...int) *Array {
	return x.VectorNorm(2, along(axes))
}

// VectorNorm is [Array.Norm] for any order p: the sum of |x|ᵖ, to the power 1/p.
// Order +Inf gives the greatest magnitude, -Inf the least, and 0 the number of
// elements that are not zero. It overflows or underflows only if the result does.
func (x *Array) VectorNorm(p float64, c ReduceConfig) *Array {
	return x.reduceWith(ops.VectorNorm.With(ops.NormAttrs{ReduceAttrs: c.attrs(), Order: p}), c)
}

// MatrixNorm returns a norm of the matrices whose rows and columns are the two axes
// in c. Order 1 gives the greatest sum of magnitudes down a column, and +Inf the
// greatest along a row. Orders -1 and -Inf give the least. Any other is [ErrUnsupported].
func (x *Array) MatrixNorm(p float64, c ReduceConfig) *Array {
	return x.reduceWith(ops.MatrixNorm.With(ops.NormAttrs{ReduceAttrs: c.attrs(), Order: p}), c)
}
