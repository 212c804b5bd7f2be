package lang

import (
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

// BenchmarkTextSum reports the time of my_sum over that of the built-in sum. The
// two take turns, and the median of the rounds' ratios discounts other processes.
func BenchmarkTextSum(b *testing.B) {
	rt := testrt.Open(b)
	kernel, err := ReductionKernel("T x", "T out", "x", "a + b", "out = a", "0", "my_sum")
	if err != nil {
		b.Fatal(err)
	}
	type sum = func(*array) *array
	text, builtIn := func(x *array) *array { return kernel.Apply(nil, x)[0] }, func(x *array) *array { return x.Sum() }
	for _, size := range []struct {
		name          string
		length, calls int
	}{{"large", 1 << 22, 2}, {"tiny", 16, 200}} {
		x := rt.Ones(weft.Float32, size.length)
		timed := func(b *testing.B, f sum) float64 {
			start := time.Now()
			for range size.calls {
				y := f(x)
				if err := y.Wait(b.Context()); err != nil {
					b.Fatal(err)
				}
				y.Free()
			}
			return float64(time.Since(start)) / float64(size.calls)
		}
		compare := func(text, builtIn sum) func(*testing.B) {
			return func(b *testing.B) {
				var ratios, times []float64
				for b.Loop() {
					before, mine, again, after := timed(b, builtIn), timed(b, text), timed(b, text), timed(b, builtIn)
					ratios, times = append(ratios, (mine+again)/(before+after)), append(times, mine)
				}
				slices.Sort(ratios)
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2], "ns/op")
				b.ReportMetric(ratios[len(ratios)/2], "text/built-in")
			}
		}
		b.Run(size.name+"/eager", compare(text, builtIn))
		b.Run(size.name+"/compiled", compare(weft.JIT(rt, text), weft.JIT(rt, builtIn)))
	}
}
