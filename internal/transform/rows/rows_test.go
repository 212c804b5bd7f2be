package rows

import (
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

func TestEveryKindHasARule(t *testing.T) {
	for kind, rule := range rules {
		if rule == nil {
			t.Errorf("%v has none", graph.Kind(kind))
		}
	}
}

// Package lang checks the verdicts on whole programs, by running them in parts.
func TestRows(t *testing.T) {
	var g graph.Graph
	square := layout.Shape{4, 4}
	x, w := g.Input(layout.Dense(dtype.Float32, square)), g.Input(layout.Dense(dtype.Float32, square))
	turned := g.View(x, layout.Place(square, square, []int{1, 0}))
	sum := func(x *graph.Node, axis int) *graph.Node {
		return g.Reduce(kernel.Fold(kernel.Add, x.Type), []int{axis}, x)[0]
	}
	total := sum(x, 0)
	for name, c := range map[string]struct {
		out   *graph.Node
		want  Dependence
		axis  int
		fault *graph.Node
	}{
		"w @ w":         {out: g.MatMul(w, w), want: Independent},
		"psum(total)":   {out: g.Exchange(&graph.Collective{Op: kernel.Add}, 2, total), want: Independent},
		"x @ w":         {out: g.MatMul(x, w), want: RowWise},
		"w @ x.T":       {out: g.MatMul(w, turned), want: RowWise, axis: 1},
		"sum(x.T, 0)":   {out: sum(turned, 0), want: RowWise},
		"x as (1, 16)":  {out: g.Reshape(x, layout.Shape{1, 16}), want: RowWise, axis: 1},
		"x as (2, 8)":   {out: g.Reshape(x, layout.Shape{2, 8}), want: Mixed, fault: g.Reshape(x, layout.Shape{2, 8})},
		"w @ x":         {out: g.MatMul(w, x), want: Mixed, fault: g.MatMul(w, x)},
		"x + w":         {out: g.Map(kernel.Add, x, w), want: Mixed, fault: g.Map(kernel.Add, x, w)},
		"x - sum(x, 0)": {out: g.Map(kernel.Sub, x, g.Broadcast(total, square)), want: Mixed, fault: total.Args[0]},
	} {
		got := Of(&g, func(slot int) bool { return slot == x.Slot() }, c.out)[0]
		if got.Dependence != c.want || got.Axis != c.axis || got.Fault != c.fault {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
