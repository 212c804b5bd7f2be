// Package fuse turns a graph into a sequence of kernels.
//
// It visits the nodes from the last to the first, so that every consumer of a
// node has been placed by the time the node is. A consumer asks for the node at
// an index, an affine function of its kernel's dimensions. Views only change
// that index. Any other node is either computed in the kernels that ask for it,
// or stored once and loaded by them. Kernels run in the reverse of the order in
// which they were opened.
//
// For sum(exp(x.T), 1) it opens a kernel for the sum, which asks for the exp at
// [i, k]. Nothing else needs the exp, so it joins that kernel and asks for x.T at
// [i, k]. That is a view, so the kernel loads x at [k, i].
//
// When all are placed, it chooses the order in which each stored array has its axes.
//
// It takes a legal graph and a target's costs, and returns a [Plan]. It may
// import lower/target, ir and sys.
package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

// Config holds what fusing needs besides the graph.
type Config struct {
	target.Costs
	Meter *meter.Meter
	// Constants is how many of the last inputs are the same in every call.
	Constants int
	// PlanBody compiles the body of a loop, or a side of a branch.
	PlanBody func(graph.Body) (*Plan, error)
}

// Fuse returns the plan that computes b's outputs. They are dense, except that a
// view of an input stays one.
func (c Config) Fuse(b graph.Body) (*Plan, error) {
	if err := meter.Reserve[node](len(b.Nodes)); err != nil {
		return nil, err
	}
	f := &fuser{Config: c, plan: &Plan{Inputs: len(b.Inputs)}, nodes: make([]node, len(b.Nodes))}
	f.markUpdated(b)
	f.countConsumers(b)
	for _, n := range b.Nodes {
		if err := f.Meter.Spend(1); err != nil {
			return nil, err
		}
		f.survey(n)
		f.phased = f.phased || n.Communicates()
	}
	for _, n := range b.Outputs {
		f.plan.Outputs = append(f.plan.Outputs, f.output(f.of(n)))
	}
	for _, n := range slices.Backward(b.Nodes) {
		if err := f.Meter.Spend(1 + len(f.of(n).uses)); err != nil {
			return nil, err
		}
		f.place(f.of(n))
	}
	if err := f.arrange(); err != nil {
		return nil, err
	}
	if err := meter.Reserve[Step](len(f.groups)); err != nil {
		return nil, err
	}
	f.plan.Steps = make([]Step, 0, len(f.groups))
	for _, g := range slices.Backward(f.groups) {
		err := f.Meter.Spend(1 + len(g.uses))
		switch {
		case err != nil:
		case g.frame != nil && g.frame.Lockstep:
			err = f.emitLockstep(g.written, g.frame)
		case g.frame != nil:
			err = f.emitControl(g.written, g.frame)
		default:
			f.plan.Steps = append(f.plan.Steps, f.emit(g))
		}
		if err != nil {
			return nil, err
		}
	}
	return f.plan, nil
}

type fuser struct {
	Config
	plan   *Plan
	nodes  []node
	groups []*group
	loops  bool // the graph has one
	phased bool // the graph has exchanges
}

// node is a graph's node with what the fuser knows and has decided about it.
type node struct {
	*graph.Node
	traits

	uses    []*use
	byGroup map[*group][]*use // an index of uses, made once there are many
	pinned  bool              // it must be in memory, whatever its uses
	readers int               // the first this many groups may read it from memory without having a use of it
	read    []int             // which arrays of a tuple are used
	homes   []*Place          // where it is stored: at 0, or by slot for a tuple

	rowMajor  bool // more than kernels see its memory, so its layout is not free
	consumers int  // the nodes and outputs that take it; counted only if the graph has a loop or a reshape

	// updated is set if an update could overwrite this node's memory. It is the node
	// itself, or the array of which this node is a large view.
	updated *node
	// changedFor is how many groups run after that update, once it has been placed.
	changedFor int
}

func (f *fuser) of(n *graph.Node) *node { return &f.nodes[n.ID] }

// home returns the buffer that slot of n is stored in, making it if need be.
func (f *fuser) home(n *node, slot int) *Place {
	for len(n.homes) <= slot {
		n.homes = append(n.homes, nil)
	}
	if n.homes[slot] == nil {
		n.homes[slot] = new(f.plan.addHome(n.Output(slot)))
	}
	return n.homes[slot]
}

// stored returns the slots of n that have been given a buffer.
func (n *node) stored() (slots []int) {
	for slot, home := range n.homes {
		if home != nil {
			slots = append(slots, slot)
		}
	}
	return slots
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

// pin forces n to be stored in row-major order, and returns where.
func (f *fuser) pin(n *node) *Place {
	slot := 0
	if n.IsStoredResult() {
		n, slot = f.of(n.Args[0]), n.Slot()
	}
	n.pinned, n.rowMajor = true, true
	return f.home(n, slot)
}

func (n *node) keepsOrder() bool {
	if n.Kind != graph.View {
		return n.Kind == graph.Reshape
	}
	from := layout.Dense(n.Type, n.Args[0].Shape)
	view, _ := from.View(n.View())
	return view.Dense && view.Size == from.Size
}
