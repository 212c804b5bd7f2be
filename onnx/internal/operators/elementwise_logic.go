package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var logicOps = []op{
	pairwise("Equal", 0, anything, weft.Bool, (*array).Equal, holds((*length.Frame).Equal)),
	pairwise("Less", 0, numbers, weft.Bool, (*array).Less, holds(func(f *length.Frame, a, b length.Int) bool { return !f.AtMost(b, a) })),
	pairwise("Greater", 0, numbers, weft.Bool, (*array).Greater, holds(func(f *length.Frame, a, b length.Int) bool { return !f.AtMost(a, b) })),
	pairwise("LessOrEqual", 12, numbers, weft.Bool, (*array).LessEqual, holds((*length.Frame).AtMost)),
	pairwise("GreaterOrEqual", 12, numbers, weft.Bool, (*array).GreaterEqual, holds(func(f *length.Frame, a, b length.Int) bool { return f.AtMost(b, a) })),
	pairwise("And", 0, bools, 0, (*array).And, compared((*length.Frame).Min)),
	pairwise("Or", 0, bools, 0, (*array).Or, compared((*length.Frame).Max)),
	pairwise("Xor", 0, bools, 0, (*array).Xor, holds(func(_ *length.Frame, a, b length.Int) bool { return a != b })),
	{Name: "Not", Since: 1, Bind: plain(not)},
	{Name: "Where", Since: 9, Inputs: exactly(3), Bind: plain(where)},
	{Name: "IsNaN", Since: 9, Bind: plain(tested((*array).IsNaN))},
	{Name: "IsInf", Since: 10, Bind: bindIsInf},
	pairwise("BitwiseAnd", 18, integers, 0, (*array).And, nil),
	pairwise("BitwiseOr", 18, integers, 0, (*array).Or, nil),
	pairwise("BitwiseXor", 18, integers, 0, (*array).Xor, nil),
	unary("BitwiseNot", 18, integers, (*array).Not),
	{Name: "BitShift", Since: 11, Inputs: exactly(2), Bind: bindBitShift},
}

// holds is the rule of a comparison.
func holds(f func(frame *length.Frame, a, b length.Int) bool) hostRule {
	return func(c *call, in ...length.Int) (length.Int, bool) { return truth(f(c.Frame, in[0], in[1])), true }
}

func not(c *call) {
	x := c.Value(0)
	if !onHost(c, bools.check(c, x), func(_ *call, in ...length.Int) (length.Int, bool) { return one.Minus(in[0]), true }, x) {
		c.ReturnRows(x, c.Raw(x).LogicalNot())
	}
}

func where(c *call) {
	values := c.Values(0)
	bools.check(c, values[0])
	choose := func(_ *call, in ...length.Int) (length.Int, bool) { return in[2-in[0].Exact()], true }
	if !onHost(c, c.SameType(values[1:]...), choose, values...) {
		arrays, dims := c.Broadcast(values...)
		c.ReturnValue(c.Padded(weft.Where(arrays[0], arrays[1], arrays[2]), dims))
	}
}

// tested is the op that gives a bool for each float.
func tested(f func(*array) *array) convert.Func {
	return func(c *call) {
		floats.check(c, c.Value(0))
		c.ReturnRows(c.Value(0), f(c.Raw(c.Value(0))))
	}
}

func bindIsInf(n *node) convert.Func {
	negative, positive := n.Bool("detect_negative", true), n.Bool("detect_positive", true)
	return tested(func(x *array) *array {
		return x.Equal(math.Inf(-1)).And(negative).Or(x.Equal(math.Inf(1)).And(positive))
	})
}

func bindBitShift(n *node) convert.Func {
	n.Require("direction")
	if n.Choice("direction", "LEFT", "RIGHT") == "LEFT" {
		return combined(integers, 0, (*array).ShiftLeft, nil)
	}
	return combined(integers, 0, (*array).ShiftRight, nil)
}
