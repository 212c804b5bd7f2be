package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var poolOps = []op{
	{Name: "MaxPool", Outputs: between(1, 2), Bind: bindMaxPool, Limits: spatialLimit},
	{Name: "AveragePool", Bind: bindAveragePool, Limits: spatialLimit},
	{Name: "LpPool", Bind: bindLpPool, Limits: spatialLimit},
	{Name: "MaxUnpool", Since: 9, Inputs: between(2, 3), Bind: bindMaxUnpool, Limits: spatialLimit},
	{Name: "GlobalMaxPool", Bind: plain(globalPool(weft.ReduceMax))},
	{Name: "GlobalAveragePool", Bind: plain(globalPool(weft.ReduceMean))},
	{Name: "GlobalLpPool", Bind: bindGlobalLpPool},
}

// pool has the attributes that all pools share.
type pool struct {
	windows
	ceils bool
}

func readPool(n *node) pool {
	n.Require("kernel_shape")
	p := pool{readWindows(n), n.Bool("ceil_mode", false)}
	if len(p.kernel) == 0 {
		n.Failf("kernel_shape is empty")
	}
	p.ceils = p.ceils && (p.autoPad == "" || p.autoPad == "NOTSET") // the standard gives auto_pad the same lengths in both modes
	return p
}

// pooling is a pool over one input. ONNX allows windows that lie wholly in the padding, and package nn does not.
// So nn pools the other windows, and its result then gets a border with one constant for each window that was left out.
type pooling struct {
	config      nn.PoolConfig
	shape       []int    // of the result
	border      [][2]int // of the result, for each axis
	skipped     []int    // for each spatial axis, the elements of the input before nn's first window
	isAllBorder bool     // whether the result is nothing but border
}

// over finds the windows of x that package nn can pool, and the border for the rest.
func (w pool) over(c *call, x *array) pooling {
	shape := x.Shape()
	p := w.place(c, shape, nil)
	g := pooling{shape: shape, border: make([][2]int, len(shape)), skipped: make([]int, len(p.kernel))}
	for i, n := range x.Shape()[2:] {
		total, stride, widest := p.count(c, i, n, w.ceils), p.strides[i], p.extent(i)-1
		leading := (max(p.before[i]-widest, 0) + stride - 1) / stride
		start := leading*stride - p.before[i]
		if shape[2+i] = total; leading >= total || start >= n {
			g.isAllBorder = true
			continue
		}
		p.before[i], p.after[i], g.skipped[i] = max(-start, 0), min(p.after[i], widest), max(start, 0)
		g.border[2+i] = [2]int{leading, total - leading - p.count(c, i, n-g.skipped[i], w.ceils)}
	}
	checkedSize(c, shape...)
	g.config = nn.PoolConfig{KernelSize: p.kernel, Stride: p.strides, Dilation: p.dilations, Padding: p.before, PaddingAfter: p.after, CeilMode: w.ceils}
	return g
}

// apply pools x with one of nn's functions. A window that has only padding gives the value empty.
func (g pooling) apply(c *call, x *array, empty dtype.Scalar, f func(*array, nn.PoolConfig) *array) *array {
	if g.isAllBorder {
		return c.Runtime().Full(empty.Type, empty, g.shape...)
	}
	for i, n := range g.skipped {
		if n > 0 {
			x = convert.Along(x, 2+i, weft.From(n))
		}
	}
	return cropOrPad(c, convert.Of(f(x, g.config)), weft.PadConfig{Widths: g.border, Value: empty})
}

// These have nn's pools by number of spatial axes, less 1.
var (
	maxPools        = [...]func(*array, nn.PoolConfig) *array{nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d}
	averagePools    = [...]func(*array, nn.PoolConfig) *array{nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d}
	indexedMaxPools = [...]func(*array, nn.PoolConfig) (_, _ *array){nn.MaxPool1dWithIndices, nn.MaxPool2dWithIndices, nn.MaxPool3dWithIndices}
)

// pooledShape is the note of MaxPool's indices. It is the shape of the tensor that they point into.
type pooledShape struct{ shape []int }

func bindMaxPool(n *node) convert.Func {
	w, isColumnMajor := readPool(n), n.Bool("storage_order", false)
	return func(c *call) {
		t, x := numbers.check(c, c.Value(0)), c.In(0)
		g := w.over(c, x)
		if c.Return(g.apply(c, x, dtype.Lowest(t), maxPools[x.Rank()-3])); !c.Wants(1) {
			return
		}
		indices := g.apply(c, x, dtype.Int(-1), func(rest *array, config nn.PoolConfig) *array {
			_, inChannel := indexedMaxPools[x.Rank()-3](rest, config)
			return weft.Where(inChannel.Less(0), -1, g.flatIndices(c, inChannel, x.Shape(), isColumnMajor))
		})
		c.ReturnValue(convert.Of(indices).WithNote(&pooledShape{x.Shape()}))
	}
}

