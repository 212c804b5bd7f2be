// Package plantest gives tests the kernels of a graph that they have built by hand.
//
// It may import lower and ir.
package plantest

import (
	"context"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/lower/target"
)

// Of returns the plan for some outputs, on a target that lacks nothing. It panics if there is none.
func Of(g *graph.Graph, outputs []*graph.Node) *fuse.Plan {
	compiled, err := pipeline.Compile(context.Background(), pipeline.Function{Body: graph.Body{Graph: g, Outputs: outputs}}, target.Complete())
	if err != nil {
		panic(err)
	}
	return compiled.Plan
}
