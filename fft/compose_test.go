package fft_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/testkit/ffttest"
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
	target, direction := ffttest.Gaussian(rt, r, y.DType(), y.Shape()...), ffttest.Gaussian(rt, r, x.DType(), x.Shape()...)
	loss := weft.JIT(rt, func(x *weft.Array) *weft.Array { return f(x).Sub(target).Abs().Square().Add(1).Sqrt().Sum() })
	at := func(by float64) float64 { return wefttest.AsDoubles(t, loss(x.Add(direction.Mul(by))))[0] }
	slope, along := weft.JIT(rt, wefttest.SlopeOf(loss)), ffttest.Elements(t, direction)
	got, want := 0.0, (at(step)-at(-step))/(2*step)
	for i, g := range ffttest.Elements(t, slope(x)) {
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
			expectSlopes(t, fmt.Sprint(family.name, c), 1+j%2, f, ffttest.Gaussian(rt, r, typ, 4, 9))
		}
	}
	x, window := ffttest.Gaussian(rt, r, weft.Float64, 2, 21), ffttest.Gaussian(rt, r, weft.Float64, 6).Abs().Add(1)
	with := func(window *weft.Array) fft.STFTConfig { return fft.STFTConfig{FrameLength: 8, Hop: 3, Window: window} }
	y := ffttest.Gaussian(rt, r, weft.Complex128, 5, 4)
	expectSlopes(t, "stft", 2, func(x *weft.Array) *weft.Array { return fft.STFT(x, with(window)) }, x)
	expectSlopes(t, "stft's window", 1, func(w *weft.Array) *weft.Array { return fft.STFT(x, with(w)) }, window)
	expectSlopes(t, "istft", 1, func(y *weft.Array) *weft.Array { return fft.ISTFT(y, with(window)) }, y)
	expectSlopes(t, "istft's window", 1, func(w *weft.Array) *weft.Array { return fft.ISTFT(y, with(w)) }, window)
	expectSlopes(t, "fftshift", 1, func(y *weft.Array) *weft.Array { return fft.FFTShift(y) }, y)
}

func TestVMap(t *testing.T) {
	rt := testrt.Open(t)
	x, frames := ffttest.Gaussian(rt, seeded(), weft.Float64, 6, 5, 12), fft.STFTConfig{Window: fft.HannWindow(rt, weft.Float64, 4)}
	for name, f := range map[string]unary{
		"rfft2": func(x *weft.Array) *weft.Array { return fft.RFFT2(x) },
		"irfft": func(x *weft.Array) *weft.Array { return fft.IRFFT(x, fft.Config{Axes: []int{0}, Lengths: []int{9}}) },
		"stft":  func(x *weft.Array) *weft.Array { return fft.ISTFT(fft.STFT(x, frames).Square(), frames) },
		"slope": wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return fft.RFFT(x).Abs().Sum() }),
	} {
		g := func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in[0])} }
		ffttest.ExpectAgree(t, name, weft.JIT(rt, gradtest.Mapped(g, 1))(x)[0], gradtest.Looped(g, 1)(x)[0])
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
	ffttest.ExpectAgree(t, "a cosine", weft.JIT(rt, diffuse)(u), u.Mul(math.Exp(-rate*wave*wave*steps)))
	expectSlopes(t, "a loop", 1, diffuse, u)
}

// TestViews transforms arrays whose elements are not dense, or do not start their buffer.
func TestViews(t *testing.T) {
	rt := testrt.Open(t)
	for i, typ := range []weft.DType{weft.Float32, weft.Complex128} {
		x := ffttest.Gaussian(rt, seeded(), typ, 21, 30)
		for name, view := range map[string]unary{
			"later rows":  func(x *weft.Array) *weft.Array { return x.Slice(weft.From(3)) },
			"a block":     func(x *weft.Array) *weft.Array { return x.Slice(weft.From(1), weft.Range(1, 28)) },
			"every other": func(x *weft.Array) *weft.Array { return x.Slice(weft.All().Step(2), weft.All().Step(-2)) },
			"repeated":    func(x *weft.Array) *weft.Array { return x.Slice(weft.At(2)).BroadcastTo(5, 30) },
			"real parts":  func(x *weft.Array) *weft.Array { return x.Real().Transpose() },
		} {
			f, v := []transform{fft.RFFT2, fft.IRFFT2}[i], view(x)
			want := f(ffttest.ArrayOf(rt, v.DType(), ffttest.Elements(t, v), v.Shape()...))
			ffttest.ExpectAgree(t, name, f(v), want)
			ffttest.ExpectAgree(t, name+", as an argument", weft.JIT(rt, func(v *weft.Array) *weft.Array { return f(v) })(v), want)
			ffttest.ExpectAgree(t, name+", in the program", weft.JIT(rt, func(x *weft.Array) *weft.Array { return f(view(x)) })(x), want)
		}
	}
}

