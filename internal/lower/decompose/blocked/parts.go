package blocked

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// This file reads and writes parts of matrices.

// view is View, but makes one node of a view of a view.
func (b builder) view(x node, v *layout.View) node {
	if x.Kind == graph.View {
		x, v = x.Args[0], x.View().Then(v)
	}
	return b.View(x, v)
}

// transposed returns xᵀ, and adjoint its conjugate.
func (b builder) transposed(x node) node {
	v, _ := layout.SwapAxes(x.Shape, rowAxis, columnAxis)
	return b.view(x, v)
}

func (b builder) adjoint(x node) node { return b.Conj(b.transposed(x)) }

// flipped returns x with some axes reversed.
func (b builder) flipped(x node, axes ...int) node {
	v, _ := layout.Flip(x.Shape, axes)
	return b.view(x, v)
}

// rowRange returns x[:, from:to, :], and columnRange x[:, :, from:to].
func (b builder) rowRange(x node, from, to int) node {
	return b.view(x, layout.Stretch(x.Shape, rowAxis, from, to-from))
}

func (b builder) columnRange(x node, from, to int) node {
	return b.view(x, layout.Stretch(x.Shape, columnAxis, from, to-from))
}

// submatrix returns the part of x that has some numbers of rows and columns, from a corner on.
func (b builder) submatrix(x node, row, column, rows, columns int) node {
	return b.columnRange(b.rowRange(x, row, row+rows), column, column+columns)
}

// split cuts x into bands of some rows, which are the slices of a loop.
func (b builder) split(x node, height int) node {
	return b.MoveAxis(b.Reshape(x, layout.Shape{x.Shape[batchAxis], rows(x) / height, height, columns(x)}), rowAxis, 0)
}

// join undoes split. It puts the bands that a loop has stacked one below the other.
func (b builder) join(stack node) node {
	shape := slices.Clone(stack.Shape[1:])
	shape[rowAxis] *= stack.Shape[0]
	return b.Reshape(b.MoveAxis(stack, 0, rowAxis), shape)
}

// unshifted joins the bands of rows that a loop has stacked into a square, and moves
// each to the right until it starts on the diagonal. Zeros come in from the left:
//
//	a b c      a b c
//	d e .  →   0 d e
//	f . .      0 0 f
func (b builder) unshifted(bands node) node {
	bands = b.MoveAxis(bands, 0, 1)
	v, block, n := layout.Identity(bands.Shape), bands.Shape[2], bands.Shape[3]
	v.From[3].Tap, v.From[3].Dilation = 1, -block
	return b.Reshape(b.Window(bands, v, dtype.Scalar{Type: bands.Type}), resized(bands, n, n))
}

// paddedRow returns the length of an odd number of cache lines that hold some elements. A column of such rows spreads over the cache's sets.
func paddedRow(elements int, t dtype.DType) int {
	const cacheLine = 64
	line := cacheLine / t.Size()
	return (intmath.CeilDiv(elements, line) | 1) * line
}

// piece is a matrix with the place of its first element in a larger one.
type piece struct {
	node
	row, column int
}

// assemble returns the array that some pieces cover. Later ones are written over earlier ones.
func (b builder) assemble(shape layout.Shape, pieces ...piece) node {
	var values []node
	var parts []graph.Part
	for _, p := range pieces {
		if slices.Equal(p.Shape, shape) {
			values, parts = nil, nil
		}
		if v := layout.Identity(p.Shape); p.Shape.Size() > 0 {
			v.From[rowAxis].Start, v.From[columnAxis].Start = p.row, p.column
			values, parts = append(values, p.node), append(parts, graph.PartOf(p.Type, shape, v))
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	return b.Assemble(shape, values, parts)
}

// concatenate returns x with y below it or beside it.
func (b builder) concatenate(axis int, x, y node) node {
	if axis == rowAxis {
		return b.assemble(resized(x, rows(x)+rows(y), columns(x)), piece{x, 0, 0}, piece{y, rows(x), 0})
	}
	return b.assemble(resized(x, rows(x), columns(x)+columns(y)), piece{x, 0, 0}, piece{y, 0, columns(x)})
}

// update returns x with some pieces written over it.
func (b builder) update(x node, pieces ...piece) node {
	return b.assemble(x.Shape, append([]piece{{node: x}}, pieces...)...)
}

// window returns some consecutive rows or columns of x, from a start that is known only at
// run time. That is a scalar, or has one element for each matrix.
func (b builder) window(x node, axis int, start node, length int) node {
	if start.IsConst() {
		return b.view(x, layout.Stretch(x.Shape, axis, int(start.Scalar().Int()), length))
	}
	return b.gather(x, layout.Stretch(x.Shape, axis, 0, length), axis, start)
}

// pick returns the rows of x that a column lists.
func (b builder) pick(x, indices node) node {
	v := layout.Stretch(x.Shape, rowAxis, 0, rows(indices))
	v.From[rowAxis] = layout.Source{}
	return b.gather(x, v, rowAxis, indices)
}

// gather reads from under a view where it can, since the fuser would store the view first.
func (b builder) gather(x node, v *layout.View, axis int, indices node) node {
	if x.Kind == graph.View {
		if under := slices.Index(x.View().From, layout.Source{Axis: axis, Step: 1}); under >= 0 {
			x, v, axis = x.Args[0], x.View().Then(v), under
		}
	}
	return b.Gather(x, v, []int{axis}, b.index(indices, v.Shape))
}

// setWindow returns x with some consecutive rows or columns replaced, as window finds them.
func (b builder) setWindow(x node, axis int, start, values node) node {
	if slices.Equal(x.Shape, values.Shape) {
		return values
	}
	return b.Scatter(nil, x, values, layout.Stretch(x.Shape, axis, 0, values.Shape[axis]), []int{axis}, b.index(start, values.Shape))
}

func (b builder) index(x node, shape layout.Shape) node {
	return b.Broadcast(b.Cast(x, dtype.Int64), shape)
}
