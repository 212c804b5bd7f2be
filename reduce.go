package weft

import (
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ReduceOp is a built-in reduction, for [Array.Reduce].
type ReduceOp uint8

// The reductions, which are those of the methods with the same names.
const (
	ReduceSum ReduceOp = iota + 1
	ReduceProd
	ReduceMean
	ReduceMax
	ReduceMin
	ReduceArgMax
	ReduceArgMin
	ReduceAll
	ReduceAny
	ReduceVar
	ReduceStd
	ReduceCountNonzero
	ReduceLogSumExp
	ReduceMedian
	ReduceNanSum
	ReduceNanProd
	ReduceNanMean
	ReduceNanMax
	ReduceNanMin
	ReduceNanVar
	ReduceNanStd
)

var reductions = [...]ops.Family[ops.ReduceAttrs]{
	ReduceSum: ops.Sum, ReduceProd: ops.Prod, ReduceMean: ops.Mean,
	ReduceMax: ops.Max, ReduceMin: ops.Min, ReduceArgMax: ops.ArgMax, ReduceArgMin: ops.ArgMin,
	ReduceAll: ops.All, ReduceAny: ops.Any, ReduceVar: ops.Var, ReduceStd: ops.Std,
	ReduceCountNonzero: ops.CountNonzero, ReduceLogSumExp: ops.LogSumExp, ReduceMedian: ops.Median,
	ReduceNanSum: ops.NanSum, ReduceNanProd: ops.NanProd, ReduceNanMean: ops.NanMean,
	ReduceNanMax: ops.NanMax, ReduceNanMin: ops.NanMin, ReduceNanVar: ops.NanVar, ReduceNanStd: ops.NanStd,
}

// ReduceConfig holds the options of [Array.Reduce], and of other reductions such as [Array.Average].
type ReduceConfig struct {
	// Axes lists the axes to reduce. Nil means all of them, and empty means none.
	Axes []int

	// KeepDims leaves the reduced axes in the result, with length 1.
	KeepDims bool

	// DType, if set, is the type to compute in and to return.
	DType DType
	// Correction is subtracted from the number of elements that a variance or a standard
	// deviation divides by, as NumPy's ddof is. It is 1 for a sample's variance.
	Correction float64
}

func (c ReduceConfig) attrs() ops.ReduceAttrs {
	return ops.ReduceAttrs{Axes: c.Axes, KeepDims: c.KeepDims, Type: c.DType, Correction: c.Correction}
}

// Reduce merges the elements of x along some axes. Floats are merged with the
// accuracy of pairwise summation, and with the same result on every run.
func (x *Array) Reduce(op ReduceOp, c ReduceConfig) *Array {
	if op == 0 || int(op) >= len(reductions) {
		return x.fail("reduce", fault.New(fault.Argument, "%d is not a ReduceOp", op))
	}
	if c.Correction != 0 && op != ReduceVar && op != ReduceStd && op != ReduceNanVar && op != ReduceNanStd {
		return x.fail(reductions[op].Name, errCorrection)
	}
	return apply(reductions[op].With(c.attrs()), x)
}

func (x *Array) reduce(op ReduceOp, axes []int) *Array {
	return x.Reduce(op, along(axes))
}

// KeepDims can be put among the axes of a method such as [Array.Sum], to leave them in the result
// with length 1. The result then broadcasts against the array: x.Sub(x.Mean(-1, weft.KeepDims)).
const KeepDims = layout.KeepDims

// along returns the options that the variadic axes of a reduction stand for.
func along(axes []int) ReduceConfig {
	keep := slices.Contains(axes, KeepDims)
	if keep {
		axes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == KeepDims })
	}
	if len(axes) == 0 { // which here means all of them
		axes = nil
	}
	return ReduceConfig{Axes: axes, KeepDims: keep}
}

// Sum adds the elements along the axes, or all of them if no axis is given.
// Integers and bools are summed in 64 bits. This and the other reductions also take [KeepDims].
func (x *Array) Sum(axes ...int) *Array { return x.reduce(ReduceSum, axes) }

// Prod multiplies the elements along the axes, or all of them.
func (x *Array) Prod(axes ...int) *Array { return x.reduce(ReduceProd, axes) }

// Mean averages the elements along the axes, or all of them.
func (x *Array) Mean(axes ...int) *Array { return x.reduce(ReduceMean, axes) }

