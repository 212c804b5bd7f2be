package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Median is the middle element along some axes, or the mean of the middle two.
var Median = defineWith("median", weakOwn, func(b builder, in []node, a ReduceAttrs) node {
	r := b.sortRows(in[0], a)
	first := (r.length - 1) / 2
	middle := b.slice(r.rows, len(r.rows.Shape)-1, first, r.length/2+1-first)
	return r.finish(b.step(Mean.With(ReduceAttrs{Axes: []int{-1}}), middle))
})

// QuantileAttrs is the attributes of Quantile.
type QuantileAttrs struct {
	ReduceAttrs
	Q     []float64 // each from 0 to 1
	Stack bool      // gives the result a first axis, along Q; if it is not set, Q has one element
}

// Quantile gives quantiles along some axes by NumPy's default method, linear
// interpolation. It sorts once for all of them.
var Quantile = defineWith("quantile", weakOwn, func(b builder, in []node, a QuantileAttrs) node {
	r := b.sortRows(in[0], a.ReduceAttrs)
	if len(a.Q) == 0 {
		refuse(fault.Argument, "no quantile is given")
	}
	results := make([]any, len(a.Q))
	for i, q := range a.Q {
		if !(q >= 0 && q <= 1) {
			refuse(fault.Argument, "a quantile must be from 0 to 1, not %v", q)
		}
		check(b.CheckSize())
		results[i] = r.finish(r.interpolate(q))
	}
	if !a.Stack {
		return results[0].(node)
	}
	return b.step(Stack.With(AxisAttrs{}), results...)
})

// sortedRows is an array whose reduced axes have been merged into one last axis and sorted.
type sortedRows struct {
	builder
	rows   node
	length int   // of each row, which is at least 1
	kept   []int // the axes that KeepDims puts back
}

func (b builder) sortRows(x node, a ReduceAttrs) sortedRows {
	x = b.asType(x, floatResult(a.Type, x.Type))
	axes := axesInOrder(x, a.Axes)
	needElements(x, axes)
	r, others := sortedRows{builder: b, length: x.Shape.Pick(axes).Size()}, x.Shape.Others(axes)
	if a.KeepDims {
		r.kept = axes
	}
	moved := b.View(x, must(layout.Transpose(x.Shape, slices.Concat(others, axes))))
	r.rows = b.step(Sort.With(SortAttrs{Axis: -1}), b.step(Reshape.With(append(x.Shape.Pick(others), r.length)), moved))
	return r
}

// column returns element i of each row, or the last if i is past the end.
func (r sortedRows) column(i int) node {
	specs := []layout.Spec{{Kind: layout.Ellipsis}, {Kind: layout.At, Lo: min(i, r.length-1)}}
	return r.View(r.rows, must(layout.Slice(r.rows.Shape, specs)))
}

// interpolate returns quantile q of each row. For q = 0.3 and the row 10 20 40 80,
// the position is 0.3 × 3 = 0.9, between 10 and 20. It starts from the nearer of
// the two, 20 + (10 - 20) × 0.1 = 19, so that the result is exact at both.
func (r sortedRows) interpolate(q float64) node {
	// The conversion rounds the product, which arm64 would otherwise fuse into Modf.
	steps := float64(r.length - 1)
	position := float64(q * steps)
	if nearest := math.Round(position); nearest/steps == q { // as 0.28 × 25 is not quite 7
		position = nearest
	}
	i, fraction := math.Modf(position)
	if fraction == 0 { // the neighbour has no part in it, even if it is infinite
		return r.column(int(i))
	}
	t := r.rows.Type
	near, far := r.Cast(r.column(int(i)), computeType(t)), r.Cast(r.column(int(i)+1), computeType(t))
	if fraction >= 0.5 {
		near, far, fraction = far, near, 1-fraction
	}
	// Where the gap is infinite or overflows, each end is weighted by itself.
	gap := r.sub(far, near)
	weighted := r.add(r.times(near, 1-fraction), r.times(far, max(fraction, formatOf(far).smallestNormal())))
	return r.Cast(r.where(r.finite(gap), r.add(near, r.times(gap, fraction)), weighted), t)
}

// finish makes a statistic NaN for each row that has a NaN, which sorts last, and applies KeepDims.
func (r sortedRows) finish(statistic node) node {
	// As the row's maximum, a NaN gives the whole row a gradient of NaN.
	last := r.derivedAs(r.column(r.length), r.step(Max.With(ReduceAttrs{Axes: []int{-1}}), r.rows))
	return r.expandDims(r.step(Where, r.step(IsNaN, last), last, statistic), r.kept)
}
