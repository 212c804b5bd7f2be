package grad

import (
	"github.com/weft/weft/internal/ir/kernel"
)

// This file has the rules for solving and for Cholesky. G is the gradient for the result. Each
// rule solves with the factors that are already there, by routines that have rules here too, so all orders work.

// solveLU is for X = A⁻¹·B. The gradient for B is Y = A⁻ᴴ·G, and that for A is -Y·Xᴴ.
func (s step) solveLU(r kernel.SolveLU) []node {
	x := s.CallRoutine(r, s.Args...)[0]
	y := s.CallRoutine(kernel.SolveLU{Adjoint: !r.Adjoint}, s.Args[0], s.Args[1], s.Args[2], s.results[0])[0]
	if r.Adjoint {
		return []node{s.neg(s.MatMul(x, s.Adjoint(y))), nil, nil, y}
	}
	return []node{s.neg(s.MatMul(y, s.Adjoint(x))), nil, nil, y}
}

// solveTriangular is solveLU for a matrix of which only a triangle is read.
func (s step) solveTriangular(r kernel.SolveTriangular) []node {
	x := s.CallRoutine(r, s.Args...)[0]
	y := s.CallRoutine(kernel.SolveTriangular{Lower: !r.Lower, Unit: r.Unit}, s.Adjoint(s.Args[0]), s.results[0])[0]
	return []node{s.Triangle(s.neg(s.MatMul(y, s.Adjoint(x))), r.Lower, r.Unit), y}
}

// cholesky is for A = L·Lᴴ. Let Φ keep the lower triangle and halve the diagonal. Then dL = L·Φ(L⁻¹·dA·L⁻ᴴ), so the gradient for a
// Hermitian change is S = L⁻ᴴ·Φ(Lᴴ·G)·L⁻¹. An element below the diagonal stands for its mirror image too, which makes that Φ(S + Sᴴ).
func (s step) cholesky() []node {
	phi := func(x node) node {
		return s.where(s.OnDiagonal(x.Shape), s.times(0.5, x), s.Triangle(x, true, false))
	}
	upper := s.Adjoint(s.CallRoutine(kernel.Cholesky{}, s.Args...)[0])
	solve := func(x node) node { return s.CallRoutine(kernel.SolveTriangular{}, upper, x)[0] }
	inner := phi(s.MatMul(upper, s.Triangle(s.results[0], true, false)))
	adjoint := solve(s.Adjoint(solve(inner))) // of S
	return []node{phi(s.add(adjoint, s.Adjoint(adjoint)))}
}
