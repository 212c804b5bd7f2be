package sorting

import (
	"math/bits"
	"slices"
	"time"
)

const (
	// A long row is dealt into buckets of about usualBlock elements, or more if there would be too many.
	usualBlock = 1 << 12

	samples, knots = digits, 1 << 12
)

// quantiles estimates what share of a row comes before each rank, by linear interpolation in a sorted sample.
type quantiles[W word] struct {
	ranking[W]
	low, high W
	shift     uint // takes a distance from low to the top of 64 bits
	before    [knots + 1]uint16
}

func newQuantiles[W word](elements []W, r ranking[W]) *quantiles[W] {
	var sample [samples]W
	step := len(elements) / samples
	for i := range sample {
		const scatter = 0x9e3779b1 // so that no period in the data is followed
		sample[i] = r.rank(elements[i*step+int(uint32(i)*scatter>>8)%step])
	}
	s := spanOf(sample[:])
	q := &quantiles[W]{ranking: r, low: s.low, high: s.high, shift: uint(bits.LeadingZeros64(uint64(s.high - s.low)))}
	for _, k := range sample {
		q.before[uint64(k-q.low)<<q.shift>>52+1]++
	}
	for i := range knots {
		q.before[i+1] += q.before[i]
	}
	return q
}

// classify notes each element's cell, which never falls as its rank rises.
//
//go:noinline
func (q *quantiles[W]) classify(cells []uint16, elements []W) {
	cells = cells[:len(elements)]
	for i, x := range elements {
		d := uint64(min(max(q.rank(x), q.low), q.high)-q.low) << (q.shift & 63)
		from := q.before[d>>52]
		cells[i] = from + uint16(uint64(q.before[d>>52+1]-from)*(d<<12>>48)>>16)
	}
}

// spread sorts a long row by dealing it into buckets that each fit a block. It reports false,
// having written nothing, if the elements are too clustered for that. The cells are scratch.
func (l *launch[W]) spread(out, elements []W, cells []uint16, counts []histogram) bool {
	q := newQuantiles(elements, l.order.ranking)
	l.eachPiece(len(elements), func(p, from, to int) {
		clear(counts[p][:])
		q.classify(cells[from:to], elements[from:to])
		count(cells[from:to], digit[uint16]{mask: digits - 1}, &counts[p])
	})
	var totals histogram
	for p := range counts {
		for cell, n := range &counts[p] {
			totals[cell] += n
		}
	}
	if !l.proceeds() || slices.Max(totals[:]) > piece {
		return false
	}

	var bucketOf [digits]uint16
	starts, size := []int{0, 0}, l.bucketSize()
	for cell, n := range totals {
		if last := len(starts) - 1; starts[last]+n-starts[last-1] > size && starts[last] > starts[last-1] {
			starts = append(starts, starts[last])
		}
		bucketOf[cell] = uint16(len(starts) - 2)
		starts[len(starts)-1] += n
	}
	next := slices.Clone(starts[:len(starts)-1])
	for p := range counts {
		own := counts[p]
		copy(counts[p][:], next)
		for cell, n := range own {
			next[bucketOf[cell]] += n
		}
	}
	dealt := l.touch(list[W]{keys: out}) && l.eachPiece(len(elements), func(p, from, to int) { deal(out, elements[from:to], cells[from:to], &bucketOf, &counts[p]) })
	if dealt && l.share(len(starts)-1, time.Duration(len(elements))*timeToScan, func(s *scratch, b int) {
		bucket := out[starts[b]:starts[b+1]]
		copy(bucket, l.sortBlock(s, bucket))
	}) && l.order.merges(out) {
		l.restore(out, elements)
	}
	return true
}

// bucketSize leaves room for several cells in each.
func (p *Plan) bucketSize() int {
	return min(max(usualBlock, 1<<bits.Len(uint(3*p.length/digits))), piece)
}

//go:noinline
func deal[W word](to, from []W, cells []uint16, bucketOf *[digits]uint16, next *histogram) {
	for i, cell := range cells[:len(from)] {
		at := &next[bucketOf[cell%digits]%digits]
		j := *at
		to[j], *at = from[i], j+1
	}
}
