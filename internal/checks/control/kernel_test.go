package control_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/testkit/looptest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	. "github.com/weft/weft/internal/testkit/wefttest"
)

// This file tests the loops that run inside one kernel.

// withLoops returns a view of a device that evaluates kernels naively, and allows loops in them within some limits.
func withLoops(t *testing.T, limits target.Loops) *weft.Runtime {
	costs := target.Baseline()
	costs.Loops = limits
	return testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{Info: driver.Info{Costs: costs}}))
}

func TestRandomSmallLoops(t *testing.T) {
	mostInKernels := func(t *testing.T, rt *weft.Runtime, count int) {
		if n := looptest.Run(t, rt, rt, count); n < count*8/10 {
			t.Errorf("only %d of %d loops ran in a kernel", n, count)
		}
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) { mostInKernels(t, rt, testenv.Scale(60, 3000)) })
	t.Run("naive", func(t *testing.T) {
		mostInKernels(t, withLoops(t, target.Loops{MaxStep: 3000, MaxBuffers: 64}), testenv.Scale(10, 1000))
	})
	t.Run("short launches", func(t *testing.T) {
		rt := withLoops(t, target.Loops{MaxStep: 3000, MaxBuffers: 64, MaxLaunch: 200})
		if looptest.Run(t, rt, rt, testenv.Scale(25, 1000)) == 0 {
			t.Error("no loop ran in a kernel")
		}
	})
	t.Run("a launch for each step", func(t *testing.T) {
		rt := withLoops(t, target.Loops{})
		if n := looptest.Run(t, rt, rt, testenv.Scale(10, 1000)); n > 0 {
			t.Errorf("%d loops ran in a kernel, which the device does not allow", n)
		}
	})
}

// launches returns how many kernels a call of f launches, once it is compiled.
func launches(t *testing.T, f func(...*weft.Array) arrays, args ...*weft.Array) int64 {
	rt := args[0].Runtime()
	count := func() int64 { return rt.Stats().Devices[args[0].Device().String()].Launches }
	p := weft.Compile(rt, f)
	Call(t, p, args...)
	before := count()
	Call(t, p, args...)
	return count() - before
}

// repeat returns x after some number of calls of f.
func repeat(f forms, steps int, x *weft.Array, step func(*weft.Array) *weft.Array) *weft.Array {
	final, _ := f.scan(func(c, _ arrays) (_, _ arrays) { return arrays{step(c[0])}, nil }, arrays{x}, nil, weft.ScanConfig{Length: steps})
	return final[0]
}

// systems are small steps on a state whose last axis has 3 elements, with a 3×3 matrix of parameters.
var systems = map[string]func(s, p *weft.Array) *weft.Array{
	"slices": func(s, p *weft.Array) *weft.Array {
		v, c := s.Unstack(-1), p.Diagonal(0).Unstack(0)
		return s.Add(weft.Stack(-1, c[0].Mul(v[1].Sub(v[0])), v[0].Mul(c[1].Sub(v[2])), v[0].Mul(v[1]).Sub(c[2])).Mul(0.01))
	},
	"product": func(s, p *weft.Array) *weft.Array { return s.MatMul(p).Tanh() },
	"bias": func(s, p *weft.Array) *weft.Array {
		return s.Add(p.Slice(weft.At(1))).Sin().Mul(p.Slice(weft.At(0), weft.At(2)))
	},
	"norm":    func(s, p *weft.Array) *weft.Array { return s.Div(s.Norm(-1).ExpandDims(-1)).Add(p.Sum(0)) },
	"softmax": func(s, p *weft.Array) *weft.Array { return s.Mul(p.Max()).Softmax(-1).CumSum(-1) },
}

// slopes returns the gradients of the sum of squares of f's result.
func slopes(f func(...*weft.Array) arrays) func(...*weft.Array) arrays {
	return weft.Grad(func(in ...*weft.Array) arrays { return arrays{f(in...)[0].Square().Sum()} }, weft.GradConfig{Args: []int{0, 1}})
}

