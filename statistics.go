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

// CovConfig holds the options of [Array.Cov] and [Array.CorrCoef].
type CovConfig struct {
	// Columns says that each column is a variable and each row an observation, as in a table.
	// It is NumPy's rowvar=False.
	Columns bool
	// Y has more variables, laid out as x is. They come after those of x.
	Y *Array
	// Correction is NumPy's ddof: the integer that the divisor lacks of the number of observations.
	// Nil means 1, which gives the unbiased estimate. 0 is NumPy's bias=True.
	Correction Operand
	// FWeights says how often each observation was made, and AWeights how much each one counts.
	// Each is a vector. A negative weight, or a frequency that is not whole, is [ErrArgument].
	FWeights, AWeights *Array
	// DType is the type to compute in, and that of the result. As in NumPy, the default is float64,
	// or complex128 for complex variables.
	DType DType
}

// Cov returns the matrix of covariances between the rows of x. Each row is a variable, and each column an
// observation. A vector is one variable, and the result for one variable has no axes.
func (x *Array) Cov(c CovConfig) *Array { return x.ofCovariance(ops.Cov, c) }

// CorrCoef returns the matrix of Pearson's correlations, which is [Array.Cov] divided by the
// variables' standard deviations. A variable that is constant has correlations of NaN.
func (x *Array) CorrCoef(c CovConfig) *Array { return x.ofCovariance(ops.CorrCoef, c) }

func (x *Array) ofCovariance(op ops.Family[ops.CovAttrs], c CovConfig) *Array {
	given, operands := optionalOperands(c.Y, c.FWeights, c.AWeights)
	attrs := ops.CovAttrs{Given: given, Columns: c.Columns, Correction: ops.OptionOf(c.Correction), Type: c.DType, Float: x.Runtime().widestFloat()}
	return apply(op.With(attrs), append([]Operand{x}, operands...)...)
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
