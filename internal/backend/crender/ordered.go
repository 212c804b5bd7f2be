package crender

import (
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
)

// A scan and a scatter take a row in order, a point for each lane at a time.

// inOrder writes a loop that takes the row in steps of one point for each lane. A lane past
// the end repeats the last point, and the condition inside is false for it.
func (t *team) inOrder(body func(p *point, first, inside string)) {
	t.loop(0, t.rowLength(), t.lanes, func(first string) {
		inside := t.let("i32", "%s + %s < %s", first, t.lane, t.rowLength())
		body(t.point(t.along(t.index("%s ? %s + %s : %s - 1", inside, first, t.lane, t.rowLength())), t.reduced), first, inside)
	})
}

// scan writes a parallel prefix over the lanes by Sklansky's method. In rounds with a reach of 1, 2, 4
// and so on, each lane in the second half of a group merges in the last tuple of the first half. So a sum
// of 1 1 1 1 becomes 1 2 1 2 and then 1 2 3 4. Two neighbours have the same sums added to them, so a running
// sum cannot fall at a positive term or change at a zero. A carry holds the total of the row's earlier steps.
func (t *team) scan() {
	reduction := &t.Reductions[0]
	r := reduction.Reducer
	carry := t.variablesFor(r, nil)
	t.inOrder(func(p *point, _, inside string) {
		if t.lanes == 1 {
			p.accumulate(carry, reduction)
			t.reduced[0] = carry
		} else {
			b, reach := t.exchange(accumulatorTypes(r)...), t.name("n")
			b.put(p.values(reduction.Inputs))
			t.barrier()
			t.block(fmt.Sprintf("for (u32 %s = 1; %[1]s < %d; %[1]s *= 2)", reach, t.lanes), func() {
				t.when(t.lane+" & "+reach, func() { // no slot is both read and written in one round
					t.assign(r, b.slot(), t.merge(r.Combine, b.get("%[1]s - (%[1]s & (%s - 1)) - 1", t.lane, reach), b.slot()))
				})
				t.barrier()
			})
			t.reduced[0] = t.merge(r.Combine, carry, b.slot())
			t.assign(r, carry, t.merge(r.Combine, carry, b.get("%d", t.lanes-1)))
			t.barrier()
		}
		p.storeAll(t.passes[0].Stores, t.active+" && "+inside)
	})
}

// scatter needs no atomics, and gives the same bits every time. A hash of the offset gives
// each element to one thread, which applies that element's updates in order. At each step
// the lanes put one update each into local memory, and then each picks out its own.
func (t *team) scatter() {
	st := t.Stores[0]
	update := func(offset, value string) { t.put(st, t.element(st.Access, t.at, offset), value) }
	t.inOrder(func(p *point, first, _ string) {
		offset, value := p.value(st.Offset), p.value(st.Value)
		if t.lanes*t.Split == 1 {
			t.when(t.active, func() { update(offset, value) })
			return
		}
		b := t.exchange(dtype.Uint32, dtype.Int64, t.Body.At(st.Value).Type)
		const golden uint32 = 0x9e3779b1 // spreads offsets of any stride over the owners
		b.put(tuple{fmt.Sprintf("((u32)%s * %#xu >> 12) %% (u32)(%d * %s)", offset, golden, t.lanes, t.count("parts", t.Split)), offset, value})
		t.barrier()
		t.loop(0, t.index("min(%s - %s, (%s)%d)", t.rowLength(), first, t.indexType(), t.lanes), 1, func(i string) {
			fetched := b.get("%s", i)
			t.when(fmt.Sprintf("%s && %s == %s * %d + %s", t.active, fetched[0], t.part, t.lanes, t.lane), func() { update(fetched[1], fetched[2]) })
		})
		t.barrier()
	})
}
