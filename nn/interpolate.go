package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// InterpolateMode is a way to find an image's value between its elements.
type InterpolateMode uint8

// The modes, which are PyTorch's. The first two take any type, and the others only floats.
const (
	// ModeNearest takes element i/scale, rounded down.
	ModeNearest = InterpolateMode(ops.ResizeNearest)
	// ModeNearestExact takes the element whose centre is nearest.
	ModeNearestExact = InterpolateMode(ops.ResizeNearestExact)
	// ModeLinear weighs 2 elements along each axis. It is PyTorch's linear, bilinear and trilinear.
	ModeLinear = InterpolateMode(ops.ResizeLinear)
	// ModeCubic weighs 4 elements along each axis. On two axes it is PyTorch's bicubic.
	ModeCubic = InterpolateMode(ops.ResizeCubic)
	// ModeArea takes the means that [AdaptiveAvgPool2d] does.
	ModeArea = InterpolateMode(ops.ResizeArea)
)

// InterpolateConfig has the options of [Interpolate]. It needs either Size or ScaleFactor, with
// a value for each spatial axis or one for all of them.
type InterpolateConfig struct {
	Size        []int     // of the result
	ScaleFactor []float64 // multiplies a length, which is then rounded down
	Mode        InterpolateMode

	// AlignCorners lines up the centres of the first and last elements of the input and the
	// result, and not their outer edges. It is only for ModeLinear and ModeCubic.
	AlignCorners bool
	// ChannelsLast says that the input and the result have their channels after their spatial axes.
	ChannelsLast bool
}

// Interpolate resizes an input of shape (batch, channels, spatial…), with 1 to 3 spatial axes. It does not antialias.
func Interpolate(x *weft.Array, c InterpolateConfig) *weft.Array {
	attrs := ops.ResizeAttrs{Size: c.Size, Scale: c.ScaleFactor, Mode: ops.ResizeMode(c.Mode), AlignCorners: c.AlignCorners, ChannelsLast: c.ChannelsLast}
	return apply(ops.Resize.With(attrs), x)
}
