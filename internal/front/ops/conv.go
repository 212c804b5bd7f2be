package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ConvAttrs is the attributes of Conv and ConvTranspose.
type ConvAttrs struct {
	WindowAttrs
	Groups        int   // 0 means 1
	OutputPadding []int // what ConvTranspose adds to the end of each spatial axis
}

// Conv and ConvTranspose are PyTorch's convolutions, by number of spatial axes less 1.
// Their operands are an image, a weight and, optionally, a bias.
var (
	Conv          = forEachRank("conv%dd", builder.conv)
	ConvTranspose = forEachRank("conv_transpose%dd", builder.convTranspose)
)

// conv is one product of the image's windows with the weight, whose batch is the groups:
//
//	(group, image, position…, channel, tap…) times (group, channel, tap…, filter)
func (b builder) conv(in []node, rank int, a ConvAttrs) node {
	c := newConvolution(in, rank, a, "(output channels, input channels / groups, kernel…)")
	filters, channels := c.weight.Shape[0], c.weight.Shape[1]
	switch {
	case len(a.OutputPadding) > 0:
		refuse(fault.Argument, "OutputPadding is only for a transposed convolution")
	case c.channels()%c.groups != 0 || c.channels()/c.groups != channels:
		refuse(fault.Shape, "the input of shape %v has %d channels, but a weight of shape %v with Groups = %d needs %d",
			c.Shape, c.channels(), c.weight.Shape, c.groups, channels*c.groups)
	}
	positions := slices.Concat([]int{c.channel}, c.batch(), c.spatial)
	inGroup, taps := []int{len(c.Shape)}, layout.Span(len(c.Shape)+1, rank)
	depth, weightDepth := slices.Concat(inGroup, taps), layout.Span(2, rank+1)
	if a.ChannelsLast { // the depth follows the image's order in memory
		depth, weightDepth = slices.Concat(taps, inGroup), append(layout.Span(3, rank), 2)
	}
	windows := c.windows(c.Shape, channels, a.over(c.image, c.weight.Shape[2:], false))
	check(append(windows.Shape.Pick(positions), filters/c.groups).Check())
	left := b.Window(c.node, reordered(windows, positions, depth), dtype.Scalar{Type: c.Type})
	right := b.transpose(b.inGroups(c.weight, 0, c.groups), []int{0}, weightDepth, []int{1})
	product := b.productIn(c.result, graph.Contraction{Batch: 1, Depth: rank + 1}, left, right)

	// Put the group and its filters where the image has its channels.
	order := slices.Insert(layout.Span(1, len(c.Shape)-1), c.channel, 0, len(c.Shape))
	product = b.transpose(product, order)
	if bias := c.checkBias(filters); bias != nil { // while the product has its own axes, so that this joins its kernel
		bias = b.inGroups(bias, 0, c.groups)
		product = b.add(product, b.View(b.forSums(bias, c.result), layout.Place(bias.Shape, product.Shape, layout.Span(c.channel, 2))))
	}
	return b.outOfGroups(b.Cast(product, c.result), c.channel)
}

// convTranspose is the transpose of conv. It multiplies each element by every tap, and adds the products where conv would
// have read its windows. Package overlap turns that into products over windows of the input, so these are never computed.
func (b builder) convTranspose(in []node, rank int, a ConvAttrs) node {
	c := newConvolution(in, rank, a, "(input channels, output channels / groups, kernel…)")
	if c.channels() != c.weight.Shape[0] {
		refuse(fault.Shape, "the input of shape %v has %d channels, but a weight of shape %v needs %d", c.Shape, c.channels(), c.weight.Shape, c.weight.Shape[0])
	}
	filters, shape := c.weight.Shape[1], slices.Clone(c.Shape)
	shape[c.channel] = c.groups * filters
	along, extra := a.slidings(c.weight.Shape[2:]), perAxis("OutputPadding", a.OutputPadding, rank, 0, 0)
	for i, n := range c.size() {
		s := &along[i]
		if extra[i] >= max(s.Stride, s.Dilation) {
			refuse(fault.Argument, "OutputPadding must be less than the stride or the dilation, but is %d", extra[i])
		}
		check(layout.Shape{n, s.Stride}.Check())
		s.Count = n
		full := (n-1)*s.Stride + s.span() + extra[i]
		if a.Same {
			s.Start = -(max(full-n*s.Stride, 0) / 2)
			s.after = full + s.Start - n*s.Stride
		}
		if shape[c.spatial[i]] = full + s.Start - s.after; shape[c.spatial[i]] < 1 {
			refuse(fault.Shape, "the padding takes %d elements from axis %d of the result, which has only %d", s.after-s.Start, c.spatial[i], full)
		}
	}
	check(shape.Check())

	// The axes of x become (group, image, position…, channel), and those of the product (group, image, position…, filter, tap…).
	x := b.inGroups(c.node, c.channel, c.groups)
	x = b.transpose(x, []int{c.channel}, x.Shape.Others([]int{c.channel, c.channel + 1}), []int{c.channel + 1})
	windows := reordered(c.windows(shape, filters, along), []int{c.channel}, c.batch(), c.spatial, layout.Span(len(shape), rank+1))
	y := b.OverlapAdd(b.productIn(c.result, graph.Contraction{Batch: 1, Depth: 1}, x, b.inGroups(c.weight, 0, c.groups)), windows, shape)
	if bias := c.checkBias(shape[c.channel]); bias != nil {
		y = b.add(y, b.alongAxis(b.forSums(bias, c.result), shape, c.channel))
	}
	return b.Cast(y, c.result)
}

