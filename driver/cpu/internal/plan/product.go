package plan

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/sys/intmath"
)

// A matrix product has no code of its own. A block that has its rows on one side
// of a kernel.Contraction and its lanes on the other is already the usual
// register-blocked micro-kernel, with the epilogue applied before the accumulators
// are stored. This file adds the cache blocking, for any term: squared distances get it too.
//
// Here "rows" means the side that the block's rows lie along, and "columns" that of
// its lanes. Either may be the contraction's Rows, and either may have several dimensions.

const (
	// productChain is longer than chain, because merging accumulators costs a
	// product more. It is about the block length of BLAS libraries.
	productChain = 512

	// minReuse is how often each element of an operand must be read for packing to
	// pay, if the loops could already read it with whole registers.
	minReuse = 12

	// With DepthBlocks, between fewRows and manyRows share each packed panel.
	fewRows, manyRows = 64, 512

	// Each row is read again for every panel of columns. So a panel should have
	// wideLanes columns, and is not worth keeping with fewer than narrowLanes.
	narrowLanes, wideLanes = 32, 64

	// longRun is the number of adjacent bytes from which memory is read at nearly its full speed.
	longRun = 1 << 10
)

// isProductBlock reports whether the kernel is a contraction, and b has its rows on one side and its lanes on the other.
func (c *costs) isProductBlock(b *lower.Block) bool {
	if c.product == nil || !c.product.Crosses(b.Jam, b.Lane) {
		return false
	}
	// An operand that is constant along the depth is loaded outside the innermost loop, so sharing it gains nothing.
	return c.product.Operands[0].Varies&c.product.Depth != 0 && c.product.Operands[1].Varies&c.product.Depth != 0
}

func (s *scheduler) hasProductBlock() bool { return s.isProductBlock(&s.Block) }

// needsPanels reports whether a product should pack o even if it is cheap to load: because it is so
// spread out that it would fall out of the cache, or because it would be computed again and again.
func (c *costs) needsPanels(b *lower.Block, o *operand) bool {
	if !c.isProductBlock(b) || o.varies&c.k.InnerDims() == 0 || c.reuse(&o.move) < minReuse {
		return false
	}
	if c.termOp().IsDot() && len(o.loads) == 0 && c.isPanelOf(b, &o.move) {
		return false // a second copy would save only the widening or the flip of a word, which the costs account for
	}
	step := int(intmath.Abs(o.Strides[len(o.Strides)-1])) * o.size
	matrix := int(c.points(o.varies&^c.product.Batch)) * o.size
	if c.Serial && !o.varies.Has(b.Lane) { // few blocks share a copy, so it pays only for rows that would crowd the L2 cache's sets
		return step > longRun && matrix > c.L2/16 || o.value != o.load
	}
	return step > 2*b.Width*o.size && matrix > c.L2/16 || o.value != o.load
}

// side returns d, and then the other dimensions on its side of the contraction, from the innermost.
func (s *scheduler) side(d int) []int {
	set := s.product.Rows
	if !set.Has(d) {
		set = s.product.Columns
	}
	return append([]int{d}, slices.DeleteFunc(s.outerDims(d), func(e int) bool { return !set.Has(e) })...)
}

// cover has a tile span about n points along dims. It takes all of one before it goes on to the next.
func (s *scheduler) cover(tile, dims []int, n int) {
	for _, d := range dims {
		tile[d] = balanced(s.k.Dims[d], n, s.step(d))
		if n /= intmath.RoundUp(tile[d], s.step(d)); tile[d] < s.k.Dims[d] {
			n = 0
		}
	}
}

// extent returns the number of points that a box has along dims.
func extent(box, dims []int) int {
	n := 1
	for _, d := range dims {
		n *= box[d]
	}
	return n
}

// panelBudget returns how many elements a panel may have, to stay in the L2 cache.
func (s *scheduler) panelBudget() int {
	return int(math.Ldexp(float64(s.L2/2/s.laneSize), s.options.Panel))
}

// panel returns a tile that is one block high, has the whole depth, and has as many columns as suit the budget.
func (s *scheduler) panel() []int {
	tile, budget := slices.Clone(s.Tile), s.panelBudget()
	_, depth := s.k.Points()
	s.cover(tile, s.side(s.Lane), max(budget/2/depth, min(wideLanes, budget/depth)))
	copy(tile[s.k.Outer:], s.k.Dims[s.k.Outer:])
	return tile
}

// cutPanels gives each task a panel and some rows. Consecutive tasks have the same panel, and pack it once.
func (s *scheduler) cutPanels() {
	rows := s.side(s.Jam)
	if s.sharesPanels() {
		copy(s.Tile[s.k.Outer:], s.k.Dims[s.k.Outer:])
		s.cover(s.Tile, rows, fewRows)
		s.Tile[s.Lane] = s.k.Dims[s.Lane]
		s.grow(s.side(s.Lane), s.packedTarget())
		if tasks, _ := s.countTiles(s.Tile); tasks < s.Cores { // only idle cores make it worth reading a panel twice
			s.spread(rows)
		}
		return
	}
	if s.Tile = s.panel(); s.isShallow() {
		s.cover(s.Tile, s.side(s.Lane), extent(s.k.Dims, s.side(s.Lane)))
	} else {
		s.spread(s.side(s.Lane))
	}
	batch := s.outerDims(slices.Concat(rows, s.side(s.Lane))...)
	s.grow(append(rows, batch...), s.packedTarget())
}

