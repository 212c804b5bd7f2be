package expand

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
)

var (
	// powLog2 approximates 2 atanh(s) / (s ln 2) in terms of s², for
	// |s| ≤ 3 - 2√2, with a relative error of 2^-37.8.
	powLog2 = polynomial{
		2.885390081790147, 0.9617966732755968, 0.5770835961956592, 0.4116721090810224,
		0.34074046004140124,
	}

	// powExp2 approximates 2^r for |r| ≤ ½, with a relative error of 2^-28.9.
	powExp2 = polynomial{
		1, 0.6931472028550825, 0.2402264791363535, 0.05550332471108487,
		0.009618437356985457, 0.0013398874418540584, 0.00015353362081436164,
	}

	// powLog approximates (2 atanh(u/2) - u - u³/12) / u⁵ in terms of u², for
	// |u| ≤ 6 - 4√2, and gives the atanh a relative error of 2^-66.3.
	powLog = polynomial{
		0.012500000000000705, 0.002232142857039029, 0.0004340277835923194, 8.877824397751012e-05,
		1.8782662795359843e-05, 4.045659458784378e-06, 1.0068006390291916e-06,
	}
)

// pow has all of C's special cases. Most of those with a zero or an infinity follow from
// e^(y log |x|). The others, where that multiplies 0 by an infinity or NaN, give 1.
func pow(x, y expr) expr {
	a := abs(x)
	magnitude := powPair
	if x.isSingle() && !x.b.NoFloat64 {
		magnitude = pow32
	}
	r := magnitude(a, y)

	whole, half := y.trunc().eq(y), y.mul(0.5)
	odd := whole.and(half.trunc().ne(half))
	r = flipSign(r, x.bits().like(0).unless(odd, signBit(x)))
	r = r.unless(x.lt(0).and(x.gt(math.Inf(-1))).and(whole.not()), math.NaN())

	one := y.eq(0).or(x.eq(1)).or(a.eq(1).and(abs(y).eq(math.Inf(1))))
	return r.unless(one, 1)
}

// pow32 returns 2^(y log₂ a). Since the exponent can reach 150, it needs about
// 8 bits more than a float32 has.
func pow32(a, y expr) expr {
	f, e := reduceLog(a)
	f, e = f.convert(dtype.Float64), logSpecialCases(a, e).convert(dtype.Float64)
	s := f.div(f.add(2))
	w := clamp(s.fma(powLog2.at(s.mul(s)), e).mul(y.convert(dtype.Float64)), -200, 200)

	whole := nearestExponent(w, 1)
	return powExp2.at(w.sub(whole.n)).mul(whole.power()).convert(dtype.Float32)
}

// powPair returns e^(y log a).
func powPair(a, y expr) expr {
	l := logPair(a)
	l.high = logSpecialCases(a, l.high)
	return expPair(l.mul(y))
}

// logPair returns the logarithm of a positive, finite float to about 12 more bits than it has.
// With u = 2f/(2+f), log(1+f) is u + u³c, where c = 1/12 + u²/80 + ….
func logPair(x expr) pair {
	f, e := reduceLog(x)
	inverse := f.like(1).div(f.fma(0.5, 1))
	u := f.mul(inverse)
	lost := u.mul(-0.5).fma(f, f.sub(u)).mul(inverse) // the rounding error of u

	const twelfth64, twelfth32 = 0x1.5555555555555p-4, 0x1.555556p-4
	twelfth := byWidth(x, twelfth32, twelfth64)
	square := twoProduct(u, u)
	z, p := square.high, powLog.at(square.high)
	c := z.fma(p, twelfth)
	cLow := square.low.fma(p, z.fma(p, c.like(twelfth).sub(c))).add(byWidth(x, 1.0/12-twelfth32, 1.0/12-twelfth64))

	cube := square.mul(u)
	tail := cube.mul(c)
	low := cube.high.fma(cLow, tail.low)
	low = lost.fma(polynomial{1, 1.0 / 4, 1.0 / 16}.at(z), low) // the slope is 1/(1 - u²/4)
	low = e.fma(byWidth(x, ln2Low32, ln2Low64), low)

	total := fastTwoSum(e.mul(byWidth(x, ln2High32, ln2High64)), u).add(tail.high)
	return fastTwoSum(total.high, total.low.add(low))
}
