package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
)

var lossOps = []op{
	{Name: "NegativeLogLikelihoodLoss", Since: 12, Inputs: between(2, 3), Bind: bindLoss(false)},
	{Name: "SoftmaxCrossEntropyLoss", Since: 12, Inputs: between(2, 3), Outputs: between(1, 2), Bind: bindLoss(true)},
}

var lossReductions = map[string]nn.Reduction{"mean": nn.ReductionMean, "sum": nn.ReductionSum, "none": nn.ReductionNone}

func bindLoss(takesLogits bool) func(*node) convert.Func {
	return func(n *node) convert.Func {
		stated := nn.NLLConfig{Reduction: lossReductions[n.Choice("reduction", "mean", "sum", "none")]}
		if n.Has("ignore_index") {
			stated.IgnoreIndex = n.Int("ignore_index", 0)
		}
		return func(c *call) {
			v := c.Value(0)
			t := floats.check(c, v, c.Value(2))
			integers.check(c, c.Value(1))
			needMinRank(c, v, 2)
			needDims(c, "the target", c.Value(1), slices.Delete(v.Dims(), 1, 2)...)
			needDims(c, "the weight", c.Value(2), v.Dim(1))
			x, config := widened(c.In(0)), stated
			if config.Weight = widened(c.In(2)); takesLogits {
				x = x.LogSoftmax(1)
			}
			c.Return(as(nn.NLLLoss(x, as(c.In(1), weft.Int64), config), t), as(x, t))
		}
	}
}
