package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Guard gives two ways to compute a reduction whose plain form can overflow or underflow
// on the way to a result that fits, as a norm's squares do.
//
// Careful is right for all arguments. Quick is cheaper, and ends with a check that its
// numbers stayed in range. The fuser writes a kernel for each: see [kernel.Kernel.Quick].
//
// A guarded node has no derivative. Whoever adds one marks its results with a [Rule].
type Guard struct {
	Careful, Quick Recipe
}

// Recipe is a reduction with some elementwise work before and after it.
type Recipe struct {
	// Start turns the node's arguments at one point into a tuple of accumulators.
	Start   *kernel.Func
	Reducer *kernel.Reducer
	// Finish takes the merged accumulators and then the node's arguments, and returns the
	// node's results. Unless the node is a Scan, it must not use an argument that varies
	// along the reduced axes. A quick recipe also returns, last, whether the results can be trusted.
	Finish *kernel.Func
}

// appendKey needs only the careful recipe, as the quick one gives the same results.
func (guard *Guard) appendKey(key []byte) []byte {
	return guard.Careful.Finish.AppendKey(guard.Careful.Start.AppendKey(key))
}

// Guard returns the guard of a Reduce or a Scan node, or nil if it has none.
func (n *Node) Guard() *Guard {
	if a, ok := n.attrs.(*reduceAttrs); ok {
		return a.guard
	}
	return nil
}

// GuardedReduce returns the results of a guard along the ascending axes, which must cover at
// least two elements. Each argument has the shape of the first, or no axes.
func (g *Graph) GuardedReduce(guard *Guard, axes []int, args ...*Node) []*Node {
	from := args[0].Shape
	shape := from.Pick(from.Others(axes))
	tuple := g.add(Node{Kind: Reduce, Shape: shape, Args: slices.Clone(args), attrs: &reduceAttrs{guard.Careful.Reducer, axes, guard}})
	results := make([]*Node, len(guard.Careful.Finish.Results))
	for slot := range results {
		results[slot] = g.result(tuple, slot, guard.result(slot, shape).Type, shape)
	}
	return results
}

// GuardedScan is GuardedReduce for a running reduction, whose guard has one result.
func (g *Graph) GuardedScan(guard *Guard, axis int, args ...*Node) *Node {
	l := guard.result(0, args[0].Shape)
	return g.add(Node{Kind: Scan, Type: l.Type, Shape: l.Shape, Args: slices.Clone(args), attrs: &reduceAttrs{guard.Careful.Reducer, []int{axis}, guard}})
}

func (guard *Guard) result(slot int, shape layout.Shape) *layout.Layout {
	finish := guard.Careful.Finish
	return layout.Dense(finish.Body.At(finish.Results[slot]).Type, shape)
}

// checkGuarded checks the arguments of a Reduce or a Scan that has a guard.
func checkGuarded(n *Node) error {
	from := n.Args[0].Shape
	for _, in := range n.Guard().Careful.Start.Body {
		if in.Op == kernel.Param && (int(in.Imm) >= len(n.Args) || n.Args[in.Imm].Type != in.Type) {
			return require(false, "its arguments are not those that its guard takes")
		}
	}
	fits := func(arg *Node) bool { return len(arg.Shape) == 0 || slices.Equal(arg.Shape, from) }
	return require(all(n.Args, fits), "each argument should have the shape of the first, or no axes")
}
