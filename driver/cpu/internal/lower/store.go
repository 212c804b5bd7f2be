package lower

import (
	"cmp"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// pendingLane is a lane of a strided store. It waits for the lanes that are its
// neighbours in memory, so that they can be stored as one register.
type pendingLane struct {
	address
	from lane
}

func (l *lowerer) store(access int, v value) {
	a, per := l.address(access), l.target.Lanes(v.size)
	if l.fillsGaps(access, a) {
		for i := range l.lanes {
			l.pending = append(l.pending, pendingLane{a.moved(int64(i) * a.laneStride), l.lane(v, i)})
		}
		return
	}
	if l.target.Shuffles && l.rows >= MinTransposedRows && a.size >= 4 && TransposesStore(l.Kernel, &l.Block, &l.Kernel.Accesses[access]) {
		l.storeTransposed(access, a, v)
		return
	}
	for i := 0; i*per < l.lanes; i++ {
		l.write(a.moved(int64(i*per)*a.laneStride), v.reg(i), min(per, l.lanes-i*per), a.laneStride)
	}
}

// TransposesStore reports whether a block's sums are transposed in registers before they go to an access:
// if its lanes lie far apart there and its rows are adjacent, as a convolution's filters and pixels are with the channels first.
func TransposesStore(k *kernel.Kernel, b *Block, a *kernel.Access) bool {
	return len(k.Reductions) > 0 && a.Dims()&k.InnerDims() == 0 && b.Lane < k.Outer && b.Rows >= MinTransposedRows &&
		a.Strides[b.Jam] == 1 && a.Strides[b.Lane] > MaxShuffledStride
}

// storeTransposed holds back each row's value until it has a register's worth of rows, or the last.
func (l *lowerer) storeTransposed(access int, a address, v value) {
	if l.heldRows == nil {
		l.heldRows = make(map[int][]value)
	}
	held, per := append(l.heldRows[access], v), l.target.Lanes(v.size)
	if l.heldRows[access] = held; len(held) < per && l.row < l.rows-1 {
		return
	}
	for first := 0; first < l.lanes; first += per {
		square := make([]vec.Reg, per)
		for row, v := range held {
			square[row] = v.reg(first / per)
		}
		l.transpose(v.size, square)
		for i, r := range square[:min(per, l.lanes-first)] {
			l.write(a.moved(int64(first+i)*a.laneStride-int64(len(held)-1)), r, len(held), 1)
		}
	}
	delete(l.heldRows, access)
}

// fillsGaps reports whether the gaps between a's lanes are small, and are all
// filled by the straight code that is being written.
func (l *lowerer) fillsGaps(access int, a address) bool {
	if !l.target.Shuffles || a.laneStride < 2 || a.laneStride > MaxShuffledStride {
		return false
	}
	filled := int64(1)
	for d := l.Given; d < len(l.at); d++ {
		if a.strides[d] > 0 && a.strides[d] < a.laneStride && !l.looping(d) {
			filled *= int64(l.Kernel.Dims[d])
		}
	}
	return filled == a.laneStride || filled*SideBySide(l.Kernel, &l.Kernel.Accesses[access], a.laneStride) == a.laneStride
}

// SideBySide counts the stores that move in step with a, less than some distance from it. A store to a itself is
// one of them. The real and imaginary parts of complex numbers make two, as do the operands of Stack along the last axis.
func SideBySide(k *kernel.Kernel, a *kernel.Access, distance int64) (stores int64) {
	if k.Recurrence != nil { // which may read what it has stored, so its stores cannot wait
		return 1
	}
	for _, s := range k.Stores {
		if b := &k.Accesses[s.Access]; b.Buffer == a.Buffer && slices.Equal(b.Strides, a.Strides) && intmath.Abs(b.Offset-a.Offset) < distance {
			stores++
		}
	}
	return stores
}

func (l *lowerer) write(a address, r vec.Reg, n int, stride int64) {
	in := a.instr(vec.Store, dtype.Unsigned(l.target.LaneSize(int(a.size))), n, stride)
	if bytes := int64(l.target.Bytes); a.Streamed && stride == 1 && int64(n)*a.size == bytes && in.Imm%bytes == 0 && l.staysAligned(a) && l.fillsLines(a) {
		in.Op = vec.Stream
	} else if l.Prefetch.Pattern == NextRun && stride == 1 {
		l.prefetchMove(a, in)
	}
	in.Args[1] = r
	l.effect(in)
}

// fillsLines reports whether a cache line is complete before another row's is begun. The
// processor has few buffers for lines that bypass the caches, and a partial one is very slow.
func (l *lowerer) fillsLines(a address) bool {
	return l.rows == 1 || a.laneStride != 1 || (int64(l.lanes)|a.strides[l.Jam])*a.size%cacheLine == 0
}

// staysAligned reports whether a's pointer only ever moves by whole registers.
func (l *lowerer) staysAligned(a address) bool {
	var moves int64
	for _, stride := range a.strides[:l.Given] {
		moves |= stride
	}
	for s := l.top; s != l.root; s = s.parent {
		moves |= a.strides[s.dim] * int64(s.step)
	}
	return moves*a.size%int64(l.target.Bytes) == 0
}

// flushPending stores the pending lanes, a run of adjacent ones at a time. It
// must come before the end of the loop in which they were computed.
func (l *lowerer) flushPending() {
	waiting := l.pending
	slices.SortFunc(waiting, func(a, b pendingLane) int {
		return cmp.Or(cmp.Compare(a.pointer, b.pointer), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.offset, b.offset))
	})
	for len(waiting) > 0 {
		first := waiting[0].address
		size := max(int(first.size), 4)
		var run []lane
		for len(waiting) > 0 && len(run) < l.target.Lanes(size) && waiting[0].address == first.moved(int64(len(run))) {
			run, waiting = append(run, waiting[0].from), waiting[1:]
		}
		l.write(first, l.assemble(size, run), len(run), 1)
	}
	l.pending = l.pending[:0]
}
