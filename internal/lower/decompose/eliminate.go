package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// elimination is the routine that does the work of a [kernel.LU] whose factors nothing needs, or only one solve.
// It takes A and perhaps B, and returns the pivots, the status and perhaps X. Not keeping the
// factors saves a third of the arithmetic on small matrices, and two of their three trips through memory.
type elimination struct{}

func (elimination) Name() string   { return "elimination" }
func (elimination) String() string { return "elimination" }
func (elimination) CoreAxes() int  { return 2 }

func (elimination) Results(args []*layout.Layout) []*layout.Layout {
	return slices.Concat(kernel.LU{}.Results(args)[pivotsSlot:], args[1:])
}

// pivotsSlot is where the pivots are among the results of an LU. The factors and the order come before, and the status after.
const pivotsSlot = 2

func isLU(n node) bool { return n.Kind == graph.Call && n.Routine() == kernel.LU{} }

// dropFactors returns b with an elimination for each LU that can be one.
func dropFactors(m *meter.Meter, b graph.Body) (graph.Body, error) {
	if !b.Has(isLU) {
		return b, nil
	}
	solves := soleSolves(b)
	// The pivots and the status now come from the solve's call, so they move behind it.
	var order []node
	delayed := make(map[node][]node)
	for _, n := range b.Nodes {
		if n.Kind == graph.Result && n.Slot() >= pivotsSlot && solves[n.Args[0]] != nil {
			delayed[solves[n.Args[0]]] = append(delayed[solves[n.Args[0]]], n)
		} else {
			order = append(append(order, n), delayed[n]...)
		}
	}
	merged := make(map[node][]node) // by LU, the results of its elimination
	return b.Rewrite(m, graph.Rewrite{
		Order: order,
		Expand: func(g *graph.Graph, n node, args []node) []node {
			if solve, ok := solves[n]; ok && solve == nil {
				merged[n] = g.CallRoutine(elimination{}, args[0])
			} else if delayed[n] != nil {
				lu := delayed[n][0].Args[0]
				merged[lu] = g.CallRoutine(elimination{}, args[1].Args[0].Args[0], args[3])
				return merged[lu][2:]
			}
			return nil
		},
		Replace: func(_ *graph.Graph, n node, _ []node) node {
			if n.Kind == graph.Result && n.Slot() >= pivotsSlot && merged[n.Args[0]] != nil {
				return merged[n.Args[0]][n.Slot()-pivotsSlot]
			}
			return nil
		},
	})
}

// soleSolves has an entry for each LU that can be an elimination: the one solve that reads its factors, or nil if
// nothing does. Whatever reads the pivots or the status must come after that solve, or it might feed the right-hand sides.
func soleSolves(b graph.Body) map[node]node {
	factorReaders, firstReader := make(map[node][]node), make(map[node]int)
	read := func(x, by node, at int) {
		if x.Kind != graph.Result || !isLU(x.Args[0]) {
			return
		}
		if lu := x.Args[0]; x.Slot() < pivotsSlot {
			factorReaders[lu] = append(factorReaders[lu], by)
		} else if firstReader[lu] == 0 {
			firstReader[lu] = at
		}
	}
	live := b.Live()
	for _, n := range b.Nodes {
		for _, arg := range n.Args {
			if live[n.ID] {
				read(arg, n, n.ID)
			}
		}
	}
	for _, x := range b.Outputs {
		read(x, x, len(b.Nodes))
	}
	solves := make(map[node]node)
	for _, lu := range b.Nodes {
		if !live[lu.ID] || !isLU(lu) || lu.Shape.Size() == 0 {
			continue
		}
		switch readers := slices.Compact(factorReaders[lu]); {
		case len(readers) == 0:
			solves[lu] = nil
		case len(readers) == 1 && takesPart(readers[0], lu) && (firstReader[lu] == 0 || firstReader[lu] > readers[0].ID):
			solves[lu] = readers[0]
		}
	}
	return solves
}

// takesPart reports whether n is a solve with an LU's factors whose right-hand sides can take part in the elimination.
func takesPart(n, lu node) bool {
	return n.Kind == graph.Call && n.Routine() == kernel.SolveLU{} && n.Args[1].Kind == graph.Result && n.Args[1].Args[0] == lu && n.Shape.Size() > 0
}
