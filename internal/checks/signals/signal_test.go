package signals

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func plainConvolve[T int64 | float64 | complex128](x, y []T) []T {
	z := make([]T, len(x)+len(y)-1)
	for i, u := range x {
		for j, v := range y {
			z[i+j] += u * v
		}
	}
	return z
}

func TestConvolutionOfLongIntegersIsExact(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(1, 1))
	draw := func(n int) (x []int64) {
		for range n {
			x = append(x, r.Int64N(1<<40)) // so that the products wrap, and a float would lose digits
		}
		return x
	}
	for _, lengths := range [][2]int{{4099, 33}, {1100, 1100}, {514, 3001}, {1538, 1600}} {
		x, y := draw(lengths[0]), draw(lengths[1])
		n, m := max(len(x), len(y)), min(len(x), len(y))
		full, u, v := plainConvolve(x, y), weft.FromSlice(rt, x), weft.FromSlice(rt, y)
		wefttest.Expect(t, u.Convolve(v, weft.ConvolveFull), full...)
		wefttest.Expect(t, u.Convolve(v, weft.ConvolveSame), full[(m-1)/2:][:n]...)
		wefttest.Expect(t, u.Correlate(v.Flip(), weft.ConvolveValid), full[m-1:n]...)
	}
}

func TestLongConvolutionsOfBoolsAndComplexNumbers(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(1, 1))
	x, y := make([]complex128, 1200), make([]complex128, 1100)
	for i := range x {
		x[i], y[i%len(y)] = complex(float64(r.IntN(9)), float64(r.IntN(9))), complex(float64(r.IntN(9)), -float64(r.IntN(9)))
	}
	u, v := weft.FromSlice(rt, x), weft.FromSlice(rt, y)
	wefttest.Expect(t, u.Correlate(v.Flip().Conj(), weft.ConvolveFull), plainConvolve(x, y)...)
	u, v = u.Equal(8+8i), v.Equal(8-8i)
	wefttest.ExpectSame(t, u.Convolve(v, weft.ConvolveFull), u.AsType(weft.Int32).Convolve(v, weft.ConvolveFull).Greater(0))
}

func TestConvolutionKeepsNaNAndSmallTermsInPlace(t *testing.T) {
	rt := torchtest.Open(t)
	x, y := slices.Repeat([]float64{1}, 1500), slices.Repeat([]float64{1}, 1200)
	x[0], y[0], y[900] = 0x1p-400, 0x1p-400, math.NaN()
	got := wefttest.Elements[float64](t, weft.FromSlice(rt, x).Convolve(weft.FromSlice(rt, y), weft.ConvolveFull))
	for i, want := range plainConvolve(x, y) {
		if got[i] != want && !(math.IsNaN(got[i]) && math.IsNaN(want)) {
			t.Fatalf("element %d is %v, not %v", i, got[i], want)
		}
	}
}

func TestInterpFindsEverySegment(t *testing.T) {
	rt := torchtest.Open(t)
	for _, n := range []int{2, 3, 1000} {
		// Halfway between the squares of k and k+1, the line from k to k+1 is at k + 1/2.
		k := rt.Arange(weft.Float64, n)
		lower := k.Slice(weft.Until(n - 1)).Flip()
		middles := lower.Square().Add(lower).Add(0.5)
		wefttest.ExpectNear(t, "middles", wefttest.AsDoubles(t, middles.Interp(k.Square(), k, weft.InterpConfig{})), wefttest.AsDoubles(t, lower.Add(0.5)), 1e-15)
		wefttest.ExpectSame(t, k.Square().Interp(k.Square(), k, weft.InterpConfig{Left: -1, Right: -1}), k)
	}
}

func TestInterpHasFiniteSlopesAtKnotsJumpsAndInfinities(t *testing.T) {
	rt := testrt.Open(t)
	x, xp, fp := wefttest.Doubles(rt, math.Inf(-1), 0, 1, 3, math.Inf(1)), wefttest.Doubles(rt, 0, 1, 1, 3, 3), wefttest.Doubles(rt, 0, 2, 10, 16, 20)
	slopes := weft.Grad(wefttest.Single(func(in ...*weft.Array) *weft.Array {
		return in[0].Interp(in[1], in[2], weft.InterpConfig{}).Sum()
	}), weft.GradConfig{Args: []int{0, 1, 2}})(x, xp, fp)
	for i, want := range [][]float64{{0, 2, 3, 0, 0}, {-2, 0, -3, 0, 0}, {2, 0, 1, 0, 2}} {
		wefttest.ExpectNear(t, fmt.Sprint("argument ", i), wefttest.AsDoubles(t, slopes[i]), want, 0)
	}
}

