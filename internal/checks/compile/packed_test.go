package compile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

// openPacking skips a test on a processor that has no generated code, and so packs nothing.
func openPacking(t *testing.T, opts ...weft.Option) *weft.Runtime {
	t.Helper()
	rt := testrt.Open(t, opts...)
	if strings.Contains(rt.DefaultDevice().Description(), "portable") {
		t.Skip("the interpreter packs nothing")
	}
	return rt
}

// expectHeld checks the memory in use, in units of some bytes.
func expectHeld(t *testing.T, rt *weft.Runtime, unit, want int64, when string) {
	t.Helper()
	if got := rt.DefaultDevice().Allocator().Stats().Active; got < want*unit || got > want*unit+unit/4 {
		t.Errorf("%d bytes are held %s, want %d times %d", got, when, want, unit)
	}
}

func collect(rt *weft.Runtime) { rt.DefaultDevice().Allocator().ClearCache() }

func TestPackedProductsMatchEagerOnes(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(18, 1))
	forms := map[string]func(x, w *weft.Array) *weft.Array{
		"plain": func(x, w *weft.Array) *weft.Array { return x.MatMul(w) },
		"transposed": func(x, w *weft.Array) *weft.Array {
			return x.MatMul(w.Reshape(w.Dim(1), -1).Transpose()).Add(x.Runtime().Arange(x.DType(), w.Dim(1)))
		},
		"on the left": func(x, w *weft.Array) *weft.Array { return w.Transpose().MatMul(x.Transpose()).ReLU() },
		"flipped":     func(x, w *weft.Array) *weft.Array { return x.MatMul(w.Flip()) },
		"folded":      func(x, w *weft.Array) *weft.Array { return x.MatMul(w.Abs().Sub(1)) },
		"spelled out": func(x, w *weft.Array) *weft.Array { return x.ExpandDims(2).Mul(w).Sum(1) },
		"batched": func(x, w *weft.Array) *weft.Array {
			return x.Reshape(-1, 2, w.Dim(0)/2).SwapAxes(0, 1).MatMul(w.Reshape(2, -1, w.Dim(1)))
		},
		"two axes deep": func(x, w *weft.Array) *weft.Array {
			return weft.Einsum("iab,baj->ij", x.Reshape(x.Dim(0), 2, -1), w.Reshape(-1, 2, w.Dim(1)))
		},
		"in halves": func(x, w *weft.Array) *weft.Array {
			half := w.Dim(1) / 2
			return x.MatMul(w.Slice(weft.All(), weft.Until(half))).Sum().Add(x.MatMul(w.Slice(weft.All(), weft.From(half))))
		},
		"in a branch": func(x, w *weft.Array) *weft.Array {
			side := func(scale int) func(...*weft.Array) arrays {
				return func(in ...*weft.Array) arrays { return arrays{in[0].MatMul(w).Mul(scale)} }
			}
			return weft.Cond(x.Sum().Greater(0), side(1), side(2), x)[0]
		},
		"a slice for each step": func(x, w *weft.Array) *weft.Array {
			stack := w.Reshape(2, -1, w.Dim(1))
			_, ys := weft.Scan(func(carry, w arrays) (next, y arrays) {
				return arrays{carry[0].Neg()}, arrays{carry[0].MatMul(w[0])}
			}, arrays{x.Slice(weft.All(), weft.Until(stack.Dim(1)))}, arrays{stack}, weft.ScanConfig{Reverse: x.Dim(0)%2 == 0})
			return ys[0]
		},
	}
	for _, name := range slices.Sorted(maps.Keys(forms)) {
		t.Run(name, func(t *testing.T) {
			for range 3 {
				sums := wefttest.OneOf(r, weft.Float32, weft.Float32, weft.Float64, weft.Int32)
				depth, columns := 2*(40+r.IntN(200)), wefttest.OneOf(r, 64, 72, 96, 17+r.IntN(200))
				w := wefttest.Whole(rt, r, wefttest.OneOf(r, sums, sums, weft.Int8), depth, columns)
				kept := w.Copy()
				f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return forms[name](x, w) })
				for _, rows := range []int{2 + r.IntN(70), 1} {
					x := wefttest.Whole(rt, r, sums, rows, depth)
					wefttest.ExpectSame(t, f(x), forms[name](x, kept))
					w.Free()
				}
			}
		})
	}
}

