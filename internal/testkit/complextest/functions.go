package complextest

import (
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
)

// Function is an elementwise function of complex numbers.
type Function struct {
	Name  string // in NumPy
	Apply func(*weft.Array) *weft.Array
	inGo  func(complex128) complex128
}

// All lists the functions of one argument that the Array API standard defines for complex numbers, and exp2.
var All = []Function{
	{"sqrt", array.Sqrt, cmplx.Sqrt},
	{"exp", array.Exp, cmplx.Exp},
	{"log", array.Log, cmplx.Log},
	{"tanh", array.Tanh, cmplx.Tanh},
	{"acos", array.Acos, cmplx.Acos},
	{"exp2", array.Exp2, func(z complex128) complex128 { return cmplx.Pow(2, z) }},
	{"expm1", array.Expm1, func(z complex128) complex128 { return cmplx.Exp(z) - 1 }},
	{"log1p", array.Log1p, func(z complex128) complex128 { return cmplx.Log(1 + z) }},
	{"log2", array.Log2, func(z complex128) complex128 { return cmplx.Log(z) / cmplx.Log(2) }},
	{"log10", array.Log10, cmplx.Log10},
	{"sin", array.Sin, cmplx.Sin},
	{"cos", array.Cos, cmplx.Cos},
	{"tan", array.Tan, cmplx.Tan},
	{"sinh", array.Sinh, cmplx.Sinh},
	{"cosh", array.Cosh, cmplx.Cosh},
	{"asin", array.Asin, cmplx.Asin},
	{"atan", array.Atan, cmplx.Atan},
	{"asinh", array.Asinh, cmplx.Asinh},
	{"acosh", array.Acosh, cmplx.Acosh},
	{"atanh", array.Atanh, cmplx.Atanh},
	{"abs", array.Abs, func(z complex128) complex128 { return complex(cmplx.Abs(z), 0) }},
	{"angle", array.Angle, func(z complex128) complex128 { return complex(cmplx.Phase(z), 0) }},
	{"sign", array.Sign, func(z complex128) complex128 { return z / complex(cmplx.Abs(z), 0) }},
	{"reciprocal", array.Reciprocal, func(z complex128) complex128 { return 1 / z }},
}

// draw returns n ordinary complex numbers.
func draw(r *rand.Rand, n int) []complex128 {
	all := make([]complex128, n)
	for i := range all {
		all[i] = complex128(complex64(complex(r.NormFloat64(), r.NormFloat64())))
	}
	return all
}

// Functions compares the first few of [All], on complex64, with Go's own.
func Functions(t *testing.T, rt *weft.Runtime, first int) {
	points := draw(rand.New(rand.NewPCG(1, 19)), 500)
	narrow := make([]complex64, len(points))
	for i, z := range points {
		narrow[i] = complex64(z)
	}
	for _, f := range All[:first] {
		for i, got := range elements(t, f.Apply(weft.FromSlice(rt, narrow))) {
			if want := f.inGo(points[i]); !(cmplx.Abs(got-want) <= 8*0x1p-24*cmplx.Abs(want)) {
				t.Errorf("%s%v is %v, want %v", f.Name, points[i], got, want)
			}
		}
	}
}
