package grad

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file has the rule for the functions of a determinant. Each gradient is a multiple of A⁻ᴴ, since d log det A = tr(A⁻¹·dA).

// lu is a stack of matrices with the results of kernel.LU.
type lu struct{ a, factors, order, pivots node }

func (s step) determinant() []node {
	f := lu{s.Rule.Args[0], s.Rule.Args[1], s.Rule.Args[2], s.Rule.Args[3]}
	if f.a.Shape.Size() == 0 || s.Rule.As == graph.DeterminantSign && !f.a.Type.IsComplex() {
		return nil
	}
	// Pivots of 0 are replaced by one as small as a rounding error. That gives the factors
	// of a matrix beside A, in whose determinant times its inverse the small pivot cancels.
	low := s.lowestPivots(f.pivots)
	singular := s.Map(kernel.Ne, low.zeros, s.number(low.zeros, 0))
	beside := s.shifted(f, s.is(f.pivots, 0), s.times(epsilon(low.next.Type), low.next))

	var multiple node
	switch s.Rule.As {
	case graph.Determinant:
		multiple = s.mul(s.g, s.Conj(s.determinantOf(beside, f, singular)))
	case graph.LogDeterminant: // this and the sign have no slope at a singular matrix
		multiple = s.Cast(s.orNaN(singular, s.g), f.a.Type)
	default: // the sign is exp(iθ), where θ is the imaginary part of log det A
		turn := s.orNaN(singular, s.Imag(s.mul(s.g, s.Conj(s.Node))))
		multiple = s.Complex(s.zeros(turn, turn.Shape), turn)
	}
	scale := s.across(multiple)
	grad := s.mul(scale, s.inverseAdjoint(beside))
	smooth := grad
	if s.Rule.As == graph.Determinant {
		smooth = s.mul(s.across(s.g), s.smoothCofactors(f, low, singular))
	}
	// With many small pivots, the determinant underflows and the inverse overflows.
	return []node{s.Deriving(s.where(s.is(scale, 0), scale, grad), graph.Same, smooth)}
}

// smoothCofactors returns conj(det A)·A⁻ᴴ in a form that can be differentiated again near a singular matrix, where the
// plain form would subtract huge terms. It is the mean for two matrices, whose lowest pivot is moved well away from 0, up and down.
//
// Moving one pivot adds a matrix of rank 1, along which the determinant is linear. So that mean is exact, and so are all its derivatives.
// If several pivots are 0, all must move. The error is then of the order of the shift's square, which is balanced against rounding.
func (s step) smoothCofactors(f lu, low lowPivots, singular node) node {
	several := s.Map(kernel.Exp, s.div(s.number(low.zeros, math.Log(epsilon(low.zeros.Type))), s.add(low.zeros, s.number(low.zeros, 2))))
	shift := s.mul(low.next, s.where(s.below(low.zeros, 2), s.number(several, 2), several))
	cofactors := func(shift node) node {
		moved := s.shifted(f, low.which, shift)
		return s.mul(s.across(s.Conj(s.determinantOf(moved, f, singular))), s.inverseAdjoint(moved))
	}
	return s.times(0.5, s.add(cofactors(shift), cofactors(s.neg(shift))))
}

// lowPivots describes the pivots of each matrix that are nearest to 0.
type lowPivots struct {
	which node // holds for those that are 0, or else for the first of the smallest
	zeros node // how many are 0, as a float
	next  node // the size of the smallest other one; with no other, any size that is not below theirs
}

func (s step) lowestPivots(pivots node) lowPivots {
	size, axes := s.add(s.Map(kernel.Abs, s.Real(pivots)), s.Map(kernel.Abs, s.Imag(pivots))), s.Rule.Axes
	positions := s.Position(size.Shape, axes[0])
	least := s.Reduce(kernel.Extremum(kernel.Min, size.Type, positions.Type), axes, size, positions)
	which := s.or(s.is(size, 0), s.eq(positions, s.spread(least[1], size.Shape, axes)))
	next := s.Reduce(kernel.Fold(kernel.Min, size.Type), axes, s.where(which, s.number(size, math.Inf(1)), size))[0]
	next = s.where(s.is(next, math.Inf(1)), s.where(s.is(least[0], 0), s.number(next, 1), least[0]), next)
	return lowPivots{which, s.sum(s.Cast(s.is(size, 0), size.Type), axes), next}
}

// shifted returns f with a real number for each matrix added to some elements of U's diagonal. Gradients still go to f's own matrices.
func (s step) shifted(f lu, which, by node) lu {
	shift := s.only(which, s.spread(s.Cast(by, f.a.Type), which.Shape, s.Rule.Axes))
	// A pivot that was negated differs in its sign bit from the one in the factors, even if it is 0.
	negated := s.Map(kernel.Ne, s.signed(s.Real(f.pivots)), s.signed(s.Real(s.Reshape(s.Diagonal(f.factors), which.Shape))))
	f.factors = s.where(s.OnDiagonal(f.a.Shape), s.add(f.factors, s.Broadcast(shift, f.a.Shape)), f.factors)
	diagonal := s.Reshape(s.Diagonal(f.factors), which.Shape)
	f.pivots = s.where(negated, s.neg(diagonal), diagonal)
	return f
}

// determinantOf returns that of shifted factors, with this rule. Where it can it scales the
// step's own determinant, whose product was taken with care not to overflow.
func (s step) determinantOf(moved, f lu, singular node) node {
	product := func(x node) node { return s.Reduce(kernel.Fold(kernel.Mul, x.Type), s.Rule.Axes, x)[0] }
	ratios := s.where(s.eq(moved.pivots, f.pivots), s.number(f.pivots, 1), s.div(moved.pivots, f.pivots))
	value := s.where(singular, product(moved.pivots), s.mul(s.Node, product(ratios)))
	return s.Marked(value, graph.Rule{As: graph.Determinant, Args: []node{moved.a, moved.factors, moved.order, moved.pivots}, Axes: s.Rule.Axes})
}

func (s step) inverseAdjoint(f lu) node {
	identities := s.Broadcast(s.Identity(f.a.Type, f.a.Shape[s.Rule.Axes[0]:]), f.a.Shape)
	return s.CallRoutine(kernel.SolveLU{Adjoint: true}, f.a, f.factors, f.order, identities)[0]
}

// epsilon returns the spacing at 1 of float32s or float64s.
func epsilon(t dtype.DType) float64 {
	if t == dtype.Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}
