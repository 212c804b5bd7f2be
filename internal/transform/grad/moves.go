package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// The gradient of a step that only moves elements is the move back.

// unview returns the gradient for an array of some shape, given g for a view of it.
func (b builder) unview(g node, v *layout.View, shape layout.Shape) node {
	if v.Shape.Size() == 0 {
		return b.zeros(g, shape)
	}
	var repeated, kept []int
	for axis, n := range v.Shape {
		if n == 1 || slices.ContainsFunc(v.From, func(s layout.Source) bool { return s.Step != 0 && s.Axis == axis }) {
			kept = append(kept, axis)
		} else {
			repeated = append(repeated, axis)
		}
	}
	g = b.sum(g, repeated)
	at := &layout.View{Shape: g.Shape, From: slices.Clone(v.From)}
	back := &layout.View{Shape: shape, From: make([]layout.Source, len(kept))}
	for axis, from := range v.From {
		if from.Step == 0 || v.Shape[from.Axis] == 1 {
			at.From[axis] = layout.Source{Start: from.Start}
			continue
		}
		i := slices.Index(kept, from.Axis)
		at.From[axis].Axis, back.From[i] = i, layout.Source{Axis: axis, Start: from.Start, Step: from.Step}
	}
	if g.Shape.Size() == shape.Size() { // so each step is 1 or -1, and undoes itself
		return b.View(g, back)
	}
	return b.join(shape, piece{b.zeros(g, shape), layout.Identity(shape)}, piece{g, at})
}

func (s step) assemble() []node {
	written := 0
	for _, arg := range s.Args {
		written += arg.Shape.Size()
	}
	grads, g := make([]node, len(s.Args)), s.g
	for i, part := range slices.Backward(s.Parts) {
		grads[i] = s.Reshape(s.builder.View(g, part.View), s.Args[i].Shape)
		if i > 0 && written > s.Shape.Size() { // it hides what earlier pieces put there
			g = s.join(s.Shape, piece{g, layout.Identity(s.Shape)}, piece{s.zeros(g, part.View.Shape), part.View})
		}
	}
	return grads
}

// addAt returns zeros of some shape, plus each of values where a Gather would have read it.
func (b builder) addAt(shape layout.Shape, values node, v *layout.View, axes []int, indices ...node) node {
	terms := b.wide(values)
	return b.Cast(b.Scatter(kernel.Fold(kernel.Add, terms.Type), b.zeros(terms, shape), terms, v, axes, indices...), values.Type)
}

func (s step) scatter() []node {
	g, z, x, updates, v := s.g, s.Node, s.Args[0], s.Args[1], s.View
	read := func(x node) node { return s.Gather(x, v, s.Axes, s.Args[2:]...) }
	write := func(r *kernel.Reducer, x, updates node) node {
		return s.Scatter(r, x, updates, v, s.Axes, s.Args[2:]...)
	}
	count := func(cond node) node { return s.addAt(z.Shape, s.Cast(cond, z.Type), v, s.Axes, s.Args[2:]...) }
	switch r := s.Reducer; {
	case r == nil: // only the last update of an element counts
		turn := s.Reshape(s.Iota(dtype.Int64, v.Shape.Size()), v.Shape)
		last := read(write(nil, s.zeros(turn, z.Shape), turn))
		return []node{write(nil, g, s.zeros(g, v.Shape)), s.only(s.eq(last, turn), read(g))}
	case r.Folds(kernel.Add):
		return []node{g, read(g)}
	case r.Folds(kernel.Mul): // the product of the others, which must not divide by zero
		isZero := s.eq(updates, s.number(z, 0))
		factors := s.where(isZero, s.number(z, 1), updates)
		others := s.div(read(write(r, s.mul(g, x), factors)), factors)
		// If just one of the others is zero it stays a factor, for the sake of second derivatives.
		ofOthers := func(x node) node { return s.sub(read(s.addAt(z.Shape, x, v, s.Axes, s.Args[2:]...)), x) }
		zeros, lone := ofOthers(s.Cast(isZero, z.Type)), ofOthers(s.only(isZero, updates))
		others = s.where(s.eq(zeros, s.number(z, 0)), others, s.mul(others, s.only(s.eq(zeros, s.number(z, 1)), lone)))
		return []node{write(r, g, updates), others}
	}
	kept, won := s.eq(x, z), s.eq(updates, read(z))
	share := s.div(g, s.add(count(won), s.Cast(kept, z.Type)))
	return []node{s.only(kept, share), s.only(won, read(share))}
}

// unsort returns the gradient for x, given g for the first elements of its sorted rows.
func (b builder) unsort(g, x node, descending bool) node {
	last := len(x.Shape) - 1
	_, positions := b.Sort(x, g.Shape[last], descending)
	rows := layout.Identity(g.Shape)
	rows.From[last] = layout.Source{}
	return b.addAt(x.Shape, g, rows, []int{last}, positions)
}
