package proptest

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// elementwise describes an op on broadcast operands.
type elementwise struct {
	name    string
	call    any // a function of arrays and operands, which also get Go numbers
	typing  typing
	meaning meaning
}

var elementwiseOps = []elementwise{
	{"Add", (*weft.Array).Add, promoted(unchanged), primitive(kernel.Add)},
	{"Sub", weft.Sub, promoted(notBool), primitive(kernel.Sub)},
	{"Mul", (*weft.Array).Mul, promoted(unchanged), primitive(kernel.Mul)},
	{"Div", weft.Div, promoted(quotient), primitive(kernel.Div)},
	{"Minimum", (*weft.Array).Minimum, promoted(unchanged), primitive(kernel.Min)},
	{"Maximum", (*weft.Array).Maximum, promoted(unchanged), primitive(kernel.Max)},
	{"Where", weft.Where, selection, primitive(kernel.Select)},
	{"Neg", (*weft.Array).Neg, promoted(notBool), primitive(kernel.Neg)},
	{"Abs", (*weft.Array).Abs, promoted(unchanged), primitive(kernel.Abs)},
	{"FloorDiv", weft.FloorDiv, promoted(numeric), primitive(kernel.FloorDiv)},
	{"Mod", weft.Mod, promoted(numeric), primitive(kernel.Mod)},
	{"Copy", (*weft.Array).Copy, promoted(unchanged), primitive(kernel.Cast)},

	{"Floor", (*weft.Array).Floor, promoted(unchanged), rounding(kernel.Floor)},
	{"Ceil", (*weft.Array).Ceil, promoted(unchanged), rounding(kernel.Ceil)},
	{"Trunc", (*weft.Array).Trunc, promoted(unchanged), rounding(kernel.Trunc)},
	{"Round", (*weft.Array).Round, promoted(boolAsHalf), rounding(kernel.Round)},

	{"Sqrt", (*weft.Array).Sqrt, promoted(floating), primitive(kernel.Sqrt)},
	{"Exp", (*weft.Array).Exp, promoted(floating), approximate(kernel.Exp, 4)},
	{"Log", (*weft.Array).Log, promoted(floating), approximate(kernel.Log, 4)},
	{"Tanh", (*weft.Array).Tanh, promoted(floating), approximate(kernel.Tanh, 5)},
	{"Erf", (*weft.Array).Erf, promoted(floating), approximate(kernel.Erf, 4)},
	{"Exp2", (*weft.Array).Exp2, promoted(floating), approximate(kernel.Exp2, 5)},
	{"Expm1", (*weft.Array).Expm1, promoted(floating), approximate(kernel.Expm1, 5)},
	{"Log2", (*weft.Array).Log2, promoted(floating), approximate(kernel.Log2, 5)},
	{"Log10", (*weft.Array).Log10, promoted(floating), approximate(kernel.Log10, 5)},
	{"Log1p", (*weft.Array).Log1p, promoted(floating), approximate(kernel.Log1p, 5)},
	{"Asin", (*weft.Array).Asin, promoted(floating), approximate(kernel.Asin, 5)},
	{"Acos", (*weft.Array).Acos, promoted(floating), approximate(kernel.Acos, 5)},
	{"Atan", (*weft.Array).Atan, promoted(floating), approximate(kernel.Atan, 5)},
	{"Sinh", (*weft.Array).Sinh, promoted(floating), approximate(kernel.Sinh, 5)},
	{"Cosh", (*weft.Array).Cosh, promoted(floating), approximate(kernel.Cosh, 5)},
	{"Asinh", (*weft.Array).Asinh, promoted(floating), approximate(kernel.Asinh, 5)},
	{"Acosh", (*weft.Array).Acosh, promoted(floating), approximate(kernel.Acosh, 5)},
	{"Atanh", (*weft.Array).Atanh, promoted(floating), approximate(kernel.Atanh, 5)},
	{"Cbrt", (*weft.Array).Cbrt, promoted(floating), approximate(kernel.Cbrt, 5)},
	{"Erfc", (*weft.Array).Erfc, promoted(floating), approximate(kernel.Erfc, 10)},
	{"Erfinv", (*weft.Array).Erfinv, promoted(floating), approximate(kernel.Erfinv, 8)},
	{"GELU", (*weft.Array).GELU, promoted(floating), approximate(kernel.GELU, 12)},
	{"Atan2", weft.Atan2, eachFloating, approximate(kernel.Atan2, 5)},
	{"Hypot", (*weft.Array).Hypot, eachFloating, approximate(kernel.Hypot, 5)},

	{"Rsqrt", (*weft.Array).Rsqrt, promoted(floating), rsqrt},
	{"Sigmoid", (*weft.Array).Sigmoid, promoted(floating), sigmoid},
	{"GELUTanh", (*weft.Array).GELUTanh, promoted(floating), geluTanh},
	{"LogAddExp", (*weft.Array).LogAddExp, eachFloating, logAddExp},
	{"ReLU", (*weft.Array).ReLU, promoted(unchanged), relu},
	{"Sign", (*weft.Array).Sign, promoted(notBool), signum},
	{"Square", (*weft.Array).Square, promoted(numeric), square},
	{"Reciprocal", (*weft.Array).Reciprocal, promoted(numeric), reciprocal},
	{"Quot", weft.Quot, promoted(numeric), truncatedQuotient},
	{"Rem", weft.Rem, promoted(numeric), primitive(kernel.Rem)},
	{"Clip", func(x, lo, hi *weft.Array) *weft.Array { return x.Clip(lo, hi) }, promoted(unchanged), clip},
	{"NextAfter", weft.NextAfter, eachFloating, nextAfter},
	{"CopySign", copySignOf, eachFloating, copySign},
	{"SignBit", withoutNaN((*weft.Array).SignBit), promoted(unchanged), test(signBit)},
	{"Bitcast", withoutNaN(bitcastToUnsigned), promoted(unchanged), unsignedBits},
	{"Sin", (*weft.Array).Sin, promoted(floating), approximate(kernel.Sin, 4)},
	{"Cos", (*weft.Array).Cos, promoted(floating), approximate(kernel.Cos, 4)},
	{"Tan", (*weft.Array).Tan, promoted(floating), approximate(kernel.Tan, 7)},

	{"Pow", func(x weft.Operand, y *weft.Array) *weft.Array { return weft.Pow(x, y) }, promoted(numeric), power},
	raise(2, func(x ...scalar) interval { return primitive(kernel.Mul)(x[0], x[0]) }),
	raise(0.5, primitive(kernel.Sqrt)),
	raise(0, power), raise(1, power), raise(3, power), raise(4, power), raise(5, power),
	raise(-1.0, power), raise(2.5, power),

	{"Equal", (*weft.Array).Equal, compared, comparison(0)},
	{"NotEqual", (*weft.Array).NotEqual, compared, comparison(-1, 1, unordered)},
	{"Less", (*weft.Array).Less, compared, comparison(-1)},
	{"LessEqual", (*weft.Array).LessEqual, compared, comparison(-1, 0)},
	{"Greater", (*weft.Array).Greater, compared, comparison(1)},
	{"GreaterEqual", (*weft.Array).GreaterEqual, compared, comparison(0, 1)},

	{"IsNaN", (*weft.Array).IsNaN, promoted(unchanged), test(math.IsNaN)},
	{"IsInf", (*weft.Array).IsInf, promoted(unchanged), test(func(v float64) bool { return math.IsInf(v, 0) })},
	{"IsFinite", (*weft.Array).IsFinite, promoted(unchanged), test(isFinite)},

	{"LogicalAnd", (*weft.Array).LogicalAnd, promoted(truth), primitive(kernel.And)},
	{"LogicalOr", (*weft.Array).LogicalOr, promoted(truth), primitive(kernel.Or)},
	{"LogicalXor", (*weft.Array).LogicalXor, promoted(truth), primitive(kernel.Xor)},
	{"LogicalNot", (*weft.Array).LogicalNot, promoted(truth), primitive(kernel.Not)},

	{"And", (*weft.Array).And, promoted(bitwise), primitive(kernel.And)},
	{"Or", (*weft.Array).Or, promoted(bitwise), primitive(kernel.Or)},
	{"Xor", (*weft.Array).Xor, promoted(bitwise), primitive(kernel.Xor)},
	{"Not", (*weft.Array).Not, promoted(bitwise), primitive(kernel.Not)},
	{"ShiftLeft", weft.ShiftLeft, promoted(shifted), primitive(kernel.Shl)},
	{"ShiftRight", weft.ShiftRight, promoted(shifted), primitive(kernel.Shr)},
}

