package control_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	. "github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

// The values of gradients are compared with differences and with unrolled loops in internal/testkit/gradtest.

type function = func(in ...*weft.Array) arrays

func gradOf(loss func(in ...*weft.Array) *weft.Array, args ...int) function {
	return weft.Grad(Single(loss), weft.GradConfig{Args: args})
}

func valueAndGradOf(loss func(in ...*weft.Array) *weft.Array, args ...int) function {
	return func(in ...*weft.Array) arrays {
		return joined(weft.ValueAndGrad(Single(loss), weft.GradConfig{Args: args})(in...))
	}
}

// iterate applies f to x some number of times. F also gets the number of the step.
func iterate(x *weft.Array, c weft.ScanConfig, f func(x, step *weft.Array) *weft.Array) *weft.Array {
	final, _ := weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{f(c[0], c[1]), c[1].Add(1)}, nil }, arrays{x, x.Runtime().Zeros(weft.Int32)}, nil, c)
	return final[0]
}

func explained(t *testing.T, f function, args ...*weft.Array) string {
	t.Helper()
	text, err := weft.Compile(args[0].Runtime(), f).Explain(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// productsIn counts the forward products that a plan runs inside loops or branches, and outside them.
func productsIn(text string) (inside, outside int) {
	for _, match := range regexp.MustCompile(`(?m)^( +)fuses +(?:.*, )?matmul(?:,|$)`).FindAllStringSubmatch(text, -1) {
		if len(match[1]) > 2 {
			inside++
		} else {
			outside++
		}
	}
	return inside, outside
}

func TestTheForwardPassRunsOnce(t *testing.T) {
	rt := testrt.Open(t)
	x, w := Counting(rt, 40, 40), Counting(rt, 40, 40)
	layer := func(in ...*weft.Array) arrays { return arrays{in[0].MatMul(in[1]).Tanh()} }
	repeated := func(f function, c weft.ScanConfig) function {
		return func(in ...*weft.Array) arrays {
			return arrays{iterate(in[0], c, func(h, _ *weft.Array) *weft.Array { return f(h, in[1])[0] })}
		}
	}
	maybe := func(f function) function {
		return func(in ...*weft.Array) arrays {
			return weft.Cond(in[0].Sum().Less(1), f, func(in ...*weft.Array) arrays { return in[:1] }, in...)
		}
	}
	nine, both := weft.ScanConfig{Length: 9}, weft.GradConfig{Args: []int{0, 1}}
	for name, c := range map[string]struct {
		f      function
		passes int
	}{
		"loop":                 {repeated(layer, nine), 1},
		"branch":               {maybe(layer), 1},
		"nested":               {repeated(maybe(repeated(layer, nine)), nine), 1},
		"twice with Recompute": {repeated(layer, weft.ScanConfig{Length: 9, Recompute: true}), 2},
	} {
		loss := func(in ...*weft.Array) *weft.Array { return c.f(in...)[0].Square().Sum() }
		for way, f := range map[string]function{
			"ValueAndGrad": valueAndGradOf(loss, 0, 1),
			"VJP": func(in ...*weft.Array) arrays {
				outs, pullback := weft.VJP(c.f, both)(in...)
				return slices.Concat(outs, pullback(outs[0].Sin()), pullback(outs[0]))
			},
			"second order": valueAndGradOf(func(in ...*weft.Array) *weft.Array { return loss(in...).Add(gradOf(loss, 1)(in...)[0].Sum()) }, 0, 1),
		} {
			text := explained(t, f, x, w)
			if inside, _ := productsIn(text); inside != c.passes && (c.passes == 1 || way == "ValueAndGrad") {
				t.Errorf("%s by %s has the product %d times:\n%s", name, way, inside, text)
			}
		}
	}
}

func TestGradientsStoreOnlyWhatTheyNeed(t *testing.T) {
	const n, array, steps = 256, 4 * 256 * 256, 100
	c := weft.ScanConfig{Length: steps}
	// embedded reads a row of the table at each step.
	embedded := func(c weft.ScanConfig, read func(table, step *weft.Array) *weft.Array) func(...*weft.Array) *weft.Array {
		return func(in ...*weft.Array) *weft.Array {
			return iterate(in[0].Slice(weft.At(0)).StopGradient(), c, func(h, step *weft.Array) *weft.Array { return h.Add(read(in[0], step)).Sin() }).Sum()
		}
	}
	take := func(table, step *weft.Array) *weft.Array { return table.Take(step.Mod(n), 0) }
	for name, c := range map[string]struct {
		loss   func(in ...*weft.Array) *weft.Array
		arrays int64
	}{
		"a linear carry": {func(in ...*weft.Array) *weft.Array {
			return iterate(in[0], c, func(x, _ *weft.Array) *weft.Array { return x.Flip().Mul(0.5).Add(x) }).Sum()
		}, 2},
		"a carry of which a row is updated": {func(in ...*weft.Array) *weft.Array {
			return iterate(in[0], c, func(x, step *weft.Array) *weft.Array { return x.SetAt(x.Take(step.Sub(1), 0).Sin(), weft.By(step)) }).Sum()
		}, 2},
		"a carry of which a row is sometimes updated": {func(in ...*weft.Array) *weft.Array {
			return iterate(in[0], c, func(x, step *weft.Array) *weft.Array {
				update := Single(func(...*weft.Array) *weft.Array { return x.SetAt(x.Take(step.Sub(1), 0).Sin(), weft.By(step)) })
				return weft.Cond(step.Mod(3).Greater(0), update, same, x)[0]
			}).Sum()
		}, 2},
		"slices": {func(in ...*weft.Array) *weft.Array {
			final, _ := weft.Scan(func(c, x arrays) (_, _ arrays) { return arrays{c[0].Add(x[0].Sin().Mul(x[0]))}, nil }, arrays{in[0].Sum(0)}, in, weft.ScanConfig{})
			return final[0].Sum()
		}, 2},
		"weights that are carried": {func(in ...*weft.Array) *weft.Array {
			final, _ := weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].MatMul(c[1]).Sin(), c[1]}, nil },
				arrays{in[0].Slice(weft.At(0)).StopGradient(), in[0]}, nil, c)
			return final[0].Sum()
		}, 2},
		"a table":                {embedded(c, take), 2},
		"a table with Recompute": {embedded(weft.ScanConfig{Length: steps, Recompute: true}, take), 2},
	} {
		if peak := peakOf(t, gradOf(c.loss), []int{n, n}); peak > c.arrays*array+array/2 {
			t.Errorf("%s takes %d bytes, for %d arrays of %d", name, peak, c.arrays, array)
		}
	}

	// No step passes over the whole table.
	sometimes := func(table, step *weft.Array) *weft.Array {
		return weft.Cond(step.Mod(2).Equal(0), func(...*weft.Array) arrays { return arrays{take(table, step)} }, func(...*weft.Array) arrays { return arrays{take(table, step.Neg())} })[0]
	}
	table, whole := Counting(testrt.Open(t), n, n), regexp.MustCompile(`(?m)^ {4,}points +\((65536,|256, 256)\)`)
	for _, c := range []weft.ScanConfig{{Length: 20}, {Length: 1000}, {Length: 1000, Recompute: true}} {
		reads := []func(_, _ *weft.Array) *weft.Array{take, sometimes}
		if !c.Recompute { // which goes back through work on the whole table once for each block of steps
			reads = append(reads, func(table, step *weft.Array) *weft.Array { return take(table.Transpose().Mul(2), step) })
		}
		for _, read := range reads {
			if text := explained(t, gradOf(embedded(c, read)), table); whole.MatchString(text) {
				t.Errorf("a step of %+v passes over the table:\n%s", c, text)
			}
		}
	}
}

