package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Bitcast reads the bits of its operand as another type.
var Bitcast = defineWith("bitcast", weakOwn, func(b builder, in []node, to dtype.DType) node {
	x, t := in[0], validType(to)
	if x.Type.Size() != t.Size() {
		refuse(fault.DType, "%v has %d bits and %v has %d; the sizes must be equal", x.Type, 8*x.Type.Size(), t, 8*t.Size())
	}
	if x.Type == dtype.Bool || t == dtype.Bool {
		return b.Cast(x, t)
	}
	return b.Bitcast(x, t)
})

// Operations on the bits of floats.
var (
	SignBit = define("signbit", weakPromoted, func(b builder, in []node) node {
		x := in[0]
		if x.Type.IsFloat() {
			x = b.Bitcast(x, dtype.Signed(x.Type.Size()))
		}
		return b.withConst(kernel.Lt, x, 0)
	})

	CopySign = define("copysign", weakPromoted, func(b builder, in []node) node {
		in = b.broadcastAll(b.castToFloat(in)...)
		return b.Deriving(b.flipSign(b.Map(kernel.Abs, in[0]), in[1]), graph.CopySign, in...)
	})

	NextAfter = define("nextafter", weakPromoted, func(b builder, in []node) node {
		in = b.castToFloat(in)
		return b.Deriving(b.nextAfter(in[0], in[1]), graph.Opaque, in...)
	})
)

// floatBits returns the float x's bits as an unsigned integer.
func (b builder) floatBits(x node) node { return b.Bitcast(x, dtype.Unsigned(x.Type.Size())) }

// flipSign negates the float x where the sign bit of y is set.
func (b builder) flipSign(x, y node) node {
	sign := b.Map(kernel.And, b.floatBits(y), b.floatBits(b.constLike(y, math.Copysign(0, -1))))
	return b.Bitcast(b.elementwise(kernel.Xor, b.floatBits(x), sign), x.Type)
}

// nextAfter adds 1 to the bits of x to move away from zero, or subtracts 1 to move
// towards it. That works because floats of one sign are ordered as their bits are.
func (b builder) nextAfter(x, y node) node {
	from := b.floatBits(b.elementwise(kernel.Select, b.withConst(kernel.Eq, x, 0), b.flipSign(b.constLike(x, 0), y), x))
	outward := b.elementwise(kernel.Eq, b.elementwise(kernel.Lt, x, y), b.Map(kernel.Lt, b.constLike(x, 0), x))
	outward = b.elementwise(kernel.Or, outward, b.withConst(kernel.Eq, x, 0))
	next := b.elementwise(kernel.Select, outward, b.withConst(kernel.Add, from, 1), b.withConst(kernel.Sub, from, 1))

	apart := b.elementwise(kernel.Or, b.elementwise(kernel.Lt, x, y), b.elementwise(kernel.Lt, y, x))
	return b.elementwise(kernel.Select, apart, b.Bitcast(next, x.Type), b.elementwise(kernel.Max, y, x)) // y, or a NaN
}
