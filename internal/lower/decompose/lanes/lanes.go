// Package lanes writes LU, Cholesky and triangular solves for small matrices, with a matrix to a lane.
//
// Its functions take and return stacks (batch, rows, columns), but work on arrays whose last axis is the batch. So each instruction of the textbook
// algorithm works on the same element of neighbouring matrices, which a CPU has in one register and a GPU reads in one access.
// All matrices take the same steps. Where they would differ, as in which row has the pivot, selects choose.
//
// Each column of the matrix gets a few kernels of its own, with no loop around them. That suits sizes up to a few dozen,
// and lets the fuser write a tiny one out inside the kernel of a user's loop. The results have the textbook's error bounds.
//
// No function fails, whatever the values. No array may be empty. The package may import ir and sys.
package lanes

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

type node = *graph.Node

const (
	rowAxis = iota
	columnAxis
	laneAxis
)

func rows(x node) int    { return x.Shape[rowAxis] }
func columns(x node) int { return x.Shape[columnAxis] }

type builder struct{ *graph.Graph }

// Join returns stacks side by side, stored with the batch as their innermost axis. A stack
// that is read more than once should come through here, so that it is transposed only once.
func Join(g *graph.Graph, stacks ...node) node {
	if len(stacks) == 1 && stacks[0].Shape[0] == 1 {
		return stacks[0]
	}
	b, pieces := builder{g}, make([]node, len(stacks))
	for i, x := range stacks {
		pieces[i] = b.inLanes(x)
	}
	return b.asStack(b.join(columnAxis, pieces...))
}

// inLanes returns a view of a stack with the batch last, and asStack undoes that.
func (b builder) inLanes(stack node) node { return b.MoveAxis(stack, 0, laneAxis) }
func (b builder) asStack(x node) node     { return b.MoveAxis(x, laneAxis, 0) }

// span returns the positions of x from start up to end along an axis.
func (b builder) span(x node, axis, start, end int) node {
	return b.View(x, layout.Stretch(x.Shape, axis, start, end-start))
}

func (b builder) from(x node, axis, start int) node { return b.span(x, axis, start, x.Shape[axis]) }
func (b builder) row(x node, i int) node            { return b.span(x, rowAxis, i, i+1) }
func (b builder) column(x node, j int) node         { return b.span(x, columnAxis, j, j+1) }

// diagonal returns that of each matrix, as a column.
func (b builder) diagonal(x node) node {
	down, across := layout.Source{Axis: rowAxis, Step: 1}, layout.Source{Axis: laneAxis, Step: 1}
	return b.View(x, &layout.View{Shape: layout.Shape{rows(x), 1, x.Shape[laneAxis]}, From: []layout.Source{down, down, across}})
}

// transposed swaps rows and columns.
func (b builder) transposed(x node) node { return b.MoveAxis(x, rowAxis, columnAxis) }

// join concatenates arrays along an axis.
func (b builder) join(axis int, pieces ...node) node {
	shape, at := append(layout.Shape(nil), pieces[0].Shape...), 0
	for _, x := range pieces[1:] {
		shape[axis] += x.Shape[axis]
	}
	parts := make([]graph.Part, len(pieces))
	for i, x := range pieces {
		parts[i] = graph.PartOf(x.Type, shape, layout.Stretch(shape, axis, at, x.Shape[axis]))
		at += x.Shape[axis]
	}
	return b.Assemble(shape, pieces, parts)
}

// stored returns x in memory. Otherwise the fuser would compute several steps again for each of their readers.
func (b builder) stored(x node) node { return b.join(rowAxis, x) }

// storedAt is stored for the end of a longer array, whose first positions along an axis hold anything. It returns
// the long array and its end. Pieces that are padded to one shape in this way can all be joined by one kernel.
func (b builder) storedAt(x node, axis, start int) (padded, end node) {
	if padded = b.stored(x); start > 0 {
		shape := append(layout.Shape(nil), x.Shape...)
		shape[axis] += start
		whole, part := layout.Identity(shape), layout.Stretch(shape, axis, start, x.Shape[axis])
		padded = b.Assemble(shape, []node{b.Empty(x.Type, shape), x}, []graph.Part{graph.PartOf(x.Type, shape, whole), graph.PartOf(x.Type, shape, part)})
	}
	return padded, b.from(padded, axis, start)
}

func (b builder) number(t dtype.DType, v int) node { return b.Const(dtype.Int(int64(v)).To(t)) }

// positions returns where each element of x is along an axis, as integers that are as wide as its parts. That keeps a kernel's lanes at one width.
func (b builder) positions(x node, axis int) node {
	n := x.Shape[axis]
	return b.View(b.Iota(positionType(x), n), layout.Place(layout.Shape{n}, x.Shape, []int{axis}))
}

func positionType(x node) dtype.DType { return dtype.Signed(dtype.RealOf(x.Type).Size()) }

// apply is Map for operands that broadcast.
func (b builder) apply(op kernel.Op, args ...node) node {
	var shape layout.Shape
	for _, x := range args {
		shape, _ = layout.Broadcast(shape, x.Shape)
	}
	for i, x := range args {
		if len(x.Shape) > 0 {
			args[i] = b.Broadcast(x, shape)
		}
	}
	return b.Map(op, args...)
}

func (b builder) where(cond, x, y node) node { return b.apply(kernel.Select, cond, x, y) }
func (b builder) only(cond, x node) node     { return b.where(cond, x, b.number(x.Type, 0)) }
func (b builder) is(x node, v int) node      { return b.apply(kernel.Eq, x, b.number(x.Type, v)) }

// minusProduct returns z - x×y. It rounds the product, so that rows such as (3, 6) and (1, 2) cancel
// exactly and are found to be singular. A fused multiply-add would leave 2 - 6×fl(1/3), which is not 0.
func (b builder) minusProduct(z, x, y node) node {
	return b.apply(kernel.Sub, z, b.apply(kernel.Mul, x, y))
}

// reduce merges along an axis, which keeps a length of 1.
func (b builder) reduce(r *kernel.Reducer, axis int, args ...node) []node {
	results := b.Reduce(r, []int{axis}, args...)
	for i, x := range results {
		v, _ := layout.ExpandDims(x.Shape, []int{axis})
		results[i] = b.View(x, v)
	}
	return results
}

// pickRow returns one row of each matrix, which differs from lane to lane. A sum of selects is quicker than a gather from so few rows.
func (b builder) pickRow(x, which node) node {
	terms := b.only(b.apply(kernel.Eq, b.positions(x, rowAxis), which), x)
	return b.reduce(kernel.Fold(kernel.Add, x.Type), rowAxis, terms)[0]
}
