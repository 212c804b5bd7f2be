// Package regalloc assigns machine registers while a backend emits a vec.Program. It is asked for
// the register of each operand and result, and has the backend emit spills and reloads. It imports only vec.
//
// In straight code it evicts the value whose next use is furthest off. Before a
// loop it loads the values that the loop uses most, and at the end of each trip
// it puts them back where they were.
package regalloc

import (
	"slices"
	"sync"

	"github.com/weft/weft/driver/cpu/internal/vec"
)

// Home is where a value is kept when it is in no register.
type Home struct {
	Const bool // Index counts the program's constants, and otherwise spill slots
	Index int
}

// Machine emits the moves between registers and homes.
type Machine interface {
	Spill(c vec.Class, reg int, to Home)
	Reload(c vec.Class, reg int, from Home)
}

const none = -1

// Allocator tracks where each value is. For each instruction in turn the backend
// calls At, then Use or Find for its operands, Temp as it needs, and last Def.
type Allocator struct {
	p        *vec.Program
	machine  Machine
	files    [vec.Classes]file
	live     vec.Liveness
	values   []value
	expiring map[int][]vec.Reg // by End: the values that its loop is the last to need
	loops    []state           // of the open loops, at their heads
	at       int
	demand   demand // of the loop that was entered last

	slots  int
	vacant []int
}

// file is the machine's registers of one class.
type file struct {
	regs    []int
	holds   [32]vec.Reg
	claimed uint32 // by the current instruction
	temps   uint32
}

type value struct {
	first, last int32 // of its live range
	index       int32 // of its home
	writtenIn   int32 // 1 + the start of the last loop that was found to write it
	weight      int   // how much the loop that was entered last uses it
	class       vec.Class
	reg         int8
	hasHome     bool
	isConst     bool // its home is a constant
	dirty       bool // its register is newer than its home
}

func (v *value) home() Home { return Home{v.isConst, int(v.index)} }

// diesBy reports whether nothing after some position needs v.
func (v *value) diesBy(at int) bool { return int(v.last) <= at }

// spares has the allocators whose tables can be used again.
var spares = sync.Pool{New: func() any { return new(Allocator) }}

// New returns an allocator of the listed registers. If there are none of class
// Mask, masks are vectors.
func New(p *vec.Program, regs [vec.Classes][]int, m Machine) *Allocator {
	a := spares.Get().(*Allocator)
	a.live.Find(p)
	*a = Allocator{
		p: p, machine: m, live: a.live, expiring: make(map[int][]vec.Reg), at: none,
		values: slices.Grow(a.values[:0], len(p.Classes))[:len(p.Classes)], loops: a.loops[:0], demand: demand{touched: a.demand.touched[:0]},
	}
	for c := range regs {
		a.files[c].regs = regs[c]
	}
	for r, life := range a.live.Ranges {
		a.values[r] = value{first: life.First, last: life.Last, class: p.Classes[r], reg: none}
		if regs[p.Classes[r]] == nil {
			a.values[r].class = vec.Vector
		}
		if life.First >= 0 && (p.Code[life.Last].Op == vec.End || p.Code[life.Last].Op == vec.EndIf) {
			a.expiring[int(life.Last)] = append(a.expiring[int(life.Last)], vec.Reg(r))
		}
	}
	return a
}

// Release lets a later call of [New] reuse the allocator's memory.
func (a *Allocator) Release() {
	a.p, a.machine = nil, nil
	spares.Put(a)
}

// Slots returns how many spill slots the code has needed.
func (a *Allocator) Slots() int { return a.slots }

// At moves on to instruction i. A Const needs no code, and no further call.
func (a *Allocator) At(i int) {
	for c := range a.files {
		a.files[c].claimed, a.files[c].temps = 0, 0
	}
	if a.at != none {
		last := &a.p.Code[a.at]
		for _, r := range last.Operands() {
			a.expire(r)
		}
		a.expire(last.Dst)
	}
	a.at = i
	in := &a.p.Code[i]
	if in.Op == vec.Const {
		v := &a.values[in.Dst]
		v.index, v.isConst, v.hasHome = int32(in.Imm), true, true
	}
	for _, r := range in.Operands() {
		if v := &a.values[r]; v.reg != none {
			a.files[v.class].claimed |= 1 << v.reg
		}
	}
}

// expire frees what r holds if its live range has ended.
func (a *Allocator) expire(r vec.Reg) {
	v := &a.values[r]
	if r == 0 || !v.diesBy(a.at) {
		return
	}
	a.vacate(r)
	if v.hasHome && !v.isConst {
		a.vacant = append(a.vacant, int(v.index))
	}
	v.hasHome = false
}

func (a *Allocator) vacate(r vec.Reg) {
	if v := &a.values[r]; v.reg != none {
		a.files[v.class].holds[v.reg], v.reg = 0, none
	}
}

