// Package decompose writes routines, such as factorisations and Fourier transforms, in terms of the
// primitives. It takes a graph and a target, and returns a graph that calls only routines with no such form.
//
// A graph holds each of those as one node until this stage, so that gradients, VMap, folding and
// hoisting see it whole, and so that the algorithm can suit the target and the size of the whole batch.
//
// It may import lower/target, ir and sys.
package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

type node = *graph.Node

// builder adds nodes to a graph that a target will run.
type builder struct {
	*graph.Graph
	target *target.Target
	inLoop bool // the graph is the body of a loop, or lies inside one
}

// rule returns the results of a routine, with the layouts that its Results gives, or nil
// to leave the call to the target. It may call other routines, which are then decomposed in turn.
type rule func(b builder, r kernel.Routine, args []node) []node

// rules has the rule for each routine, by name.
var rules = map[string]rule{
	kernel.Fourier{}.Name():         decomposeFourier,
	kernel.Status{}.Name():          decomposeStatus,
	kernel.LU{}.Name():              unlessEmpty(decomposeLU),
	elimination{}.Name():            decomposeElimination,
	kernel.SolveLU{}.Name():         unlessEmpty(decomposeSolveLU),
	kernel.SolveTriangular{}.Name(): unlessEmpty(decomposeSolveTriangular),
	kernel.Cholesky{}.Name():        unlessEmpty(decomposeCholesky),
	kernel.QR{}.Name():              decomposeQR,
	kernel.Eigh{}.Name():            decomposeEigh,
	kernel.SVD{}.Name():             decomposeSVD,
}

// Knows reports whether the routine with some name has a decomposition.
func Knows(routine string) bool { return rules[routine] != nil }

// isKnown reports whether n calls such a routine.
func isKnown(n *graph.Node) bool { return n.Kind == graph.Call && Knows(n.Routine().Name()) }

// Run returns b with its routines decomposed for t, in its loops and branches too.
func Run(m *meter.Meter, b graph.Body, t *target.Target) (graph.Body, error) {
	for changed := true; changed && b.Has(func(n *graph.Node) bool { return n.Contains(isKnown) }); {
		p := pass{meter: m, target: t}
		if b = p.rewrite(b); p.err != nil {
			return graph.Body{}, p.err
		}
		changed = p.changed
	}
	return b, nil
}

// pass is one walk through a function and the bodies inside it.
type pass struct {
	meter   *meter.Meter
	target  *target.Target
	inLoop  bool
	changed bool
	err     error
}

func (p *pass) rewrite(b graph.Body) graph.Body {
	rewritten, err := dropFactors(p.meter, b)
	if err == nil {
		rewritten, err = rewritten.Rewrite(p.meter, graph.Rewrite{Expand: p.expand})
	}
	if err != nil {
		p.err = err
		return b
	}
	return rewritten
}

func (p *pass) expand(g *graph.Graph, n node, args []node) []node {
	switch {
	case p.err != nil || !n.Contains(isKnown):
		return nil
	case n.IsControl():
		bodies, inLoop := slices.Clone(n.Bodies()), p.inLoop
		p.inLoop = inLoop || n.Kind == graph.Iterate
		for i, body := range bodies {
			bodies[i] = p.rewrite(body)
		}
		p.inLoop = inLoop
		return g.WithBodies(n, bodies, args...)
	}
	results := rules[n.Routine().Name()](builder{g, p.target, p.inLoop}, n.Routine(), args)
	p.changed, p.err = p.changed || results != nil, g.CheckSize()
	return results
}
