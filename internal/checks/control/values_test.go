package control_test

import (
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	. "github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

type arrays = []*weft.Array

// forms is a way to run loops and branches.
type forms struct {
	scan  func(f func(carry, x arrays) (next, y arrays), init, xs arrays, c weft.ScanConfig) (final, ys arrays)
	while func(cond func(...*weft.Array) *weft.Array, body func(...*weft.Array) arrays, init ...*weft.Array) arrays
	cond  func(pred *weft.Array, then, otherwise func(...*weft.Array) arrays, in ...*weft.Array) arrays
}

var traced = forms{weft.Scan, weft.While, weft.Cond}

// inGo returns the forms that use Go's own loops and branches.
func inGo(t *testing.T) forms {
	holds := func(x *weft.Array) bool { return Elements[bool](t, x)[0] }
	return forms{
		scan: UnrolledScan,
		while: func(cond func(...*weft.Array) *weft.Array, body func(...*weft.Array) arrays, state ...*weft.Array) arrays {
			for holds(cond(state...)) {
				state = body(state...)
			}
			return state
		},
		cond: func(pred *weft.Array, then, otherwise func(...*weft.Array) arrays, in ...*weft.Array) arrays {
			if holds(pred) {
				return then(in...)
			}
			return otherwise(in...)
		},
	}
}

func joined(final, ys arrays) arrays { return slices.Concat(final, ys) }

// programs take a matrix x of n rows, a square matrix w and a count. They compute in integers, so every order of summing agrees.
var programs = map[string]func(f forms, x, w, n *weft.Array) arrays{
	"running sum": func(f forms, x, _, _ *weft.Array) arrays {
		return joined(f.scan(func(c, x arrays) (_, _ arrays) { return arrays{c[0].Add(x[0])}, c }, arrays{x.Slice(weft.At(0))}, arrays{x}, weft.ScanConfig{}))
	},
	"reversed over strided slices": func(f forms, x, _, _ *weft.Array) arrays {
		return joined(f.scan(func(c, x arrays) (_, _ arrays) {
			s := c[0].Mul(3).Add(x[0]).Sub(x[1])
			return arrays{s}, arrays{s, s, x[0]}
		}, arrays{x.Sum(1)}, arrays{x.Transpose(), x.Mul(x).Flip().Transpose()}, weft.ScanConfig{Reverse: true}))
	},
	"a product needs its old carry": func(f forms, x, w, _ *weft.Array) arrays {
		return joined(f.scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].MatMul(w.Add(1).Transpose())}, nil }, arrays{x}, arrays{x}, weft.ScanConfig{}))
	},
	"carries change places": func(f forms, x, _, _ *weft.Array) arrays {
		return joined(f.scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[1], c[0].Add(c[1]), c[0].Flip(), c[3]}, arrays{c[2]} }, arrays{x, x, x.Add(1), x}, arrays{x}, weft.ScanConfig{}))
	},
	"a carry is updated": func(f forms, x, _, n *weft.Array) arrays {
		return joined(f.scan(func(c, row arrays) (_, _ arrays) {
			old := c[0].Take(c[1].Sub(1), 0)
			return arrays{c[0].AddAt(old.Add(row[0]), weft.By(c[1])), c[1].Add(1)}, arrays{old}
		}, arrays{x, n.Mul(0)}, arrays{x}, weft.ScanConfig{}))
	},
	"stacks are moved and joined": func(f forms, x, _, _ *weft.Array) arrays {
		_, ys := f.scan(func(_, x arrays) (_, _ arrays) { return nil, arrays{x[0].Add(1), x[0].Neg(), x[0].Mul(2), x[0].Sum()} }, nil, arrays{x}, weft.ScanConfig{})
		return arrays{ys[0].Transpose(), weft.Concat(1, x, ys[1]), weft.Concat(0, x.Reshape(-1), ys[2].Transpose().Reshape(-1)), ys[3].Flip()}
	},
	"some results are unused": func(f forms, x, _, n *weft.Array) arrays {
		final, ys := f.scan(func(c, x arrays) (_, _ arrays) {
			return arrays{c[0].Add(1), c[1].Add(c[2]), c[2].Add(x[1].Sum())}, arrays{c[0].Neg(), c[1].Neg()}
		}, arrays{x, n, n}, arrays{x.Neg(), x}, weft.ScanConfig{})
		return arrays{ys[1], final[1]}
	},
	"empty arrays": func(f forms, x, _, n *weft.Array) arrays {
		none := x.Slice(weft.All(), weft.Until(0))
		return joined(f.scan(func(c, x arrays) (_, _ arrays) { return arrays{c[0].Add(1), c[1].Add(x[0].Sum()).Add(1)}, x }, arrays{none, n}, arrays{none}, weft.ScanConfig{Reverse: true}))
	},
	"while": func(f forms, x, w, n *weft.Array) arrays {
		return f.while(func(s ...*weft.Array) *weft.Array { return s[0].Less(n) }, func(s ...*weft.Array) arrays { return arrays{s[0].Add(1), s[1].MatMul(w), s[2]} }, n.Mul(0), x, w)
	},
	"while of no steps hoists no bad index": func(f forms, x, _, n *weft.Array) arrays {
		return f.while(func(s ...*weft.Array) *weft.Array { return s[0].Less(0) }, func(s ...*weft.Array) arrays { return arrays{s[0].Add(x.Take(n.Add(1000), 0).Sum())} }, n)
	},
	"only one side runs": func(f forms, x, _, n *weft.Array) arrays {
		return f.cond(n.Greater(1000), func(...*weft.Array) arrays { return arrays{x.Take(n.Add(1000), 0), n} }, func(...*weft.Array) arrays { return arrays{x.Slice(weft.At(0)), n.Neg()} })
	},
	"nested": func(f forms, x, w, n *weft.Array) arrays {
		return joined(f.scan(func(c, row arrays) (_, _ arrays) {
			next := f.cond(c[1].Mod(2).Equal(0),
				func(in ...*weft.Array) arrays {
					return f.while(func(s ...*weft.Array) *weft.Array { return s[1].Less(n) }, func(s ...*weft.Array) arrays {
						return arrays{s[0].AddAt(row[0], weft.At(0)), s[1].Add(2)}
					}, in[0], c[1])[:1]
				},
				func(in ...*weft.Array) arrays {
					final, _ := f.scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].MatMul(w)}, nil }, in, nil, weft.ScanConfig{Length: 3})
					return final
				}, c[0])
			return arrays{next[0], c[1].Add(1)}, arrays{next[0].Sum(0)}
		}, arrays{x, n.Mul(0)}, arrays{x}, weft.ScanConfig{}))
	},
	"a side hands on what the other changes": func(f forms, x, _, n *weft.Array) arrays {
		same := func(in ...*weft.Array) arrays { return in }
		return slices.Concat(
			f.cond(n.Mod(2).Equal(0), same, func(in ...*weft.Array) arrays { return arrays{in[1].Flip(), in[0].SetAt(7, weft.At(0))} }, x, x.Neg()),
			f.cond(n.Mod(2).Equal(0), func(in ...*weft.Array) arrays { return arrays{in[0].Flip()} }, same, x.Add(1)))
	},
}

