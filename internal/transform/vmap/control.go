package vmap

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file has the rules for loops and branches.

// enter returns a batcher for a new graph that is to stand for a body, and that graph's
// inputs, of which some are batched. They are followed by inputs for b's maskArgs.
func (b batcher) enter(body graph.Body, batched []bool) (inner batcher, in []Value) {
	inner = b
	inner.Graph = &graph.Graph{Origin: b.Origin, Site: b.Site}
	for i, x := range body.Inputs {
		shape := x.Shape
		if batched[i] {
			shape = b.batchShape(shape)
		}
		in = append(in, Value{inner.Input(layout.Dense(x.Type, shape)), batched[i]})
	}
	for _, x := range []*node{&inner.active, &inner.some} {
		if *x != nil {
			*x = inner.Input((*x).Output(0))
		}
	}
	return inner, in
}

// maskArgs returns the arguments that hand the mask to a nested body.
func (b batcher) maskArgs() []node {
	return slices.DeleteFunc([]node{b.active, b.some}, func(x node) bool { return x == nil })
}

func areBatched(values []Value) []bool {
	batched := make([]bool, len(values))
	for i, v := range values {
		batched[i] = v.Batched
	}
	return batched
}

// stackWhere returns the nodes of some values, with an axis for the batch wherever one is wanted.
func (b batcher) stackWhere(wanted []bool, values []Value) []node {
	nodes := nodesOf(values)
	for i, v := range values {
		if wanted[i] {
			nodes[i] = b.stack(v)
		}
	}
	return nodes
}

func valuesOf(nodes []node, batched []bool) []Value {
	values := Shared(nodes)
	for i := range values {
		values[i].Batched = batched[i]
	}
	return values
}

// branch keeps a Branch if all members take the same side. A result is batched if it is on either side.
func (s step) branch() ([]Value, error) {
	pred, args, sides := s.args[0], s.args[1:], s.n.Bodies()
	if pred.Batched {
		return s.bothSides()
	} else if !anyBatched(args) && s.active == nil {
		return s.once()
	}
	var inner [2]batcher
	var out [2][]Value
	batched := make([]bool, len(sides[0].Outputs))
	for i, side := range sides {
		var in []Value
		var err error
		inner[i], in = s.enter(side, areBatched(args))
		if out[i], err = inner[i].call(side, in, nil); err != nil {
			return nil, err
		}
		for slot, v := range out[i] {
			batched[slot] = batched[slot] || v.Batched
		}
	}
	side := func(i int) graph.Body {
		return graph.Body{Graph: inner[i].Graph, Outputs: inner[i].stackWhere(batched, out[i])}
	}
	return valuesOf(s.Branch(pred.Node, side(0), side(1), slices.Concat(nodesOf(args), s.maskArgs())...), batched), nil
}

// bothSides computes each side for all members, and selects.
func (s step) bothSides() ([]Value, error) {
	pred, args, sides := s.args[0].Node, s.args[1:], s.n.Bodies()
	var out [2][]Value
	for i, taken := range []node{pred, s.Map(kernel.Not, pred)} {
		side, in := s.narrowed(taken), slices.Clone(args)
		side.inSide = true
		for j, v := range in {
			if v.Batched {
				in[j].Node = side.shielded(v)
			}
		}
		var err error
		if out[i], err = side.call(sides[i], in, nil); err != nil {
			return nil, err
		}
	}
	s.Origin = s.n.Origin
	results := make([]Value, len(out[0]))
	for slot := range results {
		if x, y := sides[0].Outputs[slot], sides[1].Outputs[slot]; x.Kind == graph.Input && y.Kind == graph.Input && x.Slot() == y.Slot() {
			results[slot] = args[x.Slot()] // which stays shared if it was
		} else {
			results[slot] = Value{s.where(pred, s.stack(out[0][slot]), s.stack(out[1][slot])), true}
		}
	}
	return results, nil
}

// loopCall identifies a loop together with which of its arguments are batched.
type loopCall struct {
	n       node
	batched string
}

