package main

import (
	"bytes"
	"context"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// statistics are those of NumPy's nanmin, nanmax, nanmean and nanstd.
type statistics struct {
	nans int64

	// summary is the min and max, in the array's type so that they are exact, and
	// the mean and std as float64. It is nil if all is NaN, or the array is empty.
	// Complex numbers have a complex mean, and their min and max are those of their magnitudes.
	summary []dtype.Scalar
}

// summarizer takes two passes over an array, since a variance from sums of squares
// would cancel. Each is fused, so that no copy of the array is made.
type summarizer struct{ first, second *weft.Program }

func newSummarizer(rt *weft.Runtime) summarizer {
	first := func(in ...*weft.Array) []*weft.Array {
		x := in[0]
		nans := x.IsNaN().Sum()
		mean, ordered := unlessNaN(x, widened(x), 0).Sum().Div(weft.Sub(x.Size(), nans)), x
		if x.DType().IsComplex() {
			ordered = x.Abs()
		}
		return []*weft.Array{nans, unlessNaN(x, ordered, math.Inf(1)).Min(), unlessNaN(x, ordered, math.Inf(-1)).Max(), mean}
	}
	second := func(in ...*weft.Array) []*weft.Array {
		x, nans, mean := in[0], in[1], in[2]
		squares := unlessNaN(x, widened(x).Sub(mean).Abs().Pow(2), 0)
		return []*weft.Array{squares.Sum().Div(weft.Sub(x.Size(), nans)).Sqrt()}
	}
	return summarizer{weft.Compile(rt, first), weft.Compile(rt, second)}
}

// widened returns x as float64 or complex128.
func widened(x *weft.Array) *weft.Array { return x.AsType(dtype.Promote(x.DType(), weft.Float64)) }

// unlessNaN returns value, with neutral wherever x is NaN.
func unlessNaN(x, value *weft.Array, neutral float64) *weft.Array {
	if !dtype.IsInexact(x.DType()) {
		return value
	}
	return weft.Where(x.IsNaN(), neutral, value)
}

func (s summarizer) summarize(ctx context.Context, x *weft.Array) (statistics, error) {
	if x.Size() == 0 {
		return statistics{}, nil
	}
	outs, err := s.first.Call(ctx, x)
	if err != nil {
		return statistics{}, err
	}
	std, err := s.second.Call(ctx, x, outs[0], outs[3])
	if err != nil {
		return statistics{}, err
	}
	var values []dtype.Scalar
	for _, out := range append(outs, std...) {
		var raw bytes.Buffer
		if err := weft.WriteRaw(ctx, &raw, out); err != nil {
			return statistics{}, err
		}
		values = append(values, dtype.Read(out.DType(), raw.Bytes()))
		out.Free()
	}
	stats := statistics{nans: values[0].Int()}
	if stats.nans < int64(x.Size()) {
		stats.summary = values[1:]
	}
	return stats, nil
}
