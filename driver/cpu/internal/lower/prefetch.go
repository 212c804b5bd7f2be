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
)

// prefetchMove prefetches what a contiguous load or store will touch later, for Distance and NextRun.
func (l *lowerer) prefetchMove(a address, move vec.Instr) {
	loop, nextRun := l.top, l.Prefetch.Pattern == NextRun
	if l.Prefetch.Distance == 0 && !nextRun || l.regs[a.pointer].scope != loop || loop == l.root || a.Buffer == vec.Locals {
		return
	}
	if (move.Imm%cacheLine+cacheLine)%cacheLine >= int64(move.Lanes)*a.size {
		return // an earlier register of the block is in the same cache line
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

// prefetchForPass writes the prefetches for one block of a pass, for NextRow and NextBlock.
func (l *lowerer) prefetchForPass(p *kernel.Pass) {
	if l.Prefetch.Pattern == NextRow && p == &l.passes[1] {
		l.prefetchNextRow()
	}
	const lead = 4 << 10 // bytes, or a block if that is more
	for _, s := range l.prefetchStreams {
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

// prefetchLines prefetches the cache lines of the n elements that start at a.
func (l *lowerer) prefetchLines(a address, n int) {
	for at := int64(0); at < int64(n); at += cacheLine / a.size {
		l.effect(a.moved(at).instr(vec.Prefetch, dtype.Uint32, 1, 1))
	}
}
