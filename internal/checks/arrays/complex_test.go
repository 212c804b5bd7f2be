package arrays

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/complextest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

var complexTypes = []weft.DType{weft.Complex64, weft.Complex128}

func TestRandomComplexPrograms(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		complextest.Programs(t, rt, rt, testenv.Scale(40, 400))
		complextest.Functions(t, rt, len(complextest.All))
	})
}

func TestComplexGradients(t *testing.T) {
	complextest.Gradients(t, testrt.Open(t), testenv.Scale(3, 1))
}

func TestComplexGradientsAtZero(t *testing.T) {
	zero := testrt.Open(t).Zeros(weft.Complex64, 1)
	for _, f := range []func(z *weft.Array) *weft.Array{
		(*weft.Array).Abs, (*weft.Array).Angle, func(z *weft.Array) *weft.Array { return z.Sign().Real() },
		func(z *weft.Array) *weft.Array { return z.Pow(5).Real() }, func(z *weft.Array) *weft.Array { return z.Std() },
	} {
		wefttest.Expect[complex64](t, wefttest.SlopeOf(f)(zero), 0)
	}
}

func TestComplexPromotionAgreesWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	numbers := []term{{"True", true}, {"2", 2}, {"0.5", 0.5}, {"2j", 2i}, {"(1-1j)", complex64(1 - 1i)}}
	var all []term
	for _, typ := range slices.Concat(numpyTypes, complexTypes) {
		all = append(all, c.name(fmt.Sprint(typ, "_twos"), rt.Full(weft.Int8, 2, 2, 2).AsType(typ)))
	}
	for _, one := range all {
		x := one.value.(*weft.Array)
		for _, y := range slices.Concat(all, numbers) {
			if typ, _ := weft.ResultType(x, y.value); !typ.IsComplex() {
				continue
			}
			c.add(x.Add(y.value), "%s + %s", one.text, y.text)
			c.add(weft.Sub(y.value, x), "%s - %s", y.text, one.text)
			c.add(x.Mul(y.value), "%s * %s", one.text, y.text)
			c.add(x.Div(y.value), "%s / %s", one.text, y.text)
			c.add(x.Equal(y.value), "%s == %s", one.text, y.text)
			c.add(weft.Where(x, y.value, x), "np.where(%[1]s, %[2]s, %[1]s)", one.text, y.text)
			if other, ok := y.value.(*weft.Array); ok {
				c.add(x.MatMul(other), "%s @ %s", one.text, y.text)
				c.add(x.Pow(other), "%s ** %s", one.text, y.text)
			}
		}
		c.add(x.Real(), "np.real(%s)", one.text)
		c.add(x.Imag(), "np.imag(%s)", one.text)
		c.add(x.AsType(weft.Complex64), "%s.astype(np.complex64)", one.text)
	}
	c.check()
}

// Every result here is exact.
func TestComplexOpsAgreeWithNumPy(t *testing.T) {
	c, rt, nan, inf := newComparison(t), testrt.Open(t), math.NaN(), math.Inf(1)
	for _, typ := range complexTypes {
		name := func(name string, values []complex128, shape ...int) (*weft.Array, string) {
			x := weft.FromSlice(rt, values, shape...).AsType(typ)
			return x, c.name(fmt.Sprint(typ, name), x).text
		}
		x, xs := name("_x", []complex128{1 + 2i, 3 - 1i, 1 - 2i, -1 + 3i, 2 + 1i, 2 + 5i, 1 + 2i, 3 + 4i}, 2, 4)
		odd, odds := name("_odd", []complex128{complex(nan, 2), 2.5 - 3.5i, complex(1, nan), complex(inf, 1), 0, complex(nan, nan), complex(nan, 1), complex(-2, -inf)})
		for text, result := range map[string]*weft.Array{
			"%s.sum(0)": x.Sum(0), "%s.mean(1)": x.Mean(1), "%s.prod(1)": x.Prod(1), "%s.prod()": x.Prod(), "%s.var(0)": x.Var(0).Mul(16).Round().Div(16),
			"%s.cumsum(1)": x.CumSum(1), "%s.cumprod(1)": x.CumProd(1), "np.diff(%s)": x.Diff(1, -1), "%s.conj()": x.Conj(),
			"%s**2": x.Pow(2), "%s**7": x.Pow(7), "np.square(%s)": x.Square(), "np.vecdot(%[1]s, %[1]s[::-1])": x.VecDot(x.Flip(0), -1),
			"np.sort(%s)": x.Sort(-1), "np.sort(%s, 0)[::-1]": x.SortDescending(0), "np.unique(%s)": x.Unique(weft.UniqueConfig{}),
			"np.isin(%[1]s, %[1]s[0])": x.IsIn(x.Slice(weft.At(0))), "np.isin(%[1]s, np.tile(%[1]s[0], 20))": x.IsIn(x.Slice(weft.At(0)).Tile(20)),
			"np.pad(%s, 1, constant_values=2j)": x.Pad(weft.PadConfig{Widths: [][2]int{{1, 1}, {1, 1}}, Value: 2i}),
			"np.isclose(%s, 1+2.000001j)":       x.IsClose(1+2.000001i, weft.CloseConfig{}), "%s[:0].sum(0)": x.Slice(weft.Until(0)).Sum(0), "%s[:0] * 2j": x.Slice(weft.Until(0)).Mul(2i),
			"np.round(%s * 125, -1)": x.Mul(125).RoundTo(-1), "np.eye(2, dtype=%s.dtype)": rt.Eye(typ, 2), "np.arange(3, dtype=%s.dtype)": rt.Arange(typ, 3),
		} {
			c.add(result, text, xs)
		}
		for text, result := range map[string]*weft.Array{
			"np.isnan(%s)": odd.IsNaN(), "np.isinf(%s)": odd.IsInf(), "np.isfinite(%s)": odd.IsFinite(), "%s.astype(bool)": odd.AsType(weft.Bool),
			"np.sort(%s)": odd.Sort(0), "np.argsort(%s, stable=True)": odd.ArgSort(0), "np.round(%s)": odd.Round(), "-%s": odd.Neg(), "%[1]s != %[1]s": odd.NotEqual(odd),
			"np.nan_to_num(%s)": odd.NanToNum(weft.NanToNumConfig{}), "np.nansum(%s[:3])": odd.Slice(weft.Until(3)).NanSum(), "np.nanmean(%s[:3])": odd.Slice(weft.Until(3)).NanMean(),
			"np.nanvar(%s[:3])": odd.Slice(weft.Until(3)).NanVar(), "np.count_nonzero(%s, axis=0)": odd.CountNonzero(), "%s / 0": odd.Div(0), "%s.all()": odd.All(),
			"np.nonzero(%s)[0]": odd.Nonzero(weft.SizeConfig{})[0], "%[1]s[np.isfinite(%[1]s)]": odd.Slice(weft.By(odd.IsFinite())),
		} {
			c.add(result, text, odds)
		}
	}
	c.check()
}

