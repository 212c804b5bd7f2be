package kernel

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// Tiling is the routine that runs a chain of ordinary kernels on each tile of a box, and keeps
// what they hand to each other in the thread's own memory. Attention is one: its box is heads,
// queries and keys, and the scores exist for only one tile at a time.
//
// A task takes one tile along the outer dimensions, and goes through the tiles along the inner ones:
//
//	run Start
//	for each tile along the inner dimensions whose state is not Skipped:
//		run Steps, and then exchange the two buffers of each of Swaps
//	run Finish
//
// The chains number their buffers alike: the call's arguments, its results, and then Locals. They
// also share their parameters, each an Int64: the tile's first position along each dimension, and the run.
type Tiling struct {
	// Tile has a tile's extent along each of Dims. It divides all but the last, and one of the outer ones.
	Dims, Tile []int
	Outer      int
	// Runs is how many tasks share the tiles along the last dimension. Run r takes tiles
	// r, r+Runs and so on, and leaves partial results of its own.
	Runs int

	Outputs []*layout.Layout
	// Strides gives, for each argument and result, the bytes that it moves on by for each unit of each parameter.
	Strides [][]int64
	Locals  []int64 // the size of each, in bytes
	Swaps   [][2]int
	// States is the buffer that Start fills with a TileState for each of the run's tiles
	// along the last dimension. If it is NoBuffer, all tiles are Unmasked.
	States int

	// Tasks has the chains for a whole outer tile, and then those for one at the edge, if there is any.
	Tasks []Task
}

// TileState says what the masks make of a tile.
type TileState uint8

// The states.
const (
	Unmasked TileState = iota // no mask hides anything
	Masked                    // a mask may hide a part
	Skipped                   // the tile would change no result
)

// Task holds the chains for one shape of outer tile.
type Task struct {
	Start, Finish Chain
	// Steps has the chains for a whole tile and for one at the edge of the last dimension, each by state.
	Steps [2][Skipped]Chain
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

// String implements [Routine]. A digest stands for the chains.
func (t *Tiling) String() string {
	digest := sha256.New()
	_, _ = fmt.Fprint(digest, t.Dims, t.Outer, t.Strides, t.Locals, t.Swaps, t.States, layout.AppendKeys(nil, t.Outputs))
	for name, chain := range t.Chains {
		for _, l := range chain {
			_, _ = fmt.Fprint(digest, name, l.Kernel.Key(), l.Buffers, l.Offsets, l.Params)
		}
	}
	return fmt.Sprintf("tiling(tile=%v, runs=%d, chains=%.12x)", layout.Shape(t.Tile), t.Runs, digest.Sum(nil))
}

// Chains yields each chain that has kernels, with a name for people.
func (t *Tiling) Chains(yield func(string, Chain) bool) {
	for i, task := range t.Tasks {
		names := []string{"start", "step", "masked step", "last step", "masked last step", "finish"}
		for j, chain := range slices.Concat([]Chain{task.Start}, task.Steps[0][:], task.Steps[1][:], []Chain{task.Finish}) {
			if len(chain) > 0 && !yield(names[j]+[]string{"", " at the edge"}[i], chain) {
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
	for _, l := range t.Tasks[0].Steps[0][Unmasked] {
		flops += l.Kernel.Flops()
	}
	return flops * int64(t.Tiles(0, len(t.Dims)))
}

// check is [Kernel.Check] for a tiling that is called with some number of arguments and results.
func (t *Tiling) check(arrays int) error {
	if len(t.Tile) != len(t.Dims) || t.Outer >= len(t.Dims) || t.Runs < 1 || len(t.Strides) != arrays || len(t.Tasks) == 0 {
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
