package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// reversal builds the loop that takes a loop's steps backwards. That carries the gradients for the
// carries and the totals for the invariants, and stacks the gradients for the slices.
type reversal struct {
	joint
	loop  *graph.Loop
	outer builder

	args     map[node]node // the outer array for each of the joint graph's inputs, and for each residual
	sliced   map[node]bool // which of those have a position for each step
	carries  []node
	next     []node // by carry
	deferred []term
	shares   []share
	updates  map[node][]term // by leaf, the scatters that each step applies to its total
}

func (s step) loop() ([]node, error) {
	l, origin := s.Loop(), s.Graph.Origin
	if l.Steps == graph.Unbounded {
		return nil, &Error{Origin: s.Origin, unbounded: true}
	}
	isCarried := func(slot int) bool { return slot < l.Carries && !l.IsInvariant(slot) }
	r := &reversal{joint: newJoint(l.Body, isCarried), loop: l, outer: s.builder, args: map[node]node{}, sliced: map[node]bool{}, updates: map[node][]term{}}
	for i, x := range r.Inputs {
		r.args[x], r.sliced[x] = s.Args[i], l.IsSliced(i)
	}
	seeds, wanted, carried := r.seed(s)
	isLeaf := leaves(l)
	of, err := r.walk(seeds, wanted, func(n node) bool { return isLeaf[n.ID] }, r.divert)
	if err != nil {
		return nil, err
	}
	r.Origin = origin

	// Position has, for each node with a gradient, which of the reverse loop's results that is.
	position := make(map[node]int)
	for i, x := range carried {
		position[x], r.next[i] = i, r.orZeros(of[x.ID], x)
	}
	for _, n := range l.Nodes {
		if isLeaf[n.ID] && (of[n.ID] != nil || r.updates[n] != nil) {
			position[n] = r.accumulate(n, of[n.ID])
		}
	}
	var shared []int
	for _, sh := range r.shares {
		shared = append(shared, r.accumulate(sh.parts, sh.parts))
	}
	stacks := operands(r.deferred)
	for _, x := range l.Inputs[l.Carries:][:l.Slices] {
		if of[x.ID] != nil {
			position[x], stacks = len(r.carries)+len(stacks), append(stacks, of[x.ID])
		}
	}
	results := r.run(s, stacks)

	// What is left is the way back through the work on invariants, which is the same for every step.
	totals, rest := make(graph.Inlined, len(l.Nodes)), graph.Body{Graph: l.Graph}
	for _, n := range l.Nodes {
		if i, ok := position[n]; ok {
			totals[n.ID] = s.Cast(results[i], n.Type)
		}
	}
	s.addTerms(totals, r.deferred, results[len(r.carries):], layout.Shape{l.Steps})
	for i, sh := range r.shares {
		totals[sh.leaf.ID] = s.plus(totals[sh.leaf.ID], s.addUp(sh, sh.node, results[shared[i]]))
	}
	for _, n := range l.Nodes {
		if isLeaf[n.ID] && totals[n.ID] != nil {
			rest.Outputs = append(rest.Outputs, n)
		}
	}
	grads, err := Forward(s.Graph, rest, s.Args, nil).Backward(totals.Of(rest.Outputs), s.wanted)
	for i := 0; i < len(grads); i++ {
		if !l.IsInvariant(i) {
			grads[i] = totals[l.Inputs[i].ID]
		}
	}
	return grads, err
}

// seed adds an input for the gradient of each of the body's outputs that has one. It also returns which
// of the body's inputs want a gradient at some step, and the carries whose gradients are carried back.
func (r *reversal) seed(s step) (seeds []node, wanted []bool, carried []node) {
	l, reaches := r.loop, reach(s.Node)
	given := append(slices.Clone(s.results), make([]node, len(l.Outputs)-len(s.results))...)
	var reached set
	for slot, g := range given {
		if g != nil {
			reached = reached.union(reaches[slot])
		}
	}
	seeds, wanted = make([]node, len(given)), slices.Clone(s.wanted)
	for slot, out := range l.Outputs {
		switch {
		case slot >= l.Carries && given[slot] != nil:
			seeds[slot] = r.input(out)
			r.args[seeds[slot]], r.sliced[seeds[slot]] = given[slot], true
		case slot < l.Carries && !l.IsInvariant(slot) && (given[slot] != nil || reached.has(slot)):
			for i, want := range s.wanted {
				wanted[slot] = wanted[slot] || want && reaches[slot].has(i)
			}
			if wanted[slot] {
				seeds[slot], carried = r.carry(r.outer.orZeros(given[slot], out)), append(carried, l.Inputs[slot])
			}
		}
	}
	return seeds, wanted, carried
}

// carry adds a carry with some first value. The caller sets its next.
func (r *reversal) carry(first node) node {
	x := r.input(first)
	r.args[x], r.carries, r.next = first, append(r.carries, x), append(r.next, nil)
	return x
}

