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

// The first attribute of a collective is the number of replicas.

// The reductions over replicas.
var (
	AllSum = allReduce("psum", kernel.Add, counted)
	AllMax = allReduce("pmax", kernel.Max, anyType)
	AllMin = allReduce("pmin", kernel.Min, anyType)

	AllMean = define("pmean", exact, func(b builder, in []node, attrs []int) node {
		t := quotient(in[0].Type)
		sum := b.Exchange(&graph.Collective{Pattern: graph.AllReduce, Op: kernel.Add}, attrs[0], b.Cast(in[0], working(t)))
		return b.Cast(b.Map(kernel.Div, sum, b.number(sum, float64(attrs[0]))), t)
	})
)

func counted(t dtype.DType) dtype.DType {
	if t == dtype.Bool {
		return dtype.Int64
	}
	return t
}

func allReduce(name string, op kernel.Op, typed typing) *Op {
	return define(name, exact, func(b builder, in []node, attrs []int) node {
		return b.Exchange(&graph.Collective{Pattern: graph.AllReduce, Op: op}, attrs[0], b.Cast(in[0], typed(in[0].Type)))
	})
}

// AllGather joins the replicas' operands along axis attrs[1].
var AllGather = define("all_gather", exact, func(b builder, in []node, attrs []int) node {
	axis := must(layout.Axis(attrs[1], len(in[0].Shape)))
	check(slices.Concat(layout.Shape{attrs[0]}, in[0].Shape).Check())
	return b.rejoin(b.Exchange(&graph.Collective{Pattern: graph.AllGather}, attrs[0], in[0]), axis)
})

// AllToAll cuts its operand along axis attrs[1] into a part for each replica, and
// joins those that arrive along axis attrs[2].
var AllToAll = define("all_to_all", exact, func(b builder, in []node, attrs []int) node {
	arrived := b.Exchange(&graph.Collective{Pattern: graph.AllToAll}, attrs[0], b.deal(in[0], attrs[0], attrs[1]))
	return b.rejoin(arrived, must(layout.Axis(attrs[2], len(in[0].Shape))))
})

// ReduceScatter is the replica's part, along axis attrs[1], of AllSum.
var ReduceScatter = define("reduce_scatter", exact, func(b builder, in []node, attrs []int) node {
	parts := b.deal(b.Cast(in[0], counted(in[0].Type)), attrs[0], attrs[1])
	return b.Exchange(&graph.Collective{Pattern: graph.ReduceScatter, Op: kernel.Add}, attrs[0], parts)
})

// Permute and Broadcast give each replica the operand of the one that its later
// attribute names, or zeros for graph.NoSource.
var (
	Permute   = permutation("permute")
	Broadcast = permutation("broadcast")
)

func permutation(name string) *Op {
	return define(name, exact, func(b builder, in []node, attrs []int) node {
		return b.Exchange(&graph.Collective{Pattern: graph.Permute, Sources: slices.Clone(attrs[1:])}, attrs[0], in[0])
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

// Merge is what an exchange makes of the replicas' arrays, with the kernel.Op in
// attrs[0], as the type in attrs[1].
//
// It merges pairwise, with elementwise ops, so every device gives the same bits. The
// first branch of its tree has a power of two of the arrays, so merging runs of any power
// of two, and then their results, gives those bits too.
var Merge = define("all_reduce", exact, func(b builder, in []node, attrs []int) node {
	var tree func(parts []node) node
	tree = func(parts []node) node {
		if len(parts) == 1 {
			return b.Cast(parts[0], working(parts[0].Type))
		}
		first := 1 << (bits.Len(uint(len(parts)-1)) - 1)
		return b.Map(kernel.Op(attrs[0]), tree(parts[:first]), tree(parts[first:]))
	}
	return b.Copy(b.Cast(tree(in), dtype.DType(attrs[1])))
})

// Zeros is what arrives from no replica.
var Zeros = define("zeros", exact, func(b builder, in []node, _ []int) node {
	return b.Copy(b.full(dtype.Scalar{Type: in[0].Type}, in[0].Shape))
})
