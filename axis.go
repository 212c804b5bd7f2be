package weft

import (
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/fault"
)

// Axis is the replicas of a [PMap], as its function sees them. Its collectives take
// any dtype and any view, and every replica takes part in each.
//
// A reduction merges the replicas' arrays pairwise in one fixed order, halves in
// float32, and gives every replica the same bits.
//
// A collective may be inside [Scan]. Inside [While] or [Cond] it is [ErrUnsupported] unless the
// condition is sure to be the same on every replica, as one that [Axis.Max] returns is.
type Axis struct {
	index *Array // a tracer
	size  int
}

// Size returns the number of replicas.
func (ax Axis) Size() int { return ax.size }

// Index returns the replica's number, as an int32 with no axes.
func (ax Axis) Index() *Array { return ax.collect(ops.Copy, ax.index) }

// Sum returns the sum of the replicas' x. It has x's type, except that bools are counted in int64.
func (ax Axis) Sum(x *Array) *Array {
	return ax.collect(ops.AllSum.With(ops.CollectiveAttrs{Replicas: ax.size}), x)
}

// Mean returns the mean of the replicas' x.
func (ax Axis) Mean(x *Array) *Array {
	return ax.collect(ops.AllMean.With(ops.CollectiveAttrs{Replicas: ax.size}), x)
}

// Max returns the greatest of the replicas' x at each element, or NaN if any is.
func (ax Axis) Max(x *Array) *Array {
	return ax.collect(ops.AllMax.With(ops.CollectiveAttrs{Replicas: ax.size}), x)
}

// Min returns the least of the replicas' x at each element, or NaN if any is.
func (ax Axis) Min(x *Array) *Array {
	return ax.collect(ops.AllMin.With(ops.CollectiveAttrs{Replicas: ax.size}), x)
}

// AllGather returns the replicas' x joined, in order, along an axis that it has.
// To stack them, give it a new one with [Array.ExpandDims].
func (ax Axis) AllGather(x *Array, axis int) *Array {
	return ax.collect(ops.AllGather.With(ops.CollectiveAttrs{Replicas: ax.size, Axis: axis}), x)
}

// ReduceScatter returns this replica's part of [Axis.Sum], which is cut evenly along an axis.
func (ax Axis) ReduceScatter(x *Array, axis int) *Array {
	return ax.collect(ops.ReduceScatter.With(ops.CollectiveAttrs{Replicas: ax.size, Axis: axis}), x)
}

// AllToAll cuts x evenly along one axis, sends part i to replica i, and returns the
// parts that arrive joined, in order, along another axis or the same.
func (ax Axis) AllToAll(x *Array, splitAxis, concatAxis int) *Array {
	return ax.collect(ops.AllToAll.With(ops.AllToAllAttrs{Replicas: ax.size, SplitAxis: splitAxis, ConcatAxis: concatAxis}), x)
}

// Permute sends x along pairs of a source and a destination. A replica gets what
// its source sent, or zeros if it has none. No destination may appear twice.
func (ax Axis) Permute(x *Array, pairs ...[2]int) *Array {
	sources := slices.Repeat([]int{graph.NoSource}, ax.size)
	for _, pair := range pairs {
		if err := ax.checkReplicas(pair[0], pair[1]); err != nil {
			return x.fail(ops.Permute.Name, err)
		}
		if sources[pair[1]] != graph.NoSource {
			return x.fail(ops.Permute.Name, fault.New(fault.Argument, "replica %d has two sources", pair[1]))
		}
		sources[pair[1]] = pair[0]
	}
	return ax.collect(ops.Permute.With(ops.PermuteAttrs{Sources: sources}), x)
}

// Broadcast returns the x of one replica.
func (ax Axis) Broadcast(x *Array, root int) *Array {
	if err := ax.checkReplicas(root); err != nil {
		return x.fail(ops.Broadcast.Name, err)
	}
	return ax.collect(ops.Broadcast.With(ops.PermuteAttrs{Sources: slices.Repeat([]int{root}, ax.size)}), x)
}

func (ax Axis) checkReplicas(replicas ...int) error {
	for _, i := range replicas {
		if i < 0 || i >= ax.size {
			return fault.New(fault.Argument, "there is no replica %d among %d", i, ax.size)
		}
	}
	return nil
}

// collect records a collective. It passes the replica's index as an extra operand, so
// that op is recorded in the PMap's trace, or one nested in it, even if x is no tracer.
func (ax Axis) collect(op ops.Op, x *Array) *Array {
	if ax.index == nil {
		return x.fail(op.Name, fault.New(fault.Argument, "the axis did not come from PMap"))
	}
	return apply(op, x, ax.index)
}