// Max returns the greatest element along the axes, or of all. It is NaN if any
// element is, and an error if there are none.
func (x *Array) Max(axes ...int) *Array { return x.reduce(ReduceMax, axes) }

// Min returns the least element along the axes, or of all. It is NaN if any
// element is, and an error if there are none.
func (x *Array) Min(axes ...int) *Array { return x.reduce(ReduceMin, axes) }

// ArgMax returns the position of the first greatest element, or of the first NaN,
// as an int64. Over several axes, or all, positions count in row-major order.
func (x *Array) ArgMax(axes ...int) *Array { return x.reduce(ReduceArgMax, axes) }

// ArgMin is [Array.ArgMax] for the least element.
func (x *Array) ArgMin(axes ...int) *Array { return x.reduce(ReduceArgMin, axes) }

// All reports whether every element along the axes, or of all, is non-zero.
func (x *Array) All(axes ...int) *Array { return x.reduce(ReduceAll, axes) }

// Any reports whether some element along the axes, or of all, is non-zero.
func (x *Array) Any(axes ...int) *Array { return x.reduce(ReduceAny, axes) }

// Var returns the mean squared distance from the mean, along the axes or over all.
func (x *Array) Var(axes ...int) *Array { return x.reduce(ReduceVar, axes) }

// Std returns the square root of [Array.Var].
func (x *Array) Std(axes ...int) *Array { return x.reduce(ReduceStd, axes) }

// CountNonzero counts the elements that are not zero, along the axes or over all.
func (x *Array) CountNonzero(axes ...int) *Array { return x.reduce(ReduceCountNonzero, axes) }

// LogSumExp returns the logarithm of the sum of the exponentials, along the axes
// or over all, without overflowing on the way.
func (x *Array) LogSumExp(axes ...int) *Array { return x.reduce(ReduceLogSumExp, axes) }

// Softmax returns the exponentials of x, scaled to sum to 1 along an axis and any more that are given.
func (x *Array) Softmax(axis int, more ...int) *Array { return x.normalize(ops.Softmax, axis, more) }

// LogSoftmax returns the logarithm of [Array.Softmax], which it finds without underflowing.
func (x *Array) LogSoftmax(axis int, more ...int) *Array {
	return x.normalize(ops.LogSoftmax, axis, more)
}

func (x *Array) normalize(op ops.Family[ops.SoftmaxAttrs], axis int, more []int) *Array {
	return apply(op.With(ops.SoftmaxAttrs{Axes: append([]int{axis}, more...)}), x)
}

// AccumulateConfig holds the options of [Array.Accumulate].
type AccumulateConfig struct {
	Axis int
	// DType, if set, is the type to compute in and to return.
	DType DType
	// IncludeInitial starts the result with the reduction of no elements, which makes it one longer.
	IncludeInitial bool
}

var accumulations = map[ReduceOp]ops.Family[ops.ScanAttrs]{
	ReduceSum: ops.CumSum, ReduceProd: ops.CumProd, ReduceMax: ops.CumMax, ReduceMin: ops.CumMin,
}

// Accumulate returns at each position the reduction of the elements up to it along
// an axis. The op is [ReduceSum], [ReduceProd], [ReduceMax] or [ReduceMin]. Floats
// are merged in groups, not strictly one after the other, and give the same result on every run.
func (x *Array) Accumulate(op ReduceOp, c AccumulateConfig) *Array {
	running, ok := accumulations[op]
	if !ok {
		return x.fail("accumulate", fault.New(fault.Argument, "only a sum, product, maximum or minimum can be accumulated"))
	}
	return apply(running.With(ops.ScanAttrs{Axis: c.Axis, Type: c.DType, Initial: c.IncludeInitial}), x)
}

// CumSum returns the running sums along an axis. Integers and bools are summed in 64 bits.
// The sums never change at a zero, and never fall if no term is negative.
func (x *Array) CumSum(axis int) *Array { return x.Accumulate(ReduceSum, AccumulateConfig{Axis: axis}) }

// CumProd returns the running products along an axis.
func (x *Array) CumProd(axis int) *Array {
	return x.Accumulate(ReduceProd, AccumulateConfig{Axis: axis})
}

// Diff returns x[i+1] - x[i] along an axis. It does that n times over, for n up to 1024.
func (x *Array) Diff(n, axis int) *Array {
	return apply(ops.Diff.With(ops.DiffAttrs{Order: n, Axis: axis}), x)
}
