package devices

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

// The reference is one call on all the rows: the check must pass the cases whose chunks agree with it, and no others.
func TestCheckRowsAgreesWithOneCall(t *testing.T) {
	rt := testrt.Open(t)
	r := rand.New(rand.NewPCG(3, 4))
	x, w := wefttest.Drawn(rt, r, 11, 3).AsType(weft.Float64), wefttest.Drawn(rt, r, 3, 3).AsType(weft.Float64)
	slope := func(x *array, loss func(*array) *array) *array {
		return wefttest.SlopeOf(func(w *array) *array { return loss(x.MatMul(w).Add(w.Slice(weft.At(0))).ReLU()) })(w)
	}
	from := func(start, length int) weft.Index { return weft.RangeAt(rt.Scalar(weft.Int64, start), length) }
	const concat, sum, mean = weft.SplitConcat, weft.SplitSum, weft.SplitMean
	for i, c := range []struct {
		mode    weft.SplitMode
		refusal string
		f       func(x *array) *array
	}{
		{concat, "", func(x *array) *array { return wefttest.Softmax(x.MatMul(w.Tanh())).Sort(1) }},
		{concat, "", func(x *array) *array { return x.Reshape(-1).Add(rt.Ones(weft.Float64, x.Size())) }},
		{concat, "", func(x *array) *array { return x.Add(wefttest.Doubles(rt, 1, 2, 3)) }},
		{concat, "", func(x *array) *array { return x.AddAt(x.Slice(weft.All(), from(0, 2)), weft.All(), from(1, 2)) }},
		{concat, "", func(x *array) *array { return x.Add(w.Slice(from(1, 1))) }},
		{concat, "set_at at", func(x *array) *array { return x.SetAt(0, from(1, 2)) }},
		{concat, "positions", func(x *array) *array { return x.Sum(1).Add(rt.Arange(weft.Float64, 20).Slice(from(2, x.Dim(0)))) }},
		{concat, "index at", func(x *array) *array { return x.Slice(from(-11, x.Dim(0))) }},
		{concat, "mean at", func(x *array) *array { return x.Sub(x.Mean(0)) }},
		{concat, "cumulative_sum at", func(x *array) *array { return x.CumSum(0) }},
		{concat, "flip at", func(x *array) *array { return x.Flip(0) }},
		{concat, "positions", func(x *array) *array { return x.Sum(1).Add(rt.Arange(weft.Float64, x.Dim(0))) }},
		{concat, "number of rows", func(x *array) *array { return x.Div(x.Dim(0)) }},
		{concat, "number of rows", func(x *array) *array { return x.Div(rt.Scalar(weft.Float64, x.Dim(0))) }},
		{concat, "number of rows", func(x *array) *array { return x.Div(wefttest.Doubles(rt, float64(x.Dim(0)))) }},
		{concat, "number of rows", func(x *array) *array { return x.Mul(x.Dim(0) / 2) }},
		{concat, "number of rows", func(x *array) *array { return x.Mul(x.Dim(0) % 2) }},
		{concat, "repeat it", func(*array) *array { return w.Neg() }},
		{concat, "random numbers", func(x *array) *array { return x.Add(random.Normal(x.Runtime().NextKey(), weft.Float64)) }},

		{sum, "", func(x *array) *array { return x.Square().Sum(0).Mul(2).Sub(x.Sum()) }},
		{sum, "", func(x *array) *array { return x.Transpose().MatMul(x).MatMul(w).Div(3) }},
		{sum, "", func(x *array) *array { return x.Greater(0).Sum(0).Add(x.Dim(0)) }},
		{sum, "", func(x *array) *array { return x.Mean(0).Mul(x.Dim(0)) }},
		{sum, "", func(x *array) *array {
			return rt.Zeros(weft.Float64, 3).AddAt(x.Max(1), weft.By(x.ArgMax(1))).AddAt(1, weft.By(x.ArgMin(1)))
		}},
		{sum, "", func(x *array) *array { return slope(x, func(y *array) *array { return y.Square().Sum() }) }},
		{sum, "", func(x *array) *array { return rt.Zeros(weft.Float64, 5, 3).AddAt(x, weft.By(x.ArgMax(1)), from(0, 3)) }},
		{sum, "add_at at", func(x *array) *array { return rt.Zeros(weft.Float64, 20, 3).AddAt(x, from(2, x.Dim(0))) }},
		{sum, "index at", func(x *array) *array { return x.Slice(from(1, 2)).Sum(0) }},
		{sum, "max at", func(x *array) *array { return x.Max(0) }},
		{sum, "slice at", func(x *array) *array { return x.Slice(weft.At(0)) }},
		{sum, "sqrt at", func(x *array) *array { return x.Square().Sum().Sqrt() }},
		{sum, "multiply at", func(x *array) *array { return x.Sum().Mul(x.Abs().Sum()) }},
		{sum, "add at", func(x *array) *array { return x.Sum().Add(1) }},
		{sum, "subtract at", func(x *array) *array { return x.Sub(x.Mean(0)).Square().Sum() }},
		{sum, "multiply at", func(x *array) *array { return x.Mul(x.Sum(0)).Sum() }},
		{sum, "add_at at", func(x *array) *array { return rt.Ones(weft.Float64, 3).AddAt(1, weft.By(x.ArgMax(1))) }},
		{sum, "matmul at", func(x *array) *array { return x.IsFinite().Transpose().MatMul(x.IsFinite()) }},
		{sum, "sum at", func(x *array) *array {
			return x.Greater(0).Reduce(weft.ReduceSum, weft.ReduceConfig{DType: weft.Bool})
		}},
		{sum, "use SplitMean", func(x *array) *array { return x.Mean(0) }},
		{sum, "keeps the rows", func(x *array) *array { return x.Sum(1) }},
		{sum, "repeat it", func(*array) *array { return w.Sum() }},

		{mean, "", func(x *array) *array { return x.MatMul(w).Square().Mean().Add(w.Square().Sum()) }},
		{mean, "", func(*array) *array { return w.Sum() }},
		{mean, "", func(x *array) *array { return slope(x, func(y *array) *array { return y.Square().Mean() }) }},
		{mean, "", func(x *array) *array { // whose rules look at the gradient itself, both before and after it is summed
			kinks := func(y *array) *array {
				return y.Abs().Log().Clip(-1, 1).Add(y.CumProd(1)).Add(y.Sort(1)).Add(y.Softmax(1)).Add(y.LogSoftmax(1)).
					Add(y.Max(1).Add(y.Prod(1)).Add(y.Std(1)).Add(y.Norm(1)).Add(y.LogSumExp(1)).ExpandDims(1))
			}
			return wefttest.SlopeOf(func(w *array) *array { return kinks(x.MatMul(kinks(w).Tanh())).Mean() })(w)
		}},
		{mean, "use SplitSum", func(x *array) *array { return x.Sum(0) }},
		{mean, "number of rows", func(x *array) *array { return x.Sum(0).Div(x.Dim(0) + 1) }},
		{mean, "var at", func(x *array) *array { return x.Var(0) }},
	} {
		t.Run(fmt.Sprint(i, " ", c.refusal), func(t *testing.T) {
			f, config := func(in ...*array) arrays { return arrays{c.f(in[0])} }, weft.SplitConfig{Mode: c.mode, ChunkSize: 4}
			unchecked, err := weft.Split(rt, f, config).Call(t.Context(), x)
			want := c.f(x)
			agrees := err == nil && unchecked[0].Size() == want.Size() && wefttest.AsDoubles(t, unchecked[0].Sub(want).Abs().Max())[0] < 1e-9
			if agrees != (c.refusal == "") {
				t.Fatalf("that the chunks agree with one call is %v", agrees)
			}
			config.CheckRows = true
			p := weft.Split(rt, f, config)
			nested := weft.Compile(rt, func(in ...*array) arrays {
				out, err := weft.Split(rt, f, config).Call(t.Context(), in...)
				if err != nil {
					return arrays{weft.FromRaw(rt, weft.Bool, nil, func([]byte) error { return err })}
				}
				return out
			})
			for _, p := range []*weft.Program{p, p, nested} {
				if agrees {
					wefttest.ExpectNear(t, "the result", wefttest.AsDoubles(t, wefttest.Call(t, p, x)[0]), wefttest.AsDoubles(t, want), 1e-9)
				} else {
					wefttest.ExpectError(t, wefttest.ErrorOf(p.Call(t.Context(), x)), weft.ErrArgument, c.refusal)
				}
			}
		})
	}
}

