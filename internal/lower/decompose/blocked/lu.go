package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This is Crout's order of elimination, for stages, for blocks and for columns alike. A step subtracts all the earlier
// steps from its own columns of A, and factors those. It then does the same for the rows that became its pivots.
// So the rest of the matrix is never rewritten, and the products are deep:
//
//	columns = A[rows that are left, own columns] - L[rows that are left, :]·U[:, own columns]
//	rows    = A[pivots, later columns]           - L[pivots, :]·U[:, later columns]

const luBlock, luStage = 8, 64

// luStages cuts a small matrix into narrower stages. Less of its work then goes to multiplying zeros, and it still has few kernels.
func luStages(n int) []stage {
	if n <= 2*luStage {
		return stages(n, luBlock, luStage/2)
	}
	return stages(n, luBlock, luStage)
}

// LU factors a stack of square matrices by Gaussian elimination with partial pivoting, so that row order[i] of a is row i of L·U.
// The factors have U on and above the diagonal, and L, whose diagonal is ones, below. A column with no pivot leaves 0 on
// U's diagonal. Sides may be nil. Otherwise they take part as more columns, and forward is L⁻¹ times their rows in order.
//
// To first order, the error in L·U is at most nε|L||U| (Higham, theorem 9.3).
func LU(g *graph.Graph, a, sides *graph.Node) (factors, order, forward *graph.Node) {
	b, n := builder{Graph: g}, rows(a)
	e := elimination{builder: b, a: a, sides: sides, width: n}
	pitch := n // without sides, the factors are a result as they lie
	if sides != nil {
		e.width += columns(sides)
		pitch = paddedRow(e.width, a.Type)
	}
	e.factors, e.lower = b.Empty(a.Type, resized(a, n, pitch)), b.Empty(a.Type, resized(a, n, 0))
	e.left = b.Broadcast(b.positions(rowAxis, n), resized(a, n, 1))

	var pivots []piece
	for _, s := range luStages(n) {
		f := e.factorColumns(s)
		pivots = append(pivots, piece{e.finishRows(s, f), s.start, 0})
		if s.end() < n {
			others := b.stillCandidates(f.candidates, n-s.end())
			e.left, e.lower = b.pick(e.left, others), b.pick(e.lower, others)
		}
	}
	return b.columnRange(e.factors, 0, n), b.assemble(resized(a, n, 1), pivots...), b.columnRange(e.factors, n, e.width)
}

// elimination is the state of [LU] between stages.
type elimination struct {
	builder
	a, sides node
	width    int  // their columns together
	factors  node // the finished rows of L and U, and of the sides
	left     node // a column that lists the rows of a that are not pivots yet
	lower    node // those rows of L, so far
}

// factorColumns eliminates a stage's columns, and adds them to the rows of L that are left.
func (e *elimination) factorColumns(s stage) factored {
	panel := e.columnRange(e.a, s.start, s.end())
	e.lower = e.update(e.Empty(e.a.Type, resized(e.a, rows(e.left), s.end())), piece{node: e.lower})
	if s.start > 0 {
		panel = e.minusEarlier(e.pick(panel, e.left), e.lower, s, s.start)
	}
	panel = e.Copy(e.transposed(panel))
	f := e.luPanel(panel, e.allCandidates(panel), s.block)
	e.lower = e.update(e.lower, piece{e.transposed(f.multipliers), 0, s.start})
	return f
}

// finishRows adds the rows of a stage's pivots to the factors, and returns a column that says which rows of a those are.
func (e *elimination) finishRows(s stage, f factored) (pivots node) {
	pivots = e.Copy(e.pick(e.left, f.pivots))
	e.factors = e.update(e.factors, piece{e.pick(e.lower, f.pivots), s.start, 0})
	row, column := e.indices(f.upper)
	square := e.where(e.less(column, row), e.pick(e.columnRange(e.lower, s.start, s.end()), f.pivots), f.upper)
	e.factors = e.update(e.factors, piece{square, s.start, s.start})
	if s.end() < e.width {
		beside := e.pickBeside(pivots, s.end())
		if s.start > 0 {
			beside = e.minusEarlier(beside, e.rowRange(e.factors, s.start, s.end()), s, s.end())
		}
		beside = e.solveLower(e.submatrix(e.factors, s.start, s.start, s.width(), s.width()), beside, true)
		e.factors = e.update(e.factors, piece{beside, s.start, s.end()})
	}
	return pivots
}

// minusEarlier subtracts the stages before s from x, which starts at some column and goes with some rows of L.
func (e *elimination) minusEarlier(x, l node, s stage, column int) node {
	return e.sub(x, e.MatMul(e.columnRange(l, 0, s.start), e.submatrix(e.factors, 0, column, s.start, columns(x))))
}

// pickBeside returns some rows of a from a column on, and beside them those of any sides.
func (e *elimination) pickBeside(indices node, column int) node {
	if column == columns(e.a) {
		return e.pick(e.sides, indices)
	}
	x := e.pick(e.columnRange(e.a, column, columns(e.a)), indices)
	if e.sides == nil {
		return x
	}
	return e.concatenate(columnAxis, x, e.pick(e.sides, indices))
}

// IsOdd reports whether each permutation, which is a column, has an odd number of pairs out of order.
func IsOdd(g *graph.Graph, perm *graph.Node) *graph.Node {
	b := builder{Graph: g}
	row, column := b.positions(rowAxis, rows(perm)), b.positions(columnAxis, rows(perm))
	inverted := b.apply(kernel.And, b.less(row, column), b.less(b.transposed(perm), perm))
	count := b.Reduce(kernel.Fold(kernel.Add, dtype.Int32), []int{rowAxis, columnAxis}, b.Cast(inverted, dtype.Int32))[0]
	return b.Cast(b.Map(kernel.And, count, b.number(dtype.Int32, 1)), dtype.Bool)
}
