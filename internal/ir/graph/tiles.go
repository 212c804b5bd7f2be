package graph

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Tiles is the routine that cuts its arguments into tiles along their first axis, calls a body on each, and joins the
// results along theirs. Only the compiler makes one, for a target that has kernel.Tiling, which package tile turns it into.
type Tiles struct {
	// Bodies has the function of a whole tile, and then that of a shorter last one, if there is any.
	// They must come to plain kernels: no loops, routines or checks.
	Bodies []Body
	id     int64
}

// NewTiles returns the routine with some bodies.
func NewTiles(bodies []Body) *Tiles { return &Tiles{bodies, lastID.Add(1)} }

// Extent returns the length of a whole tile.
func (t *Tiles) Extent() int { return t.Bodies[0].Inputs[0].Shape[0] }

// Name implements kernel.Routine. It is that of the routine which this one becomes, and which a target must have.
func (*Tiles) Name() string { return new(kernel.Tiling).Name() }

// String implements kernel.Routine.
func (t *Tiles) String() string { return fmt.Sprintf("tiles(extent=%d, body=%d)", t.Extent(), t.id) }

// CoreAxes implements kernel.Routine. No pass that would ask comes after this routine is made.
func (*Tiles) CoreAxes() int { return 0 }

// Results implements kernel.Routine.
func (t *Tiles) Results(args []*layout.Layout) (results []*layout.Layout) {
	for _, x := range t.Bodies[0].Outputs {
		results = append(results, layout.Dense(x.Type, slices.Concat(args[0].Shape[:1], x.Shape[1:])))
	}
	return results
}
