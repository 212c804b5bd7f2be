package blocked

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// No rows are swapped inside a stage. Each row instead has a rank, which is the column that it
// became the pivot of, or unranked. The product that ends the stage reads the unranked rows in
// order, so they move only as they are updated. With pivots in rows 2 and 0:
//
//	rank    1  -  0  -
//	order   2  0  1  3      the pivots, and then the rows of the next stage

const unranked = -1

const luBlock, luStage = 8, 64

// LU factors a by Gaussian elimination with partial pivoting, so that row perm[i] of a is row i of L·U. The result lu has
// U on and above its diagonal, and L, whose diagonal is ones, below. Perm is Int32, and odd tells whether it is an odd permutation.
// A column with no pivot leaves 0 on U's diagonal.
//
// To first order, the error in L·U is at most nε|L||U| (Higham, theorem 9.3).
func LU(g *graph.Graph, a *graph.Node) (lu, perm, odd *graph.Node) {
	b := builder{Graph: g}
	x := b.flatten(a)
	n := rows(x)
	var all []eliminated
	rest := x
	for _, s := range stages(n, luBlock, luStage) {
		e := b.luStage(rest, s)
		all, rest = append(all, e), e.rest
	}

	// Later stages reorder the rows of L that earlier ones have left.
	var pieces []piece
	for _, e := range slices.Backward(all) {
		width, order := e.width(), e.order
		if perm != nil {
			later := b.pick(order, rowAxis, b.add(perm, b.number(dtype.Int32, width)))
			order = b.assemble(order.Shape, piece{b.rowRange(order, 0, width), 0, 0}, piece{later, width, 0})
			pieces = append(pieces, piece{b.pick(e.lower, rowAxis, later), e.end(), e.start}, piece{e.upper, e.start, e.end()})
		}
		pieces = append(pieces, piece{e.square, e.start, e.start})
		perm = order
	}
	return b.Reshape(b.assemble(x.Shape, pieces...), a.Shape), b.unflatten(perm, a, n), b.unflatten(b.isOdd(perm), a)
}

// eliminated is what one stage makes of the rows and columns that were left.
type eliminated struct {
	stage
	lower  node // its columns of L, with the rows as they came
	square node // its part of the result on the diagonal
	upper  node // its rows of U beside that, or nil
	order  node // a column that lists its pivots' rows, and then the others
	rest   node // what it leaves, or nil
}

