package graph

import "github.com/weft/weft/internal/ir/layout"

// Rule says that a node is to be differentiated as a known function of some of the
// nodes that it was computed from, and not by the steps that computed it. Those may
// have kinks that the function lacks, or go through the bits of a float.
type Rule struct {
	As   Function
	Args []*Node // each has the node's type, and its shape or no axes
}

// Function is one that has a derivative of its own.
type Function uint8

// The functions.
const (
	Flat      Function = iota // its derivative is zero
	Opaque                    // it has none
	Shift                     // the argument, less something that the result does not depend on in the end
	ReLU                      // whose derivative at 0 is 0
	Sigmoid                   // whose steps have a kink at 0
	LogAddExp                 // whose steps have one where the arguments are equal
	CopySign                  // whose steps go through bits
	SortDown                  // along the last axis, with ties in reverse order
)

// String returns the name that a printed graph gives the function.
func (f Function) String() string {
	return [...]string{"flat", "opaque", "shift", "relu", "sigmoid", "logaddexp", "copysign", "sort_down"}[f]
}

// Deriving returns the Map n with a rule. It computes the same.
func (g *Graph) Deriving(n *Node, as Function, args ...*Node) *Node {
	again := *n
	again.Rule = &Rule{as, args}
	return g.add(again)
}

// Stop returns x with a derivative of zero.
func (g *Graph) Stop(x *Node) *Node {
	if !x.Type.IsFloat() {
		return x
	}
	return g.add(Node{Kind: View, Type: x.Type, Shape: x.Shape, Args: []*Node{x}, attrs: viewAttrs{layout.Identity(x.Shape)}, Rule: &Rule{As: Flat}})
}