// eachDevice runs test on the CPU, and on a device that has a queue and memory of its own.
func eachDevice(t *testing.T, test func(t *testing.T, rt *weft.Runtime)) {
	rt := testrt.Open(t)
	t.Run("cpu", func(t *testing.T) { test(t, rt) })
	t.Run("queued", func(t *testing.T) { test(t, testrt.On(t, rt, testdevice.New(testdevice.Config{}))) })
}

func TestLoopsGiveWhatGoLoopsDo(t *testing.T) {
	eachDevice(t, func(t *testing.T, rt *weft.Runtime) {
		shapes := [][2]int{{1, 1}, {4, 3}, {5, 2}}
		if path.Base(t.Name()) == "cpu" { // the other device computes one scalar at a time
			shapes = append(shapes, [2]int{130, 40}, [2]int{131, 40})
		}
		for _, shape := range shapes {
			x := Counting(rt, shape[:]...).AsType(weft.Int64)
			w, n := Counting(rt, shape[1], shape[1]).AsType(weft.Int64).Mod(3), weft.FromSlice(rt, []int64{int64(shape[0] % 7)}).Reshape()
			for name, program := range programs {
				t.Run(fmt.Sprint(name, shape), func(t *testing.T) {
					want := program(inGo(t), x, w, n)
					compiled := weft.JIT(rt, func(in ...*weft.Array) arrays { return program(traced, in[0], in[1], in[2]) })
					closed := weft.JIT(rt, func(in ...*weft.Array) arrays { return program(traced, x, w, in[0]) })
					for _, got := range []arrays{program(traced, x, w, n), compiled(x, w, n), compiled(x.Copy().Donate(), w, n), closed(n)} {
						if len(got) != len(want) {
							t.Fatalf("got %d results, want %d: %v", len(got), len(want), got[0].Err())
						}
						for i := range want {
							ExpectSame(t, got[i], want[i])
						}
					}
				})
			}
		}
	})
}

