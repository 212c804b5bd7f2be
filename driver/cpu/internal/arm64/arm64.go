// Package arm64 turns vector programs into code for ARMv8.0 with NEON.
// It may import vec, emit, regalloc and native.
//
// A routine is a leaf that never touches the stack. It finds its frame in R0, and
// may overwrite every register but R18, R28, R29, R30, SP and FPCR.
package arm64

import (
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/emit"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/regalloc"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

const width, registers = 16, 32

// NEON is the instruction set.
var NEON = native.Backend(vec.Target{Name: "neon", Bytes: width, Registers: registers, Convert64: true, Shuffles: true, Small: true, Pairs: true}, generate)

// generator selects the instructions for one program.
type generator struct {
	assembler
	*regalloc.Allocator
	p         *vec.Program
	constants emit.Pool
	elements  []bool // by register: see findElements
}

func generate(p *vec.Program) native.Code {
	g := &generator{p: p, elements: findElements(p)}
	g.code = make([]opcode, 0, 2*len(p.Code))
	regs := [vec.Classes][]int{vec.Scalar: {3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25, 26, 27}}
	for r := range registers {
		regs[vec.Vector] = append(regs[vec.Vector], r)
	}
	g.Allocator = regalloc.New(p, regs, g)
	defer g.Release()

	g.access(loadScalar, spills, field(unsafe.Offsetof(vec.Frame{}.Spills)))
	emit.Walk(p, g.Allocator, g)
	g.op(ret, 0, 0, 0)

	constants := g.constants.Bytes()
	return native.Code{Bytes: g.link(constants), Entry: len(constants), Spills: g.Slots() * width}
}

// field returns a field of the frame. That of a slice is its pointer.
func field(offset uintptr) address { return address{frame, int64(offset)} }

// Instr implements emit.Selector.
func (g *generator) Instr(in *vec.Instr) {
	switch in.Op {
	case vec.Compute:
		g.compute(in)
	case vec.Convert:
		g.convert(in)
	case vec.Widen:
		g.widen(in)
	case vec.Narrow:
		g.narrow(in)
	case vec.SumBytes:
		g.last(in, uaddlp.of(2), g.temp(uaddlp.of(1), g.Use(in.Args[0]), 0), 0)
	case vec.Shuffle:
		g.shuffle(in)
	case vec.Move:
		from, home := g.Find(in.Args[0])
		g.fetch(g.Def(in.Dst, from), from, home)
	case vec.Param:
		dst := g.Def(in.Dst)
		g.access(loadScalar, scratch, field(unsafe.Offsetof(vec.Frame{}.Params)))
		g.op(loadAll(in.Type.Size()), dst, g.pointer(address{scratch, 8 * in.Imm}), 0)
	case vec.Splat:
		from := g.Use(in.Args[0])
		g.op(dupGeneral(in.Type.Size()), g.Def(in.Dst), from, 0)
	case vec.Load, vec.Gather:
		g.load(in)
	case vec.Store, vec.Stream: // these cores find long runs of stores by themselves, and stop caching them
		g.store(in)
	case vec.Prefetch:
		g.access(prefetch, 0, g.address(in))
	case vec.Check:
		g.check(in)
	case vec.Base:
		g.base(g.Def(in.Dst), int(in.Buffer))
	case vec.Origin, vec.Offset, vec.Displace:
		g.point(in)
	default:
		panic("arm64: an instruction has no code")
	}
}

// point moves a pointer or a position.
func (g *generator) point(in *vec.Instr) {
	from := g.Use(in.Args[0])
	switch in.Op {
	case vec.Offset:
		g.sum(g.Def(in.Dst, from), address{from, in.Imm})
	case vec.Origin:
		dst := g.Def(in.Dst, from)
		g.access(loadScalar, scratch, field(unsafe.Offsetof(vec.Frame{}.Origin)))
		g.access(loadScalar, scratch, address{scratch, 8 * in.Imm})
		g.Set(far, in.Stride)
		g.general(madd(from), dst, scratch, far)
	case vec.Displace:
		g.general(umov(0), scratch, g.Use(in.Args[1]), 0)
		g.general(addLeft(int(log2(int(in.Stride)))), g.Def(in.Dst, from), from, scratch)
	}
}

func (g *generator) base(dst, buffer int) {
	switch buffer {
	case vec.NoBuffer:
		g.Set(dst, 0)
	case vec.Locals:
		g.access(loadScalar, dst, field(unsafe.Offsetof(vec.Frame{}.Locals)))
	default:
		pointer, offset := emit.Argument(buffer)
		g.access(loadScalar, scratch, field(unsafe.Offsetof(vec.Frame{}.Args)))
		g.access(loadScalar, dst, address{scratch, int64(pointer)})
		g.access(loadScalar, scratch, address{scratch, int64(offset)})
		g.general(addLeft(0), dst, dst, scratch)
	}
}

// truths makes scratch other than 0 if a mask holds in any of an instruction's lanes.
func (g *generator) truths(in *vec.Instr, mask int) {
	g.general(umov(0), scratch, g.temp(xtn.of(2), mask, 0), 0)
	if unused := 64 - 4*int(in.Lanes)*in.Type.Size(); unused > 0 {
		g.general(orLeft(unused), scratch, zero, scratch)
	}
}

// Skip implements emit.Selector.
func (g *generator) Skip(in *vec.Instr) int {
	g.truths(in, g.Use(in.Args[0]))
	return g.skipIfZero(scratch)
}

func (g *generator) check(in *vec.Instr) {
	indices, failed := g.Use(in.Args[1]), g.temp(not, g.Use(in.Args[0]), 0)
	g.truths(in, failed)
	g.general(orRight(32), scratch, scratch, scratch)
	passed := g.skipIfZero(scratch)
	g.access(loadScalar, far, field(unsafe.Offsetof(vec.Frame{}.Failed)))
	first, failedBefore := g.skipIfZero(far), g.skipIfZero(zero)
	g.Land(first)
	g.access(storeWord, scratch, field(unsafe.Offsetof(vec.Frame{}.Failed)))
	g.op(and, failed, indices, failed) // a new register might take a spill, which must not be skipped
	g.access(storeLow(width), failed, field(unsafe.Offsetof(vec.Frame{}.Indices)))
	g.Set(scratch, in.Imm)
	g.access(storeScalar, scratch, field(unsafe.Offsetof(vec.Frame{}.Length)))
	g.Land(passed)
	g.Land(failedBefore)
}
