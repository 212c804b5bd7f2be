package sorting

import (
	"fmt"
	"math/bits"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/pages"
)

const (
	// A sieve takes this many groups at a time, each of this many registers.
	sieveGroups, sieveDepth = 16, 16

	// Until a selection has seen this many elements for each that it keeps, too many lanes would get through.
	sieveAfter = 128
)

// sieve is generated code that finds the least rank in each lane of a group of registers.
// A selection then looks only at the lanes where that beats its threshold, which are soon very few.
type sieve struct {
	vec.Routine
	lanes int
}

// newSieve returns nil if a sieve does not suit the plan.
func newSieve(p *Plan, b *vec.Backend) (*sieve, error) {
	size := p.element.Size()
	v := &sieve{lanes: b.Lanes(size)}
	if interpreted := !b.Shuffles; interpreted || !p.selects || size < 4 || p.length < 2*v.stretch() {
		return nil, nil
	}
	var err error
	v.Routine, err = shared(b, fmt.Sprint("sieve ", size), func() *vec.Program {
		return lower.Minima(dtype.Unsigned(size), sieveGroups, sieveDepth, &b.Target)
	})
	return v, err
}

// stretch returns how many elements it takes at a time.
func (v *sieve) stretch() int { return sieveGroups * sieveDepth * v.lanes }

// sift goes through the whole stretches among the elements from i to end, and returns where they stop.
func (c *selection[W]) sift(i, end int) int {
	v, s, r := c.sieve, c.scratch, c.order.ranking
	if size := padded(sieveGroups*v.lanes*c.element.Size()) + v.Spills(); len(s.minima) < size {
		s.minima = pages.Aligned(size)
	}
	rest := s.minima
	minima := take[W](&rest, sieveGroups*v.lanes)
	s.frame.Locals, s.frame.Spills = s.minima, rest
	r.pass(&s.frame)
	s.frame.Args = append(s.frame.Args[:0], driver.Region{})
	for ; i+v.stretch() <= end; i += v.stretch() {
		s.frame.Args[0].Host = asBytes(c.elements[i : i+v.stretch()])
		v.Run(&s.frame)
		for at := 0; ; at += v.lanes {
			if at += firstBelow(minima[at:], ranking[W]{}, c.threshold); at == len(minima) {
				break
			}
			at -= at % v.lanes
			c.searchGroup(i+at*sieveDepth, minima[at:at+v.lanes])
		}
	}
	clear(s.frame.Args) // so that the pool does not keep the elements alive
	return i
}

// searchGroup goes through the lanes whose minima beat the threshold, in the order of the elements.
func (c *selection[W]) searchGroup(start int, minima []W) {
	var lanes uint
	for lane, least := range minima {
		if least < c.threshold {
			lanes |= 1 << lane
		}
	}
	for register := range sieveDepth {
		for left := lanes; left != 0; left &= left - 1 {
			if i := start + register*len(minima) + bits.TrailingZeros(left); c.order.rank(c.elements[i]) < c.threshold {
				c.add(i)
			}
		}
	}
}
