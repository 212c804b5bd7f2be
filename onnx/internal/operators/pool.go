package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
)

var poolOps = []op{
	{Name: "MaxPool", Bind: bindMaxPool, Limits: "1 to 3 spatial axes"},
	{Name: "AveragePool", Bind: bindAveragePool, Limits: "1 to 3 spatial axes"},
	{Name: "GlobalMaxPool", Bind: plain(globalPool(weft.ReduceMax))},
	{Name: "GlobalAveragePool", Bind: plain(globalPool(weft.ReduceMean))},
}

// readPool returns the function that gives nn's options for an input.
func readPool(n *node) func(c *call, x *array) nn.PoolConfig {
	n.Require("kernel_shape")
	w, ceils := readWindows(n), n.Bool("ceil_mode", false)
	return func(c *call, x *array) nn.PoolConfig {
		p := w.place(c, x.Shape(), nil)
		return nn.PoolConfig{KernelSize: p.kernel, Stride: p.strides, Dilation: p.dilations, Padding: p.before, PaddingAfter: p.after, CeilMode: ceils}
	}
}

func bindMaxPool(n *node) convert.Func {
	options := readPool(n)
	n.Ignore("storage_order") // it is about the indices
	return func(c *call) {
		x := c.In(0)
		config := options(c, x)
		c.Return([...]func(*array, nn.PoolConfig) *array{nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d}[x.Rank()-3](x, config))
	}
}

func bindAveragePool(n *node) convert.Func {
	options, countsPadding := readPool(n), n.Bool("count_include_pad", false)
	return func(c *call) {
		floats.check(c, c.Value(0))
		x := c.In(0)
		config := options(c, x)
		config.ExcludePadding = !countsPadding
		c.Return([...]func(*array, nn.PoolConfig) *array{nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d}[x.Rank()-3](x, config))
	}
}

func globalPool(merge weft.ReduceOp) convert.Func {
	return func(c *call) {
		v := c.Value(0)
		floats.check(c, v)
		needRank(c, v, 3)
		axes := layout.Span(2, v.Rank()-2)
		c.ReturnValue(c.Padded(reduce(c, v, merge, axes, true), reducedDims(v, axes, true)))
	}
}
