package sorting

import (
	"fmt"
	"math/bits"
	"sort"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

// fewestForBlocks is the number of elements from which it pays to generate code for sorting them.
const fewestForBlocks = 1 << 12

// suitsBlocks reports whether generated code should sort the plan's rows. That sort is not
// stable. Without positions this shows only in the order of zeros and NaNs, which restore then repairs.
func suitsBlocks(p *Plan, b *vec.Backend) bool {
	size := p.element.Size()
	lanes := b.Lanes(size)
	return b.Shuffles && !p.Indices && !p.selects && (size == 4 || size == 8 && lanes >= 8) &&
		p.length >= max(lanes*lanes/4, few) && p.rows*p.length >= fewestForBlocks
}

// block is generated code that sorts up to some elements, a power of two.
type block struct {
	vec.Routine
	size int
}

// blockFor returns the smallest block that holds n elements of the given size in bytes.
func blockFor(n, size int, b *vec.Backend) (block, error) {
	n = max(1<<bits.Len(uint(n-1)), b.Lanes(size)*b.Lanes(size))
	r, err := shared(b, fmt.Sprint("block ", size, n), func() *vec.Program { return lower.Bitonic(dtype.Unsigned(size), n, &b.Target) })
	return block{r, n}, err
}

// sortBlock returns some elements in the order of their ranks, in the scratch memory.
func (l *launch[W]) sortBlock(s *scratch, elements []W) []W {
	b := l.blocks[0]
	for i := 1; b.size < len(elements); i++ {
		b = l.blocks[i]
	}
	a, r := s.reserve(2*b.size*l.element.Size()+b.Spills()), l.order.ranking
	s.frame.Locals = a
	r.pass(&s.frame)
	in, out := take[W](&a, b.size), take[W](&a, b.size)
	s.frame.Spills = a
	if padding := in[copy(in, elements):]; len(padding) > 0 {
		padding[0] = r.element(^W(0))
		for n := 1; n < len(padding); n *= 2 {
			copy(padding[n:], padding[:n])
		}
	}
	b.Run(&s.frame)
	return out[:len(elements)]
}

// merges reports whether a row in the order of its ranks has elements that differ but have one key.
func (o *order[W]) merges(sorted []W) bool {
	if o.magnitude == 0 {
		return false
	}
	at := sort.Search(len(sorted)-1, func(i int) bool { return o.rank(sorted[i]) >= o.negativeZero })
	return o.rank(sorted[at]) == o.negativeZero || o.rank(sorted[0]) < o.least || o.rank(sorted[len(sorted)-1]) > o.greatest
}