// leaves reports, by node of a loop's body, whether its gradient is summed over the steps before it goes further back.
// That is so of what is the same at every step, unless broadcasting has made it larger than the inputs that it comes from.
func leaves(l *graph.Loop) []bool {
	isLeaf, varies, largest := make([]bool, len(l.Nodes)), make([]bool, len(l.Nodes)), make([]int, len(l.Nodes))
	for _, n := range l.Nodes {
		if n.Kind == graph.Input {
			varies[n.ID], largest[n.ID] = !l.IsInvariant(n.Slot()), n.Shape.Size()
		}
		for _, arg := range slices.Concat(n.Args, sources(n)) {
			varies[n.ID], largest[n.ID] = varies[n.ID] || varies[arg.ID], max(largest[n.ID], largest[arg.ID])
		}
		isLeaf[n.ID] = !varies[n.ID] && !n.IsTuple() && n.Shape.Size() <= largest[n.ID]
	}
	return isLeaf
}

// smallTable is the size up to which a scatter is added as a whole array, which allows a compensated sum.
const smallTable = 256

// divert takes the terms that should not be added to a leaf's total as whole arrays at each step.
func (r *reversal) divert(leaf, g node) node {
	if product := unrounded(g); r.loop.Keep == graph.KeepCostly && isThinProduct(product) {
		r.deferred = append(r.deferred, term{leaf, product})
		return nil
	}
	if r.keepApart(leaf, g) {
		return nil
	}
	if leaf.Shape.Size() <= smallTable {
		return g
	}
	scatters, rest := splitScatters(leaf, g)
	for _, t := range scatters {
		// If the updates of all the steps are still few, the gradient stays sparse for a loop around this one.
		if t.node.Args[1].Shape.Size() <= leaf.Shape.Size()/2/r.loop.Steps {
			r.deferred = append(r.deferred, t)
		} else {
			r.updates[leaf] = append(r.updates[leaf], t)
		}
	}
	return rest
}

// fewSteps is how many terms are added up without compensation.
const fewSteps = 16

// accumulate adds a carry that sums a leaf's gradient over the steps, and returns its position.
// The gradient is g, which may be nil, plus the leaf's updates. Halves are summed in float32.
func (r *reversal) accumulate(leaf, g node) int {
	at, zeros := len(r.carries), r.outer.Broadcast(r.outer.wide(r.outer.number(leaf, 0)), leaf.Shape)
	total := r.carry(zeros)
	switch {
	case g == nil:
	case r.loop.Steps <= fewSteps:
		total = r.add(total, r.wide(unrounded(g)))
	default:
		var excess node
		total, excess = r.AddCompensated(total, r.carry(zeros), r.wide(unrounded(g)))
		r.next[at+1] = excess
	}
	for _, t := range r.updates[leaf] {
		n := t.node
		total = r.Scatter(kernel.Fold(kernel.Add, total.Type), total, r.wide(n.Args[1]), n.View(), n.Axes(), n.Indices()...)
	}
	r.next[at] = total
	return at
}

// run adds the loop that stacks the residuals, and then the reverse loop. It returns the latter's results.
func (r *reversal) run(s step, stacks []node) []node {
	l, outputs := r.loop, slices.Concat(r.next, stacks)
	prepaid := slices.Clone(stacks)
	for slot := l.Carries; slot < len(s.results); slot++ {
		if s.results[slot] != nil && l.Keep == graph.KeepCostly {
			prepaid = append(prepaid, r.Outputs[slot])
		}
	}
	stored, inputs := r.residuals(outputs, r.roles(r.roleOf, l.Keep), func(n node) int64 {
		if slices.Contains(prepaid, n) {
			return 0
		}
		return storeCost(n)
	})
	if stored != nil {
		forward := *l
		forward.Body = r.forward(stored)
		for i, stack := range r.outer.Loop(&forward, s.Args...)[len(l.Outputs):] {
			r.args[stored[i]], r.sliced[stored[i]] = stack, true
		}
	}
	var whole []node
	for _, x := range inputs {
		if r.sliced[x] {
			stored = append(stored, x)
		} else if !slices.Contains(r.carries, x) {
			whole = append(whole, x)
		}
	}
	inputs = slices.Concat(r.carries, stored, whole)
	args := make([]node, len(inputs))
	for i, x := range inputs {
		args[i] = r.args[x]
	}
	body := r.extract(graph.Layouts(inputs), inputs, outputs)
	return r.outer.Loop(&graph.Loop{Body: body, Carries: len(r.carries), Slices: len(stored), Steps: l.Steps, Reverse: !l.Reverse, Keep: l.Keep}, args...)
}

func (r *reversal) roleOf(input int) role {
	switch {
	case r.loop.IsInvariant(input):
		return invariant
	case r.loop.IsSliced(input):
		return available
	}
	return scarce
}
