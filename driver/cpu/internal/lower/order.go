package lower

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// A processor overlaps the trips of most loops by itself. But each step of a recurrence waits for the one before, and
// the processor looks only a few dozen instructions ahead. So a step's independent chains must lie side by side.

const (
	lookahead = 64 // how many of the body's next values are candidates
	perCycle  = 4  // how many instructions start in a cycle
)

// latency returns roughly how many cycles pass before the result of an instruction can be used.
func latency(in *kernel.Instr) int {
	switch in.Op {
	case kernel.Bitcast, kernel.Carried, kernel.Check:
		return 0
	case kernel.Select, kernel.Rarely, kernel.Lesser, kernel.Greater:
		return 1
	case kernel.Mul, kernel.Convert:
		return 3
	case kernel.Load:
		return 8
	case kernel.Div, kernel.Sqrt:
		return 12
	}
	if in.Type.IsFloat() {
		return 3
	}
	return 1
}

// timetable is the state of list scheduling. Its slices are indexed by value, and it counts time in instructions.
type timetable struct {
	body    kernel.Body
	waiting []kernel.Value // in the body's order
	users   []int          // that are still waiting
	chain   []int          // the cycles from its start to the end of the step
	readyAt []int          // negative while it waits
	now     int
}

// stepOrder returns the values that each step computes, in an order that keeps the processor busy. While too
// many are alive for the registers, it keeps to the body's order, which finishes one thing before it starts another.
func stepOrder(k *kernel.Kernel, target *vec.Target, lanes int) (order []kernel.Value) {
	t, rare := newTimetable(k), k.Body.Rare()
	registers := (lanes + target.Lanes(4) - 1) / target.Lanes(4) // for each value
	alive := make(map[kernel.Value]bool)
	for len(t.waiting) > 0 {
		candidates := lookahead
		if len(alive)*registers >= target.Registers*3/2 { // a few spills cost less than waiting does
			candidates = 1
		}
		v := t.takeNext(candidates, registers)
		if in := k.Body.At(v); in.Op != kernel.Carried {
			alive[v] = true
			for _, arg := range in.Operands() {
				if t.users[arg]--; t.users[arg] == 0 {
					delete(alive, arg)
				}
			}
		}
		if !rare[v] { // which is written inside its branch
			order = append(order, v)
		}
	}
	return order
}

func newTimetable(k *kernel.Kernel) *timetable {
	facts, n := k.Facts(), len(k.Body)+1
	t := &timetable{body: k.Body, users: make([]int, n), chain: make([]int, n), readyAt: make([]int, n)}
	each, _ := k.LoopStores()
	for _, s := range each {
		t.users[s.Value]++
		t.users[s.Offset]++
	}
	for _, c := range k.Recurrence.Carries {
		t.users[c.Next]++
	}
	for v := kernel.Value(len(k.Body)); v > 0; v-- {
		if in := k.Body.At(v); t.users[v] > 0 && facts[v].Varies&k.InnerDims() != 0 {
			t.waiting, t.readyAt[v] = append(t.waiting, v), -1
			t.chain[v] += latency(in)
			for _, arg := range in.Operands() {
				t.users[arg]++
				t.chain[arg] = max(t.chain[arg], t.chain[v])
			}
		}
	}
	slices.Reverse(t.waiting)
	return t
}

// takeNext schedules one of the first few values that wait: the one that can start soonest, and of those the one
// with the longest chain after it. It takes some number of instructions.
func (t *timetable) takeNext(candidates, instructions int) kernel.Value {
	best, soonest := 0, t.start(t.waiting[0])
	for i, v := range t.waiting[:min(len(t.waiting), candidates)] {
		if at := t.start(v); at >= 0 && (at < soonest || at == soonest && t.chain[v] > t.chain[t.waiting[best]]) {
			best, soonest = i, at
		}
	}
	v := t.waiting[best]
	copy(t.waiting[1:], t.waiting[:best])
	t.waiting = t.waiting[1:]
	if t.readyAt[v] = soonest + perCycle*latency(t.body.At(v)); t.readyAt[v] > soonest {
		t.now = soonest + instructions
	}
	return v
}

// start returns when v could start, or -1 if one of its operands still waits.
func (t *timetable) start(v kernel.Value) int {
	at := t.now
	for _, arg := range t.body.At(v).Operands() {
		if t.readyAt[arg] < 0 {
			return -1
		}
		at = max(at, t.readyAt[arg])
	}
	return at
}
