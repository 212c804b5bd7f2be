package kernel

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/layout"
)

// Tiling is the routine that runs a chain of ordinary kernels on each tile of a box, and keeps
// what they hand to each other in the thread's own memory. Attention is one: its box is heads,
// queries and keys, and the scores exist for only one tile at a time.
//
// A task takes one tile along the outer dimensions, and goes through the tiles along the inner ones:
//
//	run Survey and Start
//	for each tile along the inner dimensions that is Unmasked or Masked: run its Step
//	if any is Deferred: run Review, and then the masked Step of each such tile that is not idle
//	run Finish
//
// A driver may cut the last dimension into runs, and give those to different threads. Each
// leaves totals of its own, which are put together by Merge before Review and Finish run.
//
// The chains number their buffers alike: the call's arguments, its results, and then Locals. They
// also share their parameters, each an Int64: the tile's first position along each dimension.
type Tiling struct {
	// Tile has a tile's extent along each of Dims. It divides all but the last, and one of the outer ones.
	Dims, Tile []int
	Outer      int
	// LongestRun, unless it is 0, bounds the tiles that are added up one after another, to limit the rounding error.
	LongestRun int

	Outputs []*layout.Layout
	// Strides gives, for each argument and result, the bytes that it moves on by for each position along each dimension.
	Strides [][]int64
	Locals  []int64 // the size of each, in bytes
	Totals  []Total
	// States is the buffer that Survey fills with a TileState for each tile along
	// the last dimension. If it is NoBuffer, all tiles are Unmasked.
	States int
	// Idle is the buffer that Review fills with 1 for each tile that would change
	// no total, and otherwise 0. If it is NoBuffer, no tile is Deferred.
	Idle int

	// Tasks has the chains for a whole outer tile, and then those for one at the edge, if there is any.
	Tasks []Task

	name atomic.Pointer[string] // the result of String
}

// Total has the three local buffers of an accumulator. Start writes Current, and Finish reads it. A Step reads
// Current and writes Next, after which the two change places. So does Merge, which also reads Other.
type Total struct{ Current, Next, Other int }

// TileState says what the masks make of a tile.
type TileState uint8

// The states.
const (
	Unmasked TileState = iota // no mask hides anything
	Masked                    // a mask may hide a part
	Skipped                   // the tile would change no result
	Deferred                  // it probably would not, but that depends on the other tiles
)

// Task holds the chains for one shape of outer tile, by part.
type Task [parts]Chain

// Part is one of the chains of a task.
type Part int

// The parts. That of a tile is Step plus its state, or LastStep plus its state if the last dimension cuts it short.
const (
	Survey Part = iota
	Start
	Step
	_
	LastStep
	_
	Merge
	Review
	Finish
	parts
)

// String returns the name that a listing gives the part.
func (p Part) String() string {
	return [parts]string{"survey", "start", "step", "masked step", "last step", "masked last step", "merge", "review", "finish"}[p]
}

// Chain is kernels that run one after another.
type Chain []Link

// Link is a kernel of a chain, with its arguments.
type Link struct {
	Kernel  *Kernel
	Buffers []int   // the tiling's buffer for each of the kernel's
	Offsets []int64 // in bytes
	Params  []int
}

// Name implements [Routine].
func (*Tiling) Name() string { return "tiling" }

// CoreAxes implements [Routine]. A tiling reaches its arrays by strides, so they share no batch.
func (*Tiling) CoreAxes() int { return 0 }

// Results implements [Routine].
func (t *Tiling) Results([]*layout.Layout) []*layout.Layout { return t.Outputs }

// String implements [Routine]. A digest stands for the chains. The tiling must not change afterwards.
func (t *Tiling) String() string {
	if name := t.name.Load(); name != nil {
		return *name
	}
	digest := sha256.New()
	_, _ = fmt.Fprint(digest, t.Dims, t.Outer, t.Strides, t.Locals, t.Totals, t.States, t.Idle, t.LongestRun, string(layout.AppendKeys(nil, t.Outputs)))
	for name, chain := range t.Chains {
		for _, l := range chain {
			_, _ = fmt.Fprint(digest, name, l.Kernel.Key(), l.Buffers, l.Offsets, l.Params)
		}
	}
	name := fmt.Sprintf("tiling(tile=%v, chains=%.12x)", layout.Shape(t.Tile), digest.Sum(nil))
	t.name.Store(&name)
	return name
}

// Chains yields each chain that has kernels, with a name for people.
func (t *Tiling) Chains(yield func(string, Chain) bool) {
	for i, task := range t.Tasks {
		for part, chain := range task {
			if len(chain) > 0 && !yield(Part(part).String()+[]string{"", " at the edge"}[i], chain) {
				return
			}
		}
	}
}

// Count returns the number of tiles along a dimension.
func (t *Tiling) Count(d int) int { return (t.Dims[d]-1)/t.Tile[d] + 1 }

// Tiles returns the number of tiles along the dimensions from first up to end.
func (t *Tiling) Tiles(first, end int) int {
	n := 1
	for d := first; d < end; d++ {
		n *= t.Count(d)
	}
	return n
}

// Tiling returns the routine that k calls if that is a tiling, and otherwise nil.
func (k *Kernel) Tiling() *Tiling {
	if k.Call == nil {
		return nil
	}
	t, _ := k.Call.Routine.(*Tiling)
	return t
}

// flops estimates [Kernel.Flops] from a whole tile, as if none were skipped.
func (t *Tiling) flops() (flops int64) {
	for _, l := range t.Tasks[0][Step] {
		flops += l.Kernel.Flops()
	}
	return flops * int64(t.Tiles(0, len(t.Dims)))
}

// check is [Kernel.Check] for a tiling that is called with some number of arguments and results.
func (t *Tiling) check(arrays int) error {
	if len(t.Tile) != len(t.Dims) || t.Outer >= len(t.Dims) || len(t.Strides) != arrays || len(t.Tasks) == 0 {
		return fmt.Errorf("its tiling does not suit its %d dimensions and %d arrays", len(t.Dims), arrays)
	}
	outside := func(b int) bool { return b < 0 || b >= arrays+len(t.Locals) }
	for name, chain := range t.Chains {
		for _, l := range chain {
			if err := l.Kernel.Check(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if len(l.Buffers) != len(l.Kernel.Buffers) || len(l.Params) != l.Kernel.Params || slices.ContainsFunc(l.Buffers, outside) {
				return fmt.Errorf("%s: kernel %s is not given its arguments", name, l.Kernel.Name)
			}
		}
	}
	return nil
}
