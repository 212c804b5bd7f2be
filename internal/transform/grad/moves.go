package grad

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// The gradient of a step that only moves elements is the move back.

func (s step) view() ([]node, error) {
	return []node{s.unview(s.g, s.View(), s.Args[0].Shape)}, nil
}

func (s step) window() ([]node, error) {
	return []node{s.OverlapAdd(s.g, s.View(), s.Args[0].Shape)}, nil
}

func (s step) overlapAdd() ([]node, error) {
	return []node{s.builder.Window(s.g, s.View(), s.Fill())}, nil
}

func (s step) reshape() ([]node, error) { return []node{s.Reshape(s.g, s.Args[0].Shape)}, nil }

func (s step) gather() ([]node, error) {
	return []node{s.addAt(s.Args[0].Shape, s.g, s.View(), s.Axes(), s.Args[1:]...)}, nil
}

func (s step) call() ([]node, error) {
	switch r := s.Routine().(type) {
	case kernel.Sort:
		return []node{s.unsort(s.results[0], s.Args[0], r.Descending)}, nil
	case kernel.SolveLU:
		return s.solveLU(r), nil
	case kernel.SolveTriangular:
		return s.solveTriangular(r), nil
	case kernel.Cholesky:
		return s.cholesky(), nil
	case kernel.QR:
		return s.qr(r), nil
	case kernel.Eigh:
		return s.eigh(), nil
	case kernel.Eig:
		return s.eig(), nil
	case kernel.SVD:
		return s.svd(r), nil
	}
	if t, ok := s.Routine().(kernel.Fourier); ok {
		return []node{s.fourier(s.results[0], t)}, nil
	}
	return nil, &Error{Origin: s.Origin}
}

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

func (s step) assemble() ([]node, error) {
	written := 0
	for _, arg := range s.Args {
		written += arg.Shape.Size()
	}
	grads, g := make([]node, len(s.Args)), s.g
	for i, part := range slices.Backward(s.Parts()) {
		grads[i] = s.Reshape(s.builder.View(g, part.View), s.Args[i].Shape)
		if i > 0 && written > s.Shape.Size() { // it hides what earlier pieces put there
			g = s.join(s.Shape, piece{g, layout.Identity(s.Shape)}, piece{s.zeros(g, part.View.Shape), part.View})
		}
	}
	return grads, nil
}

// addAt returns zeros of some shape, plus each of values where a Gather would have read it.
func (b builder) addAt(shape layout.Shape, values node, v *layout.View, axes []int, indices ...node) node {
	return b.Scatter(kernel.Fold(kernel.Add, values.Type), b.zeros(values, shape), values, v, axes, indices...)
}

// scatter reads and writes only the elements that the update touched. Where it needs a
// total over the updates of each element, it works in an array that is not filled first.
func (s step) scatter() ([]node, error) {
	g, x, updates, v := s.g, s.Args[0], s.wide(s.Args[1]), s.View()
	read := func(x node) node { return s.wide(s.Gather(x, v, s.Axes(), s.Args[2:]...)) }
	write := func(r *kernel.Reducer, x, updates node) node {
		return s.Scatter(r, x, s.Cast(s.Broadcast(updates, v.Shape), x.Type), v, s.Axes(), s.Args[2:]...)
	}
	distinct := s.Colliding() == nil // no element is updated twice
	// merged gives each update the merge of a start with the values of all the updates of its element.
	merged := func(op kernel.Op, start, values node) node {
		if distinct {
			return s.Map(op, start, values)
		}
		return read(write(kernel.Fold(op, values.Type), write(nil, s.Empty(values.Type, s.Shape), start), values))
	}
	zero, one := s.number(updates, 0), s.number(updates, 1)
	total := func(values node) node { return merged(kernel.Add, zero, values) }
	var forBase, forUpdates node
	switch r := s.Reducer(); {
	case r == nil && distinct:
		forBase, forUpdates = write(nil, g, zero), read(g)
	case r == nil: // only the last update of an element counts
		turn := s.Reshape(s.Iota(dtype.Int64, v.Shape.Size()), v.Shape)
		last := read(write(nil, s.Empty(dtype.Int64, s.Shape), turn))
		forUpdates = s.only(s.eq(last, turn), read(g))
		forBase = write(nil, g, zero)
	case r.Folds(kernel.Add):
		forBase, forUpdates = g, read(g)
	case r.Folds(kernel.Mul) && distinct:
		forBase, forUpdates = write(r, g, updates), s.product(read(g), read(x))
	case r.Folds(kernel.Mul): // the product of the others, which must not divide by zero
		isZero := s.eq(updates, zero)
		factors := s.where(isZero, one, updates)
		others := s.div(merged(kernel.Mul, s.mul(read(g), read(x)), factors), factors)
		// If just one of the others is zero it stays a factor, for the sake of second derivatives.
		ofOthers := func(values node) node { return s.sub(total(values), values) }
		zeros, lone := ofOthers(s.Cast(isZero, updates.Type)), ofOthers(s.only(isZero, updates))
		forUpdates = s.where(s.eq(zeros, zero), others, s.product(others, s.only(s.eq(zeros, one), lone)))
		forBase = write(r, g, updates)
	default: // a tie is shared
		result := read(s.Node)
		kept, won := s.eq(read(x), result), s.eq(updates, result)
		share := s.div(read(g), s.add(total(s.Cast(won, updates.Type)), s.Cast(kept, updates.Type)))
		lost := s.nanOnly(s.isNaN(result), read(g))
		forUpdates, forBase = s.where(won, share, lost), write(nil, g, s.where(kept, share, lost))
	}
	return []node{forBase, s.Cast(forUpdates, s.Type)}, nil
}

// unsort returns the gradient for x, given g for the first elements of its sorted rows.
func (b builder) unsort(g, x node, descending bool) node {
	last := len(x.Shape) - 1
	sorted, positions := b.Sort(x, g.Shape[last], descending)
	rows := layout.Identity(g.Shape)
	rows.From[last] = layout.Source{}
	return b.addAt(x.Shape, b.orNaN(b.isNaN(sorted), g), rows, []int{last}, positions)
}
