// Package dfttest judges Fourier transforms by their definition, summed in twice the precision of float64. It
// shares no code with them, not even for the roots of unity. It may import ir and sys.
package dfttest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Bound returns the [Error] that is allowed to a transform of length n in some type: ε (1 + log2(n)/4).
func Bound(t dtype.DType, n int) float64 {
	epsilon := 0x1p-52
	if dtype.RealOf(t) == dtype.Float32 {
		epsilon = 0x1p-23
	}
	return epsilon * (1 + math.Log2(float64(n))/4)
}

// Error returns that of got as the transform of one line, relative in the 2-norm. Of a long
// result it checks both ends, the middle and a sample of the rest. A real line has imaginary parts of 0.
func Error(f kernel.Fourier, line, got []complex128) float64 {
	const sample = 40
	n := f.Length
	if f.Real && f.Inverse {
		line = complete(line, n)
	}
	positions := rand.New(rand.NewPCG(1, uint64(n))).Perm(len(got))
	if last := len(got) - 1; last > sample {
		positions = append(positions[:sample], 0, 1, last/2, last-1, last)
	}
	roots := rootsOf(n)
	var squares, errors float64
	for _, z := range line {
		squares += real(z * cmplx.Conj(z))
	}
	for _, k := range positions {
		step := k
		if f.Inverse {
			step = (n - k) % n
		}
		var re, im wide
		for j, at := 0, 0; j < n; j, at = j+1, (at+step)%n {
			x, y, w := wide{hi: real(line[j])}, wide{hi: imag(line[j])}, roots[at]
			re, im = re.plus(x.times(w.re)).plus(y.times(w.im).negated()), im.plus(x.times(w.im)).plus(y.times(w.re))
		}
		miss := func(sum wide, got float64) float64 {
			return sum.times(wide{hi: f.Scale}).plus(wide{hi: -got}).hi / f.Scale
		}
		errors += math.Pow(miss(re, real(got[k])), 2) + math.Pow(miss(im, imag(got[k])), 2)
	}
	// By Parseval's theorem, the mean square of the sums is the squared norm of the line.
	return math.Sqrt(errors / float64(len(positions)) / squares)
}

// complete returns the whole spectrum of a real signal of length n, given its first half.
func complete(half []complex128, n int) []complex128 {
	whole := make([]complex128, n)
	for k, z := range half {
		if 2*k%n == 0 {
			z = complex(real(z), 0)
		}
		whole[k], whole[(n-k)%n] = z, cmplx.Conj(z)
	}
	return whole
}
