package arm64

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

// conversion returns the instruction that makes floats of integers, or integers of floats, of one size.
func conversion(to dtype.DType, size int) opcode {
	if to.IsFloat() {
		return scvtf.of(size)
	}
	return fcvtzs.of(size)
}

func (g *generator) convert(in *vec.Instr) {
	g.last(in, conversion(in.Type, in.Type.Size()), g.Use(in.Args[0]), 0)
}

// widen changes the size first, which is exact.
func (g *generator) widen(in *vec.Instr) {
	o, x := extend(4, in.From.IsSigned()), g.Use(in.Args[0])
	if in.From.IsFloat() {
		o = fcvtl.of(8)
	}
	dst := g.Def(in.Dst, x)
	g.op(o|upper*opcode(in.Imm), dst, x, 0)
	if in.From.IsFloat() != in.Type.IsFloat() {
		g.op(conversion(in.Type, 8), dst, dst, 0)
	}
}

func (g *generator) narrow(in *vec.Instr) {
	halves := []int{g.Use(in.Args[0])}
	if in.Lanes > width/8 {
		halves = append(halves, g.Use(in.Args[1]))
	}
	if !in.Type.IsFloat() {
		for i, x := range halves {
			if in.From.IsFloat() {
				halves[i] = g.temp(fcvtzs.of(8), x, 0)
			}
		}
		g.last(in, uzp1.of(4), halves[0], halves[len(halves)-1])
		return
	}
	t := g.Temp(vec.Vector)
	if in.From.IsFloat() {
		for i, x := range halves {
			g.op(fcvtn.of(8)|upper*opcode(i), t, x, 0)
		}
	} else {
		// The vector instructions would round twice, first to a float64.
		one := g.Temp(vec.Vector)
		for i := range int(in.Lanes) {
			g.general(umov(i%2), scratch, halves[i/2], 0)
			g.op(scvtfGeneral, one, scratch, 0)
			g.op(ins(4, i, 0), t, one, 0)
		}
	}
	g.result(in, t)
}
