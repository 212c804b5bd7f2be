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
	Var = spread("var", builder.variance, kernel.Add)
	Std = spread("std", builder.standardDeviation, kernel.Hypot)

	CountNonzero = defineWith("count_nonzero", weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		return b.reduceOver(in[0], a, func(axes []int) node {
			ones := b.Cast(b.Cast(in[0], dtype.Bool), indexType(in[0].Shape.Pick(axes).Size()))
			return b.Cast(b.fold(kernel.Add, ones, axes), typeOr(a.Type, dtype.Int64))
		})
	})

	LogSumExp = reduction("logsumexp", divisionType, func(b builder, x node, axes []int) node {
		needFloat(x.Type)
		r := b.exponentials(x, axes)
		// An infinite maximum is the result. Its row has become NaN, as Inf - Inf is.
		return r.derivedAs(graph.LogSumExp, b.where(b.finite(r.peak), b.add(r.logSum(), r.peak), r.peak))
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
	if t := typeOr(a.Type, commonType(x, weights)); t.IsComplex() {
		x, weights = b.Cast(x, t), b.Cast(weights, t)
		return b.reduceOver(x, a, func(axes []int) node {
			return b.div(b.fold(kernel.Add, b.mul(x, weights), axes), b.fold(kernel.Add, weights, axes))
		})
	}
	x = b.asType(x, floatResult(a.Type, x.Type))
	t := typeOr(a.Type, commonType(x, weights))
	x, weights = b.Cast(x, computeType(t)), b.Cast(weights, computeType(t))
	return b.reduceOver(x, a, func(axes []int) node {
		results := b.guarded(averageGuard, axes, x, weights)
		average, unit := results[0], b.Stop(results[1])
		// Gradients see the average as c + Σw(x - c)/Σw, where the constant c is its value. The
		// upper sum is known to be 0, so that form needs no further pass over x.
		weights := b.mul(weights, b.restore(b.div(b.constLike(unit, 1), unit), axes, x.Shape))
		terms := b.mul(b.sub(x, b.restore(b.Stop(average), axes, x.Shape)), weights)
		sum := b.derivedAs(b.Broadcast(b.constLike(x, 0), average.Shape), b.fold(kernel.Add, terms, axes))
		return b.Cast(b.derivedAs(average, b.div(sum, b.derivedAs(results[2], b.fold(kernel.Add, weights, axes)))), t)
	})
})

// SoftmaxAttrs is the attributes of Softmax and LogSoftmax.
type SoftmaxAttrs struct{ Axes []int }

// Softmax scales exponentials to sum to 1 along some axes, and LogSoftmax is its logarithm.
var (
	Softmax = softmaxLike("softmax", graph.Softmax, func(r exponentials) node {
		return r.elementwise(kernel.Div, r.e, r.expandDims(r.fold(kernel.Add, r.e, r.axes), r.axes))
	})
	LogSoftmax = softmaxLike("log_softmax", graph.LogSoftmax, func(r exponentials) node {
		return r.elementwise(kernel.Sub, r.shifted, r.expandDims(r.logSum(), r.axes))
	})
)

func softmaxLike(name string, as graph.Function, finish func(exponentials) node) Family[SoftmaxAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a SoftmaxAttrs) node {
		t := divisionType(in[0].Type)
		r := b.exponentials(b.Cast(in[0], computeType(t)), reducedAxes(in[0], a.Axes))
		return b.Cast(r.derivedAs(as, finish(r)), t)
	})
}

// exponentials holds e = exp(x - peak), which cannot overflow, as peak is the maximum along some axes.
type exponentials struct {
	builder
	x, peak, shifted, e node
	axes                []int
}

func (b builder) exponentials(x node, axes []int) exponentials {
	peak := b.fold(kernel.Max, x, axes)
	shifted := b.elementwise(kernel.Sub, x, b.expandDims(peak, axes))
	return exponentials{b, x, peak, shifted, b.Map(kernel.Exp, shifted), axes}
}

// parts returns the greatest exponential and the sum of the others.
func (r exponentials) parts() []node {
	t := r.e.Type
	return r.Reduce(greatestAndRest.reducer("sum", []dtype.DType{t, t}), r.axes, r.e, r.Broadcast(r.constLike(r.e, 0), r.e.Shape))
}

// derivedAs marks the Map z as a softmax of x, or one of its relatives.
func (r exponentials) derivedAs(as graph.Function, z node) node {
	args := []node{r.x, r.peak, r.e}
	if as == graph.LogSoftmax {
		args = append(args, r.parts()[1])
	}
	return r.DerivingAlong(z, as, r.axes, args...)
}

