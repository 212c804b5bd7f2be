package legalise

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/target"
)

// Lack is a type or a routine that a target does not have, with an operation that needs it.
type Lack struct {
	Type    dtype.DType
	Routine string        // in place of Type
	Origin  *graph.Origin // nil for an input that no operation uses
}

// Error says what is lacking. Whoever knows the device can say more.
func (l *Lack) Error() string {
	if l.Routine != "" {
		return "the target has no " + l.Routine
	}
	return fmt.Sprint("the target has no ", l.Type)
}

// In reports whether some target has this lack too.
func (l *Lack) In(t *target.Target) bool {
	if l.Routine != "" {
		return !t.Has(l.Routine)
	}
	return !t.Supports(l.Type)
}

// Lacks lists what t lacks to run b: each thing once for each kind of operation, in the graph's order.
func Lacks(b graph.Body, t *target.Target) []Lack {
	var lacks []Lack
	add := func(lack Lack) {
		if !slices.ContainsFunc(lacks, func(l Lack) bool {
			return l.Type == lack.Type && l.Routine == lack.Routine && (lack.Origin == nil || l.Origin != nil && l.Origin.Name == lack.Origin.Name)
		}) {
			lacks = append(lacks, lack)
		}
	}
	if b.Has(func(n *graph.Node) bool { return !CanRun(n, t, func(string) bool { return false }) }) {
		findLacks(b, t, add)
	}
	return lacks
}

func findLacks(b graph.Body, t *target.Target, add func(Lack)) {
	// Nothing is computed for an array with no elements.
	live := b.LiveAbove(func(n *graph.Node) bool { return n.Shape.Size() == 0 })
	for _, n := range b.Nodes {
		if live[n.ID] && (n.Works() || n.IsConst()) {
			nodeLacks(n, t, add)
		}
	}
	for _, n := range b.Inputs {
		if !t.Supports(n.Type) {
			add(Lack{Type: n.Type})
		}
	}
}

// CanRun reports whether t has the types and the routines of n itself, and of any bodies that it calls.
// It does not need the routines that a later stage replaces.
func CanRun(n *graph.Node, t *target.Target, replaced func(routine string) bool) bool {
	can := true
	nodeLacks(n, t, func(l Lack) { can = can && replaced(l.Routine) })
	return can
}

func nodeLacks(n *graph.Node, t *target.Target, add func(Lack)) {
	for _, inner := range n.Bodies() {
		findLacks(inner, t, add)
	}
	if n.Kind == graph.Call && !t.Has(n.Routine().Name()) {
		add(Lack{Routine: n.Routine().Name(), Origin: n.Origin})
	}
	needs := func(x *graph.Node) {
		if !x.IsTuple() && !t.Supports(x.Type) {
			add(Lack{Type: x.Type, Origin: n.Origin})
		}
	}
	for _, arg := range n.Args {
		needs(arg)
	}
	needs(n)
}
