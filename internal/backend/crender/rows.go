package crender

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// team is the threads of a group that share a row. A row is all the inner points of one outer
// point. For example, a group of 256 threads with 16 lanes has 16 teams, and so takes 16 rows.
type team struct {
	*stage
	lanes int // how many threads it has
	pitch int // the difference in THREAD from one of them to the next

	lane, row string // the thread's number in the team, and the team's row
	part      string // which of the row's Split groups this is
	active    string // whether the row exists; if not, the team repeats the last row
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
			t.storePartials()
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

// teams divides each group into teams, and gives each row to one team in each of split groups.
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
	return t, int64(intmath.CeilDiv(outer, rows)) * int64(split)
}

// along returns the indices of a position in the team's row.
func (t *team) along(position string) []string {
	return t.locate(t.at, layout.Span(t.Outer, len(t.Dims)-t.Outer), position)
}

func (t *team) rowLength() string {
	_, inner := t.Points()
	return t.count("row_length", inner)
}

// leader returns the condition that holds for just one thread of each row that exists.
func (t *team) leader() string { return fmt.Sprintf("%s && %s == 0", t.active, t.lane) }

// finish writes the stores that happen once for each row.
func (t *team) finish() { t.point(t.at, t.reduced).storeAll(t.outer, t.leader()) }

// pass writes one pass over the team's part of a row, which is divided into the given number of parts.
func (t *team) pass(p *kernel.Pass, parts int) {
	_, inner := t.Points()
	step := t.lanes * t.Vector
	steps := intmath.CeilDiv(intmath.CeilDiv(inner, parts), step)
	first, end := t.index("%s * %d", t.lane, t.Vector), t.rowLength()
	if parts > 1 {
		span := t.count("part_length", steps*step)
		first, end = t.index("%s + %s * %s", first, t.part, span), t.index("min((%s + 1) * %s, %s)", t.part, span, end)
	}
	t.reduceLoop(p.Reductions, first, end, steps, t.Vector, func(position string, into []tuple) {
		t.vector(t.along(position), t.reduced, p, into, t.active)
	})
}

// chainLength is how many terms an accumulator that rounds takes before it is merged into
// one a level up. That keeps the error close to that of pairwise summation.
const chainLength = 16

// reduceLoop writes a thread's loop over its positions from first to end, of which there are
// at most visits, each with a vector of terms. It then merges the team's accumulators.
//
// If a reducer rounds, the loop is nested, with accumulators at each level. For example, a
// thread sums 1000 terms as 4 sums of up to 16 sums of 16 terms.
func (t *team) reduceLoop(reductions []int, first, end string, visits, vector int, visit func(position string, into []tuple)) {
	levels, terms, step := 1, visits*vector, t.lanes*vector
	if slices.ContainsFunc(reductions, func(r int) bool { return !t.Reductions[r].Reducer.Exact }) {
		for levels = 2; terms > chainLength*chainLength; terms = intmath.CeilDiv(terms, chainLength) {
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
			most := chainLength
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
		t.reduced[reductions[i]] = t.mergeTree(t.Reductions[reductions[i]].Reducer, total)
	}
}

// exchange is local memory through which a team's threads pass tuples. It has a slot for each thread.
type exchange struct {
	*team
	arrays []string
}

func (t *team) exchange(types ...dtype.DType) exchange {
	b := exchange{team: t}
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

// slot returns the thread's own slot.
func (b exchange) slot() (places tuple) {
	for _, array := range b.arrays {
		places = append(places, array+"[THREAD]")
	}
	return places
}

// put writes a tuple to the thread's own slot.
func (b exchange) put(values tuple) {
	for i, place := range b.slot() {
		b.line("%s = %s;", place, values[i])
	}
}

// get returns the tuple in the slot of one of the team's lanes, which is given as a C expression.
func (b exchange) get(format string, args ...any) (values tuple) {
	for _, array := range b.arrays {
		values = append(values, fmt.Sprintf("%s[THREAD + (%s - %s) * %d]", array, fmt.Sprintf(format, args...), b.lane, b.pitch))
	}
	return values
}

// mergeTree merges the team's tuples and gives every thread the result. With 8 lanes, lanes 0 to 3
// first merge in the tuples of 4 to 7, then 0 and 1 those of 2 and 3, and then 0 that of 1.
//
// A thread reads its own tuple back from local memory too. If it were kept in a variable, and
// could only be one constant or another, PoCL 3.1 would keep one copy for the whole group.
func (t *team) mergeTree(r *kernel.Reducer, own tuple) tuple {
	if t.lanes == 1 {
		return own
	}
	b, half := t.exchange(accumulatorTypes(r)...), t.name("n")
	b.put(own)
	t.barrier()
	t.block(fmt.Sprintf("for (u32 %s = %d; %[1]s > 0; %[1]s /= 2)", half, t.lanes/2), func() {
		t.when(t.lane+" < "+half, func() {
			t.assign(r, b.slot(), t.merge(r.Combine, b.slot(), b.get("%s + %s", t.lane, half)))
		})
		t.barrier()
	})
	return t.variablesFor(r, b.get("0"))
}

// partials returns the places in the workspace that hold the accumulators of one part of the
// team's row, by reduction. It also sets the size of the workspace.
func (t *team) partials(part string, written bool) (all []tuple) {
	outer, _ := t.Points()
	start := t.reserved
	for _, r := range t.Reductions {
		var places tuple
		for _, identity := range r.Reducer.Identity {
			array := t.pointer(fmt.Sprintf("partial%d_%d", len(all), len(places)), identity.Type, len(t.Buffers), start, written)
			places = append(places, fmt.Sprintf("%s[(i64)%s * %s + %s]", array, t.row, t.size("parts", int64(t.Split)), part))
			start += int64(outer) * int64(t.Split) * 8
		}
		all = append(all, places)
	}
	t.Workspace = max(t.Workspace, start)
	return all
}

// storePartials is the first stage of a split row: it reduces the team's part into the workspace.
func (t *team) storePartials() {
	t.pass(&t.passes[0], t.Split)
	t.when(t.leader(), func() {
		for i, places := range t.partials(t.part, true) {
			t.assign(t.Reductions[i].Reducer, places, t.reduced[i])
		}
	})
}

// mergePartials is the second stage of a split row: it merges the results of the parts.
func (t *team) mergePartials() {
	all := t.passes[0].Reductions
	t.reduceLoop(all, t.lane, t.count("parts", t.Split), intmath.CeilDiv(t.Split, t.lanes), 1, func(part string, into []tuple) {
		for i, places := range t.partials(part, false) {
			r := t.Reductions[i].Reducer
			t.assign(r, into[i], t.merge(r.Combine, into[i], places))
		}
	})
}
