package crender

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// team is the threads of a group that share a row: the inner points of an outer one.
type team struct {
	*stage
	lanes int // its threads
	pitch int // from one of them to the next

	lane, row string
	part      string // which of the row's Split groups this is
	active    string // whether the row exists; if not, the team repeats the last
	at        []string
	reduced   []tuple
}

// rows adds the stages of the template for kernels with inner dimensions.
func (r *renderer) rows() {
	r.addStage(r.Group, func(s *stage) int64 {
		t, groups := s.teams(s.Lanes, s.Across, s.Split)
		switch {
		case s.Scatters():
			t.scatter()
			return groups
		case s.Scans():
			t.scan()
		case s.Split > 1:
			t.leavePartials()
			return groups
		default:
			for i := range s.passes {
				t.pass(&s.passes[i], 1)
			}
		}
		t.finish()
		return groups
	})
	if r.Split > 1 && !r.Scatters() {
		r.addStage(r.Group, func(s *stage) int64 {
			const mostLanes = 32
			t, groups := s.teams(min(mostLanes, s.threads), false, 1)
			t.mergePartials()
			t.finish()
			return groups
		})
	}
}

// teams divides each group into teams, and gives each row to some groups' teams.
func (s *stage) teams(lanes int, across bool, split int) (t *team, groups int64) {
	outer, _ := s.Points()
	rows := s.threads / lanes
	t = &team{stage: s, lanes: lanes, pitch: 1, part: "0", reduced: make([]tuple, len(s.Reductions))}
	lane, slot := fmt.Sprint("THREAD % ", lanes), fmt.Sprint("THREAD / ", lanes)
	if across {
		t.pitch, lane, slot = rows, fmt.Sprint("THREAD / ", rows), fmt.Sprint("THREAD % ", rows)
	}
	group := s.index("GROUP")
	if split > 1 {
		t.part, group = s.index("%s %% %s", group, s.count("parts", split)), s.index("%s / %s", group, s.count("parts", split))
	}
	wanted := s.index("%s * %d + %s", group, rows, slot)
	t.lane, t.active = s.index("%s", lane), s.let("i32", "%s < %s", wanted, s.count("rows", outer))
	t.row = s.index("%s ? %s : %s - 1", t.active, wanted, s.count("rows", outer))
	t.at = s.locate(nil, layout.Span(0, s.Outer), t.row)
	return t, int64(ceilDiv(outer, rows)) * int64(split)
}

// along returns the indices of a position in the team's row.
func (t *team) along(position string) []string {
	return t.locate(t.at, layout.Span(t.Outer, len(t.Dims)-t.Outer), position)
}

func (t *team) rowLength() string {
	_, inner := t.Points()
	return t.count("row_length", inner)
}

func (t *team) leader() string { return fmt.Sprintf("%s && %s == 0", t.active, t.lane) }

func (t *team) finish() { t.point(t.at, t.reduced).storeAll(t.outer, t.leader()) }

// pass goes over the team's part of a row that has been cut into some.
func (t *team) pass(p *kernel.Pass, parts int) {
	_, inner := t.Points()
	step := t.lanes * t.Vector
	steps := ceilDiv(ceilDiv(inner, parts), step)
	first, end := t.index("%s * %d", t.lane, t.Vector), t.rowLength()
	if parts > 1 {
		span := t.count("part_length", steps*step)
		first, end = t.index("%s + %s * %s", first, t.part, span), t.index("min((%s + 1) * %s, %s)", t.part, span, end)
	}
	t.sweep(p.Reductions, first, end, steps, t.Vector, func(position string, into []tuple) {
		t.vector(t.along(position), t.reduced, p, into, t.active)
	})
}

// chain is how many terms an accumulator that rounds takes before it is merged
// into one a level up, as in pairwise summation.
const chain = 16