func TestScanOfNoSteps(t *testing.T) {
	rt := testrt.Open(t)
	final, ys := weft.Scan(func(c, x arrays) (_, _ arrays) { return arrays{c[0].Add(x[0])}, c }, arrays{Vector(rt, 1, 2)}, arrays{rt.Zeros(weft.Float32, 0, 2)}, weft.ScanConfig{})
	Expect[float32](t, final[0], 1, 2)
	ExpectShape(t, ys[0], 0, 2)
}

func TestDrawsDifferAtEachStep(t *testing.T) {
	rt := testrt.Open(t)
	draws := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		draw := func(rt *weft.Runtime) *weft.Array { return random.Bits(rt.NextKey(), weft.Uint64) }
		_, ys := weft.Scan(func(c, _ arrays) (_, _ arrays) {
			_, inner := weft.Scan(func(c, _ arrays) (_, _ arrays) { return c, arrays{draw(x.Runtime())} }, c, nil, weft.ScanConfig{Length: 2})
			side := func(...*weft.Array) arrays { return arrays{draw(x.Runtime())} }
			last := weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Less(2) },
				func(s ...*weft.Array) arrays { return arrays{s[0].Add(1), draw(s[0].Runtime()), s[1]} }, c[0], draw(c[0].Runtime()), draw(x.Runtime()))
			return c, arrays{weft.Concat(0, inner[0], weft.Stack(0, draw(c[0].Runtime()), draw(x.Runtime()), weft.Cond(x.Equal(0), side, side)[0], last[1], last[2]))}
		}, arrays{x}, nil, weft.ScanConfig{Length: 50})
		return ys[0]
	})
	zero := rt.Zeros(weft.Int32)
	seeded := func() []uint64 {
		if err := rt.Seed(1); err != nil {
			t.Fatal(err)
		}
		return slices.Concat(Elements[uint64](t, draws(zero)), Elements[uint64](t, draws(zero)))
	}
	all := seeded()
	if !slices.Equal(all, seeded()) {
		t.Error("one seed gave two sequences")
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(all)))); distinct != 2*50*7 {
		t.Errorf("%d of %d draws are distinct", distinct, len(all))
	}
}

// A simulation often starts from zeros, and so has no argument that is a tracer.
func TestWorkOnConstantsAloneStillDraws(t *testing.T) {
	rt := testrt.Open(t)
	start := rt.Zeros(weft.Uint64, 2)
	draw := Single(func(in ...*weft.Array) *weft.Array {
		return random.Bits(in[0].Runtime().NextKey(), weft.Uint64, in[0].Shape()...)
	})
	for name, f := range map[string]func() arrays{
		"scan": func() arrays {
			_, ys := weft.Scan(func(_, x arrays) (_, _ arrays) { return nil, draw(x...) }, nil, arrays{start}, weft.ScanConfig{})
			return ys
		},
		"while": func() arrays {
			return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Equal(0).Any() }, draw, start)
		},
		"cond": func() arrays { return weft.Cond(start.Any(), same, draw, start) },
		"vmap": func() arrays { return weft.VMap(draw, weft.VMapConfig{})(start) },
	} {
		t.Run(name, func(t *testing.T) {
			ignoring := func(...*weft.Array) arrays { return f() }
			compiled, mapped := weft.JIT(rt, ignoring), weft.JIT(rt, weft.VMap(ignoring, weft.VMapConfig{}))
			var all []uint64
			for range 2 {
				all = slices.Concat(all, Elements[uint64](t, compiled(start)[0]), Elements[uint64](t, mapped(start)[0]))
			}
			if distinct := len(slices.Compact(slices.Sorted(slices.Values(all)))); distinct != 12 {
				t.Errorf("%d of 12 draws are distinct: %v", distinct, all)
			}
		})
	}
}