func elementwiseOp(name string) elementwise {
	return elementwiseOps[slices.IndexFunc(elementwiseOps, func(op elementwise) bool { return op.name == name })]
}

// raise describes x.Pow(exponent), for a Go number that may have a form of its own.
func raise(exponent any, m meaning) elementwise {
	y := weak(exponent)
	return elementwise{
		fmt.Sprintf("Pow[%v]", exponent),
		func(x *weft.Array) *weft.Array { return x.Pow(exponent) },
		func(in []tensor) []weft.DType { return []weft.DType{promote(in[0], y)} },
		func(x ...scalar) interval { return m(x[0], y.data[0].To(x[0].Type)) },
	}
}

func conversion(t weft.DType) elementwise {
	return elementwise{
		fmt.Sprintf("AsType[%v]", t),
		func(x *weft.Array) *weft.Array { return x.AsType(t) },
		promoted(func(weft.DType) weft.DType { return t }), primitive(kernel.Cast),
	}
}

// typing gives the type that each operand is cast to, which is refused if the op
// is not defined for them.
type typing func(in []tensor) []weft.DType

const refused weft.DType = 0

func promoted(rule func(weft.DType) weft.DType) typing {
	return func(in []tensor) []weft.DType { return slices.Repeat([]weft.DType{rule(promote(in...))}, len(in)) }
}

