package sorting

import (
	"math"
	"math/bits"
	"sort"

	"github.com/weft/weft/internal/ir/dtype"
)

// word holds the bits of an element, or its key.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

func width[W word]() int { return bits.Len64(uint64(^W(0))) }

// smear returns all ones if the top bit of x is set, and otherwise 0.
func smear[W word](x W) W { return -(x >> (width[W]() - 1)) }

// ranking numbers all bit patterns in order. Inverting the magnitude of negative
// floats puts them in the order of signed integers. The shift then makes the least
// number 0, so the negative NaNs below it wrap round to join the others at the top.
type ranking[W word] struct{ magnitude, shift, flip W }

func (r ranking[W]) rank(x W) W { return ((x ^ smear(x)&r.magnitude) + r.shift) ^ r.flip }

func (r ranking[W]) element(rank W) W {
	x := (rank ^ r.flip) - r.shift
	return x ^ smear(x)&r.magnitude
}

// order turns elements into keys. A key is a rank, but the two zeros share one,
// and so do all NaNs.
type order[W word] struct {
	ranking[W]
	negativeZero, zero, nan W // ranks, of which the last two are keys
	least, greatest         W // of all keys
}

func newOrder[W word](t dtype.DType, descending bool) order[W] {
	o, sign := order[W]{greatest: ^W(0)}, W(1)<<(width[W]()-1)
	if descending {
		o.flip = ^W(0)
	}
	if t.IsSigned() {
		o.shift = sign
	}
	if t.IsFloat() {
		infinity := W(dtype.Float(math.Inf(1)).To(t).Bits)
		o.magnitude, o.shift = sign-1, infinity+1
		o.negativeZero, o.zero, o.nan = o.rank(sign), o.rank(0), o.rank(infinity+1)
		if descending {
			o.least = o.nan
		} else {
			o.greatest = o.nan
		}
	}
	return o
}

func (o *order[W]) key(x W) W {
	k := o.rank(x)
	if k == o.negativeZero {
		k = o.zero
	}
	return min(max(k, o.least), o.greatest)
}

// encode fills a list with the keys of elements, whose positions start at first.
// It reports whether decoding would lose any of their bits.
func (o *order[W]) encode(to list[W], elements []W, first int) (s span[W], merged bool) {
	for i := range to.positions {
		to.positions[i] = int64(first + i)
	}
	s, merged = rankAll(to.keys, elements, o.ranking, o.negativeZero)
	if o.magnitude == 0 || !merged && o.least <= s.low && s.high <= o.greatest {
		return s, false
	}
	for i, x := range elements {
		to.keys[i] = o.key(x)
	}
	return spanOf(to.keys), true
}

// rankAll also reports whether any rank is the sought one.
func rankAll[W word](ranks, elements []W, r ranking[W], sought W) (s span[W], found bool) {
	low, high := ^W(0), W(0)
	ranks = ranks[:len(elements)]
	for i, x := range elements {
		k := r.rank(x)
		ranks[i], low, high = k, min(low, k), max(high, k)
		if k == sought {
			found = true
		}
	}
	return span[W]{low, high}, found
}

// decode fills out with elements and positions from the start of a list, which may be out itself.
func (o *order[W]) decode(out, from list[W]) {
	r, elements := o.ranking, out.keys
	for i, k := range from.keys[:len(elements)] {
		elements[i] = r.element(k)
	}
	copy(out.positions, from.positions)
}

// restore gives the zeros and NaNs of a sorted row the bits that they had. The
// sort is stable, so they come in the order of the elements.
func (l *launch[W]) restore(sorted, elements []W) {
	o := &l.order
	for _, key := range [...]W{o.zero, o.nan} {
		from := func(key W) int { return sort.Search(len(sorted), func(i int) bool { return o.key(sorted[i]) >= key }) }
		run := sorted[from(key):from(key+1)]
		for i := 0; len(run) > 0; i++ {
			if o.key(elements[i]) == key {
				run[0], run = elements[i], run[1:]
			}
			if i%bucket == bucket-1 && !l.proceeds() {
				return
			}
		}
	}
}
