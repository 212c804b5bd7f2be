package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

// BenchmarkRefusals times a small add, alone and while 20 goroutines keep asking for memory that is not there.
func BenchmarkRefusals(b *testing.B) {
	const elements, askers = 12 << 20, 20
	rt := testrt.Open(b, weft.WithMemoryLimit(64<<20))
	large, small := weft.FromSlice(rt, make([]float32, elements)), weft.FromSlice(rt, make([]float32, 4096))
	if err := large.Err(); err != nil {
		b.Fatal(err)
	}
	adds := func() []time.Duration {
		times := make([]time.Duration, 500)
		for i := range times {
			time.Sleep(100 * time.Microsecond)
			start := time.Now()
			y := small.Add(small)
			if times[i] = time.Since(start); y.Err() != nil {
				b.Fatal(y.Err())
			}
			y.Free()
		}
		slices.Sort(times)
		return times
	}
	for b.Loop() {
		alone := adds()
		var all sync.WaitGroup
		var stop atomic.Bool
		var refusals atomic.Int64
		start := time.Now()
		for range askers {
			all.Go(func() {
				for !stop.Load() {
					if err := large.Add(1).Err(); !errors.Is(err, weft.ErrOutOfMemory) {
						b.Errorf("a request that cannot fit gives %v", err)
					}
					refusals.Add(1)
				}
			})
		}
		beside := adds()
		stop.Store(true)
		all.Wait()
		b.ReportMetric(float64(beside[250])/float64(alone[250]), "median/alone")
		b.ReportMetric(beside[250].Seconds()*1e6, "µs/median")
		b.ReportMetric(beside[495].Seconds()*1e6, "µs/99th-centile")
		b.ReportMetric(time.Since(start).Seconds()*1e3*askers/float64(refusals.Load()), "ms/refusal")
	}
}

// BenchmarkCancel cancels long calls at moments all through them, and reports the longest that one
// took to return. Each call has new memory, which the system must clear when it is first written.
func BenchmarkCancel(b *testing.B) {
	const n, moments = 24_000_000, 48
	rt := testrt.Open(b)
	x := random.Normal(random.Key(rt, 1), weft.Float32, n)
	at := random.RandInt(random.Key(rt, 2), weft.Int32, 0, n, n)
	for _, c := range []struct {
		name string
		f    func(x, at *weft.Array) *weft.Array
	}{
		{"argsort", func(x, _ *weft.Array) *weft.Array { return x.ArgSort(0) }},
		{"sort", func(x, _ *weft.Array) *weft.Array { return x.Sort(0) }},
		{"median", func(x, _ *weft.Array) *weft.Array { return x.Median() }},
		{"transpose", func(x, _ *weft.Array) *weft.Array { return x.Reshape(-1, 300).Transpose().Copy() }},
		{"cumsum", func(x, _ *weft.Array) *weft.Array { return x.CumSum(0) }},
		{"gather", func(x, at *weft.Array) *weft.Array { return x.Take(at, 0) }},
		{"scatter", func(x, at *weft.Array) *weft.Array { return x.AddAt(x, weft.By(at)) }},
	} {
		p := weft.Compile(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array { return c.f(in[0], in[1]) }))
		// call returns how long it ran past its deadline, and how long in all.
		call := func(after time.Duration) (late, took time.Duration) {
			rt.DefaultDevice().Allocator().ClearCache()
			ctx, cancel := context.WithTimeout(b.Context(), after)
			defer cancel()
			start := time.Now()
			out, err := p.Call(ctx, x, at)
			took = time.Since(start)
			if err == nil {
				out[0].Free()
			} else if !errors.Is(err, context.DeadlineExceeded) {
				b.Fatal(err)
			}
			return took - after, took
		}
		b.Run(c.name, func(b *testing.B) {
			var worst time.Duration
			_, whole := call(time.Hour)
			for b.Loop() {
				for i := range moments {
					late, _ := call(whole / moments * time.Duration(i))
					worst = max(worst, late)
				}
			}
			b.ReportMetric(worst.Seconds()*1e3, "ms/worst")
			b.ReportMetric(whole.Seconds()*1e3, "ms/whole")
		})
	}
}
