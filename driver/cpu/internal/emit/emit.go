// Package emit is the part of generating machine code that is the same for every
// processor: the walk through a program, its constants, and where its arguments are.
// Packages amd64 and arm64 give it a [Selector]. It may import vec, regalloc and native.
package emit

import (
	"math/bits"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/regalloc"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
)

// Selector emits one processor's instructions.
type Selector interface {
	// Instr emits anything but a loop or a branch.
	Instr(*vec.Instr)

	// Set gives a scalar register a value.
	Set(reg int, v int64)

	// Head starts the body of a loop, and returns its position.
	Head() int

	// CountDown takes 1 from a scalar register, and Repeat then jumps to a head
	// unless that left 0. Spills and reloads may come between the two.
	CountDown(reg int)
	Repeat(head int)

	// Skip jumps unless the mask of an If holds in some lane, to where Land is
	// called with its result.
	Skip(*vec.Instr) int
	Land(skip int)
}

// Walk has s emit p, and keeps a in step.
func Walk(p *vec.Program, a *regalloc.Allocator, s Selector) {
	var open []int
	innermost := func() (at int) {
		at, open = open[len(open)-1], open[:len(open)-1]
		return at
	}
	for i := range p.Code {
		a.At(i)
		switch in := &p.Code[i]; in.Op {
		case vec.Const:
		case vec.Loop:
			s.Set(a.Def(in.Dst), in.Imm)
			a.Enter()
			open = append(open, s.Head())
		case vec.End:
			s.CountDown(a.Use(in.Args[0]))
			a.Def(in.Args[0])
			a.Leave()
			s.Repeat(innermost())
		case vec.If:
			open = append(open, s.Skip(in))
			a.Branch()
		case vec.EndIf:
			a.Leave()
			s.Land(innermost())
		default:
			s.Instr(in)
		}
	}
}

// Argument returns where a launch argument's pointer and offset are, from the start of Frame.Args.
func Argument(buffer int) (pointer, offset int) {
	var r driver.Region
	start := buffer * int(unsafe.Sizeof(r))
	return start + int(unsafe.Offsetof(r.Memory)+unsafe.Offsetof(r.Host)), start + int(unsafe.Offsetof(r.Offset))
}

// Pieces calls move for the powers of two that make up n, largest first.
func Pieces(n int, move func(offset, size int)) {
	for offset := 0; offset < n; {
		size := 1 << (bits.Len(uint(n-offset)) - 1)
		move(offset, size)
		offset += size
	}
}
