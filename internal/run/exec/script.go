package exec

import (
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/sys/meter"
)

// scriptWriter turns a plan into launches, and gives each of its buffers a place.
type scriptWriter struct {
	meter    *meter.Meter
	launches map[*kernel.Kernel]driver.Launch // without their arguments
}

// writeScript fills in p's script, whose first buffers of its own are the results.
func (p *Program) writeScript(w scriptWriter) error {
	a := newAssigner(&p.script, p.plan, p.plan.Inputs)
	for _, out := range p.plan.Outputs {
		_, placed := a.places[out.Buffer]
		if p.repeats = append(p.repeats, placed); !placed {
			a.places[out.Buffer] = space{Arg: a.newSlot(p.plan.Homes[out.Buffer-p.plan.Inputs].Bytes())}
		}
		p.outputs = append(p.outputs, a.places[out.Buffer].Slot)
	}
	p.script.Results = len(p.script.Sizes)
	return w.write(p.plan, a)
}

// write adds a launch for each step to a's script. An intermediate's place is reused after its last step.
func (w scriptWriter) write(plan *fuse.Plan, a *assigner) error {
	if err := meter.Reserve[driver.Launch](len(plan.Steps)); err != nil {
		return err
	}
	a.script.Launches = make([]driver.Launch, len(plan.Steps))
	lastStep := make(map[int]int)
	for i, step := range plan.Steps {
		for _, b := range step.Buffers {
			lastStep[b] = i
		}
	}
	for i, step := range plan.Steps {
		if err := w.meter.Spend(1); err != nil {
			return err
		}
		var ended []space
		l := &a.script.Launches[i]
		*l = w.launches[step.Kernel]
		for j, b := range step.Buffers {
			if _, ok := a.places[b]; !ok {
				a.places[b] = a.take(plan.Homes[b-plan.Inputs].Bytes())
			}
			s := a.places[b]
			l.Args = append(l.Args, driver.Arg{Slot: s.Slot, Offset: s.Offset + step.Offsets[j]})
			if lastStep[b] == i && s.size > 0 {
				ended = append(ended, s)
				lastStep[b] = -1 // a step may have a buffer twice
			}
		}
		if step.Control != nil {
			if err := w.writeControl(l, &step, a); err != nil {
				return err
			}
		} else if size := l.Executable.Workspace(); size > 0 {
			a.lend(l, size)
		}
		a.vacate(ended...)
	}
	return nil
}

// writeControl gives l the blocks of a step. The intermediates of those become further arguments of l.
func (w scriptWriter) writeControl(l *driver.Launch, step *fuse.Step, a *assigner) error {
	l.Control = &driver.Control{Steps: step.Control.Steps}
	if slices.ContainsFunc(step.Control.Advance, func(bytes int64) bool { return bytes != 0 }) {
		l.Control.Advance = step.Control.Advance
	}
	for _, block := range step.Blocks() {
		var inner driver.Script
		if err := w.write(block.Plan, newAssigner(&inner, block.Plan, len(l.Args))); err != nil {
			return err
		}
		a.lend(l, inner.Sizes...)
		written := driver.Block{Launches: inner.Launches}
		for _, s := range block.Swaps {
			written.Swaps = append(written.Swaps, driver.Swap{Carry: s[0], Spare: s[1], Bytes: step.Operands[s[0]].Layout.Bytes()})
		}
		l.Control.Blocks = append(l.Control.Blocks, written)
	}
	return nil
}
