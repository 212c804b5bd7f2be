package amd64

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// The general registers that have a fixed role.
const (
	rax = 0 // any instruction's scratch
	rsp = 4
	rbp = 5
	rsi = 6 // Frame.Spills
	rdi = 7 // the Frame
)

// operand is the register or memory that a ModRM byte names.
type operand struct {
	reg   int // or the base of an address; inPool for a constant
	isMem bool
	disp  int32
	index int
	scale int // 0 if there is no index
}

// inPool is the base of an address that counts from the start of the code.
const inPool = -1

func register(r int) operand { return operand{reg: r} }

func memory(base int, disp int32) operand { return operand{reg: base, isMem: true, disp: disp} }

func (o operand) plus(bytes int) operand {
	o.disp += int32(bytes)
	return o
}

// assembler appends machine code. Constants lie before it, so that their
// distance is known when an instruction is encoded.
type assembler struct {
	code []byte
	evex bool // vector instructions use AVX-512's encoding

	// constants holds the places of the displacements that count from the pool's
	// end, and need its size taken off.
	constants []int
}

// vector is one VEX or EVEX instruction.
type vector struct {
	*opcode
	bytes    int // the vector length
	reg, src int // ModRM.reg, and the extra source or 0
	rm       operand
	mask     int // an opmask register, or 0
	zeroing  bool
	imm      []byte
}

func (a *assembler) emit(v vector) {
	if v.digit != 0 { // ModRM.reg extends the opcode, and the result is in the other field
		v.reg, v.src = int(v.digit), v.reg
	}
	r, x, b := v.reg>>3&1, v.rm.index>>3&1, max(v.rm.reg, 0)>>3&1
	length, unit := bits.Len(uint(v.bytes))-5, 1
	if a.evex && v.flags&vexOnly == 0 {
		if !v.rm.isMem {
			x = v.rm.reg >> 4
		}
		unit = v.memoryBytes(v.bytes)
		a.bytes(0x62,
			^(r<<3|x<<2|b<<1|v.reg>>4)<<4|int(v.space),
			bit(v.flags&evexW != 0)<<7|^v.src&15<<3|4|int(v.prefix),
			bit(v.zeroing)<<7|length<<5|^v.src>>4&1<<3|v.mask)
	} else if last := ^v.src&15<<3 | length<<2 | int(v.prefix); x|b == 0 && v.space == map0F && v.flags&vexW == 0 {
		a.bytes(0xc5, ^r<<7|last)
	} else {
		a.bytes(0xc4, ^(r<<2|x<<1|b)<<5|int(v.space), bit(v.flags&vexW != 0)<<7|last)
	}
	a.code = append(a.code, v.code)
	a.modRM(v.reg, v.rm, unit, len(v.imm))
	a.code = append(a.code, v.imm...)
}

// modRM encodes the operands. A short displacement counts in units, and trailing
// bytes of the instruction will follow.
func (a *assembler) modRM(reg int, rm operand, unit, trailing int) {
	reg = reg & 7 << 3
	if !rm.isMem {
		a.bytes(0xc0 | reg | rm.reg&7)
		return
	}
	if rm.reg == inPool {
		a.bytes(reg | 5)
		a.constants = append(a.constants, len(a.code))
		a.int32(rm.disp - int32(len(a.code)+4+trailing))
		return
	}
	mode, short := 0x80, int(rm.disp)/unit
	if rm.disp == 0 && rm.reg&7 != rbp {
		mode = 0
	} else if short*unit == int(rm.disp) && short == int(int8(short)) {
		mode = 0x40
	}
	switch {
	case rm.scale != 0:
		a.bytes(mode|reg|rsp, bits.TrailingZeros(uint(rm.scale))<<6|rm.index&7<<3|rm.reg&7)
	case rm.reg&7 == rsp:
		a.bytes(mode|reg|rsp, rsp<<3|rsp)
	default:
		a.bytes(mode | reg | rm.reg&7)
	}
	switch mode {
	case 0x40:
		a.bytes(short)
	case 0x80:
		a.int32(rm.disp)
	}
}

// The opcodes of instructions on general registers, with the order of their operands.
const (
	addLoad   = 0x03   // reg += rm
	movStore  = 0x89   // rm = reg
	movLoad   = 0x8b   // reg = rm
	lea       = 0x8d   // reg = &rm
	imulLoad  = 0x0faf // reg *= rm
	immediate = 0x81   // rm = rm digit imm32
	unary     = 0xff   // rm = digit rm

	digitDec, digitAnd, digitXor = 1, 4, 6
)

// general emits an instruction on general registers of 4 or 8 bytes.
func (a *assembler) general(opcode, size, reg int, rm operand) {
	a.bytes(0x40 | size&8 | reg>>3<<2 | rm.index>>3<<1 | rm.reg>>3)
	if opcode > 0xff {
		a.bytes(opcode >> 8)
	}
	a.bytes(opcode)
	a.modRM(reg, rm, 1, 0)
}

// set loads a constant, and leaves the flags alone.
func (a *assembler) set(reg int, v int64) {
	if v == int64(uint32(v)) {
		a.bytes(0x40|reg>>3, 0xb8|reg&7)
		a.int32(int32(v))
		return
	}
	a.bytes(0x48|reg>>3, 0xb8|reg&7)
	a.code = binary.LittleEndian.AppendUint64(a.code, uint64(v))
}

func (a *assembler) jumpUnlessZero(target int) {
	a.bytes(0x0f, 0x85)
	a.int32(int32(target - len(a.code) - 4))
}

// skipIfZero and skipUnlessZero jump forward, to where land is called with their result.
func (a *assembler) skipIfZero() (from int)     { return a.skipIf(0x84) }
func (a *assembler) skipUnlessZero() (from int) { return a.skipIf(0x85) }

func (a *assembler) skipIf(condition int) (from int) {
	a.bytes(0x0f, condition)
	a.int32(0)
	return len(a.code)
}

func (a *assembler) land(from int) {
	binary.LittleEndian.PutUint32(a.code[from-4:], uint32(len(a.code)-from))
}

func (a *assembler) prefetch(m operand) { a.general(0x0f18, 4, 1, m) }
func (a *assembler) storeFence()        { a.bytes(0x0f, 0xae, 0xf8) }
func (a *assembler) zeroUpper()         { a.bytes(0xc5, 0xf8, 0x77) }
func (a *assembler) ret()               { a.bytes(0xc3) }

// align pads with no-ops to a multiple of n.
func (a *assembler) align(n int) {
	for gap := -len(a.code) & (n - 1); gap > 0; gap = -len(a.code) & (n - 1) {
		switch {
		case gap >= 8:
			a.bytes(0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0)
		case gap >= 3:
			a.bytes(0x0f, 0x1f, 0)
		default:
			a.bytes(0x90)
		}
	}
}

// link returns the pool followed by the code.
func (a *assembler) link(pool []byte) []byte {
	for _, at := range a.constants {
		binary.LittleEndian.PutUint32(a.code[at:], binary.LittleEndian.Uint32(a.code[at:])-uint32(len(pool)))
	}
	return slices.Insert(a.code, 0, pool...) // which has room for that, as a rule
}

func (a *assembler) bytes(bs ...int) {
	for _, b := range bs {
		a.code = append(a.code, byte(b))
	}
}

func (a *assembler) int32(v int32) { a.code = binary.LittleEndian.AppendUint32(a.code, uint32(v)) }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
