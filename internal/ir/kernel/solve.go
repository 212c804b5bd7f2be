package kernel

import (
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// A routine on matrices never fails. It returns a status for each one, an Int64 that the op asserts.
// That is 0, or else the code of a fault.Reason whose number is the matrix's row-major position in the batch.

// StatusLayout returns the layout of the statuses for a stack of matrices.
func StatusLayout(matrices *layout.Layout) *layout.Layout {
	return layout.Dense(dtype.Int64, matrices.Shape[:len(matrices.Shape)-2])
}

// Status is the routine that makes statuses of Int64 reasons, each of which is 0 or a fault.Reason.
// It is a routine so that the positions count the members of a VMap too.
type Status struct{}

// Name implements [Routine].
func (Status) Name() string { return "status" }

// String implements [Routine].
func (s Status) String() string { return s.Name() }

// CoreAxes implements [Routine].
func (Status) CoreAxes() int { return 0 }

// Results implements [Routine].
func (Status) Results(args []*layout.Layout) []*layout.Layout { return args }

// onMatrices is embedded in a routine whose arguments are stacks of matrices.
type onMatrices struct{}

// CoreAxes implements [Routine].
func (onMatrices) CoreAxes() int { return 2 }

// LU is the routine that factorises square matrices by Gaussian elimination with partial pivoting.
// It has no gradient of its own: whatever uses the factors has one. Its results are:
//
//	factors (…, n, n)  U, and below its diagonal L, whose own diagonal is 1
//	order   (…, n, 1)  Int32: row i of L·U is row order[i] of the argument
//	pivots  (…, n, 1)  U's diagonal, negated wherever rows were swapped, so that its product is the determinant
//	status  (…)        not finite, or else singular if a pivot is 0
//
// A singular matrix has valid factors too.
type LU struct{ onMatrices }

// Name implements [Routine].
func (LU) Name() string { return "lu" }

// String implements [Routine].
func (r LU) String() string { return r.Name() }

// Results implements [Routine].
func (LU) Results(args []*layout.Layout) []*layout.Layout {
	a := args[0]
	column := append(a.Shape[:len(a.Shape)-1:len(a.Shape)-1], 1)
	return []*layout.Layout{a, layout.Dense(dtype.Int32, column), layout.Dense(a.Type, column), StatusLayout(a)}
}

// ByColumn is a routine that computes each column of its one result from that column of its last
// argument. So a batch whose other arguments are shared can be solved as more columns.
type ByColumn interface {
	Routine
	byColumn()
}

// solver is embedded in the routines that are [ByColumn].
type solver struct{ onMatrices }

func (solver) byColumn() {}

// Results implements [Routine].
func (solver) Results(args []*layout.Layout) []*layout.Layout { return args[len(args)-1:] }

// SolveLU is the routine that solves A·X = B, or Aᴴ·X = B if Adjoint is set. Its arguments are A, the
// factors and the order from [LU], and B. It never reads A, which is there to receive a gradient.
type SolveLU struct {
	solver
	Adjoint bool
}

// Name implements [Routine].
func (SolveLU) Name() string { return "solve_lu" }

// String implements [Routine].
func (r SolveLU) String() string { return fmt.Sprintf("solve_lu(adjoint=%v)", r.Adjoint) }

// SolveTriangular is the routine that solves T·X = B, given T and B. It reads only
// one triangle of T. If Unit is set, it takes the diagonal to be 1.
type SolveTriangular struct {
	solver
	Lower, Unit bool
}

// Name implements [Routine].
func (SolveTriangular) Name() string { return "solve_triangular" }

// String implements [Routine].
func (r SolveTriangular) String() string {
	return fmt.Sprintf("solve_triangular(lower=%v, unit=%v)", r.Lower, r.Unit)
}

// Cholesky is the routine that finds the lower triangular L for which L·Lᴴ is its argument. It reads only the
// lower triangle, and the real part of the diagonal. Its results are L, and a status: not finite, or else indefinite.
type Cholesky struct{ onMatrices }

// Name implements [Routine].
func (Cholesky) Name() string { return "cholesky" }

// String implements [Routine].
func (r Cholesky) String() string { return r.Name() }

// Results implements [Routine].
func (Cholesky) Results(args []*layout.Layout) []*layout.Layout {
	return []*layout.Layout{args[0], StatusLayout(args[0])}
}
