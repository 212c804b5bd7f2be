package gradtest

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// slope is a derivative of a function of one or two floats, with a reference for it.
type slope struct {
	name   string
	call   func(x, y *array) *array // is differentiated by x
	want   func(x, y float64) float64
	binary bool

	// condition, if present, is how many times the slope magnifies a rounding error in
	// the function's inner steps, such as the square in e^(-x²).
	condition func(x, y float64) float64
	// skips, if present, tells the operands for which docs/compiling.md promises nothing.
	skips func(f format, x, y float64) bool
}

func ofOne(name string, call func(*array) *array, want func(x float64) float64) slope {
	return slope{name: name, call: func(x, _ *array) *array { return call(x) }, want: func(x, _ float64) float64 { return want(x) }}
}

func ofTwo(name string, call func(x, y *array) *array, want func(x, y float64) float64) slope {
	return slope{name: name, call: call, want: want, binary: true}
}

func (s slope) conditioned(condition func(x, y float64) float64) slope {
	s.condition = condition
	return s
}

func (s slope) unless(skips func(f format, x, y float64) bool) slope {
	s.skips = skips
	return s
}

// The references are in float64, in forms that neither cancel nor leave its range early.
var slopes = []slope{
	ofOne("abs", (*array).Abs, func(x float64) float64 { return choose(x, -1, 1, 1) }),
	ofOne("relu", (*array).ReLU, func(x float64) float64 { return choose(x, 0, 0, 1) }),
	ofOne("clip", func(x *array) *array { return x.Clip(-1, 1) }, func(x float64) float64 { return choose(math.Abs(x)-1, 1, 0.5, 0) }),
	ofOne("square", (*array).Square, func(x float64) float64 { return 2 * x }),
	ofOne("cube", func(x *array) *array { return x.Pow(3) }, func(x float64) float64 { return 3 * x * x }),
	ofOne("reciprocal", (*array).Reciprocal, func(x float64) float64 { return -1 / x / x }),
	ofOne("sqrt", (*array).Sqrt, func(x float64) float64 { return 0.5 / math.Sqrt(x) }),
	ofOne("rsqrt", (*array).Rsqrt, func(x float64) float64 { return -0.5 / math.Sqrt(x) / x }).
		unless(func(_ format, x, _ float64) bool { return x == 0 && math.Signbit(x) }),
	ofOne("cbrt", (*array).Cbrt, func(x float64) float64 { return 1 / (3 * math.Cbrt(x) * math.Cbrt(x)) }),
	ofOne("exp", (*array).Exp, exp),
	ofOne("exp2", (*array).Exp2, func(x float64) float64 { return 2 * math.Ln2 * math.Exp2(x-1) }).
		unless(func(f format, x, _ float64) bool { return f.overflows(math.Exp2(x)) }),
	ofOne("expm1", (*array).Expm1, exp),
	ofOne("log", (*array).Log, func(x float64) float64 { return over(1, x) }),
	ofOne("log2", (*array).Log2, func(x float64) float64 { return over(math.Log2E, x) }),
	ofOne("log10", (*array).Log10, func(x float64) float64 { return over(math.Log10E, x) }),
	ofOne("log1p", (*array).Log1p, func(x float64) float64 { return over(1, 1+x) }),
	ofOne("sin", (*array).Sin, plain(kernel.Cos)),
	ofOne("cos", (*array).Cos, func(x float64) float64 { return -plain(kernel.Sin)(x) }),
	ofOne("tan", (*array).Tan, func(x float64) float64 { return math.Pow(plain(kernel.Cos)(x), -2) }),
	ofOne("asin", (*array).Asin, func(x float64) float64 { return 1 / math.Sqrt(math.FMA(x, -x, 1)) }),
	ofOne("acos", (*array).Acos, func(x float64) float64 { return -1 / math.Sqrt(math.FMA(x, -x, 1)) }),
	ofOne("atan", (*array).Atan, func(x float64) float64 { return 1 / math.Hypot(x, 1) / math.Hypot(x, 1) }),
	ofOne("sinh", (*array).Sinh, plain(kernel.Cosh)),
	ofOne("cosh", (*array).Cosh, plain(kernel.Sinh)),
	ofOne("tanh", (*array).Tanh, sechSquared),
	ofOne("asinh", (*array).Asinh, func(x float64) float64 { return 1 / math.Hypot(x, 1) }),
	ofOne("acosh", (*array).Acosh, func(x float64) float64 { return 1 / math.Sqrt(x-1) / math.Sqrt(x+1) }),
	ofOne("atanh", (*array).Atanh, func(x float64) float64 { return over(1, math.FMA(x, -x, 1)) }),
	ofOne("erf", (*array).Erf, func(x float64) float64 { return 2 / math.SqrtPi * exp(-x*x) }).conditioned(square),
	ofOne("erfc", (*array).Erfc, func(x float64) float64 { return -2 / math.SqrtPi * exp(-x*x) }).conditioned(square),
	ofOne("erfinv", (*array).Erfinv, func(x float64) float64 { return math.SqrtPi / 2 * exp(erfinvSquared(x, 0)) }).conditioned(erfinvSquared),
	ofOne("sigmoid", (*array).Sigmoid, func(x float64) float64 { return sechSquared(x/2) / 4 }),
	ofOne("gelu", (*array).GELU, func(x float64) float64 { return sum(geluTerms(x)) }).
		conditioned(func(x, _ float64) float64 { return cancelling(geluTerms(x)) * (1 + min(x, 0)*x) }),
	ofOne("gelu_tanh", (*array).GELUTanh, func(x float64) float64 { return sum(geluTanhTerms(x)) }).
		conditioned(func(x, _ float64) float64 { return cancelling(geluTanhTerms(x)) * (1 + min(x, 0)*x*(1-x)) }),

	ofTwo("maximum", func(x, y *array) *array { return x.Maximum(y) }, func(x, y float64) float64 { return choose(gap(x, y), 0, 0.5, 1) }),
	ofTwo("minimum", func(x, y *array) *array { return y.Minimum(x) }, func(x, y float64) float64 { return choose(gap(x, y), 1, 0.5, 0) }),
	ofTwo("logaddexp", func(x, y *array) *array { return x.LogAddExp(y) }, weightOf).conditioned(distance),
	ofTwo("logaddexp by the second", func(x, y *array) *array { return y.LogAddExp(x) }, weightOf).conditioned(distance),
	ofTwo("divisor", func(x, y *array) *array { return y.Div(x) }, func(x, y float64) float64 { return -y / x / x }).
		unless(func(f format, x, y float64) bool { return f.overflows(1/x) || !f.isNormal(y/x) }),
	ofTwo("hypot", func(x, y *array) *array { return x.Hypot(y) }, func(x, y float64) float64 { return x / math.Hypot(x, y) }).
		unless(func(f format, x, y float64) bool { return !f.isNormal(math.Hypot(x, y)) }),
	ofTwo("atan2", func(x, y *array) *array { return x.Atan2(y) }, func(x, y float64) float64 { return overSquares(y, x) }),
	ofTwo("atan2 by the second", func(x, y *array) *array { return y.Atan2(x) }, func(x, y float64) float64 { return -overSquares(y, x) }),
	ofTwo("base", func(x, y *array) *array { return x.Pow(y) }, baseSlope).
		unless(func(f format, x, y float64) bool {
			if x == 0 || math.IsInf(x, 0) {
				return math.Signbit(x) && y != 2 && y != 1 && y != 0 || math.IsInf(y, 0) // only a sign is at stake
			}
			return math.IsInf(y, 0) || !math.IsNaN(pow(x, y)) && !f.isNormal(pow(x, y))
		}),
	ofTwo("exponent", func(x, y *array) *array { return y.Pow(x) }, func(x, y float64) float64 { return pow(y, x) * plain(kernel.Log)(y) }).
		unless(func(f format, x, y float64) bool { return !f.isNormal(pow(y, x)) || y == 0 }),
	ofTwo("modulus", func(x, y *array) *array { return y.Mod(x) }, func(x, y float64) float64 { return -quotient(y, x, true) }).unless(noQuotient),
	ofTwo("divisor of rem", func(x, y *array) *array { return y.Rem(x) }, func(x, y float64) float64 { return -quotient(y, x, false) }).unless(noQuotient),
}

