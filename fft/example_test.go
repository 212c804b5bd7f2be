package fft_test

import (
	"fmt"
	"log"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
)

func open() *weft.Runtime {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	return rt
}

func ExampleFFT() {
	rt := open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 2, 3, 4})
	spectrum := fft.FFT(x)
	fmt.Println(spectrum.DType(), spectrum.Abs().Square().Round())
	fmt.Println(fft.IFFT(spectrum).Abs())
	// Output:
	// complex64 [100.   8.   4.   8.]
	// [1. 2. 3. 4.]
}

func ExampleRFFT() {
	rt := open()
	defer rt.Close()

	// Find the pitch of a second of sound.
	const rate = 8000
	sound := rt.Linspace(weft.Float32, 0, 2*math.Pi*440, rate).Sin()
	peak := fft.RFFT(sound).Abs().ArgMax()
	fmt.Println(fft.RFFTFreq(rt, weft.Float32, rate, 1.0/rate).Take(peak, 0))
	// Output: 440.0
}

func ExampleConfig() {
	rt := open()
	defer rt.Close()

	images := rt.Ones(weft.Float32, 10, 30, 30, 3)
	c := fft.Config{Axes: []int{1, 2}, Lengths: []int{32, 32}, Norm: fft.Ortho}
	spectra := fft.RFFT2(images, c)
	fmt.Println(spectra.Shape(), fft.IRFFT2(spectra, c).Shape())
	// Output: [10 32 17 3] [10 32 32 3]
}

func ExampleFFTShift() {
	rt := open()
	defer rt.Close()

	frequencies := fft.FFTFreq(rt, weft.Float64, 5, 0.2)
	fmt.Println(frequencies, fft.FFTShift(frequencies))
	// Output: [ 0.  1.  2. -2. -1.] [-2. -1.  0.  1.  2.]
}

func ExampleSTFT() {
	rt := open()
	defer rt.Close()

	sound := rt.Linspace(weft.Float32, 0, 100, 16000).Square().Sin() // a rising tone
	c := fft.STFTConfig{Hop: 160, Window: fft.HannWindow(rt, weft.Float32, 400)}
	spectrogram := fft.STFT(sound, c)
	fmt.Println(spectrogram.Shape())
	fmt.Println(spectrogram.Abs().ArgMax(0).Slice(weft.Range(20, 100).Step(20)))
	fmt.Println(fft.ISTFT(spectrogram, c).Sub(sound).Abs().Max().Less(1e-5))
	// Output:
	// [201 101]
	// [16 32 48 64]
	// True
}