// batchLoopBody returns a loop's body for the batch, and which of its inputs and outputs are batched.
//
// A carry is batched if it starts so, or if a step makes it so. That can spread to another
// carry at each step, so the body is batched again and again until nothing changes.
func (s step) batchLoopBody() (body graph.Body, inputs, outputs []bool, err error) {
	l, inputs := s.n.Loop(), areBatched(s.args)
	call := loopCall{s.n, fmt.Sprint(inputs)}
	if known := s.settled[call]; known != nil { // without this, the time would double with each level of nesting
		inputs = known
	}
	for {
		inner, in := s.enter(l.Body, inputs)
		if l.Steps == graph.Unbounded && inputs[0] {
			inner.active, inner.some = in[0].Node, nil
		}
		out, err := inner.call(l.Body, in, nil)
		if err != nil {
			return graph.Body{}, nil, nil, err
		}
		outputs, settled := areBatched(out), true
		for i := range l.Carries {
			if outputs[i] && !inputs[i] {
				inputs[i], settled = true, false
			}
			outputs[i] = inputs[i]
		}
		if settled {
			s.settled[call] = inputs
			return graph.Body{Graph: inner.Graph, Outputs: inner.stackWhere(outputs, out)}, inputs, outputs, nil
		}
	}
}

// loop makes one loop for all the members. What is sliced or stacked has its steps before its members.
func (s step) loop() ([]Value, error) {
	if !anyBatched(s.args) && s.active == nil {
		return s.once()
	}
	body, inputs, outputs, err := s.batchLoopBody()
	if err != nil {
		return nil, err
	}
	l, args := new(*s.n.Loop()), append(s.stackWhere(inputs, s.args), s.maskArgs()...)
	l.Body = body
	if l.Steps == graph.Unbounded {
		if args[0] = s.zeroed(Value{args[0], inputs[0]}); inputs[0] {
			return s.untilAllEnd(l, args, inputs), nil
		}
	}
	for i := range inputs {
		if inputs[i] && l.IsSliced(i) {
			args[i] = s.moveAxis(args[i], 0, 1)
		}
	}
	results := s.Loop(l, args...)
	for slot := l.Carries; slot < len(results); slot++ {
		if outputs[slot] {
			results[slot] = s.moveAxis(results[slot], 1, 0)
		}
	}
	return valuesOf(results, outputs), nil
}

// untilAllEnd runs l, a While whose body is batched and whose first carry has a Bool for each member, for
// as long as any of those holds. A member that has ended keeps its state.
//
// A shared carry, such as a counter, has one value for all the members that are still running, so it
// stays shared. But they end with different values of it, which an extra carry records.
func (s step) untilAllEnd(l *graph.Loop, args []node, batched []bool) []Value {
	// The carries are: whether any member is running, each member's state, and the shared carries.
	state := s.stackAll(valuesOf(args[:l.Carries], batched))
	carries := append([]node{s.anyOf(args[0])}, state...)
	position := layout.Span(1, l.Carries) // of each of l's inputs among the new loop's
	for i, x := range args[:l.Carries] {
		if !batched[i] {
			position[i], carries = len(carries), append(carries, x)
		}
	}
	position = append(position, layout.Span(len(carries), len(args)-l.Carries)...)
	args = append(carries, args[l.Carries:]...)

	b := batcher{Graph: graph.NewBody(graph.Layouts(args)).Graph, size: s.size}
	in := make([]node, len(position))
	for i, at := range position {
		in[i] = b.Inputs[at]
	}
	out, next := b.Call(l.Body, in, nil), make([]node, len(carries))
	b.Origin = s.n.Origin
	for i, v := range valuesOf(out, batched) {
		next[position[i]] = v.Node
		next[1+i] = b.where(in[0], b.stack(v), b.Inputs[1+i])
	}
	next[0] = b.anyOf(next[1])
	results := s.Loop(&graph.Loop{Body: graph.Body{Graph: b.Graph, Outputs: next}, Carries: len(carries), Steps: graph.Unbounded}, args...)
	return allBatched(results[1:][:l.Carries])
}
