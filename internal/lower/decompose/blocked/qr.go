package blocked

import "github.com/weft/weft/internal/ir/graph"

const qrBlock, qrStage = 32, 128

// Reflect factors a, of shape (…, m, n), as H₀·H₁·…·R with min(m, n) Householder reflectors. As LAPACK's geqrf does, it
// returns R on and above the diagonal of packed and the reflectors below, with their factors in tau.
//
// R is exact for a matrix whose columns each differ from a's by a modest multiple of ε in norm, whatever the
// rank or the condition (Higham, theorem 19.4).
func Reflect(g *graph.Graph, a *graph.Node) (packed, tau *graph.Node) {
	b := builder{Graph: g}
	x := b.flatten(a)
	k := min(rows(x), columns(x))
	var pieces, taus []piece
	rest := x
	for _, s := range stages(k, qrBlock, qrStage) {
		reflected, panel, tau := b.qrStage(rest, s)
		right := b.columnRange(reflected, s.width(), columns(rest))
		pieces = append(pieces, piece{panel, s.start, s.start}, piece{b.rowRange(right, 0, s.width()), s.start, s.end()})
		taus, rest = append(taus, piece{tau, s.start, 0}), b.rowRange(right, s.width(), rows(right))
	}
	return b.Reshape(b.assemble(x.Shape, pieces...), a.Shape), b.unflatten(b.assemble(resized(x, k, 1), taus...), a, k)
}

// qrStage finds the reflectors for the first columns of a, and applies each block of them to all of a.
// It returns that, those columns in packed form, and a column of factors.
func (b builder) qrStage(a node, s stage) (reflected, panel, tau node) {
	results := b.run(loop{steps: s.blocks, stride: s.block, carries: []node{a}}, func(b builder, start node, carries, _ []node) []node {
		block, tau := b.qrBlock(b.transposed(b.window(carries[0], columnAxis, start, s.block)), start)
		return []node{b.reflectBlock(block, tau, start, carries[0], true), block, tau}
	})
	return results[0], b.transposed(b.join(results[1])), b.join(results[2])
}

// qrBlock finds the reflectors for the columns that are the rows of block. The first has its diagonal element at start.
func (b builder) qrBlock(block, start node) (packed, tau node) {
	results := b.run(loop{steps: rows(block), carries: []node{block}}, func(b builder, j node, carries, _ []node) []node {
		block, position := carries[0], b.add(b.outer(start), j)
		x := b.window(block, rowAxis, j, 1)
		v, tau, beta := b.reflector(x, position)
		row, at := b.indices(block)
		w := b.onlyWhere(b.less(j, row), b.mul(b.Conj(tau), b.MatMul(block, b.adjoint(v))))
		x = b.where(b.less(at, position), x, b.where(b.less(position, at), v, beta))
		return []node{b.setWindow(b.subProduct(block, w, v), rowAxis, j, x), tau}
	})
	return results[0], b.join(results[1])
}
