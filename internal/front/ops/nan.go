package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
)

// The reductions that leave NaN out. On integers and bools, each is the ordinary reduction.
var (
	NanSum  = nanFold("nansum", Sum, 0)
	NanProd = nanFold("nanprod", Prod, 1)
	NanMax  = nanExtreme("nanmax", Max, math.Inf(-1))
	NanMin  = nanExtreme("nanmin", Min, math.Inf(1))
	NanVar  = nanSpread("nanvar", func(_ builder, variance node) node { return variance })
	NanStd  = nanSpread("nanstd", func(b builder, variance node) node { return b.step(Sqrt, variance) })

	NanMean = defineWith("nanmean", weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		return b.reduceFloats(in[0], a, b.nanMean)
	})
)

// NanToNumAttrs holds the values that NanToNum puts in.
type NanToNumAttrs struct{ NaN, PosInf, NegInf Setting }

// NanToNum replaces NaN and the infinities in its first operand, which is a float.
var NanToNum = defineWith("nan_to_num", weakOwn, func(b builder, in []node, a NanToNumAttrs) node {
	x, by := in[0], settings(in[1:], a.NaN, a.PosInf, a.NegInf)
	y := b.step(Where, b.step(IsNaN, x), by[0], x)
	y = b.step(Where, b.step(Equal, x, math.Inf(1)), by[1], y)
	y = b.step(Where, b.step(Equal, x, math.Inf(-1)), by[2], y)
	return b.asType(y, x.Type)
})

// FMin and FMax are Minimum and Maximum, except that they give NaN only where both operands are NaN.
var (
	FMin = nanChoice("fmin", Minimum)
	FMax = nanChoice("fmax", Maximum)
)

func nanChoice(name string, choose Op) Op {
	return define(name, weakPromoted, func(b builder, in []node) node {
		x, y := in[0], in[1]
		chosen := b.step(choose, x, y)
		return b.step(Where, b.step(IsNaN, chosen), b.step(Where, b.step(IsNaN, x), y, x), chosen)
	})
}

func (b builder) replaceNaN(x node, by float64) node {
	if !x.Type.IsFloat() {
		return x
	}
	return b.step(Where, b.step(IsNaN, x), by, x)
}

// nanFold defines a reduction that treats NaN as its identity.
func nanFold(name string, ordinary Family[ReduceAttrs], identity float64) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		return b.step(ordinary.With(a), b.replaceNaN(in[0], identity))
	})
}

// nanExtreme is nanFold, except that the result is NaN where all the elements are.
func nanExtreme(name string, ordinary Family[ReduceAttrs], identity float64) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		x := in[0]
		best := b.step(ordinary.With(a), b.replaceNaN(x, identity))
		if !x.Type.IsFloat() {
			return best
		}
		needFloat(best.Type)
		a.Type = dtype.Invalid
		return b.step(Where, b.step(All.With(a), b.step(IsNaN, x)), math.NaN(), best)
	})
}

// countNumbers counts the elements of x that are not NaN, in x's own type.
func (b builder) countNumbers(x node, a ReduceAttrs) node {
	return b.asType(b.step(CountNonzero.With(a), b.step(Not, b.step(IsNaN, x))), x.Type)
}

func (b builder) nanMean(x node, a ReduceAttrs) node {
	return b.step(Div, b.step(NanSum.With(a), x), b.countNumbers(x, a))
}

// nanSpread defines a function of the variance of the elements that are not NaN.
// The variance is NaN where their number does not exceed the correction.
func nanSpread(name string, finish func(b builder, variance node) node) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		if !in[0].Type.IsFloat() {
			return finish(b, b.step(Var.With(a), in[0]))
		}
		return b.reduceFloats(in[0], a, func(x node, a ReduceAttrs) node {
			mean := b.nanMean(x, ReduceAttrs{Axes: a.Axes, KeepDims: true})
			deviation := b.step(Where, b.step(IsNaN, x), 0, b.step(Sub, x, mean))
			freedom := b.step(Sub, b.countNumbers(x, a), a.Correction)
			defined := b.step(Greater, freedom, 0)
			variance := b.step(Div, b.step(Sum.With(a), b.step(Square, deviation)), freedom)
			return finish(b, b.step(Where, defined, variance, math.NaN()))
		})
	})
}
