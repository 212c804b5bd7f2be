package vec

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
)

// Tidy removes the instructions that have no effect, and has results that are
// only moved into an accumulator computed there.
func (p *Program) Tidy() {
	p.widenLoads()
	p.removeDead()
	p.coalesce()
	p.sinkFactors()
}

// widenLoads makes a WidenPair part of the load of 2-byte elements that it follows, which must be from a buffer that is not written.
func (p *Program) widenLoads() {
	var loads map[Reg]Instr
	for i, in := range p.Code {
		if in.Op == Load && in.From.Size() == 2 && in.Buffer != Locals {
			if loads == nil {
				loads = make(map[Reg]Instr)
			}
			loads[in.Dst] = in
		} else if load, ok := loads[in.Args[0]]; ok && in.Op == Compute && in.Fn == kernel.WidenPair {
			load.Dst, load.Fn = in.Dst, in.Fn
			p.Code[i] = load
		}
	}
}

func (p *Program) removeDead() {
	needed := make([]bool, len(p.Classes))
	dead := func(in Instr) bool { return in.Dst != 0 && in.Op != Loop && !needed[in.Dst] }
	// An accumulator may be needed only by what comes before its update.
	for changed := true; changed; {
		changed = false
		for i := len(p.Code) - 1; i >= 0; i-- {
			if in := &p.Code[i]; !dead(*in) {
				for _, r := range in.Operands() {
					changed = changed || !needed[r]
					needed[r] = true
				}
			}
		}
	}
	p.Code = slices.DeleteFunc(p.Code, dead)
}

func (p *Program) coalesce() {
	type usage struct{ reads, writes, written, touched int }
	regs := make([]usage, len(p.Classes))
	for i := range p.Code {
		regs[p.Code[i].Dst].writes++
		for _, r := range p.Code[i].Operands() {
			regs[r].reads++
		}
	}
	block := 0
	for i := range p.Code {
		in := &p.Code[i]
		switch from := regs[in.Args[0]]; {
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
	p.Code = slices.DeleteFunc(p.Code, func(in Instr) bool { return in.Op == Move && in.Args[0] == in.Dst })
}
