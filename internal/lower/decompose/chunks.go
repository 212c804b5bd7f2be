package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// The algorithms of package blocked pass over their matrices many times. So a CPU takes a long stack in
// a loop over chunks, each of which stays in the caches. That also bounds the memory for intermediates.

// A chunk's arguments take about chunkBytes. It has at least minChunk matrices, for the cores to share.
const chunkBytes, minChunk = 1 << 20, 8

// inChunks calls f on some stacks. If they are long, it gets a chunk of them at a time. The
// last chunk ends where the stacks do, and may overlap the one before, so all have the same code.
func (b builder) inChunks(stacks []node, f stackFunction) []node {
	batch, bytes := stacks[0].Shape[0], 0
	for _, x := range stacks {
		bytes += x.Shape[1:].Size() * x.Type.Size()
	}
	steps := batch / max(chunkBytes/bytes, minChunk)
	if steps < 2 || !b.target.Has(new(kernel.Tiling).Name()) {
		return f(b, stacks)
	}
	length := intmath.CeilDiv(batch, steps)
	steps = intmath.CeilDiv(batch, length)
	number := func(v int) node { return b.Const(dtype.Int(int64(v))) }
	starts := b.Map(kernel.Min, b.Map(kernel.Mul, b.Iota(dtype.Int64, steps), number(length)), number(batch-length))

	var layouts []*layout.Layout
	for _, x := range stacks {
		layouts = append(layouts, layout.Dense(x.Type, slices.Concat(layout.Shape{length}, x.Shape[1:])))
	}
	chunk := graph.NewBody(layouts)
	chunk.Origin = b.Origin
	chunk.Outputs = f(builder{Graph: chunk.Graph, target: b.target}, chunk.Inputs)

	var results []node
	for _, x := range chunk.Outputs {
		results = append(results, b.Empty(x.Type, slices.Concat(layout.Shape{batch}, x.Shape[1:])))
	}
	step := b.chunkStep(chunk, results, stacks)
	return b.Loop(&graph.Loop{Body: step, Carries: len(results), Slices: 1, Steps: steps, Launched: true}, slices.Concat(results, []node{starts}, stacks)...)
}

// chunkStep returns the loop's body. It takes the results so far, where its chunk starts, and the whole stacks.
func (b builder) chunkStep(chunk graph.Body, results, stacks []node) graph.Body {
	step := graph.NewBody(slices.Concat(graph.Layouts(results), []*layout.Layout{layout.Dense(dtype.Int64, nil)}, graph.Layouts(stacks)))
	step.Origin = b.Origin
	start, length := step.Inputs[len(results)], chunk.Inputs[0].Shape[0]
	var in []node
	for _, x := range step.Inputs[len(results)+1:] {
		v := layout.Stretch(x.Shape, 0, 0, length)
		in = append(in, step.Gather(x, v, []int{0}, step.Broadcast(start, v.Shape)))
	}
	for i, x := range step.Call(chunk, in, nil) {
		whole := step.Inputs[i]
		step.Outputs = append(step.Outputs, step.Scatter(nil, whole, x, layout.Stretch(whole.Shape, 0, 0, length), []int{0}, step.Broadcast(start, x.Shape)))
	}
	return step
}
