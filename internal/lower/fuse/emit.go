package fuse

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// emitter writes one group as a kernel.
type emitter struct {
	*fuser
	kernel.Builder
	k    *kernel.Kernel
	step Step

	quick    bool // it follows the guards' quick recipes
	hasQuick bool // it has met a guard that has one
}

func (f *fuser) emit(g *group) Step {
	e := &emitter{fuser: f}
	step := e.emit(g)
	if e.hasQuick {
		step.Kernel.Quick = (&emitter{fuser: f, quick: true}).emit(g).Kernel
	}
	return step
}

func (e *emitter) emit(g *group) Step {
	e.k = &kernel.Kernel{Dims: g.dims}
	if g.special == graph.Call || g.special == graph.Exchange {
		return e.opaqueStep(g.written)
	}
	for _, u := range slices.Backward(g.uses) {
		switch n := u.node; {
		case u.computed:
			u.values = e.compute(u)
			e.credit(n.Node)
		case !n.IsTuple(): // whose Results load what they need
			u.values = []kernel.Value{e.load(e.home(n, 0), u.index, 0)}
		}
	}
	for _, u := range g.stores {
		for _, slot := range u.node.stored() {
			e.k.Stores = append(e.k.Stores, kernel.Store{Access: e.access(u.node.homes[slot], u.index), Value: u.values[slot]})
		}
	}

	e.writePieces(g)
	k := e.k
	k.Name, k.Body, k.Params = name(e.step.Origins), e.Body, len(e.step.Params)
	outer := e.outerOrder(g)
	k.Reorder(append(outer, g.inner...), len(outer))
	k.Prune()
	k.Simplify()
	e.step.Kernel = k
	return e.step
}

func (e *emitter) compute(u *use) []kernel.Value {
	n := u.node
	if n.direct != nil {
		return []kernel.Value{e.load(n.direct, u.index, 0)}
	}
	if n.Kind == graph.Result {
		if tuple := u.args[0]; tuple.computed {
			return tuple.values[n.Slot() : n.Slot()+1]
		}
		return []kernel.Value{e.load(e.home(e.of(n.Args[0]), n.Slot()), u.index, 0)}
	}
	args := make([]kernel.Value, len(u.args))
	for i, arg := range u.args {
		args[i] = arg.values[0]
	}
	var v kernel.Value
	switch n.Kind {
	case graph.View, graph.Reshape:
		return args
	case graph.Window:
		v = e.window(u, args[0])
	case graph.Reduce:
		e.step.Axes = append(e.step.Axes, n.Axes())
		return e.merge(n, args)
	case graph.Scan:
		results := e.merge(n, args)
		e.k.Reductions[0].Scan = true
		return results
	case graph.Contract:
		return e.multiply(u.group, e.Typed(kernel.Cast, n.Type, args[0]), e.Typed(kernel.Cast, n.Type, args[1]))
	case graph.Empty:
		v = e.Const(dtype.Scalar{Type: n.Type})
	case graph.Const:
		v = e.Const(n.Scalar())
	case graph.Param:
		v = e.Param(n.Type, position(&e.step.Params, n.Slot()))
	case graph.Iota:
		v = e.position(n.Type, u.index.axes[0])
	case graph.Map:
		v = e.Typed(n.Op(), n.Type, args...)
	case graph.Gather:
		v = e.gather(u, args)
	}
	return []kernel.Value{v}
}

// merge writes a Reduce or a Scan, with the work that its guard puts around it.
func (e *emitter) merge(n *node, args []kernel.Value) []kernel.Value {
	guard := n.Guard()
	if guard == nil {
		return e.reduce(n.Reducer(), args)
	}
	r := e.recipeOf(guard)
	return e.trust(guard, e.Inline(r.Finish, slices.Concat(e.reduce(r.Reducer, e.Inline(r.Start, args...)), args)...), 0)
}

// recipeOf returns the recipe of a guard that this kernel follows.
func (e *emitter) recipeOf(guard *graph.Guard) graph.Recipe {
	hasQuick := guard.Quick.Reducer != nil
	if e.hasQuick = e.hasQuick || hasQuick; e.quick && hasQuick {
		return guard.Quick
	}
	return guard.Careful
}

// trust takes what a recipe of a guard finishes with, and returns the results. Those
// of a quick recipe are checked wherever needed holds, or everywhere if that is 0.
func (e *emitter) trust(guard *graph.Guard, results []kernel.Value, needed kernel.Value) []kernel.Value {
	if !e.quick || guard.Quick.Reducer == nil {
		return results
	}
	results, trusted := results[:len(results)-1], e.Implies(needed, results[len(results)-1])
	for i, v := range results {
		results[i] = e.Check(trusted, v, e.Const(dtype.Int(0)), 0) // no user sees the failure, so it names no index
	}
	return results
}

func (e *emitter) reduce(r *kernel.Reducer, inputs []kernel.Value) []kernel.Value {
	results := make([]kernel.Value, len(inputs))
	for i, identity := range r.Identity {
		results[i] = e.Reduced(identity.Type, len(e.k.Reductions), i)
	}
	e.k.Reductions = append(e.k.Reductions, kernel.Reduction{Reducer: r, Inputs: inputs})
	return results
}

