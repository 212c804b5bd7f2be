package weft

import "github.com/weft/weft/internal/front/ops"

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
