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
	inner.starts[along] = body.Inputs[last]
	inner.enterBlock(leaves, body.Inputs[len(carries):])
	next := inner.Map(kernel.Add, body.Inputs[last], inner.integer(size).node)
	body.Outputs = append(inner.nodesOf(w, inner.step(w, inner.totalsOf(w, body.Inputs))), next)
	t := e.totalsOf(w, e.Loop(&graph.Loop{Body: body, Carries: len(carries), Steps: along.length / size}, args...))

	if rest := along.length % size; rest > 0 {
		edge := e.on(w.out, map[*dim]int{along: rest})
		edge.starts[along] = e.integer(along.length - rest).node
		edge.enterBlock(leaves, args[len(carries):])
		t = edge.step(w, t)
	}
	w.deliver(e.finish(w, e.reduceRest(w, t)))
}

// enterBlock gives each leaf the tile's part of an array.
func (e *emitter) enterBlock(leaves []*term, arrays []node) {
	for i, t := range leaves {
		x := arrays[i]
		if window, axes, starts := e.window(t.dims); len(axes) > 0 {
			x = e.Gather(x, window, axes, starts...)
		}
		e.values[t] = value{e.Reshape(x, e.shape(e.axes(t.dims))), e.axes(t.dims)}
	}
}

// window returns the tile's part of an array with some dimensions, as Gather and Scatter take it.
func (e *emitter) window(ds dims) (v *layout.View, axes []int, starts []node) {
	v = layout.Identity(e.shape(ds))
	for a, d := range ds {
		if start := e.starts[d]; start != nil {
			axes, starts = append(axes, a), append(starts, e.Broadcast(start, v.Shape))
		}
	}
	return v, axes, starts
}
