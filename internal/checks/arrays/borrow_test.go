package arrays

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func counting(n int) []float32 {
	data := make([]float32, n)
	for i := range data {
		data[i] = float32(i)
	}
	return data
}

// address returns where View finds the first element of x.
func address(t *testing.T, x *weft.Array) (first *float32) {
	t.Helper()
	if err := weft.View(t.Context(), x, func(data []float32) error { first = &data[0]; return nil }); err != nil {
		t.Fatal(err)
	}
	return first
}

func TestBorrowAndViewCopyNothing(t *testing.T) {
	rt, data := testrt.Open(t), counting(6000)
	x := weft.Borrow(rt, data, -1, 30)
	if address(t, x) != &data[0] || address(t, x.Slice(weft.From(2))) != &data[60] {
		t.Error("the elements were copied")
	}
	if address(t, x.Copy()) == &data[0] || address(t, x.Transpose()) == &data[0] {
		t.Error("a copy, or a view in another order, is the slice itself")
	}
	err := weft.ViewStrided(t.Context(), x.Slice(weft.From(1), weft.From(2)).Transpose(), func(seen []float32, strides []int) error {
		if &seen[0] != &data[32] || cap(seen) != 6000-32 || !slices.Equal(strides, []int{1, 30}) {
			t.Errorf("a strided view has %d elements and strides %v", cap(seen), strides)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestBorrowedSliceIsNeverWritten(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		t.Fatal(err)
	}
	mapped := weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Sum(in[0]).Add(1)} })
	split := weft.Split(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Neg() }), weft.SplitConfig{})
	for name, use := range map[string]func(x *weft.Array) *weft.Array{
		"eager":    func(x *weft.Array) *weft.Array { return x.Donate().Add(1) },
		"compiled": func(x *weft.Array) *weft.Array { return weft.JIT(rt, (*weft.Array).Neg)(x.Donate()) },
		"update":   func(x *weft.Array) *weft.Array { return x.Donate().SetAt(-1, weft.At(1)) },
		"passed on": func(x *weft.Array) *weft.Array {
			return weft.JIT(rt, func(x *weft.Array) *weft.Array { return x })(x.Donate()).Donate().Neg()
		},
		"transfer": func(x *weft.Array) *weft.Array {
			return rt.On(rt.Devices()[1]).Ones(weft.Float32, x.Size()).Transfer(t.Context(), x.Device(), weft.TransferConfig{Into: x.Donate()})
		},
		"pmap":  func(x *weft.Array) *weft.Array { return wefttest.Call(t, mapped, x.Reshape(2, -1).Donate())[0] },
		"split": func(x *weft.Array) *weft.Array { return wefttest.Call(t, split, x.Donate())[0] },
	} {
		for _, n := range []int{4, 4096} {
			data := counting(n)
			wefttest.ExpectSame(t, use(weft.Borrow(rt, data)), use(weft.FromSlice(rt, data)))
			if !slices.Equal(data, counting(n)) {
				t.Errorf("%s wrote to a borrowed slice of %d", name, n)
			}
		}
	}
}