func unchanged(t weft.DType) weft.DType { return t }
func truth(weft.DType) weft.DType       { return weft.Bool }
func numeric(t weft.DType) weft.DType   { return holding(weft.Int8, t) }
func floating(t weft.DType) weft.DType  { return holding(weft.Float16, t) }
func quotient(t weft.DType) weft.DType  { return either(t.IsFloat(), t, weft.Float64) }
func notBool(t weft.DType) weft.DType   { return either(t == weft.Bool, refused, t) }
func bitwise(t weft.DType) weft.DType   { return either(t.IsFloat(), refused, t) }
func shifted(t weft.DType) weft.DType   { return bitwise(numeric(t)) }

func boolAsHalf(t weft.DType) weft.DType { return either(t == weft.Bool, weft.Float16, t) }

func selection(in []tensor) []weft.DType {
	t := promote(in[1:]...)
	return []weft.DType{weft.Bool, t, t}
}

// compared leaves integers as they are, since they compare exactly.
func compared(in []tensor) []weft.DType {
	if in[0].typ.IsFloat() || in[1].typ.IsFloat() {
		return promoted(unchanged)(in)
	}
	return []weft.DType{in[0].typ, in[1].typ}
}

// meaning gives the right values for one element.
type meaning func(args ...scalar) interval

func primitive(op kernel.Op) meaning {
	return func(args ...scalar) interval { return only(naive.Apply(op, args[len(args)-1].Type, args...)) }
}

func rounding(op kernel.Op) meaning {
	return func(x ...scalar) interval { return primitive(either(x[0].Type.IsFloat(), op, kernel.Cast))(x...) }
}

// approximate allows ulp steps from what package math gives, which must cover
// that package's error too. A half is rounded from a float32, and may be one off.
func approximate(op kernel.Op, ulp uint64) meaning {
	return func(args ...scalar) interval {
		t := args[0].Type
		return nearby(naive.Apply(op, t, args...), either(dtype.IsHalf(t), 1, ulp))
	}
}

func power(args ...scalar) interval {
	x, y := args[0].Float(), args[1].Float()
	if !args[0].Type.IsFloat() {
		return primitive(kernel.Pow)(args...)
	}
	ulp := 4.0
	if args[0].Type == weft.Float64 && isFinite(x) && x != 0 && isFinite(y) {
		// math.Pow squares repeatedly, and takes the logarithm of x for the fraction of y.
		ulp += min(2*math.Abs(y), 0x1p50) + 2*math.Abs(math.Logb(x))
	}
	return approximate(kernel.Pow, uint64(ulp))(args...)
}

// unordered is the outcome of comparing with NaN.
const unordered = 2

// comparison holds for the given outcomes, of which -1 is for less.
func comparison(outcomes ...int) meaning {
	return func(args ...scalar) interval {
		outcome := order(args[0], args[1])
		if x, y := args[0].Float(), args[1].Float(); args[0].Type.IsFloat() {
			outcome = slices.Index([]bool{x < y, x == y, x > y, true}, true) - 1
		}
		return only(dtype.Truth(slices.Contains(outcomes, outcome)))
	}
}

func test(holds func(float64) bool) meaning {
	return func(x ...scalar) interval { return only(dtype.Truth(holds(x[0].Float()))) }
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func (op elementwise) arity() int { return reflect.TypeOf(op.call).NumIn() }

func (op elementwise) takesNumber(i int) bool {
	return reflect.TypeOf(op.call).In(i).Kind() == reflect.Interface
}

func (op elementwise) step() step {
	return step{
		text: op.name + "(%s" + strings.Repeat(", %s", op.arity()-1) + ")",
		want: op.evaluate,
		run: func(in []weft.Operand) *weft.Array {
			args := make([]reflect.Value, len(in))
			for i, x := range in {
				args[i] = reflect.ValueOf(x)
			}
			return reflect.ValueOf(op.call).Call(args)[0].Interface().(*weft.Array)
		},
	}
}

func (op elementwise) evaluate(in []tensor) expectation {
	types := op.typing(in)
	cast, shapes, args := make([]tensor, len(in)), make([][]int, len(in)), make([]scalar, len(in))
	for i, x := range in {
		if types[i] == refused || overflows(x, types[i]) {
			return expectation{refusal: weft.ErrDType}
		}
		cast[i], shapes[i], args[i] = x.cast(types[i]), x.shape, scalar{Type: types[i]}
	}
	shape, _ := broadcast(shapes...)
	e := expectation{typ: op.meaning(args...).lo.Type, shape: shape, data: make([]interval, 0, size(shape))}
	multiplies := e.typ.IsFloat() && (op.name == "Mul" || op.name == "Square" || strings.HasPrefix(op.name, "Pow"))
	for index := range indices(shape) {
		for i, x := range cast {
			args[i] = x.at(index)
		}
		want := op.meaning(args...)
		e.data = append(e.data, want)
		if multiplies && !e.rounded {
			e.rounded = !want.isExact() || !multipliesExactly(args[0].Float(), args[len(args)-1].Float(), e.typ)
		}
	}
	return e
}

func either[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}
