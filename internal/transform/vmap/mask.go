package vmap

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// mask says which members a body is meant for, under a condition that differs between them.
// The zero value is for all.
//
// The other members are computed too, and their results dropped. Their values may be anything, so
// the mask keeps them from doing harm in three ways. Their indices and assertions cannot fail. Their loops
// take no steps. And their gradients, which may be NaN, are replaced by 0 where they leave the body.
type mask struct {
	active node // a Bool for each member
	// some is a Bool with no axes that says whether any member is active, or nil if that is
	// certain. It is the mask of shared values.
	some node
	// inSide is set within a side of a branch. Otherwise the condition is a While's, which no gradient passes.
	inSide bool
}

// narrowed returns the batcher for those of b's active members for which cond, a Bool for each member, holds.
func (b batcher) narrowed(cond node) batcher {
	if b.active != nil {
		cond = b.Map(kernel.And, b.active, cond)
	}
	b.active, b.some = cond, b.anyOf(cond)
	return b
}

func (b batcher) anyOf(cond node) node {
	return b.Reduce(kernel.Fold(kernel.Or, dtype.Bool), []int{0}, cond)[0]
}

// where returns x for the members for which cond holds, and y for the others. X is batched, and y may have no axes.
func (b batcher) where(cond, x, y node) node {
	return b.Map(kernel.Select, b.spread(Value{cond, true}, x.Shape[1:]), x, y)
}

// zeroed returns v with zeros for the members that are not active.
func (b batcher) zeroed(v Value) node {
	switch zero := b.Const(dtype.Scalar{Type: v.Type}); {
	case v.Batched && b.active != nil:
		return b.where(b.active, v.Node, zero)
	case !v.Batched && b.some != nil:
		return b.Map(kernel.Select, b.some, v.Node, zero)
	}
	return v.Node
}

// needsShield reports whether a gradient could reach x from a member that is not active.
func (b batcher) needsShield(x node) bool {
	for x.Kind == graph.View && x.Rule == nil {
		x = x.Args[0]
	}
	return b.inSide && dtype.IsInexact(x.Type) && !x.IsConst() && x.Kind != graph.Empty
}

// shielded returns v, but with no gradient from the members that are not active. This costs
// nothing unless a gradient is taken.
//
// It is applied to the batched arguments of a side. A shared value's gradient is summed over the
// members, so the shield must come before that sum: wherever the value meets a batched one.
func (b batcher) shielded(v Value) node {
	if !b.needsShield(v.Node) || !v.Batched && b.some == nil {
		return v.Node
	}
	return b.derivedAs(v.Node, b.zeroed(v))
}

func (b batcher) shieldedAll(values []Value) []node {
	nodes := make([]node, len(values))
	for i, v := range values {
		nodes[i] = b.shielded(v)
	}
	return nodes
}

// derivedAs returns x with the derivatives of another node, which is not computed for its own sake.
func (b batcher) derivedAs(x, other node) node {
	return b.Marked(x, graph.Rule{As: graph.Same, Args: []node{other}})
}

// safeIndices returns arrays of indices that are 0 for the members that are not active. They are
// still broadcast along the axes along which they were, since that keeps a window's loads contiguous.
func (b batcher) safeIndices(indices []node, batched bool) []node {
	if b.active == nil {
		return indices
	}
	safe := slices.Clone(indices)
	for i, index := range indices {
		varying, narrow := index.Varying(), slices.Clone(index.Shape)
		for axis, n := range narrow {
			if !slices.Contains(varying, axis) && (axis > 0 || !batched) {
				narrow[axis] = min(n, 1)
			}
		}
		distinct := b.view(index, layout.Place(narrow, narrow, layout.Span(0, len(narrow))))
		safe[i] = b.Broadcast(b.zeroed(Value{distinct, batched}), index.Shape)
	}
	return safe
}
