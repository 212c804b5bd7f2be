package crender

import (
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// recur gives each member of a recurrence a thread, which keeps the carries in variables.
func (s *stage) recur() (groups int64) {
	members, _ := s.Points()
	member := s.index("(%s)GROUP * %d + THREAD", s.indexType(), s.threads)
	s.line("if (%s >= %s) return;", member, s.count("points", members))
	at := s.locate(nil, layout.Span(0, s.Outer), member)

	carries := s.Recurrence.Carries
	carried := make(tuple, len(carries))
	atStep := func(step string) *point {
		p := s.point(with(at, s.Outer, step), nil)
		p.carried = carried
		return p
	}
	variable := func(p *point, v kernel.Value) string { return s.let(s.ctype(s.Body.At(v).Type), "%s", p.value(v)) }
	before := atStep("0")
	for i, c := range carries {
		carried[i] = variable(before, c.Init)
	}

	each, final := s.LoopStores()
	takeStep := func(step string) {
		p, next := atStep(step), make(tuple, len(carries))
		for i, c := range carries {
			next[i] = variable(p, c.Next)
		}
		for _, st := range each { // every load comes before the updates
			p.values([]kernel.Value{st.Value, st.Offset})
		}
		for _, st := range each {
			s.line("%s = %s;", s.element(st.Access, p.at, p.value(st.Offset)), p.value(st.Value))
		}
		for i, v := range next {
			s.line("%s = %s;", carried[i], v)
		}
	}
	if s.Recurrence.While {
		s.block("while ("+carried[0]+")", func() { takeStep("0") })
	} else {
		s.loop(0, s.length(s.Outer), 1, takeStep)
	}
	atStep("0").storeAll(final, "")
	return int64(intmath.CeilDiv(members, s.threads))
}
