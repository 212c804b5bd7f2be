package plan

import "github.com/weft/weft/internal/sys/intmath"

// Options may ask for this much, or for as much as the default options do.
const (
	// maxCall is about a millisecond of instructions, during which nothing can preempt the thread.
	maxCall = 4 << 20
	// maxPackedCaches is how many L2 caches a thread's packed copies may fill.
	maxPackedCaches = 4
)

// demands measures the resources that options from a tuning record could use too much of.
type demands struct {
	call   float64 // instructions for a tile
	packed int     // bytes for each thread
}

func (d demands) within(usual demands, l2 int) bool {
	return d.call <= max(usual.call, maxCall) && d.packed <= max(usual.packed, maxPackedCaches*l2)
}

func (space *Space) demands(o Options) demands {
	s := space.Schedule(o)
	return demands{
		call:   s.Cost * float64(volume(s.Tile)) / space.points(everyDim),
		packed: s.packedBytes(s.packs, s.Tile) + space.footprintBytes(s.Tile),
	}
}

// packedBytes returns the size of the copies that a tile makes of some operands.
func (s *Schedule) packedBytes(packs []*operand, tile []int) (bytes int) {
	for _, packed := range packs {
		size := packed.element.Size()
		for dim, length := range tile {
			if packed.varies.Has(dim) {
				size *= intmath.RoundUp(length, s.step(dim))
			}
		}
		bytes += size
	}
	return bytes
}
