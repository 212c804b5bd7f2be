package decompose

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/decompose/blocked"
)

func decomposeQR(b builder, routine kernel.Routine, args []node) []node {
	a, want := args[0], routine.Results(graph.Layouts(args))
	q, r := want[0].Shape, want[1].Shape
	status := b.status(b.finite(a))
	if a.Shape.Size() == 0 {
		return []node{b.Identity(a.Type, q), b.Broadcast(b.Const(dtype.Scalar{Type: a.Type}), r), status}
	}
	k := q[len(q)-1]
	factorise := func(b builder, in []node) []node {
		packed, tau := blocked.Reflect(b.Graph, in[0])
		top := b.View(packed, layout.Stretch(packed.Shape, 1, 0, k))
		return []node{blocked.FormQ(b.Graph, packed, tau, k), b.Triangle(top, false, false)}
	}
	return append(b.withOneBatchAxis(args, func(b builder, in []node) []node { return b.inChunks(in, factorise) }), status)
}
