package fft_test

import (
	"cmp"
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/ffttest"
	"github.com/weft/weft/internal/testkit/numpytest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestShortTimeAgainstPyTorch(t *testing.T) {
	rt, r := testrt.Open(t), seeded()
	flag := map[bool]string{false: "False", true: "True"}
	for i := range testenv.Scale(20, 300) {
		typ, n := wefttest.OneOf(r, weft.Float32, weft.Float64, weft.Complex128), 4+r.IntN(30)
		c := fft.STFTConfig{FrameLength: n, Hop: r.IntN(n / 2), Padding: fft.Padding(i % 5), Normalized: r.IntN(2) == 0, TwoSided: r.IntN(3) == 0}
		width := n
		if c.Padding != fft.PadNone {
			width -= r.IntN(n / 4)
		}
		c.Window = ffttest.Gaussian(rt, r, dtype.RealOf(typ), width).Tanh().Mul(0.3).Add(1)
		x := ffttest.Gaussian(rt, r, typ, 2, n+r.IntN(60))
		options := fmt.Sprintf("%d, %d, %d, w, center=%s, normalized=%s, onesided=%s",
			n, cmp.Or(c.Hop, n/4), width, flag[c.Padding != fft.PadNone], flag[c.Normalized], flag[!c.TwoSided && !typ.IsComplex()])
		mode := []string{"reflect", "constant", "replicate", "circular", "reflect"}[c.Padding]
		source := fmt.Sprintf("lambda x, w: torch.stft(x, %s, pad_mode=%q, return_complex=True)", options, mode)
		y := fft.STFT(x, c)
		ffttest.ExpectAgree(t, source, y, torchtest.Eval(t, rt, source, x, c.Window)[0])

		y = ffttest.Gaussian(rt, r, y.DType(), y.Shape()...) // which is the transform of no signal
		length := "None"
		if c.Complex = typ.IsComplex(); r.IntN(2) == 0 && width == n || y.Dim(-1) == 1 {
			c.SignalLength = 1 + r.IntN(x.Dim(1)+n)
			length = fmt.Sprint(c.SignalLength)
		}
		source = fmt.Sprintf("lambda y, w: torch.istft(y, %s, length=%s, return_complex=%s)", options, length, flag[c.Complex])
		ffttest.ExpectAgree(t, source, fft.ISTFT(y, c), torchtest.Eval(t, rt, source, y, c.Window)[0])
	}
}

func TestShortTimeAgainstSciPy(t *testing.T) {
	rt := testrt.Open(t)
	x, c := ffttest.Gaussian(rt, seeded(), weft.Float64, 2, 3, 1600), fft.STFTConfig{Hop: 160, Window: fft.HannWindow(rt, weft.Float64, 400), Padding: fft.PadZeros}
	// SciPy divides by the window's sum.
	const source = "lambda x: scipy.signal.stft(x, nperseg=400, noverlap=240, padded=False)[2] * 200"
	ffttest.ExpectAgree(t, source, fft.STFT(x, c), numpytest.Eval(t, source, x)[0])
}

func TestShortTimeEdges(t *testing.T) {
	rt := testrt.Open(t)
	c := fft.STFTConfig{FrameLength: 8}
	none := fft.STFT(rt.Ones(weft.Float32, 0, 20), c)
	wefttest.ExpectShape(t, none, 0, 5, 11)
	wefttest.ExpectShape(t, fft.ISTFT(none, c), 0, 20)

	x := ffttest.Gaussian(rt, seeded(), weft.Float32, 20)
	ones := fft.STFTConfig{FrameLength: 1}
	ffttest.ExpectAgree(t, "frames of 1", fft.STFT(x, ones), x.ExpandDims(0).AsType(weft.Complex64))
	ffttest.ExpectAgree(t, "their inverse", fft.ISTFT(fft.STFT(x, ones), ones), x)
	oneFrame := fft.STFTConfig{FrameLength: 8, Hop: math.MaxInt, Padding: fft.PadNone}
	ffttest.ExpectAgree(t, "the longest hop", fft.STFT(x, oneFrame), fft.RFFT(x.Slice(weft.Until(8))).ExpandDims(1))

	// PyTorch refuses to reflect more than the signal has. NumPy's padding goes to and fro.
	short := x.Slice(weft.Until(3))
	const source = "lambda x: np.fft.rfft(np.lib.stride_tricks.sliding_window_view(np.pad(x, 4, 'reflect'), 8)[::2]).T"
	ffttest.ExpectAgree(t, source, fft.STFT(short, c), numpytest.Eval(t, source, short)[0])
}

