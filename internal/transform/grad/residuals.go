package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// The body of a loop or a branch is differentiated in one graph, which is then cut in two. The forward part is the body
// with more outputs, its residuals. The backward part takes those, and computes again whatever else it needs.
//
// The forward part goes in a second loop or branch, on the same arguments as the first. Package loops merges the two.

// joint is one call of a body, followed by the way back through it. Its graph
// has the body's inputs, and then those that only the way back takes.
type joint struct{ *Pullback }

// newJoint calls a body. Carried says which of its inputs are a loop's carries, or come from those.
func newJoint(body graph.Body, carried func(slot int) bool) joint {
	g := graph.NewBody(graph.Layouts(body.Inputs)).Graph
	j := joint{Forward(g, body, g.Inputs, nil)}
	j.carried = make([]bool, len(body.Nodes))
	for _, n := range body.Nodes {
		j.carried[n.ID] = n.Kind == graph.Input && carried(n.Slot()) || slices.ContainsFunc(n.Args, func(arg node) bool { return j.carried[arg.ID] })
	}
	return j
}

// input adds an input for the way back.
func (j joint) input(like node) node { return j.Input(like.Output(0)) }

// role is where the way back can get a node's value from. A node has the greatest role of its arguments, or else is scarce.
type role uint8

const (
	invariant role = iota // it can be computed from arguments that are the same at every step
	available             // it can be computed from arguments
	derived               // it can be stored, or computed from scarce nodes
	scarce                // it must not be computed again, so either it or what is derived from it is stored
	onWayBack             // it depends on a gradient
)

// roles returns the role of each node, given those of the body's inputs.
func (j joint) roles(ofInput func(slot int) role, keep graph.Keep) []role {
	roles, fromScores := make([]role, len(j.Nodes)), j.fromScores()
	for _, n := range j.Nodes {
		r := invariant
		for _, arg := range slices.Concat(n.Args, sources(n)) {
			if roles[arg.ID] == scarce {
				r = max(r, derived)
			} else {
				r = max(r, roles[arg.ID])
			}
		}
		switch {
		case n.Kind == graph.Input && n.Slot() < len(j.body.Inputs):
			r = ofInput(n.Slot())
		case n.Kind == graph.Input:
			r = onWayBack
		case keep == graph.KeepCostly && isCostly(n) && !fromScores[n.ID] && r != invariant && r != onWayBack:
			r = scarce
		}
		roles[n.ID] = r
	}
	return roles
}

// isCostly reports whether n takes more than elementwise work, which fuses with the way back.
func isCostly(n node) bool {
	return n.Kind == graph.Contract || n.Kind == graph.Result || n.Kind == graph.Scan || n.Kind == graph.Exchange
}

// fromScores tells, by ID, the products that are far larger than their operands, as attention's scores are, and the
// elementwise work and reductions that follow. None of those is stored, so that memory stays linear in the length.
// A reduction is computed again too, because a maximum must equal one of the scores however they are rounded.
func (j joint) fromScores() []bool {
	const leastSize, leastGrowth, mostDepth = 1 << 20, 4, 256
	is := make([]bool, len(j.Nodes))
	for _, n := range j.Nodes {
		switch n.Kind {
		case graph.Contract:
			size, x, y := n.Shape.Size(), n.Args[0].Shape, n.Args[1].Shape
			is[n.ID] = size >= leastSize && size/leastGrowth >= max(x.Size(), y.Size()) && x.Pick(n.Axes()).Size() <= mostDepth
		case graph.Map, graph.View, graph.Reshape, graph.Reduce, graph.Result:
			is[n.ID] = slices.ContainsFunc(n.Args, func(arg node) bool { return is[arg.ID] })
		}
	}
	return is
}

// storeOverhead is what one more stored array is taken to cost, in bytes, besides its elements.
const storeOverhead = 64

func storeCost(n node) int64 { return n.Output(0).Bytes() + storeOverhead }

// residuals returns the nodes to store so that the way back can compute its outputs, and the inputs that it needs besides.
// Cost gives the bytes that it takes to store a node.
//
// It takes the fewest bytes that separate the way back from the scarce nodes, which is a minimum cut. For
// tanh(h@w + b) that is the sum. For a large carry of which a step reads one row, it is the row.
func (j joint) residuals(outputs []node, roles []role, cost func(node) int64) (stored, inputs []node) {
	// Each node is an edge, from a vertex that its readers lead to, to one that leads to its arguments.
	way := graph.Body{Graph: j.Graph, Outputs: outputs}
	start, end := 2*len(j.Nodes), 2*len(j.Nodes)+1
	w, live, fromScores := network{from: make([][]int, end+1)}, way.Live(), j.fromScores()
	for _, n := range outputs {
		w.connect(start, 2*n.ID, unlimited)
	}
	for _, n := range j.Nodes {
		r, room := roles[n.ID], int64(unlimited)
		if !live[n.ID] || r <= available {
			continue
		} else if r != onWayBack && !n.IsTuple() && !fromScores[n.ID] {
			room = cost(n)
		}
		if w.connect(2*n.ID, 2*n.ID+1, room); r == scarce {
			w.connect(2*n.ID+1, end, unlimited)
			continue
		}
		for _, arg := range n.Args {
			w.connect(2*n.ID+1, 2*arg.ID, unlimited)
		}
	}
	// A scarce node beyond the cut may be the argument of a rule. Unless a second derivative reads it, it is pruned later.
	reached := w.minCut(start, end)
	isStored := func(n node) bool {
		return roles[n.ID] == scarce || roles[n.ID] == derived && reached(2*n.ID) && !reached(2*n.ID+1)
	}
	for id, kept := range way.KeptAbove(isStored) {
		if n := j.Nodes[id]; kept && isStored(n) {
			stored = append(stored, n)
		} else if kept && n.Kind == graph.Input {
			inputs = append(inputs, n)
		}
	}
	return stored, inputs
}

// forward returns the body with the residuals as further outputs.
func (j joint) forward(stored []node) graph.Body {
	inputs := j.Inputs[:len(j.body.Inputs)]
	return j.extract(graph.Layouts(inputs), inputs, slices.Concat(j.Outputs, stored))
}

// extract returns the function from some of j's nodes to others. An input whose node is nil is not used.
func (j joint) extract(layouts []*layout.Layout, inputs, outputs []node) graph.Body {
	part, copies := graph.NewBody(layouts), make(graph.Inlined, len(j.Nodes))
	for i, n := range inputs {
		if n != nil {
			copies[n.ID] = part.Inputs[i]
		}
	}
	part.Outputs = part.InlineRest(graph.Body{Graph: j.Graph, Outputs: outputs}, copies).Of(outputs)
	return part
}
