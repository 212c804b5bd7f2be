package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// These tests put the solvers under Grad, VMap, Scan, Split and PMap.

func TestSolverGradients(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(2, 1))
	for _, c := range solverCases[:pick(testing.Short(), 1, len(solverCases))] {
		t.Run(c.python, func(t *testing.T) {
			check := func(order int, typ weft.DType, a, b []int) {
				expectSlopes(t, order, c.function, drawBenign(rt, r, typ, c.definite, a...), drawArray(rt, r, typ, b...))
			}
			check(pick(testing.Short(), 1, 2), weft.Complex128, []int{2, 2}, []int{2})
			check(1, weft.Float64, []int{2, 1, 3, 3}, []int{2, 3, 2})
			check(1, weft.Float64, []int{2, 0, 0}, []int{0})
			if testenv.IsLong() {
				check(3, weft.Float64, []int{4, 4}, []int{4, 2})
				check(2, weft.Complex128, []int{50, 7, 7}, []int{7})
				check(2, weft.Float64, []int{70, 70}, []int{2, 70, 3})
			}
		})
	}
}

// The gradient of a determinant is the matrix of cofactors, even where there is no inverse.
func TestGradientsAtSingularMatrices(t *testing.T) {
	rt := torchtest.Open(t)
	a := weft.FromSlice(rt, []float64{
		1, 2, 3, 2, 4, 6, 1, 0, 1, // the last pivot is 0
		0, 2, 1, 0, 1, 3, 0, 5, 4, // the first one is
		0, 1, 0, 0, 0, 1, 0, 0, 0, // all are, although the rank is 2
		1, 2, 4, 2, 4, 8, 4, 8, 16, // the rank is 1
		0, 0, 0, 0, 0, 0, 0, 0, 0,
	}, 5, 3, 3)
	det := func(in ...*weft.Array) []*weft.Array { return all(linalg.Det(in[0])) }
	expectSlopes(t, 1, det, a)

	// So are the higher derivatives, also where rounding leaves a tiny pivot in place of 0.
	nearly := weft.FromSlice(rt, []float64{.1, .2, .3, .4, .5, .6, .7, .8, .9, .1, .2, .3, .3, .6, .9, .7, 1.4, 2.1}, 2, 3, 3)
	others := weft.Concat(0, a.Slice(weft.Range(0, 2)), a.Slice(weft.Range(3, 5)), nearly)
	expectSlopes(t, pick(testing.Short(), 1, 2), det, others)
	if testenv.IsLong() {
		expectSlopes(t, 2, det, others.Mul(complex(0.6, 0.8)))
		expectSlopes(t, 3, det, a.Slice(weft.Range(0, 2)))
		expectSlopes(t, 2, det, weft.FromSlice(rt, []float64{0, 3}, 2, 1, 1))
	}

	logs := func(a *weft.Array) *weft.Array {
		_, log := linalg.SLogDet(a)
		return log
	}
	if slopes := wefttest.AsDoubles(t, wefttest.SlopeOf(logs)(a)); !math.IsNaN(slopes[0]) {
		t.Errorf("the slope of log 0 is %v, want NaN", slopes[0])
	}
	masked := wefttest.SlopeOf(func(a *weft.Array) *weft.Array { return weft.Where(logs(a).IsFinite(), logs(a), 0) })(a)
	expectAgree(t, "the slope of a logarithm that is not used", masked, rt.Zeros(weft.Float64, 5, 3, 3), 0)
}

