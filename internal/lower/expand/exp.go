package expand

import "math"

// These approximate e^r.
var (
	// For |r| ≤ ln 2, with a relative error of 2^-26.0.
	expSingle = polynomial{
		1, 1, 0.500000358, 0.16666618, 0.0416612327,
		0.00833593681, 0.00141046755, 0.000196292051,
	}

	// For |r| ≤ ln 2 / 2, with a relative error of 2^-57.9.
	expDouble = polynomial{
		1, 1, 0.5000000000000011, 0.16666666666666463,
		0.041666666666528684, 0.008333333333471447, 0.0013888888943744545, 0.0001984126954428863,
		2.4801493117344255e-05, 2.7557559782387533e-06, 2.7630215729662003e-07, 2.5006910055234514e-08,
	}
)

// ln 2 is the sum of a high part, which is short enough that its product with
// any exponent is exact, and a low part.
const (
	ln2High32 = 0x1.62e4p-1
	ln2Low32  = math.Ln2 - ln2High32
	ln2High64 = 0x1.62e42fefa38p-1
	ln2Low64  = math.Ln2 - ln2High64
)

func exp(x expr) expr { return byWidth(x, exp32, exp64)(x) }

// exp32 writes x as r + 2n ln 2, and returns e^r * 2^n * 2^n. Two equal factors reach the
// subnormals and infinity in fewer ops than exponent.scale does. That saves more than
// the wider range of r costs in the polynomial.
//
// At the lower limit 2^n is 0, so a very negative x never computes with slow subnormals.
func exp32(x expr) expr {
	x = clamp(x, expUnderflow(x), 89)
	e := nearestExponent(x, math.Log2E/2)
	r := e.n.fma(-2*ln2Low32, e.n.fma(-2*ln2High32, x))
	power := e.power()
	return expSingle.at(r).mul(power).mul(power)
}

// exp64 writes x as r + n ln 2, and returns e^r * 2^n. For example, 10 is 0.296 + 14 ln 2.
func exp64(x expr) expr {
	e, r := reduceExpHigh(x)
	return e.scale(expDouble.at(e.n.fma(-ln2Low64, r)))
}

// reduceExpHigh returns n and the exact r for which x = r + n*ln2High. It first clamps
// x to the range beyond which e^x is 0 or infinite.
//
// At the lower limit one of the factors in exponent.scale is 0, so a very negative x
// never computes with slow subnormals.
func reduceExpHigh(x expr) (e exponent, r expr) {
	x = clamp(x, expUnderflow(x), byWidth(x, 89.0, 710.0))
	e = nearestExponent(x, math.Log2E)
	return e, e.n.fma(-byWidth(x, ln2High32, ln2High64), x)
}

// expPair returns e^x, with almost no error beyond the final rounding. It ignores x.low
// where x.high is out of range.
func expPair(x pair) expr {
	e, high := reduceExpHigh(x.high)
	low := e.n.fma(-byWidth(high, ln2Low32, ln2Low64), x.low.unless(abs(x.high).gt(1000), 0))
	r := high.add(low)
	linear := fastTwoSum(r.like(1), high)
	return e.scale(linear.high.add(r.mul(r).fma(byWidth(r, expSingle, expDouble)[2:].at(r), linear.low.add(low))))
}
