package arrays

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// These are inputs that array libraries are known to get wrong.

var nan, infinity = float32(math.NaN()), float32(math.Inf(1))

// expectOf checks f of x, both eager and compiled.
func expectOf[T weft.Element](t *testing.T, x *weft.Array, f func(*weft.Array) *weft.Array, want ...T) {
	t.Helper()
	for _, y := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return f(in[0]) }, x) {
		wefttest.Expect(t, y, want...)
	}
}

func along(op weft.ReduceOp, axes ...int) func(*weft.Array) *weft.Array {
	return func(x *weft.Array) *weft.Array { return x.Reduce(op, weft.ReduceConfig{Axes: axes}) }
}

func TestReductionsOfNaN(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, op := range []weft.ReduceOp{weft.ReduceArgMax, weft.ReduceArgMin} {
			expectOf[int64](t, rt.Full(weft.Float32, nan, 100), along(op), 0)
			expectOf[int64](t, wefttest.Vector(rt, 0, 1, nan), along(op), 2)
			expectOf[int64](t, rt.Full(weft.Float32, infinity, 100_000), along(op), 0)
			expectOf[int64](t, weft.Where(wefttest.Counting(rt, 100_000).Mod(30_000).Equal(29_999), nan, 1), along(op), 29_999)
		}
		x := wefttest.Vector(rt, nan, 1)
		for _, op := range []weft.ReduceOp{weft.ReduceMax, weft.ReduceMin} {
			expectOf(t, x, along(op), nan)
			expectOf(t, x.Flip(), along(op), nan)
			expectOf(t, rt.Zeros(weft.Float32), func(zero *weft.Array) *weft.Array { return along(op)(zero.Add(x)) }, nan)
		}
		expectOf(t, wefttest.Vector(rt, 1), func(x *weft.Array) *weft.Array { return x.Maximum(nan).Max() }, nan)
	})
}

func TestReductionsOfNothing(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x := rt.Zeros(weft.Float32, 3, 0)
		expectOf[float32](t, x, along(weft.ReduceSum, 1), 0, 0, 0)
		expectOf[float32](t, x, along(weft.ReduceProd, 1), 1, 1, 1)
		expectOf(t, x, along(weft.ReduceMean), nan)
		expectOf(t, x, along(weft.ReduceAll), true)
		expectOf(t, x, along(weft.ReduceAny), false)
		expectOf[float32](t, x, along(weft.ReduceMax, 0))
		expectOf[float32](t, x, func(x *weft.Array) *weft.Array { return x.MatMul(x.Transpose()).Sum() }, 0)
		for _, f := range []func(*weft.Array, ...int) *weft.Array{(*weft.Array).Max, (*weft.Array).Min, (*weft.Array).ArgMax, (*weft.Array).ArgMin} {
			for _, y := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return f(in[0]) }, x) {
				wefttest.ExpectFailure(t, y, weft.ErrShape, "(3, 0)", "no elements")
			}
		}
	})
}

func TestReductionsOfViews(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x := wefttest.Vector(rt, 1, 2, 3, 4, 5, 6).Reshape(2, 3)
		expectOf[float32](t, x.Transpose(), along(weft.ReduceSum, 1), 5, 7, 9)
		ties := wefttest.Counting(rt, 40, 50).Mod(7)
		for _, view := range (arrays{ties.Transpose(), ties.Flip(), ties.Slice(weft.All().Step(-3), weft.From(1).Step(2))}) {
			for _, axes := range [][]int{nil, {0}, {1}} {
				expectOf(t, view, along(weft.ReduceSum, axes...), wefttest.Elements[float32](t, view.Copy().Sum(axes...))...)
				expectOf(t, view, along(weft.ReduceArgMax, axes...), wefttest.Elements[int64](t, view.Copy().ArgMax(axes...))...)
			}
		}
	})
}

func TestLongSumsStayAccurate(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		expectOf(t, rt.Ones(weft.Float16, 100_000), along(weft.ReduceMean), weft.F16(0x3c00))
		// Added one after another, these tenths are a hundredth off.
		tenths, want := rt.Full(weft.Float32, 0.1, 1<<20, 2), float64(float32(0.1))*(1<<20)
		for axis, x := range (arrays{tenths, tenths.Reshape(2, -1)}) {
			sums := wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return in[0].Sum(axis) }, x)
			wefttest.ExpectClose(t, sums, []float64{want, want}, 5e-6)
		}
	})
}

