package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

const solveBlock, solveStage = 16, 128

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
	row, column := b.indices(l)
	below := b.onlyWhere(b.less(column, row), l) // the rest may hold NaNs
	return b.run(loop{
		steps: s.blocks, stride: s.block,
		carries: []node{b.zeros(rhs.Type, rhs.Shape)},
		slices:  []node{b.split(below, rowAxis, s.block), b.split(b.diagonal(l), rowAxis, s.block), b.split(rhs, rowAxis, s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		x, below, diagonal, rhs := carries[0], slices[0], slices[1], slices[2]
		if unit {
			diagonal = nil
		}
		if s.blocks > 1 {
			rhs = b.sub(rhs, b.MatMul(below, x))
		}
		return []node{b.setWindow(x, rowAxis, start, b.substitute(b.skewed(b.window(below, columnAxis, start, s.block)), diagonal, rhs))}
	})[0]
}

// solveUnit solves with the part of a small square that is below its diagonal, and ones on that.
func (b builder) solveUnit(l, rhs node) node { return b.substitute(b.skewed(l), nil, rhs) }

// skewed returns a square whose element (j, i) is l[j+1+i, j], or 0 if there is no such row.
func (b builder) skewed(l node) node {
	v := layout.Identity(l.Shape)
	v.From[rowAxis] = layout.Source{Axis: rowAxis, Start: 1, Step: 1, Tap: columnAxis, Dilation: 1}
	v.From[columnAxis].Axis = rowAxis
	return b.Window(l, v, dtype.Scalar{Type: l.Type})
}

// substitute solves with a small lower triangle. Row j of below has the elements under the diagonal in
// the triangle's column j, and then anything. The diagonal is a column, or nil for ones.
//
// Each step finishes the first row that is left, takes it out of the others, and moves those up. So all steps
// have the same code, and the loop runs inside one kernel with the right-hand sides in its lanes:
//
//	step 0   (b0, b1, b2)                 x0 = b0 / d0
//	step 1   (b1 - l10 x0, b2 - l20 x0)   x1 = (b1 - l10 x0) / d1
func (b builder) substitute(below, diagonal, rhs node) node {
	n := rows(rhs)
	l := loop{steps: n, carries: []node{rhs}, slices: []node{b.split(below, rowAxis, 1)}}
	if diagonal != nil {
		l.slices = append(l.slices, b.split(diagonal, rowAxis, 1))
	}
	return b.join(b.run(l, func(b builder, _ node, carries, slices []node) []node {
		rest := carries[0]
		x := b.rowRange(rest, 0, 1)
		if diagonal != nil {
			x = b.div(x, slices[1])
		}
		moved := b.subProduct(b.rowRange(rest, 1, n), b.transposed(b.columnRange(slices[0], 0, n-1)), x)
		return []node{b.assemble(rest.Shape, piece{moved, 0, 0}, piece{b.zeros(x.Type, x.Shape), n - 1, 0}), x}
	})[1], rowAxis)
}
