package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
)

// This file has what the planner does for an operand that package pack has laid out in panels. That
// is an ordinary load, whose lanes are adjacent and whose next step along the depth follows straight on.

// isPanel reports whether m reads one of several panels, each from start to end.
func (s *scheduler) isPanel(m *move) bool {
	const widest = 512 // bytes
	last, width := len(s.k.Dims)-1, s.k.Dims[s.Lane]
	return !m.store && !m.gathered && s.Lane < s.k.Outer && last >= s.k.Outer &&
		m.Strides[s.Lane] == 1 && m.Strides[last] == int64(width) && width*m.size <= widest &&
		m.varies&s.k.OuterDims() != 1<<s.Lane
}

func (s *scheduler) readsPanels() bool {
	return slices.ContainsFunc(s.moves, func(m move) bool { return s.isPanel(&m) })
}

// waitsForPanels reports whether few rows share each panel. Weights seldom stay in the L2 cache from one call
// to the next, and a block goes through a panel too slowly for the hardware to keep enough requests in flight.
func (s *scheduler) waitsForPanels() bool {
	return s.Prefetch == lower.Prefetch{} && slices.ContainsFunc(s.moves, func(m move) bool { return s.isPanel(&m) && s.reuse(&m) <= manyRows })
}

// prefetchPanels shares a distance among the panels that a block reads side by side.
func (s *scheduler) prefetchPanels() {
	if s.Prefetch.Distance = 4 * longRun; !s.hasProductBlock() {
		s.Prefetch.Distance = max(s.Prefetch.Distance/s.Rows, longRun)
	}
}
