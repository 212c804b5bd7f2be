package expand

import "math"

// cbrtSeed approximates 1/∛m for m in [1, 2].
// It has a relative error of 2^-17.4.
var cbrtSeed = polynomial{
	1.781057596206665, -1.566028356552124, 1.24378502368927, -0.5978724360466003, 0.15607143938541412,
	-0.017019016668200493,
}

// cbrt writes |x| as w * 8^n with w in [½, 4), and refines an estimate of 1/∛w,
// which takes no division.
func cbrt(x expr) expr {
	const above, below = 0.7937005259840998, 1.2599210498948732 // 1/∛2 and ∛2
	a := abs(x)
	m, e := splitExponent(a, 1)
	third := nearestExponent(e, 1.0/3)
	rest := third.n.fma(-3, e)
	w := m.mul(polynomial{1, 0.75, 0.25}.at(rest)) // 2^rest, for -1, 0 and 1
	r := cbrtSeed.at(m).mul(polynomial{1, (above - below) / 2, (above+below)/2 - 1}.at(rest))
	if !x.isSingle() {
		excess := w.mul(r).fma(r.mul(r), -1)
		r = r.fma(polynomial{0, -1.0 / 3, 2.0 / 9}.at(excess), r)
	}
	square := r.mul(r)
	y := w.mul(square)
	y = y.mul(y).fma(y, w.neg()).fma(square.mul(-1.0/3), y) // a step of Newton's method
	return x.unless(a.gt(0).and(a.lt(math.Inf(1))), flipSign(y.mul(third.power()), signBit(x)))
}

// hypot scales both operands by a power of two, so that no square overflows or
// vanishes. An infinity outweighs a NaN.
func hypot(x, y expr) expr {
	f, inf := x.format(), math.Inf(1)
	a, b := abs(x), abs(y)
	long, short := a.atLeast(b), b.atMost(a) // a NaN stays in one of them
	limit := math.Ldexp(1, f.bias-1)
	scale := clamp(long, 1/limit, limit).bits().and(x.like(inf).bits()).as(x.dtype())
	inverse := reciprocalPower(scale)
	long, short = long.mul(inverse), short.mul(inverse)
	return long.fma(long, short.mul(short)).sqrt().mul(scale).unless(a.eq(inf).or(b.eq(inf)), inf)
}
