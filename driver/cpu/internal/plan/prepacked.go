package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// This file has what the planner does for an operand that package pack has laid out in panels. That
// is an ordinary load, whose lanes are adjacent and whose next step along the depth follows straight on.

// vectorAccumulators are enough registers to hide the latency of a product with one row. A
// block with more would read more panels side by side, and so leave fewer tasks to share.
const vectorAccumulators = 8

// isPanelOf reports whether, with the block b, m reads one of several panels, each from start to end.
func (c *costs) isPanelOf(b *lower.Block, m *move) bool {
	const widest = 512 // bytes
	last, width := len(c.k.Dims)-1, c.k.Dims[b.Lane]
	multiplies := c.termOp() == kernel.Mul || c.termOp().IsDot()
	return multiplies && !m.store && !m.gathered && !c.readsFootprint(m) && b.Lane < c.k.Outer && last >= c.k.Outer &&
		m.Strides[b.Lane] == 1 && m.Strides[last] == int64(width) && width >= c.Lanes(c.laneSize) && width*m.size <= widest &&
		m.varies&c.k.OuterDims()&^c.batchDims(b.Lane) != 1<<b.Lane
}

// batchDims returns the dimensions along which a product's other operand varies. That operand is the loads that are the same
// in every lane. If both operands vary along a dimension, it counts the matrices of a stack, and not one matrix's panels.
func (c *costs) batchDims(lane int) (dims kernel.DimSet) {
	for i := range c.moves {
		if m := &c.moves[i]; !m.store && !m.varies.Has(lane) && m.varies&c.k.InnerDims() != 0 {
			dims |= m.varies
		}
	}
	return dims
}

func (s *scheduler) isPanel(m *move) bool { return s.isPanelOf(&s.Block, m) }

func (c *costs) readsPanelsWith(b *lower.Block) bool {
	return slices.ContainsFunc(c.moves, func(m move) bool { return c.isPanelOf(b, &m) })
}

func (s *scheduler) readsPanels() bool { return s.readsPanelsWith(&s.Block) }

// multipliesVectorByPanels reports whether the kernel is a product with one row, and with the block b reads panels.
func (c *costs) multipliesVectorByPanels(b *lower.Block) bool {
	return c.product == nil && len(c.k.Reductions) == 1 && (c.termOp() == kernel.Mul || c.termOp().IsDot()) && c.readsPanelsWith(b)
}

// takesWholePanels reports whether a product with one row should leave its depth uncut, and so need no
// second stage: either its panels make enough tasks, or each task is over in a few microseconds.
func (s *scheduler) takesWholePanels() bool {
	const short = 256 << 10 // bytes
	outer, inner := s.k.Points()
	block := volume(s.Tile[:s.k.Outer])
	return s.multipliesVectorByPanels(&s.Block) && !s.hasPacks() &&
		(block*inner*s.laneSize <= short || outer/block >= minTasks && block*inner <= s.pointsIn(maxCall))
}

// waitsForPanels reports whether few rows share each panel. Weights seldom stay in the L2 cache from one call to the next, and
// a block goes through a panel too slowly for the hardware to keep enough requests in flight. With one row it reads several side by side,
// unless its term is a chain.
func (s *scheduler) waitsForPanels() bool {
	return (s.hasProductBlock() || s.hasChain()) && s.Prefetch == lower.Prefetch{} &&
		slices.ContainsFunc(s.moves, func(m move) bool { return s.isPanel(&m) && s.reuse(&m) <= manyRows })
}

// prefetchPanels looks a few kilobytes ahead if one block of rows reads each panel. Several blocks would then
// leave the memory idle while all but the first were at work, so those share the prefetching of a later panel.
func (s *scheduler) prefetchPanels() {
	const lead = 4 * longRun
	s.Prefetch.Distance = lead
	if last := len(s.k.Dims) - 1; !s.hasChain() && s.Tile[s.Jam] > s.Rows && s.k.Outer == last {
		m := &s.moves[slices.IndexFunc(s.moves, func(m move) bool { return s.isPanel(&m) })]
		s.Prefetch = lower.Prefetch{Pattern: lower.NextPanel, Distance: intmath.RoundUp(lead, s.k.Dims[last]*s.k.Dims[s.Lane]*m.size)}
	}
}

// sharesPanels reports whether a task should take all of a product's few rows, and so be the only one to read its panels.
func (s *scheduler) sharesPanels() bool {
	_, depth := s.k.Points()
	rows := extent(s.k.Dims, s.side(s.Jam))
	return rows <= fewRows && s.readsPanels() && rows*depth*s.Width <= s.pointsIn(maxCall) &&
		(rows <= s.Rows || extent(s.k.Dims, s.side(s.Lane)) >= minTasks/4*s.Width)
}

// slicesPanels reports whether b has a product's few rows in a single trip of its lanes, and its own rows along
// the width of a panel. Each block would then read a narrow slice of every step of that panel.
func (c *costs) slicesPanels(b *lower.Block) bool {
	side := c.product.Rows
	if !side.Has(b.Lane) {
		side = c.product.Columns
	}
	return c.isProductBlock(b) && c.points(side) <= float64(b.Width) && c.readsPanelsWith(&lower.Block{Lane: b.Jam})
}

// rereadsPanels reports whether, with the block b, a product would go through its packed
// panels several times. With several rows, it may do so once for each row. With one row, it
// does if b is narrower than a panel. That counts only if a block could be as wide as the panel.
func (c *costs) rereadsPanels(b *lower.Block) bool {
	if c.product != nil {
		return !c.isProductBlock(b) && c.readsPanelsWith(b) || c.slicesPanels(b)
	}
	width := c.k.Dims[b.Lane]
	return b.Width < width && c.multipliesVectorByPanels(b) && width <= slices.Max(c.widths(b.Lane))
}