// luStage eliminates the first columns of a by Crout's method: each block of L's columns, and then of
// U's rows, is that of a less the product of the blocks before it.
func (b builder) luStage(a node, s stage) eliminated {
	m, width := rows(a), s.width()
	results := b.run(loop{
		steps: s.blocks, stride: s.block,
		carries: []node{
			b.zeros(a.Type, resized(a, width, m)),
			b.zeros(a.Type, resized(a, width, width)),
			b.Broadcast(b.number(dtype.Int32, unranked), resized(a, 1, m)),
		},
		slices: []node{b.split(b.Copy(b.transposed(b.columnRange(a, 0, width))), rowAxis, s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		lower, upper, rank, block := carries[0], carries[1], carries[2], slices[0] // lower and block are transposed
		if s.blocks > 1 {
			block = b.sub(block, b.MatMul(b.transposed(b.window(upper, columnAxis, start, s.block)), lower))
		}
		multipliers, square, rank, pivots := b.luBlock(block, rank, start)
		lower = b.setWindow(lower, rowAxis, start, multipliers)

		band := b.pick(b.columnRange(b.outer(a), 0, width), rowAxis, pivots)
		if s.blocks > 1 {
			band = b.sub(band, b.MatMul(b.pick(b.transposed(lower), rowAxis, pivots), upper))
		}
		band = b.substitute(b.pick(b.transposed(multipliers), rowAxis, pivots), band, true)
		// The square is computed twice. The multipliers agree with the first one's rounding.
		band = b.setWindow(band, columnAxis, start, square)
		return []node{lower, b.setWindow(upper, rowAxis, start, band), rank}
	})
	e := eliminated{stage: s, lower: b.Copy(b.transposed(results[0])), order: b.orderByRank(results[2], width)}
	pivots, others, right := b.rowRange(e.order, 0, width), b.rowRange(e.order, width, m), b.columnRange(a, width, columns(a))
	row, column := b.indices(results[1])
	e.square = b.where(b.less(column, row), b.pick(e.lower, rowAxis, pivots), results[1])
	if m > width {
		e.upper = b.solveLower(e.square, b.pick(right, rowAxis, pivots), true, width)
		e.rest = b.sub(b.pick(right, rowAxis, others), b.MatMul(b.pick(e.lower, rowAxis, others), e.upper))
	}
	return e
}

// luBlock eliminates the columns that are the rows of block, of which the first is number start in its stage. It returns
// their multipliers, also as rows, the square of U on the diagonal, the new ranks, and a column with the row of each pivot.
func (b builder) luBlock(block, rank, start node) (multipliers, square, ranked, pivots node) {
	n := rows(block)
	results := b.run(loop{
		steps:   n,
		carries: []node{b.zeros(block.Type, block.Shape), b.zeros(block.Type, resized(block, n, n)), rank},
		slices:  []node{b.split(block, rowAxis, 1)},
	}, func(b builder, j node, carries, slices []node) []node {
		lower, upper, rank := carries[0], carries[1], carries[2]
		column := b.sub(slices[0], b.MatMul(b.transposed(b.window(upper, columnAxis, j, 1)), lower))

		at, free := b.positions(columnAxis, columns(rank)), b.less(rank, b.number(dtype.Int32, 0))
		size := b.magnitude(column)
		size = b.where(free, size, b.number(size.Type, -1))
		p := b.reduceRows(kernel.Extremum(kernel.Max, size.Type, dtype.Int32), size, b.Broadcast(at, size.Shape))[1]
		pivot := b.window(column, columnAxis, p, 1)

		row := b.sub(b.window(b.transposed(b.outer(block)), rowAxis, p, 1), b.MatMul(b.window(b.transposed(lower), rowAxis, p, 1), upper))
		row = b.where(b.equal(b.positions(columnAxis, n), j), pivot, row)
		column = b.div(column, b.where(b.isZero(pivot), b.number(pivot.Type, 1), pivot))
		return []node{
			b.setWindow(lower, rowAxis, j, b.onlyWhere(free, column)),
			b.setWindow(upper, rowAxis, j, row),
			b.setWindow(rank, columnAxis, p, b.Broadcast(b.add(b.outer(start), j), p.Shape)),
			p,
		}
	})
	return results[0], results[1], results[2], b.join(results[3], rowAxis)
}

// magnitude returns |re| + |im|, by which LAPACK too compares complex numbers.
func (b builder) magnitude(x node) node {
	size := b.Map(kernel.Abs, b.Real(x))
	if x.Type.IsComplex() {
		return b.add(size, b.Map(kernel.Abs, b.Imag(x)))
	}
	return size
}

// orderByRank returns a column that lists the rows with each of some ranks, and then the unranked ones in order.
func (b builder) orderByRank(rank node, ranks int) node {
	free := b.less(rank, b.number(dtype.Int32, 0))
	count := b.Scan(kernel.Fold(kernel.Add, dtype.Int32), columnAxis, b.Cast(free, dtype.Int32))
	place := b.transposed(b.where(free, b.add(count, b.number(dtype.Int32, ranks-1)), rank))
	v := layout.Identity(place.Shape)
	v.From[rowAxis] = layout.Source{}
	from := b.Broadcast(b.positions(rowAxis, rows(place)), place.Shape)
	return b.Scatter(nil, b.Empty(dtype.Int32, place.Shape), from, v, []int{rowAxis}, b.index(place, place.Shape))
}

// isOdd reports whether a permutation, which is a column, has an odd number of pairs out of order.
func (b builder) isOdd(perm node) node {
	row, column := b.positions(rowAxis, rows(perm)), b.positions(columnAxis, rows(perm))
	inverted := b.apply(kernel.And, b.less(row, column), b.less(b.transposed(perm), perm))
	count := b.Reduce(kernel.Fold(kernel.Add, dtype.Int32), []int{rowAxis, columnAxis}, b.Cast(inverted, dtype.Int32))[0]
	return b.Cast(b.Map(kernel.And, count, b.number(dtype.Int32, 1)), dtype.Bool)
}
