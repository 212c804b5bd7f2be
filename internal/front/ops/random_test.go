package ops

import (
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

func TestDrawsStayIn32BitLanes(t *testing.T) {
	g := new(graph.Graph)
	key := g.Input(layout.Dense(dtype.Uint32, layout.Shape{2}))
	if _, err := Normal.With(DrawAttrs{dtype.Float32, layout.Shape{1 << 15, 1<<16 - 1}}).Apply(g, []node{key}); err != nil {
		t.Fatal(err)
	}
	for _, n := range g.Nodes {
		if n.Type.Size() > 4 {
			t.Fatalf("node %d is %v", n.ID, n.Type)
		}
	}
}
