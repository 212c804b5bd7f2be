package fft_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/dfttest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type transform = func(*weft.Array, ...fft.Config) *weft.Array

// kinds lists the four transforms that all others are made of.
var kinds = []struct {
	f             transform
	real, inverse bool
}{{fft.FFT, false, false}, {fft.RFFT, true, false}, {fft.IFFT, false, true}, {fft.IRFFT, true, true}}

// expectAccurate judges the last line of a transform along axis 1 of (rows, n, columns) by the definition.
func expectAccurate(t *testing.T, rt *weft.Runtime, kind int, float weft.DType, rows, n, columns int) {
	t.Helper()
	k := kinds[kind%len(kinds)]
	f, typ, length := kernel.Fourier{Length: n, Real: k.real, Inverse: k.inverse, Scale: 1}, dtype.ComplexOf(float), n
	if k.inverse {
		f.Scale, length = 1/float64(n), f.Bins()
	} else if k.real {
		typ = float
	}
	lastLine := func(x *weft.Array) (line []complex128) {
		all := elementsOf(t, x)
		for j := range x.Dim(1) {
			line = append(line, all[((rows-1)*x.Dim(1)+j+1)*columns-1])
		}
		return line
	}
	x := gaussian(rt, seeded(), typ, rows, length, columns)
	y := k.f(x, fft.Config{Lengths: []int{n}, Axes: []int{1}})
	err, bound := dfttest.Error(f, lastLine(x), lastLine(y)), dfttest.Bound(float, n)
	if !(err <= bound) {
		t.Errorf("%v of %v %v has an error of %.3g, over %.3g", f, typ, x.Shape(), err, bound)
	}
	if testing.Verbose() {
		t.Logf("%v of %v %v: %.2f ε", f, typ, x.Shape(), err/dfttest.Bound(float, 1))
	}
	x.Free()
	y.Free()
}

var floats = []weft.DType{weft.Float32, weft.Float64}

// TestOnDevice has a length for each algorithm, and few enough kernels for a device that is slow to compile.
func TestOnDevice(t *testing.T) {
	rt := torchtest.Open(t)
	for i, n := range []int{1, 60, 17, 11 * 13, 4096, 34} {
		expectAccurate(t, rt, i, floats[i/2%2], 3, n, 1+i%3*2)
	}
	if testenv.IsLong() {
		expectAccurate(t, rt, 0, weft.Float32, 1, 1<<20, 1)
		expectAccurate(t, rt, 1, weft.Float32, 1, 100003, 1)
	}
}

// TestPortableForm runs on a device that lacks the CPU's routine, and whose kernels the reference evaluator runs.
func TestPortableForm(t *testing.T) {
	host := testrt.Open(t)
	for _, float := range floats {
		types := []dtype.DType{dtype.Bool, dtype.Int32, dtype.Int64, float} // so float32 gets no help from float64
		rt := testrt.On(t, host, testdevice.New(testdevice.Config{Info: driver.Info{DTypes: types}}))
		for n := 1; n <= testenv.Scale(20, 150); n++ {
			for kind := range kinds {
				expectAccurate(t, rt, kind, float, 1+n%2, n, 1+n%3)
			}
		}
		for i, n := range []int{512, 400, 3 * 5 * 7 * 9, 2 * 101} {
			expectAccurate(t, rt, i, float, 1, n, 1)
		}
	}
}

func TestEachISA(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for i, size := range [][3]int{{70, 400, 1}, {1, 1024, 1}, {2, 97, 70}, {1, 6000, 3}, {1, 4099, 1}} {
			for kind := range testenv.Scale(2, 4) {
				expectAccurate(t, rt, i+kind, floats[(i+kind/2)%2], size[0], size[1], size[2])
			}
		}
	})
}

func TestLongTransforms(t *testing.T) {
	rt, lengths := testrt.Open(t), []int{48000, 20011, 2 * 4099}
	if testenv.IsLong() {
		lengths = append(lengths, 1<<20, 1000003, 3*3*3*3*3*3*3*3*3*3*3*3, 1021*1031, 2*65537)
	}
	for i, n := range lengths {
		for j := range testenv.Scale(2, 8) {
			expectAccurate(t, rt, i+j, floats[(j+j/4)%2], 1, n, 1)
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
		spectrum, squares := elementsOf(t, fft.FFT(arrayOf(rt, weft.Complex64, tone, n), fft.Config{Norm: fft.Forward})), 0.0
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
		y := fft.RFFT(gaussian(rt, seeded(), weft.Float32, rows, n))
		spectrum := elementsOf(t, y)
		for _, k := range []int{0, n / 2 * (1 - n%2)} {
			if z := spectrum[k]; imag(z) > 0 || imag(z) < 0 {
				t.Errorf("bin %d of %d is %v, which is not real", k, n, z)
			}
			spectrum[k] = complex(real(spectrum[k]), math.NaN())
		}
		c := fft.Config{Lengths: []int{n}}
		wefttest.ExpectSame(t, fft.IRFFT(arrayOf(rt, weft.Complex64, spectrum, y.Shape()...), c), fft.IRFFT(y, c))
	}
}

func TestNaNStaysInItsLine(t *testing.T) {
	rt := testrt.Open(t)
	for _, n := range []int{64, 45, 47} {
		x := gaussian(rt, seeded(), weft.Float32, 19, n)
		others := weft.All().Step(2)
		got := fft.RFFT(x.SetAt(math.NaN(), weft.From(1).Step(2), weft.At(3)))
		wefttest.ExpectSame(t, got.Slice(others), fft.RFFT(x).Slice(others))
		for k, z := range elementsOf(t, got.Slice(weft.At(1))) {
			if !cmplx.IsNaN(z) {
				t.Errorf("bin %d of %d is %v for a signal with a NaN", k, n, z)
			}
		}
	}
}