func TestHannWindow(t *testing.T) {
	rt := testrt.Open(t)
	for n, want := range [][]float64{{}, {1}, {0, 1}, {0, 0.75, 0.75}, {0, 0.5, 1, 0.5}} {
		ffttest.ExpectAgree(t, fmt.Sprint("a window of ", n), fft.HannWindow(rt, weft.Float64, n), weft.FromSlice(rt, want))
	}
}

func TestShortTimeMistakes(t *testing.T) {
	rt := testrt.Open(t)
	x, y, hann := rt.Ones(weft.Float32, 20), rt.Ones(weft.Float32, 5, 3), fft.HannWindow(rt, weft.Float32, 8)
	for _, c := range []struct {
		got  *weft.Array
		kind error
		text string
	}{
		{fft.STFT(x, fft.STFTConfig{}), weft.ErrArgument, "length of a frame"},
		{fft.STFT(x.Sum(), fft.STFTConfig{FrameLength: 4}), weft.ErrShape, "must have an axis"},
		{fft.STFT(x, fft.STFTConfig{FrameLength: 21, Padding: fft.PadNone}), weft.ErrShape, "too short"},
		{fft.STFT(rt.Ones(weft.Float32, 0), fft.STFTConfig{FrameLength: 4}), weft.ErrShape, "stft"},
		{fft.STFT(x, fft.STFTConfig{FrameLength: math.MaxInt}), weft.ErrShape, "stft"},
		{fft.ISTFT(y, fft.STFTConfig{Window: hann, SignalLength: math.MaxInt}), weft.ErrShape, "istft"},
		{fft.STFT(x, fft.STFTConfig{FrameLength: 4, Hop: -1}), weft.ErrArgument, "hop"},
		{fft.STFT(x, fft.STFTConfig{FrameLength: 4, Padding: 9}), weft.ErrArgument, "not a Padding"},
		{fft.STFT(x, fft.STFTConfig{FrameLength: 4, Window: hann}), weft.ErrArgument, "does not fit"},
		{fft.STFT(x, fft.STFTConfig{Window: y}), weft.ErrShape, "vector"},
		{fft.STFT(x, fft.STFTConfig{Window: fft.FFT(hann)}), weft.ErrDType, "must be real"},
		{fft.ISTFT(x, fft.STFTConfig{Window: hann}), weft.ErrShape, "axis of bins"},
		{fft.ISTFT(y, fft.STFTConfig{FrameLength: 16}), weft.ErrShape, "9 bins"},
		{fft.ISTFT(y, fft.STFTConfig{Window: hann, Complex: true}), weft.ErrShape, "two sides"},
		{fft.ISTFT(y, fft.STFTConfig{Window: hann, Hop: 9}), weft.ErrArgument, "gaps"},
		{fft.ISTFT(y, fft.STFTConfig{Window: hann, SignalLength: -1}), weft.ErrArgument, "negative"},
		{fft.ISTFT(y, fft.STFTConfig{Window: hann, Hop: 8}), weft.ErrArgument, "under no window"},
		{fft.ISTFT(y, fft.STFTConfig{Window: hann, Padding: fft.PadNone}), weft.ErrArgument, "under no window"},
	} {
		wefttest.ExpectFailure(t, c.got, c.kind, c.text)
	}
}
