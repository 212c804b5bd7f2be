package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// Machine is what schedules depend on besides the kernel.
type Machine struct {
	*vec.Target
	L2, L3 int // cache sizes in bytes
	// Cores may decide only the tiles along outer dimensions, so that it cannot change how a sum is rounded.
	Cores int
}

// Schedule holds every choice about how a kernel runs.
type Schedule struct {
	lower.Block

	// Tile is the extent, along each dimension, of what one call computes. Only
	// a kernel with one pass, which reduces, carries or scatters, has its inner dimensions cut.
	Tile []int

	// Run is how many tiles along the inner dimensions one task accumulates. If
	// there are more, tasks leave partial results for a second stage.
	Run int

	// Carried says that a scan goes on from tile to tile of a run.
	Carried bool

	// Packs lists the accesses whose part of a tile is first copied to where the
	// loops can read it in order.
	Packs []int

	// Stream has stores bypass the caches.
	Stream bool

	// Threads is the most that share the tasks, or 0 for all.
	Threads int
	// Cost estimates the machine instructions in the whole kernel.
	Cost float64
}

// outgrowsCache reports whether stores should bypass the caches.
func (c *costs) outgrowsCache() bool {
	read, written := c.k.Traffic()
	return written >= int64(c.L3/4) && read+written > int64(c.L3) && !c.k.Scatters()
}

// waitsForRows reports whether the kernel makes several passes over rows that come from beyond the L2 cache.
func (c *costs) waitsForRows(b *lower.Block) bool {
	read, _ := c.k.Traffic()
	_, row := c.k.Points()
	return len(c.passes) > 1 && c.k.Outer > 0 && b.Lane >= c.k.Outer && read > int64(c.L2) && row*c.laneSize <= c.L2/8
}

// isUnordered reports whether a schedule's lanes may take the points of their rows in any order.
func (c *costs) isUnordered(s *Schedule) bool {
	return len(c.passes) == 1 && len(c.passes[0].Stores) == 0 && s.Lane >= c.k.Outer &&
		!slices.ContainsFunc(c.k.Reductions, func(r kernel.Reduction) bool { return r.Reducer.Step != nil })
}

// streams returns the Streams for a light reduction of long rows that come from beyond the caches.
func (c *costs) streams(s *Schedule) int {
	const light = 8
	read, _ := c.k.Traffic()
	if !c.isUnordered(s) || s.Rows > 1 || c.body > light || read <= int64(c.L3/2) || s.Tile[s.Lane]*c.laneSize < maxStreams*stripBytes {
		return 0
	}
	return maxStreams
}

// interleaves reports whether a block's rows and lanes are one stretch of memory, in everything that tells them apart.
func (c *costs) interleaves(s *Schedule) bool {
	const fewBlocks = 8
	if !c.isUnordered(s) || s.Jam == lower.None || s.Rows != c.k.Dims[s.Jam] || len(s.Packs) > 0 || s.Tile[s.Lane] < fewBlocks*s.Width {
		return false
	}
	return !slices.ContainsFunc(c.k.Body, func(in kernel.Instr) bool {
		if in.Op != kernel.Load && in.Op != kernel.Index {
			return false
		}
		row, lane := c.k.Accesses[in.Imm].Strides[s.Jam], c.k.Accesses[in.Imm].Strides[s.Lane]
		return in.Args[0] != 0 || (row != 0 || lane != 0) && (row != 1 || lane != int64(s.Rows))
	})
}
