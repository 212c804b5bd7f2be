package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// Rewrite says how [Body.Rewrite] changes a function. The zero value only drops dead nodes.
type Rewrite struct {
	// Inputs, unless nil, are the nodes that become the inputs. They need not be inputs
	// now, but the outputs must depend on no other input except through them.
	Inputs []*Node
	// Order, unless nil, lists the nodes in a new order, each still after its arguments.
	Order []*Node
	// Replace is offered each node, with what its arguments have become in g. It
	// returns what is to stand for the node, or nil to keep it.
	Replace func(g *Graph, n *Node, args []*Node) *Node
	// Expand is Replace for tuples. It returns what is to stand for each of the results.
	Expand func(g *Graph, n *Node, args []*Node) []*Node
}

// Rewrite returns a changed copy of b in a new graph, and leaves b as it is. The
// copy is for compiling: it has b's parameters, but no rules for gradients.
func (b Body) Rewrite(m *meter.Meter, r Rewrite) (Body, error) {
	if r.Inputs == nil {
		r.Inputs = b.Inputs
	}
	if r.Order == nil {
		r.Order = b.Nodes
	}
	g, copies := new(Graph), make(Inlined, len(b.Nodes))
	for _, n := range r.Inputs {
		if n.Kind == Input {
			copies[n.ID] = g.Input(n.Layout())
		} else {
			copies[n.ID] = g.Input(n.Output(0))
		}
	}
	for i, p := range g.ParamsLike(b.Params) {
		copies[b.Params[i].ID] = p
	}
	live := b.LiveAbove(func(n *Node) bool { return copies[n.ID] != nil })
	expanded := make(map[*Node][]*Node)
	for _, n := range r.Order {
		if !live[n.ID] || copies[n.ID] != nil {
			continue
		}
		if err := m.Spend(1); err != nil {
			return Body{}, err
		}
		args := copies.Of(n.Args)
		if g.Origin = n.Origin; r.Expand != nil && n.IsTuple() {
			if expanded[n] = r.Expand(g, n, args); expanded[n] != nil {
				continue
			}
		}
		if n.Kind == Result && expanded[n.Args[0]] != nil {
			copies[n.ID] = expanded[n.Args[0]][n.Slot()]
		} else if r.Replace != nil {
			copies[n.ID] = r.Replace(g, n, args)
		}
		if copies[n.ID] == nil {
			copies[n.ID] = g.Like(n, n.Shape, args...)
		}
	}
	g.Trim()
	return Body{g, copies.Of(b.Outputs)}, nil
}

// Like returns a node with the kind, type and attributes of n, which may be of another graph, and no rule.
func (g *Graph) Like(n *Node, shape layout.Shape, args ...*Node) *Node {
	again := *n
	again.Shape, again.Args, again.Rule = shape, args, nil
	return g.add(again)
}

// Has reports whether some node of b satisfies a condition. A pass asks, so as not to copy a graph that it would not change.
func (b Body) Has(holds func(*Node) bool) bool { return slices.ContainsFunc(b.Nodes, holds) }
