package expand

import "math"

func abs(x expr) expr {
	switch t := x.dtype(); {
	case t.IsFloat():
		return x.bits().and(x.signMask() - 1).as(t)
	case t.IsSigned():
		return x.atLeast(x.neg())
	}
	return x
}

// sign returns the sign bit of the float x, in place.
func sign(x expr) expr { return x.bits().and(x.signMask()) }

// flip negates the float x where signBit, as from sign, is set.
func flip(x, signBit expr) expr { return x.bits().xor(signBit).as(x.dtype()) }

// clamp limits x to [lo, hi], and passes a NaN on.
func clamp(x expr, lo, hi float64) expr { return x.atLeast(lo).atMost(hi) }

func minimum(x, y expr) expr { return extremum(expr.atMost, x, y) }
func maximum(x, y expr) expr { return extremum(expr.atLeast, x, y) }

// extremum returns NaN if either float is, and x if both are zeros. It takes
// three ops, or one if y is a constant.
func extremum(limit func(expr, operand) expr, x, y expr) expr {
	if c, ok := x.constant(); ok && math.Abs(c.Float()) > 0 { // so the order cannot show
		return limit(y, x)
	}
	return limit(x, y).unless(y.ne(y), y)
}