func TestPackedFilters(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 6))
	for _, c := range []nn.ConvConfig{{Padding: []int{1}}, {Stride: []int{2}, Groups: 2}, {Padding: []int{1}, ChannelsLast: true}} {
		filters := 2 * (20 + r.IntN(30))
		w := wefttest.Whole(rt, r, weft.Float32, filters, 32/max(c.Groups, 1), 3, 3)
		kept := w.Copy()
		f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return nn.Conv2d(x, w, nil, c) })
		images := arrays{wefttest.Whole(rt, r, weft.Float32, 1, 32, 7, 7), wefttest.Whole(rt, r, weft.Float32, 3, 32, 5, 9)}
		if c.ChannelsLast {
			images = arrays{images[0].MoveAxis(1, -1).Copy(), images[1].MoveAxis(1, -1).Copy()}
		}
		results, done := measure(t, rt, func() arrays {
			first := f(images[0])
			w.Free()
			return arrays{first, f(images[1])}
		})
		if n := done.launches["pack"]; n < 1 || n > 2 || done.launches["unpack"] > 0 { // the columns left over take a second launch
			t.Errorf("%+v: the launches were %v, want the filters packed once", c, done.launches)
		}
		for i, x := range images {
			wefttest.ExpectSame(t, results[i].Round().Add(0), nn.Conv2d(x, kept, nil, c).Add(0)) // Winograd's sums are not exact
		}
	}
}

func TestEachTraceChoosesItsConvolutionFromOneCopy(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 7))
	c := nn.ConvConfig{Padding: []int{1}}
	// These take the plain sums, Winograd's small tile, and its large one.
	images := arrays{wefttest.Whole(rt, r, weft.Float32, 1, 64, 3, 3), wefttest.Whole(rt, r, weft.Float32, 1, 64, 6, 6), wefttest.Whole(rt, r, weft.Float32, 4, 64, 16, 16)}
	for first := range images {
		w := wefttest.Whole(rt, r, weft.Float32, 64, 64, 3, 3)
		f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return nn.Conv2d(x, w, nil, c) })
		wefttest.Ready(t, f(images[first]))
		results, done := measure(t, rt, func() arrays { return arrays{f(images[0]), f(images[1]), f(images[2])} })
		if done.launches["pack"] > 0 {
			t.Errorf("after image %d, the others launched %v", first, done.launches)
		}
		for i, x := range images {
			wefttest.ExpectSame(t, results[i].Round().Add(0), nn.Conv2d(x, w, nil, c).Add(0))
		}
	}
}

func TestPackedFiltersTakeOnlyTheirOwnSize(t *testing.T) {
	const size = 256 * 256 * 9 * 4
	rt := openPacking(t)
	w, x := wefttest.Ready(t, rt.Ones(weft.Float32, 256, 256, 3, 3).Copy()), rt.Ones(weft.Float32, 1, 256, 14, 14).Copy()
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		return nn.Conv2d(x, w, nil, nn.ConvConfig{Padding: []int{1}}).Max().Round()
	})
	wefttest.Expect[float32](t, f(x), 256*9)
	w.Free()
	collect(rt)
	expectHeld(t, rt, size, 1, "after the filters were freed")
	runtime.KeepAlive(f)
}

