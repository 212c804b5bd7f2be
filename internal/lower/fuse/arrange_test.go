package fuse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/lower/target"
)

// conv returns the ReLU of a padded 3×3 convolution with a bias.
func (b builder) conv(x node, filters, groups int) node {
	attrs := ops.ConvAttrs{WindowAttrs: ops.WindowAttrs{Padding: []int{1}}, Groups: groups}
	return b.do(ops.ReLU, must(ops.Conv[1].With(attrs).Apply(b.Graph, nodes{x, b.input(filters, x.Shape[1]/groups, 3, 3), b.input(filters)})))
}

func (b builder) pool(x node) node {
	return must(ops.MaxPool[1].With(ops.PoolAttrs{Size: []int{2}}).Apply(b.Graph, nodes{x}))
}

func planWithVectors(t *testing.T, bytes int, define func(builder) nodes) *fuse.Plan {
	b, on := builder{new(graph.Graph)}, target.Complete()
	on.VectorBytes = bytes
	outputs := define(b)
	return must(pipeline.Compile(t.Context(), pipeline.Function{Body: graph.Body{Graph: b.Graph, Outputs: outputs}}, on)).Plan
}

// orders lists the plan's arrays as they are first written, each with its lengths in the order of its strides.
func orders(p *fuse.Plan) string {
	var all []string
	seen := make(map[int]bool)
	for _, step := range p.Steps {
		for i, b := range step.Buffers {
			if b < p.Inputs || seen[b] {
				continue
			}
			l := step.Operands[i].Layout
			axes := slices.DeleteFunc(layout.Span(0, len(l.Shape)), func(a int) bool { return l.Shape[a] == 1 })
			slices.SortFunc(axes, func(a, b int) int { return int(l.Strides[b] - l.Strides[a]) })
			all, seen[b] = append(all, fmt.Sprint([]int(l.Shape.Pick(axes)))), true
		}
	}
	return strings.Join(all, " ")
}

func TestLayouts(t *testing.T) {
	network := func(b builder) nodes {
		return nodes{b.conv(b.pool(b.conv(b.conv(b.input(8, 3, 20, 28), 32, 1), 32, 32)), 48, 1)}
	}
	for _, c := range []struct {
		why    string
		bytes  int
		want   string
		define func(builder) nodes
	}{
		{"channels go innermost, but for the result", 32, "[8 20 28 32] [8 20 28 32] [8 10 14 32] [8 48 10 14]", network},
		{"with wider registers too", 64, "[8 20 28 32] [8 20 28 32] [8 10 14 32] [8 48 10 14]", network},
		{"a target may ask for no choice", 0, "[8 32 20 28] [32 8 20 28] [8 32 10 14] [8 48 10 14]", network},
		{"two channels would leave most lanes idle", 32, "[2 40 64] [2 40 64]", func(b builder) nodes {
			return nodes{b.conv(b.conv(b.input(1, 2, 40, 64), 2, 1), 2, 1)}
		}},
		{"a concatenation follows its pieces", 32, "[20 28 48] [16 20 28]", func(b builder) nodes {
			x := b.input(1, 8, 20, 28)
			return nodes{b.conv(must(ops.Concat.With(ops.AxisAttrs{Axis: 1}).Apply(b.Graph, nodes{b.conv(x, 16, 1), b.conv(x, 32, 1)})), 16, 1)}
		}},
		{"an intermediate that is also a result keeps its order", 32, "[32 20 28] [16 20 28]", func(b builder) nodes {
			y := b.conv(b.input(1, 8, 20, 28), 32, 1)
			return nodes{y, b.conv(y, 16, 1)}
		}},
		{"so does the argument of a routine", 32, "[32 20 28] [32 20 28]", func(b builder) nodes {
			return nodes{must(ops.Sort.With(ops.SortAttrs{Axis: 3}).Apply(b.Graph, nodes{b.conv(b.input(1, 8, 20, 28), 32, 1)}))}
		}},
		{"products of matrices have nothing to gain", 32, "[100 64] [100 48]", func(b builder) nodes {
			return nodes{b.do(ops.MatMul, b.do(ops.ReLU, b.do(ops.MatMul, b.input(100, 32), b.input(32, 64))), b.input(64, 48))}
		}},
		{"a few long columns become rows", 32, "[3 4096] [4096 48]", func(b builder) nodes {
			return nodes{b.do(ops.MatMul, b.do(ops.Tanh, b.do(ops.MatMul, b.input(4096, 32), b.input(32, 3))), b.input(3, 48))}
		}},
	} {
		if got := orders(planWithVectors(t, c.bytes, c.define)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestFusionAcrossAReshapeThatJoinsAxes(t *testing.T) {
	joined := func(b builder) node {
		return b.Reshape(b.transpose(b.do(ops.Exp, b.input(8, 6, 4))), layout.Shape{24, 8})
	}
	for _, c := range []struct {
		why, want string
		define    func(builder) nodes
	}{
		{"a convolution in groups takes its activation", "conv2d+relu", func(b builder) nodes { return nodes{b.conv(b.input(2, 8, 5, 5), 12, 2)} }},
		{"elementwise work joins what the reshape reads", "exp+add", func(b builder) nodes { return nodes{b.do(ops.Add, joined(b), b.input(8))} }},
		{"unless it has a reduction of its own", "exp sum+divide", func(b builder) nodes { return nodes{b.normalize(joined(b), 1)} }},
	} {
		var names []string
		for _, step := range plan(t, c.define).Steps {
			names = append(names, step.Kernel.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
