package compile

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

func unchanged(in ...*array) arrays { return in }

// when is Cond for one array, whose other side leaves it as it is.
func when(pred *array, then unary, x *array) *array {
	return weft.Cond(pred, wefttest.Single(ofFirst(then)), unchanged, x)[0]
}

func repeat(steps int, f function, init ...*array) arrays {
	final, _ := weft.Scan(func(carry, _ arrays) (next, _ arrays) { return f(carry...), nil }, init, nil, weft.ScanConfig{Length: steps})
	return final
}

// countDown subtracts 2 until x is 0, which never ends if it is odd or negative. It returns the number of steps.
func countDown(x *array) *array {
	return weft.While(func(s ...*array) *array { return s[0].NotEqual(0) },
		func(s ...*array) arrays { return arrays{s[0].Sub(2), s[1].Add(1)} }, x, x.Runtime().Zeros(x.DType()))[1]
}

// recurrent has a carry, a slice and an invariant. A batch reaches its second and third carries only through the first.
func recurrent(c weft.ScanConfig) function {
	return func(in ...*array) arrays {
		ones := in[0].Runtime().Ones(weft.Float64, 3)
		final, ys := weft.Scan(func(carry, x arrays) (next, y arrays) {
			h := carry[0].MatMul(in[2]).Add(x[0]).Tanh()
			return arrays{h, carry[0], carry[1].Mul(carry[2]), carry[3].Mul(0.5)}, arrays{h.Sum(), x[0].Sin(), carry[3]}
		}, arrays{in[0], ones, ones, ones}, in[1:2], c)
		return append(final, ys...)
	}
}

func TestVMapOfScan(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(7, 0))
	eachChoice(t, 3, func(t *testing.T, axes []int) {
		if axes[1] == 0 {
			axes[1] = r.IntN(3)
		}
		f, args := recurrent(weft.ScanConfig{Reverse: r.IntN(2) == 0, Recompute: r.IntN(2) == 0}), drawBatch(rt, r, axes, []int{3}, []int{5, 3}, []int{3, 3})
		checkMapped(t, f, axes, args...)
		checkMappedGradients(t, f, axes, args...)
	})
}

func TestVMapKeepsACarryShared(t *testing.T) {
	rt := testrt.Open(t)
	f := func(in ...*array) arrays {
		return repeat(3, func(c ...*array) arrays { return arrays{c[0].Add(c[1]), c[1].Mul(2)} }, in...)
	}
	got := weft.VMap(f, weft.VMapConfig{InAxes: []int{0, none}, OutAxes: []int{0, none}})(wefttest.Vector(rt, 0, 10), rt.Ones(weft.Float32))
	wefttest.Expect[float32](t, got[0], 7, 17)
	wefttest.Expect[float32](t, got[1], 8)
}

func TestVMapOfDeeplyNestedLoops(t *testing.T) {
	rt := testrt.Open(t)
	var nest func(depth int, x *array) *array
	nest = func(depth int, x *array) *array {
		if depth == 0 {
			return x
		}
		zero := x.Runtime().Zeros(weft.Float32) // so that each loop is batched twice
		return repeat(1, func(c ...*array) arrays { return arrays{c[0].Add(nest(depth-1, x))} }, zero)[0]
	}
	wefttest.Expect[float32](t, mapped(wefttest.Single(func(in ...*array) *array { return nest(24, in[0]) }))(wefttest.Vector(rt, 1, 2))[0], 1, 2)
}

func TestVMapOfWhile(t *testing.T) {
	rt := testrt.Open(t)
	collatz := func(in ...*array) arrays {
		return weft.While(func(s ...*array) *array { return s[0].NotEqual(1) }, func(s ...*array) arrays {
			next := weft.Cond(s[0].Mod(2).Equal(0),
				func(x ...*array) arrays { return arrays{x[0].FloorDiv(2)} },
				func(x ...*array) arrays { return arrays{x[0].Mul(3).Add(1)} }, s[0])
			return append(next, s[1].Add(1))
		}, in[0], in[0].Runtime().Zeros(weft.Int32))[1:]
	}
	starts := indices(rt.Zeros(weft.Bool), 1, 2, 3, 6, 7, 27)
	wefttest.Expect[int32](t, mapped(collatz)(starts)[0], 0, 1, 7, 8, 16, 111)
	wefttest.Expect[int32](t, mapped(mapped(collatz))(starts.Reshape(2, 3))[0], 0, 1, 7, 8, 16, 111)
	wefttest.ExpectShape(t, wefttest.Ready(t, mapped(collatz)(starts.Slice(weft.Until(0)))[0]), 0)

	sameCount := func(in ...*array) arrays {
		return weft.While(func(s ...*array) *array { return s[1].Less(3) }, func(s ...*array) arrays { return arrays{s[0].Mul(2), s[1].Add(1)} }, in...)
	}
	got := weft.VMap(sameCount, weft.VMapConfig{InAxes: []int{0, none}, OutAxes: []int{0, none}})(wefttest.Vector(rt, 1, 2), rt.Zeros(weft.Int32))
	wefttest.Expect[float32](t, got[0], 8, 16)
	wefttest.Expect[int32](t, got[1], 3)
}

