package vec

// LiveRange is the stretch of code in which a register holds a value that is needed.
type LiveRange struct {
	First, Last int
	Reads       []int // the instructions that read it, and the Ends of loops that keep it
}

// LiveRanges returns the live range of each register, and for each Loop the position of its End.
// An If counts as a loop.
func (p *Program) LiveRanges() (ranges []LiveRange, ends map[int]int) {
	ranges, ends = make([]LiveRange, len(p.Classes)), make(map[int]int)
	const usualReads = 2
	room := make([]int, usualReads*len(ranges))
	for r := range ranges {
		ranges[r] = LiveRange{First: -1, Reads: room[usualReads*r:][:0:usualReads]}
	}
	type loop struct {
		start int
		keeps []Reg // registers from before the loop that it touches
	}
	var open []loop
	keptBy := make([]int, len(p.Classes)) // 1 + the start of the loop that last listed it

	// A value from outside a loop is needed again on the next trip.
	touch := func(r Reg, at int) {
		ranges[r].Last = at
		if len(open) > 0 {
			if l := &open[len(open)-1]; ranges[r].First <= l.start && keptBy[r] != l.start+1 {
				l.keeps, keptBy[r] = append(l.keeps, r), l.start+1
			}
		}
	}
	read := func(r Reg, at int) {
		if reads := ranges[r].Reads; len(reads) == 0 || reads[len(reads)-1] != at {
			ranges[r].Reads = append(reads, at)
		}
		touch(r, at)
	}
	for i := range p.Code {
		in := &p.Code[i]
		for _, r := range in.Operands() {
			read(r, i)
		}
		if in.Dst != 0 {
			if ranges[in.Dst].First < 0 {
				ranges[in.Dst].First = i
			}
			touch(in.Dst, i)
		}
		switch in.Op {
		case Loop, If:
			open = append(open, loop{start: i})
		case End, EndIf:
			l := open[len(open)-1]
			open, ends[l.start] = open[:len(open)-1], i
			for _, r := range l.keeps {
				read(r, i)
			}
		}
	}
	return ranges, ends
}
