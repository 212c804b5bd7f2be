// Package ops is the library of array operations. Each is written once here, with
// NumPy's rules for promotion, broadcasting and axes. The root package, random and
// lang only give them names.
//
// An [Op] takes nodes of a graph, adds primitives to that graph, and returns the node
// of its result, or an error that describes a user's mistake. While a function is traced,
// the graph is the function's. Run eagerly, an op is a graph of its own.
//
// Arguments that are fixed at compile time, such as axes, are attributes. An
// operation that has some is a [Family], and With supplies them:
//
//	sum, err := ops.Add.Apply(g, []*graph.Node{x, y})
//	sorted, err := ops.Sort.With(ops.SortAttrs{Axis: -1}).Apply(g, []*graph.Node{sum})
//
// The package knows nothing of devices, storage or tracers. It may import the
// packages under internal/ir and internal/sys, and threefry.
package ops

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/graph"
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
	complex bool // it takes complex operands
	build   func(b builder, in []node, attrs []byte) node
	// buildAll is set in place of build if the operation has several results.
	buildAll func(b builder, in []node, attrs []byte) []node
}

var lastID atomic.Uint64

func newDefinition(name string, scalars scalarRule, build func(b builder, in []node, attrs []byte) node) *definition {
	return &definition{Name: name, id: lastID.Add(1), scalars: scalars, build: build}
}

// define defines an operation that has no attributes.
func define(name string, scalars scalarRule, build func(b builder, in []node) node) Op {
	return Op{definition: newDefinition(name, scalars, func(b builder, in []node, _ []byte) node { return build(b, in) })}
}

// takingComplex marks an operation as right for complex operands. All others refuse them.
func (op Op) takingComplex() Op {
	op.complex = true
	return op
}

// takingComplex is that of [Op].
func (f Family[A]) takingComplex() Family[A] {
	f.complex = true
	return f
}

// checkComplex refuses complex operands or results, unless the operation takes them. It returns the nodes.
func (d *definition) checkComplex(nodes ...node) []node {
	for _, x := range nodes {
		if x.Type.IsComplex() && !d.complex {
			refuse(fault.DType, "not defined for %v; take the real part, the imaginary part or the absolute value first", x.Type)
		}
	}
	return nodes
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

// Apply adds the operation on the given nodes to g, and returns its first result. Most have only one.
func (op Op) Apply(g *graph.Graph, in []*graph.Node) (*graph.Node, error) {
	results, err := op.ApplyAll(g, in)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// ApplyAll is Apply for all the results.
func (op Op) ApplyAll(g *graph.Graph, in []*graph.Node) (results []*graph.Node, err error) {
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
	op.checkComplex(in...)
	if op.buildAll != nil {
		return op.checkComplex(op.buildAll(builder{g}, in, op.attrs.bytes())...), nil
	}
	return op.checkComplex(op.build(builder{g}, in, op.attrs.bytes())), nil
}

// refusal is a mistake in a user's arguments. refuse, check and must panic with
// it and Apply recovers it, so that an op need not check for an error at each step.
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
