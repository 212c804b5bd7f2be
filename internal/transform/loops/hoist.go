package loops

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/meter"
)

// smallBytes is the size up to which a value is worth hoisting, whatever it comes from.
const smallBytes = 64 << 10

// invariance is what is known of one node of a loop's body.
type invariance struct {
	invariant bool  // it is the same at every step, and can be computed before the loop
	source    int64 // the bytes of the largest array in memory that it is computed from
	reads     bool  // it depends on an input
}

// hoist adds a loop to g, with its invariant work before it, and returns its results.
func hoist(m *meter.Meter, g *graph.Graph, l *graph.Loop, args []*graph.Node, origin *graph.Origin) ([]*graph.Node, error) {
	known := survey(l)
	isHoisted := func(n *graph.Node) bool { return known[n.ID].isWorthHoisting(n) }
	// A loop with no count keeps all its carries, since whether it ends at all is part of what it does.
	isSteady := func(slot int) bool { return l.Steps != graph.Unbounded && l.IsInvariant(slot) }
	kept := slots(len(l.Outputs), func(slot int) bool { return slot >= l.Carries || !isSteady(slot) })
	rest := graph.Body{Graph: l.Graph, Outputs: graph.Pick(l.Outputs, kept)}
	live := rest.LiveAbove(isHoisted)

	changing := slots(l.Carries, func(slot int) bool { return !isSteady(slot) })
	sliced := slots(len(args), func(slot int) bool { return l.IsSliced(slot) && live[l.Inputs[slot].ID] })
	inputs := graph.Pick(l.Inputs, slices.Concat(changing, sliced))
	for _, n := range l.Nodes {
		if live[n.ID] && (isHoisted(n) || n.Kind == graph.Input && known[n.ID].invariant && !slices.Contains(changing, n.Slot())) {
			inputs = append(inputs, n)
		}
	}
	args, results := g.Call(graph.Body{Graph: l.Graph, Outputs: inputs}, args, nil), slices.Clone(args[:l.Carries])
	results = append(results, make([]*graph.Node, len(l.Outputs)-l.Carries)...)

	body, err := rest.Rewrite(m, graph.Rewrite{Inputs: inputs})
	if err != nil {
		return nil, err
	}
	l.Body, l.Carries, l.Slices, g.Origin = body, len(changing), len(sliced), origin
	for i, n := range g.Loop(l, args...) {
		results[kept[i]] = n
	}
	return results, nil
}

func survey(l *graph.Loop) []invariance {
	known := make([]invariance, len(l.Nodes))
	for _, n := range l.Nodes {
		// A loop with no count may take no step. Work that is hoisted from it runs all the same, so it must not fail.
		k := invariance{invariant: l.Steps != graph.Unbounded || isHarmless(n)}
		for _, arg := range n.Args {
			from := known[arg.ID]
			k = invariance{k.invariant && from.invariant, max(k.source, from.source), k.reads || from.reads}
		}
		switch {
		case n.Kind == graph.Input:
			k = invariance{invariant: l.IsInvariant(n.Slot()), source: bytes(n), reads: true}
		case n.Kind == graph.Empty: // an update of it is done in place, which it could not be if it were shared by the steps
			k.invariant = false
		case n.Kind == graph.View, n.Kind == graph.Window:
			k.source = min(k.source, bytes(n))
		case n.Kind != graph.Map && n.Kind != graph.Iota && n.Kind != graph.Gather && !n.IsTuple() && (n.Works() || n.Kind == graph.Result):
			k.source, k.reads = bytes(n), true // each step would store it, or take a pass to compute it
		}
		known[n.ID] = k
	}
	return known
}

func isHarmless(n *graph.Node) bool {
	return n.Kind != graph.Gather && n.Kind != graph.Scatter && n.Kind != graph.Exchange && n.Op() != kernel.Check && !n.IsControl()
}

// isWorthHoisting leaves in the loop what is made from numbers alone, and what broadcasting
// or widening has made larger than its sources. There it fuses, and takes no memory.
func (k invariance) isWorthHoisting(n *graph.Node) bool {
	return k.invariant && k.reads && !n.IsTuple() && (n.Works() || n.Kind == graph.Result) && bytes(n) <= max(k.source, smallBytes)
}

func bytes(n *graph.Node) int64 { return n.Output(0).Bytes() }
