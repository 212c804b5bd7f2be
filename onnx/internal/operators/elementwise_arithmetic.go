package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var arithmeticOps = []op{
	pairwise("Add", 0, numbers, 0, (*array).Add, always(length.Int.Plus)),
	pairwise("Sub", 0, numbers, 0, (*array).Sub, always(length.Int.Minus)),
	pairwise("Mul", 0, numbers, 0, (*array).Mul, always(length.Int.Times)),
	pairwise("Div", 0, numbers, 0, divide, quotient),
	{Name: "Mod", Since: 10, Inputs: exactly(2), Bind: bindMod},
	{Name: "Pow", Inputs: exactly(2), Bind: plain(power), Limits: "an integer to a float power needs float64 on the device, unless that is a whole constant"},
	{Name: "Neg", Bind: plain(signed((*array).Neg, func(_ *call, n length.Int) length.Int { return zero.Minus(n) }))},
	{Name: "Abs", Bind: plain(signed((*array).Abs, func(c *call, n length.Int) length.Int { return c.Max(n, zero.Minus(n)) }))},
	{Name: "Sum", Inputs: atLeast(1), Bind: plain(combined(numbers, 0, (*array).Add, nil))},
	{Name: "Mean", Inputs: atLeast(1), Bind: plain(mean)},
	{Name: "Min", Inputs: atLeast(1), Bind: plain(combined(numbers, 0, (*array).Minimum, compared((*length.Frame).Min)))},
	{Name: "Max", Inputs: atLeast(1), Bind: plain(combined(numbers, 0, (*array).Maximum, compared((*length.Frame).Max)))},
	{Name: "Clip", Inputs: between(1, 3), Bind: bindClip},
}

var functionOps = []op{
	unary("Sign", 9, numbers, (*array).Sign),
	unary("Ceil", 0, floats, (*array).Ceil),
	unary("Floor", 0, floats, (*array).Floor),
	unary("Round", 11, floats, (*array).Round),
	unary("Reciprocal", 0, floats, (*array).Reciprocal),
	unary("Sqrt", 0, floats, (*array).Sqrt),
	unary("Exp", 0, floats, (*array).Exp),
	unary("Log", 0, floats, (*array).Log),
	unary("Erf", 9, numbers, (*array).Erf),
	unary("Sin", 7, floats, (*array).Sin),
	unary("Cos", 7, floats, (*array).Cos),
	unary("Tan", 7, floats, (*array).Tan),
	unary("Asin", 7, floats, (*array).Asin),
	unary("Acos", 7, floats, (*array).Acos),
	unary("Atan", 7, floats, (*array).Atan),
	unary("Sinh", 9, floats, (*array).Sinh),
	unary("Cosh", 9, floats, (*array).Cosh),
	unary("Tanh", 0, floats, (*array).Tanh),
	unary("Asinh", 9, floats, (*array).Asinh),
	unary("Acosh", 9, floats, (*array).Acosh),
	unary("Atanh", 9, floats, (*array).Atanh),
}

// always is the rule that never needs the device.
func always(f func(a, b length.Int) length.Int) hostRule {
	return func(_ *call, in ...length.Int) (length.Int, bool) { return f(in[0], in[1]), true }
}

// compared is always for a rule that compares its operands.
func compared(f func(frame *length.Frame, a, b length.Int) length.Int) hostRule {
	return func(c *call, in ...length.Int) (length.Int, bool) { return f(c.Frame, in[0], in[1]), true }
}

// signed is the op of one number, which is folded if that is known.
func signed(f func(*array) *array, rule func(*call, length.Int) length.Int) convert.Func {
	return func(c *call) {
		x := c.Value(0)
		if !onHost(c, numbers.check(c, x), func(c *call, in ...length.Int) (length.Int, bool) { return rule(c, in[0]), true }, x) {
			c.ReturnRows(x, f(c.Raw(x)))
		}
	}
}

// divide rounds integers towards zero.
func divide(a *array, b weft.Operand) *array {
	if a.DType().IsInteger() {
		return a.Quot(b)
	}
	return a.Div(b)
}

