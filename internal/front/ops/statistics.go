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
	Var = spread("var", func(_ builder, variance node) node { return variance })
	Std = spread("std", func(b builder, variance node) node { return b.Map(kernel.Sqrt, variance) })

	CountNonzero = defineWith("count_nonzero", exact, func(b builder, in []node, a ReduceAttrs) node {
		return b.over(in[0], a, func(axes []int) node {
			ones := b.Cast(b.Cast(in[0], dtype.Bool), indexType(in[0].Shape.Pick(axes).Size()))
			return b.Cast(b.fold(kernel.Add, ones, axes), requested(a.Type, dtype.Int64))
		})
	})

	LogSumExp = reduction("logsumexp", quotient, func(b builder, x node, axes []int) node {
		needFloat(x.Type)
		// Infinities must not meet: what is taken out is put back only if it is finite.
		peak := b.fold(kernel.Max, x, axes)
		peak = b.Deriving(b.Map(kernel.Select, b.toInfinity(kernel.Lt, peak), peak, b.number(x, 0)), graph.Flat)
		return b.Map(kernel.Add, b.logSum(b.do(kernel.Sub, x, b.keep(peak, axes)), axes), peak)
	})
)

// Average is the mean of its first operand, weighted by the second. That has the
// same shape, or is a vector along the one axis that is reduced.
var Average = defineWith("average", exact, func(b builder, in []node, a ReduceAttrs) node {
	x, weights := in[0], in[1]
	if axes := reducedAxes(x, a.Axes); !slices.Equal(weights.Shape, x.Shape) {
		if len(axes) != 1 || !slices.Equal(weights.Shape, x.Shape.Pick(axes)) {
			refuse(fault.Shape, "the weights must have shape %v, or be a vector as long as the one axis, not shape %v", x.Shape, weights.Shape)
		}
		weights = b.Broadcast(b.keep(weights, x.Shape.Others(axes)), x.Shape)
	}
	x = b.asType(x, floatResult(a.Type, x.Type))
	terms := b.step(Mul, x, weights)
	return b.step(Div, b.step(Sum.With(a), terms), b.step(Sum.With(a), b.asType(weights, terms.Type)))
})

// SoftmaxAttrs is the attributes of Softmax and LogSoftmax.
type SoftmaxAttrs struct{ Axes []int }

// Softmax scales exponentials to sum to 1 along some axes, and LogSoftmax is its logarithm.
var (
	Softmax = normalization("softmax", func(b builder, shifted node, axes []int) node {
		e := b.Map(kernel.Exp, shifted)
		return b.do(kernel.Div, e, b.keep(b.fold(kernel.Add, e, axes), axes))
	})
	LogSoftmax = normalization("log_softmax", func(b builder, shifted node, axes []int) node {
		return b.do(kernel.Sub, shifted, b.keep(b.logSum(shifted, axes), axes))
	})
)

// normalization defines a function of what is left of each element when the greatest is taken away.
func normalization(name string, finish func(b builder, shifted node, axes []int) node) Family[SoftmaxAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a SoftmaxAttrs) node {
		t := quotient(in[0].Type)
		x, axes := b.Cast(in[0], working(t)), reducedAxes(in[0], a.Axes)
		shifted := b.do(kernel.Sub, x, b.keep(b.fold(kernel.Max, x, axes), axes))
		return b.Cast(finish(b, b.Deriving(shifted, graph.Shift, x), axes), t)
	})
}

func (b builder) logSum(exponents node, axes []int) node {
	return b.Map(kernel.Log, b.fold(kernel.Add, b.Map(kernel.Exp, exponents), axes))
}

// spread defines a function of the variance, which takes two passes, as that loses nothing to cancellation.
func spread(name string, finish func(b builder, variance node) node) Family[ReduceAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a ReduceAttrs) node {
		t := floatResult(a.Type, in[0].Type)
		x := b.Cast(in[0], working(t))
		return b.over(x, a, func(axes []int) node {
			d := b.do(kernel.Sub, x, b.keep(b.mean(x, axes), axes))
			freedom := max(float64(x.Shape.Pick(axes).Size())-a.Correction, 0)
			return b.Cast(finish(b, b.Map(kernel.Div, b.fold(kernel.Add, b.Map(kernel.Mul, d, d), axes), b.number(x, freedom))), t)
		})
	})
}

func needFloat(t dtype.DType) {
	if !t.IsFloat() {
		refuse(fault.DType, "the type must be a floating-point one, not %v", t)
	}
}
