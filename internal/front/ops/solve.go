package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// lu is a stack of square matrices with the results of [kernel.LU].
type lu struct{ matrices, factors, order, pivots, status node }

func (b builder) factorise(a node) lu {
	squareShape(a)
	out := b.CallRoutine(kernel.LU{}, b.Stop(a))
	return lu{a, out[0], out[1], out[2], out[3]}
}

// Solve solves A·X = B, given A and B.
var Solve = define("solve", weakOwn, func(b builder, in []node) node {
	in = b.castForFactorising(in...)
	f := b.factorise(in[0])
	return b.solveWith(kernel.SolveLU{}, []node{f.matrices, f.factors, f.order}, f.status, in[1])
}).takingComplex()

// Inv inverts each matrix.
var Inv = define("inv", weakOwn, func(b builder, in []node) node { return b.inverse(in[0]) }).takingComplex()

func (b builder) inverse(a node) node {
	a = b.castForFactorising(a)[0]
	f := b.factorise(a)
	return b.providedStatus(f.status, b.CallRoutine(kernel.SolveLU{}, a, f.factors, f.order, b.identities(a))[0], 2)
}

// identities returns an identity matrix for each of a's. They are views of one, so that only one is ever stored.
func (b builder) identities(a node) node {
	return b.Broadcast(b.Identity(a.Type, a.Shape[len(a.Shape)-2:]), a.Shape)
}

// TriangularAttrs is the attributes of SolveTriangular.
type TriangularAttrs struct{ Lower, Unit, Transpose, Conjugate bool }

// SolveTriangular solves T·X = B, given T and B. It reads one triangle of T, which it may transpose and conjugate.
var SolveTriangular = defineWith("solve_triangular", weakOwn, func(b builder, in []node, a TriangularAttrs) node {
	in = b.castForFactorising(in...)
	t, solver := in[0], kernel.SolveTriangular{Lower: a.Lower != a.Transpose, Unit: a.Unit}
	batch, _ := squareShape(t)
	status := b.finiteStatus(b.Triangle(t, a.Lower, a.Unit))
	if !a.Unit {
		regular := b.fold(kernel.And, b.withConst(kernel.Ne, b.Diagonal(t), 0), []int{len(batch)})
		status = b.firstFault(status, b.statusUnless(regular, fault.MatrixSingular))
	}
	if a.Transpose {
		t = b.Transposed(t)
	}
	if a.Conjugate {
		t = b.Conj(t)
	}
	return b.solveWith(solver, []node{t}, status, in[1])
}).takingComplex()

// solveWith calls a solver on a system, whose arrays have one batch, and on right-hand sides. It fails if the
// system's status does. As in NumPy 2, the right-hand side is a vector only if it has exactly one axis.
func (b builder) solveWith(solver kernel.ByColumn, system []node, status, given node) node {
	own, n := squareShape(system[0])
	sides := given
	if len(given.Shape) == 1 {
		sides = b.expandDims(given, []int{1})
	}
	if rank := len(sides.Shape); rank == 0 || sides.Shape[rank-2] != n {
		refuse(fault.Shape, "matrices of shape %v need a right-hand side of shape (%d,) or (..., %d, k), not %v", system[0].Shape, n, n, given.Shape)
	}
	batch := commonBatch(system[0], sides)

	// Along an axis where the system is broadcast, the right-hand sides are only more columns for one matrix.
	var shared []int
	for axis := range batch {
		if at := axis - len(batch) + len(own); at < 0 || own[at] != batch[axis] {
			shared = append(shared, axis)
		}
	}
	x := b.AsColumns(b.withBatch(sides, batch), shared, func(wide node) node {
		var args []node
		for _, part := range system {
			args = append(args, b.Reshape(part, slices.Concat(batch.Pick(batch.Others(shared)), part.Shape[len(own):])))
		}
		return b.CallRoutine(solver, append(args, wide)...)[0]
	})
	status = b.firstFault(status, b.statusUnless(b.AllFinite(sides, matrixAxes(sides)), fault.RightSideNotFinite))
	x = b.providedStatus(status, x, 2)
	if len(given.Shape) == 1 {
		return b.View(x, layout.Pick(x.Shape, len(batch)+1, 0))
	}
	return x
}

// CholeskyAttrs is the attributes of Cholesky.
type CholeskyAttrs struct{ Upper bool }

// Cholesky gives the lower triangular L for which L·Lᴴ is its operand, from the lower triangle of
// that. If Upper is set, it gives Lᴴ from the upper triangle.
var Cholesky = defineWith("cholesky", weakOwn, func(b builder, in []node, attrs CholeskyAttrs) node {
	a := b.castForFactorising(in...)[0]
	squareShape(a)
	// If Aᵀ = L·Lᴴ then A = (Lᵀ)ᴴ·Lᵀ, so the upper form needs no conjugates.
	if attrs.Upper {
		a = b.Transposed(a)
	}
	out := b.CallRoutine(kernel.Cholesky{}, a)
	if attrs.Upper {
		out[0] = b.Transposed(out[0])
	}
	return b.providedStatus(out[1], out[0], 2)
}).takingComplex()

// MatrixPower raises each matrix to the power that is its attribute, by repeated squaring. Integers
// keep their type unless the power is negative, which starts from the inverse.
var MatrixPower = defineWith("matrix_power", weakOwn, func(b builder, in []node, power int) node {
	a, left := in[0], uint(power)
	squareShape(a)
	switch {
	case power == 0:
		return b.Identity(a.Type, a.Shape)
	case power < 0:
		a, left = b.inverse(a), -left
	}
	for ; left%2 == 0; left /= 2 {
		a = b.matmul(a, a, a.Type)
	}
	product := a
	for left /= 2; left > 0; left /= 2 {
		if a = b.matmul(a, a, a.Type); left%2 == 1 {
			product = b.matmul(product, a, a.Type)
		}
	}
	return product
}).takingComplex()
