package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
)

// microsoftQuantisedOps are those that ONNX Runtime's quantiser writes, and its optimiser makes of quantised models.
var microsoftQuantisedOps = []op{
	{Name: "QuantizeLinear", Inputs: between(2, 3), Bind: bindQuantise, Limits: quantiseLimits},
	{Name: "DequantizeLinear", Inputs: between(2, 3), Bind: bindDequantise, Limits: dequantiseLimits},
	{Name: "MatMulNBits", Inputs: between(3, 6), Bind: bindMatMulNBits, Limits: "constant weights of 4 or 8 bits, without g_idx"},
	{Name: "GatherBlockQuantized", Inputs: between(3, 4), Bind: bindGatherBlockQuantized, Limits: "4 or 8 bits"},
	{Name: "DynamicQuantizeMatMul", Inputs: between(3, 5), Bind: bindDynamicQuantizeMatMul},
	{Name: "MatMulIntegerToFloat", Inputs: between(4, 7), Bind: bindMatMulIntegerToFloat},
	{Name: "QGemm", Inputs: between(6, 9), Bind: bindQGemm},
	{Name: "DynamicQuantizeLSTM", Inputs: between(3, 12), Outputs: between(0, 3), Bind: bindDynamicQuantizeLSTM},
	{Name: "QAttention", Inputs: between(5, 9), Outputs: between(1, 2), Bind: bindQAttention, Limits: "as Attention"},
	{Name: "QLinearAdd", Inputs: between(2, 8), Bind: onBytes(2, bindOf(arithmeticOps, "Add"))},
	{Name: "QLinearMul", Inputs: between(2, 8), Bind: onBytes(2, bindOf(arithmeticOps, "Mul"))},
	{Name: "QLinearSigmoid", Inputs: between(2, 5), Bind: onBytes(1, bindOf(activationOps, "Sigmoid"))},
	{Name: "QLinearLeakyRelu", Inputs: between(2, 5), Bind: onBytes(1, bindOf(activationOps, "LeakyRelu"))},
	{Name: "QLinearSoftmax", Inputs: between(2, 5), Bind: onBytes(1, bindStatedSoftmax)},
	{Name: "QLinearAveragePool", Inputs: between(2, 5), Bind: onBytes(1, withChannelsLast(bindOf(poolOps, "AveragePool")))},
	{Name: "QLinearGlobalAveragePool", Inputs: exactly(5), Bind: onBytes(1, withChannelsLast(bindOf(poolOps, "GlobalAveragePool")))},
	{Name: "QLinearConcat", Inputs: atLeast(5), Bind: bindQLinearConcat},
	{Name: "QLinearWhere", Inputs: exactly(9), Bind: bindQLinearWhere},
}

// fromBytes dequantises input i, whose scale and zero point follow it.
func fromBytes(c *call, i int) *value {
	byteCodes.check(c, c.Value(i))
	return perTensor(c, c.Value(i), i+1, i+2).dequantise(c, weft.Float32)
}

// toBytes quantises a result, whose scale and zero point are the inputs from some one on.
func toBytes(c *call, result *value, scale int, t weft.DType) *value {
	q := perTensor(c, result, scale, scale+1)
	if floats.check(c, q.scale); q.zero != nil && q.zero.Type != t {
		c.Failf(weft.ErrDType, "the result is %v, but its zero point is %v", t, q.zero.Type)
	}
	return q.quantise(c, weft.Float32, t)
}

// onBytes returns the Bind of an op that dequantises some operands, applies a plain op, and quantises the result.
// Each operand is followed by its scale and its zero point, and those of the result come last.
func onBytes(operands int, bind func(*node) convert.Func) func(*node) convert.Func {
	return func(n *node) convert.Func {
		for i := range operands {
			needInputs(n, 3*i+1, 3*i+3)
		}
		f := bind(n)
		return func(c *call) {
			in := make([]*value, operands)
			for i := range in {
				in[i] = fromBytes(c, 3*i)
			}
			c.ReturnValue(toBytes(c, c.Apply(f, in...)[0], 3*operands, c.Value(0).Type))
		}
	}
}

