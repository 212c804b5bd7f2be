package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
)

// Add returns x + y.
func (x *Array) Add(y Operand) *Array { return apply(ops.Add, x, y) }

// Sub returns x - y.
func (x *Array) Sub(y Operand) *Array { return apply(ops.Sub, x, y) }

// Mul returns x * y.
func (x *Array) Mul(y Operand) *Array { return apply(ops.Mul, x, y) }

// Div returns x / y, which for integers is a float64.
func (x *Array) Div(y Operand) *Array { return apply(ops.Div, x, y) }

// FloorDiv returns x / y rounded down, as Python's // does.
func (x *Array) FloorDiv(y Operand) *Array { return apply(ops.FloorDiv, x, y) }

// Mod returns the remainder of FloorDiv, which has the sign of y.
func (x *Array) Mod(y Operand) *Array { return apply(ops.Mod, x, y) }

// Quot returns x / y rounded towards zero, as Go's / does for integers. An integer
// divided by zero is 0. For floats it is the whole number that goes with Rem.
func (x *Array) Quot(y Operand) *Array { return Quot(x, y) }

// Rem returns the remainder of Quot, which has the sign of x, as NumPy's fmod does.
func (x *Array) Rem(y Operand) *Array { return Rem(x, y) }

// Minimum returns the lesser of x and y, or NaN if either is.
func (x *Array) Minimum(y Operand) *Array { return apply(ops.Minimum, x, y) }

// Maximum returns the greater of x and y, or NaN if either is.
func (x *Array) Maximum(y Operand) *Array { return apply(ops.Maximum, x, y) }

// FMin is [Array.Minimum], except that where only one of x and y is NaN it gives the other.
func (x *Array) FMin(y Operand) *Array { return apply(ops.FMin, x, y) }

// FMax is [Array.Maximum], except that where only one of x and y is NaN it gives the other.
func (x *Array) FMax(y Operand) *Array { return apply(ops.FMax, x, y) }

// Clip limits x to the range from lo to hi, either of which may be nil for no
// bound. It is hi where lo exceeds hi, and NaN where any of the three is. For
// integers, a bound that excludes nothing need not fit the type, as 1000 does not fit int8.
func (x *Array) Clip(lo, hi Operand) *Array {
	switch below, above := lo != nil && outOfRange(x, lo) >= 0, hi != nil && outOfRange(x, hi) <= 0; {
	case below && above:
		return apply(ops.Clip, x, lo, hi)
	case below:
		return apply(ops.Clip, x, lo)
	case above:
		return apply(ops.ClipAbove, x, hi)
	}
	return x.Copy()
}

// Pow returns x to the power y. x.Pow(2) is exactly x.Mul(x), and x.Pow(0.5)
// exactly x.Sqrt(). Raising integers to a negative Go integer is an error.
func (x *Array) Pow(y Operand) *Array { return Pow(x, y) }

// Sub returns a - b, where either may be a number.
func Sub(a, b Operand) *Array { return apply(ops.Sub, a, b) }

// Div returns a / b, where either may be a number.
func Div(a, b Operand) *Array { return apply(ops.Div, a, b) }

// FloorDiv returns a / b rounded down, where either may be a number.
func FloorDiv(a, b Operand) *Array { return apply(ops.FloorDiv, a, b) }

// Mod returns the remainder of FloorDiv, where either may be a number.
func Mod(a, b Operand) *Array { return apply(ops.Mod, a, b) }

// Quot returns a / b rounded towards zero, where either may be a number.
func Quot(a, b Operand) *Array { return apply(ops.Quot, a, b) }

// Rem returns the remainder of Quot, where either may be a number.
func Rem(a, b Operand) *Array { return apply(ops.Rem, a, b) }

// Pow returns a to the power b, where either may be a number.
func Pow(a, b Operand) *Array {
	if x, ok := a.(*Array); ok {
		if exponent, ok := dtype.Weak(b); ok {
			return apply(ops.PowBy(x.DType(), exponent), a, b)
		}
	}
	return apply(ops.Pow, a, b)
}

