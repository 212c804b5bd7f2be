package operators

import (
	"cmp"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
	"github.com/weft/weft/random"
)

var randomOps = []op{
	{Name: "RandomNormal", Inputs: exactly(0), Bind: bindDraw(readNormal)},
	{Name: "RandomNormalLike", Bind: bindDraw(readNormal)},
	{Name: "RandomUniform", Inputs: exactly(0), Bind: bindDraw(readUniform)},
	{Name: "RandomUniformLike", Bind: bindDraw(readUniform)},
	{Name: "Bernoulli", Since: 15, Bind: bindBernoulli},
	{Name: "Multinomial", Bind: bindMultinomial},
	{Name: "Dropout", Inputs: between(1, 3), Outputs: between(1, 2), Bind: bindDropout},
}

// readSeed returns the source of a node's keys. Those come from the runtime's generator, so each call draws new
// numbers, and [weft.Runtime.Seed] repeats a run. A node's seed is mixed into the key. If it replaced
// the key, every call and every step of a loop would draw the same numbers.
func readSeed(n *node, seed uint32) func(*call) *array {
	if !n.Has("seed") {
		return (*call).NextKey
	}
	return func(c *call) *array { return random.FoldIn(c.NextKey(), seed) }
}

func readFloatSeed(n *node) func(*call) *array {
	return readSeed(n, math.Float32bits(float32(n.Float("seed", 0))))
}

type distribution func(key *array, t weft.DType, shape []int) *array

func readNormal(n *node) distribution {
	mean, scale := n.Float("mean", 0), n.Float("scale", 1)
	return func(key *array, t weft.DType, shape []int) *array {
		return random.Normal(key, t, shape...).Mul(scale).Add(mean)
	}
}

func readUniform(n *node) distribution {
	low, high := n.Float("low", 0), n.Float("high", 1)
	return func(key *array, t weft.DType, shape []int) *array { return random.Uniform(key, t, low, high, shape...) }
}

// bindDraw is for an op that takes its shape from an attribute, or else from its input.
// It draws for exact lengths, so that the numbers do not depend on any padding.
func bindDraw(read func(*node) distribution) func(*node) convert.Func {
	return func(n *node) convert.Func {
		draw, nextKey, stated := read(n), readFloatSeed(n), n.Type("dtype", 0)
		var dims []length.Int
		if n.Inputs() == 0 {
			n.Require("shape")
			dims, stated = length.List(n.Ints("shape")), n.Type("dtype", weft.Float32)
		}
		return func(c *call) {
			t, shape := stated, c.Capacities(dims)
			if c.Has(0) {
				t, shape = cmp.Or(stated, c.Value(0).Type), c.Value(0).Shape()
			}
			if !t.IsFloat() {
				c.Failf(weft.ErrDType, "it draws floats, not %v", t)
			}
			c.Return(draw(nextKey(c), t, shape))
		}
	}
}

func bindBernoulli(n *node) convert.Func {
	nextKey, stated := readFloatSeed(n), n.Type("dtype", 0)
	return func(c *call) {
		t, key := floats.check(c, c.Value(0)), nextKey(c)
		c.Return(as(random.Bernoulli(key, widened(c.In(0)), c.Value(0).Shape()...), cmp.Or(stated, t)))
	}
}

// bindMultinomial draws a point below the sum of each row's weights, and counts the running sums that it has passed.
func bindMultinomial(n *node) convert.Func {
	nextKey, t, samples := readFloatSeed(n), n.Type("dtype", weft.Int32), n.Int("sample_size", 1)
	if t != weft.Int32 && t != weft.Int64 || samples < 1 {
		n.Failf("it cannot draw %d samples of type %v", samples, t)
	}
	return func(c *call) {
		floats.check(c, c.Value(0))
		needRank(c, "the input", c.Value(0), 2)
		key, logits := nextKey(c), widened(c.In(0))
		positive(c, "the number of classes", logits.Dim(1))
		sums := logits.Softmax(1).CumSum(1).ExpandDims(1)
		points := random.Uniform(key, sums.DType(), 0, 1, logits.Dim(0), samples, 1).Mul(sums.Max(2, weft.KeepDims))
		c.Return(as(sums.LessEqual(points).CountNonzero(2).Minimum(logits.Dim(1)-1), t))
	}
}

// bindDropout only passes its input on, unless it is told to train. That is possible from opset 12.
func bindDropout(n *node) convert.Func {
	nextKey, hasBoolMask := readSeed(n, uint32(n.Int("seed", 0))), n.Opset >= 10
	if n.Opset < 12 {
		if n.Ignore("ratio"); n.Inputs() > 1 { // it is for training
			n.Failf("it has one input until opset 12")
		}
	}
	return func(c *call) {
		v, trains := c.Value(0), c.Single(2)
		t := floats.check(c, v)
		if trains == nil || isKnownFalse(condition(c, trains)) {
			all := c.Runtime().Ones(weft.Bool, c.Capacities(v.Dims())...)
			if !hasBoolMask {
				all = as(all, t)
			}
			c.ReturnValue(v, c.Padded(all, v.Dims()))
			return
		}
		key, x := nextKey(c), widened(c.In(0))
		ratio := c.Runtime().Scalar(x.DType(), 0.5)
		if c.Has(1) {
			floats.check(c, c.Value(1))
			ratio = as(c.Array(c.Single(1)), x.DType())
		}
		share := weft.Where(c.Array(trains), weft.Sub(1, ratio), 1)
		keeps := random.Bernoulli(key, share, x.Shape()...)
		c.Return(as(weft.Where(keeps, x.Div(share), 0), t), keeps)
	}
}
