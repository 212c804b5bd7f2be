// Package fold finds the work in a function that depends on its constants alone,
// which are the arrays that it closes over. It takes a graph, and splits it into
// values to compute once and a function that takes those as further inputs.
//
// Work is left in the function if its result would be larger than the constants that it
// comes from. There it fuses, as it would on an argument: int8 weights that are widened
// and scaled for a product stay int8 in memory.
//
// It may import ir and sys.
package fold

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/meter"
)

const (
	// smallBytes is the size up to which a result is worth keeping, whatever it comes from.
	smallBytes = 64 << 10
	// fewElements is the size up to which a constant is treated as a number is, such as a
	// scale or a literal. Work on those fuses, and is not worth a compilation of its own.
	fewElements = 16
	// fieldsInWord is how many times a field of packed words counts, since the others would be kept beside it.
	fieldsInWord = 8
)

// Split is a function with its work on constants taken out.
type Split struct {
	// Rest takes the function's arguments, and then one input for each of Constants.
	Rest graph.Body
	// Constants are nodes of the original graph: its own constants that Rest still reads,
	// and the values to compute from them.
	Constants []*graph.Node
}

// facts are what is known of a node that depends on no argument and no parameter.
type facts struct {
	constant bool
	elements int   // of the largest constant input that it depends on, if any
	source   int64 // bytes of the largest array in memory that it is computed from
	foreign  bool  // the target cannot compute it
	field    bool  // it comes from some of the bits of packed words
}

// Run splits b, whose last inputs are some number of constants. Whatever its size, it
// takes out the work that leads through a node which the target cannot run.
func Run(m *meter.Meter, b graph.Body, constants int, canRun func(*graph.Node) bool) (Split, error) {
	args := len(b.Inputs) - constants
	whole := Split{b, b.Inputs[args:]}
	if constants == 0 {
		return whole, nil
	}
	var s Split
	known := survey(b, args, canRun, true)
	if s.Constants = known.frontier(b); known.repeatsASum(b, s.Constants) {
		s.Constants = survey(b, args, canRun, false).frontier(b)
	}
	if slices.Equal(s.Constants, whole.Constants) {
		return whole, nil
	}
	var err error
	s.Rest, err = b.Rewrite(m, graph.Rewrite{Inputs: append(b.Inputs[:args:args], s.Constants...)})
	return s, err
}

// analysis has the facts of each node.
type analysis []facts

// isWorthKeeping reports whether a constant node would be folded if the function needed it.
func (f facts) isWorthKeeping(bytes int64) bool {
	if f.field {
		bytes *= fieldsInWord
	}
	return f.elements > fewElements && bytes <= max(f.source, smallBytes) || f.foreign && f.elements > 0
}

func (known analysis) isFolded(n *graph.Node) bool {
	return known[n.ID].constant && !n.IsTuple() && known[n.ID].isWorthKeeping(bytes(n)) && computes(n)
}

// frontier returns the constant inputs and folded nodes that the rest of the function reads.
func (known analysis) frontier(b graph.Body) (nodes []*graph.Node) {
	live := b.LiveAbove(known.isFolded)
	for _, n := range b.Nodes {
		if live[n.ID] && known[n.ID].constant && (n.Kind == graph.Input || known.isFolded(n)) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// repeatsASum reports whether a sum of floats would be computed both for a folded node and in
// each call. The two could round differently, and then d == d.Min() might hold nowhere.
func (known analysis) repeatsASum(b graph.Body, frontier []*graph.Node) bool {
	once, eachCall := graph.Body{Graph: b.Graph, Outputs: frontier}.Live(), b.LiveAbove(known.isFolded)
	return b.Has(func(n *graph.Node) bool {
		return once[n.ID] && eachCall[n.ID] && n.IsOrderSensitive() && !known.isFolded(n)
	})
}

// survey finds the facts. Unless throughSums is set, what follows a sum that is not worth keeping counts as varying.
func survey(b graph.Body, args int, canRun func(*graph.Node) bool, throughSums bool) analysis {
	known := make(analysis, len(b.Nodes))
	for _, n := range b.Nodes {
		f := facts{constant: n.Kind != graph.Param && !n.Communicates()}
		for _, arg := range n.Args {
			from := known[arg.ID]
			f = facts{f.constant && from.constant, max(f.elements, from.elements), max(f.source, from.source), f.foreign || from.foreign, f.field || from.field}
		}
		switch {
		case n.Kind == graph.Input:
			_, extent := n.Layout().Extent()
			f.constant, f.elements, f.source = n.Slot() >= args, n.Shape.Size(), min(extent*int64(n.Type.Size()), bytes(n))
		case !f.constant:
		case n.Kind == graph.Assemble, n.Kind == graph.Scatter, n.IsStoredResult():
			f.source, f.field = bytes(n), false // no kernel could fuse it, so each call would store it
		case n.Kind == graph.View:
			f.source = min(f.source, bytes(n))
		case isField(n):
			f.field = true
		}
		f.foreign = f.constant && (f.foreign || !canRun(n))
		if !throughSums && n.IsOrderSensitive() && !f.isWorthKeeping(widestBytes(n)) {
			f.constant = false
		}
		known[n.ID] = f
	}
	return known
}

// isField reports whether n takes some of the bits of words, by a fixed mask or shift.
func isField(n *graph.Node) bool {
	return (n.Op() == kernel.And || n.Op() == kernel.Shr) && n.Type.IsInteger() && n.Args[1].Kind == graph.Const
}

// computes reports whether a call would spend time on n, beyond finding its elements.
func computes(n *graph.Node) bool {
	if n.Kind == graph.Reshape {
		return needsCopy(n)
	}
	return n.Shape.Size() > 0 && (n.Works() || n.Kind == graph.Result)
}

// needsCopy reports whether strides cannot express a Reshape.
func needsCopy(n *graph.Node) bool {
	var views []*graph.Node
	x := n.Args[0]
	for ; x.Kind == graph.View; x = x.Args[0] {
		views = append(views, x)
	}
	l := x.Output(0)
	if x.Kind == graph.Input {
		l = x.Layout()
	}
	for _, v := range slices.Backward(views) {
		l, _ = l.View(v.View())
	}
	return l.Reshape(n.Shape) == nil
}

// widestBytes is bytes, or for a Reduce those of its largest result.
func widestBytes(n *graph.Node) (most int64) {
	if n.Kind != graph.Reduce {
		return bytes(n)
	}
	for slot := range n.Args {
		most = max(most, n.Output(slot).Bytes())
	}
	return most
}

func bytes(n *graph.Node) int64 { return int64(n.Shape.Size()) * int64(n.Type.Size()) }
