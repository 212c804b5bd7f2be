package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// ConvConfig has the options of a convolution. Each list has a value for each
// spatial axis, or one value for all of them, or is empty for the default.
type ConvConfig struct {
	Stride   []int // between windows; 1 by default
	Dilation []int // between the elements of a window; 1 by default

	// Padding is how many zeros lie at both ends of an axis. They are never stored.
	// A transposed convolution drops that many elements from its result instead.
	Padding []int
	// PaddingAfter, if given, is the padding at the far end, and Padding only that at the near one.
	PaddingAfter []int
	// Same chooses the padding so that a length of n becomes n/stride, rounded up, or n×stride
	// in a transposed convolution. An odd element goes at the far end.
	Same bool
	// OutputPadding lengthens the result of a transposed convolution at the far end. It must be less than the stride or the dilation.
	OutputPadding []int

	// Groups splits the channels into that many independent convolutions; 1 by default.
	// One group for each input channel gives a depthwise convolution.
	Groups int
	// ChannelsLast says that the input and the result have their channels after their
	// spatial axes. The weight's axes stay as they are.
	ChannelsLast bool
}

func (c ConvConfig) apply(op ops.Family[ops.ConvAttrs], x, weight, bias *weft.Array) *weft.Array {
	windows := ops.WindowAttrs{
		Stride: c.Stride, Dilation: c.Dilation, Padding: c.Padding, PaddingAfter: c.PaddingAfter, Same: c.Same, ChannelsLast: c.ChannelsLast,
	}
	attrs := ops.ConvAttrs{WindowAttrs: windows, Groups: c.Groups, OutputPadding: c.OutputPadding}
	return apply(op.With(attrs), append([]*weft.Array{x, weight}, present(bias)...)...)
}

// Conv1d is [Conv2d] for an input of shape (batch, channels, length).
func Conv1d(x, weight, bias *weft.Array, c ConvConfig) *weft.Array {
	return c.apply(ops.Conv[0], x, weight, bias)
}

// Conv2d slides filters over an input of shape (batch, channels, height, width), whose batch axis
// may be left out. The weight has the shape (output channels, channels/groups, kernel height, kernel width),
// and is not flipped. The bias has one element for each output channel, or is nil.
//
// Types are promoted and summed as in [weft.Array.MatMul].
func Conv2d(x, weight, bias *weft.Array, c ConvConfig) *weft.Array {
	return c.apply(ops.Conv[1], x, weight, bias)
}

// Conv3d is [Conv2d] for an input of shape (batch, channels, depth, height, width).
func Conv3d(x, weight, bias *weft.Array, c ConvConfig) *weft.Array {
	return c.apply(ops.Conv[2], x, weight, bias)
}

// ConvTranspose1d is [ConvTranspose2d] for one spatial axis.
func ConvTranspose1d(x, weight, bias *weft.Array, c ConvConfig) *weft.Array {
	return c.apply(ops.ConvTranspose[0], x, weight, bias)
}

// ConvTranspose2d is the transpose of [Conv2d] with the same weight and options, so a stride enlarges the
// image. The weight has the shape (channels, output channels/groups, kernel height, kernel width).
// A length of n becomes (n-1)×stride + dilation×(kernel-1) + 1 - 2×padding + output padding.
func ConvTranspose2d(x, weight, bias *weft.Array, c ConvConfig) *weft.Array {
	return c.apply(ops.ConvTranspose[1], x, weight, bias)
}

// ConvTranspose3d is [ConvTranspose2d] for three spatial axes.
func ConvTranspose3d(x, weight, bias *weft.Array, c ConvConfig) *weft.Array {
	return c.apply(ops.ConvTranspose[2], x, weight, bias)
}
