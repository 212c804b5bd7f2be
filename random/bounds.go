package random

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// rounded converts a number to t on the host, so that the device needs no float64.
func rounded(o weft.Operand, t weft.DType) weft.Operand {
	if s, ok := dtype.Weak(o); ok && !s.Type.IsComplex() { // the op refuses a complex one
		return s.To(t)
	}
	return o
}

// checkInterval checks those of Uniform's bounds that are numbers.
func checkInterval(low, high weft.Operand, t weft.DType) error {
	isFinite := func(s dtype.Scalar) bool { return math.Abs(s.To(t).Float()) <= math.MaxFloat64 }
	lo, hasLow := dtype.Weak(low)
	hi, hasHigh := dtype.Weak(high)
	switch {
	case hasLow && !isFinite(lo):
		return fault.New(fault.Argument, "the low bound %v is not a finite %v", lo, t)
	case hasHigh && !isFinite(hi):
		return fault.New(fault.Argument, "the high bound %v is not a finite %v", hi, t)
	case !hasLow || !hasHigh:
	case lo.Float() > hi.Float():
		return fault.New(fault.Argument, "the low bound %v is above the high bound %v", lo, hi)
	case !isFinite(dtype.Float(hi.To(t).Float() - lo.To(t).Float())):
		return fault.New(fault.Argument, "the range from %v to %v is too wide for %v", lo, hi, t)
	}
	return nil
}

// checkRange checks those of RandInt's bounds that are integers. The op refuses other types.
func checkRange(low, high weft.Operand, t weft.DType) error {
	lo, _ := dtype.Weak(low)
	hi, _ := dtype.Weak(high)
	hasLow, hasHigh := lo.Type.IsInteger(), hi.Type.IsInteger()
	switch {
	case !t.IsInteger():
	case hasLow && hasHigh && !isBelow(lo, hi):
		return fault.New(fault.Argument, "there are no integers from %v up to %v; the high bound is left out", lo, hi)
	case hasLow && !lo.Fits(t):
		return fault.New(fault.DType, "the low bound %v is out of range for %v", lo, t)
	case hasHigh && !(dtype.Scalar{Type: hi.Type, Bits: hi.Bits - 1}).Fits(t):
		return fault.New(fault.DType, "the high bound %v is out of range for %v", hi, t)
	}
	return nil
}

// isBelow compares two weak integers, which are Uint64 only above the range of Int64.
func isBelow(x, y dtype.Scalar) bool {
	if x.Type != y.Type {
		return y.Type == dtype.Uint64
	}
	return x.Int() < y.Int()
}
