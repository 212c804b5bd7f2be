// Package ffttest checks package fft on any device.
//
// [Lengths] judges each algorithm by the definition of the transform, and [Programs]
// compares what is built on them with another runtime. It may import wefttest and what is below it.
package ffttest

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/dfttest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The four transforms that all others are made of.
const (
	FFT = iota
	RFFT
	IFFT
	IRFFT
	Kinds
)

// ExpectAccurate judges the last line of a transform along axis 1 of (rows, n, columns) by the definition. The kind counts modulo [Kinds].
func ExpectAccurate(t *testing.T, rt *weft.Runtime, kind int, float weft.DType, rows, n, columns int) {
	t.Helper()
	kind %= Kinds
	f := kernel.Fourier{Length: n, Real: kind == RFFT || kind == IRFFT, Inverse: kind == IFFT || kind == IRFFT, Scale: 1}
	typ, length := dtype.ComplexOf(float), n
	if f.Inverse {
		f.Scale, length = 1/float64(n), f.Bins()
	} else if f.Real {
		typ = float
	}
	lastLine := func(x *weft.Array) (line []complex128) {
		all := Elements(t, x)
		for j := range x.Dim(1) {
			line = append(line, all[((rows-1)*x.Dim(1)+j+1)*columns-1])
		}
		return line
	}
	transform := [Kinds]func(*weft.Array, ...fft.Config) *weft.Array{fft.FFT, fft.RFFT, fft.IFFT, fft.IRFFT}[kind]
	x := Gaussian(rt, rand.New(rand.NewPCG(1, 2)), typ, rows, length, columns)
	y := transform(x, fft.Config{Lengths: []int{n}, Axes: []int{1}})
	if err, bound := dfttest.Error(f, lastLine(x), lastLine(y)), dfttest.Bound(float, n); !(err <= bound) {
		t.Errorf("%v of %v %v has an error of %.3g, over %.3g", f, typ, x.Shape(), err, bound)
	}
	x.Free()
	y.Free()
}

// Lengths checks one in every few of a list that reaches each algorithm. It has few enough kernels for a device that is slow to compile.
func Lengths(t *testing.T, rt *weft.Runtime, every int) {
	cases := []struct {
		kind             int
		float            weft.DType
		rows, n, columns int
	}{
		{RFFT, weft.Float32, 3, 24, 1}, {FFT, weft.Float32, 3, 1, 2}, {IFFT, weft.Float64, 3, 17, 5}, {IRFFT, weft.Float64, 2, 11 * 13, 1},
		{FFT, weft.Float32, 3, 4096, 3}, {RFFT, weft.Float32, 1, 34, 5}, {IRFFT, weft.Float32, 70, 400, 1}, {RFFT, weft.Float64, 2, 21, 2},
	}
	for i := 0; i < len(cases); i += every {
		c := cases[i]
		if !rt.DefaultDevice().Supports(c.float) {
			c.float = weft.Float32 // not every GPU has float64
		}
		ExpectAccurate(t, rt, c.kind, c.float, c.rows, c.n, c.columns)
	}
}

// Programs compiles functions of several axes, the helpers, a short-time transform, a gradient and a loop.
func Programs(t *testing.T, rt, reference *weft.Runtime) {
	for name, f := range map[string]func(x *weft.Array) *weft.Array{
		"two axes": func(x *weft.Array) *weft.Array {
			return fft.FFTShift(fft.RFFT2(x.Transpose()).Mul(fft.RFFTFreq(x.Runtime(), x.DType(), 4, 0.5)), 0)
		},
		"short-time": func(x *weft.Array) *weft.Array {
			c := fft.STFTConfig{Window: fft.HannWindow(x.Runtime(), x.DType(), 8)}
			return fft.ISTFT(fft.STFT(x, c).Square(), c)
		},
		"gradient": wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return fft.RFFT(x).Abs().Sum() }),
		"loop": func(x *weft.Array) *weft.Array {
			final, _ := weft.Scan(func(z, _ []*weft.Array) (next, _ []*weft.Array) {
				return []*weft.Array{fft.FFT(z[0], fft.Config{Axes: []int{0}, Norm: fft.Ortho})}, nil
			}, []*weft.Array{x.AsType(weft.Complex64)}, nil, weft.ScanConfig{Length: 7})
			return final[0]
		},
	} {
		run := func(rt *weft.Runtime) *weft.Array {
			return weft.JIT(rt, f)(Gaussian(rt, rand.New(rand.NewPCG(3, 4)), weft.Float32, 4, 14))
		}
		ExpectAgree(t, name, run(rt), run(reference))
	}
}
