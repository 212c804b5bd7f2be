package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file writes out the nodes that merge elements: reductions, running sums and products.

// reduce returns the results of a Reduce, whose terms it merges by halves.
func (s *scope) reduce(n *graph.Node, ix index) []kernel.Value {
	from := n.Args[0].Shape
	if !s.affords(max(from.Size()/s.members.Size(), from.Pick(n.Axes()).Size())) {
		return nil
	}
	s.credit(n)
	first := origin(from)
	for i, a := range from.Others(n.Axes()) {
		first.axes[a] = ix.axes[i]
	}
	recipe := s.recipe(n)
	terms := [][]kernel.Value{s.identity(recipe.Reducer)}
	for at := range everyIndex(first, from, n.Axes()) {
		if terms = append(terms, s.term(recipe, n, at)); s.failed {
			return nil
		}
	}
	var merge func(terms [][]kernel.Value) []kernel.Value
	merge = func(terms [][]kernel.Value) []kernel.Value {
		if half := len(terms) / 2; half > 0 {
			return s.Inline(recipe.Reducer.Combine, slices.Concat(merge(terms[:half]), merge(terms[half:]))...)
		}
		return terms[0]
	}
	return s.finish(recipe, n, merge(terms), first)
}

// scan returns an element of a Scan, which goes on from the one before.
func (s *scope) scan(n *graph.Node, ix index) kernel.Value {
	axis, recipe := n.Axes()[0], s.recipe(n)
	var upTo func(ix index) []kernel.Value
	upTo = func(ix index) []kernel.Value {
		key := keyOf(n, ix)
		key.merged = true
		return s.once(key, func() []kernel.Value {
			before := s.identity(recipe.Reducer)
			if previous := (index{axes: slices.Clone(ix.axes)}); previous.axes[axis].offset > 0 {
				previous.axes[axis].offset--
				before = upTo(previous)
			}
			if s.failed {
				return nil
			}
			return s.Inline(recipe.Reducer.Combine, slices.Concat(before, s.term(recipe, n, ix))...)
		})
	}
	if len(ix.axes[axis].steps) == 0 {
		if merged := upTo(ix); !s.failed {
			return s.finish(recipe, n, merged, ix)[0]
		}
	}
	return s.fail(n.Type)
}

// recipe returns how to compute a Reduce or a Scan. It has only a reducer unless the node has a guard.
func (s *scope) recipe(n *graph.Node) graph.Recipe {
	if guard := n.Guard(); guard != nil {
		return s.recipeOf(guard)
	}
	return graph.Recipe{Reducer: n.Reducer()}
}

func (w *stepWriter) identity(r *kernel.Reducer) []kernel.Value {
	tuple := make([]kernel.Value, len(r.Identity))
	for i, identity := range r.Identity {
		tuple[i] = w.Const(identity)
	}
	return tuple
}

// term returns the tuple that one point adds to a reduction.
func (s *scope) term(r graph.Recipe, n *graph.Node, ix index) []kernel.Value {
	if r.Start == nil {
		return s.elements(n.Args, ix)
	}
	return s.Inline(r.Start, s.elements(n.Args, ix)...)
}

func (s *scope) finish(r graph.Recipe, n *graph.Node, merged []kernel.Value, ix index) []kernel.Value {
	if r.Finish == nil {
		return merged
	}
	return s.trust(n.Guard(), s.Inline(r.Finish, slices.Concat(merged, s.elements(n.Args, ix))...), s.taken)
}

// contract returns an element of a product. A few terms are a chain of multiply-adds, and more are added by halves.
func (s *scope) contract(n *graph.Node, ix index) kernel.Value {
	c, left := n.Contraction(), n.Args[0].Shape
	rows := len(left) - c.Depth // with the batch
	depth := left[rows:]
	if !s.affords(depth.Size()) || !s.affords(max(n.Shape.Size()/s.members.Size(), 1)*depth.Size()) {
		return s.fail(n.Type)
	}
	var sum func(terms []index) kernel.Value
	sum = func(terms []index) kernel.Value {
		const chain = 4
		if half := len(terms) / 2; s.failed {
			return s.fail(n.Type)
		} else if len(terms) > chain {
			return s.Apply(kernel.Add, sum(terms[:half]), sum(terms[half:]))
		}
		total := s.Const(dtype.Scalar{Type: n.Type})
		for _, k := range terms {
			x := s.Typed(kernel.Cast, n.Type, s.element(n.Args[0], index{axes: slices.Concat(ix.axes[:rows], k.axes)}))
			y := s.Typed(kernel.Cast, n.Type, s.element(n.Args[1], index{axes: slices.Concat(ix.axes[:c.Batch], k.axes, ix.axes[rows:])}))
			if n.Type.IsFloat() {
				total = s.Apply(kernel.MulAdd, x, y, total)
			} else {
				total = s.Apply(kernel.Add, total, s.Apply(kernel.Mul, x, y))
			}
		}
		return total
	}
	return sum(slices.Collect(everyIndex(origin(depth), depth, layout.Span(0, c.Depth))))
}
