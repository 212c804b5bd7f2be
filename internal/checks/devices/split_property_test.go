package devices

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type arrayFunc = func(in ...*weft.Array) arrays

// calling adapts a program to Compile and Grad.
func calling(t testing.TB, p *weft.Program) arrayFunc {
	return func(in ...*weft.Array) arrays {
		t.Helper()
		out, err := p.Call(t.Context(), in...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
}

// expectAlike compares arrays, to within a tolerance that is relative to 1 + |want|.
func expectAlike(t testing.TB, got, want arrays, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d results, want %d", len(got), len(want))
	}
	for i, w := range want {
		g, w64 := wefttest.Elements[float64](t, got[i].AsType(weft.Float64)), wefttest.Elements[float64](t, w.AsType(weft.Float64))
		if got[i].DType() != w.DType() || !slices.Equal(got[i].Shape(), w.Shape()) {
			t.Fatalf("result %d is %v%v, want %v%v", i, got[i].DType(), got[i].Shape(), w.DType(), w.Shape())
		}
		for j, v := range w64 {
			if !(max(g[j]-v, v-g[j]) <= tolerance*(1+max(v, -v))) {
				t.Fatalf("element %d of result %d is %v, want %v", j, i, g[j], v)
			}
		}
	}
}

// scattered returns small whole numbers, whose sums are exact, in a view of some kind.
func scattered(r *rand.Rand, rt *weft.Runtime, typ weft.DType, shape ...int) *weft.Array {
	stored, axis, kind := slices.Clone(shape), r.IntN(len(shape)), r.IntN(5)
	switch kind {
	case 0:
		slices.Reverse(stored)
	case 1:
		stored[0] *= 2
	case 2:
		stored[axis] = 1
	}
	size := 1
	for _, n := range stored {
		size *= n
	}
	data := make([]int32, size)
	for i := range data {
		data[i] = r.Int32N(3)
	}
	x := weft.FromSlice(rt, data).AsType(typ).Reshape(stored...)
	switch kind {
	case 0:
		return x.Transpose()
	case 1:
		return x.Slice(weft.All().Step(2))
	case 2:
		return x.BroadcastTo(shape...)
	case 3:
		return x.Flip(axis)
	}
	return x
}

// splitCase is a function that treats positions along the cut independently, with arguments for it.
type splitCase struct {
	weft.SplitConfig
	f    arrayFunc
	args arrays
}

func newSplitCase(r *rand.Rand, rt *weft.Runtime, typ weft.DType, length int) splitCase {
	c := splitCase{SplitConfig: weft.SplitConfig{Mode: weft.SplitMode(r.IntN(3)), ChunkSize: wefttest.OneOf(r, 1, 2, 3, 5, 5, max(length, 1), length+1)}}
	width, whole := wefttest.OneOf(r, 1, 3, 9), r.IntN(3)
	for i := range 3 {
		axis, shape := weft.NoAxis, []int{2, width}
		if i != whole {
			axis = r.IntN(6) - 3
			shape = slices.Insert(shape, (axis+3)%3, length)
		}
		c.InputAxes, c.args = append(c.InputAxes, axis), append(c.args, scattered(r, rt, typ, shape...))
	}
	captured, kinds := scattered(r, rt, typ, width), make([]int, 1+r.IntN(4))
	for i := range kinds {
		kinds[i], c.OutputAxes = r.IntN(10), append(c.OutputAxes, r.IntN(6)-3)
	}
	if r.IntN(3) == 0 {
		kinds, c.OutputAxes = append(kinds, kinds[0]), append(c.OutputAxes, c.OutputAxes[0])
	}
	c.f = func(in ...*weft.Array) (out arrays) {
		i, j := (whole+1)%3, (whole+2)%3
		a, b, w := in[i].MoveAxis(c.InputAxes[i], 0), in[j].MoveAxis(c.InputAxes[j], 0), in[whole]
		for slot, kind := range kinds {
			y := a
			switch kind {
			case 1:
				y = a.Mul(b).Add(w)
			case 2:
				y = b.Mul(captured).Mul(w)
			case 3:
				y = a.Runtime().Full(typ, slot%2, a.Shape()...)
			case 4:
				y = a.Slice(weft.All(), weft.Until(0))
			case 5:
				y = b.Repeat(2, 0)
			case 6:
				y = a.Mul(a).Reduce(weft.ReduceMax, wefttest.AlongRows)
			case 7:
				y = w.BroadcastTo(a.Shape()...)
			case 8:
				y = weft.Concat(1, a, b.Flip(2))
			case 9:
				y = a.Mul(w).CumSum(2)
			}
			switch c.Mode {
			case weft.SplitConcat:
				y = y.MoveAxis(0, c.OutputAxes[slot])
			case weft.SplitSum:
				y = y.Sum(0)
			case weft.SplitMean:
				y = y.Mean(0)
			}
			out = append(out, y)
		}
		return out
	}
	return c
}

func TestSplitEqualsTheWholeCall(t *testing.T) {
	r0 := newRig(t, "cct")
	rt, pair := r0.cpu, groupOf(t, r0.views[:2]...)
	types := []weft.DType{
		weft.Bool, weft.Int8, weft.Int16, weft.Int32, weft.Int64, weft.Uint8, weft.Uint16, weft.Uint32, weft.Uint64,
		weft.Float16, weft.BFloat16, weft.Float32, weft.Float64,
	}
	for seed := range 20 * len(types) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, typ := rand.New(rand.NewPCG(uint64(seed), 1)), types[seed%len(types)]
			length := wefttest.OneOf(r, 0, 1, 4, 7, 10, 19)
			c := newSplitCase(r, rt, typ, length)
			p, want := weft.Split(rt, c.f, c.SplitConfig), c.f(c.args...)
			outer := c.SplitConfig
			outer.ChunkSize = 2*c.ChunkSize + 1
			check := func(got arrays) {
				t.Helper()
				for i, w := range want {
					switch {
					case c.Mode == weft.SplitMean && length > 0:
						info, _ := weft.FloatInfoOf(w.DType())
						expectAlike(t, got[i:i+1], want[i:i+1], 4*info.Epsilon)
					case c.Mode == weft.SplitSum && typ == weft.BFloat16: // which rounds whole numbers above 256
						expectAlike(t, got[i:i+1], want[i:i+1], 1.0/128)
					default:
						wefttest.ExpectSame(t, got[i], w)
					}
				}
			}
			check(wefttest.Call(t, p, c.args...))
			switch seed % 4 {
			case 0:
				check(weft.JIT(rt, calling(t, p))(c.args...))
				check(weft.JIT(rt, calling(t, p))(c.args[0].Copy().Donate(), c.args[1].Copy().Donate(), c.args[2].Copy().Donate()))
				// Here the loop is between other work, and only its last result is used.
				amid := func(f arrayFunc) arrayFunc {
					return func(in ...*weft.Array) arrays {
						return arrays{f(in[0].Mul(in[0]), in[1].Flip(0), in[2].Copy())[len(want)-1].AsType(weft.Float64).Add(1)}
					}
				}
				if c.Mode != weft.SplitMean && typ != weft.BFloat16 && typ != weft.Float16 { // whose sums are exact
					wefttest.ExpectSame(t, weft.JIT(rt, amid(calling(t, p)))(c.args...)[0], amid(c.f)(c.args...)[0])
				}
			case 1:
				check(wefttest.Call(t, weft.Split(rt, calling(t, p), outer), c.args...))
			case 2:
				got := wefttest.Call(t, weft.PMap(pair, func(_ weft.Axis, in ...*weft.Array) arrays { return calling(t, p)(in...) }, weft.InAxes(weft.NoAxis)), c.args...)
				for i, y := range got {
					got[i] = y.Slice(weft.At(1))
				}
				check(got)
			case 3:
				check(wefttest.Call(t, weft.Split(r0.views[2].Soft(), c.f, c.SplitConfig), c.args...))
			}
		})
	}
}

