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

// signBit returns the bits of the float x with all but the sign cleared.
func signBit(x expr) expr { return x.bits().and(x.signMask()) }

// flipSign negates the float x where sign, a result of signBit, is set.
func flipSign(x, sign expr) expr { return x.bits().xor(sign).as(x.dtype()) }

// clamp limits x to [lo, hi], and passes a NaN on.
func clamp(x expr, lo, hi float64) expr { return x.atLeast(lo).atMost(hi) }

func minimum(x, y expr) expr { return extremum(expr.atMost, x, y) }
func maximum(x, y expr) expr { return extremum(expr.atLeast, x, y) }

// extremum returns the minimum or the maximum, as limit says. For floats the result is
// NaN if either is, and x if both are zeros. It takes three ops, or one if y is a constant.
func extremum(limit func(expr, operand) expr, x, y expr) expr {
	if c, ok := x.constant(); ok && math.Abs(c.Float()) > 0 { // neither zero nor NaN, so the operands can be swapped
		return limit(y, x)
	}
	return limit(x, y).unless(y.ne(y), y)
}
