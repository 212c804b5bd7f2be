package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// The unique elements of an array are the first of each run of equal ones, once it is sorted.
// These are the steps after the sort. [Compress] then reads the elements, and where they came from.

// RunStarts tells which elements of a sorted vector differ from the one before. Its attribute makes all NaNs equal.
var RunStarts = defineWith("unique", weakOwn, func(b builder, in []node, equalNaN bool) node {
	n := in[0].Shape[0]
	if n <= 1 {
		return b.full(dtype.Truth(true), in[0].Shape)
	}
	before := b.slice(in[0], 0, 0, n-1)
	differs := b.Map(kernel.Ne, before, b.slice(in[0], 0, 1, n-1))
	if equalNaN && before.Type.IsFloat() { // only NaNs follow a NaN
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
