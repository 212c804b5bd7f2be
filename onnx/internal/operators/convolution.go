package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
)

var convolutionOps = []op{
	{Name: "Conv", Inputs: between(2, 3), Bind: bindConv, Limits: "1 to 3 spatial axes"},
}

// convolution has the attributes of one.
type convolution struct {
	windows
	groups int
}

func readConvolution(n *node) convolution {
	v := convolution{readWindows(n), n.Int("group", 1)}
	if v.groups < 1 {
		n.Failf("there are %d groups", v.groups)
	}
	return v
}

// config returns nn's options for an input and its filters.
func (v convolution) config(c *call, x, filters *array) nn.ConvConfig {
	if filters.Rank() != x.Rank() || x.Rank() < 2 {
		c.Failf(weft.ErrShape, "filters of shape %v do not suit an input of shape %v", layout.Shape(filters.Shape()), layout.Shape(x.Shape()))
	}
	p := v.place(c, x.Shape(), filters.Shape()[2:])
	return nn.ConvConfig{Stride: p.strides, Dilation: p.dilations, Padding: p.before, PaddingAfter: p.after, Groups: v.groups}
}

// apply convolves x. The bias may be nil.
func (v convolution) apply(c *call, x, filters, bias *array) *array {
	config := v.config(c, x, filters)
	return [...]func(x, weight, bias *array, c nn.ConvConfig) *array{nn.Conv1d, nn.Conv2d, nn.Conv3d}[x.Rank()-3](x, filters, bias, config)
}

func bindConv(n *node) convert.Func {
	v := readConvolution(n)
	return func(c *call) {
		floats.check(c, c.Value(0), c.Value(1), c.Value(2))
		if !v.encodedConv(c) {
			c.Return(v.apply(c, c.In(0), c.In(1), c.In(2)))
		}
	}
}
