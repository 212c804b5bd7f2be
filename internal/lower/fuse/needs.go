package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
)

// Need is what a device must have to run a plan, with an operation that uses it:
// a type, or else the ability to sort.
type Need struct {
	Type   dtype.DType
	Sort   bool
	Origin *graph.Origin // nil for an input that no operation uses
}

// needs lists each need once for each kind of operation, in the graph's order.
// All nodes have been placed.
func (f *fuser) needs(inputs []*graph.Node) (needs []Need) {
	add := func(need Need) {
		known := slices.ContainsFunc(needs, func(n Need) bool {
			return n.Type == need.Type && (need.Origin == nil || n.Origin != nil && n.Origin.Name == need.Origin.Name)
		})
		if !known && (need.Type != dtype.Invalid || need.Sort) {
			needs = append(needs, need)
		}
	}
	for i := range f.nodes {
		n := &f.nodes[i]
		if len(n.uses) == 0 && !n.pinned || !n.works() && n.Kind != graph.Const {
			continue
		}
		if n.Kind == graph.Sort {
			add(Need{Sort: true, Origin: n.Origin})
		}
		for _, arg := range n.Args {
			add(Need{Type: arg.Type, Origin: n.Origin})
		}
		add(Need{Type: n.Type, Origin: n.Origin})
	}
	for _, n := range inputs {
		add(Need{Type: n.Type})
	}
	return needs
}

// works reports whether computing n takes more than finding its elements.
func (n *node) works() bool {
	switch n.Kind {
	case graph.Input, graph.Param, graph.Const, graph.View, graph.Reshape, graph.Result:
		return false
	}
	return true
}