// Neg returns -x.
func (x *Array) Neg() *Array { return apply(ops.Neg, x) }

// Abs returns the magnitude of x, which is real even if x is complex.
func (x *Array) Abs() *Array { return apply(ops.Abs, x) }

// Sign returns -1, 0 or 1 as x is negative, zero or positive, and NaN for NaN.
// For a complex x other than 0 it is x/|x|.
func (x *Array) Sign() *Array { return apply(ops.Sign, x) }

// Square returns x * x.
func (x *Array) Square() *Array { return apply(ops.Square, x) }

// Reciprocal returns 1/x in the type of x. As in NumPy, that is 0 for an integer
// other than ±1; use Div for a float.
func (x *Array) Reciprocal() *Array { return apply(ops.Reciprocal, x) }

// Floor rounds x down.
func (x *Array) Floor() *Array { return apply(ops.Floor, x) }

// Ceil rounds x up.
func (x *Array) Ceil() *Array { return apply(ops.Ceil, x) }

// Trunc rounds x towards zero.
func (x *Array) Trunc() *Array { return apply(ops.Trunc, x) }

// Round rounds x to the nearest whole number, and ties to the even one.
func (x *Array) Round() *Array { return apply(ops.Round, x) }

// RoundTo is [Array.Round] to a number of decimals. With -1 it rounds to tens, with -2 to hundreds, and so on.
// A float that has no more decimals is unchanged. Integers are rounded exactly, and saturate.
func (x *Array) RoundTo(decimals int) *Array { return apply(ops.RoundTo.With(decimals), x) }

// NanToNumConfig holds the values that [Array.NanToNum] puts in. Each is a number,
// or an array that broadcasts with x, and is converted to x's type. Numbers are
// compiled in, so pass an array for a value that changes from call to call.
type NanToNumConfig struct {
	NaN    Operand // nil means 0
	PosInf Operand // nil means the greatest finite value of the type
	NegInf Operand // nil means the least
}

// NanToNum returns x with NaN and the infinities replaced. Integers and bools stay as they are.
func (x *Array) NanToNum(c NanToNumConfig) *Array {
	limits, err := FloatInfoOf(x.DType())
	if err != nil {
		return x.again(ops.NanToNum.Name)
	}
	operands := []Operand{x}
	a := ops.NanToNumAttrs{
		NaN:    setting(&operands, c.NaN, 0),
		PosInf: setting(&operands, c.PosInf, limits.Max),
		NegInf: setting(&operands, c.NegInf, limits.Min),
	}
	return apply(ops.NanToNum.With(a), operands...)
}

// setting returns an option as an attribute: its default if it is nil, and itself if
// it is a number. Anything else is appended to the operands, where apply checks it.
func setting(operands *[]Operand, given Operand, otherwise float64) ops.Setting {
	if given == nil {
		return dtype.Float(otherwise)
	}
	s, isNumber := dtype.Weak(given)
	if !isNumber {
		*operands = append(*operands, given)
	}
	return s
}

// AsType converts x to type t. Integers wrap, and a float becomes an integer by
// truncating and saturating, with NaN as 0. Complex numbers cannot be converted to
// a real type other than Bool: take [Array.Real] first.
func (x *Array) AsType(t DType) *Array { return apply(ops.Cast.With(t), x) }

// Equal returns x == y, as bools.
func (x *Array) Equal(y Operand) *Array { return apply(ops.Equal, x, y) }

// NotEqual returns x != y, as bools.
func (x *Array) NotEqual(y Operand) *Array { return apply(ops.NotEqual, x, y) }

// Less returns x < y, as bools.
func (x *Array) Less(y Operand) *Array { return apply(ops.Less, x, y) }

