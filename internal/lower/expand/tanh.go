package expand

import "math"

// These approximate tanh(r)/r - 1 in terms of r², for |r| ≤ ln 2 / 4.
var (
	// It gives tanh r a relative error of 2^-32.5.
	tanhSingle = polynomial{0, -0.333333224, 0.133311421, -0.0527152084}

	// It gives tanh r a relative error of 2^-57.8.
	tanhDouble = polynomial{
		0, -0.3333333333333248, 0.13333333332781996, -0.05396825277881716,
		0.021869370469159682, -0.008857300392811369, 0.0034447330179828983,
	}
)

// tanh writes x as r + n ln 2 / 2. The tanh of the second term is a/b, with
// a = 2^n - 1 and b = 2^n + 1, so the addition formula gives
//
//	tanh x = (a + b tanh r) / (b + a tanh r)
//
// Negating x scales both sums by a power of two, so the result is exactly odd.
// At the limits a and b round to the same magnitude, and it is exactly ±1.
func tanh(x expr) expr {
	limit := byWidth(x, 10.0, 20.0)
	x = clamp(x, -limit, limit)
	e := nearestExponent(x, 2*math.Log2E)
	var r expr
	if x.isSingle() {
		r = e.n.fma(-math.Ln2/2, x)
	} else {
		r = e.n.fma(-ln2Low64/2, e.n.fma(-ln2High64/2, x))
	}
	t := r.fma(byWidth(x, tanhSingle, tanhDouble).at(r.mul(r)), r)

	power := e.power()
	a := x.like(1).sub(power).neg() // -0 where n is 0, which keeps the sign of a zero x
	b := power.add(1)
	return b.fma(t, a).div(a.fma(t, b))
}
