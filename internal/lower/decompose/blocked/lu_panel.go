package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file eliminates the columns of one stage of LU, which are its panel.
//
// No rows are swapped inside a stage. A list of candidates has the position of each row, or the number of rows
// once that row is a pivot. The next stage takes the candidates that are left, in order. With pivots in rows 2 and 0:
//
//	candidates   4  1  4  3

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
	}
	if n == block {
		block = 1
	}
	results := b.run(loop{
		steps: n / block, stride: block, launched: true,
		carries: []node{b.zeros(panel.Type, panel.Shape), b.zeros(panel.Type, resized(panel, n, n)), candidates},
		slices:  []node{b.split(panel, block)},
	}, func(b builder, start node, carries, slices []node) []node {
		earlier := func(x node) node { return b.rowRange(x, 0, n-block) } // the last block never comes before another
		lower, upper := carries[0], carries[1]
		f := b.luPanel(b.minusProduct(slices[0], b.transposed(b.window(earlier(upper), columnAxis, start, block)), earlier(lower)), carries[2], 1)
		lower = b.setWindow(lower, rowAxis, start, f.multipliers)
		atPivots := func(x node) node { return b.pick(b.transposed(x), f.pivots) }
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
	return factored{results[0], results[1], results[2], b.join(results[3])}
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
