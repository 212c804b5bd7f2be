package fft_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/ffttest"
	"github.com/weft/weft/internal/testkit/torchtest"
)

// BenchmarkTransforms times eager calls. The metric first-ms is for the first, which compiles.
func BenchmarkTransforms(b *testing.B) {
	down := func(x *weft.Array, _ ...fft.Config) *weft.Array { return fft.FFT(x, fft.Config{Axes: []int{0}}) }
	spectrogram := func(x *weft.Array, _ ...fft.Config) *weft.Array {
		return fft.STFT(x, fft.STFTConfig{Hop: 160, Window: fft.HannWindow(x.Runtime(), x.DType(), 400)})
	}
	inverse := func(x *weft.Array, _ ...fft.Config) *weft.Array {
		return fft.ISTFT(x, fft.STFTConfig{Hop: 160, Window: fft.HannWindow(x.Runtime(), dtype.RealOf(x.DType()), 400)})
	}
	rt := torchtest.Open(b)
	for _, float := range floats {
		for _, c := range []struct {
			name   string
			f      transform
			isReal bool
			shapes [][]int
		}{
			{"rfft", fft.RFFT, true, [][]int{{1000, 1024}, {1000, 400}, {1000, 64}, {1000, 1000}, {250, 4096}, {1000, 1009}, {100000, 16}, {1024}, {16, 48000}, {1 << 20}}},
			{"irfft", fft.IRFFT, false, [][]int{{1000, 513}}},
			{"fft", fft.FFT, false, [][]int{{1000, 1024}, {16, 4096}, {1024}, {4093}, {100003}, {1 << 20}}},
			{"columns", down, false, [][]int{{1024, 1024}}},
			{"fft2", fft.FFT2, false, [][]int{{1024, 1024}}},
			{"rfft2", fft.RFFT2, true, [][]int{{64, 64, 64}}},
			{"stft", spectrogram, true, [][]int{{480000}, {32, 16000}}},
			{"istft", inverse, false, [][]int{{201, 3001}}},
		} {
			for _, shape := range c.shapes {
				b.Run(fmt.Sprint(float, "/", c.name, "/", shape), func(b *testing.B) {
					typ := float
					if !c.isReal {
						typ = dtype.ComplexOf(float)
					}
					x := ffttest.Gaussian(rt, seeded(), typ, shape...)
					defer x.Free()
					call := func() {
						y := c.f(x)
						if err := y.Wait(b.Context()); err != nil {
							b.Fatal(err)
						}
						y.Free()
					}
					b.ResetTimer()
					call()
					first := b.Elapsed()
					for b.Loop() {
						call()
					}
					b.ReportMetric(first.Seconds()*1000, "first-ms")
				})
			}
		}
	}
}
