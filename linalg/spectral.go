package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	_ "github.com/weft/weft/linalg/internal/spectrum" // provides the CPU's iterative cores
)

// EighConfig is the options of [Eigh] and [EigvalsH].
type EighConfig struct {
	// Upper reads the upper triangle, and not the lower. It is NumPy's UPLO="U".
	Upper bool
}

// Eigh returns the eigenvalues and eigenvectors of symmetric or Hermitian matrices: a = vectors·diag(values)·vectorsᴴ.
// It reads one triangle of a, and the real part of the diagonal.
//
// The values are real, and ascend. Column j of vectors has length 1, and belongs to value j. Its sign or
// phase is arbitrary, and may differ from NumPy's. Each value is within a few n·ε of the largest magnitude among them.
//
// A function of the values alone has a finite gradient even where they repeat. The vectors' gradient grows as
// two values approach each other. Where they are equal, it is right for a function of the space that their
// vectors span. It is right only for a function that does not depend on a complex vector's phase.
//
// Only a CPU has the iteration that Eigh needs. On another device it is [weft.ErrUnsupported].
func Eigh(a *weft.Array, c ...EighConfig) (values, vectors *weft.Array) {
	a, config := configure(ops.Eigh.Name, a, c)
	out := root.ApplySeveral(ops.Eigh.With(ops.EighAttrs(config)), 2, []*weft.Array{a})
	return out[0], out[1]
}

// EigvalsH returns the values of [Eigh], and skips the work for the vectors.
func EigvalsH(a *weft.Array, c ...EighConfig) *weft.Array {
	a, config := configure(ops.EigvalsH.Name, a, c)
	return apply(ops.EigvalsH.With(ops.EighAttrs(config)), a)
}

// Eig returns the eigenvalues and right eigenvectors of any real square matrices: a·vectors = vectors·diag(values).
// For a symmetric matrix, [Eigh] is much faster and more accurate. A complex matrix, or one of order over 4,096, is [weft.ErrUnsupported].
//
// Both results are complex, as the Array API standard has it, even where NumPy's would be real. The values are in no
// order, but conjugates are neighbours. Column j of vectors has length 1, and belongs to value j.
//
// The gradient needs independent vectors, and that of the vectors needs distinct values too.
// What Eigh says of phases and devices holds here. A cancelled call first finishes the matrices that it has begun.
func Eig(a *weft.Array) (values, vectors *weft.Array) {
	out := root.ApplySeveral(ops.Eig.With(struct{}{}), 2, []*weft.Array{a})
	return out[0], out[1]
}

// Eigvals returns the values of [Eig], and skips the work for the vectors.
func Eigvals(a *weft.Array) *weft.Array { return apply(ops.Eigvals, a) }

// SVDConfig is the options of [SVD].
type SVDConfig struct {
	// Reduced leaves out the vectors that have no singular value. It is NumPy's full_matrices=False.
	Reduced bool
	// Hermitian takes each matrix to be the symmetric or Hermitian one that has its lower triangle.
	Hermitian bool
}

// SVD returns the singular value decomposition of matrices of shape (…, m, n): a = u·diag(s)·vh.
//
// The k = min(m, n) values s are real, and descend. The columns of u and the rows of vh are orthonormal. Their shapes are
// (…, m, m) and (…, n, n), or (…, m, k) and (…, k, n) if Reduced is set, which is much faster for a long matrix.
//
// What [Eigh] says of signs, accuracy, gradients and devices holds here too.
func SVD(a *weft.Array, c ...SVDConfig) (u, s, vh *weft.Array) {
	a, config := configure(ops.SVD.Name, a, c)
	out := root.ApplySeveral(ops.SVD.With(ops.SVDAttrs(config)), 3, []*weft.Array{a})
	return out[0], out[1], out[2]
}

// SVDVals returns the singular values of [SVD], and skips the work for the vectors.
func SVDVals(a *weft.Array) *weft.Array { return apply(ops.SVDVals, a) }
