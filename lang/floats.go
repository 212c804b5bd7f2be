package lang

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// inexact returns x in the narrowest floating-point type that holds it, as NumPy's math functions take it.
func inexact(x *array) *array { return x.AsType(dtype.ToFloat(x.DType())) }

// fractional returns x in the type of its mean, which for integers is float64.
func fractional(x *array) *array {
	if isFloat(x) {
		return x
	}
	return x.AsType(weft.Float64)
}

// widely applies f in float32 to halves, so that they do not overflow on the way and are rounded once.
func widely(x *array, f func(*array) *array) *array {
	if dtype.IsHalf(x.DType()) {
		return f(x.AsType(weft.Float32)).AsType(x.DType())
	}
	return f(x)
}

// round scales, rounds and scales back, as NumPy does.
func round(_ *weft.Runtime, a []argument) value {
	x, decimals := a[0].array(), a[1].integerOr(0)
	if decimals == 0 || decimals > 0 && !isFloat(x) {
		return x.Round()
	}
	scale := math.Pow10(max(decimals, -decimals))
	return widely(fractional(x), func(x *array) *array {
		if decimals < 0 {
			return x.Div(scale).Round().Mul(scale)
		}
		scaled := x.Mul(scale)
		return weft.Where(scaled.IsFinite(), scaled.Round().Div(scale), x)
	}).AsType(x.DType())
}

// skippingNaN makes a choice between two values take the one that is not NaN.
func skippingNaN(choose func(*array, weft.Operand) *array) func(*array, weft.Operand) *array {
	return func(x *array, y weft.Operand) *array {
		chosen := choose(x, y)
		return weft.Where(chosen.IsNaN(), weft.Where(x.IsNaN(), y, x), chosen)
	}
}

func nanToNum(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	limits, err := weft.FloatInfoOf(x.DType())
	if err != nil { // there is nothing to replace
		return x
	}
	y := weft.Where(x.IsNaN(), a[2].operandOr(x, 0), x)
	y = weft.Where(x.Equal(math.Inf(1)), a[3].operandOr(x, limits.Max), y)
	return weft.Where(x.Equal(math.Inf(-1)), a[4].operandOr(x, limits.Min), y).AsType(x.DType())
}

const closeness = "a, b, rtol?, atol?, equal_nan?"

func isClose(a []argument) *array {
	t, err := weft.ResultType(a[0].operand(0.0), a[1].operand(0.0), 1.0)
	a[0].check(a[0].function, err)
	x, y := a[0].arrayOf(t), a[1].arrayOf(t)
	bound := y.Abs().Mul(a[2].floatOr(1e-5)).Add(a[3].floatOr(1e-8))
	return x.Sub(y).Abs().LessEqual(bound).And(y.IsFinite()).Or(same(x, y, a[4].flag()))
}

func arrayEqual(rt *weft.Runtime, a []argument) value {
	x, y := a[0].array(), a[1].array()
	if !slices.Equal(x.Shape(), y.Shape()) {
		return rt.Scalar(weft.Bool, false)
	}
	return same(x, y, a[2].flag()).All()
}

func same(x, y *array, equalNaN bool) *array {
	if equalNaN {
		return x.Equal(y).Or(x.IsNaN().And(y.IsNaN()))
	}
	return x.Equal(y)
}