func (a *Allocator) occupy(r vec.Reg, reg int) {
	v := &a.values[r]
	v.reg, a.files[v.class].holds[reg] = int8(reg), r
	a.files[v.class].claimed |= 1 << reg
}

// Use returns the register that holds r, loading it if need be.
func (a *Allocator) Use(r vec.Reg) int {
	if v := &a.values[r]; v.reg == none {
		a.reload(r, a.take(v.class, a.usual(r)))
	}
	return int(a.values[r].reg)
}

func (a *Allocator) reload(r vec.Reg, reg int) {
	v := &a.values[r]
	a.machine.Reload(v.class, reg, v.home())
	a.occupy(r, reg)
	v.dirty = false
}

// Loaded reports whether r is in a register.
func (a *Allocator) Loaded(r vec.Reg) bool { return a.values[r].reg != none }

// Dying reports whether nothing after the current instruction needs r.
func (a *Allocator) Dying(r vec.Reg) bool { return a.values[r].diesBy(a.at) }

// Find is Use for an operand that may be in memory. If it is, the register is negative.
func (a *Allocator) Find(r vec.Reg) (int, Home) {
	const soon = 8
	v := &a.values[r]
	if v.reg == none && a.readAfter(r) <= a.at+soon && a.spare(v.class) > 1 {
		a.Use(r)
	}
	return int(v.reg), v.home()
}

// readAfter returns the first position after the current one that reads r.
func (a *Allocator) readAfter(r vec.Reg) int {
	first, second := a.live.NextReads(r, a.at)
	if first == a.at {
		return second
	}
	return first
}

func (a *Allocator) spare(c vec.Class) (n int) {
	f := &a.files[c]
	for _, reg := range f.regs {
		if f.holds[reg] == 0 && f.claimed>>reg&1 == 0 {
			n++
		}
	}
	return n
}

// Temp returns a register that is the instruction's own.
func (a *Allocator) Temp(c vec.Class) int {
	if a.files[c].regs == nil {
		c = vec.Vector
	}
	reg := a.take(c, none)
	a.files[c].claimed |= 1 << reg
	a.files[c].temps |= 1 << reg
	return reg
}

// Def returns the register for the result r. It may be that of an operand, so
// the backend writes it last. It is the first of prefer that is free to be
// overwritten, if there is one and r has no place yet.
func (a *Allocator) Def(r vec.Reg, prefer ...int) int {
	v := &a.values[r]
	f := &a.files[v.class]
	if v.dirty = true; v.reg != none {
		return int(v.reg)
	}
	reusable := func(reg int) bool {
		if reg < 0 {
			return false
		}
		return f.temps>>reg&1 != 0 || f.holds[reg] != 0 && a.Dying(f.holds[reg])
	}
	reg := a.usual(r)
	if reg == none || f.holds[reg] != 0 || f.claimed>>reg&1 != 0 {
		if i := slices.IndexFunc(prefer, reusable); i >= 0 {
			reg = prefer[i]
		} else if i = slices.IndexFunc(f.regs, func(reg int) bool { return f.holds[reg] != 0 && reusable(reg) }); i >= 0 {
			reg = f.regs[i]
		} else {
			reg = a.take(v.class, none)
		}
	}
	a.vacate(f.holds[reg])
	a.occupy(r, reg)
	return reg
}

// take returns a register that holds nothing: wanted if that does not.
func (a *Allocator) take(c vec.Class, wanted int) int {
	f := &a.files[c]
	if wanted != none && f.holds[wanted] == 0 && f.claimed>>wanted&1 == 0 {
		return wanted
	}
	for _, reg := range f.regs {
		if f.holds[reg] == 0 && f.claimed>>reg&1 == 0 {
			return reg
		}
	}
	victim, furthest := none, none
	for _, reg := range f.regs {
		if f.claimed>>reg&1 != 0 {
			continue
		}
		if next, _ := a.live.NextReads(f.holds[reg], a.at); next > furthest {
			victim, furthest = reg, next
		}
	}
	a.evict(f.holds[victim])
	return victim
}

func (a *Allocator) evict(r vec.Reg) {
	a.Stored(r)
	a.vacate(r)
}

// Stored returns r's home, having brought that up to date.
func (a *Allocator) Stored(r vec.Reg) Home {
	v := &a.values[r]
	if v.dirty {
		if !v.hasHome {
			v.index, v.isConst, v.hasHome = int32(a.newSlot()), false, true
		}
		a.machine.Spill(v.class, int(v.reg), v.home())
		v.dirty = false
	}
	return v.home()
}

func (a *Allocator) newSlot() int {
	if n := len(a.vacant); n > 0 {
		slot := a.vacant[n-1]
		a.vacant = a.vacant[:n-1]
		return slot
	}
	a.slots++
	return a.slots - 1
}
