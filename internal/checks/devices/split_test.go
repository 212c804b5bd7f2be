package devices

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

func negated(in ...*weft.Array) arrays { return arrays{in[0].Neg()} }

// chunkLog notes the lengths of the chunks that are reported to it.
type chunkLog struct {
	lengths []int
	done    int
}

func (l *chunkLog) note(done, _ int) { l.lengths, l.done = append(l.lengths, done-l.done), done }

func chunksOf(t *testing.T, f arrayFunc, c weft.SplitConfig, x *weft.Array) []int {
	t.Helper()
	var log chunkLog
	c.Progress = log.note
	for _, y := range wefttest.Call(t, weft.Split(x.Runtime(), f, c), x) {
		y.Free()
	}
	return log.lengths
}

func TestSplitFactor(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	other := rt.On(rt.Devices()[1])
	for _, c := range []struct {
		factor      float64
		size, most  int
		length      int
		wantLengths string
	}{
		{0, 0, 0, 3, "[1 1 1]"},
		{1, 0, 0, 7, "[7]"},
		{0.5, 0, 0, 2, "[1 1]"},    // 0.5 rounds to 0
		{0.5, 0, 0, 4, "[3 1]"},    // 1.5 to 2
		{0.5, 0, 0, 6, "[3 3]"},    // 2.5 to 2
		{0.5, 0, 8, 12, "[5 5 2]"}, // 3.5 to 4
		{0.25, 0, 21, 8, "[6 2]"},  // the most may exceed the length
		{1, 0, math.MaxInt, 5, "[5]"},
		{0, 4, 2, 9, "[4 4 1]"},
		{0.5, 0, 0, 0, "[0]"},
	} {
		if err := rt.SetSplitFactor(c.factor); err != nil {
			t.Fatal(err)
		}
		got := chunksOf(t, negated, weft.SplitConfig{ChunkSize: c.size, MaxChunkSize: c.most}, wefttest.Counting(rt, c.length))
		if f, ok := rt.Soft().SplitFactor(); fmt.Sprint(got) != c.wantLengths || !ok || f != c.factor {
			t.Errorf("%+v: got chunks %v, and the factor %v, %v", c, got, f, ok)
		}
	}
	for _, f := range []float64{-0.1, 1.1, math.NaN()} {
		wefttest.ExpectError(t, other.SetSplitFactor(f), weft.ErrArgument, "from 0 to 1")
	}
	if got := chunksOf(t, negated, weft.SplitConfig{}, wefttest.Counting(other, 6)); len(got) != 1 {
		t.Errorf("another device has chunks %v", got)
	}
	rt.ClearSplitFactor()
	if got := chunksOf(t, negated, weft.SplitConfig{MaxChunkSize: 5}, wefttest.Counting(rt, 6)); !slices.Equal(got, []int{5, 1}) {
		t.Errorf("without a factor the chunks are %v", got)
	}
}

func TestSplitTracesTwice(t *testing.T) {
	rt, traces := testrt.Open(t), 0
	p := weft.Split(rt, func(in ...*weft.Array) arrays { traces++; return negated(in...) }, weft.SplitConfig{ChunkSize: 8})
	for _, x := range (arrays{wefttest.Counting(rt, 83, 2), wefttest.Counting(rt, 83, 2), wefttest.Counting(rt, 2, 19).Transpose(), wefttest.Counting(rt, 16, 2)}) {
		wefttest.ExpectSame(t, wefttest.Call(t, p, x)[0], x.Neg())
	}
	if traces != 2 {
		t.Errorf("traced %d times", traces)
	}
	weft.JIT(rt, calling(t, p))(wefttest.Counting(rt, 83, 2))
	if traces > 4 {
		t.Errorf("traced %d times inside a compiled function", traces-2)
	}
}

