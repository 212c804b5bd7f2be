package lang

import (
	"math"

	"github.com/weft/weft"
)

var elementwise = table{
	"add":                binary(commuting((*array).Add)),
	"subtract":           binary(weft.Sub),
	"multiply":           binary(commuting((*array).Mul)),
	"divide true_divide": binary(weft.Div),
	"floor_divide":       binary(weft.FloorDiv),
	"remainder mod":      binary(weft.Mod),
	"trunc_divide":       binary(weft.Quot),
	"fmod":               binary(weft.Rem),
	"divmod":             {"x1, x2", divMod, false},
	"pow power":          binary(weft.Pow),
	"minimum":            binary(commuting((*array).Minimum)),
	"maximum":            binary(commuting((*array).Maximum)),
	"fmin":               binary(commuting((*array).FMin)),
	"fmax":               binary(commuting((*array).FMax)),
	"clip":               {"x|a, min|a_min?, max|a_max?", clip, true},
	"negative":           unary((*array).Neg),
	"abs absolute":       unary((*array).Abs),
	"fabs":               ofReals(func(x *array) *array { return inexact(x).Abs() }),
	"sign":               unary((*array).Sign),
	"square":             unary((*array).Square),
	"reciprocal":         unary((*array).Reciprocal),
	"floor":              unary((*array).Floor),
	"ceil":               unary((*array).Ceil),
	"trunc":              unary((*array).Trunc),
	"rint":               unary(func(x *array) *array { return inexact(x).Round() }),
	"round around":       {"x|a, decimals?", round, true},

	"positive":       unary(func(x *array) *array { return x }),
	"real":           unary((*array).Real),
	"imag":           unary((*array).Imag),
	"conj conjugate": unary((*array).Conj),
	"angle":          {"x|z, deg?", angle, true},
	"iscomplex":      unary(func(x *array) *array { return x.Imag().NotEqual(0) }),
	"isreal":         unary(func(x *array) *array { return x.Imag().Equal(0) }),

	"sqrt":      unary((*array).Sqrt),
	"rsqrt":     unary((*array).Rsqrt),
	"cbrt":      unary((*array).Cbrt),
	"exp":       unary((*array).Exp),
	"exp2":      unary((*array).Exp2),
	"expm1":     unary((*array).Expm1),
	"log":       unary((*array).Log),
	"log2":      unary((*array).Log2),
	"log10":     unary((*array).Log10),
	"log1p":     unary((*array).Log1p),
	"erf":       unary((*array).Erf),
	"erfc":      unary((*array).Erfc),
	"erfinv":    unary((*array).Erfinv),
	"sigmoid":   unary((*array).Sigmoid),
	"relu":      unary((*array).ReLU),
	"gelu":      {"x, approximate?", gelu, true},
	"logaddexp": binary(commuting((*array).LogAddExp)),
	"hypot":     binary(commuting((*array).Hypot)),

	"sin":             unary((*array).Sin),
	"cos":             unary((*array).Cos),
	"tan":             unary((*array).Tan),
	"sinh":            unary((*array).Sinh),
	"cosh":            unary((*array).Cosh),
	"tanh":            unary((*array).Tanh),
	"asin arcsin":     unary((*array).Asin),
	"acos arccos":     unary((*array).Acos),
	"atan arctan":     unary((*array).Atan),
	"asinh arcsinh":   unary((*array).Asinh),
	"acosh arccosh":   unary((*array).Acosh),
	"atanh arctanh":   unary((*array).Atanh),
	"atan2 arctan2":   binary(weft.Atan2),
	"deg2rad radians": ofReals(func(x *array) *array { return inexact(x).Mul(math.Pi / 180) }),
	"rad2deg degrees": ofReals(func(x *array) *array { return inexact(x).Mul(180 / math.Pi) }),

	"signbit":     unary((*array).SignBit),
	"copysign":    binary(weft.CopySign),
	"nextafter":   binary(weft.NextAfter),
	"isnan":       unary((*array).IsNaN),
	"isinf":       unary((*array).IsInf),
	"isposinf":    ofReals(func(x *array) *array { return x.Equal(math.Inf(1)) }),
	"isneginf":    ofReals(func(x *array) *array { return x.Equal(math.Inf(-1)) }),
	"isfinite":    unary((*array).IsFinite),
	"nan_to_num":  {"x, copy?, nan?, posinf?, neginf?", nanToNum, true},
	"isclose":     closeness((*array).IsClose),
	"allclose":    closeness((*array).AllClose),
	"array_equal": {"a1, a2, equal_nan?", arrayEqual, true},

	"equal":         binary(commuting((*array).Equal)),
	"not_equal":     binary(commuting((*array).NotEqual)),
	"less":          binary(mirrored((*array).Less, (*array).Greater)),
	"less_equal":    binary(mirrored((*array).LessEqual, (*array).GreaterEqual)),
	"greater":       binary(mirrored((*array).Greater, (*array).Less)),
	"greater_equal": binary(mirrored((*array).GreaterEqual, (*array).LessEqual)),
	"logical_and":   binary(commuting((*array).LogicalAnd)),
	"logical_or":    binary(commuting((*array).LogicalOr)),
	"logical_xor":   binary(commuting((*array).LogicalXor)),
	"logical_not":   unary((*array).LogicalNot),
	"where":         {"condition, x1|x?, x2|y?, *, " + sizing, where, true},

	"bitwise_and":                       binary(commuting((*array).And)),
	"bitwise_or":                        binary(commuting((*array).Or)),
	"bitwise_xor":                       binary(commuting((*array).Xor)),
	"bitwise_invert bitwise_not invert": unary((*array).Not),
	"bitwise_left_shift left_shift":     binary(weft.ShiftLeft),
	"bitwise_right_shift right_shift":   binary(weft.ShiftRight),
}

