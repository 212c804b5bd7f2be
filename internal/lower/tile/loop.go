package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A step of a loop takes about blockScores, so that its launches are long. It takes at least
// minBlock keys, so that rescaling the accumulators costs little beside the products.
const blockScores, minBlock = 1 << 20, 128

// maySkipBlocks reports whether a mask depends on arrays, such as the length of a cache. One that only
// compares positions, as a causal mask does, leaves some row in every block.
func (w *sweep) maySkipBlocks() bool {
	for t := range w.conditions() {
		if len(nodesRead(walk([]*term{t}, nil))) > 0 && w.attends() {
			return true
		}
	}
	return false
}

// workPerKey counts the scores for each position along the sweep. Reading a key takes as long as scoring
// it for several rows, which matters if smaller blocks would let some keys go unread.
func (w *sweep) workPerKey() int {
	const rowsPerRead = 16
	batch, rows := w.roles()
	if w.maySkipBlocks() {
		return batch.shape().Size() * max(rows.shape().Size(), rowsPerRead)
	}
	return batch.shape().Size() * rows.shape().Size()
}

// block returns about how many keys a step of the sweep's loop takes.
func (w *sweep) block() int { return max(blockScores/w.workPerKey(), minBlock) }

// asLoop writes the sweep as a loop over blocks of its longest dimension, and then a last block for what remains.
func (w *sweep) asLoop() {
	batch, rows := w.roles()
	leaves := w.leaves()
	e := w.whole(emitter{order: slices.Concat(batch, rows, w.swept), featuresLast: true}, leaves)
	along := slices.MaxFunc(w.swept, func(a, b *dim) int { return a.length - b.length })
	size := min(max(w.block()/w.swept.without(dims{along}).shape().Size(), minBlock), along.length)

	// The carries are whether to go on, if that is known only at run time; where a block starts; and the totals.
	loop := graph.Loop{Steps: along.length / size}
	first, end := e.integer(0).node, e.integer(loop.Steps*size).node
	var args []node
	if w.maySkipBlocks() {
		first, end = w.blocksToTake(e, along, size)
		loop.Steps, args = graph.Unbounded, []node{e.Map(kernel.Lt, first, end)}
	}
	position := len(args)
	args = slices.Concat(args, []node{first}, e.nodesOf(w, e.identities(w)))
	loop.Carries, args = len(args), append(args, end)
	for _, v := range e.ofEach(leaves) {
		args = append(args, v.node)
	}
	body := graph.NewBody(graph.Layouts(args))
	inner := e.on(body.Graph, map[*dim]int{along: size})
	inner.Origin, inner.starts[along] = e.Origin, body.Inputs[position]
	inner.enterBlock(leaves, body.Inputs[loop.Carries+1:])
	next := inner.Map(kernel.Add, body.Inputs[position], inner.integer(size).node)
	if loop.Steps == graph.Unbounded {
		body.Outputs = []node{inner.Map(kernel.Lt, next, body.Inputs[loop.Carries])}
	}
	body.Outputs = slices.Concat(body.Outputs, []node{next}, inner.nodesOf(w, inner.step(w, inner.totalsOf(w, body.Inputs[position+1:]))))
	loop.Body = body
	t := e.totalsOf(w, e.Loop(&loop, args...)[position+1:])

	if rest := along.length % size; rest > 0 {
		edge := e.on(w.out, map[*dim]int{along: rest})
		edge.starts[along] = e.integer(along.length - rest).node
		edge.enterBlock(leaves, args[loop.Carries+1:])
		t = edge.step(w, t)
	}
	w.deliver(e.finish(w, e.reduceRest(w, t)))
}

// blocksToTake returns the range of positions outside which the masks rule out all whole blocks of some size.
func (w *sweep) blocksToTake(e *emitter, along *dim, size int) (first, end node) {
	blocks := &dim{id: -1, length: along.length / size}
	b := w.newBounder(e, along, blocks, 0, size)
	for _, t := range w.leaves() {
		v := e.of(t)
		if a := slices.Index(v.dims, along); a >= 0 {
			ds := slices.Replace(slices.Clone(v.dims), a, a+1, blocks, &dim{id: along.id, length: size})
			v = value{e.Reshape(e.View(v.node, layout.Stretch(v.Shape, a, 0, blocks.length*size)), ds.shape()), ds}
		}
		b.stored[t] = v
	}
	idle := b.knowing(masksAlone).isIdle()
	amongTaken := func(op kernel.Op, position value, otherwise int) node {
		return e.reduce(kernel.Fold(op, dtype.Int64), dims{blocks}, e.apply(kernel.Select, idle, e.integer(otherwise), position))[0].node
	}
	return amongTaken(kernel.Min, b.first, along.length), amongTaken(kernel.Max, e.apply(kernel.Add, b.first, e.integer(size)), 0)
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
