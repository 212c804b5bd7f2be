package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// maskedLoad returns a load that has a mask. It is a gather whose masked lanes read the element at which the buffer is bound.
func (l *lowerer) maskedLoad(in *kernel.Instr) value {
	offset, mask := l.Kernel.Body.LoadArgs(in)
	access, inside := int(in.Imm), l.value(mask)
	zero := l.scalar(dtype.Int(0))
	offsets := zero
	if offset != 0 {
		offsets = l.value(offset)
	}
	back := l.lanewise(kernel.Sub, dtype.Int64, l.lanes, zero, l.position(l.counting(access), dtype.Int64))
	loaded := l.load(access, in.Type, l.lanewise(kernel.Select, dtype.Int64, l.lanes, inside, offsets, back))
	return l.lanewise(kernel.Select, in.Type, l.lanes, inside, loaded, l.scalar(dtype.Scalar{Type: in.Type}))
}

// counting returns the address of an access in a stream that has no buffer, and so counts elements.
func (l *lowerer) counting(access int) address {
	s := l.streams[access]
	if s.counter == nil {
		s.counter = &stream{Place: Place{Buffer: vec.NoBuffer}, size: 1, strides: s.strides, laneStride: s.laneStride}
	}
	return l.addressIn(s.counter, l.Kernel.Accesses[access].Offset)
}
