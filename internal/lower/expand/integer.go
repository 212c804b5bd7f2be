package expand

import "github.com/weft/weft/internal/ir/dtype"

// A negative shift count is out of range, so counts are compared as unsigned.
// If a type is held in a wider one, the greatest count that the wider allows already
// moves all its bits out, and a larger count can simply be clamped.

func shiftLeft(t dtype.DType, x, count expr) expr {
	if 8*t.Size() < x.width() {
		return x.shl(limitCount(count))
	}
	return x.shl(count.and(x.width()-1)).unless(outOfRange(count), 0)
}

func shiftRight(t dtype.DType, x, count expr) expr {
	if 8*t.Size() < x.width() || t.IsSigned() {
		return x.shr(limitCount(count))
	}
	return x.shr(count.and(x.width()-1)).unless(outOfRange(count), 0)
}

func limitCount(count expr) expr { return count.bits().atMost(count.width() - 1).as(count.dtype()) }

func outOfRange(count expr) expr { return count.and(-count.width()).ne(0) }

// integerPow raises x to the power y by squaring. A constant y folds away all
// but the multiplications that it needs.
func integerPow(t dtype.DType, x, y expr) expr {
	steps := 4*t.Size() - 1
	power, square := x.like(1), x
	for i := range steps {
		power = power.mul(square.unless(y.and(uint64(1)<<i).eq(0), 1))
		square = square.mul(square)
	}

	// The high half of y's bits, n, needs no more steps. Modulo the type's range,
	// square is by now 0 for an even x. For an odd x it is 1+d with d² = 0, so its
	// nth power is 1+nd.
	n := y.bits().shr(steps).as(x.dtype())
	power = power.mul(square.sub(1).mul(n).add(1))

	vanishes := n.ne(0).and(x.and(1).eq(0))
	if t.IsSigned() {
		vanishes = vanishes.or(y.lt(0).and(abs(x).ne(1)))
	}
	return power.unless(vanishes, 0)
}
