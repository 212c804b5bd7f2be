package compile

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func digits(n, below int) []int32 {
	r, data := rand.New(rand.NewPCG(1, uint64(n))), make([]int32, n)
	for i := range data {
		data[i] = r.Int32N(int32(below))
	}
	return data
}

// These rows are scanned in blocks, with and without a remainder, and in blocks of blocks.
func TestLongScans(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, shape := range [][3]int{{1, 20480, 1}, {1, 20481, 1}, {3, 17000, 1}, {2, 18500, 5}} {
			data := digits(shape[0]*shape[1]*shape[2], 10)
			want := make([]float32, len(data))
			for i, v := range data {
				if want[i] = float32(v); i/shape[2]%shape[1] > 0 {
					want[i] += want[i-shape[2]]
				}
			}
			sums := func(in ...*weft.Array) *weft.Array { return in[0].AsType(weft.Float32).CumSum(1) }
			wefttest.ExpectEqual(t, wefttest.BothWays(sums, weft.FromSlice(rt, data, shape[:]...)), want)
		}
	})
	rt := testrt.Open(t)
	const n = 1<<25 + 4096
	ones := rt.Ones(weft.Float32).BroadcastTo(n)
	wefttest.Expect[float32](t, ones.CumSum(0).Slice(weft.At(-1)), n) // one chain of additions would stop at 2^24
}

func TestARunningProductStaysZero(t *testing.T) {
	rt := testrt.Open(t)
	factors := rt.Full(weft.Float32, 2, 50_000).SetAt(0, weft.At(3))
	wefttest.Expect[float32](t, factors.CumProd(0).Slice(weft.From(3)).Max(), 0)
}

// A long scatter takes many tiles, which must keep their order.
func TestLongScatters(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, columns := range []int{1, 3, 70} {
			const rows, n = 50, 20_000
			at, values := digits(n, rows), digits(n*columns, 1000)
			sums, last := make([]int32, rows*columns), make([]int32, rows*columns)
			for i, v := range values {
				to := int(at[i/columns])*columns + i%columns
				sums[to], last[to] = sums[to]+v, v
			}
			args := arrays{rt.Zeros(weft.Int32, rows, columns), weft.FromSlice(rt, values, n, columns), weft.FromSlice(rt, at)}
			wefttest.ExpectEqual(t, wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return in[0].AddAt(in[1], weft.By(in[2])) }, args...), sums)
			wefttest.ExpectEqual(t, wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return in[0].SetAt(in[1], weft.By(in[2])) }, args...), last)
			wefttest.ExpectFailure(t, args[0].AddAt(1, weft.By(args[2].Add(1))), weft.ErrIndex)
			wefttest.Expect[int64](t, args[0].CountNonzero(), 0)
		}
	})
}

func TestHalvesAccumulateInFloat32(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, half := range []weft.DType{weft.Float16, weft.BFloat16} {
			ones := rt.Ones(half, 4096)
			for _, total := range (arrays{
				ones.Sum(), ones.CumSum(0).Max(), ones.MatMul(ones), ones.VecDot(ones, 0), weft.Einsum("i,i", ones, ones),
				rt.Zeros(half, 1).AddAt(ones, weft.By(rt.Zeros(weft.Int32, 4096))),
			}) {
				if wefttest.Expect[float32](t, total.AsType(weft.Float32), 4096); total.DType() != half {
					t.Errorf("got %v, want %v", total.DType(), half)
				}
			}
			wefttest.Expect[float32](t, rt.Ones(half, 100_000).Mean().AsType(weft.Float32), 1)
		}
	})
}

func TestPlansOfRows(t *testing.T) {
	rt := testrt.Open(t)
	x := rt.Ones(weft.Float32, 256, 256)
	for _, c := range []struct {
		f    func(x *weft.Array) *weft.Array
		want []string
	}{
		{func(x *weft.Array) *weft.Array { return x.Exp().CumSum(1).Log() }, []string{"1 kernel", "exp, cumulative_sum, log"}},
		{func(x *weft.Array) *weft.Array { return weft.Concat(0, x.Exp(), x.Log()) }, []string{"1 kernel", "intermediates 0 B"}},
		{func(x *weft.Array) *weft.Array { return x.Softmax(1) }, []string{"1 kernel", "reads 256.0 KiB"}},
		{func(x *weft.Array) *weft.Array { return x.Std(1) }, []string{"1 kernel", "reads 256.0 KiB"}},
		{func(x *weft.Array) *weft.Array { return x.LogSumExp(1) }, []string{"1 kernel", "reads 256.0 KiB"}},
		{func(x *weft.Array) *weft.Array { return x.Sort(1) }, []string{"1 kernel", "intermediates 0 B"}},
		{func(x *weft.Array) *weft.Array { return weft.Einsum("ij,kj->ik", x, x) }, []string{"1 kernel", "(256, 256), each over a row of (256,)"}},
	} {
		wefttest.ExpectPlan(t, wefttest.Single(func(in ...*weft.Array) *weft.Array { return c.f(in[0]) }), arrays{x}, c.want[0], c.want[1:]...)
	}
}
