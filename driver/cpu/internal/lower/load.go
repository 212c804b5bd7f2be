package lower

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

const (
	// MaxShuffledStride is the greatest distance between lanes at which it
	// pays to move whole registers and shuffle them.
	MaxShuffledStride = 8

	// MinTransposedRows is the fewest rows for which it pays to load along
	// the rows and transpose.
	MinTransposedRows = 4

	cacheLine = 64
)

// load reads an access as lanes of type t, each moved on by its offset if there are any.
func (l *lowerer) load(access int, t dtype.DType, offsets value) value {
	a, per := l.address(access), l.target.Lanes(t.Size())
	if offsets.uniform {
		a = l.displaced(a, offsets)
	}
	gathered := offsets.regs != nil && !offsets.uniform
	stride, shuffles := a.laneStride, l.target.Shuffles
	return l.spread(t.Size(), l.lanes, stride == 0 && !gathered, func(i int, count int16) vec.Reg {
		a, n := a.moved(int64(i*per)*stride), int(count)
		switch {
		case gathered:
			in, first := a.instr(vec.Gather, t, n, stride), i*per/l.target.Lanes(8)
			in.Args[1], in.Args[2] = offsets.reg(first), offsets.reg(first+(n-1)/l.target.Lanes(8))
			return l.pure(vec.Vector, in)
		case stride == 0 || stride == 1 || n == 1 || !shuffles:
			return l.read(a, t, n, stride)
		case max(stride, -stride) <= MaxShuffledStride:
			lo, hi := a.offset, a.offset
			if offsets.regs == nil {
				lo, hi = l.neighbours(access, a)
			}
			return l.readShuffled(a, t, n, lo, hi)
		case offsets.regs == nil && l.rows >= MinTransposedRows && a.strides[l.Jam] == 1 && !a.written:
			return l.readTransposed(a, t, n)
		}
		return l.read(a, t, n, stride)
	})
}

func (l *lowerer) read(a address, t dtype.DType, n int, stride int64) vec.Reg {
	in := a.instr(vec.Load, t, n, stride)
	if a.written {
		return l.ordered(vec.Vector, in)
	}
	count := len(l.regs)
	r := l.pure(vec.Vector, in)
	if isNew := len(l.regs) > count; isNew && stride == 1 {
		l.prefetchMove(a, in)
	}
	return r
}

// neighbours returns the offsets of the first and last elements near a that this code also
// reads as lane 0, such as x[i, 0] to x[i, 2] in rows of three. Those loads can then share their registers.
func (l *lowerer) neighbours(access int, a address) (lo, hi int64) {
	lo, hi = a.offset, a.offset
	widen := func(below, above int64) {
		if hi-lo+above-below < max(a.laneStride, -a.laneStride) {
			lo, hi = lo+below, hi+above
		}
	}
	if own := l.Kernel.Accesses[access].Offset; !a.masked {
		widen(a.lo-own, a.hi-own)
	}
	for d := l.Given; d < len(l.at); d++ {
		if d != l.Lane && !l.looping(d) {
			back, on := -int64(l.at[d])*a.strides[d], int64(l.Kernel.Dims[d]-1-l.at[d])*a.strides[d]
			widen(min(back, on), max(back, on))
		}
	}
	return lo, hi
}

// readShuffled picks n lanes out of the whole registers that cover them. What
// lies between two elements of a buffer is in that buffer too.
func (l *lowerer) readShuffled(a address, t dtype.DType, n int, lo, hi int64) vec.Reg {
	travel := int64(n-1) * a.laneStride
	lo, hi = lo+min(travel, 0), hi+max(travel, 0)
	per := min(int64(l.target.Lanes(t.Size())), hi-lo+1)
	lanes := slices.Grow(make([]lane, 0, 16), n)[:n]
	for i := range lanes {
		at := a.offset + int64(i)*a.laneStride
		start := min(at-(at-lo)%per, hi+1-per)
		lanes[i] = lane{l.read(a.moved(start-a.offset), t, int(per), 1), int(at - start)}
	}
	if stride := max(a.laneStride, -a.laneStride); stride&(stride-1) == 0 && int(per) == l.target.Lanes(t.Size()) {
		l.unzip(t.Size(), lanes)
	}
	return l.assemble(t.Size(), lanes)
}

// readTransposed reads a register along the block's rows for each of n lanes,
// and returns this row's part of them.
func (l *lowerer) readTransposed(a address, t dtype.DType, n int) vec.Reg {
	per := l.target.Lanes(t.Size())
	row := l.row % per
	a, rows := a.moved(-int64(row)), min(per, l.rows-(l.row-row))
	key := a.instr(vec.Load, t, n*per+rows, a.laneStride)
	if l.transposed[key] == nil {
		square := make([]vec.Reg, per)
		for i := range n {
			from := a.moved(int64(i) * a.laneStride)
			in := from.instr(vec.Load, t, rows, 1)
			square[i] = l.pure(vec.Vector, in)
			l.prefetchMove(from, in)
		}
		l.transpose(t.Size(), square)
		if l.transposed == nil {
			l.transposed = make(map[vec.Instr][]vec.Reg)
		}
		l.transposed[key] = square
	}
	return l.transposed[key][row]
}
