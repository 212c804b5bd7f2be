package lower

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// stream is a group of accesses with the same buffer and strides, which therefore share a pointer.
type stream struct {
	Place
	element    dtype.DType
	size       int64 // of an element; 1 for an Index, which has no buffer
	strides    []int64
	laneStride int64
	lo, hi     int64 // the least and greatest offsets of its accesses
	written    bool  // the kernel stores to its buffer
	masked     bool  // one of its loads has a mask, so its accesses may lead out of the buffer

	// If its loads and stores all have one fixed offset, as a window's do, the pointer starts that far on.
	shift     kernel.Value
	shiftedBy vec.Reg

	counter *stream // follows its position in elements, if a masked load needs that
}

// shifts returns, by access, the fixed offset that all its loads and stores have, or 0.
func shifts(k *kernel.Kernel) []kernel.Value {
	shifts, seen, fixed := make([]kernel.Value, len(k.Accesses)), make([]bool, len(k.Accesses)), k.Fixed()
	note := func(access int, offset kernel.Value) {
		if !fixed[offset] || seen[access] && shifts[access] != offset {
			offset = 0
		}
		shifts[access], seen[access] = offset, true
	}
	for _, in := range k.Body {
		if k.Body.IsMasked(&in) {
			note(int(in.Imm), 0)
		} else if in.Op == kernel.Load {
			note(int(in.Imm), in.Args[0])
		}
	}
	for _, s := range k.Stores {
		if k.Outer == len(k.Dims) {
			note(s.Access, s.Offset)
		} else {
			note(s.Access, 0)
		}
	}
	return shifts
}

func (l *lowerer) findStreams() {
	k, shifts := l.Kernel, shifts(l.Kernel)
	for i, a := range k.Accesses {
		twin := 0
		for twin < i && (a.Buffer != k.Accesses[twin].Buffer || !slices.Equal(a.Strides, k.Accesses[twin].Strides) || shifts[i] != shifts[twin]) {
			twin++
		}
		if twin < i {
			s := l.streams[twin]
			s.lo, s.hi, l.streams = min(s.lo, a.Offset), max(s.hi, a.Offset), append(l.streams, s)
			continue
		}
		s := &stream{Place: Place{Buffer: vec.NoBuffer}, size: 1, strides: a.Strides, laneStride: a.Strides[l.Lane], lo: a.Offset, hi: a.Offset, shift: shifts[i]}
		if a.Buffer != kernel.NoBuffer {
			s.Place, s.element = l.Places[a.Buffer], k.Buffers[a.Buffer]
			s.size = int64(s.element.Size())
			s.written = slices.ContainsFunc(k.Stores, func(st kernel.Store) bool { return k.Accesses[st.Access].Buffer == a.Buffer })
		}
		if s.Packed {
			s.laneStride = 1
		} else if s.Uniform {
			s.laneStride = 0
		}
		l.streams = append(l.streams, s)
	}
	for _, in := range k.Body {
		if k.Body.IsMasked(&in) {
			l.streams[in.Imm].masked = true
		}
	}
	for _, s := range slices.SortedFunc(slices.Values(l.streams), func(a, b *stream) int { return int(a.shift - b.shift) }) {
		if s.shift != 0 { // in order, since one window's start may be read from another
			s.shiftedBy = l.value(s.shift).regs[0]
		}
	}
}

// pointer returns the register that follows s through the loops around sc.
func (l *lowerer) pointer(s *stream, sc *scope) vec.Reg {
	if r, ok := sc.pointers[s]; ok {
		return r
	}
	var r vec.Reg
	if sc == l.root {
		r = l.pure(vec.Scalar, vec.Instr{Op: vec.Base, Buffer: int16(s.Buffer)})
		if s.shift != 0 {
			r = l.pure(vec.Scalar, vec.Instr{Op: vec.Displace, Args: [3]vec.Reg{r, s.shiftedBy}, Stride: s.size})
		}
		for d, stride := range s.strides[:l.Given] {
			if stride != 0 {
				r = l.pure(vec.Scalar, vec.Instr{Op: vec.Origin, Args: [3]vec.Reg{r}, Imm: int64(d), Stride: stride * s.size})
			}
		}
	} else if r = l.pointer(s, sc.parent); s.strides[sc.dim] != 0 {
		r = l.follow(sc, r, s.strides[sc.dim]*int64(sc.step)*s.size)
	}
	if sc.pointers == nil {
		sc.pointers = make(map[*stream]vec.Reg)
	}
	sc.pointers[s] = r
	return r
}

// address is an element of a stream, relative to its pointer.
type address struct {
	*stream
	pointer    vec.Reg
	offset     int64
	laneStride int64
}

// address returns where an access is at lane 0 of the current point.
func (l *lowerer) address(access int) address {
	return l.addressIn(l.streams[access], l.Kernel.Accesses[access].Offset)
}

func (l *lowerer) addressIn(s *stream, offset int64) address {
	a := address{s, l.pointer(s, l.top), offset, s.laneStride}
	for d, i := range l.at {
		a.offset += int64(i) * s.strides[d]
	}
	if l.inMemoryOrder && s.laneStride != 0 {
		a.offset, a.laneStride = a.offset+int64(l.row*(l.Width-1)), 1
	}
	return a
}

// moved returns the address that is by elements further on.
func (a address) moved(by int64) address {
	a.offset += by
	return a
}

// instr returns the memory op on lanes of type t, stride elements apart.
func (a address) instr(op vec.Op, t dtype.DType, lanes int, stride int64) vec.Instr {
	return vec.Instr{
		Op: op, Type: t, From: a.element, Lanes: int16(lanes), Buffer: int16(a.Buffer),
		Args: [3]vec.Reg{a.pointer}, Imm: a.Offset + a.offset*a.size, Stride: stride * a.size,
	}
}

// position returns the lanes' positions at an address that has no buffer.
func (l *lowerer) position(a address, t dtype.DType) value {
	moving := l.uniform(vec.Instr{Op: vec.Splat, Type: t, Args: [3]vec.Reg{a.pointer}})
	return l.lanewise(kernel.Add, t, l.lanes, moving, l.ramp(t.Size(), l.lanes, a.offset, a.laneStride))
}
