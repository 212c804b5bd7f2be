package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

// RankConfig is the options of [Pinv] and [MatrixRank], which take singular values up to a tolerance to be zero.
// A tolerance is a Go number, or an array that broadcasts to the batch. At most one may be set.
type RankConfig struct {
	// RTol is the tolerance as a fraction of the largest singular value. NumPy's pinv also calls it rcond.
	// By default it is max(m, n)·ε, as in the Array API standard, and for Pinv at least 1e-15.
	RTol weft.Operand
	// Tol is the tolerance itself.
	Tol weft.Operand
	// Hermitian takes each matrix to be the symmetric or Hermitian one that has its lower triangle, which is faster.
	Hermitian bool
}

// Pinv returns the Moore-Penrose inverse of matrices of shape (…, m, n), which has the shape (…, n, m).
//
// Its gradient is that among matrices of the same rank. It is finite where singular values repeat.
// It takes the singular values that are dropped to be exactly zero.
func Pinv(a *weft.Array, c ...RankConfig) *weft.Array { return applyWithTolerance(ops.Pinv, a, c) }

// MatrixRank returns how many singular values of each matrix exceed a tolerance, as Int64.
// As in NumPy, an array with fewer than two axes has rank 1 unless it is all zeros.
func MatrixRank(a *weft.Array, c ...RankConfig) *weft.Array {
	return applyWithTolerance(ops.MatrixRank, a, c)
}

func applyWithTolerance(f ops.Family[ops.RankAttrs], a *weft.Array, configs []RankConfig) *weft.Array {
	a, c := configure(f.Name, a, configs)
	op := f.With(ops.RankAttrs{Hermitian: c.Hermitian, Absolute: c.Tol != nil})
	switch {
	case c.Tol != nil && c.RTol != nil:
		return root.Fail(f.Name, fault.New(fault.Argument, "it takes Tol or RTol, but not both"))
	case c.Tol != nil:
		return root.ApplyToOperands(op, a, c.Tol)
	case c.RTol != nil:
		return root.ApplyToOperands(op, a, c.RTol)
	}
	return apply(op, a)
}

// LstsqConfig is the options of [Lstsq].
type LstsqConfig struct {
	// RCond is a Go number. Singular values up to this fraction of the largest count as zero.
	// By default it is max(m, n) times the ε of float64. As in NumPy, a negative one stands for that precision itself.
	RCond weft.Operand
}

// Lstsq returns the x that minimises ‖a·x - b‖ for each column of b. Where several do, it returns the shortest. The
// matrices of a are (…, m, n). As for [Solve], b is a vector only if its shape is (m,), and is otherwise (…, m, k).
//
// The residuals are ‖a·x - b‖² for each column, of shape (…, k), where a vector has k = 1. As in NumPy, they are
// empty unless m > n. NumPy also leaves them out if the rank is below n. Here they are kept, since no shape depends on values.
// The rank is Int32, and s has a's singular values. Those two have the batch of a.
//
// As in NumPy, single precision is computed in double, and the results are rounded. The gradient of x is that of Pinv(a)·b.
func Lstsq(a, b *weft.Array, c ...LstsqConfig) (x, residuals, rank, s *weft.Array) {
	a, config := configure(ops.Lstsq.Name, a, c)
	out := root.ApplySeveral(ops.Lstsq.With(ops.LstsqAttrs{RCond: ops.OptionOf(config.RCond)}), 4, []*weft.Array{a, b})
	return out[0], out[1], out[2], out[3]
}
