package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Reductions that are made of others.
var (
	Var = ofVariance("var", func(_ builder, variance node) node { return variance })
	Std = ofVariance("std", func(b builder, variance node) node { return b.Map(kernel.Sqrt, variance) })

	CountNonzero = defineWith("count_nonzero", weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		return b.reduceOver(in[0], a, func(axes []int) node {
			ones := b.Cast(b.Cast(in[0], dtype.Bool), indexType(in[0].Shape.Pick(axes).Size()))
			return b.Cast(b.fold(kernel.Add, ones, axes), typeOr(a.Type, dtype.Int64))
		})
	})

	LogSumExp = reduction("logsumexp", divisionType, func(b builder, x node, axes []int) node {
		needFloat(x.Type)
		// Subtracting the maximum avoids overflow. An infinite one is replaced by 0, as Inf - Inf is NaN.
		peak := b.fold(kernel.Max, x, axes)
		peak = b.Deriving(b.Map(kernel.Select, b.compareToInfinity(kernel.Lt, peak), peak, b.constLike(x, 0)), graph.Flat)
		return b.Map(kernel.Add, b.logSumExp(b.elementwise(kernel.Sub, x, b.expandDims(peak, axes)), axes), peak)
	})
)

// Average is the mean of its first operand, weighted by the second. That has the
// same shape, or is a vector along the one axis that is reduced.
var Average = defineWith("average", weakOwn, func(b builder, in []node, a ReduceAttrs) node {
	x, weights := in[0], in[1]
	if axes := reducedAxes(x, a.Axes); !slices.Equal(weights.Shape, x.Shape) {
		if len(axes) != 1 || !slices.Equal(weights.Shape, x.Shape.Pick(axes)) {
			refuse(fault.Shape, "the weights must have shape %v, or be a vector as long as the one axis, not shape %v", x.Shape, weights.Shape)
		}
		weights = b.Broadcast(b.expandDims(weights, x.Shape.Others(axes)), x.Shape)
	}
	x = b.asType(x, floatResult(a.Type, x.Type))
	terms := b.step(Mul, x, weights)
	return b.step(Div, b.step(Sum.With(a), terms), b.step(Sum.With(a), b.asType(weights, terms.Type)))
})

// SoftmaxAttrs is the attributes of Softmax and LogSoftmax.
type SoftmaxAttrs struct{ Axes []int }

// Softmax scales exponentials to sum to 1 along some axes, and LogSoftmax is its logarithm.
var (
	Softmax = softmaxLike("softmax", func(b builder, shifted node, axes []int) node {
		e := b.Map(kernel.Exp, shifted)
		return b.elementwise(kernel.Div, e, b.expandDims(b.fold(kernel.Add, e, axes), axes))
	})
	LogSoftmax = softmaxLike("log_softmax", func(b builder, shifted node, axes []int) node {
		return b.elementwise(kernel.Sub, shifted, b.expandDims(b.logSumExp(shifted, axes), axes))
	})
)

// softmaxLike defines a function of x - max(x), whose exponential cannot overflow.
func softmaxLike(name string, finish func(b builder, shifted node, axes []int) node) Family[SoftmaxAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a SoftmaxAttrs) node {
		t := divisionType(in[0].Type)
		x, axes := b.Cast(in[0], computeType(t)), reducedAxes(in[0], a.Axes)
		shifted := b.elementwise(kernel.Sub, x, b.expandDims(b.fold(kernel.Max, x, axes), axes))
		return b.Cast(finish(b, b.Deriving(shifted, graph.Shift, x), axes), t)
	})
}

func (b builder) logSumExp(exponents node, axes []int) node {
	return b.Map(kernel.Log, b.fold(kernel.Add, b.Map(kernel.Exp, exponents), axes))
}

// ofVariance defines a function of the variance. It finds the mean first and then the
// squared deviations, because the one-pass formula loses digits to cancellation.
func ofVariance(name string, finish func(b builder, variance node) node) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		t := floatResult(a.Type, in[0].Type)
		x := b.Cast(in[0], computeType(t))
		return b.reduceOver(x, a, func(axes []int) node {
			d := b.elementwise(kernel.Sub, x, b.expandDims(b.mean(x, axes), axes))
			freedom := max(float64(x.Shape.Pick(axes).Size())-a.Correction, 0)
			return b.Cast(finish(b, b.Map(kernel.Div, b.fold(kernel.Add, b.Map(kernel.Mul, d, d), axes), b.constLike(x, freedom))), t)
		})
	})
}