// logSum returns the logarithm of the sum. That sum is 1 + r, in which a small r would be
// rounded away. So r is summed apart, and what the addition drops is added to the logarithm.
func (r exponentials) logSum() node {
	b, parts := r.builder, r.parts()
	sum := b.add(parts[0], parts[1])
	dropped := b.sub(parts[1], b.sub(sum, parts[0]))
	// The logarithm's slope is 1/sum. Near 1, where the dropped part matters, 2 - sum is as good.
	correction := b.where(b.below(sum, 2), b.mul(dropped, b.sub(b.constLike(sum, 2), sum)), b.constLike(sum, 0))
	return b.add(b.Map(kernel.Log, sum), correction)
}

// greatestAndRest finds the greatest of some terms that are not negative, and the sum
// of the others. Each term comes with a 0 for that sum. A NaN ends up in one or the other.
var greatestAndRest = merger{
	identity: []float64{0, 0},
	step:     keepGreater,
	combine:  func(b builder, x, y []node) []node { return keepGreater(b, []node{x[0], b.add(x[1], y[1])}, y) },
}

func keepGreater(b builder, x, y []node) []node {
	greater, lesser := b.orderMagnitudes(x[0], y[0])
	return []node{greater, b.add(x[1], lesser)}
}

// orderMagnitudes sorts two numbers that are not negative. Their bits are in the
// same order, and 32-bit integers are compared on units that floats leave idle.
func (b builder) orderMagnitudes(x, y node) (greater, lesser node) {
	if x.Type == dtype.Float32 {
		i, j := b.bits(x), b.bits(y)
		return b.Bitcast(b.Map(kernel.Max, i, j), x.Type), b.Bitcast(b.Map(kernel.Min, i, j), x.Type)
	}
	return b.Map(kernel.Greater, y, x), b.Map(kernel.Lesser, x, y)
}

// sample is an array with what its variance along some axes is made from.
type sample struct {
	x, mean node // of one shape
	axes    []int
	count   node // of the elements of each row, with the shape of the result or no axes
	withNaN node // unless it is nil, x is this array with each NaN replaced by the mean
	freedom node // the divisor, with the shape of the result or no axes
}

// spread defines a function of the variance. It finds the mean first and then the
// squared deviations, because the one-pass formula loses digits to cancellation.
// Join makes the result for complex numbers from those for their parts.
func spread(name string, measure func(builder, sample) node, join kernel.Op) Family[ReduceAttrs] {
	return defineSpread(name, join, func(b builder, x node, a ReduceAttrs) node {
		t := floatResult(a.Type, x.Type)
		x = b.Cast(x, computeType(t))
		return b.reduceOver(x, a, func(axes []int) node {
			n := float64(x.Shape.Pick(axes).Size())
			return b.Cast(measure(b, sample{
				x: x, mean: b.restore(b.mean(x, axes), axes, x.Shape), axes: axes,
				count: b.constLike(x, n), freedom: b.constLike(x, max(n-a.Correction, 0)),
			}), t)
		})
	})
}

// defineSpread extends a measure of the spread of reals to complex numbers.
func defineSpread(name string, join kernel.Op, ofReals func(b builder, x node, a ReduceAttrs) node) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		z := in[0]
		if !z.Type.IsComplex() {
			return ofReals(b, z, a)
		}
		asked := a.Type
		a.Type, z = dtype.RealOf(asked), b.spreadNaN(z)
		spread := b.Map(join, ofReals(b, b.Real(z), a), ofReals(b, b.Imag(z), a))
		return b.Cast(spread, typeOr(asked, spread.Type))
	})
}

func (b builder) variance(s sample) node {
	plain := b.div(b.fold(kernel.Add, b.square(b.sub(s.x, s.mean)), s.axes), s.freedom)
	if !needsGuard(s.x) {
		return plain
	}
	return b.derivedAs(b.guarded(varianceGuard, s.axes, s.x, s.mean, b.across(s.count, s.axes, s.x), b.across(s.freedom, s.axes, s.x))[0], plain)
}

func (b builder) standardDeviation(s sample) node {
	if !needsGuard(s.x) {
		variance := b.variance(s)
		return b.derivedAsDeviation([]node{b.Map(kernel.Sqrt, variance), b.mul(variance, s.freedom), b.constLike(s.x, 1)}, s)
	}
	return b.derivedAsDeviation(b.guarded(deviationGuard, s.axes, s.x, s.mean, b.across(s.count, s.axes, s.x), b.across(s.freedom, s.axes, s.x)), s)
}
