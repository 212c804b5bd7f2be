package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has what the ops of linear algebra share. Each takes stacks of matrices, whose leading axes are a batch.

// matrixShape returns the parts of x's shape, and refuses an array that has fewer than two axes.
func matrixShape(x node) (batch layout.Shape, rows, columns int) {
	rank := len(x.Shape)
	if rank < 2 {
		refuse(fault.Shape, "shape %v is not that of a matrix, or of a stack of matrices", x.Shape)
	}
	return slices.Clip(x.Shape[:rank-2]), x.Shape[rank-2], x.Shape[rank-1]
}

// squareShape is matrixShape for square matrices.
func squareShape(x node) (batch layout.Shape, n int) {
	batch, rows, columns := matrixShape(x)
	if rows != columns {
		refuse(fault.Shape, "the matrices of shape %v are not square", x.Shape)
	}
	return batch, rows
}

// matrixAxes returns the last two axes of x.
func matrixAxes(x node) []int { return layout.Span(len(x.Shape)-2, 2) }

// castForFactorising casts the nodes to the type that numpy.linalg computes in, where an integer counts as a float64.
func (b builder) castForFactorising(in ...node) []node {
	t := dtype.Float32
	for _, x := range in {
		switch {
		case dtype.IsHalf(x.Type):
			refuse(fault.DType, "linear algebra does not take %v; cast it to float32 first", x.Type)
		case x.Type.IsFloat() || x.Type.IsComplex():
			t = dtype.Promote(t, x.Type)
		default:
			t = dtype.Promote(t, dtype.Float64)
		}
	}
	return b.castAll(t, in...)
}

// commonBatch returns what the batches of two stacks broadcast to.
func commonBatch(x, y node) layout.Shape {
	left, _, _ := matrixShape(x)
	right, _, _ := matrixShape(y)
	batch, err := layout.Broadcast(left, right)
	if err != nil {
		refuse(fault.Shape, "the batches of shapes %v and %v do not broadcast", x.Shape, y.Shape)
	}
	return batch
}

// withBatch broadcasts a stack of matrices to some batch.
func (b builder) withBatch(x node, batch layout.Shape) node {
	shape := slices.Concat(batch, x.Shape[len(x.Shape)-2:])
	check(shape.Check())
	return b.Broadcast(x, shape)
}

// statusUnless returns a status for each matrix, as a routine would: 0 where ok holds, and elsewhere the reason.
func (b builder) statusUnless(ok node, reason fault.Reason) node {
	return b.CallRoutine(kernel.Status{}, b.where(ok, b.Const(dtype.Int(0)), b.Const(dtype.Int(int64(reason)))))[0]
}

// finiteStatus returns a status for each matrix of x, which fails if it has a NaN or an infinity.
func (b builder) finiteStatus(x node) node {
	return b.statusUnless(b.AllFinite(x, matrixAxes(x)), fault.MatrixNotFinite)
}

// firstFault returns, for each matrix, the first status if that is a failure, and otherwise the second.
func (b builder) firstFault(first, second node) node {
	return b.elementwise(kernel.Select, b.equals(first, 0), second, first)
}

// providedStatus returns x, but fails the call unless every status is 0. The axes of x are a batch
// that the statuses broadcast to, and then some number of core axes: 2 for matrices, 1 for vectors or 0 for numbers.
func (b builder) providedStatus(status, x node, coreAxes int) node {
	ok := b.expandDims(b.equals(b.Assert(status), 0), layout.Span(len(status.Shape), coreAxes))
	return b.elementwise(kernel.Select, ok, x, b.constLike(x, 0))
}
