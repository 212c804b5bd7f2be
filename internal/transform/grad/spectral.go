package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file has the gradients of eigenvalues, singular values and their vectors. A bar marks a gradient.
//
// A change to the matrix turns each vector towards each other, by an angle that has the gap between their values as its divisor.
// Where two values are equal, that term is left out. The gradient is then right for a function of the values, of the
// space that those vectors span, or of U·Vᴴ. A complex vector's phase is taken to stay as it is.

// eigh is the way back through A = V·diag(w)·Vᴴ:
//
//	Ā = V·(diag(w̄) + skew(Vᴴ·V̄) ∘ F)·Vᴴ,  where skew(X) = (X - Xᴴ)/2 and F[i, j] = 1/(w[j] - w[i]).
func (s step) eigh() []node {
	out, of := s.CallRoutine(s.Routine(), s.Args...), s.resultGradients(2)
	w, v := out[0], out[1]
	if of[1] == nil {
		return []node{s.ofValues(v, of[0], s.Adjoint(v))}
	}
	wi, wj := s.byRow(w, v.Shape), s.byColumn(w, v.Shape)
	inner := s.plusDiagonal(s.overGap(s.skew(s.MatMul(s.Adjoint(v), of[1])), s.sub(wj, wi), w, s.columnNorms(of[1])), of[0])
	return []node{s.MatMul(s.MatMul(v, inner), s.Adjoint(v))}
}

// eig is the way back through A = V·diag(w)·V⁻¹, where A is real and the columns of V have length 1. With X = Vᴴ·V̄:
//
//	Ā = Re(V⁻ᴴ·(diag(w̄) + (X - Vᴴ·V·diag(Re X)) ∘ F)·Vᴴ),  where F[i, j] = 1/conj(w[j] - w[i]).
func (s step) eig() []node {
	out, of := s.CallRoutine(s.Routine(), s.Args...), s.resultGradients(2)
	w, v := s.Pairs(out[0]), s.Pairs(out[1])
	inner, vh := s.zeros(v, v.Shape), s.Adjoint(v)
	if of[1] != nil {
		x := s.MatMul(vh, s.Pairs(of[1]))
		lengthening := s.mul(s.MatMul(vh, v), s.Cast(s.byColumn(s.Real(s.Diagonal(x)), v.Shape), v.Type))
		inner = s.overNonzero(s.sub(x, lengthening), s.Conj(s.sub(s.byColumn(w, v.Shape), s.byRow(w, v.Shape))))
	}
	if of[0] != nil {
		inner = s.plusDiagonal(inner, s.Pairs(of[0]))
	}
	lu := s.CallRoutine(kernel.LU{}, s.Stop(vh))
	return []node{s.Real(s.CallRoutine(kernel.SolveLU{}, vh, lu[0], lu[1], s.MatMul(inner, vh))[0])}
}

// svd is the way back through A = U·diag(s)·Vᴴ. With J = skew(Uᴴ·Ū) and K = skew(Vᴴ·V̄):
//
//	Ā = (U·(diag(s̄) + (J + K)/(s[j] - s[i]) + (J - K)/(s[j] + s[i])) + (I - U·Uᴴ)·Ū·diag(1/s))·Vᴴ
//
// The last term is zero for a square matrix.
func (s step) svd(r kernel.SVD) []node {
	out, of := s.CallRoutine(r, s.Args...), s.resultGradients(3)
	shape, last := s.Args[0].Shape, len(s.Args[0].Shape)-1
	values, u, vh, m, n := out[0], s.every(out[1], last, 0, 1, shape[last]), out[2], shape[last-1], shape[last]
	if of[1] == nil && of[2] == nil {
		return []node{s.ofValues(u, of[0], vh)}
	}
	j, k, sizes := s.zeros(vh, vh.Shape), s.zeros(vh, vh.Shape), s.zeros(values, values.Shape)
	var outside node
	if of[1] != nil {
		ofU := s.every(of[1], last, 0, 1, n)
		if r.Full { // the other columns are taken to move only as far as they must to stay orthogonal to these
			others, ofOthers := s.every(out[1], last, n, 1, m-n), s.every(of[1], last, n, 1, m-n)
			ofU = s.sub(ofU, s.MatMul(others, s.MatMul(s.Adjoint(ofOthers), u)))
		}
		along := s.MatMul(s.Adjoint(u), ofU)
		if j, sizes = s.skew(along), s.columnNorms(ofU); m > n {
			outside = s.overNonzero(s.sub(ofU, s.MatMul(u, along)), s.byColumn(values, shape))
		}
	}
	if of[2] != nil {
		ofV := s.Adjoint(of[2])
		k, sizes = s.skew(s.MatMul(vh, ofV)), s.add(sizes, s.columnNorms(ofV))
	}
	si, sj := s.byRow(values, vh.Shape), s.byColumn(values, vh.Shape)
	inner := s.add(s.overGap(s.add(j, k), s.sub(sj, si), values, sizes), s.overGap(s.sub(j, k), s.add(sj, si), values, sizes))
	left := s.MatMul(u, s.plusDiagonal(inner, of[0]))
	if outside != nil {
		left = s.add(left, outside)
	}
	return []node{s.MatMul(left, vh)}
}

