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
	q, r, rowAxis := want[0].Shape, want[1].Shape, len(a.Shape)-2
	status := b.status(b.finite(a))
	if a.Shape.Size() == 0 {
		return []node{b.Identity(a.Type, q), b.Broadcast(b.Const(dtype.Scalar{Type: a.Type}), r), status}
	}
	packed, tau := blocked.Reflect(b.Graph, a)
	top := b.View(packed, layout.Stretch(packed.Shape, rowAxis, 0, r[rowAxis]))
	return []node{blocked.FormQ(b.Graph, packed, tau, r[rowAxis]), b.Triangle(top, false, false), status}
}
