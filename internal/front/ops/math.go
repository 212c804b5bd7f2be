package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// Functions of floats that a kernel has an op for.
var (
	Asin   = floatPrimitive(kernel.Asin)
	Acos   = floatPrimitive(kernel.Acos)
	Atan   = floatPrimitive(kernel.Atan)
	Atan2  = floatPrimitive(kernel.Atan2)
	Sinh   = floatPrimitive(kernel.Sinh)
	Cosh   = floatPrimitive(kernel.Cosh)
	Asinh  = floatPrimitive(kernel.Asinh)
	Acosh  = floatPrimitive(kernel.Acosh)
	Atanh  = floatPrimitive(kernel.Atanh)
	Exp2   = floatPrimitive(kernel.Exp2)
	Expm1  = floatPrimitive(kernel.Expm1)
	Log2   = floatPrimitive(kernel.Log2)
	Log10  = floatPrimitive(kernel.Log10)
	Log1p  = floatPrimitive(kernel.Log1p)
	Cbrt   = floatPrimitive(kernel.Cbrt)
	Hypot  = floatPrimitive(kernel.Hypot)
	Erfc   = floatPrimitive(kernel.Erfc)
	Erfinv = floatPrimitive(kernel.Erfinv)
)

// Functions of floats that are composed of others.
var (
	Rsqrt = floatFormula("rsqrt", func(b builder, in []node) node {
		return b.Map(kernel.Div, b.constLike(in[0], 1), b.Map(kernel.Sqrt, in[0]))
	})

	LogAddExp = floatFormula("logaddexp", func(b builder, in []node) node {
		in = b.broadcastAll(in...)
		x, y := in[0], in[1]
		gap := b.Map(kernel.Abs, b.elementwise(kernel.Sub, x, y))
		gap = b.Map(kernel.Select, b.elementwise(kernel.Eq, x, y), b.constLike(x, 0), gap) // for equal infinities
		sum := b.Map(kernel.Add, b.elementwise(kernel.Max, x, y), b.Map(kernel.Log1p, b.Map(kernel.Exp, b.Map(kernel.Neg, gap))))
		return b.Deriving(sum, graph.LogAddExp, x, y)
	})
)

// floatPrimitive defines the operation that is op on floats.
func floatPrimitive(op kernel.Op) Op {
	return define(op.String(), weakPromoted, func(b builder, in []node) node { return b.elementwise(op, b.castToFloat(in)...) })
}

// floatFormula defines an operation on floats, which f computes in their computeType.
func floatFormula(name string, f func(b builder, in []node) node) Op {
	return define(name, weakPromoted, func(b builder, in []node) node {
		in = b.castToFloat(in)
		t := in[0].Type
		return b.Cast(f(b, b.castAll(computeType(t), in...)), t)
	})
}

// The functions of an angle in radians.
var (
	Sin = primitive(kernel.Sin, weakPromoted, dtype.ToFloat)
	Cos = primitive(kernel.Cos, weakPromoted, dtype.ToFloat)
	Tan = primitive(kernel.Tan, weakPromoted, dtype.ToFloat)
)

// The activation functions of neural networks.
var (
	ReLU = define("relu", weakPromoted, func(b builder, in []node) node {
		return b.Deriving(b.withConst(kernel.Max, in[0], 0), graph.ReLU, in[0])
	})

	Sigmoid = floatFormula("sigmoid", func(b builder, in []node) node { return b.sigmoid(in[0]) })

	GELU = floatPrimitive(kernel.GELU)

	// GELUTanh uses (1 + tanh u)/2 = sigmoid(2u), which does not cancel for u < 0.
	GELUTanh = floatFormula("gelu_tanh", func(b builder, in []node) node {
		const slope = 2 * math.Sqrt2 / math.SqrtPi
		x := b.withConst(kernel.Max, in[0], -100) // the sigmoid is already 0 there, and -Inf times 0 would be NaN
		// At 100 it is 1. Stopping there keeps the cube finite, which the gradient multiplies by 0.
		near := b.Deriving(b.withConst(kernel.Min, x, 100), graph.Same, in[0])
		gain := b.withConst(kernel.Add, b.withConst(kernel.Mul, b.Map(kernel.Mul, near, near), 0.044715*slope), slope)
		u := b.Map(kernel.Mul, near, gain)
		return b.Deriving(b.Map(kernel.Mul, x, b.sigmoid(u)), graph.Gated, in[0], u, near)
	})
)

// sigmoid takes the exponential of -|x|, which cannot overflow.
func (b builder) sigmoid(x node) node {
	e := b.Map(kernel.Exp, b.Map(kernel.Neg, b.Map(kernel.Abs, x)))
	above := b.Map(kernel.Select, b.withConst(kernel.Lt, x, 0), e, b.constLike(x, 1))
	return b.Deriving(b.Map(kernel.Div, above, b.withConst(kernel.Add, e, 1)), graph.Sigmoid, x)
}
