package operators

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// These are products and activations that ONNX Runtime's optimiser has fused.
// Each is taken apart again, since weft's compiler finds such fusions itself.
var fusedOps = []op{
	{Name: "FusedConv", Inputs: between(2, 4), Bind: bindFusedConv, Limits: "as Conv and FusedGemm"},
	{Name: "FusedGemm", Inputs: between(2, 3), Bind: bindFusedGemm, Limits: "only the activations of recurrent layers, and Clip"},
	{Name: "FusedMatMul", Inputs: exactly(2), Bind: bindFusedMatMul},
	unary("Gelu", 0, floats, gelu),
	{Name: "BiasGelu", Inputs: exactly(2), Bind: plain(biased(gelu))},
	{Name: "FastGelu", Inputs: between(1, 2), Bind: plain(biased((*array).GELUTanh))},
	activation("QuickGelu", 0, swish, 1.702),
}

// biased is the op that adds any second input along the last axis of the first, and applies f.
func biased(f func(*array) *array) convert.Func {
	return func(c *call) {
		v := c.Value(0)
		t := floats.check(c, v, c.Value(1))
		c.ReturnRows(v, as(f(plusFeatures(c, "the bias", widened(c.Raw(v)), v, c.Value(1))), t))
	}
}

// featuresOf returns a vector with an element for each position of v's last axis.
func featuresOf(c *call, name string, v, vector *value) *array {
	needMinRank(c, v, 1)
	needDims(c, name, vector, v.Dim(-1))
	length.Require(length.Exact, length.Variables(v.Dim(-1)))
	return widened(c.Array(vector))
}

// plusFeatures adds such a vector to x, unless it is left out.
func plusFeatures(c *call, name string, x *array, v, vector *value) *array {
	if vector == nil {
		return x
	}
	return x.Add(featuresOf(c, name, v, vector))
}

// readFusedActivation returns the one that a node names, given the parameters that it states.
func readFusedActivation(n *node, stated []float32) func(*array) *array {
	name := n.String("activation", "")
	if name == "" {
		return func(x *array) *array { return x }
	}
	a, ok := fusedActivations[name]
	if !ok {
		a = findActivation(n, name)
	}
	if len(stated) < len(a.defaults) {
		n.Failf("the activation %q needs %d parameters, but has %d", name, len(a.defaults), len(stated))
	}
	stated = slices.Concat(stated, []float32{0, 0})
	return func(x *array) *array {
		return as(a.apply(widened(x), float64(stated[0]), float64(stated[1])), x.DType())
	}
}

// fusedActivations are those that recurrent layers lack.
var fusedActivations = map[string]namedActivation{
	"Clip": {[]float64{0, 0}, func(x *array, low, high float64) *array { return x.Maximum(low).Minimum(high) }},
}

func bindFusedConv(n *node) convert.Func {
	conv, activate := bindConv(n), readFusedActivation(n, n.Floats("activation_params"))
	return func(c *call) {
		v, added := c.Apply(conv, c.Value(0), c.Value(1), c.Value(2))[0], c.Value(3)
		y := c.Raw(v)
		if added != nil {
			c.SameType(v, added)
			needDims(c, "Z", added, v.Dims()...)
			y = y.Add(c.Fit(added, v.Dims()))
		}
		c.ReturnRows(v, activate(y))
	}
}

func bindFusedGemm(n *node) convert.Func {
	var stated []float32
	for _, name := range []string{"activation_alpha", "activation_beta"} {
		if !n.Has(name) {
			break
		}
		stated = append(stated, float32(n.Float(name, 0)))
	}
	product, activate := bindGemm(n), readFusedActivation(n, stated)
	return func(c *call) {
		floats.check(c, c.Value(0))
		y := c.Apply(product, c.Value(0), c.Value(1), c.Value(2))[0]
		c.ReturnRows(y, activate(c.Raw(y)))
	}
}

func bindFusedMatMul(n *node) convert.Func {
	alpha, left, right := n.Float("alpha", 1), readFactorOrder(n, "A"), readFactorOrder(n, "B")
	return func(c *call) {
		t := floats.check(c, c.Value(0), c.Value(1))
		y := scaledProduct(c, left(c, c.Value(0)), right(c, c.Value(1)), alpha)
		c.ReturnRows(y, as(c.Raw(y), t))
	}
}

// readFactorOrder reads how a factor is transposed. Its first axis may move behind the batch, and then its last two may swap.
func readFactorOrder(n *node, factor string) func(*call, *value) *value {
	movesFirst, swapsLast := n.Int("transBatch"+factor, 0) != 0, n.Int("trans"+factor, 0) != 0
	return func(c *call, v *value) *value {
		order, last := layout.Span(0, v.Rank()), v.Rank()-1
		if movesFirst {
			needMinRank(c, v, 3)
			order = slices.Insert(order[1:], last-1, 0)
		}
		if swapsLast && last > 0 {
			order[last-1], order[last] = order[last], order[last-1]
		}
		return transposed(c, v, order)
	}
}
