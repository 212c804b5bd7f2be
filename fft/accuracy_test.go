package fft_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/dfttest"
	"github.com/weft/weft/internal/testkit/ffttest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type transform = func(*weft.Array, ...fft.Config) *weft.Array

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

var floats = []weft.DType{weft.Float32, weft.Float64}

func TestOnDevice(t *testing.T) {
	rt := torchtest.Open(t)
	ffttest.Lengths(t, rt, 1)
	ffttest.Programs(t, rt, testrt.Open(t))
	if testenv.IsLong() {
		ffttest.ExpectAccurate(t, rt, 0, weft.Float32, 1, 1<<20, 1)
		ffttest.ExpectAccurate(t, rt, 1, weft.Float32, 1, 100003, 1)
	}
}

// TestPortableForm runs on a device that lacks the CPU's routine, and whose kernels the reference evaluator runs.
func TestPortableForm(t *testing.T) {
	host := testrt.Open(t)
	for _, float := range floats {
		types := []dtype.DType{dtype.Bool, dtype.Int32, dtype.Int64, float} // so float32 gets no help from float64
		rt := testrt.On(t, host, testdevice.New(testdevice.Config{Info: driver.Info{DTypes: types}}))
		for n := 1; n <= testenv.Scale(20, 150); n++ {
			for kind := range ffttest.Kinds {
				ffttest.ExpectAccurate(t, rt, kind, float, 1+n%2, n, 1+n%3)
			}
		}
		for i, n := range []int{512, 400, 3 * 5 * 7 * 9, 2 * 101} {
			ffttest.ExpectAccurate(t, rt, i, float, 1, n, 1)
		}
	}
}

// TestPortableKernels checks that a pass is one kernel, and that the steps for real signals copy nothing.
func TestPortableKernels(t *testing.T) {
	rt := testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{}))
	const passes, tables = 4, 2
	for i, x := range []*weft.Array{ffttest.Gaussian(rt, seeded(), weft.Float32, 64, 512), ffttest.Gaussian(rt, seeded(), weft.Complex64, 64, 257)} {
		f := []transform{fft.RFFT, fft.IRFFT}[i]
		wefttest.ExpectPlan(t, wefttest.Single(func(in ...*weft.Array) *weft.Array { return f(in[0]) }), []*weft.Array{x}, fmt.Sprint(passes+tables+1, " kernels"))
	}
}

func TestEachISA(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for i, size := range [][3]int{{70, 400, 1}, {1, 1024, 1}, {2, 97, 70}, {1, 6000, 3}, {1, 4099, 1}} {
			for kind := range testenv.Scale(2, 4) {
				ffttest.ExpectAccurate(t, rt, i+kind, floats[(i+kind/2)%2], size[0], size[1], size[2])
			}
		}
	})
}

func TestLongTransforms(t *testing.T) {
	rt, lengths := testrt.Open(t), []int{48000, 20011, 2 * 8209, 1009, 2 * 1013}
	if testenv.IsLong() {
		lengths = append(lengths, 1<<20, 1000003, 3*3*3*3*3*3*3*3*3*3*3*3, 1021*1031, 2*65537)
	}
	for i, n := range lengths {
		for j := range testenv.Scale(2, 8) {
			ffttest.ExpectAccurate(t, rt, i+j, floats[(j+j/4)%2], 1, n, 1)
		}
	}
}

// TestTone needs no long sums, so it can always afford 2^20 and a prime of that size.
func TestTone(t *testing.T) {
	rt := testrt.Open(t)
	for _, n := range []int{1 << 20, 262147} {
		const bin = 54321
		tone := make([]complex128, n)
		for j := range tone {
			tone[j] = cmplx.Rect(1, 2*math.Pi*float64(int64(j)*bin%int64(n))/float64(n))
		}
		spectrum, squares := ffttest.Elements(t, fft.FFT(ffttest.ArrayOf(rt, weft.Complex64, tone, n), fft.Config{Norm: fft.Forward})), 0.0
		spectrum[bin]--
		for _, z := range spectrum {
			squares += real(z * cmplx.Conj(z))
		}
		if err := math.Sqrt(squares); !(err <= dfttest.Bound(weft.Float32, n)) {
			t.Errorf("a tone of length %d has an error of %.3g", n, err)
		}
	}
}

func TestRealBins(t *testing.T) {
	rt := testrt.Open(t)
	for _, size := range [][2]int{{20, 64}, {20, 47}, {1, 4096}, {1, 2 * 3 * 5 * 7 * 11}, {1, 3375}, {1, 2 * 4099}} {
		rows, n := size[0], size[1]
		y := fft.RFFT(ffttest.Gaussian(rt, seeded(), weft.Float32, rows, n))
		spectrum := ffttest.Elements(t, y)
		for _, k := range []int{0, n / 2 * (1 - n%2)} {
			if z := spectrum[k]; imag(z) > 0 || imag(z) < 0 {
				t.Errorf("bin %d of %d is %v, which is not real", k, n, z)
			}
			spectrum[k] = complex(real(spectrum[k]), math.NaN())
		}
		c := fft.Config{Lengths: []int{n}}
		wefttest.ExpectSame(t, fft.IRFFT(ffttest.ArrayOf(rt, weft.Complex64, spectrum, y.Shape()...), c), fft.IRFFT(y, c))
	}
}

func TestNaNStaysInItsLine(t *testing.T) {
	rt := testrt.Open(t)
	for _, n := range []int{64, 45, 47} {
		x := ffttest.Gaussian(rt, seeded(), weft.Float32, 19, n)
		others := weft.All().Step(2)
		got := fft.RFFT(x.SetAt(math.NaN(), weft.From(1).Step(2), weft.At(3)))
		wefttest.ExpectSame(t, got.Slice(others), fft.RFFT(x).Slice(others))
		for k, z := range ffttest.Elements(t, got.Slice(weft.At(1))) {
			if !cmplx.IsNaN(z) {
				t.Errorf("bin %d of %d is %v for a signal with a NaN", k, n, z)
			}
		}
	}
}