func TestSolversUnderVMap(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(2, 2))
	for i, c := range solverCases[:pick(testing.Short(), 1, len(solverCases))] {
		for _, axes := range [][]int{{0, 1}, {weft.NoAxis, 1}, {0, weft.NoAxis}} {
			if axes[0] != 0 && !strings.HasSuffix(c.python, "b)") || axes[1] != 1 && i > 0 {
				continue
			}
			a := drawBenign(rt, r, weft.Float64, c.definite, pick(axes[0] == 0, []int{2, 3, 3}, []int{3, 3})...)
			b := drawArray(rt, r, weft.Float64, pick(axes[1] == 1, []int{3, 2}, []int{3})...)
			mapped := gradtest.Mapped(c.function, axes...)
			want := gradtest.Looped(c.function, axes...)(a, b)
			for j, got := range mapped(a, b) {
				expectAgree(t, fmt.Sprint(c.python, " over axes ", axes), got, want[j], 1e-14)
			}
			expectSlopes(t, 1, mapped, a, b)
		}
	}
}

func TestSolversUnderSplitAndPMap(t *testing.T) {
	rt, r := testrt.Open(t, weft.WithCPUDevices(2), weft.WithDefaultDevice("cpu:0")), rand.New(rand.NewPCG(2, 4))
	group, err := rt.Group(rt.Devices()[:2]...)
	if err != nil {
		t.Fatal(err)
	}
	cases := append(slices.Clone(solverCases), solverCase{"np.linalg.qr(a)", false, func(a, _ *weft.Array) []*weft.Array { return all(linalg.QR(a)) }})
	for i, c := range cases {
		for _, n := range []int{3, 130}[:pick(i == 0 || testenv.IsLong(), 2, 1)] {
			a, b := drawBenign(rt, r, weft.Float64, c.definite, 4, n, n), drawArray(rt, r, weft.Float64, 4, n, 2)
			mapped := weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) []*weft.Array { return c.function(in...) })
			eager := c.f(a, b)
			for how, results := range map[string][]*weft.Array{
				"a constant": wefttest.Call(t, weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return c.f(a, in[0]) }), b),
				"Split":      wefttest.Call(t, weft.Split(rt, c.function, weft.SplitConfig{ChunkSize: 2, CheckRows: true}), a, b),
				"PMap":       wefttest.Call(t, mapped, a.Reshape(2, 2, n, n), b.Reshape(2, 2, n, 2)),
			} {
				for j, want := range eager {
					expectAgree(t, fmt.Sprint(c.python, " of size ", n, " with ", how), results[j].Reshape(want.Shape()...), want, 1e-13)
				}
			}
		}
	}
}

// The blocked algorithms pick rows from under views, which may be a caller's strides or a part of the function.
func TestSolversTakeViews(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(2, 6))
	for _, size := range []problemSize{{3, 52, 2}, {300, 3, 2}, {2, 130, 3}, {200, 52, 1}}[:testenv.Scale(1, 4)] {
		for i, c := range solverCases[:testenv.Scale(1, len(solverCases))] {
			typ := []weft.DType{weft.Float64, weft.Complex128}[i%2]
			a, b := drawBenign(rt, r, typ, c.definite, size.batch, size.n, size.n), drawArray(rt, r, typ, size.batch, size.n, size.sides)
			for how, view := range map[string]func(x *weft.Array) *weft.Array{
				"transposed": func(x *weft.Array) *weft.Array { return x.MatrixTranspose() },
				"flipped":    func(x *weft.Array) *weft.Array { return x.Flip() },
				"batch last": func(x *weft.Array) *weft.Array { return x.SwapAxes(0, 2) },
			} {
				storedA, storedB := view(a).Copy(), view(b).Copy()
				inside := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return c.f(view(in[0]), view(in[1])) })
				strided, traced := c.f(view(storedA), view(storedB)), wefttest.Call(t, inside, storedA, storedB)
				for j, want := range c.f(a, b) {
					expectAgree(t, fmt.Sprint(c.python, size, " with ", how, " arguments"), strided[j], want, 1e-13)
					expectAgree(t, fmt.Sprint(c.python, size, " of ", how, " tracers"), traced[j], want, 1e-13)
				}
			}
		}
	}
}