// Each function would fail, or never end, on a member that has finished or takes the other side.
func TestVMapIgnoresIdleMembers(t *testing.T) {
	window := func(x, start *array) *array {
		return x.SetAt(x.Slice(weft.RangeAt(start, 2)).Mul(2), weft.RangeAt(start, 2)).AddAt(1, weft.By(start))
	}
	// They take a table of 4 elements, a shared 7, and the member's number, which is 0, 2, 5 or 9.
	eachFunction(t, map[string]func(table, seven, i *array) *array{
		"read": func(table, _, i *array) *array {
			return when(i.Less(4), func(*array) *array { return table.Take(i, 0) }, table.Sum())
		},
		"update": func(table, _, i *array) *array {
			return when(i.Less(3), func(x *array) *array { return window(x, i) }, table)
		},
		"a size that is too small": func(table, _, i *array) *array {
			first := func(x *array) *array {
				return x.Add(x.Compress(indices(table, 0, 1, 2, 3).Less(i), 0, weft.SizeConfig{Size: 2}).Sum())
			}
			return when(i.Less(3), first, table)
		},
		"a negative bin": func(table, seven, i *array) *array {
			count := func(bin *array) unary {
				return func(x *array) *array {
					return x.Add(bin.Reshape(1).BinCount(weft.BinCountConfig{Size: 4}).AsType(x.DType()))
				}
			}
			return when(i.Less(4), count(weft.Sub(3, i)), when(i.Less(0), count(seven.Neg()), table))
		},
		"loop": func(_, _, i *array) *array { return when(i.Mod(2).Equal(0), countDown, i) },
		"nested": func(table, _, i *array) *array {
			return when(i.Less(4), func(x *array) *array {
				return repeat(2, func(c ...*array) arrays {
					return arrays{when(i.Greater(0), func(x *array) *array { return window(x, i).Add(countDown(i)) }, c[0])}
				}, x)[0]
			}, table)
		},
		"under a shared branch": func(table, seven, i *array) *array {
			return when(i.Less(3), func(x *array) *array { return when(seven.Greater(0), func(x *array) *array { return window(x, i) }, x) }, table)
		},
		"shared work that none takes": func(table, seven, i *array) *array {
			return when(i.Less(0), func(x *array) *array {
				return repeat(2, func(c ...*array) arrays { return arrays{window(c[0], seven).Add(countDown(seven))} }, x)[0].Add(table.Take(seven, 0))
			}, table)
		},
		"walk to the end": func(table, _, i *array) *array {
			return weft.While(func(s ...*array) *array { return s[0].Less(4) }, func(s ...*array) arrays {
				return arrays{s[0].Add(1), s[1].AddAt(table.Take(s[0], 0).Add(countDown(weft.Sub(6, s[0].Mul(2)))), weft.By(s[0]))}
			}, i, table)[1]
		},
	}, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, f func(table, seven, i *array) *array) {
		table := wefttest.Drawn(rt, r, 4)
		args, g := arrays{table, indices(table, 7).Reshape(), indices(table, 0, 2, 5, 9)}, func(in ...*array) arrays { return arrays{f(in[0], in[1], in[2])} }
		want, once := looped(g, none, none, 0)(args...), mapped(g, none, none, 0)
		twice := func(in ...*array) arrays {
			return arrays{mapped(once, none, none, 0)(in[0], in[1], in[2].Reshape(2, 2))[0].Reshape(want[0].Shape()...)}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, all := range []function{once, twice} {
			got, err := weft.Compile(rt, all).Call(ctx, args...)
			if err != nil {
				t.Fatal(err)
			}
			expectAllNear(t, "results", got, want)
		}
	})
}

