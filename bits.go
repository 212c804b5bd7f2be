package weft

import "github.com/weft/weft/internal/front/ops"

// Bitcast reads the bits of each element as type t, which must have the size of
// x's type. A bool is the byte 0 or 1, and any byte but 0 is true.
func (x *Array) Bitcast(t DType) *Array { return apply(ops.Bitcast.With(t), x) }

// SignBit reports where the sign bit of x is set, as it is for -0.
func (x *Array) SignBit() *Array { return apply(ops.SignBit, x) }

// CopySign returns the float with the magnitude of x and the sign bit of y.
func (x *Array) CopySign(y Operand) *Array { return CopySign(x, y) }

// NextAfter returns the float that follows x in the direction of y. It is y if
// they are equal, and NaN if either is.
func (x *Array) NextAfter(y Operand) *Array { return NextAfter(x, y) }

// CopySign returns the magnitude of a with the sign of b, where either may be a number.
func CopySign(a, b Operand) *Array { return applyToFloats(ops.CopySign, a, b) }

// NextAfter returns the float that follows a towards b, where either may be a number.
func NextAfter(a, b Operand) *Array { return applyToFloats(ops.NextAfter, a, b) }
