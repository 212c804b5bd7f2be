package bench

import (
	"context"
	"fmt"
	"slices"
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
				seconds = append(seconds, compileTime(b, program(rt, f), x()))
			}
			reportOnly(b, map[string]float64{"ms": 1e3 * median(seconds)})
		})
	}
	for name, f := range map[string]func(...*weft.Array) []*weft.Array{
		"runge_kutta_10K":      func(in ...*weft.Array) []*weft.Array { return []*weft.Array{rungeKutta(in[0], in[1], in[2])} },
		"runge_kutta_10K_grad": rungeKuttaGrad, "lstm_200x32x128": lstm, "per_example_grads": perExample,
	} {
		c := named(b, name)
		for _, scale := range []int{1, 100} {
			b.Run(fmt.Sprint(c.Formula, "/x", scale), func(b *testing.B) { firstCompile(b, c, f, scale) })
		}
	}
	for _, graph := range []struct {
		name  string
		block func(x *weft.Array, c float64) *weft.Array
	}{{"chain", chainBlock}, {"layers", layerBlock}} {
		b.Run(graph.name, func(b *testing.B) {
			rt := open(b)
			x, sizes := unseen(rt, 256, 64), []int{250, 1000, 4000}
			seconds := map[int][]float64{}
			for b.Loop() {
				for _, ops := range sizes {
					seconds[ops] = append(seconds[ops], compileTime(b, program(rt, repeated(graph.block, ops)), x()))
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

// firstCompile times the compiling of a case whose steps, or examples, are some times as many. Kernels
// are cached for the whole process, so the figure is cold only for one sub-benchmark with -benchtime 1x.
func firstCompile(b *testing.B, c Case, f func(...*weft.Array) []*weft.Array, scale int) {
	rt, length := open(b), c.Shapes[len(c.Shapes)-1][0]
	var args []*weft.Array
	for i, shape := range c.Shapes {
		if shape = slices.Clone(shape); i >= len(c.Shapes)-2 && shape[0] == length {
			shape[0] *= scale
		}
		args = append(args, weft.FromSlice(rt, make([]float32, size(shape)), shape...))
	}
	var seconds []float64
	for b.Loop() {
		seconds = append(seconds, compileTime(b, weft.Compile(rt, f), args...))
	}
	reportOnly(b, map[string]float64{"ms": 1e3 * seconds[0]})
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
func compileTime(b *testing.B, p *weft.Program, args ...*weft.Array) float64 {
	explain := func() time.Duration {
		began := time.Now()
		if _, err := p.Explain(context.Background(), args...); err != nil {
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
