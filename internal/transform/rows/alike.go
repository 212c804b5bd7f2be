package rows

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Alike reports whether nodes of two traces of one function, on different numbers of
// rows, come from the same ops on the same constants, merging as many elements. If
// not, the function made use of that number. Shapes are otherwise not compared, and
// nor is anything that goes into a collective.
func Alike(a, b *graph.Node) bool { return allAlike([][2]*graph.Node{{a, b}}) }

// bodiesAlike is Alike for the functions that two nodes of one kind call, if any.
func bodiesAlike(a, b *graph.Node) bool {
	return slices.EqualFunc(a.Bodies(), b.Bodies(), func(x, y graph.Body) bool {
		var pairs [][2]*graph.Node
		for i := range min(len(x.Outputs), len(y.Outputs)) {
			pairs = append(pairs, [2]*graph.Node{x.Outputs[i], y.Outputs[i]})
		}
		return len(x.Outputs) == len(y.Outputs) && allAlike(pairs)
	})
}

func allAlike(pending [][2]*graph.Node) bool {
	seen := make(map[[2]*graph.Node]bool)
	for len(pending) > 0 {
		pair := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[pair] {
			continue
		}
		seen[pair] = true
		a, b := unshaped(pair[0]), unshaped(pair[1])
		if endsCollective(a) && endsCollective(b) {
			continue
		}
		if a.Kind != b.Kind || a.Type != b.Type || a.Op() != b.Op() || a.IsConst() && a.Scalar() != b.Scalar() ||
			len(a.Args) != len(b.Args) || !slices.Equal(measures(a), measures(b)) || !bodiesAlike(a, b) {
			return false
		}
		for i := range a.Args {
			pending = append(pending, [2]*graph.Node{a.Args[i], b.Args[i]})
		}
	}
	return true
}

// endsCollective reports whether n is an exchange, or a mean's division by the number of replicas.
func endsCollective(n *graph.Node) bool {
	return n.Kind == graph.Exchange || n.Op() == kernel.Div && n.Origin != nil && n.Origin.Name == "pmean"
}

// unshaped skips the nodes that only arrange elements, which a graph leaves out where lengths are 1. It
// also goes to the plainer form of a node that has one, which shows that a mean is a sum or a gradient linear.
func unshaped(n *graph.Node) *graph.Node {
	for {
		switch {
		case n.Rule != nil && n.Rule.As == graph.Same:
			n = n.Rule.Args[0]
		case n.Kind == graph.Reshape || n.Kind == graph.View && measures(n) == nil:
			n = n.Args[0]
		default:
			return n
		}
	}
}

// measures returns the slots, lengths and positions that n's elements depend on.
func measures(n *graph.Node) (all []int) {
	switch n.Kind {
	case graph.Input, graph.Param, graph.Result:
		return []int{n.Slot()}
	case graph.Iterate:
		if all = []int{n.Loop().Steps, n.Loop().Carries, n.Loop().Slices}; n.Loop().Reverse {
			all[0] = -all[0]
		}
	case graph.Iota:
		return n.Shape
	case graph.Reduce, graph.Scan, graph.Contract:
		return n.Args[0].Shape.Pick(n.Axes())
	case graph.Call:
		for a, length := range n.Args[0].Shape {
			if callAxis(n, 0, a) < 0 {
				all = append(all, length)
			}
		}
	case graph.View, graph.Window, graph.OverlapAdd, graph.Gather, graph.Scatter:
		for _, from := range n.View().From {
			if from.Start != 0 || from.Step != 0 && from.Step != 1 || from.Dilation != 0 {
				all = append(all, from.Start, from.Step, from.Dilation)
			}
		}
		if n.Kind == graph.Window {
			for _, b := range n.Fill().Append(nil) {
				all = append(all, int(b))
			}
		}
	case graph.Assemble:
		for _, part := range n.Parts() {
			all = append(all, corner(n.Shape, part.Offset)...)
		}
	}
	return all
}

// corner returns the position along each axis of a dense array's element at some offset.
func corner(shape layout.Shape, offset int64) []int {
	at := make([]int, len(shape))
	for a, length := range slices.Backward(shape) {
		at[a], offset = int(offset%int64(length)), offset/int64(length)
	}
	return at
}
