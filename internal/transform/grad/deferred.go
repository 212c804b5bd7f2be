package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Some terms of a gradient are much larger than their operands. A weight's is a product of two thin matrices, and an
// embedding table's is a few rows among zeros. A loop or a branch hands out the operands of such a
// term, and the term is computed afterwards: as one deep product, or one scatter, for all the steps.

// term is a Contract, or a Scatter whose base is to be taken as zeros. It is part of the gradient for a leaf.
type term struct{ leaf, node node }

// splitScatters returns the small scatters that a gradient ends with, and the rest of it, which may be nil.
func splitScatters(leaf, g node) (scatters []term, rest node) {
	for ; g.Kind == graph.Scatter && g.Rule == nil && addsFew(g); g = g.Base() {
		scatters = append(scatters, term{leaf, g})
	}
	if scatters != nil && isZeros(g) {
		return scatters, nil
	}
	return scatters, g
}

// addsFew reports whether a Scatter adds to at most half of its base.
func addsFew(n node) bool {
	return n.Reducer() != nil && n.Reducer().Folds(kernel.Add) && 2*n.Args[1].Shape.Size() <= n.Shape.Size()
}

// isThinProduct reports whether n is a product whose operands are cheaper to store than it is to add to a total.
func isThinProduct(n node) bool {
	return n.Kind == graph.Contract && n.Rule == nil && n.Args[0].Shape.Size()+n.Args[1].Shape.Size() <= 2*n.Shape.Size()
}

// unrounded returns the float32 that a half was rounded from, if there is one, and else x.
func unrounded(x node) node {
	if dtype.IsHalf(x.Type) && x.Op() == kernel.Cast && x.Rule == nil && x.Args[0].Type == dtype.Float32 {
		return x.Args[0]
	}
	return x
}

func (t term) args() []node {
	if t.node.Kind == graph.Scatter {
		return t.node.Args[1:]
	}
	return t.node.Args
}

// operands lists the arrays that some terms are computed from. It looks under views, so that nothing is stored transposed or broadcast.
func operands(terms []term) (arrays []node) {
	for _, t := range terms {
		for _, x := range t.args() {
			for isPlainView(x) {
				x = x.Args[0]
			}
			if !slices.Contains(arrays, x) {
				arrays = append(arrays, x)
			}
		}
	}
	return arrays
}

func isPlainView(x node) bool {
	return (x.Kind == graph.View || x.Kind == graph.Reshape) && x.Rule == nil
}

// addTerms adds each term to its leaf's total. Arrays has what operands lists, with some
// leading axes that the terms are summed over: one for the steps of a loop, or none.
func (b builder) addTerms(totals graph.Inlined, terms []term, arrays []node, lead layout.Shape) {
	inner := operands(terms)
	var outside func(x node) node
	outside = func(x node) node {
		switch {
		case !isPlainView(x):
			return arrays[slices.Index(inner, x)]
		case x.Kind == graph.Reshape:
			return b.Reshape(outside(x.Args[0]), slices.Concat(lead, x.Shape))
		}
		v := repeated(x.View(), lead)
		v.From = slices.Concat(layout.Identity(lead).From, v.From)
		return b.View(outside(x.Args[0]), v)
	}
	for _, t := range terms {
		var args []node
		for _, x := range t.args() {
			args = append(args, outside(x))
		}
		var sum node
		if n := t.node; n.Kind == graph.Scatter {
			sum = b.addAt(n.Shape, args[0], repeated(n.View(), lead), n.Axes(), args[1:]...)
		} else {
			sum = b.deepProduct(n, args[0], args[1])
		}
		totals[t.leaf.ID] = b.plus(totals[t.leaf.ID], b.Cast(sum, t.leaf.Type))
	}
}

// repeated returns v broadcast along some leading axes.
func repeated(v *layout.View, lead layout.Shape) *layout.View {
	shape := slices.Concat(lead, v.Shape)
	return v.Then(layout.Place(v.Shape, shape, layout.Span(len(lead), len(v.Shape))))
}

// deepProduct returns the product n of two stacks of operands, summed over their first axis.
func (b builder) deepProduct(n, left, right node) node {
	c := n.Contraction()
	c.Depth++
	return b.Contract(c, n.Type, b.MoveAxis(left, 0, len(left.Shape)-c.Depth), b.MoveAxis(right, 0, c.Batch))
}
