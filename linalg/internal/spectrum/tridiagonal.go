package spectrum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/lapack"
)

// A symmetric tridiagonal matrix is two halves, and a term of rank one that joins them:
//
//	┌ a b     ┐   ┌ a  b          ┐       ┌ 0 ┐
//	│ b c β   │ = │ b c-β         │ + β · │ 1 │ · [0 1 1 0]
//	│   β d e │   │        d-β  e │       │ 1 │
//	└     e f ┘   └         e   f ┘       └ 0 ┘
//
// A negative β has its sign moved to the vector's second 1. In the basis of the halves' eigenvectors,
// that is D + z·zᵀ. D has their eigenvalues, and z the last elements of the first half's vectors and the first
// elements of the second's, times √|β|.

func tridiagonalValues(p *problem) bool {
	copy(p.values, p.diagonal)
	return routines.Dsterf(len(p.values), p.values, p.offDiagonal)
}

func tridiagonalLeaf(b block, scratch []float64) bool {
	n, values := b.end-b.start, b.values[b.start:b.end]
	copy(values, b.diagonal[b.start:])
	if b.start > 0 {
		values[0] -= math.Abs(b.offDiagonal[b.start-1])
	}
	values[n-1] -= math.Abs(b.offDiagonal[b.end-1])

	vectors, work := identity(n, scratch)
	if !routines.Dsteqr(lapack.EVTridiag, n, values, b.offDiagonal[b.start:b.end-1], vectors, n, work) {
		return false
	}
	copy(b.first[b.start:], vectors[:n])
	copy(b.last[b.start:], vectors[(n-1)*n:])
	b.storeColumns(b.right, vectors)
	return true
}

func tridiagonalMerge(b block, middle int) *rankOne {
	joint := b.offDiagonal[middle-1]
	m := &rankOne{d: slices.Clone(b.values[b.start:b.end]), z: slices.Concat(b.last[b.start:middle], b.first[middle:b.end])}
	m.unit = unitFor(max(largestOf(m.d), math.Abs(joint)))
	root := math.Sqrt(math.Abs(joint) / m.unit)
	scale(m.d, 1/m.unit)
	scale(m.z[:middle-b.start], root)
	scale(m.z[middle-b.start:], math.Copysign(root, joint))

	for _, i := range m.positions(ascending) {
		if math.Abs(m.z[i])*root > negligible { // about the norm of row i of z·zᵀ
			m.keep(i)
		}
	}
	return m
}
