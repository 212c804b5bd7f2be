package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// The activation functions of neural networks.
var (
	ReLU = define("relu", promoted, func(b builder, in []node) node {
		return b.Deriving(b.with(kernel.Max, in[0], 0), graph.ReLU, in[0])
	})

	Sigmoid = formula("sigmoid", func(b builder, in []node) node { return b.sigmoid(in[0]) })

	GELU = function(kernel.GELU)

	// GELUTanh uses (1 + tanh u)/2 = sigmoid(2u), which does not cancel for u < 0.
	GELUTanh = formula("gelu_tanh", func(b builder, in []node) node {
		const slope = 2 * math.Sqrt2 / math.SqrtPi
		x := b.with(kernel.Max, in[0], -100) // the gate is 0 by then, and -Inf times 0 is NaN
		gain := b.with(kernel.Add, b.with(kernel.Mul, b.Map(kernel.Mul, x, x), 0.044715*slope), slope)
		return b.Map(kernel.Mul, x, b.sigmoid(b.Map(kernel.Mul, x, gain)))
	})
)

// sigmoid takes the exponential of -|x|, which cannot overflow.
func (b builder) sigmoid(x node) node {
	e := b.Map(kernel.Exp, b.Map(kernel.Neg, b.Map(kernel.Abs, x)))
	above := b.Map(kernel.Select, b.with(kernel.Lt, x, 0), e, b.number(x, 1))
	return b.Deriving(b.Map(kernel.Div, above, b.with(kernel.Add, e, 1)), graph.Sigmoid, x)
}
