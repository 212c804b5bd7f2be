package fuse

import (
	"iter"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// This file writes out the reads and updates of a step whose indices are known only at run time.
// An array in memory is loaded at an offset. One in registers has each of its elements compared with that.

// memory is an array in one of the plan's buffers, as a step sees it.
type memory struct {
	w      *stepWriter
	whole  *Place // what the first step sees of the loop's argument or result that it is part of
	place  Place
	stride int64 // how far it moves at each step

	// kept says that the array is a carry which the loop changes in place.
	// The updates have been made to it so far in this step, and are stored when that ends.
	kept    bool
	updates []update
}

// update sets the element at an offset in a buffer, if a condition holds or is 0.
type update struct{ offset, value, when kernel.Value }

func (m *memory) memory() *memory               { return m }
func (m *memory) element(ix index) kernel.Value { return m.load(m.position(ix), 0) }

// position returns where an element is in the buffer.
func (m *memory) position(ix index) affine {
	at := ix.dot(m.place.Layout.Strides).plus(along(len(m.w.members)), m.stride)
	at.offset += m.place.Offset
	return at
}

func (m *memory) access(at affine) int {
	last := *m.whole
	last.Offset += m.stride * int64(m.w.k.Dims[m.w.k.Outer]-1)
	m.w.buffer(&last) // so that the step's operand covers both ends
	return m.w.affine(m.w.buffer(m.whole), at)
}

// load returns the element at a position, plus an offset unless that is 0.
func (m *memory) load(at affine, offset kernel.Value) kernel.Value {
	w := m.w
	v := w.Emit(kernel.Instr{Op: kernel.Load, Type: m.place.Layout.Type, Args: [3]kernel.Value{offset}, Imm: uint64(m.access(at))})
	if !w.affords(len(m.updates)) {
		return v
	}
	for _, u := range m.updates {
		v = w.Apply(kernel.Select, w.both(u.when, w.Apply(kernel.Eq, u.offset, w.sum(at, offset))), u.value, v)
	}
	return v
}

// sum returns a position plus an offset, which may be 0 for none.
func (w *stepWriter) sum(at affine, offset kernel.Value) kernel.Value {
	if offset == 0 {
		return w.number(dtype.Int64, at)
	}
	return w.Apply(kernel.Add, offset, w.number(dtype.Int64, at))
}

// view returns a view of m, or nil if m is nil.
func (m *memory) view(v *layout.View) *memory {
	if m == nil {
		return nil
	}
	viewed := *m
	l, offset := m.place.Layout.View(v)
	viewed.place.Layout, viewed.place.Offset = l, m.place.Offset+offset
	return &viewed
}

// isKept reports whether m is all of a carry that is changed in place, as that lies.
func (m *memory) isKept() bool {
	return m != nil && m.kept && m.place.Layout.Dense && m.place.Layout.Size == m.whole.Layout.Size
}

// with returns m after one more update.
func (m *memory) with(u update) *memory {
	updated := *m
	updated.updates = append(slices.Clip(m.updates), u)
	return &updated
}

// storeUpdates adds the stores that make a step's updates. One whose condition fails stores what is there.
func (m *memory) storeUpdates() {
	w, before := m.w, *m
	for i, u := range m.updates {
		if before.updates = m.updates[:i]; u.when != 0 {
			u.value = w.Apply(kernel.Select, u.when, u.value, before.load(affine{}, u.offset))
		}
		w.k.Stores = append(w.k.Stores, kernel.Store{Access: m.access(affine{}), Value: u.value, Offset: u.offset})
	}
}

// memory returns where n is, or nil if it has to be computed.
func (s *scope) memory(n *graph.Node) *memory {
	m, ok := s.memories[n]
	if !ok && s.affords(1) {
		s.visits++
		m = s.findMemory(n)
		s.memories[n] = m
	}
	return m
}

func (s *scope) findMemory(n *graph.Node) *memory {
	switch {
	case n.Kind == graph.Input:
		return s.inputs[n.Slot()].memory()
	case n.Kind == graph.View:
		return s.memory(n.Args[0]).view(n.View())
	case n.Kind == graph.Reshape && s.memory(n.Args[0]) != nil:
		reshaped := *s.memory(n.Args[0])
		if p := reshaped.place.through(n); p != nil {
			reshaped.place = *p
			return &reshaped
		}
	case n.Base() != nil && s.memory(n.Base()).isKept():
		return s.updated(s.memory(n.Base()), n)
	case n.IsWholeSelect():
		return s.either(n.Args[0], s.memory(n.Args[1]), s.memory(n.Args[2]))
	case n.Kind == graph.Result && n.Args[0].Kind == graph.Branch:
		then, otherwise := s.sides(n)
		return s.either(n.Args[0].Args[0], then.memory(), otherwise.memory())
	case n.Kind == graph.Result && n.Args[0].Kind == graph.Iterate && n.Slot() < n.Args[0].Loop().Carries:
		if last := s.finalCarry(n); last != nil {
			return last.memory()
		}
	}
	return nil
}

// either returns the one of two versions of a kept carry that a condition picks.
func (s *scope) either(pred *graph.Node, then, otherwise *memory) *memory {
	if !then.isKept() || !otherwise.isKept() || then.whole != otherwise.whole {
		return nil
	}
	common := 0
	for common < min(len(then.updates), len(otherwise.updates)) && then.updates[common] == otherwise.updates[common] {
		common++
	}
	picked, holds := *then, s.element(pred, index{})
	picked.updates = slices.Clone(then.updates[:common])
	for _, side := range []*memory{then, otherwise} {
		for _, u := range side.updates[common:] {
			picked.updates = append(picked.updates, update{u.offset, u.value, s.both(u.when, holds)})
		}
		holds = s.Apply(kernel.Not, holds)
	}
	return &picked
}

// updated returns a kept carry after the Scatter or Assemble n.
func (s *scope) updated(m *memory, n *graph.Node) *memory {
	s.credit(n)
	if n.Kind == graph.Scatter {
		for ix := range s.allOf(n.View().Shape) {
			at, offset := m.position(ix.through(n.View())), s.indexed(n, m.place.Layout, ix)
			m = m.with(update{offset: s.sum(at, offset), value: s.merged(n, m.load(at, offset), s.element(n.Args[1], ix))})
		}
		return m
	}
	for i, part := range n.Parts()[1:] {
		for ix := range s.allOf(part.Layout.Shape) {
			at := affine{offset: part.Offset}.plus(ix.dot(part.Layout.Strides), 1)
			m = m.with(update{offset: s.sum(at, 0), value: s.element(n.Args[1+i], ix)})
		}
	}
	return m
}

// allOf yields each index of a shape, unless they are too many, until the step has failed.
func (w *stepWriter) allOf(shape layout.Shape) iter.Seq[index] {
	return func(yield func(index) bool) {
		for ix := range everyIndex(origin(shape), shape, layout.Span(0, len(shape))) {
			if !w.affords(shape.Size()) || !yield(ix) {
				return
			}
		}
	}
}

// indexed returns how far the indices of a Gather or a Scatter lead in an array of some layout.
func (s *scope) indexed(n *graph.Node, l *layout.Layout, ix index) kernel.Value {
	return s.offset(n, l, s.elements(n.Indices(), ix), s.taken)
}

// gathered returns an element of a Gather.
func (s *scope) gathered(n *graph.Node, ix index) kernel.Value {
	source, from := n.Args[0], ix.through(n.View())
	if m := s.memory(source); m != nil {
		return m.load(m.position(from), s.indexed(n, m.place.Layout, ix))
	}
	if !s.affords(source.Shape.Pick(n.Axes()).Size()) {
		return s.fail(n.Type)
	}
	v := s.Const(dtype.Scalar{Type: n.Type})
	for at := range everyIndex(from, source.Shape, n.Axes()) {
		if v = s.Apply(kernel.Select, s.reaches(n, ix, at), s.element(source, at), v); s.failed {
			break
		}
	}
	return v
}

// reaches returns whether position ix of a Gather or a Scatter leads, along the
// indexed axes, to some element of the array.
func (s *scope) reaches(n *graph.Node, ix, element index) kernel.Value {
	dense, start := n.Args[0].Output(0), ix.through(n.View())
	var distance affine
	for _, a := range n.Axes() {
		distance = distance.plus(element.axes[a].plus(start.axes[a], -1), dense.Strides[a])
	}
	return s.Apply(kernel.Eq, s.indexed(n, dense, ix), s.number(dtype.Int64, distance))
}

// scattered returns an element of a Scatter: that of the base, after each of the updates that could land on it.
func (s *scope) scattered(n *graph.Node, ix index) kernel.Value {
	view, v := n.View(), s.element(n.Args[0], ix)
	// The element's place along an axis that is not indexed decides an index of the updates.
	from, decided := origin(view.Shape), []int(nil)
	for _, a := range n.Shape.Others(n.Axes()) {
		source, at := view.From[a], ix.axes[a]
		i, step := at.offset-int64(source.Start), int64(source.Step)
		switch {
		case len(at.steps) > 0 && step == 1 && view.Shape[source.Axis] == n.Shape[a] && !slices.Contains(decided, source.Axis):
			from.axes[source.Axis], decided = at, append(decided, source.Axis)
		case len(at.steps) > 0 || step != 0 && slices.Contains(decided, source.Axis):
			return s.fail(n.Type)
		case step == 0 && i == 0:
		case step == 0 || i%step != 0 || i/step < 0 || i/step >= int64(view.Shape[source.Axis]):
			return v
		default:
			from.axes[source.Axis], decided = affine{offset: i / step}, append(decided, source.Axis)
		}
	}
	free := view.Shape.Others(decided)
	if !s.affords(view.Shape.Pick(free).Size()) {
		return s.fail(n.Type)
	}
	for at := range everyIndex(from, view.Shape, free) {
		v = s.Apply(kernel.Select, s.reaches(n, at, ix), s.merged(n, v, s.element(n.Args[1], at)), v)
	}
	return v
}

// merged returns what a Scatter leaves of an element and an update.
func (s *scope) merged(n *graph.Node, old, update kernel.Value) kernel.Value {
	if n.Reducer() == nil {
		return update
	}
	if dtype.IsHalf(n.Type) && n.Colliding() != nil { // whose updates must be merged in float32, and rounded once
		return s.fail(n.Type)
	}
	return s.Inline(n.Reducer().Combine, old, update)[0]
}