// The carry is large enough that the sides store what they read of it.
func TestGradientsThroughABranchOnALargeCarry(t *testing.T) {
	x := Drawn(testrt.Open(t), rand.New(rand.NewPCG(1, 2)), 40, 8).AsType(weft.Float64)
	row := func(x, step *weft.Array) *weft.Array {
		return x.SetAt(x.Take(step.Sub(1), 0).Mul(x.Slice(weft.At(0))).Sin(), weft.By(step))
	}
	whole := func(x *weft.Array) *weft.Array { return x.Mul(x.Flip()).Cos() }
	loss := func(choose func(x, step *weft.Array) *weft.Array) function {
		return gradOf(func(in ...*weft.Array) *weft.Array {
			return iterate(in[0], weft.ScanConfig{Length: 7}, choose).Square().Sum()
		})
	}
	got := loss(func(x, step *weft.Array) *weft.Array {
		return weft.Cond(step.Mod(3).Greater(0), Single(func(...*weft.Array) *weft.Array { return row(x, step) }), Single(func(...*weft.Array) *weft.Array { return whole(x) }))[0]
	})
	want := loss(func(x, step *weft.Array) *weft.Array {
		return weft.Where(step.Mod(3).Greater(0), row(x, step), whole(x))
	})
	for range 2 {
		ExpectNear(t, "the gradient", AsDoubles(t, got(x)[0]), AsDoubles(t, want(x)[0]), 1e-9)
		again := func(f function) function {
			return gradOf(func(in ...*weft.Array) *weft.Array { return f(in...)[0].Square().Sum() })
		}
		got, want = again(got), again(want)
	}
}

