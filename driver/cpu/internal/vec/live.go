package vec

import (
	"math"
	"slices"
)

// LiveRange is the stretch of code in which a register holds a value that is needed.
type LiveRange struct {
	First, Last int32

	// The instructions that read it, and the Ends of loops that keep it, are a linked list in Liveness.reads.
	head, tail int32
	keptBy     int32 // 1 + the start of the loop that last listed it
}

// Liveness says where a program needs each of its registers. An If counts as a loop.
// One Liveness can serve many programs in turn, and then reuses its memory.
type Liveness struct {
	Ranges []LiveRange // by register
	Ends   map[int]int // for the position of each Loop, that of its End

	reads []read // entry 0 ends every list
	open  []openLoop
	keeps []Reg // those of each open loop in turn
}

type read struct{ at, next int32 }

// openLoop keeps the registers from before its start that it touches. They are in Liveness.keeps, from first on.
type openLoop struct {
	start int32
	first int
}

// Find works out the liveness of p's registers.
func (l *Liveness) Find(p *Program) {
	l.Ranges, l.Ends = slices.Grow(l.Ranges[:0], len(p.Classes))[:len(p.Classes)], make(map[int]int)
	l.reads = append(slices.Grow(l.reads[:0], 2*len(p.Code)), read{at: math.MaxInt32})
	for r := range l.Ranges {
		l.Ranges[r] = LiveRange{First: -1}
	}
	for i := range p.Code {
		in, at := &p.Code[i], int32(i)
		for _, r := range in.Operands() {
			l.read(r, at)
		}
		if in.Dst != 0 {
			if l.Ranges[in.Dst].First < 0 {
				l.Ranges[in.Dst].First = at
			}
			l.touch(in.Dst, at)
		}
		switch in.Op {
		case Loop, If:
			l.open = append(l.open, openLoop{at, len(l.keeps)})
		case End, EndIf:
			loop := l.open[len(l.open)-1]
			kept := l.keeps[loop.first:]
			l.open, l.keeps, l.Ends[int(loop.start)] = l.open[:len(l.open)-1], l.keeps[:loop.first], i
			for _, r := range kept { // each adds at most one to the outer loop's, so none is overwritten too soon
				l.read(r, at)
			}
		}
	}
}

func (l *Liveness) read(r Reg, at int32) {
	if life := &l.Ranges[r]; l.reads[life.tail].at != at {
		added := int32(len(l.reads))
		if l.reads = append(l.reads, read{at: at}); life.tail == 0 {
			life.head = added
		} else {
			l.reads[life.tail].next = added
		}
		life.tail = added
	}
	l.touch(r, at)
}

// touch extends a live range. A value from outside a loop is needed again on the next trip.
func (l *Liveness) touch(r Reg, at int32) {
	life := &l.Ranges[r]
	if life.Last = at; len(l.open) > 0 {
		if start := l.open[len(l.open)-1].start; life.First <= start && life.keptBy != start+1 {
			l.keeps, life.keptBy = append(l.keeps, r), start+1
		}
	}
}

// NextReads returns the first two positions, from at on, that read r. A missing one is beyond the
// program's end. It forgets the reads before at, so at must not decrease from one call to the next.
func (l *Liveness) NextReads(r Reg, at int) (first, second int) {
	life := &l.Ranges[r]
	for int(l.reads[life.head].at) < at {
		life.head = l.reads[life.head].next
	}
	next := l.reads[life.head]
	return int(next.at), int(l.reads[next.next].at)
}
