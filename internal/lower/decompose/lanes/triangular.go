package lanes

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// SolveTriangular solves T·X = B by substitution. It reads one triangle of T, and not the diagonal if that is a unit one.
// Each step finishes one row of X, and subtracts its multiples from the rows that are left.
// Each column of X is the exact solution for some T + E with |E| ≤ γₙ·|T|.
func SolveTriangular(g *graph.Graph, t, sides node, lower, unit bool) node {
	b := builder{g}
	return b.asStack(b.substitute(b.inLanes(t), b.inLanes(sides), lower, unit))
}

func (b builder) substitute(t, sides node, lower, unit bool) node {
	n, left := rows(t), sides
	solved := make([]node, n)
	for step := range n {
		k, first, end := step, step+1, n // the row to finish, and those that are left after it
		top, rest := 0, 1                // where they are in left
		if !lower {
			k, first, end = n-1-step, 0, n-1-step
			top, rest = k, 0
		}
		column := b.column(t, k)
		if solved[k] = b.row(left, top); !unit {
			solved[k] = b.apply(kernel.Div, solved[k], b.row(column, k))
		}
		if first < end {
			left = b.stored(b.minusProduct(b.span(left, rowAxis, rest, rest+end-first), solved[k], b.span(column, rowAxis, first, end)))
		}
	}
	return b.join(rowAxis, solved...)
}

// Permute returns the rows of x in some order: row i of the result is row order[i] of x. If inverse is set, it is the other way round.
func Permute(g *graph.Graph, x, order node, inverse bool) node {
	b := builder{g}
	x, order = b.inLanes(x), b.inLanes(order)
	// The terms have the rows of x along a new first axis, and each row of the result sums them with all but one set to 0.
	shape := slices.Concat(layout.Shape{rows(x)}, x.Shape)
	ofTerm := func(x node) node { return b.View(x, layout.Place(x.Shape, shape, []int{0, 2, 3})) }
	ofResult := func(x node) node { return b.Broadcast(x, shape) }
	order, positions := b.Cast(order, positionType(x)), b.positions(x, rowAxis)
	matches := b.Map(kernel.Eq, ofResult(order), ofTerm(positions))
	if inverse {
		matches = b.Map(kernel.Eq, ofTerm(order), ofResult(positions))
	}
	return b.asStack(b.stored(b.Reduce(kernel.Fold(kernel.Add, x.Type), []int{0}, b.only(matches, ofTerm(x)))[0]))
}
