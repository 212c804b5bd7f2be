package expand

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// evaluate returns the result of a core op whose operands are all constants, if
// it is sure to be what a device would compute.
func evaluate(op kernel.Op, t dtype.DType, args []expr) (result dtype.Scalar, ok bool) {
	var known [3]dtype.Scalar
	for i, arg := range args {
		if known[i], ok = arg.constant(); !ok {
			return result, false
		}
	}
	switch x, y := known[0], known[1]; {
	case op == kernel.Bitcast:
		return dtype.Scalar{Type: t, Bits: x.Bits}, true
	case op == kernel.Convert:
		return x.To(t), true
	case op == kernel.FromHalf:
		return dtype.Scalar{Type: dtype.Float16, Bits: x.Bits & 0xffff}.To(t), true
	case op == kernel.ToHalf:
		return dtype.Scalar{Type: t, Bits: x.To(dtype.Float16).Bits}, true
	case op.Compares() && x.Type.IsFloat():
		return compare(op, x.Float(), y.Float()), true
	case op.Compares() && x.Type.IsSigned():
		return compare(op, x.Int(), y.Int()), true
	case op.Compares():
		return compare(op, x.Bits, y.Bits), true
	case t.IsFloat():
		// For these ops, a float64 rounded again is the right float32.
		v, ok := evaluateFloat(op, x.Float(), y.Float())
		return dtype.Float(v).To(t), ok && !math.IsNaN(v) // devices differ in the NaN they make
	case t.IsSigned():
		v, ok := evaluateInteger(op, x.Int(), y.Int())
		return dtype.Int(v).To(t), ok
	default:
		v, ok := evaluateInteger(op, x.Bits, y.Bits)
		return dtype.Int(int64(v)).To(t), ok
	}
}

func compare[T cmp.Ordered](op kernel.Op, x, y T) dtype.Scalar {
	switch op {
	case kernel.Eq:
		return dtype.Truth(x == y)
	case kernel.Ne:
		return dtype.Truth(x != y)
	case kernel.Lt:
		return dtype.Truth(x < y)
	}
	return dtype.Truth(x <= y)
}

func evaluateFloat(op kernel.Op, x, y float64) (float64, bool) {
	switch op {
	case kernel.Add:
		return x + y, true
	case kernel.Sub:
		return x - y, true
	case kernel.Mul:
		return x * y, true
	case kernel.Div:
		return x / y, true
	case kernel.Sqrt:
		return math.Sqrt(x), true
	case kernel.Trunc:
		return math.Trunc(x), true
	}
	return 0, false
}

func evaluateInteger[T int64 | uint64](op kernel.Op, x, y T) (T, bool) {
	switch op {
	case kernel.Add:
		return x + y, true
	case kernel.Sub:
		return x - y, true
	case kernel.Mul:
		return x * y, true
	case kernel.And:
		return x & y, true
	case kernel.Or:
		return x | y, true
	case kernel.Xor:
		return x ^ y, true
	case kernel.Not: // of a Bool
		return x ^ 1, true
	case kernel.Shl:
		return x << y, true
	case kernel.Shr:
		return x >> y, true
	case kernel.Min:
		return min(x, y), true
	case kernel.Max:
		return max(x, y), true
	}
	return 0, false
}

// simplify returns a cheaper expr with the same bits as op of args, if it knows one.
// It never changes float arithmetic.
func simplify(op kernel.Op, t dtype.DType, args []expr) (expr, bool) {
	switch x := args[0]; op {
	case kernel.Bitcast, kernel.Convert:
		if x.dtype() == t {
			return x, true
		}
		if op == kernel.Bitcast && x.instr().Op == kernel.Bitcast {
			return x.arg(0).as(t), true
		}
	case kernel.Select, kernel.Rarely:
		if c, ok := x.constant(); ok && c.Bits != 0 {
			return args[1], true
		} else if ok {
			return args[2], true
		}
	case kernel.Add, kernel.Mul, kernel.And, kernel.Or, kernel.Xor:
		if _, ok := x.constant(); ok {
			return simplifyInteger(op, args[1], x)
		}
		return simplifyInteger(op, x, args[1])
	case kernel.Sub, kernel.Shl, kernel.Shr:
		return simplifyInteger(op, x, args[1])
	}
	return expr{}, false
}

// simplifyInteger simplifies x op y where y is an integer or Bool constant.
func simplifyInteger(op kernel.Op, x, y expr) (expr, bool) {
	c, ok := y.constant()
	if !ok || c.Type.IsFloat() {
		return expr{}, false
	}
	zero, ones := c.Bits == 0, c == dtype.Int(-1).To(c.Type)
	switch {
	case zero && (op == kernel.Mul || op == kernel.And), ones && op == kernel.Or:
		return y, true
	case zero, ones && op == kernel.And:
		return x, true
	case op == kernel.Mul && bits.OnesCount64(c.Bits) == 1:
		return x.shl(bits.TrailingZeros64(c.Bits)), true
	case op == kernel.Shl && x.instr().Op == kernel.Shr && x.arg(1) == y:
		return x.arg(0).and(^uint64(0) << c.Bits), true
	}
	return expr{}, false
}
