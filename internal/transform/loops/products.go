package loops

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/meter"
	"github.com/weft/weft/internal/transform/vmap"
)

// A product of a few rows with an invariant matrix spends much of its time reading that matrix. If the rows come from the
// slices alone, as in x@w, one product before the loop serves all the steps. If no carry depends on the
// product, one after the loop does. Either is the same work mapped over the steps, and takes an array for all of them.

const (
	// minMatrix is the fewest elements that a matrix must have for this to pay.
	minMatrix = 1 << 10
	// maxBatchBytes bounds the arrays that this adds. They are also no larger than what the loop already slices and stacks.
	maxBatchBytes = 256 << 20
)

// source is the most that a node of a loop's body depends on.
type source uint8

const (
	fromInvariants source = iota
	fromSlices
	fromCarries // or it cannot be mapped
)

// batching is a loop whose products may be moved out of it.
type batching struct {
	*graph.Loop
	sources []source
	budget  int64 // the bytes that may be added for each step
}

func newBatching(l *graph.Loop) batching {
	b := batching{Loop: l, sources: make([]source, len(l.Nodes))}
	for _, n := range l.Nodes {
		switch {
		case n.Kind == graph.Input && l.IsSliced(n.Slot()):
			b.sources[n.ID], b.budget = fromSlices, b.budget+bytes(n)
		case n.Kind == graph.Input && !l.IsInvariant(n.Slot()), !isMappable(n):
			b.sources[n.ID] = fromCarries
		}
		for _, arg := range n.Args {
			b.sources[n.ID] = max(b.sources[n.ID], b.sources[arg.ID])
		}
	}
	for _, n := range l.Outputs[l.Carries:] {
		b.budget += bytes(n)
	}
	b.budget = min(b.budget, maxBatchBytes/int64(l.Steps))
	return b
}

func isMappable(n *graph.Node) bool {
	return !n.IsControl() && n.Kind != graph.Exchange && n.Kind != graph.Empty
}

// isThin reports whether n is the product of an invariant matrix with something that varies and is no larger.
func (b batching) isThin(n *graph.Node) bool {
	if n.Kind != graph.Contract {
		return false
	}
	rows, matrix := n.Args[0], n.Args[1]
	if b.sources[rows.ID] == fromInvariants {
		rows, matrix = matrix, rows
	}
	return b.sources[matrix.ID] == fromInvariants && b.sources[rows.ID] != fromInvariants && matrix.Shape.Size() >= max(minMatrix, rows.Shape.Size())
}

// fits reports whether there is room to store some nodes for all the steps, and each of some others for a while.
func (b batching) fits(stored, passing []*graph.Node) bool {
	var total int64
	for _, n := range stored {
		total += bytes(n)
	}
	return total <= b.budget && !slices.ContainsFunc(passing, func(n *graph.Node) bool { return !n.IsTuple() && !isView(n) && bytes(n) > b.budget })
}

func isView(n *graph.Node) bool {
	return n.Kind == graph.View || n.Kind == graph.Window || n.Kind == graph.Reshape
}

func (b batching) nodesWhere(holds func(*graph.Node) bool) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(b.Nodes), func(n *graph.Node) bool { return !holds(n) })
}