func TestComplexOperandsAreRefusedByName(t *testing.T) {
	rt := testrt.Open(t)
	z, x := weft.FromSlice(rt, []complex64{1i, 2}), wefttest.Vector(rt, 1, 2)
	for name, result := range map[string]*weft.Array{
		"max": z.Max(), "less": x.Less(1i), "floor": z.Floor(), "softmax": z.Softmax(0), "clip": x.Clip(0, 1i), "median": z.Median(), "erf": z.Erf(),
		"remainder": z.Mod(2), "bitcast": z.Bitcast(weft.Float64), "astype": z.AsType(weft.Float32), "set_at": x.SetAt(z), "add_at": x.AddAt(1i, weft.At(0)),
		"full": rt.Full(weft.Float32, 1i), "arange": rt.Arange(weft.Complex64, 3i), "complex": weft.Complex(z, 1), "take": x.Take(z, 0),
		"sum": z.Reduce(weft.ReduceSum, weft.ReduceConfig{DType: weft.Float32}), "min": x.Reduce(weft.ReduceMin, weft.ReduceConfig{DType: weft.Complex64}),
		"grad": wefttest.SlopeOf(func(z *weft.Array) *weft.Array { return z })(z),
	} {
		wefttest.ExpectFailure(t, result, weft.ErrDType, name, "complex")
	}
}

// testPoints has every pair of some special and extreme parts, and then random points of all sizes, near the axes and near the unit circle.
func testPoints(typ weft.DType) (points []complex128) {
	f, _ := weft.FloatInfoOf(typ)
	special := []float64{0, 1, 0.5, 2, 1 - f.Epsilon/2, 1 + f.Epsilon, 1e-10, 1e10, 30, math.Log(f.Max) + 0.2, math.Sqrt(f.Max) * 2, f.Max, f.SmallestNormal, f.SmallestSubnormal, math.Inf(1), math.NaN()}
	for _, x := range special {
		for _, y := range special {
			points = append(points, complex(x, y), complex(-x, y), complex(x, -y), complex(-x, -y))
		}
	}
	r := rand.New(rand.NewPCG(3, 19))
	for range testenv.Scale(500, 20000) {
		spread := wefttest.OneOf(r, 0, 2, 10, math.Log(f.Max)/4)
		part := func() float64 { return r.NormFloat64() * math.Exp(spread*max(min(r.NormFloat64(), 3.5), -3.5)) }
		points = append(points, complex(part(), part()), cmplx.Rect(1+r.NormFloat64()*1e-4, r.Float64()*7))
	}
	return points
}

