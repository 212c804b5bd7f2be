package devices

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

// BenchmarkWithoutFree makes 2,000 results of 64 MB and leaves them all to the
// collector. It reports the most memory that the process had resident.
func BenchmarkWithoutFree(b *testing.B) {
	rt := testrt.Open(b)
	x, peak := rt.Ones(weft.Float32, 16_000_000), int64(0)
	for b.Loop() {
		for i := range 2000 {
			if err := x.Add(i).Wait(b.Context()); err != nil {
				b.Fatal(err)
			}
			peak = max(peak, x.Device().Memory().Process.Value)
		}
	}
	b.ReportMetric(float64(peak)/1e6, "peak-resident-MB")
}
