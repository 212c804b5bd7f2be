package graph

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

type branchAttrs struct {
	sides []Body // for true, and then for false
	id    int
	size  int // see [Body.countNodes]
}

func (a *branchAttrs) appendKey(key []byte) []byte { return appendInts(key, a.id) }
func (*branchAttrs) String() string                { return "of two sides" }

// Branch returns the outputs of then on args if pred holds, and else those of otherwise. Only that
// body runs. Pred is a Bool with no axes. The bodies have no parameters, and their outputs are alike.
func (g *Graph) Branch(pred *Node, then, otherwise Body, args ...*Node) []*Node {
	attrs := &branchAttrs{[]Body{then, otherwise}, int(lastID.Add(1)), then.countNodes() + otherwise.countNodes()}
	return g.results(g.add(Node{Kind: Branch, Args: slices.Concat([]*Node{pred}, args), attrs: attrs}), len(then.Outputs))
}

func branchResult(n *Node, slot int) *layout.Layout { return n.Bodies()[0].Outputs[slot].Output(0) }

func checkBranch(n *Node) error {
	err, first := is(n.Args[0], dtype.Bool, nil), n.Bodies()[0]
	for _, side := range n.Bodies() {
		err = cmp.Or(err, checkNested(side), arity(n, 1+len(side.Inputs)), require(len(side.Outputs) == len(first.Outputs), "its sides have different numbers of outputs"))
		for i := 0; i < len(side.Inputs) && err == nil; i++ {
			err = is(n.Args[1+i], side.Inputs[i].Type, side.Inputs[i].Shape)
		}
		for i := 0; i < len(side.Outputs) && err == nil; i++ {
			err = is(side.Outputs[i], first.Outputs[i].Type, first.Outputs[i].Shape)
		}
	}
	return err
}
