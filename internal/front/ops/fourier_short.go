package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// FramePadding is what a short-time transform puts at both ends of its signal, to centre each frame on its time.
type FramePadding uint8

// The paddings.
const (
	FramesReflect FramePadding = iota
	FramesZeros
	FramesEdge
	FramesWrap
	FramesUncentered // none
)

// STFTAttrs is the attributes of STFT and ISTFT, which follow torch.stft and torch.istft. A length of 0 stands for its default.
type STFTAttrs struct {
	FrameLength, Hop, WindowLength int
	Padding                        FramePadding
	Normalized, TwoSided           bool
	SignalLength                   int  // for the inverse
	Complex                        bool // likewise
}

// STFT transforms the frames of a signal, which lies along the last axis. Its
// result has the bins and then the frames. The optional second operand is the window.
var STFT = defineWith("stft", weakOwn, func(b builder, in []node, a STFTAttrs) node {
	if len(in[0].Shape) == 0 {
		refuse(fault.Shape, "the signal must have an axis")
	}
	x, window, a := b.withWindow(in, a)
	n, last := a.FrameLength, len(x.Shape)-1
	if x = b.centered(x, n/2, a.Padding); x.Shape[last] < n {
		refuse(fault.Shape, "a signal of shape %v is too short for a frame of %d", in[0].Shape, n)
	}
	frames := b.Window(x, a.frames(x.Shape, (x.Shape[last]-n)/a.Hop+1), dtype.Scalar{Type: x.Type})
	t := kernel.Fourier{Length: n, Real: !a.TwoSided && !x.Type.IsComplex(), Scale: 1}
	if a.Normalized {
		t.Scale = 1 / math.Sqrt(float64(n))
	}
	return b.fourierAlong(b.toEnd(b.weighed(frames, window), last), last, t)
}).takingComplex()

// ISTFT gives the signal whose STFT is nearest to its operand, in least squares. That is the sum
// of the frames, each times the window again, divided by the same sum of the window's squares.
var ISTFT = defineWith("istft", weakOwn, func(b builder, in []node, a STFTAttrs) node {
	if len(in[0].Shape) < 2 || in[0].Shape[len(in[0].Shape)-1] == 0 {
		refuse(fault.Shape, "the spectrogram must have an axis of bins and then one of at least 1 frame, not shape %v", in[0].Shape)
	}
	x, window, a := b.withWindow(in, a)
	n, last := a.FrameLength, len(x.Shape)-2
	switch bins := x.Shape[last]; {
	case bins != n && (a.TwoSided || a.Complex):
		refuse(fault.Shape, "frames of %d have %d bins on two sides, not %d", n, n, bins)
	case bins != n && bins != n/2+1:
		refuse(fault.Shape, "frames of %d have %d bins, or %d on two sides, not %d", n, n/2+1, n, bins)
	case a.Hop > a.WindowLength:
		refuse(fault.Argument, "a hop of %d leaves gaps between windows of %d", a.Hop, a.WindowLength)
	case a.SignalLength < 0:
		refuse(fault.Argument, "the signal cannot have the negative length %d", a.SignalLength)
	}
	t := kernel.Fourier{Length: n, Real: !a.Complex, Inverse: true, Scale: 1 / float64(n)}
	if a.Normalized {
		t.Scale = math.Sqrt(t.Scale)
	}
	frames := b.weighed(b.toEnd(b.fourierAlong(x, last, t), last), window)

	count, padding := frames.Shape[last], n/2*oneIf(a.Padding != FramesUncentered)
	check(layout.Shape{count, a.Hop}.Check())
	covered := n + (count-1)*a.Hop - padding
	length := cmp.Or(a.SignalLength, covered-padding)
	overlap := func(frames node) node {
		shape := slices.Concat(frames.Shape[:len(frames.Shape)-2], layout.Shape{min(length, covered)})
		v := a.frames(shape, count)
		v.From[len(shape)-1].Start = -padding
		return b.OverlapAdd(frames, v, shape)
	}
	// Below this, as in PyTorch, a sample is taken to be lost.
	const leastWeight = 1e-11
	weights := overlap(b.Broadcast(b.square(window), layout.Shape{count, n}))
	lost := b.fold(kernel.Or, b.below(weights, leastWeight), []int{0})
	weights = b.provided(b.Map(kernel.Not, lost), weights, fault.WindowsLeaveGaps, nil)
	y := b.byParts(overlap(frames), func(part node) node { return b.elementwise(kernel.Div, part, weights) })
	return b.withLength(y, last, length)
}).takingComplex()

