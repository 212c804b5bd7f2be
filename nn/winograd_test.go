package nn_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/random"
)

var padByOne = nn.ConvConfig{Padding: []int{1, 1}}

// byWinograd compiles f, which convolves with constant filters, and skips the test on a device that has no Winograd's algorithm.
func byWinograd(t *testing.T, rt *weft.Runtime, f func(x *weft.Array) *weft.Array, x *weft.Array) func(*weft.Array) *weft.Array {
	t.Helper()
	text, err := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in[0])} }).Explain(context.Background(), x)
	switch {
	case err != nil:
		t.Fatal(err)
	case !strings.Contains(text, "avx") && !strings.Contains(text, "neon"):
		t.Skip("only generated CPU code uses Winograd's algorithm")
	case !strings.Contains(text, "winograd"):
		t.Fatalf("the convolution does not use Winograd's algorithm:\n%s", text)
	}
	return weft.JIT(rt, f)
}

func greatest(t *testing.T, x *weft.Array) float64 {
	t.Helper()
	v, err := weft.Item[float64](x.Max().AsType(weft.Float64))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// The bounds are those that docs/nn.md gives.
func TestWinogradError(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range []struct{ channels, size int }{{16, 30}, {256, 14}, {128, 6}} {
		normal := random.Normal(random.Key(rt, 1), weft.Float32, 1, c.channels, c.size, c.size)
		filters := random.Normal(random.Key(rt, 2), weft.Float32, 32, c.channels, 3, 3)
		for name, in := range map[string][2]*weft.Array{
			"normal": {normal, filters}, "positive": {normal.Abs().Add(100), filters.Abs()}, "uneven": {normal.Mul(8).Exp(), filters.Mul(4).Exp()},
		} {
			t.Run(fmt.Sprintf("%s/%dx%d", name, c.channels, c.size), func(t *testing.T) {
				x, w := in[0], in[1]
				got := byWinograd(t, rt, func(x *weft.Array) *weft.Array { return nn.Conv2d(x, w, nil, padByOne) }, x)(x)
				want := nn.Conv2d(x.AsType(weft.Float64), w.AsType(weft.Float64), nil, padByOne)
				miss := got.Sub(want).Abs()
				nearby := nn.MaxPool2d(x.Abs().Max(1, weft.KeepDims), nn.PoolConfig{KernelSize: []int{9, 9}, Stride: []int{1, 1}, Padding: []int{4, 4}})
				if worst := greatest(t, miss.Div(nearby).Div(w.Abs().Reshape(32, -1).Sum(1).Reshape(32, 1, 1))); !(worst <= 2e-5) {
					t.Errorf("the error is %g of the greatest input nearby times the filter's absolute sum", worst)
				}
				if worst := greatest(t, miss) / greatest(t, want.Abs()); name == "normal" && !(worst <= 5e-6) {
					t.Errorf("the error is %g of the greatest result", worst)
				}
			})
		}
	}
}

func TestWinogradKeepsInfinitiesAndNaNInTheirWindows(t *testing.T) {
	rt := testrt.Open(t)
	clean := random.Normal(random.Key(rt, 1), weft.Float32, 1, 32, 14, 14)
	w := random.Uniform(random.Key(rt, 2), weft.Float32, 0.01, 0.02, 32, 32, 3, 3)
	layer := func(x *weft.Array) *weft.Array { return nn.Conv2d(x, w, nil, padByOne).Maximum(0).Add(clean) }
	compiled := byWinograd(t, rt, layer, clean)
	for _, special := range []float64{math.Inf(1), math.Inf(-1), math.NaN(), 3e38, 1} { // 3e38 overflows in the transforms alone
		for _, at := range []int{0, 5*14 + 6, 32*14*14 - 1} {
			x := weft.Where(rt.Arange(weft.Int32, clean.Size()).Reshape(clean.Shape()...).Equal(at), special, clean)
			got, want := compiled(x), layer(x)
			near := got.Sub(want).Abs().LessEqual(want.Abs().Add(1).Mul(1e-4)).And(want.IsFinite())
			if greatest(t, near.Or(got.Equal(want)).Or(got.IsNaN().And(want.IsNaN())).Not()) != 0 {
				t.Errorf("with %v at element %d, the results differ from the plain sums", special, at)
			}
		}
	}
}

// The short axis of the filters comes after the one that is cut into panels.
func TestWinogradWithTwoAxesOfFilters(t *testing.T) {
	rt := testrt.Open(t)
	x, w := random.Normal(random.Key(rt, 1), weft.Float32, 1, 24, 18, 18), random.Normal(random.Key(rt, 2), weft.Float32, 384, 24, 3, 3, 3)
	layer := func(x *weft.Array) *weft.Array {
		return weft.Einsum("nchwij,ocijp->nohwp", x.SlidingWindow([]int{3, 3}, 2, 3), w)
	}
	if worst := greatest(t, byWinograd(t, rt, layer, x)(x).Sub(layer(x)).Abs()); !(worst < 1e-3) {
		t.Errorf("the results differ from the plain sums by %g", worst)
	}
}
