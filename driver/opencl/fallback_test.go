package opencl

import (
	"math"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The norms of many rows' differences are large enough to try the quick form first, in the product template.
// Each call must find the flag clear, whatever the call before it left.
func TestFallbackAfterAQuickForm(t *testing.T) {
	t.Parallel()
	rt, _ := openRuntime(t, func(d *device) { d.target.Serial = true }) // a GPU would need a far larger kernel
	const rows, length = 100, 64
	distances := weft.Compile(rt, wefttest.Single(func(in ...*weft.Array) *weft.Array { return in[0].ExpandDims(1).Sub(in[0]).Norm(-1) }))
	for _, scale := range []float64{1, 0x1p100, 1, 0x1p-100} {
		data, want := make([]float32, rows*length), make([]float64, rows*rows)
		for i := range data {
			data[i] = float32(float64(i/length) * scale)
		}
		for i := range want {
			want[i] = math.Abs(float64(i/rows-i%rows)) * math.Sqrt(length) * scale
		}
		x := weft.FromSlice(rt, data, rows, length)
		wefttest.ExpectClose(t, wefttest.Call(t, distances, x), want, 1e-6)
		if plan, err := distances.Explain(t.Context(), x); err != nil || !strings.Contains(plan, "product") {
			t.Fatalf("the plan does not use the product template: %v\n%s", err, plan)
		}
	}
}