func quotient(_ *call, in ...length.Int) (length.Int, bool) {
	if in[1] == zero {
		return zero, false
	}
	return in[0].Quot(in[1]), true
}

// bindMod reads whether the remainder takes the sign of the dividend, as C's fmod does, or else of the divisor.
func bindMod(n *node) convert.Func {
	truncates, f := n.Bool("fmod", false), (*array).Mod
	if truncates {
		f = (*array).Rem
	}
	return combined(numbers, 0, f, func(_ *call, in ...length.Int) (length.Int, bool) {
		a, b := in[0].Exact(), in[1].Exact()
		if b == 0 {
			return zero, false
		} else if r := a % b; !truncates && r != 0 && r < 0 != (b < 0) {
			return length.Of(r + b), true
		}
		return length.Of(a % b), true
	})
}

// power takes a base and an exponent of any types, and gives that of the base.
func power(c *call) {
	base, exponent := c.Value(0), c.Value(1)
	t := numbers.check(c, base)
	numbers.check(c, exponent)
	arrays, dims := c.Broadcast(base, exponent)
	x, y := arrays[0], arrays[1]
	s, isNumber := exponent.Number()
	switch isNumber = isNumber && exponent.Rank() <= base.Rank(); {
	case isNumber && t.IsFloat() && s.Float() == 3: // as in GELU, where the general power would take several times as long
		x = widened(x)
		x = x.Mul(x).Mul(x)
	case isNumber && t.IsFloat():
		x = widened(x).Pow(s.Float())
	case t.IsFloat():
		x = widened(x)
		x = x.Pow(as(y, x.DType()))
	case isNumber && exponent.Type.IsFloat() && s.Float() >= 0 && s.Float() <= math.MaxInt8 && s.Float() == math.Trunc(s.Float()):
		x = x.Pow(int(s.Float())) // which is exact, and needs no float64
	case exponent.Type.IsFloat():
		x = x.AsType(weft.Float64).Pow(y)
	default:
		x = x.Pow(as(y, t))
	}
	c.ReturnValue(c.Padded(as(x, t), dims))
}

func mean(c *call) {
	values := c.Values(0)
	t := floats.check(c, values...)
	arrays, dims := c.Broadcast(values...)
	total := widened(arrays[0])
	for _, x := range arrays[1:] {
		total = total.Add(x)
	}
	c.ReturnValue(c.Padded(as(total.Div(len(arrays)), t), dims))
}

// greatestFloat has the bound that Clip takes for one that is left out. It is finite, so Clip never gives an infinity.
var greatestFloat = map[weft.DType]float64{
	weft.Float16: 65504, weft.BFloat16: 0x1.fep127, weft.Float32: math.MaxFloat32, weft.Float64: math.MaxFloat64,
}

func bindClip(n *node) convert.Func {
	if n.Opset < 11 {
		if n.Inputs() > 1 {
			n.Failf("the bounds are attributes until opset 11, and cannot be inputs")
		}
		low, high := n.Float("min", -math.MaxFloat32), n.Float("max", math.MaxFloat32)
		return mapped(floats, func(x *array) *array {
			return x.Clip(dtype.Float(low).To(x.DType()).Float(), dtype.Float(high).To(x.DType()).Float())
		})
	}
	return func(c *call) {
		x, low, high := c.Value(0), c.Single(1), c.Single(2)
		t := numbers.check(c, x, low, high)
		if low != nil && high != nil && onHost(c, t, clipped, x, low, high) {
			return
		}
		y := c.Raw(x)
		if low != nil {
			y = y.Maximum(c.Raw(low))
		} else if t.IsFloat() {
			y = y.Maximum(-greatestFloat[t])
		}
		if high != nil {
			y = y.Minimum(c.Raw(high))
		} else if t.IsFloat() {
			y = y.Minimum(greatestFloat[t])
		}
		c.ReturnRows(x, y)
	}
}

func clipped(c *call, in ...length.Int) (length.Int, bool) {
	return c.Min(c.Max(in[0], in[1]), in[2]), true
}
