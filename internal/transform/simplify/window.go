package simplify

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// A Gather reads from memory, so all of exp(a*b) would be computed for one window of it. If nothing
// else needs that array, exp(a*b)[window] becomes exp(a[window] * b[window]), as fusion does for a plain slice.

// narrowWindows moves each window before the elementwise work that only it needs.
func narrowWindows(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(isWindowOfMap) {
		return b, nil
	}
	only := soleWindows(b)
	return b.Rewrite(m, graph.Rewrite{Replace: func(g *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node {
		if !isWindowOfMap(n) {
			return nil
		}
		// Each old node goes with its copy, which has the same kind.
		old, x, v := n.Args[0], args[0], layout.Identity(args[0].Shape)
		for ; old.Kind == graph.View; old, x = old.Args[0], x.Args[0] {
			v = x.View().Then(v)
		}
		if only[old.ID] != n {
			return nil
		}
		narrowed := make(map[*graph.Node]*graph.Node)
		var narrow func(old, x *graph.Node) *graph.Node
		narrow = func(old, x *graph.Node) *graph.Node {
			switch {
			case narrowed[x] != nil:
			case len(x.Shape) == 0:
				return x
			case old.Kind != graph.Map || only[old.ID] != n:
				narrowed[x] = g.Gather(g.View(x, v), n.View(), n.Axes(), args[1:]...)
			default:
				operands := make([]*graph.Node, len(x.Args))
				for i := range operands {
					operands[i] = narrow(old.Args[i], x.Args[i])
				}
				narrowed[x] = g.MapLike(x, operands...)
			}
			return narrowed[x]
		}
		return narrow(old, x)
	}})
}

// isWindowOfMap reports whether n gathers, from one offset, at most half of a Map or of a view of one.
func isWindowOfMap(n *graph.Node) bool {
	if n.Kind != graph.Gather || n.Shape.Size() == 0 || slices.ContainsFunc(n.Indices(), func(i *graph.Node) bool { return i.Varying() != nil }) {
		return false
	}
	x := n.Args[0]
	for x.Kind == graph.View {
		x = x.Args[0]
	}
	return x.Kind == graph.Map && 2*n.Shape.Size() <= x.Shape.Size()
}

// soleWindows returns, by ID, the window that is all that needs a node, if there is one.
// Only Maps and Views lie between the two.
func soleWindows(b graph.Body) []*graph.Node {
	only, needed := make([]*graph.Node, len(b.Nodes)), make([]bool, len(b.Nodes))
	for _, n := range b.Outputs {
		needed[n.ID] = true
	}
	for _, n := range slices.Backward(b.Nodes) {
		if !needed[n.ID] {
			continue
		}
		for i, arg := range n.Args {
			var window *graph.Node
			if n.Kind == graph.Map || n.Kind == graph.View {
				window = only[n.ID]
			} else if i == 0 && isWindowOfMap(n) {
				window = n
			}
			if needed[arg.ID] && only[arg.ID] != window {
				window = nil
			}
			only[arg.ID], needed[arg.ID] = window, true
		}
	}
	return only
}