// flatIndices turns nn's indices, which count within one channel of what it pooled, into positions in a whole input of some shape.
func (g pooling) flatIndices(c *call, inChannel *array, shape []int, isColumnMajor bool) *array {
	size := layout.Shape(shape[2:])
	channels := c.Runtime().Arange(weft.Int64, shape[0]*shape[1]).Reshape(shape[:2]...)
	flat := channels.ExpandDims(layout.Span(2, len(size))...).Mul(size.Size())
	if !isColumnMajor && slices.Max(g.skipped) == 0 {
		return flat.Add(inChannel)
	}
	for i, n := range slices.Backward(size) {
		step, pooled := size[i+1:].Size(), n-g.skipped[i]
		if isColumnMajor {
			step = size[:i].Size()
		}
		flat, inChannel = flat.Add(inChannel.Rem(pooled).Add(g.skipped[i]).Mul(step)), inChannel.Quot(pooled)
	}
	return flat
}

func bindAveragePool(n *node) convert.Func {
	w, countsPadding := readPool(n), n.Bool("count_include_pad", false)
	return func(c *call) {
		floats.check(c, c.Value(0))
		c.Return(w.average(c, c.In(0), countsPadding))
	}
}

// average returns the mean of each window of x, which has floats.
func (w pool) average(c *call, x *array, countsPadding bool) *array {
	g, empty := w.over(c, x), 0.0
	if !countsPadding {
		g.config.ExcludePadding, empty = true, math.NaN()
	}
	return g.apply(c, x, dtype.Float(empty).To(x.DType()), averagePools[x.Rank()-3])
}

// lpNorm returns the norms of some order, given the function that sums the elements of each.
func lpNorm(x *array, order int, sum func(*array) *array) *array {
	switch wide := widened(x); order {
	case 1:
		return as(sum(wide.Abs()), x.DType())
	case 2:
		return as(sum(wide.Square()).Sqrt(), x.DType())
	default:
		return as(sum(wide.Abs().Pow(order)).Pow(1/float64(order)), x.DType())
	}
}

func bindLpPool(n *node) convert.Func {
	w, order := readPool(n), readExtent(n, "p", 2)
	return func(c *call) {
		floats.check(c, c.Value(0))
		c.Return(lpNorm(c.In(0), order, func(x *array) *array {
			g := w.over(c, x)
			g.config.Divisor = 1
			return g.apply(c, x, dtype.Scalar{Type: x.DType()}, averagePools[x.Rank()-3])
		}))
	}
}

func bindMaxUnpool(n *node) convert.Func {
	n.Require("kernel_shape")
	w := readWindows(n)
	return func(c *call) {
		integers.check(c, c.Value(1))
		x, indices, stated := c.In(0), c.In(1), c.Ints(2)
		needShape(c, "the indices", c.Value(1), x.Shape()...)
		p, shape := w.place(c, x.Shape(), nil), x.Shape()
		for i, n := range x.Shape()[2:] {
			shape[2+i] = p.covered(c, i, n) - p.before[i] - p.after[i]
		}
		// The standard's indices point into the shape that the attributes imply, which is then
		// extended to the stated one. But those of a MaxPool point into its own input, which may be larger.
		if note, ok := c.Value(1).Note.(*pooledShape); ok && slices.Equal(note.shape, stated) {
			shape = stated
		}
		widths := make([][2]int, len(shape))
		if stated != nil && !slices.EqualFunc(stated, shape, func(n, least int) bool { return n >= least }) {
			c.Failf(weft.ErrShape, "output_shape is %v, but must be at least %v", stated, shape)
		}
		size := checkedSize(c, shape...)
		y := c.Runtime().Zeros(x.DType(), size).SetAt(x, weft.By(withoutWrapping(c, indices, length.Of(size)))).Reshape(shape...)
		for axis, n := range stated {
			widths[axis][1] = n - shape[axis]
		}
		c.Return(cropOrPad(c, convert.Of(y), weft.PadConfig{Widths: widths}))
	}
}

func globalPool(merge weft.ReduceOp) convert.Func {
	return func(c *call) {
		v := c.Value(0)
		t := floats.check(c, v)
		needMinRank(c, v, 3)
		axes := layout.Span(2, v.Rank()-2)
		c.ReturnValue(c.Padded(as(reduction{merge: merge}.apply(c, v, axes, true), t), reducedDims(v, axes, true)))
	}
}

func bindGlobalLpPool(n *node) convert.Func {
	order := readExtent(n, "p", 2)
	return func(c *call) {
		floats.check(c, c.Value(0))
		needMinRank(c, c.Value(0), 3)
		c.Return(lpNorm(c.In(0), order, func(x *array) *array { return x.Sum(append(layout.Span(2, x.Rank()-2), weft.KeepDims)...) }))
	}
}
