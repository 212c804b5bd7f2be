package amd64

import (
	"math"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file makes up for the integer instructions that AVX2 lacks.

func (g *generator) compareIntegers(in *vec.Instr) {
	x, y := g.Use(in.Args[0]), g.Use(in.Args[1])
	var t int
	switch in.Fn {
	case kernel.Eq, kernel.Ne:
		t = g.temp(vpcmpeq.of(in.Type.Size()), x, register(y))
	case kernel.Lt:
		t = g.greater(in.Type, y, x)
	case kernel.Le:
		t = g.greater(in.Type, x, y)
	}
	if in.Fn == kernel.Ne || in.Fn == kernel.Le {
		g.op(vpxor, t, t, g.repeated(8, math.MaxUint64))
	}
	g.result(in, t)
}

// greater returns a new register with the mask of x > y.
func (g *generator) greater(t dtype.DType, x, y int) int {
	size := t.Size()
	if t.IsSigned() {
		return g.temp(vpcmpgt.of(size), x, register(y))
	}
	sign := g.repeated(size, 1<<(8*size-1))
	x, y = g.temp(vpxor, x, sign), g.temp(vpxor, y, sign)
	g.op(vpcmpgt.of(size), x, x, register(y))
	return x
}

// emulate computes a 64-bit product, extreme or arithmetic shift.
func (g *generator) emulate(in *vec.Instr) {
	x := g.Use(in.Args[0])
	if in.Fn == kernel.Shr {
		g.shiftSigned(in, x)
		return
	}
	y := g.Use(in.Args[1])
	if in.Fn != kernel.Mul {
		mask := g.greater(in.Type, x, y)
		if in.Fn == kernel.Max {
			x, y = y, x
		}
		g.op(vblendvps, g.Def(in.Dst, mask), x, register(y), byte(mask<<4))
		return
	}
	// The low halves' product, plus the two cross products shifted up.
	cross, other := g.temp(vpsrl.of(8), 0, register(x), 32), g.temp(vpsrl.of(8), 0, register(y), 32)
	g.op(vpmuludq, cross, cross, register(y))
	g.op(vpmuludq, other, other, register(x))
	g.op(vpadd.of(8), cross, cross, register(other))
	g.op(vpsll.of(8), cross, 0, register(cross), 32)
	g.op(vpmuludq, other, x, register(y))
	g.op(vpadd.of(8), g.Def(in.Dst, cross), cross, register(other))
}

// shiftSigned inverts negative lanes before and after a logical shift.
func (g *generator) shiftSigned(in *vec.Instr, x int) {
	negative := g.temp(vpxor, x, register(x))
	g.op(vpcmpgt.of(8), negative, negative, register(x))
	t := g.temp(vpxor, x, register(negative))
	if in.Args[1] == 0 {
		g.op(vpsrl.of(8), t, 0, register(t), byte(in.Imm))
	} else {
		g.op(vpsrlv.of(8), t, t, g.source(in.Args[1]))
	}
	g.op(vpxor, g.Def(in.Dst, t), t, register(negative))
}
