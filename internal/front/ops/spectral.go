package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// spectrum is A = left·diag(values)·right for a stack of matrices. Nothing has checked its status yet.
type spectrum struct{ values, left, right, status node }

// eigh returns the spectrum of the Hermitian matrices that one triangle of a stands for.
func (b builder) eigh(a node, upper bool) spectrum {
	out := b.CallRoutine(kernel.Eigh{}, b.hermitian(a, upper))
	return spectrum{out[0], out[1], b.Adjoint(out[1]), out[2]}
}

// hermitian returns the Hermitian matrix that has one triangle of a, and the real part of its diagonal.
func (b builder) hermitian(a node, upper bool) node {
	batch, _ := squareShape(a)
	given, mirrored := a, b.Adjoint(a)
	if upper {
		given, mirrored = mirrored, given
	}
	isLower := b.Map(kernel.Le, b.Position(a.Shape, len(batch)+1), b.Position(a.Shape, len(batch)))
	x := b.where(isLower, given, mirrored)
	if a.Type.IsComplex() {
		x = b.where(b.OnDiagonal(a.Shape), b.Cast(b.Real(a), a.Type), x)
	}
	return x
}

// svd returns the singular value decomposition of matrices of any shape. If full is set, both factors are square.
func (b builder) svd(a node, full bool) spectrum {
	_, m, n := matrixShape(a)
	if m < n { // Aᵀ = U·S·Vᴴ gives A = (Vᴴ)ᵀ·S·Uᵀ, with no conjugates
		s := b.svd(b.Transposed(a), full)
		return spectrum{s.values, b.Transposed(s.right), b.Transposed(s.left), s.status}
	}
	routine := kernel.SVD{Full: full && m > n}
	check(routine.Results([]*layout.Layout{a.Output(0)})[1].Shape.Check())
	out := b.CallRoutine(routine, a)
	return spectrum{out[0], out[1], out[2], out[3]}
}

// checkedValues returns the values, but fails the call unless they were found.
func (b builder) checkedValues(s spectrum) node { return b.providedStatus(s.status, s.values, 1) }

// EighAttrs is the attributes of Eigh and EigvalsH.
type EighAttrs struct{ Upper bool }

// Eigh gives the ascending eigenvalues of Hermitian matrices, of which it reads one triangle, and their eigenvectors as columns.
var Eigh = defineSeveral("eigh", func(b builder, in []node, a EighAttrs) []node {
	s := b.eigh(b.castForFactorising(in...)[0], a.Upper)
	return []node{b.checkedValues(s), b.providedStatus(s.status, s.left, 2)}
}).takingComplex()

// EigvalsH gives the first result of Eigh.
var EigvalsH = defineWith("eigvalsh", weakOwn, func(b builder, in []node, a EighAttrs) node {
	return b.checkedValues(b.eigh(b.castForFactorising(in...)[0], a.Upper))
}).takingComplex()

// Eig gives the complex eigenvalues of real square matrices, and their right eigenvectors as columns.
var Eig = defineSeveral("eig", func(b builder, in []node, _ struct{}) []node { return b.eig(in[0]) }).takingComplex()

// Eigvals gives the first result of Eig.
var Eigvals = define("eigvals", weakOwn, func(b builder, in []node) node { return b.eig(in[0])[0] }).takingComplex()

// maxEigOrder bounds the matrices of Eig. gonum's iteration cannot be interrupted, and takes minutes at this order.
// Past it, gonum would also start to apply reflectors in blocks, which it can get wrong.
const maxEigOrder = 4096

func (b builder) eig(a node) []node {
	a = b.castForFactorising(a)[0]
	batch, n := squareShape(a)
	if a.Type.IsComplex() {
		refuse(fault.Unsupported, "it takes real matrices, not %v; eigh and eigvalsh take complex ones that are Hermitian", a.Type)
	}
	if n > maxEigOrder {
		refuse(fault.Unsupported, "it takes matrices of order up to %d, not %d; eigh and eigvalsh take symmetric ones of any order", maxEigOrder, n)
	}
	if a.Shape.Size() == 0 {
		vectors := b.Cast(a, dtype.ComplexOf(a.Type))
		return []node{b.Reshape(vectors, append(batch, n)), vectors}
	}
	out := b.CallRoutine(kernel.Eig{}, a)
	status := b.firstFault(b.finiteStatus(a), b.statusUnless(out[2], fault.MatrixNotConverged))
	return []node{b.providedStatus(status, b.Pairs(out[0]), 1), b.providedStatus(status, b.Pairs(out[1]), 2)}
}

// SVDAttrs is the attributes of SVD.
type SVDAttrs struct{ Reduced, Hermitian bool }

// SVD gives U, the descending singular values, and Vᴴ.
var SVD = defineSeveral("svd", func(b builder, in []node, a SVDAttrs) []node {
	x := b.castForFactorising(in...)[0]
	if a.Hermitian {
		x = b.hermitian(x, false)
	}
	s := b.svd(x, !a.Reduced)
	return []node{b.providedStatus(s.status, s.left, 2), b.checkedValues(s), b.providedStatus(s.status, s.right, 2)}
}).takingComplex()

// SVDVals gives the second result of SVD.
var SVDVals = define("svdvals", weakOwn, func(b builder, in []node) node { return b.singularValues(in[0]) }).takingComplex()

func (b builder) singularValues(a node) node {
	return b.checkedValues(b.svd(b.castForFactorising(a)[0], false))
}
