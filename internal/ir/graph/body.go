package graph

import "slices"

// Body is a graph with its outputs: a function, which other graphs can take in.
type Body struct {
	*Graph
	Outputs []*Node
}

// Live reports, by node, whether an output needs it.
func (b Body) Live() []bool { return b.LiveAbove(func(*Node) bool { return false }) }

// LiveAbove is Live if some nodes were given, and so did not need their arguments.
func (b Body) LiveAbove(given func(*Node) bool) []bool {
	live := make([]bool, len(b.Nodes))
	for _, n := range b.Outputs {
		live[n.ID] = true
	}
	for _, n := range slices.Backward(b.Nodes) {
		if live[n.ID] && !given(n) {
			for _, arg := range n.Args {
				live[arg.ID] = true
			}
		}
	}
	return live
}

// Kept is Live for a copy that keeps its rules, whose arguments are then needed too.
func (b Body) Kept() []bool { return b.KeptAbove(func(*Node) bool { return false }) }

// KeptAbove is Kept if some nodes were given, as in [Body.LiveAbove].
func (b Body) KeptAbove(given func(*Node) bool) []bool {
	kept := make([]bool, len(b.Nodes))
	keep := func(nodes []*Node) {
		for _, n := range nodes {
			kept[n.ID] = true
		}
	}
	keep(b.Outputs)
	for _, n := range slices.Backward(b.Nodes) {
		if kept[n.ID] && !given(n) {
			if keep(n.Args); n.Rule != nil {
				keep(n.Rule.Args)
			}
		}
	}
	return kept
}

// Inlined holds what each live node of a body has become in another graph.
type Inlined []*Node

// Of returns what some of the body's nodes have become.
func (in Inlined) Of(nodes []*Node) []*Node {
	copies := make([]*Node, len(nodes))
	for i, n := range nodes {
		copies[i] = in[n.ID]
	}
	return copies
}

// Inline adds b's nodes to g, on arguments that have the types and shapes of its
// inputs. Its parameters become new ones of g, unless some are given.
func (g *Graph) Inline(b Body, args, params []*Node) Inlined {
	if params == nil {
		params = g.ParamsLike(b.Params)
	}
	in := make(Inlined, len(b.Nodes))
	for slot, n := range b.Inputs {
		in[n.ID] = args[slot]
	}
	for slot, n := range b.Params {
		in[n.ID] = params[slot]
	}
	return g.InlineRest(b, in)
}

// InlineRest is Inline for a body of which some nodes already have a copy in g. The outputs must depend on
// inputs and parameters only through those. It fills in the other nodes that the outputs need, and returns in.
func (g *Graph) InlineRest(b Body, in Inlined) Inlined {
	live := b.KeptAbove(func(n *Node) bool { return in[n.ID] != nil })
	for _, n := range b.Nodes {
		if live[n.ID] && in[n.ID] == nil {
			again := *n
			again.Args, g.Origin = in.Of(n.Args), n.Origin
			if n.Rule != nil {
				again.Rule = n.Rule.in(in)
			}
			in[n.ID] = g.add(again)
		}
	}
	return in
}

// Call is Inline for the outputs alone.
func (g *Graph) Call(b Body, args, params []*Node) []*Node {
	return g.Inline(b, args, params).Of(b.Outputs)
}

// ParamsLike adds a parameter of each one's type and role.
func (g *Graph) ParamsLike(params []*Node) []*Node {
	added := make([]*Node, len(params))
	for i, p := range params {
		added[i] = g.param(p.Type, p.Role())
	}
	return added
}

// Credit gives one origin to the nodes, from the one numbered first on, that lead to some outputs.
func (g *Graph) Credit(origin *Origin, outputs []*Node, first int) {
	needed := make(map[*Node]bool)
	for _, n := range outputs {
		needed[n] = true
	}
	for _, n := range slices.Backward(g.Nodes[first:]) {
		if needed[n] && n.Kind != Input {
			n.Origin = origin
			for _, arg := range n.Args {
				needed[arg] = true
			}
		}
	}
}
