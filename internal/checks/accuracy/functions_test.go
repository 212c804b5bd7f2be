package accuracy_test

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// function describes a function of floats. Those of one operand ignore y.
type function struct {
	name    string
	bound   float64 // in ULP, as its doc comment says
	span    float64 // how far from 0 it is of most interest
	unary   bool
	call    func(x, y *array) *array
	rough   func(x, y float64) float64 // good enough for a float32, and right for zeros, infinities and NaN
	precise func(x, y number) number

	// slack, if present, says how many times the bound is allowed for a result.
	slack func(x, result float64) float64
}

func ofOne(name string, bound, span float64, call func(*array) *array, rough func(float64) float64, precise func(number) number) function {
	return function{
		name: name, bound: bound, span: span, unary: true, call: unary(call),
		rough:   func(x, _ float64) float64 { return rough(x) },
		precise: func(x, _ number) number { return precise(x) },
	}
}

func (f function) allowing(slack func(x, result float64) float64) function {
	f.slack = slack
	return f
}

func plain(op kernel.Op) func(float64) float64 {
	return func(x float64) float64 { return naive.Apply(op, dtype.Float64, dtype.Float(x)).Float() }
}

var functions = []function{
	ofOne("Rsqrt", 1.5, 4, (*array).Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) },
		func(x number) number { return div(one, sqrt(x)) }),
	ofOne("Cbrt", 1, 8, (*array).Cbrt, math.Cbrt, cbrt),
	ofOne("Exp", 1.75, 750, (*array).Exp, plain(kernel.Exp), exp),
	ofOne("Exp2", 1.25, 1080, (*array).Exp2, math.Exp2, func(x number) number { return exp(mul(x, ln2)) }),
	ofOne("Expm1", 1.5, 712, (*array).Expm1, plain(kernel.Expm1), expm1),
	ofOne("Log", 1.5, 4, (*array).Log, plain(kernel.Log), log),
	ofOne("Log2", 1.5, 4, (*array).Log2, plain(kernel.Log2), func(x number) number { return div(log(x), ln2) }),
	ofOne("Log10", 1.5, 4, (*array).Log10, plain(kernel.Log10), func(x number) number { return div(log(x), ln10) }),
	ofOne("Log1p", 1.5, 4, (*array).Log1p, math.Log1p, log1p),
	ofOne("Asin", 1.5, 1, (*array).Asin, plain(kernel.Asin), asin),
	ofOne("Acos", 1.5, 1, (*array).Acos, plain(kernel.Acos), acos),
	ofOne("Atan", 1.5, 4, (*array).Atan, math.Atan, atan),
	ofOne("Sinh", 1.5, 712, (*array).Sinh, plain(kernel.Sinh), odd(sinh)),
	ofOne("Cosh", 1.5, 712, (*array).Cosh, plain(kernel.Cosh), cosh),
	ofOne("Tanh", 2.5, 21, (*array).Tanh, math.Tanh, odd(func(x number) number { return div(sinh(x), cosh(x)) })),
	ofOne("Asinh", 1.5, 4, (*array).Asinh, math.Asinh, odd(asinh)),
	ofOne("Acosh", 1.5, 4, (*array).Acosh, math.Acosh, acosh),
	ofOne("Atanh", 1.5, 1, (*array).Atanh, math.Atanh, odd(atanh)),
	ofOne("Erfc", 5, 28, (*array).Erfc, math.Erfc, erfc),
	ofOne("Erfinv", 4, 1, (*array).Erfinv, plain(kernel.Erfinv), erfinv),
	ofOne("Sigmoid", 4, 750, (*array).Sigmoid, roughSigmoid, sigmoid),
	ofOne("GELU", 6, 40, (*array).GELU, plain(kernel.GELU), gelu),
	ofOne("GELUTanh", 4, 23, (*array).GELUTanh, roughGELUTanh, geluTanh).
		allowing(func(x, _ float64) float64 { return 1 + 2*max(-geluArgument(x), 0) }),
	{
		name: "Atan2", bound: 2, span: 4, precise: atan2,
		call:  func(y, x *array) *array { return y.Atan2(x) },
		rough: func(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) },
	},
	{
		name: "Hypot", bound: 1.5, span: 4, rough: math.Hypot, precise: hypot,
		call: func(x, y *array) *array { return x.Hypot(y) },
	},
	{
		name: "LogAddExp", bound: 2, span: 40, rough: roughLogAddExp, precise: logAddExp,
		call:  func(x, y *array) *array { return x.LogAddExp(y) },
		slack: func(_, result float64) float64 { return math.Exp2(max(-math.Logb(result), 0)) },
	},
}

func roughSigmoid(x float64) float64 { return math.Exp(min(x, 0)) / (1 + math.Exp(-math.Abs(x))) }
func geluArgument(x float64) float64 { return math.Sqrt(2/math.Pi) * (x + 0.044715*x*x*x) }

func roughGELUTanh(x float64) float64 {
	return max(x, -math.MaxFloat64) * roughSigmoid(2*geluArgument(x))
}

func roughLogAddExp(x, y float64) float64 {
	if x == y {
		return x + math.Ln2
	}
	return max(x, y) + math.Log1p(math.Exp(-math.Abs(x-y)))
}
