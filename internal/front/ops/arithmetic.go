package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// typing gives the type in which an operation computes, from the one that its
// operands promote to. It refuses those that the operation is not defined for.
type typing func(t dtype.DType) dtype.DType

func anyType(t dtype.DType) dtype.DType { return t }

func numbers(t dtype.DType) dtype.DType {
	if t == dtype.Bool {
		refuse(fault.DType, "not defined for bool; use a logical op or cast it")
	}
	return t
}

func boolAsInt8(t dtype.DType) dtype.DType { return max(t, dtype.Int8) }

func quotient(t dtype.DType) dtype.DType {
	if t.IsFloat() {
		return t
	}
	return dtype.Float64
}

func bitwise(t dtype.DType) dtype.DType {
	if t.IsFloat() {
		refuse(fault.DType, "not defined for %v, only for integers and bool", t)
	}
	return t
}

func shifted(t dtype.DType) dtype.DType { return boolAsInt8(bitwise(t)) }

// primitive defines the operation that is op on promoted, broadcast operands.
func primitive(op kernel.Op, scalars scalarRule, typed typing) Op {
	return define(op.String(), scalars, func(b builder, in []node) node {
		return b.do(op, b.as(typed(common(in...)), in...)...)
	})
}

// rounding defines an operation that leaves integers as they are.
func rounding(op kernel.Op) Op {
	return define(op.String(), promoted, func(b builder, in []node) node {
		switch x := in[0]; {
		case x.Type.IsFloat():
			return b.Map(op, x)
		case x.Type == dtype.Bool && op == kernel.Round: // as NumPy does
			return b.Cast(x, dtype.Float16)
		default:
			return x
		}
	})
}

// Arithmetic and functions of each element.
var (
	Add      = primitive(kernel.Add, promoted, anyType)
	Sub      = primitive(kernel.Sub, promoted, numbers)
	Mul      = primitive(kernel.Mul, promoted, anyType)
	Div      = primitive(kernel.Div, floating, quotient)
	FloorDiv = primitive(kernel.FloorDiv, promoted, boolAsInt8)
	Mod      = primitive(kernel.Mod, promoted, boolAsInt8)
	Pow      = primitive(kernel.Pow, promoted, boolAsInt8)
	Neg      = primitive(kernel.Neg, promoted, numbers)
	Abs      = primitive(kernel.Abs, promoted, anyType)
	Minimum  = primitive(kernel.Min, promoted, anyType)
	Maximum  = primitive(kernel.Max, promoted, anyType)

	Floor = rounding(kernel.Floor)
	Ceil  = rounding(kernel.Ceil)
	Trunc = rounding(kernel.Trunc)
	Round = rounding(kernel.Round)

	Sqrt = primitive(kernel.Sqrt, promoted, dtype.ToFloat)
	Exp  = primitive(kernel.Exp, promoted, dtype.ToFloat)
	Log  = primitive(kernel.Log, promoted, dtype.ToFloat)
	Tanh = primitive(kernel.Tanh, promoted, dtype.ToFloat)
	Erf  = primitive(kernel.Erf, promoted, dtype.ToFloat)

	And = primitive(kernel.And, promoted, bitwise)
	Or  = primitive(kernel.Or, promoted, bitwise)
	Xor = primitive(kernel.Xor, promoted, bitwise)
	Not = primitive(kernel.Not, promoted, bitwise)
	Shl = primitive(kernel.Shl, promoted, shifted)
	Shr = primitive(kernel.Shr, promoted, shifted)
)

// Cast converts its operand to a type.
var Cast = defineWith("astype", exact, func(b builder, in []node, to dtype.DType) node {
	return b.Cast(in[0], validType(to))
})

func validType(t dtype.DType) dtype.DType {
	check(dtype.Check(t))
	return t
}

// PowBy returns the operation that raises an array of type t to the weak scalar
// exponent, which it takes as its second operand. Common
// exponents have forms that are cheaper than Pow.
func PowBy(t dtype.DType, exponent dtype.Scalar) Op {
	switch e := exponent.Float(); {
	case e == 0.5:
		return powHalf
	case e == -1 || e == 0 || e == 1 || e == 2 || e == 3 || e == 4:
		return powWhole.With(int(e))
	case e < 0 && !dtype.PromoteWeak(t, exponent).IsFloat():
		return powWhole.With(-1)
	}
	return Pow
}

var powHalf = define("pow", promoted, func(b builder, in []node) node {
	return b.Map(kernel.Sqrt, b.Cast(in[0], common(in...)))
})

var powWhole = defineWith("pow", promoted, func(b builder, in []node, exponent int) node {
	t := boolAsInt8(common(in...))
	x := b.Cast(b.Cast(in[0], t), working(t))
	square := func() node { return b.Map(kernel.Mul, x, x) }
	switch exponent {
	case -1:
		if !t.IsFloat() {
			refuse(fault.Argument, "integers cannot be raised to a negative power; cast them to a float type")
		}
		x = b.Map(kernel.Div, b.number(x, 1), x)
	case 0:
		x = b.Broadcast(b.number(x, 1), x.Shape)
	case 2:
		x = square()
	case 3:
		x = b.Map(kernel.Mul, square(), x)
	case 4:
		x = b.Map(kernel.Mul, square(), square())
	}
	return b.Cast(x, t)
})

// StopGradient gives its operand, which no gradient then reaches.
var StopGradient = define("stop_gradient", exact, func(b builder, in []node) node { return b.Stop(in[0]) })
