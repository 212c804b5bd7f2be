package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// A scan down long columns, a block at a time, would read a narrow strip of each row. CarriedScan instead
// takes a few rows at a time and a long stretch of each, and keeps each column's running total in the thread's memory.

func (s *scheduler) scansLongColumns() bool {
	return s.k.Scans() && s.Jam == lower.None && s.walksLongColumns() && s.k.Dims[s.Lane]*s.laneSize >= 2*longRun &&
		len(s.passes[0].Stores) == len(s.k.Stores)
}

// cutCarried shares the columns among the cores. A task takes all the tiles of its columns, in order.
func (s *scheduler) cutCarried() {
	n := s.k.Dims[s.Lane]
	others := int(s.points(^s.k.InnerDims())) / n
	wide := min(max(intmath.CeilDiv(n, intmath.CeilDiv(max(s.Cores, 1), others)), longRun/s.laneSize), stripBytes/s.laneSize)
	s.Tile[s.Lane] = balanced(n, wide+s.Width-1, s.Width)
	s.grow(s.innerDims(), s.packedTarget())
	_, s.Run = s.countTiles(s.Tile)
}

// carry turns the tile's scan into updates of the running totals, and returns the kernel that clears them first.
func (t *tile) carry() (start nest) {
	carries := t.addLocalTotals()
	start = t.clearing(carries)

	r := t.Reductions[0]
	var merged []kernel.Value
	t.rewrite(func(b *kernel.Builder, in kernel.Instr, renamed []kernel.Value) kernel.Value {
		if merged == nil {
			var before, terms []kernel.Value
			for j, access := range carries[0] {
				before, terms = append(before, b.Emit(t.load(access))), append(terms, renamed[r.Inputs[j]])
			}
			merged = b.Inline(r.Reducer.Combine, slices.Concat(before, terms)...)
		}
		_, j := in.Reduction()
		return merged[j]
	})
	for j, v := range merged {
		t.Stores = append(t.Stores, kernel.Store{Access: carries[0][j], Value: v})
	}
	t.Reductions, t.Outer = nil, len(t.Dims)
	return start
}
