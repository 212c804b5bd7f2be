package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
)

// snapshot is what a summary needs, copied so that no event waits for its formatting.
type snapshot struct {
	elapsed    time.Duration
	kernels    []row // without their stacks
	kinds      [len(kindNames)]tally
	fresh      tally
	dropped    int64
	rowsFull   bool // whether any label went to an overflow row
	stacksFull bool // whether the stacks reached their limit
}

func (r *Recorder) snapshot() snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := snapshot{
		elapsed: r.elapsed, kinds: r.kinds, fresh: r.fresh, dropped: r.timeline.dropped,
		rowsFull: len(r.rows) > maxRows, stacksFull: r.stacks == maxStacks,
	}
	if !r.stopped {
		s.elapsed = time.Since(r.start)
	}
	for l, each := range r.rows {
		if l.kind == event.Kernel {
			s.kernels = append(s.kernels, row{label: l, total: each.total})
		}
	}
	return s
}

// Summary describes the events so far, for people: a table of the kernels, the
// slowest first, a table of totals, and any limit that was reached.
func (r *Recorder) Summary() string {
	s := r.snapshot()
	text := s.kernelTable() + "\n" + s.totalTable()
	if s.dropped > 0 {
		text += fmt.Sprintf("\nThe timeline kept the first %d events and dropped %d. The totals count them all.\n", maxSpans, s.dropped)
	}
	if s.rowsFull {
		text += fmt.Sprintf("\nAfter %d different kernels and other activities, new ones were counted as %s.\n", maxRows, overflow)
	}
	if s.stacksFull {
		text += fmt.Sprintf("\nAfter %d different stacks, new ones were counted without their callers.\n", maxStacks)
	}
	return text
}

func (s snapshot) kernelTable() string {
	slices.SortFunc(s.kernels, func(a, b row) int {
		return cmp.Or(cmp.Compare(b.total.time, a.total.time), a.compare(b.label))
	})
	rows := [][]string{{"kernel", "device", "traced at", "calls", "time", "each", "GB/s", "GFLOP/s"}}
	for _, k := range s.kernels {
		t := k.total
		rows = append(rows, []string{
			k.title(), cmp.Or(k.device, "-"), cmp.Or(position(k.site), "-"), strconv.FormatInt(t.count, 10),
			duration(t.time), duration(t.time / time.Duration(t.count)), rate(t.bytes, t.time), rate(t.flops, t.time),
		})
	}
	return table(rows, 3)
}

func (s snapshot) totalTable() string {
	rows := [][]string{{"in " + duration(s.elapsed), "count", "time", "bytes"}}
	add := func(name string, t tally) {
		size := "-"
		if t.bytes > 0 {
			size = fault.Bytes(t.bytes)
		}
		rows = append(rows, []string{name, strconv.FormatInt(t.count, 10), duration(t.time), size})
	}
	add("kernels", s.kinds[event.Kernel])
	add("compiles", s.kinds[event.Compile])
	add("transfers", s.kinds[event.Transfer])
	add("host functions", s.kinds[event.Host])
	add("collectives", s.kinds[event.Collective])
	add("waits", s.kinds[event.Wait])
	add("allocations", s.kinds[event.Allocate])
	add("  of new memory", s.fresh)
	add("missed donations", s.kinds[event.MissedDonation])
	return table(rows, 1)
}

// table aligns the first columns, which hold names, to the left and the rest to the right.
func table(rows [][]string, names int) string {
	widths := make([]int, len(rows[0]))
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, cells := range rows {
		for i, cell := range cells {
			if i < names {
				fmt.Fprintf(&b, "%-*s  ", widths[i], cell)
			} else {
				fmt.Fprintf(&b, "%*s", widths[i]+2, cell)
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func duration(d time.Duration) string {
	switch {
	case d == 0:
		return "-"
	case d < time.Microsecond:
		return fmt.Sprintf("%d ns", d)
	case d < time.Millisecond:
		return fmt.Sprintf("%.1f µs", microseconds(d))
	case d < time.Second:
		return fmt.Sprintf("%.2f ms", microseconds(d)/1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// rate formats n per d in billions per second.
func rate(n int64, d time.Duration) string {
	if n == 0 || d == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", float64(n)/float64(d.Nanoseconds()))
}