func TestAConstantIsPackedOnceAndThenMayBeFreed(t *testing.T) {
	const depth, columns, size = 512, 1000, 512 * 1000 * 4
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 2))
	w, bias := wefttest.Whole(rt, r, weft.Float32, depth, columns), wefttest.Whole(rt, r, weft.Float32, columns)
	// The expected values come from a runtime of their own, which leaves this one's figures alone.
	other := testrt.Open(t)
	there := func(x *weft.Array) *weft.Array {
		return weft.FromSlice(other, wefttest.Elements[float32](t, x), x.Shape()...)
	}
	sameW, sameBias := there(w), there(bias)
	layer := func(x, w, bias *weft.Array) *weft.Array {
		if x.Dim(0) == 13 { // which needs the elements as they were
			return x.MatMul(w).Add(w.Take(x.Runtime().Arange(weft.Int64, 13), 0))
		}
		return x.MatMul(w).Add(bias)
	}
	compile := func() func(*weft.Array) *weft.Array {
		return weft.JIT(rt, func(x *weft.Array) *weft.Array { return layer(x, w, bias) })
	}
	f, g := compile(), compile()
	try := func(f func(*weft.Array) *weft.Array, rows int) {
		t.Helper()
		x := wefttest.Whole(rt, r, weft.Float32, rows, depth)
		y := f(x)
		wefttest.ExpectSame(t, there(y), layer(there(x), sameW, sameBias))
		x.Free()
		y.Free()
	}
	for _, rows := range []int{1, 3, 40} {
		try(f, rows)
	}
	try(g, 2)
	expectHeld(t, rt, size, 2, "by the user and two functions")

	w.Free()
	bias.Free()
	expectHeld(t, rt, size, 1, "once the user has freed the weights")
	before := peak(rt)
	try(f, 3)
	try(f, 7)
	try(g, 20)
	expectHeld(t, rt, size, 1, "after new traces")
	if grown := peak(rt) - before; grown > size/4 {
		t.Errorf("new traces raised the peak by %d bytes", grown)
	}
	wefttest.ExpectError(t, w.Err(), weft.ErrFreed)
	wefttest.ExpectFailure(t, compile()(rt.Ones(weft.Float32, 1, depth)), weft.ErrFreed)

	try(f, 13)
	runtime.KeepAlive(g)
	collect(rt)
	expectHeld(t, rt, size, 0, "when the functions are gone")
	runtime.KeepAlive(w)
}

func TestAPackedCopyGoesWithItsFunction(t *testing.T) {
	const size = 512 * 512 * 4
	rt := openPacking(t)
	w, x := rt.Ones(weft.Float32, 512, 512).Copy(), rt.Ones(weft.Float32, 512)
	collect(rt)
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.MatMul(w.Transpose()).Max() })
	wefttest.Expect[float32](t, f(x), 512)
	expectHeld(t, rt, size, 2, "with the function")
	runtime.KeepAlive(f)
	collect(rt)
	expectHeld(t, rt, size, 1, "without it")
	runtime.KeepAlive(w)
}

func TestOnlyThePackedFormOfAFoldedValueIsKept(t *testing.T) {
	const size = 512 * 512 * 4
	rt := openPacking(t)
	w := rt.Ones(weft.Float32, 512, 512).Copy()
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		scale := 3
		if x.Dim(0) == 9 {
			scale = 4
		}
		return x.MatMul(w.Mul(scale)).Max()
	}, weft.WithMaxTraces(1))
	for rows := 1; rows < 5; rows++ {
		wefttest.Expect[float32](t, f(rt.Ones(weft.Float32, rows, 512)), 3*512)
		collect(rt)
		expectHeld(t, rt, size, int64(1+1/rows), fmt.Sprint("after trace ", rows))
		w.Free()
	}
	wefttest.ExpectFailure(t, f(rt.Ones(weft.Float32, 9, 512)), weft.ErrFreed, "kept only what it computed")
}

func TestPackingNeverCostsMoreThanItCanReplace(t *testing.T) {
	const size = 512 * 512 * 4
	for name, use := range map[string]func(x, w *weft.Array) *weft.Array{
		"a part": func(x, w *weft.Array) *weft.Array { return x.MatMul(w.Slice(weft.All(), weft.Until(400+x.Dim(0)))) },
		"a table too": func(x, w *weft.Array) *weft.Array {
			return w.Take(x.ArgMax(1), 0).Tanh().MatMul(w.Transpose())
		},
	} {
		rt := openPacking(t)
		w := rt.Ones(weft.Float32, 512, 512).Copy()
		f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return use(x, w).Max() })
		for rows := 1; rows < 4; rows++ {
			wefttest.Ready(t, f(rt.Ones(weft.Float32, rows, 512)))
		}
		collect(rt)
		expectHeld(t, rt, size, 1, "for "+name)
		runtime.KeepAlive(f)
	}

	for rows, limit := range map[int]int64{1: 3 * size, 54: 5 * size} { // the second has room for the copy or the result
		rt := openPacking(t, weft.WithMemoryLimit(limit))
		w := rt.Ones(weft.Float32, 16, size/4/16)
		f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.MatMul(w) })
		wefttest.Expect[float32](t, f(rt.Ones(weft.Float32, rows, 16)).Max(), 16)
		collect(rt)
		expectHeld(t, rt, size, 1, "where memory is short")
		runtime.KeepAlive(f)
	}
}

func TestAFunctionKeepsAConstantInOneOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(18, 8))
	for name, c := range map[string]struct {
		weights []int
		inputs  [2][]int // which by themselves would want different copies, or a copy and the original
		f       func(x, w *weft.Array) *weft.Array
	}{
		"a best match": {[]int{64, 4096}, [2][]int{{1, 64}, {80, 64}}, func(x, w *weft.Array) *weft.Array { return x.MatMul(w).Max(1) }},
		"filters": {[]int{256, 128, 2, 2}, [2][]int{{1, 128, 2, 2}, {2, 128, 6, 6}}, func(x, w *weft.Array) *weft.Array {
			return nn.Conv2d(x.Neg(), w, nil, nn.ConvConfig{})
		}},
		"two orders of depth": {[]int{16, 24, 250}, [2][]int{{3, 16, 24}, {5, 24, 16}}, func(x, w *weft.Array) *weft.Array {
			if x.Dim(1) == 24 {
				x = x.SwapAxes(1, 2)
			}
			return weft.Einsum("iab,abj->ij", x, w)
		}},
		"either side": {[]int{300, 400}, [2][]int{{2, 300}, {3, 400}}, func(x, w *weft.Array) *weft.Array {
			if x.Dim(1) == 400 {
				w = w.Transpose()
			}
			return x.MatMul(w)
		}},
		"a zero point": {[]int{256, 512}, [2][]int{{1, 256}, {30, 256}}, func(x, w *weft.Array) *weft.Array {
			return x.AsType(weft.Int32).Sub(3).MatMul(w.AsType(weft.Int32))
		}},
	} {
		for first := range 2 {
			rt, other, dtype := openPacking(t), testrt.Open(t), weft.Float32
			if name == "a zero point" {
				dtype = weft.Int8
			}
			pair := func(shape []int) (here, there *weft.Array) {
				seed := r.Uint64()
				return wefttest.Whole(rt, rand.New(rand.NewPCG(seed, 0)), dtype, shape...), wefttest.Whole(other, rand.New(rand.NewPCG(seed, 0)), dtype, shape...)
			}
			w, same := pair(c.weights)
			f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return c.f(x, w) })
			for i := range 4 {
				if i == 2-first { // before the second trace, or after it
					w.Free()
				}
				x, sameX := pair(c.inputs[(first+i)%2])
				y := f(x)
				if !slices.Equal(wefttest.AsDoubles(t, y), wefttest.AsDoubles(t, c.f(sameX, same))) {
					t.Errorf("%s: call %d from input %d is wrong", name, i, first)
				}
				x.Free()
				y.Free()
			}
			collect(rt)
			expectHeld(t, rt, int64(same.Size()*dtype.Size()), 1, fmt.Sprintf("for %s, from input %d", name, first))
			runtime.KeepAlive(f)
		}
	}
}

func TestNewTracesFindWhatDependsOnTheirShapes(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(18, 9))
	table, steps, w := wefttest.Whole(rt, r, weft.Int8, 2000, 64), wefttest.Whole(rt, r, weft.Float32, 64), wefttest.Whole(rt, r, weft.Float32, 64, 64)
	layer := func(x, table, steps, w *weft.Array) *weft.Array {
		angles := x.Runtime().Arange(weft.Int32, x.Dim(0)).AsType(weft.Float32).ExpandDims(1).Mul(steps)
		return x.Add(table.Slice(weft.Until(x.Dim(0))).AsType(weft.Float32)).Add(angles).MatMul(w)
	}
	kept := arrays{table.Copy(), steps.Copy(), w.Copy()}
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return layer(x, table, steps, w) })
	for rows, call := range []func(*weft.Array) *weft.Array{1: f, 2: f, 3: weft.JIT(rt, f)} { // the last inlines it
		if x := wefttest.Whole(rt, r, weft.Float32, rows, 64); call != nil {
			wefttest.ExpectSame(t, call(x), layer(x, kept[0], kept[1], kept[2]))
			table.Free()
			steps.Free()
			w.Free()
			collect(rt)
		}
	}
}

