package bench

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

const growth = 10

// grownAxes has the axis that grows in each input, or -1. For other formulas, it is every first axis.
var grownAxes = map[string][]int{
	"addT":             {0, 1},
	"cnn_step":         {-1, -1, -1, -1, -1, -1, 0, 0},
	"complex_matmul":   {0, -1},
	"decoder":          {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1},
	"grouped_linear":   {-1, 0, 0},
	"int8_matmul":      {0, -1},
	"layernorm":        {0, -1, -1},
	"lstm":             {-1, -1, -1, 0},
	"matmul_ABT":       {0, -1},
	"nearest_direct":   {0, -1},
	"nearest_gemm":     {0, -1},
	"per_example":      {-1, -1, -1, -1, 0, 0},
	"pmap":             {1, 1},
	"quantised_linear": {0, -1},
	"runge_kutta":      {-1, -1, 0},
	"runge_kutta_grad": {-1, -1, 0},
	"train":            {-1, -1, -1, -1, 0, 0},
}

// grown returns c with ten times the data along one axis, and how much more work that is.
func grown(c Case) (_ Case, work float64) {
	axes, ok := grownAxes[c.Formula]
	if c.Formula == "matmul" && len(c.Shapes[0]) == 2 {
		axes = []int{0, -1}
	} else if !ok {
		axes = make([]int, len(c.Shapes))
	}
	work = growth
	if n := float64(c.Shapes[0][0]); len(c.Shapes[0]) == 1 && (c.Formula == "sort" || c.Formula == "argsort" || c.Formula == "fft") {
		work *= math.Log(growth*n) / math.Log(n)
	}
	c.Shapes = slices.Clone(c.Shapes)
	for i, axis := range axes {
		if c.Shapes[i] = slices.Clone(c.Shapes[i]); axis >= 0 {
			c.Shapes[i][axis] *= growth
		}
	}
	return c, work
}

func TestGrownCasesAreRight(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range cases() {
		// Many rows differ only in their sizes, which shrinking blurs. The long form takes those too.
		kind := fmt.Sprint(c.Formula, c.DType, c.Mode, c.Options)
		if scales(c) && (!seen[kind] || testenv.IsLong()) {
			seen[kind] = true
			large, _ := grown(shrunk(c))
			if _, err := mustLoad(t, large).check(t.Context()); err != nil {
				t.Errorf("%s: %v", c.Name, err)
			}
		}
	}
}

// scales reports whether c can grow along one axis. A single square matrix cannot.
func scales(c Case) bool {
	isSquare := c.Group == "linalg" && len(c.Shapes[0]) == 2 && grownAxes[c.Formula] == nil
	return !c.Cold() && c.Group != "tiny" && !isSquare
}

// BenchmarkScaling takes turns at each case and at ten times it. It reports the growth
// of the time, and of the pool's peak with the inputs in it, over that of the work.
// The time also grows where the larger case no longer fits a cache.
func BenchmarkScaling(b *testing.B) {
	for _, c := range cases() {
		if !scales(c) {
			continue
		}
		b.Run(c.Name, func(b *testing.B) {
			large, work := grown(c)
			usual, tenfold := mustLoad(b, c), mustLoad(b, large)
			defer usual.free()
			defer tenfold.free()
			usual.inputs, tenfold.inputs = nil, nil // gigabytes that only a check needs
			runtime.GC()
			var ratios []float64
			for b.Loop() {
				ratios = append(ratios, bestTime(b, tenfold)/bestTime(b, usual))
			}
			metrics := map[string]float64{"time/work": median(ratios) / work}
			if peak := peakMemory(usual); peak > 0 { // the smallest arrays are outside the pool
				metrics["memory/work"] = peakMemory(tenfold) / peak / growth
			}
			reportOnly(b, metrics)
		})
	}
}

func bestTime(b *testing.B, w *workload) float64 {
	ctx := context.Background()
	samples, err := batches(ctx, func() error { return w.run(ctx) }, 0)
	if err != nil {
		b.Fatal(err)
	}
	return slices.Min(samples)
}

// peakMemory reads the first device's pool, which is in a runtime that only w has used.
func peakMemory(w *workload) float64 {
	return float64(w.args[0].Runtime().DefaultDevice().Allocator().Stats().Peak)
}
