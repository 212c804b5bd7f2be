package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// primitive defines the operation that is op on promoted, broadcast operands.
func primitive(op kernel.Op, scalars scalarRule, resultType typeRule) Op {
	return define(op.String(), scalars, func(b builder, in []node) node {
		return b.elementwise(op, b.castAll(resultType(commonType(in...)), in...)...)
	})
}

// rounding defines an operation that leaves integers as they are.
func rounding(op kernel.Op) Op {
	return define(op.String(), weakPromoted, func(b builder, in []node) node {
		switch x := in[0]; {
		case dtype.IsInexact(x.Type):
			return b.byParts(x, func(x node) node { return b.Map(op, x) })
		case x.Type == dtype.Bool && op == kernel.Round: // as NumPy does
			return b.Cast(x, dtype.Float16)
		default:
			return x
		}
	})
}

// Arithmetic and functions of each element.
var (
	Add      = primitive(kernel.Add, weakPromoted, anyType)
	Sub      = primitive(kernel.Sub, weakPromoted, notBool)
	Mul      = primitive(kernel.Mul, weakPromoted, anyType)
	Div      = primitive(kernel.Div, weakFloat, divisionType)
	FloorDiv = primitive(kernel.FloorDiv, weakPromoted, boolAsInt8)
	Mod      = primitive(kernel.Mod, weakPromoted, boolAsInt8)
	Pow      = primitive(kernel.Pow, weakPromoted, boolAsInt8)
	Neg      = primitive(kernel.Neg, weakPromoted, notBool)
	Abs      = define("abs", weakPromoted, func(b builder, in []node) node { return b.abs(in[0]) })
	Minimum  = primitive(kernel.Min, weakPromoted, anyType)
	Maximum  = primitive(kernel.Max, weakPromoted, anyType)

	Floor = rounding(kernel.Floor)
	Ceil  = rounding(kernel.Ceil)
	Trunc = rounding(kernel.Trunc)
	Round = rounding(kernel.Round)

	Sqrt = primitive(kernel.Sqrt, weakPromoted, dtype.ToFloat)
	Exp  = primitive(kernel.Exp, weakPromoted, dtype.ToFloat)
	Log  = primitive(kernel.Log, weakPromoted, dtype.ToFloat)
	Tanh = primitive(kernel.Tanh, weakPromoted, dtype.ToFloat)
	Erf  = primitive(kernel.Erf, weakPromoted, dtype.ToFloat)

	And = primitive(kernel.And, weakPromoted, notFloat)
	Or  = primitive(kernel.Or, weakPromoted, notFloat)
	Xor = primitive(kernel.Xor, weakPromoted, notFloat)
	Not = primitive(kernel.Not, weakPromoted, notFloat)
	Shl = primitive(kernel.Shl, weakPromoted, shiftType)
	Shr = primitive(kernel.Shr, weakPromoted, shiftType)
)

// Cast converts its operand to a type.
var Cast = defineWith("astype", weakOwn, func(b builder, in []node, to dtype.DType) node {
	return b.Cast(in[0], validType(to))
})

// PowBy returns the operation that raises an array of type t to the weak scalar
// exponent, which it takes as its second operand. Common
// exponents have forms that are cheaper than Pow.
func PowBy(t dtype.DType, exponent dtype.Scalar) Op {
	switch e := exponent.Float(); {
	case exponent.Type.IsComplex():
	case e == 0.5:
		return powHalf
	case e == -1 || e == 0 || e == 1 || e == 2 || e == 3 || e == 4:
		return powWhole.With(int(e))
	case e < 0 && !dtype.IsInexact(dtype.PromoteWeak(t, exponent)):
		return powWhole.With(-1)
	}
	return Pow
}

var powHalf = define("pow", weakPromoted, func(b builder, in []node) node {
	return b.Map(kernel.Sqrt, b.Cast(in[0], commonType(in...)))
})

var powWhole = defineWith("pow", weakPromoted, func(b builder, in []node, exponent int) node {
	t := boolAsInt8(commonType(in...))
	x := b.Cast(b.Cast(in[0], t), computeType(t))
	square := func() node { return b.Map(kernel.Mul, x, x) }
	switch exponent {
	case -1:
		if !dtype.IsInexact(t) {
			refuse(fault.Argument, "integers cannot be raised to a negative power; cast them to a float type")
		}
		x = b.Map(kernel.Div, b.constLike(x, 1), x)
	case 0:
		x = b.Broadcast(b.constLike(x, 1), x.Shape)
	case 2:
		x = square()
	case 3:
		x = b.Map(kernel.Mul, square(), x)
	case 4:
		x = b.Map(kernel.Mul, square(), square())
	}
	return b.Cast(x, t)
})

// StopGradient returns its operand, with a derivative of zero.
var StopGradient = define("stop_gradient", weakOwn, func(b builder, in []node) node { return b.Stop(in[0]) })

// Operations that take a few primitives, on integers as well as floats.
var (
	Square = define("square", weakPromoted, func(b builder, in []node) node {
		x := b.Cast(in[0], boolAsInt8(in[0].Type))
		return b.Map(kernel.Mul, x, x)
	})

	Reciprocal = define("reciprocal", weakPromoted, func(b builder, in []node) node {
		x := b.Cast(in[0], boolAsInt8(in[0].Type))
		if dtype.IsInexact(x.Type) {
			return b.Map(kernel.Div, b.constLike(x, 1), x)
		}
		return b.Map(kernel.Select, b.Map(kernel.Eq, b.Map(kernel.Abs, x), b.constLike(x, 1)), x, b.constLike(x, 0))
	})

	Sign = define("sign", weakPromoted, func(b builder, in []node) node {
		x := in[0]
		if x.Type.IsComplex() {
			return b.direction(x)
		}
		if !notBool(x.Type).IsFloat() { // -1 is 0 as an unsigned constant
			return b.withConst(kernel.Min, b.withConst(kernel.Max, x, -1), 1)
		}
		sign := b.Map(kernel.Select, b.withConst(kernel.Lt, x, 0), b.constLike(x, -1), b.Map(kernel.Abs, x))
		return b.Deriving(b.Map(kernel.Select, b.Map(kernel.Lt, b.constLike(x, 0), x), b.constLike(x, 1), sign), graph.Flat)
	})

	// Quot is the quotient that goes with Rem. For floats, Trunc(x/y) would be one too
	// large where x/y rounds up to a whole number, as 1/0.1 does.
	Quot = define(kernel.Quot.String(), weakPromoted, func(b builder, in []node) node {
		in = b.castAll(boolAsInt8(commonType(in...)), in...)
		x, y := in[0], in[1]
		if !x.Type.IsFloat() {
			return b.elementwise(kernel.Quot, x, y)
		}
		return b.flipSign(b.flipSign(b.elementwise(kernel.FloorDiv, b.Map(kernel.Abs, x), b.Map(kernel.Abs, y)), x), y)
	})

	Rem = primitive(kernel.Rem, weakPromoted, boolAsInt8)
)

// Clip limits its first operand from below by the second, and from above by the
// third if there is one. ClipAbove limits it only from above, by the second.
var (
	Clip      = clip(kernel.Max, kernel.Min)
	ClipAbove = clip(kernel.Min)
)

func clip(limits ...kernel.Op) Op {
	return define("clip", weakPromoted, func(b builder, in []node) node {
		in = b.broadcastAll(b.castAll(commonType(in...), in...)...)
		x := in[0]
		for i, bound := range in[1:] {
			x = b.Map(limits[i], x, bound)
		}
		return x
	})
}
