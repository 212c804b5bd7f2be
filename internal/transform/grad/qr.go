package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// qr is for A = Q·R, where the first min(m, n) columns of A are independent. G and H are the gradients for Q and R.
//
// For a tall or square A, the gradient is (G + Q·S)·R⁻ᴴ. S is the Hermitian matrix whose upper triangle is that of H·Rᴴ - Qᴴ·G.
//
// A wide A is a square X beside some Y, whose part of R is Qᴴ·Y. So Y's gradient is Q times
// its part of H, and Y times the adjoint of that part joins G in the rule for X.
func (s step) qr(routine kernel.QR) []node {
	a, out := s.Args[0], s.CallRoutine(routine, s.Args...)
	if a.Shape.Size() == 0 {
		return nil
	}
	rowAxis, columnAxis := len(a.Shape)-2, len(a.Shape)-1
	m, n := a.Shape[rowAxis], a.Shape[columnAxis]
	k := min(m, n)
	first := func(x node, axis int) node { return s.every(x, axis, 0, 1, k) }
	rest := func(x node) node { return s.every(x, columnAxis, k, 1, x.Shape[columnAxis]-k) }

	given := slices.Concat(s.results, make([]node, 2))
	q, r := first(out[0], columnAxis), first(first(out[1], rowAxis), columnAxis)
	g, h := first(s.orZeros(given[0], out[0]), columnAxis), first(s.Triangle(s.orZeros(given[1], out[1]), false, false), rowAxis)
	if n > k {
		g = s.add(g, s.MatMul(rest(a), s.Adjoint(rest(h))))
	} else if routine.Complete && m > k && given[0] != nil {
		g = s.add(g, s.complement(q, rest(given[0])))
	}

	upper := s.Triangle(s.sub(s.MatMul(first(h, columnAxis), s.Adjoint(r)), s.MatMul(s.Adjoint(q), g)), false, false)
	hermitian := s.where(s.OnDiagonal(upper.Shape), s.Cast(s.Real(upper), a.Type), s.add(upper, s.Adjoint(upper)))
	grad := s.Adjoint(s.CallRoutine(kernel.SolveTriangular{}, r, s.Adjoint(s.add(g, s.MatMul(q, hermitian))))[0])
	if n > k {
		grad = s.join(a.Shape, piece{grad, layout.Stretch(a.Shape, columnAxis, 0, k)}, piece{s.MatMul(q, rest(h)), layout.Stretch(a.Shape, columnAxis, k, n-k)})
	}
	return []node{grad}
}

// complement returns the gradient for the n columns q of a reduced factor, given g for the columns that complete it.
//
// Many columns would complete it, but those of n reflectors follow from q. Let W be q less the identity, with
// the square W₁ on top of W₂, and let Z = W₂·W₁⁻¹. The complete factor differs from the identity by a
// matrix of rank n, and so its other columns differ from the identity's by W·Zᴴ.
func (b builder) complement(q, g node) node {
	rowAxis := len(q.Shape) - 2
	m, n := q.Shape[rowAxis], q.Shape[rowAxis+1]
	top, bottom := layout.Stretch(q.Shape, rowAxis, 0, n), layout.Stretch(q.Shape, rowAxis, n, m-n)
	w := b.sub(q, b.Identity(q.Type, q.Shape))
	lu := b.CallRoutine(kernel.LU{}, b.Stop(b.View(w, top)))
	solve := func(r kernel.SolveLU, x node) node { return b.CallRoutine(r, b.View(w, top), lu[0], lu[1], x)[0] }

	zAdjoint := solve(kernel.SolveLU{Adjoint: true}, b.Adjoint(b.View(w, bottom)))
	forBottom := b.Adjoint(solve(kernel.SolveLU{}, b.MatMul(b.Adjoint(w), g)))
	throughZ := b.join(q.Shape, piece{b.neg(b.MatMul(zAdjoint, forBottom)), top}, piece{forBottom, bottom})
	return b.add(b.MatMul(g, b.Adjoint(zAdjoint)), throughZ)
}
