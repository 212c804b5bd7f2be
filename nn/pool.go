package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// PoolConfig has the options of a pool. Each list has a value for each spatial
// axis, or one value for all of them. All but KernelSize may be empty, for the default.
type PoolConfig struct {
	KernelSize []int // the lengths of a window
	Stride     []int // between windows; KernelSize by default
	Dilation   []int // between the elements of a window; 1 by default

	// Padding lies at both ends of an axis, and is at most half a window. It is never a maximum, and adds 0 to an average.
	Padding []int
	// PaddingAfter, if given, is the padding at the far end, and Padding only that at the near one. Each is then less than a window.
	PaddingAfter []int
	// Same chooses the padding so that a length of n becomes n/stride, rounded up. An odd element goes at the far end.
	Same bool
	// CeilMode keeps a last window that hangs over the end, unless it would start in the padding.
	CeilMode bool

	// ExcludePadding makes an average count only the input's own elements. It is PyTorch's count_include_pad=False.
	ExcludePadding bool
	// Divisor, unless it is 0, is what an average divides each sum by.
	Divisor int

	// ChannelsLast says that the input and the result have their channels after their spatial axes.
	ChannelsLast bool
}

func (c PoolConfig) apply(op ops.Family[ops.PoolAttrs], x *weft.Array) *weft.Array {
	return apply(op.With(c.attrs()), x)
}

func (c PoolConfig) withIndices(op ops.Family[ops.PoolAttrs], x *weft.Array) (y, indices *weft.Array) {
	out := root.ApplySeveral(op.With(c.attrs()), 2, []*weft.Array{x})
	return out[0], out[1]
}

func (c PoolConfig) attrs() ops.PoolAttrs {
	windows := ops.WindowAttrs{
		Stride: c.Stride, Dilation: c.Dilation, Padding: c.Padding, PaddingAfter: c.PaddingAfter, Same: c.Same, ChannelsLast: c.ChannelsLast,
	}
	return ops.PoolAttrs{WindowAttrs: windows, Size: c.KernelSize, CeilMode: c.CeilMode, ExcludePadding: c.ExcludePadding, Divisor: c.Divisor}
}

// AdaptivePoolConfig has the options of a pool that chooses its own windows.
type AdaptivePoolConfig struct {
	OutputSize   []int // a length for each spatial axis, or one for all of them
	ChannelsLast bool  // as in [PoolConfig]
}

// MaxPool1d is [MaxPool2d] for one spatial axis.
func MaxPool1d(x *weft.Array, c PoolConfig) *weft.Array { return c.apply(ops.MaxPool[0], x) }

// MaxPool2d returns the maximum of each window of an input of shape (batch, channels, height, width), whose batch
// axis may be left out. A NaN is the maximum of its window. At a tie, the first element gets all of the gradient, as in PyTorch.
func MaxPool2d(x *weft.Array, c PoolConfig) *weft.Array { return c.apply(ops.MaxPool[1], x) }

// MaxPool3d is [MaxPool2d] for three spatial axes.
func MaxPool3d(x *weft.Array, c PoolConfig) *weft.Array { return c.apply(ops.MaxPool[2], x) }

// MaxPool1dWithIndices is [MaxPool2dWithIndices] for one spatial axis.
func MaxPool1dWithIndices(x *weft.Array, c PoolConfig) (y, indices *weft.Array) {
	return c.withIndices(ops.MaxPoolWithIndices[0], x)
}

// MaxPool2dWithIndices is [MaxPool2d], and also returns where each maximum is in its own channel of the input, as the int64
// row × width + column. At a tie that is the first element. A dilated window that has nothing but padding gives -1.
func MaxPool2dWithIndices(x *weft.Array, c PoolConfig) (y, indices *weft.Array) {
	return c.withIndices(ops.MaxPoolWithIndices[1], x)
}

// MaxPool3dWithIndices is [MaxPool2dWithIndices] for three spatial axes.
func MaxPool3dWithIndices(x *weft.Array, c PoolConfig) (y, indices *weft.Array) {
	return c.withIndices(ops.MaxPoolWithIndices[2], x)
}

// AvgPool1d is [AvgPool2d] for one spatial axis.
func AvgPool1d(x *weft.Array, c PoolConfig) *weft.Array { return c.apply(ops.AvgPool[0], x) }

// AvgPool2d returns the mean of each window of an input of floats. Its shape is as for [MaxPool2d].
func AvgPool2d(x *weft.Array, c PoolConfig) *weft.Array { return c.apply(ops.AvgPool[1], x) }

// AvgPool3d is [AvgPool2d] for three spatial axes.
func AvgPool3d(x *weft.Array, c PoolConfig) *weft.Array { return c.apply(ops.AvgPool[2], x) }

// AdaptiveMaxPool1d is [AdaptiveMaxPool2d] for one spatial axis.
func AdaptiveMaxPool1d(x *weft.Array, c AdaptivePoolConfig) *weft.Array {
	return apply(ops.AdaptiveMaxPool[0].With(ops.AdaptiveAttrs(c)), x)
}

// AdaptiveMaxPool2d is [MaxPool2d] with the windows that give a result of some size. To take a length from n to m,
// window i runs from i×n/m, rounded down, to (i+1)×n/m, rounded up.
func AdaptiveMaxPool2d(x *weft.Array, c AdaptivePoolConfig) *weft.Array {
	return apply(ops.AdaptiveMaxPool[1].With(ops.AdaptiveAttrs(c)), x)
}

// AdaptiveMaxPool3d is [AdaptiveMaxPool2d] for three spatial axes.
func AdaptiveMaxPool3d(x *weft.Array, c AdaptivePoolConfig) *weft.Array {
	return apply(ops.AdaptiveMaxPool[2].With(ops.AdaptiveAttrs(c)), x)
}

// AdaptiveAvgPool1d is [AdaptiveAvgPool2d] for one spatial axis.
func AdaptiveAvgPool1d(x *weft.Array, c AdaptivePoolConfig) *weft.Array {
	return apply(ops.AdaptiveAvgPool[0].With(ops.AdaptiveAttrs(c)), x)
}

// AdaptiveAvgPool2d returns the mean of each window that [AdaptiveMaxPool2d] takes. A size of 1 gives the mean of each channel.
func AdaptiveAvgPool2d(x *weft.Array, c AdaptivePoolConfig) *weft.Array {
	return apply(ops.AdaptiveAvgPool[1].With(ops.AdaptiveAttrs(c)), x)
}

// AdaptiveAvgPool3d is [AdaptiveAvgPool2d] for three spatial axes.
func AdaptiveAvgPool3d(x *weft.Array, c AdaptivePoolConfig) *weft.Array {
	return apply(ops.AdaptiveAvgPool[2].With(ops.AdaptiveAttrs(c)), x)
}
