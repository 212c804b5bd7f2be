package naive

import "math"

// These replace the functions of package math that lose digits or overflow too
// early somewhere in their range. Each is accurate to a few units in the last place.

func expm1(x float64) float64 {
	if x > 700 {
		return exp(x)
	}
	return math.Expm1(x)
}

func log2(x float64) float64  { return log(x) / math.Ln2 }
func log10(x float64) float64 { return log(x) / math.Ln10 }

func asin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func acos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

func sinh(x float64) float64 {
	if math.Abs(x) > 700 {
		return math.Copysign(cosh(x), x)
	}
	return (math.Expm1(x) - math.Expm1(-x)) / 2
}

func cosh(x float64) float64 {
	if a := math.Abs(x); a > 700 {
		return math.Exp(a-2) * (math.E * math.E / 2)
	}
	return math.Cosh(x)
}

// erfinv refines the result of math.Erfinv by Newton's method.
func erfinv(x float64) float64 {
	a := math.Abs(x)
	if a < 1e-9 || !(a < 1) {
		return choose(a < 1, x*(math.SqrtPi/2), math.Erfinv(x))
	}
	y := math.Erfinv(a)
	for range 2 {
		y -= choose(a < 0.5, math.Erf(y)-a, 1-a-math.Erfc(y)) * (math.SqrtPi / 2) * math.Exp(y*y)
	}
	return math.Copysign(y, x)
}

// gelu corrects for the rounding of erfc's argument with the first term of a Taylor series.
func gelu(x float64) float64 {
	const high = 0x1.6a09e667f3bcdp-1
	if math.Abs(x) > 40 {
		return max(x, math.Copysign(0, -1))
	}
	t := -x * high
	lost := math.FMA(-x, high, -t) - x*(math.Sqrt2/2-high)
	return x * ((math.Erfc(t) - lost*(2/math.SqrtPi)*math.Exp(-t*t)) / 2)
}