// isShallow reports whether a product's result is much larger than its operands, as in an update of low rank. One panel
// then has all the columns, so that each thread writes a single stretch of memory, which its cache may hold already.
func (s *scheduler) isShallow() bool {
	_, depth := s.k.Points()
	rows, columns := extent(s.k.Dims, s.side(s.Jam)), extent(s.k.Dims, s.side(s.Lane))
	return depth <= fewRows && rows >= 2*fewRows*s.Cores && depth*columns <= 2*s.panelBudget() && !s.Serial
}

// spread shortens the tile along some dimensions if there would be too few tasks for the cores.
func (s *scheduler) spread(dims []int) {
	tasks, _ := s.countTiles(s.Tile)
	parts := min(intmath.CeilDiv(tasksPerCore*s.Cores/2, tasks), volume(s.Tile)/max(s.pointsIn(minTask), 1))
	if parts > 1 && !s.Serial {
		s.cover(s.Tile, dims, extent(s.Tile, dims)/parts)
	}
}

// needsDepthBlocks reports whether a product's panels would be too narrow if they had the whole depth.
func (s *scheduler) needsDepthBlocks() bool {
	if !s.hasProductBlock() {
		return false
	}
	_, depth := s.k.Points()
	columns, rows := extent(s.k.Dims, s.side(s.Lane)), extent(s.k.Dims, s.side(s.Jam))
	switch lanes := extent(s.panel(), s.side(s.Lane)); {
	case rows <= s.Rows && columns >= minTasks*s.Width && s.readsPanels(): // each panel is read once, and best in one stretch
		return false
	case depth*max(s.Width, min(narrowLanes, columns)) > s.panelBudget(), s.sumsOverImages():
		return true
	case lanes == columns: // there is one panel, so the rows are read once
		return false
	default:
		return s.gathersRows() || rows < fewRows && lanes*s.laneSize < longRun && s.hasContiguousColumns()
	}
}

// gathersRows reports whether the rows are packed from elements that lie far apart, which is slow to repeat for each panel.
func (s *scheduler) gathersRows() bool {
	return slices.ContainsFunc(s.packs, func(o *operand) bool {
		return !o.varies.Has(s.Lane) && o.Strides[len(o.Strides)-1] != 1
	})
}

// hasContiguousColumns reports whether neighbouring columns are adjacent in memory.
// A narrow panel is then a short piece of each of many lines of memory.
func (s *scheduler) hasContiguousColumns() bool {
	if s.hasChain() && s.readsPanels() { // its scales are in panels too
		return false
	}
	return slices.ContainsFunc(s.moves, func(m move) bool {
		return !m.store && m.Strides[s.Lane] == 1 && m.Strides[s.Jam] == 0 && m.varies&s.k.InnerDims() != 0 && !s.isPanel(&m)
	})
}

// cutDepth has each task go through the depth in blocks, and accumulate its results in the thread's memory.
// With few rows the time goes to reading the panels from memory, so they are as wide as possible.
func (s *scheduler) cutDepth() {
	rows, columns := s.side(s.Jam), s.side(s.Lane)
	depth, budget := productChain/2, s.panelBudget()
	switch {
	case extent(s.k.Dims, rows) >= fewRows || !s.hasContiguousColumns():
	case s.hasPacks():
		depth, budget = productChain/8, budget/2
	default:
		depth, budget = 2*s.stripSteps(), 2*stripRows*4*longRun/s.laneSize
	}
	s.cover(s.Tile, columns, budget/depth)
	depth = min(max(depth, budget/max(extent(s.Tile, columns), s.Width)/2), productChain)
	if s.sumsOverImages() {
		depth = productChain / 2
	}
	s.grow(s.innerDims(), depth*volume(s.Tile[:s.k.Outer]))

	// The runs decide the rounding, so they are settled before the number of cores is looked at. There are
	// enough of them to give minTasks tasks, and to keep the chain of merges in a run short.
	const longestRun = 4 * chain
	// More rows share each panel, but a call cannot be preempted.
	mostRows := min(manyRows, s.pointsIn(maxCall*7/2)/(volume(s.Tile)/extent(s.Tile, rows)))
	leastRows := fewRows
	if s.sumsOverImages() { // all the taps share a footprint, so take as many rows as leave enough tiles
		outer, inner := s.countTiles(s.Tile)
		leastRows = max(min(mostRows, outer*inner*s.Rows/minTasks), fewRows)
	}
	s.cover(s.Tile, rows, leastRows)
	outer, inner := s.countTiles(s.Tile)
	shortestRun := intmath.CeilDiv(productChain/2, volume(s.Tile[s.k.Outer:]))
	s.Run = intmath.CeilDiv(inner, max(min(minTasks/outer, inner/shortestRun), intmath.CeilDiv(inner, longestRun)))

	tasks := outer * min(intmath.CeilDiv(inner, s.Run), s.maxRuns())
	s.cover(s.Tile, rows, max(min(fewRows*(tasks/(tasksPerCore*max(s.Cores, 1))), mostRows), leastRows))

	// A small product may still leave cores idle.
	if outer, _ = s.countTiles(s.Tile); outer*intmath.CeilDiv(inner, s.Run) < tasksPerCore*s.Cores/2 {
		parts := intmath.CeilDiv(tasksPerCore*s.Cores/2, outer*intmath.CeilDiv(inner, s.Run))
		s.cover(s.Tile, columns, max(extent(s.Tile, columns)/parts, min(extent(s.Tile, columns), 2*wideLanes)))
	}
	if outer, _ = s.countTiles(s.Tile); outer*intmath.CeilDiv(inner, s.Run) < s.Cores { // then even narrow panels are better
		s.spread(columns)
	}
}
