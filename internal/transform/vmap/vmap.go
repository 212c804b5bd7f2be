// Package vmap turns a function of one member of a batch into a function of the whole
// batch. It rewrites each node once, so the graph does not grow with the batch.
//
// A value that differs between members is batched: it has one more axis, which comes first.
// Every other value is left as it is, and so is computed once. For x of shape (3,), batched
// over 8 members, and a w that is not batched:
//
//	exp(w)          stays (3,)
//	x * exp(w)      becomes (8, 3), with exp(w) broadcast
//	sum(…, axis 0)  becomes a sum along axis 1, of shape (8,)
//
// Axes are moved and broadcast by views, which copy nothing.
//
// It may import ir and sys.
package vmap

import (
	"errors"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

type node = *graph.Node

// Value is an array that each member has.
type Value struct {
	*graph.Node
	// Batched says that member i has element i along the node's first axis. Otherwise each has the whole node.
	Batched bool
}

// Shared returns nodes as values that are the same for every member.
func Shared(nodes []*graph.Node) []Value {
	values := make([]Value, len(nodes))
	for i, n := range nodes {
		values[i].Node = n
	}
	return values
}

// memberShape returns the shape that one member sees.
func (v Value) memberShape() layout.Shape {
	if v.Batched {
		return v.Shape[1:]
	}
	return v.Shape
}

func allBatched(nodes []node) []Value {
	return valuesOf(nodes, slices.Repeat([]bool{true}, len(nodes)))
}

func anyBatched(values []Value) bool {
	return slices.ContainsFunc(values, func(v Value) bool { return v.Batched })
}

func nodesOf(values []Value) []node {
	nodes := make([]node, len(values))
	for i, v := range values {
		nodes[i] = v.Node
	}
	return nodes
}

// Call adds to g a call of body for each of size members, and returns its outputs. There is a
// value for each of the body's inputs and parameters.
func Call(g *graph.Graph, body graph.Body, size int, args, params []Value) ([]Value, error) {
	return batcher{Graph: g, size: size, settled: make(map[loopCall][]bool)}.call(body, args, params)
}

// batcher adds the nodes for a batch to a graph.
type batcher struct {
	*graph.Graph
	size int
	mask
	settled map[loopCall][]bool // which inputs of a loop's body are batched
}

func (b batcher) call(body graph.Body, args, params []Value) ([]Value, error) {
	values := make([][]Value, len(body.Nodes)) // several for a tuple
	of := func(nodes []node) []Value {
		found := make([]Value, len(nodes))
		for i, n := range nodes {
			found[i] = values[n.ID][0]
		}
		return found
	}
	kept := body.Kept()
	for _, n := range body.Nodes {
		if !kept[n.ID] {
			continue
		}
		if err := b.CheckSize(); err != nil {
			return nil, err
		}
		s := step{batcher: b, n: n}
		switch n.Kind {
		case graph.Input:
			s.args = args
		case graph.Param:
			s.args = params
		case graph.Result:
			s.args = values[n.Args[0].ID]
		default:
			s.args = of(n.Args)
		}
		if n.Rule != nil {
			s.ruleArgs = of(n.Rule.Args)
		}
		b.Origin = n.Origin
		var err error
		if values[n.ID], err = s.apply(); err != nil {
			if _, nested := errors.AsType[*Error](err); !nested {
				err = &Error{n.Origin, err}
			}
			return nil, err
		}
	}
	return of(body.Outputs), nil
}

// Error is an operation that cannot be batched.
type Error struct {
	Origin *graph.Origin // nil if it is unknown
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
