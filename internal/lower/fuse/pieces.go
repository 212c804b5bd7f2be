package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// An Assemble, a Scatter, a Call, an Exchange, a loop or a branch is always stored, by steps that are opened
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
		if i == 0 && n.Base() != nil {
			f.copyBase(n)
			break
		}
		if part := n.Parts()[i]; f.loops && total == n.Shape.Size() && f.of(arg).consumers == 1 && f.stacksInPlace(f.of(arg), Place{f.pin(n).Buffer, part.Offset, part.Layout}) {
			continue
		}
		spare := f.MaxBuffers / 2 // for the producers
		if g == nil || total > n.Shape.Size() || !slices.Equal(g.shape, arg.Shape) || !g.hasRoom(spare) || f.of(arg).isProduct() {
			g = f.openFor(n, arg.Shape)
		}
		g.pieces = append(g.pieces, piece{value: g.ask(f.of(arg)), part: n.Parts()[i]})
	}
}

// isProduct reports whether n is a Contract, or a view or a cast of one. A kernel can hold only one.
func (n *node) isProduct() bool {
	x := n.Node
	for x.Kind == graph.View || x.Op() == kernel.Cast {
		x = x.Args[0]
	}
	return x.Kind == graph.Contract
}

// scatter opens the group that makes the updates, and one before it that copies the rest.
func (f *fuser) scatter(n *node) {
	whole := layout.Dense(n.Type, n.Shape)
	if shape := n.View().Shape; shape.Size() > 0 {
		g := f.openFor(n, shape)
		p := piece{value: g.ask(f.of(n.Args[1]))}
		p.part.Layout, p.part.Offset = whole.View(n.View())
		for _, arg := range n.Args[2:] {
			p.indices = append(p.indices, g.ask(f.of(arg)))
		}
		g.pieces, g.special = []piece{p}, graph.Scatter
		for _, axis := range n.Colliding() { // updates along these take effect in order
			g.inner = append(g.inner, len(stepped(shape[:axis])))
		}
	}
	f.copyBase(n)
}

// copyBase opens the group that fills an update with its base. That may be no more than a copy, which [Plan.Alias] can drop.
func (f *fuser) copyBase(n *node) {
	if n.Base().Kind == graph.Empty && n.Args[1].Shape.Size() > 0 {
		return
	}
	g := f.openFor(n, n.Shape)
	f.noteUpdate(n)
	g.pieces = []piece{{value: g.ask(f.of(n.Base())), part: graph.Part{Layout: n.Output(0)}}}
}

// opaque opens the step for a node that takes its whole arguments from memory.
func (f *fuser) opaque(n *node) {
	for _, slot := range n.read {
		f.home(n, slot)
	}
	g := f.open(nil)
	g.special, g.written = n.Kind, n
	for _, arg := range n.Args {
		f.argument(n, arg)
	}
}

// argument returns where a Call or an Exchange finds one. That is dense, except that a tiling follows the strides of an input.
func (f *fuser) argument(n *node, arg *graph.Node) *Place {
	strided := false
	if n.Kind == graph.Call && arg.Kind == graph.Input {
		_, strided = n.Routine().(*kernel.Tiling)
	}
	return f.inMemory(f.of(arg), !strided)
}

func (f *fuser) openFor(n *node, shape layout.Shape) *group {
	n.pinned = true
	f.home(n, 0)
	g := f.open(shape)
	g.written = n
	return g
}

// ask returns g's use of the whole of n, which has the group's shape.
func (g *group) ask(n *node) *use {
	g.sources |= n.sources
	return n.useIn(g, g.whole())
}

// writePieces adds the stores of g's pieces. The offset of the first piece is an argument
// of the launch, so kernels that differ only in where they write share their code.
func (e *emitter) writePieces(g *group) {
	if g.pieces == nil {
		return
	}
	n := g.written
	e.credit(n.Node)
	home, start := e.home(n, g.slot), g.pieces[len(g.pieces)-1].part.Offset
	buffer := e.buffer(home)
	e.step.Offsets[buffer] = start * int64(home.Layout.Type.Size())
	for _, p := range g.pieces {
		to := &Place{Buffer: home.Buffer, Offset: p.part.Offset - start, Layout: p.part.Layout}
		s := kernel.Store{Access: e.access(to, g.whole()), Value: p.value.values[0]}
		if p.indices != nil {
			indices := make([]kernel.Value, len(p.indices))
			for i, u := range p.indices {
				indices[i] = u.values[0]
			}
			s.Offset, s.Merge = e.offset(n.Node, home.Layout, indices, 0), n.Reducer()
			s = e.withoutStrides(s, g.inner)
		}
		e.k.Stores = append(e.k.Stores, s)
	}
}

// withoutStrides returns a scatter whose offset takes the steps that its access took along the
// inner dimensions. It has such steps only if its windows may overlap.
func (e *emitter) withoutStrides(s kernel.Store, inner []int) kernel.Store {
	outer, moved := e.k.Accesses[s.Access], affine{}
	outer.Strides = slices.Clone(outer.Strides)
	for _, d := range inner {
		moved, outer.Strides[d] = moved.plus(along(d), outer.Strides[d]), 0
	}
	if len(moved.steps) > 0 {
		s.Access, s.Offset = e.k.AddAccess(outer), e.Apply(kernel.Add, s.Offset, e.position(dtype.Int64, moved))
	}
	return s
}

// opaqueStep returns the step for a Call or an Exchange.
func (e *emitter) opaqueStep(n *node) Step {
	e.credit(n.Node)
	bind := func(p *Place) { // one buffer may be bound twice
		e.step.Buffers, e.step.Offsets = append(e.step.Buffers, p.Buffer), append(e.step.Offsets, p.Offset*int64(p.Layout.Type.Size()))
		e.step.Operands = append(e.step.Operands, Operand{Layout: p.Layout, End: int64(p.Layout.Size)})
	}
	for _, arg := range n.Args {
		bind(e.argument(n, arg))
	}
	if n.Kind == graph.Exchange {
		bind(e.home(n, 0))
		e.step.Collective = n.Collective()
		return e.step
	}
	call := &kernel.Call{Routine: n.Routine(), Args: graph.Layouts(n.Args)}
	call.Results = make([]*layout.Layout, len(n.Routine().Results(call.Args)))
	for _, slot := range n.stored() {
		bind(n.homes[slot])
		call.Results[slot] = n.homes[slot].Layout
	}
	e.step.Kernel = call.Kernel(name(e.step.Origins))
	return e.step
}
