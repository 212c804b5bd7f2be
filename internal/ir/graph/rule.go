package graph

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Rule says that a node is to be differentiated as a known function of some of the
// nodes before it, and not by the steps that computed it. Those may
// have kinks that the function lacks, lose digits, or go through the bits of a float.
type Rule struct {
	As   Function
	Args []*Node // for an elementwise function, each has the node's shape or no axes
	Axes []int   // those of Args[0] that a function of rows works along
}

// in returns the rule for the copy of its node in another graph.
func (r *Rule) in(copies Inlined) *Rule { return &Rule{r.As, copies.Of(r.Args), r.Axes} }

// Function is one that has a derivative of its own.
type Function uint8

// The functions.
const (
	Flat         Function = iota // its derivative is zero
	Opaque                       // it has none
	Same                         // the argument, computed in another way
	Chosen                       // the argument, which was chosen by comparing values, so that a NaN has no slope
	ReLU                         // whose derivative at 0 is 0
	Sigmoid                      // whose steps have a kink at 0
	SigmoidSlope                 // the derivative of that, whose steps have one too
	Gated                        // Args[0] × sigmoid(Args[1]); Args[2] is Args[0], clamped where the sigmoid is flat
	Multiply                     // the product of two factors, of which a 0 outweighs an infinity
	LogAddExp                    // whose steps have a kink where the arguments are equal
	CopySign                     // whose steps go through bits
	SortDown                     // along the last axis, with ties in reverse order

	// The rest are functions of the rows of Args[0].

	Sloped     // a reduction whose derivative by each element is Args[1], times its row's Args[2]
	Product    // Args[1] is its derivative by each element
	Softmax    // Args[1] is each row's maximum, and Args[2] is exp(Args[0] - Args[1])
	LogSumExp  // with the same arguments
	LogSoftmax // with one more: the sum of all those exponentials but the greatest

	// These are functions of the matrices of Args[0]. The other arguments are the factors, the order and the pivots from kernel.LU.

	Determinant
	LogDeterminant  // the logarithm of its magnitude
	DeterminantSign // which has a slope if it is complex

	PseudoInverse // of the matrices of its one argument, at a constant rank
)

// IsOfRows reports whether f is a function of rows, and not of each element.
func (f Function) IsOfRows() bool { return f >= Sloped }

// String returns the name that a printed graph gives the function.
func (f Function) String() string {
	return [...]string{
		"flat", "opaque", "same", "chosen", "relu", "sigmoid", "sigmoid_slope", "gated", "multiply", "logaddexp", "copysign", "sort_down",
		"sloped", "product", "softmax", "logsumexp", "log_softmax",
		"determinant", "log_determinant", "determinant_sign", "pseudo_inverse",
	}[f]
}

// Deriving returns the Map n with a rule. It computes the same.
func (g *Graph) Deriving(n *Node, as Function, args ...*Node) *Node {
	return g.DerivingAlong(n, as, nil, args...)
}

// DerivingAlong is Deriving for a function of the rows along some axes.
func (g *Graph) DerivingAlong(n *Node, as Function, axes []int, args ...*Node) *Node {
	again := *n
	again.Rule = &Rule{as, args, axes}
	return g.add(again)
}

// Marked is Deriving for a node of any kind. It returns a view of all of x, which
// holds the rule and is dropped when the graph is compiled.
func (g *Graph) Marked(x *Node, rule Rule) *Node {
	if !dtype.IsInexact(x.Type) {
		return x
	}
	return g.add(Node{Kind: View, Type: x.Type, Shape: x.Shape, Args: []*Node{x}, attrs: viewAttrs{layout.Identity(x.Shape)}, Rule: &rule})
}

// Stop returns x with a derivative of zero.
func (g *Graph) Stop(x *Node) *Node { return g.Marked(x, Rule{As: Flat}) }
