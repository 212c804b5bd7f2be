// Package fuse turns a graph into a sequence of kernels.
//
// It visits the nodes from the last to the first, so that every consumer of a
// node has been placed by the time the node is. A consumer asks for the node at
// an index, an affine function of its kernel's dimensions. Views only change
// that index. Any other node is either computed in the kernels that ask for it,
// or stored once and loaded by them. Kernels run in the reverse of the order in
// which they were opened.
package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Plan is a graph as kernels over numbered buffers. The graph's inputs come
// first, and then the buffers that the plan writes.
type Plan struct {
	Inputs  int
	Homes   []*layout.Layout // the arrays in buffers Inputs, Inputs+1, …
	Steps   []Step
	Outputs []Place
	Needs   []Need
	Err     error // why it cannot run, in which case it has no steps
}

// Step is one kernel with its arguments, or else an exchange from its first buffer to its second.
type Step struct {
	Collective *graph.Collective
	Kernel     *kernel.Kernel
	Buffers    []int           // the plan's buffer for each of the kernel's
	Offsets    []int64         // where each of those starts in the plan's, in bytes
	Operands   []Operand       // what the kernel sees of each
	Axes       [][]int         // of each array that it reduces
	Params     []int           // the graph's parameter for each of the kernel's
	Origins    []*graph.Origin // the operations that it computes, in order
}

// Operand is an array in one of a kernel's buffers.
type Operand struct {
	Layout *layout.Layout // of its first use
	// The kernel stays between these positions, counted in elements from where the buffer is bound.
	First, End int64
}

// Place is where an array lies in a plan's buffers.
type Place struct {
	Buffer int
	Offset int64 // in elements
	Layout *layout.Layout
}

// Fuse returns the plan that computes outputs. They are dense, except that a
// view of an input stays one.
func Fuse(g *graph.Graph, outputs []*graph.Node) *Plan {
	f := &fuser{plan: &Plan{Inputs: len(g.Inputs)}, nodes: make([]node, len(g.Nodes))}
	for _, n := range g.Nodes {
		f.survey(n)
		f.phased = f.phased || n.Kind == graph.Exchange
	}
	for _, n := range outputs {
		f.plan.Outputs = append(f.plan.Outputs, f.output(f.of(n)))
	}
	for _, n := range slices.Backward(f.order(g)) {
		f.place(f.of(n))
	}
	for i := len(f.groups) - 1; i >= 0 && f.plan.Err == nil; i-- {
		if g := f.groups[i]; g.special == graph.Chunks {
			f.plan.Steps = append(f.plan.Steps, f.loop(g.written)...)
		} else {
			f.plan.Steps = append(f.plan.Steps, f.emit(g))
		}
	}
	if f.plan.Err != nil {
		f.plan.Steps = nil
	}
	f.plan.Needs = append(f.needs(g.Inputs), f.plan.Needs...)
	return f.plan
}

type fuser struct {
	plan   *Plan
	nodes  []node
	groups []*group
	phased bool // the graph has exchanges
}

// node is a graph's node with what the fuser knows and has decided about it.
type node struct {
	*graph.Node
	traits

	uses     []*use
	pinned   bool           // it must be in memory, whatever its uses
	gathered int            // if kernels read it at indices that are not known here, they are among this many groups
	read     []int          // which outputs of a Reduce or Sort are used
	homes    map[int]*Place // where it is stored: slot 0, or the outputs of a Reduce or Sort
}

func (f *fuser) of(n *graph.Node) *node { return &f.nodes[n.ID] }

// home returns the buffer that slot of n is stored in, making it if need be.
func (f *fuser) home(n *node, slot int) *Place {
	if n.homes[slot] == nil {
		if n.homes == nil {
			n.homes = make(map[int]*Place, 1)
		}
		l := n.Output(slot)
		n.homes[slot] = &Place{Buffer: f.plan.Inputs + len(f.plan.Homes), Layout: l}
		f.plan.Homes = append(f.plan.Homes, l)
	}
	return n.homes[slot]
}

// output returns where n will be found when the plan has run.
func (f *fuser) output(n *node) Place {
	if n.direct != nil {
		return *n.direct
	}
	// Store what lies under the views that keep the elements' order.
	stored := n
	for stored.keepsOrder() {
		stored = f.of(stored.Args[0])
	}
	return Place{Buffer: f.pin(stored).Buffer, Layout: layout.Dense(n.Type, n.Shape)}
}

// pin has n stored whatever its uses, and returns where.
func (f *fuser) pin(n *node) *Place {
	slot := 0
	if n.Kind == graph.Result && (n.Args[0].Kind == graph.Sort || n.Args[0].Kind == graph.Chunks) { // which is in memory anyway
		n, slot = f.of(n.Args[0]), n.Slot
	}
	n.pinned = true
	return f.home(n, slot)
}

func (n *node) keepsOrder() bool {
	if n.Kind != graph.View {
		return n.Kind == graph.Reshape
	}
	from := layout.Dense(n.Type, n.Args[0].Shape)
	view, _ := from.View(n.View)
	return view.Dense && view.Size == from.Size
}