func TestSplitGradientsEqualTheWholeCalls(t *testing.T) {
	rt := testrt.Open(t)
	for seed := range 48 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 2))
			c := newSplitCase(r, rt, weft.Float64, wefttest.OneOf(r, 1, 4, 7, 19))
			all := weft.GradConfig{Args: []int{0, 1, 2, 3}}
			total := func(in ...*weft.Array) arrays {
				sum := in[0].Mul(0.3).Sin().Sum()
				for i, y := range in[1:] {
					sum = sum.Add(y.Mul(0.1).Add(i).Sin().Sum())
				}
				return arrays{sum}
			}
			// The last argument reaches the chunks only by being closed over.
			gradient := func(wrap func(arrayFunc) arrayFunc) arrayFunc {
				g := weft.Grad(func(in ...*weft.Array) arrays {
					return total(wrap(func(x ...*weft.Array) arrays { return c.f(x[0].Mul(in[3]), x[1], x[2]) })(in[:3]...)...)
				}, all)
				if seed%3 == 0 {
					return weft.Grad(func(in ...*weft.Array) arrays { return total(g(in...)...) }, all)
				}
				return g
			}
			split := gradient(func(f arrayFunc) arrayFunc { return calling(t, weft.Split(rt, f, c.SplitConfig)) })
			if seed%2 == 0 {
				split = weft.JIT(rt, split)
			}
			args := append(c.args, rt.Scalar(weft.Float64, 1.25))
			expectAlike(t, split(args...), gradient(func(f arrayFunc) arrayFunc { return f })(args...), 1e-11)
		})
	}
}
