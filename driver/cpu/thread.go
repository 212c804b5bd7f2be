package cpu

import (
	"bytes"
	"runtime"
	"slices"
	"sync"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/pages"
)

// thread is one goroutine's state during a stage.
type thread struct {
	*launch
	frame vec.Frame

	// packedFor is the origin of the tile that ran last, whose packs are still
	// in the locals. It is empty before the first.
	packedFor []int64
}

var threads = sync.Pool{New: func() any { return new(thread) }}

func (t *thread) begin(l *launch) {
	f := &t.frame
	t.launch, t.packedFor, f.Args, f.Params = l, t.packedFor[:0], l.args, l.params
	f.Origin = slices.Grow(f.Origin[:0], 1+len(l.stage.Axes))[:1+len(l.stage.Axes)]
	if len(f.Spills) < l.spills {
		f.Spills = pages.Aligned(l.spills)
	}
	if len(f.Locals) < l.locals {
		f.Locals = t.allocate(l.locals)
	}
}

// allocate puts large locals on a huge page. With small pages, how much of them fits the
// L2 cache would depend on which physical pages the system happened to choose.
func (t *thread) allocate(size int) []byte {
	if size >= pages.MappedSize/2 {
		if data, err := pages.AllocHuge((size + pages.HugePage - 1) &^ (pages.HugePage - 1)); err == nil {
			runtime.AddCleanup(t, pages.Free, data)
			return data
		}
	}
	return pages.Aligned(size)
}

func (t *thread) end() { t.launch, t.frame.Args, t.frame.Params = nil, nil, nil }

// do runs a task, and reports whether to go on.
func (t *thread) do(task int) bool {
	s, origin := t.stage, t.frame.Origin
	run, outer := 0, 0
	if len(s.Axes) > 0 {
		run = task / s.Tiles
		outer = locate(origin[1:], s.Axes[:s.Outer], task-run*s.Tiles)
	}
	origin[0] = int64(run)
	first, end := run*s.Run, min((run+1)*s.Run, s.Steps)
	for step := first; step < end; step++ {
		v := &s.Variants[outer+locate(origin[1+s.Outer:], s.Axes[s.Outer:], step)]
		if len(v.Packs) > 0 {
			t.pack(v.Packs)
		}
		running := t.frame.Locals[s.Running.Start:s.Running.End]
		if step == first {
			clear(running) // a tile at an edge sets only a part
			t.run(v.Start)
		}
		if len(running) > 0 && bytes.Count(running, []byte{0}) == len(running) {
			end = step + 1
		} else {
			t.routines[v.Main].Run(&t.frame)
		}
		for level, period := range s.Cascade {
			if (step+1-first)%period == 0 || step == end-1 {
				t.routines[v.Merges[level]].Run(&t.frame)
			}
		}
		if step == end-1 {
			t.run(v.Finish)
		}
		if f := &t.frame; f.Failed != 0 {
			if !t.stopped.Swap(true) {
				t.badIndex = fault.BadIndex(f.BadIndex(), f.Length)
			}
			f.Failed = 0
		}
		if !t.proceeds() {
			return false
		}
	}
	return true
}

// locate sets the position of the n-th tile along some axes, and returns the edges that it is at.
func locate(position []int64, axes []plan.Axis, n int) (edges int) {
	for i := len(axes) - 1; i >= 0; i-- {
		a := &axes[i]
		position[i], n = int64(n%a.Count), n/a.Count
		if position[i] == int64(a.Count-1) {
			edges += a.Edge
		} else if position[i] == 0 {
			edges += a.Start
		}
	}
	return edges
}

// pack packs the operands that differ from those of the tile that ran last.
func (t *thread) pack(packs []plan.Pack) {
	for _, p := range packs {
		stale := len(t.packedFor) == 0
		for d, at := range t.packedFor {
			stale = stale || p.Varies.Has(d) && at != t.frame.Origin[d]
		}
		if stale {
			t.run(p.Routines)
		}
	}
	t.packedFor = append(t.packedFor[:0], t.frame.Origin...)
}

func (t *thread) run(routines []int) {
	for _, r := range routines {
		t.routines[r].Run(&t.frame)
	}
}
