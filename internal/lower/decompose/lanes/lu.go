package lanes

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This is Gaussian elimination with partial pivoting. Each step finds the pivot, takes its row out,
// puts the top row in that one's place, and subtracts from each row that is left:
//
//	1  4  2                     pivot row: 4  8  4
//	2  1  3   → the pivot is 4  left over: 2  1  3  less 1/2 of it  →  -3  1
//	4  8  4                                1  4  2  less 1/4 of it  →   2  1
//
// The pivot rows are the rows of U. The factors satisfy |P·A - L·U| ≤ γₙ·|L|·|U|, where γₙ is about n times the unit roundoff.

// Eliminate returns the pivots of each matrix, as kernel.LU has them. Any columns beyond the
// square are right-hand sides, which it solves for. They take part in each step, so L is never needed.
func Eliminate(g *graph.Graph, stack node) (pivots, x node) {
	b := builder{g}
	left := b.inLanes(stack)
	n, hasSides := rows(left), columns(left) > rows(left)
	upper, signed := make([]node, n), make([]node, n)
	for k := range n {
		var pivotRow node
		which := b.findPivot(b.column(left, 0))
		upper[k], pivotRow = b.storedAt(b.pickRow(left, which), columnAxis, k)
		pivot := b.column(pivotRow, 0)
		if signed[k] = b.withSign(pivot, which); k < n-1 {
			factors := b.dividedByPivot(b.withoutRow(b.column(left, 0), which), pivot)
			left = b.stored(b.minusProduct(b.withoutRow(b.from(left, columnAxis, 1), which), factors, b.from(pivotRow, columnAxis, 1)))
		}
	}
	if hasSides {
		u := b.join(rowAxis, upper...)
		x = b.asStack(b.substitute(b.span(u, columnAxis, 0, n), b.from(u, columnAxis, n), false, false))
	}
	return b.asStack(b.join(rowAxis, signed...)), x
}

// LU returns the factors, the order and the pivots of each matrix, as kernel.LU has them.
func LU(g *graph.Graph, stack node) (factors, order, pivots node) {
	b := builder{g}
	a := b.inLanes(stack)
	n := rows(a)
	// A row keeps the elements that were eliminated, and its number in one more column, so that those follow it through the swaps.
	left := b.join(columnAxis, a, b.Cast(b.positions(b.column(a, 0), rowAxis), a.Type))
	taken, signed := make([]node, n), make([]node, n)
	for k := range n {
		which := b.findPivot(b.column(left, k))
		taken[k] = b.stored(b.pickRow(left, which))
		pivot := b.column(taken[k], k)
		if signed[k] = b.withSign(pivot, which); k < n-1 {
			j := b.positions(taken[k], columnAxis)
			changes := b.apply(kernel.And, b.apply(kernel.Lt, b.number(j.Type, k), j), b.apply(kernel.Lt, j, b.number(j.Type, n)))
			multiples := b.dividedByPivot(b.withoutRow(b.column(left, k), which), pivot)
			rest := b.withoutRow(left, which)
			left = b.stored(b.where(changes, b.minusProduct(rest, multiples, taken[k]), rest))
		}
	}
	all := b.join(rowAxis, taken...)
	square := b.span(all, columnAxis, 0, n)
	below := b.apply(kernel.Lt, b.positions(square, columnAxis), b.positions(square, rowAxis))
	factors = b.where(below, b.dividedByPivot(square, b.transposed(b.diagonal(square))), square)
	return b.asStack(factors), b.asStack(b.Cast(b.Real(b.column(all, n)), dtype.Int32)), b.asStack(b.join(rowAxis, signed...))
}

// findPivot returns the first row with the greatest magnitude in a column. As in LAPACK, that of a complex number is |re| + |im|.
func (b builder) findPivot(column node) node {
	size := b.Map(kernel.Abs, b.Real(column))
	if column.Type.IsComplex() {
		size = b.Map(kernel.Add, size, b.Map(kernel.Abs, b.Imag(column)))
	}
	return b.reduce(kernel.Extremum(kernel.Max, size.Type, positionType(size)), rowAxis, size, b.positions(size, rowAxis))[1]
}

// withoutRow returns x without one row of each matrix. The top row takes that one's place.
func (b builder) withoutRow(x, which node) node {
	replaced := b.apply(kernel.Eq, b.from(b.positions(x, rowAxis), rowAxis, 1), which)
	return b.where(replaced, b.row(x, 0), b.from(x, rowAxis, 1))
}

// withSign negates a pivot that was not in the top row.
func (b builder) withSign(pivot, which node) node {
	return b.where(b.is(which, 0), pivot, b.Map(kernel.Neg, pivot))
}

// dividedByPivot divides the elements under a pivot. If that is 0 then so are they, and they stay 0.
func (b builder) dividedByPivot(x, pivot node) node {
	return b.apply(kernel.Div, x, b.where(b.is(pivot, 0), b.number(pivot.Type, 1), pivot))
}