func TestSmallSystemsAndTheirGradientsTakeNoLaunchForEachStep(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(1, 2))
	for name, system := range systems {
		for _, shape := range [][]int{{3}, {37, 3}} {
			t.Run(fmt.Sprint(name, shape), func(t *testing.T) {
				s, p := Drawn(rt, r, shape...), Drawn(rt, r, 3, 3)
				solve := func(f forms, steps int) func(...*weft.Array) arrays {
					return func(in ...*weft.Array) arrays {
						return arrays{repeat(f, steps, in[0], func(s *weft.Array) *weft.Array { return system(s, in[1]) })}
					}
				}
				got := slices.Concat(solve(traced, 20)(s, p), slopes(solve(traced, 20))(s, p))
				for i, want := range slices.Concat(solve(inGo(t), 20)(s, p), slopes(solve(inGo(t), 20))(s, p)) {
					ExpectNear(t, fmt.Sprint("result ", i), AsDoubles(t, got[i]), AsDoubles(t, want), 1e-11)
				}
				if few, many := launches(t, slopes(solve(traced, 20)), s, p), launches(t, slopes(solve(traced, 2000)), s, p); many != few {
					t.Errorf("20 steps take %d launches, and 2000 take %d", few, many)
				}
			})
		}
	}
}

func TestSecondOrderThroughAParameterThatManySystemsShare(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(3, 4))
	s, p := Drawn(rt, r, 37, 3), Drawn(rt, r, 3, 3)
	second := func(f forms) arrays {
		first := slopes(func(in ...*weft.Array) arrays {
			return arrays{repeat(f, 3, in[0], func(s *weft.Array) *weft.Array { return systems["bias"](systems["product"](s, in[1]), in[1]) })}
		})
		return slopes(func(in ...*weft.Array) arrays { return first(in...)[1:] })(s, p)
	}
	got := second(traced)
	for i, want := range second(inGo(t)) {
		ExpectNear(t, fmt.Sprint("gradient ", i), AsDoubles(t, got[i]), AsDoubles(t, want), 1e-11)
	}
}

func TestExplainSaysThatALoopIsOneKernel(t *testing.T) {
	rt := testrt.Open(t)
	ExpectPlan(t, Single(func(in ...*weft.Array) *weft.Array { return repeat(traced, 1000, in[0], (*weft.Array).Cos) }),
		arrays{Vector(rt, 1, 2, 3)}, "1 kernel", "loops   in one kernel for 1000 steps")
}

// A long loop is cut into tiles of steps and of members, with shorter ones at the edges.
func TestLongLoopsAgainstPlainGo(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, size := range [][2]int{{100_003, 1}, {5003, 9}, {211, 1531}, {3, 40_001}} {
			steps, columns := size[0], size[1]
			xs, want := make([]float32, steps*columns), make([]float32, steps*columns)
			for i := range xs {
				xs[i] = float32(i * 7919 % 101)
			}
			average, hash := make([]float32, columns), uint64(1)
			for i, x := range slices.Backward(xs) {
				if i%columns == columns-1 {
					hash = hash*6364136223846793005 + 1
				}
				average[i%columns] += float32(0.25 * (x - average[i%columns]))
				want[i] = average[i%columns] + float32(hash>>60)
			}
			final, ys := weft.Scan(func(c, x arrays) (_, _ arrays) {
				average, hash := c[0].Add(x[0].Sub(c[0]).Mul(0.25)), c[1].Mul(6364136223846793005).Add(1)
				return arrays{average, hash}, arrays{average.Add(hash.ShiftRight(60).AsType(weft.Float32))}
			}, arrays{rt.Zeros(weft.Float32, columns), rt.Scalar(weft.Uint64, 1)}, arrays{weft.FromSlice(rt, xs, steps, columns)}, weft.ScanConfig{Reverse: true})
			ExpectSame(t, ys[0], weft.FromSlice(rt, want, steps, columns))
			ExpectSame(t, final[0], weft.FromSlice(rt, average))
			Expect(t, final[1], hash)
		}
	})
}

func TestMembersOfAWhileEndByThemselves(t *testing.T) {
	// Member n takes n² steps, so the last ones outlast several tiles. It reads a table that has no entry for a step more.
	const members = 131
	count := func(in ...*weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Greater(0) }, func(s ...*weft.Array) arrays {
			return arrays{s[0].Sub(1), s[1].Add(in[1].Take(weft.Where(s[0].Greater(0), s[0].And(1), 99), 0))}
		}, in[0].Mul(in[0]), in[0].Mul(0))[1:]
	}
	want := make([]int32, members)
	for n := range want {
		want[n] = int32(n*n/2*3 + (n*n+1)/2*5)
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		f, args := weft.VMap(count, weft.VMapConfig{InAxes: []int{0, weft.NoAxis}}), arrays{rt.Arange(weft.Int32, members).Copy(), weft.FromSlice(rt, []int32{3, 5})}
		Expect(t, f(args...)[0], want...)
		if n := launches(t, f, args...); n > 10 {
			t.Errorf("it takes %d launches", n)
		}
	})
}

