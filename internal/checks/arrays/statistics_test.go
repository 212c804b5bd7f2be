package arrays

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// statistic is a function of an array x of shape (3, 4, 5), with its spelling in NumPy.
type statistic struct {
	numpy string
	f     func(x *weft.Array) *weft.Array
}

func over(axes ...int) weft.ReduceConfig { return weft.ReduceConfig{Axes: axes} }

func keeping(axes ...int) weft.ReduceConfig { return weft.ReduceConfig{Axes: axes, KeepDims: true} }

func firstRow(x *weft.Array) *weft.Array { return x.Slice(weft.At(0), weft.At(0)) }

// nanStatistics leave out or replace NaN, so they also have a gradient where x has some.
var nanStatistics = []statistic{
	{"np.nansum(x)", func(x *weft.Array) *weft.Array { return x.NanSum() }},
	{"np.nansum(x, (0, 2))", func(x *weft.Array) *weft.Array { return x.NanSum(0, 2) }},
	{"np.nanprod(x, 0)", func(x *weft.Array) *weft.Array { return x.NanProd(0) }},
	{"np.nanmean(x, -1)", func(x *weft.Array) *weft.Array { return x.NanMean(-1) }},
	{"np.nanmax(x, 1)", func(x *weft.Array) *weft.Array { return x.NanMax(1) }},
	{"np.nanmin(x, 2, keepdims=True)", func(x *weft.Array) *weft.Array { return x.Reduce(weft.ReduceNanMin, keeping(2)) }},
	{"np.nanmin(x)", func(x *weft.Array) *weft.Array { return x.NanMin() }},
	{"np.nanvar(x, 2)", func(x *weft.Array) *weft.Array { return x.NanVar(2) }},
	{"np.nanstd(x, (0, 1))", func(x *weft.Array) *weft.Array { return x.NanStd(0, 1) }},
	{"np.nanstd(x, ddof=1)", func(x *weft.Array) *weft.Array { return x.Reduce(weft.ReduceNanStd, weft.ReduceConfig{Correction: 1}) }},
	{"np.nan_to_num(x, nan=3, posinf=7)", func(x *weft.Array) *weft.Array { return x.NanToNum(weft.NanToNumConfig{NaN: 3, PosInf: 7}) }},
	{"np.fmin(x, x[::-1])", func(x *weft.Array) *weft.Array { return x.FMin(x.Flip(0)) }},
	{"np.fmax(x, 2)", func(x *weft.Array) *weft.Array { return x.FMax(2) }},
}

