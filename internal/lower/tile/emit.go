package tile

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// value is an array with an axis for each of some dimensions. It has none for those along which its tile has one point.
type value struct {
	node
	dims dims
}

// emitter adds the nodes that compute terms on one tile to a graph.
type emitter struct {
	*graph.Graph
	// order lists the dimensions as the arrays of a tile have them. Others come first, or last if featuresLast is set.
	order        dims
	featuresLast bool

	extents map[*dim]int  // of the tile; a dimension that is not here is whole
	starts  map[*dim]node // the tile's first position, as an Int64, unless that is 0
	values  map[*term]value
	assumed map[*term]bool // conditions that are the same throughout the tile
}

// on returns an emitter with the same order, for a graph that has nothing yet.
func (e emitter) on(g *graph.Graph, extents map[*dim]int) *emitter {
	e.Graph, e.extents, e.starts, e.values, e.assumed = g, extents, make(map[*dim]node), make(map[*term]value), nil
	return &e
}

func (e *emitter) extent(d *dim) int { return cmp.Or(e.extents[d], d.length) }

// axes returns the dimensions that need an axis.
func (e *emitter) axes(ds dims) dims {
	return slices.DeleteFunc(slices.Clone(ds), func(d *dim) bool { return e.extent(d) == 1 })
}

// sorted is axes, in the tile's own order.
func (e *emitter) sorted(ds dims) dims {
	known, features := e.order.within(ds), ds.without(e.order)
	slices.SortFunc(features, func(a, b *dim) int { return cmp.Compare(a.id, b.id) })
	if e.featuresLast {
		return e.axes(slices.Concat(known, features))
	}
	return e.axes(slices.Concat(features, known))
}

func (e *emitter) shape(axes dims) layout.Shape {
	shape := make(layout.Shape, len(axes))
	for i, d := range axes {
		shape[i] = e.extent(d)
	}
	return shape
}

// arrange transposes and broadcasts v to some axes.
func (e *emitter) arrange(v value, axes dims) node {
	at := make([]int, len(v.dims))
	for i, d := range v.dims {
		at[i] = slices.Index(axes, d)
	}
	return e.View(v.node, layout.Place(v.Shape, e.shape(axes), at))
}

// align returns operands that a Map can take, and the axes of its result.
func (e *emitter) align(args []value) (operands []node, axes dims) {
	for _, v := range args {
		axes = axes.union(v.dims)
	}
	axes = e.sorted(axes)
	for _, v := range args {
		if len(v.dims) > 0 {
			v.node = e.arrange(v, axes)
		}
		operands = append(operands, v.node)
	}
	return operands, axes
}

func (e *emitter) apply(op kernel.Op, args ...value) value {
	operands, axes := e.align(args)
	return value{e.Map(op, operands...), axes}
}

func (e *emitter) cast(v value, t dtype.DType) value { return value{e.Cast(v.node, t), v.dims} }

func (e *emitter) constant(s dtype.Scalar) value { return value{node: e.Const(s)} }

func (e *emitter) integer(n int) value { return e.constant(dtype.Int(int64(n))) }

func (e *emitter) number(x float64, t dtype.DType) value { return e.constant(dtype.Float(x).To(t)) }

// as makes the nodes that follow part of n's operation.
func (e *emitter) as(n node) { e.Origin = cmp.Or(n.Origin, e.Origin) }

// of returns the value of t on the tile. That of a leaf must have been given.
func (e *emitter) of(t *term) value {
	if holds, known := e.assumed[t]; known {
		return e.constant(dtype.Truth(holds).To(t.node.Type))
	}
	v, ok := e.values[t]
	if !ok {
		v = e.compute(t)
		e.values[t] = v
	}
	return v
}

func (e *emitter) ofEach(terms []*term) []value {
	values := make([]value, len(terms))
	for i, t := range terms {
		values[i] = e.of(t)
	}
	return values
}

