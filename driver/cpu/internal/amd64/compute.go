package amd64

import (
	"math"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// The ops that are one instruction on two operands.
var (
	floatOps = map[kernel.Op]pair{
		kernel.Add: vadd, kernel.Sub: vsub, kernel.Mul: vmul, kernel.Div: vdiv, kernel.Lesser: vmin, kernel.Greater: vmax,
	}
	integerOps = map[kernel.Op]pair{
		kernel.Add: vpadd, kernel.Sub: vpsub, kernel.Mul: vpmull, kernel.Shl: vpsllv,
		kernel.And: anySize(vpand), kernel.Or: anySize(vpor), kernel.Xor: anySize(vpxor),
	}
	signedOps   = map[kernel.Op]pair{kernel.Min: vpmins, kernel.Max: vpmaxs, kernel.Shr: vpsrav}
	unsignedOps = map[kernel.Op]pair{kernel.Min: vpminu, kernel.Max: vpmaxu, kernel.Shr: vpsrlv}
	maskOps     = map[kernel.Op]*opcode{kernel.And: kandq, kernel.Or: korq, kernel.Xor: kxorq}
)

// Immediates. The roundings raise no exception, and the predicates serve floats
// and AVX-512's integers alike.
var (
	roundings  = map[kernel.Op]byte{kernel.Round: 8, kernel.Floor: 9, kernel.Ceil: 10, kernel.Trunc: 11}
	predicates = map[kernel.Op]byte{kernel.Eq: 0, kernel.Lt: 1, kernel.Le: 2, kernel.Ne: 4}
)

func (g *generator) compute(in *vec.Instr) {
	size := in.Type.Size()
	switch op := in.Fn; {
	case op.Compares():
		g.compare(in)
	case g.evex && g.p.Classes[in.Dst] == vec.Mask:
		g.maskLogic(in)
	case op == kernel.Select:
		g.choose(in)
	case op == kernel.FMA || op == kernel.MulAdd:
		g.fused(in)
	case op.IsDot():
		g.dot(in)
	case op == kernel.WidenPair:
		g.widenPair(in)
	case op == kernel.Sqrt:
		g.unary(in, vsqrt.of(size))
	case roundings[op] != 0:
		g.unary(in, vround.of(size), roundings[op])
	case op == kernel.Not:
		x := g.Use(in.Args[0])
		g.op(vpxor, g.Def(in.Dst), x, g.repeated(8, math.MaxUint64))
	case op == kernel.FromHalf:
		halves := g.cutDown(g.Use(in.Args[0]), 4, 2)
		g.op(vcvtph2ps, g.Def(in.Dst, halves), 0, register(halves))
	case op == kernel.ToHalf:
		x := g.Use(in.Args[0])
		dst := g.Def(in.Dst)
		g.op(vcvtps2ph, x, 0, register(dst), 0)
		g.op(vpmovzxwd, dst, 0, register(dst))
	default:
		g.arithmetic(in)
	}
}

func (g *generator) unary(in *vec.Instr, o *opcode, imm ...byte) {
	x := g.source(in.Args[0])
	g.op(o, g.Def(in.Dst, x.register()), 0, x, imm...)
}

// operands returns those of a binary instruction, with the one that may stay in
// memory last if their order is free.
func (g *generator) operands(in *vec.Instr) (int, operand) {
	x, y := in.Args[0], in.Args[1]
	switch in.Fn {
	case kernel.Add, kernel.Mul, kernel.And, kernel.Or, kernel.Xor, kernel.Min, kernel.Max, kernel.Eq, kernel.Ne:
		// Of two NaNs the first wins, so swapping floats can change a NaN's bits, and nothing else.
		if !g.Loaded(x) {
			x, y = y, x
		}
	}
	return g.Use(x), g.source(y)
}

func (g *generator) arithmetic(in *vec.Instr) {
	ops, size := floatOps, in.Type.Size()
	switch _, either := integerOps[in.Fn]; {
	case in.Type.IsFloat():
	case either:
		ops = integerOps
	case in.Type.IsSigned():
		ops = signedOps
	default:
		ops = unsignedOps
	}
	switch o := ops[in.Fn].of(size); {
	case o.flags&evexOnly != 0 && !g.evex:
		g.emulate(in)
	case in.Args[1] == 0:
		x, shift := g.Use(in.Args[0]), vpsll
		if in.Fn == kernel.Shr && in.Type.IsSigned() {
			shift = vpsra
		} else if in.Fn == kernel.Shr {
			shift = vpsrl
		}
		g.op(shift.of(size), g.Def(in.Dst, x), 0, register(x), byte(in.Imm))
	case size == 2 && (in.Fn == kernel.Shl || in.Fn == kernel.Shr):
		x, count := g.Use(in.Args[0]), g.temp(vpsrl.of(8), 0, register(g.Use(in.Args[1])), 48)
		g.op(o, g.Def(in.Dst, x, count), x, register(count))
	default:
		x, y := g.operands(in)
		g.op(o, g.Def(in.Dst, x), x, y)
	}
}

// fused computes x*y + z into whichever of them may be overwritten.
func (g *generator) fused(in *vec.Instr) {
	size, factors := in.Type.Size(), [2]vec.Reg{in.Args[0], in.Args[1]}
	if !g.Loaded(factors[0]) {
		factors[0], factors[1] = factors[1], factors[0]
	}
	x, y := g.Use(factors[0]), g.source(factors[1])
	z := g.source(in.Args[2])
	if y.isMem && z.isMem {
		z = register(g.Use(in.Args[2]))
	}
	switch dst := g.Def(in.Dst, z.register(), x, y.register()); {
	case dst == z.register():
		g.op(vfmadd231.of(size), dst, x, y)
	case dst == x && y.isMem:
		g.op(vfmadd132.of(size), dst, z.reg, y)
	case dst == x:
		g.op(vfmadd213.of(size), dst, y.reg, z)
	case dst == y.register():
		g.op(vfmadd213.of(size), dst, x, z)
	default:
		g.move(dst, z)
		g.op(vfmadd231.of(size), dst, x, y)
	}
}

func (g *generator) compare(in *vec.Instr) {
	o := vcmp
	switch {
	case in.Type.IsFloat():
	case !g.evex:
		g.compareIntegers(in)
		return
	case in.Type.IsSigned():
		o = vpcmp
	default:
		o = vpcmpu
	}
	x, y := g.operands(in)
	g.op(o.of(in.Type.Size()), g.Def(in.Dst), x, y, predicates[in.Fn])
}

func (g *generator) choose(in *vec.Instr) {
	mask, otherwise, then := g.Use(in.Args[0]), g.Use(in.Args[2]), g.source(in.Args[1])
	dst := g.Def(in.Dst, otherwise, then.register())
	switch {
	case g.evex:
		g.emit(vector{opcode: vpblendm.of(in.Type.Size()), bytes: g.width, reg: dst, src: otherwise, rm: then, mask: mask})
	case in.Type.Size() < 4:
		g.op(vpblendvb, dst, otherwise, then, byte(mask<<4))
	default:
		g.op(vblendvps, dst, otherwise, then, byte(mask<<4))
	}
}

// maskLogic is for AVX-512, whose instructions on masks tell their number of
// operands by the vector length.
func (g *generator) maskLogic(in *vec.Instr) {
	x := g.Use(in.Args[0])
	if in.Fn == kernel.Not {
		g.sized(16, knotq, g.Def(in.Dst), 0, register(x))
		return
	}
	y := g.Use(in.Args[1])
	g.sized(32, maskOps[in.Fn], g.Def(in.Dst), x, register(y))
}
