package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// Solve returns the x for which a·x = b, by LU with partial pivoting. The matrices of a are (..., n, n). As in
// NumPy 2, b is a vector only if its shape is (n,), and is otherwise a stack of matrices (..., n, k).
// A matrix that is broadcast over several right-hand sides is factorised once.
//
// The residual ‖b - a·x‖ is a small multiple of ε·‖a‖·‖x‖, however ill-conditioned a is.
// It fails with [ErrSingular] or [ErrNotFinite].
func Solve(a, b *weft.Array) *weft.Array { return apply(ops.Solve, a, b) }

// TriangularConfig holds the options of [SolveTriangular]. Its zero value gives SciPy's defaults.
type TriangularConfig struct {
	// Lower reads the lower triangle of the matrix, and not the upper one.
	Lower bool
	// UnitDiagonal takes the diagonal to be 1, and does not read it.
	UnitDiagonal bool
	// Transpose solves with the transpose of the triangle, and Conjugate with its complex conjugate. Both together are the adjoint.
	Transpose, Conjugate bool
}

// SolveTriangular is [Solve] for triangular matrices, which need no factorising. The other triangle
// may hold anything, and its gradient is 0. A 0 on the diagonal is [ErrSingular].
func SolveTriangular(a, b *weft.Array, config ...TriangularConfig) *weft.Array {
	a, c := configure("solve_triangular", a, config)
	return apply(ops.SolveTriangular.With(ops.TriangularAttrs{Lower: c.Lower, Unit: c.UnitDiagonal, Transpose: c.Transpose, Conjugate: c.Conjugate}), a, b)
}

// Inv returns the inverse of each matrix. To multiply by one, [Solve] is faster and more accurate.
// It fails with [ErrSingular] or [ErrNotFinite].
func Inv(a *weft.Array) *weft.Array { return apply(ops.Inv, a) }

// Det returns the determinant of each matrix. That of a singular matrix is 0, and that of an empty one is 1.
// It overflows or underflows only if the result is out of range, which [SLogDet] avoids. It fails with [ErrNotFinite].
func Det(a *weft.Array) *weft.Array { return apply(ops.Det, a) }

// SLogDet returns each determinant as sign × exp(logAbsDet). The sign is ±1, or a complex number of
// magnitude 1. A singular matrix gives 0 and -Inf, and a gradient of NaN. It fails with [ErrNotFinite].
func SLogDet(a *weft.Array) (sign, logAbsDet *weft.Array) {
	out := root.ApplySeveral(ops.SLogDet.With(struct{}{}), 2, []*weft.Array{a})
	return out[0], out[1]
}

// CholeskyConfig holds the options of [Cholesky].
type CholeskyConfig struct {
	// Upper reads the upper triangle instead, and returns the upper triangular u for which uᴴ·u = a.
	Upper bool
}

// Cholesky returns the lower triangular l for which l·lᴴ = a, for symmetric or Hermitian matrices. It reads
// only their lower triangles, so the gradient above the diagonal is 0. It fails with [ErrNotPositiveDefinite] or [ErrNotFinite].
func Cholesky(a *weft.Array, config ...CholeskyConfig) *weft.Array {
	a, c := configure("cholesky", a, config)
	return apply(ops.Cholesky.With(ops.CholeskyAttrs(c)), a)
}

// MatrixPower raises each square matrix to a whole power, by repeated squaring. The power 0 gives the identity.
// A negative one starts from [Inv], and has its types and errors. Otherwise the result has a's type, as a product would.
func MatrixPower(a *weft.Array, power int) *weft.Array { return apply(ops.MatrixPower.With(power), a) }
