package plan

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// Machine is all that a plan depends on besides the kernel and the options.
type Machine struct {
	*vec.Target
	L2, L3 int // cache sizes in bytes

	// Cores may affect only the tiles along outer dimensions, so that it cannot change how a sum is rounded.
	Cores int
	// Serial says that one thread runs the whole kernel, which is small. So its tiles need not be.
	Serial bool

	// MaxPartials is the most partial results that one stage may leave in the
	// workspace for the next. Zero means 2²².
	MaxPartials int
}

// Schedule holds every choice about how one stage runs.
type Schedule struct {
	lower.Block
	Strategies Strategies

	// Tile is the extent, along each dimension, of what one call of a routine computes.
	// The inner dimensions are cut only if the kernel makes one pass over them.
	Tile []int

	// Run is how many tiles along the inner dimensions one task accumulates. If
	// there are more, tasks leave partial results for a second stage.
	Run int

	// Cascade lists, for CascadedTotals, after how many tiles of a run each level
	// of a thread's totals is merged into the next.
	Cascade []int

	// Threads is the most threads that share the tasks, or 0 for all.
	Threads int
	// Cost estimates the machine instructions in the whole stage.
	Cost float64

	packs    []*operand
	copies   []*footprint
	interior []lower.Span // for PeeledEdges

	// resident has the dimensions of an operand whose copy consecutive tasks should share.
	resident kernel.DimSet
}

// scheduler completes a schedule whose block has been chosen.
type scheduler struct {
	*costs
	Schedule
	options Options
	target  int // about how many points a tile should have
}

// Schedule returns the schedule that the options lead to.
func (space *Space) Schedule(o Options) Schedule {
	block := lower.Block{Lane: o.Lane, Width: o.Width, Jam: o.Jam, Rows: o.Rows}
	s := &scheduler{costs: space.costs, Schedule: space.costed(block, o.Unroll, o.Pack == 1), options: o}
	s.startTiles()
	s.copies = s.footprints
	if s.Serial {
		s.target = math.MaxInt32 / minTasks
	}
	s.chooseStrategies()
	if outer, inner := s.countTiles(s.Tile); outer > 1 || inner > s.Run {
		s.Threads = o.Threads // it means nothing for a single task
	}
	return s.Schedule
}

// startTiles makes a tile one block, and sets the size that it should grow to.
func (s *scheduler) startTiles() {
	s.Tile, s.Run = make([]int, len(s.k.Dims)), 1
	for d, n := range s.k.Dims {
		s.Tile[d] = min(n, s.step(d))
	}
	s.target = s.pointsIn(math.Ldexp(min(max(s.Cost/minTasks, minTask), maxTask), s.options.Grain))
}

// pointsIn returns how many points take about the given number of instructions.
func (s *scheduler) pointsIn(instructions float64) int {
	return int(instructions / s.Cost * s.points(everyDim))
}

// isUnordered reports whether the lanes lie along rows whose points may be reduced in any order.
func (s *scheduler) isUnordered() bool {
	return len(s.passes) == 1 && len(s.passes[0].Stores) == 0 && s.Lane >= s.k.Outer &&
		!slices.ContainsFunc(s.k.Reductions, func(r kernel.Reduction) bool { return r.Reducer.IsOrdered() })
}

// canInterleave reports whether a block's rows and lanes together are one stretch of memory,
// with the rows varying fastest, in every load that varies within the block.
func (s *scheduler) canInterleave() bool {
	const fewBlocks = 8
	if !s.isUnordered() || s.Jam == lower.None || s.Rows != s.k.Dims[s.Jam] || s.hasPacks() || s.Tile[s.Lane] < fewBlocks*s.Width {
		return false
	}
	return !slices.ContainsFunc(s.k.Body, func(in kernel.Instr) bool {
		if in.Op != kernel.Load && in.Op != kernel.Index {
			return false
		}
		row, lane := s.k.Accesses[in.Imm].Strides[s.Jam], s.k.Accesses[in.Imm].Strides[s.Lane]
		return in.Args[0] != 0 || (row != 0 || lane != 0) && (row != 1 || lane != int64(s.Rows))
	})
}

func (s *scheduler) interleave() { s.Interleaved = true }