var otherStatistics = []statistic{
	{"np.median(x)", func(x *weft.Array) *weft.Array { return x.Median() }},
	{"np.median(x, -1)", func(x *weft.Array) *weft.Array { return x.Median(-1) }},
	{"np.median(x, (2, 0), keepdims=True)", func(x *weft.Array) *weft.Array { return x.Reduce(weft.ReduceMedian, keeping(2, 0)) }},
	{"np.quantile(x, 0.3)", func(x *weft.Array) *weft.Array { return x.Quantile(0.3) }},
	{"np.quantile(x, 0.9, 1)", func(x *weft.Array) *weft.Array { return x.Quantile(0.9, 1) }},
	// NumPy takes a list of quantiles as float64, where in Go they are weak.
	{"np.stack([np.quantile(x, q, 2, keepdims=True) for q in (0., 0.4, 1.)])", func(x *weft.Array) *weft.Array {
		return x.Quantiles([]float64{0, 0.4, 1}, keeping(2))
	}},
	{"np.average(x, weights=abs(x[::-1]))", func(x *weft.Array) *weft.Array { return x.Average(x.Flip(0).Abs(), over()) }},
	{"np.average(x, 2, abs(x[0, 0]), keepdims=True)", func(x *weft.Array) *weft.Array { return x.Average(firstRow(x).Abs(), keeping(2)) }},
	{"np.linalg.norm(x)", func(x *weft.Array) *weft.Array { return x.Norm() }},
	{"np.linalg.norm(x, axis=(0, 2))", func(x *weft.Array) *weft.Array { return x.Norm(0, 2) }},
	{"np.linalg.norm(x, 0, 1)", func(x *weft.Array) *weft.Array { return x.VectorNorm(0, over(1)) }},
	{"np.linalg.norm(x, 1, 1)", func(x *weft.Array) *weft.Array { return x.VectorNorm(1, over(1)) }},
	{"np.linalg.norm(x, 2.5, 0, True)", func(x *weft.Array) *weft.Array { return x.VectorNorm(2.5, keeping(0)) }},
	{"np.linalg.norm(x, np.inf, 2)", func(x *weft.Array) *weft.Array { return x.VectorNorm(math.Inf(1), over(2)) }},
	{"np.linalg.norm(x, -np.inf, 2)", func(x *weft.Array) *weft.Array { return x.VectorNorm(math.Inf(-1), over(2)) }},
	{"np.linalg.norm(x, 1, (2, 0))", func(x *weft.Array) *weft.Array { return x.MatrixNorm(1, over(2, 0)) }},
	{"np.linalg.norm(x[0], -np.inf)", func(x *weft.Array) *weft.Array { return x.Slice(weft.At(0)).MatrixNorm(math.Inf(-1), over()) }},
	{"np.diag(x[0, 0], -2)", func(x *weft.Array) *weft.Array { return firstRow(x).Diag(-2) }},
	{"np.diag(x[0], 1)", func(x *weft.Array) *weft.Array { return x.Slice(weft.At(0)).Diag(1) }},
	{"np.round(x, 1)", func(x *weft.Array) *weft.Array { return x.RoundTo(1) }},
	{"np.round(x + 20, -1)", func(x *weft.Array) *weft.Array { return x.Add(20).RoundTo(-1) }},
}

// sample returns distinct values of shape (3, 4, 5) whose magnitudes are from 1 to 9.
func sample(rt *weft.Runtime) *weft.Array {
	r, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 60)
	for i := range values {
		values[i] = (1 + 8*r.Float64()) * wefttest.OneOf(r, -1.0, 1.0)
	}
	return weft.FromSlice(rt, values, 3, 4, 5)
}

// withNaN puts NaN at a few places, which never fill a row.
func withNaN(x *weft.Array) *weft.Array {
	return x.SetAt(math.NaN(), weft.At(0), weft.At(1), weft.Range(1, 3)).SetAt(math.NaN(), weft.At(1), weft.At(3), weft.At(0))
}

// bothWays returns f(x), computed eagerly and by a compiled function.
func bothWays(f func(*weft.Array) *weft.Array, x *weft.Array) []*weft.Array {
	return []*weft.Array{f(x), weft.JIT(x.Runtime(), f)(x)}
}

// NumPy sums in another order, so float64 results are compared after rounding to
// float32. Of narrower floats only the type and shape are; package lang's tests have their values.
func TestStatisticsAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	x := sample(rt)
	for name, x := range map[string]*weft.Array{
		"plain": x, "gaps": withNaN(x), "nanRow": x.SetAt(math.NaN(), weft.At(2), weft.At(2)),
		"int16": x.AsType(weft.Int16), "uint8": x.Abs().AsType(weft.Uint8),
		"float32": x.AsType(weft.Float32), "float16": x.AsType(weft.Float16),
	} {
		c.name(name, x)
		for _, s := range slices.Concat(nanStatistics, otherStatistics) {
			text := fmt.Sprintf("(lambda x: %s)(%s)", s.numpy, name)
			for _, got := range bothWays(s.f, x) {
				c.add(rt.Zeros(got.DType(), got.Shape()...), "np.zeros_like(%s)", text)
				if !strings.HasPrefix(name, "float") {
					c.add(got.AsType(weft.Float32), "np.float32(%s)", text)
				}
			}
		}
	}
	c.check()
}

func TestEdgeValuesAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	loose := c.name("loose", weft.FromSlice(rt, []float32{0.75})).value
	for _, typ := range numpyTypes {
		x := edges(rt, typ)
		c.name(typ.String(), x)
		column := func(x *weft.Array) *weft.Array { return x.ExpandDims(1) }
		for _, s := range []statistic{
			{"np.nan_to_num(x)", func(x *weft.Array) *weft.Array { return x.NanToNum(weft.NanToNumConfig{}) }},
			{"np.nan_to_num(x, neginf=loose)", func(x *weft.Array) *weft.Array { return x.NanToNum(weft.NanToNumConfig{NegInf: loose}) }},
			{"np.fmax(x[:, None], x)", func(x *weft.Array) *weft.Array { return column(x).FMax(x) }},
			{"np.isclose(x[:, None], x)", func(x *weft.Array) *weft.Array { return column(x).IsClose(x, weft.CloseConfig{}) }},
			{"np.isclose(x, 1.000001)", func(x *weft.Array) *weft.Array { return x.IsClose(1.000001, weft.CloseConfig{}) }},
			{"np.isclose(x, 1.000001, 0, 0)", func(x *weft.Array) *weft.Array { return x.IsClose(1.000001, weft.CloseConfig{RTol: 0, ATol: 0}) }},
			{"np.isclose(x[:, None], x, 0.5, loose, True)", func(x *weft.Array) *weft.Array {
				return column(x).IsClose(x, weft.CloseConfig{RTol: 0.5, ATol: loose, EqualNaN: true})
			}},
			{"np.allclose(x, x)", func(x *weft.Array) *weft.Array { return x.AllClose(x, weft.CloseConfig{}) }},
			{"np.allclose(x, x, equal_nan=True)", func(x *weft.Array) *weft.Array { return x.AllClose(x, weft.CloseConfig{EqualNaN: true}) }},
			{"np.nansum(x[:0])", func(x *weft.Array) *weft.Array { return x.Slice(weft.Until(0)).NanSum() }},
			{"np.nanmean(x[:0])", func(x *weft.Array) *weft.Array { return x.Slice(weft.Until(0)).NanMean() }},
			{"np.nanmax(x[:0])", func(x *weft.Array) *weft.Array { return x.Slice(weft.Until(0)).NanMax() }},
			{"np.linalg.norm(x[:0])", func(x *weft.Array) *weft.Array { return x.Slice(weft.Until(0)).Norm() }},
			{"np.nanmean(x[:2], dtype='f4')", func(x *weft.Array) *weft.Array {
				return x.Slice(weft.Until(2)).Reduce(weft.ReduceNanMean, weft.ReduceConfig{DType: weft.Float32})
			}},
		} {
			for _, got := range bothWays(s.f, x) {
				c.add(got, "(lambda x: %s)(%v)", s.numpy, typ)
			}
		}
	}
	c.check()
}

// The reference is central differences of NumPy's function, of whose results the loss is the sum of squares.
func TestGradientsOfStatisticsAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	const slopes = "np.array([(loss(%[1]s + h) - loss(%[1]s - h)) / 2e-6 for h in 1e-6 * np.eye(60).reshape(60, 3, 4, 5)])"
	compare := func(x term, all []statistic) {
		for i, s := range all {
			slope := wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return s.f(x).NanToNum(weft.NanToNumConfig{}).Square() })
			want := fmt.Sprintf("(lambda loss: "+slopes+")(lambda x: np.nansum(np.square(%[2]s)))", x.text, s.numpy)
			for way, got := range bothWays(slope, x.value.(*weft.Array)) {
				name := c.name(fmt.Sprint("gradient_", x.text, i, "_", way), got.Reshape(-1)).text
				c.add(rt.Ones(weft.Bool, 60), "(lambda g, want: abs(g - want) <= 1e-6 * abs(want).max() + 1e-9)(%s, %s)", name, want)
			}
		}
	}
	compare(c.name("plain", sample(rt)), otherStatistics)
	compare(c.name("gaps", withNaN(sample(rt))), nanStatistics)
	c.check()
}

