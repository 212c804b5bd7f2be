package fuse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/testkit/plantest"
)

// These tests are of the fuser's choices. Package proptest checks its results.

type (
	node  = *graph.Node
	nodes = []node
)

type builder struct{ *graph.Graph }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (b builder) input(shape ...int) node { return b.Input(layout.Dense(dtype.Float32, shape)) }

func (b builder) do(op ops.Op, in ...node) node { return must(op.Apply(b.Graph, in)) }

func (b builder) sum(x node, axes ...int) node {
	return must(ops.Sum.With(ops.ReduceAttrs{Axes: axes, KeepDims: true}).Apply(b.Graph, nodes{x}))
}

func (b builder) normalize(x node, axis int) node { return b.do(ops.Div, x, b.sum(x, axis)) }

func (b builder) transpose(x node) node { return b.View(x, must(layout.Transpose(x.Shape, nil))) }

func (b builder) slice(x node, lo, hi int) node {
	return b.View(x, must(layout.Slice(x.Shape, []layout.Spec{{Lo: lo, Hi: hi, HasLo: true, HasHi: true}})))
}

func plan(t *testing.T, define func(builder) nodes) *fuse.Plan {
	b := builder{new(graph.Graph)}
	p := plantest.Of(b.Graph, define(b))
	for _, step := range p.Steps {
		if err := step.Kernel.Check(); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func TestChoices(t *testing.T) {
	for _, c := range []struct {
		why, want string
		define    func(b builder) nodes
	}{
		{"views of an input are not computed", "", func(b builder) nodes {
			return nodes{b.Reshape(b.slice(b.transpose(b.input(4, 6)), 1, 5), layout.Shape{2, 2, 4})}
		}},
		{"what no output needs is dropped", "negative[24][]", func(b builder) nodes {
			x := b.input(4, 6)
			b.do(ops.Exp, x)
			return nodes{b.do(ops.Neg, x)}
		}},
		{"empty arrays take no kernel", "", func(b builder) nodes { return nodes{b.sum(b.do(ops.Exp, b.input(0, 6)), 1)} }},
		{"views and reshapes do not split a chain", "exp+negative[6 4][]", func(b builder) nodes {
			return nodes{b.do(ops.Neg, b.transpose(b.Reshape(b.do(ops.Exp, b.input(24)), layout.Shape{4, 6})))}
		}},
		{"a reshape that strides cannot express is a copy", "exp[6 4][]", func(b builder) nodes {
			return nodes{b.Reshape(b.transpose(b.do(ops.Exp, b.input(4, 6))), layout.Shape{24})}
		}},
		{"outputs of one input share a pass over it", "exp+log[24][]", func(b builder) nodes {
			x := b.input(4, 6)
			return nodes{b.do(ops.Exp, x), b.do(ops.Log, x)}
		}},
		{"a reduction takes its producer and its consumer", "exp+sum+log[4][30]", func(b builder) nodes {
			return nodes{b.do(ops.Log, b.sum(b.do(ops.Exp, b.input(4, 5, 6)), 1, 2))}
		}},
		{"a row in cache is passed over twice", "sum+divide[8][4096]", func(b builder) nodes { return nodes{b.normalize(b.input(8, 4096), 1)} }},
		{"a longer row is not", "sum[][1048576] divide[1048576][]", func(b builder) nodes { return nodes{b.normalize(b.input(1<<20), 0)} }},
		{"nor is a long column", "sum[8][4096] divide[4096 8][]", func(b builder) nodes { return nodes{b.normalize(b.input(4096, 8), 0)} }},
		{"a cheap value is computed where it is repeated", "negative+add[512 512][]", func(b builder) nodes {
			return nodes{b.do(ops.Add, b.input(512, 512), b.do(ops.Neg, b.input(512)))}
		}},
		{"a costly one is stored", "exp[512][] add[512 512][]", func(b builder) nodes {
			return nodes{b.do(ops.Add, b.input(512, 512), b.do(ops.Exp, b.input(512)))}
		}},
		{"a product takes its tail, but its factors are stored", "exp[2048][] matmul+tanh[64 16][32]", func(b builder) nodes {
			return nodes{b.do(ops.Tanh, b.do(ops.MatMul, b.do(ops.Exp, b.input(64, 32)), b.input(32, 16)))}
		}},
		{"a gather's source is stored", "exp[100][] take+sum[][7]", func(b builder) nodes {
			indices := b.Input(layout.Dense(dtype.Int64, layout.Shape{7}))
			return nodes{b.sum(must(ops.Take.With(ops.AxisAttrs{Axis: 0}).Apply(b.Graph, nodes{b.do(ops.Exp, b.input(100)), indices})), 0)}
		}},
	} {
		var kernels []string
		for _, step := range plan(t, c.define).Steps {
			k := step.Kernel
			kernels = append(kernels, fmt.Sprintf("%s%v%v", k.Name, k.Dims[:k.Outer], k.Dims[k.Outer:]))
		}
		if got := strings.Join(kernels, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

// The division costs a lot, but it is done once for each column.
func TestDeviationsFromAMeanAreNotStored(t *testing.T) {
	p := plan(t, func(b builder) nodes {
		x := b.input(4096, 64)
		deviations := b.do(ops.Sub, x, b.do(ops.Div, b.sum(x, 0), b.input()))
		return nodes{b.do(ops.Div, deviations, b.sum(b.do(ops.Square, deviations), 0))}
	})
	if large := slices.DeleteFunc(p.Homes, func(l *layout.Layout) bool { return l.Size <= 64 }); len(large) != 1 {
		t.Errorf("%d large arrays are stored, want only the result", len(large))
	}
}

func TestOnlySmallParametersShareAnUpdate(t *testing.T) {
	for size, want := range map[int]int{64: 1, 1 << 16: 3} {
		p := plan(t, func(b builder) (next nodes) {
			rate := b.input()
			for range 3 {
				next = append(next, b.Replacing(b.do(ops.Mul, b.input(size), rate)))
			}
			return next
		})
		if len(p.Steps) != want {
			t.Errorf("three parameters of %d elements take %d kernels, want %d", size, len(p.Steps), want)
		}
	}
}

// links lists ways to make a long program: each takes the result so far, and an
// array that every link can use.
var links = map[string]func(b builder, x, shared node, i int) node{
	"chain":       func(b builder, x, shared node, _ int) node { return b.do(ops.Add, b.do(ops.Tanh, x), shared) },
	"diamonds":    func(b builder, x, _ node, _ int) node { return b.do(ops.Add, b.do(ops.Neg, x), b.do(ops.Abs, x)) },
	"mirrors":     func(b builder, x, _ node, _ int) node { return b.do(ops.Add, x, b.transpose(x)) },
	"reductions":  func(b builder, x, shared node, i int) node { return b.do(ops.Add, b.normalize(x, i%2), shared) },
	"products":    func(b builder, x, shared node, _ int) node { return b.do(ops.MatMul, x, shared) },
	"many inputs": func(b builder, x, _ node, _ int) node { return b.do(ops.Add, x, b.input(64)) },
	"many views": func(b builder, x, _ node, i int) node {
		return b.do(ops.Add, x, b.slice(b.do(ops.Exp, b.Inputs[2]), i, i+64))
	},
}

func long(link func(builder, node, node, int) node, n int) func(builder) nodes {
	return func(b builder) nodes {
		x, shared, _ := b.input(64, 64), b.input(64, 64), b.input(n+64)
		for i := range n {
			x = link(b, x, shared, i)
		}
		return nodes{x}
	}
}

// Allocations stand in for time, which BenchmarkLongPrograms measures.
func TestPlansGrowLinearly(t *testing.T) {
	for name, link := range links {
		measure := func(n int) (instructions int, allocations float64) {
			var p *fuse.Plan
			allocations = testing.AllocsPerRun(1, func() { p = plan(t, long(link, n)) })
			for _, step := range p.Steps {
				k := step.Kernel
				if instructions += len(k.Body); len(k.Body) > 500 || len(k.Buffers) > 40 {
					t.Errorf("%s has a kernel of %d instructions on %d buffers", name, len(k.Body), len(k.Buffers))
				}
			}
			return instructions, allocations
		}
		_, few := measure(250)
		instructions, many := measure(1000)
		if instructions > 12*1000 || many > 4.5*few {
			t.Errorf("1000 links of %s take %d instructions, and %.1f times the allocations of 250", name, instructions, many/few)
		}
	}
}

func BenchmarkLongPrograms(b *testing.B) {
	for name, link := range links {
		for _, n := range []int{1000, 30_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				g := builder{new(graph.Graph)}
				outputs := long(link, n)(g)
				for b.Loop() {
					plantest.Of(g.Graph, outputs)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/link")
			})
		}
	}
}
