package sorting

import (
	"slices"
	"time"
)

// histogram has, for each digit, how many keys of a piece have it, and later where they go.
type histogram = [digits]int

// longSort is the sorting of a row that all cores share.
type longSort[W word] struct {
	*launch[W]
	out    list[W]
	counts []histogram // by piece
	spans  []span[W]   // by piece
}

// sortLong sorts a row by way of two lists. The outputs stand in for what the front one lacks.
func (l *launch[W]) sortLong(elements []W, out, front, back list[W], counts []histogram) {
	if front.keys == nil {
		front.keys = out.keys
	}
	if front.positions == nil {
		front.positions = out.positions
	}
	s := longSort[W]{l, out, counts, make([]span[W], len(counts))}
	merged := make([]bool, len(counts))
	if !s.eachPiece(len(elements), func(p, from, to int) {
		s.spans[p], merged[p] = l.order.encode(front.slice(from, to), elements[from:to], from)
	}) || !l.touch(back) {
		return
	}
	s.sort(front, back, 0)
	if l.proceeds() && slices.Contains(merged, true) {
		l.restore(out.keys, elements)
	}
}

func (l *launch[W]) eachPiece(n int, do func(p, from, to int)) bool {
	return l.share(pieces(n), time.Duration(n)*timeToScan, func(_ *scratch, p int) { do(p, p*piece, min((p+1)*piece, n)) })
}

// touch overwrites an item on each page of a list, a piece at a time, and reports whether the
// launch goes on. It must come before keys are scattered over the list. The system clears
// each page when it is first written, so one task of the scatter could otherwise wait for all of them.
func (l *launch[W]) touch(to list[W]) bool {
	const page = 4096
	return l.eachPiece(len(to.keys), func(_, from, end int) {
		part := to.slice(from, end)
		for i := 0; i < len(part.keys); i += page / (width[W]() / 8) {
			part.keys[i] = 0
		}
		for i := 0; i < len(part.positions); i += page / 8 {
			part.positions[i] = 0
		}
	})
}

// sort writes the results for a list that belongs at offset, the spans of whose
// pieces are known. It cuts the list into buckets by a leading digit, and leaves
// alone those that lie beyond what is kept.
func (s *longSort[W]) sort(l, spare list[W], offset int) {
	n := len(l.keys)
	whole := s.spans[0]
	for _, p := range s.spans[:pieces(n)] {
		whole = span[W]{min(whole.low, p.low), max(whole.high, p.high)}
	}
	if whole.bits() == 0 {
		s.eachPiece(n, func(_, from, to int) { s.write(l.slice(from, to), offset+from) })
		return
	}
	starts, ok := s.partition(spare, l, digit[W]{whole.low, uint(max(whole.bits()-digitBits, 0)), digits - 1})
	if !ok {
		return
	}
	l, spare = spare, l
	wanted, _ := slices.BinarySearch(starts[:digits], s.Keep-offset)
	s.share(wanted, time.Duration(starts[wanted])*timeToSort, func(own *scratch, d int) {
		if from, to := starts[d], starts[d+1]; from < to && to-from <= bucket {
			l.slice(from, to).sort(spare.slice(from, to), &own.counts)
			s.write(l.slice(from, to), offset+from)
		}
	})
	for d := range wanted {
		if from, to := starts[d], starts[d+1]; to-from > bucket {
			large := l.slice(from, to)
			if s.eachPiece(to-from, func(p, from, to int) { s.spans[p] = spanOf(large.keys[from:to]) }) {
				s.sort(large, spare.slice(from, to), offset+from)
			}
		}
	}
}

// partition orders keys by a digit, and returns where those with each value start.
func (s *longSort[W]) partition(dst, src list[W], d digit[W]) (starts []int, ok bool) {
	n := len(src.keys)
	counts := s.counts[:pieces(n)]
	s.eachPiece(n, func(p, from, to int) {
		clear(counts[p][:])
		count(src.keys[from:to], d, &counts[p])
	})
	starts = make([]int, digits+1)
	totals := (*histogram)(starts[1:])
	for p := range counts {
		if !s.proceeds() {
			return nil, false
		}
		for i, n := range &counts[p] {
			counts[p][i], totals[i] = totals[i], totals[i]+n
		}
	}
	for i := range digits {
		starts[i+1] += starts[i]
	}
	return starts, s.eachPiece(n, func(p, from, to int) {
		for i := range digits {
			counts[p][i] += starts[i]
		}
		distribute(dst, src.slice(from, to), d, &counts[p])
	})
}

// write gives the outputs what they keep of a sorted list that belongs at offset.
func (s *longSort[W]) write(l list[W], offset int) {
	if offset < s.Keep {
		s.order.decode(s.out.slice(offset, min(offset+len(l.keys), s.Keep)), l)
	}
}