func (e *emitter) compute(t *term) value {
	if t.op() == kernel.Select {
		if c := e.of(t.args[0]); c.IsConst() {
			return e.of(t.args[2-c.Scalar().Int()])
		}
	}
	args := e.ofEach(t.args)
	e.as(t.node)
	switch op := t.op(); {
	case t.is(graph.Const):
		return e.constant(t.node.Scalar())
	case t.is(graph.Iota):
		return e.position(t, func(d *dim) value { return e.positions(d, t.node.Type) })
	case t.is(graph.Contract):
		return e.multiply(t.node.Type, args[0], args[1], t.depth)
	case t.is(graph.Result):
		return e.reduce(t.node.Args[0].Reducer(), t.depth, args...)[t.node.Slot()]
	case t.node.Type == dtype.Bool && (op == kernel.And || op == kernel.Or || op == kernel.Not):
		return e.logic(op, args...)
	}
	operands, axes := e.align(args)
	return value{e.MapLike(t.node, operands...), axes}
}

// logic is apply for And, Or and Not on Bools. It works out what constants decide.
func (e *emitter) logic(op kernel.Op, args ...value) value {
	i := slices.IndexFunc(args, func(v value) bool { return v.IsConst() })
	if i < 0 {
		return e.apply(op, args...)
	}
	holds := args[i].Scalar().Int() != 0
	if op == kernel.Not {
		return e.constant(dtype.Truth(!holds))
	} else if holds == (op == kernel.Or) {
		return args[i]
	}
	return args[1-i]
}

// positions returns those of the tile along a dimension.
func (e *emitter) positions(d *dim, t dtype.DType) value {
	v := e.cast(e.integer(0), t)
	if e.extent(d) > 1 {
		v = value{e.Iota(t, e.extent(d)), dims{d}}
	}
	if start := e.starts[d]; start != nil {
		v = e.apply(kernel.Add, v, value{node: e.Cast(start, t)})
	}
	return v
}

// position returns the value of an Iota, given the position along each of its dimensions.
func (e *emitter) position(iota *term, along func(*dim) value) value {
	t := iota.node.Type
	if len(iota.dims) == 0 {
		return e.cast(e.integer(0), t)
	}
	v := along(iota.dims[0])
	for _, d := range iota.dims[1:] {
		v = e.apply(kernel.Add, e.apply(kernel.Mul, v, e.cast(e.integer(d.length), t)), along(d))
	}
	return v
}

// multiply returns the sums of products over some dimensions, accumulated in a type.
func (e *emitter) multiply(t dtype.DType, x, y value, over dims) value {
	over = e.sorted(over)
	kept := e.sorted(x.dims.union(y.dims).without(over))
	if len(kept) > 0 && !y.dims.has(kept[len(kept)-1]) { // so that the result has the tile's order
		x, y = y, x
	}
	batch := kept.within(x.dims).within(y.dims)
	rows, columns := kept.without(y.dims), kept.without(x.dims)
	left, right := e.arrange(x, slices.Concat(batch, rows, over)), e.arrange(y, slices.Concat(batch, over, columns))
	return value{e.Contract(graph.Contraction{Batch: len(batch), Depth: len(over)}, t, left, right), slices.Concat(batch, rows, columns)}
}

// reduce merges a tuple over some dimensions.
func (e *emitter) reduce(r *kernel.Reducer, over dims, args ...value) []value {
	all := e.axes(over)
	for _, v := range args {
		all = all.union(v.dims)
	}
	all = e.sorted(all)
	var axes []int
	for a, d := range all {
		if over.has(d) {
			axes = append(axes, a)
		}
	}
	operands, results := make([]node, len(args)), make([]value, len(args))
	for i, v := range args {
		operands[i] = e.arrange(v, all)
	}
	for i, n := range e.Reduce(r, axes, operands...) {
		results[i] = value{n, all.without(over)}
	}
	return results
}

// call applies a function of scalars to each element.
func (e *emitter) call(f *kernel.Func, args []value) []value {
	values := make([]value, len(f.Body)+1)
	for i, in := range f.Body {
		var operands []value
		for _, v := range in.Operands() {
			operands = append(operands, values[v])
		}
		switch v := &values[i+1]; in.Op {
		case kernel.Param:
			*v = args[in.Imm]
		case kernel.Const:
			*v = e.constant(dtype.Scalar{Type: in.Type, Bits: in.Imm})
		default:
			nodes, axes := e.align(operands)
			*v = value{e.MapAs(in.Op, in.Type, nodes...), axes}
		}
	}
	results := make([]value, len(f.Results))
	for i, v := range f.Results {
		results[i] = values[v]
	}
	return results
}
