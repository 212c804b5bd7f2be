package lang

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// inexact returns x in the narrowest floating-point type that holds it, as NumPy's math functions take it.
func inexact(x *array) *array { return x.AsType(dtype.ToFloat(x.DType())) }

func round(_ *weft.Runtime, a []argument) value { return a[0].array().RoundTo(a[1].integerOr(0)) }

func nanToNum(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	if !isInexact(x) { // there is nothing to replace, so the other arguments do not matter
		return x
	}
	return x.NanToNum(weft.NanToNumConfig{NaN: a[2].operandOrNil(x), PosInf: a[3].operandOrNil(x), NegInf: a[4].operandOrNil(x)})
}

// closeness defines isclose or allclose. Numbers and lists become arrays of the type in which they are compared.
func closeness(f func(*array, weft.Operand, weft.CloseConfig) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		t, err := weft.ResultType(a[0].operand(0.0), a[1].operand(0.0), 1.0)
		a[0].check(a[0].function, err)
		x, y := a[0].arrayOf(t), a[1].arrayOf(t)
		return f(x, y, weft.CloseConfig{RTol: a[2].floatOr(1e-5), ATol: a[3].floatOr(1e-8), EqualNaN: a[4].flag()})
	}
	return definition{"a, b, rtol?, atol?, equal_nan?", run, true}
}

func arrayEqual(rt *weft.Runtime, a []argument) value {
	x, y := a[0].array(), a[1].array()
	if !slices.Equal(x.Shape(), y.Shape()) {
		return rt.Scalar(weft.Bool, false)
	}
	if a[2].flag() {
		return x.Equal(y).Or(x.IsNaN().And(y.IsNaN())).All()
	}
	return x.Equal(y).All()
}
