package blocked

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Eigenvalues and singular values are found in LAPACK's three steps. Reflectors reduce a matrix to a real one with two
// diagonals. A routine of the target iterates on that. Its vectors are then multiplied by the reflectors.
// Only the values need the first two steps, so the rest is dead code unless the vectors are used.

// Spectrum is A = Left·diag(Values)·Rightᴴ for a stack of matrices.
type Spectrum struct {
	Values, Left, Right *graph.Node
	// These are a Bool for each matrix. Where one is false, the matrix's other results mean nothing.
	Finite, Converged *graph.Node
}

// Eigh returns the ascending eigenvalues of Hermitian matrices, with their vectors as both Left and Right.
func Eigh(g *graph.Graph, a *graph.Node) Spectrum {
	b := builder{Graph: g}
	x, unit, finite := b.normalise(b.flatten(a))
	diagonal, offDiagonal, q := b.tridiagonalise(x)
	values, converged, factors := b.iterate(kernel.Tridiagonal{}, diagonal, offDiagonal)
	vectors := b.applyAll(q, b.multiplyFactors(factors, x))
	return b.spectrumLike(a, Spectrum{b.mul(values, unit), vectors, vectors, finite, converged})
}

// SVD returns the descending singular values of matrices that have at least as many rows as columns,
// and their vectors. Left is square if full is set, and otherwise has the shape of a.
func SVD(g *graph.Graph, a *graph.Node, full bool) Spectrum {
	b := builder{Graph: g}
	x, unit, finite := b.normalise(b.flatten(a))
	m, n := rows(x), columns(x)

	// A tall matrix has the singular values of its R, which takes half the arithmetic to find, and mostly in products.
	var qr *reflectors
	if m >= 2*n && n >= minColumnsForQR {
		packed, tau := Reflect(g, x)
		qr, x = &reflectors{packed, tau}, b.Triangle(b.rowRange(packed, 0, n), false, false)
	}
	diagonal, offDiagonal, q, p := b.bidiagonalise(x)
	values, converged, factors := b.iterate(kernel.Bidiagonal{}, diagonal, offDiagonal)
	right := b.applyAll(p, b.multiplyFactors(factors[:len(factors)/2], x))
	left := b.applyAll(q, b.extend(b.multiplyFactors(factors[len(factors)/2:], x), rows(x), full))
	if qr != nil {
		left = b.applyAll(*qr, b.extend(left, m, full))
	}
	return b.spectrumLike(a, Spectrum{b.mul(values, unit), left, right, finite, converged})
}

// minColumnsForQR is the width below which QR is not worth its kernels, since it has too few blocks to gain from products.
const minColumnsForQR = 32

// spectrumLike gives a spectrum the leading axes of a stack of matrices.
func (b builder) spectrumLike(a node, s Spectrum) Spectrum {
	return Spectrum{
		Values: b.unflatten(s.Values, a, rows(s.Values)),
		Left:   b.unflatten(s.Left, a, rows(s.Left), columns(s.Left)),
		Right:  b.unflatten(s.Right, a, rows(s.Right), columns(s.Right)),
		Finite: b.unflatten(s.Finite, a), Converged: b.unflatten(s.Converged, a),
	}
}

// normalise divides each matrix by a power of two, its unit, so that its largest element is about 1.
// That is exact, and no sum of products can then overflow.
func (b builder) normalise(x node) (scaled, unit, finite node) {
	t := dtype.RealOf(x.Type)
	largest := b.Reshape(b.Reduce(kernel.Fold(kernel.Max, t), []int{rowAxis, columnAxis}, b.largerPart(x))[0], resized(x, 1, 1))
	number := func(v float64) node { return b.Const(dtype.Float(v).To(t)) }
	least, infinity, bits := 0x1p-1022, number(math.Inf(1)), dtype.Unsigned(t.Size())
	if t == dtype.Float32 {
		least = 0x1p-126
	}
	// The bits of infinity are those of the exponent. The clamp keeps the unit's reciprocal a normal number.
	clamped := b.apply(kernel.Min, b.apply(kernel.Max, largest, number(least)), number(1/least))
	unit = b.Bitcast(b.apply(kernel.And, b.Bitcast(clamped, bits), b.Bitcast(infinity, bits)), t)
	return b.mul(x, b.Cast(b.div(number(1), unit), x.Type)), unit, b.less(largest, infinity)
}

// iterate calls a core on two columns, and returns the values as a column.
func (b builder) iterate(core kernel.Routine, diagonal, offDiagonal node) (values, converged node, factors []node) {
	shape := diagonal.Shape[:columnAxis]
	results := b.CallRoutine(core, b.Reshape(diagonal, shape), b.Reshape(offDiagonal, shape))
	return b.Reshape(results[0], diagonal.Shape), results[1], results[2:]
}

// multiplyFactors returns the square matrix whose columns are the vectors that the factors
// of a [kernel.Halving] stand for. It has the type and the number of columns of like.
func (b builder) multiplyFactors(factors []node, like node) node {
	product := factors[0]
	for _, f := range factors[1:] {
		// A block's vectors are its factor's left half times the first block below, beside the right half times the second.
		batch, blocks, half := f.Shape[0], f.Shape[1], f.Shape[2]/2
		halves := b.MoveAxis(b.Reshape(f, layout.Shape{batch, blocks, 2 * half, 2, half}), 3, 2)
		below := b.Reshape(product, layout.Shape{batch, blocks, 2, half, half})
		product = b.Reshape(b.MoveAxis(b.MatMul(halves, below), 2, 3), f.Shape)
	}
	padded, n := product.Shape[2], columns(like)
	return b.Cast(b.transposed(b.submatrix(b.Reshape(product, resized(like, padded, padded)), 0, 0, n, n)), like.Type)
}

// extend puts a square matrix at the top left of an identity matrix with m rows. That has m columns too if square is set.
func (b builder) extend(x node, m int, square bool) node {
	shape := resized(x, m, columns(x))
	if square {
		shape[columnAxis] = m
	}
	return b.update(b.Identity(x.Type, shape), piece{node: x})
}

// reflectors are the arguments of [ApplyReflectors].
type reflectors struct{ packed, tau node }

// applyAll returns H₀·H₁·…·c.
func (b builder) applyAll(h reflectors, c node) node {
	return ApplyReflectors(b.Graph, h.packed, h.tau, c)
}
