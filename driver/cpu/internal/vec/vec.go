// Package vec defines the vector code that the CPU driver makes of a kernel:
// counted loops and rare branches around instructions on whole registers. Every
// length, stride and trip count is a constant. A backend only selects
// instructions for it, or interprets it. Package lower writes a [Program], and a [Backend]
// turns it into a [Routine]. This package imports nothing else of the CPU driver.
package vec

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Reg is a virtual register, counted from 1. Most are assigned once; pointers,
// counters and accumulators are assigned again inside loops.
type Reg int32

// Class is what a register holds.
type Class uint8

// The classes of register.
const (
	Vector Class = iota
	Mask         // a truth for each lane; as a vector, all of the lane's bits or none
	Scalar       // a pointer, a position or a counter
	Classes
)

// Op is what an instruction does.
type Op uint8

// Memory ops address element i at Args[0] + Imm + i×Stride bytes in Buffer. Its
// type is From, which they extend to Type, by its sign if that is signed, or cut
// down from Type. They touch exactly Lanes elements.
const (
	Compute  Op = iota // the core op Fn on lanes of Type; a shift with one operand is by Imm; a dot product adds to Args[2] if Target.AddsDots
	Convert            // From to Type, of one size
	Widen              // half Imm of the lanes of Args[0], converted to a Type of twice the size
	Narrow             // the lanes of Args[0] and then Args[1], converted to a Type of half the size
	SumBytes           // Uint32 lanes that add up to the same as all the bytes of Args[0]
	Shuffle            // the 32-bit lanes of Args[0] and Args[1] that Program.Shuffles[Imm] lists
	Move
	Const // Program.Consts[Imm]
	Param // launch argument Imm in every lane
	Splat // the scalar Args[0] in every lane

	Load     // with a Stride of 0, into every lane; Fn may be WidenPair, which it then applies
	LoadIf   // a Load of the lanes in which the whole register Args[1], a mask, holds; the others are 0. See Target.LoadsIf
	Gather   // a Load with lane i moved on by as many elements as Int64 lane i of Args[1] and Args[2]
	Store    // of Args[1]
	Stream   // a Store of a whole, aligned register that bypasses the caches
	Prefetch // a hint, whose address need not be valid
	Check    // unless the mask Args[0] holds in all Lanes, sets Frame.Failed; the first to do so leaves the indices Args[1] and the length Imm

	Base     // the start of Buffer
	Origin   // Args[0] + Frame.Origin[Imm] × Stride
	Offset   // Args[0] + Imm
	Displace // Args[0] + Int64 lane 0 of Args[1] × Stride

	Loop // runs up to its End Imm times, which is at least once, counting down in Dst; setting that to 1 makes a trip the last
	End  // Args[0] is the counter

	// If runs up to its EndIf if the mask Args[0] holds in any of its Lanes, which
	// is rare if it has much code. In between are no loops or other Ifs, and no register that is first
	// assigned there is read afterwards.
	If
	EndIf
)

// Values of Instr.Buffer besides the number of a launch argument.
const (
	Locals   = -1 // Frame.Locals
	NoBuffer = -2 // the pointer only counts a position, and its Base is 0
)

// Instr is one instruction. Only the first Lanes lanes of its result matter.
type Instr struct {
	Op          Op
	Fn          kernel.Op
	Type, From  dtype.DType
	Lanes       int16
	Buffer      int16
	Dst         Reg
	Args        [3]Reg
	Imm, Stride int64
}

// Operands returns the arguments that are present.
func (in *Instr) Operands() []Reg {
	n := 0
	for n < len(in.Args) && in.Args[n] != 0 {
		n++
	}
	return in.Args[:n]
}

// Any marks a lane of a shuffle whose value does not matter.
const Any = -1

// Program is the code of one routine.
type Program struct {
	Code    []Instr
	Classes []Class  // by register; entry 0 is unused
	Consts  []string // each as long as a register

	// Shuffles give the source of each lane, counting on from the first
	// operand into the second.
	Shuffles [][]int16
}

// Target describes a backend to the layers that make code for it.
type Target struct {
	Name      string
	Bytes     int  // in a register
	Registers int  // of class Vector
	Convert64 bool // it converts between Int64 and floats
	Shuffles  bool // a Shuffle costs far less than loading each lane
	// Quads says that a Shuffle of two registers is cheap only if it leaves each lane
	// in its place, or picks alike within each 16 bytes.
	Quads bool
	Small bool // it has lanes of 1 and 2 bytes, with SumBytes and the ops that expand.LaneSize lists
	Masks bool // it has LoadIf
	Pairs bool // adjacent registers load together, so a Load into every lane costs as much as two

	// Dots lists the dot products that it has. With DotInt16 it has WidenPair too.
	Dots []kernel.Op
	// AddsDots says that they take an accumulator. Otherwise that is a separate Add.
	AddsDots bool

	// MinLane, unless 0, is the size of the narrowest lane in one program, in place of 4.
	MinLane int
}

// LoadsIf reports whether a LoadIf can read elements of the given size in bytes, which are stride elements apart.
func (t *Target) LoadsIf(size int, stride int64) bool { return t.Masks && size >= 4 && stride == 1 }

// Key returns text that differs between targets whose code may.
func (t *Target) Key() string { return fmt.Sprintf("%s%v", t.Name, t.Dots) }

// Lanes returns how many lanes of the given size in bytes a register has.
func (t *Target) Lanes(size int) int { return t.Bytes / t.LaneSize(size) }

// LaneSize returns the size of the lane that holds an element of the given size.
func (t *Target) LaneSize(size int) int { return max(size, cmp.Or(t.MinLane, 4)) }

// Frame is all that a routine is given. Generated code reads its fields by offset.
type Frame struct {
	Args   []driver.Region
	Params []uint64
	Origin []int64 // which tile to compute
	Locals []byte  // the routine's own buffers, which last for a launch
	Spills []byte  // the backend's; like Locals, aligned to 64 bytes

	// The first Check that fails sets Failed, and leaves the register of indices and the length that it was given.
	// For each lane that passed, either its bit in Failed or its index is 0.
	Failed  uint64
	Length  int64
	Indices [8]int64
}

// BadIndex returns the first of the indices that failed its check.
func (f *Frame) BadIndex() int64 {
	for lane, index := range f.Indices {
		if f.Failed>>lane&1 != 0 && index != 0 {
			return index
		}
	}
	return 0
}

// Routine is a program that can run.
type Routine interface {
	Run(*Frame)

	// Spills returns the bytes that Frame.Spills must have.
	Spills() int
}

// Backend turns programs into routines.
type Backend struct {
	Target

	// Load returns a routine for each program. They release what they hold
	// when they are collected.
	Load func([]*Program) ([]Routine, error)

	// Assemble returns a program's machine instructions, without its constants,
	// for people to read. It is nil for an interpreter.
	Assemble func(*Program) []byte
}
