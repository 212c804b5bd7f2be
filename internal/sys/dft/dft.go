// Package dft has the mathematics of the discrete Fourier transform that is the same on every device: roots
// of unity, the factoring of a length into passes, and butterflies as straight-line code. The portable
// decomposition and the CPU's code generator are both written with it. It imports nothing of weft.
//
// With w = exp(-2πi/n), the transform of x is X[k] = Σ x[j] w^(jk). If n = a×b, then writing j = b×p + q and
// k = r + a×s gives Cooley and Tukey's three steps:
//
//  1. For each q, transform the a elements x[b×p + q]. That gives y[r, q].
//  2. Multiply y[r, q] by the twiddle factor w^(rq).
//  3. For each r, transform the b elements y[r, q]. That gives X[r + a×s].
//
// A transform that is short enough to write out in full is a butterfly, and its length is its radix. With
// twiddle factors that are accurate to rounding, the relative error of the whole result is at most a small
// multiple of ε log n in the 2-norm.
package dft

import "math"

// Root returns exp(-2πi k/n), for k ≥ 0. The angle is reduced with integers, so each part
// is good to about an ulp, and the roots that lie on an axis are exact.
func Root(k, n int) complex128 {
	p, whole := 4*int64(k%n), int64(n)
	quarters := (2*p + whole) / (2 * whole) // the nearest multiple of a right angle
	rest := p - quarters*whole
	sin, cos := math.Sincos(math.Pi / 2 * (float64(rest) / float64(whole)))
	if 2*rest == -whole { // on a diagonal, where a butterfly is cheaper if the parts are equal
		sin, cos = -math.Sqrt2/2, math.Sqrt2/2
	}
	return [...]complex128{complex(cos, -sin), complex(-sin, -cos), complex(-cos, sin), complex(sin, cos)}[quarters%4]
}

// Chirp returns exp(-πi j²/n). As 2jk = j² + k² - (k-j)², a transform of any length n is a convolution:
//
//	X[k] = Chirp(k) Σ x[j] Chirp(j) conj(Chirp(k-j))
//
// That is Bluestein's algorithm. The convolution takes two transforms of any length from 2n-1 up.
func Chirp(j, n int) complex128 { return Root(int(int64(j)*int64(j)%int64(2*n)), 2*n) }
