// Package tile computes what is reduced from a large product without storing the product.
// It takes a graph, and returns one in which such work is done a tile at a time.
//
// The elements of such a product are called scores, as they are in attention. For
// softmax(q @ kᵀ) @ v, the package takes these steps:
//
//  1. It finds the region: the product, and all that is computed from it element by element.
//     Only reductions and other products may read a region. Those are its sinks (region.go).
//  2. It names the region's dimensions, here queries and keys (dim.go), and writes what
//     each sink reads as a formula over those, with no views in it (term.go).
//  3. It groups the sinks into sweeps, each of which is one pass over the scores. The
//     sum and the second product need the maximum, but they can be rescaled whenever
//     that grows. So all three share a sweep, which is the running softmax (sweep.go, rescale.go).
//  4. It writes the graph of one tile (emit.go, totals.go), and one that tells which tiles a mask rules out
//     (mask.go, interval.go, proof.go, survey.go).
//  5. Where the target has the routine [kernel.Tiling], a sweep is one call of that (routine.go).
//     Elsewhere it is a loop over blocks of keys (loop.go).
//
// A gradient needs no rule. Its products are sinks too, whose sweeps compute the scores again. If a softmax
// would take many sweeps, its sinks go to a loop over bands of whole rows instead (band.go).
//
// It may import lower/fuse, lower/target, ir and sys.
package tile

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

type node = *graph.Node

// Config holds what the pass needs besides the graph.
type Config struct {
	Target *target.Target
	Meter  *meter.Meter
}

// pass is the state of one call of Run.
type pass struct {
	Config
	body      graph.Body
	consumers [][]node        // the live ones, by ID
	isOutput  []bool          // by ID
	groups    map[node]*group // for each node that a group computes in place of its arguments
	visited   []int           // by ID, the last of the searches that reached the node
	searches  int
	queue     []node             // of the current search
	tilings   map[string]planned // by signature

	out    *graph.Graph
	copies graph.Inlined
}

// Run returns b with a sweep in place of each group of reductions that gains from one.
func (c Config) Run(b graph.Body) (graph.Body, error) {
	if !b.Has(isSeed) {
		return b, nil
	}
	p := &pass{Config: c, body: b, groups: make(map[node]*group), visited: make([]int, len(b.Nodes)), tilings: make(map[string]planned)}
	live, seen := p.findConsumers(), make(map[node]bool)
	for _, n := range b.Nodes {
		if live[n.ID] && isSeed(n) && !seen[n] {
			before := len(seen)
			if r := p.regionOf(n, seen); r != nil {
				r.plan()
			}
			if err := c.Meter.Spend(len(seen) - before); err != nil {
				return graph.Body{}, err
			}
		}
	}
	if len(p.groups) == 0 {
		return b, nil
	}
	return p.rewrite()
}

func (p *pass) hasRoutine() bool { return p.Target.Has(new(kernel.Tiling).Name()) }

func (p *pass) findConsumers() (live []bool) {
	live = p.body.Live()
	p.consumers, p.isOutput = make([][]node, len(live)), make([]bool, len(live))
	for _, n := range p.body.Nodes {
		for i, arg := range n.Args {
			if live[n.ID] && slices.Index(n.Args, arg) == i {
				p.consumers[arg.ID] = append(p.consumers[arg.ID], n)
			}
		}
	}
	for _, n := range p.body.Outputs {
		p.isOutput[n.ID] = true
	}
	return live
}

// sources returns what n is computed from, given the groups so far.
func (p *pass) sources(n node) []node {
	if g := p.groups[n]; g != nil {
		return g.sources()
	}
	return n.Args
}

// needed returns the set of some nodes and all that they are computed from.
func (p *pass) needed(roots []node) []bool {
	needed, stack := make([]bool, len(p.body.Nodes)), slices.Clone(roots)
	for len(stack) > 0 {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !needed[n.ID] {
			needed[n.ID], stack = true, append(stack, p.sources(n)...)
		}
	}
	return needed
}

// reaches reports whether any of the targets is among the roots, or among all that those are computed from.
func (p *pass) reaches(roots []node, targets ...node) bool {
	// Nodes before the targets cannot lead to them, except through a group that reads a later node.
	first := len(p.body.Nodes)
	for _, n := range targets {
		first = min(first, n.ID)
	}
	for before := -1; before != first; {
		before = first
		for n, g := range p.groups {
			if n.ID < first && slices.ContainsFunc(g.sources(), func(source node) bool { return source.ID >= first }) {
				first = n.ID
			}
		}
	}
	p.searches++
	for p.queue = append(p.queue[:0], roots...); len(p.queue) > 0; {
		n := p.queue[len(p.queue)-1]
		if p.queue = p.queue[:len(p.queue)-1]; n.ID < first || p.visited[n.ID] == p.searches {
			continue
		} else if slices.Contains(targets, n) {
			return true
		}
		p.visited[n.ID], p.queue = p.searches, append(p.queue, p.sources(n)...)
	}
	return false
}

// rewrite copies the graph, in its own order as far as the groups allow.
func (p *pass) rewrite() (graph.Body, error) {
	p.out, p.copies = new(graph.Graph), make(graph.Inlined, len(p.body.Nodes))
	for _, n := range p.body.Inputs {
		p.copies[n.ID] = p.out.Input(n.Layout())
	}
	for i, param := range p.out.ParamsLike(p.body.Params) {
		p.copies[p.body.Params[i].ID] = param
	}
	needed := p.needed(p.body.Outputs)
	for _, n := range p.body.Nodes {
		if g := p.groups[n]; g != nil {
			g.outputs = slices.DeleteFunc(g.outputs, func(o output) bool { return !needed[o.node.ID] })
		}
	}
	for _, n := range p.body.Nodes {
		if needed[n.ID] {
			if err := p.copy(n); err != nil {
				return graph.Body{}, err
			}
		}
	}
	p.out.Trim()
	return graph.Body{Graph: p.out, Outputs: p.copies.Of(p.body.Outputs)}, nil
}

// copy adds n to the new graph, after whatever it needs.
func (p *pass) copy(n node) error {
	if p.copies[n.ID] != nil {
		return nil
	}
	for _, source := range p.sources(n) {
		if err := p.copy(source); err != nil {
			return err
		}
	}
	p.out.Origin = n.Origin
	if g := p.groups[n]; g == nil {
		p.copies[n.ID] = p.out.Like(n, n.Shape, p.copies.Of(n.Args)...)
	} else if err := g.writer.write(); err != nil {
		return err
	}
	return p.Meter.Spend(1)
}
