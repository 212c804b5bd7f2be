package crender

import (
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
)

// A scan and a scatter take a row in order, a point for each lane at a time.

// inOrder writes a body for each stretch of the row. A lane past the end repeats the last point.
func (t *team) inOrder(body func(p *point, first, inside string)) {
	t.loop(0, t.rowLength(), t.lanes, func(first string) {
		inside := t.let("i32", "%s + %s < %s", first, t.lane, t.rowLength())
		body(t.point(t.along(t.index("%s ? %s + %s : %s - 1", inside, first, t.lane, t.rowLength())), t.reduced), first, inside)
	})
}

// scan doubles, at each step, the stretch that a lane has merged.
func (t *team) scan() {
	reduction := &t.Reductions[0]
	r := reduction.Reducer
	carry := t.variablesFor(r, nil)
	t.inOrder(func(p *point, _, inside string) {
		if t.lanes == 1 {
			p.accumulate(carry, reduction)
			t.reduced[0] = carry
		} else {
			own, b, reach := t.variablesFor(r, p.values(reduction.Inputs)), t.board(accumulatorTypes(r)...), t.name("n")
			t.block(fmt.Sprintf("for (u32 %s = 1; %[1]s < %d; %[1]s *= 2)", reach, t.lanes), func() {
				b.post(own)
				t.barrier()
				t.when(t.lane+" >= "+reach, func() { t.assign(r, own, t.merge(r.Combine, b.of("%s - %s", t.lane, reach), own)) })
				t.barrier()
			})
			t.reduced[0] = t.merge(r.Combine, carry, own)
			b.post(t.reduced[0])
			t.barrier()
			t.assign(r, carry, b.of("%d", t.lanes-1))
			t.barrier()
		}
		p.storeAll(t.passes[0].Stores, t.active+" && "+inside)
	})
}

// scatter needs no atomics, and gives the same bits every time: each element
// belongs to one thread, which applies its updates in order. The lanes fetch a
// stretch of updates together, and then each looks through it for its own.
func (t *team) scatter() {
	st := t.Stores[0]
	update := func(moved, value string) {
		element := t.element(st.Access, t.at, moved)
		if st.Merge != nil {
			value = t.merge(st.Merge.Combine, tuple{element}, tuple{value})[0]
		}
		t.line("%s = %s;", element, value)
	}
	t.inOrder(func(p *point, first, _ string) {
		moved, value := p.value(st.Offset), p.value(st.Value)
		if t.lanes*t.Split == 1 {
			t.when(t.active, func() { update(moved, value) })
			return
		}
		b := t.board(dtype.Uint32, dtype.Int64, t.Body.At(st.Value).Type)
		const golden uint32 = 0x9e3779b1 // spreads offsets of any stride over the owners
		b.post(tuple{fmt.Sprintf("((u32)%s * %#xu >> 12) %% (u32)(%d * %s)", moved, golden, t.lanes, t.count("parts", t.Split)), moved, value})
		t.barrier()
		t.loop(0, t.index("min(%s - %s, (%s)%d)", t.rowLength(), first, t.indexType(), t.lanes), 1, func(i string) {
			posted := b.of("%s", i)
			t.when(fmt.Sprintf("%s && %s == %s * %d + %s", t.active, posted[0], t.part, t.lanes, t.lane), func() { update(posted[1], posted[2]) })
		})
		t.barrier()
	})
}
