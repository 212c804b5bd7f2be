package lower

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Prefetch describes all the prefetch instructions of a routine. The zero value
// leaves prefetching to the hardware, which follows long sequential reads well.
type Prefetch struct {
	// Distance, unless 0, has each contiguous load in an innermost loop prefetch that many bytes ahead.
	Distance int
	// Pattern prefetches what the hardware would not predict.
	Pattern Pattern
}

// Fetch has each block prefetch some elements, which start where an access is at its first point. Nothing need load that access.
type Fetch struct{ Access, Elements int }

// Pattern is an order of memory accesses that needs prefetch instructions.
type Pattern uint8

const (
	// NextRow is for several passes over each row. The second pass finds its row in the cache
	// and would leave the memory idle, so it prefetches the next row, and this row's results.
	NextRow Pattern = iota + 1

	// NextBlock is for a product whose rows are short and consecutive. While a block takes one
	// element from each of its rows, as many are prefetched in memory order from a later block.
	NextBlock

	// NextRun is for an innermost loop that covers too little memory for the hardware to follow. Each
	// contiguous load and store prefetches what it will touch the next time that the loop runs. Distance is ignored.
	NextRun

	// NextPanel is for a product whose few blocks of rows each go through the same packed panel. Each
	// prefetches its share of the panel that lies Distance bytes on, so that memory is busy all the time.
	NextPanel
)

// prefetchMove prefetches what a contiguous load or store will touch later, for Distance, NextRun and Place.Next.
func (l *lowerer) prefetchMove(a address, move vec.Instr) {
	loop, nextRun := l.top, l.Prefetch.Pattern == NextRun
	if l.Prefetch.Distance == 0 && !nextRun && a.Next == 0 || l.Prefetch.Pattern == NextPanel || l.regs[a.pointer].scope != loop || loop == l.root || a.Buffer == vec.Locals {
		return
	}
	if (move.Imm%cacheLine+cacheLine)%cacheLine >= int64(move.Lanes)*a.size {
		return // an earlier register of the block is in the same cache line
	}
	if a.Next != 0 {
		move.Op, move.Args[1], move.Imm = vec.Prefetch, 0, move.Imm+a.Next
		l.effect(move)
		return
	}
	trips := max(int64(l.Prefetch.Distance)/(int64(l.lanes)*a.size), 1)
	if nextRun {
		if loop, trips = loop.parent, int64(max(2/l.rows, 1)); loop == l.root || a.strides[loop.dim] == 0 {
			return
		}
	}
	move.Op, move.Args[1] = vec.Prefetch, 0
	move.Imm += trips * a.strides[loop.dim] * int64(loop.step) * a.size
	l.effect(move)
}

// prefetchForPass writes the prefetches for one block of a pass, for NextRow, NextBlock and NextPanel.
func (l *lowerer) prefetchForPass(p *kernel.Pass) {
	if l.Prefetch.Pattern == NextRow && p == &l.passes[1] {
		l.prefetchNextRow()
	}
	const lead = 4 << 10 // bytes, or a block if that is more
	for _, s := range l.prefetchStreams {
		if l.Prefetch.Pattern == NextPanel {
			l.prefetchLines(l.addressIn(s, s.lo+int64(l.Prefetch.Distance)/s.size), int(s.strides[len(s.strides)-1]))
			continue
		}
		l.prefetchLines(l.addressIn(s, s.lo+max(lead/s.size, int64(l.Rows)*s.strides[l.Jam])), l.Rows)
	}
}

func (l *lowerer) prefetchNextRow() {
	for access, s := range l.streams {
		next := s.strides[l.Kernel.Outer-1]
		if s.Buffer < 0 || s.laneStride != 1 || next == 0 || s.Streamed || slices.Index(l.streams, s) < access {
			continue
		}
		a := l.address(access)
		if !s.written {
			a = a.moved(next)
		}
		l.prefetchLines(a, l.lanes)
	}
}

// findPrefetchStreams adds, for NextBlock, a second stream over each operand whose rows are
// consecutive. It moves on by Rows elements for each one that the operand's own stream moves.
func (l *lowerer) findPrefetchStreams() {
	if l.Prefetch.Pattern == NextPanel {
		l.findPanelStreams()
	}
	if l.Prefetch.Pattern != NextBlock {
		return
	}
	last := len(l.Kernel.Dims) - 1
	for access, s := range l.streams {
		consecutive := s.laneStride == 0 && s.strides[last] == 1 && s.strides[l.Jam] == int64(l.Kernel.Dims[last])
		if consecutive && s.Buffer >= 0 && slices.Index(l.streams, s) == access {
			ahead := *s
			ahead.strides = append(slices.Clone(s.strides[:last]), int64(l.Rows))
			l.prefetchStreams = append(l.prefetchStreams, &ahead)
		}
	}
}

// findPanelStreams adds, for NextPanel, a second stream over each operand that is in panels. It
// goes through a panel once in the time that all the blocks of rows take to go through it.
func (l *lowerer) findPanelStreams() {
	last, rows := len(l.Kernel.Dims)-1, int64(l.Kernel.Dims[l.Jam])
	for access, s := range l.streams {
		if width := s.strides[last]; s.laneStride == 1 && s.strides[l.Jam] == 0 && width > 0 && s.Buffer >= 0 && slices.Index(l.streams, s) == access {
			ahead := *s
			ahead.strides = slices.Clone(s.strides)
			ahead.strides[l.Lane], ahead.strides[l.Jam] = 0, width*int64(l.Kernel.Dims[last])/rows
			ahead.strides[last] = (width*min(int64(l.Rows), rows)-1)/rows + 1
			l.prefetchStreams = append(l.prefetchStreams, &ahead)
		}
	}
}

// prefetchLines prefetches the cache lines of the n elements that start at a.
func (l *lowerer) prefetchLines(a address, n int) {
	for at := int64(0); at < int64(n); at += cacheLine / a.size {
		l.effect(a.moved(at).instr(vec.Prefetch, dtype.Uint32, 1, 1))
	}
}
