package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has the ops that take small singular values to be zero.

// spacing returns the distance from 1 to the next number of x's precision.
func spacing(x node) float64 {
	if dtype.RealOf(x.Type) == dtype.Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}

// usualTolerance returns how large, beside the largest, rounding alone may make a singular value of a.
func usualTolerance(a node) float64 {
	_, m, n := matrixShape(a)
	return float64(max(m, n)) * spacing(a)
}

// RankAttrs is the attributes of Pinv and MatrixRank. Their optional second operand is a tolerance for each matrix.
type RankAttrs struct {
	Hermitian bool // only the lower triangle is read
	Absolute  bool // the tolerance is not a fraction of the largest singular value
}

// significant returns the matrices that the operands stand for, their spectrum, and which of its values exceed the tolerance.
func (b builder) significant(in []node, attrs RankAttrs, usual func(a node) float64) (a node, s spectrum, kept node) {
	if a = b.castForFactorising(in[0])[0]; attrs.Hermitian {
		a, s = b.hermitian(a, false), b.eigh(a, false)
	} else {
		s = b.svd(a, false)
	}
	tolerance, batch := b.constLike(s.values, usual(a)), s.status.Shape
	if len(in) > 1 {
		if in[1].Type.IsComplex() {
			refuse(fault.DType, "the tolerance must be real, not %v", in[1].Type)
		}
		if both, err := layout.Broadcast(batch, in[1].Shape); err != nil || !slices.Equal(both, batch) {
			refuse(fault.Shape, "a tolerance of shape %v does not broadcast to the batch %v", in[1].Shape, batch)
		}
		tolerance = b.Cast(in[1], s.values.Type)
	}
	return a, s, b.exceeding(s.values, tolerance, attrs.Absolute)
}

// exceeding reports which values have a magnitude above a tolerance. A zero never has.
func (b builder) exceeding(values, tolerance node, absolute bool) node {
	last := []int{len(values.Shape) - 1}
	if !absolute {
		tolerance = b.elementwise(kernel.Mul, tolerance, b.largest(values))
	}
	return b.elementwise(kernel.Lt, b.withConst(kernel.Max, b.restore(b.Broadcast(tolerance, values.Shape[:last[0]]), last, values.Shape), 0), b.abs(values))
}

// largest returns the greatest magnitude along the last axis, or 0 if that is empty.
func (b builder) largest(values node) node {
	last := len(values.Shape) - 1
	if values.Shape[last] == 0 {
		return b.Broadcast(b.constLike(values, 0), values.Shape[:last])
	}
	return b.fold(kernel.Max, b.abs(values), []int{last})
}

// divideRows returns x with each row divided by its value if that is kept, and otherwise 0.
func (b builder) divideRows(x, values, kept node) node {
	last := []int{len(values.Shape)}
	values, kept = b.expandDims(values, last), b.expandDims(kept, last)
	divide := func(part node) node {
		return b.elementwise(kernel.Select, kept, b.elementwise(kernel.Div, part, values), b.constLike(part, 0))
	}
	if x.Type.IsComplex() {
		return b.Complex(divide(b.Real(x)), divide(b.Imag(x)))
	}
	return divide(x)
}

// pseudoInverse returns V·S⁺·Uᴴ. Its gradient does not go through U and V, whose own are infinite where singular values repeat.
func (b builder) pseudoInverse(a node, s spectrum, kept node) node {
	p := b.matmul(b.Adjoint(s.right), b.divideRows(b.Adjoint(s.left), s.values, kept), a.Type)
	return b.Marked(p, graph.Rule{As: graph.PseudoInverse, Args: []node{a}})
}

// Pinv gives the Moore-Penrose inverse of each matrix.
var Pinv = defineWith("pinv", weakOwn, func(b builder, in []node, attrs RankAttrs) node {
	const leastTolerance = 1e-15 // NumPy's rcond
	a, s, kept := b.significant(in, attrs, func(a node) float64 { return max(usualTolerance(a), leastTolerance) })
	return b.providedStatus(s.status, b.pseudoInverse(a, s, kept), 2)
}).takingComplex()

