package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file runs the algorithms of package lanes on a stack of small matrices. A whole stack would
// go through memory once for each column. So a CPU takes it a tile at a time, which stays in its cache.

const (
	// A tile's largest argument takes about tileBytes. The tile has at least two registers of matrices, and at most maxTile matrices.
	tileBytes, maxTile = 32 << 10, 256

	// A loop whose matrices have at most so many elements may fit inside one kernel, which tiles would prevent.
	maxInLoopKernel = 36
)

// stackFunction takes stacks of matrices with one batch axis, and returns arrays that have that axis first.
type stackFunction func(b builder, in []node) []node

// inTiles calls f on some stacks. If they are long, it gets a tile of them at a time.
func (b builder) inTiles(stacks []node, f stackFunction) []node {
	largest := 0
	for _, x := range stacks {
		largest = max(largest, x.Shape[1:].Size())
	}
	width := max(b.target.VectorBytes/dtype.RealOf(stacks[0].Type).Size(), 1) * 2
	extent := min(max(tileBytes/(largest*stacks[0].Type.Size())/width, 1)*width, maxTile)
	if stacks[0].Shape[0] > extent && b.target.Has(new(kernel.Tiling).Name()) && (!b.inLoop || largest > maxInLoopKernel) {
		return b.callTiles(stacks, extent, f)
	}
	return f(b, stacks)
}

// callTiles calls f on each tile of some stacks. Complex numbers go in and out as pairs, since a routine's arrays are real by the time it is planned.
func (b builder) callTiles(args []node, extent int, f stackFunction) []node {
	var isComplex []bool // by result
	body := func(length int) graph.Body {
		inner, in := builder{Graph: &graph.Graph{Origin: b.Origin}, target: b.target}, make([]node, len(args))
		for i, x := range args {
			pairs := b.asReals(x)
			// A short tile is padded, so that it can use the machine code of a whole one.
			in[i] = inner.Input(layout.Dense(pairs.Type, slices.Concat(layout.Shape{length}, pairs.Shape[1:])))
			in[i] = inner.Window(in[i], layout.Stretch(in[i].Shape, 0, 0, extent), dtype.Scalar{Type: pairs.Type})
			if x.Type.IsComplex() {
				in[i] = inner.Pairs(in[i])
			}
		}
		outputs := f(inner, in)
		isComplex = make([]bool, len(outputs))
		for i, x := range outputs {
			isComplex[i], outputs[i] = x.Type.IsComplex(), inner.asReals(inner.View(x, layout.Stretch(x.Shape, 0, 0, length)))
		}
		return graph.Body{Graph: inner.Graph, Outputs: outputs}
	}
	bodies, reals := []graph.Body{body(extent)}, make([]node, len(args))
	if rest := args[0].Shape[0] % extent; rest > 0 {
		bodies = append(bodies, body(rest))
	}
	for i, x := range args {
		reals[i] = b.asReals(x)
	}
	results := b.CallRoutine(graph.NewTiles(bodies), reals...)
	for i, x := range results {
		if isComplex[i] {
			results[i] = b.Pairs(x)
		}
	}
	return results
}

// asReals returns x, or its pairs if it is complex.
func (b builder) asReals(x node) node {
	if x.Type.IsComplex() {
		return b.Pairs(x)
	}
	return x
}
