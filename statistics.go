package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

// Median returns the middle element along the axes, or of all, or the mean of the
// middle two. Integers and bools give float64. It is NaN if any element is, and an
// error if there are none.
func (x *Array) Median(axes ...int) *Array { return x.reduce(ReduceMedian, axes) }

// Quantile returns the value that a share q of the elements lie below, along the axes
// or of all. q is from 0 to 1. It interpolates linearly between the two nearest elements,
// as numpy.quantile does by default, and is otherwise like [Array.Median].
func (x *Array) Quantile(q float64, axes ...int) *Array {
	return apply(ops.Quantile.With(ops.QuantileAttrs{ReduceAttrs: along(axes).attrs(), Q: []float64{q}}), x)
}

// Quantiles returns [Array.Quantile] for each of qs, along a new first axis. It sorts x only once.
func (x *Array) Quantiles(qs []float64, c ReduceConfig) *Array {
	return x.reduceWith(ops.Quantile.With(ops.QuantileAttrs{ReduceAttrs: c.attrs(), Q: qs, Stack: true}), c)
}

// Average returns the weighted mean of x. The weights have the shape of x or, if
// one axis is reduced, may be a vector as long as that axis.
func (x *Array) Average(weights *Array, c ReduceConfig) *Array {
	return x.reduceWith(ops.Average.With(c.attrs()), c, weights)
}

// NanSum is [Array.Sum] of the elements that are not NaN.
func (x *Array) NanSum(axes ...int) *Array { return x.reduce(ReduceNanSum, axes) }

// NanProd is [Array.Prod] of the elements that are not NaN.
func (x *Array) NanProd(axes ...int) *Array { return x.reduce(ReduceNanProd, axes) }

// NanMean is [Array.Mean] of the elements that are not NaN. It is NaN if all of them are.
func (x *Array) NanMean(axes ...int) *Array { return x.reduce(ReduceNanMean, axes) }

// NanMax is [Array.Max] of the elements that are not NaN. It is NaN if all of them are.
func (x *Array) NanMax(axes ...int) *Array { return x.reduce(ReduceNanMax, axes) }

// NanMin is [Array.Min] of the elements that are not NaN. It is NaN if all of them are.
func (x *Array) NanMin(axes ...int) *Array { return x.reduce(ReduceNanMin, axes) }

// NanVar is [Array.Var] of the elements that are not NaN. It is NaN if all of them are.
func (x *Array) NanVar(axes ...int) *Array { return x.reduce(ReduceNanVar, axes) }

// NanStd returns the square root of [Array.NanVar].
func (x *Array) NanStd(axes ...int) *Array { return x.reduce(ReduceNanStd, axes) }

// reduceWith runs a reduction that takes no correction, on x and any more operands.
func (x *Array) reduceWith(op ops.Op, c ReduceConfig, more ...Operand) *Array {
	if c.Correction != 0 {
		return x.fail(op.Name, errCorrection)
	}
	return apply(op, append([]Operand{x}, more...)...)
}

var errCorrection = fault.New(fault.Argument, "only a variance or a standard deviation takes a correction")
