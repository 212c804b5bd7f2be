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
	prepare    func(g *graph.Graph, stack node) node // for a stack that is read more than once
	lu         func(g *graph.Graph, a node) (factors, order, pivots node)
	eliminate  func(g *graph.Graph, in []node) eliminated
	permute    func(g *graph.Graph, x, order node, inverse bool) node
	triangular func(g *graph.Graph, t, sides node, lower, unit bool) node
	cholesky   func(g *graph.Graph, a node) node
}

var (
	inLanes  = method{transposeForLanes, lanes.LU, eliminateInLanes, lanes.Permute, lanes.SolveTriangular, lanes.Cholesky}
	inBlocks = method{asItIs, blockedLU, eliminateInBlocks, gatherRows, blocked.SolveTriangular, blocked.Cholesky}
)

// eliminated is what a method makes of the arguments of an [elimination].
type eliminated struct {
	a        node // the matrices, where they are quickest to read again
	diagonal node // the pivots with any signs, which may save finding those
	pivots   node
	x        node // nil if there are no right-hand sides
}

func transposeForLanes(g *graph.Graph, stack node) node { return lanes.Join(g, stack) }
func asItIs(_ *graph.Graph, stack node) node            { return stack }

func columns(x node) int { return x.Shape[len(x.Shape)-1] }

const (
	// The lanes take matrices of up to these sizes. Pivoting is what slows the blocks most, so LU stays in the lanes for longer.
	maxPivotedInLanes, maxInLanes = 48, 24

	// Each step in the lanes rewrites all the right-hand sides, so those of a matrix may have only so many elements.
	maxSidesInLanes = 512
)

// fitsLanes reports whether square matrices of up to some size, and then any right-hand sides, are best solved in the lanes.
func fitsLanes(stacks []node, size int) bool {
	sides := stacks[len(stacks)-1]
	return columns(stacks[0]) <= size && (len(stacks) == 1 || sides.Shape[1:].Size() <= maxSidesInLanes)
}

// solving calls f with the method that suits some stacks, of which the first has the square matrices. To f, their batch is one axis.
func (b builder) solving(args []node, maxSize int, f func(b builder, m *method, in []node) []node) []node {
	return b.withOneBatchAxis(args, func(b builder, stacks []node) []node {
		if fitsLanes(stacks, maxSize) {
			return b.inTiles(stacks, func(b builder, in []node) []node { return f(b, &inLanes, in) })
		}
		return b.inChunks(stacks, func(b builder, in []node) []node { return f(b, &inBlocks, in) })
	})
}

// withOneBatchAxis calls f on some stacks with their batch joined into one axis, and gives its results the batch back.
func (b builder) withOneBatchAxis(args []node, f stackFunction) []node {
	batch, stacks := args[0].Shape[:len(args[0].Shape)-2], make([]node, len(args))
	for i, x := range args {
		stacks[i] = b.Reshape(x, slices.Concat(layout.Shape{batch.Size()}, x.Shape[len(batch):]))
	}
	results := f(b, stacks)
	for i, x := range results {
		results[i] = b.Reshape(x, slices.Concat(batch, x.Shape[1:]))
	}
	return results
}

// blockedLU returns the results of [blocked.LU] in the form of [kernel.LU].
func blockedLU(g *graph.Graph, a node) (factors, order, pivots node) {
	factors, order, _ = blocked.LU(g, a, nil)
	return factors, order, signedPivots(g, factors, order)
}

// signedPivots returns U's diagonal as a column, of which the first element has the sign of the whole permutation.
func signedPivots(g *graph.Graph, factors, order node) node {
	pivots, odd := g.Reshape(g.Diagonal(factors), order.Shape), blocked.IsOdd(g, order)
	isFirst := g.Map(kernel.Eq, g.Position(order.Shape, 1), g.Const(dtype.Scalar{Type: dtype.Int32}))
	negated := g.Map(kernel.And, isFirst, g.View(odd, layout.Place(odd.Shape, order.Shape, []int{0})))
	return g.Map(kernel.Select, negated, g.Map(kernel.Neg, pivots), pivots)
}

func eliminateInBlocks(g *graph.Graph, in []node) eliminated {
	var sides, x node
	if len(in) > 1 {
		sides = in[1]
	}
	factors, order, forward := blocked.LU(g, in[0], sides)
	if sides != nil {
		x = blocked.SolveTriangular(g, factors, forward, false, false)
	}
	return eliminated{in[0], g.Reshape(g.Diagonal(factors), order.Shape), signedPivots(g, factors, order), x}
}

func eliminateInLanes(g *graph.Graph, in []node) eliminated {
	both := lanes.Join(g, in...)
	pivots, x := lanes.Eliminate(g, both)
	return eliminated{g.View(both, layout.Stretch(both.Shape, 2, 0, columns(in[0]))), pivots, pivots, x}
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