// convolution is the operands of either form.
type convolution struct {
	image
	weight, bias node
	groups       int
	result       dtype.DType
}

// newConvolution makes the checks that both forms share. weightAxes describes the weight for a message.
func newConvolution(in []node, rank int, a ConvAttrs, weightAxes string) convolution {
	c := convolution{image: imageOf(in[0], rank, a.ChannelsLast), weight: in[1], groups: max(a.Groups, 1), result: notBool(commonType(in...))}
	if len(in) > 2 {
		c.bias = in[2]
	}
	switch w := c.weight.Shape; {
	case a.Groups < 0 || a.Groups > maxSetting:
		refuse(fault.Argument, "Groups must be between 1 and %d, not %d", maxSetting, a.Groups)
	case len(w) != rank+2:
		refuse(fault.Shape, "the weight has shape %v, but needs %d axes: %s", w, rank+2, weightAxes)
	case slices.Contains(w[2:], 0):
		refuse(fault.Shape, "the weight of shape %v has an empty kernel", w)
	case w[0]%c.groups != 0:
		refuse(fault.Shape, "the %d channels along axis 0 of the weight, of shape %v, do not divide into %d groups", w[0], w, c.groups)
	}
	return c
}

// windows returns the view of an image of some shape whose channel axis counts the groups.
// It gains an axis for the channels of one group, and then those of the taps.
func (c convolution) windows(shape layout.Shape, perGroup int, along []sliding) *layout.View {
	return windowsOf(shape, slices.Concat([]int{c.channel}, c.spatial), slices.Concat([]sliding{blocks(c.groups, perGroup)}, along))
}

// checkBias returns the bias, or nil if there is none.
func (c convolution) checkBias(channels int) node {
	if c.bias != nil && !slices.Equal(c.bias.Shape, layout.Shape{channels}) {
		refuse(fault.Shape, "the bias has shape %v, but there are %d output channels", c.bias.Shape, channels)
	}
	return c.bias
}

// forSums returns x as type t, and then in the type that sums of t are computed in.
func (b builder) forSums(x node, t dtype.DType) node { return b.Cast(b.Cast(x, t), computeType(t)) }

// productIn returns a contraction whose result is to have type t, before it is rounded to that.
func (b builder) productIn(t dtype.DType, c graph.Contraction, left, right node) node {
	return b.Contract(c, computeType(t), b.forSums(left, t), b.forSums(right, t))
}

// inGroups splits an axis in two: the groups, and the channels of one.
func (b builder) inGroups(x node, axis, groups int) node {
	switch n := x.Shape[axis]; groups {
	case 1:
		return b.expandDims(x, []int{axis})
	case n:
		return b.expandDims(x, []int{axis + 1})
	default:
		return b.Reshape(x, slices.Replace(slices.Clone(x.Shape), axis, axis+1, groups, n/groups))
	}
}

// outOfGroups undoes inGroups. Both use a view where they can, as a kernel can read through that in any order.
func (b builder) outOfGroups(x node, axis int) node {
	if one := slices.Index(x.Shape[axis:axis+2], 1); one >= 0 {
		return b.View(x, layout.Pick(x.Shape, axis+one, 0))
	}
	return b.Reshape(x, slices.Replace(slices.Clone(x.Shape), axis, axis+2, x.Shape[axis]*x.Shape[axis+1]))
}
