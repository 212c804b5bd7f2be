package vmap

import (
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

func TestEveryKindHasARule(t *testing.T) {
	for kind := range graph.Kinds {
		if rules[kind] == nil {
			t.Errorf("there is no rule for batching a node of kind %v", kind)
		}
	}
}

// The function is x·exp(w) or exp(w)·x, for a shared w.
func TestASharedOperandIsComputedOnceForOneProduct(t *testing.T) {
	square, stack := layout.Dense(dtype.Float32, layout.Shape{3, 3}), layout.Dense(dtype.Float32, layout.Shape{8, 3, 3})
	for side := range 2 {
		body := graph.Body{Graph: new(graph.Graph)}
		operands := []node{body.Input(square), body.Map(kernel.Exp, body.Input(square))}
		body.Outputs = []node{body.MatMul(operands[side], operands[1-side])}

		g := new(graph.Graph)
		out, err := Call(g, body, 8, []Value{{g.Input(stack), true}, {g.Input(square), false}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		all := graph.Body{Graph: g, Outputs: nodesOf(out)}
		product := g.Nodes[slices.IndexFunc(g.Nodes, func(n node) bool { return n.Kind == graph.Contract })]
		if shared := product.Args[1-side]; product.Contraction().Batch != 0 || shared.Op() != kernel.Exp || len(shared.Shape) != 2 {
			t.Errorf("got\n%v", all)
		}
	}
}
