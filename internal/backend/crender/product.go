package crender

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// factors describes a sum whose terms are made of values that are each the same
// along one of two outer dimensions: a matrix product, or squared distances.
type factors struct {
	dims   [2]int            // of the rows and of the columns
	values [2][]kernel.Value // those that vary along each, and so not along the other
}

// maxFactors bounds the values that go through local memory.
const maxFactors = 4

// factors returns the largest such matrix that the kernel has, if any.
func (k *Kernel) factors() (best factors, ok bool) {
	if len(k.Reductions) != 1 || k.Scans() || len(k.Reductions[0].Inputs) != 1 || len(k.Dims) != k.Outer+1 ||
		len(k.passes) != 1 || len(k.passes[0].Stores) > 0 {
		return best, false
	}
	side := func(f factors) int { return min(k.Dims[f.dims[0]], k.Dims[f.dims[1]]) }
	for columns := k.Outer - 1; columns > 0; columns-- {
		for rows := columns - 1; rows >= 0; rows-- {
			if f := (factors{dims: [2]int{rows, columns}}); k.separate(&f, k.Reductions[0].Inputs[0]) &&
				f.values[0] != nil && f.values[1] != nil && (!ok || side(f) > side(best)) {
				best, ok = f, true
			}
		}
	}
	return best, ok
}

// separate lists the factors that v is made of, and reports whether it is.
func (k *Kernel) separate(f *factors, v kernel.Value) bool {
	seen := make(map[kernel.Value]bool)
	for pending := []kernel.Value{v}; len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		in, varies := k.Body.At(v), k.facts[v].Varies
		switch {
		case seen[v] || varies == 0:
		case (!varies.Has(f.dims[0]) || !varies.Has(f.dims[1])) && in.Type != dtype.Bool:
			side := 0
			if varies.Has(f.dims[1]) {
				side = 1
			}
			f.values[side] = append(f.values[side], v)
		case in.Op == kernel.Load || in.Op == kernel.Index:
			return false
		default:
			pending = append(pending, in.Operands()...)
		}
		seen[v] = true
	}
	return len(f.values[0])+len(f.values[1]) <= maxFactors
}

// multiplier writes a product.
type multiplier struct {
	*stage
	factors
	at      []string
	corner  [2]string   // of the group's tile
	offset  [2]string   // of the thread's block in that
	panels  [2][]string // in local memory, for each factor
	reducer *kernel.Reducer
}

// product gives each group a tile of the result, and each thread a block of that
// in registers. The group brings a stretch of the factors into local memory, and
// each thread takes from there what its block needs.
func (s *stage) product() (groups int64) {
	m := &multiplier{stage: s, reducer: s.Reductions[0].Reducer}
	m.factors, _ = s.factors()
	m.at, m.corner[0], m.corner[1], groups = s.tiles(m.dims[0], m.dims[1], s.side(0), s.side(1))
	m.offset = [2]string{s.index("THREAD / %d * %d", s.Lanes, s.Block[0]), s.index("THREAD %% %d * %d", s.Lanes, s.Block[1])}
	for side, values := range m.values {
		for _, v := range values {
			m.panels[side] = append(m.panels[side], s.local(s.Body.At(v).Type, s.Tile*s.panelPitch(side)))
		}
	}

	// A stretch is summed by itself, and so is a run of stretches if there are many.
	const run = 256
	depth, total := s.length(s.Outer), m.newBlock()
	if s.Dims[s.Outer] <= 2*run*s.Tile || m.reducer.Exact {
		s.loop(0, depth, s.Tile, func(first string) { m.stretch(total, first) })
	} else {
		s.loop(0, depth, run*s.Tile, func(start string) {
			part := m.newBlock()
			s.loop(start, s.index("min(%s + %d, %s)", start, run*s.Tile, depth), s.Tile, func(first string) { m.stretch(part, first) })
			m.mergeBlock(total, part)
		})
	}
	m.storeBlock(total)
	return groups
}

