package tiles

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

type function = func(in ...*weft.Array) *weft.Array

func causal(in ...*weft.Array) *weft.Array {
	return nn.ScaledDotProductAttention(in[0], in[1], in[2], nn.AttentionConfig{Causal: true})
}

func spelledOut(in ...*weft.Array) *weft.Array {
	return in[0].MatMul(in[1].MatrixTranspose()).Softmax(-1).MatMul(in[2])
}

func byHand(in ...*weft.Array) *weft.Array {
	return wefttest.Softmax(in[0].MatMul(in[1].MatrixTranspose())).MatMul(in[2])
}

func unshifted(in ...*weft.Array) *weft.Array {
	e := in[0].MatMul(in[1].MatrixTranspose()).Exp()
	return e.Div(e.Sum(-1, weft.KeepDims)).MatMul(in[2])
}

// layers applies f to its own result in a loop.
func layers(f function) function {
	return func(in ...*weft.Array) *weft.Array {
		final, _ := weft.Scan(func(x, _ []*weft.Array) (next, y []*weft.Array) { return []*weft.Array{f(x[0], in[1], in[2])}, nil },
			in[:1], nil, weft.ScanConfig{Length: 2})
		return final[0]
	}
}

func gradients(f function) func(...*weft.Array) []*weft.Array {
	return weft.Grad(wefttest.Single(func(in ...*weft.Array) *weft.Array { return f(in...).Square().Sum() }), weft.GradConfig{Args: []int{0, 1, 2}})
}

func explain(t *testing.T, rt *weft.Runtime, f func(...*weft.Array) []*weft.Array, args ...*weft.Array) string {
	t.Helper()
	plan, err := weft.Compile(rt, f).Explain(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// TestMemoryIsLinear plans for 2^16 positions, whose scores would take 16 GiB, on a CPU and on a device without tilings.
func TestMemoryIsLinear(t *testing.T) {
	cpu := open(t)
	for _, rt := range []*weft.Runtime{cpu, testrt.On(t, cpu, testdevice.New(testdevice.Config{}))} {
		args := []*weft.Array{rt.Ones(weft.Float32, 1<<16, 8).Copy(), rt.Ones(weft.Float32, 1<<16, 8).Copy(), rt.Ones(weft.Float32, 1<<16, 8).Copy()}
		for name, f := range map[string]func(...*weft.Array) []*weft.Array{
			"attention": wefttest.Single(causal), "its gradient": gradients(causal),
			"spelled out": wefttest.Single(spelledOut), "the gradient of that": gradients(spelledOut),
			"the gradient through a maximum": gradients(byHand), "no maximum": wefttest.Single(unshifted),
			"the gradient of layers in a loop": gradients(layers(causal)),
			"best match":                       wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].MatMul(in[1].MatrixTranspose()).ArgMax(1) }),
		} {
			plan := explain(t, rt, f, args...)
			var size float64
			var unit string
			_, figure, _ := strings.Cut(plan, "memory planned:")
			if _, err := fmt.Sscan(figure, &size, &unit); err != nil || unit != "KiB" && (unit != "MiB" || size > 200) {
				t.Errorf("%s takes too much memory:\n%s", name, plan)
			}
		}
	}
}

func TestAttentionIsOneKernelWithItsNeighbours(t *testing.T) {
	rt := open(t)
	x := func() *weft.Array { return rt.Ones(weft.BFloat16, 2, 300, 4, 16).Copy() }
	plan := explain(t, rt, wefttest.Single(func(in ...*weft.Array) *weft.Array {
		y := causal(in[0].Mul(3).SwapAxes(1, 2), in[1].SwapAxes(1, 2), in[2].SwapAxes(1, 2))
		return y.SwapAxes(1, 2).Tanh().Add(in[3]).Reshape(2, 300, 64)
	}), x(), x(), x(), x())
	if !strings.HasPrefix(plan, "1 kernel") || !strings.Contains(plan, "intermediates 0 B") || !strings.Contains(plan, "skipping masked tiles") {
		t.Error(plan)
	}
}

