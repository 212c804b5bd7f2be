package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// This is Crout's order of elimination, for stages, for blocks and for columns alike. A step subtracts all the earlier
// steps from its own columns of A, and factors those. It then does the same for the rows that became its pivots.
// So the rest of the matrix is never rewritten, and the products are deep:
//
//	columns = A[rows that are left, own columns] - L[rows that are left, :]·U[:, own columns]
//	rows    = A[pivots, later columns]           - L[pivots, :]·U[:, later columns]
//
// No rows are swapped inside a stage. A list of candidates has the position of each row, or the number of rows
// once that row is a pivot. The next stage takes the candidates that are left, in order. With pivots in rows 2 and 0:
//
//	candidates   4  1  4  3

const luBlock, luStage = 8, 64

// LU factors a stack of square matrices by Gaussian elimination with partial pivoting, so that row order[i] of a is row i of L·U.
// The factors have U on and above the diagonal, and L, whose diagonal is ones, below. A column with no pivot leaves 0 on
// U's diagonal. Sides may be nil. Otherwise they take part as more columns, and forward is L⁻¹ times their rows in order.
//
// To first order, the error in L·U is at most nε|L||U| (Higham, theorem 9.3).
func LU(g *graph.Graph, a, sides *graph.Node) (factors, order, forward *graph.Node) {
	b, n := builder{Graph: g}, rows(a)
	width, pitch := n, n
	if sides != nil {
		width += columns(sides)
		pitch = paddedRow(width, a.Type)
	}
	factors = b.Empty(a.Type, resized(a, n, pitch))
	left := b.Broadcast(b.positions(rowAxis, n), resized(a, n, 1)) // the rows of a that are not pivots yet
	lower := b.Empty(a.Type, resized(a, n, 0))                     // those rows of L
	var pivotRows []piece
	for _, s := range stages(n, luBlock, luStage) {
		panel := b.columnRange(a, s.start, s.end())
		lower = b.update(b.Empty(a.Type, resized(a, rows(left), s.end())), piece{node: lower})
		if s.start > 0 {
			panel = b.minusEarlier(b.pick(panel, rowAxis, left), lower, factors, s.start, s.start)
		}
		panel = b.Copy(b.transposed(panel))
		f := b.luPanel(panel, b.allCandidates(panel), s.block)
		lower = b.update(lower, piece{b.transposed(f.multipliers), 0, s.start})

		pivots := b.Copy(b.pick(left, rowAxis, f.pivots))
		pivotRows = append(pivotRows, piece{pivots, s.start, 0})
		factors = b.update(factors, piece{b.pick(lower, rowAxis, f.pivots), s.start, 0})
		row, column := b.indices(f.upper)
		square := b.where(b.less(column, row), b.pick(b.columnRange(lower, s.start, s.end()), rowAxis, f.pivots), f.upper)
		factors = b.update(factors, piece{square, s.start, s.start})
		if s.end() < width {
			beside := b.pickBeside(a, sides, pivots, s.end())
			if s.start > 0 {
				beside = b.minusEarlier(beside, b.rowRange(factors, s.start, s.end()), factors, s.start, s.end())
			}
			beside = b.solveLower(b.submatrix(factors, s.start, s.start, s.width(), s.width()), beside, true)
			factors = b.update(factors, piece{beside, s.start, s.end()})
		}
		if s.end() < n {
			others := b.stillCandidates(f.candidates, n-s.end())
			left, lower = b.pick(left, rowAxis, others), b.pick(lower, rowAxis, others)
		}
	}
	return b.columnRange(factors, 0, n), b.assemble(resized(a, n, 1), pivotRows...), b.columnRange(factors, n, width)
}

// paddedRow returns the length of an odd number of cache lines that hold some elements. A column of such rows spreads over the cache's sets.
func paddedRow(elements int, t dtype.DType) int {
	const cacheLine = 64
	line := cacheLine / t.Size()
	return (intmath.CeilDiv(elements, line) | 1) * line
}

// minusEarlier returns x less the product of the first columns of l and the first rows of u, from some column of that on.
func (b builder) minusEarlier(x, l, u node, depth, column int) node {
	return b.sub(x, b.MatMul(b.columnRange(l, 0, depth), b.submatrix(u, 0, column, depth, columns(x))))
}

// pickBeside returns some rows of a from a column on, and then those of sides unless that is nil.
func (b builder) pickBeside(a, sides, indices node, column int) node {
	if column == columns(a) {
		return b.pick(sides, rowAxis, indices)
	}
	x := b.pick(b.columnRange(a, column, columns(a)), rowAxis, indices)
	if sides == nil {
		return x
	}
	return b.concatenate(columnAxis, x, b.pick(sides, rowAxis, indices))
}

// factored is some columns after their elimination.
type factored struct {
	multipliers node // a row for each column: 1 at its pivot, and 0 at earlier pivots
	upper       node // the square that has U on and above its diagonal
	candidates  node // a row, without the new pivots
	pivots      node // a column with the row of each pivot
}

