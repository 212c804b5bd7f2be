package rows

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
)

// iterated follows rows through a loop. They may lie along any axis but the one that it steps along.
func iterated(n *graph.Node, rows []Rows) Rows {
	l, in := n.Loop(), rowsOf(n.Args, rows)
	for i := l.Carries; l.IsSliced(i); i++ {
		if r := &in[i]; r.Dependence == RowWise && r.Axis == 0 {
			return tupleOf(slices.Repeat([]Rows{{Dependence: Mixed, Fault: n}}, len(l.Outputs)))
		} else if r.varies >>= 1; r.Dependence == RowWise {
			r.Axis--
		}
	}
	// A carry that starts as zeros takes on the rows after a step, and hands them to others after more.
	var out []Rows
	for changed := true; changed; {
		changed, out = false, outputsOf(l.Body, in)
		for i, before := range in[:l.Carries] {
			in[i] = either(n, before, out[i])
			changed, out[i] = changed || in[i] != before, in[i]
		}
	}
	if l.Steps == graph.Unbounded && out[0].Dependence == Mixed {
		return tupleOf(slices.Repeat(out[:1], len(out)))
	}
	for i := l.Carries; i < len(out); i++ {
		r := &out[i]
		if r.varies = (r.varies << 1).with(0); r.Dependence == RowWise {
			r.Axis++
		}
	}
	return tupleOf(out)
}

func branched(n *graph.Node, rows []Rows) Rows {
	in, sides := rowsOf(n.Args, rows), n.Bodies()
	out := outputsOf(sides[0], in[1:])
	for i, other := range outputsOf(sides[1], in[1:]) {
		out[i] = either(n, in[0], either(n, out[i], other))
	}
	return tupleOf(out)
}

// picked is the rule for a Result.
func picked(n *graph.Node, rows []Rows) Rows {
	if tuple := rows[n.Args[0].ID]; tuple.results != nil {
		return (*tuple.results)[n.Slot()]
	}
	return combine(n, rows, sameAxis, 0)
}

// tupleOf returns the dependence of a loop or a branch, which is mixed if any of its results is.
func tupleOf(results []Rows) (tuple Rows) {
	if i := slices.IndexFunc(results, func(r Rows) bool { return r.Dependence == Mixed }); i >= 0 {
		tuple = results[i]
	}
	tuple.results = &results
	return tuple
}

// either returns the dependence of an array of n that may be one of two.
func either(n *graph.Node, a, b Rows) Rows {
	switch {
	case a.Dependence == Mixed:
		return a
	case b.Dependence == Mixed:
		return b
	case a.Dependence == Independent:
		a, b = b, a
	}
	if a.varies |= b.varies; a.Dependence == RowWise && (a.varies.has(a.Axis) || b.Dependence == RowWise && (a.Axis != b.Axis || a.Count != b.Count)) {
		return Rows{Dependence: Mixed, Fault: n}
	}
	return a
}

// outputsOf returns the dependence of each output of a body, given that of each input.
func outputsOf(b graph.Body, in []Rows) []Rows {
	return rowsOf(b.Outputs, propagate(b.Nodes, func(input *graph.Node) Rows { return in[input.Slot()] }))
}

func rowsOf(nodes []*graph.Node, rows []Rows) []Rows {
	found := make([]Rows, len(nodes))
	for i, n := range nodes {
		found[i] = rows[n.ID]
	}
	return found
}