// bindStatedSoftmax is for a node whose attribute says which opset's Softmax it is. The default axis is the last in all of them.
func bindStatedSoftmax(n *node) convert.Func {
	n.Require("opset")
	softmax := *n // it shares the attributes
	if softmax.Opset = n.Int("opset", 0); !n.Has("axis") {
		softmax.Opset = 13 // which has that default; along the last axis, the opsets agree
	}
	return bindOf(activationOps, "Softmax")(&softmax)
}

// withChannelsLast lets a pool have its channels last.
func withChannelsLast(bind func(*node) convert.Func) func(*node) convert.Func {
	return func(n *node) convert.Func {
		pool := bind(n)
		if !n.Bool("channels_last", false) {
			return pool
		}
		return func(c *call) {
			x := c.Value(0)
			needMinRank(c, x, 3)
			x = transposed(c, x, append([]int{0, -1}, layout.Span(1, x.Rank()-2)...))
			c.ReturnValue(transposed(c, c.Apply(pool, x)[0], slices.Concat([]int{0}, layout.Span(2, x.Rank()-2), []int{1})))
		}
	}
}

func bindQLinearConcat(n *node) convert.Func {
	const first = 2 // after the result's scale and zero point
	if (n.Inputs()-first)%3 != 0 {
		n.Failf("each operand needs a scale and a zero point, but there are %d inputs", n.Inputs())
	}
	needInputs(n, layout.Span(0, n.Inputs())...)
	join := bindConcat(n)
	return func(c *call) {
		var parts []*value
		for i := first; i < c.Inputs(); i += 3 {
			parts = append(parts, fromBytes(c, i))
		}
		c.ReturnValue(toBytes(c, c.Apply(join, parts...)[0], 0, c.Value(first).Type))
	}
}

func bindQLinearWhere(n *node) convert.Func {
	choose := bindOf(logicOps, "Where")(n)
	return func(c *call) {
		c.ReturnValue(toBytes(c, c.Apply(choose, c.Value(0), fromBytes(c, 1), fromBytes(c, 4))[0], 7, c.Value(1).Type))
	}
}

// biased returns the floats of type t that some sums stand for, plus a bias unless that is nil.
func (s sums) biased(c *call, bias *value, t weft.DType) *value {
	y := s.floats(c)
	if bias != nil {
		floats.check(c, bias)
		y = y.Add(as(broadcastInto(c, "the bias", bias, s.Dims()), weft.Float32))
	}
	return c.Padded(as(y, t), s.Dims())
}

func bindDynamicQuantizeMatMul(n *node) convert.Func {
	dropZeroPoints(n, 3)
	return func(c *call) {
		c.ReturnValue(scaledMatMul(c, quantiseDynamically(c, c.Value(0)), matrixOperand(c, 1, 2, 3, eachColumn)).biased(c, c.Value(4), c.Value(0).Type))
	}
}

func bindMatMulIntegerToFloat(n *node) convert.Func {
	dropZeroPoints(n, 4, 5)
	return func(c *call) {
		c.ReturnValue(scaledMatMul(c, matrixOperand(c, 0, 2, 4, eachRow), matrixOperand(c, 1, 3, 5, eachColumn)).biased(c, c.Value(6), c.Value(2).Type))
	}
}

func bindQGemm(n *node) convert.Func {
	alpha, flipsA, flipsB := n.Float("alpha", 1), n.Int("transA", 0) != 0, n.Int("transB", 0) != 0
	dropZeroPoints(n, 2, 5)
	return func(c *call) {
		a, b := matrices(c, c.Value(0), c.Value(3), flipsA, flipsB)
		byteCodes.check(c, a)
		byteCodes.check(c, b)
		s := scaledMatMul(c, perTensor(c, a, 1, 2), perAxis(c, b, c.Value(4), c.Value(5), eachColumn, 0))
		if needInt32(c, c.Value(6)); c.Has(6) {
			s.value = c.Padded(c.Raw(s.value).Add(broadcastInto(c, "C", c.Value(6), s.Dims())), s.Dims())
		}
		if s.scale = scaled(c, s.scale, alpha); c.Has(7) {
			c.ReturnValue(s.requantise(c, 7, 8))
		} else {
			c.ReturnValue(s.biased(c, nil, weft.Float32))
		}
	}
}
