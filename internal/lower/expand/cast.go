package expand

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// cast returns e as dtype.Scalar.To would.
func (e element) cast(t dtype.DType) element {
	x := e.held
	if t == e.t {
		return e
	}
	if s, ok := x.constant(); ok {
		return x.b.scalar(s.To(t))
	}
	held := x.b.heldType(t)
	switch {
	case x.b.Lane != 0 && e.t.Size() < 4 && t.Size() >= 4: // the term of a sum of bytes
		x = e.cast(dtype.Uint8).held.convert(t)
	case t == dtype.Bool:
		x = x.ne(0)
	case e.t == dtype.Bool:
		x = x.b.number(held, 0).unless(x, 1)
	case e.t.IsFloat() && t.IsInteger():
		x = saturate(x, t)
	case t.IsInteger() && dtype.Promote(e.t, t) == t:
		x = resize(x, held)
	case t.IsInteger():
		return narrow(resize(x, held), t)
	case e.t.IsFloat():
		return roundFloat(x, t)
	case t == dtype.BFloat16 && e.t.Size() >= 4:
		// Going through a float32 would round these integers twice. A float16 has no
		// such problem, because it overflows before a float32 loses any bit.
		if x.b.NoFloat64 {
			return roundFloat(oddFloat32(x), t)
		}
		return roundFloat(oddFloat64(x), t)
	case e.t.Size() < 4:
		return narrow(toFloat(x.signed(), held), t)
	default:
		return narrow(toFloat(x, held), t)
	}
	return element{t: t, held: x}
}

// resize extends or truncates the integer x to the core type t.
func resize(x expr, t dtype.DType) expr {
	switch {
	case x.dtype().Size() > t.Size():
		x = x.signed().convert(dtype.Int32)
	case x.dtype().Size() == t.Size():
	case x.dtype().IsSigned():
		x = x.convert(dtype.Int64)
	default:
		x = x.convert(dtype.Uint64)
	}
	return x.as(t)
}

// roundFloat rounds the float x to a t, once.
func roundFloat(x expr, t dtype.DType) element {
	if x.dtype() == dtype.Float64 && dtype.IsHalf(t) {
		// Avoid double rounding: first round to odd at 13 bits, which is two more than
		// a half has. A float32 holds those exactly wherever the half is not 0.
		x = roundToOdd(x.bits(), 53-13).as(dtype.Float64)
	}
	return narrow(x.convert(x.b.heldType(t)), t)
}

// roundToOdd clears the low n bits of x, and sets the next bit if any of them was set.
// That sticky bit makes double rounding harmless: rounding the result at two or more
// bits higher gives the same as rounding x there.
func roundToOdd(x expr, n int) expr {
	low := uint64(1)<<n - 1
	return x.and(low).add(low).or(x).and(^low)
}

// toFloat rounds the integer x to the nearest Float32 or Float64.
func toFloat(x expr, t dtype.DType) expr {
	switch from := x.dtype(); {
	case from == dtype.Int32, x.b.Scalar, from == dtype.Int64 && x.b.Convert64:
		return x.convert(t)
	case from == dtype.Uint32 && t == dtype.Float32:
		return x.shr(16).signed().convert(t).fma(0x1p16, x.and(0xffff).signed().convert(t))
	case from == dtype.Uint32:
		return x.xor(x.signMask()).signed().convert(t).add(0x1p31)
	case t == dtype.Float32:
		return oddFloat64(x).convert(t)
	}
	// Put the high 32 bits of x into the fraction of 2^84, and the low 32 into that
	// of 2^52, where each bit has the weight that it has in x. Then subtract those
	// two bases. Only the last addition rounds.
	highBase := 0x1p84
	if x.dtype().IsSigned() {
		highBase += 0x1p63
	}
	high := x.bits().shr(32).xor(math.Float64bits(highBase)).as(t)
	low := x.and(uint64(math.MaxUint32)).or(math.Float64bits(0x1p52)).as(t)
	return high.sub(highBase + 0x1p52).add(low)
}

// oddFloat64 returns a Float64 that rounds to any narrower float as the integer x does.
func oddFloat64(x expr) expr {
	if x.width() == 64 {
		excess := x.bits().shr(53)
		if x.dtype().IsSigned() {
			excess = x.bits().add(uint64(1) << 53).shr(54)
		}
		x = roundToOdd(x, 64-53).unless(excess.eq(0), x)
	}
	return toFloat(x, dtype.Float64)
}

// oddFloat32 returns a Float32 that rounds to the same half as the integer x does. It
// rounds x to odd at a position, chosen by magnitude, that leaves 11 to 24 bits.
func oddFloat32(x expr) expr {
	odd, magnitude := x, abs(x).bits()
	for lost := 0; 24+lost < x.width(); lost += 14 {
		odd = odd.unless(magnitude.ge(uint64(1)<<(24+lost)), roundToOdd(x, lost+14))
	}
	return odd.convert(dtype.Float32)
}

// saturate truncates the float x to the nearest value of the integer type t,
// and NaN to 0.
func saturate(x expr, t dtype.DType) expr {
	if t.IsSigned() {
		x = x.unless(x.ne(x), 0)
	}
	x = x.with(kernel.Greater, dtype.Lowest(t).Float()) // this turns a NaN into the lowest value

	highest := dtype.Highest(t)
	if t.Size() < x.dtype().Size() { // the float has the highest value exactly
		x = x.atMost(highest.Float())
		if t == dtype.Uint32 {
			return wrap(x.trunc(), t)
		}
		return x.convert(dtype.Int32).as(x.b.heldType(t))
	}
	var n expr
	if t == dtype.Int32 || x.b.Scalar || t == dtype.Int64 && x.b.Convert64 {
		n = x.convert(t)
	} else {
		n = wrap(x.trunc().convert(dtype.Float64), t)
	}
	return n.unless(x.ge(highest.Float()+1), highest.Bits)
}

// wrap returns the whole number x, a Float64, modulo the range of the core
// integer type t. |x| must be below 2^51, or 2^83 if t has 64 bits.
func wrap(x expr, t dtype.DType) expr {
	shifter := double.shifter()
	if t.Size() == 4 {
		return resize(x.add(shifter).bits(), t)
	}
	high := x.fma(0x1p-32, shifter)
	low := high.sub(shifter).fma(-0x1p32, x).add(shifter)
	return high.bits().shl(32).add(low.bits().sub(math.Float64bits(shifter))).as(t)
}
