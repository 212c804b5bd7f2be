package arrays

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

func TestValueShapes(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) { wefttest.ValueShapes(t, rt, testenv.Scale(1, 30)) })
}

func TestTracersNeedASize(t *testing.T) {
	rt := testrt.Open(t)
	x := weft.FromSlice(rt, []int32{2, 0, 1})
	for hint, f := range map[string]func(*weft.Array) *weft.Array{
		"in place of By(mask)": func(x *weft.Array) *weft.Array { return x.Slice(weft.By(x.Greater(0))) },
		"use Compress":         func(x *weft.Array) *weft.Array { return x.SetAt(x.Slice(weft.Until(2)), weft.By(x.Greater(0))) },
		"nonzero":              func(x *weft.Array) *weft.Array { return x.ArgWhere(weft.SizeConfig{}) },
		"unique":               func(x *weft.Array) *weft.Array { return x.Unique(weft.UniqueConfig{}) },
		"state a Size":         func(x *weft.Array) *weft.Array { return x.BinCount(weft.BinCountConfig{MinLength: 9}) },
	} {
		wefttest.Ready(t, f(x))
		wefttest.ExpectFailure(t, weft.JIT(rt, f)(x), weft.ErrTracer, hint, "Size", "sized_test.go")
	}
}

func TestMasksThatNeedNoSize(t *testing.T) {
	rt := testrt.Open(t)
	x, closed := wefttest.Counting(rt, 2, 3), weft.FromSlice(rt, []bool{true, false, true})
	for _, c := range []struct {
		f    func(*weft.Array) *weft.Array
		want []float32
	}{
		{func(x *weft.Array) *weft.Array { return x.Slice(weft.All(), weft.By(closed.Not().Not())) }, []float32{0, 2, 3, 5}},
		{func(x *weft.Array) *weft.Array { return x.SetAt(9, weft.By(x.Greater(3))) }, []float32{0, 1, 2, 3, 9, 9}},
		{func(x *weft.Array) *weft.Array { return x.MulAt(2, weft.At(1), weft.By(x.Sum(0).Greater(3))) }, []float32{0, 1, 2, 3, 8, 10}},
		{func(x *weft.Array) *weft.Array { return x.AddAt(x.Sum(0), weft.By(x.Sum(1).Less(4)), weft.All()) }, []float32{3, 6, 9, 3, 4, 5}},
	} {
		wefttest.Expect(t, c.f(x), c.want...)
		wefttest.Expect(t, weft.JIT(rt, c.f)(x), c.want...)
	}
}

func TestSizedUniqueIsPaddedAsInJAX(t *testing.T) {
	values, indices, inverse, counts := weft.FromSlice(testrt.Open(t), []int8{7, 4, 7}).UniqueAll(weft.UniqueConfig{Size: 4})
	wefttest.Expect[int8](t, values, 4, 7, 4, 4)
	wefttest.Expect[int64](t, indices, 1, 0, 1, 1)
	wefttest.Expect[int64](t, inverse, 1, 0, 1)
	wefttest.Expect[int64](t, counts, 1, 2, 0, 0)
}

