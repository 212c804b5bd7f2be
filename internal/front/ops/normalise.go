package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// NormaliseAttrs is the attributes of the layers that normalise. Package nn documents which each one uses.
type NormaliseAttrs struct {
	Given        Given // the weight and the bias, and for BatchNorm the running mean and variance
	Eps          float64
	Shape        layout.Shape
	Groups       int
	ChannelsLast bool
	Training     bool
	Momentum     Option
}

const usualEps = 1e-5

func (a NormaliseAttrs) eps(usual float64) float64 {
	return needNotNegative("Eps", cmp.Or(a.Eps, usual))
}

// LayerNorm gives its input a mean of 0 and a variance of 1 along its last axes, and applies a weight and a bias.
var LayerNorm = defineWith("layer_norm", weakOwn, func(b builder, in []node, a NormaliseAttrs) node {
	all := b.widened(in, a.Given)
	x, weight, bias := all[0], all[1], all[2]
	return b.Cast(b.affine(b.standardised(x, lastAxes(x, weight, bias, a.Shape), a.eps(usualEps)), weight, bias), in[0].Type)
})

// RMSNorm divides its input by the root of its mean square along its last axes, and applies a weight.
var RMSNorm = defineWith("rms_norm", weakOwn, func(b builder, in []node, a NormaliseAttrs) node {
	all := b.widened(in, a.Given)
	x, weight := all[0], all[1]
	axes, epsilon := lastAxes(x, weight, nil, a.Shape), pow2(1-formatFor(computeType(in[0].Type)).digits)
	scale := b.overDeviation(b.plainMean(b.square(x), axes), a.eps(epsilon))
	return b.Cast(b.affine(b.mul(x, b.across(scale, axes, x)), weight, nil), in[0].Type)
})

// lastAxes returns the axes of x that a layer normalises: those of the shape, or else of the weight or the bias, or else the last.
func lastAxes(x, weight, bias node, shape layout.Shape) []int {
	if parameter := cmp.Or(weight, bias); len(shape) == 0 && parameter != nil {
		shape = parameter.Shape
	}
	if len(x.Shape) == 0 {
		refuse(fault.Shape, "the input has no axes to normalise")
	} else if len(shape) == 0 {
		shape = x.Shape[len(x.Shape)-1:]
	}
	first := len(x.Shape) - len(shape)
	if first < 0 || !slices.Equal(x.Shape[first:], shape) {
		refuse(fault.Shape, "the input's shape %v does not end in the normalised shape %v", x.Shape, shape)
	}
	needShape("weight", weight, shape, "the normalised axes")
	needShape("bias", bias, shape, "the normalised axes")
	return layout.Span(first, len(shape))
}

// GroupNorm normalises each group of channels in each example, and applies a weight and a bias to each channel.
var GroupNorm = defineWith("group_norm", weakOwn, func(b builder, in []node, a NormaliseAttrs) node {
	all := b.widened(in, a.Given)
	x, axis := all[0], channelAxis(all, a.ChannelsLast)
	channels := x.Shape[axis]
	if a.Groups < 1 || channels%a.Groups != 0 {
		refuse(fault.Shape, "the %d channels of the input %v do not divide into %d groups", channels, x.Shape, a.Groups)
	}
	if a.ChannelsLast && axis > 1 {
		return b.Cast(b.groupNormByChannel(x, all[1], all[2], a), in[0].Type)
	}
	grouped := func(x node) node {
		if x == nil {
			return nil
		}
		return b.Reshape(x, slices.Concat(x.Shape[:axis], layout.Shape{a.Groups, channels / a.Groups}, x.Shape[axis+1:]))
	}
	others, y := x.Shape.Others([]int{axis}), grouped(x)
	y = b.standardised(y, y.Shape.Others([]int{0, axis}), a.eps(usualEps))
	y = b.affine(y, grouped(b.perChannel(all[1], others)), grouped(b.perChannel(all[2], others)))
	return b.Reshape(b.Cast(y, in[0].Type), x.Shape)
})

// groupNormByChannel is GroupNorm for an image with its channels last. A group's elements are then short runs
// that lie far apart. So it first sums over the pixels, with all the channels side by side, and then over each group.
func (b builder) groupNormByChannel(x, weight, bias node, a NormaliseAttrs) node {
	last := len(x.Shape) - 1
	pixels, grouped := layout.Span(1, last-1), layout.Shape{x.Shape[0], a.Groups, x.Shape[last] / a.Groups}
	mean, variance := b.moments(x, pixels, func(x node, pixels []int) node {
		byChannel := b.plainMean(x, pixels)
		members := b.Reshape(byChannel, grouped)
		return b.Reshape(b.across(b.plainMean(members, []int{2}), []int{2}, members), byChannel.Shape)
	})
	return b.affine(b.rescaled(x, pixels, mean, variance, weight, a.eps(usualEps)), nil, bias)
}