func TestCheckRowsSeesARoundedCount(t *testing.T) {
	rt := testrt.Open(t)
	share := weft.Split(rt, func(in ...*array) arrays { return arrays{in[0].Div(in[0].Dim(0))} }, weft.SplitConfig{CheckRows: true, ChunkSize: 10})
	wefttest.ExpectError(t, wefttest.ErrorOf(share.Call(t.Context(), rt.Ones(weft.BFloat16, 1000))), weft.ErrArgument, "number of rows")
}

func TestCheckRowsFollowsAxes(t *testing.T) {
	rt := testrt.Open(t)
	x, bias, traces := wefttest.Counting(rt, 2, 5), wefttest.Vector(rt, 10, 20), 0
	f := func(in ...*array) arrays {
		traces++
		return arrays{in[0].Neg(), in[0].Transpose().Add(in[1])}
	}
	config := weft.SplitConfig{CheckRows: true, ChunkSize: 1, InputAxes: []int{-1, weft.NoAxis}}
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Split(rt, f, config).Call(t.Context(), x, bias)), weft.ErrArgument, "result 1", "along axis 0")

	config.OutputAxes, traces = []int{1, 0}, 0
	p := weft.Split(rt, f, config)
	for range 2 {
		wefttest.ExpectSame(t, wefttest.Call(t, p, x, bias)[1], x.Transpose().Add(bias))
	}
	if traces != 3+1 {
		t.Errorf("got %d traces, want three for the check and one for the chunks", traces)
	}
	for n := range 3 {
		wefttest.ExpectShape(t, wefttest.Call(t, p, x.Slice(weft.All(), weft.Until(n)), bias)[1], n, 2)
	}

	_, _, line, _ := runtime.Caller(0)
	centred := weft.Split(rt, func(in ...*array) arrays { return arrays{in[0].Sub(in[0].Mean(0))} }, weft.SplitConfig{CheckRows: true})
	wefttest.ExpectError(t, wefttest.ErrorOf(centred.Call(t.Context(), x)), weft.ErrArgument, fmt.Sprintf("mean at split_rows_test.go:%d ", line+1))
}
