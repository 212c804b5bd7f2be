package exec

import (
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/lower/fuse"
)

const (
	// Intermediates up to arenaSize bytes share one buffer, each at a multiple
	// of arenaAlign, so that a program of small steps allocates only once.
	arenaSize  = 16 << 10
	arenaAlign = 64
)

// space is a stretch of a script's buffer. Its size is 0 if it is never reused.
type space struct {
	driver.Arg
	size int64
}

// assigner finds places in a script's own buffers for a plan's intermediates.
type assigner struct {
	script *driver.Script
	inputs int               // the slots that come before the script's own
	places map[int]space     // by the plan's buffer
	vacant map[int64][]space // by size
	sizes  []int64           // its keys, in order
	arena  *driver.Arg       // the end of the buffer for small intermediates
}

func newAssigner(script *driver.Script, plan *fuse.Plan, inputs int) *assigner {
	a := &assigner{script: script, inputs: inputs, places: make(map[int]space), vacant: make(map[int64][]space)}
	for i := range plan.Inputs {
		a.places[i] = space{Arg: driver.Arg{Slot: i}}
	}
	return a
}

// lend appends to l's arguments a space of each size, which is l's only while it runs.
func (a *assigner) lend(l *driver.Launch, sizes ...int64) {
	lent := make([]space, len(sizes))
	for i, size := range sizes {
		lent[i] = a.take(size)
		l.Args = append(l.Args, lent[i].Arg)
	}
	a.vacate(lent...)
}

func (a *assigner) newSlot(size int64) driver.Arg {
	a.script.Sizes = append(a.script.Sizes, size)
	return driver.Arg{Slot: a.inputs + len(a.script.Sizes) - 1}
}

func (a *assigner) vacate(spaces ...space) {
	for _, s := range spaces {
		if i, listed := slices.BinarySearch(a.sizes, s.size); !listed {
			a.sizes = slices.Insert(a.sizes, i, s.size)
		}
		a.vacant[s.size] = append(a.vacant[s.size], s)
	}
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
