package graph

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file has the steps on stacks of matrices that ops, gradients and decompositions all need.

// Transposed swaps the last two axes of x.
func (g *Graph) Transposed(x *Node) *Node { return g.MoveAxis(x, len(x.Shape)-1, len(x.Shape)-2) }

// Adjoint returns the conjugate transpose of each matrix.
func (g *Graph) Adjoint(x *Node) *Node { return g.Conj(g.Transposed(x)) }

// Diagonal returns the main diagonal of each matrix.
func (g *Graph) Diagonal(x *Node) *Node {
	v, _ := layout.Diagonal(x.Shape, 0)
	return g.View(x, v)
}

// Position returns the Int32 array of some shape that holds each element's position along an axis.
func (g *Graph) Position(shape layout.Shape, axis int) *Node {
	positions := g.Iota(dtype.Int32, shape[axis])
	return g.View(positions, layout.Place(positions.Shape, shape, []int{axis}))
}

// OnDiagonal returns the Bools of some shape that hold on the main diagonal of each matrix.
func (g *Graph) OnDiagonal(shape layout.Shape) *Node {
	return g.Map(kernel.Eq, g.Position(shape, len(shape)-2), g.Position(shape, len(shape)-1))
}

// Identity returns a stack of identity matrices.
func (g *Graph) Identity(t dtype.DType, shape layout.Shape) *Node {
	return g.Map(kernel.Select, g.OnDiagonal(shape), g.Const(dtype.Int(1).To(t)), g.Const(dtype.Int(0).To(t)))
}

// Triangle returns the lower or the upper triangle of each matrix, with zeros elsewhere. A strict one has no diagonal.
func (g *Graph) Triangle(x *Node, lower, strict bool) *Node {
	less, greater := g.Position(x.Shape, len(x.Shape)-2), g.Position(x.Shape, len(x.Shape)-1)
	if lower {
		less, greater = greater, less
	}
	compare := kernel.Le
	if strict {
		compare = kernel.Lt
	}
	return g.Map(kernel.Select, g.Map(compare, less, greater), x, g.Const(dtype.Int(0).To(x.Type)))
}

// AllFinite reports whether x, which is real or complex, has no NaN and no infinity along some axes.
func (g *Graph) AllFinite(x *Node, axes []int) *Node {
	// x - x is 0 for a finite number, and otherwise NaN. Summing floats keeps the lanes at one width.
	zeros := g.Map(kernel.Sub, x, x)
	if x.Type.IsComplex() {
		zeros = g.Map(kernel.Add, g.Real(zeros), g.Imag(zeros))
	}
	sum := g.Reduce(kernel.Fold(kernel.Add, zeros.Type), axes, zeros)[0]
	return g.Map(kernel.Eq, sum, g.Const(dtype.Scalar{Type: sum.Type}))
}

// AsColumns calls solve on x with some of its ascending batch axes made into more columns, and
// then gives the result those axes back. With axes [0], (5, 3, n, k) is solved as (3, n, 5k).
func (g *Graph) AsColumns(x *Node, axes []int, solve func(wide *Node) *Node) *Node {
	last := len(x.Shape) - 1
	kept := x.Shape[:last].Others(axes)
	order := slices.Concat(kept, axes, []int{last})
	transposed, _ := layout.Transpose(x.Shape, order)
	moved := g.View(x, transposed)
	wide := g.Reshape(moved, append(x.Shape.Pick(kept), moved.Shape[len(kept):].Size()))
	return g.View(g.Reshape(solve(wide), moved.Shape), layout.Place(moved.Shape, x.Shape, order))
}
