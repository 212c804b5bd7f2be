// Package regalloc assigns machine registers while a backend emits a vec.Program. It is asked for
// the register of each operand and result, and has the backend emit spills and reloads. It imports only vec.
//
// In straight code it evicts the value whose next use is furthest off. Before a
// loop it loads the values that the loop uses most, and at the end of each trip
// it puts them back where they were.
package regalloc

import (
	"math"
	"slices"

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
	values   []value
	ends     map[int]int
	expiring map[int][]vec.Reg // by End: the values that its loop is the last to need
	loops    []state           // of the open loops, at their heads
	at       int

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
	vec.LiveRange
	class   vec.Class
	reg     int
	home    Home
	hasHome bool
	dirty   bool // its register is newer than its home
}

// New returns an allocator of the listed registers. If there are none of class
// Mask, masks are vectors.
func New(p *vec.Program, regs [vec.Classes][]int, m Machine) *Allocator {
	ranges, ends := p.LiveRanges()
	a := &Allocator{p: p, machine: m, ends: ends, expiring: make(map[int][]vec.Reg), values: make([]value, len(ranges)), at: none}
	for c := range regs {
		a.files[c].regs = regs[c]
	}
	for r, life := range ranges {
		a.values[r] = value{LiveRange: life, class: p.Classes[r], reg: none}
		if regs[p.Classes[r]] == nil {
			a.values[r].class = vec.Vector
		}
		if life.First >= 0 && (p.Code[life.Last].Op == vec.End || p.Code[life.Last].Op == vec.EndIf) {
			a.expiring[life.Last] = append(a.expiring[life.Last], vec.Reg(r))
		}
	}
	return a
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
		a.values[in.Dst].home, a.values[in.Dst].hasHome = Home{true, int(in.Imm)}, true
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
	if r == 0 || v.Last > a.at {
		return
	}
	a.vacate(r)
	if v.hasHome && !v.home.Const {
		a.vacant = append(a.vacant, v.home.Index)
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
	v.reg, a.files[v.class].holds[reg] = reg, r
	a.files[v.class].claimed |= 1 << reg
}

// Use returns the register that holds r, loading it if need be.
func (a *Allocator) Use(r vec.Reg) int {
	if v := &a.values[r]; v.reg == none {
		a.reload(r, a.take(v.class, a.usual(r)))
	}
	return a.values[r].reg
}

func (a *Allocator) reload(r vec.Reg, reg int) {
	v := &a.values[r]
	a.machine.Reload(v.class, reg, v.home)
	a.occupy(r, reg)
	v.dirty = false
}

// Loaded reports whether r is in a register.
func (a *Allocator) Loaded(r vec.Reg) bool { return a.values[r].reg != none }

// Dying reports whether nothing after the current instruction needs r.
func (a *Allocator) Dying(r vec.Reg) bool { return a.values[r].Last <= a.at }

// Find is Use for an operand that may be in memory. If it is, the register is negative.
func (a *Allocator) Find(r vec.Reg) (int, Home) {
	const soon = 8
	v := &a.values[r]
	if v.reg == none && v.nextRead(a.at+1) <= a.at+soon && a.spare(v.class) > 1 {
		a.Use(r)
	}
	return v.reg, v.home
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
		return v.reg
	}
	reusable := func(reg int) bool {
		if reg < 0 {
			return false
		}
		return f.temps>>reg&1 != 0 || f.holds[reg] != 0 && a.values[f.holds[reg]].Last <= a.at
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
	victim, furthest := none, none
	for _, reg := range f.regs {
		if f.claimed>>reg&1 != 0 {
			continue
		}
		if f.holds[reg] == 0 {
			return reg
		}
		if next := a.values[f.holds[reg]].nextRead(a.at); next > furthest {
			victim, furthest = reg, next
		}
	}
	a.evict(f.holds[victim])
	return victim
}

// nextRead returns the first position, from at on, that reads the value.
func (v *value) nextRead(at int) int {
	if i, _ := slices.BinarySearch(v.Reads, at); i < len(v.Reads) {
		return v.Reads[i]
	}
	return math.MaxInt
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
			v.home, v.hasHome = Home{Index: a.newSlot()}, true
		}
		a.machine.Spill(v.class, v.reg, v.home)
		v.dirty = false
	}
	return v.home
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
