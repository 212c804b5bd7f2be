package fft_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/ffttest"
	"github.com/weft/weft/internal/testkit/numpytest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// families has each transform for one axis, for two, and for any number.
var families = []struct {
	name      string
	forms     [3]transform
	takesReal bool
}{
	{"fft", [...]transform{fft.FFT, fft.FFT2, fft.FFTN}, false}, {"ifft", [...]transform{fft.IFFT, fft.IFFT2, fft.IFFTN}, false},
	{"rfft", [...]transform{fft.RFFT, fft.RFFT2, fft.RFFTN}, true}, {"irfft", [...]transform{fft.IRFFT, fft.IRFFT2, fft.IRFFTN}, false},
	{"hfft", [...]transform{fft.HFFT, fft.HFFT2, fft.HFFTN}, false}, {"ihfft", [...]transform{fft.IHFFT, fft.IHFFT2, fft.IHFFTN}, true},
}

func pythonList(values []int) string {
	if values == nil {
		return "None"
	}
	return strings.ReplaceAll(fmt.Sprint(values), " ", ",")
}

func TestAgainstNumPyAndSciPy(t *testing.T) {
	rt, r := testrt.Open(t), seeded()
	for i := range testenv.Scale(108, 2000) {
		family, form := families[i%6], i/6%3
		typ := wefttest.OneOf(r, weft.Float32, weft.Float64, weft.Complex64, weft.Complex128)
		if family.takesReal {
			typ = dtype.RealOf(typ)
		}
		x := ffttest.Gaussian(rt, r, typ, 2+r.IntN(5), 2+r.IntN(9), 2+r.IntN(20))
		if r.IntN(4) == 0 {
			x = x.Transpose().Flip(0)
		}
		c, count := fft.Config{Norm: fft.Norm(r.IntN(3))}, []int{1, 2, 3}[form]
		if r.IntN(3) > 0 {
			count = min(count, 1+r.IntN(3))
			for _, axis := range r.Perm(3)[:count] {
				c.Axes = append(c.Axes, axis-3*r.IntN(2))
			}
		}
		for range count * r.IntN(2) {
			c.Lengths = append(c.Lengths, 1+r.IntN(14))
		}
		options := fmt.Sprintf("%s, norm=%q", pythonList(c.Lengths), []string{"backward", "ortho", "forward"}[c.Norm])
		if form == 0 {
			options = strings.NewReplacer("[", "", "]", "").Replace(options)
		}
		if c.Axes != nil && form == 0 {
			options += fmt.Sprint(", axis=", c.Axes[0])
		} else if c.Axes != nil {
			options += ", axes=" + pythonList(c.Axes)
		}
		module := "np"
		if form > 0 && strings.Contains(family.name, "hfft") {
			module = "scipy"
		}
		source := fmt.Sprintf("lambda x: %s.fft.%s%s(x, %s)", module, family.name, []string{"", "2", "n"}[form], options)
		want := numpytest.Eval(t, source, x)[0]
		for _, got := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return family.forms[form](in[0], c) }, x) {
			ffttest.ExpectAgree(t, source, got, want)
		}
	}
}

func TestTypesAndEdgesAgainstNumPy(t *testing.T) {
	rt := testrt.Open(t)
	of := func(typ weft.DType, shape ...int) *weft.Array {
		return ffttest.Gaussian(rt, seeded(), weft.Float64, shape...).Mul(3).Abs().AsType(typ)
	}
	compare := func(call string, x, got *weft.Array) {
		t.Helper()
		ffttest.ExpectAgree(t, fmt.Sprint(call, " of ", x.DType()), got, numpytest.Eval(t, "lambda x: np.fft."+call, x)[0])
	}
	for _, typ := range []weft.DType{weft.Bool, weft.Int8, weft.Uint16, weft.Int64, weft.Float16} {
		for _, family := range families {
			x := of(typ, 2, 5)
			if typ == weft.Float16 && !family.takesReal && family.name != "irfft" {
				x = of(typ, 2, 4) // NumPy rounds the scale to a half, which must then be exact
			} else if typ == weft.Float16 && family.takesReal {
				x = of(typ, 2, 8)
			}
			compare(family.name+"(x)", x, family.forms[0](x))
		}
	}
	x, empty, single := of(weft.Float64, 3, 4, 5), of(weft.Float32, 0, 3), of(weft.Float64, 1)
	compare("rfft(x)", empty, fft.RFFT(empty))
	compare("ifft(x, 4, 0)", empty, fft.IFFT(empty, fft.Config{Lengths: []int{4}, Axes: []int{0}}))
	compare("fft(x.T, axis=0)", empty, fft.FFT(empty.Transpose(), fft.Config{Axes: []int{0}}))
	compare("rfft(x)", single, fft.RFFT(single))
	compare("irfft(x, 1)", single, fft.IRFFT(single, fft.Config{Lengths: []int{1}}))
	compare("fftn(x, axes=())", x, fft.FFTN(x, fft.Config{Axes: []int{}}))
	compare("fftn(x, axes=(1, 1, 0))", x, fft.FFTN(x, fft.Config{Axes: []int{1, 1, 0}}))
	compare("fftn(x, (2, 7), (1, 2))", x, fft.FFTN(x, fft.Config{Lengths: []int{2, 7}}))
	compare("irfftn(x, (-1, -1), (0, 2))", x, fft.IRFFTN(x, fft.Config{Lengths: []int{-1, -1}, Axes: []int{0, 2}}))
	for _, x := range []*weft.Array{x, empty, of(weft.Int8, 7), fft.FFT(x)} {
		compare("fftshift(x)", x, fft.FFTShift(x))
		compare("ifftshift(x)", x, fft.IFFTShift(x))
		compare("fftshift(x, (-1, 0))", x, fft.FFTShift(x, -1, 0))
	}
	for _, n := range []int{1, 2, 7, 10} {
		compare(fmt.Sprintf("fftfreq(%d, 0.3)", n), x, fft.FFTFreq(rt, weft.Float64, n, 0.3))
		compare(fmt.Sprintf("rfftfreq(%d, -2).astype('f4')", n), x, fft.RFFTFreq(rt, weft.Float32, n, -2))
	}
}

