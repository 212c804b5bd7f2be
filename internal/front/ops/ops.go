// Package ops defines the array operations that users see, with NumPy's rules
// for promotion, broadcasting and axes, as compositions of graph primitives.
//
// Each operation is written once. Traced, it adds nodes to the user's graph;
// eager, it is a graph of its own.
package ops

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

type node = *graph.Node

// Op is an operation on arrays, together with its attributes if it has any. It
// is a small value. [Family.With] makes the ones that have attributes.
type Op struct {
	*definition
	attrs encodedAttrs
}

// definition is the part of an operation that does not depend on its attributes.
type definition struct {
	Name string // as errors and profiles show it

	id      uint64 // unique in the process
	scalars scalarRule
	build   func(b builder, in []node, attrs []byte) node
}

var lastID atomic.Uint64

func newDefinition(name string, scalars scalarRule, build func(b builder, in []node, attrs []byte) node) *definition {
	return &definition{Name: name, id: lastID.Add(1), scalars: scalars, build: build}
}

// define defines an operation that has no attributes.
func define(name string, scalars scalarRule, build func(b builder, in []node) node) Op {
	return Op{definition: newDefinition(name, scalars, func(b builder, in []node, _ []byte) node { return build(b, in) })}
}

// AppendKey appends bytes that identify the operation and its attributes within
// this process. No op's key is a prefix of another's.
func (op Op) AppendKey(key []byte) []byte {
	key = binary.AppendUvarint(key, op.id)
	if op.attrs == (encodedAttrs{}) {
		return append(key, 0)
	}
	if op.attrs.long == "" {
		return append(append(key, 1), op.attrs.short[:]...)
	}
	return append(append(key, 2), op.attrs.long...)
}

// Apply adds the operation on the given nodes to g, and returns its result.
func (op Op) Apply(g *graph.Graph, in []*graph.Node) (result *graph.Node, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	g.Origin = &graph.Origin{Name: op.Name, Site: g.Site}
	return op.build(builder{g}, in, op.attrs.bytes()), nil
}

// refusal carries an error in a user's arguments from wherever a composition
// finds it up to Apply, so that compositions read as formulas.
type refusal struct{ error }

func refuse(kind error, format string, args ...any) { panic(refusal{fault.New(kind, format, args...)}) }

func check(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// builder adds NumPy's conveniences to a graph.
type builder struct{ *graph.Graph }

// common returns the type that the nodes promote to.
func common(in ...node) dtype.DType {
	operands := make([]Operand, len(in))
	for i, x := range in {
		operands[i].Type = x.Type
	}
	return ResultType(operands)
}

// working returns the type in which a composition on t computes, so that a half
// is rounded once at its end.
func working(t dtype.DType) dtype.DType {
	if dtype.IsHalf(t) {
		return dtype.Float32
	}
	return t
}

// align broadcasts the nodes together. One with no axes fits any shape as it is.
func (b builder) align(in ...node) []node {
	shape := must(layout.Broadcast(shapes(in)...))
	aligned := make([]node, len(in))
	for i, x := range in {
		if aligned[i] = x; len(x.Shape) > 0 {
			aligned[i] = b.Broadcast(x, shape)
		}
	}
	return aligned
}

func shapes(in []node) []layout.Shape {
	all := make([]layout.Shape, len(in))
	for i, x := range in {
		all[i] = x.Shape
	}
	return all
}

// as casts each node to t.
func (b builder) as(t dtype.DType, in ...node) []node {
	cast := make([]node, len(in))
	for i, x := range in {
		cast[i] = b.Cast(x, t)
	}
	return cast
}

// do applies a primitive to nodes of the right types, broadcasting them.
func (b builder) do(op kernel.Op, in ...node) node { return b.Map(op, b.align(in...)...) }

// number returns v as a constant of like's type.
func (b builder) number(like node, v float64) node { return b.Const(dtype.Float(v).To(like.Type)) }

// full returns s at every element of shape.
func (b builder) full(s dtype.Scalar, shape layout.Shape) node { return b.Broadcast(b.Const(s), shape) }

// count returns 0, 1, … n-1.
func (b builder) count(n int) node { return b.Iota(indexType(n), n) }

// indexType returns the narrower of the index types that holds n.
func indexType(n int) dtype.DType {
	if dtype.Int(int64(n)).Fits(dtype.Int32) {
		return dtype.Int32
	}
	return dtype.Int64
}
