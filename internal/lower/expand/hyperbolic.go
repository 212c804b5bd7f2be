package expand

import "math"

// These approximate sinh(r)/r - 1 in terms of r², for |r| ≤ ln 2 / 2.
var (
	// It gives sinh a relative error of 2^-34.3.
	sinhSingle = polynomial{
		0, 0.166666672, 0.00833317544, 0.000199740811,
	}

	// It gives sinh a relative error of 2^-61.7.
	sinhDouble = polynomial{
		0, 0.16666666666666677, 0.008333333333321376, 0.0001984126988686718,
		2.7557243376449887e-06, 2.5109355040169086e-08,
	}
)

// These approximate cosh(r) - 1 in terms of r², for |r| ≤ ln 2 / 2.
var (
	// It has an error of 2^-33.2.
	coshSingle = polynomial{
		0, 0.5, 0.0416664593, 0.00139354379,
	}

	// It has an error of 2^-58.0.
	coshDouble = polynomial{
		0, 0.5000000000000013, 0.04166666666651047, 0.0013888888948355377,
		2.480148850684407e-05, 2.763180986085012e-07,
	}
)

func sinh(x expr) expr {
	return flipSign(hyperbolic(abs(x), -1), signBit(x)).unless(isTiny(x), x)
}

func cosh(x expr) expr { return hyperbolic(abs(x), 1) }

// hyperbolic returns f(a) = (e^a + parity*e^-a)/2. With a = r + n ln 2 that is
//
//	f(n ln 2) cosh r + f'(n ln 2) sinh r
//
// which needs no division. It sums half of this, so that no term overflows
// before the result does.
func hyperbolic(a expr, parity float64) expr {
	e, r := reduceExp(a.atMost(byWidth(a, 89.5, 710.6)))
	up := e.times(-2).power()
	down := reciprocalPower(up.atMost(0x1p60))
	value, slope := pairFMA(down, a.like(parity/16), up), down.fma(-parity/16, up)

	whole := r.high.add(r.low)
	z := whole.mul(whole)
	odd := whole.fma(byWidth(a, sinhSingle, sinhDouble).at(z), r.low)
	s := pairFMA(slope, r.high, value.high)
	half := s.high.add(value.high.fma(byWidth(a, coshSingle, coshDouble).at(z), slope.fma(odd, s.low.add(value.low))))
	return half.add(half)
}

// asinh returns log(a + √(a² + 1)), with the sign of x.
func asinh(x expr) expr {
	a := abs(x)
	b := a.atMost(hugeRoot(a))
	square := pairFMA(b, b, b.like(1))
	root := square.high.sqrt()
	y := logOfRootSum(a, fastTwoSum(root, b), root, root.neg().fma(root, square.high).add(square.low))
	return x.unless(a.lt(math.Inf(1)), flipSign(y, signBit(x))).unless(isTiny(x), x)
}

// acosh returns log(x + √(x² - 1)).
func acosh(x expr) expr {
	b := x.atMost(hugeRoot(x))
	square := twoProduct(b, b)
	root := b.fma(b, -1).sqrt()
	y := logOfRootSum(x, fastTwoSum(b, root), root, root.neg().fma(root, square.high.sub(1)).add(square.low))
	return x.unless(x.lt(math.Inf(1)), y).unless(x.lt(1), math.NaN()).unless(x.eq(1), 0)
}

// hugeRoot returns a power of two above which √(a² ± 1) rounds to a.
func hugeRoot(a expr) float64 { return byWidth(a, 0x1p13, 0x1p28) }

// logOfRootSum returns log(a + √(root² + residue)), given s = a + root. If a exceeds
// hugeRoot it returns log 2a, and the other operands must then be those for hugeRoot itself.
func logOfRootSum(a expr, s pair, root, residue expr) expr {
	huge, twice := a.gt(hugeRoot(a)), root.add(root)
	f, e := reduceNormalLog(s.high.unless(huge, a))
	return naturalLog(f, e.unless(huge, e.add(1)), twice.fma(s.low, residue).div(twice.mul(s.high)))
}

// atanh returns log((1+a)/(1-a))/2, with the sign of x.
func atanh(x expr) expr {
	a, one := abs(x), x.like(1)
	above, below := fastTwoSum(one, a), fastTwoSum(one, a.neg())
	q := above.high.div(below.high)
	minus := q.neg()
	residue := minus.fma(below.low, minus.fma(below.high, above.high).add(above.low))

	f, e := reduceNormalLog(q)
	y := naturalLog(f, e, residue.mul(polynomial{1, -1, 0.5}.at(a))) // 1/(1+a), near enough
	y = y.unless(a.eq(1), math.Inf(1)).unless(a.gt(1), math.NaN())
	return flipSign(y.mul(0.5), signBit(x)).unless(isTiny(x), x)
}

// isTiny reports where x + x³/3 rounds to x.
func isTiny(x expr) expr { return abs(x).lt(byWidth(x, 0x1p-12, 0x1p-27)) }
