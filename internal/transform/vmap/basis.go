package vmap

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// OverBasis calls body once for each element of its last input, which is then 1 at that element
// and 0 at the others. The other inputs are shared. Each result has the axes of that
// input, and then its own. If body is a pullback, the results are Jacobians.
func OverBasis(g *graph.Graph, body graph.Body, shared []*graph.Node) ([]*graph.Node, error) {
	unit := body.Inputs[len(shared)]
	b := batcher{Graph: g, size: unit.Shape.Size()}
	square := layout.Shape{b.size, b.size}
	if err := square.Check(); err != nil {
		return nil, err
	}
	index := func(axis int) node {
		return g.View(g.Iota(dtype.Int32, b.size), layout.Place(square[:1], square, []int{axis})) // a square's side fits 32 bits
	}
	identity := g.Cast(g.Map(kernel.Eq, index(0), index(1)), unit.Type)
	values, err := Call(g, body, b.size, append(Shared(shared), Value{g.Reshape(identity, b.batchShape(unit.Shape)), true}), nil)
	if err != nil {
		return nil, err
	}
	results := b.stackAll(values)
	for i, v := range values {
		shape := slices.Concat(unit.Shape, v.memberShape())
		if err := shape.Check(); err != nil {
			return nil, err
		}
		results[i] = g.Reshape(results[i], shape)
	}
	return results, nil
}