// Here a member that is not active still changes, so it must go on for as long as any other does.
func TestMembersOfAWhileThatAreNotMaskedGoOnTogether(t *testing.T) {
	rt := testrt.Open(t)
	active := func(s ...*weft.Array) *weft.Array { return s[0].Less(100) }
	for name, step := range map[string]func(s ...*weft.Array) arrays{
		"the condition's own state": func(s ...*weft.Array) arrays { return arrays{s[0].Add(1), weft.Where(active(s...), s[1].Add(1), s[1])} },
		"another result":            func(s ...*weft.Array) arrays { return arrays{weft.Where(active(s...), s[0].Add(1), s[0]), s[1].Add(1)} },
		"by another mask":           func(s ...*weft.Array) arrays { return arrays{weft.Where(s[0].Less(110), s[0].Add(1), s[0]), s[1]} },
	} {
		t.Run(name, func(t *testing.T) {
			x, cond := rt.Arange(weft.Int32, 0, 150, 2), func(s ...*weft.Array) *weft.Array { return active(s...).Any() }
			got := weft.While(cond, step, x, x)
			for i, want := range inGo(t).while(cond, step, x, x) {
				ExpectSame(t, got[i], want)
			}
		})
	}
}

func TestALoopNamesItsFirstBadIndex(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, shape := range [][]int{{}, {40}} {
			table := rt.Arange(weft.Int64, 1, 11).Copy()
			last := repeat(traced, 1<<30, rt.Zeros(weft.Int64, shape...), func(i *weft.Array) *weft.Array { return i.Add(table.Take(i, 0).Minimum(1)) })
			ExpectFailure(t, last, weft.ErrIndex, "index 10 ")
		}
	})
}

func TestOnlyTheSideThatIsTakenChecksItsBins(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		countFrom := func(least int) func(...*weft.Array) arrays {
			return func(bins ...*weft.Array) arrays {
				return joined(weft.Scan(func(counts, bin arrays) (_, _ arrays) {
					return weft.Cond(bin[0].Min().GreaterEqual(least), func(...*weft.Array) arrays {
						return arrays{counts[0].Add(bin[0].BinCount(weft.BinCountConfig{Size: 2}))}
					}, same, counts[0]), nil
				}, arrays{rt.Zeros(weft.Int64, 2)}, bins, weft.ScanConfig{}))
			}
		}
		bins := weft.FromSlice(rt, []int64{1, -1, 0, 1, -1}, 5, 1)
		if plan := explained(t, countFrom(0), bins); !strings.Contains(plan, "in one kernel for 5 steps") {
			t.Errorf("the loop is no kernel:\n%s", plan)
		}
		Expect[int64](t, countFrom(0)(bins)[0], 1, 2)
		ExpectFailure(t, countFrom(-1)(bins)[0], weft.ErrIndex, "negative number")
	})
}

func TestANormInALoopDoesNotOverflow(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		// The squares leave the range after 60 steps or so, and the launch then starts again with care.
		final, ys := weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].Mul(2)}, arrays{c[0].Norm()} }, arrays{Vector(rt, 3, 4)}, nil, weft.ScanConfig{Length: 100})
		Expect[float32](t, final[0], 3*0x1p100, 4*0x1p100)
		for i, norm := range Elements[float32](t, ys[0]) {
			if want := math.Ldexp(5, i); math.Abs(float64(norm)/want-1) > 1e-6 {
				t.Fatalf("norm %d is %v, want %v", i, norm, want)
			}
		}
	})
}

