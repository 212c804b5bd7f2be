package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// Phase is the kernels that each replica runs by itself, and then the steps that the
// replicas take together: exchanges, and loops and branches that have some.
type Phase struct {
	// Plan numbers its buffers separately. Inputs and Results map its inputs and outputs
	// to the buffers of the whole plan. The last phase has no Results: its outputs are
	// those of the whole plan.
	Plan            *Plan
	Inputs, Results []int
	// None of these steps needs another.
	Exchanges, Lockstep []Step
	// Ended lists the buffers that nothing needs afterwards.
	Ended []int
}

// Phases cuts a plan that has exchanges into as few phases as it can. Collectives
// are scheduled early, so that independent ones can be sent together, and kernels
// late, so that little is kept from phase to phase.
func (p *Plan) Phases() []Phase {
	at, phases := p.schedule()
	final := len(phases) - 1
	kernels := make([][]Step, len(phases))
	type span struct {
		first, last       int // phases
		touched, computed bool
		sent              bool // in its first phase
	}
	spans := make([]span, p.Inputs+len(p.Homes))
	for b := range p.Inputs { // any of which may be donated
		spans[b] = span{first: -1, last: final, touched: true}
	}
	for i, step := range p.Steps {
		phase, shared := &phases[at[i]], step.communicates()
		switch {
		case !shared:
			kernels[at[i]] = append(kernels[at[i]], step)
		case step.Collective != nil:
			phase.Exchanges = append(phase.Exchanges, step)
		default:
			phase.Lockstep = append(phase.Lockstep, step)
		}
		for j, b := range step.Buffers {
			if shared && step.Operands[j].Layout.Size == 0 { // nothing writes an empty array, so no phase hands one on
				continue
			}
			s := &spans[b]
			if !s.touched {
				s.first, s.touched, s.computed = at[i], true, !shared
			}
			s.last, s.sent = max(s.last, at[i]), s.sent || shared && at[i] == s.first
		}
	}
	for _, out := range p.Outputs {
		spans[out.Buffer].last = final
	}

	outputs := make([][]Place, len(phases))
	for i, l := range p.Homes {
		b := p.Inputs + i
		s := spans[b]
		if s.computed && s.first < final && (s.last > s.first || s.sent) {
			outputs[s.first], phases[s.first].Results = append(outputs[s.first], Place{Buffer: b, Layout: l}), append(phases[s.first].Results, b)
		}
		phases[s.last].Ended = append(phases[s.last].Ended, b)
	}
	outputs[final] = p.Outputs
	for n := range phases {
		phases[n].Plan, phases[n].Inputs = p.extract(kernels[n], outputs[n], n == final, func(b int) bool { return spans[b].touched && spans[b].first < n })
		phases[n].Plan.Alias()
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
		if step.communicates() {
			after++
		}
		for _, b := range step.written() {
			ready[b], final = after, max(final, after)
		}
	}
	needed := make(map[int]int) // the first phase that needs a buffer
	for i, step := range slices.Backward(p.Steps) {
		if !step.communicates() {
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

// extract returns some steps as a plan of their own, and the buffers of p that are its inputs.
// Those are all of p's inputs, if allInputs is set, and then the buffers that earlier phases made.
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
