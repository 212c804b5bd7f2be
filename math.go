package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
)

// An error bound here is in units in the last place (ULP) of a float32 or a
// float64. A half is computed as a float32 and rounded once.

// Sqrt returns the square root of x, correctly rounded.
func (x *Array) Sqrt() *Array { return apply(ops.Sqrt, x) }

// Rsqrt returns 1/√x, within 1.5 ULP.
func (x *Array) Rsqrt() *Array { return apply(ops.Rsqrt, x) }

// Cbrt returns the cube root of x, within 1 ULP.
func (x *Array) Cbrt() *Array { return apply(ops.Cbrt, x) }

// Exp returns e to the power x, within 1.75 ULP.
func (x *Array) Exp() *Array { return apply(ops.Exp, x) }

// Exp2 returns 2 to the power x, within 1.25 ULP and exactly for a whole x.
func (x *Array) Exp2() *Array { return apply(ops.Exp2, x) }

// Expm1 returns eˣ - 1, within 1.5 ULP even where x is near 0.
func (x *Array) Expm1() *Array { return apply(ops.Expm1, x) }

// Log returns the natural logarithm of x, within 1.5 ULP.
func (x *Array) Log() *Array { return apply(ops.Log, x) }

// Log2 returns the base-2 logarithm of x, within 1.5 ULP and exactly for a power
// of 2.
func (x *Array) Log2() *Array { return apply(ops.Log2, x) }

// Log10 returns the base-10 logarithm of x, within 1.5 ULP and exactly for a power
// of 10.
func (x *Array) Log10() *Array { return apply(ops.Log10, x) }

// Log1p returns log(1 + x), within 1.5 ULP even where x is near 0.
func (x *Array) Log1p() *Array { return apply(ops.Log1p, x) }

// Asin returns the inverse sine of x, in [-π/2, π/2], within 1.5 ULP.
func (x *Array) Asin() *Array { return apply(ops.Asin, x) }

// Acos returns the inverse cosine of x, in [0, π], within 1.5 ULP.
func (x *Array) Acos() *Array { return apply(ops.Acos, x) }

// Atan returns the inverse tangent of x, in [-π/2, π/2], within 1.5 ULP.
func (x *Array) Atan() *Array { return apply(ops.Atan, x) }

// Sinh returns the hyperbolic sine of x, within 1.5 ULP.
func (x *Array) Sinh() *Array { return apply(ops.Sinh, x) }

// Cosh returns the hyperbolic cosine of x, within 1.5 ULP.
func (x *Array) Cosh() *Array { return apply(ops.Cosh, x) }

// Tanh returns the hyperbolic tangent of x, within 2.5 ULP.
func (x *Array) Tanh() *Array { return apply(ops.Tanh, x) }

// Asinh returns the inverse hyperbolic sine of x, within 1.5 ULP.
func (x *Array) Asinh() *Array { return apply(ops.Asinh, x) }

// Acosh returns the inverse hyperbolic cosine of x, within 1.5 ULP.
func (x *Array) Acosh() *Array { return apply(ops.Acosh, x) }

// Atanh returns the inverse hyperbolic tangent of x, within 1.5 ULP.
func (x *Array) Atanh() *Array { return apply(ops.Atanh, x) }

// Erf returns the error function of x, within 2 ULP.
func (x *Array) Erf() *Array { return apply(ops.Erf, x) }

// Erfc returns 1 - erf(x), within 5 ULP even where that is tiny.
func (x *Array) Erfc() *Array { return apply(ops.Erfc, x) }

// Erfinv returns the inverse of Erf, within 4 ULP. It is ±Inf at ±1 and NaN
// beyond.
func (x *Array) Erfinv() *Array { return apply(ops.Erfinv, x) }

// Atan2 returns the angle whose tangent is x/y, in [-π, π] as their signs place
// it, within 2 ULP. The receiver is the ordinate, as NumPy's first argument is.
func (x *Array) Atan2(y Operand) *Array { return Atan2(x, y) }

// Atan2 returns the angle of the point (x, y), where either may be a number.
func Atan2(y, x Operand) *Array { return applyToFloats(ops.Atan2, y, x) }

// Hypot returns √(x² + y²), within 1.5 ULP, and overflows only if that does. It
// is +Inf if either is infinite, even if the other is NaN.
func (x *Array) Hypot(y Operand) *Array { return applyToFloats(ops.Hypot, x, y) }

// LogAddExp returns log(eˣ + eʸ) without overflow. It is within 2 ULP of a number
// as large as the result or 1, whichever is greater.
func (x *Array) LogAddExp(y Operand) *Array { return applyToFloats(ops.LogAddExp, x, y) }

// applyToFloats is apply for an op that converts integers to floats. Since it does,
// a Go integer need not fit the integer type of the array beside it.
func applyToFloats(op ops.Op, a, b Operand) *Array {
	operands := []Operand{a, b}
	for i, o := range operands {
		x, isArray := o.(*Array)
		switch s, isNumber := dtype.Weak(operands[1-i]); {
		case !isArray || !isNumber:
		case x.DType() == Bool && s.Type.IsInteger():
			operands[1-i] = s.Float()
		case outOfRange(x, operands[1-i]) != 0:
			operands[i] = x.AsType(dtype.ToFloat(x.DType()))
		}
	}
	return apply(op, operands...)
}

// outOfRange returns -1 or 1 if o is a Go integer below or above the range of x's
// integer type, and otherwise 0.
func outOfRange(x *Array, o Operand) int {
	switch s, ok := dtype.Weak(o); {
	case !ok || !s.Type.IsInteger() || !x.DType().IsInteger() || s.Fits(x.DType()):
		return 0
	case s.Float() < 0:
		return -1
	}
	return 1
}

// Sin returns the sine of x, which is in radians. It is accurate for every finite
// x, but slower beyond 2^32 in float64 and 2^20 in the other types.
func (x *Array) Sin() *Array { return apply(ops.Sin, x) }

// Cos returns the cosine of x, which is in radians. Its range is that of [Array.Sin].
func (x *Array) Cos() *Array { return apply(ops.Cos, x) }

// Tan returns the tangent of x, which is in radians. Its range is that of [Array.Sin].
func (x *Array) Tan() *Array { return apply(ops.Tan, x) }

// ReLU returns the greater of x and 0, in the type of x. NaN stays NaN.
func (x *Array) ReLU() *Array { return apply(ops.ReLU, x) }

// Sigmoid returns 1/(1 + e⁻ˣ), within 4 ULP even where that is tiny.
func (x *Array) Sigmoid() *Array { return apply(ops.Sigmoid, x) }

// GELU returns x(1 + erf(x/√2))/2, within 6 ULP even far into the negative tail.
func (x *Array) GELU() *Array { return apply(ops.GELU, x) }

// GELUTanh returns the common approximation of GELU, x(1 + tanh u)/2 with u =
// √(2/π)(x + 0.044715x³). It is within 4 ULP of that formula for x ≥ 0, and 4 +
// 8|u| below.
func (x *Array) GELUTanh() *Array { return apply(ops.GELUTanh, x) }