// computed returns the format in which slopes are computed.
func (f format) computed() format {
	if dtype.IsHalf(f.DType) {
		return formatOf(dtype.Float32)
	}
	return f
}

func (f format) overflows(v float64) bool { return math.Abs(v) > f.computed().greatest }

func (f format) isNormal(v float64) bool {
	return !f.overflows(v) && math.Abs(v) >= f.computed().least/f.computed().epsilon
}

// plain returns the reference evaluator's form of a function, which mends package math at the ends of the range.
func plain(op kernel.Op) func(float64) float64 {
	return func(x float64) float64 { return naive.Apply(op, dtype.Float64, dtype.Float(x)).Float() }
}

var exp = plain(kernel.Exp)

// pow multiplies repeated squares and square roots of x, by the bits of y. Package math loses digits as y log x grows.
func pow(x, y float64) float64 {
	rough := naive.Apply(kernel.Pow, dtype.Float64, dtype.Float(x), dtype.Float(y)).Float()
	if rough == 0 || !isFinite(rough) || math.Abs(x) == 1 || y == 0 {
		return rough
	}
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(192) }
	z, square, root := number(1), number(math.Abs(x)), number(math.Abs(x))
	whole, fraction := math.Modf(math.Abs(y))
	for ; whole > 0; whole = math.Floor(whole / 2) {
		if math.Mod(whole, 2) == 1 {
			z.Mul(z, square)
		}
		square.Mul(square, square)
	}
	for bit := 0.5; bit >= 0x1p-10; bit /= 2 {
		if root.Sqrt(root); fraction >= bit {
			z, fraction = z.Mul(z, root), fraction-bit
		}
	}
	z.Mul(z, number(exp(fraction*plain(kernel.Log)(math.Abs(x))))) // whose exponent is below 1
	if y < 0 {
		z.Quo(number(1), z)
	}
	return math.Copysign(rounded(z), rough)
}

