package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// NormAttrs is the attributes of VectorNorm and MatrixNorm.
type NormAttrs struct {
	ReduceAttrs
	Order float64
}

// VectorNorm is (Σ |x|^p)^(1/p) along some axes, where p is the order, or the limit
// of that for an infinite order. Order 0 counts the elements that are not zero.
var VectorNorm = defineWith("vector_norm", weakOwn, func(b builder, in []node, a NormAttrs) node {
	x := in[0]
	switch a.Type = dtype.RealOf(a.Type); {
	case !x.Type.IsComplex():
		return b.norm(x, a)
	case a.Order != 2:
		return b.norm(b.abs(x), a)
	}
	return b.reduceOver(x, a.ReduceAttrs, func(axes []int) node { // the norm of the parts, which needs no root for each element
		return b.norm(b.Pairs(x), NormAttrs{ReduceAttrs{Axes: append(slices.Clip(axes), len(x.Shape)), Type: a.Type}, 2})
	})
}).takingComplex()

// norm is VectorNorm for reals.
func (b builder) norm(x node, a NormAttrs) node {
	p := a.Order
	return b.reduceFloats(x, a.ReduceAttrs, func(x node, axes []int) node {
		switch {
		case p == 0:
			return b.asType(b.step(CountNonzero.With(ReduceAttrs{Axes: append([]int{}, axes...)}), x), x.Type)
		case p == 1, math.IsInf(p, 1) && x.Shape.Size() == 0: // the norm of no elements is 0
			return b.fold(kernel.Add, b.abs(x), axes)
		case math.IsInf(p, 1):
			return b.foldNonEmpty(kernel.Max, b.abs(x), axes)
		case math.IsInf(p, -1):
			return b.foldNonEmpty(kernel.Min, b.abs(x), axes)
		case p == 2 && needsGuard(x):
			return b.derivedAsNorm(b.guarded(normGuard, axes, x), x, axes, p)
		case p == 2, -0.5 < p && p < 1: // so low a power brings every number nearer to 1
			sum := b.fold(kernel.Add, b.power(b.abs(x), p), axes)
			return b.derivedAsNorm([]node{b.power(sum, 1/p), sum, b.constLike(x, 1)}, x, axes, p)
		}
		return b.derivedAsNorm(b.guarded(powersGuard(p), axes, b.abs(x)), x, axes, p)
	})
}

// MatrixNorm is the norm of the matrices whose rows and columns are two axes. Order 1
// is the greatest sum of magnitudes down a column, and +Inf the greatest along a
// row. Orders -1 and -Inf take the least instead.
var MatrixNorm = defineWith("matrix_norm", weakOwn, func(b builder, in []node, a NormAttrs) node {
	x := in[0]
	if x.Type.IsComplex() {
		x = b.abs(x)
	}
	x = b.asType(x, floatResult(dtype.RealOf(a.Type), x.Type))
	axes := axesInOrder(x, a.Axes)
	if len(axes) != 2 {
		refuse(fault.Shape, "it takes two axes, not %d", len(axes))
	}
	summed := axes[:1]
	if math.IsInf(a.Order, 0) {
		summed = axes[1:]
	} else if math.Abs(a.Order) != 1 {
		refuse(fault.Unsupported, "the order must be ±1 or ±Inf, not %v; package linalg has the norms that need singular values", a.Order)
	}
	sums := b.step(Sum.With(ReduceAttrs{Axes: summed, KeepDims: true}), b.step(Abs, x))
	return b.norm(sums, NormAttrs{ReduceAttrs{Axes: axes, KeepDims: a.KeepDims}, math.Inf(int(math.Copysign(1, a.Order)))})
}).takingComplex()
