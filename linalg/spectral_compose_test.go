package linalg_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// These tests put the spectral functions under Grad, VMap, Scan, Split and PMap.

func TestSpectralGradients(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 1))
	for i, c := range spectralCases[:pick(testing.Short(), 1, len(spectralCases))] {
		t.Run(c.python, func(t *testing.T) {
			expectSlopes(t, 1, c.function, c.draw(rt, r, weft.Complex128, 2, 4, 3))
			if i < 4 || testenv.IsLong() {
				expectSlopes(t, testenv.Scale(1, 2), c.function, c.draw(rt, r, weft.Float64, 3, 4))
			}
			if testenv.IsLong() {
				expectSlopes(t, 2, c.function, c.draw(rt, r, weft.Complex128, 3, 3))
				expectSlopes(t, 2, c.function, c.draw(rt, r, weft.Complex128, 5, 2))
				expectSlopes(t, 1, c.function, c.draw(rt, r, weft.Float64, 2, 0, 0))
				expectSlopes(t, 1, c.function, c.draw(rt, r, weft.Float64, 30, 27))
			}
		})
	}
}

func leastSquares(in ...*weft.Array) []*weft.Array {
	x, residuals, _, values := linalg.Lstsq(in[0], in[1])
	return all(x, residuals, values)
}

func TestLstsqGradients(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 2))
	expectSlopes(t, testenv.Scale(1, 2), leastSquares, drawArray(rt, r, weft.Complex128, 4, 3), drawArray(rt, r, weft.Complex128, 4))
	expectSlopes(t, testenv.Scale(1, 2), leastSquares, drawArray(rt, r, weft.Float64, 3, 4), drawArray(rt, r, weft.Float64, 2, 3, 2))
}

func TestNormGradients(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 3))
	for i, c := range normCases[:testenv.Scale(pick(testing.Short(), 1, 3), len(normCases))] {
		f, _ := inOrders(c.orders, c.f)
		for k := range testenv.Scale(1, 2) {
			expectSlopes(t, testenv.Scale(1, 2), f, drawArray(rt, r, pick((i+k)%2 == 1, weft.Complex128, weft.Float64), 3, 2, 3, 3))
		}
	}
}

// A product of two thin factors keeps its rank as they change, so its pseudo-inverse is smooth.
func TestGradientsAtDeficientRank(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 4))
	for _, typ := range []weft.DType{weft.Float64, weft.Complex128}[:testenv.Scale(1, 2)] {
		expectSlopes(t, testenv.Scale(1, 2), func(in ...*weft.Array) []*weft.Array {
			a := in[0].MatMul(in[1])
			x, residuals, _, _ := linalg.Lstsq(a, in[2], linalg.LstsqConfig{RCond: 1e-10})
			return all(linalg.Pinv(a, linalg.RankConfig{RTol: 1e-10}), x, residuals)
		}, drawArray(rt, r, typ, 5, 2), drawArray(rt, r, typ, 2, 4), drawArray(rt, r, typ, 5))

		// The nuclear norm itself has a kink there, as |x| has at 0, so it has a subgradient but no second derivative.
		expectSlopes(t, 1, func(in ...*weft.Array) []*weft.Array {
			return all(linalg.MatrixNorm(in[0].MatMul(in[1]), linalg.NormConfig{Order: linalg.Nuclear}))
		}, drawArray(rt, r, typ, 5, 2), drawArray(rt, r, typ, 2, 4))
	}
}

