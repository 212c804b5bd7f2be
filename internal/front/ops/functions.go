package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// Functions of floats that a kernel has an op for.
var (
	Asin   = function(kernel.Asin)
	Acos   = function(kernel.Acos)
	Atan   = function(kernel.Atan)
	Atan2  = function(kernel.Atan2)
	Sinh   = function(kernel.Sinh)
	Cosh   = function(kernel.Cosh)
	Asinh  = function(kernel.Asinh)
	Acosh  = function(kernel.Acosh)
	Atanh  = function(kernel.Atanh)
	Exp2   = function(kernel.Exp2)
	Expm1  = function(kernel.Expm1)
	Log2   = function(kernel.Log2)
	Log10  = function(kernel.Log10)
	Log1p  = function(kernel.Log1p)
	Cbrt   = function(kernel.Cbrt)
	Hypot  = function(kernel.Hypot)
	Erfc   = function(kernel.Erfc)
	Erfinv = function(kernel.Erfinv)
)

// Functions of floats that are composed of others.
var (
	Rsqrt = formula("rsqrt", func(b builder, in []node) node {
		return b.Map(kernel.Div, b.number(in[0], 1), b.Map(kernel.Sqrt, in[0]))
	})

	LogAddExp = formula("logaddexp", func(b builder, in []node) node {
		in = b.align(in...)
		x, y := in[0], in[1]
		gap := b.Map(kernel.Abs, b.do(kernel.Sub, x, y))
		gap = b.Map(kernel.Select, b.do(kernel.Eq, x, y), b.number(x, 0), gap) // for equal infinities
		sum := b.Map(kernel.Add, b.do(kernel.Max, x, y), b.Map(kernel.Log1p, b.Map(kernel.Exp, b.Map(kernel.Neg, gap))))
		return b.Deriving(sum, graph.LogAddExp, x, y)
	})
)

// function defines the operation that is op on floats.
func function(op kernel.Op) Op {
	return define(op.String(), promoted, func(b builder, in []node) node { return b.do(op, b.floats(in)...) })
}

// formula defines an operation on floats, which f computes in their working type.
func formula(name string, f func(b builder, in []node) node) Op {
	return define(name, promoted, func(b builder, in []node) node {
		in = b.floats(in)
		t := in[0].Type
		return b.Cast(f(b, b.as(working(t), in...)), t)
	})
}

// floats casts the nodes to the narrowest float type that holds each of them.
// For int8 and uint8 that is float16, though they promote to int16.
func (b builder) floats(in []node) []node {
	t := dtype.ToFloat(common(in...))
	if first, last := in[0].Type, in[len(in)-1].Type; !first.IsFloat() && !last.IsFloat() {
		t = dtype.Promote(dtype.ToFloat(first), dtype.ToFloat(last))
	}
	return b.as(t, in...)
}

// with applies op to x and the constant v.
func (b builder) with(op kernel.Op, x node, v float64) node { return b.Map(op, x, b.number(x, v)) }
