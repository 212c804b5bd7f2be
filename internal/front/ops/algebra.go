package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// Operations that are a step or two of arithmetic, on integers as well as floats.
var (
	Square = define("square", promoted, func(b builder, in []node) node {
		x := b.Cast(in[0], boolAsInt8(in[0].Type))
		return b.Map(kernel.Mul, x, x)
	})

	Reciprocal = define("reciprocal", promoted, func(b builder, in []node) node {
		x := b.Cast(in[0], boolAsInt8(in[0].Type))
		if x.Type.IsFloat() {
			return b.Map(kernel.Div, b.number(x, 1), x)
		}
		return b.Map(kernel.Select, b.Map(kernel.Eq, b.Map(kernel.Abs, x), b.number(x, 1)), x, b.number(x, 0))
	})

	Sign = define("sign", promoted, func(b builder, in []node) node {
		x := in[0]
		if !numbers(x.Type).IsFloat() { // -1 is 0 as an unsigned constant
			return b.with(kernel.Min, b.with(kernel.Max, x, -1), 1)
		}
		sign := b.Map(kernel.Select, b.with(kernel.Lt, x, 0), b.number(x, -1), b.Map(kernel.Abs, x))
		return b.Deriving(b.Map(kernel.Select, b.Map(kernel.Lt, b.number(x, 0), x), b.number(x, 1), sign), graph.Flat)
	})

	// Quot is the quotient that goes with Rem. Truncating x/y would not be, where
	// that rounds up to a whole number.
	Quot = define(kernel.Quot.String(), promoted, func(b builder, in []node) node {
		in = b.as(boolAsInt8(common(in...)), in...)
		x, y := in[0], in[1]
		if !x.Type.IsFloat() {
			return b.do(kernel.Quot, x, y)
		}
		return b.flipSign(b.flipSign(b.do(kernel.FloorDiv, b.Map(kernel.Abs, x), b.Map(kernel.Abs, y)), x), y)
	})

	Rem = primitive(kernel.Rem, promoted, boolAsInt8)
)

// RoundTo rounds to a number of decimals. As in NumPy, it scales by a power of ten,
// rounds to a whole number and scales back.
var RoundTo = defineWith("round", exact, func(b builder, in []node, decimals int) node {
	t := in[0].Type
	if decimals == 0 || decimals > 0 && !t.IsFloat() {
		return b.step(Round, in[0])
	}
	x := b.asType(in[0], working(quotient(t)))
	if decimals < 0 {
		scale := math.Pow10(-max(decimals, -math.MaxInt))
		x = b.step(Mul, b.step(Round, b.step(Div, x, scale)), scale)
	} else { // a number that overflows when it is scaled has no such decimals, and stays as it is
		scale := math.Pow10(decimals)
		scaled := b.step(Mul, x, scale)
		x = b.step(Where, b.step(IsFinite, scaled), b.step(Div, b.step(Round, scaled), scale), x)
	}
	return b.asType(x, t)
})

// Clip limits its first operand by each of the others. One with only an upper
// bound is ClipAbove.
var (
	Clip      = clip(kernel.Max, kernel.Min)
	ClipAbove = clip(kernel.Min)
)

func clip(limits ...kernel.Op) Op {
	return define("clip", promoted, func(b builder, in []node) node {
		in = b.align(b.as(common(in...), in...)...)
		x := in[0]
		for i, bound := range in[1:] {
			x = b.Map(limits[i], x, bound)
		}
		return x
	})
}