func TestSplitSumsStayAccurate(t *testing.T) {
	rt := testrt.Open(t)
	const n = 3000
	tenths := rt.Full(weft.Float32, 0.1, n)
	for mode, want := range map[weft.SplitMode]float64{weft.SplitSum: n * 0.1, weft.SplitMean: 0.1} {
		p := weft.Split(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Sum() }), weft.SplitConfig{Mode: mode, ChunkSize: 1})
		wefttest.ExpectClose(t, wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return calling(t, p)(in...)[0] }, tenths), []float64{want}, 2e-7)
		wefttest.Expect(t, wefttest.Call(t, p, tenths.SetAt(math.Inf(1), weft.At(9)))[0], float32(math.Inf(1)))
	}
}

func TestSplitWidensWhatCannotBeAddedUp(t *testing.T) {
	rt := testrt.Open(t)
	f := func(in ...*weft.Array) arrays { return arrays{in[0].Any()} }
	x := weft.FromSlice(rt, []bool{true, false, false, false, true})
	wefttest.Expect[int64](t, wefttest.Call(t, weft.Split(rt, f, weft.SplitConfig{Mode: weft.SplitSum, ChunkSize: 2}), x)[0], 2)
	wefttest.Expect(t, wefttest.Call(t, weft.Split(rt, f, weft.SplitConfig{Mode: weft.SplitMean, ChunkSize: 4}), x.Flip(0))[0], 1.0)
}

func TestSplitJoinsAlongTheFirstCutAxis(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Counting(rt, 2, 5)
	p := weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{in[1].Add(in[0])} }, weft.SplitConfig{ChunkSize: 2, InputAxes: []int{weft.NoAxis, 1}})
	wefttest.ExpectSame(t, wefttest.Call(t, p, wefttest.Vector(rt, 1), x)[0], x.Add(1))
}

func TestSplitDrawsAnewForEachChunk(t *testing.T) {
	rt := testrt.Open(t)
	p := weft.Split(rt, func(in ...*weft.Array) arrays {
		draw := func() *weft.Array { return random.Bits(in[0].Runtime().NextKey(), weft.Uint64, in[0].Shape()...) }
		return arrays{draw(), draw()}
	}, weft.SplitConfig{ChunkSize: 2})
	direct := calling(t, p)
	compiled := weft.JIT(rt, direct)
	var all []uint64
	for _, f := range []arrayFunc{direct, direct, compiled, compiled, calling(t, weft.Split(rt, direct, weft.SplitConfig{ChunkSize: 4}))} {
		for _, y := range f(wefttest.Counting(rt, 9)) {
			all = append(all, wefttest.Elements[uint64](t, y)...)
		}
	}
	if slices.Sort(all); len(slices.Compact(all)) != 90 {
		t.Error("a draw was repeated")
	}
}

func TestSplitRecomputesTheSameDraws(t *testing.T) {
	rt := testrt.Open(t)
	p := weft.Split(rt, func(in ...*weft.Array) arrays {
		return arrays{in[0].Mul(random.Normal(in[0].Runtime().NextKey(), weft.Float32, in[0].Shape()...))}
	}, weft.SplitConfig{ChunkSize: 2})
	outs, grads := weft.ValueAndGrad(func(in ...*weft.Array) arrays {
		y := calling(t, p)(in...)[0]
		return arrays{y.Sum(), y}
	}, weft.GradConfig{})(rt.Ones(weft.Float32, 7))
	wefttest.ExpectSame(t, grads[0], outs[1])
}

func TestSplitWithACollective(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		x := r.sharded(t, 7)
		for _, mode := range []weft.SplitMode{weft.SplitConcat, weft.SplitSum} {
			run := func(size int, differentiate bool) arrays {
				return wefttest.Call(t, weft.PMap(r.Group, func(ax weft.Axis, in ...*weft.Array) arrays {
					f := func(in ...*weft.Array) arrays {
						y := ax.Sum(in[0].Square()).Add(in[0]).Add(ax.Index().AsType(weft.Float32))
						if mode == weft.SplitSum {
							y = y.Sum()
						}
						return arrays{y}
					}
					if size > 0 {
						f = calling(t, weft.Split(r.cpu, f, weft.SplitConfig{Mode: mode, ChunkSize: size}))
					}
					if differentiate {
						return weft.Grad(func(in ...*weft.Array) arrays { return arrays{f(in...)[0].Sum()} }, weft.GradConfig{})(in...)
					}
					return f(in...)
				}), x)
			}
			for _, size := range []int{3, 7} {
				wefttest.ExpectSame(t, run(size, false)[0], run(0, false)[0])
				wefttest.ExpectSame(t, run(size, true)[0], run(0, true)[0])
			}
		}
	}, "cc", "ct")
}