// NumPy computes the references in long double, with the C library's functions.
func TestComplexFunctionsAgreeWithC(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	for _, typ := range complexTypes {
		z := weft.FromSlice(rt, testPoints(typ)).AsType(typ)
		name := c.name(typ.String(), z).text
		for _, f := range complextest.All {
			c.add(f.Apply(z).AsType(typ), "precise('%s', %s)", f.Name, name)
		}
	}
	for i, want := range c.ask() {
		got := c.results[i]
		typ, _ := weft.ParseDType(got.DType)
		wrong := 0
		for at := 0; at < len(got.Data) && wrong < 8; at += typ.Size() {
			z, g, w := dtype.Read(typ, c.Arrays[got.DType].Data[at:]), dtype.Read(typ, got.Data[at:]), dtype.Read(typ, want.Data[at:])
			if !agree(z.Complex(), g.Complex(), w.Complex(), typ) {
				t.Errorf("%s at %v is %v, want %v", c.Expressions[i], z, g, w)
				wrong++
			}
		}
	}
}

// C lacks these functions, so their special cases are those that the Array API standard lists.
func TestComplexSpecialCasesOfTheStandard(t *testing.T) {
	rt, inf, nan, minusZero := testrt.Open(t), math.Inf(1), math.NaN(), math.Copysign(0, -1)
	for name, cases := range map[string][][4]float64{ // the parts of an argument, and those of its result
		"expm1": {
			{0, 0, 0, 0}, {minusZero, 0, 0, 0}, {1, inf, nan, nan}, {1, nan, nan, nan}, {inf, 0, inf, 0}, {-inf, 2, -1, 0}, {inf, 2, -inf, inf},
			{-inf, inf, -1, 0}, {inf, inf, inf, nan}, {-inf, nan, -1, 0}, {inf, nan, inf, nan}, {nan, 0, nan, 0}, {nan, 2, nan, nan}, {nan, nan, nan, nan},
		},
		"log1p": {
			{-1, 0, -inf, 0}, {1, inf, inf, math.Pi / 2}, {1, nan, nan, nan}, {-inf, 2, inf, math.Pi}, {inf, 2, inf, 0}, {-inf, inf, inf, 3 * math.Pi / 4},
			{inf, inf, inf, math.Pi / 4}, {inf, nan, inf, nan}, {-inf, nan, inf, nan}, {nan, 2, nan, nan}, {nan, inf, inf, nan}, {nan, nan, nan, nan},
		},
		"sign": {{0, 0, 0, 0}, {minusZero, minusZero, 0, 0}, {nan, 0, nan, nan}, {1, nan, nan, nan}, {inf, nan, nan, nan}, {nan, -inf, nan, nan}},
	} {
		f := complextest.All[slices.IndexFunc(complextest.All, func(f complextest.Function) bool { return f.Name == name })]
		for _, typ := range complexTypes {
			for _, c := range cases {
				z, want := complex(c[0], c[1]), complex(c[2], c[3])
				if got := wefttest.Elements[complex128](t, f.Apply(rt.Scalar(typ, z)).AsType(weft.Complex128))[0]; !agree(z, got, want, typ) {
					t.Errorf("%s of %v %v is %v, want %v", name, typ, z, got, want)
				}
			}
		}
	}
}

// agree allows an error of 4 epsilons of the result's magnitude. Infinities and NaNs must be the same, and so must
// the signs of zeros. The standard leaves some signs open if z is not finite, so there only finite parts keep theirs.
func agree(z, got, want complex128, typ weft.DType) bool {
	f, _ := weft.FloatInfoOf(typ)
	finite := func(x float64) float64 {
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return 0
		}
		return math.Abs(x)
	}
	slack := 4*f.Epsilon*math.Hypot(finite(real(want))/2, finite(imag(want))/2)*2 + 2*f.SmallestSubnormal
	open := cmplx.IsInf(z) || cmplx.IsNaN(z)
	same := func(g, w, other float64) bool {
		if open && (math.IsNaN(other) || math.IsNaN(real(z)) || w == 0) {
			g, w = math.Abs(g), math.Abs(w)
		}
		if w == 0 && g == 0 {
			return math.Signbit(g) == math.Signbit(w)
		}
		return g == w || math.Abs(g-w) <= slack || math.IsNaN(g) && math.IsNaN(w)
	}
	return same(real(got), real(want), imag(want)) && same(imag(got), imag(want), real(want))
}

func TestComplexQuotientsAndPowers(t *testing.T) {
	rt, huge := testrt.Open(t), math.MaxFloat64
	x := weft.FromSlice(rt, []complex128{complex(huge, huge), 1e-300 + 1e-300i, 3 + 4i, 1})
	wefttest.Expect(t, x.Div(weft.FromSlice(rt, []complex128{complex(huge, -huge), 1e-300i, 1 + 2i, 1i})), 1i, 1-1i, 2.2-0.4i, -1i)
	bases, exponents := []complex128{1 + 1i, 0, 0, -1, 2i, 1i, 3 - 2i}, []complex128{-8, 0, 2 + 1i, 0.5, 101, 1i, 1.5 - 2i}
	for i, got := range wefttest.Elements[complex128](t, weft.FromSlice(rt, bases).Pow(weft.FromSlice(rt, exponents))) {
		if want := cmplx.Pow(bases[i], exponents[i]); !(cmplx.Abs(got-want) <= 1e-13*cmplx.Abs(want)) {
			t.Errorf("%v to the power %v is %v, want %v", bases[i], exponents[i], got, want)
		}
	}
}
