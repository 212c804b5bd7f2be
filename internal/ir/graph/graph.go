// Package graph holds array programs as data: a list of nodes of a few
// primitive kinds, each with a shape and a type.
//
// The primitives are strict. Operands already have the types and shapes that a
// node needs; promotion, broadcasting and the checking of users' arguments
// happen in package ops.
package graph

import (
	"encoding/binary"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
)

// Kind says what a node computes, and so which of its fields matter.
type Kind uint8

// The primitives.
const (
	Input    Kind = iota // array argument Slot, which lies in memory as Layout
	Param                // scalar argument Slot
	Const                // the scalar whose bits are Bits
	Iota                 // 0, 1, 2, …
	Map                  // Op at each element; an argument has the node's shape or no axes
	View                 // Args[0] seen through View
	Reshape              // Args[0] in row-major order
	Reduce               // the tuples in Args merged by Reducer along Axes; read by Result
	Result               // output Slot of the Reduce, Sort or Chunks in Args[0]
	MatMul               // (…, m, k) times (…, k, n), with equal leading axes
	Gather               // View of Args[0], with the index along Axes[i] read from Args[1+i]
	Scan                 // Args[0] merged by Reducer up to each position along Axes[0]
	Sort                 // the first elements of each sorted row of Args[0], and their positions; read by Result
	Assemble             // each of Args in turn, written to the part of the result that Parts gives it
	Scatter              // Args[0], with Args[1] merged or written where a Gather by Args[2:] would read
	Exchange             // what the replicas make of each other's Args[0], as Collective says
	Chunks               // Loop on Args; read by Result
)

// Node is an array that a graph computes.
type Node struct {
	ID     int // the position in Graph.Nodes
	Kind   Kind
	Type   dtype.DType
	Shape  layout.Shape
	Args   []*Node
	Origin *Origin

	Op         kernel.Op
	Slot       int
	Bits       uint64
	Axes       []int
	Layout     *layout.Layout
	View       *layout.View
	Reducer    *kernel.Reducer
	Parts      []Part
	Descending bool
	Collective *Collective
	Loop       *Loop
	Rule       *Rule
}

// Part is some elements of a dense array, each at most once.
type Part struct {
	Layout *layout.Layout
	Offset int64
	View   *layout.View // the same elements in the same order, with axes that Layout may have split
}

// Output returns the dense layout of an output of a Reduce, Sort or Chunks, or else the node's own.
func (n *Node) Output(slot int) *layout.Layout {
	t := n.Type
	switch n.Kind {
	case Reduce:
		t = n.Reducer.Identity[slot].Type
	case Sort:
		t = [...]dtype.DType{n.Args[0].Type, dtype.Int64}[slot]
	case Chunks:
		return n.Loop.Result(slot)
	}
	return layout.Dense(t, n.Shape)
}

// Origin is the user's operation that a node is part of.
type Origin struct {
	Name string
	Site site.Site // known if it was traced
}

// Graph is an array program. The zero value is an empty one.
type Graph struct {
	Nodes  []*Node // each after its arguments
	Inputs []*Node
	Params []*Node

	// Origin is given to the nodes that are added, and Site to the next origin.
	Origin *Origin
	Site   site.Site

	known map[string]*Node
	key   []byte
}

// maxNodes bounds a graph, so that a loop that runs away is an error, as are
// gradients of gradients without end, each of which has several times the nodes.
const maxNodes = 1 << 20

var errTooLarge = fault.New(fault.Unsupported, "the function exceeds the limit of %d primitive ops", maxNodes)

// CheckSize returns an error if nothing more should be added to g.
func (g *Graph) CheckSize() error {
	if len(g.Nodes) > maxNodes {
		return errTooLarge
	}
	return nil
}

// add returns the node equal to n, which it appends if there is none yet.
func (g *Graph) add(n Node) *Node {
	g.key = n.appendKey(g.key[:0])
	if known := g.known[string(g.key)]; known != nil {
		return known
	}
	if g.known == nil {
		g.known = make(map[string]*Node)
	}
	n.ID, n.Origin = len(g.Nodes), g.Origin
	g.Nodes = append(g.Nodes, &n)
	g.known[string(g.key)] = &n
	return &n
}

func (n *Node) appendKey(key []byte) []byte {
	ints := func(ns ...int) {
		for _, n := range ns {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	key = binary.AppendUvarint(append(key, byte(n.Kind), byte(n.Type), byte(n.Op)), n.Bits)
	ints(n.Slot, len(n.Args), len(n.Shape), len(n.Axes))
	ints(n.Shape...)
	ints(n.Axes...)
	for _, arg := range n.Args {
		ints(arg.ID)
	}
	if n.View != nil {
		for _, from := range n.View.From {
			ints(from.Axis, from.Start, from.Step)
		}
	}
	for _, part := range n.Parts {
		key = binary.AppendVarint(append(key, part.Layout.Key...), part.Offset)
	}
	if c := n.Collective; c != nil {
		ints(int(c.Pattern), int(c.Op))
		ints(c.Sources...)
	}
	if n.Loop != nil {
		ints(n.Loop.id)
	}
	if n.Rule != nil {
		ints(-1, int(n.Rule.As))
		for _, arg := range n.Rule.Args {
			ints(arg.ID)
		}
	}
	if n.Descending {
		ints(1)
	}
	if n.Reducer != nil {
		ints(Ruled(n.Reducer)...)
		key = append(key, n.Reducer.Key()...)
	}
	return key
}

// IsConst reports whether n is a constant with no axes.
func (n *Node) IsConst() bool { return n.Kind == Const }