func TestSplitStopsGradients(t *testing.T) {
	rt := testrt.Open(t)
	for _, size := range []int{2, 3, 0} {
		p := weft.Split(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Square() }), weft.SplitConfig{ChunkSize: size, StopGradients: true})
		g := weft.Grad(func(in ...*weft.Array) arrays { return arrays{calling(t, p)(in...)[0].Mul(in[0]).Sum()} }, weft.GradConfig{})
		wefttest.Expect[float32](t, g(wefttest.Vector(rt, 1, 2, 3))[0], 1, 4, 9)
	}
}

func TestSplitConsumesDonatedArguments(t *testing.T) {
	rt := testrt.Open(t)
	for _, size := range []int{2, 3} {
		p, x := weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{in[0], in[0].Neg()} }, weft.SplitConfig{ChunkSize: size}), wefttest.Vector(rt, 1, 2, 3)
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(t.Context(), x.Donate(), wefttest.Vector(rt, 1))), weft.ErrShape)
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(t.Context(), x.Donate(), x)), weft.ErrArgument, "donated")
		out := wefttest.Call(t, p, x.Donate())
		wefttest.ExpectFailure(t, x, weft.ErrFreed)
		wefttest.Expect[float32](t, out[0], 1, 2, 3)
		wefttest.Expect[float32](t, out[1], -1, -2, -3)
	}
}

func TestSplitInACompiledFunctionThatIsDonatedTo(t *testing.T) {
	rt := testrt.Open(t)
	for _, f := range []arrayFunc{
		func(in ...*weft.Array) arrays { return arrays{in[0].Neg()} },
		func(in ...*weft.Array) arrays { return arrays{in[0].Add(in[1].Sum(0))} },
		func(in ...*weft.Array) arrays { return arrays{in[0].Neg(), in[0].Square()} },
	} {
		for _, flips := range [][]int{{0}, {1}, {0, 1}} {
			for _, size := range []int{1, 3, 4} {
				p := weft.Split(rt, f, weft.SplitConfig{ChunkSize: size, InputAxes: []int{0, weft.NoAxis}})
				for _, view := range []func(*weft.Array) *weft.Array{
					(*weft.Array).MatrixTranspose,
					func(x *weft.Array) *weft.Array { return x },
					func(x *weft.Array) *weft.Array { return x.Flip(flips...) },
				} {
					x := wefttest.Counting(rt, 6, 6)
					got := weft.JIT(rt, func(in ...*weft.Array) arrays { return calling(t, p)(view(in[0]), in[0]) })(x.Copy().Donate())
					expectAlike(t, got, f(view(x), x), 0)
				}
			}
		}
	}
}

// The last chunk's kernel reads the donated array twice: elementwise, and for its chunk.
func TestSplitSumDoesNotOverwriteItsLastChunk(t *testing.T) {
	const n = 1 << 10
	eachRig(t, func(t *testing.T, r *rig) {
		rt := r.views[0]
		p := weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Add(in[1].Slice(weft.At(0)))} },
			weft.SplitConfig{Mode: weft.SplitSum, ChunkSize: n / 2, InputAxes: []int{weft.NoAxis, 0}})
		x := wefttest.Counting(rt, n)
		got := weft.JIT(rt, func(in ...*weft.Array) arrays { return calling(t, p)(in[0], in[0]) })(wefttest.Ready(t, x.Copy()).Donate())
		expectAlike(t, got, arrays{x.Mul(2).Add(n / 2)}, 0)
	}, "c", "t")
}

