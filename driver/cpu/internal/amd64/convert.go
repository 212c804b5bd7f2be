package amd64

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

type conversion struct{ from, to dtype.DType }

var conversions = map[conversion]*opcode{
	{dtype.Int32, dtype.Float32}: vcvtdq2ps, {dtype.Float32, dtype.Int32}: vcvttps2dq,
	{dtype.Int32, dtype.Float64}: vcvtdq2pd, {dtype.Float64, dtype.Int32}: vcvttpd2dq,
	{dtype.Int64, dtype.Float32}: vcvtqq2ps, {dtype.Float32, dtype.Int64}: vcvttps2qq,
	{dtype.Int64, dtype.Float64}: vcvtqq2pd, {dtype.Float64, dtype.Int64}: vcvttpd2qq,
	{dtype.Float32, dtype.Float64}: vcvtps2pd, {dtype.Float64, dtype.Float32}: vcvtpd2ps,
	{dtype.Int32, dtype.Int64}: vpmovsxdq, {dtype.Uint32, dtype.Uint64}: vpmovzxdq,
}

func (g *generator) convert(in *vec.Instr) {
	o := conversions[conversion{in.From, in.Type}]
	switch {
	case g.evex && g.p.Classes[in.Dst] == vec.Mask:
		g.resizeMask(in)
	case in.Op == vec.Convert || in.Op == vec.Widen && in.Imm == 0:
		g.unary(in, o)
	case in.Op == vec.Widen:
		x := g.Use(in.Args[0])
		dst := g.Def(in.Dst, x)
		g.op(vextract[g.width/2], x, 0, register(dst), 1)
		g.op(o, dst, 0, register(dst))
	case o == nil: // the low half of each integer
		table := make([]int16, in.Lanes)
		for i := range table {
			table[i] = int16(2 * i)
		}
		g.permute(in, table)
	case int(in.Lanes) <= g.width/8:
		g.unary(in, o)
	default:
		x, y := g.source(in.Args[0]), g.source(in.Args[1])
		low, high := g.temp(o, 0, x), g.temp(o, 0, y)
		g.op(vinsert[g.width/2], g.Def(in.Dst, low), low, register(high), 1)
	}
}

// resizeMask is for AVX-512, where a mask has a bit for each lane.
func (g *generator) resizeMask(in *vec.Instr) {
	x := register(g.Use(in.Args[0]))
	switch {
	case in.Op == vec.Narrow:
		y := g.Use(in.Args[1])
		g.sized(32, kunpckbw, g.Def(in.Dst), y, x)
	case in.Imm == 1:
		g.sized(16, kshiftrw, g.Def(in.Dst), 0, x, 8)
	default:
		g.sized(16, kmovwLoad, g.Def(in.Dst), 0, x)
	}
}

// cutDown returns a new register with the low 1 or 2 bytes of each of x's
// lanes, which have 2 or 4, side by side.
func (g *generator) cutDown(x, lane, size int) int {
	if g.evex {
		t := g.Temp(vec.Vector)
		g.op([][]*opcode{2: {1: vpmovwb}, 4: {1: vpmovdb, 2: vpmovdw}}[lane][size], x, 0, register(t))
		return t
	}
	// Each half of the register packs its own lanes, and then they are joined.
	picks := make([]byte, g.width)
	for i := range picks {
		picks[i] = byte(i%(16/lane*size)/size*lane + i%size)
	}
	t := g.temp(vpshufb, x, g.constant(string(picks)))
	if lane == 2*size {
		g.op(vpermq, t, 0, register(t), 0b1000)
	} else {
		g.op(vpermd, t, g.temp(vmovupsLoad, 0, g.indices([]int16{0, 4})), register(t))
	}
	return t
}
