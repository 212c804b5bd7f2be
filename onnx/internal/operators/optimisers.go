package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

// optimiserOps are those of ai.onnx.preview.training.
var optimiserOps = []op{
	{Name: "Adagrad", Inputs: atLeast(5), Outputs: atLeast(2), Bind: bindAdagrad},
	{Name: "Adam", Inputs: atLeast(6), Outputs: atLeast(3), Bind: bindAdam},
	{Name: "Momentum", Inputs: atLeast(5), Outputs: atLeast(2), Bind: bindMomentum},
}

// optimiserStep updates one parameter x and its states, given the gradient. It returns x first.
type optimiserStep func(rate, count, x, gradient *array, states []*array) []*array

// bindOptimiser is for an op that takes the rate and the count of steps, then all the parameters,
// then all their gradients, and then each kind of state. It returns the parameters and the states in the same order.
func bindOptimiser(n *node, states int, step optimiserStep) convert.Func {
	decay, parameters := n.Float("norm_coefficient", 0), (n.Inputs()-2)/(2+states)
	if n.Inputs() != 2+parameters*(2+states) || n.Listed() != parameters*(1+states) {
		n.Failf("its %d inputs and %d outputs do not suit parameters with %d states each", n.Inputs(), n.Listed(), states)
	}
	return func(c *call) {
		floats.check(c, c.Value(0))
		integers.check(c, c.Value(1))
		in, out := c.Values(2), make([]*array, parameters*(1+states))
		for i, parameter := range in[:parameters] {
			var own []*array
			for j := i; j < len(in); j += parameters {
				floats.check(c, parameter, in[j])
				own = append(own, widened(c.Array(in[j])))
			}
			x := own[0]
			rate, count := as(c.Array(c.Single(0)), x.DType()), as(c.Array(c.Single(1)), x.DType())
			for j, y := range step(rate, count, x, own[1].Add(x.Mul(decay)), own[2:]) {
				out[j*parameters+i] = as(y, parameter.Type)
			}
		}
		c.Return(out...)
	}
}

func bindAdagrad(n *node) convert.Func {
	slowing, epsilon := n.Float("decay_factor", 0), n.Float("epsilon", 1e-6)
	return bindOptimiser(n, 1, func(rate, count, x, gradient *array, states []*array) []*array {
		squares := states[0].Add(gradient.Square())
		rate = rate.Div(count.Mul(slowing).Add(1))
		return []*array{x.Sub(rate.Mul(gradient).Div(squares.Sqrt().Add(epsilon))), squares}
	})
}

func bindAdam(n *node) convert.Func {
	alpha, beta := n.Float("alpha", float64(float32(0.9))), n.Float("beta", float64(float32(0.999)))
	epsilon, shrinkage := n.Float("epsilon", 1e-6), n.Float("norm_coefficient_post", 0)
	return bindOptimiser(n, 2, func(rate, count, x, gradient *array, states []*array) []*array {
		mean := states[0].Mul(alpha).Add(gradient.Mul(1 - alpha))
		squares := states[1].Mul(beta).Add(gradient.Square().Mul(1 - beta))
		correction := weft.Sub(1, weft.Pow(beta, count)).Sqrt().Div(weft.Sub(1, weft.Pow(alpha, count)))
		rate = weft.Where(count.Greater(0), rate.Mul(correction), rate)
		return []*array{x.Sub(rate.Mul(mean.Div(squares.Sqrt().Add(epsilon)))).Mul(1 - shrinkage), mean, squares}
	})
}

func bindMomentum(n *node) convert.Func {
	n.Require("alpha", "beta", "mode", "norm_coefficient")
	alpha, beta, looksAhead := n.Float("alpha", 0), n.Float("beta", 0), n.Choice("mode", "standard", "nesterov") == "nesterov"
	return bindOptimiser(n, 1, func(rate, count, x, gradient *array, states []*array) []*array {
		velocity := states[0].Mul(alpha).Add(weft.Where(count.Greater(0), gradient.Mul(beta), gradient))
		direction := velocity
		if looksAhead {
			direction = gradient.Add(velocity.Mul(alpha))
		}
		return []*array{x.Sub(rate.Mul(direction)), velocity}
	})
}