func TestVMapStillChecksActiveMembers(t *testing.T) {
	rt := testrt.Open(t)
	table := wefttest.Vector(rt, 1, 2)
	f := mapped(wefttest.Single(func(in ...*array) *array {
		return when(in[0].Less(4), func(*array) *array { return table.Take(in[0], 0) }, table.Sum())
	}))
	wefttest.ExpectError(t, f(indices(table, 9, 3))[0].Wait(t.Context()), weft.ErrIndex, "index 3")
}

// Each side gives NaN, and has slopes of NaN, for the members that do not take it.
func TestMappedGradOfSidesNotTaken(t *testing.T) {
	eachFunction(t, map[string]func(x, w *array) *array{
		"elementwise": func(x, w *array) *array { return x.Mul(w.Sum(0)).Sqrt() },
		"scalar":      func(x, w *array) *array { return x.Log().Mul(w.Sum()) },
		"product":     func(x, w *array) *array { return w.MatMul(x.Log().MatMul(w)).Square() },
		"softmax":     func(x, w *array) *array { return x.Log().Add(w).Softmax(0).Norm(1) },
		"gather":      func(x, w *array) *array { return w.Take(x.ArgMax(), 0).Mul(x).Sqrt() },
		"join":        func(x, w *array) *array { return weft.Concat(0, x, w.Sum(0)).CumProd(0).Sqrt().Slice(weft.From(3)) },
		"loop": func(x, w *array) *array {
			return repeat(2, func(c ...*array) arrays { return arrays{c[0].MatMul(w).Mul(x.Sqrt())} }, w.Sum(0))[0]
		},
		"branch": func(x, w *array) *array {
			return when(x.Sum().Less(2), func(x *array) *array { return weft.Sub(2, x.Sum()).Mul(x).Sqrt().MatMul(w) }, x)
		},
		"shared work that none takes": func(x, w *array) *array {
			return when(x.Sum().Greater(99), func(x *array) *array { return x.Add(w.Neg().Log().Norm(0)) }, x.MatMul(w))
		},
	}, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, side func(x, w *array) *array) {
		f := func(in ...*array) arrays {
			return arrays{when(in[0].Sum().Greater(0), func(x *array) *array { return side(x, in[1]) }, in[0])}
		}
		x, w := wefttest.Doubles(rt, 0.1, 0.2, 0.3, -1, -2, -3, 1, 2, 3, 0, 0, 0).Reshape(4, 3), wefttest.Drawn(rt, r, 3, 3)
		checkMappedGradients(t, f, []int{0, none}, x, w)
		second := func(f function, x *array) arrays { return curved(curved(f, 2), 2)(x, w) }
		got := second(mapped(mapped(f, 0, none), 0, none), x.Reshape(2, 2, 3))
		expectAllNear(t, "nested", arrays{got[0].Reshape(4, 3), got[1]}, second(looped(f, 0, none), x))
		if math.IsNaN(wefttest.Elements[float64](t, got[1].Sum())[0]) {
			t.Error("the gradient has NaN")
		}
	})
}

func TestVMapOfASharedPredicate(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(8, 0))
	f := func(in ...*array) arrays {
		return weft.Cond(in[1].Sum().Greater(0),
			func(x ...*array) arrays { return arrays{x[0].Mul(x[1]), x[1].Sin(), x[1]} },
			func(x ...*array) arrays { return arrays{x[1].Exp(), x[0].Cos(), x[1].Neg()} }, in...)
	}
	x, w := wefttest.Drawn(rt, r, 2, 3), wefttest.Drawn(rt, r, 3)
	for _, w := range (arrays{w, w.Neg()}) {
		checkMappedGradients(t, f, []int{0, none}, x, w)
	}
	plan, err := weft.Compile(rt, weft.VMap(f, weft.VMapConfig{InAxes: []int{0, none}, OutAxes: []int{0, 0, none}})).Explain(t.Context(), x, w)
	if err != nil || !strings.Contains(plan, "branch") {
		t.Errorf("want a branch, got %v\n%s", err, plan)
	}
}

