package regalloc

import (
	"cmp"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/vec"
)

// state is what the registers hold at the head of a loop, or at an If.
type state struct {
	holds [vec.Classes][32]vec.Reg
	dirty [vec.Classes][32]bool
}

// usual returns the register that r has at the head of the innermost loop, or none.
func (a *Allocator) usual(r vec.Reg) int {
	if len(a.loops) == 0 {
		return none
	}
	return slices.Index(a.loops[len(a.loops)-1].holds[a.values[r].class][:], r)
}

// demand is what a loop asks of the registers. Each value that it touches has its weight, and whether it is written.
type demand struct {
	touched  []vec.Reg        // the values from outside that it reads or writes
	pressure [vec.Classes]int // the most of its own values that are alive at once
}

func (a *Allocator) survey(start, end int) *demand {
	d := &a.demand
	for _, r := range d.touched {
		a.values[r].weight = 0
	}
	*d = demand{touched: d.touched[:0]}
	isOuter := func(r vec.Reg) bool { return int(a.values[r].first) <= start }
	var alive [vec.Classes]int
	weight := 1
	touch := func(r vec.Reg) {
		if a.values[r].weight == 0 {
			d.touched = append(d.touched, r)
		}
		a.values[r].weight += weight
	}
	for i := start + 1; i <= end; i++ {
		in := &a.p.Code[i]
		for j, r := range in.Operands() {
			if v := &a.values[r]; isOuter(r) {
				touch(r)
			} else if int(v.last) == i && !slices.Contains(in.Args[:j], r) {
				alive[v.class]--
			}
		}
		if v := &a.values[in.Dst]; in.Dst != 0 && isOuter(in.Dst) {
			touch(in.Dst)
			v.weight += 2 * weight // through memory, its chain from trip to trip would be long
			v.writtenIn = int32(start) + 1
		} else if in.Dst != 0 && int(v.first) == i {
			alive[v.class]++
			d.pressure[v.class] = max(d.pressure[v.class], alive[v.class])
		}
		const trips = 8 // a guess
		switch in.Op {
		case vec.Loop:
			weight = min(weight, 1<<24) * trips
		case vec.If: // rare code makes room for itself
			for last := a.live.Ends[i] - 1; i < last; i++ {
				if r := a.p.Code[i+1].Dst; isOuter(r) {
					a.values[r].writtenIn = int32(start) + 1
				}
			}
		case vec.End:
			weight = max(weight/trips, 1)
			fallthrough
		case vec.EndIf:
			for _, r := range a.expiring[i] {
				if !isOuter(r) && r != in.Args[0] {
					alive[a.values[r].class]--
				}
			}
		}
	}
	a.values[a.p.Code[start].Dst].writtenIn = int32(start) + 1
	return d
}

// Enter comes after the code that sets the counter of a Loop, and before its head.
func (a *Allocator) Enter() {
	d := a.survey(a.at, a.live.Ends[a.at])
	slices.SortStableFunc(d.touched, func(r, s vec.Reg) int { return cmp.Compare(a.values[s].weight, a.values[r].weight) })
	var head state
	for c := range vec.Classes {
		f := &a.files[c]
		residents := a.choose(c, d)
		f.claimed = 0
		for _, r := range f.holds {
			if r != 0 && !slices.Contains(residents, r) {
				a.evict(r)
			}
		}
		for _, r := range residents {
			v := &a.values[r]
			if v.reg == none {
				a.reload(r, a.take(c, a.usual(r)))
			}
			v.dirty = v.dirty || int(v.writtenIn) == a.at+1
			head.holds[c][v.reg], head.dirty[c][v.reg] = r, v.dirty
		}
	}
	a.loops = append(a.loops, head)
}

// choose returns the values of a class that stay in registers from trip to trip:
// those used most, and then those that merely need not be moved.
func (a *Allocator) choose(c vec.Class, d *demand) []vec.Reg {
	f := &a.files[c]
	wanted := slices.DeleteFunc(slices.Clone(d.touched), func(r vec.Reg) bool { return a.values[r].class != c })
	room := len(f.regs) - d.pressure[c]
	if len(wanted) > room {
		return wanted[:max(room-1, 0)] // the others need a register to pass through
	}
	const temps = 2
	for _, r := range f.holds {
		if r != 0 && a.values[r].weight == 0 && len(wanted) < room-temps {
			wanted = append(wanted, r)
		}
	}
	return wanted
}

// Branch comes after the jump of an If. It moves nothing, so that the code which
// is skipped pays for all the registers that it needs.
func (a *Allocator) Branch() {
	for _, in := range a.p.Code[a.at:a.live.Ends[a.at]] {
		if v := &a.values[in.Dst]; in.Dst != 0 && v.reg != none {
			v.dirty = true
		}
	}
	var head state
	for c := range a.files {
		for reg, r := range a.files[c].holds {
			if r != 0 && !a.Dying(r) {
				head.holds[c][reg], head.dirty[c][reg] = r, a.values[r].dirty
			}
		}
	}
	a.loops = append(a.loops, head)
}

// Leave puts values where they were at Enter or Branch. It comes at an EndIf, or
// after the code that counts at an End and before the branch back.
// The moves that it has the machine emit must leave the flags alone.
func (a *Allocator) Leave() {
	head := a.loops[len(a.loops)-1]
	a.loops = a.loops[:len(a.loops)-1]
	for c := range a.files {
		for reg, r := range a.files[c].holds {
			if r != 0 && head.holds[c][reg] != r {
				a.evict(r)
			}
		}
		for reg, r := range head.holds[c] {
			if r == 0 {
				continue
			}
			if a.values[r].reg == none {
				a.reload(r, reg)
			}
			a.values[r].dirty = head.dirty[c][reg]
		}
	}
	for _, r := range a.expiring[a.at] {
		a.expire(r)
	}
}
