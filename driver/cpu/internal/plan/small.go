package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

// This file has the strategy SmallLanes. The block is chosen as for lanes of 32 bits. It then keeps
// its registers, and so becomes 2 or 4 times as wide.

// smallLane returns the bytes of the lanes in which k can run with a block, or 0 if it needs 4.
func smallLane(k *kernel.Kernel, b *lower.Block) int {
	passes, _ := k.Passes(k.Facts())
	isStrided := func(a kernel.Access) bool { return a.Strides[b.Lane] != 0 && a.Strides[b.Lane] != 1 }
	if len(passes) > 1 || slices.ContainsFunc(k.Accesses, isStrided) || b.Lane < k.Outer && expand.SumsBytes(k) {
		return 0
	}
	return expand.LaneSize(k, b.Lane)
}

func (s *scheduler) fitsSmallLanes() bool {
	isSmall := func(m move) bool { return m.size < 4 }
	return s.Small && s.k.Dims[s.Lane] > s.Lanes(4) && slices.ContainsFunc(s.moves, isSmall) &&
		!s.hasPacks() && !s.hasFootprints() && !s.usesDot() && smallLane(s.k, &s.Block) != 0
}

func (s *scheduler) useSmallLanes() {
	gain := 4 / smallLane(s.k, &s.Block)
	s.Width, s.Cost = s.Width*gain, s.Cost/float64(gain)
	s.startTiles()
}

// expandForLanes sets the size of the tile's lanes, and expands its kernel for them.
// A sum of bytes keeps wide ones unless narrowSums has given it 32 bits.
func (t *tile) expandForLanes() {
	if t.strategies.Has(SmallLanes) && (!expand.SumsBytes(t.Kernel) || t.Reductions[0].Reducer.Identity[0].Type.Size() == 4) {
		t.Prune()
		t.block.MinLane = smallLane(t.Kernel, &t.block)
	}
	t.Kernel = expand.Kernel(t.Kernel, expand.Target{Convert64: t.machine.Convert64, Lane: t.block.MinLane})
}