// TestHiddenTilesAreSkipped puts NaN in the last value. Every query that does not skip its tile multiplies that by 0, and gets NaN.
func TestHiddenTilesAreSkipped(t *testing.T) {
	const n = 1000
	rt, r := open(t), rand.New(rand.NewPCG(1, 1))
	q, k := wefttest.Drawn(rt, r, n, 4), wefttest.Drawn(rt, r, n, 4)
	v := weft.Where(rt.Arange(weft.Int32, n).Reshape(n, 1).Equal(n-1), math.NaN(), wefttest.Drawn(rt, r, n, 1))
	triangle, positions := rt.Ones(weft.Bool, n, n).Tril(0), rt.Arange(weft.Int64, n)
	added := func(hidden float64) func(s, _, _, _ *weft.Array) *weft.Array {
		mask := weft.Where(triangle, rt.Zeros(weft.Float64), hidden)
		return func(s, _, _, _ *weft.Array) *weft.Array { return s.Add(mask) }
	}
	for name, mask := range map[string]func(scores, query, key, length *weft.Array) *weft.Array{
		"causal": func(s, query, key, _ *weft.Array) *weft.Array {
			return weft.Where(key.LessEqual(query), s, math.Inf(-1))
		},
		"by -1e9":  func(s, query, key, _ *weft.Array) *weft.Array { return weft.Where(key.Greater(query), -1e9, s) },
		"additive": func(s, _, _, _ *weft.Array) *weft.Array { return s.Add(rt.Full(s.DType(), math.Inf(-1), n, n).Triu(1)) },
		"length":   func(s, _, key, length *weft.Array) *weft.Array { return weft.Where(key.Less(length), s, math.Inf(-1)) },
		"floats": func(s, _, _, _ *weft.Array) *weft.Array {
			key := rt.Arange(weft.Float32, n).Mul(0.5)
			return weft.Where(key.LessEqual(key.Reshape(n, 1)), s, math.Inf(-1))
		},
		"stored": func(s, _, _, _ *weft.Array) *weft.Array { return weft.Where(triangle, s, math.Inf(-1)) },
		"stored positions": func(s, query, _, _ *weft.Array) *weft.Array {
			return weft.Where(positions.LessEqual(query), s, math.Inf(-1))
		},
		"stored -Inf": added(math.Inf(-1)), "stored -1e4": added(-1e4), "stored lowest": added(-math.MaxFloat64),
		"window": func(s, query, key, _ *weft.Array) *weft.Array {
			return weft.Where(key.Sub(query).Less(20).LogicalAnd(query.Sub(key).Less(20)), s, math.Inf(-1))
		},
	} {
		got := wefttest.Call(t, weft.Compile(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array {
			key := rt.Arange(weft.Int32, n)
			return mask(in[0].MatMul(in[1].MatrixTranspose()), key.Reshape(n, 1), key, in[3]).Softmax(-1).MatMul(in[2])
		})), q, k, v, rt.Full(weft.Int32, 700).Copy())
		first := slices.IndexFunc(wefttest.AsDoubles(t, got[0]), math.IsNaN)
		if name == "length" && first >= 0 || name != "length" && first < 3*n/4 {
			t.Errorf("%s: the first query that reads the last value is %d", name, first)
		}
	}
}

// TestFiniteMasksAreExact has scores that are large enough to outweigh a mask, in tiles that it covers.
func TestFiniteMasksAreExact(t *testing.T) {
	const keys = 2000 // enough to be cut into runs
	rt, r := open(t), rand.New(rand.NewPCG(6, 6))
	key := rt.Arange(weft.Int32, keys)
	k, v, hides := wefttest.Drawn(rt, r, 4, keys), wefttest.Drawn(rt, r, keys, 3), key.GreaterEqual(1000).AsType(weft.Float64)
	for _, queries := range []int{2, 20, 4500} {
		q := wefttest.Drawn(rt, r, queries, 4)
		for name, scores := range map[string]function{
			"a fill above the scores": func(in ...*weft.Array) *weft.Array {
				return weft.Where(in[3].Equal(1), -1e9, in[0].MatMul(in[1].Sub(1e10)))
			},
			"a key that makes up for the mask": func(in ...*weft.Array) *weft.Array {
				return in[0].MatMul(weft.Where(key.Equal(1500), 1e6, in[1])).Add(in[3].Mul(-1e4))
			},
		} {
			f := wefttest.Single(func(in ...*weft.Array) *weft.Array { return scores(in...).Softmax(-1).MatMul(in[2]) })
			if plan := explain(t, rt, f, q, k, v, hides); !strings.Contains(plan, "skipping masked tiles") {
				t.Fatal(plan)
			}
			got := wefttest.Call(t, weft.Compile(rt, f), q, k, v, hides)[0].Slice(weft.Range(0, 2))
			want := f(q.Slice(weft.Range(0, 2)), k, v, hides)[0]
			wefttest.ExpectNear(t, fmt.Sprint(name, ", ", queries, " queries"), wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want), 1e-9)
		}
	}
}