// multiply writes a contraction as a sum of products, which is how [kernel.Contraction] describes it to drivers.
func (e *emitter) multiply(g *group, a, b kernel.Value) []kernel.Value {
	terms := []kernel.Value{e.Apply(kernel.Mul, a, b)}
	if len(g.inner) == 0 {
		return terms
	}
	return e.reduce(kernel.Fold(kernel.Add, e.Type(a)), terms)
}

func (e *emitter) gather(u *use, indices []kernel.Value) kernel.Value {
	n := u.node
	source := e.table(n.Args[0])
	return e.load(source, u.index.through(n.View()), e.offset(n.Node, source.Layout, indices, 0))
}

// offset returns how far the indices of a Gather or a Scatter lead in l. It checks
// each wherever needed holds, or everywhere if that is 0. It takes 0 in place of a bad one.
func (e *emitter) offset(n *graph.Node, l *layout.Layout, indices []kernel.Value, needed kernel.Value) kernel.Value {
	number := func(n int64) kernel.Value { return e.Const(dtype.Int(n)) }
	var offset kernel.Value
	for j, axis := range n.Axes() {
		i, zero, length := indices[j], number(0), number(int64(l.Shape[axis]))
		i = e.Apply(kernel.Select, e.Apply(kernel.Lt, i, zero), e.Apply(kernel.Add, i, length), i)
		starts := number(int64(l.Shape[axis] - n.Window(axis) + 1)) // how many there are at which it fits
		fits := func(i kernel.Value) kernel.Value {
			return e.Apply(kernel.Lt, e.Typed(kernel.Bitcast, dtype.Uint64, i), e.Typed(kernel.Bitcast, dtype.Uint64, starts))
		}
		ok := fits(i)
		if i = e.Apply(kernel.Select, ok, i, zero); e.k.Recurrence != nil && e.k.Outer == 0 {
			// The next step may be waiting for the element, and a branch that is predicted takes no time.
			i = e.Apply(kernel.Rarely, e.Apply(kernel.Not, fits(indices[j])), i, indices[j])
		}
		if stride := l.Strides[axis]; stride != 1 {
			i = e.Apply(kernel.Mul, i, number(stride))
		}
		i = e.Check(e.Implies(needed, ok), i, indices[j], l.Shape[axis]) // after the product, which a stride of 0 folds away
		if offset != 0 {
			i = e.Apply(kernel.Add, offset, i)
		}
		offset = i
	}
	return offset
}

// position returns the value of a at each point.
func (e *emitter) position(t dtype.DType, a affine) kernel.Value {
	return e.Emit(kernel.Instr{Op: kernel.Index, Type: t, Imm: uint64(e.affine(kernel.NoBuffer, a))})
}

func (e *emitter) load(p *Place, ix index, offset kernel.Value) kernel.Value {
	return e.Load(p.Layout.Type, e.access(p, ix), offset, e.mask(ix.bounds))
}

func (e *emitter) access(p *Place, ix index) int {
	buffer, at := e.buffer(p), ix.in(p.Layout)
	at.offset += p.Offset
	return e.affine(buffer, at)
}

// buffer returns the kernel's number for the buffer that p is in.
func (e *emitter) buffer(p *Place) int {
	i := position(&e.step.Buffers, p.Buffer)
	if i == len(e.k.Buffers) {
		e.k.Buffers, e.step.Offsets = append(e.k.Buffers, p.Layout.Type), append(e.step.Offsets, 0)
		e.step.Operands = append(e.step.Operands, Operand{Layout: p.Layout})
	}
	o := &e.step.Operands[i]
	first, n := p.Layout.Extent()
	o.First, o.End = min(o.First, p.Offset+first), max(o.End, p.Offset+first+n)
	return i
}

func (e *emitter) affine(buffer int, a affine) int {
	strides := make([]int64, len(e.k.Dims))
	copy(strides, a.steps)
	return e.k.AddAccess(kernel.Access{Buffer: buffer, Offset: a.offset, Strides: strides})
}

// credit records the operation that n is part of, if n does any work.
func (e *emitter) credit(n *graph.Node) {
	if !n.Works() || n.Origin == nil {
		return
	}
	if n.Origin.Parts == nil {
		position(&e.step.Origins, n.Origin)
	}
	for _, part := range n.Origin.Parts {
		position(&e.step.Origins, part)
	}
}

// name joins the names of the last few distinct operations.
func name(origins []*graph.Origin) string {
	const most = 4
	var names []string
	for _, o := range origins {
		position(&names, o.Name)
	}
	if len(names) == 0 {
		return "copy"
	}
	return strings.Join(names[max(len(names)-most, 0):], "+")
}

// position returns the index of x in the list, appending it if it is absent.
func position[T comparable](list *[]T, x T) int {
	i := slices.Index(*list, x)
	if i < 0 {
		i = len(*list)
		*list = append(*list, x)
	}
	return i
}
