package lang

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

const anIndex = "an index"

func (e *evaluator) subscript(s *subscript) value {
	base := e.argument(s.base, "what is indexed")
	if e.inKernel {
		return e.lookUp(s, base)
	}
	if seq, ok := base.value.(*sequence); ok {
		if sp, ok := s.index.(*span); ok {
			return e.subsequence(seq, sp)
		}
	}
	index := e.argument(s.index, anIndex)
	if _, isWhole := whole(index.value); isWhole && !isArray(base.value) {
		return base.item(index.within(base.length()))
	}
	return s.checked("index", base.array().Slice(e.entries(s, index)...))
}

// entries returns the parts of s's index, which has been evaluated.
func (e *evaluator) entries(s *subscript, index argument) []weft.Index {
	entries := []value{index.value}
	if isTuple(index.value) {
		entries = index.value.(*sequence).items
	}
	index.limit(len(entries), 2*layout.MaxRank+1, "entries in an index")
	e.lines.place(s.pos)
	specs := make([]weft.Index, len(entries))
	for i, entry := range entries {
		a := index.with(entry)
		if d, ok := s.index.(*display); ok && !d.isList {
			a.pos = d.items[i].position()
		}
		specs[i] = a.entry()
	}
	return specs
}

// within returns a position among n items, which may count from the end.
func (a argument) within(n int) int {
	i := a.integer()
	if i < -n || i >= n {
		a.fail(weft.ErrIndex, "index %d is out of range for length %d", i, n)
	}
	return (i + n) % n
}

// entry returns one entry of an index expression.
func (a argument) entry() weft.Index {
	switch v := a.value.(type) {
	case nil:
		return weft.NewAxis()
	case weft.Index:
		return v
	case *array, *sequence:
		if s, ok := v.(*sequence); ok && len(s.items) > 0 && !slices.ContainsFunc(s.items, func(item value) bool { return !isBool(item) }) && !a.e.inKernel {
			// A stored mask can be counted now, so it needs no cut.
			return weft.By(weft.FromSlice(a.e.rt, mapped(s.items, func(item value) bool { return item == true })))
		}
		indices := a.indices()
		if indices.DType() == weft.Bool && a.e.inKernel {
			a.fail(weft.ErrUnsupported, "a mask cannot be an index in a kernel; use where(mask, x, 0)")
		}
		if isInexact(indices) {
			a.fail(weft.ErrDType, "indices must be integers, not %v; convert them with .astype(int64)", indices.DType())
		}
		return weft.By(indices)
	}
	return weft.At(a.integer())
}

// parts evaluates lo:hi:step. One that is left out is None.
func (e *evaluator) parts(s *span) []argument {
	return mapped([]expr{s.lo, s.hi, s.step}, func(x expr) argument {
		if x == nil {
			return argument{pos: s.pos, e: e}
		}
		return e.argument(x, "a bound of a slice")
	})
}

// bounds converts the parts of a slice. Python clips them, however large they are.
func bounds(parts []argument) (spec layout.Spec) {
	bound := func(a argument) (int, bool) {
		if a.value == nil {
			return 0, false
		}
		return saturated(a.bigInteger()), true
	}
	spec.Lo, spec.HasLo = bound(parts[0])
	spec.Hi, spec.HasHi = bound(parts[1])
	spec.Step, spec.HasStep = bound(parts[2])
	return spec
}

func (e *evaluator) span(s *span) weft.Index {
	parts := e.parts(s)
	if isArray(parts[0].value) || isArray(parts[1].value) {
		return e.window(parts[0], parts[1], parts[2])
	}
	spec, index := bounds(parts), weft.All()
	switch {
	case spec.HasLo && spec.HasHi:
		index = weft.Range(spec.Lo, spec.Hi)
	case spec.HasLo:
		index = weft.From(spec.Lo)
	case spec.HasHi:
		index = weft.Until(spec.Hi)
	}
	if spec.HasStep {
		return index.Step(spec.Step)
	}
	return index
}

// subsequence slices a tuple or a list, whose items stay static.
func (e *evaluator) subsequence(seq *sequence, s *span) *sequence {
	view, err := layout.Slice(layout.Shape{len(seq.items)}, []layout.Spec{bounds(e.parts(s))})
	s.check("index", err)
	items := make([]value, view.Shape[0])
	for i := range items {
		items[i] = seq.items[view.From[0].Start+i*view.From[0].Step]
	}
	return e.sequence(s.pos, items, seq.isList)
}
