package expand

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// division is a way of rounding the quotient of two integers. Vector units have no
// integer divide, so for them the quotient is computed in floats.
type division uint8

const (
	towardZero division = iota
	downward
)

func (d division) quotient(t dtype.DType, x, y expr) expr {
	q, _ := d.divide(t, x, y)
	return q.unless(y.eq(0), 0)
}

func (d division) remainder(t dtype.DType, x, y expr) expr {
	_, r := d.divide(t, x, y)
	return r.unless(y.eq(0), 0)
}

// divide returns the quotient and remainder of x by y, unless y is 0.
func (d division) divide(t dtype.DType, x, y expr) (q, r expr) {
	if t.IsUnsigned() {
		d = towardZero
	}
	c, known := y.constant()
	switch {
	case known && c.Float() > 0 && bits.OnesCount64(c.Bits) == 1:
		return d.byPowerOfTwo(x, bits.TrailingZeros64(c.Bits))
	case t.IsUnsigned() && (t.Size() == 8 || x.b.Scalar):
		return divideUnsigned(x, y)
	case t.Size() == 8 || x.b.Scalar:
		return d.divideSigned(x, y)
	case t.Size() == 4:
		q = wrap(d.ratio(toFloat(x, dtype.Float64), toFloat(y, dtype.Float64)), t)
	default:
		q = d.ratio(x.signed().convert(dtype.Float32), y.signed().convert(dtype.Float32))
		q = q.convert(dtype.Int32).as(x.dtype())
	}
	return q, x.sub(q.mul(y))
}

func (d division) byPowerOfTwo(x expr, n int) (q, r expr) {
	low := uint64(1)<<n - 1
	if d == downward || x.dtype().IsUnsigned() {
		return x.shr(n), x.and(low)
	}
	raised := x.unless(x.lt(0), x.add(low))
	return raised.shr(n), x.sub(raised.and(^low))
}

// ratio returns the rounded quotient of two whole numbers that are held in floats with
// 8 or more bits to spare. A quotient that is not whole is at least 1/|y| from the nearest
// whole number. That is far more than any rounding error here, so the result is exact.
func (d division) ratio(x, y expr) expr {
	c, known := y.constant()
	switch {
	// The reciprocal of a constant is inexact, so 49 * (1/49) may fall just short of 1.
	// A small bias keeps such whole quotients from being rounded down.
	case known && d == downward:
		return x.fma(1/c.Float(), 0.5/math.Abs(c.Float())).floor()
	case known:
		return x.mul((1 + math.Ldexp(4, -x.format().fraction)) / c.Float()).trunc()
	case d == downward:
		return x.div(y).floor()
	}
	return x.div(y).trunc()
}

// divideUnsigned divides Uint64s or, for a scalar target, Uint32s too.
func divideUnsigned(x, y expr) (q, r expr) {
	if x.b.Scalar { // where dividing by 0 may end the process
		q = x.with(kernel.Quot, y.atLeast(1))
		return q, x.sub(q.mul(y))
	}
	// Estimate the quotient from below, twice. The first estimate is short by
	// less than 2^16, and the second by at most 1.
	divisor := toFloat(y, dtype.Float64)
	inverse := divisor.like(1 - 0x1p-50).div(divisor) // too low by more than four roundings can make up
	estimate := func(x expr) expr { return toFloat(x, dtype.Float64).mul(inverse).trunc() }

	q = wrap(estimate(x), dtype.Uint64)
	r = x.sub(q.mul(y))

	more := estimate(r).add(0x1p52).bits().sub(math.Float64bits(0x1p52))
	q, r = q.add(more), r.sub(more.mul(y))

	short := y.le(r)
	return q.unless(short, q.add(1)), r.unless(short, r.sub(y))
}

func (d division) divideSigned(x, y expr) (q, r expr) {
	q, r = divideUnsigned(abs(x).bits(), abs(y).bits())
	q, r = q.signed(), r.signed()
	negative := x.xor(y).lt(0)
	q, r = q.unless(negative, q.neg()), r.unless(x.lt(0), r.neg())
	if d == downward {
		over := negative.and(r.ne(0))
		q, r = q.unless(over, q.sub(1)), r.unless(over, r.add(y))
	}
	return q, r
}
