package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var activationOps = []op{
	unary("Relu", 0, numbers, (*array).ReLU),
	unary("Sigmoid", 0, floats, (*array).Sigmoid),
	unary("Softplus", 0, floats, nn.Softplus),
	unary("Softsign", 0, floats, softsign),
	unary("HardSwish", 14, floats, nn.Hardswish),
	unary("Mish", 18, floats, nn.Mish),
	activation("LeakyRelu", 0, nn.LeakyReLU, 0.01),
	activation("Elu", 0, nn.ELU, 1),
	activation("Celu", 12, celu, 1),
	activation("ThresholdedRelu", 10, thresholded, 1),
	activation("Swish", 24, swish, 1),
	{Name: "HardSigmoid", Bind: bindHardSigmoid},
	{Name: "Selu", Bind: bindSelu},
	{Name: "Gelu", Since: 20, Bind: bindGelu},
	{Name: "Shrink", Since: 9, Bind: bindShrink},
	{Name: "PRelu", Inputs: exactly(2), Bind: plain(combined(numbers, 0, prelu, nil))},
	{Name: "Softmax", Bind: bindRows(func(x *array, axis int) *array { return x.Softmax(axis) }, true)},
	{Name: "LogSoftmax", Bind: bindRows(func(x *array, axis int) *array { return x.LogSoftmax(axis) }, false)},
	{Name: "Hardmax", Bind: bindRows(hardmax, false)},
}

// activation is the row of a function whose one attribute is alpha.
func activation(name string, since int, f func(x *array, alpha float64) *array, otherwise float64) op {
	return op{Name: name, Since: since, Bind: func(n *node) convert.Func {
		alpha := n.Float("alpha", otherwise)
		return mapped(floats, func(x *array) *array { return f(widened(x), alpha) })
	}}
}

func softsign(x *array) *array {
	x = widened(x)
	return x.Div(x.Abs().Add(1))
}

func celu(x *array, alpha float64) *array {
	return weft.Where(x.Greater(0), x, x.Minimum(0).Div(alpha).Expm1().Mul(alpha))
}

func thresholded(x *array, alpha float64) *array { return weft.Where(x.Greater(alpha), x, 0) }

func swish(x *array, alpha float64) *array {
	if alpha == 1 {
		return nn.SiLU(x)
	}
	return x.Mul(x.Mul(alpha).Sigmoid())
}

func hardSigmoid(x *array, alpha, beta float64) *array { return x.Mul(alpha).Add(beta).Clip(0, 1) }

func prelu(x *array, slope weft.Operand) *array { return weft.Where(x.Less(0), x.Mul(slope), x) }

func bindHardSigmoid(n *node) convert.Func {
	alpha, beta := n.Float("alpha", 0.2), n.Float("beta", 0.5)
	return mapped(floats, func(x *array) *array { return hardSigmoid(widened(x), alpha, beta) })
}

func bindSelu(n *node) convert.Func {
	alpha, gamma := n.Float("alpha", 1.67326319217681884765625), n.Float("gamma", 1.05070102214813232421875)
	return mapped(floats, func(x *array) *array { return nn.ELU(widened(x), alpha).Mul(gamma) })
}

// gelu is the standard's formula. [weft.Array.GELU] keeps more digits of results near -0, but takes twice as long.
func gelu(x *array) *array {
	x = widened(x)
	return x.Mul(0.5).Mul(x.Mul(1 / math.Sqrt2).Erf().Add(1))
}

func bindGelu(n *node) convert.Func {
	if n.Choice("approximate", "none", "tanh") == "tanh" {
		return mapped(floats, (*array).GELUTanh)
	}
	return mapped(floats, gelu)
}

func bindShrink(n *node) convert.Func {
	bias, threshold := n.Float("bias", 0), n.Float("lambd", 0.5)
	return mapped(numbers, func(x *array) *array {
		return weft.Where(x.Less(-threshold), x.Add(bias), weft.Where(x.Greater(threshold), x.Sub(bias), 0))
	})
}

func hardmax(x *array, axis int) *array {
	positions := onAxis(x.Runtime().Arange(weft.Int64, x.Dim(axis)), axis, x.Rank())
	return positions.Equal(x.ArgMax(axis, weft.KeepDims))
}

// zeroPadded is the note of a value whose padding along some axis holds zeros, so that a product need not mask it.
type zeroPadded struct{ axis int }

// bindRows is for softmax and its like. Until opset 13, all the axes from the given one on count as one.
// With leavesZeros, f gives 0 for -Inf.
func bindRows(f func(x *array, axis int) *array, leavesZeros bool) func(*node) convert.Func {
	return func(n *node) convert.Func {
		flattens, stated := n.Opset < 13, n.Int("axis", -1)
		if flattens {
			stated = n.Int("axis", 1)
		}
		return func(c *call) {
			v := c.Value(0)
			t, axis, dims := floats.check(c, v), c.Axis(stated, v.Rank()), v.Dims()
			if c.Shape(dims).Size() == 0 {
				c.Return(c.Array(v))
				return
			}
			joins := flattens && axis < v.Rank()-1
			if joins {
				v = c.Reshaped(v, append(dims[:axis:axis], length.Product(dims[axis:])))
			}
			y := c.Padded(as(f(c.Masked(v, math.Inf(-1), axis), axis), t), v.Dims())
			if joins {
				y = c.Reshaped(y, dims)
			} else if leavesZeros {
				y.Note = zeroPadded{axis}
			}
			c.ReturnValue(y)
		}
	}
}