func TestCovarianceSurvivesALargeMean(t *testing.T) {
	rt := torchtest.Open(t)
	x := weft.FromSlice(rt, []float32{1, 2, 3, 6, 4, 2}, 2, 3).Add(1e6)
	wefttest.Expect[float32](t, x.Cov(weft.CovConfig{DType: weft.Float32}), 1, -2, -2, 4)
	wefttest.Expect[float64](t, x.CorrCoef(weft.CovConfig{}), 1, -1, -1, 1)
}

func TestSignalsAndProductsUnderVMap(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(2, 2))
	x, y := wefttest.Drawn(rt, r, 4, 6), wefttest.Drawn(rt, r, 4, 3)
	f := func(in ...*weft.Array) []*weft.Array {
		x, y, table := in[0], in[1], in[0].Reshape(2, 3)
		return []*weft.Array{
			x.Convolve(y, weft.ConvolveFull), y.Correlate(x, weft.ConvolveSame),
			x.Interp(y.CumSum(0).Div(2), y, weft.InterpConfig{Left: y.Sum()}), x.Interp(y, y.Square(), weft.InterpConfig{Period: 0.5}),
			table.Cov(weft.CovConfig{AWeights: y}), table.CorrCoef(weft.CovConfig{Y: y}), table.Cross(y, -1), table.Kron(y), x.Outer(y),
		}
	}
	want := gradtest.Looped(f, 0, 0)(x, y)
	for i, got := range gradtest.Mapped(f, 0, 0)(x, y) {
		wefttest.ExpectShape(t, got, want[i].Shape()...)
		wefttest.ExpectNear(t, fmt.Sprint("result ", i), wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want[i]), 1e-13)
	}
}

func TestSignalsAndCovariancesRefuseBadArguments(t *testing.T) {
	rt := testrt.Open(t)
	v, m, z := wefttest.Doubles(rt, 1, 2, 4), rt.Ones(weft.Float64, 2, 3), rt.Ones(weft.Complex64, 3)
	none := weft.InterpConfig{}
	for _, c := range []struct {
		result *weft.Array
		kind   error
		text   string
	}{
		{v.Convolve(m, weft.ConvolveFull), weft.ErrShape, "not of shape (2, 3)"},
		{v.Correlate(v.Slice(weft.Until(0)), weft.ConvolveFull), weft.ErrShape, "some elements"},
		{v.Convolve(v, 3), weft.ErrArgument, "3 is not a ConvolveMode"},
		{v.Convolve(nil, weft.ConvolveFull), weft.ErrArgument, "nil"},
		{m.Interp(v.Flip(), v, none), weft.ErrArgument, "must not decrease"},
		{m.Interp(v.SetAt(math.NaN(), weft.At(1)), v, none), weft.ErrArgument, "or be NaN"},
		{m.Interp(v, m, none), weft.ErrShape, "vectors of one length"},
		{m.Interp(v, v, weft.InterpConfig{Period: 0}), weft.ErrArgument, "period must not be zero"},
		{m.Interp(v, v, weft.InterpConfig{Left: v}), weft.ErrShape, "no axes"},
		{m.Interp(v, v, weft.InterpConfig{Left: []int{1}}), weft.ErrArgument, "not []int"},
		{m.Interp(v, v, weft.InterpConfig{Right: 1i}), weft.ErrDType, "left and right must be real"},
		{z.Interp(v, v, none), weft.ErrDType, "x must be real"},
		{m.ExpandDims(0).Cov(weft.CovConfig{}), weft.ErrShape, "a vector or a matrix"},
		{m.Cov(weft.CovConfig{Y: m.Transpose()}), weft.ErrShape, "3 observations of each variable, but the second has 2"},
		{m.Cov(weft.CovConfig{Correction: 0.5}), weft.ErrArgument, "must be an integer"},
		{m.Cov(weft.CovConfig{FWeights: v.Div(2)}), weft.ErrArgument, "whole numbers"},
		{m.Cov(weft.CovConfig{AWeights: v.Neg()}), weft.ErrArgument, "negative"},
		{m.Cov(weft.CovConfig{AWeights: v.Mul(0)}), weft.ErrArgument, "sum to zero"},
		{m.Cov(weft.CovConfig{AWeights: z}), weft.ErrDType, "weights must be real"},
		{m.CorrCoef(weft.CovConfig{DType: weft.Int32}), weft.ErrDType, "cannot have type int32"},
		{z.Cov(weft.CovConfig{DType: weft.Float64}), weft.ErrDType, "of complex64 cannot have type float64"},
		{m.Cross(m, 0), weft.ErrShape, "axis 0 of shape (2, 3) has 2"},
		{m.Cross(rt.Ones(weft.Float64, 4, 3), -1), weft.ErrShape, "do not broadcast"},
		{v.Trace(0), weft.ErrShape, "(3,)"},
	} {
		wefttest.ExpectFailure(t, c.result, c.kind, c.text)
	}
}
