package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
)

// These are the norms of convolutional networks. Those of transformers, and batch norm, are in norm.go.
var channelNormOps = []op{
	{Name: "InstanceNormalization", Inputs: exactly(3), Bind: bindInstanceNorm},
	{Name: "GroupNormalization", Since: 18, Inputs: exactly(3), Bind: bindGroupNorm},
	{Name: "LRN", Bind: bindLRN},
	{Name: "LpNormalization", Bind: bindLpNorm},
	{Name: "MeanVarianceNormalization", Since: 9, Bind: bindMeanVarianceNorm},
}

// groupNorm normalises the first input, computing in at least some type. The
// others are a scale and a bias, which each have some number of elements: one for each channel or for each group.
func groupNorm(c *call, groups, parameters int, epsilon float64, stash weft.DType) {
	t, x := floats.check(c, c.Value(0), c.Value(1), c.Value(2)), inStashType(c.In(0), stash)
	needShape(c, "the scale", c.Value(1), parameters)
	needShape(c, "the bias", c.Value(2), parameters)
	if x.Size() == 0 {
		c.ReturnValue(c.Value(0))
		return
	} else if x.Dim(1)%groups != 0 {
		c.Failf(weft.ErrShape, "%d channels do not divide into %d groups", x.Dim(1), groups)
	}
	perChannel := func(i int) *array { return as(c.In(i), x.DType()).Repeat(x.Dim(1)/parameters, 0) }
	c.Return(as(nn.GroupNorm(x, groups, perChannel(1), perChannel(2), nn.GroupNormConfig{Eps: tiny(epsilon)}), t))
}

// channelsOf returns the length of axis 1 of the first input.
func channelsOf(c *call) int {
	needMinRank(c, c.Value(0), 2)
	return c.Value(0).Shape()[1]
}

func bindInstanceNorm(n *node) convert.Func {
	epsilon := n.Float("epsilon", 1e-5)
	return func(c *call) { groupNorm(c, channelsOf(c), channelsOf(c), epsilon, weft.Float32) }
}

func bindGroupNorm(n *node) convert.Func {
	groups, epsilon, stash := readExtent(n, "num_groups", 0), n.Float("epsilon", 1e-5), n.Type("stash_type", weft.Float32)
	scalesGroups := n.Opset < 21
	return func(c *call) {
		parameters := channelsOf(c)
		if scalesGroups {
			parameters = groups
		}
		groupNorm(c, groups, parameters, epsilon, stash)
	}
}

// bindLRN divides each element by a power of the mean square of those in neighbouring channels.
func bindLRN(n *node) convert.Func {
	size, alpha, beta, bias := readExtent(n, "size", 0), n.Float("alpha", 1e-4), n.Float("beta", 0.75), n.Float("bias", 1)
	return func(c *call) {
		t, channels, x := floats.check(c, c.Value(0)), channelsOf(c), widened(c.In(0))
		if channels == 0 {
			c.ReturnValue(c.Value(0))
			return
		}
		before, after, widths := min((size-1)/2, channels-1), min(size/2, channels-1), make([][2]int, x.Rank())
		widths[1] = [2]int{before, after}
		sums := x.Pad(weft.PadConfig{Widths: widths}).SlidingWindow([]int{before + 1 + after}, 1).Square().Sum(-1)
		c.Return(as(x.Mul(sums.Mul(alpha/float64(size)).Add(bias).Pow(-beta)), t))
	}
}

func bindLpNorm(n *node) convert.Func {
	stated, order := n.Int("axis", -1), n.Int("p", 2)
	if order != 1 && order != 2 {
		n.Failf("p must be 1 or 2, not %d", order)
	}
	return func(c *call) {
		v := c.Value(0)
		t, axis := floats.check(c, v), c.Axis(stated, v.Rank())
		x := widened(c.Masked(v, 0, axis))
		norm := lpNorm(x, order, func(x *array) *array { return x.Sum(axis, weft.KeepDims) })
		c.ReturnRows(v, as(weft.Where(norm.Equal(0), 0, x.Div(norm)), t))
	}
}

func bindMeanVarianceNorm(n *node) convert.Func {
	const epsilon = 1e-9 // which the standard's definition adds to the deviation
	stated := n.Ints("axes")
	if stated == nil {
		stated = []int{0, 2, 3}
	}
	return func(c *call) {
		t, x := floats.check(c, c.Value(0)), widened(c.In(0))
		axes := append(c.Axes(stated, x.Rank()), weft.KeepDims)
		c.Return(as(x.Sub(x.Mean(axes...)).Div(x.Std(axes...).Add(epsilon)), t))
	}
}
