package blocked

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// A Householder reflector is H = I - τ·v·vᴴ. Reflectors are packed as LAPACK's geqrf leaves them: v number j is
// zeros, a 1 in row j, and then column j of a matrix from under its diagonal.

// reflector returns the v and τ with which Hᴴ takes the part of a row x, from some position on, to (β, 0, 0, …).
// As in LAPACK's larfg, β is real and has the opposite sign to the first element, unless H can be the identity.
//
// It works on x divided by its largest element, so no square overflows, and only negligible ones underflow.
func (b builder) reflector(x, position node) (v, tau, beta node) {
	at, first := b.positions(columnAxis, columns(x)), b.window(x, columnAxis, position, 1)
	t, isTail := dtype.RealOf(x.Type), b.less(position, at)
	tail := b.onlyWhere(isTail, x)
	largest := b.reduceRows(kernel.Fold(kernel.Max, t), b.largerPart(tail))[0]
	isDone := b.apply(kernel.And, b.isZero(largest), b.isZero(b.Imag(first)))
	scale := b.where(isDone, b.number(t, 1), b.apply(kernel.Max, largest, b.largerPart(first)))

	tail, alpha := b.div(tail, scale), b.div(first, scale)
	norm := b.Map(kernel.Sqrt, b.add(b.square(alpha), b.reduceRows(kernel.Fold(kernel.Add, t), b.square(tail))[0]))
	beta = b.where(b.hasSignBit(b.Real(first)), norm, b.Map(kernel.Neg, norm))
	gap := b.where(isDone, b.number(x.Type, 1), b.sub(alpha, b.Cast(beta, x.Type))) // of magnitude at least 1

	v = b.where(b.equal(at, position), b.number(x.Type, 1), b.mul(tail, b.div(b.number(x.Type, 1), gap)))
	tau = b.where(isDone, b.number(x.Type, 0), b.div(gap, b.Map(kernel.Neg, beta)))
	return v, tau, b.where(isDone, first, b.Cast(b.mul(beta, scale), x.Type))
}

// largerPart returns the greater of |re| and |im|, which unlike |x| cannot overflow.
func (b builder) largerPart(x node) node {
	size := b.Map(kernel.Abs, b.Real(x))
	if x.Type.IsComplex() {
		return b.Map(kernel.Max, size, b.Map(kernel.Abs, b.Imag(x)))
	}
	return size
}

// square returns |x|².
func (b builder) square(x node) node { return b.Real(b.mul(x, b.Conj(x))) }

// hasSignBit reports whether a real x is negative or -0.
func (b builder) hasSignBit(x node) node {
	bits := dtype.Int64
	if x.Type == dtype.Float32 {
		bits = dtype.Int32
	}
	return b.less(b.Bitcast(x, bits), b.number(bits, 0))
}

// reflectBlock returns H₀·H₁·…·c, or else the adjoint of that product times c. The reflectors are
// packed in the rows of a block, the first with its 1 at start, and tau is a column.
//
// This is the compact WY form I - V·T·Vᴴ (Schreiber and Van Loan, 1989). T solves the unit
// triangular system (I + diag(τ)·N)·T = diag(τ), where N is the part of Vᴴ·V above the diagonal.
func (b builder) reflectBlock(block, tau, start, c node, adjoint bool) node {
	row, column := b.indices(block)
	row = b.add(row, start)
	v := b.transposed(b.where(b.less(row, column), block, b.Cast(b.equal(row, column), block.Type)))
	if adjoint {
		tau = b.Conj(tau)
	}
	gram, w := b.mul(tau, b.MatMul(b.adjoint(v), v)), b.mul(tau, b.MatMul(b.adjoint(v), c))
	if adjoint {
		w = b.solveLower(gram, w, true)
	} else {
		w = b.flipped(b.solveLower(b.flipped(gram, rowAxis, columnAxis), b.flipped(w, rowAxis), true), rowAxis)
	}
	return b.sub(c, b.MatMul(v, w))
}

// applyStage multiplies c by a stage's reflectors. It has the rows from the stage's start on.
func (b builder) applyStage(packed, tau, c node, s stage) node {
	panel := b.Copy(b.transposed(b.submatrix(packed, s.start, s.start, rows(c), s.width())))
	return b.run(loop{
		steps: s.blocks, stride: s.block, reverse: true,
		carries: []node{c},
		slices:  []node{b.split(panel, s.block), b.split(b.rowRange(tau, s.start, s.end()), s.block)},
	}, func(b builder, start node, carries, slices []node) []node {
		return []node{b.reflectBlock(slices[0], slices[1], start, carries[0], false)}
	})[0]
}

// ApplyReflectors returns H₀·H₁·…·c. The reflectors are packed in the first k columns of an array of
// shape (…, m, n), of which only the part below the diagonal is read. Tau is (…, k), and c is (…, m, r).
func ApplyReflectors(g *graph.Graph, packed, tau, c *graph.Node) *graph.Node {
	b := builder{Graph: g}
	packed, x := b.flatten(packed), b.flatten(c)
	tau = b.Reshape(tau, resized(x, tau.Shape[len(tau.Shape)-1], 1))
	for _, s := range slices.Backward(stages(rows(tau), qrBlock, qrStage)) {
		x = b.update(x, piece{b.applyStage(packed, tau, b.rowRange(x, s.start, rows(x)), s), s.start, 0})
	}
	return b.Reshape(x, c.Shape)
}

// FormQ is ApplyReflectors for the first n columns of the identity, which are at least as many as the reflectors.
// It skips the columns that a stage would leave as they are.
func FormQ(g *graph.Graph, packed, tau *graph.Node, n int) *graph.Node {
	b := builder{Graph: g}
	x := b.flatten(packed)
	tau = b.Reshape(tau, resized(x, tau.Shape[len(tau.Shape)-1], 1))
	var q node
	for _, s := range slices.Backward(stages(rows(tau), qrBlock, qrStage)) {
		c := b.zeros(x.Type, resized(x, rows(x)-s.start, n-s.start))
		c = b.Broadcast(b.Cast(b.equal(b.indices(c)), x.Type), c.Shape)
		if q != nil {
			c = b.update(c, piece{q, s.width(), s.width()})
		}
		q = b.applyStage(x, tau, c, s)
	}
	return b.unflatten(q, packed, rows(x), n)
}
