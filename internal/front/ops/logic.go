package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Comparisons and logic, which give Bool.
var (
	Equal        = comparison("equal", kernel.Eq, 0, 1)
	NotEqual     = comparison("not_equal", kernel.Ne, 0, 1)
	Less         = comparison("less", kernel.Lt, 0, 1)
	LessEqual    = comparison("less_equal", kernel.Le, 0, 1)
	Greater      = comparison("greater", kernel.Lt, 1, 0)
	GreaterEqual = comparison("greater_equal", kernel.Le, 1, 0)

	LogicalAnd = logical("logical_and", kernel.And)
	LogicalOr  = logical("logical_or", kernel.Or)
	LogicalXor = logical("logical_xor", kernel.Xor)
	LogicalNot = logical("logical_not", kernel.Not)

	IsNaN    = classify("isnan", kernel.Or, func(b builder, x node) node { return b.Map(kernel.Ne, x, x) })
	IsInf    = classify("isinf", kernel.Or, func(b builder, x node) node { return b.compareToInfinity(kernel.Eq, x) })
	IsFinite = classify("isfinite", kernel.And, func(b builder, x node) node { return b.compareToInfinity(kernel.Lt, x) })
)

// Where takes its second operand where the first is true, and else its third.
var Where = define("where", weakBranches, func(b builder, in []node) node {
	values := b.castAll(commonType(in[1:]...), in[1:]...)
	return b.elementwise(kernel.Select, b.Cast(in[0], dtype.Bool), values[0], values[1])
})

// CloseAttrs is the attributes of IsClose.
type CloseAttrs struct {
	RTol, ATol Setting
	EqualNaN   bool // counts two NaNs as close
}

// IsClose tells where |x - y| <= ATol + RTol × |y|, for its first two operands x and y.
// An infinity is close only to itself.
var IsClose = defineWith("isclose", weakFloat, func(b builder, in []node, a CloseAttrs) node {
	t, tolerances := divisionType(commonType(in[:2]...)), settings(in[2:], a.RTol, a.ATol)
	x, y := b.asType(in[0], t), b.asType(in[1], t)
	within := func(x, y node, atol any) node {
		return b.step(LessEqual, b.step(Abs, b.step(Sub, x, y)), b.step(Add, b.step(Mul, b.step(Abs, y), tolerances[0]), atol))
	}
	near := within(x, y, tolerances[1])
	if a.RTol == (Setting{}) || a.RTol.Float() > 1 { // both sides can overflow, but half of the difference cannot
		halved := within(b.step(Mul, x, 0.5), b.step(Mul, y, 0.5), b.step(Mul, tolerances[1], b.Real(b.constLike(x, 0.5))))
		near = b.step(Where, b.step(IsInf, b.step(Sub, x, y)), b.step(And, halved, b.step(IsFinite, x)), near)
	}
	near = b.step(And, near, b.step(IsFinite, y))
	same := b.step(Equal, x, y)
	if a.EqualNaN {
		same = b.step(Or, same, b.step(And, b.step(IsNaN, x), b.step(IsNaN, y)))
	}
	return b.step(Or, near, same)
})

func comparison(name string, op kernel.Op, left, right int) Op {
	return define(name, weakCompared, func(b builder, in []node) node { return b.compare(op, in[left], in[right]) })
}

// compare applies a comparison to promoted operands. A signed integer and a uint64
// would promote to float64 and lose bits, so for those it tests the sign and then
// compares them as uint64.
func (b builder) compare(op kernel.Op, x, y node) node {
	t := commonType(x, y)
	if !t.IsFloat() || x.Type.IsFloat() || y.Type.IsFloat() {
		return b.elementwise(op, b.castAll(t, x, y)...)
	}
	signed, ifNegative := x, op != kernel.Eq
	if y.Type.IsSigned() {
		signed, ifNegative = y, op == kernel.Ne
	}
	unsigned := b.elementwise(op, b.castAll(dtype.Uint64, x, y)...)
	negative := b.Map(kernel.Lt, signed, b.constLike(signed, 0))
	return b.elementwise(kernel.Select, negative, b.Const(dtype.Truth(ifNegative)), unsigned)
}

func logical(name string, op kernel.Op) Op {
	return define(name, weakOwn, func(b builder, in []node) node { return b.elementwise(op, b.castAll(dtype.Bool, in...)...) })
}

// classify defines a test of floats. Join says whether a complex number needs one part to pass, or both. Only the second kind of test holds for integers.
func classify(name string, join kernel.Op, test func(b builder, x node) node) Op {
	return define(name, weakPromoted, func(b builder, in []node) node {
		switch x := in[0]; {
		case x.Type.IsComplex():
			return b.Map(join, test(b, b.Real(x)), test(b, b.Imag(x)))
		case x.Type.IsFloat():
			return test(b, x)
		default:
			return b.full(dtype.Truth(join == kernel.And), x.Shape)
		}
	})
}

// compareToInfinity compares the magnitude of x with infinity.
func (b builder) compareToInfinity(op kernel.Op, x node) node {
	return b.Map(op, b.Map(kernel.Abs, x), b.constLike(x, math.Inf(1)))
}