// TestDonation checks that a result is not written over an argument that is still to be read.
func TestDonation(t *testing.T) {
	rt := testrt.Open(t)
	for _, shape := range [][]int{{300, 64}, {3, 8192}} {
		x := ffttest.Gaussian(rt, seeded(), weft.Complex64, shape...)
		f := func(x *weft.Array) *weft.Array { return fft.RFFT(fft.IRFFT(fft.FFT2(x))) }
		ffttest.ExpectAgree(t, fmt.Sprint(shape), weft.JIT(rt, f)(x.Copy().Donate()), f(x))
	}
}

func TestSplit(t *testing.T) {
	rt := testrt.Open(t)
	x := ffttest.Gaussian(rt, seeded(), weft.Float32, 7, 6, 20)
	split := func(f unary, c weft.SplitConfig) *weft.Program {
		c.ChunkSize = 3
		return weft.Split(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in[0])} }, c)
	}
	frames := fft.STFTConfig{FrameLength: 8}
	for name, f := range map[string]unary{
		"rfft2": func(x *weft.Array) *weft.Array { return fft.FFTShift(fft.RFFT2(x), 1) },
		"irfft": func(x *weft.Array) *weft.Array { return fft.IRFFT(x, fft.Config{Axes: []int{1}, Lengths: []int{15}}) },
		"stft":  func(x *weft.Array) *weft.Array { return fft.ISTFT(fft.STFT(x, frames).Square(), frames) },
	} {
		out, err := split(f, weft.SplitConfig{CheckRows: true}).Call(t.Context(), x)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		ffttest.ExpectAgree(t, name, out[0], f(x))
	}
	down := func(x *weft.Array) *weft.Array { return fft.FFT(x, fft.Config{Axes: []int{0}}) }
	ffttest.ExpectAgree(t, "columns", wefttest.Call(t, split(down, weft.SplitConfig{InputAxes: []int{2}}), x)[0], down(x))
	ffttest.ExpectAgree(t, "checked columns", wefttest.Call(t, split(down, weft.SplitConfig{InputAxes: []int{1}, CheckRows: true}), x)[0], down(x))
	_, err := split(down, weft.SplitConfig{CheckRows: true}).Call(t.Context(), x)
	wefttest.ExpectError(t, err, weft.ErrArgument, "fft")
}

// TestSplitPlacesSpectra has complex results that repeat, or are the argument. Each chunk must still be written to its own place.
func TestSplitPlacesSpectra(t *testing.T) {
	rt := testrt.Open(t)
	x := ffttest.Gaussian(rt, seeded(), weft.Complex64, 7, 8, 6)
	f := func(in ...*weft.Array) []*weft.Array {
		y := fft.FFT(in[0])
		return []*weft.Array{y, y, in[0], y.Square(), y.Square()}
	}
	for axis := range 2 {
		got := wefttest.Call(t, weft.Split(rt, f, weft.SplitConfig{ChunkSize: 3, InputAxes: []int{axis}}), x)
		for i, want := range f(x) {
			ffttest.ExpectAgree(t, fmt.Sprint("result ", i, " along axis ", axis), got[i], want)
		}
	}
}

func TestPMap(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	group, err := rt.Group(rt.Devices()[:2]...)
	if err != nil {
		t.Fatal(err)
	}
	x, slope := ffttest.Gaussian(rt, seeded(), weft.Float32, 2, 5, 24), wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return fft.RFFT(x).Abs().Sum() })
	out := wefttest.Call(t, weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		return []*weft.Array{ax.Sum(fft.RFFT2(in[0])), slope(in[0])}
	}), x)
	ffttest.ExpectAgree(t, "the sum of spectra", out[0], fft.RFFT2(x).Sum(0).BroadcastTo(2, 5, 13))
	ffttest.ExpectAgree(t, "the slope", out[1], slope(x))
}

// TestConcurrentCalls shares plans and tables among goroutines, from their first use on.
func TestConcurrentCalls(t *testing.T) {
	rt := testrt.Open(t)
	for _, shape := range [][]int{{200, 360}, {3, 14400}, {40, 211}} {
		x, results := ffttest.Gaussian(rt, seeded(), weft.Float32, shape...), make([]*weft.Array, 12)
		var wg sync.WaitGroup
		for i := range results {
			wg.Go(func() { results[i] = fft.RFFT(x) })
		}
		wg.Wait()
		want := fft.RFFT(x)
		for _, got := range results {
			wefttest.ExpectSame(t, got, want)
		}
	}
}
