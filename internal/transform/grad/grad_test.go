package grad

import (
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/graph"
)

// The gradients' values are tested from outside, in internal/checks.
func TestEveryKindHasARule(t *testing.T) {
	needNone := []graph.Kind{graph.Input, graph.Param, graph.Const, graph.Iota, graph.Empty, graph.Result}
	for kind := range graph.Kinds {
		if (rules[kind] == nil) != slices.Contains(needNone, kind) {
			t.Errorf("%v has the wrong entry", kind)
		}
	}
}
