package plan

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/sys/intmath"
)

// This file cuts a kernel into tiles. Products are cut in product.go, and scans down columns in carry.go.

const (
	// A task is about 1/minTasks of the kernel, so that threads can share the work. It has
	// at least minTask instructions, to hide the cost of claiming it, and at most
	// maxTask, so that the garbage collector and cancellation need not wait for it.
	minTasks         = 32
	minTask, maxTask = 4 << 10, 32 << 10

	// A tile that is packed and then read only once should stay in the L1 cache.
	maxPackedBytes = 16 << 10

	// ColumnStrips takes stripRows rows at a time, and stripBytes of each, so
	// that memory is read in a few long streams.
	stripRows, stripBytes = 8, 16 << 10
)

// cutPlain cuts a kernel that needs no special tiling.
func (s *scheduler) cutPlain() {
	outer, inner := s.k.Points()
	target, rows := s.packedTarget(), volume(s.Tile[:s.k.Outer])
	packsTooLarge := (s.hasPacks() || s.hasFootprints()) && rows*inner*s.laneSize > maxPackedCaches*s.L2
	if s.canSplit() && !s.takesWholePanels() && (outer/rows < minTasks || inner > 8*target || packsTooLarge) {
		s.grow(s.innerDims(), target)
	} else {
		copy(s.Tile[s.k.Outer:], s.k.Dims[s.k.Outer:])
	}
	s.shareReads(target)
	s.squareUp(target)
	s.grow(s.outerDims(), target)
}

// packedTarget returns the points that a tile should have for its packed copies to stay in the cache.
func (s *scheduler) packedTarget() int {
	target := s.target
	for _, o := range s.packs {
		if s.isTransposed(&s.Block, o) {
			target = int(math.Ldexp(float64(s.L2/4/o.size/len(s.packs)), min(s.options.Grain, 0)))
			target = min(target, max(int(s.points(everyDim))/minTasks, maxPackedBytes), s.pointsIn(maxCall/4))
		} else if s.reuse(&o.move) < 2 {
			target = min(target, maxPackedBytes/o.size)
		}
	}
	return target
}

// canSplit reports whether the kernel is a reduction whose rows can be reduced in pieces.
func (s *scheduler) canSplit() bool {
	return len(s.passes) == 1 && len(s.k.Reductions) > 0 && !s.k.Scans()
}

// shareReads extends a reduction's tile over the few rows that read the same large operand. For
// example, a matrix times a handful of vectors then reads the matrix from memory only once.
func (s *scheduler) shareReads(target int) {
	a := s.k.LargestLoad()
	if a == nil || len(s.k.Reductions) == 0 || s.k.Footprint(a)*s.k.Buffers[a.Buffer].Size() <= s.L2 {
		return
	}
	for _, d := range s.outerDims() {
		if a.Strides[d] == 0 && s.k.Dims[d] <= minReuse {
			s.grow([]int{d}, target)
		}
	}
}

// squareUp gives a transposed tile some length in the direction in which it is
// read, before it grows in the direction in which it is written.
func (s *scheduler) squareUp(target int) {
	for _, m := range s.moves {
		d := slices.Index(m.Strides[:s.k.Outer], 1)
		if d >= 0 && d != s.Lane && s.Lane < s.k.Outer && intmath.Abs(m.Strides[s.Lane]) > lower.MaxShuffledStride {
			s.Tile[d] = balanced(s.k.Dims[d], min(longRun/2/m.size, target/(volume(s.Tile)/s.Tile[d])), s.step(d))
		}
	}
}

func (s *scheduler) packsTransposed() bool {
	return slices.ContainsFunc(s.packs, func(o *operand) bool { return s.isTransposed(&s.Block, o) })
}

func (s *scheduler) transposeTiles() { s.Prefetch.Pattern = lower.NextRun }

func (s *scheduler) scatters() bool { return s.k.Scatters() }

