// Package naive is the reference evaluator. It takes a kernel and its buffers, or one
// op and its operands, and computes the results in the plainest way, one scalar at a
// time. Tests compare the drivers with it, so it shares no code with them and imports
// only dtype and kernel. Outside tests, it checks the identity of a custom reduction.
//
// It evaluates kernels before expansion, with package math for the functions of floats.
package naive

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// functions are the ops whose results a driver only approximates.
var functions = map[kernel.Op]func(x float64) float64{
	kernel.Exp: exp, kernel.Log: log, kernel.Tanh: math.Tanh, kernel.Erf: math.Erf,
	kernel.Sin: sin, kernel.Cos: cos, kernel.Tan: tan,
	kernel.Exp2: math.Exp2, kernel.Expm1: expm1, kernel.Log2: log2, kernel.Log10: log10, kernel.Log1p: math.Log1p,
	kernel.Asin: asin, kernel.Acos: acos, kernel.Atan: math.Atan, kernel.Sinh: sinh, kernel.Cosh: cosh,
	kernel.Asinh: math.Asinh, kernel.Acosh: math.Acosh, kernel.Atanh: math.Atanh, kernel.Cbrt: math.Cbrt,
	kernel.Erfc: math.Erfc, kernel.Erfinv: erfinv, kernel.GELU: gelu,
}

// On amd64, math.Exp overflows too early, and math.Log and math.Pow are far off for a
// subnormal. These functions first scale such operands into a safe range.

func exp(x float64) float64 {
	if x > 700 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

func log(x float64) float64 {
	if isSubnormal(x) {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

func pow(x, y float64) float64 {
	if isSubnormal(x) {
		return math.Pow(x*0x1p64, y) * math.Pow(0x1p-64, y)
	}
	return math.Pow(x, y)
}

func isSubnormal(x float64) bool { return x != 0 && math.Abs(x) < 0x1p-1022 }

// Apply returns op of args as a value of type t.
func Apply(op kernel.Op, t dtype.DType, args ...dtype.Scalar) dtype.Scalar {
	x, y := args[0], args[min(1, len(args)-1)]
	switch {
	case op == kernel.Select || op == kernel.Rarely:
		return choose(x.Bits != 0, y, args[2])
	case op == kernel.Cast || op == kernel.Convert:
		return x.To(t)
	case op == kernel.Bitcast:
		return dtype.Scalar{Type: t, Bits: x.Bits}
	case op.Compares() && x.Type.IsFloat():
		return compare(op, x.Float(), y.Float())
	case op.Compares() && x.Type.IsSigned():
		return compare(op, x.Int(), y.Int())
	case op.Compares():
		return compare(op, x.Bits, y.Bits)
	case t == dtype.Bool:
		return dtype.Truth(choose(op == kernel.Not, x.Bits^1, integer(op, x.Bits, y.Bits)) != 0)
	case t.IsSigned():
		return dtype.Int(integer(op, x.Int(), y.Int())).To(t)
	case t.IsUnsigned():
		return dtype.Int(int64(integer(op, x.Bits, y.Bits))).To(t)
	case op == kernel.MulAdd:
		return dtype.Float(math.FMA(x.Float(), y.Float(), args[2].Float())).To(t)
	case t == dtype.Float64:
		return dtype.Float(float(op, x.Float(), y.Float()))
	}
	return dtype.Float(float64(float(op, float32(x.Float()), float32(y.Float())))).To(t)
}

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

func compare[T int64 | uint64 | float64](op kernel.Op, x, y T) dtype.Scalar {
	return dtype.Truth(op == kernel.Eq && x == y || op == kernel.Ne && x != y || op == kernel.Lt && x < y || op == kernel.Le && x <= y)
}

func integer[T int64 | uint64](op kernel.Op, x, y T) T {
	switch op {
	case kernel.Add:
		return x + y
	case kernel.Sub:
		return x - y
	case kernel.Mul:
		return x * y
	case kernel.Neg:
		return -x
	case kernel.Abs:
		return choose(x < 0, -x, x)
	case kernel.Min:
		return min(x, y)
	case kernel.Max:
		return max(x, y)
	case kernel.And:
		return x & y
	case kernel.Or:
		return x | y
	case kernel.Xor:
		return x ^ y
	case kernel.Not:
		return ^x
	case kernel.Shl:
		return x << uint64(y)
	case kernel.Shr:
		return x >> uint64(y)
	case kernel.Pow:
		if y < 0 && x != 1 && x+1 != 0 {
			return 0
		}
		power := T(1)
		for n := uint64(y); n != 0; n, x = n>>1, x*x {
			power *= choose(n&1 != 0, x, 1)
		}
		return power
	case kernel.Quot, kernel.Rem, kernel.FloorDiv, kernel.Mod:
		if y == 0 {
			return 0
		}
		q, r := x/y, x%y
		if (op == kernel.FloorDiv || op == kernel.Mod) && r != 0 && (r < 0) != (y < 0) {
			q, r = q-1, r+y
		}
		return choose(op == kernel.Quot || op == kernel.FloorDiv, q, r)
	}
	panic("naive: no integer " + op.String())
}

func float[T float32 | float64](op kernel.Op, x, y T) T {
	wide := float64(x)
	switch op {
	case kernel.Add:
		return x + y
	case kernel.Sub:
		return x - y
	case kernel.Mul:
		return x * y
	case kernel.Div:
		return x / y
	case kernel.Neg:
		return -x
	case kernel.Abs:
		return T(math.Abs(wide))
	case kernel.Min:
		return choose(x <= y || math.IsNaN(wide), x, y)
	case kernel.Max:
		return choose(x >= y || math.IsNaN(wide), x, y)
	case kernel.Sqrt:
		return T(math.Sqrt(wide))
	case kernel.Floor:
		return T(math.Floor(wide))
	case kernel.Ceil:
		return T(math.Ceil(wide))
	case kernel.Trunc:
		return T(math.Trunc(wide))
	case kernel.Round:
		return T(math.RoundToEven(wide))
	case kernel.Pow:
		return T(pow(wide, float64(y)))
	case kernel.Atan2:
		return T(math.Copysign(math.Atan2(wide, float64(y)), wide)) // math.Atan2 loses the sign if the quotient underflows
	case kernel.Hypot:
		return T(math.Hypot(wide, float64(y)))
	case kernel.Rem:
		return T(math.Mod(wide, float64(y)))
	case kernel.FloorDiv, kernel.Mod:
		q, r := divmod(x, y)
		return choose(op == kernel.Mod, r, q)
	}
	return T(functions[op](wide))
}

// divmod follows Python's rule for floats.
func divmod[T float32 | float64](x, y T) (q, r T) {
	r = float(kernel.Rem, x, y)
	if y == 0 {
		return x / y, r
	}
	q = (x - r) / y
	if r == 0 {
		r = T(math.Copysign(0, float64(y)))
	} else if (r < 0) != (y < 0) {
		q, r = q-1, r+y
	}
	if q == 0 {
		return T(math.Copysign(0, float64(x/y))), r
	}
	whole := T(math.Floor(float64(q)))
	return choose(q-whole > 0.5, whole+1, whole), r
}
