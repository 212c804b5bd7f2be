package vec

import (
	"slices"
	"sync"

	"github.com/weft/weft/internal/ir/kernel"
)

// Tidy removes the instructions that have no effect, and has results that are
// only moved into an accumulator computed there.
func (p *Program) Tidy() {
	table := spareUsages.Get().(*[]usage)
	defer spareUsages.Put(table)
	*table = slices.Grow((*table)[:0], len(p.Classes))
	regs := (*table)[:len(p.Classes)]
	p.widenLoads()
	p.removeDead(regs)
	p.coalesce(regs)
	p.sinkFactors(regs)
}

// usage is what a pass knows of a register.
type usage struct {
	reads, writes    int32
	written, touched int32 // the last position at which it was
}

var spareUsages = sync.Pool{New: func() any { return new([]usage) }}

// count sets each register's reads and writes.
func (p *Program) count(regs []usage) {
	clear(regs)
	for i := range p.Code {
		regs[p.Code[i].Dst].writes++
		for _, r := range p.Code[i].Operands() {
			regs[r].reads++
		}
	}
}

// filter keeps the instructions for which keep holds.
func (p *Program) filter(keep func(*Instr) bool) {
	n := 0
	for i := range p.Code {
		if in := &p.Code[i]; keep(in) {
			p.Code[n] = *in
			n++
		}
	}
	p.Code = p.Code[:n]
}

// widenLoads makes a WidenPair part of the load of 2-byte elements that it follows, which must be from a buffer that is not written.
func (p *Program) widenLoads() {
	var loads map[Reg]Instr
	for i := range p.Code {
		if in := &p.Code[i]; in.Op == Load && in.From.Size() == 2 && in.Buffer != Locals {
			if loads == nil {
				loads = make(map[Reg]Instr)
			}
			loads[in.Dst] = *in
		} else if in.Op == Compute && in.Fn == kernel.WidenPair {
			if load, ok := loads[in.Args[0]]; ok {
				load.Dst, load.Fn = in.Dst, in.Fn
				*in = load
			}
		}
	}
}

func (p *Program) removeDead(regs []usage) {
	clear(regs)
	isLive := func(in *Instr) bool { return in.Dst == 0 || in.Op == Loop || regs[in.Dst].reads > 0 }
	// An accumulator may be needed only by what comes before its update, which has then been passed over.
	for again := true; again; {
		again = false
		for i := len(p.Code) - 1; i >= 0; i-- {
			in := &p.Code[i]
			if !isLive(in) {
				regs[in.Dst].writes = 1
				continue
			}
			for _, r := range in.Operands() {
				again = again || regs[r].reads == 0 && regs[r].writes > 0
				regs[r].reads = 1
			}
		}
	}
	p.filter(isLive)
}

func (p *Program) coalesce(regs []usage) {
	p.count(regs)
	var block int32
	for i := range p.Code {
		in, i := &p.Code[i], int32(i)
		switch from := &regs[in.Args[0]]; {
		case in.Op == Loop || in.Op == End || in.Op == If || in.Op == EndIf:
			block = i
		case in.Op == Move && from.reads == 1 && from.writes == 1 && from.written >= block &&
			regs[in.Dst].touched <= from.written && p.Code[from.written].Op != Const:
			p.Code[from.written].Dst, in.Args[0] = in.Dst, in.Dst
		}
		for _, r := range in.Operands() {
			regs[r].touched = i
		}
		regs[in.Dst].written, regs[in.Dst].touched = i, i
	}
	p.filter(func(in *Instr) bool { return in.Op != Move || in.Args[0] != in.Dst })
}
