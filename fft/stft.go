package fft

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// Padding is what [STFT] puts at both ends of a signal. There is half a frame of it, so that frame t is centred on sample t×Hop.
type Padding uint8

// The paddings.
const (
	PadReflect = Padding(ops.FramesReflect)    // the signal's mirror image; this is the default
	PadZeros   = Padding(ops.FramesZeros)      // zeros
	PadEdge    = Padding(ops.FramesEdge)       // the first and the last sample
	PadWrap    = Padding(ops.FramesWrap)       // the signal's other end
	PadNone    = Padding(ops.FramesUncentered) // nothing, so frame t starts at sample t×Hop; this is PyTorch's center=False
)

// STFTConfig has the options of [STFT] and [ISTFT]. One of FrameLength and Window is needed. The defaults are PyTorch's.
type STFTConfig struct {
	// FrameLength is the length of each transform, which PyTorch calls n_fft. The default is the window's.
	FrameLength int
	// Hop is the distance from one frame to the next. The default is a quarter of a frame.
	Hop int
	// Window is a real vector that multiplies each frame, such as a [HannWindow]. One
	// that is shorter than a frame lies in its middle, between zeros. The default is all ones.
	Window  *weft.Array
	Padding Padding
	// Normalized divides each transform by the square root of its length.
	Normalized bool
	// TwoSided gives a real signal all FrameLength bins, as a complex one has, and not only the first FrameLength/2 + 1.
	TwoSided bool

	// SignalLength, unless it is 0, is the length of the result of ISTFT, which is cut or padded with zeros.
	SignalLength int
	// Complex makes the result of ISTFT complex. That needs all the bins.
	Complex bool
}

func (c STFTConfig) apply(f ops.Family[ops.STFTAttrs], x *weft.Array) *weft.Array {
	op := f.With(ops.STFTAttrs{
		FrameLength: c.FrameLength, Hop: c.Hop, Padding: ops.FramePadding(c.Padding),
		Normalized: c.Normalized, TwoSided: c.TwoSided, SignalLength: c.SignalLength, Complex: c.Complex,
	})
	if c.Window == nil {
		return root.ApplyToOperands(op, x)
	}
	return root.ApplyToOperands(op, x, c.Window)
}

// STFT returns the short-time Fourier transform of a signal, as torch.stft does. For x
// of shape (…, samples), it is complex, with the shape (…, bins, frames). Both x and the window have gradients.
func STFT(x *weft.Array, c STFTConfig) *weft.Array { return c.apply(ops.STFT, x) }

// ISTFT is the inverse of [STFT], as torch.istft is. If x has been changed, it gives the signal whose transform is nearest in least
// squares. Every sample must be under a part of some window that is not 0, or the result is [weft.ErrArgument].
func ISTFT(x *weft.Array, c STFTConfig) *weft.Array { return c.apply(ops.ISTFT, x) }

// HannWindow returns the periodic Hann window of length n, which is sin²(πj/n), as floats of type t. It is
// that of torch.hann_window. Copies of it that are n/2 or n/4 apart add up to a constant.
func HannWindow(rt *weft.Runtime, t weft.DType, n int) *weft.Array {
	return root.Apply(rt, ops.HannWindow.With(ops.HannAttrs{Type: t, Length: n}))
}
