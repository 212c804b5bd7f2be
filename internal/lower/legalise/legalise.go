// Package legalise makes a graph one that a target can run. It takes a graph and a
// target, and returns the graph with what kernels cannot express rewritten, or says
// what the target lacks.
//
// It may import lower/target, ir and sys.
package legalise

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

// Run returns b as t can run it. If t lacks something, the error is a [*Lack].
func Run(m *meter.Meter, b graph.Body, t *target.Target) (graph.Body, error) {
	if lacks := Lacks(b, t); lacks != nil {
		return graph.Body{}, &lacks[0]
	}
	if !b.Has(mergesNarrow) {
		return b, nil
	}
	return b.Rewrite(m, graph.Rewrite{Replace: widenScatter})
}

// mergesNarrow reports whether n scatters by merging in fewer than 4 bytes, which no kernel does.
func mergesNarrow(n *graph.Node) bool {
	return n.Kind == graph.Scatter && n.Reducer() != nil && n.Type.Size() < 4
}

// widenScatter merges in 32 bits, so that halves are rounded only once. If the updates
// are few, it widens only the elements that they touch, and then writes those back.
func widenScatter(g *graph.Graph, n *graph.Node, args []*graph.Node) *graph.Node {
	if !mergesNarrow(n) {
		return nil
	}
	x, updates, wide := args[0], args[1], dtype.Int32
	if n.Type.IsFloat() {
		wide = dtype.Float32
	}
	read := func(x *graph.Node) *graph.Node { return g.Gather(x, n.View(), n.Axes(), args[2:]...) }
	write := func(r *kernel.Reducer, x, updates *graph.Node) *graph.Node {
		return g.Scatter(r, x, g.Cast(updates, x.Type), n.View(), n.Axes(), args[2:]...)
	}
	combine := n.Reducer().Combine
	op := combine.Body.At(combine.Results[0]).Op
	merge := kernel.Fold(op, wide)
	if n.Colliding() == nil { // each element is merged once
		return write(nil, x, g.Map(op, g.Cast(read(x), wide), g.Cast(updates, wide)))
	}
	const few = 8 // a pass over the whole array takes as long as this share of it does by index
	if few*updates.Shape.Size() > x.Shape.Size() {
		return g.Cast(write(merge, g.Cast(x, wide), updates), n.Type)
	}
	touched := write(nil, g.Empty(wide, x.Shape), read(x))
	return write(nil, x, read(write(merge, touched, updates)))
}
