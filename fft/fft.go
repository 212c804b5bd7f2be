// Package fft has discrete Fourier transforms, with the names, defaults and result types of numpy.fft, and
// a short-time transform that follows PyTorch's.
//
//	spectrum := fft.RFFT(x)                                     // along the last axis
//	padded := fft.FFT(x, fft.Config{Lengths: []int{1024}})      // after padding with zeros
//	columns := fft.FFT(x, fft.Config{Axes: []int{0}})           // along the first axis
//
// Any length n takes time in proportion to n log n, primes too. The error is a few times ε log n, relative to the
// 2-norm of the result. Float32 and complex64 are computed as they are, halves in float32, and integers in float64.
//
// The functions work on every device, eagerly and under [weft.JIT], [weft.Grad], [weft.VMap] and
// the other transformations. As with any op, a failure is carried by the result: see [weft.Array.Err].
package fft

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

// Each function is written once, in package ops, and only named here. This package may import
// the root and anything below it.

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// Norm says which direction of a transform is divided by the length.
type Norm uint8

// The norms. Under each of them, a transform and its inverse undo each other.
const (
	Backward = Norm(ops.NormBackward) // the inverse; this is the default
	Ortho    = Norm(ops.NormOrtho)    // both, by the square root of the length, which preserves the 2-norm
	Forward  = Norm(ops.NormForward)  // the forward transform
)

// Config has the options of a transform. A function takes one, or none for the defaults.
type Config struct {
	// Lengths has the length of the transform along each of the axes, as NumPy's n and s do. The input is
	// cut, or padded with zeros, to suit. In a transform of several axes, -1 stands for the input's length.
	Lengths []int
	// Axes lists the axes to transform. The default is the last one for a function such as [FFT], and the last two
	// for one such as [FFT2]. For one such as [FFTN], it is all of them, or as many of the last as there are Lengths.
	Axes []int
	Norm Norm
}

func transform(f ops.Family[ops.FourierAttrs], x *weft.Array, configs []Config) *weft.Array {
	var a ops.FourierAttrs
	if len(configs) > 1 {
		return root.Fail(f.Name, fault.New(fault.Argument, "it takes at most one Config, not %d", len(configs)))
	}
	for _, c := range configs {
		a = ops.FourierAttrs{Lengths: c.Lengths, Axes: c.Axes, Norm: ops.FourierNorm(c.Norm)}
	}
	return root.ApplyToOperands(f.With(a), x)
}

// FFT returns the transform of x along an axis of length n: X[k] = Σ x[j] exp(-2πi jk/n).
func FFT(x *weft.Array, c ...Config) *weft.Array { return transform(ops.FFT[0], x, c) }

// FFT2 is [FFT] along two axes.
func FFT2(x *weft.Array, c ...Config) *weft.Array { return transform(ops.FFT[1], x, c) }

// FFTN is [FFT] along any number of axes.
func FFTN(x *weft.Array, c ...Config) *weft.Array { return transform(ops.FFT[2], x, c) }

// IFFT is the inverse of [FFT]: x[j] = Σ X[k] exp(2πi jk/n) / n.
func IFFT(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IFFT[0], x, c) }

// IFFT2 is the inverse of [FFT2].
func IFFT2(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IFFT[1], x, c) }

// IFFTN is the inverse of [FFTN].
func IFFTN(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IFFT[2], x, c) }

// RFFT returns the first n/2 + 1 bins of the [FFT] of a real signal. The others are their conjugates.
func RFFT(x *weft.Array, c ...Config) *weft.Array { return transform(ops.RFFT[0], x, c) }

// RFFT2 is [RFFTN] for two axes.
func RFFT2(x *weft.Array, c ...Config) *weft.Array { return transform(ops.RFFT[1], x, c) }

// RFFTN is [RFFT] along the last of some axes, and [FFT] along the others.
func RFFTN(x *weft.Array, c ...Config) *weft.Array { return transform(ops.RFFT[2], x, c) }

// IRFFT is the inverse of [RFFT]. For m bins, the result has the length 2(m-1) unless another is given, so
// an odd length must be given. The imaginary parts of the bins 0 and n/2 are ignored.
func IRFFT(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IRFFT[0], x, c) }

// IRFFT2 is the inverse of [RFFT2].
func IRFFT2(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IRFFT[1], x, c) }

// IRFFTN is the inverse of [RFFTN]. Along the last of its axes, the length is as for [IRFFT].
func IRFFTN(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IRFFT[2], x, c) }

// HFFT returns the real spectrum of a signal with Hermitian symmetry, given the first half of that. The length is as for [IRFFT].
func HFFT(x *weft.Array, c ...Config) *weft.Array { return transform(ops.HFFT[0], x, c) }

// HFFT2 is [HFFTN] for two axes.
func HFFT2(x *weft.Array, c ...Config) *weft.Array { return transform(ops.HFFT[1], x, c) }

// HFFTN is [HFFT] along the last of some axes, after [FFT] along the others, as in SciPy.
func HFFTN(x *weft.Array, c ...Config) *weft.Array { return transform(ops.HFFT[2], x, c) }

// IHFFT is the inverse of [HFFT].
func IHFFT(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IHFFT[0], x, c) }

// IHFFT2 is the inverse of [HFFT2].
func IHFFT2(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IHFFT[1], x, c) }

// IHFFTN is the inverse of [HFFTN].
func IHFFTN(x *weft.Array, c ...Config) *weft.Array { return transform(ops.IHFFT[2], x, c) }

// FFTFreq returns the frequency of each bin of an [FFT] of n samples that are some spacing apart, as floats
// of type t. In units of 1/(n×spacing), they are 0, 1, 2, … and then the negative ones up to -1.
func FFTFreq(rt *weft.Runtime, t weft.DType, n int, spacing float64) *weft.Array {
	return root.Apply(rt, ops.FFTFreq.With(ops.FrequencyAttrs{Type: t, Length: n, Spacing: spacing}))
}

// RFFTFreq is [FFTFreq] for the n/2 + 1 bins of an [RFFT]. None is negative.
func RFFTFreq(rt *weft.Runtime, t weft.DType, n int, spacing float64) *weft.Array {
	return root.Apply(rt, ops.RFFTFreq.With(ops.FrequencyAttrs{Type: t, Length: n, Spacing: spacing}))
}

// FFTShift rolls some axes, or all if none is given, so that their frequencies ascend and 0 is in the middle.
func FFTShift(x *weft.Array, axes ...int) *weft.Array {
	return root.ApplyToOperands(ops.FFTShift.With(axes), x)
}

// IFFTShift is the inverse of [FFTShift], and differs from that for an odd length.
func IFFTShift(x *weft.Array, axes ...int) *weft.Array {
	return root.ApplyToOperands(ops.IFFTShift.With(axes), x)
}
