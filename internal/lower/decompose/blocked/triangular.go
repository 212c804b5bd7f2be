package blocked

import (
	"github.com/weft/weft/internal/ir/graph"
)

const solveBlock, solveStage = 8, 64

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
	for _, s := range stages(rows(l), solveBlock, solveStage) {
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
		steps: s.blocks, stride: s.block, launched: true,
		carries: []node{b.zeros(rhs.Type, rhs.Shape)},
		slices:  []node{b.split(l, s.block), b.split(rhs, s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		x, l, rhs := carries[0], slices[0], slices[1]
		earlier := columns(l) - s.block
		before := b.onlyWhere(b.less(b.positions(columnAxis, earlier), start), b.columnRange(l, 0, earlier)) // the other triangle may hold NaNs
		solved := b.substitute(b.window(l, columnAxis, start, s.block), b.sub(rhs, b.MatMul(before, b.rowRange(x, 0, earlier))), unit)
		return []node{b.setWindow(x, rowAxis, start, solved)}
	})[0]
}

// substitute is solveLower for one block, row by row. A kernel has the right-hand sides in its lanes.
func (b builder) substitute(l, rhs node, unit bool) node {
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