// choose returns one of three values by the sign of x, or NaN.
func choose(x, negative, zero, positive float64) float64 {
	switch {
	case x < 0:
		return negative
	case x == 0:
		return zero
	case x > 0:
		return positive
	}
	return nan
}

// over is the slope of a logarithm of x.
func over(scale, x float64) float64 { return choose(x, nan, scale/x, scale/x) }

func gap(x, y float64) float64 {
	if x == y {
		return 0
	}
	return x - y
}

func square(x, _ float64) float64        { return x * x }
func distance(x, y float64) float64      { return math.Abs(gap(x, y)) }
func erfinvSquared(x, _ float64) float64 { return square(plain(kernel.Erfinv)(x), 0) }
func sum(a, b float64) float64           { return a + b }
func cancelling(a, b float64) float64    { return (math.Abs(a) + math.Abs(b)) / math.Abs(a+b) }

func sechSquared(x float64) float64 { return 1 / plain(kernel.Cosh)(x) / plain(kernel.Cosh)(x) }

func sigmoid(x float64) float64 { return exp(min(x, 0)) / (exp(min(x, 0)) + exp(min(-x, 0))) }

func weightOf(x, y float64) float64 {
	if x == -inf {
		return 0
	}
	return sigmoid(gap(x, y))
}

func geluTerms(x float64) (a, b float64) {
	x = max(-1e3, min(x, 1e3))
	return math.Erfc(-x/math.Sqrt2) / 2, x * exp(-x*x/4) * exp(-x*x/4) / math.Sqrt(2*math.Pi)
}

func geluTanhTerms(x float64) (a, b float64) {
	x = max(-1e3, min(x, 1e3))
	scale := math.Sqrt(2 / math.Pi)
	u := scale * (x + 0.044715*x*x*x)
	return sigmoid(2 * u), x * scale * (1 + 3*0.044715*x*x) / 2 * sechSquared(u)
}

func isFinite(v float64) bool { return math.Abs(v) < inf }

func exact(v float64) *big.Float { return new(big.Float).SetPrec(2200).SetFloat64(v) }

func rounded(v *big.Float) float64 {
	f, _ := v.Float64()
	return f
}

// overSquares returns x/(x² + y²).
func overSquares(x, y float64) float64 {
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return nan
	case !isFinite(x) || !isFinite(y) || x == 0:
		return 0
	}
	a, b := exact(x), exact(y)
	return rounded(a.Quo(exact(x), a.Add(a.Mul(a, a), b.Mul(b, b))))
}

func baseSlope(x, y float64) float64 {
	power := pow(x, y)
	switch {
	case y == 0:
		return 0
	case y == 1:
		return 1
	case math.IsNaN(power) || math.IsNaN(y):
		return nan
	case !formatOf(dtype.Float64).isNormal(power):
		return y * pow(x, y-1)
	}
	z := exact(power)
	return rounded(z.Quo(z.Mul(z, exact(y)), exact(x)))
}

func noQuotient(_ format, x, y float64) bool { return !isFinite(x) || !isFinite(y) || x == 0 }

// quotient returns the whole number of times that y goes into x, rounded down or else towards zero.
func quotient(x, y float64, down bool) float64 {
	q := exact(x)
	whole, accuracy := q.Quo(q, exact(y)).Int(nil)
	if down && accuracy == big.Above {
		whole.Sub(whole, big.NewInt(1))
	}
	return rounded(new(big.Float).SetInt(whole))
}
