// Package amd64 turns vector programs into x86-64 code, for AVX-512 or for AVX2
// with FMA and F16C. It may import vec, emit, regalloc and native.
//
// A routine is a leaf that never touches the stack. It finds its frame in RDI,
// and may overwrite every register but RSP and RBP.
package amd64

import (
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/emit"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/regalloc"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

// The two instruction sets.
var (
	AVX512 = backend(vec.Target{Name: "avx512", Bytes: 64, Registers: 32, Convert64: true, Shuffles: true, Small: true, Masks: true, Dots: baseDots})
	AVX2   = backend(vec.Target{Name: "avx2", Bytes: 32, Registers: 16, Shuffles: true, Small: true, Quads: true, Masks: true, Dots: baseDots})
)

func backend(t vec.Target) *vec.Backend {
	return native.Backend(t, func(p *vec.Program) native.Code { return generate(p, &t) })
}

// generator selects the instructions for one program.
type generator struct {
	assembler
	*regalloc.Allocator
	p     *vec.Program
	width int // of a register, in bytes

	pool     emit.Pool
	streamed bool
}

func generate(p *vec.Program, t *vec.Target) native.Code {
	g := &generator{p: p, width: t.Bytes}
	g.assembler = assembler{code: make([]byte, 0, 10*len(p.Code)+t.Bytes*(len(p.Consts)+len(p.Shuffles)+2)), evex: t.Bytes == 64}
	regs := [vec.Classes][]int{vec.Scalar: {1, 2, 3, 8, 9, 10, 11, 12, 13, 14, 15}}
	for r := range t.Registers {
		regs[vec.Vector] = append(regs[vec.Vector], r)
	}
	if g.evex {
		regs[vec.Mask] = []int{1, 2, 3, 4, 5, 6, 7}
	}
	g.Allocator = regalloc.New(p, regs, g)
	defer g.Release()

	g.general(movLoad, 8, rsi, field(unsafe.Offsetof(vec.Frame{}.Spills)))
	emit.Walk(p, g.Allocator, g)
	if g.streamed {
		g.storeFence()
	}
	g.zeroUpper()
	g.ret()

	pool := g.pool.Bytes()
	return native.Code{Bytes: g.link(pool), Entry: len(pool), Spills: g.Slots() * g.width}
}

// field returns a field of the frame. That of a slice is its pointer.
func field(offset uintptr) operand { return memory(rdi, int32(offset)) }

// Instr and the methods after it implement emit.Selector.
func (g *generator) Instr(in *vec.Instr) {
	switch in.Op {
	case vec.Compute:
		g.compute(in)
	case vec.Convert, vec.Widen, vec.Narrow:
		g.convert(in)
	case vec.SumBytes:
		x := g.Use(in.Args[0])
		g.op(vpsadbw, g.Def(in.Dst, x), x, g.repeated(8, 0))
	case vec.Shuffle:
		g.shuffle(in)
	case vec.Move:
		from := g.source(in.Args[0])
		g.move(g.Def(in.Dst, from.register()), from)
	case vec.Param:
		g.general(movLoad, 8, rax, field(unsafe.Offsetof(vec.Frame{}.Params)))
		g.op(vpbroadcast[in.Type.Size()], g.Def(in.Dst), 0, memory(rax, int32(8*in.Imm)))
	case vec.Splat:
		g.splat(in)
	case vec.Load, vec.Gather:
		g.load(in)
	case vec.LoadIf:
		g.loadIf(in)
	case vec.Store, vec.Stream:
		g.store(in)
	case vec.Prefetch:
		g.prefetch(g.address(in, 0))
	case vec.Check:
		g.check(in)
	case vec.Base, vec.Origin, vec.Offset, vec.Displace:
		g.point(in)
	}
}

func (g *generator) Set(reg int, v int64) { g.set(reg, v) }
func (g *generator) CountDown(reg int)    { g.general(unary, 8, digitDec, register(reg)) }
func (g *generator) Repeat(head int)      { g.jumpUnlessZero(head) }
func (g *generator) Land(skip int)        { g.land(skip) }

func (g *generator) Head() int {
	g.align(16)
	return len(g.code)
}

func (g *generator) Skip(in *vec.Instr) int {
	g.truths(in)
	return g.skipIfZero()
}

// point computes a pointer or a position.
func (g *generator) point(in *vec.Instr) {
	if in.Op == vec.Base {
		g.base(g.Def(in.Dst), int(in.Buffer))
		return
	}
	from := g.Use(in.Args[0])
	to := memory(from, 0)
	switch in.Op {
	case vec.Offset:
		to = g.displaced(from, in.Imm)
	case vec.Origin:
		t := g.Temp(vec.Scalar)
		g.general(movLoad, 8, t, field(unsafe.Offsetof(vec.Frame{}.Origin)))
		g.set(rax, in.Stride)
		g.general(imulLoad, 8, rax, memory(t, int32(8*in.Imm)))
		to.index, to.scale = rax, 1
	case vec.Displace:
		g.sized(16, vmovOut.of(8), g.Use(in.Args[1]), 0, register(rax))
		to.index, to.scale = rax, int(in.Stride)
	}
	g.general(lea, 8, g.Def(in.Dst, from), to)
}

func (g *generator) base(dst, buffer int) {
	switch buffer {
	case vec.NoBuffer:
		g.set(dst, 0)
	case vec.Locals:
		g.general(movLoad, 8, dst, field(unsafe.Offsetof(vec.Frame{}.Locals)))
	default:
		pointer, offset := emit.Argument(buffer)
		g.general(movLoad, 8, rax, field(unsafe.Offsetof(vec.Frame{}.Args)))
		g.general(movLoad, 8, dst, memory(rax, int32(pointer)))
		g.general(addLoad, 8, dst, memory(rax, int32(offset)))
	}
}

// displaced returns the address offset bytes from base, through RAX if that is far.
func (g *generator) displaced(base int, offset int64) operand {
	if max(offset, -offset) < 1<<30 {
		return memory(base, int32(offset))
	}
	g.set(rax, offset)
	return operand{reg: base, isMem: true, index: rax, scale: 1}
}

func (g *generator) splat(in *vec.Instr) {
	from, size := register(g.Use(in.Args[0])), in.Type.Size()
	dst := g.Def(in.Dst)
	if g.evex {
		g.op(vpbroadcastGeneral.of(size), dst, 0, from)
		return
	}
	g.sized(16, vmovIn.of(size), dst, 0, from)
	g.op(vpbroadcast[size], dst, 0, register(dst))
}

// truths sets a bit of RAX for each lane in which the mask Args[0] holds, and the zero flag if there is none.
func (g *generator) truths(in *vec.Instr) {
	if ok := register(g.Use(in.Args[0])); g.evex {
		g.sized(16, kmovwGeneral, rax, 0, ok)
	} else {
		g.op(vmovmsk.of(in.Type.Size()), rax, 0, ok)
	}
	g.general(immediate, 4, digitAnd, register(rax))
	g.int32(1<<in.Lanes - 1)
}

func (g *generator) check(in *vec.Instr) {
	indices := g.Use(in.Args[1])
	g.truths(in)
	g.general(immediate, 4, digitXor, register(rax))
	g.int32(1<<in.Lanes - 1)
	passed := g.skipIfZero()
	failed := field(unsafe.Offsetof(vec.Frame{}.Failed))
	g.general(immediate, 4, digitAnd, failed) // which only sets the flags
	g.int32(-1)
	failedBefore := g.skipUnlessZero()
	g.general(movStore, 4, rax, failed)
	g.op(vmovupsStore, indices, 0, field(unsafe.Offsetof(vec.Frame{}.Indices)))
	g.set(rax, in.Imm)
	g.general(movStore, 8, rax, field(unsafe.Offsetof(vec.Frame{}.Length)))
	g.land(passed)
	g.land(failedBefore)
}
