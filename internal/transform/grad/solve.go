package grad

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file has the rules for solving, Cholesky and determinants. G is the gradient for the result. Each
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

// determinant is for the functions of a determinant. Each gradient is a multiple of A⁻ᴴ, since d log det A = tr(A⁻¹·dA).
//
// The gradient of det A itself is finite even if A is singular. So pivots of 0 are replaced by one as small as a rounding error. That gives
// the factors of a matrix beside A, in whose determinant times its inverse the small pivot cancels. The logarithm and the sign have no slope there.
func (s step) determinant() []node {
	a, factors, order, pivots := s.Rule.Args[0], s.Rule.Args[1], s.Rule.Args[2], s.Rule.Args[3]
	if a.Shape.Size() == 0 || s.Rule.As == graph.DeterminantSign && !a.Type.IsComplex() {
		return nil
	}
	axes := s.Rule.Axes
	singular := s.Reduce(kernel.Fold(kernel.Or, dtype.Bool), axes, s.is(pivots, 0))[0]
	small := s.Cast(s.roundingError(pivots, axes), a.Type)
	factors = s.where(s.and(s.OnDiagonal(a.Shape), s.is(factors, 0)), s.across(small), factors)
	inverse := s.CallRoutine(kernel.SolveLU{Adjoint: true}, a, factors, order, s.Broadcast(s.Identity(a.Type, a.Shape[axes[0]:]), a.Shape))[0]

	var multiple node
	switch s.Rule.As {
	case graph.Determinant:
		// A pivot of 0 that was negated differs in its sign bit from the one in the factors.
		stand, plain := s.spread(small, pivots.Shape, axes), s.Reshape(s.Diagonal(s.Rule.Args[1]), pivots.Shape)
		negated := s.Map(kernel.Ne, s.signed(s.Real(pivots)), s.signed(s.Real(plain)))
		pivots = s.where(s.is(pivots, 0), s.where(negated, s.neg(stand), stand), pivots)
		beside := s.Reduce(kernel.Fold(kernel.Mul, a.Type), axes, pivots)[0]
		det := s.Marked(s.where(singular, beside, s.Node), graph.Rule{As: graph.Determinant, Args: s.Rule.Args, Axes: axes})
		multiple = s.mul(s.g, s.Conj(det))
	case graph.LogDeterminant:
		multiple = s.Cast(s.orNaN(singular, s.g), a.Type)
	default: // the sign is exp(iθ), where θ is the imaginary part of log det A
		turn := s.orNaN(singular, s.Imag(s.mul(s.g, s.Conj(s.Node))))
		multiple = s.Complex(s.zeros(turn, turn.Shape), turn)
	}
	// With many small pivots, the determinant underflows and the inverse overflows.
	scale := s.across(multiple)
	return []node{s.Deriving(s.where(s.is(scale, 0), scale, s.mul(scale, inverse)), graph.Same, s.mul(scale, inverse))}
}

// roundingError returns the size of one in the largest pivot of each matrix, or in 1 if they are all 0.
func (b builder) roundingError(pivots node, axes []int) node {
	size := b.add(b.Map(kernel.Abs, b.Real(pivots)), b.Map(kernel.Abs, b.Imag(pivots)))
	largest := b.Reduce(kernel.Fold(kernel.Max, size.Type), axes, size)[0]
	epsilon := map[dtype.DType]float64{dtype.Float32: 0x1p-23, dtype.Float64: 0x1p-52}[size.Type]
	return b.times(epsilon, b.where(b.is(largest, 0), b.number(largest, 1), largest))
}
