package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// exchange gives each replica the gradient of the sum of all replicas' results.
func (s step) exchange() node {
	x, c := s.Args[0], s.Collective()
	with := func(c graph.Collective, x node) node { return s.Exchange(&c, 0, x) } // only a gather needs the number of replicas
	total := func(x node) node { return with(graph.Collective{Pattern: graph.AllReduce, Op: kernel.Add}, x) }
	switch {
	case c.Pattern == graph.AllGather:
		return with(graph.Collective{Pattern: graph.ReduceScatter, Op: kernel.Add}, s.g)
	case c.Pattern == graph.ReduceScatter:
		return s.Exchange(&graph.Collective{Pattern: graph.AllGather}, x.Shape[0], s.g)
	case c.Pattern == graph.AllToAll:
		return with(*c, s.g)
	case c.Pattern == graph.AllReduce && c.Op == kernel.Add:
		return total(s.g)
	case c.Pattern == graph.AllReduce: // a tie is shared
		g, best := total(s.g), s.Copy(s.Node)
		won := s.eq(x, best)
		return s.where(won, s.div(g, total(s.Cast(won, x.Type))), s.nanOnly(s.isNaN(best), g))
	}
	// A source hears from one of its destinations in each round.
	var rounds [][]int
	for destination, source := range c.Sources {
		if source == graph.NoSource {
			continue
		}
		i := slices.IndexFunc(rounds, func(back []int) bool { return back[source] == graph.NoSource })
		if i < 0 {
			i, rounds = len(rounds), append(rounds, slices.Repeat([]int{graph.NoSource}, len(c.Sources)))
		}
		rounds[i][source] = destination
	}
	var sum node
	for _, back := range rounds {
		sum = s.plus(sum, with(graph.Collective{Pattern: graph.Permute, Sources: back}, s.g))
	}
	return sum
}
