package graph

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Kind says which primitive a node is. The methods in brackets return its attributes.
//
// Each analysis has a table with a rule for each kind: here for checking, and in
// packages grad, rows and vmap. A test in each fails if a kind lacks its rule.
type Kind uint8

// The primitives.
const (
	Input      Kind = iota // an array argument [Slot, Layout]
	Param                  // a scalar argument [Slot, Role]
	Const                  // a number [Scalar]
	Iota                   // 0, 1, 2, …
	Empty                  // an array of any contents, of which only what an update writes is ever read
	Map                    // an op at each element; an argument has the node's shape or no axes [Op]
	View                   // Args[0], transposed, sliced or broadcast [View]
	Window                 // Args[0] through a view that may have sliding windows, and padding [View, Fill]
	OverlapAdd             // the transpose of a Window: each of Args[0], added where the view puts it [View]
	Reshape                // Args[0] in row-major order
	Pairs                  // the memory of Args[0], with each complex number seen as a last axis of 2 reals, or the reverse
	Reduce                 // the tuple of Args, merged along some axes [Reducer, Axes, Guard]
	Result                 // one array of the tuple Args[0] [Slot]
	Contract               // a sum of products of Args[0] and Args[1] [Contraction]
	Gather                 // a view of Args[0], with the position along Axes[i] moved on by Args[1+i] [View, Axes]
	Scan                   // Args[0] merged up to each position along one axis [Reducer, Axes, Guard]
	Call                   // the tuple that a routine, such as sort, makes of Args [Routine]
	Assemble               // each of Args in turn, written to its part of the result [Parts]
	Scatter                // Args[0], with Args[1] put where a Gather by Args[2:] would read [View, Axes, Reducer]
	Exchange               // what the replicas make of each other's Args[0] [Collective]
	Iterate                // the tuple that a loop makes of Args [Loop]
	Branch                 // the tuple that one of two functions, chosen by Args[0], makes of Args[1:] [Bodies]

	// Kinds is the number of kinds.
	Kinds
)

// primitive is what holds for every node of a kind.
type primitive struct {
	name string
	// works is false if a node only says where its elements are found.
	works bool
	// results gives the layouts of a tuple's arrays. It is nil for a kind that is one array.
	results func(n *Node, slot int) *layout.Layout
	check   func(n *Node) error
}

var primitives [Kinds]primitive

// The table is filled here because its rules refer to it.
func init() {
	primitives = [Kinds]primitive{
		Input:      {name: "input", check: checkInput},
		Param:      {name: "param", check: checkParam},
		Const:      {name: "const", check: checkConst},
		Iota:       {name: "iota", works: true, check: checkIota},
		Empty:      {name: "empty", check: checkEmpty},
		Map:        {name: "map", works: true, check: checkMap},
		View:       {name: "view", check: checkView},
		Window:     {name: "window", check: checkWindow},
		OverlapAdd: {name: "overlap-add", works: true, check: checkOverlapAdd},
		Reshape:    {name: "reshape", check: checkReshape},
		Pairs:      {name: "pairs", check: checkPairs},
		Reduce:     {name: "reduce", works: true, results: reduceResult, check: checkReduce},
		Result:     {name: "result", check: checkResult},
		Contract:   {name: "contract", works: true, check: checkContract},
		Gather:     {name: "gather", works: true, check: checkGather},
		Scan:       {name: "scan", works: true, check: checkScan},
		Call:       {name: "call", works: true, results: callResult, check: checkCall},
		Assemble:   {name: "assemble", works: true, check: checkAssemble},
		Scatter:    {name: "scatter", works: true, check: checkScatter},
		Exchange:   {name: "exchange", works: true, check: checkExchange},
		Iterate:    {name: "iterate", works: true, results: iterateResult, check: checkIterate},
		Branch:     {name: "branch", works: true, results: branchResult, check: checkBranch},
	}
}

// String returns the name that a printed graph gives the kind.
func (k Kind) String() string { return primitives[k].name }

// Works reports whether computing n takes more than finding its elements.
func (n *Node) Works() bool { return primitives[n.Kind].works }

// IsTuple reports whether n stands for several arrays, which Result nodes read.
func (n *Node) IsTuple() bool { return primitives[n.Kind].results != nil }

// IsStoredResult reports whether n is an array of a tuple that a step of its own leaves in memory.
func (n *Node) IsStoredResult() bool { return n.Kind == Result && n.Args[0].Kind != Reduce }

// IsConst reports whether n is a constant with no axes.
func (n *Node) IsConst() bool { return n.Kind == Const }

// Number returns the Const that every element of n equals, or nil.
func (n *Node) Number() *Node {
	for n.Kind == View || n.Kind == Reshape {
		n = n.Args[0]
	}
	if !n.IsConst() {
		return nil
	}
	return n
}

// IsOrderSensitive reports whether n merges floats in an order that depends on its kernel.
// Two kernels that compute it may round differently, so a call must have only one of them.
func (n *Node) IsOrderSensitive() bool {
	return (n.Kind == Contract || n.Kind == OverlapAdd) && dtype.IsInexact(n.Type) || (n.Kind == Reduce || n.Kind == Scan) && !n.Reducer().Exact
}

// Output returns the dense layout of one array of a tuple, or else of n itself.
func (n *Node) Output(slot int) *layout.Layout {
	if n.IsTuple() {
		return primitives[n.Kind].results(n, slot)
	}
	return layout.Dense(n.Type, n.Shape)
}

func reduceResult(n *Node, slot int) *layout.Layout {
	if guard := n.Guard(); guard != nil {
		return guard.result(slot, n.Shape)
	}
	return layout.Dense(n.Reducer().Identity[slot].Type, n.Shape)
}

func callResult(n *Node, slot int) *layout.Layout { return n.Routine().Results(Layouts(n.Args))[slot] }

// Layouts returns the dense layout of each node.
func Layouts(nodes []*Node) []*layout.Layout {
	layouts := make([]*layout.Layout, len(nodes))
	for i, n := range nodes {
		layouts[i] = n.Output(0)
	}
	return layouts
}

// Pick returns the nodes at some positions of a list.
func Pick(nodes []*Node, positions []int) []*Node {
	picked := make([]*Node, len(positions))
	for i, at := range positions {
		picked[i] = nodes[at]
	}
	return picked
}

// Base returns the array that n updates, or nil if n is no update. An update equals
// its base but for the elements that it writes, so it can reuse the base's memory.
func (n *Node) Base() *Node {
	if n.Kind == Scatter || n.Kind == Assemble && len(n.Args) > 1 && n.Parts()[0].isWhole(n.Shape) {
		return n.Args[0]
	}
	return nil
}