func TestSplitFromManyGoroutines(t *testing.T) {
	r := newRig(t, "t")
	for _, view := range []*weft.Runtime{r.cpu, r.views[0].Soft()} {
		p := weft.Split(view, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Sum() }), weft.SplitConfig{Mode: weft.SplitSum, ChunkSize: 3})
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for n := 48; n < 56; n++ {
					out, err := p.Call(t.Context(), wefttest.Counting(r.cpu, n))
					if err != nil {
						t.Error(err)
					} else if got, err := weft.Item[float32](out[0]); err != nil || got != float32(n*(n-1)/2) {
						t.Errorf("the sum of %d is %v, %v", n, got, err)
					}
				}
			})
		}
		callers.Wait()
	}
}

func TestSplitExplains(t *testing.T) {
	rt := testrt.Open(t)
	text, err := weft.Split(rt, negated, weft.SplitConfig{ChunkSize: 4}).Explain(t.Context(), wefttest.Counting(rt, 2, 11).Transpose())
	if err != nil || !strings.Contains(text, "2 × a chunk of 4") || !strings.Contains(text, "1 × a chunk of 3") {
		t.Errorf("got %q and %v", text, err)
	}
}

func TestSplitRefuses(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	x := wefttest.Counting(rt, 5, 2)
	type config = weft.SplitConfig
	for _, c := range []struct {
		config
		f    arrayFunc
		args arrays
		kind error
		text string
	}{
		{config{Mode: 3}, negated, arrays{x}, weft.ErrArgument, "no mode 3"},
		{config{Mode: -1}, negated, arrays{x}, weft.ErrArgument, "no mode -1"},
		{config{ChunkSize: -1}, negated, arrays{x}, weft.ErrArgument, "size -1"},
		{config{MaxChunkSize: -2}, negated, arrays{x}, weft.ErrArgument, "size -2"},
		{config{}, nil, arrays{x}, weft.ErrArgument, "function is nil"},
		{config{}, negated, nil, weft.ErrArgument, "no argument to cut"},
		{config{InputAxes: []int{weft.NoAxis}}, negated, arrays{x}, weft.ErrArgument, "no argument to cut"},
		{config{InputAxes: []int{0, 0}}, negated, arrays{x}, weft.ErrArgument, "InputAxes"},
		{config{InputAxes: []int{2}}, negated, arrays{x}, weft.ErrShape, "argument 0"},
		{config{}, negated, arrays{x, x.Transpose()}, weft.ErrShape, "length 5, but argument 1 has 2"},
		{config{OutputAxes: []int{0, 0}}, negated, arrays{x}, weft.ErrArgument, "2 axes for 1 results"},
		{config{OutputAxes: []int{weft.NoAxis}}, negated, arrays{x}, weft.ErrArgument, "needs an axis"},
		{config{OutputAxes: []int{2}}, negated, arrays{x}, weft.ErrShape, "along axis 2"},
		{config{ChunkSize: 2, OutputAxes: []int{1}}, negated, arrays{x}, weft.ErrShape, "chunks of 2 and 1"},
		{config{ChunkSize: 2, Mode: weft.SplitSum}, negated, arrays{x}, weft.ErrShape, "cannot be put together"},
		{config{ChunkSize: 2}, func(in ...*weft.Array) arrays { return slices.Repeat(in, in[0].Dim(0)) }, arrays{x}, weft.ErrShape, "2 and 1 results"},
		{config{}, func(in ...*weft.Array) arrays { return arrays{in[0].Reshape(3)} }, arrays{x}, weft.ErrShape, "reshape"},
	} {
		p := weft.Split(rt, c.f, c.config)
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(t.Context(), c.args...)), c.kind, c.text)
		wefttest.ExpectError(t, wefttest.ErrorOf(p.Explain(t.Context(), c.args...)), c.kind, c.text)
		weft.JIT(rt, func(in ...*weft.Array) arrays {
			wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(context.Background(), in...)), c.kind, c.text)
			return in
		})(c.args...)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Split(rt, negated, config{}).Call(t.Context(), x, x.To(rt.Devices()[1]))), weft.ErrDevice)
}