// withWindow checks the attributes and fills in their defaults. It returns the
// first operand in the type to compute in, and a real window as long as a frame.
func (b builder) withWindow(in []node, a STFTAttrs) (x, window node, _ STFTAttrs) {
	t := fourierType(commonType(in...))
	if len(in) > 1 {
		if window = in[1]; len(window.Shape) != 1 || a.WindowLength != 0 && window.Shape[0] != a.WindowLength || window.Shape[0] == 0 {
			refuse(fault.Shape, "the window must be a vector that is not empty and has any length that was stated, not shape %v", window.Shape)
		} else if window.Type.IsComplex() {
			refuse(fault.DType, "the window must be real, not %v", window.Type)
		}
		a.WindowLength = window.Shape[0]
	}
	a.FrameLength, a.WindowLength = cmp.Or(a.FrameLength, a.WindowLength), cmp.Or(a.WindowLength, a.FrameLength)
	switch a.Hop = cmp.Or(a.Hop, max(a.FrameLength/4, 1)); {
	case a.FrameLength < 1:
		refuse(fault.Argument, "the length of a frame must be at least 1, not %d", a.FrameLength)
	case a.WindowLength < 1 || a.WindowLength > a.FrameLength:
		refuse(fault.Argument, "a window of %d does not fit a frame of %d", a.WindowLength, a.FrameLength)
	case a.Hop < 1:
		refuse(fault.Argument, "the hop must be at least 1, not %d", a.Hop)
	case a.Padding > FramesUncentered:
		refuse(fault.Argument, "%d is not a Padding", a.Padding)
	}
	check(layout.Shape{a.FrameLength}.Check())
	if window == nil {
		window = b.full(dtype.Float(1), layout.Shape{a.WindowLength})
	}
	window, before := b.Cast(window, dtype.RealOf(t)), (a.FrameLength-a.WindowLength)/2
	widths := [][2]int{{before, a.FrameLength - a.WindowLength - before}}
	return b.Cast(in[0], t), b.padConstant(window, b.constLike(window, 0), layout.Shape{a.FrameLength}, widths), a
}

// frames returns the view of some frames along the last axis of a shape.
func (a STFTAttrs) frames(shape layout.Shape, count int) *layout.View {
	v := layout.Windows(shape, []int{len(shape) - 1}, []layout.Sliding{{Stride: a.Hop, Dilation: 1, Count: count, Size: a.FrameLength}})
	check(v.Shape.Check())
	return v
}

// centered puts some padding at both ends of the last axis.
func (b builder) centered(x node, width int, padding FramePadding) node {
	last := len(x.Shape) - 1
	switch {
	case padding == FramesUncentered || width == 0:
		return x
	case padding == FramesZeros:
		zeros := b.withLength(b.slice(x, last, 0, 0), last, width)
		return b.concat(last, zeros, x, zeros)
	}
	mode := [...]PadMode{FramesReflect: PadReflect, FramesEdge: PadEdge, FramesWrap: PadWrap}[padding]
	return b.concat(last, b.border(x, last, -width, width, mode), x, b.border(x, last, x.Shape[last], width, mode))
}

// weighed multiplies each frame by the window.
func (b builder) weighed(frames, window node) node {
	return b.byParts(frames, func(part node) node { return b.elementwise(kernel.Mul, part, window) })
}

// HannAttrs is the attributes of HannWindow.
type HannAttrs struct {
	Type   dtype.DType
	Length int
}

// HannWindow gives sin²(πj/n), which is one period of a raised cosine. A window of length 1 is 1. It has no operands.
var HannWindow = defineWith("hann_window", weakOwn, func(b builder, _ []node, a HannAttrs) node {
	n := a.Length
	needFloat(validType(a.Type))
	if check(layout.Shape{n}.Check()); n <= 1 {
		return b.full(dtype.Float(1).To(a.Type), layout.Shape{n})
	}
	j := b.arange(n)
	j = b.Map(kernel.Min, j, b.sub(b.constLike(j, float64(n)), j)) // which keeps both ends accurate
	return b.Cast(b.square(b.Map(kernel.Sin, b.times(b.Cast(j, computeType(a.Type)), math.Pi/float64(n)))), a.Type)
})
