package overlap

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// sum returns the sum of x through a view, along all but the first axes of that. The view reads zeros outside x.
// Shared says that other phases have sums of x too.
func sum(g *graph.Graph, x node, v *layout.View, kept int, shared bool) node {
	switch v = v.Trimmed(); {
	case !hasProduct(x, maxSearch), shared && isSmallerThanItsWeights(x):
		terms, summed := g.Window(x, v, dtype.Scalar{Type: x.Type}), layout.Span(kept, len(v.Shape)-kept)
		if dtype.IsHalf(x.Type) && len(summed) > 0 {
			terms = g.Cast(terms, dtype.Float32)
		}
		return g.Cast(g.Reduce(kernel.Fold(kernel.Add, terms.Type), summed, terms)[0], x.Type)
	case x.Kind == graph.Contract:
		return contract(g, x, v, kept)
	case x.Kind == graph.View:
		return sum(g, x.Args[0], x.View().Then(v), kept, shared)
	case x.Op() == kernel.Cast:
		return g.Cast(sum(g, x.Args[0], v, kept, shared), x.Type)
	}
	return g.Map(kernel.Add, sum(g, x.Args[0], v, kept, shared), sum(g, x.Args[1], v, kept, shared))
}

// isSmallerThanItsWeights reports whether x is a product with fewer pixels than channels. Its time goes to reading
// the weights. Each phase would pick its own taps out of all of them, so it is quicker to compute x once, and store it.
func isSmallerThanItsWeights(x node) bool {
	return x.Kind == graph.Contract && x.Shape.Size() <= x.Args[1].Shape.Size()
}

// maxSearch is how many nodes deep hasProduct looks, which bounds its time on a graph full of diamonds.
const maxSearch = 10

// hasProduct reports whether x is a Contract, or comes from one by transposes, casts between floats and
// additions. Gradients add up in that way where several products read the same windows.
func hasProduct(x node, depth int) bool {
	linear := false
	switch {
	case x.Kind == graph.Contract:
		return true
	case x.Kind == graph.View:
		linear = isTranspose(x.View(), x.Args[0].Shape)
	case x.Op() == kernel.Cast:
		linear = x.Type.IsFloat() && x.Args[0].Type.IsFloat()
	case x.Op() == kernel.Add:
		linear = slices.Equal(x.Args[0].Shape, x.Args[1].Shape)
	}
	return linear && depth > 0 && slices.ContainsFunc(x.Args, func(arg node) bool { return hasProduct(arg, depth-1) })
}

// isTranspose reports whether v only reorders the axes of a shape, and adds or drops some of length 1.
func isTranspose(v *layout.View, shape layout.Shape) bool {
	seen := make([]bool, len(v.Shape))
	for a, from := range v.From {
		if shape[a] == 1 {
			continue
		}
		if from.Step != 1 || v.Shape[from.Axis] != shape[a] || seen[from.Axis] {
			return false
		}
		seen[from.Axis] = true
	}
	return v.Shape.Size() == shape.Size()
}

// contract is sum for a product. Each operand is seen through its own part of v, and the
// axes to sum along join the depth. Outside the product, one of the operands is zero.
func contract(g *graph.Graph, x node, v *layout.View, kept int) node {
	c, rank := x.Contraction(), len(v.Shape)
	firstColumn := len(x.Args[0].Shape) - c.Depth
	// The axes of both views are those of v, and then the product's depth.
	shape := slices.Concat(v.Shape, x.Args[0].Shape[firstColumn:])
	oldDepth := layout.Identity(shape).From[rank:]
	left := &layout.View{Shape: shape, From: slices.Concat(v.From[:firstColumn], oldDepth)}
	right := &layout.View{Shape: shape, From: slices.Concat(v.From[:c.Batch], oldDepth, v.From[firstColumn:])}

	var batch, rows, columns []int
	for axis := range kept {
		switch inLeft, inRight := moves(left, axis), moves(right, axis); {
		case inLeft && inRight:
			batch = append(batch, axis)
		case inRight:
			columns = append(columns, axis)
		default:
			rows = append(rows, axis)
		}
	}
	depth := slices.Concat(layout.Span(rank, c.Depth), layout.Span(kept, rank-kept))
	operand := func(x node, v *layout.View, axes []int) node {
		return g.Window(x, v.Then(arranged(shape, axes)), dtype.Scalar{Type: x.Type})
	}
	product := g.Contract(graph.Contraction{Batch: len(batch), Depth: len(depth)}, x.Type,
		operand(x.Args[0], left, slices.Concat(batch, rows, depth)), operand(x.Args[1], right, slices.Concat(batch, depth, columns)))
	return g.View(product, layout.Place(product.Shape, shape[:kept], slices.Concat(batch, rows, columns)))
}

// moves reports whether some index of v follows one of its axes.
func moves(v *layout.View, axis int) bool {
	return slices.ContainsFunc(v.From, func(s layout.Source) bool { return s.Step != 0 && s.Axis == axis || s.Dilation != 0 && s.Tap == axis })
}

// arranged returns the view that has some axes of a shape, in the given order, and stays at 0 along the others.
func arranged(shape layout.Shape, axes []int) *layout.View {
	v := &layout.View{Shape: shape.Pick(axes), From: make([]layout.Source, len(shape))}
	for i, axis := range axes {
		v.From[axis] = layout.Source{Axis: i, Step: 1}
	}
	return v
}