func TestRecomputeTakesTheSquareRoot(t *testing.T) {
	const size = 2048
	grad := func(c weft.ScanConfig) function {
		return gradOf(func(in ...*weft.Array) *weft.Array {
			return iterate(in[0], c, func(x, _ *weft.Array) *weft.Array { return x.Sin().Add(x.Mean()) }).Sum()
		})
	}
	for _, n := range []int{97, 400, 1009} {
		kept, recomputed := peakOf(t, grad(weft.ScanConfig{Length: n}), []int{size}), peakOf(t, grad(weft.ScanConfig{Length: n, Recompute: true}), []int{size})
		if kept < int64(4*size*n) || float64(recomputed) > 4*size*(3*math.Sqrt(float64(n))+8) {
			t.Errorf("%d steps take %d carries, and %d with Recompute", n, kept/4/size, recomputed/4/size)
		}
	}
	x := Counting(testrt.Open(t), size)
	for _, recompute := range []bool{false, true} {
		kernels := func(n int) int {
			return strings.Count(explained(t, grad(weft.ScanConfig{Length: n, Recompute: recompute}), x), "kernel ")
		}
		if short, long := kernels(1021), kernels(100_003); short != long {
			t.Errorf("a short loop has %d kernels, and a long one %d", short, long)
		}
	}
}

func TestRecomputeGivesTheSameForAnyLength(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(17, 1))
	for n := range 11 {
		x, w, reverse := Drawn(rt, r, n, 2), Drawn(rt, r, 2), r.IntN(2) == 0
		results := func(recompute bool) arrays {
			return valueAndGradOf(func(in ...*weft.Array) *weft.Array {
				final, ys := weft.Scan(func(c, x arrays) (_, _ arrays) { return arrays{c[0].Mul(in[1]).Add(x[0]).Sin()}, c }, in[1:], in[:1], weft.ScanConfig{Reverse: reverse, Recompute: recompute})
				return ys[0].Mul(in[0]).Sum().Add(final[0].Sum())
			}, 0, 1)(x, w)
		}
		got, want := results(true), results(false)
		for i := range want {
			ExpectNear(t, fmt.Sprint(n, " steps"), AsDoubles(t, got[i]), AsDoubles(t, want[i]), 1e-13)
		}
	}
}

func TestGradientsAreSummedAccuratelyOverSteps(t *testing.T) {
	rt := testrt.Open(t)
	for typ, steps := range map[weft.DType]int{weft.BFloat16: 1024, weft.Float16: 4096, weft.Float32: 1 << 17} {
		for _, recompute := range []bool{false, true} {
			term := rt.Full(typ, 0.1)
			got := gradOf(func(in ...*weft.Array) *weft.Array {
				return iterate(in[0].StopGradient(), weft.ScanConfig{Length: steps, Recompute: recompute}, func(x, step *weft.Array) *weft.Array {
					return x.Add(in[0].Mul(weft.Where(step.Less(0), 0, term)))
				})
			})(rt.Zeros(typ))
			ExpectClose(t, arrays{got[0].AsType(weft.Float32)}, []float64{float64(steps) * AsDoubles(t, term)[0]}, 2e-7)
		}
	}
}

