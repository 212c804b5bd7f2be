package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// Order chooses a norm, as NumPy's ord does. It is a Go number, [Frobenius], [Nuclear], or nil for the usual norm.
//
//	Order      Of a vector                   Of a matrix
//	nil        as 2                          as Frobenius
//	2          √Σ|x|²                        the largest singular value
//	-2         as p                          the smallest
//	1          Σ|x|                          the greatest Σ|x| of a column
//	-1         as p                          the least
//	+Inf       the greatest |x|              the greatest Σ|x| of a row
//	-Inf       the least                     the least
//	0          how many elements are not 0
//	p          (Σ|x|ᵖ) to the power 1/p
type Order = any

// The norms of matrices that have names.
const (
	Frobenius = "fro" // √Σ|x|²
	Nuclear   = "nuc" // the sum of the singular values
)

// NormConfig is the options of [Norm], [VectorNorm] and [MatrixNorm].
type NormConfig struct {
	// Order chooses the norm.
	Order Order
	// Axes lists the axes of each vector, or the rows and then the columns of each matrix.
	Axes []int
	// KeepDims leaves those axes in the result, with length 1.
	KeepDims bool
}

// VectorNorm returns the norm of the elements along any axes, and by default of all of x. The
// result is real. It overflows or underflows only if the norm does, and NaN is no error.
func VectorNorm(x *weft.Array, c ...NormConfig) *weft.Array {
	return norm("vector_norm", ops.OfVectors, x, c)
}

// MatrixNorm returns the norm of each matrix, whose axes are by default the last two.
// The orders that need singular values have the types, the errors and the devices of [SVDVals].
func MatrixNorm(x *weft.Array, c ...NormConfig) *weft.Array {
	return norm("matrix_norm", ops.OfMatrices, x, c)
}

// Norm is NumPy's norm: [VectorNorm] along one axis, and [MatrixNorm] along two. By default
// it takes all the axes of x. There may be any number of those if no order is given.
func Norm(x *weft.Array, c ...NormConfig) *weft.Array { return norm("norm", ops.OfEither, x, c) }

func norm(function string, kind ops.NormKind, x *weft.Array, configs []NormConfig) *weft.Array {
	x, c := configure(function, x, configs)
	over := ops.ReduceAttrs{Axes: c.Axes, KeepDims: c.KeepDims}
	return apply(ops.Norm.With(ops.AnyNormAttrs{ReduceAttrs: over, Order: ops.OrderOf(c.Order), Kind: kind}), x)
}

// CondConfig is the options of [Cond].
type CondConfig struct {
	// Order chooses the norm of matrices. By default it is 2.
	Order Order
}

// Cond returns the condition number ‖a‖·‖a⁻¹‖ of each matrix, which is +Inf for a singular one.
// For the orders 2 and -2 it is a ratio of singular values. Any other needs square matrices.
func Cond(a *weft.Array, c ...CondConfig) *weft.Array {
	a, config := configure(ops.ConditionNumber.Name, a, c)
	return apply(ops.ConditionNumber.With(ops.OrderOf(config.Order)), a)
}
