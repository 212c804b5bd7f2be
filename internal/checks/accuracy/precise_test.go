package accuracy_test

import (
	"math"
	"math/big"
)

// The functions here are good to over 70 bits, for finite operands within their
// domains. Package math is not good enough to judge a float64 by.

type number = *big.Float

const precision = 192

func num(x float64) number { return new(big.Float).SetPrec(precision).SetFloat64(x) }

func add(x, y number) number { return num(0).Add(x, y) }
func sub(x, y number) number { return num(0).Sub(x, y) }
func mul(x, y number) number { return num(0).Mul(x, y) }
func div(x, y number) number { return num(0).Quo(x, y) }
func neg(x number) number    { return num(0).Neg(x) }
func abs(x number) number    { return num(0).Abs(x) }
func sqrt(x number) number   { return num(0).Sqrt(x) }

func ldexp(x number, n int) number { return num(0).SetMantExp(x, n) }

func float(x number) float64 {
	v, _ := x.Float64()
	return v
}

var (
	one    = num(1)
	pi     = ldexp(atan(one), 2)
	rootPi = sqrt(pi)
	ln2    = log(num(2))
	ln10   = log(num(10))
)

// odd extends f from positive operands, where f(x) is about x for a tiny x.
func odd(f func(number) number) func(number) number {
	return func(x number) number {
		if x.MantExp(nil) < -60 {
			return x
		}
		return mul(f(abs(x)), num(float64(x.Sign())))
	}
}

// exp limits x to far beyond the range of a float64's logarithm.
func exp(x number) number {
	if v := float(x); math.Abs(v) > 2000 {
		x = num(math.Copysign(2000, v))
	}
	halvings := max(x.MantExp(nil)+10, 0)
	r, sum := ldexp(x, -halvings), num(1)
	for n := 14.0; n > 0; n-- {
		sum.Mul(sum, r).Quo(sum, big.NewFloat(n)).Add(sum, one)
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// log takes one step of Halley's method, which triples the good bits.
func log(x number) number {
	m := num(0)
	e := x.MantExp(m)
	y := num(math.Log(float(m)) + float64(e)*math.Ln2)
	power := exp(y)
	return add(y, ldexp(div(sub(x, power), add(x, power)), 1))
}

func expm1(x number) number {
	if x.MantExp(nil) < -80 {
		return x
	}
	return sub(exp(x), one)
}

func log1p(x number) number {
	if x.MantExp(nil) < -80 {
		return x
	}
	return log(add(x, one))
}

// atan halves the angle until Maclaurin's series is short.
func atan(x number) number {
	halvings := 0
	for ; x.Sign() != 0 && x.MantExp(nil) > -5; halvings++ {
		x = div(x, add(one, hypot(x, one)))
	}
	sum, factor := num(0), neg(mul(x, x))
	for n := 37.0; n > 0; n -= 2 {
		sum = add(mul(sum, factor), div(one, num(n)))
	}
	return ldexp(mul(sum, x), halvings)
}

func atan2(y, x number) number {
	switch {
	case x.Sign() == 0:
		return mul(pi, num(float64(y.Sign())/2))
	case x.Sign() > 0:
		return atan(div(y, x))
	}
	return add(atan(div(y, x)), mul(pi, num(math.Copysign(1, float(y)))))
}

func hypot(x, y number) number { return sqrt(add(mul(x, x), mul(y, y))) }

func asin(x number) number  { return atan2(x, sqrt(sub(one, mul(x, x)))) }
func acos(x number) number  { return atan2(sqrt(sub(one, mul(x, x))), x) }
func sinh(x number) number  { return ldexp(sub(exp(x), exp(neg(x))), -1) }
func cosh(x number) number  { return ldexp(add(exp(x), exp(neg(x))), -1) }
func asinh(x number) number { return log(add(x, hypot(x, one))) }
func acosh(x number) number { return log(add(x, sqrt(sub(mul(x, x), one)))) }
func atanh(x number) number { return ldexp(log(div(add(one, x), sub(one, x))), -1) }

func cbrt(x number) number { return mul(exp(div(log(abs(x)), num(3))), num(float64(x.Sign()))) }

// erf sums Maclaurin's series, for |x| up to about 6.
func erf(x number) number {
	sum, term, factor := x, x, neg(mul(x, x))
	for n := 1.0; term.MantExp(nil) > x.MantExp(nil)-140; n++ {
		term = div(mul(term, factor), num(n))
		sum = add(sum, div(term, num(2*n+1)))
	}
	return div(ldexp(sum, 1), rootPi)
}

// erfc uses Laplace's continued fraction in the tails.
func erfc(x number) number {
	if v := float(x); v < -5 {
		return sub(num(2), erfc(neg(x)))
	} else if v < 5 {
		return sub(one, erf(x))
	}
	fraction := x
	for n := 60.0; n > 0; n-- {
		fraction = add(x, div(num(n/2), fraction))
	}
	return div(exp(neg(mul(x, x))), mul(fraction, rootPi))
}

// erfinv takes steps of Newton's method until they no longer count.
func erfinv(x number) number {
	y := add(num(math.Erfinv(float(x))), ldexp(x, -60))
	for {
		step := ldexp(mul(mul(sub(erf(y), x), rootPi), exp(mul(y, y))), -1)
		if y = sub(y, step); step.Sign() == 0 || step.MantExp(nil) < y.MantExp(nil)-45 {
			return y
		}
	}
}

func sigmoid(x number) number { return div(one, add(one, exp(neg(x)))) }
func gelu(x number) number    { return ldexp(mul(x, erfc(div(x, neg(sqrt(num(2)))))), -1) }

func geluTanh(x number) number {
	cubic := add(x, div(mul(mul(x, x), mul(x, num(44715))), num(1e6)))
	return mul(x, sigmoid(mul(cubic, sqrt(div(num(8), pi)))))
}

func logAddExp(x, y number) number {
	if x.Cmp(y) < 0 {
		x, y = y, x
	}
	return add(x, log1p(exp(sub(y, x))))
}
