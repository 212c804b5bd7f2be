package ops

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// CollectiveAttrs is the attributes of most collectives.
type CollectiveAttrs struct {
	Replicas int
	Axis     int // for AllGather and ReduceScatter
}

// AllToAllAttrs is the attributes of AllToAll.
type AllToAllAttrs struct{ Replicas, SplitAxis, ConcatAxis int }

// PermuteAttrs is the attributes of Permute and Broadcast.
type PermuteAttrs struct {
	Sources []int // for each replica, the one that it receives from, or graph.NoSource
}

// MergeAttrs is the attributes of Merge.
type MergeAttrs struct {
	Op   kernel.Op   // that combines two arrays
	Type dtype.DType // of the result
}

// The reductions over replicas, which give every replica the same result.
var (
	AllSum = allReduce("psum", kernel.Add, boolAsInt64)
	AllMax = allReduce("pmax", kernel.Max, anyType)
	AllMin = allReduce("pmin", kernel.Min, anyType)

	AllMean = defineWith("pmean", weakOwn, func(b builder, in []node, a CollectiveAttrs) node {
		t := divisionType(in[0].Type)
		sum := b.Exchange(&graph.Collective{Pattern: graph.AllReduce, Op: kernel.Add}, a.Replicas, b.Cast(in[0], computeType(t)))
		return b.Cast(b.Map(kernel.Div, sum, b.constLike(sum, float64(a.Replicas))), t)
	})
)

func allReduce(name string, op kernel.Op, resultType typeRule) Family[CollectiveAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a CollectiveAttrs) node {
		return b.Exchange(&graph.Collective{Pattern: graph.AllReduce, Op: op}, a.Replicas, b.Cast(in[0], resultType(in[0].Type)))
	})
}

// AllGather concatenates the replicas' operands along an axis.
var AllGather = defineWith("all_gather", weakOwn, func(b builder, in []node, a CollectiveAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	check(slices.Concat(layout.Shape{a.Replicas}, in[0].Shape).Check())
	return b.joinParts(b.Exchange(&graph.Collective{Pattern: graph.AllGather}, a.Replicas, in[0]), axis)
})

// AllToAll cuts its operand along one axis into a part for each replica, and
// joins those that arrive along another.
var AllToAll = defineWith("all_to_all", weakOwn, func(b builder, in []node, a AllToAllAttrs) node {
	arrived := b.Exchange(&graph.Collective{Pattern: graph.AllToAll}, a.Replicas, b.splitAmong(in[0], a.Replicas, a.SplitAxis))
	return b.joinParts(arrived, must(layout.Axis(a.ConcatAxis, len(in[0].Shape))))
})

// ReduceScatter is the replica's part, along an axis, of AllSum.
var ReduceScatter = defineWith("reduce_scatter", weakOwn, func(b builder, in []node, a CollectiveAttrs) node {
	parts := b.splitAmong(b.Cast(in[0], boolAsInt64(in[0].Type)), a.Replicas, a.Axis)
	return b.Exchange(&graph.Collective{Pattern: graph.ReduceScatter, Op: kernel.Add}, a.Replicas, parts)
})

// Permute and Broadcast give each replica the operand of its source, or zeros if it has none.
var (
	Permute   = permutation("permute")
	Broadcast = permutation("broadcast")
)

func permutation(name string) Family[PermuteAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a PermuteAttrs) node {
		return b.Exchange(&graph.Collective{Pattern: graph.Permute, Sources: a.Sources}, len(a.Sources), in[0])
	})
}

// splitAmong cuts x along an axis into a part for each replica, and returns those along a new first axis.
func (b builder) splitAmong(x node, replicas, axis int) node {
	axis = must(layout.Axis(axis, len(x.Shape)))
	if x.Shape[axis]%replicas != 0 {
		refuse(fault.Shape, "axis %d of shape %v does not divide among %d replicas", axis, x.Shape, replicas)
	}
	cut := slices.Replace(slices.Clone(x.Shape), axis, axis+1, replicas, x.Shape[axis]/replicas)
	check(cut.Check())
	return b.View(b.Reshape(x, cut), must(layout.MoveAxis(cut, axis, 0)))
}

// joinParts undoes splitAmong: it concatenates x[0], x[1], … along the given axis.
func (b builder) joinParts(x node, axis int) node {
	shape := slices.Clone(x.Shape[1:])
	shape[axis] *= x.Shape[0]
	return b.Reshape(b.View(x, must(layout.MoveAxis(x.Shape, 0, axis))), shape)
}

// Merge combines arrays from several replicas. The code that runs an all-reduce calls it.
//
// It combines them pairwise with elementwise ops, so every device gives the same bits.
// The left branch of the tree always has a power of two of the arrays: six are merged
// as ((a+b) + (c+d)) + (e+f). So merging groups of 2, 4, … arrays first, and then
// their results, gives the same bits too.
var Merge = defineWith("all_reduce", weakOwn, func(b builder, in []node, a MergeAttrs) node {
	var tree func(parts []node) node
	tree = func(parts []node) node {
		if len(parts) == 1 {
			return b.Cast(parts[0], computeType(parts[0].Type))
		}
		first := 1 << (bits.Len(uint(len(parts)-1)) - 1)
		return b.Map(a.Op, tree(parts[:first]), tree(parts[first:]))
	}
	return b.Copy(b.Cast(tree(in), a.Type))
})

// Zeros is zeros with the type and shape of its operand. Permute gives that to a replica with no source.
var Zeros = define("zeros", weakOwn, func(b builder, in []node) node {
	return b.Copy(b.full(dtype.Scalar{Type: in[0].Type}, in[0].Shape))
})
