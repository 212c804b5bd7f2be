package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// The reductions that leave NaN out. On integers and bools, each is the ordinary reduction.
var (
	NanSum  = nanFold("nansum", Sum, 0)
	NanProd = nanFold("nanprod", Prod, 1)
	NanMax  = nanExtreme("nanmax", Max, math.Inf(-1))
	NanMin  = nanExtreme("nanmin", Min, math.Inf(1))
	NanVar  = nanSpread("nanvar", Var, builder.variance, kernel.Add)
	NanStd  = nanSpread("nanstd", Std, builder.standardDeviation, kernel.Hypot)

	NanMean = defineWith("nanmean", weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		x := in[0]
		if x.Type.IsComplex() || a.Type.IsComplex() {
			x, a.Type = b.spreadNaN(b.Cast(x, typeOr(a.Type, x.Type))), dtype.Invalid
		}
		return b.byParts(x, func(x node) node {
			return b.reduceFloats(x, a, func(x node, axes []int) node {
				mean, _ := b.nanMean(x, axes)
				return mean
			})
		})
	})
)

// NanToNumAttrs holds the values that NanToNum puts in.
type NanToNumAttrs struct{ NaN, PosInf, NegInf Setting }

// NanToNum replaces NaN and the infinities in its first operand, or in each part if that is complex.
var NanToNum = defineWith("nan_to_num", weakOwn, func(b builder, in []node, a NanToNumAttrs) node {
	by := settings(in[1:], a.NaN, a.PosInf, a.NegInf)
	return b.byParts(in[0], func(x node) node {
		y := b.step(Where, b.step(IsNaN, x), by[0], x)
		y = b.step(Where, b.step(Equal, x, math.Inf(1)), by[1], y)
		y = b.step(Where, b.step(Equal, x, math.Inf(-1)), by[2], y)
		return b.asType(y, x.Type)
	})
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
	if !dtype.IsInexact(x.Type) {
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
		// A NaN that stands as an infinity must not share the gradient of a real one.
		kept := b.step(ordinary.With(ReduceAttrs{Axes: a.Axes, KeepDims: true}), b.replaceNaN(x, identity))
		best = b.derivedAs(best, b.step(NanMean.With(ReduceAttrs{Axes: a.Axes, KeepDims: a.KeepDims, Type: best.Type}), b.step(Where, b.step(Equal, x, kept), x, math.NaN())))
		a.Type = dtype.Invalid
		return b.step(Where, b.step(All.With(a), b.step(IsNaN, x)), math.NaN(), best)
	})
}

// nanMean returns the mean of the elements that are not NaN, and their number.
func (b builder) nanMean(x node, axes []int) (mean, count node) {
	isNumber := b.Map(kernel.Eq, x, x)
	terms, ones := b.where(isNumber, x, b.constLike(x, 0)), b.where(isNumber, b.constLike(x, 1), b.constLike(x, 0))
	results := b.guarded(meanGuard(true), axes, terms, ones)
	count = b.Stop(results[1])
	return b.derivedAs(results[0], b.div(b.fold(kernel.Add, terms, axes), count)), count
}

// nanSpread defines a function of the variance of the elements that are not NaN.
// It is NaN where their number does not exceed the correction.
func nanSpread(name string, ordinary Family[ReduceAttrs], measure func(builder, sample) node, join kernel.Op) Family[ReduceAttrs] {
	return defineSpread(name, join, func(b builder, x node, a ReduceAttrs) node {
		if !x.Type.IsFloat() {
			return b.step(ordinary.With(a), x)
		}
		return b.reduceFloats(x, a, func(x node, axes []int) node {
			mean, count := b.nanMean(x, axes)
			s := sample{mean: b.restore(mean, axes, x.Shape), axes: axes, count: count}
			s.x, s.withNaN = b.where(b.Map(kernel.Ne, x, x), s.mean, x), x // a NaN then deviates by nothing
			freedom := b.withConst(kernel.Sub, count, a.Correction)
			tooFew := b.atMost(freedom, 0)
			s.freedom = b.where(tooFew, b.constLike(x, 1), freedom) // or the gradient would divide 0 by 0
			return b.where(tooFew, b.constLike(x, math.NaN()), measure(b, s))
		})
	})
}