// TestBands has a softmax that no sweep takes, with its gradient. The heads and the queries each leave a short last band.
func TestBands(t *testing.T) {
	rt, r := open(t), rand.New(rand.NewPCG(7, 7))
	for _, shape := range [][]int{{1, 1100, 1000}, {101, 110, 100}} {
		heads, queries, keys := shape[0], shape[1], shape[2]
		args := []*weft.Array{wefttest.Drawn(rt, r, heads, queries, 3), wefttest.Drawn(rt, r, heads, keys, 3), wefttest.Drawn(rt, r, heads, keys, 2), rt.Full(weft.Float64, 2).Copy()}
		both := func(in ...*weft.Array) []*weft.Array {
			outs, grads := weft.ValueAndGrad(func(in ...*weft.Array) []*weft.Array {
				s := in[0].MatMul(in[1].MatrixTranspose()).Mul(in[3])
				return []*weft.Array{s.LogSoftmax(-1).Exp().MatMul(in[2]).Square().Sum().Add(s.Max(-1).Sum()), s}
			}, weft.GradConfig{Args: []int{0, 1, 2, 3}})(in...)
			return append(grads, outs...)
		}
		f := func(in ...*weft.Array) []*weft.Array { return both(in...)[:5] }
		if plan := explain(t, rt, f, args...); !strings.Contains(plan, "a loop of") {
			t.Fatal(plan)
		}
		want := wefttest.Call(t, weft.Compile(rt, both), args...) // returns the scores, and so stores them
		for i, got := range wefttest.Call(t, weft.Compile(rt, f), args...) {
			wefttest.ExpectNear(t, fmt.Sprint(shape, ": result ", i), wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want[i]), 1e-11)
		}
	}
}

// TestGradientOfLayersInALoop compares a loop, which computes its scores again, with the same layers written out.
func TestGradientOfLayersInALoop(t *testing.T) {
	rt, r := open(t), rand.New(rand.NewPCG(9, 9))
	args := []*weft.Array{wefttest.Drawn(rt, r, 1024, 3), wefttest.Drawn(rt, r, 1024, 3), wefttest.Drawn(rt, r, 1024, 3)}
	want := gradients(func(in ...*weft.Array) *weft.Array { return byHand(byHand(in...), in[1], in[2]) })(args...)
	for i, got := range gradients(layers(byHand))(args...) {
		wefttest.ExpectNear(t, fmt.Sprint("gradient ", i), wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want[i]), 1e-11)
	}
}

// TestSweepsThatNeedEachOther has two products. If each had one sweep, each of those would have to come first.
func TestSweepsThatNeedEachOther(t *testing.T) {
	rt, r := open(t), rand.New(rand.NewPCG(8, 8))
	both := wefttest.BothWays(func(in ...*weft.Array) *weft.Array {
		x, y := in[0].MatMul(in[1]), in[0].MatMul(in[2])
		first := y.Add(x.Max(1, weft.KeepDims)).Max(1)
		return first.Add(x.Add(y.Min(1, weft.KeepDims)).Min(1))
	}, wefttest.Drawn(rt, r, 400, 4), wefttest.Drawn(rt, r, 4, 400), wefttest.Drawn(rt, r, 4, 400))
	wefttest.ExpectNear(t, "the result", wefttest.AsDoubles(t, both[1]), wefttest.AsDoubles(t, both[0]), 1e-12)
}

// TestPositionsThatWrapAround has a mask whose sum overflows within a tile, so that its ends say nothing of its middle.
func TestPositionsThatWrapAround(t *testing.T) {
	rt, r := open(t), rand.New(rand.NewPCG(2, 2))
	f := func(in ...*weft.Array) *weft.Array {
		seen := rt.Arange(weft.Int32, 500).Add(in[3]).Less(0)
		return weft.Where(seen, in[0].MatMul(in[1]), math.Inf(-1)).Softmax(-1).MatMul(in[2])
	}
	both := wefttest.BothWays(f, wefttest.Drawn(rt, r, 40, 4), wefttest.Drawn(rt, r, 4, 500), wefttest.Drawn(rt, r, 500, 3), rt.Full(weft.Int32, math.MaxInt32-150).Copy())
	wefttest.ExpectNear(t, "the result", wefttest.AsDoubles(t, both[1]), wefttest.AsDoubles(t, both[0]), 1e-12)
}

// TestDecodingIgnoresWhatIsNotFilled compares a cache that ends in NaN with ops on its filled part alone.
func TestDecodingIgnoresWhatIsNotFilled(t *testing.T) {
	const capacity = 5000
	rt, r := open(t), rand.New(rand.NewPCG(3, 3))
	draw := func(shape ...int) *weft.Array {
		return wefttest.Drawn(rt, r, shape...).Sub(0.5).Mul(4).AsType(weft.Float32)
	}
	q, k, v := draw(6, 1, 16), draw(2, capacity, 16), draw(2, capacity, 8)
	decode := weft.Compile(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array {
		return nn.ScaledDotProductAttention(in[0], in[1], in[2], nn.AttentionConfig{Causal: true, Length: in[3]})
	}))
	for _, length := range []int{0, 1, 95, 96, 97, 800, 3333, capacity - 1, capacity} {
		isFilled, filled := rt.Arange(weft.Int32, capacity).Reshape(-1, 1).Less(length), []weft.Index{weft.All(), weft.Range(0, length)}
		got := wefttest.Call(t, decode, q, weft.Where(isFilled, k, math.NaN()), weft.Where(isFilled, v, math.NaN()), rt.Full(weft.Int32, length).Copy())
		want := rt.Zeros(weft.Float32, 6, 1, 8)
		if length > 0 {
			want = spelledOut(q.Div(4), k.Slice(filled...).Repeat(3, 0), v.Slice(filled...).Repeat(3, 0))
		}
		wefttest.ExpectNear(t, fmt.Sprint("length ", length), wefttest.AsDoubles(t, got[0]), wefttest.AsDoubles(t, want), 1e-5)
	}
}

