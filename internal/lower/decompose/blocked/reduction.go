package blocked

import (
	"github.com/weft/weft/internal/sys/intmath"
)

// The two reductions reflect from both sides, so each reflector depends on the product of the whole matrix with the one before.
// They take a column at a time. Inside a stage a reflector is zero where the matrix is finished, so that part is never read again.

// reductionStages cuts the first n-1 of n columns into stages.
func reductionStages(n int) (all []stage) {
	const mostStages, leastWidth = 8, 64
	width := intmath.RoundUp(max(intmath.CeilDiv(n, mostStages), leastWidth), 16) // so that rows stay whole vectors
	for start := 0; start < n-1; start += width {
		all = append(all, stage{start, min(width, n-1-start), 1})
	}
	return all
}

// tridiagonalise returns the real tridiagonal matrix Qᴴ·A·Q for a Hermitian A, as LAPACK's sytd2 and hetd2 do.
// Its two diagonals are columns of n elements.
func (b builder) tridiagonalise(a node) (diagonal, offDiagonal node, q reflectors) {
	n, rest := rows(a), a
	var d, e, tau, v []piece
	for _, s := range reductionStages(n) {
		out := b.run(loop{steps: s.blocks, carries: []node{rest}}, builder.tridiagonalStep)
		rest = b.submatrix(out[0], s.blocks, s.blocks, n-s.end(), n-s.end())
		d, e = append(d, b.stacked(out[1], s.start, 0)), append(e, b.stacked(out[2], s.start, 0))
		// Reflector j has its 1 in row j+1. So it is stored as number j+1, after one that is the identity.
		tau, v = append(tau, b.stacked(out[3], s.start+1, 0)), append(v, b.stacked(out[4], s.start+1, s.start))
	}
	last := b.Real(rest)
	return b.collect(last, n, 1, append(d, piece{last, n - 1, 0})), b.collect(last, n, 1, e), b.collectReflectors(a, n, n, v, tau)
}

// tridiagonalStep makes column j zero below the subdiagonal, and row j likewise. With H = I - τ·v·vᴴ,
//
//	Hᴴ·A·H = A - v·wᴴ - w·vᴴ,  where w = p - ½·τ·(pᴴ·v)·v and p = τ·A·v.
func (b builder) tridiagonalStep(j node, carries, _ []node) []node {
	a := carries[0]
	x := b.Conj(b.window(a, rowAxis, j, 1))
	v, tau, beta := b.reflector(x, b.add(j, b.number(j.Type, 1)))
	p := b.mul(tau, b.transposed(b.rowDots(a, v)))
	half := b.div(b.mul(tau, b.rowDots(b.Conj(p), v)), b.number(a.Type, 2))
	w := b.subProduct(p, half, v)
	a = b.subProduct(b.subProduct(a, b.transposed(v), b.Conj(w)), b.transposed(w), b.Conj(v))
	return []node{a, b.Real(b.window(x, columnAxis, j, 1)), b.Real(beta), tau, v}
}

// bidiagonalise returns the real upper bidiagonal matrix Qᴴ·A·P, as LAPACK's gebd2 does. A has at least as many rows as columns.
func (b builder) bidiagonalise(a node) (diagonal, offDiagonal node, q, p reflectors) {
	m, n, rest := rows(a), columns(a), b.transposed(a)
	var d, e, leftTau, u, rightTau, v []piece
	for _, s := range reductionStages(n) {
		out := b.run(loop{steps: s.blocks, carries: []node{rest}}, builder.bidiagonalStep)
		rest = b.submatrix(out[0], s.blocks, s.blocks, n-s.end(), m-s.end())
		d, e = append(d, b.stacked(out[1], s.start, 0)), append(e, b.stacked(out[2], s.start, 0))
		leftTau, u = append(leftTau, b.stacked(out[3], s.start, 0)), append(u, b.stacked(out[4], s.start, s.start))
		rightTau, v = append(rightTau, b.stacked(out[5], s.start+1, 0)), append(v, b.stacked(out[6], s.start+1, s.start))
	}
	lastU, lastTau, last := b.reflector(rest, b.number(b.positions(rowAxis, 1).Type, 0)) // the last column has no row to clear
	last = b.Real(last)
	q = b.collectReflectors(a, n, m, append(u, piece{lastU, n - 1, n - 1}), append(leftTau, piece{lastTau, n - 1, 0}))
	return b.collect(last, n, 1, append(d, piece{last, n - 1, 0})), b.collect(last, n, 1, e), q, b.collectReflectors(a, n, n, v, rightTau)
}

// bidiagonalStep makes column j zero below the diagonal with H = I - τ·u·uᴴ, and then row j zero beyond the
// superdiagonal with G = I - σ·v·vᴴ. Its carry is Aᵀ. Both are applied in one pass:
//
//	Hᴴ·A·G = A - u·yᵀ - z·vᴴ,  where yᵀ = τ̄·uᴴ·A and z = σ·(A - u·yᵀ)·v.
func (b builder) bidiagonalStep(j node, carries, _ []node) []node {
	columns := carries[0]
	u, tau, alpha := b.reflector(b.window(columns, rowAxis, j, 1), j)
	y := b.mul(b.Conj(tau), b.rowDots(columns, b.Conj(u)))
	row := b.transposed(b.sub(b.window(columns, columnAxis, j, 1), y))
	v, sigma, beta := b.reflector(b.Conj(row), b.add(j, b.number(j.Type, 1)))
	z := b.mul(sigma, b.subProduct(b.MatMul(v, columns), b.rowDots(v, b.transposed(y)), u))
	columns = b.subProduct(b.subProduct(columns, y, u), b.adjoint(v), z)
	return []node{columns, b.Real(alpha), b.Real(beta), tau, u, sigma, v}
}

// rowDots returns the column that has the sum of products of each row of x with the row y.
func (b builder) rowDots(x, y node) node {
	return b.MatMul(x, b.transposed(y))
}

// stacked returns the rows that a loop has stacked, as a piece of a larger matrix.
func (b builder) stacked(stack node, row, column int) piece {
	return piece{b.join(stack), row, column}
}

// collect returns a matrix with like's type and batch, which is zero outside some pieces.
func (b builder) collect(like node, rows, columns int, pieces []piece) node {
	return b.update(b.zeros(like.Type, resized(like, rows, columns)), pieces...)
}

// collectReflectors packs n reflectors of some length, given as rows. Any that is not given is the identity.
func (b builder) collectReflectors(like node, n, length int, vectors, taus []piece) reflectors {
	tau := b.collect(like, n, 1, taus)
	return reflectors{b.transposed(b.collect(like, n, length, vectors)), b.Reshape(tau, tau.Shape[:columnAxis])}
}
