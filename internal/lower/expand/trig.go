package expand

import "github.com/weft/weft/internal/ir/kernel"

// These are in terms of z = r², for |r| ≤ 0.83 in float32 and π/4 in float64.
var (
	// sin(r)/r - 1, with relative errors of 2^-27.3 and 2^-57.9.
	sinSingle = polynomial{0, -0.166666493, 0.00833183806, -0.000194733337}
	sinDouble = polynomial{
		0, -0.1666666666666663, 0.00833333333332184, -0.0001984126982935853,
		2.755731353851627e-06, -2.505073438973936e-08, 1.589543332558049e-10,
	}

	// cos(r), with relative errors of 2^-32.1 and 2^-63.9.
	cosSingle = polynomial{1, -0.5, 0.0416666381, -0.00138869509, 2.43922241e-05}
	cosDouble = polynomial{
		1, -0.5, 0.041666666666666595, -0.0013888888888873342,
		2.4801587289002093e-05, -2.755731421704811e-07, 2.087570539806968e-09, -1.1358749386228918e-11,
	}
)

func sin(x expr) expr { return negateIfSet(periodic(x, angle.sin), x.bits()) }
func tan(x expr) expr { return negateIfSet(periodic(x, angle.tan), x.bits()) }

func cos(x expr) expr {
	return periodic(x, func(a angle) expr { return angle{a.quarters.add(1), a.rest}.sin() })
}

// periodic returns f of the angle |x|. Huge arguments take a rare branch with its own copy
// of f, which is shorter than a separate branch for each field of the angle.
func periodic(x expr, f func(angle) expr) expr {
	x = abs(x)
	return x.b.apply(kernel.Rarely, x.gt(byWidth(x, hugeSingle, hugeDouble)), f(reduceHuge(x)), f(reduceAngle(x)))
}

// negateIfSet returns -x where the top bit of an unsigned integer is set, and x elsewhere.
func negateIfSet(x, bits expr) expr { return x.bits().xor(bits.and(x.signMask())).as(x.dtype()) }

func (a angle) isOdd() expr { return a.quarters.and(1).eq(1) }

func (a angle) sin() expr {
	sine, cosine := a.sinCos()
	y := sine.unless(a.isOdd(), cosine)
	return negateIfSet(y, a.quarters.shl(y.width()-2))
}

// tan is the tangent of the remainder, or its negated reciprocal after an odd number of quarter turns.
func (a angle) tan() expr {
	odd, sign := a.isOdd(), a.quarters.shl(a.quarters.width()-1)
	if a.rest.high.isSingle() {
		sine, cosine := a.sinCos()
		return negateIfSet(sine.unless(odd, cosine).div(cosine.unless(odd, sine)), sign)
	}
	sine, cosine := sinCosPairs(a.rest)
	either := func(p, q pair) pair { return fastTwoSum(p.high.unless(odd, q.high), p.low.unless(odd, q.low)) }
	above, below := either(sine, cosine), either(cosine, sine)
	inverse := below.high.like(-1).div(below.high)
	q := above.high.mul(inverse) // the negated quotient, so that an FMA gives the division's remainder
	left := q.fma(below.low, q.fma(below.high, above.high).add(above.low))
	return negateIfSet(left.fma(inverse, q), sign.not())
}

// sinCos returns the sine and the cosine of the remainder.
func (a angle) sinCos() (sine, cosine expr) {
	if r := a.rest.high; r.isSingle() {
		z := r.mul(r)
		return r.mul(z).fma(sinSingle[1:].at(z), r), cosSingle.at(z)
	}
	s, c := sinCosPairs(a.rest)
	return s.high.add(s.low), c.high.add(c.low)
}

// sinCosPairs returns the sine and cosine of a float64 pair. In each result, high is the
// leading terms of the series and low is the sum of the others.
func sinCosPairs(p pair) (sine, cosine pair) {
	r := p.high
	z, half := r.mul(r), r.mul(-0.5)
	lead := half.fma(r, 1)
	lost := half.fma(r, r.like(1).sub(lead)).sub(r.mul(p.low))
	return pair{r, r.mul(z).fma(sinDouble[1:].at(z), p.low.mul(lead))}, pair{lead, z.mul(z).fma(cosDouble[2:].at(z), lost)}
}
