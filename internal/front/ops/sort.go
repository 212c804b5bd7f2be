package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// SortAttrs is the attributes of Sort and ArgSort.
type SortAttrs struct {
	Axis       int
	Descending bool
}

// Sort and ArgSort order their operand along an axis.
var (
	Sort    = sorting("sort", 0)
	ArgSort = sorting("argsort", 1)
)

func sorting(name string, output int) Family[SortAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a SortAttrs) node {
		x, axis := in[0], must(layout.Axis(a.Axis, len(in[0].Shape)))
		if !a.Descending || !x.Type.IsFloat() {
			return b.sortAlong(x, axis, x.Shape[axis], a.Descending)[output]
		}
		// The primitive takes NaN as the greatest value, so it would come first. To keep
		// it last, as NumPy does, this sorts the negated values upwards.
		rows := b.toEnd(x, axis)
		values, indices := b.Sort(b.Map(kernel.Neg, rows), x.Shape[axis], false)
		values = b.Deriving(b.Map(kernel.Neg, values), graph.SortDown, rows)
		return b.fromEnd([2]node{values, indices}[output], axis)
	})
}

// TopKAttrs is the attributes of ArgTopK.
type TopKAttrs struct{ K, Axis int }

// ArgTopK gives the positions of the K greatest elements along an axis.
var ArgTopK = defineWith("top_k", weakOwn, func(b builder, in []node, a TopKAttrs) node {
	k, axis := a.K, must(layout.Axis(a.Axis, len(in[0].Shape)))
	if k < 0 || k > in[0].Shape[axis] {
		refuse(fault.Shape, "cannot take %d elements along axis %d of shape %v", k, axis, in[0].Shape)
	}
	return b.sortAlong(in[0], axis, k, true)[1]
})

// Chosen returns its operand, which holds elements that were picked by comparing them.
// A NaN among them then has a gradient of NaN, as it has in Max.
var Chosen = define("top_k", weakOwn, func(b builder, in []node) node {
	return b.Marked(in[0], graph.Rule{As: graph.Chosen, Args: []node{in[0]}})
})

// sortAlong sorts x along an axis, and returns the first keep elements and their positions.
func (b builder) sortAlong(x node, axis, keep int, descending bool) [2]node {
	if x.Type.IsComplex() { // which TopK refuses, so all are kept
		keys := b.Stop(b.toEnd(x, axis))
		if descending {
			keys = b.Map(kernel.Neg, keys)
		}
		indices := b.fromEnd(b.complexOrder(keys), axis)
		return [2]node{b.takeAlong(x, indices, axis), indices}
	}
	values, indices := b.Sort(b.toEnd(x, axis), keep, descending)
	return [2]node{b.fromEnd(values, axis), b.fromEnd(indices, axis)}
}

// SearchAttrs is the attributes of SearchSorted.
type SearchAttrs struct{ Right bool }

// SearchSorted gives where each of its second operand would go in the first, which
// is in order: before any equal elements or, if Right is set, after them.
var SearchSorted = defineWith("searchsorted", weakCompared, func(b builder, in []node, a SearchAttrs) node {
	if len(in[0].Shape) != 1 {
		refuse(fault.Shape, "the sorted array must have one axis, not shape %v", in[0].Shape)
	}
	return b.binarySearch(in[0], in[1], a.Right)
})

// binarySearch counts the elements of sorted that come before each x, including equal
// ones if after is set. Its steps are unrolled, so that it has no branches.
func (b builder) binarySearch(sorted, x node, after bool) node {
	number := func(v int) node { return b.Const(dtype.Int(int64(v))) }
	found := b.Broadcast(number(0), x.Shape)
	advance := func(by int) {
		probe := b.pick(sorted, []int{0}, []node{b.Map(kernel.Add, found, number(by-1))}, 0)
		passed := b.precedes(probe, x)
		if after {
			passed = b.Map(kernel.Not, b.precedes(x, probe))
		}
		found = b.Map(kernel.Select, passed, b.Map(kernel.Add, found, number(by)), found)
	}
	for n := sorted.Shape[0]; n > 1; n -= n / 2 {
		advance(n / 2)
	}
	if sorted.Shape[0] > 0 {
		advance(1)
	}
	return found
}

// precedes is x < y, with NaN as the greatest value.
func (b builder) precedes(x, y node) node {
	var less node
	if x.Type.IsComplex() || y.Type.IsComplex() { // by the real parts, and then by the imaginary ones
		x, y = b.spreadNaN(b.Cast(x, commonType(x, y))), b.spreadNaN(b.Cast(y, commonType(x, y)))
		tied := b.elementwise(kernel.And, b.compare(kernel.Eq, b.Real(x), b.Real(y)), b.compare(kernel.Lt, b.Imag(x), b.Imag(y)))
		less = b.elementwise(kernel.Or, b.compare(kernel.Lt, b.Real(x), b.Real(y)), tied)
	} else {
		less = b.compare(kernel.Lt, x, y)
	}
	if !dtype.IsInexact(y.Type) {
		return less
	}
	return b.elementwise(kernel.Or, less, b.elementwise(kernel.And, b.Map(kernel.Ne, y, y), b.Map(kernel.Eq, x, x)))
}

// IsIn tells where its first operand equals any element of the second.
var IsIn = define("isin", weakCompared, func(b builder, in []node) node {
	const fewest = 64 // elements for which searching beats comparing with each
	x, n := in[0], in[1].Shape.Size()
	set := b.Reshape(in[1], layout.Shape{n})
	if last := []int{len(x.Shape)}; n < fewest {
		return b.fold(kernel.Or, b.compare(kernel.Eq, b.expandDims(x, last), set), last)
	}
	set = b.sortAlong(set, 0, n, false)[0]
	at := b.Map(kernel.Min, b.binarySearch(set, x, false), b.Const(dtype.Int(int64(n-1))))
	return b.compare(kernel.Eq, x, b.pick(set, []int{0}, []node{at}, 0))
})