func TestPackedConstantsKeepTheirValues(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(18, 3))
	x, data := wefttest.Whole(rt, r, weft.Float32, 5, 100), wefttest.Elements[float32](t, wefttest.Whole(rt, r, weft.Float32, 100, 100))
	product := func(w *weft.Array) *weft.Program {
		return weft.Compile(rt, func(in ...*weft.Array) arrays { return arrays{in[0].MatMul(w)} })
	}
	want := x.MatMul(weft.FromSlice(rt, data, 100, 100))

	t.Run("donated", func(t *testing.T) {
		w := weft.FromSlice(rt, data, 100, 100)
		first := product(w)
		wefttest.ExpectSame(t, wefttest.Call(t, first, x)[0], want)
		wefttest.ExpectSame(t, wefttest.Call(t, product(w.Donate().Neg()), x)[0].Neg().Add(0), want)
		wefttest.ExpectSame(t, wefttest.Call(t, first, x.Slice(weft.Until(2)))[0], want.Slice(weft.Until(2)))
	})
	t.Run("on another device", func(t *testing.T) {
		w, there := weft.FromSlice(rt, data, 100, 100), testrt.On(t, rt, testdevice.New(testdevice.Config{}))
		p := product(w)
		wefttest.Call(t, p, x)
		w.Free()
		wefttest.ExpectSame(t, wefttest.Call(t, p, x.To(there.DefaultDevice()))[0], want)
	})
	t.Run("called by another function", func(t *testing.T) {
		w := weft.FromSlice(rt, data, 100, 100)
		p := product(w)
		wefttest.Call(t, p, x)
		w.Free()
		wefttest.ExpectSame(t, weft.JIT(rt, func(y *weft.Array) *weft.Array { return wefttest.Call(t, p, x)[0].Add(y) })(want), want.Mul(2))
	})
	t.Run("mapped, split and differentiated", func(t *testing.T) {
		w := weft.FromSlice(rt, data, 100, 100)
		layer := func(in ...*weft.Array) arrays { return arrays{in[0].MatMul(w)} }
		group, err := rt.Group(rt.DefaultDevice())
		if err != nil {
			t.Fatal(err)
		}
		mapped := weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Sum(layer(in...)[0])} })
		split := weft.Split(rt, layer, weft.SplitConfig{ChunkSize: 2})
		slope := weft.JIT(rt, weft.Grad(func(in ...*weft.Array) arrays { return arrays{layer(in...)[0].Square().Sum()} }, weft.GradConfig{}))
		slopes := want.Mul(2).MatMul(w.Transpose())
		for _, rows := range []weft.Index{weft.All(), weft.Until(1)} {
			wefttest.ExpectSame(t, wefttest.Call(t, mapped, x.Slice(rows).ExpandDims(0))[0].Squeeze(0), want.Slice(rows))
			wefttest.ExpectSame(t, wefttest.Call(t, split, x.Slice(rows))[0], want.Slice(rows))
			wefttest.ExpectSame(t, slope(x.Slice(rows))[0], slopes.Slice(rows))
			w.Free()
		}
	})
	t.Run("borrowed again", func(t *testing.T) {
		first := product(weft.Borrow(rt, data, 100, 100))
		wefttest.ExpectSame(t, wefttest.Call(t, first, x)[0], want)
		clear(data)
		wefttest.Expect[float32](t, wefttest.Call(t, product(weft.Borrow(rt, data, 100, 100)), x)[0].Abs().Max(), 0)
		runtime.KeepAlive(first)
	})
}

