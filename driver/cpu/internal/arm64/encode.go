package arm64

import (
	"encoding/binary"
	"math/bits"
)

// Scalar registers that the allocator does not have.
const (
	frame   = 0
	spills  = 1
	pool    = 2
	scratch = 16 // for use within one vector instruction
	far     = 17 // the assembler's, for what an immediate cannot hold
	zero    = 31
)

// assembler encodes instructions, and takes any offset, constant or distance.
type assembler struct {
	code []opcode

	// If anchored, the register far holds that of anchor plus its offset.
	anchor   address
	anchored bool

	// last is the latest load or store of a whole vector, which the next may join.
	last struct {
		transfer
		address
		reg, end int
	}
}

type address struct {
	base   int
	offset int64
}

func (m address) plus(n int) address { return address{m.base, m.offset + int64(n)} }

// op emits an instruction that writes no scalar register. Operands that it lacks are 0.
func (a *assembler) op(o opcode, d, n, m int) {
	a.code = append(a.code, o|opcode(d|n<<5|m<<16))
}

// general emits an instruction that writes the scalar register d.
func (a *assembler) general(o opcode, d, n, m int) {
	a.op(o, d, n, m)
	a.overwrite(d)
}

func (a *assembler) overwrite(reg int) {
	a.anchored = a.anchored && reg != far && reg != a.anchor.base
}

// Set gives a scalar register a value, 16 bits at a time.
func (a *assembler) Set(reg int, v int64) {
	const movn, movz, movk = 0x92800000, 0xd2800000, 0xf2800000
	first, blank := opcode(movz)|opcode(uint16(v))<<5, uint16(0)
	if v < 0 {
		first, blank = movn|opcode(^uint16(v))<<5, 0xffff
	}
	a.general(first, reg, 0, 0)
	for i := 1; i < 4; i++ {
		if part := uint16(v >> (16 * i)); part != blank {
			a.op(movk|opcode(i)<<21|opcode(part)<<5, reg, 0, 0)
		}
	}
}

// additions returns how many immediates, of 12 bits each, add up to n. It is 3 if none do.
func additions(n int64) int {
	size := uint64(max(n, -n))
	if size >= 1<<24 {
		return 3
	}
	return min(bits.Len64(size>>12), 1) + min(bits.Len64(size&0xfff), 1)
}

// sum sets a scalar register to an address, whose base is not far unless the offset is short.
func (a *assembler) sum(reg int, m address) {
	o, n := opcode(0x91000000), m.offset
	if n < 0 {
		o, n = 0xd1000000, -n
	}
	switch {
	case additions(n) > 2:
		a.Set(far, m.offset)
		a.general(addLeft(0), reg, m.base, far)
	case n == 0 && reg != m.base:
		a.general(orLeft(0), reg, zero, m.base)
	default:
		if high := opcode(n >> 12); high != 0 {
			a.general(o|1<<22|high<<10, reg, m.base, 0)
			m.base = reg
		}
		if low := opcode(n & 0xfff); low != 0 {
			a.general(o|low<<10, reg, m.base, 0)
		}
	}
}

// fromAnchor returns m relative to the register far, if that holds an address with the same base.
func (a *assembler) fromAnchor(m address) (address, bool) {
	return address{far, m.offset - a.anchor.offset}, a.anchored && a.anchor.base == m.base
}

// pointer returns a register that holds m.
func (a *assembler) pointer(m address) int {
	if m.offset == 0 {
		return m.base
	}
	if near, ok := a.fromAnchor(m); ok && additions(near.offset) < additions(m.offset) {
		a.sum(far, near)
	} else {
		a.sum(far, m)
	}
	a.anchor, a.anchored = m, true
	return far
}

// at returns the instruction with an offset, if it can hold that.
func (t transfer) at(offset int64) (opcode, bool) {
	const scaled = 1 << 24
	if n := offset / int64(t.size); offset >= 0 && offset%int64(t.size) == 0 && n < 1<<12 {
		return t.opcode | opcode(n)<<10, true
	}
	return t.opcode&^scaled | opcode(offset&0x1ff)<<12, -256 <= offset && offset < 256
}