func TestValueShapesRefuseBadArguments(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(1<<20))
	x := weft.FromSlice(rt, []int{1, 0, 2})
	counts, edges := x.Histogram(weft.HistogramConfig{Bins: 2, Edges: x})
	wefttest.ExpectFailure(t, counts, weft.ErrArgument, "either")
	wefttest.ExpectFailure(t, edges, weft.ErrArgument, "either")
	wefttest.ExpectFailure(t, x.Compress(nil, 0, weft.SizeConfig{}), weft.ErrArgument, "nil")
	wefttest.ExpectFailure(t, x.Compress(x, 1, weft.SizeConfig{}), weft.ErrShape, "axis 1")
	wefttest.ExpectFailure(t, x.Compress(x, 0, weft.SizeConfig{Size: -1}), weft.ErrArgument, "negative")
	wefttest.ExpectFailure(t, x.Compress(x, 0, weft.SizeConfig{Size: 3, Fill: x}), weft.ErrShape, "(3,)")
	wefttest.ExpectFailure(t, x.ArgWhere(weft.SizeConfig{Size: 3, Fill: 0.5}), weft.ErrDType, "integer")
	wefttest.ExpectFailure(t, x.ArgWhere(weft.SizeConfig{Size: 1 << 30}), weft.ErrOutOfMemory)
	wefttest.ExpectFailure(t, x.Slice(weft.By(x.Equal(0)).Step(2)), weft.ErrArgument, "step")
	wefttest.ExpectFailure(t, x.BinCount(weft.BinCountConfig{Size: 3, MinLength: 4}), weft.ErrArgument, "less than")
	wefttest.ExpectFailure(t, x.ShiftLeft(61).BinCount(weft.BinCountConfig{}), weft.ErrOutOfMemory)
	wefttest.ExpectFailure(t, x.ShiftLeft(30).BinCount(weft.BinCountConfig{}), weft.ErrOutOfMemory)
}

func TestChangingCountsShareKernelsAndLeakNothing(t *testing.T) {
	const n = 1000
	rt := testrt.Open(t)
	x := rt.Arange(weft.Int64, n)
	for k := range n {
		mask := x.Less(k)
		kept := x.Slice(weft.By(mask))
		wefttest.ExpectShape(t, kept, k)
		mask.Free()
		kept.Free()
	}
	if compiles := rt.Stats().Compiles; compiles > 40 {
		t.Errorf("%d counts took %d compilations", n, compiles)
	}
	values, indices, inverse, counts := x.UniqueAll(weft.UniqueConfig{})
	heights, edges := x.Histogram(weft.HistogramConfig{})
	for _, y := range append(x.Nonzero(weft.SizeConfig{}), values, indices, inverse, counts, heights, edges, x.BinCount(weft.BinCountConfig{}), x) {
		wefttest.Ready(t, y).Free()
	}
	wefttest.ExpectActive(t, rt, 0)
}

func BenchmarkValueShapes(b *testing.B) {
	const n = 4_000_000
	rt := testrt.Open(b)
	x, numbers := random.Normal(random.Key(rt, 1), weft.Float32, n), random.RandInt(random.Key(rt, 2), weft.Int64, 0, 1000, n)
	half, few, edges := x.Greater(0), x.Greater(2.5), rt.Linspace(weft.Float64, -3, 3, 101).Pow(3)
	one := func(x *weft.Array) []*weft.Array { return []*weft.Array{x} }
	all := func(results ...*weft.Array) []*weft.Array { return results }
	for _, c := range []struct {
		name string
		run  func() []*weft.Array
	}{
		{"mask/half", func() []*weft.Array { return one(x.Slice(weft.By(half))) }},
		{"mask/few", func() []*weft.Array { return one(x.Slice(weft.By(few))) }},
		{"nonzero/half", func() []*weft.Array { return half.Nonzero(weft.SizeConfig{}) }},
		{"nonzero/few", func() []*weft.Array { return few.Nonzero(weft.SizeConfig{}) }},
		{"unique/floats", func() []*weft.Array { return one(x.Unique(weft.UniqueConfig{})) }},
		{"unique/all", func() []*weft.Array { return all(numbers.UniqueAll(weft.UniqueConfig{})) }},
		{"bincount", func() []*weft.Array { return one(numbers.BinCount(weft.BinCountConfig{})) }},
		{"histogram/even", func() []*weft.Array { return all(x.Histogram(weft.HistogramConfig{Bins: 100})) }},
		{"histogram/edges", func() []*weft.Array { return all(x.Histogram(weft.HistogramConfig{Edges: edges})) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				for _, y := range c.run() {
					if err := y.Wait(b.Context()); err != nil {
						b.Fatal(err)
					}
					y.Free()
				}
			}
		})
	}
}
