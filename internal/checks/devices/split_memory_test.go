package devices

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// hungry takes rows of 4, and needs a kibibyte for each on the way to one number.
func hungry(in ...*weft.Array) arrays {
	rt := in[0].Runtime()
	hidden := in[0].MatMul(rt.Ones(weft.Float32, 4, 256)).Square()
	return arrays{hidden.MatMul(rt.Full(weft.Float32, 1.0/256, 256, 16)).Max(1)}
}

// rowsOfFour returns an argument for hungry, and the result.
func rowsOfFour(rt *weft.Runtime, n int) (x *weft.Array, want []float32) {
	data := make([]float32, 4*n)
	for i := range n {
		data[4*i], want = float32(i%13), append(want, float32(i%13*(i%13)))
	}
	return weft.FromSlice(rt, data, n, 4), want
}

func TestSplitAllocatesOnlyItsResult(t *testing.T) {
	for axis := range 2 {
		rt := testrt.Open(t)
		x := blank(rt, mebibyte).Reshape(1024, 1024)
		wefttest.Call(t, weft.Split(rt, negated, weft.SplitConfig{ChunkSize: 300, InputAxes: []int{axis}}), x)
		if peak := rt.DefaultDevice().Allocator().Stats().Peak; peak != 2*mebibyte {
			t.Errorf("along axis %d the peak is %d", axis, peak)
		}
	}
}

func TestSplitChoosesNearlyTheLongestChunk(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(4*mebibyte))
	x, want := rowsOfFour(rt, 12_000)
	var log chunkLog
	wefttest.ExpectEqual(t, wefttest.Call(t, weft.Split(rt, hungry, weft.SplitConfig{Progress: log.note}), x), want)
	if len(log.lengths) < 2 {
		t.Fatalf("the chunks are %v", log.lengths)
	}
	longer := weft.Split(rt, hungry, weft.SplitConfig{ChunkSize: log.lengths[0] * 3 / 2})
	wefttest.ExpectError(t, wefttest.ErrorOf(longer.Call(t.Context(), x)), weft.ErrOutOfMemory)
}

func TestSplitHalvesWhenMemoryIsTaken(t *testing.T) {
	for _, mode := range []weft.SplitMode{weft.SplitConcat, weft.SplitSum, weft.SplitMean} {
		rt := testrt.Open(t, weft.WithMemoryLimit(4*mebibyte))
		x, rows := rowsOfFour(rt, 13*1000)
		f, want := hungry, weft.FromSlice(rt, rows)
		if reduce := map[weft.SplitMode]func(*weft.Array, ...int) *weft.Array{weft.SplitSum: (*weft.Array).Sum, weft.SplitMean: (*weft.Array).Mean}[mode]; reduce != nil {
			f, want = func(in ...*weft.Array) arrays { return arrays{reduce(hungry(in...)[0])} }, reduce(want)
		}
		var log chunkLog
		var taken *weft.Array
		got := wefttest.Call(t, weft.Split(rt, f, weft.SplitConfig{Mode: mode, Progress: func(done, total int) {
			if log.note(done, total); taken == nil {
				taken = wefttest.Ready(t, blank(rt, 3*mebibyte))
			}
		}}), x)
		taken.Free()
		expectAlike(t, got, arrays{want}, 1e-6)
		if first, next := log.lengths[0], log.lengths[1]; !slices.Contains([]int{first / 4, first / 8}, next) || slices.Min(log.lengths) < 1 {
			t.Errorf("in mode %d the chunks are %v", mode, log.lengths)
		}
	}
}

// Memory runs out for a while, in one call at the first allocation, in another at the second, and so on.
func TestSplitCarriesOnFromEveryAllocation(t *testing.T) {
	for _, mode := range []weft.SplitMode{weft.SplitConcat, weft.SplitSum} {
		f, halved := negated, 0
		if mode == weft.SplitSum {
			f = func(in ...*weft.Array) arrays { return arrays{in[0].Sum(0)} }
		}
		for step, struck := int64(0), true; struck; step++ {
			r := newRig(t, "t")
			x := wefttest.Counting(r.cpu, 46, 64)
			var count atomic.Int64
			r.fakes[0].Hook(testdevice.Alloc, func() error {
				if n := count.Add(1) - 1; n >= step && n < step+4 { // a pool tries again
					return fault.New(fault.OutOfMemory, "out of memory")
				}
				return nil
			})
			var log chunkLog
			got := wefttest.Call(t, weft.Split(r.views[0].Soft(), f, weft.SplitConfig{Mode: mode, MaxChunkSize: 16, Progress: log.note}), x)[0]
			r.fakes[0].Hook(testdevice.Alloc, nil)
			wefttest.ExpectSame(t, got, f(x)[0])
			if struck = count.Load() > step; len(log.lengths) > 3 {
				halved++
			}
			got.Free()
			settle(t, r)
			wefttest.ExpectActive(t, r.views[0], 0)
		}
		if halved == 0 {
			t.Errorf("in mode %d no call halved its chunks", mode)
		}
	}
}

func TestSplitGivesUpWhenNothingFits(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(mebibyte))
	x := rt.Ones(weft.Float32, 1)
	before := rt.DefaultDevice().Allocator().Stats().Active
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.Split(rt, negated, weft.SplitConfig{}).Call(t.Context(), x.BroadcastTo(1000, 1000))), weft.ErrOutOfMemory)
	wefttest.ExpectActive(t, rt, before)
	x.Free()
}

func TestSplitBackwardPassFitsWhereTheWholeDoesNot(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(4*mebibyte))
	x, _ := rowsOfFour(rt, 8000)
	gradient := func(f arrayFunc) *weft.Array {
		return weft.Grad(func(in ...*weft.Array) arrays { return arrays{f(in...)[0].Sum()} }, weft.GradConfig{})(x)[0]
	}
	wefttest.ExpectFailure(t, gradient(hungry), weft.ErrOutOfMemory)
	for _, size := range []int{300, 0} {
		got := gradient(calling(t, weft.Split(rt, hungry, weft.SplitConfig{ChunkSize: size})))
		expectAlike(t, arrays{got}, arrays{x.Slice(weft.All(), weft.Until(1)).Mul(2).BroadcastTo(8000, 4)}, 1e-5)
	}
}
