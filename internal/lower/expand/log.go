package expand

import "math"

var (
	// logSingle approximates log(1+f)/f - 1 for 1+f in [√½, √2], and gives
	// log(1+f) a relative error of 2^-25.0.
	logSingle = polynomial{
		0, -0.499999911, 0.333339453, -0.250017732, 0.199622348,
		-0.165703952, 0.149165004, -0.143071741, 0.0873768106,
	}

	// logDouble approximates 2 atanh(s)/s - 2 in terms of s², for |s| ≤ 3 - 2√2,
	// and gives atanh(s) a relative error of 2^-59.5.
	logDouble = polynomial{
		0, 0.6666666666666734, 0.3999999999941653, 0.2857142874206952,
		0.2222219859949163, 0.1818356319752481, 0.1531407471067381, 0.1479574613096686,
	}
)

// log writes x as (1+f) * 2^e, and returns log(1+f) + e ln 2. For example, 10 is 1.25 * 2^3.
func log(x expr) expr { return logSpecialCases(x, finiteLog(reduceLog(x))) }

// finiteLog returns log(1+f) + e ln 2.
func finiteLog(f, e expr) expr {
	if f.isSingle() {
		return e.fma(math.Ln2, f.fma(logSingle.at(f), f))
	}
	s, factor := logTail(f)
	return e.fma(ln2High64, f.add(s.fma(factor, e.mul(ln2Low64))))
}

// logTail returns two factors whose product is log(1+f) - f.
func logTail(f expr) (s, factor expr) {
	if f.isSingle() {
		return f, logSingle.at(f)
	}
	// log(1+f) is 2 atanh(s). Writing its leading term 2s as f - s*f confines
	// the error of the division to a small correction.
	s = f.div(f.add(2))
	return s, logDouble.at(s.mul(s)).sub(f)
}

// naturalLog returns log(1+f) + e ln 2 + low, for a small low. It is more accurate
// than finiteLog.
func naturalLog(f, e, low expr) expr {
	s, factor := logTail(f)
	lead := fastTwoSum(e.mul(byWidth(f, ln2High32, ln2High64)), f)
	return lead.high.add(s.fma(factor, e.fma(byWidth(f, ln2Low32, ln2Low64), lead.low.add(low))))
}

// log1p takes the logarithm of 1+x, and corrects it for the rounding error of that sum.
func log1p(x expr) expr {
	u := x.add(1)
	f, e := reduceNormalLog(u)
	return logSpecialCases(u, naturalLog(f, e, x.sub(u.sub(1)).div(u))).unless(u.eq(1), x)
}

func log2(x expr) expr {
	const high32, high64 = 0x1.715476p0, 0x1.71547652b82fep0
	f, e := reduceLog(x)
	return logSpecialCases(x, scaledLog(f, byWidth(x, high32, high64), byWidth(x, math.Log2E-high32, math.Log2E-high64), e, x.like(0)))
}

func log10(x expr) expr {
	const high32, high64 = 0x1.bcb7b2p-2, 0x1.bcb7b1526e50ep-2
	const log2High32 = 0x1.344p-2 // short, so that its product with an exponent is exact
	const log2High64 = 0x1.34413509f6p-2
	f, e := reduceLog(x)
	whole := e.mul(byWidth(x, log2High32, log2High64))
	rest := e.mul(byWidth(x, math.Ln2/math.Ln10-log2High32, math.Ln2/math.Ln10-log2High64))
	return logSpecialCases(x, scaledLog(f, byWidth(x, high32, high64), byWidth(x, math.Log10E-high32, math.Log10E-high64), whole, rest))
}

// scaledLog returns (high+low) log(1+f) + whole + rest, where low and rest are small.
func scaledLog(f expr, high, low float64, whole, rest expr) expr {
	s, factor := logTail(f)
	lead := pairFMA(f, f.like(high), whole)
	return lead.high.add(s.mul(factor).fma(high, f.fma(low, rest).add(lead.low)))
}

// reduceLog returns f and a whole e such that x = (1+f) * 2^e, with 1+f in [√½, √2).
func reduceLog(x expr) (f, e expr) {
	m, e := splitExponent(x, math.Sqrt2/2)
	return m.sub(1), e
}

// reduceNormalLog is reduceLog for an x that is not subnormal.
func reduceNormalLog(x expr) (f, e expr) {
	m, e := splitBits(x, math.Sqrt2/2, false)
	return m.sub(1), e
}

// logSpecialCases returns y where x is positive and finite, and log x elsewhere.
func logSpecialCases(x, y expr) expr {
	return x.unless(x.lt(math.Inf(1)), y).unless(x.lt(0), math.NaN()).unless(x.eq(0), math.Inf(-1))
}