func TestTheWayBackHasTheSameDraws(t *testing.T) {
	rt := testrt.Open(t)
	for _, recompute := range []bool{false, true} {
		// The loss is linear in x, which is 1, so it equals its gradient.
		out := valueAndGradOf(func(in ...*weft.Array) *weft.Array {
			return iterate(in[0], weft.ScanConfig{Length: 11, Recompute: recompute}, func(x, step *weft.Array) *weft.Array {
				scaled := func(in ...*weft.Array) arrays {
					return arrays{in[0].Mul(random.Uniform(in[0].Runtime().NextKey(), weft.Float64, 0.5, 1.5))}
				}
				return weft.Cond(step.Mod(2).Equal(0), scaled, scaled, scaled(x)...)[0]
			})
		})(rt.Ones(weft.Float64))
		ExpectNear(t, "the gradient", AsDoubles(t, out[1]), AsDoubles(t, out[0]), 1e-14)
	}
}

func TestWhatNoGradientReachesLeavesNoNaN(t *testing.T) {
	eachDevice(t, func(t *testing.T, rt *weft.Runtime) {
		t.Helper()
		root := func(in ...*weft.Array) arrays { return arrays{in[0].Sqrt().Sum().Square()} }
		square := func(in ...*weft.Array) arrays { return arrays{in[0].Square().Sum().Square()} }
		guarded := func(x *weft.Array) *weft.Array { return weft.Cond(x.Min().Greater(0), root, square, x)[0] }
		Expect[float32](t, SlopeOf(guarded)(Vector(rt, -1, 0)), -4, 0)
		Expect[float32](t, SlopeOf(SlopeOf(guarded))(Vector(rt, -1, 0)), 12, 4)

		// The slopes of the last two carries are infinite. One is never used, and the other does not depend on x.
		Expect[float32](t, SlopeOf(func(x *weft.Array) *weft.Array {
			final, _ := weft.Scan(func(c, _ arrays) (_, _ arrays) {
				return arrays{c[0].Mul(2).Add(c[2]), c[1].Sqrt().Add(c[0]), c[2].Sqrt()}, arrays{c[0].Log()}
			}, arrays{x, x, rt.Zeros(weft.Float32, 1)}, nil, weft.ScanConfig{Length: 3})
			return final[0]
		})(Vector(rt, 0)), 8)
	})
}

func TestOneSideDoesNotFillTheResidualsOfTheOther(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(17, 3))
	product := func(in ...*weft.Array) arrays { return arrays{in[0].MatMul(in[0].Transpose()).Sin().Sum()} }
	sum := func(in ...*weft.Array) arrays { return arrays{in[0].Square().Sum()} }
	slopes := func(f forms) function {
		return func(in ...*weft.Array) arrays {
			first := SlopeOf(func(x *weft.Array) *weft.Array { return f.cond(in[1], product, sum, x)[0] })
			return arrays{first(in[0]), SlopeOf(first)(in[0])}
		}
	}
	x, holds := Drawn(rt, r, 100, 2), weft.FromSlice(rt, []bool{true, false})
	mapped := weft.VMap(slopes(traced), weft.VMapConfig{InAxes: []int{weft.NoAxis, 0}})(x, holds)
	for side, pred := range holds.Unstack(0) {
		got := slopes(traced)(x, pred)
		for i, want := range slopes(inGo(t))(x, pred) {
			ExpectNear(t, "alone", AsDoubles(t, got[i]), AsDoubles(t, want), 1e-12)
			ExpectNear(t, "mapped", AsDoubles(t, mapped[i].Slice(weft.At(side))), AsDoubles(t, want), 1e-12)
		}
	}
	text := explained(t, func(in ...*weft.Array) arrays { return slopes(traced)(in...)[:1] }, x, holds.Slice(weft.At(0)))
	if strings.Contains(text, "reads 0 B, writes 78") {
		t.Errorf("a residual is filled:\n%s", text)
	}
}