func TestMistakes(t *testing.T) {
	rt := testrt.Open(t)
	x := rt.Ones(weft.Float32, 3, 4)
	for _, c := range []struct {
		got  *weft.Array
		kind error
		text string
	}{
		{fft.FFT(nil), weft.ErrArgument, "fft"},
		{fft.FFT(rt.Ones(weft.Float32)), weft.ErrShape, "axis -1"},
		{fft.FFT2(rt.Ones(weft.Float32, 3)), weft.ErrShape, "axis -2"},
		{fft.FFT(x, fft.Config{}, fft.Config{}), weft.ErrArgument, "at most one Config"},
		{fft.FFT(x, fft.Config{Axes: []int{0, 1}}), weft.ErrArgument, "one axis, not 2"},
		{fft.FFT(x, fft.Config{Lengths: []int{0}}), weft.ErrArgument, "at least 1, not 0"},
		{fft.FFT(x, fft.Config{Lengths: []int{-1}}), weft.ErrArgument, "at least 1, not -1"},
		{fft.FFT(x, fft.Config{Lengths: []int{math.MaxInt}}), weft.ErrShape, "fft"},
		{fft.IRFFT(x, fft.Config{Lengths: []int{math.MaxInt}}), weft.ErrShape, "irfft"},
		{fft.FFT(x, fft.Config{Norm: 3}), weft.ErrArgument, "not a Norm"},
		{fft.FFT(rt.Ones(weft.Float32, 0)), weft.ErrArgument, "at least 1, not 0"},
		{fft.IRFFT(rt.Ones(weft.Float32, 1)), weft.ErrArgument, "at least 1, not 0"},
		{fft.FFT2(x, fft.Config{Lengths: []int{3}}), weft.ErrArgument, "1 lengths given for 2 axes"},
		{fft.RFFTN(x, fft.Config{Axes: []int{}}), weft.ErrArgument, "at least one axis"},
		{fft.RFFT(fft.FFT(x)), weft.ErrDType, "must be real"},
		{fft.FFTShift(x, 2), weft.ErrShape, "axis 2"},
		{fft.FFTFreq(rt, weft.Float32, 0, 1), weft.ErrArgument, "at least 1"},
		{fft.FFTFreq(rt, weft.Float32, 4, 0), weft.ErrArgument, "spacing"},
		{fft.RFFTFreq(rt, weft.Int32, 4, 1), weft.ErrDType, "int32"},
		{fft.HannWindow(rt, weft.Float32, -1), weft.ErrShape, "hann_window"},
	} {
		wefttest.ExpectFailure(t, c.got, c.kind, c.text)
	}
}

// TestNoCopies checks that seeing complex numbers as pairs, and folding axes, cost no kernel.
func TestNoCopies(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range []struct {
		f     transform
		typ   weft.DType
		calls int
	}{{fft.RFFT, weft.Float32, 1}, {fft.IRFFT, weft.Complex64, 1}, {fft.FFTN, weft.Complex128, 3}} {
		p := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{c.f(in[0])} })
		text, err := p.Explain(t.Context(), ffttest.Gaussian(rt, seeded(), c.typ, 6, 10, 33))
		if err != nil || strings.Count(text, " lines of ") != c.calls || !strings.HasPrefix(text, fmt.Sprint(c.calls, " kernel")) {
			t.Errorf("want only %d calls of the routine, but got (error %v):\n%s", c.calls, err, text)
		}
	}
}
