package blocked

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

const choleskyBlock, choleskyStage = 16, 64

// Cholesky returns the lower triangular L with a = L·Lᴴ. It reads only the lower triangle of a, and the real part of
// its diagonal. If a is not positive definite, some element of L's diagonal is 0 or NaN.
//
// To first order, L·Lᴴ = a + Δ with |Δ| ≤ (n+1)ε|L||Lᴴ| (Higham, theorem 10.3).
func Cholesky(g *graph.Graph, a *graph.Node) *graph.Node {
	b := builder{Graph: g}
	x := b.flatten(a)
	n, l := rows(x), b.Empty(x.Type, x.Shape)
	// Each stage looks left: it subtracts all the earlier columns from its own. So no product computes the upper triangle.
	for _, s := range stages(n, choleskyBlock, choleskyStage) {
		panel := b.transposed(b.submatrix(x, s.start, s.start, n-s.start, s.width()))
		if s.start > 0 {
			own, all := b.submatrix(l, s.start, 0, s.width(), s.start), b.submatrix(l, s.start, 0, n-s.start, s.start)
			panel = b.sub(panel, b.MatMul(b.Conj(own), b.transposed(all)))
		}
		above := b.zeros(x.Type, resized(x, s.start, s.width()))
		l = b.update(l, piece{above, 0, s.start}, piece{b.choleskyStage(b.Copy(panel), s), s.start, s.start})
	}
	return b.Reshape(l, a.Shape)
}

// choleskyStage returns a stage's columns of L, from the diagonal down. The panel has those of the matrix as its rows.
func (b builder) choleskyStage(panel node, s stage) node {
	results := b.run(loop{
		steps: s.blocks, stride: s.block,
		carries: []node{b.zeros(panel.Type, panel.Shape)},
		slices:  []node{b.split(panel, rowAxis, s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		done, block := carries[0], slices[0]
		if s.blocks > 1 {
			block = b.sub(block, b.MatMul(b.adjoint(b.window(done, columnAxis, start, s.block)), done))
		}
		below, diagonal := b.choleskyBlock(b.window(block, columnAxis, start, s.block))
		return []node{b.setWindow(done, rowAxis, start, b.substitute(b.Conj(below), diagonal, block)), diagonal}
	})
	l, diagonal := b.transposed(results[0]), b.Cast(b.transposed(b.join(results[1], rowAxis)), panel.Type)
	row, column := b.indices(l)
	return b.where(b.less(column, row), l, b.onlyWhere(b.equal(column, row), diagonal))
}

// choleskyBlock factors the transpose of a small square, and returns L as [builder.substitute] takes it.
// Like that, each step moves what is left into the corner.
func (b builder) choleskyBlock(square node) (below, diagonal node) {
	n := rows(square)
	results := b.run(loop{steps: n, carries: []node{square}}, func(b builder, _ node, carries, _ []node) []node {
		moved := func(down, height int) node { // one column to the left, with zeros coming in
			v := layout.Stretch(square.Shape, rowAxis, down, height)
			v.From[columnAxis].Start = 1
			return b.Window(carries[0], v, dtype.Scalar{Type: square.Type})
		}
		root := b.Map(kernel.Sqrt, b.Real(b.submatrix(carries[0], 0, 0, 1, 1)))
		column := b.div(moved(0, 1), root)
		return []node{b.subProduct(moved(1, n), b.adjoint(column), column), column, root}
	})
	return b.join(results[1], rowAxis), b.join(results[2], rowAxis)
}
