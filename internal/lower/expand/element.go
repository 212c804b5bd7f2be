package expand

import (
	"cmp"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// element is a value of any type, represented by values of core types. For example,
// a Float16 is held as a Float32, and its stored form is a Uint32 with the 16 bits.
type element struct {
	t    dtype.DType
	held expr // the value, as a heldType(t)

	// stored, if present, is an integer whose low bytes are the value's bytes in memory.
	// For a Bool it is 0 or 1. An op that needs only those bytes uses it, and then the
	// instructions that compute held are often dead. So a copy of halves converts nothing.
	stored expr
}

func (e element) hasStored() bool { return e.stored.id != 0 }

// heldType returns the core type that holds the values of t.
func (target Target) heldType(t dtype.DType) dtype.DType {
	switch {
	case t == dtype.Bool || t.Size() >= 4:
		return t
	case t.IsFloat():
		return dtype.Float32
	case t.IsSigned():
		return dtype.Signed(target.word().Size())
	}
	return target.word()
}

// word returns the unsigned type of the narrowest lane.
func (target Target) word() dtype.DType { return dtype.Unsigned(cmp.Or(target.Lane, 4)) }

// accumulatorType returns the type that a t has in a reduction.
func (target Target) accumulatorType(t dtype.DType) dtype.DType {
	if t == dtype.Bool {
		return target.word()
	}
	return target.heldType(t)
}

// decode returns the t that is stored in the low bytes of x. A Bool must be 0 or 1.
func decode(x expr, t dtype.DType) element {
	e := element{t: t, stored: x}
	switch spare := x.width() - 8*t.Size(); {
	case t == dtype.Bool:
		e.held = x.ne(0)
	case spare == 0:
		return element{t: t, held: x.as(t)}
	case t == dtype.Float16:
		e.held = x.b.typed(kernel.FromHalf, dtype.Float32, x.bits())
	case t == dtype.BFloat16:
		e.held = x.bits().shl(spare).as(dtype.Float32)
	case t.IsSigned():
		e.held = x.signed().shl(spare).shr(spare)
	default:
		e.held = x.bits().and(uint64(1)<<(8*t.Size()) - 1)
	}
	return e
}

// narrow wraps or rounds x, which is a heldType(t), to a t.
func narrow(x expr, t dtype.DType) element {
	switch t {
	case x.dtype():
		return element{t: t, held: x}
	case dtype.Float16:
		x = x.b.typed(kernel.ToHalf, dtype.Uint32, x)
	case dtype.BFloat16:
		u := x.bits()
		toEven := u.shr(16).and(1).add(0x7fff)
		x = u.add(toEven).unless(x.ne(x), 0x7fc00000).shr(16)
	}
	return decode(x, t)
}

// store returns e in the form that a store writes to memory.
func (e element) store() expr {
	switch x := e.held; {
	case e.hasStored():
		return e.stored
	case e.t == dtype.Bool:
		return x.b.number(x.b.word(), 0).unless(x, 1)
	case e.t == dtype.Float16:
		return x.b.typed(kernel.ToHalf, dtype.Uint32, x)
	case e.t == dtype.BFloat16:
		return x.bits().shr(16)
	default:
		return x
	}
}

// accumulator returns e as an accumulatorType(e.t).
func (e element) accumulator() expr {
	if e.t == dtype.Bool {
		return e.store()
	}
	return e.held
}

// scalar expands a constant.
func (b *builder) scalar(s dtype.Scalar) element {
	t := s.Type
	if t.Size() < 4 {
		s.Type = b.word()
	}
	return decode(b.constant(s), t)
}

// input expands a kernel's Param, or a Load whose offset and mask are already expanded.
func (b *builder) input(in kernel.Instr) element {
	t := in.Type
	if in.Op == kernel.Load && t.IsInteger() { // the backend extends it
		in.Type = b.heldType(t)
		return element{t: t, held: b.emit(in)}
	}
	if t.Size() < 4 {
		in.Type = b.word()
	}
	if t == dtype.Bool { // any byte but 0 is true
		x := b.emit(in)
		e := element{t: t, held: x.ne(0)}
		if b.Lane != 0 {
			e.stored = x.atMost(1)
		}
		return e
	}
	return decode(b.emit(in), t)
}

// accumulated expands a Reduced, a Carried, or a Param of a reducer's function.
func (b *builder) accumulated(in kernel.Instr) element {
	t := in.Type
	in.Type = b.accumulatorType(t)
	if t == dtype.Bool {
		return decode(b.emit(in), t)
	}
	return element{t: t, held: b.emit(in)}
}