func TestLargeSolvesInsideScan(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(2, 7))
	for _, size := range []problemSize{{300, 7, 1}, {1, 130, 1}, {200, 52, 1}}[:testenv.Scale(2, 3)] {
		init := all(drawArray(rt, r, weft.Float64, size.batch, size.n, size.sides))
		matrices := all(drawBenign(rt, r, weft.Float64, false, 2, size.batch, size.n, size.n))
		step := func(x, a []*weft.Array) (next, y []*weft.Array) { return all(linalg.Solve(a[0], x[0])), nil }
		got, _ := weft.Scan(step, init, matrices, weft.ScanConfig{})
		want, _ := wefttest.UnrolledScan(step, init, matrices, weft.ScanConfig{})
		expectAgree(t, fmt.Sprint("two solves of ", size), got[0], want[0], 1e-13)
	}
}

// kalmanStep is one step of a filter whose state takes a random walk, and is measured with noise.
func kalmanStep(carry, x []*weft.Array) (next, y []*weft.Array) {
	noise := x[0].Runtime().Eye(x[0].DType(), x[0].Dim(-2))
	predicted := carry[1].Add(noise.Mul(0.1))
	gain := linalg.Solve(predicted.Add(noise), predicted).MatrixTranspose()
	mean := carry[0].Add(gain.MatMul(x[0].Sub(carry[0])))
	return all(mean, predicted.Sub(gain.MatMul(predicted))), all(mean)
}

func TestSolveInsideScan(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(2, 3))
	for _, batch := range []int{1, 500}[:pick(testing.Short(), 1, 2)] {
		args := all(drawArray(rt, r, weft.Float64, batch, 3, 1), drawBenign(rt, r, weft.Float64, true, batch, 3, 3), drawArray(rt, r, weft.Float64, 4, batch, 3, 1))
		filter := func(in ...*weft.Array) []*weft.Array {
			_, means := weft.Scan(kalmanStep, in[:2], in[2:], weft.ScanConfig{})
			return means
		}
		_, want := wefttest.UnrolledScan(kalmanStep, args[:2], args[2:], weft.ScanConfig{})
		expectAgree(t, "the filter", filter(args...)[0], want[0], 1e-14)
		if batch == 1 && !testing.Short() {
			expectSlopes(t, 1, filter, args...)
		}
		if plan := explain(t, filter, args...); strings.HasPrefix(args[0].Device().String(), "cpu") && strings.Contains(plan, "a loop of") {
			t.Errorf("%d filters do not run inside a kernel:\n%s", batch, plan)
		}
	}
}

func TestMatricesAreFactorisedOnce(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(2, 5))
	a, b := drawBenign(rt, r, weft.Float32, false, 5, 5), drawArray(rt, r, weft.Float32, 5, 1)
	kernels := func(f func(a, other, b *weft.Array) *weft.Array) int {
		plan := explain(t, func(in ...*weft.Array) []*weft.Array { return all(f(in[0], in[1], in[2])) }, a, a.Copy(), b)
		return strings.Count(plan, "  fuses ")
	}
	twice := kernels(func(a, other, b *weft.Array) *weft.Array { return linalg.Solve(a, b).Mul(linalg.Det(other)) })
	once := kernels(func(a, _, b *weft.Array) *weft.Array { return linalg.Solve(a, b).Mul(linalg.Det(a)) })
	if once >= twice {
		t.Errorf("one matrix takes %d kernels, and two take %d", once, twice)
	}
	given := kernels(func(a, _, b *weft.Array) *weft.Array { return linalg.Solve(a, linalg.Solve(a, b)) })
	closedOver := kernels(func(_, _, b *weft.Array) *weft.Array { return linalg.Solve(a, linalg.Solve(a, b)) })
	if closedOver >= given {
		t.Errorf("a matrix that is closed over takes %d kernels, and an argument takes %d", closedOver, given)
	}
}

func explain(t *testing.T, f function, args ...*weft.Array) string {
	t.Helper()
	plan, err := weft.Compile(args[0].Runtime(), f).Explain(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}
