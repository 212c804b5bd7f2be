package lang

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

var reductions = table{
	"sum":           accumulation(weft.ReduceSum),
	"prod":          accumulation(weft.ReduceProd),
	"mean":          accumulation(weft.ReduceMean),
	"var":           spread(weft.ReduceVar),
	"std":           spread(weft.ReduceStd),
	"max amax":      extremum(weft.ReduceMax, "maximum"),
	"min amin":      extremum(weft.ReduceMin, "minimum"),
	"argmax":        reduction(weft.ReduceArgMax),
	"argmin":        reduction(weft.ReduceArgMin),
	"all":           reduction(weft.ReduceAll),
	"any":           reduction(weft.ReduceAny),
	"count_nonzero": reduction(weft.ReduceCountNonzero),
	"logsumexp":     reduction(weft.ReduceLogSumExp),
	"softmax":       normalization((*array).Softmax),
	"log_softmax":   normalization((*array).LogSoftmax),
}

// reducing returns the options that an axis and keepdims stand for.
func reducing(axis, keepDims argument) weft.ReduceConfig {
	c := weft.ReduceConfig{KeepDims: keepDims.flag()}
	if axis.value != nil {
		c.Axes = axis.integers()
	}
	return c
}

// axesOf returns the axes of x that a names, counted from 0. None names them all.
func (a argument) axesOf(x *array) []int {
	if a.value == nil {
		return layout.Span(0, x.Rank())
	}
	axes, err := layout.Axes(a.integers(), x.Rank())
	a.check(a.function, err)
	return axes
}

// axisOf returns one axis of x, counted from 0.
func (a argument) axisOf(x *array, otherwise int) int {
	return a.with(integer(a.integerOr(otherwise))).axesOf(x)[0]
}

func reduction(op weft.ReduceOp) definition {
	run := func(_ *weft.Runtime, a []argument) value { return a[0].array().Reduce(op, reducing(a[1], a[2])) }
	return definition{"x|a, axis?, *, keepdims?", run, true}
}

// accumulation defines a reduction whose type can be chosen.
func accumulation(op weft.ReduceOp) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		c := reducing(a[1], a[3])
		c.DType = a[2].dtypeOr(0)
		return a[0].array().Reduce(op, c)
	}
	return definition{"x|a, axis?, dtype?, *, keepdims?", run, true}
}

func spread(op weft.ReduceOp) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		c := reducing(a[1], a[4])
		c.DType, c.Correction = a[2].dtypeOr(0), a[3].floatOr(0)
		return a[0].array().Reduce(op, c)
	}
	return definition{"x|a, axis?, dtype?, *, correction|ddof?, keepdims?", run, true}
}

// extremum defines max or min, which many expect to do what the function called pairwise does.
func extremum(op weft.ReduceOp, pairwise string) definition {
	d := reduction(op)
	run := d.run
	d.run = func(rt *weft.Runtime, a []argument) value {
		if isArray(a[1].value) || isFloat(a[1].value) || isNumber(a[0].value) && a[1].value != nil {
			a[1].refuse("the second argument of %s is an axis; to compare two values use %s", a[1].function, pairwise)
		}
		return run(rt, a)
	}
	return d
}

// normalization defines a softmax, which is along the last axis unless it is told otherwise.
func normalization(f func(*array, int, ...int) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		x, axes := a[0].array(), []int{-1}
		if !a[1].omitted {
			axes = a[1].axesOf(x)
		}
		if len(axes) == 0 { // each element stands alone
			return f(x.ExpandDims(0), 0).Squeeze(0)
		}
		return f(x, axes[0], axes[1:]...)
	}
	return definition{"x, axis|dim?", run, false}
}
