// Package simplify removes nodes that only hand on an array which the graph already
// has, padding that need not be stored, and work on elements that no window takes.
// It takes a graph and returns one that gives the
// same bits: it never rewrites arithmetic.
//
// It may import ir and sys.
package simplify

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/meter"
)

// Run returns b without such nodes and such work.
func Run(m *meter.Meter, b graph.Body) (graph.Body, error) {
	b, err := dropCopies(m, b)
	if err != nil {
		return graph.Body{}, err
	}
	if b, err = unstorePadding(m, b); err != nil {
		return graph.Body{}, err
	}
	return narrowWindows(m, b)
}

func dropCopies(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(func(n *graph.Node) bool { return sameAs(n, n.Args) != nil }) {
		return b, nil
	}
	return b.Rewrite(m, graph.Rewrite{Replace: func(_ *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node { return sameAs(n, args) }})
}

// sameAs returns an earlier node that equals n on some arguments, or nil.
func sameAs(n *graph.Node, args []*graph.Node) *graph.Node {
	if n.Kind != graph.View {
		return nil
	}
	x, v := args[0], n.View()
	if n.Rule != nil { // it only stopped a gradient
		return x
	}
	// Reading back the part that an update wrote gives what was written.
	if x.Kind == graph.Assemble && x.Base() != nil {
		last := len(x.Args) - 1
		if written := x.Parts()[last].View; graph.SameView(written, v) && slices.Equal(x.Args[last].Shape, v.Shape) {
			return x.Args[last]
		}
	}
	return nil
}
