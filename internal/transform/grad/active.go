package grad

import (
	"math/big"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// activeNodes reports, by node, whether it varies smoothly with an input that is wanted.
func activeNodes(b graph.Body, wanted []bool) []bool {
	isWanted := func(slot int) bool { return slot < len(wanted) && wanted[slot] }
	return propagate(b, isWanted, func(x, y bool) bool { return x || y })
}

// propagate gives each input a value, and each other node the union of the values of the nodes that its gradient goes to.
func propagate[T any](b graph.Body, input func(slot int) T, union func(x, y T) T) []T {
	values, reaches := make([]T, len(b.Nodes)), make(map[node][]set)
	for _, n := range b.Nodes {
		switch {
		case !n.IsTuple() && !dtype.IsInexact(n.Type) || isStepped(n):
		case n.Kind == graph.Input:
			values[n.ID] = input(n.Slot())
		case n.Kind == graph.Result && n.Args[0].IsControl():
			tuple := n.Args[0]
			if reaches[tuple] == nil {
				reaches[tuple] = reach(tuple)
			}
			for i, arg := range tuple.BodyArgs() {
				if reaches[tuple][n.Slot()].has(i) {
					values[n.ID] = union(values[n.ID], values[arg.ID])
				}
			}
		default:
			for _, arg := range sources(n) {
				values[n.ID] = union(values[n.ID], values[arg.ID])
			}
		}
	}
	return values
}

// isStepped reports whether n is constant between its jumps, so that its derivative is zero.
func isStepped(n node) bool {
	switch n.Op() {
	case kernel.Floor, kernel.Ceil, kernel.Trunc, kernel.Round, kernel.FloorDiv, kernel.Quot:
		return n.Rule == nil
	}
	return false
}

// reach returns, for each result of a loop or a branch, the inputs of its bodies that the result's gradient
// can get to. In a loop that may take several steps: what reaches a carry goes on to all that the carry comes from.
func reach(n node) []set {
	reached := make([]set, len(n.Bodies()[0].Outputs))
	for _, body := range n.Bodies() {
		inputs := propagate(body, single, set.union)
		for slot, out := range body.Outputs {
			reached[slot] = reached[slot].union(inputs[out.ID])
		}
	}
	if n.Kind == graph.Branch {
		return reached
	}
	l := n.Loop()
	for carry := range l.Carries { // Warshall's transitive closure
		if l.Steps == graph.Unbounded && dtype.IsInexact(l.Inputs[carry].Type) { // it may take no step
			reached[carry] = reached[carry].union(single(carry))
		}
		for slot := range reached {
			if reached[slot].has(carry) {
				reached[slot] = reached[slot].union(reached[carry])
			}
		}
	}
	return reached
}

// set is an immutable set of small numbers. The zero value is empty.
type set struct{ bits *big.Int }

func single(i int) set { return set{new(big.Int).SetBit(new(big.Int), i, 1)} }

func (s set) has(i int) bool { return s.bits != nil && s.bits.Bit(i) == 1 }

func (s set) union(other set) set {
	switch {
	case s.bits == nil:
		return other
	case other.bits == nil || other == s:
		return s
	}
	return set{new(big.Int).Or(s.bits, other.bits)}
}