// newBlock declares an accumulator for each of the thread's results.
func (m *multiplier) newBlock() string {
	block, identity := m.name("block"), m.reducer.Identity[0]
	m.line("%s %s[%d][%d];", m.ctype(identity.Type), block, m.Block[0], m.Block[1])
	m.eachCell(func(cell string, _ [2]string) { m.line("%s%s = %s;", block, cell, m.constant(identity)) })
	return block
}

func (m *multiplier) eachCell(body func(cell string, at [2]string)) {
	m.unrolled(m.Block[0], func(i string) {
		m.unrolled(m.Block[1], func(j string) { body(fmt.Sprintf("[%s][%s]", i, j), [2]string{i, j}) })
	})
}

func (m *multiplier) mergeBlock(into, from string) {
	m.eachCell(func(cell string, _ [2]string) {
		m.assign(m.reducer, tuple{into + cell}, m.merge(m.reducer.Combine, tuple{into + cell}, tuple{from + cell}))
	})
}

// stretch adds Tile terms, from first on, to each result.
func (m *multiplier) stretch(into, first string) {
	m.fetch(0, first)
	m.fetch(1, first)
	m.barrier()
	part := m.newBlock()
	m.loop(0, m.index("min(%s - %s, (%s)%d)", m.length(m.Outer), first, m.indexType(), m.Tile), 1, func(k string) {
		m.eachCell(func(cell string, at [2]string) {
			p := m.point(m.at, nil)
			for side, values := range m.values {
				for i, v := range values {
					p.known[v] = fmt.Sprintf("(%s + %s * %d + %s)[%s]", m.panels[side][i], k, m.panelPitch(side), m.offset[side], at[side])
				}
			}
			p.accumulate(tuple{part + cell}, &m.Reductions[0])
		})
	})
	m.mergeBlock(into, part)
	m.barrier()
}

// fetch fills one side's panels, with neighbouring threads reading neighbours in memory.
func (m *multiplier) fetch(side int, first string) {
	d, n := m.dims[side], m.side(side)
	deep := slices.ContainsFunc(m.needs(&m.passes[0]), func(v kernel.Value) bool {
		in := m.Body.At(v)
		return in.Op == kernel.Load && m.Accesses[in.Imm].Strides[d] != 0 && m.Accesses[in.Imm].Strides[m.Outer] == 1
	})
	m.loop("THREAD", n*m.Tile, m.threads, func(e string) {
		i, k := fmt.Sprint(e, " % ", n), fmt.Sprint(e, " / ", n)
		if deep {
			i, k = fmt.Sprint(e, " / ", m.Tile), fmt.Sprint(e, " % ", m.Tile)
		}
		at := with(m.at, d, m.clamped(d, m.corner[side], i))
		p := m.point(with(at, m.Outer, m.clamped(m.Outer, first, k)), nil)
		for j, v := range m.values[side] {
			m.line("%s[%s * %d + %s] = %s;", m.panels[side][j], k, m.panelPitch(side), i, p.value(v))
		}
	})
}

// storeBlock applies the kernel's tail in plain loops, to keep its code short.
// They index a copy, so that the accumulators can stay in registers.
func (m *multiplier) storeBlock(total string) {
	results := m.newBlock()
	m.eachCell(func(cell string, _ [2]string) { m.line("%s%s = %s%[2]s;", results, cell, total) })
	m.loop(0, m.Block[0], 1, func(i string) {
		m.loop(0, m.Block[1], 1, func(j string) {
			row, column := m.index("%s + %s + %s", m.corner[0], m.offset[0], i), m.index("%s + %s + %s", m.corner[1], m.offset[1], j)
			p := m.point(with(with(m.at, m.dims[0], row), m.dims[1], column), []tuple{{fmt.Sprintf("%s[%s][%s]", results, i, j)}})
			p.storeAll(m.outer, fmt.Sprintf("%s < %s && %s < %s", row, m.length(m.dims[0]), column, m.length(m.dims[1])))
		})
	})
}
