package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// Phase is the kernels that each replica runs by itself, and then the exchanges that need them.
type Phase struct {
	// Plan has buffers of its own. Inputs gives the whole plan's for each of its
	// inputs, and Results for each of its outputs. The outputs of the last phase
	// are the whole plan's instead.
	Plan            *Plan
	Inputs, Results []int
	Exchanges       []Step
	// Ended lists the buffers that nothing needs afterwards.
	Ended []int
}

// order returns the graph's nodes so that independent exchanges stand together, after all that
// they send and before all that uses them. Then no kernel comes to hold one back by serving
// another, and what they send can share a kernel.
func (f *fuser) order(g *graph.Graph) []*graph.Node {
	if !f.phased {
		return g.Nodes
	}
	turns := make([]int, len(g.Nodes)) // odd for exchanges, and even for the rest
	for _, n := range g.Nodes {
		for _, arg := range n.Args {
			turns[n.ID] = max(turns[n.ID], turns[arg.ID]+turns[arg.ID]%2)
		}
		if n.Kind == graph.Exchange {
			turns[n.ID]++
		}
	}
	return slices.SortedStableFunc(slices.Values(g.Nodes), func(a, b *graph.Node) int { return turns[a.ID] - turns[b.ID] })
}

// Phases cuts a plan that has exchanges into as few phases as it can. An exchange
// comes as soon as it can, so that independent ones go together, and a kernel as
// late, so that little is kept from phase to phase.
func (p *Plan) Phases() []Phase {
	at, phases := p.schedule()
	first, last := make(map[int]int), make(map[int]int) // the phases that touch a buffer
	for i, step := range p.Steps {
		for _, b := range step.Buffers {
			if _, ok := first[b]; !ok {
				first[b] = at[i]
			}
			last[b] = max(last[b], at[i])
		}
	}
	final := len(phases) - 1
	for _, out := range p.Outputs {
		last[out.Buffer] = final
	}
	for b := range p.Inputs { // any of which may be donated
		first[b], last[b] = -1, final
	}
	for n := range phases {
		var steps []Step
		for i, step := range p.Steps {
			if at[i] == n && step.Collective == nil {
				steps = append(steps, step)
			} else if at[i] == n {
				phases[n].Exchanges = append(phases[n].Exchanges, step)
			}
		}
		var outputs []Place
		for b := p.Inputs; b < p.Inputs+len(p.Homes); b++ {
			sent := slices.ContainsFunc(phases[n].Exchanges, func(s Step) bool { return s.Buffers[0] == b })
			if n < final && first[b] == n && (last[b] > n || sent) && slices.ContainsFunc(steps, func(s Step) bool { return slices.Contains(s.Buffers, b) }) {
				outputs, phases[n].Results = append(outputs, Place{Buffer: b, Layout: p.Homes[b-p.Inputs]}), append(phases[n].Results, b)
			}
			if last[b] == n {
				phases[n].Ended = append(phases[n].Ended, b)
			}
		}
		if n == final {
			outputs = p.Outputs
		}
		phases[n].Plan, phases[n].Inputs = p.extract(steps, outputs, n == final, func(b int) bool {
			since, touched := first[b]
			return touched && since < n
		})
	}
	return phases
}

// schedule returns the phase of each step, and the empty phases.
func (p *Plan) schedule() (at []int, phases []Phase) {
	at = make([]int, len(p.Steps))
	ready, final := make(map[int]int), 0 // the first phase whose kernels could read a buffer
	for i, step := range p.Steps {
		for _, b := range step.Buffers {
			at[i] = max(at[i], ready[b])
		}
		after := at[i]
		if step.Collective != nil {
			after++
		}
		for _, b := range step.written() {
			ready[b], final = after, max(final, after)
		}
	}
	needed := make(map[int]int) // the first phase that needs a buffer
	for i, step := range slices.Backward(p.Steps) {
		if step.Collective == nil {
			at[i] = final
			for _, b := range step.written() {
				if by, ok := needed[b]; ok {
					at[i] = min(at[i], by)
				}
			}
		}
		for _, b := range step.Buffers {
			if by, ok := needed[b]; !ok || at[i] < by {
				needed[b] = at[i]
			}
		}
	}
	return at, make([]Phase, final+1)
}

// written returns the plan's buffers that the step writes.
func (s *Step) written() (buffers []int) {
	if s.Kernel == nil || s.Kernel.Call != nil {
		return s.Buffers[1:]
	}
	for _, store := range s.Kernel.Stores {
		buffers = append(buffers, s.Buffers[s.Kernel.Accesses[store.Access].Buffer])
	}
	return buffers
}

// extract returns some steps as a plan, and its inputs: the buffers that it uses
// which exist already, after all of p's inputs if those are asked for.
func (p *Plan) extract(steps []Step, outputs []Place, allInputs bool, exists func(b int) bool) (part *Plan, inputs []int) {
	var own []int
	if allInputs {
		inputs = layout.Span(0, p.Inputs)
	}
	number := make(map[int]int) // in the part, once all are listed; a loop has very many
	for _, b := range inputs {
		number[b] = 0
	}
	list := func(b int) {
		if _, listed := number[b]; listed {
			return
		}
		if number[b] = 0; exists(b) {
			inputs = append(inputs, b)
		} else {
			own = append(own, b)
		}
	}
	for _, step := range steps {
		for _, b := range step.Buffers {
			list(b)
		}
	}
	for _, out := range outputs {
		list(out.Buffer)
	}
	for i, b := range slices.Concat(inputs, own) {
		number[b] = i
	}
	part = &Plan{Inputs: len(inputs), Steps: steps, Outputs: slices.Clone(outputs)}
	for _, b := range own {
		part.Homes = append(part.Homes, p.Homes[b-p.Inputs])
	}
	for i := range steps {
		steps[i].Buffers = slices.Clone(steps[i].Buffers)
		for j, b := range steps[i].Buffers {
			steps[i].Buffers[j] = number[b]
		}
	}
	for i, out := range outputs {
		part.Outputs[i].Buffer = number[out.Buffer]
	}
	return part, inputs
}
