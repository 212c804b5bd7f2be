package spectrum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
)

// An upper bidiagonal matrix is two halves, and one row that joins them:
//
//	┌ a b     ┐   ┌ a b     ┐   ┌ 0 ┐
//	│   α β   │ = │   0     │ + │ 1 │ · [0 α β 0]
//	│     c d │   │     c d │   │ 0 │
//	└       e ┘   └       e ┘   └ 0 ┘
//
// So each block but the last has a last row of zeros. Its last singular value is then exactly 0, and the left vector for
// that is the row's own unit vector. In the bases of the halves' singular vectors, the matrix is the diagonal D
// of their singular values, but with a dense row z where the first half has that 0. The squares of its singular values are
// the eigenvalues of D² + z·zᵀ.

func bidiagonalValues(p *problem) bool {
	copy(p.values, p.diagonal)
	return routines.Dbdsqr(blas.Upper, len(p.values), 0, 0, 0, p.values, p.offDiagonal, nil, 1, nil, 1, nil, 1, p.scratch)
}

func bidiagonalLeaf(b block, scratch []float64) bool {
	n, values, above := b.end-b.start, b.values[b.start:b.end], b.offDiagonal[b.start:b.end-1]
	copy(values, b.diagonal[b.start:])
	left, scratch := identity(n, scratch)
	right, work := identity(n, scratch) // its rows are the vectors
	rows := n
	if b.end < len(b.diagonal) {
		rows, values[n-1] = n-1, 0
		clearLastColumn(values[:rows], above, right)
	}
	if !routines.Dbdsqr(blas.Upper, rows, n, rows, 0, values, above, right, n, left, n, nil, 1, work) {
		return false
	}
	for i := range n {
		b.first[b.start+i], b.last[b.start+i] = right[i*n], right[i*n+n-1]
		b.storeVector(b.right, i, 0, right[i*n:][:n])
	}
	b.storeColumns(b.left, left)
	return true
}

// clearLastColumn rotates the columns of a bidiagonal matrix that has one column more than it has rows, until the last is
// zero. Each rotation moves that column's one element up by a row. The rows of vectors are rotated in the same way.
func clearLastColumn(diagonal, above, vectors []float64) {
	last := len(diagonal)
	stray, lastVector := above[last-1], vectors[last*(last+1):]
	for i := last - 1; i >= 0; i-- {
		var c, s float64
		if c, s, diagonal[i] = routines.Dlartg(diagonal[i], stray); i > 0 {
			stray, above[i-1] = -s*above[i-1], c*above[i-1]
		}
		for j, vector := 0, vectors[i*(last+1):]; j <= last; j++ {
			vector[j], lastVector[j] = c*vector[j]+s*lastVector[j], c*lastVector[j]-s*vector[j]
		}
	}
}

func bidiagonalMerge(b block, middle int) *rankOne {
	alpha, beta := b.diagonal[middle-1], b.offDiagonal[middle-1]
	m := &rankOne{d: slices.Clone(b.values[b.start:b.end]), z: slices.Concat(b.last[b.start:middle], b.first[middle:b.end]), squared: true}
	m.unit = unitFor(max(largestOf(m.d), math.Abs(alpha), math.Abs(beta)))
	scale(m.d, 1/m.unit)
	scale(m.z[:middle-b.start], alpha/m.unit)
	scale(m.z[middle-b.start:], beta/m.unit)

	dense := middle - b.start - 1
	for _, i := range m.positions(ascending) {
		switch {
		case i == dense || math.Abs(m.z[i]) <= negligible:
		case m.d[i] <= negligible: // column i is little more than its z, which can join that of the dense row's own column
			r := m.rotationInto(i, dense)
			r.rightOnly = true
			m.d[i] *= r.cos
			m.rotate(r)
		default:
			m.keep(i)
		}
	}
	// The dense row cannot be left out unless it is empty, so its own column must have some weight.
	const leastWeight = 0x1p-80
	if len(m.kept) > 0 || m.z[dense] != 0 {
		m.z[dense] = math.Copysign(max(math.Abs(m.z[dense]), leastWeight), m.z[dense])
		m.kept = slices.Insert(m.kept, 0, dense)
	}
	return m
}