// TestWeightsAreAccurate makes each result one weight, beside a greatest one of 1.
func TestWeightsAreAccurate(t *testing.T) {
	const n, keys = 1 << 13, 64
	rt := open(t)
	x, key := rt.Arange(weft.Float32, n).Mul(-86.0/n).Reshape(n, 1), rt.Arange(weft.Int32, keys).Reshape(keys, 1)
	args := []*weft.Array{x.BroadcastTo(n, 2).Copy(), key.Equal(1).AsType(weft.Float32).Mul(0.5).BroadcastTo(keys, 2).Copy()}
	f := wefttest.Single(func(in ...*weft.Array) *weft.Array {
		s := in[0].MatMul(in[1].MatrixTranspose())
		return s.Sub(s.Max(1, weft.KeepDims)).Exp().MatMul(in[1]).Sum(1)
	})
	if plan := explain(t, rt, f, args...); !strings.Contains(plan, chain) {
		t.Fatal(plan)
	}
	got := wefttest.AsDoubles(t, wefttest.Call(t, weft.Compile(rt, f), args...)[0])
	for i, x := range wefttest.AsDoubles(t, x) {
		if want := math.Exp(x); math.Abs(got[i]-want) > 3*0x1p-23*want {
			t.Fatalf("the weight for %v is %v, not %v", x, got[i], want)
		}
	}
}

func TestScoresThatAreReadElsewhereAreStored(t *testing.T) {
	rt, r := open(t), rand.New(rand.NewPCG(4, 4))
	q, k := wefttest.Drawn(rt, r, 600, 4), wefttest.Drawn(rt, r, 4, 600)
	for name, f := range map[string]func(s *weft.Array) *weft.Array{
		"a slice":       func(s *weft.Array) *weft.Array { return s.Max(1).Add(s.Slice(weft.At(3))) },
		"the transpose": func(s *weft.Array) *weft.Array { return s.Add(s.MatrixTranspose()).Max(1) },
		"a comparison":  func(s *weft.Array) *weft.Array { return s.Equal(s.Max(1, weft.KeepDims)).Sum(1) },
		"a square":      func(s *weft.Array) *weft.Array { return s.Softmax(1).MatMul(s).Max(1) },
	} {
		both := wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return f(in[0].MatMul(in[1])) }, q, k)
		wefttest.ExpectNear(t, name, wefttest.AsDoubles(t, both[1]), wefttest.AsDoubles(t, both[0]), 1e-12)
	}
}

// TestLayersInALoopAndABatch has attention feed attention, inside Scan and VMap.
func TestLayersInALoopAndABatch(t *testing.T) {
	rt, r := open(t), rand.New(rand.NewPCG(5, 5))
	x, keys := wefttest.Drawn(rt, r, 2, 150, 6), wefttest.Drawn(rt, r, 3, 200, 6)
	layer := func(x, k *weft.Array) *weft.Array { return x.Add(spelledOut(spelledOut(x, k, k).Sub(x), x, x)) }
	want := x
	for i := range 3 {
		want = layer(want, keys.Slice(weft.At(i)))
	}
	f := weft.VMap(func(in ...*weft.Array) []*weft.Array {
		final, _ := weft.Scan(func(carry, k []*weft.Array) (next, y []*weft.Array) { return []*weft.Array{layer(carry[0], k[0])}, nil },
			in, []*weft.Array{keys}, weft.ScanConfig{})
		return final
	}, weft.VMapConfig{})
	if plan := explain(t, rt, f, x); strings.Count(plan, chain) != 2 {
		t.Error(plan)
	}
	wefttest.ExpectNear(t, "the result", wefttest.AsDoubles(t, f(x)[0]), wefttest.AsDoubles(t, want), 1e-11)
}

func TestLongAttentionIsCancelled(t *testing.T) {
	rt := open(t)
	x := rt.Ones(weft.Float32, 1<<20, 4).Copy() // this would take minutes
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := weft.Compile(rt, wefttest.Single(spelledOut)).Call(ctx, x, x, x); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got the error %v, want that of the deadline", err)
	}
}
