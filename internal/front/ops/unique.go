package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// The unique elements of an array are the first of each run of equal ones, once it is sorted.
// These are the steps after the sort. [Compress] then reads the elements, and where they came from.

// RowOrder is ArgSort for the items along the first axis of its operand, which are compared element by
// element. It loops over the columns from the last to the first, and sorts stably by each.
var RowOrder = define("unique", weakOwn, func(b builder, in []node) node {
	if len(in[0].Shape) == 0 {
		refuse(fault.Shape, "the array must have an axis")
	}
	n, width := in[0].Shape[0], in[0].Shape[1:].Size()
	order := b.Iota(dtype.Int64, n)
	if n <= 1 {
		return order
	}
	body := graph.NewBody([]*layout.Layout{order.Output(0), layout.Dense(in[0].Type, order.Shape)})
	step, earlier := builder{body.Graph}, body.Inputs[0]
	step.Origin = b.Origin
	body.Outputs = []node{step.take(earlier, step.sortAlong(step.take(body.Inputs[1], earlier), 0, n, false)[1])}
	columns := b.toEnd(b.Reshape(b.Stop(in[0]), layout.Shape{n, width}), 0)
	return b.Loop(&graph.Loop{Body: body, Carries: 1, Slices: 1, Steps: width, Reverse: true}, order, columns)[0]
})

// RunStarts tells which items along the first axis of a sorted array differ from the one before. Its attribute
// makes all NaNs equal, if the items are single elements.
var RunStarts = defineWith("unique", weakOwn, func(b builder, in []node, equalNaN bool) node {
	n := in[0].Shape[0]
	if n <= 1 {
		return b.full(dtype.Truth(true), layout.Shape{n})
	}
	before := b.slice(in[0], 0, 0, n-1)
	differs := b.Map(kernel.Ne, before, b.slice(in[0], 0, 1, n-1))
	if rank := len(before.Shape); rank > 1 {
		differs = b.fold(kernel.Or, differs, layout.Span(1, rank-1))
	} else if equalNaN && dtype.IsInexact(before.Type) { // only NaNs follow a NaN
		differs = b.and(differs, b.Map(kernel.Eq, before, before))
	}
	return b.concat(0, b.full(dtype.Truth(true), layout.Shape{1}), differs)
})

// RunLengths gives the length of each run from RunStarts, padded with zeros to the size that is its attribute.
var RunLengths = defineWith("unique", weakOwn, func(b builder, in []node, size int) node {
	at, found := b.compact(in[0], size)
	end := b.Const(dtype.Int(int64(in[0].Shape[0])))
	bounds := b.concat(0, b.where(found, b.Cast(at, dtype.Int64), end), b.Broadcast(end, layout.Shape{1}))
	return b.sub(b.slice(bounds, 0, 1, size), b.slice(bounds, 0, 0, size))
})

// RunNumbers gives the number of each element's run, in the order before sorting. Its operands
// are the results of RunStarts and ArgSort, and its attribute is the shape of the result.
var RunNumbers = defineWith("unique", weakOwn, func(b builder, in []node, shape layout.Shape) node {
	starts, order := in[0], in[1]
	numbers := b.withConst(kernel.Sub, b.scan(kernel.Add, b.Cast(starts, dtype.Int64), 0), 1)
	return b.Reshape(b.put(kernel.Invalid, b.constArray(numbers, 0), order, numbers), shape)
})

// constArray returns an array like x that is filled with v.
func (b builder) constArray(x node, v float64) node { return b.Broadcast(b.constLike(x, v), x.Shape) }
