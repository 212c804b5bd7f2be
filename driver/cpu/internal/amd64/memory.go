package amd64

import (
	"encoding/binary"
	"math/bits"

	"github.com/weft/weft/driver/cpu/internal/emit"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// address returns where lane i of a memory op is. It may use RAX.
func (g *generator) address(in *vec.Instr, i int) operand {
	return g.displaced(g.Use(in.Args[0]), in.Imm+int64(i)*in.Stride)
}

func (g *generator) load(in *vec.Instr) {
	size, n := in.From.Size(), int(in.Lanes)
	var raw operand // the elements, side by side
	switch {
	case in.Op == vec.Gather:
		raw = register(g.gather(in))
	case in.Stride == 0:
		from := g.address(in, 0)
		raw = register(g.Def(in.Dst))
		g.op(vpbroadcast[size], raw.reg, 0, from)
	case in.Stride != int64(size):
		raw = register(g.insertEach(size, n, func(i int) operand { return g.address(in, i) }))
	case n*in.Type.Size() == g.width:
		raw = g.address(in, 0)
	default:
		raw = register(g.loadBytes(g.address(in, 0), n*size))
	}

	dst, toShorts := g.Def(in.Dst, raw.register()), in.Fn == kernel.WidenPair || in.Type.Size() == 2
	switch {
	case size == in.Type.Size():
		g.move(dst, raw)
	case toShorts && in.Type.IsSigned():
		g.op(vpmovsxbw, dst, 0, raw)
	case toShorts:
		g.op(vpmovzxbw, dst, 0, raw)
	case in.Type.IsSigned():
		g.op([]*opcode{1: vpmovsxbd, 2: vpmovsxwd}[size], dst, 0, raw)
	default:
		g.op([]*opcode{1: vpmovzxbd, 2: vpmovzxwd}[size], dst, 0, raw)
	}
}

// loadIf relies on the processor not to fault for the lanes that it leaves out.
func (g *generator) loadIf(in *vec.Instr) {
	mask, from := g.Use(in.Args[1]), g.address(in, 0)
	if g.evex {
		g.emit(vector{opcode: vmovdqu.of(in.Type.Size()), bytes: g.width, reg: g.Def(in.Dst), rm: from, mask: mask, zeroing: true})
	} else {
		g.op(vpmaskmovd, g.Def(in.Dst), mask, from)
	}
}

// gather loads lane by lane. The gather instructions are no faster, and on
// processors with the fix for Downfall they are several times slower.
func (g *generator) gather(in *vec.Instr) int {
	size, base := in.From.Size(), g.Use(in.Args[0])
	indices := [2]operand{g.home(g.Stored(in.Args[1])), g.home(g.Stored(in.Args[2]))}
	index := g.Temp(vec.Scalar)
	return g.insertEach(size, int(in.Lanes), func(i int) operand {
		g.general(movLoad, 8, index, indices[8*i/g.width].plus(8*i%g.width))
		m := g.displaced(base, in.Imm+int64(i)*in.Stride)
		if m.scale != 0 {
			g.general(lea, 8, rax, m)
			m = memory(rax, 0)
		}
		m.index, m.scale = index, size
		return m
	})
}

// insertEach returns a new register with n elements, each from its own address.
func (g *generator) insertEach(size, n int, address func(i int) operand) int {
	t, perQuad := g.Temp(vec.Vector), 16/size
	quad := t
	for i := range n {
		if i == perQuad {
			quad = g.Temp(vec.Vector)
		}
		g.insert(quad, i%perQuad*size, size, address(i))
		if i >= perQuad && (i%perQuad == perQuad-1 || i == n-1) {
			g.op(vinsert[16], t, t, register(quad), byte(i/perQuad))
		}
	}
	return t
}

// insert loads size bytes to an offset in the low 16 of reg. At offset 0 it clears the rest.
func (g *generator) insert(reg, offset, size int, from operand) {
	switch {
	case offset == 0 && size >= 16:
		g.sized(size, vmovupsLoad, reg, 0, from)
		return
	case offset == 0 && size >= 4:
		g.sized(16, vmovIn.of(size), reg, 0, from)
		return
	case offset == 0:
		g.sized(16, vpxor, reg, reg, register(reg))
	}
	g.sized(16, vinsert[size], reg, reg, from, byte(offset/size))
}

// extract stores size bytes from an offset in the low 16 of reg.
func (g *generator) extract(reg, offset, size int, to operand) {
	switch {
	case size >= 16:
		g.sized(size, vmovupsStore, reg, 0, to)
	case offset == 0 && size >= 4:
		g.sized(16, vmovOut.of(size), reg, 0, to)
	default:
		g.sized(16, vextract[size], reg, 0, to, byte(offset/size))
	}
}

// byteMask returns a new mask register that has its n lowest bits set, if that
// is the way to move n bytes.
func (g *generator) byteMask(n int) (int, bool) {
	if !g.evex || n&(n-1) == 0 {
		return 0, false
	}
	k := g.Temp(vec.Mask)
	g.sized(16, kmovqLoad, k, 0, g.constant(string(binary.LittleEndian.AppendUint64(nil, 1<<n-1))))
	return k, true
}

// loadBytes returns a new register with n bytes from memory, and touches no others.
func (g *generator) loadBytes(from operand, n int) int {
	t := g.Temp(vec.Vector)
	if k, ok := g.byteMask(n); ok {
		g.emit(vector{opcode: vmovdqu8Load, bytes: max(1<<bits.Len(uint(n)), 16), reg: t, rm: from, mask: k, zeroing: true})
		return t
	}
	quad := t
	emit.Pieces(n, func(offset, size int) {
		if offset == 16 {
			quad = g.Temp(vec.Vector)
		}
		g.insert(quad, offset%16, size, from.plus(offset))
	})
	if quad != t {
		g.op(vinsert[16], t, t, register(quad), 1)
	}
	return t
}

func (g *generator) store(in *vec.Instr) {
	size, n, raw := in.From.Size(), int(in.Lanes), g.Use(in.Args[1])
	if size < in.Type.Size() {
		raw = g.cutDown(raw, in.Type.Size(), size)
	}
	// quadAt returns the register whose low 16 bytes hold raw's at offset.
	quad := raw
	quadAt := func(offset int) int {
		if offset > 0 && offset%16 == 0 {
			if quad == raw {
				quad = g.Temp(vec.Vector)
			}
			g.op(vextract[16], raw, 0, register(quad), byte(offset/16))
		}
		return quad
	}

	if in.Stride != int64(size) {
		for i := range n {
			g.extract(quadAt(i*size), i*size%16, size, g.address(in, i))
		}
		return
	}
	to := g.address(in, 0)
	if in.Op == vec.Stream {
		g.op(vmovntps, raw, 0, to)
		g.streamed = true
	} else if k, ok := g.byteMask(n * size); ok {
		g.emit(vector{opcode: vmovdqu8Store, bytes: max(1<<bits.Len(uint(n*size)), 16), reg: raw, rm: to, mask: k})
	} else {
		emit.Pieces(n*size, func(offset, size int) { g.extract(quadAt(offset), offset%16, size, to.plus(offset)) })
	}
}
