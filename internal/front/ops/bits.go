package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Bitcast reads the bits of its operand as another type.
var Bitcast = defineWith("bitcast", exact, func(b builder, in []node, to dtype.DType) node {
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
	SignBit = define("signbit", promoted, func(b builder, in []node) node {
		x := in[0]
		if x.Type.IsFloat() {
			x = b.Bitcast(x, dtype.Signed(x.Type.Size()))
		}
		return b.with(kernel.Lt, x, 0)
	})

	CopySign = define("copysign", promoted, func(b builder, in []node) node {
		in = b.align(b.floats(in)...)
		return b.Deriving(b.flipSign(b.Map(kernel.Abs, in[0]), in[1]), graph.CopySign, in...)
	})

	NextAfter = define("nextafter", promoted, func(b builder, in []node) node {
		in = b.floats(in)
		return b.Deriving(b.nextAfter(in[0], in[1]), graph.Opaque, in...)
	})
)

// floatBits returns the float x's bits as an unsigned integer.
func (b builder) floatBits(x node) node { return b.Bitcast(x, dtype.Unsigned(x.Type.Size())) }

// flipSign negates the float x where the sign bit of y is set.
func (b builder) flipSign(x, y node) node {
	sign := b.Map(kernel.And, b.floatBits(y), b.floatBits(b.number(y, math.Copysign(0, -1))))
	return b.Bitcast(b.do(kernel.Xor, b.floatBits(x), sign), x.Type)
}

// nextAfter counts in the bits of x, which are in the order of its magnitude.
func (b builder) nextAfter(x, y node) node {
	from := b.floatBits(b.do(kernel.Select, b.with(kernel.Eq, x, 0), b.flipSign(b.number(x, 0), y), x))
	outward := b.do(kernel.Eq, b.do(kernel.Lt, x, y), b.Map(kernel.Lt, b.number(x, 0), x))
	outward = b.do(kernel.Or, outward, b.with(kernel.Eq, x, 0))
	next := b.do(kernel.Select, outward, b.with(kernel.Add, from, 1), b.with(kernel.Sub, from, 1))

	apart := b.do(kernel.Or, b.do(kernel.Lt, x, y), b.do(kernel.Lt, y, x))
	return b.do(kernel.Select, apart, b.Bitcast(next, x.Type), b.do(kernel.Max, y, x)) // y, or a NaN
}
