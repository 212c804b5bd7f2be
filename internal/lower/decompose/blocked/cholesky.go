package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

const choleskyBlock, choleskyStage = 8, 64

// Cholesky returns the lower triangular L with a = L·Lᴴ. It reads only the lower triangle of a, and the real part of
// its diagonal. If a is not positive definite, some element of L's diagonal is 0 or NaN.
//
// To first order, L·Lᴴ = a + Δ with |Δ| ≤ (n+1)ε|L||Lᴴ| (Higham, theorem 10.3).
func Cholesky(g *graph.Graph, a *graph.Node) *graph.Node {
	b := builder{Graph: g}
	x := b.flatten(a)
	n := rows(x)
	l := b.Empty(x.Type, resized(x, n, paddedRow(n, x.Type)))
	// Each stage looks left: it subtracts all the earlier columns from its own. So no product computes the upper triangle.
	for _, s := range stages(n, choleskyBlock, choleskyStage) {
		panel := b.transposed(b.submatrix(x, s.start, s.start, n-s.start, s.width()))
		if s.start > 0 {
			own, all := b.submatrix(l, s.start, 0, s.width(), s.start), b.submatrix(l, s.start, 0, n-s.start, s.start)
			panel = b.sub(panel, b.MatMul(b.Conj(own), b.transposed(all)))
		}
		square := b.choleskyStage(b.columnRange(panel, 0, s.width()), s)
		pieces := []piece{{square, s.start, s.start}}
		if s.end() < n {
			below := b.solveLower(b.Conj(square), b.columnRange(panel, s.width(), n-s.start), false)
			pieces = append(pieces, piece{b.transposed(below), s.end(), s.start})
		}
		l = b.update(l, pieces...)
	}
	return b.Reshape(b.Triangle(b.columnRange(l, 0, n), true, false), a.Shape)
}

// choleskyStage factors the transpose of a stage's square.
func (b builder) choleskyStage(square node, s stage) node {
	if s.blocks == 1 {
		return b.choleskyBlock(square)
	}
	done := b.run(loop{
		steps: s.blocks, stride: s.block, launched: true,
		carries: []node{b.zeros(square.Type, square.Shape)},
		slices:  []node{b.split(square, s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		done := carries[0]
		block := b.sub(slices[0], b.MatMul(b.adjoint(b.window(done, columnAxis, start, s.block)), done))
		l := b.choleskyBlock(b.window(block, columnAxis, start, s.block))
		block = b.setWindow(b.substitute(b.Conj(l), block, false), columnAxis, start, b.transposed(l))
		return []node{b.setWindow(done, rowAxis, start, block)}
	})[0]
	return b.Triangle(b.transposed(done), true, false)
}

// choleskyBlock factors the transpose of a small square. Each step moves what is left into
// the corner. So all steps have the same code, and the loop runs inside one kernel.
func (b builder) choleskyBlock(square node) node {
	n := rows(square)
	return b.transposed(b.unshifted(b.run(loop{steps: n, carries: []node{square}}, func(b builder, _ node, carries, _ []node) []node {
		moved := func(down, height int) node { // one column to the left, with zeros coming in
			v := layout.Stretch(square.Shape, rowAxis, down, height)
			v.From[columnAxis].Start = 1
			return b.Window(carries[0], v, dtype.Scalar{Type: square.Type})
		}
		root := b.Map(kernel.Sqrt, b.Real(b.submatrix(carries[0], 0, 0, 1, 1)))
		below := b.div(moved(0, 1), root)
		column := b.concatenate(columnAxis, b.Cast(root, square.Type), b.columnRange(below, 0, n-1))
		return []node{b.subProduct(moved(1, n), b.adjoint(below), below), column}
	})[1]))
}
