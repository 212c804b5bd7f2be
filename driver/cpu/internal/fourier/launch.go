package fourier

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/pages"
)

// Run transforms, and reports whether it finished. It stops soon after ctx ends.
func (p *Plan) Run(ctx context.Context, args []driver.Region) bool {
	var estimate time.Duration
	for _, s := range p.sweeps {
		estimate += s.estimate * time.Duration(p.matrices)
	}
	cancellation := workers.CancellationOf(ctx, estimate > time.Millisecond)
	switch {
	case len(p.sweeps) == 1:
		return p.share(cancellation, p.sweeps[0], p.matrices, args[0], args[1])
	case p.matrices == 1:
		return p.split(cancellation, args[0], args[2], args[1])
	}
	// Each goroutine takes whole matrices, with its own part of the workspace. One that finds none left helps with the others' sweeps.
	var taken, done atomic.Int64
	job := workers.Job{Work: func(c workers.Cursor) {
		for part, ok := c.Next(); ok; part, ok = c.Next() {
			between := moved(args[2], int64(part)*p.between)
			for m := taken.Add(1) - 1; m < int64(p.matrices); m = taken.Add(1) - 1 {
				if !p.split(cancellation, moved(args[0], m*p.argument), between, moved(args[1], m*p.result)) {
					return
				}
				done.Add(1)
			}
		}
	}}
	job.Run(p.atOnce, estimate)
	return done.Load() == int64(p.matrices)
}

// split takes one matrix through both sweeps.
func (p *Plan) split(c workers.Cancellation, from, between, to driver.Region) bool {
	return p.share(c, p.sweeps[0], 1, from, between) && p.share(c, p.sweeps[1], 1, between, to)
}

func moved(r driver.Region, bytes int64) driver.Region {
	r.Offset += bytes
	return r
}

// launch is what the goroutines that run a sweep share.
type launch struct {
	plan         *Plan
	sweep        *sweep
	from, to     driver.Region
	cancellation workers.Cancellation
	stopped      atomic.Bool
	job          workers.Job
}

var launches = sync.Pool{New: func() any {
	l := new(launch)
	l.job.Work = l.work
	return l
}}

// share runs a sweep over some matrices on all cores, and reports whether it finished.
func (p *Plan) share(c workers.Cancellation, s *sweep, matrices int, from, to driver.Region) bool {
	l := launches.Get().(*launch)
	l.plan, l.sweep, l.from, l.to, l.cancellation = p, s, from, to, c
	l.job.Run(matrices*s.tiles, s.estimate*time.Duration(matrices))
	stopped := l.stopped.Swap(false)
	l.plan, l.sweep, l.from, l.to, l.cancellation = nil, nil, driver.Region{}, driver.Region{}, workers.Cancellation{}
	launches.Put(l)
	return !stopped
}

func (l *launch) work(c workers.Cursor) {
	t, s := newThread(l.plan), l.sweep
	defer t.release()
	for task, ok := c.Next(); ok; task, ok = c.Next() {
		if l.cancellation.Happened() {
			l.stopped.Store(true)
			return
		}
		matrix, tile, steps := int64(task/s.tiles), task%s.tiles, s.steps[0]
		if tile == s.tiles-1 {
			steps = s.steps[1]
		}
		t.from, t.to = moved(l.from, matrix*l.plan.argument), moved(l.to, matrix*l.plan.result)
		for _, step := range steps {
			step(t, tile*s.width)
		}
	}
}

// thread is one goroutine's state during a sweep.
type thread struct {
	memory, tile []byte        // the tile is as much of the memory as the plan needs
	from, to     driver.Region // the matrix that it is in
	frame        vec.Frame
	buffers      [lower.FourierBuffers]driver.Region
}

var threads = sync.Pool{New: func() any { return new(thread) }}

func newThread(p *Plan) *thread {
	t := threads.Get().(*thread)
	if len(t.memory) < p.tileBytes {
		t.memory = pages.Aligned(p.tileBytes)
	}
	t.tile = t.memory[:p.tileBytes:p.tileBytes]
	if len(t.frame.Spills) < p.spills {
		t.frame.Spills = pages.Aligned(p.spills)
	}
	t.frame.Args = t.buffers[:]
	t.bind(lower.TileBuffer, t.tile, 0)
	return t
}

func (t *thread) bind(buffer int, data []byte, offset int64) {
	t.buffers[buffer].Host, t.buffers[buffer].Offset = data, offset
}

func (t *thread) release() {
	t.from, t.to = driver.Region{}, driver.Region{}
	clear(t.buffers[:])
	threads.Put(t)
}
