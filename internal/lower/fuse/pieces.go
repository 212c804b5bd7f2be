package fuse

import (
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// An Assemble, a Scatter, a Sort, an Exchange or a loop is always stored, by steps that are opened
// for it. Its producers fuse into those, and its consumers load it.

// piece is a value that a group writes to a part of a node.
type piece struct {
	value   *use
	part    graph.Part
	indices []*use // of a scatter
}

// assemble opens a group for each piece, the last first. Neighbours of one shape
// share a group if no piece covers another, so that they can share their producers.
func (f *fuser) assemble(n *node) {
	total := 0
	for _, arg := range n.Args {
		total += arg.Shape.Size()
	}
	var g *group
	for i, arg := range slices.Backward(n.Args) {
		if arg.Shape.Size() == 0 {
			continue
		}
		const spare = maxOperands / 2 // for the producers
		if g == nil || total > n.Shape.Size() || !slices.Equal(g.shape, arg.Shape) || !g.hasRoom(spare) {
			g = f.openFor(n, arg.Shape)
		}
		g.pieces = append(g.pieces, piece{value: g.ask(f.of(arg)), part: n.Parts[i]})
	}
}

// scatter opens the group that makes the updates, and one before it that copies the rest.
func (f *fuser) scatter(n *node) {
	whole := layout.Dense(n.Type, n.Shape)
	if shape := n.View.Shape; shape.Size() > 0 {
		g := f.openFor(n, shape)
		p := piece{value: g.ask(f.of(n.Args[1]))}
		p.part.Layout, p.part.Offset = whole.View(n.View)
		for _, arg := range n.Args[2:] {
			p.indices = append(p.indices, g.ask(f.of(arg)))
		}
		g.pieces, g.special, g.inner = []piece{p}, graph.Scatter, g.rest(g.whole().through(n.View))
	}
	g := f.openFor(n, n.Shape)
	g.pieces = []piece{{value: g.ask(f.of(n.Args[0])), part: graph.Part{Layout: whole}}}
}

// wholly opens the step for a node that takes its whole arguments from memory.
func (f *fuser) wholly(n *node) {
	for _, slot := range n.read {
		f.home(n, slot)
	}
	g := f.open(nil)
	g.special, g.written = n.Kind, n
	for _, arg := range n.Args {
		f.inMemory(f.of(arg), n.Kind != graph.Chunks)
	}
}

// argument returns where that of a Sort or an Exchange is.
func (f *fuser) argument(n *node) *Place { return f.inMemory(f.of(n.Args[0]), true) }

func (f *fuser) openFor(n *node, shape layout.Shape) *group {
	f.pin(n)
	g := f.open(shape)
	g.written = n
	return g
}

// ask returns g's use of the whole of n, which has the group's shape.
func (g *group) ask(n *node) *use {
	g.sources |= n.sources
	return n.useIn(g, g.whole())
}

// writePieces adds the stores of g's pieces. The launch gives the place of the
// first, so that kernels which differ only in that share their code.
func (e *emitter) writePieces(g *group) {
	if g.pieces == nil {
		return
	}
	n := g.written
	e.credit(n)
	home, start := e.home(n, 0), g.pieces[len(g.pieces)-1].part.Offset
	buffer := e.buffer(home)
	e.step.Offsets[buffer] = start * int64(n.Type.Size())
	for _, p := range g.pieces {
		to := &Place{Buffer: home.Buffer, Offset: p.part.Offset - start, Layout: p.part.Layout}
		s := kernel.Store{Access: e.access(to, g.whole()), Value: p.value.values[0]}
		if p.indices != nil {
			indices := make([]kernel.Value, len(p.indices))
			for i, u := range p.indices {
				indices[i] = u.values[0]
			}
			s.Offset, s.Merge = e.offset(home.Layout, n.Axes, indices), n.Reducer
		}
		e.k.Stores = append(e.k.Stores, s)
	}
}

// whole returns the step for a Sort or an Exchange.
func (e *emitter) whole(n *node) Step {
	from, last := e.argument(n), len(n.Shape)-1
	e.credit(n)
	e.buffer(&Place{Buffer: from.Buffer, Layout: from.Layout})
	e.step.Offsets[0] = from.Offset * int64(from.Layout.Type.Size())
	if n.Kind == graph.Exchange {
		e.buffer(e.home(n, 0))
		e.step.Collective = n.Collective
		return e.step
	}
	for _, slot := range slices.Sorted(maps.Keys(n.homes)) {
		e.buffer(n.homes[slot])
	}
	call := &kernel.Call{Routine: kernel.Sort{Descending: n.Descending, Keep: n.Shape[last]}, Args: []*layout.Layout{from.Layout}, Results: make([]*layout.Layout, 2)}
	for slot, home := range n.homes {
		call.Results[slot] = home.Layout
	}
	e.step.Kernel = call.Kernel(name(e.step.Origins))
	return e.step
}
