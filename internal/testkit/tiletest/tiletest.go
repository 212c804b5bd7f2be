// Package tiletest checks, on any device, the products that are reduced a tile at a time: attention
// as users spell it out, its gradient, and the best match in a table. It compares each compiled program
// with the same ops run one at a time on a CPU, and checks that its plan stores no scores.
//
// It may import package weft and wefttest.
package tiletest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Suite is the tests for one device.
type Suite struct {
	Runtime *weft.Runtime
	// Scores is the least number of scores from which the device takes them in tiles, whatever is computed of them.
	Scores int
	// Sign is what Explain says of such work.
	Sign string
}

type function = func(in ...*weft.Array) []*weft.Array

// draw returns numbers between -1 and 1.
func draw(rt *weft.Runtime, r *rand.Rand, t weft.DType, shape ...int) *weft.Array {
	return wefttest.Drawn(rt, r, shape...).Sub(0.55).Div(0.35).AsType(t)
}

// host returns the runtime on which arguments are drawn, and the known results are computed.
func (s Suite) host(t *testing.T) *weft.Runtime {
	cpu, err := s.Runtime.Device("cpu")
	if err != nil {
		t.Fatal(err)
	}
	return s.Runtime.On(cpu)
}

// expect compiles f for the device, and compares its first results with some that are known.
func (s Suite) expect(t *testing.T, what string, f function, args, want []*weft.Array, tolerance float64) {
	t.Helper()
	args = slices.Clone(args)
	for i, x := range args {
		args[i] = x.To(s.Runtime.DefaultDevice())
	}
	p := weft.Compile(s.Runtime, func(in ...*weft.Array) []*weft.Array { return f(in...)[:len(want)] })
	if plan, err := p.Explain(t.Context(), args...); err != nil || !strings.Contains(plan, s.Sign) {
		t.Fatalf("%s: the plan has no tiles: %v\n%s", what, err, plan)
	}
	for i, got := range wefttest.Call(t, p, args...) {
		wefttest.ExpectShape(t, got, want[i].Shape()...)
		wefttest.ExpectNear(t, fmt.Sprint(what, ": result ", i), wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want[i]), tolerance)
	}
}

// Attention runs the cases from first up to end, of seeded shapes and spellings.
func (s Suite) Attention(t *testing.T, typ weft.DType, first, end int) {
	for n := first; n < end; n++ {
		r := rand.New(rand.NewPCG(uint64(n), 1))
		a := drawAttention(s.host(t), r, n, s.Scores)
		args := a.arguments(r, typ)
		s.expect(t, a.String(), a.compute, args, a.compute(args...)[:1], tolerance(typ))
	}
}

func tolerance(t weft.DType) float64 {
	return map[weft.DType]float64{weft.BFloat16: 3e-2, weft.Float32: 2e-5, weft.Float64: 1e-12}[t]
}

// Gradients is Attention for the gradients of queries, keys and values. It compares
// them with those of a program that returns its scores, and so has to store them.
func (s Suite) Gradients(t *testing.T, first, end int) {
	for n := first; n < end; n++ {
		r := rand.New(rand.NewPCG(uint64(n), 2))
		a := drawAttention(s.host(t), r, n, s.Scores)
		for a.queries < 17 || a.batch*a.heads*a.group*a.queries < 170 { // fewer rows are a single band
			a = drawAttention(s.host(t), r, n, s.Scores)
		}
		args := a.arguments(r, weft.Float32)
		both := func(in ...*weft.Array) []*weft.Array {
			outs, grads := weft.ValueAndGrad(func(in ...*weft.Array) []*weft.Array {
				results := a.compute(in...)
				return []*weft.Array{results[0].Add(1).Sin().Sum(), results[1]}
			}, weft.GradConfig{Args: []int{0, 1, 2}})(in...)
			return append(grads, outs[1])
		}
		s.expect(t, a.String(), both, args, both(args...)[:3], 1e-4)
	}
}

