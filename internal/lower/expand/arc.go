package expand

import "math"

// These approximate asin(s)/s - 1 in terms of s², for |s| ≤ ½.
var (
	// It gives asin a relative error of 2^-27.6.
	asinSingle = polynomial{
		0, 0.166667521, 0.0749530941, 0.0454691499, 0.0241847783,
		0.0421583056,
	}

	// It gives asin a relative error of 2^-55.9.
	asinDouble = polynomial{
		0, 0.16666666666665408, 0.07500000000337105, 0.044642856828267,
		0.03038195913912984, 0.02237175800485099, 0.017359705378461345, 0.013885229964195252,
		0.012169244643875542, 0.006527843804223089, 0.019528599097936885, -0.016224742342685703,
		0.03191258516876029,
	}
)

// These approximate atan(t)/t - 1 in terms of t², for |t| ≤ 1.
var (
	// It gives atan a relative error of 2^-25.8.
	atanSingle = polynomial{
		0, -0.333331525, 0.199937686, -0.142110243, 0.106658928,
		-0.0755199343, 0.0432094261, -0.0163665209, 0.00292035984,
	}

	// It gives atan a relative error of 2^-57.6.
	atanDouble = polynomial{
		0, -0.3333333333333307, 0.19999999999951756, -0.14285714282588577,
		0.11111111007356106, -0.09090907008023018, 0.07692279891163559, -0.06666404438632778,
		0.0588052988186379, -0.05253527041302, 0.047223490438776286, -0.042192449129153486,
		0.036643179314626705, -0.02990576726103897, 0.021987090198773426, -0.01390257837973509,
		0.007197877336959573, -0.0028856009240873044, 0.0008315550598879942, -0.00015220986932328853,
		1.3229847204796668e-05,
	}
)

// asin uses asin a = π/2 - 2 asin √((1-a)/2) above ½.
func asin(x expr) expr {
	a := abs(x)
	far, root, correction := reduceAsin(a)
	return flipSign(addQuarterTurns(a.like(0).unless(far, 1), a.unless(far, root.mul(-2)), correction), signBit(x))
}

// acos is π/2 - asin x. It combines the parts of asin itself, so that nothing cancels.
func acos(x expr) expr {
	far, root, correction := reduceAsin(abs(x))
	n := x.like(1).unless(far, x.like(0).unless(x.lt(0), 2))
	return addQuarterTurns(n, x.neg().unless(far, flipSign(root.add(root), signBit(x))), correction)
}

// reduceAsin picks the polynomial's argument s: a itself up to ½, and beyond that (where
// far holds) root = √((1-a)/2). The correction is asin(s)/s - 1.
func reduceAsin(a expr) (far, root, correction expr) {
	far = a.gt(0.5)
	rest := a.fma(-0.5, 0.5)
	return far, rest.sqrt(), byWidth(a, asinSingle, asinDouble).at(a.mul(a).unless(far, rest))
}

// atan uses atan a = π/2 - atan(1/a) above 1.
func atan(x expr) expr {
	a := abs(x)
	steep := a.gt(1)
	t := a.unless(steep, a.like(-1).div(a))
	return flipSign(addQuarterTurns(a.like(0).unless(steep, 1), t, atanCorrection(t)), signBit(x))
}

// atan2 measures the angle from the nearest axis, so that the ratio is at most 1. It has
// all of C's special cases.
func atan2(y, x expr) expr {
	rise, run := abs(y), abs(x)
	steep, left := rise.gt(run), x.signed().lt(0)
	t := rise.unless(steep, run.neg()).div(run.unless(steep, rise))
	t = t.unless(rise.eq(run), x.like(1).unless(run.eq(0), 0)) // for 0/0 and Inf/Inf
	n := x.like(0).unless(left, 2).unless(steep, 1)
	return flipSign(addQuarterTurns(n, flipSign(t, signBit(x)), atanCorrection(t)), signBit(y))
}

// atanCorrection returns atan(t)/t - 1, for |t| ≤ 1.
func atanCorrection(t expr) expr { return byWidth(t, atanSingle, atanDouble).at(t.mul(t)) }

// addQuarterTurns returns nπ/2 + t(1 + correction), where n is 0, 1 or 2 and |t| ≤ 1,
// with almost no error beyond the final rounding.
func addQuarterTurns(n, t, correction expr) expr {
	const high32, high64 = 0x1.921fb6p0, 0x1.921fb54442d18p0
	s := fastTwoSum(n.mul(byWidth(t, high32, high64)), t)
	return s.high.add(t.fma(correction, n.fma(byWidth(t, math.Pi/2-high32, math.Pi/2-high64), s.low)))
}
