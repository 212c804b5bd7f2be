package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
)

var convolutionOps = []op{
	{Name: "Conv", Inputs: between(2, 3), Bind: bindConv, Limits: spatialLimit},
	{Name: "ConvTranspose", Inputs: between(2, 3), Bind: bindConvTranspose, Limits: spatialLimit},
	{Name: "DeformConv", Since: 19, Inputs: between(3, 5), Bind: bindDeformConv, Limits: spatialLimit},
}

// convolution has the attributes that all convolutions share.
type convolution struct {
	windows
	groups int
}

func readConvolution(n *node) convolution {
	return convolution{readWindows(n), readExtent(n, "group", 1)}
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

func bindConvTranspose(n *node) convert.Func {
	v, extra, size := readConvolution(n), n.Ints("output_padding"), n.Ints("output_shape")
	if !areExtents(0, extra, size) {
		n.Failf("output_padding or output_shape is out of range")
	}
	return func(c *call) {
		floats.check(c, c.Value(0), c.Value(1), c.Value(2))
		x, filters, bias := c.In(0), c.In(1), c.In(2)
		config := v.config(c, x, filters)
		p, rank := v.placeTransposed(c, x.Shape(), filters.Shape()[2:], extra, size), x.Rank()-2
		config.Padding, config.PaddingAfter, config.OutputPadding = p.before, p.after, make([]int, rank)

		// A negative pad lengthens the result. Package nn takes less than a stride of that, and the rest is zeros.
		widths, isLonger := make([][2]int, x.Rank()), false
		for i, after := range p.after {
			if after < 0 {
				p.after[i], config.OutputPadding[i] = 0, min(-after, p.strides[i]-1)
				widths[2+i][1] = -after - config.OutputPadding[i]
				isLonger = isLonger || widths[2+i][1] > 0
			}
		}
		convolve := [...]func(x, weight, bias *array, c nn.ConvConfig) *array{nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d}[rank-1]
		if !isLonger {
			c.Return(convolve(x, filters, bias, config))
			return
		}
		y := cropOrPad(c, convert.Of(convolve(x, filters, nil, config)), weft.PadConfig{Widths: widths})
		if bias != nil {
			needShape(c, "the bias", c.Value(2), convert.Of(y).Shape()[1])
			y = y.Add(perChannel(c, bias, y))
		}
		c.Return(y)
	}
}

// placeTransposed is place for a transposed convolution, whose pads are what it removes from its result. The output
// padding, extra, is subtracted from the pads after each axis, which may make them negative. The size is any output_shape.
func (v convolution) placeTransposed(c *call, input, kernel, extra, size []int) placement {
	p, rank := v.place(c, input, kernel), len(kernel)
	if len(extra) == 0 {
		extra = make([]int, rank)
	}
	if len(size) == rank+2 { // some exporters state the batch and the channels too
		size = size[2:]
	}
	if len(extra) != rank || len(size) != 0 && len(size) != rank {
		c.Failf(weft.ErrShape, "output_padding and output_shape must have a value for each of %d spatial axes", rank)
	}
	for i, n := range input[2:] {
		full := p.covered(c, i, n) + extra[i]
		wanted := n * p.strides[i]
		if len(size) > 0 {
			wanted = size[i]
		}
		if len(size) > 0 || v.autoPad == "SAME_UPPER" || v.autoPad == "SAME_LOWER" {
			total := max(full-wanted, 0)
			if p.before[i] = total - total/2; v.autoPad == "SAME_UPPER" {
				p.before[i] = total / 2
			}
			p.after[i] = full - wanted - p.before[i]
		}
		p.after[i] -= extra[i]
	}
	return p
}

// bindDeformConv samples the input where the offsets move each element of each window, and multiplies the samples by the filters.
func bindDeformConv(n *node) convert.Func {
	v, offsetGroups := readConvolution(n), readExtent(n, "offset_group", 1)
	return func(c *call) {
		t := floats.check(c, c.Value(0), c.Value(1), c.Value(2), c.Value(3), c.Value(4))
		x, filters := widened(c.In(0)), widened(c.In(1))
		v.config(c, x, filters) // for its checks
		p, size := v.place(c, x.Shape(), filters.Shape()[2:]), x.Shape()[2:]
		batch, channels, outputs, counts := x.Dim(0), x.Dim(1), filters.Dim(0), p.counts(c, size)
		if channels%v.groups != 0 || channels/v.groups != filters.Dim(1) || outputs%v.groups != 0 || channels%offsetGroups != 0 {
			c.Failf(weft.ErrShape, "filters of shape %v, in %d groups and %d offset groups, do not suit an input of shape %v",
				layout.Shape(filters.Shape()), v.groups, offsetGroups, layout.Shape(x.Shape()))
		}
		taps := checkedSize(c, p.kernel...)
		needShape(c, "the offsets", c.Value(2), append([]int{batch, checkedSize(c, offsetGroups, taps, len(size))}, counts...)...)

		// Each offset group is an image of its own. The samples have the axes (image, kernel…, window…, channel).
		images, windows := batch*offsetGroups, checkedSize(c, counts...)
		points := slices.Concat([]int{images}, p.kernel, counts)
		offsets, along := widened(c.In(2)).Reshape(images, taps, len(size), windows), make([][]tap, len(size))
		for i, n := range size {
			at := convert.Along(offsets, 2, weft.At(i)).Reshape(points...).Add(p.positions(c, i, counts).Sub(p.before[i]).AsType(x.DType()))
			along[i] = withZeros(linearFilter.taps(at), n)
		}
		x = x.Reshape(append([]int{images, channels / offsetGroups}, size...)...)
		samples := interpolated(x.MoveAxis(1, -1), positionsAlong(c, images, 0, len(points)), along).MoveAxis(-1, 1)
		if c.Has(4) {
			needShape(c, "the mask", c.Value(4), append([]int{batch, offsetGroups * taps}, counts...)...)
			samples = samples.Mul(c.In(4).Reshape(points...).ExpandDims(1))
		}
		depth := filters.Dim(1) * taps
		y := filters.Reshape(v.groups, outputs/v.groups, depth).MatMul(samples.Reshape(batch, v.groups, depth, windows))
		if y = y.Reshape(append([]int{batch, outputs}, counts...)...); c.Has(3) {
			needShape(c, "the bias", c.Value(3), outputs)
			y = y.Add(onAxis(c.In(3), 1, x.Rank()))
		}
		c.Return(as(y, t))
	}
}
