package gradtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type (
	arrays   = []*array
	function = func(in ...*array) arrays
)

// Forms is a way to run loops and branches.
type Forms struct {
	config weft.ScanConfig
	run    func(f func(carry, x arrays) (next, y arrays), init, xs arrays, c weft.ScanConfig) (final, ys arrays)
	cond   func(pred *array, then, otherwise function, in ...*array) arrays
}

// Traced returns Scan, with some options, and Cond.
func Traced(c weft.ScanConfig) Forms { return Forms{c, weft.Scan, weft.Cond} }

// unrolled returns a Go loop, and a choice between the results of both sides.
func unrolled(c weft.ScanConfig) Forms {
	return Forms{c, wefttest.UnrolledScan, func(pred *array, then, otherwise function, in ...*array) arrays {
		results := slices.Clone(then(in...))
		for i, other := range otherwise(in...) {
			results[i] = weft.Where(pred, results[i], other)
		}
		return results
	}}
}

func (f Forms) scan(init, xs arrays, step func(c, x arrays) (next, y arrays)) (final, ys arrays) {
	return f.run(step, init, xs, f.config)
}

// flat joins all the elements of some arrays.
func flat(lists ...arrays) *array {
	var parts arrays
	for _, x := range slices.Concat(lists...) {
		parts = append(parts, x.Reshape(-1))
	}
	return weft.Concat(0, parts...)
}

func row(x *array, i int) *array { return x.Slice(weft.At(i)) }

func counter(like *array) *array { return like.Runtime().Zeros(weft.Int32) }

// Program takes a matrix x, which has a row for each step, and a square matrix w of the same width.
type Program func(f Forms, x, w *array) *array

// Programs have loops and branches. Their values stay bounded for any number of steps.
var Programs = map[string]Program{
	"recurrent network": func(f Forms, x, w *array) *array {
		return flat(f.scan(arrays{w.Slice(weft.Until(2)).Sin()}, arrays{x}, func(c, in arrays) (_, _ arrays) {
			h := c[0].MatMul(w.Transpose().Div(3)).Sub(in[0].MatMul(w)).Add(row(w, 0)).Tanh()
			return arrays{h}, arrays{h}
		}))
	},
	"gates of one product": func(f Forms, x, w *array) *array {
		n, weights := w.Dim(0), weft.Concat(0, w, w.Cos()).Tile(1, 2).Sub(0.6)
		_, ys := f.scan(arrays{row(x, 0), row(w, 1)}, arrays{x}, func(c, in arrays) (_, _ arrays) {
			z := weft.Concat(0, in[0], c[0]).MatMul(weights)
			cell := z.Slice(weft.Until(n)).Sigmoid().Mul(c[1]).Add(z.Slice(weft.From(n)).Tanh())
			return arrays{cell.Tanh(), cell}, arrays{cell.LogSoftmax(0)}
		})
		return ys[0]
	},
	"batched products": func(f Forms, x, w *array) *array {
		both := weft.Stack(0, w, w.Transpose().Sin())
		return flat(f.scan(arrays{both.Slice(weft.All(), weft.Until(1))}, arrays{x}, func(c, in arrays) (_, _ arrays) {
			return arrays{c[0].MatMul(both).Mul(in[0]).Cos()}, nil
		}))
	},
	"a gradient takes several steps to reach a carry": func(f Forms, x, w *array) *array {
		one := x.Runtime().Ones(x.DType(), x.Dim(1))
		final, _ := f.scan(arrays{one, one, one, row(w, 0), w.Sum()}, arrays{x.Greater(0.5).AsType(x.DType())}, func(c, in arrays) (_, _ arrays) {
			return arrays{c[1].Mul(c[0]).Sin(), c[2].Add(in[0]), c[3].Square(), c[3].Cos(), c[4].Add(c[0].Sum())}, nil
		})
		return final[0]
	},
	"carries are kept, swapped and replaced": func(f Forms, x, w *array) *array {
		return flat(f.scan(arrays{w, row(x, 0), row(x, 1), row(w, 0), row(w, 1)}, arrays{x}, func(c, in arrays) (_, _ arrays) {
			return arrays{c[0], c[2], c[1].MatMul(c[0]).Add(c[3]).Mul(c[4]).Sin(), in[0], row(w, 2)}, arrays{in[0], c[0], c[1], c[1], w}
		}))
	},
	"a few elements are updated": func(f Forms, x, w *array) *array {
		final, _ := f.scan(arrays{x, counter(x)}, arrays{x}, func(c, in arrays) (_, _ arrays) {
			before := c[0].Take(c[1].Sub(1), 0)
			return arrays{c[0].SetAt(before.MatMul(w).Mul(in[0]).Sin(), weft.By(c[1])), c[1].Add(1)}, nil
		})
		return final[0]
	},
	"tables": func(f Forms, x, w *array) *array {
		small, large := w.Square(), x.Tile(50, 1)
		return flat(f.scan(arrays{row(w, 0), counter(x)}, arrays{x}, func(c, _ arrays) (_, _ arrays) {
			rows := large.Take(weft.Stack(0, c[1], c[1].Mod(2)), 0).Add(large.Slice(weft.RangeAt(c[1], 2))).Sum(0)
			h := c[0].Mul(small.Take(c[1].Mod(2), 0)).Add(rows).Add(small.Mean(0)).Sin()
			return arrays{h, c[1].Add(1)}, nil
		}))
	},
	"no carry": func(f Forms, x, w *array) *array {
		_, ys := f.scan(nil, arrays{x, x.Flip(0).Exp()}, func(_, in arrays) (_, _ arrays) {
			return nil, arrays{in[0].Log(), in[0].MatMul(w).Mul(in[1]).Softmax(0), in[0].Norm()}
		})
		return flat(ys[1:])
	},
	"loop in a loop": func(f Forms, x, w *array) *array {
		return flat(f.scan(arrays{row(w, 0)}, arrays{x}, func(c, outer arrays) (_, _ arrays) {
			return f.scan(c, arrays{outer[0]}, func(c, in arrays) (_, _ arrays) {
				h := c[0].MatMul(w).Mul(in[0]).Add(outer[0]).Cos()
				return arrays{h}, arrays{h.Sum()}
			})
		}))
	},
	"branch in a loop": func(f Forms, x, w *array) *array {
		table := x.Tile(50, 1)
		return flat(f.scan(arrays{row(w, 0), counter(x)}, arrays{x}, func(c, in arrays) (_, _ arrays) {
			out := f.cond(c[1].Mod(3).Equal(0),
				func(h ...*array) arrays { return arrays{h[0].MatMul(w).Sin(), h[0].Prod()} },
				func(h ...*array) arrays { return arrays{h[0].Mul(table.Take(c[1], 0)).Softmax(0), in[0].Max()} }, c[0])
			return arrays{out[0], c[1].Add(1)}, out[1:]
		}))
	},
	"loop in a branch": func(f Forms, x, w *array) *array {
		long := func(in ...*array) arrays {
			final, _ := f.scan(in, arrays{x}, func(c, in arrays) (_, _ arrays) { return arrays{c[0].MatMul(w).Mul(in[0]).Sin()}, nil })
			return final
		}
		same := func(in ...*array) arrays { return in }
		holds := x.Sum().Greater(0)
		return flat(f.cond(holds, long, same, row(x, 1)), f.cond(holds, same, long, row(w, 1)))
	},
}