// batchProducts adds a loop to g, with its thin products before and after it where they can be, and returns its results.
func batchProducts(m *meter.Meter, g *graph.Graph, l *graph.Loop, args []*graph.Node, origin *graph.Origin) (results []*graph.Node, err error) {
	if l.Keep != graph.KeepCostly || l.Steps < 2 || !l.Has(func(n *graph.Node) bool { return n.Kind == graph.Contract }) {
		return hoist(m, g, l, args, origin)
	}
	if args, err = newBatching(l).moveBefore(m, g, args); err != nil {
		return nil, err
	}
	b, outputs := newBatching(l), l.Outputs
	isLate, needs := b.late()
	early := slots(len(outputs), func(slot int) bool { return !isLate[outputs[slot].ID] })
	late := slots(len(outputs), func(slot int) bool { return isLate[outputs[slot].ID] })
	if len(late) == 0 {
		return hoist(m, g, l, args, origin)
	}
	steady := slots(len(args), l.IsInvariant)
	after, err := graph.Body{Graph: l.Graph, Outputs: graph.Pick(outputs, late)}.Rewrite(m, graph.Rewrite{Inputs: slices.Concat(needs, graph.Pick(l.Inputs, steady))})
	if err != nil {
		return nil, err
	}
	l.Outputs = graph.Pick(outputs, early)
	for _, n := range needs {
		if !slices.Contains(l.Outputs[l.Carries:], n) {
			l.Outputs = append(l.Outputs, n)
		}
	}
	stacked, first := l.Outputs[l.Carries:], l.Carries
	if results, err = hoist(m, g, l, args, origin); err != nil {
		return nil, err
	}
	var values []vmap.Value
	for _, n := range needs {
		values = append(values, vmap.Value{Node: results[first+slices.Index(stacked, n)], Batched: true})
	}
	values, err = vmap.Call(g, after, l.Steps, append(values, vmap.Shared(graph.Pick(args, steady))...), nil)
	results = append(spread(results[:len(early)], early), make([]*graph.Node, len(outputs))...)[:len(outputs)]
	for i, v := range values {
		results[late[i]] = v.Node
	}
	return results, err
}

// moveBefore adds to g the thin products of the slices, and all that they come from. It gives the
// loop a slice for each of those nodes that the rest of the body reads, and returns the loop's new arguments.
func (b batching) moveBefore(m *meter.Meter, g *graph.Graph, args []*graph.Node) ([]*graph.Node, error) {
	live := b.Live()
	products := b.nodesWhere(func(n *graph.Node) bool { return live[n.ID] && b.sources[n.ID] == fromSlices && b.isThin(n) })
	feeds := graph.Body{Graph: b.Graph, Outputs: products}.Live()
	isEarly := func(n *graph.Node) bool {
		return b.sources[n.ID] == fromSlices && n.Kind != graph.Input && !isView(n) && !n.IsTuple() && (feeds[n.ID] || n.Kind == graph.Result && feeds[n.Args[0].ID])
	}
	live = b.LiveAbove(isEarly)
	read := b.nodesWhere(func(n *graph.Node) bool { return live[n.ID] && isEarly(n) })
	if len(read) == 0 || !b.fits(read, b.nodesWhere(isEarly)) {
		return args, nil
	}
	values := vmap.Shared(args)
	for i := range values {
		values[i].Batched = b.IsSliced(i)
	}
	values, err := vmap.Call(g, graph.Body{Graph: b.Graph, Outputs: read}, b.Steps, values, nil)
	if err != nil {
		return nil, err
	}
	for i, v := range values {
		args = slices.Insert(args, b.Carries+i, v.Node)
	}
	b.Body, err = b.Rewrite(m, graph.Rewrite{Inputs: slices.Insert(slices.Clone(b.Inputs), b.Carries, read...)})
	b.Slices += len(read)
	return args, err
}

// late reports, by node, whether it can wait until after the loop: it is a thin product that no carry
// depends on, or comes from one. It also returns what the loop must stack for those nodes.
func (b batching) late() (isLate []bool, needs []*graph.Node) {
	live, feeds := b.Live(), graph.Body{Graph: b.Graph, Outputs: b.Outputs[:b.Carries]}.Live()
	isLate = make([]bool, len(b.Nodes))
	var late, added []*graph.Node
	for _, n := range b.Nodes {
		if !live[n.ID] || feeds[n.ID] || !b.isThin(n) && !slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return isLate[arg.ID] }) {
			continue
		}
		isLate[n.ID], late = true, append(late, n)
		for _, arg := range n.Args {
			for isView(arg) && !isLate[arg.ID] {
				arg = arg.Args[0]
			}
			if isLate[arg.ID] || b.sources[arg.ID] == fromInvariants || slices.Contains(needs, arg) {
				continue
			}
			if needs = append(needs, arg); !slices.Contains(b.Outputs[b.Carries:], arg) {
				added = append(added, arg)
			}
		}
	}
	if !b.fits(added, late) || slices.ContainsFunc(late, func(n *graph.Node) bool { return !isMappable(n) }) {
		clear(isLate)
	}
	return isLate, needs
}
