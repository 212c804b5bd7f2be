package arm64

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// The instruction for each op. Those for Lt and Le take their operands the other way round.
var (
	floatOps = map[kernel.Op]family{
		kernel.Add: fadd, kernel.Sub: fsub, kernel.Div: fdiv, kernel.Sqrt: fsqrt,
		kernel.Round: frintn, kernel.Floor: frintm, kernel.Ceil: frintp, kernel.Trunc: frintz,
		kernel.Eq: fcmeq, kernel.Lt: fcmgt, kernel.Le: fcmge,
	}
	integerOps = map[kernel.Op]family{
		kernel.Add: add, kernel.Sub: sub, kernel.Mul: mul, kernel.Shl: ushl, kernel.Eq: cmeq,
		kernel.And: and, kernel.Or: orr, kernel.Xor: eor, kernel.Not: not,
	}
	signedOps   = map[kernel.Op]family{kernel.Min: smin, kernel.Max: smax, kernel.Shr: sshl, kernel.Lt: cmgt, kernel.Le: cmge}
	unsignedOps = map[kernel.Op]family{kernel.Min: umin, kernel.Max: umax, kernel.Shr: ushl, kernel.Lt: cmhi, kernel.Le: cmhs}
)

func instruction(op kernel.Op, t dtype.DType) opcode {
	ops := unsignedOps
	switch {
	case t.IsFloat():
		ops = floatOps
	case integerOps[op] != nil:
		ops = integerOps
	case t.IsSigned():
		ops = signedOps
	}
	return ops[op].of(t.Size())
}

func (g *generator) compute(in *vec.Instr) {
	switch op := in.Fn; {
	case op.IsDot():
		g.dot(in)
	case multiplies(in):
		g.multiply(in)
	case op == kernel.Select:
		g.choose(in, g.Use(in.Args[0]), g.Use(in.Args[1]), g.Use(in.Args[2]))
	case op == kernel.FromHalf:
		g.last(in, fcvtl.of(4), g.temp(xtn.of(2), g.Use(in.Args[0]), 0), 0)
	case op == kernel.ToHalf:
		g.last(in, extend(2, false), g.temp(fcvtn.of(4), g.Use(in.Args[0]), 0), 0)
	case in.Args[1] != 0:
		g.binary(in, g.Use(in.Args[0]), g.Use(in.Args[1]))
	case op == kernel.Shl || op == kernel.Shr:
		g.shift(in, g.Use(in.Args[0]))
	default:
		g.last(in, instruction(op, in.Type), g.Use(in.Args[0]), 0)
	}
}

func (g *generator) binary(in *vec.Instr, x, y int) {
	switch op, t, wide := in.Fn, in.Type, in.Type.Size() == 8; {
	case op == kernel.Lt || op == kernel.Le:
		g.last(in, instruction(op, t), y, x)
	case op == kernel.Ne:
		g.last(in, not, g.temp(instruction(kernel.Eq, t), x, y), 0)
	// FMIN and FMAX would differ from other processors for NaNs and for zeros.
	case op == kernel.Lesser || op == kernel.Min && wide:
		g.choose(in, g.temp(instruction(kernel.Lt, t), y, x), x, y)
	case op == kernel.Greater || op == kernel.Max && wide:
		g.choose(in, g.temp(instruction(kernel.Lt, t), x, y), x, y)
	case op == kernel.Shr:
		g.last(in, instruction(op, t), x, g.temp(neg.of(t.Size()), y, 0))
	case op == kernel.Mul && wide:
		g.multiplyWide(in, x, y)
	default:
		g.last(in, instruction(op, t), x, y)
	}
}

func (g *generator) shift(in *vec.Instr, x int) {
	switch size, n := in.Type.Size(), int(in.Imm); {
	case n == 0:
		g.result(in, x)
	case in.Fn == kernel.Shl:
		g.last(in, shl(size, n), x, 0)
	case in.Type.IsSigned():
		g.last(in, sshr(size, n), x, 0)
	default:
		g.last(in, ushr(size, n), x, 0)
	}
}

// choose selects into whichever of its operands may be overwritten.
func (g *generator) choose(in *vec.Instr, mask, then, otherwise int) {
	switch dst := g.Def(in.Dst, mask, otherwise, then); dst {
	case otherwise:
		g.op(bit, dst, then, mask)
	case then:
		g.op(bif, dst, otherwise, mask)
	default:
		g.move(dst, mask)
		g.op(bsl, dst, then, otherwise)
	}
}

// multiplyWide adds the low halves' product to the two cross products, shifted up.
func (g *generator) multiplyWide(in *vec.Instr, x, y int) {
	t := g.temp(rev64.of(4), y, 0)
	g.op(mul.of(4), t, t, x)
	g.op(uaddlp.of(4), t, t, 0)
	g.op(shl(8, 32), t, t, 0)
	g.op(umlal.of(4), t, g.temp(xtn.of(4), x, 0), g.temp(xtn.of(4), y, 0))
	g.result(in, t)
}
