package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
)

// An update is planned as a copy of its base, and then the kernels that write its pieces:
//
//	step 1: t1 = copy of t0
//	step 2: t1[row] = values
//
// If nothing needs t0 once t1 is changed, the two can be one buffer and the copy can
// go. Alias does that for the plan's own buffers. Whether an input may be overwritten
// is known only at each call, which chooses among the plan's Donations.

// Alias drops each copy whose source is dead, and puts the copy in its source's buffer.
// It leaves a plan with exchanges as it is, since [Plan.Phases] must first reorder that.
func (p *Plan) Alias() {
	if !slices.ContainsFunc(p.Steps, p.copiesOwnBuffer) || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.communicates() }) {
		return
	}
	lives, shared := p.lifetimes(), make(map[int]int) // the buffer that each copy lives in
	rename := func(b int) int {
		if to, ok := shared[b]; ok {
			return to
		}
		return b
	}
	kept := p.Steps[:0] // canShare looks only at this step and later ones
	for i, step := range p.Steps {
		if p.copiesOwnBuffer(step) && p.canShare(lives, i) {
			shared[step.Buffers[1]] = rename(step.Buffers[0])
			lives[step.Buffers[0]].output = true // its buffer lives on, so no other copy can have that
			continue
		}
		step.Buffers = slices.Clone(step.Buffers)
		for j, b := range step.Buffers {
			step.Buffers[j] = rename(b)
		}
		kept = append(kept, step)
	}
	p.Steps = kept
	for i, out := range p.Outputs {
		p.Outputs[i].Buffer = rename(out.Buffer)
	}
}

// fillsByCopy reports whether a step only fills its second buffer from the start of its first.
func (p *Plan) fillsByCopy(s Step) bool {
	return s.Kernel != nil && s.Kernel.IsCopy() && s.Offsets[0] == 0 && s.Offsets[1] == 0 &&
		p.Homes[s.Buffers[1]-p.Inputs].Size == s.Kernel.Dims[0]
}

// copiesOwnBuffer reports whether a step copies the whole of one of the plan's own buffers to another.
func (p *Plan) copiesOwnBuffer(s Step) bool {
	return p.fillsByCopy(s) && s.Buffers[0] >= p.Inputs && p.Homes[s.Buffers[0]-p.Inputs].Size == s.Kernel.Dims[0]
}

// canShare reports whether the source and the result of a copy can be one buffer: the
// source is last read before the result changes, or only where the first change writes.
func (p *Plan) canShare(lives []lifetime, copying int) bool {
	from, to := p.Steps[copying].Buffers[0], p.Steps[copying].Buffers[1]
	end, change := lives[from].last, lives[to].second
	if lives[from].output || lives[to].first != copying {
		return false
	}
	return end == copying || end < change || end == change && p.Steps[end].readsWhereItWrites(from, to)
}

// Donation is a way for an output to take the buffer of an input that has its size.
type Donation struct {
	Output int
	// Skips is the step that copies the input to the output and so need not run, or else negative.
	Skips int
}

// Donations lists, for each input, the outputs that could take its buffer, the best first.
// That is an update of the input, and then those that are first written after its last use or
// in place by that. Of these the earliest are best, since the fewest other inputs could serve them.
func (p *Plan) Donations() [][]Donation {
	lives, all := p.lifetimes(), make([][]Donation, p.Inputs)
	outputs := make([]int, 0, len(p.Outputs))
	for i, out := range p.Outputs {
		if out.Buffer >= p.Inputs && lives[out.Buffer].first != never {
			outputs = append(outputs, i)
		}
	}
	start := func(output int) int { return lives[p.Outputs[output].Buffer].first }
	slices.SortStableFunc(outputs, func(i, j int) int { return start(i) - start(j) })
	for input := range p.Inputs {
		for _, i := range outputs {
			if d, ok := p.donation(lives, input, i); ok && d.Skips != never {
				all[input] = slices.Insert(all[input], 0, d)
			} else if ok {
				all[input] = append(all[input], d)
			}
		}
	}
	return all
}

// donation returns how an output, which some step writes, can take the buffer of an input, if it can.
func (p *Plan) donation(lives []lifetime, input, output int) (_ Donation, ok bool) {
	life, to := lives[input], p.Outputs[output].Buffer
	start := lives[to].first
	switch first := &p.Steps[start]; {
	case life.output:
		return Donation{}, false
	case p.fillsByCopy(*first) && first.Buffers[0] == input && p.canShare(lives, start):
		return Donation{output, start}, true
	default:
		return Donation{output, never}, life.last < start || life.last == start && first.readsWhereItWrites(input, to)
	}
}

// readsWhereItWrites reports whether each point of the step touches the same bytes of two buffers, and no others.
func (s *Step) readsWhereItWrites(from, to int) bool {
	k := s.Kernel
	if k == nil || !k.IsFlat() {
		return false
	}
	var same *kernel.Access
	size := func(a *kernel.Access) int64 { return int64(k.Buffers[a.Buffer].Size()) }
	start := func(a *kernel.Access) int64 { return s.Offsets[a.Buffer] + a.Offset*size(a) }
	for i := range k.Accesses {
		a := &k.Accesses[i]
		if a.Buffer == kernel.NoBuffer || s.Buffers[a.Buffer] != from && s.Buffers[a.Buffer] != to {
			continue
		}
		if same != nil && (size(a) != size(same) || start(a) != start(same) || !slices.Equal(a.Strides, same.Strides)) {
			return false
		}
		same = a
	}
	return !slices.ContainsFunc(k.Body, func(in kernel.Instr) bool { // a gather
		return in.Op == kernel.Load && in.Args[0] != 0 && s.Buffers[k.Accesses[in.Imm].Buffer] == from
	})
}
