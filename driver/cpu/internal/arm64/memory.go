package arm64

import (
	"github.com/weft/weft/driver/cpu/internal/emit"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

// address returns where lane 0 of a memory op is.
func (g *generator) address(in *vec.Instr) address { return address{g.Use(in.Args[0]), in.Imm} }

// parts calls move for stretches of memory that together are exactly the elements
// of in, each with its offset in a register that has those side by side.
func parts(in *vec.Instr, first address, move func(m address, offset, size int)) {
	size, n := in.From.Size(), int(in.Lanes)
	if in.Op != vec.Gather && in.Stride == int64(size) {
		emit.Pieces(n*size, func(offset, size int) { move(first.plus(offset), offset, size) })
		return
	}
	for i := range n {
		move(address{first.base, first.offset + int64(i)*in.Stride}, i*size, size)
	}
}

func (g *generator) load(in *vec.Instr) {
	size, first := in.From.Size(), g.address(in)
	var dst int
	switch {
	case in.Op == vec.Gather:
		dst = g.gather(in, first)
	case g.elements[in.Dst]:
		dst = g.Def(in.Dst)
		g.insert(dst, first, 0, size)
	case in.Stride == 0:
		dst = g.Def(in.Dst)
		g.op(loadAll(size), dst, g.pointer(first), 0)
	default:
		dst = g.Def(in.Dst)
		parts(in, first, func(m address, offset, size int) { g.insert(dst, m, offset, size) })
	}
	for ; size < in.Type.Size(); size *= 2 {
		g.op(extend(size, in.Type.IsSigned()), dst, dst, 0)
	}
}

// gather returns the register of the result, with the elements side by side.
func (g *generator) gather(in *vec.Instr, first address) int {
	indices, t := [2]int{g.Use(in.Args[1]), g.Use(in.Args[2])}, g.Temp(vec.Vector)
	parts(in, first, func(m address, offset, size int) {
		i := offset / size
		g.general(umov(i%2), scratch, indices[i/2], 0)
		g.general(addLeft(int(log2(size))), scratch, g.pointer(m), scratch)
		g.insert(t, address{scratch, 0}, offset, size)
	})
	dst := g.Def(in.Dst, t)
	g.move(dst, t)
	return dst
}

// insert loads size bytes to an offset in reg. At offset 0 it clears the rest.
func (g *generator) insert(reg int, from address, offset, size int) {
	if offset == 0 {
		g.access(loadLow(size), reg, from)
	} else {
		g.op(loadLane(offset, size), reg, g.pointer(from), 0)
	}
}

func (g *generator) store(in *vec.Instr) {
	raw := g.Use(in.Args[1])
	for size := in.Type.Size() / 2; size >= in.From.Size(); size /= 2 {
		raw = g.temp(xtn.of(size), raw, 0)
	}
	parts(in, g.address(in), func(m address, offset, size int) {
		if offset == 0 {
			g.access(storeLow(size), raw, m)
		} else {
			g.op(storeLane(offset, size), raw, g.pointer(m), 0)
		}
	})
}
