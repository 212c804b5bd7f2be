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

// LU factors square matrices by Gaussian elimination with partial pivoting, so that row perm[i] of a is row i of L·U. The result
// lu has U on and above its diagonal, and L, whose diagonal is ones, below. Perm is Int32, and odd tells whether it is an odd
// permutation. A column with no pivot leaves 0 on U's diagonal. Any columns B beyond the square take part too, and become L⁻¹·P·B.
//
// To first order, the error in L·U is at most nε|L||U| (Higham, theorem 9.3).
func LU(g *graph.Graph, a *graph.Node) (lu, perm, odd *graph.Node) {
	b := builder{Graph: g}
	x := b.flatten(a)
	var all []eliminated
	rest := x
	for _, s := range stages(rows(x), luBlock, luStage) {
		e := b.luStage(rest, s)
		all, rest = append(all, e), e.rest
	}

	// Later stages reorder the rows of L that earlier ones have left.
	var pieces []piece
	for _, e := range slices.Backward(all) {
		order := e.order
		if perm != nil {
			later := b.pick(order, rowAxis, b.add(perm, b.number(dtype.Int32, e.width())))
			order = b.concatenate(rowAxis, b.rowRange(order, 0, e.width()), later)
			pieces = append(pieces, piece{b.pick(e.lower, rowAxis, later), e.end(), e.start})
		}
		if e.upper != nil {
			pieces = append(pieces, piece{e.upper, e.start, e.end()})
		}
		pieces, perm = append(pieces, piece{e.square, e.start, e.start}), order
	}
	return b.Reshape(b.assemble(x.Shape, pieces...), a.Shape), b.unflatten(perm, a, rows(x)), b.unflatten(b.isOdd(perm), a)
}

// eliminated is what one stage makes of the rows and columns that were left.
type eliminated struct {
	stage
	order  node // a column that lists its pivots' rows, and then the others
	lower  node // its columns of L, with the rows as they came
	square node // its part of the result on the diagonal
	upper  node // its rows of U beside that, or nil
	rest   node // what it leaves, or nil
}

// luStage eliminates the first columns of a.
func (b builder) luStage(a node, s stage) eliminated {
	m, width := rows(a), s.width()
	rank := b.Broadcast(b.number(dtype.Int32, unranked), resized(a, 1, m))
	f := b.luPanel(b.transposed(b.columnRange(a, 0, width)), rank, b.number(dtype.Int32, 0), s.block)

	e := eliminated{stage: s, order: b.orderByRank(f.rank, width), lower: b.Copy(b.transposed(f.multipliers))}
	pivots, others := b.rowRange(e.order, 0, width), b.rowRange(e.order, width, m)
	row, column := b.indices(f.upper)
	e.square = b.where(b.less(column, row), b.pick(e.lower, rowAxis, pivots), f.upper)
	if columns(a) == width {
		return e
	}
	right := b.columnRange(a, width, columns(a))
	if e.upper = b.solveLower(e.square, b.pick(right, rowAxis, pivots), true); m > width {
		e.rest = b.sub(b.pick(right, rowAxis, others), b.MatMul(b.pick(e.lower, rowAxis, others), e.upper))
	}
	return e
}

// factored is some columns after their elimination.
type factored struct {
	multipliers node // a row for each column: 1 at its pivot, and 0 at earlier pivots
	upper       node // the square that has U on and above its diagonal
	rank        node // a row, with the new pivots ranked
	pivots      node // a column with the row of each pivot
}

// luPanel eliminates the columns that are the rows of a panel, of which the first takes some rank. Each step
// eliminates a block of them, which it does by calling luPanel for single columns. It takes that block out
// of the other columns, and moves those up, so that the next step has the same code.
func (b builder) luPanel(panel, rank, first node, block int) factored {
	n := rows(panel)
	if n == 1 {
		return b.luColumn(panel, rank, first)
	} else if n == block {
		block = 1
	}
	results := b.run(loop{steps: n / block, stride: block, carries: []node{panel, rank}}, func(b builder, start node, carries, _ []node) []node {
		own, rest := b.rowRange(carries[0], 0, block), b.rowRange(carries[0], block, n)
		f := b.luPanel(own, carries[1], b.add(b.outer(first), start), 1)
		band := b.pick(b.transposed(carries[0]), rowAxis, f.pivots) // which becomes the block's rows of U
		if beside := b.columnRange(band, block, n); block == 1 {
			rest = b.subProduct(rest, b.transposed(beside), f.multipliers)
		} else {
			beside = b.substitute(b.pick(b.transposed(f.multipliers), rowAxis, f.pivots), beside, true)
			rest, band = b.sub(rest, b.MatMul(b.transposed(beside), f.multipliers)), b.concatenate(columnAxis, f.upper, beside)
		}
		return []node{b.concatenate(rowAxis, rest, b.zeros(own.Type, own.Shape)), f.rank, f.multipliers, band, f.pivots}
	})
	return factored{b.join(results[2], rowAxis), b.unshifted(results[3]), results[1], b.join(results[4], rowAxis)}
}

// luColumn is luPanel for one column. Its pivot is the largest element in an unranked row, or a NaN.
func (b builder) luColumn(column, rank, next node) factored {
	at, free, size := b.positions(columnAxis, columns(rank)), b.isUnranked(rank), b.magnitude(column)
	size = b.where(free, size, b.number(size.Type, -1))
	p := b.Copy(b.reduceRows(kernel.Extremum(kernel.Max, size.Type, dtype.Int32), size, b.Broadcast(at, size.Shape))[1])
	pivot := b.window(column, columnAxis, p, 1)
	multipliers := b.onlyWhere(free, b.div(column, b.where(b.isZero(pivot), b.number(pivot.Type, 1), pivot)))
	return factored{multipliers, pivot, b.where(b.equal(at, p), next, rank), p}
}

func (b builder) isUnranked(rank node) node { return b.equal(rank, b.number(dtype.Int32, unranked)) }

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
	free := b.isUnranked(rank)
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
