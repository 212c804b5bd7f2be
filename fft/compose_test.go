package fft_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type unary = func(*weft.Array) *weft.Array

// expectSlopes compares the gradient of a loss on f's result with central differences along a
// random direction. Above order 1, it does the same for that gradient. x has double precision.
func expectSlopes(t *testing.T, what string, order int, f unary, x *weft.Array) {
	t.Helper()
	const step, tolerance = 1e-6, 1e-7
	rt, r, y := x.Runtime(), seeded(), f(x)
	target, direction := gaussian(rt, r, y.DType(), y.Shape()...), gaussian(rt, r, x.DType(), x.Shape()...)
	loss := weft.JIT(rt, func(x *weft.Array) *weft.Array { return f(x).Sub(target).Abs().Square().Add(1).Sqrt().Sum() })
	at := func(by float64) float64 { return wefttest.AsDoubles(t, loss(x.Add(direction.Mul(by))))[0] }
	slope, along := weft.JIT(rt, wefttest.SlopeOf(loss)), elementsOf(t, direction)
	got, want := 0.0, (at(step)-at(-step))/(2*step)
	for i, g := range elementsOf(t, slope(x)) {
		got += real(cmplx.Conj(g) * along[i])
	}
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(at(0)))) {
		t.Errorf("%s, with %d orders left: the slope is %v, but differences give %v", what, order, got, want)
	}
	if order > 1 {
		expectSlopes(t, what, order-1, slope, x)
	}
}

func TestGradients(t *testing.T) {
	rt, r := testrt.Open(t), seeded()
	for i, family := range families {
		for j, c := range []fft.Config{{Axes: []int{0}}, {Lengths: []int{7}, Norm: fft.Ortho}, {Lengths: []int{3, 12}, Norm: fft.Forward}} {
			typ := weft.Complex128
			if family.takesReal || i == j {
				typ = weft.Float64
			}
			f := func(x *weft.Array) *weft.Array { return family.forms[j/2](x, c) }
			expectSlopes(t, fmt.Sprint(family.name, c), 1+j%2, f, gaussian(rt, r, typ, 4, 9))
		}
	}
	x, window := gaussian(rt, r, weft.Float64, 2, 21), gaussian(rt, r, weft.Float64, 6).Abs().Add(1)
	with := func(window *weft.Array) fft.STFTConfig { return fft.STFTConfig{FrameLength: 8, Hop: 3, Window: window} }
	y := gaussian(rt, r, weft.Complex128, 5, 4)
	expectSlopes(t, "stft", 2, func(x *weft.Array) *weft.Array { return fft.STFT(x, with(window)) }, x)
	expectSlopes(t, "stft's window", 1, func(w *weft.Array) *weft.Array { return fft.STFT(x, with(w)) }, window)
	expectSlopes(t, "istft", 1, func(y *weft.Array) *weft.Array { return fft.ISTFT(y, with(window)) }, y)
	expectSlopes(t, "istft's window", 1, func(w *weft.Array) *weft.Array { return fft.ISTFT(y, with(w)) }, window)
	expectSlopes(t, "fftshift", 1, func(y *weft.Array) *weft.Array { return fft.FFTShift(y) }, y)
}

func TestVMap(t *testing.T) {
	rt := testrt.Open(t)
	x, frames := gaussian(rt, seeded(), weft.Float64, 6, 5, 12), fft.STFTConfig{Window: fft.HannWindow(rt, weft.Float64, 4)}
	for name, f := range map[string]unary{
		"rfft2": func(x *weft.Array) *weft.Array { return fft.RFFT2(x) },
		"irfft": func(x *weft.Array) *weft.Array { return fft.IRFFT(x, fft.Config{Axes: []int{0}, Lengths: []int{9}}) },
		"stft":  func(x *weft.Array) *weft.Array { return fft.ISTFT(fft.STFT(x, frames).Square(), frames) },
		"slope": wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return fft.RFFT(x).Abs().Sum() }),
	} {
		g := func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in[0])} }
		expectAgree(t, name, weft.JIT(rt, gradtest.Mapped(g, 1))(x)[0], gradtest.Looped(g, 1)(x)[0])
	}
}

// TestLoops takes steps of the heat equation, whose solution is known for a cosine.
func TestLoops(t *testing.T) {
	const n, steps, wave, rate = 48, 5, 3, 0.01
	rt := testrt.Open(t)
	decay := fft.RFFTFreq(rt, weft.Float64, n, 1.0/n).Square().Mul(-rate).Exp()
	diffuse := func(u *weft.Array) *weft.Array {
		final, _ := weft.Scan(func(u, _ []*weft.Array) (next, _ []*weft.Array) {
			return []*weft.Array{fft.IRFFT(fft.RFFT(u[0]).Mul(decay))}, nil
		}, []*weft.Array{u}, nil, weft.ScanConfig{Length: steps})
		return final[0]
	}
	u := rt.Linspace(weft.Float64, 0, 2*math.Pi*wave, n+1).Slice(weft.Until(n)).Cos()
	expectAgree(t, "a cosine", weft.JIT(rt, diffuse)(u), u.Mul(math.Exp(-rate*wave*wave*steps)))
	expectSlopes(t, "a loop", 1, diffuse, u)
}