// unary defines a function of each element.
func unary(f func(*array) *array) definition {
	return definition{"x", func(_ *weft.Runtime, a []argument) value { return f(a[0].array()) }, true}
}

// binaryOp takes two arrays, or an array and a number on either side.
type binaryOp = func(a, b weft.Operand) *array

// binary defines a function of each pair of elements.
func binary(f binaryOp) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		if isNumber(a[0].value) && isNumber(a[1].value) {
			return f(a[0].array(), a[1].array())
		}
		return f(operands(a[0], a[1]))
	}
	return definition{"x1, x2", run, true}
}

// mirrored makes a binaryOp of a method and its mirror image, such as < and >.
func mirrored(method, mirror func(*array, weft.Operand) *array) binaryOp {
	return func(a, b weft.Operand) *array {
		if x, ok := a.(*array); ok {
			return method(x, b)
		}
		return mirror(b.(*array), a)
	}
}

func commuting(method func(*array, weft.Operand) *array) binaryOp { return mirrored(method, method) }

// where is nonzero if it has only a condition.
func where(rt *weft.Runtime, a []argument) value {
	switch {
	case a[1].omitted && a[2].omitted && !a[0].e.inKernel:
		return nonzero(rt, a)
	case a[1].omitted:
		a[1].refuse(`"x1" is missing from this call of where(condition, x1, x2)`)
	case a[2].omitted:
		a[2].refuse(`"x2" is missing from this call of where(condition, x1, x2)`)
	case len(a) > 3 && (!a[3].omitted || !a[4].omitted):
		a[0].refuse("where takes size and fill_value only if it has a condition alone")
	}
	then, otherwise := operands(a[1], a[2])
	return weft.Where(a[0].array(), then, otherwise)
}

func clip(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	return x.Clip(a[1].operandOrNil(x), a[2].operandOrNil(x))
}

func divMod(rt *weft.Runtime, a []argument) value {
	return a[0].tuple(binary(weft.FloorDiv).run(rt, a).(*array), binary(weft.Mod).run(rt, a).(*array))
}

// gelu takes JAX's approximate=True and PyTorch's approximate="tanh".
func gelu(_ *weft.Runtime, a []argument) value {
	if approximate := a[1]; approximate.value == true || approximate.value != false && approximate.choice("none", "tanh") == 1 {
		return a[0].array().GELUTanh()
	}
	return a[0].array().GELU()
}
