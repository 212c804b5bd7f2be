package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

func (s step) reduce() ([]node, error) {
	x, r := s.Args[0], s.Reducer()
	switch {
	case graph.Ruled(r) != nil:
	case r.Folds(kernel.Add):
		return []node{s.spread(s.results[0], x.Shape, s.Axes())}, nil
	case r.Folds(kernel.Max), r.Folds(kernel.Min): // a tie is shared
		spread := func(y node) node { return s.spread(y, x.Shape, s.Axes()) }
		g, best := s.results[0], s.Reduce(r, s.Axes(), x)[0]
		won := s.eq(x, spread(best))
		share := s.div(g, s.sum(s.Cast(won, x.Type), s.Axes()))
		return []node{s.where(won, spread(share), spread(s.nanOnly(s.isNaN(best), g)))}, nil
	}
	// Any other, a product with zeros in it too, is a tree of merges.
	return s.as(s.results, func(b builder, tuple []node) []node {
		order, _ := layout.Transpose(x.Shape, slices.Concat(s.Axes(), x.Shape.Others(s.Axes())))
		for i, terms := range tuple {
			tuple[i] = b.Reshape(b.View(terms, order), layout.Shape{x.Shape.Pick(s.Axes()).Size(), s.Shape.Size()})
		}
		tuple = b.tree(r, tuple)
		for i, merged := range tuple {
			tuple[i] = b.Reshape(merged, s.Shape)
		}
		return tuple
	})
}

func (b builder) merge(r *kernel.Reducer, tuples ...node) []node {
	if r.Traced == nil && r.Folds(kernel.Mul) {
		return []node{b.product(tuples[0], tuples[1])}
	}
	return b.Merge(r, tuples...)
}

// tree merges the first half of the tuples along axis 0 with the second, until one is left.
func (b builder) tree(r *kernel.Reducer, tuple []node) []node {
	n := tuple[0].Shape[0]
	if n == 1 {
		return tuple
	}
	rows := func(start, n int) (part []node) {
		for _, x := range tuple {
			part = append(part, b.every(x, 0, start, 1, n))
		}
		return part
	}
	merged := b.tree(r, b.merge(r, slices.Concat(rows(0, n/2), rows(n/2, n/2))...))
	if n%2 == 1 {
		merged = b.merge(r, slices.Concat(merged, rows(n-1, 1))...)
	}
	return merged
}

func (s step) scan() ([]node, error) {
	r, axis := s.Reducer(), s.Axes()[0]
	if r.Folds(kernel.Add) {
		return []node{s.flipped(s.Scan(r, axis, s.flipped(s.g, axis)), axis)}, nil
	}
	return s.as([]node{s.g}, func(b builder, in []node) []node { return []node{b.prefixes(r, axis, in[0])} })
}

// prefixes is a scan in elementwise steps: that of the merged pairs gives the odd
// positions, and one more merge the even ones. It shares ties as JAX does.
func (b builder) prefixes(r *kernel.Reducer, axis int, x node) node {
	n := x.Shape[axis]
	if n < 2 {
		return x
	}
	odd := b.prefixes(r, axis, b.merge(r, b.every(x, axis, 0, 2, n/2), b.every(x, axis, 1, 2, n/2))[0])
	even := b.merge(r, b.every(odd, axis, 0, 1, (n-1)/2), b.every(x, axis, 2, 2, (n-1)/2))[0]
	return b.join(x.Shape,
		piece{b.every(x, axis, 0, 1, 1), strided(x.Shape, axis, 0, 1, 1)},
		piece{odd, strided(x.Shape, axis, 1, 2, n/2)},
		piece{even, strided(x.Shape, axis, 2, 2, (n-1)/2)})
}
