package tunetest

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

type problem struct {
	name   string
	f      func(in ...*weft.Array) *weft.Array
	shapes [][]int
}

// awkward returns problems whose lengths are odd, and mostly prime.
func awkward() (all []problem) {
	add := func(name string, f func(in ...*weft.Array) *weft.Array, shapes ...[]int) {
		all = append(all, problem{name, f, shapes})
	}
	sum := func(axes ...int) func(...*weft.Array) *weft.Array {
		return func(in ...*weft.Array) *weft.Array { return in[0].Sum(axes...) }
	}
	add("sum", sum(), []int{1000003})
	add("sum of rows", sum(1), []int{1009, 1013})
	add("sum of rows", sum(1), []int{100003, 7})
	add("sum of rows", sum(1), []int{13, 65537})
	add("sum of columns", sum(0), []int{1009, 1013})
	add("sum of columns", sum(0), []int{100003, 7})
	add("sum of columns", sum(0), []int{13, 65537})
	add("sum of the middle", sum(1), []int{61, 127, 67})
	add("argmax of rows", func(in ...*weft.Array) *weft.Array { return in[0].ArgMax(1) }, []int{4099, 131})
	add("softmax", func(in ...*weft.Array) *weft.Array { return in[0].Softmax(1) }, []int{2003, 101})

	affine := func(in ...*weft.Array) *weft.Array { return in[0].Mul(in[1]).Add(1) }
	add("x*y + 1", affine, []int{10007}, []int{10007})
	add("x*y + 1", affine, []int{1000003}, []int{1000003})
	add("x*y + 1", affine, []int{100003, 3}, []int{3})
	add("x*y + 1", affine, []int{1009, 331}, []int{1009, 1})
	add("x*tanh(x)", func(in ...*weft.Array) *weft.Array { return in[0].Tanh().Mul(in[0]) }, []int{100003})
	add("x + y.T", func(in ...*weft.Array) *weft.Array { return in[0].Add(in[1].Transpose()) }, []int{709, 701}, []int{701, 709})

	for _, n := range [][3]int{{67, 71, 73}, {257, 251, 263}, {1009, 17, 1013}, {31, 4099, 37}, {1, 1009, 1013}, {2003, 127, 5}} {
		add("matmul", func(in ...*weft.Array) *weft.Array { return in[0].MatMul(in[1]) }, n[:2], n[1:])
	}
	return all
}

// Benchmark tunes each awkward problem, and then times it with and without its records, in
// alternation. Both use the same memory, since its placement alone can change a time by 5%.
// It prints the ratios of the times, and fails if tuning has made any problem more than 5%
// slower.
func Benchmark(b *testing.B, rt *weft.Runtime, budget time.Duration) {
	const tolerated = 1.05
	for b.Loop() {
		rt.ClearTuning()
		problems, worst, logs := awkward(), 0.0, 0.0
		for _, p := range problems {
			c, note := p.prepare(b, rt), ""
			usual := c.explain()
			c.under(weft.TuneConfig{Budget: budget}, func() {
				if c.explain() == usual {
					note = "  the same plan"
				}
			})
			ratio, seconds := c.compare()
			fmt.Printf("%-18s %-24s untuned %8.1f µs  tuned/untuned %.3f%s\n", p.name, fmt.Sprint(p.shapes), seconds*1e6, ratio, note)
			if worst, logs = max(worst, ratio), logs+math.Log(ratio); ratio > tolerated {
				b.Errorf("%s %v takes %.3f times as long when tuned", p.name, p.shapes, ratio)
			}
		}
		mean := math.Exp(logs / float64(len(problems)))
		fmt.Printf("worst %.3f, geometric mean %.3f\n", worst, mean)
		b.ReportMetric(worst, "worst-ratio")
		b.ReportMetric(mean, "geomean-ratio")
	}
}

// call is a problem's program with its arguments.
type call struct {
	b       *testing.B
	rt      *weft.Runtime
	program *weft.Program
	args    []*weft.Array
}

func (p problem) prepare(b *testing.B, rt *weft.Runtime) call {
	c := call{b: b, rt: rt, program: weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{p.f(in...)} })}
	for _, shape := range p.shapes {
		c.args = append(c.args, weft.FromSlice(rt, table(layout.Shape(shape).Size(), 1, element), shape...))
	}
	return c
}

func (c call) under(config weft.TuneConfig, f func()) {
	tuner, err := c.rt.Optimize(config)
	succeeds(c.b, err)
	f()
	succeeds(c.b, tuner.Close())
}

// explain compiles the program, which tunes it if there is a tuner.
func (c call) explain() string {
	plan, err := c.program.Explain(c.b.Context(), c.args...)
	succeeds(c.b, err)
	return plan
}

// time returns the seconds that each of n calls takes, after one that looks the kernels up.
func (c call) time(n int) float64 {
	var began time.Time
	for i := range 1 + n {
		if i == 1 {
			began = time.Now()
		}
		results, err := c.program.Call(c.b.Context(), c.args...)
		if err == nil {
			err = results[0].Wait(c.b.Context())
			results[0].Free()
		}
		if err != nil {
			c.b.Fatal(err)
		}
	}
	return time.Since(began).Seconds() / float64(n)
}

// compare returns the median ratio of the tuned time to the untuned, and the median of the latter.
func (c call) compare() (ratio, seconds float64) {
	const sample, patience, fewest = 1e-3, 500 * time.Millisecond, 31
	n := int(1 + sample/c.time(5))
	var ratios, times []float64
	for began := time.Now(); len(ratios) < fewest || time.Since(began) < patience; {
		var tuned, untuned float64
		for turn := range 2 {
			if turn == len(ratios)%2 {
				c.under(weft.TuneConfig{NoSearch: true}, func() { tuned = c.time(n) })
			} else { // under a key with no records, so that both look their kernels up
				c.under(weft.TuneConfig{NoSearch: true, Key: "empty"}, func() { untuned = c.time(n) })
			}
		}
		ratios, times = append(ratios, tuned/untuned), append(times, untuned)
	}
	slices.Sort(ratios)
	slices.Sort(times)
	return ratios[len(ratios)/2], times[len(times)/2]
}