// cutScatter has one task take all the tiles of a row, in order.
func (s *scheduler) cutScatter() {
	s.grow(s.innerDims(), s.packedTarget())
	s.grow(s.outerDims(), s.packedTarget())
	_, s.Run = s.countTiles(s.Tile)
}

// walksLongColumns reports whether going down the columns a block at a time would
// read a narrow strip of many long rows, which no hardware prefetcher follows.
func (s *scheduler) walksLongColumns() bool {
	a := s.k.LargestLoad()
	_, inner := s.k.Points()
	return a != nil && s.Lane < s.k.Outer && intmath.Abs(a.Strides[s.Lane]) == 1 && s.k.Dims[s.Lane] > s.Width && inner > 2*stripRows && !s.readsPanels() &&
		s.k.Footprint(a)*s.k.Buffers[a.Buffer].Size() > s.L2/4
}

func (s *scheduler) reducesLongColumns() bool { return s.canSplit() && s.walksLongColumns() }

// stripSteps returns how many steps along the depth read stripRows rows. For a dot product, each step reads a word's worth.
func (s *scheduler) stripSteps() int {
	if op := s.termOp(); op.IsDot() {
		elements, _ := op.DotTypes()
		return stripRows * elements[0].Size() / 4
	}
	return stripRows
}

// cutStrips makes tiles of a few rows and many columns. A task accumulates a run of them.
func (s *scheduler) cutStrips() {
	s.Tile[s.Lane] = balanced(s.k.Dims[s.Lane], stripBytes/s.laneSize/s.Rows, s.Width)
	s.grow(s.innerDims(), max(volume(s.Tile)*s.stripSteps(), stripBytes/s.laneSize))
	_, inner := s.countTiles(s.Tile)
	s.Run = min(max(s.packedTarget()/volume(s.Tile), chain), 2*chain)
	s.Run = intmath.CeilDiv(inner, intmath.CeilDiv(inner, s.Run))
}

// step returns the extent of a block along d.
func (s *Schedule) step(d int) int {
	switch d {
	case s.Lane:
		return s.Width
	case s.Jam:
		return s.Rows
	}
	return 1
}

// grow extends the tile along each of dims in turn, until it has about target points.
func (s *scheduler) grow(dims []int, target int) {
	for _, d := range dims {
		s.Tile[d] = balanced(s.k.Dims[d], max(target/(volume(s.Tile)/s.Tile[d]), s.Tile[d]), s.step(d))
		if s.Tile[d] < s.k.Dims[d] {
			return
		}
	}
}

// innerDims returns the inner dimensions, from the innermost.
func (c *costs) innerDims() (dims []int) {
	for d := len(c.k.Dims) - 1; d >= c.k.Outer; d-- {
		dims = append(dims, d)
	}
	return dims
}

// outerDims returns the outer dimensions, from the innermost, except for the given ones.
func (c *costs) outerDims(except ...int) (dims []int) {
	for d := c.k.Outer - 1; d >= 0; d-- {
		if !slices.Contains(except, d) {
			dims = append(dims, d)
		}
	}
	return dims
}

// countTiles returns the number of tiles along the outer dimensions, and along the inner ones.
func (c *costs) countTiles(tile []int) (outer, inner int) {
	outer, inner = 1, 1
	for d, n := range c.k.Dims {
		if d < c.k.Outer {
			outer *= intmath.CeilDiv(n, tile[d])
		} else {
			inner *= intmath.CeilDiv(n, tile[d])
		}
	}
	return outer, inner
}

// balanced returns a multiple of step, no more than about most, that cuts n into parts of
// nearly equal length. It returns n if that is short enough. For example, balanced(100, 64, 16)
// is 64, which leaves 36, and balanced(70, 64, 16) is 48, which leaves 22 and not 6.
func balanced(n, most, step int) int {
	steps := intmath.CeilDiv(n, step)
	return min(intmath.CeilDiv(steps, intmath.CeilDiv(steps, max(most/step, 1)))*step, n)
}

// volume returns the number of points in a box.
func volume(box []int) int {
	n := 1
	for _, length := range box {
		n *= length
	}
	return n
}
