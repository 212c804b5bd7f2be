package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// RequireAttrs is the attributes of Require.
type RequireAttrs struct {
	Reason fault.Reason
	Detail int
}

// Require returns its second operand, but fails the call unless its first, a Bool with no axes, holds.
var Require = defineWith("require", weakOwn, func(b builder, in []node, a RequireAttrs) node {
	return b.provided(in[0], in[1], a.Reason, b.Const(dtype.Int(int64(a.Detail))))
})

// provided returns x, but fails the call for some reason unless ok holds. The detail is an integer
// for the message, or nil. Like any node, the check runs only if its result is needed.
func (b builder) provided(ok, x node, reason fault.Reason, detail node) node {
	code, zero := b.Const(dtype.Int(int64(reason)<<fault.DetailBits)), b.Const(dtype.Int(0))
	if detail != nil {
		code = b.or(code, b.Cast(detail, dtype.Int64))
	}
	code = b.where(ok, zero, code) // drivers want the condition to come from lanes as wide as the code's
	return b.where(b.equals(b.Assert(code), 0), x, b.constLike(x, 0))
}

// providedBelow returns some Int64, but fails the call unless each is from 0 to n-1. The message has one that is not.
func (b builder) providedBelow(x node, n int, reason fault.Reason) node {
	const most = 1<<(fault.DetailBits-1) - 1
	number := func(v int64) node { return b.Const(dtype.Int(v)) }
	detail := b.and(b.Map(kernel.Min, b.Map(kernel.Max, x, number(-most)), number(most)), number(1<<fault.DetailBits-1))
	return b.provided(b.and(b.atLeast(x, 0), b.below(x, float64(n))), x, reason, detail)
}
