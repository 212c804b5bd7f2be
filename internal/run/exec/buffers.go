package exec

import (
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/meter"
)

const (
	// Intermediates up to arenaSize bytes share one buffer, each at a multiple
	// of arenaAlign, so that a program of small steps allocates only once.
	arenaSize  = 16 << 10
	arenaAlign = 64
)

// assignBuffers gives each of the plan's buffers, and each kernel's workspace,
// a place in the script. An intermediate's place is reused after its last step.
func (p *Program) assignBuffers(m *meter.Meter) error {
	plan := p.plan
	places := make(map[int]space)
	for i := range plan.Inputs {
		places[i] = space{Arg: driver.Arg{Slot: i}}
	}
	a := assigner{script: &p.script, inputs: plan.Inputs, vacant: make(map[int64][]space)}
	for _, out := range plan.Outputs {
		_, placed := places[out.Buffer]
		if p.repeats = append(p.repeats, placed); !placed {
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
		if err := m.Spend(1); err != nil {
			return err
		}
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
		for _, s := range ended {
			a.vacate(s)
		}
	}
	return nil
}

// space is a stretch of a script's buffer. Its size is 0 if it is never reused.
type space struct {
	driver.Arg
	size int64
}

type assigner struct {
	script *driver.Script
	inputs int
	vacant map[int64][]space // by size
	sizes  []int64           // its keys, in order
	arena  *driver.Arg       // the end of the buffer for small intermediates
}

func (a *assigner) newSlot(size int64) driver.Arg {
	a.script.Sizes = append(a.script.Sizes, size)
	return driver.Arg{Slot: a.inputs + len(a.script.Sizes) - 1}
}

func (a *assigner) vacate(s space) {
	if i, listed := slices.BinarySearch(a.sizes, s.size); !listed {
		a.sizes = slices.Insert(a.sizes, i, s.size)
	}
	a.vacant[s.size] = append(a.vacant[s.size], s)
}

// nearest returns the position in a.sizes of the best space for some bytes, or -1.
// A large space has a buffer to itself, and so can grow.
func (a *assigner) nearest(size int64) int {
	above, _ := slices.BinarySearch(a.sizes, size)
	fits := above < len(a.sizes) && (a.sizes[above] > arenaSize) == (size > arenaSize)
	switch below := above - 1; {
	case below >= 0 && a.sizes[below] > arenaSize && (!fits || size-a.sizes[below] < a.sizes[above]-size):
		return below
	case fits:
		return above
	}
	return -1
}

// take returns the vacant space that is nearest in size, or else a new one.
func (a *assigner) take(size int64) space {
	switch i := a.nearest(size); {
	case i >= 0:
		s := a.vacant[a.sizes[i]][0]
		if a.vacant[s.size] = a.vacant[s.size][1:]; len(a.vacant[s.size]) == 0 {
			a.sizes = slices.Delete(a.sizes, i, i+1)
		}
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
