package wefttest

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/weft/weft"
)

// ValueShapes checks masks, BinCount and Histogram against plain loops, and the failures that
// only their values reveal. Each round tries a short array and a long one. Nothing here sorts.
func ValueShapes(t *testing.T, rt *weft.Runtime, rounds int) {
	r := rand.New(rand.NewPCG(3, 4))
	for range rounds {
		for _, n := range []int{1 + r.IntN(100), 40_000 + r.IntN(600_000)} {
			checkMask(t, rt, r, n)
			checkBins(t, rt, r, n)
		}
	}

	x, nan := Vector(rt, 1, 0, 2, 3), Vector(rt, 1, float32(math.NaN()))
	histogram := func(x *weft.Array, c weft.HistogramConfig) *weft.Array {
		counts, _ := x.Histogram(c)
		return counts
	}
	ExpectFailure(t, x.Compress(x, 0, weft.SizeConfig{Size: 2}), weft.ErrShape, "there are 3 results")
	ExpectFailure(t, x.ArgWhere(weft.SizeConfig{Size: 1}).Sum(), weft.ErrShape, "there are 3 results")
	ExpectFailure(t, x.AsType(weft.Int32).BinCount(weft.BinCountConfig{Size: 3}), weft.ErrIndex, "index 3 ", "length 3")
	for size := range 2 {
		ExpectFailure(t, x.AsType(weft.Int32).Neg().BinCount(weft.BinCountConfig{Size: size}), weft.ErrIndex, "negative")
	}
	ExpectFailure(t, histogram(nan, weft.HistogramConfig{}), weft.ErrArgument, "not finite")
	ExpectFailure(t, histogram(x, weft.HistogramConfig{Low: 4}), weft.ErrArgument, "ends before it starts")
	ExpectFailure(t, histogram(x, weft.HistogramConfig{Low: 1, High: 1 + 1e-7}), weft.ErrArgument, "10 bins")
	ExpectFailure(t, histogram(x, weft.HistogramConfig{Edges: x}), weft.ErrArgument, "must not decrease")
}

func checkMask(t *testing.T, rt *weft.Runtime, r *rand.Rand, n int) {
	keep, values, density := make([]bool, n), make([]float32, n), 0.5
	var positions []int64
	var kept []float32
	for i := range keep {
		if r.IntN(200) == 0 { // so that there are long runs of empty words, and of full ones
			density = OneOf(r, 0, 0, 0.02, 0.5, 1)
		}
		if keep[i], values[i] = r.Float64() < density, r.Float32(); keep[i] {
			positions, kept = append(positions, int64(i)), append(kept, values[i])
		}
	}
	x, mask := weft.FromSlice(rt, values), weft.FromSlice(rt, keep)
	Expect(t, x.Slice(weft.By(mask)), kept...)
	size := len(kept) + OneOf(r, 0, 1, 50)
	sized := weft.JIT(rt, func(mask *weft.Array) *weft.Array {
		return mask.Nonzero(weft.SizeConfig{Size: max(size, 1), Fill: -1})[0]
	})
	Expect(t, sized(mask), append(positions, slices.Repeat([]int64{-1}, max(size, 1)-len(kept))...)...)
}

func checkBins(t *testing.T, rt *weft.Runtime, r *rand.Rand, n int) {
	bins := 1 + r.IntN(300)
	numbers, weights, sums := make([]int16, n), make([]int32, n), make([]float64, bins)
	for i := range numbers {
		numbers[i], weights[i] = int16(r.IntN(bins)), r.Int32N(9)
		sums[numbers[i]] += float64(weights[i])
	}
	got := weft.FromSlice(rt, numbers).BinCount(weft.BinCountConfig{Weights: weft.FromSlice(rt, weights), MinLength: bins})
	ExpectNear(t, "bincount", AsDoubles(t, got), sums, 0)

	// Every value is an edge, or the float beside one.
	c := weft.HistogramConfig{Bins: bins, Low: r.NormFloat64(), High: 5 + r.Float64()}
	_, even := Vector(rt, 0).Histogram(c)
	edges, values, counts := Elements[float32](t, even), make([]float32, n), make([]int64, bins)
	for i := range values {
		edge := OneOf(r, edges...)
		values[i] = math.Nextafter32(edge, OneOf(r, edge, -99, 99))
		if v := values[i]; edges[0] <= v && v <= edges[bins] {
			counts[sort.Search(bins, func(j int) bool { return edges[j] > v })-1]++
		}
	}
	for _, c := range []weft.HistogramConfig{c, {Edges: even}} {
		got, _ := weft.FromSlice(rt, values).Histogram(c)
		Expect(t, got, counts...)
	}
}
