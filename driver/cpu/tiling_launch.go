package cpu

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/pages"
)

// tilingLaunch is what the goroutines that run a tiling share.
type tilingLaunch struct {
	*tiling
	args         []driver.Region
	runs         int
	merging      bool // the runs have ended, and each task is to finish an outer tile
	cancellation workers.Cancellation
	stopped      atomic.Bool
	job          workers.Job
}

var tilingLaunches = sync.Pool{New: func() any {
	l := new(tilingLaunch)
	l.job.Work = l.work
	return l
}}

func (e *tiling) launch(ctx context.Context, args []driver.Region) (err error) {
	l := tilingLaunches.Get().(*tilingLaunch)
	l.tiling, l.args, l.merging = e, args, false
	tiles := l.longestSweep()
	estimate := time.Duration(min(float64(e.tileTime)*float64(e.Tiles(0, len(e.Dims)-1))*float64(tiles), float64(time.Hour)))
	l.runs, l.cancellation = e.runsFor(tiles), workers.CancellationOf(ctx, estimate > time.Millisecond)
	if l.job.Run(e.outer()*l.runs, estimate); l.runs > 1 && !l.stopped.Load() {
		const bytesPerNanosecond = 4
		l.merging = true
		l.job.Run(e.outer(), time.Duration(int64(e.outer()*l.runs)*e.totals/bytesPerNanosecond))
	}
	if l.stopped.Swap(false) {
		err = context.Cause(ctx)
	}
	l.tiling, l.args, l.cancellation = nil, nil, workers.Cancellation{}
	tilingLaunches.Put(l)
	return err
}

// longestSweep returns the most tiles that a task takes along the last dimension. It asks the masks
// only if there are few rows, as in decoding. The work is then shared by how full a cache is, and not by its capacity.
func (l *tilingLaunch) longestSweep() (tiles int) {
	const fewRows = 512
	if l.States == kernel.NoBuffer || l.Workspace() == 0 || layout.Shape(l.Dims[:l.Outer]).Size() > fewRows {
		return l.counts[len(l.Dims)-1]
	}
	w := l.newWorker()
	for tile := range l.outer() {
		w.enter(tile)
		first, end := w.survey()
		tiles = max(tiles, end-first)
	}
	w.release()
	return tiles
}

func (l *tilingLaunch) work(c workers.Cursor) {
	w := l.newWorker()
	for task, ok := c.Next(); ok && !l.stopped.Load(); task, ok = c.Next() {
		if l.merging {
			w.merge(task)
		} else { // the run varies slowest, so that neighbouring tasks read the same keys
			w.do(task%l.outer(), task/l.outer())
		}
	}
	w.release()
}

// tileWorker is one goroutine's state during the launch of a tiling.
type tileWorker struct {
	*tilingLaunch
	memory    []byte
	buffers   []driver.Region             // the tiling's, and then the chains' workspace
	positions []int64                     // the tiling's parameters
	chains    *[len(kernel.Task{})][]link // for the current outer tile
	fetched   byte                        // see [fetch.read]

	link   launch // of the kernel that is running
	thread thread
}

var tileWorkers = sync.Pool{New: func() any { return new(tileWorker) }}

func (l *tilingLaunch) newWorker() *tileWorker {
	w := tileWorkers.Get().(*tileWorker)
	if w.tilingLaunch = l; int64(len(w.memory)) < l.bytes {
		w.memory = pages.Aligned(int(l.bytes))
	}
	w.positions, w.buffers = slices.Grow(w.positions[:0], len(l.Dims))[:len(l.Dims)], append(w.buffers[:0], l.args[:len(l.Strides)]...)
	clear(w.positions)
	for _, start := range l.starts {
		w.buffers = append(w.buffers, driver.Region{Memory: driver.Memory{Host: w.memory}, Offset: start})
	}
	return w
}

func (w *tileWorker) release() {
	clear(w.buffers)
	clear(w.link.args[:cap(w.link.args)])
	w.thread.end()
	w.tilingLaunch, w.chains, w.link.executable, w.link.stage = nil, nil, nil, nil
	tileWorkers.Put(w)
}

// enter goes to an outer tile.
func (w *tileWorker) enter(tile int) {
	if w.chains = &w.code[0]; w.moveTo(0, w.Outer, tile) {
		w.chains = &w.code[1]
	}
}

// local returns the bytes of a local buffer.
func (w *tileWorker) local(b int) []byte {
	return w.memory[w.buffers[b].Offset:][:w.Locals[b-len(w.Strides)]]
}

// survey returns the range of tiles along the last dimension outside which all are skipped or deferred.
func (w *tileWorker) survey() (first, end int) {
	if w.States == kernel.NoBuffer {
		return 0, w.counts[len(w.Dims)-1]
	}
	w.moveTo(w.Outer, len(w.Dims), 0)
	w.run(w.chains[kernel.Survey])
	const leftOut = string(rune(kernel.Skipped)) + string(rune(kernel.Deferred))
	states := bytes.TrimRight(w.local(w.States), leftOut)
	return len(states) - len(bytes.TrimLeft(states, leftOut)), len(states)
}

