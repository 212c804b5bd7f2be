package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A scan down long columns would read a narrow strip of each row. Instead it goes along
// wide stretches of the rows, and keeps what each column carries in the thread's memory.

// carries reports whether a schedule's scan should work so.
func (c *costs) carries(s *Schedule) bool {
	return c.k.Scans() && s.Jam == lower.None && c.walksStrips(s) && c.k.Dims[s.Lane]*c.laneSize >= 2*longRun &&
		len(c.passes[0].Stores) == len(c.k.Stores)
}

func (c *costs) cutCarried(s *Schedule, target int) {
	n := c.k.Dims[s.Lane]
	others := int(c.points(^c.k.InnerDims())) / n
	wide := min(max(ceilDiv(n, ceilDiv(max(c.Cores, 1), others)), longRun/c.laneSize), stripBytes/c.laneSize)
	s.Tile[s.Lane] = balanced(n, wide+s.Width-1, s.Width)
	c.grow(s, c.innerFirst(), target)
	_, s.Run = c.tiles(s)
	s.Carried = true
}

// carry turns the tile's scan into updates of a local buffer, and returns the kernel that clears that first.
func (t *tile) carry() (start nest) {
	strides, size := t.layOut(^t.InnerDims(), t.block.Lane)
	carries := t.addAccumulators(strides, func(element dtype.DType) lower.Place { return t.local(element, size) })
	start = t.clearing(carries)
	start.Reorder(layout.Span(0, t.Outer), t.Outer)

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
