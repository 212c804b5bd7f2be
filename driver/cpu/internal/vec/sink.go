package vec

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
)

// sinkFactors moves the conversion that makes a factor of a MulAdd, and the mask or shift before that, down
// to the MulAdd. A block computes each value for all its registers in turn, so those would otherwise
// take a temporary for each register, and leave room for too few sums to hide their latency.
func (p *Program) sinkFactors(regs []usage) {
	if !slices.ContainsFunc(p.Code, func(in Instr) bool { return in.Op == Convert }) {
		return
	}
	p.count(regs)
	for i := range p.Code {
		regs[p.Code[i].Dst].written = int32(i)
	}
	// feeders has, for each instruction, one that is to come just before it.
	feeders, moved, block := make(map[int]int), make([]bool, len(p.Code)), 0
	sink := func(to int, suits func(*Instr) bool) (int, bool) {
		r := regs[p.Code[to].Args[0]]
		at, from := int(r.written), &p.Code[r.written]
		if r.reads != 1 || r.writes != 1 || at < block || !suits(from) || regs[from.Args[0]].writes != 1 || from.Args[1] != 0 && regs[from.Args[1]].writes != 1 {
			return 0, false
		}
		feeders[to], moved[at] = at, true
		return at, true
	}
	for i := range p.Code {
		switch in := &p.Code[i]; {
		case in.Op == Loop || in.Op == End || in.Op == If || in.Op == EndIf:
			block = i
		case in.Op == Compute && in.Fn == kernel.MulAdd:
			if at, ok := sink(i, func(in *Instr) bool { return in.Op == Convert }); ok {
				sink(at, func(in *Instr) bool { return in.Op == Compute && (in.Fn == kernel.And || in.Fn == kernel.Shr) })
			}
		}
	}
	if len(feeders) == 0 {
		return
	}
	code := make([]Instr, 0, len(p.Code))
	var place func(i int)
	place = func(i int) {
		if from, ok := feeders[i]; ok {
			place(from)
		}
		code = append(code, p.Code[i])
	}
	for i := range p.Code {
		if !moved[i] {
			place(i)
		}
	}
	p.Code = code
}
