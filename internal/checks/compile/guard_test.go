package compile

import (
	"errors"
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// A guard's check and an index's check stop a quick kernel in the same way, and only the second is an error.
func TestBadIndexBesideAGuard(t *testing.T) {
	rt := testrt.Open(t)
	norm := weft.JIT(rt, func(x, i *weft.Array) *weft.Array { return x.Take(i, 0).Norm() })
	x := wefttest.Vector(rt, 3e30, 4e30, 3, 4)
	wefttest.ExpectClose(t, []*weft.Array{norm(x, weft.FromSlice(rt, []int{0, 1}))}, []float64{5e30}, 1e-6)
	for _, indices := range [][]int{{0, 9}, {2, 9}} {
		if err := norm(x, weft.FromSlice(rt, indices)).Wait(t.Context()); !errors.Is(err, weft.ErrIndex) {
			t.Errorf("the indices %v give the error %v", indices, err)
		}
	}
}

// The careful kernel runs after the quick one has stored some results, which must not have replaced its inputs.
func TestFallbackWithDonation(t *testing.T) {
	rt := testrt.Open(t)
	const rows, length = 3000, 16
	data, want := make([]float32, rows*length), make([]float64, rows*length)
	for i := range data {
		data[i], want[i] = 2, 1+1/math.Sqrt(length)
		if i >= (rows-1)*length {
			data[i] = 1e30
		}
	}
	normalise := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Div(x.Norm(1).ExpandDims(1)).Add(1) })
	wefttest.ExpectClose(t, []*weft.Array{normalise(weft.FromSlice(rt, data, rows, length).Donate())}, want, 1e-6)

	running := weft.FromSlice(rt, []float32{2, 3, 1e-30, 1e-30, 1e30, 1e30}).Donate().CumProd(0)
	wefttest.ExpectClose(t, []*weft.Array{running}, []float64{2, 6, 6e-30, 0, 6e-30, 6}, 1e-6)
}

func TestSplitMeanOfHugeNumbers(t *testing.T) {
	rt := testrt.Open(t)
	mean := wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].Mean() })
	p := weft.Split(rt, mean, weft.SplitConfig{Mode: weft.SplitMean, ChunkSize: 300, CheckRows: true})
	wefttest.ExpectClose(t, wefttest.Call(t, p, rt.Full(weft.Float32, 3e38, 1000).Copy()), []float64{3e38}, 1e-6)
}
