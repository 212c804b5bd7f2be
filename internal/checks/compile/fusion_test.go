package compile

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func layerNorm(in ...*weft.Array) *weft.Array {
	x, gain, bias := in[0], in[1], in[2]
	d := x.Sub(x.Reduce(weft.ReduceMean, wefttest.AlongRows))
	return d.Div(d.Pow(2).Reduce(weft.ReduceMean, wefttest.AlongRows).Add(1e-5).Sqrt()).Mul(gain).Add(bias)
}

// nearestNeighbours counts the rows whose nearest other row has their label.
func nearestNeighbours(in ...*weft.Array) *weft.Array {
	data := in[0]
	x, label := data.Slice(weft.All(), weft.Until(-1)).AsType(weft.Float32), data.Slice(weft.All(), weft.At(-1))
	d := x.ExpandDims(1).Sub(x.ExpandDims(0)).Pow(2).Sum(2)
	i := x.Runtime().Arange(weft.Int64, x.Dim(0))
	nearest := weft.Where(i.ExpandDims(1).Equal(i), math.Inf(1), d).ArgMin(1)
	return label.Slice(weft.By(nearest)).Equal(label).Sum()
}

func TestPlans(t *testing.T) {
	rt := testrt.Open(t)
	dense := func(shape ...int) *weft.Array {
		return weft.FromRaw(rt, weft.Float32, shape, func([]byte) error { return nil })
	}
	x, row := dense(1024, 1024), dense(1024)
	wefttest.ExpectPlan(t, wefttest.Single(wefttest.GELU), arrays{x}, "1 kernel", "multiply ×4", "tanh", "reads 4.0 MiB, writes 4.0 MiB", "intermediates 0 B")
	wefttest.ExpectPlan(t, wefttest.Single(wefttest.Softmax), arrays{x}, "1 kernel", "max, subtract, exp, sum, divide", "reads 4.0 MiB, writes 4.0 MiB")
	wefttest.ExpectPlan(t, wefttest.Single(layerNorm), arrays{x, row, row}, "1 kernel", "mean ×2", "reads 4.0 MiB, writes 4.0 MiB")
	wefttest.ExpectPlan(t, wefttest.Single(wefttest.Softmax), arrays{dense(4, 16, 16, 1024)}, "1 kernel", "(1024,), each over a row of (1024,)")
	wefttest.ExpectPlan(t, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].MatMul(in[0].Transpose()).Add(in[1]).Tanh() }),
		arrays{x, row}, "1 kernel", "matmul, add, tanh")
	wefttest.ExpectPlan(t, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Mul(in[0].Runtime().Eye(weft.Float32, 1024)).Sum() }),
		arrays{x}, "1 kernel", "eye", "reads 4.0 MiB, writes 4 B")
	wefttest.ExpectPlan(t, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Transpose().Flip() }), arrays{x}, "0 kernels")
}

// Unfused, the differences alone would take 788 MiB.
func TestNearestNeighboursNeedLittleMemory(t *testing.T) {
	const n, features = 1797, 64
	r, data := rand.New(rand.NewPCG(1, 2)), make([]float64, n*(features+1))
	for i := range data {
		data[i] = float64(r.IntN(3))
	}
	rows, want := slices.Collect(slices.Chunk(data, features+1)), int64(0)
	for i, row := range rows {
		nearest, least := 0, math.Inf(1)
		for j, other := range rows {
			d := 0.0
			for f, v := range other[:features] {
				d += (v - row[f]) * (v - row[f])
			}
			if j != i && d < least {
				nearest, least = j, d
			}
		}
		if rows[nearest][features] == row[features] {
			want++
		}
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		wefttest.Expect(t, weft.JIT(rt, wefttest.Single(nearestNeighbours))(weft.FromSlice(rt, data, n, -1))[0], want)
	}, weft.WithMemoryLimit(16<<20))
}

// The rows are long and short enough to take each of the fuser's ways with them.
func TestNormalizations(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, n := range []int{1, 10, 1000, 70_000} {
			r, data := rand.New(rand.NewPCG(1, 2)), make([]float32, 3*n)
			for i := range data {
				data[i] = float32(3 * r.NormFloat64())
			}
			var softened, normalized []float64
			for row := range slices.Chunk(data, n) {
				var total, mean, variance float64
				for _, v := range row {
					total, mean = total+math.Exp(float64(v)), mean+float64(v)/float64(n)
				}
				for _, v := range row {
					variance += (float64(v) - mean) * (float64(v) - mean) / float64(n)
				}
				for _, v := range row {
					softened = append(softened, math.Exp(float64(v))/total)
					normalized = append(normalized, (float64(v)-mean)/math.Sqrt(variance+1e-5)*2+20)
				}
			}
			x := weft.FromSlice(rt, data, 3, n)
			for _, x := range (arrays{x, x.Transpose().Copy().Transpose()}) {
				wefttest.ExpectClose(t, wefttest.BothWays(wefttest.Softmax, x), softened, 4e-6)
				wefttest.ExpectClose(t, wefttest.BothWays(layerNorm, x, wefttest.Vector(rt, 2), wefttest.Vector(rt, 20)), normalized, 1e-6)
			}
		}
	})
}

func TestLongChains(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		results := wefttest.BothWays(func(in ...*weft.Array) *weft.Array {
			x := in[0]
			for i := range 250 {
				x = x.Mul(1.01).Add(in[0]).Tanh().Sub(float64(i) / 300)
			}
			return x
		}, rt.Linspace(weft.Float32, -1, 1, 37))
		wefttest.Expect(t, results[1], wefttest.Elements[float32](t, results[0])...)
	})
}