// reach returns m in a form that t can hold.
func (a *assembler) reach(t transfer, m address) address {
	holds := func(offset int64) bool {
		_, ok := t.at(offset)
		return ok
	}
	if holds(m.offset) {
		return m
	}
	if near, ok := a.fromAnchor(m); ok && holds(near.offset) {
		return near
	}
	if low := m.offset & 0xfff; additions(m.offset) > 1 && holds(low) {
		return address{a.pointer(address{m.base, m.offset - low}), low}
	}
	return address{a.pointer(m), 0}
}

// access emits a load or a store.
func (a *assembler) access(t transfer, reg int, m address) {
	if m = a.reach(t, m); t.size == width && a.pair(t, reg, m) {
		return
	}
	o, _ := t.at(m.offset)
	a.op(o, reg, m.base, 0)
	if t == loadScalar {
		a.overwrite(reg)
	}
	a.last.transfer, a.last.address, a.last.reg, a.last.end = t, m, reg, len(a.code)
}

// pair makes an LDP or STP of the last instruction, if that moved the vector before m.
func (a *assembler) pair(t transfer, reg int, m address) bool {
	last := &a.last
	n := last.offset / width
	if last.end != len(a.code) || last.transfer != t || last.plus(width) != m || last.reg == reg || m.offset%width != 0 || n < -64 || n >= 64 {
		return false
	}
	a.code, last.end = a.code[:len(a.code)-1], -1
	a.op(0xad000000|t.opcode&loads|opcode(n&0x7f)<<15|opcode(reg)<<10, last.reg, m.base, 0)
	return true
}

// label returns a position that may be jumped to, and so forgets what came before.
func (a *assembler) label() int {
	a.anchored, a.last.end = false, -1
	return len(a.code)
}

// Branches count in instructions. Those with a condition reach 1 MiB, and the other 128.
const conditionalReach = 1 << 18

func branch(distance int) opcode             { return 0x14000000 | opcode(distance)&(1<<26-1) }
func branchIf(o opcode, distance int) opcode { return o | opcode(distance)&(1<<19-1)<<5 }

const (
	beq  opcode = 0x54000000
	bne  opcode = 0x54000001
	cbnz opcode = 0xb5000000
	nop  opcode = 0xd503201f
	ret  opcode = 0xd65f03c0
)

// Head starts a loop, at a multiple of 16 bytes.
func (a *assembler) Head() int {
	for len(a.code)%4 != 0 {
		a.op(nop, 0, 0, 0)
	}
	return a.label()
}

// CountDown is the only instruction that sets the flags.
func (a *assembler) CountDown(reg int) { a.general(0xf1000000|1<<10, reg, reg, 0) }

// Repeat jumps back unless CountDown left 0.
func (a *assembler) Repeat(head int) {
	if distance := head - len(a.code); distance >= -conditionalReach {
		a.op(branchIf(bne, distance), 0, 0, 0)
	} else {
		a.code = append(a.code, branchIf(beq, 2), branch(distance-1))
	}
}

// skipIfZero jumps forward, to where Land is called with its result.
func (a *assembler) skipIfZero(reg int) (from int) {
	a.op(branchIf(cbnz, 2), reg, 0, 0)
	a.op(branch(0), 0, 0, 0)
	return len(a.code) - 1
}

// Land ends a skip.
func (a *assembler) Land(from int) { a.code[from] = branch(a.label() - from) }

// link returns the constants followed by the code, with a start that points the
// register pool at them. That start is a multiple of 16 bytes, so loops stay aligned.
func (a *assembler) link(constants []byte) []byte {
	const adr = 0x10000000
	var start assembler
	if len(constants) > 0 {
		start.general(adr, pool, 0, 0)
		start.sum(pool, address{pool, -int64(len(constants))})
		start.Head()
	}
	for _, o := range append(start.code, a.code...) {
		constants = binary.LittleEndian.AppendUint32(constants, uint32(o))
	}
	return constants
}