// Strides may leave gaps, overlap or be 0, and the slice may start at any element.
func TestRandomStrides(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, rt, other *weft.Runtime) {
		r := rand.New(rand.NewPCG(3, 4))
		for range 40 {
			shape, strides, want := []int{}, []int{}, []float32{float32(r.IntN(9))}
			start := int(want[0])
			for range r.IntN(4) {
				n, stride := wefttest.OneOf(r, 1, 2, 3, 19), wefttest.OneOf(r, 0, 1, 2, 19, 40)
				var longer []float32
				for _, at := range want {
					for i := range n {
						longer = append(longer, at+float32(i*stride))
					}
				}
				shape, strides, want = append(shape, n), append(strides, stride), longer
			}
			data, on := counting(int(slices.Max(want)) + 1)[start:], wefttest.OneOf(r, rt, other)
			x := weft.BorrowStrided(on, data, shape, strides)
			wefttest.ExpectShape(t, x, shape...)
			wefttest.Expect(t, x.Neg().Neg(), want...)
			wefttest.Expect(t, x.Reshape(-1), want...)
			wefttest.Expect(t, x.Max(), slices.Max(want))
			wefttest.ExpectFailure(t, weft.BorrowStrided(on, data[1:], shape, strides), weft.ErrShape, "reaches past")

			seen := wefttest.OneOf(r, x, x.Transpose(), x.Flip())
			err := weft.ViewStrided(t.Context(), seen, func(data []float32, strides []int) error {
				wefttest.ExpectSame(t, weft.BorrowStrided(rt, data, seen.Shape(), strides), seen)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestBorrowAndViewErrors(t *testing.T) {
	rt, data, ctx := testrt.Open(t), counting(6), t.Context()
	wefttest.ExpectFailure(t, weft.Borrow(rt, data, 4), weft.ErrShape, "6 elements", "(4,)")
	wefttest.ExpectFailure(t, weft.Borrow(nil, data), weft.ErrArgument)
	wefttest.ExpectFailure(t, weft.BorrowStrided(rt, data, []int{2, 3}, []int{3}), weft.ErrShape, "1 strides")
	wefttest.ExpectFailure(t, weft.BorrowStrided(rt, data, []int{2}, []int{-1}), weft.ErrArgument, "Flip")
	wefttest.ExpectFailure(t, weft.BorrowStrided(rt, data, []int{5}, []int{math.MaxInt/2 + 1}), weft.ErrShape, "reaches past")
	wefttest.ExpectFailure(t, weft.BorrowStrided(rt, data[:0], nil, nil), weft.ErrShape, "reaches past")
	wefttest.Expect(t, weft.BorrowStrided[float32](rt, nil, []int{0, 3}, []int{7, 1}).Sum(0), float32(0), 0, 0)

	x, own := weft.Borrow(rt, data), errors.New("the reader's own")
	read := func([]float32) error { return own }
	if err := weft.View(ctx, x.Slice(weft.Until(0)), read); err != own { //nolint:errorlint // it must not be wrapped
		t.Errorf("View returned %v", err)
	}
	wefttest.ExpectError(t, weft.View(ctx, x, func([]float64) error { return nil }), weft.ErrDType, "AsType")
	wefttest.ExpectError(t, weft.View[float32](ctx, x, nil), weft.ErrArgument)
	wefttest.ExpectError(t, weft.View(ctx, x.Slice(weft.At(0)).BroadcastTo(min(1<<45, math.MaxInt)), read), weft.ErrOutOfMemory)
	x.Free()
	wefttest.ExpectError(t, weft.View(ctx, x, read), weft.ErrFreed)
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
	wefttest.ExpectFailure(t, weft.Borrow(rt, data), weft.ErrClosed)
}

func TestViewOutlastsFreeAndDonation(t *testing.T) {
	x := weft.FromSlice(testrt.Open(t), counting(4096))
	err := weft.View(t.Context(), x, func(data []float32) error {
		if err := x.Donate().Neg().Err(); err != nil || !slices.Equal(data, counting(4096)) {
			t.Errorf("the data changed while it was being read (%v)", err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestCallInto(t *testing.T) {
	const n = 48
	functions := map[string]func(x *weft.Array) arrays{
		"elementwise":     func(x *weft.Array) arrays { return arrays{x.Add(1)} },
		"product":         func(x *weft.Array) arrays { return arrays{x.Mod(7).MatMul(x.Mod(5))} },
		"argument":        func(x *weft.Array) arrays { return arrays{x} },
		"transposed":      func(x *weft.Array) arrays { return arrays{x.Transpose(), x.Neg().Transpose()} },
		"update":          func(x *weft.Array) arrays { return arrays{x.SetAt(-1, weft.At(2))} },
		"twice and parts": func(x *weft.Array) arrays { y := x.Neg(); return arrays{y, y, y.Slice(weft.At(1)), x.Flip()} },
		"mixed sizes":     func(x *weft.Array) arrays { return arrays{x.Flip(0).Neg(), x.Max(), x.Slice(weft.Until(0)).Neg()} },
	}
	wefttest.EachPair(t, func(t *testing.T, rt, other *weft.Runtime) {
		for name, f := range functions {
			p := weft.Compile(rt, func(in ...*weft.Array) arrays { return f(in[0]) })
			want := f(wefttest.Counting(rt, n, n))
			for _, way := range []string{"apart", "donated", "other device", "in place"} {
				t.Run(name+"/"+way, func(t *testing.T) {
					data, dst := counting(n*n), make([]any, len(want))
					for i, y := range want {
						dst[i] = slices.Repeat([]float32{7}, y.Size()+2)[1 : 1+y.Size()] // so not at a cache line
					}
					x := weft.Borrow(rt, data, n, n)
					switch way {
					case "donated":
						x = x.Copy().Donate()
					case "other device":
						x = x.To(other.DefaultDevice())
					case "in place":
						dst[0] = data
					}
					if err := p.CallInto(t.Context(), dst, x); err != nil {
						t.Fatal(err)
					}
					for i, y := range want {
						got := dst[i].([]float32)
						wefttest.Expect(t, y, got...)
						if cap(got) > len(got) && got[:len(got)+1][len(got)] != 7 {
							t.Errorf("result %d ran past its slice", i)
						}
					}
				})
			}
		}
	})
}

func TestCallIntoNeedsNoMemory(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(4096))
	data, values, positions := counting(1<<16), make([]float32, 1<<16), make([]int, 1<<16)
	p := weft.Compile(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Neg(), in[0].AsType(weft.DTypeOf[int]())} })
	if err := p.CallInto(t.Context(), []any{values, positions}, weft.Borrow(rt, data)); err != nil {
		t.Fatal(err)
	}
	if last := len(data) - 1; values[last] != -data[last] || positions[last] != last || rt.DefaultDevice().Allocator().Stats().Peak != 0 {
		t.Errorf("got %v and %v, with %+v", values[last], positions[last], rt.DefaultDevice().Allocator().Stats())
	}
}

func TestCallIntoWithPMapAndSplit(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		t.Fatal(err)
	}
	negate := func(in ...*weft.Array) arrays { return arrays{in[0].Neg()} }
	for _, p := range []*weft.Program{
		weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) arrays { return negate(in...) }),
		weft.Split(rt, negate, weft.SplitConfig{}),
	} {
		data := []float32{1, 2, 3, 4}
		if err := p.CallInto(t.Context(), []any{data}, weft.Borrow(rt, data, 2, 2)); err != nil || !slices.Equal(data, []float32{-1, -2, -3, -4}) {
			t.Errorf("got %v, %v", data, err)
		}
	}
}

func TestCallIntoErrors(t *testing.T) {
	rt, ctx := testrt.Open(t), t.Context()
	p := weft.Compile(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Neg(), in[0].Sum()} })
	x, room := wefttest.Vector(rt, 1, 2), make([]float32, 3)
	for _, c := range []struct {
		dst  []any
		kind error
		text string
	}{
		{nil, weft.ErrArgument, "2 results, but there are 0"},
		{[]any{room[:2], nil}, weft.ErrArgument, "destination 1: <nil> is not a slice"},
		{[]any{room[:2], []string{""}}, weft.ErrArgument, "[]string"},
		{[]any{room[:2], room[1:2]}, weft.ErrArgument, "0 and 1 overlap"},
		{[]any{room[:2], []float64{0}}, weft.ErrDType, "result 1 is float32"},
		{[]any{room, []float32{0}}, weft.ErrShape, "(2,)"},
	} {
		wefttest.ExpectError(t, p.CallInto(ctx, c.dst, x.Donate()), c.kind, c.text)
	}
	wefttest.Expect[float32](t, x, 1, 2) // so no refused call has consumed it
	weft.JIT(rt, func(x *weft.Array) *weft.Array {
		wefttest.ExpectError(t, p.CallInto(ctx, []any{room[:2], room[2:]}, x), weft.ErrTracer)
		return x
	})(x)
}

func TestCancelledCallIntoLeavesTheSliceAlone(t *testing.T) {
	rt, device := testrt.Open(t), testdevice.New(testdevice.Config{})
	far := wefttest.Ready(t, wefttest.Vector(testrt.On(t, rt, device), 1, 2))
	resume := device.Pause()
	pending, dst := far.To(rt.DefaultDevice()), make([]float32, 2)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	err := weft.Compile(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Neg() })).CallInto(ctx, []any{dst}, pending)
	resume()
	wefttest.ExpectError(t, err, context.DeadlineExceeded)
	if err := rt.Manager().WaitIdle(t.Context()); err != nil || dst[0] != 0 {
		t.Errorf("the slice is %v (%v)", dst, err)
	}
}

