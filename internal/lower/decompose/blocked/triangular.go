package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

var solveBlock, solveStage = 8, 64

// SolveTriangular returns the x for which t·x = rhs. It reads only the lower or the upper triangle of t, and takes
// the diagonal to be ones if unit is set. The shapes are (…, n, n) and (…, n, r), with the same leading axes.
//
// This is substitution, so each column has (t + Δ)·x = rhs with |Δ| ≤ nε|t| to first order
// (Higham, Accuracy and Stability of Numerical Algorithms, theorem 8.5).
func SolveTriangular(g *graph.Graph, t, rhs *graph.Node, lower, unit bool) *graph.Node {
	b := builder{Graph: g}
	x := b.flatten(rhs)
	if lower {
		x = b.solveLower(b.flatten(t), x, unit)
	} else { // reversing the rows and the columns makes the triangle a lower one
		x = b.flipped(b.solveLower(b.flipped(b.flatten(t), rowAxis, columnAxis), b.flipped(x, rowAxis), unit), rowAxis)
	}
	return b.Reshape(x, rhs.Shape)
}

// solveLower is SolveTriangular for a lower triangle.
func (b builder) solveLower(l, rhs node, unit bool) node {
	x := b.Empty(rhs.Type, rhs.Shape)
	block := solveBlock
	if columns(rhs) == 1 {
		block = solveStage
	}
	for _, s := range stages(rows(l), block, solveStage) {
		rest := b.rowRange(rhs, s.start, s.end())
		if s.start > 0 {
			rest = b.sub(rest, b.MatMul(b.submatrix(l, s.start, 0, s.width(), s.start), b.rowRange(x, 0, s.start)))
		}
		x = b.update(x, piece{b.solveStage(b.submatrix(l, s.start, s.start, s.width(), s.width()), rest, s, unit), s.start, 0})
	}
	return x
}

// solveStage is solveLower for the square of one stage.
func (b builder) solveStage(l, rhs node, s stage, unit bool) node {
	if s.blocks == 1 {
		return b.substitute(l, rhs, unit)
	}
	return b.run(loop{
		steps: s.blocks, stride: s.block,
		carries: []node{b.zeros(rhs.Type, rhs.Shape)},
		slices:  []node{b.split(l, rowAxis, s.block), b.split(rhs, rowAxis, s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		x, l, rhs := carries[0], slices[0], slices[1]
		earlier := columns(l) - s.block
		before := b.onlyWhere(b.less(b.positions(columnAxis, earlier), start), b.columnRange(l, 0, earlier)) // the other triangle may hold NaNs
		solved := b.substitute(b.window(l, columnAxis, start, s.block), b.sub(rhs, b.MatMul(before, b.rowRange(x, 0, earlier))), unit)
		return []node{b.setWindow(x, rowAxis, start, solved)}
	})[0]
}

// skewed returns a square whose element (j, i) is l[j+i, j], or 0 if there is no such row.
func (b builder) skewed(l node) node {
	n := rows(l)
	padded := b.concatenate(rowAxis, l, b.zeros(l.Type, resized(l, n-1, n)))
	v := layout.Identity(l.Shape)
	v.From[rowAxis] = layout.Source{Axis: rowAxis, Step: 1, Tap: columnAxis, Dilation: 1}
	v.From[columnAxis].Axis = rowAxis
	return b.Window(padded, v, dtype.Scalar{Type: l.Type})
}

// substitute is solveLower for a small triangle.
//
// Each step finishes the first row that is left, takes it out of the others, and moves those up. So all steps
// have the same code, and the loop runs inside one kernel with the right-hand sides in its lanes:
//
//	step 0   (b0, b1, b2)                 x0 = b0 / d0
//	step 1   (b1 - l10 x0, b2 - l20 x0)   x1 = (b1 - l10 x0) / d1
func (b builder) substitute(l, rhs node, unit bool) node {
	if rows(rhs) <= maxUnrolled {
		return b.substituteUnrolled(l, rhs, unit)
	}
	n, each := rows(rhs), 1 // rows in one step of the loop
	if columns(rhs) > 1 && n > 16 {
		each = intmath.GCD(n, unroll)
	}
	return b.join(b.run(loop{
		steps:   n / each,
		carries: []node{rhs},
		slices:  []node{b.split(b.skewed(b.Map(kernel.Neg, l)), rowAxis, each)},
	}, func(b builder, _ node, carries, slices []node) []node {
		rest, solved := carries[0], make([]piece, each)
		for j := range solved {
			column := b.transposed(b.submatrix(slices[0], j, 0, 1, rows(rest)))
			x := b.rowRange(rest, 0, 1)
			if !unit {
				x = b.div(x, b.Map(kernel.Neg, b.rowRange(column, 0, 1)))
			}
			rest, solved[j] = b.addProduct(b.rowRange(rest, 1, rows(rest)), b.rowRange(column, 1, rows(rest)), x), piece{x, j, 0}
		}
		zeros := b.zeros(rhs.Type, resized(rhs, each, columns(rhs)))
		return []node{b.concatenate(rowAxis, rest, zeros), b.assemble(zeros.Shape, solved...)}
	})[1], rowAxis)
}

const unroll = 4

// substituteUnrolled is substitute with no loop.
func (b builder) substituteUnrolled(l, rhs node, unit bool) node {
	solved := make([]piece, rows(rhs))
	for i := range solved {
		x := b.rowRange(rhs, i, i+1)
		for j := range i {
			x = b.subProduct(x, b.submatrix(l, i, j, 1, 1), solved[j].node)
		}
		if !unit {
			x = b.div(x, b.submatrix(l, i, i, 1, 1))
		}
		solved[i] = piece{x, i, 0}
	}
	return b.assemble(rhs.Shape, solved...)
}