// LessEqual returns x <= y, as bools.
func (x *Array) LessEqual(y Operand) *Array { return apply(ops.LessEqual, x, y) }

// Greater returns x > y, as bools.
func (x *Array) Greater(y Operand) *Array { return apply(ops.Greater, x, y) }

// GreaterEqual returns x >= y, as bools.
func (x *Array) GreaterEqual(y Operand) *Array { return apply(ops.GreaterEqual, x, y) }

// CloseConfig holds the options of [Array.IsClose]. The zero value gives NumPy's
// defaults. A tolerance is a number, or an array that broadcasts with the operands.
// Numbers are compiled in, so pass an array for one that changes from call to call.
type CloseConfig struct {
	RTol     Operand // the relative tolerance; nil means 1e-5
	ATol     Operand // the absolute tolerance; nil means 1e-8
	EqualNaN bool    // counts two NaNs as close
}

// IsClose reports where |x - y| <= ATol + RTol × |y|. An infinity is close only to
// itself. Integers and bools are compared as float64.
func (x *Array) IsClose(y Operand, c CloseConfig) *Array {
	operands := []Operand{x, y}
	a := ops.CloseAttrs{RTol: setting(&operands, c.RTol, 1e-5), ATol: setting(&operands, c.ATol, 1e-8), EqualNaN: c.EqualNaN}
	return apply(ops.IsClose.With(a), operands...)
}

// AllClose reports whether [Array.IsClose] holds for every element, as a bool with no axes.
func (x *Array) AllClose(y Operand, c CloseConfig) *Array {
	each := x.IsClose(y, c)
	defer each.Free()
	return each.All()
}

// LogicalAnd reports where x and y are both non-zero.
func (x *Array) LogicalAnd(y Operand) *Array { return apply(ops.LogicalAnd, x, y) }

// LogicalOr reports where x or y is non-zero.
func (x *Array) LogicalOr(y Operand) *Array { return apply(ops.LogicalOr, x, y) }

// LogicalXor reports where exactly one of x and y is non-zero.
func (x *Array) LogicalXor(y Operand) *Array { return apply(ops.LogicalXor, x, y) }

// LogicalNot reports where x is zero.
func (x *Array) LogicalNot() *Array { return apply(ops.LogicalNot, x) }

// IsNaN reports where x is NaN.
func (x *Array) IsNaN() *Array { return apply(ops.IsNaN, x) }

// IsInf reports where x is infinite.
func (x *Array) IsInf() *Array { return apply(ops.IsInf, x) }

// IsFinite reports where x is neither infinite nor NaN.
func (x *Array) IsFinite() *Array { return apply(ops.IsFinite, x) }

// And returns x & y, for integers and bools.
func (x *Array) And(y Operand) *Array { return apply(ops.And, x, y) }

// Or returns x | y, for integers and bools.
func (x *Array) Or(y Operand) *Array { return apply(ops.Or, x, y) }

// Xor returns x ^ y, for integers and bools.
func (x *Array) Xor(y Operand) *Array { return apply(ops.Xor, x, y) }

// ShiftLeft returns x << y, which is 0 if y is negative or too large.
func (x *Array) ShiftLeft(y Operand) *Array { return apply(ops.Shl, x, y) }

// ShiftRight returns x >> y, keeping the sign of a signed type.
func (x *Array) ShiftRight(y Operand) *Array { return apply(ops.Shr, x, y) }

// Not inverts a bool, or each bit of an integer.
func (x *Array) Not() *Array { return apply(ops.Not, x) }

// ShiftLeft returns a << b, where either may be a number.
func ShiftLeft(a, b Operand) *Array { return apply(ops.Shl, a, b) }

// ShiftRight returns a >> b, where either may be a number.
func ShiftRight(a, b Operand) *Array { return apply(ops.Shr, a, b) }

// Where returns a where condition is non-zero, and b elsewhere.
func Where(condition, a, b Operand) *Array { return apply(ops.Where, condition, a, b) }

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
