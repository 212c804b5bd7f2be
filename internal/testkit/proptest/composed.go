package proptest

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// This file has the meanings of the elementwise ops that no kernel op computes alone.

// eachFloating finds the first float type that holds both operands, which can be
// narrower than the one that holds their common type.
func eachFloating(in []tensor) []weft.DType {
	t := floating(promote(in...))
	if !in[0].weak && !in[1].weak {
		t = holding(weft.Float16, in[0].typ, in[1].typ)
	}
	return []weft.DType{t, t}
}

// near allows ulp steps from v as a t, or one for a half.
func near(v float64, t weft.DType, ulp float64) interval {
	return nearby(dtype.Float(v).To(t), either(dtype.IsHalf(t), 1, uint64(ulp)))
}

func like(x scalar, v float64) scalar { return dtype.Float(v).To(x.Type) }

func logistic(x float64) float64 { return math.Exp(min(x, 0)) / (1 + math.Exp(-math.Abs(x))) }

func rsqrt(x ...scalar) interval   { return near(1/math.Sqrt(x[0].Float()), x[0].Type, 2) }
func sigmoid(x ...scalar) interval { return near(logistic(x[0].Float()), x[0].Type, 7) }
func relu(x ...scalar) interval    { return primitive(kernel.Max)(x[0], like(x[0], 0)) }
func square(x ...scalar) interval  { return primitive(kernel.Mul)(x[0], x[0]) }

func geluTanh(args ...scalar) interval {
	x := max(args[0].Float(), -1000)
	u := math.Sqrt(2/math.Pi) * (x + 0.044715*x*x*x)
	return near(x*logistic(2*u), args[0].Type, 8+either(u < 0, 16*min(-u, 400), 0))
}

func logAddExp(args ...scalar) interval {
	x, y, t := args[0].Float(), args[1].Float(), args[0].Type
	v := max(x, y) + math.Log1p(math.Exp(either(x == y, 0, -math.Abs(x-y))))
	if math.Abs(v) < 1 {
		return around(v, either(t == weft.Float64, 0x1p-50, 0x1p-22), t)
	}
	return near(v, t, 4)
}

func signum(x ...scalar) interval {
	if v := x[0].Float(); v < 0 || v > 0 {
		return only(like(x[0], math.Copysign(1, v)))
	}
	return primitive(kernel.Abs)(x...)
}

func reciprocal(x ...scalar) interval {
	return primitive(either(x[0].Type.IsFloat(), kernel.Div, kernel.Quot))(like(x[0], 1), x[0])
}

func truncatedQuotient(args ...scalar) interval {
	x, y := args[0], args[1]
	if !x.Type.IsFloat() {
		return primitive(kernel.Quot)(x, y)
	}
	q := naive.Apply(kernel.FloorDiv, x.Type, like(x, math.Abs(x.Float())), like(y, math.Abs(y.Float())))
	return only(like(x, math.Copysign(q.Float(), x.Float()/y.Float())))
}

func clip(x ...scalar) interval {
	return primitive(kernel.Min)(naive.Apply(kernel.Max, x[0].Type, x[0], x[1]), x[2])
}

func nextAfter(args ...scalar) interval {
	x, y := args[0].Float(), args[1].Float()
	switch step := nearby(args[0], 1); {
	case math.IsNaN(x), math.IsNaN(y):
		return only(like(args[0], math.NaN()))
	case x == y:
		return only(args[1])
	case x == 0:
		return only(like(args[0], math.Copysign(scalar{Type: args[0].Type, Bits: 1}.Float(), y)))
	default:
		return only(either(x < y, step.hi, step.lo))
	}
}

// withoutNaN applies f to x with 0 for each NaN, whose sign and payload are the
// device's to choose.
func withoutNaN(f func(*weft.Array) *weft.Array) func(*weft.Array) *weft.Array {
	return func(x *weft.Array) *weft.Array {
		nan := x.IsNaN()
		defer nan.Free()
		plain := weft.Where(nan, false, x)
		defer plain.Free()
		return f(plain)
	}
}

func copySignOf(x weft.Operand, y *weft.Array) *weft.Array {
	return withoutNaN(func(y *weft.Array) *weft.Array { return weft.CopySign(x, y) })(y)
}

func signBit(v float64) bool { return math.Signbit(v) && !math.IsNaN(v) }

func copySign(x ...scalar) interval {
	return only(like(x[0], math.Copysign(x[0].Float(), either(signBit(x[1].Float()), -1.0, 1))))
}

func bitcastToUnsigned(x *weft.Array) *weft.Array {
	return x.Bitcast(dtype.Unsigned(x.DType().Size()))
}

func unsignedBits(x ...scalar) interval {
	return only(scalar{Type: dtype.Unsigned(x[0].Type.Size()), Bits: either(isNaN(x[0]), 0, x[0].Bits)})
}
