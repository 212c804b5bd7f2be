package decompose

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/dft"
)

// Const and the five methods after it implement [dft.Arithmetic].
func (f fourier) Const(c float64) node     { return f.Graph.Const(dtype.Float(c).To(f.float)) }
func (f fourier) Add(x, y node) node       { return f.Map(kernel.Add, x, y) }
func (f fourier) Sub(x, y node) node       { return f.Map(kernel.Sub, x, y) }
func (f fourier) Mul(x, y node) node       { return f.Map(kernel.Mul, x, y) }
func (f fourier) MulAdd(x, y, z node) node { return f.Map(kernel.MulAdd, x, y, z) }
func (f fourier) MulSub(x, y, z node) node { return f.Sub(z, f.Mul(x, y)) }

func (f fourier) scaled(x node, c float64) node {
	if c == 1 {
		return x
	}
	return f.Mul(x, f.Const(c))
}

func (f fourier) scaledPair(z pair, c float64) pair {
	return pair{Re: f.scaled(z.Re, c), Im: f.scaled(z.Im, c)}
}

func (f fourier) conjugate(z pair) pair { return pair{Re: z.Re, Im: f.Map(kernel.Neg, z.Im)} }

// alongLength multiplies an array of shape (rows, length, columns) by a vector along its length.
func (f fourier) alongLength(z, vector pair) pair {
	return dft.Multiply(f, z, pair{Re: f.spread(vector.Re, z.Re.Shape, 1), Im: f.spread(vector.Im, z.Re.Shape, 1)})
}

// spread lays a vector along one axis of a shape.
func (f fourier) spread(vector node, shape layout.Shape, axis int) node {
	return f.View(vector, layout.Place(vector.Shape, shape, []int{axis}))
}

// pick drops an axis of x, and keeps one position along it.
func (f fourier) pick(x node, axis, position int) node {
	return f.View(x, layout.Pick(x.Shape, axis, position))
}

// split takes the parts from the last axis of x.
func (f fourier) split(x node) pair {
	last := len(x.Shape) - 1
	return pair{Re: f.pick(x, last, 0), Im: f.pick(x, last, 1)}
}

// interleave stores arrays of one shape side by side, along a new last axis.
func (f fourier) interleave(arrays ...node) node {
	shape := slices.Concat(arrays[0].Shape, layout.Shape{len(arrays)})
	parts := make([]graph.Part, len(arrays))
	for i := range arrays {
		parts[i] = graph.PartOf(f.float, shape, layout.Pick(shape, len(shape)-1, i))
	}
	return f.Assemble(shape, arrays, parts)
}

// join stores n arrays of shape (rows, length, columns) as one of (rows, length, n×columns, 2).
func (f fourier) join(arrays ...pair) node {
	from := arrays[0].Re.Shape
	shape := layout.Shape{from[0], from[1], len(arrays) * from[2], 2}
	var pieces []node
	var parts []graph.Part
	for i, z := range arrays {
		for part, piece := range []node{z.Re, z.Im} {
			v := layout.Pick(shape, 3, part)
			v.Shape, v.From[2].Start = from, i*from[2]
			pieces, parts = append(pieces, piece), append(parts, graph.PartOf(f.float, shape, v))
		}
	}
	return f.Assemble(shape, pieces, parts)
}

// concat joins arrays along their length.
func (f fourier) concat(pieces ...node) node {
	pieces = slices.DeleteFunc(pieces, func(x node) bool { return x.Shape[1] == 0 })
	shape := slices.Clone(pieces[0].Shape)
	for _, x := range pieces[1:] {
		shape[1] += x.Shape[1]
	}
	parts, start := make([]graph.Part, len(pieces)), 0
	for i, x := range pieces {
		parts[i] = graph.PartOf(f.float, shape, layout.Stretch(shape, 1, start, x.Shape[1]))
		start += x.Shape[1]
	}
	return f.Assemble(shape, pieces, parts)
}

// zeros returns an array like x, but of length n.
func (f fourier) zeros(x node, n int) node {
	return f.Broadcast(f.Const(0), layout.Shape{x.Shape[0], n, x.Shape[2], x.Shape[3]})
}

// first returns the first n elements along the length of x.
func (f fourier) first(x node, n int) node { return f.View(x, layout.Stretch(x.Shape, 1, 0, n)) }

// backwards returns n elements along the length of x, from start down.
func (f fourier) backwards(x node, start, n int) node {
	v := layout.Stretch(x.Shape, 1, start, n)
	v.From[1].Step = -1
	return f.View(x, v)
}