// luPanel eliminates the columns that are the rows of a panel. Each step takes a block of them, which it eliminates by calling luPanel for single columns.
func (b builder) luPanel(panel, candidates node, block int) factored {
	n := rows(panel)
	if n == 1 {
		return b.luColumn(panel, candidates)
	} else if n == block {
		block = 1
	}
	results := b.run(loop{
		steps: n / block, stride: block, launched: true,
		carries: []node{b.zeros(panel.Type, panel.Shape), b.zeros(panel.Type, resized(panel, n, n)), candidates},
		slices:  []node{b.split(panel, rowAxis, block)},
	}, func(b builder, start node, carries, slices []node) []node {
		earlier := func(x node) node { return b.rowRange(x, 0, n-block) } // the last block never comes before another
		lower, upper := carries[0], carries[1]
		f := b.luPanel(b.minusProduct(slices[0], b.transposed(b.window(earlier(upper), columnAxis, start, block)), earlier(lower)), carries[2], 1)
		lower = b.setWindow(lower, rowAxis, start, f.multipliers)
		atPivots := func(x node) node { return b.pick(b.transposed(x), rowAxis, f.pivots) }
		band := b.minusProduct(atPivots(b.outer(panel)), atPivots(earlier(lower)), earlier(upper))
		if block == 1 { // one kernel rewrites so small a square
			row, column := b.indices(upper)
			upper = b.where(b.equal(row, start), b.where(b.equal(column, start), f.upper, band), upper)
		} else {
			band = b.setWindow(b.substitute(atPivots(f.multipliers), band, true), columnAxis, start, f.upper)
			upper = b.setWindow(upper, rowAxis, start, band)
		}
		return []node{lower, upper, f.candidates, f.pivots}
	})
	return factored{results[0], results[1], results[2], b.join(results[3], rowAxis)}
}

// luColumn is luPanel for one column. Its pivot is the first of the largest candidates, or
// if one is NaN then the first of all. Two plain reductions find that sooner than one of pairs.
func (b builder) luColumn(column, candidates node) factored {
	taken := b.number(candidates.Type, columns(candidates))
	column = b.Copy(b.onlyWhere(b.less(candidates, taken), column))
	size := b.magnitude(column)
	isSmaller := b.less(size, b.reduceRows(kernel.Fold(kernel.Max, size.Type), size)[0])
	p := b.Copy(b.reduceRows(kernel.Fold(kernel.Min, taken.Type), b.where(isSmaller, taken, candidates))[0])
	pivot := b.window(column, columnAxis, p, 1)
	multipliers := b.div(column, b.where(b.isZero(pivot), b.number(pivot.Type, 1), pivot))
	return factored{multipliers, pivot, b.where(b.equal(candidates, p), taken, candidates), p}
}

// allCandidates returns the candidates for a panel. They are as wide as its parts, which keeps a kernel's lanes at one width.
func (b builder) allCandidates(panel node) node {
	positions := b.Cast(b.positions(columnAxis, columns(panel)), dtype.Signed(dtype.RealOf(panel.Type).Size()))
	return b.Broadcast(positions, resized(panel, 1, columns(panel)))
}

// magnitude returns |re| + |im|, by which LAPACK too compares complex numbers.
func (b builder) magnitude(x node) node {
	size := b.Map(kernel.Abs, b.Real(x))
	if x.Type.IsComplex() {
		return b.add(size, b.Map(kernel.Abs, b.Imag(x)))
	}
	return size
}

// stillCandidates returns a column that lists the n candidates that are left. Each goes to its number among those, and the others to a spare place.
func (b builder) stillCandidates(candidates node, n int) node {
	isLeft := b.less(candidates, b.number(candidates.Type, columns(candidates)))
	count := b.Scan(kernel.Fold(kernel.Add, candidates.Type), columnAxis, b.Cast(isLeft, candidates.Type))
	place := b.transposed(b.onlyWhere(isLeft, count))
	v := layout.Identity(place.Shape)
	v.From[rowAxis] = layout.Source{}
	list := b.Scatter(nil, b.Empty(candidates.Type, resized(place, 1+n, 1)), b.transposed(candidates), v, []int{rowAxis}, b.index(place, place.Shape))
	return b.rowRange(list, 1, 1+n)
}

// IsOdd reports whether each permutation, which is a column, has an odd number of pairs out of order.
func IsOdd(g *graph.Graph, perm *graph.Node) *graph.Node {
	b := builder{Graph: g}
	row, column := b.positions(rowAxis, rows(perm)), b.positions(columnAxis, rows(perm))
	inverted := b.apply(kernel.And, b.less(row, column), b.less(b.transposed(perm), perm))
	count := b.Reduce(kernel.Fold(kernel.Add, dtype.Int32), []int{rowAxis, columnAxis}, b.Cast(inverted, dtype.Int32))[0]
	return b.Cast(b.Map(kernel.And, count, b.number(dtype.Int32, 1)), dtype.Bool)
}