func TestHugeReductions(t *testing.T) {
	if testing.Short() || math.MaxInt == math.MaxInt32 {
		t.Skip("they take seconds, and 64-bit lengths")
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		ones := rt.Ones(weft.Float32, 1<<25, 3)
		defer ones.Free()
		wefttest.Expect[float32](t, ones.Mean(0), 1, 1, 1)
		wefttest.Expect[int64](t, rt.Ones(weft.Int8).BroadcastTo(min(1<<32+1, math.MaxInt)).Sum(), 1<<32+1)
	})
}

func TestElementwiseExtremes(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		expectOf[float32](t, wefttest.Vector(rt, -100, 100), (*weft.Array).Tanh, -1, 1)
		expectOf[float32](t, wefttest.Vector(rt, 20), func(x *weft.Array) *weft.Array { return wefttest.GELU(x) }, 20)
		expectOf[float32](t, wefttest.Vector(rt, -2), func(x *weft.Array) *weft.Array { return x.Pow(3.0) }, -8)
		expectOf[float32](t, wefttest.Vector(rt, -2), func(x *weft.Array) *weft.Array { return x.Pow(x.Add(5)) }, -8)
		expectOf(t, wefttest.Vector(rt, nan), func(x *weft.Array) *weft.Array { return x.Mul(x.Less(0).AsType(weft.Float32)) }, nan)
		expectOf[int32](t, wefttest.Vector(rt, nan, infinity, -1e10, -1.9), func(x *weft.Array) *weft.Array { return x.AsType(weft.Int32) },
			0, math.MaxInt32, math.MinInt32, -1)

		a, b := wefttest.Vector(rt, 2396747), wefttest.Vector(rt, 7)
		for _, y := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return in[0].Mul(in[1]).Sub(in[2].Mul(in[3])) }, a, b, a.Copy(), b.Copy()) {
			wefttest.Expect[float32](t, y, 0)
		}
	})
}

func TestIntegerDivisionNeverTraps(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x := weft.FromSlice(rt, []int32{math.MinInt32, 7})
		by := func(divide func(a, b weft.Operand) *weft.Array, divisor int, want ...int32) {
			t.Helper()
			for _, y := range []weft.Operand{divisor, rt.Full(weft.Int32, divisor, 2)} {
				expectOf(t, x, func(x *weft.Array) *weft.Array { return divide(x, y) }, want...)
			}
		}
		by(weft.FloorDiv, -1, math.MinInt32, -7)
		by(weft.Mod, -1, 0, 0)
		by(weft.FloorDiv, 0, 0, 0)
		by(weft.Mod, 0, 0, 0)
	})
}

func TestRanges(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		wefttest.Expect[int64](t, rt.Arange(weft.Int64, int64(math.MaxInt64-2), int64(math.MaxInt64)), math.MaxInt64-2, math.MaxInt64-1)
		wefttest.Expect[uint64](t, rt.Arange(weft.Uint64, uint64(math.MaxUint64), uint64(math.MaxUint64-3), -2), math.MaxUint64, math.MaxUint64-2)
		wefttest.Expect[uint64](t, rt.Arange(weft.Uint64, uint64(1<<63), uint64(1<<63-2), -1), 1<<63, 1<<63-1)
		wefttest.Expect[uint64](t, rt.Arange(weft.Uint64, uint64(math.MaxUint64), int64(math.MaxInt64), int64(-1<<62)), math.MaxUint64, 3<<62-1)
		wefttest.Expect[uint8](t, rt.Arange(weft.Uint8, 254, 256), 254, 255)
		wefttest.Expect[int8](t, rt.Arange(weft.Int8, 5, 1))
		wefttest.Expect[int8](t, rt.Linspace(weft.Int8, -1, 1, 4), -1, -1, 0, 1)
		wefttest.Expect[float64](t, rt.Linspace(weft.Float64, 2, 3, 1), 2)
		wefttest.Expect[float64](t, rt.Linspace(weft.Float64, 2, 3, 0))
		wefttest.Expect[int8](t, rt.Full(weft.Int8, wefttest.Vector(rt, 1.5, 2), 2, 2), 1, 2, 1, 2)
	})
}

func TestIndicesAreCheckedWhereTheyMoveNothing(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		take := func(in ...*weft.Array) *weft.Array { return in[0].Take(in[1], 0) }
		for _, x := range (arrays{wefttest.Vector(rt, 1), wefttest.Vector(rt, 1).BroadcastTo(3)}) {
			for _, y := range wefttest.BothWays(take, x, weft.FromSlice(rt, []int32{5})) {
				wefttest.ExpectFailure(t, y, weft.ErrIndex)
			}
		}
	})
}
