package lang

import (
	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/front/ops"
)

// transforms has the functions of numpy.fft, SciPy's Hermitian ones for several axes, and PyTorch's short-time ones.
var transforms = table{
	"fft.fft": ofOneAxis(fft.FFT), "fft.fft2": ofSeveralAxes(fft.FFT2), "fft.fftn": ofSeveralAxes(fft.FFTN),
	"fft.ifft": ofOneAxis(fft.IFFT), "fft.ifft2": ofSeveralAxes(fft.IFFT2), "fft.ifftn": ofSeveralAxes(fft.IFFTN),
	"fft.rfft": ofOneAxis(fft.RFFT), "fft.rfft2": ofSeveralAxes(fft.RFFT2), "fft.rfftn": ofSeveralAxes(fft.RFFTN),
	"fft.irfft": ofOneAxis(fft.IRFFT), "fft.irfft2": ofSeveralAxes(fft.IRFFT2), "fft.irfftn": ofSeveralAxes(fft.IRFFTN),
	"fft.hfft": ofOneAxis(fft.HFFT), "fft.hfft2": ofSeveralAxes(fft.HFFT2), "fft.hfftn": ofSeveralAxes(fft.HFFTN),
	"fft.ihfft": ofOneAxis(fft.IHFFT), "fft.ihfft2": ofSeveralAxes(fft.IHFFT2), "fft.ihfftn": ofSeveralAxes(fft.IHFFTN),

	"fft.fftfreq":   frequencies(fft.FFTFreq),
	"fft.rfftfreq":  frequencies(fft.RFFTFreq),
	"fft.fftshift":  centering(fft.FFTShift),
	"fft.ifftshift": centering(fft.IFFTShift),

	"fft.stft":        {"x|input, n_fft, hop_length?, win_length?, window?, center?, pad_mode?, normalized?, onesided?, return_complex?", stft, false},
	"fft.istft":       {"x|input, n_fft, hop_length?, win_length?, window?, center?, normalized?, onesided?, length?, return_complex?", istft, false},
	"fft.hann_window": placed(definition{"window_length, *, dtype?", hannWindow, false}),
}

type transform = func(*array, ...fft.Config) *array

func ofOneAxis(f transform) definition {
	return transforming("x|a, n?, axis?, norm?", f, func(a argument) []int { return []int{a.integer()} })
}

func ofSeveralAxes(f transform) definition {
	return transforming("x|a, s?, axes?, norm?", f, argument.integers)
}

// transforming defines a transform whose lengths and axes are read by list.
func transforming(signature string, f transform, list func(argument) []int) definition {
	return definition{signature, func(_ *weft.Runtime, a []argument) value {
		c := fft.Config{Norm: []fft.Norm{fft.Backward, fft.Ortho, fft.Forward}[a[3].choice("backward", "ortho", "forward")]}
		if a[1].value != nil {
			c.Lengths = list(a[1])
		}
		if a[2].value != nil {
			c.Axes = list(a[2])
		}
		return f(a[0].array(), c)
	}, false}
}

func frequencies(f func(*weft.Runtime, weft.DType, int, float64) *array) definition {
	return placed(definition{"n, d?, *, dtype?", func(rt *weft.Runtime, a []argument) value {
		return f(rt, a[2].dtypeOr(weft.Float64), a[0].integer(), a[1].floatOr(1))
	}, false})
}

func centering(f func(*array, ...int) *array) definition {
	return definition{"x, axes?", func(_ *weft.Runtime, a []argument) value {
		if a[1].value == nil {
			return f(a[0].array())
		} else if axes := a[1].integers(); len(axes) > 0 {
			return f(a[0].array(), axes...)
		}
		return a[0].array()
	}, false}
}

func hannWindow(rt *weft.Runtime, a []argument) value {
	return fft.HannWindow(rt, a[1].dtypeOr(weft.Float64), a[0].integer())
}

func stft(_ *weft.Runtime, a []argument) value {
	if a[9].isOff() {
		a[9].refuse("the result is always complex; take its real and imag")
	}
	if a[8].flag() && a[0].array().DType().IsComplex() {
		a[8].refuse("a complex signal has bins on two sides")
	}
	paddings := []ops.FramePadding{ops.FramesReflect, ops.FramesZeros, ops.FramesEdge, ops.FramesWrap}
	padding := paddings[a[6].choice("reflect", "constant", "replicate", "circular")]
	return framed(ops.STFT, a, ops.STFTAttrs{Padding: padding, Normalized: a[7].flag(), TwoSided: a[8].isOff()})
}

func istft(_ *weft.Runtime, a []argument) value {
	return framed(ops.ISTFT, a, ops.STFTAttrs{Normalized: a[6].flag(), TwoSided: a[7].isOff(), SignalLength: a[8].positiveOrZero(), Complex: a[9].flag()})
}

// framed applies a short-time transform, and reads the six parameters that both begin with.
func framed(f ops.Family[ops.STFTAttrs], a []argument, attrs ops.STFTAttrs) *array {
	attrs.FrameLength, attrs.Hop, attrs.WindowLength = a[1].positiveOrZero(), a[2].positiveOrZero(), a[3].positiveOrZero()
	if a[5].isOff() {
		attrs.Padding = ops.FramesUncentered
	}
	if a[4].value == nil {
		return root.ApplyToOperands(f.With(attrs), a[0].array())
	}
	return root.ApplyToOperands(f.With(attrs), a[0].array(), a[4].array())
}

// isOff reports whether an option that is true by default was given as false.
func (a argument) isOff() bool { return a.value != nil && !a.flag() }

// positiveOrZero returns a positive integer, or 0 for None.
func (a argument) positiveOrZero() int {
	if a.value != nil && a.integer() < 1 {
		a.mustBe(weft.ErrArgument, "at least 1")
	}
	return a.integerOr(0)
}
