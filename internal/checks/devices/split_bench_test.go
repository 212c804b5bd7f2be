package devices

import (
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

// BenchmarkSplit gives Split's time over the plain call's, for 64 MB jobs that fit:
// the median of rounds that each run both. The target for "auto/plain" is under 1.1.
func BenchmarkSplit(b *testing.B) {
	const rows, columns = 1 << 16, 256
	rt := testrt.Open(b)
	x, w := random.Normal(random.Key(rt, 1), weft.Float32, rows, columns), random.Normal(random.Key(rt, 2), weft.Float32, columns, 64)
	for _, c := range []struct {
		name string
		mode weft.SplitMode
		f    func(in ...*weft.Array) *weft.Array
	}{
		{"norms", weft.SplitConcat, func(in ...*weft.Array) *weft.Array { return in[0].Square().Sum(1).Sqrt() }},
		{"softmax", weft.SplitConcat, wefttest.Softmax},
		{"matmul", weft.SplitConcat, func(in ...*weft.Array) *weft.Array { return in[0].MatMul(w) }},
		{"columns", weft.SplitSum, func(in ...*weft.Array) *weft.Array { return in[0].Sum(0) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			programs := []*weft.Program{
				weft.Compile(rt, wefttest.Single(c.f)),
				weft.Split(rt, wefttest.Single(c.f), weft.SplitConfig{Mode: c.mode}),
				weft.Split(rt, wefttest.Single(c.f), weft.SplitConfig{Mode: c.mode, ChunkSize: rows / 8}),
			}
			round := func(first int) (seconds [3]float64) {
				for i := range programs {
					i, start := (first+i)%len(programs), time.Now()
					y := calling(b, programs[i])(x)[0]
					if err := y.Wait(b.Context()); err != nil {
						b.Fatal(err)
					}
					seconds[i] = time.Since(start).Seconds()
					y.Free()
				}
				return seconds
			}
			round(0)
			var auto, eight []float64
			for b.Loop() {
				seconds := round(len(auto))
				auto, eight = append(auto, seconds[1]/seconds[0]), append(eight, seconds[2]/seconds[0])
			}
			for unit, ratios := range map[string][]float64{"auto/plain": auto, "eight/plain": eight} {
				slices.Sort(ratios)
				b.ReportMetric(ratios[len(ratios)/2], unit)
			}
		})
	}
}