// BatchNorm normalises each channel over the whole batch, or by running statistics. Its results
// are the output and the next running mean and variance.
var BatchNorm = defineSeveral("batch_norm", func(b builder, in []node, a NormaliseAttrs) []node {
	all := b.widened(in, a.Given)
	x, weight, bias, running := all[0], all[1], all[2], all[3:]
	axes := x.Shape.Others([]int{channelAxis(all, a.ChannelsLast)})
	if (running[0] == nil) != (running[1] == nil) || running[0] == nil && !a.Training {
		refuse(fault.Argument, "it needs both a running mean and a running variance; only in training may both be nil")
	}
	momentum := needFraction("Momentum", must(a.Momentum.Or("Momentum", dtype.Float(0.1))).Float())
	mean, variance, next := running[0], running[1], a.Given.operands(in)[3:]
	if a.Training {
		n := float64(x.Shape.Pick(axes).Size())
		if n < 2 {
			refuse(fault.Shape, "training needs more than one value for each channel, but the input has shape %v", x.Shape)
		}
		mean, variance = b.moments(x, axes, b.plainMean)
		for i, batch := range []node{mean, b.times(variance, n/(n-1))} {
			if running[i] != nil {
				batch = b.Cast(b.add(b.times(running[i], 1-momentum), b.times(batch, momentum)), next[i].Type)
			}
			next[i] = b.Stop(batch)
		}
	}
	y := b.affine(b.rescaled(x, axes, mean, variance, weight, a.eps(usualEps)), nil, b.perChannel(bias, axes))
	return []node{b.Cast(y, in[0].Type), next[0], next[1]}
})

// channelAxis returns the input's axis of channels, and checks the other operands of BatchNorm or GroupNorm against it.
func channelAxis(in []node, last bool) int {
	x, axis := in[0], 1
	if len(x.Shape) < 2 {
		refuse(fault.Shape, "the input must have an axis for the batch and one for the channels, but has shape %v", x.Shape)
	} else if last {
		axis = len(x.Shape) - 1
	}
	for i, name := range []string{"weight", "bias", "running mean", "running variance"}[:len(in)-1] {
		needShape(name, in[1+i], x.Shape[axis:axis+1], fmt.Sprintf("one element for each channel of the input %v", x.Shape))
	}
	return axis
}

// perChannel gives a vector the other axes of an input, with length 1. Nil stays nil.
func (b builder) perChannel(vector node, others []int) node {
	if vector == nil {
		return nil
	}
	return b.expandDims(vector, others)
}

// affine returns x × weight + bias. Either may be nil.
func (b builder) affine(x, weight, bias node) node {
	if weight != nil {
		x = b.elementwise(kernel.Mul, x, weight)
	}
	if bias != nil {
		x = b.elementwise(kernel.Add, x, bias)
	}
	return x
}

// standardised returns (x - mean) / √(variance + eps) along some axes.
func (b builder) standardised(x node, axes []int, eps float64) node {
	mean, variance := b.moments(x, axes, b.plainMean)
	return b.rescaled(x, axes, mean, variance, nil, eps)
}

// rescaled returns (x - mean) / √(variance + eps) × weight. All but x lack the axes, and the weight may be nil.
// It joins the scale before that is broadcast, which saves a multiplication for each element.
func (b builder) rescaled(x node, axes []int, mean, variance, weight node, eps float64) node {
	scale := b.affine(b.overDeviation(variance, eps), weight, nil)
	return b.mul(b.sub(x, b.across(mean, axes, x)), b.across(scale, axes, x))
}

// moments returns the mean and the biased variance along some axes, in two passes. Each pass calls average.
//
// Gradients see the variance as mean((x - c)²) - (mean - c)², where the constant c is the mean's value. That
// is the same function. But no element's gradient flows through the mean, so all the sums on the way back take one pass.
func (b builder) moments(x node, axes []int, average func(x node, axes []int) node) (mean, variance node) {
	mean = average(x, axes)
	c := b.Stop(mean)
	variance = average(b.square(b.sub(x, b.across(c, axes, x))), axes)
	return mean, b.derivedAs(variance, b.sub(variance, b.square(b.sub(mean, c))))
}

// plainMean is a mean whose sum has no guard against overflow, as PyTorch's has none.
func (b builder) plainMean(x node, axes []int) node {
	return b.withConst(kernel.Div, b.fold(kernel.Add, x, axes), float64(x.Shape.Pick(axes).Size()))
}

func (b builder) overDeviation(variance node, eps float64) node {
	return b.div(b.constLike(variance, 1), b.sqrt(b.withConst(kernel.Add, variance, eps)))
}
