package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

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
func (x *Array) CumSum(axis int) *Array { return x.Accumulate(ReduceSum, AccumulateConfig{Axis: axis}) }

// CumProd returns the running products along an axis.
func (x *Array) CumProd(axis int) *Array {
	return x.Accumulate(ReduceProd, AccumulateConfig{Axis: axis})
}

// Diff takes each element from the next along an axis, and does so n times, up to 1024.
func (x *Array) Diff(n, axis int) *Array {
	return apply(ops.Diff.With(ops.DiffAttrs{Order: n, Axis: axis}), x)
}