func TestGradientsAndWhile(t *testing.T) {
	rt := testrt.Open(t)
	x := Vector(rt, 3)
	// doubled doubles the first array until it reaches 10, and also returns the second squared as often, and the count.
	doubled := func(a, b *weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Sum().Less(10) },
			func(s ...*weft.Array) arrays { return arrays{s[0].Mul(2), s[1].Square(), s[2].Add(1)} }, a, b, rt.Zeros(weft.Int32))
	}
	for want, f := range map[float32]func(x *weft.Array) *weft.Array{
		2:  func(x *weft.Array) *weft.Array { return x.Mul(doubled(x, x)[2].AsType(weft.Float32)) },
		12: func(x *weft.Array) *weft.Array { return x.Mul(doubled(x, x)[0].StopGradient()) },
		16: func(x *weft.Array) *weft.Array { return x.Mul(doubled(x, Vector(rt, 2))[1]) },
		81: func(x *weft.Array) *weft.Array { return x.Mul(doubled(x, x.StopGradient())[1]) },
	} {
		Expect(t, SlopeOf(f)(x), want)
	}
	through := func(x *weft.Array) *weft.Array { return doubled(x, x)[1] }
	for _, f := range []func(*weft.Array) *weft.Array{through, func(x *weft.Array) *weft.Array {
		return iterate(x, weft.ScanConfig{Length: 2}, func(x, _ *weft.Array) *weft.Array { return through(x) })
	}} {
		ExpectFailure(t, SlopeOf(f)(x), weft.ErrUnsupported, "while", "use Scan")
	}
}

func TestThinProductsLeaveTheLoop(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(17, 2))
	const width = 32
	network := func(f forms, c weft.ScanConfig) func(in ...*weft.Array) *weft.Array {
		return func(in ...*weft.Array) *weft.Array {
			xs, wx, wh, out := in[0], in[1], in[2], in[3]
			_, ys := f.scan(func(c, x arrays) (_, _ arrays) {
				top := x[0].Max()
				h := x[0].Sub(top).MatMul(wx).Add(c[0].MatMul(wh)).Div(width).Tanh().Mul(top)
				return arrays{h}, arrays{out.MatMul(h.Transpose()).LogSumExp(0), h}
			}, arrays{xs.Slice(weft.At(0))}, arrays{xs}, c)
			return ys[0].Sum().Add(ys[1].Square().Sum())
		}
	}
	for _, c := range []weft.ScanConfig{{}, {Reverse: true}, {Recompute: true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			args := arrays{Drawn(rt, r, 5, 3, width), Drawn(rt, r, width, width), Drawn(rt, r, width, width), Drawn(rt, r, width, width)}
			got, want := valueAndGradOf(network(traced, c), 0, 1, 2, 3)(args...), valueAndGradOf(network(inGo(t), c), 0, 1, 2, 3)(args...)
			for i := range want {
				ExpectNear(t, fmt.Sprint("result ", i), AsDoubles(t, got[i]), AsDoubles(t, want[i]), 1e-12)
			}
			text := explained(t, Single(network(traced, c)), args...)
			if inside, outside := productsIn(text); c.Recompute == (inside == 1 && outside == 2) {
				t.Errorf("%d products are in loops, and %d outside:\n%s", inside, outside, text)
			}
		})
	}

	// Here the products of all the steps would be much larger than the slices.
	if peak := peakOf(t, func(in ...*weft.Array) arrays {
		return joined(weft.Scan(func(_, x arrays) (_, _ arrays) { return nil, arrays{x[0].MatMul(in[1]).Max()} }, nil, in[:1], weft.ScanConfig{}))
	}, []int{1000, 4}, []int{4, 1024}); peak > 1<<16 {
		t.Errorf("a loop over rows takes %d bytes", peak)
	}
}