// NonFinite puts NaN and infinities among the scores and the values, and masks whole rows.
func (s Suite) NonFinite(t *testing.T) {
	const queries = 70
	rt, r, keys := s.host(t), rand.New(rand.NewPCG(3, 3)), s.Scores/queries+200
	key, query := rt.Arange(weft.Int32, keys), rt.Arange(weft.Int32, queries).Reshape(-1, 1)
	bias := draw(rt, r, weft.Float32, queries, keys)
	for row, x := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32, -math.MaxFloat32, 200} {
		for i, where := range []*weft.Array{key.Equal(0), key.Equal(keys - 1), key.Less(keys / 2), key.GreaterEqual(0)} {
			bias = weft.Where(query.Equal(2+4*row+i).LogicalAnd(where), x, bias)
		}
	}
	v := draw(rt, r, weft.Float32, keys, 3)
	v = weft.Where(key.Reshape(-1, 1).Equal(0).LogicalAnd(rt.Arange(weft.Int32, 3).Equal(2)), math.NaN(), v)
	args := []*weft.Array{draw(rt, r, weft.Float32, queries, 4), draw(rt, r, weft.Float32, 4, keys), v, bias}
	scores := func(in []*weft.Array) *weft.Array { // the first two queries see nothing
		rt := in[0].Runtime()
		seen := rt.Arange(weft.Int32, keys).Less(rt.Arange(weft.Int32, queries).Sub(1).Mul(keys).Reshape(-1, 1))
		return weft.Where(seen, in[0].MatMul(in[1]).Add(in[3]), math.Inf(-1))
	}
	for name, f := range map[string]function{
		"attention": func(in ...*weft.Array) []*weft.Array { return []*weft.Array{scores(in).Softmax(1).MatMul(in[2])} },
		"zeros for NaN": func(in ...*weft.Array) []*weft.Array {
			p := scores(in).Softmax(1)
			return []*weft.Array{weft.Where(p.IsNaN(), 0, p).MatMul(in[2].Slice(weft.All(), weft.Range(0, 2)))}
		},
		"reductions": func(in ...*weft.Array) []*weft.Array {
			x := scores(in)
			return []*weft.Array{x.LogSumExp(1), x.Max(1), x.ArgMax(1), x.Sub(x.Max(1, weft.KeepDims)).Exp().Sum(1)}
		},
	} {
		s.expect(t, name, f, args, f(args...), 2e-5)
	}
}

// Lengths has a cache that is filled to several lengths, and ends in NaN. A device that reads the end multiplies that by 0, and gets NaN.
func (s Suite) Lengths(t *testing.T) {
	const heads, features = 4, 2
	rt, r, capacity := s.host(t), rand.New(rand.NewPCG(5, 5)), max(s.Scores/16, 1024)
	q, k, v := draw(rt, r, weft.Float32, heads, 1, features), draw(rt, r, weft.Float32, heads, features, capacity), draw(rt, r, weft.Float32, heads, capacity, 1)
	spoilt := weft.Where(rt.Arange(weft.Int32, capacity).Reshape(-1, 1).Equal(capacity-100), math.NaN(), v)
	f := wefttest.Single(func(in ...*weft.Array) *weft.Array {
		isFilled := in[0].Runtime().Arange(weft.Int32, capacity).Less(in[3])
		return weft.Where(isFilled, in[0].MatMul(in[1]), math.Inf(-1)).Softmax(-1).MatMul(in[2])
	})
	for _, n := range []int{0, 1, capacity/2 + 1} {
		length := rt.Full(weft.Int32, n).Copy()
		s.expect(t, fmt.Sprint("length ", n), f, []*weft.Array{q, k, spoilt, length}, f(q, k, v, length), 2e-5)
	}
}

// Matches reduces the products of some queries with a table. They are small integers, so that ties are common and sums are exact.
func (s Suite) Matches(t *testing.T, first, end int) {
	reductions := []func(scores, q, table *weft.Array) []*weft.Array{
		func(x, _, _ *weft.Array) []*weft.Array { return []*weft.Array{x.ArgMax(1)} },
		func(x, _, _ *weft.Array) []*weft.Array { return []*weft.Array{x.Max(1), x.ArgMax(1), x.Min(1)} },
		func(x, q, table *weft.Array) []*weft.Array { // the nearest neighbour
			distance := q.Square().Sum(1, weft.KeepDims).Sub(x.Mul(2)).Add(table.Square().Sum(1))
			return []*weft.Array{distance.ArgMin(1), distance.Min(1).Sqrt()}
		},
		func(x, _, _ *weft.Array) []*weft.Array { return []*weft.Array{x.Greater(3).Sum(1), x.Equal(17).Any(1)} },
		func(x, _, _ *weft.Array) []*weft.Array { return []*weft.Array{x.MatrixTranspose().Abs().Mean(0)} },
		func(x, _, _ *weft.Array) []*weft.Array { return []*weft.Array{x.LogSumExp(1)} },
		func(x, _, _ *weft.Array) []*weft.Array {
			return []*weft.Array{x.ArgMax(), x.Mod(3).Sum(), x.Abs().Mean()}
		},
	}
	for n := first; n < end; n++ {
		r := rand.New(rand.NewPCG(uint64(n), 4))
		queries, features := wefttest.OneOf(r, 2, 9, 64, 100, 333), 2+r.IntN(12)
		rows, typ := s.Scores/queries+200+r.IntN(200), wefttest.OneOf(r, weft.Float32, weft.Float32, weft.Int32)
		integers := func(shape ...int) *weft.Array {
			return draw(s.host(t), r, weft.Float32, shape...).Mul(3).Round().AsType(typ)
		}
		args := []*weft.Array{integers(queries, features), integers(rows, features)}
		if r.IntN(2) == 0 {
			args[1] = integers(features, rows).MatrixTranspose()
		}
		f := func(in ...*weft.Array) []*weft.Array {
			return reductions[n%len(reductions)](in[0].MatMul(in[1].MatrixTranspose()).AsType(weft.Float32), in[0].AsType(weft.Float32), in[1].AsType(weft.Float32))
		}
		s.expect(t, fmt.Sprintf("case %d, %v(%d, %d) and %d rows", n, typ, queries, features, rows), f, args, f(args...), 1e-6)
	}
}
