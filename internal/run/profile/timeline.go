package profile

import (
	"cmp"
	"slices"
	"time"
)

// span is an event on the timeline. Its times count from the recorder's start.
type span struct {
	*label
	queue                        int
	begin, end                   time.Duration
	bytes, flops, active, cached int64
}

const chunkSpans = 1 << 10

// timeline keeps the first maxSpans events, in chunks so that growing copies nothing.
type timeline struct {
	chunks        []*[chunkSpans]span
	kept, dropped int64
}

// next returns the place for another span, or nil if that must be dropped.
func (t *timeline) next() *span {
	if t.kept == maxSpans {
		t.dropped++
		return nil
	}
	if t.kept%chunkSpans == 0 {
		t.chunks = append(t.chunks, new([chunkSpans]span))
	}
	t.kept++
	return t.at(t.kept - 1)
}

func (t *timeline) at(i int64) *span { return &t.chunks[i/chunkSpans][i%chunkSpans] }

// sorted returns the spans in the order in which they began.
func (t *timeline) sorted() []*span {
	spans := make([]*span, t.kept)
	for i := range t.kept {
		spans[i] = t.at(i)
	}
	slices.SortStableFunc(spans, func(a, b *span) int { return cmp.Compare(a.begin, b.begin) })
	return spans
}