// MatrixRank counts the singular values of each matrix that exceed a tolerance. As in
// NumPy, an array with fewer than two axes has rank 1 unless it is all zeros.
var MatrixRank = defineWith("matrix_rank", weakOwn, func(b builder, in []node, attrs RankAttrs) node {
	if x := in[0]; len(x.Shape) < 2 {
		return b.Cast(b.fold(kernel.Or, b.withConst(kernel.Ne, x, 0), layout.Span(0, len(x.Shape))), dtype.Int64)
	}
	_, s, kept := b.significant(in, attrs, usualTolerance)
	return b.providedStatus(s.status, b.countKept(kept, dtype.Int64), 0)
}).takingComplex()

func (b builder) countKept(kept node, t dtype.DType) node {
	return b.fold(kernel.Add, b.Cast(kept, t), []int{len(kept.Shape) - 1})
}

// LstsqAttrs is the attributes of Lstsq.
type LstsqAttrs struct{ RCond Option }

// Lstsq finds the X of least norm among those that minimise |A·X - B|, given A and B. Its other results are the squared norm of
// each column of that residual, or none unless A is tall; the rank of A; and its singular values.
//
// As NumPy's does, it computes in double precision. The tolerance that float32 needs would be
// 0.001 for 10,000 rows, and so would drop a part of many an ordinary regression.
var Lstsq = defineSeveral("lstsq", func(b builder, in []node, attrs LstsqAttrs) []node {
	in = b.castForFactorising(in...)
	t := in[0].Type
	in = b.castAll(dtype.Promote(t, dtype.Float64), in...)
	a, sides, isVector := in[0], in[1], len(in[1].Shape) == 1
	_, m, n := matrixShape(a)
	if isVector {
		sides = b.expandDims(sides, []int{1})
	}
	if rank := len(sides.Shape); rank == 0 || sides.Shape[rank-2] != m {
		refuse(fault.Shape, "matrices of shape %v need a right-hand side of shape (%d,) or (..., %d, k), not %v", a.Shape, m, m, in[1].Shape)
	}
	batch := commonBatch(a, sides)
	tolerance := must(attrs.RCond.Or("RCond", dtype.Float(usualTolerance(a)))).Float()
	if tolerance < 0 {
		tolerance = spacing(a) / 2 // as in LAPACK
	}
	s := b.svd(a, false)
	kept := b.exceeding(s.values, b.constLike(s.values, needNotNegative("RCond", tolerance)), false)

	// Multiplying by the factors in turn leaves a small residual even if A is ill-conditioned. Multiplying by A⁺ would not.
	x := b.matmul(b.Adjoint(s.right), b.divideRows(b.matmul(b.Adjoint(s.left), sides, a.Type), s.values, kept), a.Type)
	x = b.Marked(x, graph.Rule{As: graph.Same, Args: []node{b.matmul(b.pseudoInverse(a, s, kept), sides, a.Type)}})
	misses := b.elementwise(kernel.Sub, sides, b.matmul(a, x, a.Type))
	residuals := b.fold(kernel.Add, b.Real(b.mul(misses, b.Conj(misses))), []int{len(batch)})
	if m <= n {
		residuals = b.slice(residuals, len(batch), 0, 0)
	}

	status := b.firstFault(s.status, b.statusUnless(b.AllFinite(sides, matrixAxes(sides)), fault.RightSideNotFinite))
	if x = b.providedStatus(status, b.Cast(x, t), 2); isVector {
		x = b.View(x, layout.Pick(x.Shape, len(batch)+1, 0))
	}
	residuals, values := b.Cast(b.providedStatus(status, residuals, 1), dtype.RealOf(t)), b.Cast(b.checkedValues(s), dtype.RealOf(t))
	return []node{x, residuals, b.providedStatus(s.status, b.countKept(kept, dtype.Int32), 0), values}
}).takingComplex()
