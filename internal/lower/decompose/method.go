package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/decompose/blocked"
	"github.com/weft/weft/internal/lower/decompose/lanes"
)

// method is one way to take each step of solving, on stacks with one batch axis. Package lanes documents the steps.
type method struct {
	join       func(g *graph.Graph, stacks ...node) node
	lu         func(g *graph.Graph, a node) (factors, order, pivots node)
	eliminate  func(g *graph.Graph, a node) (pivots, x node)
	permute    func(g *graph.Graph, x, order node, inverse bool) node
	triangular func(g *graph.Graph, t, sides node, lower, unit bool) node
	cholesky   func(g *graph.Graph, a node) node
}

var (
	inLanes  = method{lanes.Join, lanes.LU, lanes.Eliminate, lanes.Permute, lanes.SolveTriangular, lanes.Cholesky}
	inBlocks = method{joinColumns, blockedLU, blockedElimination, gatherRows, blocked.SolveTriangular, blocked.Cholesky}
)

func columns(x node) int { return x.Shape[len(x.Shape)-1] }

// isSmall reports whether a stack of square matrices is best solved in the lanes.
func isSmall(a node) bool { return columns(a) <= knob("N", 48) }

// solving calls f with the method that suits some stacks, of which the first has the square matrices. To f, their batch is one axis.
func (b builder) solving(args []node, f func(b builder, m *method, in []node) []node) (results []node) {
	batch, stacks := args[0].Shape[:len(args[0].Shape)-2], make([]node, len(args))
	for i, x := range args {
		stacks[i] = b.Reshape(x, slices.Concat(layout.Shape{batch.Size()}, x.Shape[len(batch):]))
	}
	if isSmall(stacks[0]) {
		results = b.inTiles(stacks, func(b builder, in []node) []node { return f(b, &inLanes, in) })
	} else {
		results = f(b, &inBlocks, stacks)
	}
	for i, x := range results {
		results[i] = b.Reshape(x, slices.Concat(batch, x.Shape[1:]))
	}
	return results
}

// columnRange returns n columns of each matrix of a stack, from start on.
func columnRange(g *graph.Graph, stack node, start, n int) node {
	return g.View(stack, layout.Stretch(stack.Shape, 2, start, n))
}

// joinColumns puts one or two stacks side by side.
func joinColumns(g *graph.Graph, stacks ...node) node {
	if len(stacks) == 1 {
		return stacks[0]
	}
	left, right := stacks[0], stacks[1]
	shape := layout.Shape{left.Shape[0], left.Shape[1], columns(left) + columns(right)}
	part := func(start, n int) graph.Part {
		return graph.PartOf(left.Type, shape, layout.Stretch(shape, 2, start, n))
	}
	return g.Assemble(shape, stacks, []graph.Part{part(0, columns(left)), part(columns(left), columns(right))})
}

// blockedLU returns the results of [blocked.LU] in the form of [kernel.LU]. The first pivot has the sign of the whole permutation.
func blockedLU(g *graph.Graph, a node) (factors, order, pivots node) {
	factors, order, odd := blocked.LU(g, a)
	shape := layout.Shape{a.Shape[0], a.Shape[1], 1}
	pivots = g.Reshape(g.Diagonal(factors), shape)
	isFirst := g.Map(kernel.Eq, g.Position(shape, 1), g.Const(dtype.Scalar{Type: dtype.Int32}))
	negated := g.Map(kernel.And, isFirst, g.View(odd, layout.Place(odd.Shape, shape, []int{0})))
	return factors, g.Reshape(order, shape), g.Map(kernel.Select, negated, g.Map(kernel.Neg, pivots), pivots)
}

func blockedElimination(g *graph.Graph, a node) (pivots, x node) {
	factors, _, pivots := blockedLU(g, a)
	if n := a.Shape[1]; columns(a) > n {
		x = blocked.SolveTriangular(g, columnRange(g, factors, 0, n), columnRange(g, factors, n, columns(a)-n), false, false)
	}
	return pivots, x
}

// gatherRows is [lanes.Permute] for large matrices.
func gatherRows(g *graph.Graph, x, order node, inverse bool) node {
	rows, v := g.Broadcast(g.Cast(order, dtype.Int64), x.Shape), layout.Identity(x.Shape)
	v.From[1] = layout.Source{}
	if inverse {
		return g.Scatter(nil, g.Broadcast(g.Const(dtype.Scalar{Type: x.Type}), x.Shape), x, v, []int{1}, rows)
	}
	return g.Gather(x, v, []int{1}, rows)
}
