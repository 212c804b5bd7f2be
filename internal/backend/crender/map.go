package crender

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// elementwise gives each thread a vector of points, and neighbouring threads neighbouring vectors.
func (s *stage) elementwise() (groups int64) {
	points, _ := s.Points()
	first := s.index("((%s)GROUP * %d + THREAD) * %d", s.indexType(), s.threads, s.Vector)
	s.line("if (%s >= %s) return;", first, s.count("points", points))
	s.vector(s.locate(nil, layout.Span(0, len(s.Dims)), first), nil, &kernel.Pass{Stores: s.outer}, nil, "")
	return int64(intmath.CeilDiv(points/s.Vector, s.threads))
}

// vector writes a pass's work for Vector adjacent points along the last dimension, starting
// at the indices at. It loads contiguous inputs as vectors, computes each lane in an unrolled
// loop, and stores contiguous outputs as vectors. The stores run under the condition storing,
// unless that is empty.
func (s *stage) vector(at []string, reduced []tuple, pass *kernel.Pass, into []tuple, storing string) {
	reduce := func(p *point) {
		for i, r := range pass.Reductions {
			p.accumulate(into[i], &s.Reductions[r])
		}
	}
	if s.Vector == 1 {
		p := s.point(at, reduced)
		reduce(p)
		p.storeAll(pass.Stores, storing)
		return
	}
	lane := len(s.Dims) - 1
	adjacent := func(access int) bool { return s.Accesses[access].Strides[lane] == 1 }
	array := func(access int) string {
		name := s.name("lanes")
		s.line("%s %s[%d];", s.ctype(s.Buffers[s.Accesses[access].Buffer]), name, s.Vector)
		return name
	}
	var loads []kernel.Value
	var loaded, stored []string
	first, fixed := s.point(at, reduced), s.Fixed()
	for _, v := range s.needs(pass) {
		if in := s.Body.At(v); in.Op == kernel.Load && fixed[in.Args[0]] && !s.Body.IsMasked(in) && adjacent(int(in.Imm)) {
			loads, loaded = append(loads, v), append(loaded, array(int(in.Imm)))
			s.line("LOAD(%d, %s, &%s);", s.Vector, loaded[len(loaded)-1], s.element(int(in.Imm), at, first.value(in.Args[0])))
		}
	}
	var vectorStores, scalarStores []kernel.Store
	for _, st := range pass.Stores {
		if adjacent(st.Access) {
			vectorStores, stored = append(vectorStores, st), append(stored, array(st.Access))
			if st.Merge != nil {
				s.line("LOAD(%d, %s, &%s);", s.Vector, stored[len(stored)-1], s.element(st.Access, at, first.value(st.Offset)))
			}
		} else {
			scalarStores = append(scalarStores, st)
		}
	}
	s.unrolled(s.Vector, func(i string) {
		p := s.point(with(at, lane, fmt.Sprintf("(%s + %s)", at[lane], i)), reduced)
		for j, v := range loads {
			p.known[v] = s.let(s.ctype(s.Body.At(v).Type), "%s[%s]", loaded[j], i)
		}
		reduce(p)
		for j, st := range vectorStores {
			s.put(st, fmt.Sprintf("%s[%s]", stored[j], i), p.value(st.Value))
		}
		p.storeAll(scalarStores, storing)
	})
	for j, st := range vectorStores {
		to := s.element(st.Access, at, first.value(st.Offset))
		s.when(storing, func() { s.line("STORE(%d, %s, &%s);", s.Vector, stored[j], to) })
	}
}

// storeAll writes some stores under a condition, unless that is empty. The point must not be
// used afterwards, because the values that this computes are local to the if statement.
func (p *point) storeAll(stores []kernel.Store, condition string) {
	if len(stores) > 0 {
		p.when(condition, func() {
			for _, st := range stores { // every load comes first, as the kernel may run in place
				p.value(st.Value)
			}
			for _, st := range stores {
				p.store(st)
			}
		})
	}
}

// needs returns, in order, the values that a pass computes at each point.
func (k *Kernel) needs(pass *kernel.Pass) (values []kernel.Value) {
	needed := make([]bool, len(k.Body)+1)
	for _, st := range pass.Stores {
		needed[st.Value] = true
	}
	for _, r := range pass.Reductions {
		for _, v := range k.Reductions[r].Inputs {
			needed[v] = true
		}
	}
	for v := kernel.Value(len(k.Body)); v > 0; v-- {
		if needed[v] {
			values = append(values, v)
			for _, arg := range k.Body.At(v).Operands() {
				needed[arg] = true
			}
		}
	}
	slices.Reverse(values)
	return values
}