// BenchmarkBorrow borrows and sums a slice of 256 MB, in turn with summing an array that has the same
// elements. An array is on huge pages and Go's heap may not be, so it also borrows another array's memory.
func BenchmarkBorrow(b *testing.B) {
	rt, data := testrt.Open(b), counting(64_000_000)
	x := weft.FromSlice(rt, data)
	b.Run("go_heap", func(b *testing.B) { compareSums(b, data, x) })
	b.Run("same_pages", func(b *testing.B) {
		if err := weft.View(b.Context(), x.Copy(), func(data []float32) error { compareSums(b, data, x); return nil }); err != nil {
			b.Fatal(err)
		}
	})
}

func compareSums(b *testing.B, data []float32, x *weft.Array) {
	rt := x.Runtime()
	timeSum := func(get func() *weft.Array) time.Duration {
		start := time.Now()
		if err := get().Sum().Err(); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	var borrowed, own []time.Duration
	before := rt.DefaultDevice().Allocator().Stats().Peak
	b.ReportAllocs()
	for b.Loop() {
		borrowed = append(borrowed, timeSum(func() *weft.Array { return weft.Borrow(rt, data) }))
		own = append(own, timeSum(func() *weft.Array { return x }))
	}
	slices.Sort(borrowed)
	slices.Sort(own)
	b.ReportMetric(float64(borrowed[len(own)/2])/float64(own[len(own)/2]), "borrowed/array")
	b.ReportMetric(float64(rt.DefaultDevice().Allocator().Stats().Peak-before), "pool-bytes")
}
