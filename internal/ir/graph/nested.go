package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// Bodies returns the functions that n calls: the body of an Iterate, or the two sides of a
// Branch, of which the one for true is first. It returns nil for any other kind.
func (n *Node) Bodies() []Body {
	switch a := n.attrs.(type) {
	case *Loop:
		return []Body{a.Body}
	case *branchAttrs:
		return a.sides
	}
	return nil
}

// WithBodies returns the results of a loop or a branch like n, but with other bodies that take and return the same.
func (g *Graph) WithBodies(n *Node, bodies []Body, args ...*Node) []*Node {
	if n.Kind == Branch {
		return g.Branch(args[0], bodies[0], bodies[1], args[1:]...)
	}
	l := *n.Loop()
	l.Body = bodies[0]
	return g.Loop(&l, args...)
}

// BodyArgs returns the arguments that a loop or a branch passes to its bodies, which are all but a branch's condition.
func (n *Node) BodyArgs() []*Node {
	if n.Kind == Branch {
		return n.Args[1:]
	}
	return n.Args
}

// nestedSize returns the number of nodes in n's bodies, at any depth. It is 0 unless n is a loop or a branch.
func (n *Node) nestedSize() int {
	switch a := n.attrs.(type) {
	case *Loop:
		return a.size
	case *branchAttrs:
		return a.size
	}
	return 0
}

// countNodes returns how many nodes there are to compile in b. A nested body counts each time that it is
// used, so the count can double with each level of nesting although the memory does not.
func (b Body) countNodes() (nodes int) {
	for id, live := range b.Live() {
		if live {
			nodes += 1 + b.Nodes[id].nestedSize()
		}
	}
	return nodes
}

// IsControl reports whether n is a loop or a branch.
func (n *Node) IsControl() bool { return n.Kind == Iterate || n.Kind == Branch }

// Contains reports whether n, or a node at any depth of its bodies, satisfies a condition.
func (n *Node) Contains(holds func(*Node) bool) bool {
	return holds(n) || n.IsControl() && slices.ContainsFunc(n.Bodies(), func(b Body) bool {
		return b.Has(func(inner *Node) bool { return inner.Contains(holds) })
	})
}

// Communicates reports whether n is an Exchange, or has one inside it.
func (n *Node) Communicates() bool {
	return n.Contains(func(n *Node) bool { return n.Kind == Exchange })
}

// IsWholeSelect reports whether n picks one of two whole arrays, as a branch would.
func (n *Node) IsWholeSelect() bool { return n.Op() == kernel.Select && len(n.Args[0].Shape) == 0 }

// Work returns roughly how many instructions b takes if each element is computed by itself.
// It counts both sides of a branch, and one step of a loop that has no count.
func (b Body) Work() (cost float64) {
	for _, n := range b.Nodes {
		switch size := float64(n.Shape.Size()); {
		case n.Kind == Map && !n.IsWholeSelect():
			cost += size * float64(n.Op().Cost())
		case n.Kind == Contract || n.Kind == Reduce:
			cost += size * float64(n.Args[0].Shape.Pick(n.Axes()).Size())
		case n.Kind == Iterate:
			cost += float64(max(n.Loop().Steps, 1)) * n.Loop().Work()
		case n.Kind == Branch:
			cost += n.Bodies()[0].Work() + n.Bodies()[1].Work()
		}
	}
	return cost
}

// NewBody returns a function that has an input of each layout, and no outputs yet.
func NewBody(inputs []*layout.Layout) Body {
	g := new(Graph)
	for _, l := range inputs {
		g.Input(l)
	}
	return Body{Graph: g}
}

// Within returns x as an output that is stored by itself, with some strides, so that its buffer
// can be bound to a part of a larger array. The slot keeps equal outputs apart.
func (g *Graph) Within(strides []int64, x *Node, slot int) *Node {
	n := Node{Kind: Map, Type: x.Type, Shape: x.Shape, Args: []*Node{x}, attrs: mapAttrs(kernel.Cast), tag: int32(slot + 1)}
	if part := layout.New(x.Type, x.Shape, slices.Clone(strides)); !part.Dense && part.Size > 0 {
		_, extent := part.Extent()
		n.Kind, n.Shape, n.attrs = Assemble, layout.Shape{int(extent)}, assembleAttrs{{Layout: part}}
	}
	return g.add(n)
}

// Placed returns the layout and the slot that [Graph.Within] gave to n's argument. The layout is nil for any other node.
func (n *Node) Placed() (*layout.Layout, int) {
	switch {
	case n.tag > 0 && n.Kind == Map:
		return layout.Dense(n.Type, n.Shape), int(n.tag) - 1
	case n.tag > 0 && n.Kind == Assemble:
		return n.Parts()[0].Layout, int(n.tag) - 1
	}
	return nil, 0
}

func checkNested(b Body) error {
	return cmp.Or(require(len(b.Params) == 0, "a body has parameters"), b.Check(meter.New(context.Background())))
}