// do takes one run of an outer tile. If that is the only one, it finishes the tile.
func (w *tileWorker) do(tile, run int) {
	w.enter(tile)
	first, end := w.survey()
	w.run(w.chains[kernel.Start])
	w.sweep(first+(end-first)*run/w.runs, first+(end-first)*(run+1)/w.runs)
	if w.runs == 1 {
		w.finish()
		return
	}
	saved := w.saved(tile, run)
	for _, total := range w.Totals {
		saved = saved[copy(saved, w.local(total.Current)):]
	}
}

// sweep takes the tiles from first up to end along the last dimension, for all positions along the other inner ones.
func (w *tileWorker) sweep(first, end int) {
	last := len(w.Dims) - 1
	for middle := range w.Tiles(w.Outer, last) {
		w.moveTo(w.Outer, last, middle)
		for n := first; n < end; n++ {
			if w.cancellation.Happened() {
				w.stopped.Store(true)
				return
			}
			w.step(n)
		}
	}
}

// step takes the n-th tile along the last dimension.
func (w *tileWorker) step(n int) {
	last, part, state := len(w.Dims)-1, kernel.Step, kernel.Unmasked
	if w.States != kernel.NoBuffer {
		state = kernel.TileState(w.local(w.States)[n])
	}
	if state == kernel.Skipped || state == kernel.Deferred {
		return
	}
	if w.move(last, n*w.Tile[last]); (n+1)*w.Tile[last] > w.Dims[last] {
		part = kernel.LastStep
	} else if w.chains == &w.code[0] {
		for _, f := range w.fetches {
			w.fetched += f.read(w.buffers[f.buffer].Host, w.buffers[f.buffer].Offset)
		}
	}
	w.update(part + kernel.Part(state))
}

// finish takes the deferred tiles that turn out to matter, and stores the results.
func (w *tileWorker) finish() {
	if w.Idle != kernel.NoBuffer && slices.Contains(w.local(w.States), byte(kernel.Deferred)) {
		w.moveTo(w.Outer, len(w.Dims), 0)
		w.run(w.chains[kernel.Review])
		states := w.local(w.States)
		for n, idle := range w.local(w.Idle) {
			if states[n] == byte(kernel.Deferred) && idle == 0 {
				states[n] = byte(kernel.Masked)
			} else {
				states[n] = byte(kernel.Skipped)
			}
		}
		w.sweep(0, len(states))
	}
	w.run(w.chains[kernel.Finish])
}

// update runs a chain that writes the next totals, and makes those the current ones.
func (w *tileWorker) update(part kernel.Part) {
	w.run(w.chains[part])
	for _, total := range w.Totals {
		current, next := &w.buffers[total.Current].Offset, &w.buffers[total.Next].Offset
		*current, *next = *next, *current
	}
}

// saved returns where a run leaves its totals, one after the other.
func (w *tileWorker) saved(tile, run int) []byte {
	workspace := w.args[len(w.Strides)]
	return workspace.Host[workspace.Offset+int64(tile*w.runs+run)*w.totals:]
}

// merge puts the runs of an outer tile together, and finishes it.
func (w *tileWorker) merge(tile int) {
	if w.enter(tile); w.Idle != kernel.NoBuffer { // finish may take more steps
		w.survey()
		w.run(w.chains[kernel.Start])
	}
	for run := range w.runs {
		saved := w.saved(tile, run)
		for _, total := range w.Totals {
			to := total.Other
			if run == 0 {
				to = total.Current
			}
			saved = saved[copy(w.local(to), saved):]
		}
		if run > 0 {
			w.update(kernel.Merge)
		}
	}
	w.finish()
}

// moveTo goes to the n-th tile along the dimensions from first up to end, and reports whether an edge cuts that short.
func (w *tileWorker) moveTo(first, end, n int) (isShort bool) {
	for d := end - 1; d >= first; d-- {
		start := n % w.counts[d] * w.Tile[d]
		w.move(d, start)
		n, isShort = n/w.counts[d], isShort || start+w.Tile[d] > w.Dims[d]
	}
	return isShort
}

// move sets a parameter, and moves the arguments and results with it.
func (w *tileWorker) move(p, to int) {
	by := int64(to) - w.positions[p]
	w.positions[p] += by
	for b, strides := range w.Strides {
		w.buffers[b].Offset += by * strides[p]
	}
}

// run runs a chain on the current tile. Its kernels have no checks, so they cannot fail.
func (w *tileWorker) run(chain []link) {
	l := &w.link
	for i := range chain {
		link := &chain[i]
		n := len(link.Buffers)
		l.executable, l.args, l.params = link.executable, slices.Grow(l.args[:0], n+1)[:n+1], l.params[:0]
		for j, b := range link.Buffers {
			l.args[j].Host, l.args[j].Offset = w.buffers[b].Host, w.buffers[b].Offset+link.Offsets[j]
		}
		if link.workspace > 0 {
			l.args[n] = w.buffers[len(w.buffers)-1]
		}
		for _, p := range link.Params {
			l.params = append(l.params, uint64(w.positions[p]))
		}
		for s := range l.stages {
			l.stage = &l.stages[s]
			w.thread.begin(l)
			for task := range l.stage.Tasks() {
				w.thread.do(task)
			}
		}
	}
}
