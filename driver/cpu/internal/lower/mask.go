package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// maskedLoad returns a load that has a mask, in the cheapest way that reads nothing where the mask is false.
func (l *lowerer) maskedLoad(in *kernel.Instr) value {
	offset, mask := l.Kernel.Body.LoadArgs(in)
	access, t, size := int(in.Imm), in.Type, in.Type.Size()
	a, inside, zero := l.address(access), l.value(mask), l.scalar(dtype.Scalar{Type: t})
	inside = l.convert(vec.Mask, inside, dtype.Signed(inside.size), dtype.Signed(size), l.lanes)
	per := l.target.Lanes(size)
	switch {
	case offset == 0 && l.target.LoadsIf(int(a.size), a.laneStride):
		return l.spread(size, l.lanes, false, func(i int, lanes int16) vec.Reg {
			load := a.moved(int64(i*per)).instr(vec.LoadIf, t, int(lanes), 1)
			load.Args[1] = l.firstLanes(inside.reg(i), size, int(lanes))
			return l.pure(vec.Vector, load)
		})
	case offset == 0 && inside.uniform:
		return l.spread(size, l.lanes, a.laneStride == 0, func(i int, lanes int16) vec.Reg {
			return l.branch(vec.Instr{Type: t, Lanes: lanes}, []vec.Reg{inside.regs[0], zero.regs[0], a.pointer}, func() vec.Reg {
				return l.read(a.moved(int64(i*per)*a.laneStride), t, int(lanes), a.laneStride)
			})
		})
	}

	// This is a gather, whose masked lanes read the element at which the buffer is bound.
	offsets := l.scalar(dtype.Int(0))
	back := l.lanewise(kernel.Sub, dtype.Int64, l.lanes, offsets, l.position(l.counting(access), dtype.Int64))
	if offset != 0 {
		offsets = l.value(offset)
	}
	loaded := l.load(access, t, l.lanewise(kernel.Select, dtype.Int64, l.lanes, inside, offsets, back))
	return l.lanewise(kernel.Select, t, l.lanes, inside, loaded, zero)
}

// firstLanes returns a whole register with the first n lanes of a mask, and false in the others.
func (l *lowerer) firstLanes(mask vec.Reg, size, n int) vec.Reg {
	per, t := l.target.Lanes(size), dtype.Signed(size)
	if n == per {
		return mask
	}
	first := l.lanewise(kernel.Lt, t, per, l.ramp(size, per, 0, 1), l.scalar(dtype.Int(int64(n)).To(t)))
	return l.lanewise(kernel.And, dtype.Bool, per, value{regs: []vec.Reg{mask}, size: size}, first).regs[0]
}

// counting returns the address of an access in a stream that has no buffer, and so counts elements.
func (l *lowerer) counting(access int) address {
	s := l.streams[access]
	if s.counter == nil {
		s.counter = &stream{Place: Place{Buffer: vec.NoBuffer}, size: 1, strides: s.strides, laneStride: s.laneStride}
	}
	return l.addressIn(s.counter, l.Kernel.Accesses[access].Offset)
}