// sweep has each thread make up to so many visits, each for a vector of terms, and
// then merges the team's accumulators.
func (t *team) sweep(reductions []int, first, end string, visits, vector int, visit func(position string, into []tuple)) {
	levels, terms, step := 1, visits*vector, t.lanes*vector
	if slices.ContainsFunc(reductions, func(r int) bool { return !t.Reductions[r].Reducer.Exact }) {
		for levels = 2; terms > chain*chain; terms = ceilDiv(terms, chain) {
			levels++
		}
	}
	position := t.index("%s", first)
	var level func(n int) []tuple
	level = func(n int) (totals []tuple) {
		for _, r := range reductions {
			totals = append(totals, t.variablesFor(t.Reductions[r].Reducer, nil))
		}
		header := fmt.Sprintf("while (%s < %s)", position, end)
		if taken := t.name("n"); n < levels {
			most := chain
			if n == 1 {
				most /= vector
			}
			header = fmt.Sprintf("for (u32 %s = 0; %[1]s < %d && %s < %s; %[1]s++)", taken, most, position, end)
		}
		t.block(header, func() {
			if n == 1 {
				visit(position, totals)
				t.line("%s += %d;", position, step)
				return
			}
			for i, part := range level(n - 1) {
				r := t.Reductions[reductions[i]].Reducer
				t.assign(r, totals[i], t.merge(r.Combine, totals[i], part))
			}
		})
		return totals
	}
	for i, total := range level(levels) {
		t.reduced[reductions[i]] = t.tree(t.Reductions[reductions[i]].Reducer, total)
	}
}

// board is local memory with a tuple for each thread.
type board struct {
	*team
	arrays []string
}

func (t *team) board(types ...dtype.DType) board {
	b := board{team: t}
	for _, typ := range types {
		b.arrays = append(b.arrays, t.local(typ, t.threads))
	}
	return b
}

func accumulatorTypes(r *kernel.Reducer) (types []dtype.DType) {
	for _, identity := range r.Identity {
		types = append(types, identity.Type)
	}
	return types
}

func (b board) post(values tuple) {
	for i, array := range b.arrays {
		b.line("%s[THREAD] = %s;", array, values[i])
	}
}

// of returns what one of the team's lanes has posted.
func (b board) of(format string, args ...any) (values tuple) {
	for _, array := range b.arrays {
		values = append(values, fmt.Sprintf("%s[THREAD + (%s - %s) * %d]", array, fmt.Sprintf(format, args...), b.lane, b.pitch))
	}
	return values
}

// tree merges the team's tuples by halves, and gives every thread the result.
func (t *team) tree(r *kernel.Reducer, own tuple) tuple {
	if t.lanes == 1 {
		return own
	}
	b, half := t.board(accumulatorTypes(r)...), t.name("n")
	b.post(own)
	t.barrier()
	t.block(fmt.Sprintf("for (u32 %s = %d; %[1]s > 0; %[1]s /= 2)", half, t.lanes/2), func() {
		t.when(t.lane+" < "+half, func() {
			t.assign(r, own, t.merge(r.Combine, own, b.of("%s + %s", t.lane, half)))
			b.post(own)
		})
		t.barrier()
	})
	return t.variablesFor(r, b.of("0"))
}

// partials returns where each accumulator of each reduction is kept for one of
// the parts of the team's row, and sets the size of the workspace.
func (t *team) partials(part string, written bool) (all []tuple) {
	outer, _ := t.Points()
	t.Workspace = 0
	for _, r := range t.Reductions {
		var places tuple
		for _, identity := range r.Reducer.Identity {
			array := t.pointer(fmt.Sprintf("partial%d_%d", len(all), len(places)), identity.Type, len(t.Buffers), t.Workspace, written)
			places = append(places, fmt.Sprintf("%s[(i64)%s * %s + %s]", array, t.row, t.size("parts", int64(t.Split)), part))
			t.Workspace += int64(outer) * int64(t.Split) * 8
		}
		all = append(all, places)
	}
	return all
}

func (t *team) leavePartials() {
	t.pass(&t.passes[0], t.Split)
	t.when(t.leader(), func() {
		for i, places := range t.partials(t.part, true) {
			t.assign(t.Reductions[i].Reducer, places, t.reduced[i])
		}
	})
}

func (t *team) mergePartials() {
	all := t.passes[0].Reductions
	t.sweep(all, t.lane, t.count("parts", t.Split), ceilDiv(t.Split, t.lanes), 1, func(part string, into []tuple) {
		for i, places := range t.partials(part, false) {
			r := t.Reductions[i].Reducer
			t.assign(r, into[i], t.merge(r.Combine, into[i], places))
		}
	})
}
