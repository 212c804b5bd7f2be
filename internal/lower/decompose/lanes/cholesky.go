package lanes

import (
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// Cholesky returns the lower triangular L for which L·Lᴴ = A, from the lower triangle of A. If A is not positive
// definite, some element of L's diagonal is 0 or NaN. The error is |A - L·Lᴴ| ≤ γₙ₊₁·|L|·|Lᴴ|.
//
// Each step divides the first column by the root of its top, and subtracts that column's outer product from what is left:
//
//	4  .  .     2
//	2  5  .  →  1   and   5 - 1×1     .       is left
//	6  7 22     3         7 - 3×1  22 - 3×3
func Cholesky(g *graph.Graph, stack node) node {
	b := builder{g}
	left := b.inLanes(stack)
	n := rows(left)
	finished := make([]node, n)
	for k := range n {
		column := b.column(left, 0)
		root := b.Map(kernel.Sqrt, b.Real(b.row(column, 0)))
		column = b.where(b.is(b.positions(column, rowAxis), 0), b.Cast(root, left.Type), b.dividedByReal(column, root))
		if finished[k], column = b.storedAt(column, rowAxis, k); k < n-1 {
			below := b.from(column, rowAxis, 1)
			left = b.stored(b.minusProduct(b.from(b.from(left, rowAxis, 1), columnAxis, 1), below, b.Conj(b.transposed(below))))
		}
	}
	l := b.join(columnAxis, finished...)
	return b.asStack(b.only(b.apply(kernel.Le, b.positions(l, columnAxis), b.positions(l, rowAxis)), l))
}

// dividedByReal divides each part of x.
func (b builder) dividedByReal(x, divisor node) node {
	if x.Type.IsComplex() {
		return b.Complex(b.dividedByReal(b.Real(x), divisor), b.dividedByReal(b.Imag(x), divisor))
	}
	return b.apply(kernel.Div, x, divisor)
}
