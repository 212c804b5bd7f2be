package cpu

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/intmath"
)

// serial shares the code of the kernels in chains, as the layers of a model have the same ones.
var serial = cache.New[*tunable](2048)

// tiling is the executable of a [kernel.Tiling]. The threads share its tasks, and each runs the chains' kernels by itself.
type tiling struct {
	*kernel.Tiling
	backend  *vec.Backend
	code     [][len(kernel.Task{})][]link // for each of Tasks
	counts   []int                        // of the tiles along each dimension
	starts   []int64                      // of each local array in a thread's memory, and of the chains' workspace after those
	bytes    int64                        // of all that
	totals   int64                        // the bytes that a run leaves in the launch's workspace
	fetches  []fetch                      // for a whole tile
	tileTime time.Duration                // an estimate
}

// link is a kernel of a chain, with its code.
type link struct {
	kernel.Link
	*tunable
}

func compileTiling(t *kernel.Tiling, b *vec.Backend) (*tiling, error) {
	e := &tiling{Tiling: t, backend: b, fetches: findFetches(t), code: make([][len(kernel.Task{})][]link, len(t.Tasks))}
	var workspace int64
	for i, task := range t.Tasks {
		for part, chain := range task {
			for _, l := range chain {
				code, err := e.compile(l, kernel.Part(part))
				if err != nil {
					return nil, err
				}
				e.code[i][part], workspace = append(e.code[i][part], link{l, code}), max(workspace, code.workspace)
			}
		}
	}
	for d := range t.Dims {
		e.counts = append(e.counts, t.Count(d))
	}
	for _, size := range append(slices.Clone(t.Locals), workspace) {
		e.starts, e.bytes = append(e.starts, e.bytes), e.bytes+intmath.RoundUp(size, cacheLine)
	}
	var cost float64
	for _, l := range e.code[0][kernel.Step] {
		for _, s := range l.stages {
			cost += s.Cost
		}
	}
	e.tileTime = time.Duration(cost / instructionsPerNanosecond)
	for _, total := range t.Totals {
		e.totals += t.Locals[total.Current-len(t.Strides)]
	}
	return e, nil
}

// compile returns the code for a kernel in some part of a task.
func (e *tiling) compile(l kernel.Link, part kernel.Part) (*tunable, error) {
	var ahead []int64
	if part == kernel.Step {
		ahead = e.ahead(l)
	}
	b := e.backend
	return serial.Load(context.Background(), fmt.Sprint(b.Key(), ahead, l.Kernel.Key()), func() (_ *tunable, err error) {
		m := machine(b)
		m.Cores, m.Serial = 1, true
		t := &tunable{space: func() *plan.Space {
			space := plan.NewSpace(l.Kernel, m, nil)
			space.PrefetchNext(ahead)
			return space
		}}
		space := t.space()
		t.implementation, t.options = space.Implementation, space.Default
		t.options.Stream, t.options.Off = 0, t.options.Off.With(plan.DepthBlocks).With(plan.ColumnStrips)
		t.executable, err = load(space.Plan(t.options), b)
		return t, err
	})
}

// With few outer tiles, the last dimension is cut into runs of at least shortRun tiles, until there are fewTasks. There may be up to
// manyTasks if the runs are longRun tiles each. This decides the rounding, so the number of cores has no say.
const shortRun, longRun, fewTasks, manyTasks = 4, 16, 32, 128

func (e *tiling) outer() int { return e.Tiles(0, e.Outer) }

// runsFor returns how many threads share some number of tiles along the last dimension.
func (e *tiling) runsFor(tiles int) int {
	n := max(min(fewTasks/e.outer(), tiles/shortRun), min(manyTasks/e.outer(), tiles/longRun), 1)
	if e.LongestRun > 0 {
		n = max(n, (tiles-1)/e.LongestRun+1)
	}
	return n
}

// Workspace has room for the totals of every run, if there can be several.
func (e *tiling) Workspace() int64 {
	if runs := e.runsFor(e.counts[len(e.Dims)-1]); runs > 1 {
		return int64(runs*e.outer()) * e.totals
	}
	return 0
}

// Describe returns the line that Explain shows.
func (e *tiling) Describe() string {
	text := fmt.Sprintf("%s: %d tasks, tiles of %v through a chain of %d kernels",
		e.backend.Name, e.outer()*e.runsFor(e.counts[len(e.Dims)-1]), layout.Shape(e.Tile), len(e.Tasks[0][kernel.Step]))
	if e.States != kernel.NoBuffer {
		text += ", skipping masked tiles"
	}
	return text
}

// Listing returns that of each kernel.
func (e *tiling) Listing() string {
	var text strings.Builder
	for _, task := range e.code {
		for part, chain := range task {
			for _, l := range chain {
				fmt.Fprintf(&text, "%v, kernel %s: %s\n", kernel.Part(part), l.Kernel.Name, l.Listing())
			}
		}
	}
	return text.String()
}