// pseudoInverse is the way back through P = A⁺ where the rank does not change (Golub and Pereyra, 1973):
//
//	Ā = -Pᴴ·P̄·Pᴴ + (I - A·P)·P̄ᴴ·P·Pᴴ + Pᴴ·P·P̄ᴴ·(I - P·A)
func (b builder) pseudoInverse(a, p, g node) node {
	if last := len(a.Shape) - 1; a.Shape[last-1] < a.Shape[last] { // each square below then has the shorter side
		return b.Transposed(b.pseudoInverse(b.Transposed(a), b.Transposed(p), b.Transposed(g)))
	}
	ph := b.Adjoint(p)
	mixed := b.MatMul(g, ph)
	first, second := b.MatMul(b.Adjoint(g), b.MatMul(p, ph)), b.MatMul(ph, b.Adjoint(mixed))
	first, second = b.sub(first, b.MatMul(a, b.MatMul(p, first))), b.sub(second, b.MatMul(second, b.MatMul(p, a)))
	return b.sub(b.add(first, second), b.MatMul(ph, mixed))
}

// resultGradients returns those for the first n results of a tuple, with nil for each that has none.
func (s step) resultGradients(n int) []node {
	return append(slices.Clone(s.results), make([]node, n)...)[:n]
}

// ofValues returns left·diag(g)·right, which is the gradient that comes from the values alone.
func (b builder) ofValues(left, g, right node) node {
	return b.MatMul(b.mul(left, b.Cast(b.byColumn(g, left.Shape), left.Type)), right)
}

// byRow returns the stack of matrices that has x[i] all along row i, and byColumn the one that has x[j] all down column j.
func (b builder) byRow(x node, shape layout.Shape) node {
	return b.spread(x, shape, []int{len(shape) - 1})
}

func (b builder) byColumn(x node, shape layout.Shape) node {
	return b.spread(x, shape, []int{len(shape) - 2})
}

// skew returns (x - xᴴ)/2.
func (b builder) skew(x node) node { return b.times(0.5, b.sub(x, b.Adjoint(x))) }

// plusDiagonal adds values, which may be nil, to the diagonal of x.
func (b builder) plusDiagonal(x, values node) node {
	if values == nil {
		return x
	}
	return b.add(x, b.only(b.OnDiagonal(x.Shape), b.Cast(b.byColumn(values, x.Shape), x.Type)))
}

// columnNorms returns the length of each column.
func (b builder) columnNorms(x node) node {
	return b.Map(kernel.Sqrt, b.sum(b.Real(b.mul(x, b.Conj(x))), []int{len(x.Shape) - 2}))
}

// overGap divides x[i, j] by a gap between values i and j. It was computed from vectors i and j of a gradient, which have some sizes.
//
// Values that are equal in theory come out a few rounding errors apart. If the function does not tell their vectors
// apart, x[i, j] is rounding error too, and the quotient would be noise as large as the gradient. So that counts as 0.
func (b builder) overGap(x, gap, values, sizes node) node {
	const roundings = 8
	epsilon, last := 0x1p-52, len(values.Shape)-1
	if values.Type == dtype.Float32 {
		epsilon = 0x1p-23
	}
	atMost := func(x, bound node) node {
		return b.Map(kernel.Le, b.Map(kernel.Abs, x), b.times(roundings*epsilon, bound))
	}
	largest := b.Reduce(kernel.Fold(kernel.Max, values.Type), []int{last}, b.Map(kernel.Abs, values))[0]
	isClose := atMost(gap, b.times(float64(values.Shape[last]), b.spread(largest, gap.Shape, []int{last, last + 1})))
	size := b.add(b.byRow(sizes, gap.Shape), b.byColumn(sizes, gap.Shape))
	isNoise := b.and(atMost(b.Real(x), size), atMost(b.Imag(x), size))
	return b.overNonzero(x, b.where(b.and(isClose, isNoise), b.number(gap, 0), gap))
}

// overNonzero returns x divided by y, which may be real, or 0 where y is 0. Its own gradient has no NaN there.
func (b builder) overNonzero(x, y node) node {
	isZero := b.is(y, 0)
	return b.where(isZero, b.number(x, 0), b.div(x, b.Cast(b.where(isZero, b.number(y, 1), y), x.Type)))
}
