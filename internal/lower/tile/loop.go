package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A step of a loop takes about blockScores, so that its launches are long. It takes at least
// minBlock keys, so that rescaling the accumulators costs little beside the products.
const blockScores, minBlock = 1 << 20, 128

// block returns about how many keys a step of the sweep's loop takes.
func (w *sweep) block() int {
	return max(blockScores/w.scores().without(w.swept).shape().Size(), minBlock)
}

// asLoop writes the sweep as a loop over blocks of its longest dimension, and then a last block for what remains.
func (w *sweep) asLoop() {
	batch, rows := w.roles()
	leaves := w.leaves()
	e := w.whole(emitter{order: slices.Concat(batch, rows, w.swept), featuresLast: true}, leaves)
	along := slices.MaxFunc(w.swept, func(a, b *dim) int { return a.length - b.length })
	size := min(max(w.block()/w.swept.without(dims{along}).shape().Size(), minBlock), along.length)

	carries := append(e.nodesOf(w, e.identities(w)), e.integer(0).node) // the last is where a block starts
	args := slices.Clone(carries)
	for _, v := range e.ofEach(leaves) {
		args = append(args, v.node)
	}
	body, last := graph.NewBody(graph.Layouts(args)), len(carries)-1
	inner := e.on(body.Graph, map[*dim]int{along: size})
	inner.Origin = e.Origin
	inner.enterBlock(leaves, body.Inputs[len(carries):], along, body.Inputs[last])
	next := inner.Map(kernel.Add, body.Inputs[last], inner.integer(size).node)
	body.Outputs = append(inner.nodesOf(w, inner.step(w, inner.totalsOf(w, body.Inputs))), next)
	t := e.totalsOf(w, e.Loop(&graph.Loop{Body: body, Carries: len(carries), Steps: along.length / size}, args...))

	if rest := along.length % size; rest > 0 {
		edge := e.on(w.out, map[*dim]int{along: rest})
		edge.enterBlock(leaves, args[len(carries):], along, e.integer(along.length-rest).node)
		t = edge.step(w, t)
	}
	w.deliver(e.finish(w, e.reduceRest(w, t)))
}

// enterBlock gives each leaf its window of an array, which starts somewhere along one dimension.
func (e *emitter) enterBlock(leaves []*term, arrays []node, along *dim, start node) {
	e.starts[along] = start
	for i, t := range leaves {
		x, axes := arrays[i], e.axes(t.dims)
		if a := slices.Index(t.dims, along); a >= 0 && start.IsConst() {
			x = e.View(x, layout.Stretch(x.Shape, a, int(start.Scalar().Int()), e.extent(along)))
		} else if a >= 0 {
			window := layout.Stretch(x.Shape, a, 0, e.extent(along))
			x = e.Gather(x, window, []int{a}, e.Broadcast(start, window.Shape))
		}
		e.values[t] = value{e.Reshape(x, e.shape(axes)), axes}
	}
}