func TestConcurrentTracesShareAPackedCopy(t *testing.T) {
	rt := openPacking(t)
	w := rt.Ones(weft.Float32, 512, 512).Copy()
	collect(rt)
	var group sync.WaitGroup
	functions := make([]func(*weft.Array) *weft.Array, 3)
	for i := range functions {
		functions[i] = weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.MatMul(w).Max() })
		for rows := range 3 {
			group.Go(func() { wefttest.Expect[float32](t, functions[i](rt.Ones(weft.Float32, 1+rows, 512)), 512) })
		}
	}
	group.Wait()
	w.Free()
	expectHeld(t, rt, 512*512*4, 1, "by all")
	runtime.KeepAlive(functions)
}

func TestAConstantMayBeFreedWhileOthersTrace(t *testing.T) {
	rt := testrt.Open(t)
	w := rt.Ones(weft.Float32, 64, 4096).Copy()
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.MatMul(w).Max(1).Min() })
	wefttest.Expect[float32](t, f(rt.Ones(weft.Float32, 1, 64)), 64)
	var group sync.WaitGroup
	for i, rows := range []int{2, 70, 3, 70, 80} { // the large ones read the original
		group.Go(func() {
			for range 3 {
				wefttest.Expect[float32](t, f(rt.Ones(weft.Float32, rows, 64)), 64)
			}
		})
		if i == 2 {
			group.Go(w.Free)
		}
	}
	group.Wait()
}

func TestALoopPacksAnInvariantOperandBeforehand(t *testing.T) {
	rt, r := openPacking(t), rand.New(rand.NewPCG(18, 4))
	step := func(h, w *weft.Array) *weft.Array { return h.MatMul(w.Transpose()).Sign() }
	repeat := func(n int, h *weft.Array, f func(*weft.Array) *weft.Array) *weft.Array {
		final, _ := weft.Scan(func(carry, _ arrays) (next, y arrays) { return arrays{f(carry[0])}, nil }, arrays{h}, nil, weft.ScanConfig{Length: n})
		return final[0]
	}
	p := weft.Compile(rt, func(in ...*weft.Array) arrays {
		return arrays{repeat(4, in[0], func(h *weft.Array) *weft.Array {
			return repeat(5, h, func(h *weft.Array) *weft.Array { return step(h, in[1]) }).Neg()
		})}
	})
	for _, n := range []int{192, 200} { // whole panels, and some columns over, which a driver may treat in its own way
		h, w := wefttest.Whole(rt, r, weft.Float32, 20, n), wefttest.Whole(rt, r, weft.Float32, n, n)
		want := h
		for range 20 {
			want = step(want, w)
		}
		wefttest.ExpectSame(t, wefttest.Call(t, p, h, w)[0].Add(0), want.Add(0))
		text, err := p.Explain(t.Context(), h, w)
		if before, inside, _ := strings.Cut(text, "a loop of"); err != nil || !strings.Contains(before, ": pack\n") || n == 192 && strings.Contains(inside, "pack") {
			t.Errorf("want packing before the loops only, and got %v\n%s", err, text)
		}
	}
}

// BenchmarkPacked times products with weights that are closed over, and with the same as an argument.
func BenchmarkPacked(b *testing.B) {
	rt, r := testrt.Open(b), rand.New(rand.NewPCG(18, 5))
	for _, n := range []int{512, 4096} {
		for _, order := range []string{"plain", "transposed"} {
			w := wefttest.Whole(rt, r, weft.Float32, n, n)
			if order == "transposed" {
				w = w.Transpose()
			}
			for _, rows := range []int{1, 4, 16, 128} {
				x := wefttest.Whole(rt, r, weft.Float32, rows, n)
				constant := weft.JIT(rt, func(x, _ *weft.Array) *weft.Array { return x.MatMul(w) })
				for i, f := range []func(x, w *weft.Array) *weft.Array{weft.JIT(rt, (*weft.Array).MatMul), constant} {
					b.Run(fmt.Sprintf("%d/%s/rows=%d/%s", n, order, rows, []string{"argument", "constant"}[i]), func(b *testing.B) {
						f(x, w).Free()
						for b.Loop() {
							f(x, w).Free()
						}
					})
				}
			}
		}
	}
}
