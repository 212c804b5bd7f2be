package exec

import (
	"slices"

	"github.com/weft/weft/internal/backend/driver"
)

const (
	// Intermediates up to arenaSize bytes share one buffer, each at a multiple
	// of arenaAlign, so that a program of small steps allocates only once.
	arenaSize  = 16 << 10
	arenaAlign = 64
)

// assignBuffers gives each of the plan's buffers, and each kernel's workspace,
// a place in the script. An intermediate's place is reused after its last step.
func (p *Program) assignBuffers() {
	plan := p.plan
	places := make(map[int]space)
	for i := range plan.Inputs {
		places[i] = space{Arg: driver.Arg{Slot: i}}
	}
	a := assigner{script: &p.script, inputs: plan.Inputs}
	for _, out := range plan.Outputs {
		if _, ok := places[out.Buffer]; !ok {
			places[out.Buffer] = space{Arg: a.newSlot(plan.Homes[out.Buffer-plan.Inputs].Bytes())}
		}
		p.outputs = append(p.outputs, places[out.Buffer].Slot)
	}
	p.script.Results = len(p.script.Sizes)

	lastStep := make(map[int]int)
	for i, step := range plan.Steps {
		for _, b := range step.Buffers {
			lastStep[b] = i
		}
	}
	for i, step := range plan.Steps {
		var ended []space
		l := &p.script.Launches[i]
		for j, b := range step.Buffers {
			if _, ok := places[b]; !ok {
				places[b] = a.take(plan.Homes[b-plan.Inputs].Bytes())
			}
			l.Args = append(l.Args, driver.Arg{Slot: places[b].Slot, Offset: places[b].Offset + step.Offsets[j]})
			if lastStep[b] == i && places[b].size > 0 {
				ended = append(ended, places[b])
				lastStep[b] = -1 // a step of a loop may have a buffer twice
			}
		}
		if size := l.Executable.Workspace(); size > 0 {
			workspace := a.take(size)
			l.Args, ended = append(l.Args, workspace.Arg), append(ended, workspace)
		}
		a.vacant = append(a.vacant, ended...)
	}
}

// space is a stretch of a script's buffer. Its size is 0 if it is never reused.
type space struct {
	driver.Arg
	size int64
}

type assigner struct {
	script *driver.Script
	inputs int
	vacant []space
	arena  *driver.Arg // the end of the buffer for small intermediates
}

func (a *assigner) newSlot(size int64) driver.Arg {
	a.script.Sizes = append(a.script.Sizes, size)
	return driver.Arg{Slot: a.inputs + len(a.script.Sizes) - 1}
}

// take returns the vacant space that is nearest in size, or else a new one. A
// large space has a buffer to itself, and so can grow.
func (a *assigner) take(size int64) space {
	best := -1
	distance := func(s space) int64 { return max(s.size-size, size-s.size) }
	for i, s := range a.vacant {
		if (s.size >= size || s.size > arenaSize) && (s.size > arenaSize) == (size > arenaSize) &&
			(best < 0 || distance(s) < distance(a.vacant[best])) {
			best = i
		}
	}
	switch {
	case best >= 0:
		s := a.vacant[best]
		a.vacant = slices.Delete(a.vacant, best, best+1)
		if s.size < size {
			s.size, a.script.Sizes[s.Slot-a.inputs] = size, size
		}
		return s
	case size > arenaSize:
		return space{a.newSlot(size), size}
	case a.arena == nil:
		a.arena = new(a.newSlot(0))
	}
	s := space{*a.arena, (size + arenaAlign - 1) / arenaAlign * arenaAlign}
	a.arena.Offset += s.size
	a.script.Sizes[s.Slot-a.inputs] = a.arena.Offset
	return s
}
