package amd64

import (
	"encoding/binary"

	"github.com/weft/weft/driver/cpu/internal/regalloc"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

// op emits an instruction on whole registers.
func (g *generator) op(o *opcode, reg, src int, rm operand, imm ...byte) {
	g.sized(g.width, o, reg, src, rm, imm...)
}

// sized emits an instruction on the low bytes of registers, which is at least 16.
func (g *generator) sized(bytes int, o *opcode, reg, src int, rm operand, imm ...byte) {
	g.emit(vector{opcode: o, bytes: max(bytes, 16), reg: reg, src: src, rm: rm, imm: imm})
}

// temp returns a new register with the result of an instruction.
func (g *generator) temp(o *opcode, src int, rm operand, imm ...byte) int {
	t := g.Temp(vec.Vector)
	g.op(o, t, src, rm, imm...)
	return t
}

func (g *generator) move(dst int, from operand) {
	if from != register(dst) {
		g.op(vmovupsLoad, dst, 0, from)
	}
}

// result makes the register t the result of in.
func (g *generator) result(in *vec.Instr, t int) { g.move(g.Def(in.Dst, t), register(t)) }

// source returns r as a register or memory operand.
func (g *generator) source(r vec.Reg) operand {
	reg, home := g.Find(r)
	if reg < 0 {
		return g.home(home)
	}
	return register(reg)
}

// register returns o's register, or -1 if it is in memory.
func (o operand) register() int {
	if o.isMem {
		return -1
	}
	return o.reg
}

func (g *generator) home(h regalloc.Home) operand {
	if h.Const {
		return g.constant(g.p.Consts[h.Index])
	}
	return memory(rsi, int32(h.Index*g.width))
}

// constant returns the address of data, which it pads to the size of a register.
func (g *generator) constant(data string) operand {
	return memory(inPool, int32(g.pool.Add(data, g.width)))
}

// repeated returns the constant that has the given bits in each lane of size bytes.
func (g *generator) repeated(size int, bits uint64) operand {
	var data []byte
	for len(data) < g.width {
		data = append(data, binary.LittleEndian.AppendUint64(nil, bits)[:size]...)
	}
	return g.constant(string(data))
}

// Spill implements regalloc.Machine.
func (g *generator) Spill(c vec.Class, reg int, to regalloc.Home) {
	g.transfer(c, reg, g.home(to), vmovupsStore, kmovqStore, movStore)
}

// Reload implements regalloc.Machine.
func (g *generator) Reload(c vec.Class, reg int, from regalloc.Home) {
	g.transfer(c, reg, g.home(from), vmovupsLoad, kmovqLoad, movLoad)
}

func (g *generator) transfer(c vec.Class, reg int, m operand, vector, mask *opcode, scalar int) {
	switch c {
	case vec.Vector:
		g.op(vector, reg, 0, m)
	case vec.Mask:
		g.sized(16, mask, reg, 0, m)
	default:
		g.general(scalar, 8, reg, m)
	}
}
