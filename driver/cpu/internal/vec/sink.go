package vec

import "github.com/weft/weft/internal/ir/kernel"

// sinkFactors moves the conversion that makes a factor of a MulAdd, and the mask or shift before that, down
// to the MulAdd. A block computes each value for all its registers in turn, so those would otherwise
// take a temporary for each register, and leave room for too few sums to hide their latency.
func (p *Program) sinkFactors() {
	reads, writes, written := make([]int, len(p.Classes)), make([]int, len(p.Classes)), make([]int, len(p.Classes))
	for i := range p.Code {
		in := &p.Code[i]
		writes[in.Dst]++
		written[in.Dst] = i
		for _, r := range in.Operands() {
			reads[r]++
		}
	}
	// feeders has, for each instruction, one that is to come just before it.
	feeders, moved, block := make(map[int]int), make([]bool, len(p.Code)), 0
	sink := func(to int, suits func(*Instr) bool) (int, bool) {
		r := p.Code[to].Args[0]
		from := &p.Code[written[r]]
		if reads[r] != 1 || writes[r] != 1 || written[r] < block || !suits(from) || writes[from.Args[0]] != 1 || from.Args[1] != 0 && writes[from.Args[1]] != 1 {
			return 0, false
		}
		feeders[to], moved[written[r]] = written[r], true
		return written[r], true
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
