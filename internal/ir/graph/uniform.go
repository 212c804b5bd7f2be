package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// Uniform reports, by node, whether it is sure to have the same bits in every
// replica, given which inputs have. Floats that are merged are not: the order is each device's own.
func (g *Graph) Uniform(input func(slot int) bool) []bool { return g.uniformity(input, true).uniform }

// Divergence returns an Exchange that some replicas might reach more often than others, and the loop or
// branch around it whose condition is not [Graph.Uniform]. It returns nil twice if there is none.
// Unless exact is set, it overlooks the differences that come from the order in which floats are merged.
func (g *Graph) Divergence(input func(slot int) bool, exact bool) (exchange, control *Node) {
	return g.uniformity(input, exact).divergence()
}

// uniformity is what is known of the nodes of one function, and of the bodies in it.
type uniformity struct {
	*Graph
	exact   bool // floats that are merged count as differing
	uniform []bool
	bodies  map[*Node][]*uniformity // of each loop or branch
}

// newUniformity starts from the assumption that everything is uniform. Updates only ever
// withdraw that, so a body inside nested loops is not worked out afresh for each pass over those.
func newUniformity(g *Graph, exact bool) *uniformity {
	return &uniformity{g, exact, slices.Repeat([]bool{true}, len(g.Nodes)), make(map[*Node][]*uniformity)}
}

func (g *Graph) uniformity(input func(slot int) bool, exact bool) *uniformity {
	u := newUniformity(g, exact)
	for slot, n := range g.Inputs {
		u.uniform[n.ID] = input(slot)
	}
	u.update()
	return u
}

func (u *uniformity) holds(n *Node) bool { return u.uniform[n.ID] }

// update works out every node from the inputs.
func (u *uniformity) update() {
	for _, n := range u.Nodes {
		same := !slices.ContainsFunc(n.Args, func(arg *Node) bool { return !u.holds(arg) })
		switch n.Kind {
		case Input:
			same = u.holds(n)
		case Param:
			same = false
		case Iterate, Branch:
			u.updateBodies(n)
			same = false
		case Result:
			if n.Args[0].IsControl() {
				same = u.isResultUniform(n.Args[0], n.Slot())
			}
		case Reduce, Scan:
			same = same && (!u.exact || !slices.ContainsFunc(n.Args, func(arg *Node) bool { return dtype.IsInexact(arg.Type) }))
		case Contract:
			same = same && (!u.exact || !dtype.IsInexact(n.Type))
		case Exchange:
			c := n.Collective()
			same = c.Pattern == AllReduce || c.Pattern == AllGather || c.Pattern == Permute && slices.Min(c.Sources) == slices.Max(c.Sources)
		}
		u.uniform[n.ID] = same
	}
}

// updateBodies is update for the bodies of a loop or a branch. A carry is uniform inside a
// loop only if its first value and every later one is, so a loop takes passes until no carry changes.
func (u *uniformity) updateBodies(n *Node) {
	for i, b := range n.Bodies() {
		if i == len(u.bodies[n]) {
			u.bodies[n] = append(u.bodies[n], newUniformity(b.Graph, u.exact))
		}
		inner := u.bodies[n][i]
		for slot, arg := range n.BodyArgs() {
			inner.uniform[b.Inputs[slot].ID] = inner.holds(b.Inputs[slot]) && u.holds(arg)
		}
		for changed := true; changed; {
			inner.update()
			changed = false
			for slot := 0; n.Kind == Iterate && slot < n.Loop().Carries; slot++ {
				if carry := b.Inputs[slot]; inner.holds(carry) && !inner.holds(b.Outputs[slot]) {
					inner.uniform[carry.ID], changed = false, true
				}
			}
		}
	}
}

// isConditionUniform reports whether all replicas take the same side of a branch, or the same number of steps of a loop.
func (u *uniformity) isConditionUniform(n *Node) bool {
	if n.Kind == Branch {
		return u.holds(n.Args[0])
	}
	return n.Loop().Steps != Unbounded || u.bodies[n][0].holds(n.Loop().Inputs[0])
}

func (u *uniformity) isResultUniform(control *Node, slot int) bool {
	for i, b := range control.Bodies() {
		last := b.Outputs[slot]
		if control.Kind == Iterate && control.Loop().Steps == Unbounded {
			last = b.Inputs[slot] // it may take no step
		}
		if !u.bodies[control][i].holds(last) {
			return false
		}
	}
	return u.isConditionUniform(control)
}

func (u *uniformity) divergence() (exchange, control *Node) {
	for _, n := range u.Nodes {
		if n.IsControl() && !u.isConditionUniform(n) {
			if n.Contains(func(inner *Node) bool { exchange = inner; return inner.Kind == Exchange }) {
				return exchange, n
			}
			continue
		}
		for _, inner := range u.bodies[n] {
			if exchange, control = inner.divergence(); control != nil {
				return exchange, control
			}
		}
	}
	return nil, nil
}
