package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// These ops pick elements by their values. Where that sets a length, the model is cut at the count alone.
var selectionOps = []op{
	{Name: "TopK", Inputs: between(1, 2), Outputs: between(0, 2), Bind: bindTopK, Limits: sortLimit},
	{Name: "NonZero", Since: 9, Bind: plain(nonZero)},
	{Name: "Compress", Since: 9, Inputs: exactly(2), Bind: bindCompress},
	{Name: "Unique", Since: 11, Outputs: between(1, 4), Bind: bindUnique, Limits: sortLimit},
	{Name: "ReverseSequence", Since: 10, Inputs: exactly(2), Bind: bindReverseSequence},
}

const sortLimit = "only on a device that can sort"

func bindTopK(n *node) convert.Func {
	stated, largest, count := n.Int("axis", -1), n.Bool("largest", true), 0
	n.Ignore("sorted") // without it, any order will do
	if n.Opset < 10 {
		n.Require("k")
		count = n.Int("k", 0)
	}
	if (n.Opset < 10) != (n.Input(1) == nil) {
		n.Failf("k is an attribute until opset 10, and an input from then on")
	}
	return func(c *call) {
		v := c.Value(0)
		t, axis, k := numbers.check(c, v), c.Axis(stated, v.Rank()), c.Int(1, count)
		reversed := func(x *array) *array { return x }
		if !largest && t.IsFloat() {
			reversed = (*array).Neg
		} else if !largest {
			reversed = (*array).Not // which, unlike a negation, cannot overflow
		}
		values, indices := reversed(c.Rowwise(v, axis)).TopK(k, axis)
		c.ReturnRows(v, reversed(values), indices)
	}
}

func nonZero(c *call) {
	x := c.In(0)
	if n := c.Count(x.CountNonzero(), x); n == 0 || x.Rank() == 0 {
		c.Return(c.Runtime().Zeros(weft.Int64, x.Rank(), n))
	} else {
		c.Return(weft.Stack(0, x.Nonzero(weft.SizeConfig{Size: n})...))
	}
}

// axisOrFlat is for an op that flattens its input unless it has an axis. The result returns the input, and the axis.
func axisOrFlat(n *node) func(*call) (*array, int) {
	stated, hasAxis := n.Int("axis", 0), n.Has("axis")
	return func(c *call) (*array, int) {
		x := c.In(0)
		if !hasAxis {
			x = x.Reshape(x.Size())
		}
		return x, c.Axis(stated, x.Rank())
	}
}

func bindCompress(n *node) convert.Func {
	operand := axisOrFlat(n)
	return func(c *call) {
		bools.check(c, c.Value(1))
		needRank(c, "the condition", c.Value(1), 1)
		x, axis := operand(c)
		keeps := convert.Resize(c.In(1), 0, x.Dim(axis))
		if n := c.Count(keeps.CountNonzero(), x, keeps); n == 0 {
			c.Return(convert.Resize(x, axis, 0))
		} else {
			c.Return(x.Compress(keeps, axis, weft.SizeConfig{Size: n}))
		}
	}
}

func bindUnique(n *node) convert.Func {
	operand, sorted := axisOrFlat(n), n.Bool("sorted", true)
	return func(c *call) {
		x, axis := operand(c)
		if x.Dim(axis) == 0 {
			none := c.Runtime().Zeros(weft.Int64, 0)
			c.Return(x, none, none, none)
			return
		}
		_, firsts, inverse, counts := x.MoveAxis(axis, 0).UniqueAll(weft.UniqueConfig{Size: x.Dim(axis), Rows: x.Rank() > 1})
		distinct := weft.Until(c.Count(counts.CountNonzero(), x, firsts, inverse, counts))
		firsts, inverse, counts = firsts.Slice(distinct), inverse.Reshape(-1), counts.Slice(distinct)
		if !sorted { // they come in the order in which they first occur
			order := firsts.ArgSort(0)
			firsts, inverse, counts = firsts.Take(order, 0), order.ArgSort(0).Take(inverse, 0), counts.Take(order, 0)
		}
		c.Return(x.Take(firsts, axis), firsts, inverse, counts)
	}
}

func bindReverseSequence(n *node) convert.Func {
	batch, time := n.Int("batch_axis", 1), n.Int("time_axis", 0)
	if min(batch, time) != 0 || max(batch, time) != 1 {
		n.Failf("batch_axis and time_axis must be 0 and 1 in some order, but are %d and %d", batch, time)
	}
	return func(c *call) {
		v := c.Value(0)
		needMinRank(c, v, 2)
		integers.check(c, c.Value(1))
		needDims(c, "sequence_lens", c.Value(1), v.Dim(batch))
		length.Require(length.Exact, length.Variables(v.Dim(batch)))
		x, ends := c.Raw(v), checkedCounts(c, c.In(1), v.Dim(time)).ExpandDims(time)
		steps := c.Runtime().Arange(weft.Int64, x.Dim(time)).ExpandDims(batch)
		sources := weft.Where(steps.Less(ends), ends.Sub(1).Sub(steps), steps)
		c.ReturnRows(v, x.TakeAlongAxis(sources.ExpandDims(layout.Span(2, v.Rank()-2)...), time))
	}
}
