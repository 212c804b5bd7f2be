package graph

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Pattern is a way in which replicas exchange an array that each has.
type Pattern uint8

// The patterns.
const (
	AllReduce     Pattern = iota // each gets the merge of all, in one fixed order
	ReduceScatter                // replica i gets part i, along the first axis, of that merge
	AllGather                    // each gets all, along a new first axis
	AllToAll                     // part j along the first axis of replica i becomes part i of replica j
	Permute                      // each gets its source's, or zeros if it has none
)

// Collective describes an exchange.
type Collective struct {
	Pattern Pattern
	Op      kernel.Op // for AllReduce and ReduceScatter: Add, Min or Max
	Sources []int     // for Permute: by replica, or NoSource
}

func (c *Collective) appendKey(key []byte) []byte {
	return appendInts(appendInts(key, int(c.Pattern), int(c.Op), len(c.Sources)), c.Sources...)
}

// String names the pattern, with its op or its sources.
func (c *Collective) String() string {
	name := [...]string{"all_reduce", "reduce_scatter", "all_gather", "all_to_all", "permute"}[c.Pattern]
	switch c.Pattern {
	case AllReduce, ReduceScatter:
		return fmt.Sprint(name, " ", c.Op)
	case Permute:
		return fmt.Sprint(name, " from ", c.Sources)
	}
	return name
}

// NoSource is the source of a replica at which nothing arrives.
const NoSource = -1

// Exchange returns this replica's result of a collective among some replicas. It
// is wrapped in a copy, which costs nothing if it is fused, so that the
// exchange's own result can stay in another device's memory.
func (g *Graph) Exchange(c *Collective, replicas int, x *Node) *Node {
	shape := x.Shape
	switch c.Pattern {
	case AllGather:
		shape = slices.Concat(layout.Shape{replicas}, shape)
	case ReduceScatter:
		shape = shape[1:]
	}
	return g.Copy(g.add(Node{Kind: Exchange, Type: x.Type, Shape: shape, Args: []*Node{x}, attrs: c}))
}

// Reached returns the slots of the inputs that go into some nodes other than through those that are left out.
func (g *Graph) Reached(nodes []*Node, leftOut []bool) (slots []int) {
	reached := make([]bool, len(g.Nodes))
	for _, n := range nodes {
		reached[n.ID] = true
	}
	for _, n := range slices.Backward(g.Nodes) {
		if !reached[n.ID] || leftOut[n.ID] {
			continue
		}
		if n.Kind == Input {
			slots = append(slots, n.Slot())
		}
		for _, arg := range n.Args {
			reached[arg.ID] = true
		}
	}
	return slots
}
