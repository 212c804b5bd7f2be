package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/weft/weft"
)

// BenchmarkCompile times tracing and compiling, with nothing run and nothing cached.
// For the graphs, growth is the time for an op among 4,000 over that among 250.
func BenchmarkCompile(b *testing.B) {
	for _, name := range []string{"gelu_1M", "softmax_4096x1024"} {
		c := named(b, name)
		b.Run(c.Formula, func(b *testing.B) {
			f, rt := formulas[c.Formula].code.(func(*weft.Array) *weft.Array), open(b)
			x := unseen(rt, c.Shapes[0]...)
			var seconds []float64
			for b.Loop() {
				seconds = append(seconds, compileTime(b, f, x()))
			}
			reportOnly(b, map[string]float64{"ms": 1e3 * median(seconds)})
		})
	}
	for _, steps := range []int{100, 10_000, 1_000_000} {
		b.Run(fmt.Sprint("runge_kutta_grad/", steps), func(b *testing.B) {
			lengths := unseen(open(b), steps)
			f := func(h *weft.Array) *weft.Array {
				three := h.Slice(weft.Until(3))
				return weft.Concat(0, rungeKuttaGrad(three, three, h)...)
			}
			var seconds []float64
			for b.Loop() {
				seconds = append(seconds, compileTime(b, f, lengths()))
			}
			reportOnly(b, map[string]float64{"ms": 1e3 * median(seconds)})
		})
	}
	for _, graph := range []struct {
		name  string
		block func(x *weft.Array, c float64) *weft.Array
	}{{"chain", chainBlock}, {"layers", layerBlock}} {
		b.Run(graph.name, func(b *testing.B) {
			x, sizes := unseen(open(b), 256, 64), []int{250, 1000, 4000}
			seconds := map[int][]float64{}
			for b.Loop() {
				for _, ops := range sizes {
					seconds[ops] = append(seconds[ops], compileTime(b, repeated(graph.block, ops), x()))
				}
			}
			metrics := map[string]float64{"growth": (median(seconds[4000]) / 4000) / (median(seconds[250]) / 250)}
			for _, ops := range sizes {
				metrics[fmt.Sprintf("ms/%d-ops", ops)] = 1e3 * median(seconds[ops])
			}
			reportOnly(b, metrics)
		})
	}
}

// reportOnly reports metrics in place of the time for an iteration, which means nothing.
func reportOnly(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

var lengthsUsed int

// unseen returns a source of arrays, each longer than shape along the first axis by a
// new amount. Lengths are part of a kernel, so the process has no code for them: by the
// time that one comes round again, it has left the cache.
func unseen(rt *weft.Runtime, shape ...int) func() *weft.Array {
	const lengths = 8192
	longest := append([]int{shape[0] + lengths}, shape[1:]...)
	x := weft.FromSlice(rt, make([]float32, size(longest)), longest...)
	return func() *weft.Array {
		lengthsUsed++
		return x.Slice(weft.Until(shape[0] + lengthsUsed%lengths))
	}
}

// compileTime uses Explain, which compiles and does not run. A second call only
// writes the explanation, and so tells what to take off the first.
func compileTime(b *testing.B, f func(*weft.Array) *weft.Array, x *weft.Array) float64 {
	defer x.Free()
	p := program(x.Runtime(), f)
	explain := func() time.Duration {
		began := time.Now()
		if _, err := p.Explain(context.Background(), x); err != nil {
			b.Fatal(err)
		}
		return time.Since(began)
	}
	cold := explain()
	return (cold - explain()).Seconds()
}

const opsInBlock = 10

// repeated gives each block a constant of its own, so that no two share a kernel.
func repeated(block func(*weft.Array, float64) *weft.Array, ops int) func(*weft.Array) *weft.Array {
	return func(x *weft.Array) *weft.Array {
		for i := range ops / opsInBlock {
			x = block(x, 0.5+float64(i)/float64(ops))
		}
		return x
	}
}

// chainBlock is all elementwise, so that its graph may become one long kernel.
func chainBlock(x *weft.Array, c float64) *weft.Array {
	y := x.Mul(c).Add(1).Tanh().Mul(x)
	return y.Abs().Add(c).Sqrt().Sub(y).Maximum(x).Div(2)
}

// layerBlock has products and a reduction, so that its graph becomes many kernels.
func layerBlock(x *weft.Array, c float64) *weft.Array {
	y := x.MatMul(x.Transpose().MatMul(x)).Mul(c).Tanh().Add(x)
	return y.Sub(y.Reduce(weft.ReduceMean, eachRow)).Mul(c).ReLU()
}
