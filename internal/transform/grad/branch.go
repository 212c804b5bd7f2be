package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// side is the way back through one side of a branch.
type side struct {
	joint
	grads    []node // by argument
	deferred []term
	// The way back takes the stored nodes, and some of the joint graph's inputs.
	stored, inputs []node
}

// branch goes back through a second branch on the same condition, so nothing of the other side is computed.
func (s step) branch() ([]node, error) {
	origin, args := s.Graph.Origin, slices.Clone(s.Args[1:])
	for _, g := range s.results {
		if g != nil {
			args = append(args, g)
		}
	}
	var sides [2]side
	for i, body := range s.Bodies() {
		if err := sides[i].differentiate(body, s); err != nil {
			return nil, err
		}
	}
	var taken, reached []int // positions in args
	for i := range args {
		if slices.ContainsFunc(sides[:], func(d side) bool { return slices.Contains(d.inputs, d.Inputs[i]) }) {
			taken = append(taken, i)
		}
		if slices.ContainsFunc(sides[:], func(d side) bool { return i < len(d.grads) && d.grads[i] != nil }) {
			reached = append(reached, i)
		}
	}
	backArgs := slices.Concat(s.storeResiduals(sides), graph.Pick(args, taken))

	var back [2]graph.Body
	handedOut := [2][]node{operands(sides[0].deferred), operands(sides[1].deferred)}
	for i, d := range sides {
		d.Origin = origin
		inputs, outputs := [2][]node{make([]node, len(sides[0].stored)), make([]node, len(sides[1].stored))}, ownOr(d.zeros, handedOut, i)
		inputs[i] = d.stored
		for _, at := range reached {
			outputs = append(outputs, d.orZeros(d.grads[at], args[at]))
		}
		back[i] = d.extract(graph.Layouts(backArgs), slices.Concat(inputs[0], inputs[1], graph.Pick(d.Inputs, taken)), outputs)
	}
	results := s.Branch(s.Args[0], back[0], back[1], backArgs...)

	grads := make([]node, len(s.Args)-1)
	for i, g := range results[len(results)-len(reached):] {
		grads[reached[i]] = g
	}
	for i, d := range sides {
		totals := make(graph.Inlined, len(d.body.Nodes))
		for slot, x := range d.body.Inputs {
			totals[x.ID] = grads[slot]
		}
		s.addTerms(totals, d.deferred, results, nil)
		grads, results = totals.Of(d.body.Inputs), results[len(handedOut[i]):]
	}
	return slices.Concat([]node{nil}, grads), nil
}

func (d *side) differentiate(body graph.Body, s step) error {
	d.joint = newJoint(body, func(slot int) bool { return s.carried[1+slot] })
	seeds := make([]node, len(s.results))
	for slot, g := range s.results {
		if g != nil {
			seeds[slot] = d.input(g)
		}
	}
	of, err := d.walk(seeds, s.wanted[1:], func(n node) bool { return n.Kind == graph.Input }, func(leaf, g node) node {
		scatters, rest := splitScatters(leaf, g)
		d.deferred = append(d.deferred, scatters...)
		return rest
	})
	if err != nil {
		return err
	}
	d.grads = of.Of(body.Inputs)
	outputs := slices.DeleteFunc(slices.Concat(operands(d.deferred), d.grads), func(g node) bool { return g == nil })
	d.chooseResiduals(outputs, s.carried[1:])
	return nil
}

// chooseResiduals sets what the way back takes for its outputs. It can have any argument, but a loop around the branch must store
// one that is carried. If that is large, the side instead stores what it reads of it, provided that is less than half.
func (d *side) chooseResiduals(outputs []node, carried []bool) {
	roles := d.roles(func(slot int) role {
		if carried[slot] && d.Inputs[slot].Shape.Size() > smallTable {
			return scarce
		}
		return available
	}, graph.KeepCostly)
	stored, inputs := d.residuals(outputs, roles, func(n node) int64 {
		if n.Kind == graph.Input {
			return storeCost(n) / 2
		}
		return storeCost(n)
	})
	d.inputs = inputs
	for _, n := range stored {
		if n.Kind == graph.Input {
			d.inputs = append(d.inputs, n)
		} else {
			d.stored = append(d.stored, n)
		}
	}
}

// storeResiduals adds the branch that computes the residuals of both sides, and returns them.
func (s step) storeResiduals(sides [2]side) []node {
	stored := [2][]node{sides[0].stored, sides[1].stored}
	if stored[0] == nil && stored[1] == nil {
		return nil
	}
	then, otherwise := sides[0].forward(ownOr(sides[0].unread, stored, 0)), sides[1].forward(ownOr(sides[1].unread, stored, 1))
	return s.Branch(s.Args[0], then, otherwise, s.Args[1:]...)[len(sides[0].Outputs):]
}

// unread returns an array whose elements do not matter. A large one is not filled: only its first position is written.
func (b builder) unread(like node, shape layout.Shape) node {
	const large = 1 << 12
	if shape.Size() < large {
		return b.zeros(like, shape)
	}
	first := &layout.View{From: make([]layout.Source, len(shape))}
	return b.join(shape, piece{b.Empty(like.Type, shape), layout.Identity(shape)}, piece{b.number(like, 0), first})
}

// ownOr joins a list of nodes of each side, with a filler in place of each of the other side's.
func ownOr(filler func(like node, shape layout.Shape) node, lists [2][]node, own int) (nodes []node) {
	for i, list := range lists {
		for _, x := range list {
			if i != own {
				x = filler(x, x.Shape)
			}
			nodes = append(nodes, x)
		}
	}
	return nodes
}
