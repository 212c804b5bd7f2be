package operators

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
)

const (
	quantiseLimits   = "to integers of 8 or 16 bits"
	dequantiseLimits = "from integers of 8, 16 or 32 bits, or constants of 4 bits"
)

var quantisedOps = []op{
	{Name: "QuantizeLinear", Since: 10, Inputs: between(2, 3), Bind: bindQuantise, Limits: quantiseLimits},
	{Name: "DequantizeLinear", Since: 10, Inputs: between(2, 3), Bind: bindDequantise, Limits: dequantiseLimits},
	{Name: "DynamicQuantizeLinear", Since: 11, Outputs: exactly(3), Bind: plain(func(c *call) {
		q := quantiseDynamically(c, c.Value(0))
		c.ReturnValue(q.codes, q.scale, q.zero)
	})},
	{Name: "MatMulInteger", Since: 10, Inputs: between(2, 4), Bind: bindMatMulInteger},
	{Name: "QLinearMatMul", Since: 10, Inputs: exactly(8), Bind: bindQLinearMatMul, Limits: "not floats of 8 bits"},
	{Name: "ConvInteger", Since: 10, Inputs: between(2, 4), Bind: bindConvInteger, Limits: spatialLimit},
	{Name: "QLinearConv", Since: 10, Inputs: between(8, 9), Bind: bindQLinearConv, Limits: spatialLimit},
}

// readBlocks returns the axis that has several scales, and how many positions along it share each, or else 0.
func readBlocks(n *node) (axis, block int) {
	axis, block = n.Int("axis", 1), n.Int("block_size", 0)
	if block < 0 {
		n.Failf("the size of a block is %d", block)
	}
	return axis, min(block, math.MaxInt32)
}

func hasNibbles(t *format.Tensor) bool {
	return t != nil && (t.Type == format.Int4 || t.Type == format.Uint4)
}

// dropZeroPoints leaves out those of some inputs that are constant zeros, as the zero points of symmetric
// weights are. A product then need not sum its other operand.
func dropZeroPoints(n *node, inputs ...int) {
	for _, i := range inputs {
		zeros := n.Constant(i)
		if zeros == nil {
			continue
		}
		if t, _ := zeros.Type.DType(); t.IsInteger() {
			data, err := zeros.Read(n.Context())
			if n.Check(err); !slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) {
				n.SetInput(i, nil)
			}
		}
	}
}

func bindQuantise(n *node) convert.Func {
	axis, block := readBlocks(n)
	stated, precision, hasPrecision := n.Type("output_dtype", 0), n.Type("precision", 0), n.Opset >= 23
	ignoreRounding(n)
	if hasNibbles(n.Constant(2)) {
		n.Lackf("results of type %v", n.Constant(2).Type)
	} else if precision != 0 && !precision.IsFloat() {
		n.Failf("the precision must be a type of float, not %v", precision)
	}
	return func(c *call) {
		x, scale, zero := c.Value(0), c.Value(1), c.Value(2)
		numbers.check(c, x)
		numbers.check(c, scale)
		t := cmp.Or(c.SameType(zero), stated, weft.Uint8)
		if stated != 0 && stated != t {
			c.Failf(weft.ErrDType, "output_dtype is %v, but the zero point is %v", stated, t)
		} else if !t.IsInteger() || t.Size() > 2 {
			c.Failf(weft.ErrDType, "it gives integers of 8 or 16 bits, not %v", t)
		}
		division := weft.Float32
		if hasPrecision && scale.Type.IsFloat() {
			division = scale.Type
		}
		c.ReturnValue(perAxis(c, x, scale, zero, axis, block).quantise(c, cmp.Or(precision, division), t))
	}
}

func bindDequantise(n *node) convert.Func {
	axis, block := readBlocks(n)
	stated := n.Type("output_dtype", 0)
	if stated != 0 && !stated.IsFloat() {
		n.Failf("output_dtype must be a type of float, not %v", stated)
	}
	encoded := readEncoded(n, [3]int{0, 1, 2}, axis, block)
	return func(c *call) {
		c.Traced() // steps that were deferred would keep the codes in memory, beside their packed copy
		c.ReturnValue(encoded(c, cmp.Or(stated, c.Value(1).Type)))
	}
}

// readEncoded returns the function that dequantises some inputs, which are the codes, the scale and the zero point.
func readEncoded(n *node, inputs [3]int, axis, block int) func(*call, weft.DType) *value {
	if w, ok := regroupCodes(n, inputs, axis, block); ok {
		return func(c *call, t weft.DType) *value { return w.withTensors(c, inputs).dequantise(c, t) }
	}
	widenNibbles(n, inputs[0], inputs[2])
	dropZeroPoints(n, inputs[2])
	return func(c *call, t weft.DType) *value {
		return perAxis(c, c.Value(inputs[0]), c.Value(inputs[1]), c.Value(inputs[2]), axis, block).dequantise(c, t)
	}
}

// quantiseDynamically returns floats as bytes that cover their range, and 0. So zeros in the padding leave that as it is.
func quantiseDynamically(c *call, v *value) coded {
	floats.check(c, v)
	least := c.Runtime().Scalar(weft.Float32, 0)
	most := least
	if layout.Shape(c.Capacities(v.Dims())).Size() > 0 {
		x := as(c.Masked(v, 0), weft.Float32)
		least, most = x.Min().Minimum(0), x.Max().Maximum(0)
	}
	scale := weft.Where(most.Equal(least), 1, most.Sub(least).Div(math.MaxUint8)) // ONNX leaves the scale of zeros open
	q := coded{codes: v, scale: convert.Of(scale), zero: convert.Of(least.Neg().Div(scale).Round().AsType(weft.Uint8))}
	q.codes = q.quantise(c, weft.Float32, weft.Uint8)
	return q
}
