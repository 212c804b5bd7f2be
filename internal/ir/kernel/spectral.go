package kernel

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// Eigh is the routine that finds A = V·diag(w)·Vᴴ for Hermitian matrices, both of whose triangles it may read.
// Its results are the real w (…, n) in ascending order, the unitary V, and a status: not finite, or else not converged.
// The vectors cost nothing unless they are used.
type Eigh struct{ onMatrices }

// Name implements [Routine].
func (Eigh) Name() string { return "eigh" }

// String implements [Routine].
func (r Eigh) String() string { return r.Name() }

// Results implements [Routine].
func (Eigh) Results(args []*layout.Layout) []*layout.Layout {
	a := args[0]
	return []*layout.Layout{layout.Dense(dtype.RealOf(a.Type), a.Shape[:len(a.Shape)-1]), a, StatusLayout(a)}
}

// SVD is like [Eigh] for A = U·diag(s)·Vᴴ, where A is (…, m, n) and m ≥ n. Its results are s (…, n) in descending
// order, U, Vᴴ and a status. U has m columns if Full is set, and otherwise n.
type SVD struct {
	onMatrices
	Full bool
}

// Name implements [Routine].
func (SVD) Name() string { return "svd" }

// String implements [Routine].
func (r SVD) String() string { return fmt.Sprintf("svd(full=%v)", r.Full) }

// Results implements [Routine].
func (r SVD) Results(args []*layout.Layout) []*layout.Layout {
	a, at := args[0], len(args[0].Shape)-2
	m, n, columns := a.Shape[at], a.Shape[at+1], a.Shape[at+1]
	if r.Full {
		columns = m
	}
	batched := func(t dtype.DType, core ...int) *layout.Layout {
		return layout.Dense(t, slices.Concat(a.Shape[:at], layout.Shape(core)))
	}
	return []*layout.Layout{batched(dtype.RealOf(a.Type), n), batched(a.Type, m, columns), batched(a.Type, n, n), StatusLayout(a)}
}

// Eig is the routine that finds the eigenvalues and right eigenvectors of any real square matrices. Its results are the values
// (…, n, 2) and the vectors (…, n, n, 2), which are complex numbers as pairs, and a Bool (…) that says whether they were found.
// Each vector is a column of length 1. It has no decomposition.
type Eig struct{ onMatrices }

// Name implements [Routine].
func (Eig) Name() string { return "find complex eigenvalues" }

// String implements [Routine].
func (Eig) String() string { return "eig" }

// Results implements [Routine].
func (Eig) Results(args []*layout.Layout) []*layout.Layout {
	a, last := args[0], len(args[0].Shape)-1
	pairs := func(shape layout.Shape) *layout.Layout {
		return layout.Dense(a.Type, slices.Concat(shape, layout.Shape{2}))
	}
	return []*layout.Layout{pairs(a.Shape[:last]), pairs(a.Shape), layout.Dense(dtype.Bool, a.Shape[:last-1])}
}

// Tridiagonal is the routine that finds the eigenvalues and eigenvectors of a real
// symmetric tridiagonal matrix. It is the iterative core of [Eigh].
//
// Its arguments are the diagonal and the off-diagonal, both (…, n); the last element of the
// second is ignored. Its results are the eigenvalues in ascending order, a Bool (…) that says whether
// they were found, and the factors of the eigenvectors that [Halving] describes.
type Tridiagonal struct{}

// Name implements [Routine].
func (Tridiagonal) Name() string { return "find eigenvalues" }

// String implements [Routine].
func (Tridiagonal) String() string { return "tridiagonal_eigh" }

// CoreAxes implements [Routine].
func (Tridiagonal) CoreAxes() int { return 1 }

// Results implements [Routine].
func (Tridiagonal) Results(args []*layout.Layout) []*layout.Layout { return coreResults(args[0], 1) }

// Bidiagonal is like [Tridiagonal] for the singular values of an upper bidiagonal matrix, and is the core
// of [SVD]. The values descend. The factors of the right singular vectors come first, and then those of the left.
type Bidiagonal struct{}

// Name implements [Routine].
func (Bidiagonal) Name() string { return "find singular values" }

// String implements [Routine].
func (Bidiagonal) String() string { return "bidiagonal_svd" }

// CoreAxes implements [Routine].
func (Bidiagonal) CoreAxes() int { return 1 }

// Results implements [Routine].
func (Bidiagonal) Results(args []*layout.Layout) []*layout.Layout { return coreResults(args[0], 2) }

func coreResults(diagonal *layout.Layout, sides int) []*layout.Layout {
	last := len(diagonal.Shape) - 1
	batch, h := diagonal.Shape[:last], Halve(diagonal.Shape[last])
	results := []*layout.Layout{layout.Dense(diagonal.Type, diagonal.Shape), layout.Dense(dtype.Bool, batch)}
	for range sides {
		for level := range h.Levels {
			size := h.Block(level)
			results = append(results, layout.Dense(diagonal.Type, slices.Concat(batch, layout.Shape{h.Padded() / size, size, size})))
		}
	}
	return results
}

// Halving says how divide and conquer cuts up a matrix, and so how [Tridiagonal] and [Bidiagonal]
// return their vectors. They leave a product of block-diagonal factors, one for each level, because
// multiplying those is nearly all of the arithmetic, and a device's own products do it fastest.
//
// The factor of a level has the shape (…, blocks, size, size). For a matrix of order 50:
//
//	level 0: 4 blocks of 13×13
//	level 1: 2 blocks of 26×26
//	level 2: 1 block of 52×52
//
// The vectors are the rows of F₂·F₁·F₀. Rows and columns from 50 on are padding, and hold zeros.
type Halving struct{ Leaf, Levels int }

// Halve returns the halving of a matrix of order n.
func Halve(n int) Halving {
	const largestLeaf = 24 // up to about this, QR iteration is faster than dividing again
	h := Halving{Leaf: max(n, 1), Levels: 1}
	for ; h.Leaf > largestLeaf; h.Levels++ {
		h.Leaf = intmath.CeilDiv(h.Leaf, 2)
	}
	return h
}

// Block returns the order of the blocks at a level.
func (h Halving) Block(level int) int { return h.Leaf << level }

// Padded returns the order of the matrix with its padding.
func (h Halving) Padded() int { return h.Block(h.Levels - 1) }