func TestVMapOfWindows(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(9, 0))
	f := func(in ...*array) arrays {
		x, values, at := in[0], in[1], weft.RangeAt(in[2].AsType(weft.Int32), 3)
		return arrays{x.Slice(at), x.Slice(weft.All(), at), x.SetAt(values, at), x.AddAt(values, at), x.MaxAt(values.Transpose(), weft.All(), at)}
	}
	eachChoice(t, 3, func(t *testing.T, axes []int) {
		args := append(drawBatch(rt, r, axes, []int{5, 5}, []int{3, 5}), wefttest.Doubles(rt, 2, -4))
		if axes[2] == none {
			args[2] = args[2].Max()
		}
		checkMappedGradients(t, f, axes, args...)
	})
	past := mapped(f, 0, none, 0)(rt.Ones(weft.Float64, 2, 5, 5), rt.Ones(weft.Float64, 3, 5), wefttest.Doubles(rt, 3, 0))
	wefttest.ExpectError(t, past[0].Wait(t.Context()), weft.ErrIndex)
}

func TestVMapOfSplit(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(10, 0))
	for _, mode := range []weft.SplitMode{weft.SplitConcat, weft.SplitMean} {
		p := weft.Split(rt, func(in ...*array) arrays { return arrays{in[0].MatMul(in[1]).Tanh()} }, weft.SplitConfig{Mode: mode, ChunkSize: 2, InputAxes: []int{0, none}})
		rows := map[weft.SplitMode]int{weft.SplitConcat: 5, weft.SplitMean: 6}[mode]
		eachChoice(t, 2, func(t *testing.T, axes []int) {
			checkMappedGradients(t, func(in ...*array) arrays { return wefttest.Call(t, p, in...) }, axes, drawBatch(rt, r, axes, []int{rows, 3}, []int{3, 3})...)
		})
	}
}

func TestVMapDrawsInLoops(t *testing.T) {
	rt := testrt.Open(t)
	keys := mapped(func(in ...*array) arrays {
		_, ys := weft.Scan(func(_, x arrays) (_, y arrays) {
			return nil, arrays{random.Bits(x[0].Runtime().NextKey(), weft.Uint64)}
		}, nil, in, weft.ScanConfig{})
		return ys
	})(rt.Zeros(weft.Float32, 3, 4))[0]
	wefttest.Expect(t, keys.Reshape(-1).Sort(0).Diff(1, 0).Greater(0).Sum(), int64(11))
}

func TestJacobianThroughScan(t *testing.T) {
	rt := testrt.Open(t)
	powers := func(in ...*array) arrays { // x, x², x³
		_, ys := weft.Scan(func(carry, _ arrays) (next, y arrays) { return arrays{carry[0].Mul(in[0])}, carry }, in, nil, weft.ScanConfig{Length: 3})
		return ys
	}
	slopes, x := weft.Jacobian(powers, weft.GradConfig{}), wefttest.Doubles(rt, 2, 3)
	wefttest.Expect(t, slopes(x)[0], 1.0, 0, 0, 1, 4, 0, 0, 6, 12, 0, 0, 27)
	wefttest.Expect(t, weft.Jacobian(slopes, weft.GradConfig{})(x.Max())[0], 0.0, 2, 18)
}

func TestVMapOfCollectivesUnderConditions(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	group, err := rt.Group(rt.Devices()[:2]...)
	if err != nil {
		t.Fatal(err)
	}
	run := func(f func(ax weft.Axis, x *array) *array) (arrays, error) {
		return weft.PMap(group, func(ax weft.Axis, in ...*array) arrays {
			return mapped(func(own ...*array) arrays { return arrays{f(ax, own[0])} })(in...)
		}).Call(t.Context(), wefttest.Vector(rt, 1, 20, 2, 30).Reshape(2, 2))
	}
	grow := func(total func(ax weft.Axis, x *array) *array) func(weft.Axis, *array) *array {
		return func(ax weft.Axis, x *array) *array {
			return weft.While(func(s ...*array) *array { return total(ax, s[0]).Less(60) }, func(s ...*array) arrays { return arrays{ax.Sum(s[0])} }, x)[0]
		}
	}
	got, err := run(grow(weft.Axis.Sum)) // on which the replicas agree
	if err != nil {
		t.Fatal(err)
	}
	wefttest.Expect[float32](t, got[0], 48, 50, 48, 50)

	_, err = run(grow(func(_ weft.Axis, x *array) *array { return x }))
	wefttest.ExpectError(t, err, weft.ErrUnsupported)
	_, err = run(func(ax weft.Axis, x *array) *array { return when(x.Less(10), ax.Sum, x) })
	wefttest.ExpectError(t, err, weft.ErrUnsupported, "collective")
}