// The values repeat exactly in the diagonal matrix, and only to within rounding in the others.
func TestGradientsAtRepeatedValues(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 5))
	values := []float64{3, 3, 1, 1, 1}
	projector := func(vectors *weft.Array, from, to int) *weft.Array {
		some := vectors.Slice(weft.Ellipsis(), weft.Range(from, to))
		return some.MatMul(some.MatrixTranspose().Conj())
	}
	for _, typ := range []weft.DType{weft.Float64, weft.Complex128}[:testenv.Scale(1, 2)] {
		hermitian := []matrix{diagonalOf(5, 5, func(i int) complex128 { return complex(values[i], 0) })}
		tall := []matrix{diagonalOf(6, 5, func(i int) complex128 { return complex(values[i], 0) })}
		for range testenv.Scale(8, 200) {
			hermitian, tall = append(hermitian, withEigenvalues(r, typ, values)), append(tall, withSingularValues(r, typ, 6, 5, values))
		}
		expectSlopes(t, 1, func(in ...*weft.Array) []*weft.Array {
			w, v := linalg.Eigh(in[0])
			return all(w.Exp().Sum(-1), projector(v, 0, 3))
		}, upload(rt, typ, hermitian...))
		expectSlopes(t, 1, func(in ...*weft.Array) []*weft.Array {
			u, s, vh := linalg.SVD(in[0], linalg.SVDConfig{Reduced: true})
			return all(s.Log().Sum(-1), projector(u, 0, 2), u.MatMul(vh), linalg.Pinv(in[0]))
		}, upload(rt, typ, tall...))
	}
}

func TestSpectraUnderTransformations(t *testing.T) {
	rt, r := openCPU(t, weft.WithCPUDevices(2)), rand.New(rand.NewPCG(5, 6))
	group, err := rt.Group(rt.Devices()[:2]...)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range spectralCases[:testenv.Scale(pick(testing.Short(), 1, 4), len(spectralCases))] {
		t.Run(c.python, func(t *testing.T) {
			a := c.draw(rt, r, pick(i%2 == 0, weft.Complex128, weft.Float64), 4, 3, 2)
			_, scanned := weft.Scan(func(_, x []*weft.Array) (_, _ []*weft.Array) { return nil, c.function(x...) }, nil, all(a), weft.ScanConfig{})
			closedOver := weft.Compile(rt, func(...*weft.Array) []*weft.Array { return c.f(a) })
			mapped := weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) []*weft.Array { return c.f(in[0]) })
			eager := c.f(a)
			for how, results := range map[string][]*weft.Array{
				"Compile":    wefttest.Call(t, weft.Compile(rt, c.function), a),
				"a constant": wefttest.Call(t, closedOver),
				"VMap":       gradtest.Mapped(c.function, 1)(a.Transpose(1, 0, 2)),
				"Scan":       scanned,
				"Split":      wefttest.Call(t, weft.Split(rt, c.function, weft.SplitConfig{ChunkSize: 2, CheckRows: true}), a),
				"PMap":       wefttest.Call(t, mapped, a.Reshape(2, 2, 3, -1)),
			} {
				for j, want := range eager {
					expectAgree(t, how, results[j].Reshape(want.Shape()...), want, 1e-13)
				}
			}
			if i == 1 || testenv.IsLong() {
				expectSlopes(t, 1, gradtest.Mapped(c.function, 0), a)
			}
		})
	}
}

// Each step replaces the carry by the nearest orthogonal matrix to a sum.
func TestGradientThroughALoopOfSVDs(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 7))
	expectSlopes(t, 1, func(in ...*weft.Array) []*weft.Array {
		final, _ := weft.Scan(func(carry, x []*weft.Array) (next, _ []*weft.Array) {
			u, _, vh := linalg.SVD(carry[0].Add(x[0]))
			return all(u.MatMul(vh)), nil
		}, in[:1], in[1:], weft.ScanConfig{})
		return final
	}, drawArray(rt, r, weft.Float64, 3, 3), drawArray(rt, r, weft.Float64, 4, 3, 3))
}

func TestLstsqUnderVMap(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(5, 8))
	for _, axes := range [][]int{{weft.NoAxis, 0}, {0, weft.NoAxis}} {
		a := drawArray(rt, r, weft.Float64, pick(axes[0] == 0, []int{2, 4, 3}, []int{4, 3})...)
		b := drawArray(rt, r, weft.Float64, pick(axes[1] == 0, []int{2, 4}, []int{4})...)
		want := gradtest.Looped(leastSquares, axes...)(a, b)
		for i, got := range gradtest.Mapped(leastSquares, axes...)(a, b) {
			expectAgree(t, "the mapped solution", got, want[i], 1e-13)
		}
	}
}