// Control compares gradients through Scan and Cond with those of the unrolled program, to second order.
// Those are computed in float64 on the CPU. It runs one of every few programs.
func Control(t *testing.T, rt *weft.Runtime, typ weft.DType, every int) {
	t.Helper()
	host := testrt.Open(t)
	for i, name := range slices.Sorted(maps.Keys(Programs)) {
		if i%every > 0 {
			continue
		}
		r := rand.New(rand.NewPCG(17, uint64(i)))
		for round := range testenv.Scale(1, 6) {
			// More than 16 steps have compensated sums. Recompute has a remainder for some counts and not for others.
			steps, c := []int{3, 7, 4, 17, 6, 2}[(i+round)%6], weft.ScanConfig{Reverse: r.IntN(2) == 0, Recompute: (i+round)%3 == 1}
			t.Run(fmt.Sprint(name, steps, c), func(t *testing.T) {
				x, w := wefttest.Drawn(rt, r, steps, 3).AsType(typ), wefttest.Drawn(rt, r, 3, 3).AsType(typ)
				onHost := func(x *array) *array { return weft.FromSlice(host, wefttest.AsDoubles(t, x)).Reshape(x.Shape()...) }
				got, want := derivatives(Programs[name], Traced(c), x, w), derivatives(Programs[name], unrolled(c), onHost(x), onHost(w))
				for j, what := range []string{"value", "first for x", "first for w", "second for x", "second for w"} {
					wefttest.ExpectNear(t, what, wefttest.AsDoubles(t, got[j]), wefttest.AsDoubles(t, want[j]), 1000*formatOf(typ).epsilon)
				}
			})
		}
	}
}

// derivatives returns a loss, its gradients, and the gradients of a function of those, from one compiled function.
func derivatives(p Program, f Forms, x, w *array) arrays {
	both := weft.GradConfig{Args: []int{0, 1}}
	first := weft.ValueAndGrad(func(in ...*array) arrays { return arrays{p(f, in[0], in[1]).Sin().Mean()} }, both)
	second := weft.ValueAndGrad(func(in ...*array) arrays {
		loss, grads := first(in...)
		return slices.Concat(arrays{flat(grads).Add(1).Square().Mean()}, loss, grads)
	}, both)
	return weft.JIT(x.Runtime(), func(in ...*array) arrays {
		outs, grads := second(in...)
		return slices.Concat(outs[1:], grads)
	})(x, w)
}
