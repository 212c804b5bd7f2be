// Package schedule orders a graph's nodes for the fuser, whose kernels follow that
// order. It takes a graph and returns the same nodes in a better one.
//
// It may import ir and sys.
package schedule

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/meter"
)

// ReadsFirst moves the readers of an array before an update of it, unless they depend
// on that. The array is then dead at the update, which can overwrite it.
func ReadsFirst(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(func(n *graph.Node) bool { return n.Base() != nil }) {
		return b, nil
	}
	s := scheduler{readers: make(map[*graph.Node][]*graph.Node), done: make([]bool, len(b.Nodes))}
	live := b.Live()
	for _, n := range b.Nodes {
		if base := n.Base(); base != nil && live[n.ID] {
			s.readers[base] = nil
		}
	}
	for _, n := range b.Nodes {
		for _, arg := range n.Args {
			if readers, updated := s.readers[arg]; updated && live[n.ID] && n.Base() != arg {
				s.readers[arg] = append(readers, n)
			}
		}
	}
	for _, n := range b.Nodes {
		if base := n.Base(); base != nil && live[n.ID] {
			for _, reader := range s.readers[base] {
				budget := maxHoisted
				s.hoist(reader, &budget)
			}
			delete(s.readers, base)
		}
		s.emit(n)
	}
	return reorder(m, b, s.order)
}

// maxHoisted bounds the nodes that move up with one reader, such as those that work out its indices.
const maxHoisted = 32

type scheduler struct {
	readers map[*graph.Node][]*graph.Node // of each array that is updated
	done    []bool
	order   []*graph.Node
}

func (s *scheduler) emit(n *graph.Node) {
	if !s.done[n.ID] {
		s.done[n.ID], s.order = true, append(s.order, n)
	}
}

// hoist emits n after what it needs, and reports whether it could. No update moves.
func (s *scheduler) hoist(n *graph.Node, budget *int) bool {
	if s.done[n.ID] {
		return true
	}
	if *budget--; *budget < 0 || n.Base() != nil {
		return false
	}
	for _, arg := range n.Args {
		if !s.hoist(arg, budget) {
			return false
		}
	}
	s.emit(n)
	return true
}

// GroupExchanges puts independent exchanges side by side, after all that they send and
// before all that uses them. They can then travel together: no kernel holds one back by
// serving another, and what they send can share a kernel.
func GroupExchanges(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has((*graph.Node).Communicates) {
		return b, nil
	}
	turns := make([]int, len(b.Nodes)) // odd for exchanges, and even for the rest
	for _, n := range b.Nodes {
		for _, arg := range n.Args {
			turns[n.ID] = max(turns[n.ID], turns[arg.ID]+turns[arg.ID]%2)
		}
		if n.Kind == graph.Exchange {
			turns[n.ID]++
		}
	}
	order := slices.Clone(b.Nodes)
	slices.SortStableFunc(order, func(x, y *graph.Node) int { return turns[x.ID] - turns[y.ID] })
	return reorder(m, b, order)
}

func reorder(m *meter.Meter, b graph.Body, order []*graph.Node) (graph.Body, error) {
	if slices.Equal(order, b.Nodes) {
		return b, nil
	}
	return b.Rewrite(m, graph.Rewrite{Order: order})
}
