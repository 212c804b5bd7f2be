// Package graph holds array programs as data: a list of nodes of a few
// primitive kinds, each with a shape, a type and typed attributes.
//
// Package ops builds graphs, the packages in transform rewrite them, and package
// fuse turns them into kernels. [Body.String] prints a graph and [Body.Check] checks one.
//
// The primitives are strict. Operands already have the types and shapes that a
// node needs; promotion, broadcasting and the checking of users' arguments
// happen in package ops. Equal nodes are added only once.
//
// It may import the rest of ir, and sys.
package graph

import (
	"encoding/binary"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/site"
)

// Node is an array that a graph computes, or a tuple of arrays that Result nodes read.
// It never changes once it is in a graph.
type Node struct {
	ID     int // the position in Graph.Nodes
	Kind   Kind
	Type   dtype.DType // unset for a tuple
	Shape  layout.Shape
	Args   []*Node
	Origin *Origin
	Rule   *Rule // how to differentiate it, if not by its kind

	attrs attributes // of the type that its kind has, or nil
	tag   int32      // keeps apart nodes that are otherwise equal
	hash  uint32     // of its key in its graph
}

// Origin is the user's operation that a node is part of.
type Origin struct {
	Name string
	Site site.Site // known if it was traced
	// Parts, if it has any, are the operations that a pass has made one node of.
	Parts []*Origin
}

// Graph is an array program. The zero value is an empty one.
type Graph struct {
	Nodes  []*Node // each after its arguments
	Inputs []*Node
	Params []*Node

	// Origin is given to the nodes that are added, and Site to the next origin.
	Origin *Origin
	Site   site.Site

	known index

	nested  int   // how many nodes are in the bodies of its loops and branches
	checked int   // how many nodes there were when the heap was last checked
	full    error // what that found
}

// maxNodes bounds a graph, so that a loop that runs away is an error, as are
// gradients of gradients without end, each of which has several times the nodes.
const maxNodes = 1 << 20

var errTooLarge = fault.New(fault.Unsupported, "the function exceeds the limit of %d primitive ops", maxNodes)

// CheckSize returns an error if nothing more should be added to g: it is over the
// limit, or the process is about to run out of memory.
func (g *Graph) CheckSize() error {
	const interval = 1024
	switch n := len(g.Nodes); {
	case n+g.nested > maxNodes:
		return errTooLarge
	case n >= g.checked+interval && g.full == nil:
		g.checked, g.full = n, hostmem.CheckHeap(0)
	}
	return g.full
}

// add returns the node equal to n, which it appends if there is none yet.
func (g *Graph) add(n Node) *Node {
	slot := g.known.find(g.Nodes, &n)
	if *slot == 0 {
		added := new(n)
		added.ID, added.Origin = len(g.Nodes), g.Origin
		g.Nodes, *slot = append(g.Nodes, added), int32(added.ID)+1
		g.nested += added.nestedSize()
	}
	return g.Nodes[*slot-1]
}

// Trim frees the index by which equal nodes are found, for a graph that is to
// be kept. Adding another node builds the index again.
func (g *Graph) Trim() { g.known = index{} }

// AppendKey appends bytes that are equal for two nodes that compute the same of equal arguments.
func (n *Node) AppendKey(key []byte) []byte {
	key = appendInts(append(key, byte(n.Kind), byte(n.Type)), int(n.tag), len(n.Args), len(n.Shape))
	if key = appendInts(key, n.Shape...); n.attrs != nil {
		key = n.attrs.appendKey(key)
	}
	return key
}

func appendInts(key []byte, ns ...int) []byte {
	for _, n := range ns {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}