func TestStatisticsRefuseBadArguments(t *testing.T) {
	rt := testrt.Open(t)
	x, empty, whole := sample(rt), rt.Zeros(weft.Float32, 2, 0), weft.ReduceConfig{DType: weft.Int32}
	for _, c := range []struct {
		result *weft.Array
		kind   error
		text   string
	}{
		{empty.Median(1), weft.ErrShape, "median: shape (2, 0) has no elements"},
		{x.Median(3), weft.ErrShape, "axis 3 is out of range"},
		{x.Reduce(weft.ReduceMedian, whole), weft.ErrDType, "floating-point"},
		{x.Reduce(weft.ReduceNanMax, whole), weft.ErrDType, "floating-point"},
		{x.Reduce(weft.ReduceNanSum, weft.ReduceConfig{Correction: 1}), weft.ErrArgument, "takes a correction"},
		{x.NanVar(1, -2), weft.ErrShape, "given twice"},
		{x.Quantile(1.5), weft.ErrArgument, "from 0 to 1, not 1.5"},
		{x.Quantile(math.NaN()), weft.ErrArgument, "from 0 to 1, not NaN"},
		{x.Quantiles(nil, over()), weft.ErrArgument, "no quantile"},
		{x.Average(firstRow(x), over(0)), weft.ErrShape, "not shape (5,)"},
		{x.Average(nil, over()), weft.ErrArgument, "nil"},
		{x.VectorNorm(2, weft.ReduceConfig{Correction: 1}), weft.ErrArgument, "takes a correction"},
		{empty.VectorNorm(math.Inf(-1), over()), weft.ErrShape, "no elements"},
		{x.MatrixNorm(1, over()), weft.ErrShape, "two axes, not 3"},
		{x.MatrixNorm(2, over(0, 1)), weft.ErrUnsupported, "singular values"},
		{x.Diag(0), weft.ErrShape, "a vector or a matrix"},
		{firstRow(x).Diag(math.MinInt), weft.ErrOutOfMemory, "diag"},
		{x.IsClose(empty, weft.CloseConfig{}), weft.ErrShape, "isclose"},
		{x.AllClose(x, weft.CloseConfig{RTol: "tight"}), weft.ErrArgument, "an array or a number, not string"},
		{x.NanToNum(weft.NanToNumConfig{NaN: empty}), weft.ErrShape, "nan_to_num"},
	} {
		wefttest.ExpectFailure(t, c.result, c.kind, c.text)
	}
}

// Every method that reduces a variadic list of axes must take KeepDims, and every other must refuse it.
func TestKeepDims(t *testing.T) {
	x := wefttest.Counting(testrt.Open(t), 3, 3, 2)
	methods := map[string]func(...int) *weft.Array{"Quantile": func(axes ...int) *weft.Array { return x.Quantile(0.3, axes...) }}
	for method, value := range reflect.ValueOf(x).Methods() {
		if f, ok := value.Interface().(func(...int) *weft.Array); ok {
			methods[method.Name] = f
		}
	}
	for name, f := range methods {
		if whole := f(); whole.Err() != nil || whole.Rank() > 0 {
			if f(weft.KeepDims).Err() == nil {
				t.Errorf("%s takes KeepDims", name)
			}
			continue
		}
		t.Run(name, func(t *testing.T) {
			axes := []int{-1, weft.KeepDims, 0}
			wefttest.ExpectSame(t, f(1, weft.KeepDims), f(1).ExpandDims(1))
			wefttest.ExpectSame(t, f(axes...), f(-1, 0).ExpandDims(0, 2))
			wefttest.ExpectSame(t, f(weft.KeepDims), f().Reshape(1, 1, 1))
			if axes[1] != weft.KeepDims {
				t.Error("the caller's axes were changed")
			}
		})
	}
	wefttest.ExpectFailure(t, x.Softmax(1, weft.KeepDims), weft.ErrShape, "KeepDims is not an axis")
}