func TestALoopUpdatesALargeCarryInsideItsKernel(t *testing.T) {
	const n = 5000
	fibonacci := func(in ...*weft.Array) arrays {
		return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Less(n) }, func(s ...*weft.Array) arrays {
			return arrays{s[0].Add(1), s[1].SetAt(s[1].Slice(weft.RangeAt(s[0].Sub(2), 2)).Sum().AsType(weft.Uint16), weft.By(s[0]))}
		}, in[0].Runtime().Scalar(weft.Int32, 2), in[0])[1:]
	}
	want := slices.Repeat([]uint16{1}, n)
	for i := 2; i < n; i++ {
		want[i] = want[i-1] + want[i-2]
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		ones := rt.Ones(weft.Uint16, n).Copy()
		Expect(t, fibonacci(ones)[0], want...)
		Expect(t, ones.Max(), uint16(1))
		if count := launches(t, fibonacci, ones); count > 5 {
			t.Errorf("it takes %d launches", count)
		}
	})
}

func TestAnyNumberOfStepsCompilesAndIsCancelled(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, shape := range [][]int{{}, {100_000}} {
			p := weft.Compile(rt, Single(func(in ...*weft.Array) *weft.Array { return repeat(traced, math.MaxInt, in[0], (*weft.Array).Cos) }))
			x := rt.Zeros(weft.Float32, shape...).Copy()
			if _, err := p.Explain(t.Context(), x); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			_, err := p.Call(ctx, x)
			cancel()
			ExpectError(t, err, context.DeadlineExceeded)
		}
	})
}

func TestAWhileInsideALoopTakesNoLaunchForEachStep(t *testing.T) {
	// Newton's method solves y + y³/10 = c + x, from the last solution c. Where x is 0 it takes no step.
	solve := func(f forms, c, x *weft.Array) *weft.Array {
		excess := func(y *weft.Array) *weft.Array {
			return y.Mul(y).Mul(y).Mul(0.1).Add(y).Sub(c.Mul(c).Mul(c).Mul(0.1).Add(c).Add(x))
		}
		return f.while(func(s ...*weft.Array) *weft.Array { return excess(s[0]).Abs().Greater(1e-9) },
			func(s ...*weft.Array) arrays {
				return arrays{s[0].Sub(excess(s[0]).Div(s[0].Mul(s[0]).Mul(0.3).Add(1)))}
			}, c)[0]
	}
	nests := map[string]func(f forms, xs *weft.Array) arrays{
		"scan": func(f forms, xs *weft.Array) arrays {
			return joined(f.scan(func(c, x arrays) (_, _ arrays) {
				y := solve(f, c[0], x[0])
				return arrays{y}, arrays{weft.Stack(0, c[0], y)}
			}, arrays{xs.Max()}, arrays{xs}, weft.ScanConfig{Reverse: true}))
		},
		"while": func(f forms, xs *weft.Array) arrays {
			return f.while(func(s ...*weft.Array) *weft.Array { return s[0].Less(xs.Dim(0)) }, func(s ...*weft.Array) arrays {
				return arrays{s[0].Add(1), solve(f, s[1], xs.Take(s[0], 0))}
			}, xs.Runtime().Scalar(weft.Int64, 0), xs.Max())
		},
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for name, nest := range nests {
			for _, steps := range []int{1, 5, 100} {
				xs := rt.Arange(weft.Float64, steps).Mod(5).Sub(2)
				got := nest(traced, xs)
				for i, want := range nest(inGo(t), xs) {
					ExpectSame(t, got[i], want)
				}
				if n := launches(t, func(in ...*weft.Array) arrays { return nest(traced, in[0]) }, xs); n > 10 {
					t.Errorf("%s of %d steps takes %d launches", name, steps, n)
				}
			}
		}
	})
}

func TestACostlySideOnManyMembersIsNotComputedInVain(t *testing.T) {
	f := func(in ...*weft.Array) arrays {
		return joined(weft.Scan(func(c, x arrays) (_, _ arrays) {
			return weft.Cond(x[0].Greater(0), func(in ...*weft.Array) arrays { return arrays{in[0].Sin().Exp().Erf()} }, same, c...), nil
		}, in[:1], in[1:], weft.ScanConfig{}))
	}
	rt := testrt.Open(t)
	ExpectPlan(t, f, arrays{Counting(rt, 3), Counting(rt, 100)}, "1 kernel", "in one kernel")
	ExpectPlan(t, f, arrays{Counting(rt, 100_000), Counting(rt, 100)}, "3 kernels", "cond: a branch")
}
