package expand

import "math"

// These approximate (e^r - 1 - r)/r² for |r| ≤ ln 2 / 2.
var (
	// It gives e^r - 1 a relative error of 2^-26.1.
	expm1Single = polynomial{
		0.49999997, 0.166665465, 0.0416674353, 0.00836627278, 0.00138707086,
	}

	// It gives e^r - 1 a relative error of 2^-61.6.
	expm1Double = polynomial{
		0.5, 0.16666666666666677, 0.041666666666666685, 0.00833333333332179,
		0.0013888888888893703, 0.0001984126988537347, 2.4801587278992345e-05, 2.755724510314099e-06,
		2.755732944070069e-07, 2.5108709940363296e-08, 2.089397911748506e-09,
	}
)

// expm1 returns 2^n - 1 + 2^n (e^r - 1), where x = r + n ln 2. It sums half of
// this, so that no term overflows before the result does.
func expm1(x expr) expr {
	e, r := reduceExp(clamp(x, -40, byWidth(x, 88.9, 710)))
	power := e.times(-1).power()
	s := pairFMA(power, r.high, power.sub(0.5))
	half := s.high.add(power.fma(expTail(r), s.low))
	return half.add(half).unless(abs(x).lt(0x1p-60), x)
}

// scaledExp returns y e^x, for x from expUnderflow to 0. It scales by the power of two
// last, so precision is lost to underflow only if the result itself is subnormal.
func scaledExp(x pair, y expr) expr {
	e, r := reduceExp(x.high)
	r.low = r.low.add(x.low)
	return e.scale(y.fma(r.high.add(expTail(r)), y))
}

// expUnderflow returns the argument at which one of the factors in exponent.scale is 0.
// There e^x becomes 0 without passing through a subnormal.
func expUnderflow(x expr) float64 { return -2 * float64(x.format().bias) * math.Ln2 }

// reduceExp returns n and r such that x = r + n ln 2, with |r| ≤ ln 2 / 2.
func reduceExp(x expr) (e exponent, r pair) {
	e = nearestExponent(x, math.Log2E)
	return e, pair{e.n.fma(-byWidth(x, ln2High32, ln2High64), x), e.n.mul(-byWidth(x, ln2Low32, ln2Low64))}
}

// expTail returns e^r - 1 - r.high.
func expTail(r pair) expr {
	whole := r.high.add(r.low)
	return whole.mul(whole).fma(byWidth(whole, expm1Single, expm1Double).at(whole), r.low)
}
