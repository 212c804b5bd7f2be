package cpu

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/pages"
)

// serial shares the code of the kernels in chains, as the layers of a model have the same ones.
var serial = cache.New[*tunable](2048)

// tiling is the executable of a [kernel.Tiling]. The threads share its tasks, and each runs the chains' kernels by itself.
type tiling struct {
	*kernel.Tiling
	backend  *vec.Backend
	code     map[*kernel.Kernel]*tunable
	starts   []int64 // of each local array in a thread's memory, and of the workspace after those
	bytes    int64   // of all that
	estimate time.Duration
}

func compileTiling(t *kernel.Tiling, b *vec.Backend) (*tiling, error) {
	e := &tiling{Tiling: t, backend: b, code: make(map[*kernel.Kernel]*tunable)}
	var workspace int64
	for _, chain := range t.Chains {
		for _, l := range chain {
			code, err := serial.Load(context.Background(), b.Name+l.Kernel.Key(), func() (*tunable, error) { return compileSerial(l.Kernel, b) })
			if err != nil {
				return nil, err
			}
			e.code[l.Kernel], workspace = code, max(workspace, code.workspace)
		}
	}
	const cacheLine = 64
	for _, size := range append(slices.Clone(t.Locals), workspace) {
		e.starts, e.bytes = append(e.starts, e.bytes), e.bytes+(size+cacheLine-1)&^(cacheLine-1)
	}
	var cost float64
	for _, l := range t.Tasks[0].Steps[0][kernel.Unmasked] {
		cost += e.code[l.Kernel].stages[0].Cost * float64(t.Tiles(0, len(t.Dims)))
	}
	e.estimate = time.Duration(min(cost/instructionsPerNanosecond, float64(time.Hour)))
	return e, nil
}

func compileSerial(k *kernel.Kernel, b *vec.Backend) (_ *tunable, err error) {
	m := machine(b)
	m.Cores, m.Serial = 1, true
	t := &tunable{space: plan.NewSpace(k, m, nil)}
	t.options = t.space.Default
	t.options.Stream, t.options.Off = 0, t.options.Off.With(plan.DepthBlocks).With(plan.ColumnStrips)
	t.executable, err = load(t.space.Plan(t.options), b)
	return t, err
}

func (*tiling) Workspace() int64 { return 0 }

func (e *tiling) tasks() int { return e.Tiles(0, e.Outer) * e.Runs }

// Describe returns the line that Explain shows.
func (e *tiling) Describe() string {
	text := fmt.Sprintf("%s: %d tasks, tiles of %v through a chain of %d kernels",
		e.backend.Name, e.tasks(), layout.Shape(e.Tile), len(e.Tasks[0].Steps[0][kernel.Unmasked]))
	if e.States != kernel.NoBuffer {
		text += ", skipping masked tiles"
	}
	return text
}

// Listing returns that of each kernel.
func (e *tiling) Listing() string {
	var text strings.Builder
	for name, chain := range e.Chains {
		for _, l := range chain {
			fmt.Fprintf(&text, "%s, kernel %s: %s\n", name, l.Kernel.Name, e.code[l.Kernel].Listing())
		}
	}
	return text.String()
}

// tilingLaunch is what the goroutines that run a tiling share.
type tilingLaunch struct {
	*tiling
	args         []driver.Region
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
	l.tiling, l.args, l.cancellation = e, args, workers.CancellationOf(ctx, e.estimate > time.Millisecond)
	if l.job.Run(e.tasks(), e.estimate); l.stopped.Swap(false) {
		err = context.Cause(ctx)
	}
	l.tiling, l.args, l.cancellation = nil, nil, workers.Cancellation{}
	tilingLaunches.Put(l)
	return err
}

// tileWorker is one goroutine's state during the launch of a tiling.
type tileWorker struct {
	*tilingLaunch
	memory    []byte
	buffers   []driver.Region // the tiling's, and then the workspace
	positions []int64         // the tiling's parameters

	link   launch // of the kernel that is running
	thread thread
}

var tileWorkers = sync.Pool{New: func() any { return new(tileWorker) }}

func (l *tilingLaunch) work(c workers.Cursor) {
	w := tileWorkers.Get().(*tileWorker)
	if w.tilingLaunch = l; int64(len(w.memory)) < l.bytes {
		w.memory = pages.Aligned(int(l.bytes))
	}
	w.positions, w.buffers = slices.Grow(w.positions[:0], len(l.Dims)+1)[:len(l.Dims)+1], append(w.buffers[:0], l.args...)
	for _, start := range l.starts {
		w.buffers = append(w.buffers, driver.Region{Memory: driver.Memory{Host: w.memory}, Offset: start})
	}
	for task, ok := c.Next(); ok && w.do(task); {
		task, ok = c.Next()
	}
	clear(w.buffers)
	clear(w.link.args[:cap(w.link.args)])
	w.thread.end()
	w.tilingLaunch, w.link.executable, w.link.stage = nil, nil, nil
	tileWorkers.Put(w)
}

// do runs a task, and reports whether to go on. The run varies slowest, so that neighbouring tasks read the same keys.
func (w *tileWorker) do(task int) bool {
	last, outer := len(w.Dims)-1, w.Tiles(0, w.Outer)
	run := task / outer
	clear(w.positions)
	w.positions[last+1] = int64(run)
	chains := &w.Tasks[w.moveTo(0, w.Outer, task%outer)]
	w.run(chains.Start)
	for middle := range w.Tiles(w.Outer, last) {
		w.moveTo(w.Outer, last, middle)
		for step, tile, tiles := 0, run, w.Count(last); tile < tiles; step, tile = step+1, tile+w.Runs {
			state := kernel.Unmasked
			if w.States != kernel.NoBuffer {
				if state = kernel.TileState(w.memory[w.buffers[w.States].Offset+int64(step)]); state == kernel.Skipped {
					continue
				}
			}
			if w.cancellation.Happened() {
				w.stopped.Store(true)
				return false
			}
			w.run(chains.Steps[w.moveTo(last, last+1, tile)][state])
			for _, s := range w.Swaps {
				w.buffers[s[0]], w.buffers[s[1]] = w.buffers[s[1]], w.buffers[s[0]]
			}
		}
	}
	w.run(chains.Finish)
	return true
}

// moveTo goes to the n-th tile along the dimensions from first up to end. It returns 1 if that is short, and otherwise 0.
func (w *tileWorker) moveTo(first, end, n int) (edge int) {
	for d := end - 1; d >= first; d-- {
		count := w.Count(d)
		start := n % count * w.Tile[d]
		if w.positions[d], n = int64(start), n/count; start+w.Tile[d] > w.Dims[d] {
			edge = 1
		}
	}
	return edge
}

// run runs a chain on the current tile. Its kernels have no checks, so they cannot fail.
func (w *tileWorker) run(chain kernel.Chain) {
	for b, strides := range w.Strides {
		offset := w.args[b].Offset
		for p, stride := range strides {
			offset += stride * w.positions[p]
		}
		w.buffers[b].Offset = offset
	}
	l := &w.link
	for i := range chain {
		link := &chain[i]
		l.executable, l.args, l.params = w.code[link.Kernel].executable, l.args[:0], l.params[:0]
		for j, b := range link.Buffers {
			l.args = append(l.args, w.buffers[b])
			l.args[j].Offset += link.Offsets[j]
		}
		l.args = append(l.args, w.buffers[len(w.buffers)-1])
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
