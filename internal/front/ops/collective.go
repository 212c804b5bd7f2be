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

// The reductions over replicas.
var (
	AllSum = allReduce("psum", kernel.Add, counted)
	AllMax = allReduce("pmax", kernel.Max, anyType)
	AllMin = allReduce("pmin", kernel.Min, anyType)

	AllMean = defineWith("pmean", exact, func(b builder, in []node, a CollectiveAttrs) node {
		t := quotient(in[0].Type)
		sum := b.Exchange(&graph.Collective{Pattern: graph.AllReduce, Op: kernel.Add}, a.Replicas, b.Cast(in[0], working(t)))
		return b.Cast(b.Map(kernel.Div, sum, b.number(sum, float64(a.Replicas))), t)
	})
)

func counted(t dtype.DType) dtype.DType {
	if t == dtype.Bool {
		return dtype.Int64
	}
	return t
}

func allReduce(name string, op kernel.Op, typed typing) Family[CollectiveAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a CollectiveAttrs) node {
		return b.Exchange(&graph.Collective{Pattern: graph.AllReduce, Op: op}, a.Replicas, b.Cast(in[0], typed(in[0].Type)))
	})
}

// AllGather joins the replicas' operands along an axis.
var AllGather = defineWith("all_gather", exact, func(b builder, in []node, a CollectiveAttrs) node {
	axis := must(layout.Axis(a.Axis, len(in[0].Shape)))
	check(slices.Concat(layout.Shape{a.Replicas}, in[0].Shape).Check())
	return b.rejoin(b.Exchange(&graph.Collective{Pattern: graph.AllGather}, a.Replicas, in[0]), axis)
})

// AllToAll cuts its operand along one axis into a part for each replica, and
// joins those that arrive along another.
var AllToAll = defineWith("all_to_all", exact, func(b builder, in []node, a AllToAllAttrs) node {
	arrived := b.Exchange(&graph.Collective{Pattern: graph.AllToAll}, a.Replicas, b.deal(in[0], a.Replicas, a.SplitAxis))
	return b.rejoin(arrived, must(layout.Axis(a.ConcatAxis, len(in[0].Shape))))
})

// ReduceScatter is the replica's part, along an axis, of AllSum.
var ReduceScatter = defineWith("reduce_scatter", exact, func(b builder, in []node, a CollectiveAttrs) node {
	parts := b.deal(b.Cast(in[0], counted(in[0].Type)), a.Replicas, a.Axis)
	return b.Exchange(&graph.Collective{Pattern: graph.ReduceScatter, Op: kernel.Add}, a.Replicas, parts)
})

// Permute and Broadcast give each replica the operand of its source, or zeros if it has none.
var (
	Permute   = permutation("permute")
	Broadcast = permutation("broadcast")
)

func permutation(name string) Family[PermuteAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a PermuteAttrs) node {
		return b.Exchange(&graph.Collective{Pattern: graph.Permute, Sources: a.Sources}, len(a.Sources), in[0])
	})
}

// deal cuts x along an axis into a part for each replica, and returns those along a new first axis.
func (b builder) deal(x node, replicas, axis int) node {
	axis = must(layout.Axis(axis, len(x.Shape)))
	if x.Shape[axis]%replicas != 0 {
		refuse(fault.Shape, "axis %d of shape %v does not divide among %d replicas", axis, x.Shape, replicas)
	}
	cut := slices.Replace(slices.Clone(x.Shape), axis, axis+1, replicas, x.Shape[axis]/replicas)
	check(cut.Check())
	return b.View(b.Reshape(x, cut), must(layout.MoveAxis(cut, axis, 0)))
}

// rejoin joins the parts along x's first axis along one of their own.
func (b builder) rejoin(x node, axis int) node {
	shape := slices.Clone(x.Shape[1:])
	shape[axis] *= x.Shape[0]
	return b.Reshape(b.View(x, must(layout.MoveAxis(x.Shape, 0, axis))), shape)
}

// Merge is what an exchange makes of the replicas' arrays.
//
// It merges pairwise, with elementwise ops, so every device gives the same bits. The
// first branch of its tree has a power of two of the arrays, so merging runs of any power
// of two, and then their results, gives those bits too.
var Merge = defineWith("all_reduce", exact, func(b builder, in []node, a MergeAttrs) node {
	var tree func(parts []node) node
	tree = func(parts []node) node {
		if len(parts) == 1 {
			return b.Cast(parts[0], working(parts[0].Type))
		}
		first := 1 << (bits.Len(uint(len(parts)-1)) - 1)
		return b.Map(a.Op, tree(parts[:first]), tree(parts[first:]))
	}
	return b.Copy(b.Cast(tree(in), a.Type))
})

// Zeros is what arrives from no replica.
var Zeros = define("zeros", exact, func(b builder, in []node) node {
	return b.Copy(b.full(dtype.Scalar{Type: in[0].Type}, in[0].Shape))
})
