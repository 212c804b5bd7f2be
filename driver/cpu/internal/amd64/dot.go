package amd64

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// Extensions are the optional instructions that a backend may use.
type Extensions struct {
	VNNI bool // AVX-512 VNNI, or with AVX2, AVX-VNNI
	BF16 bool // AVX-512 BF16, which no processor has without VNNI
}

// Extend returns AVX512 or AVX2 with the dot products of some extensions.
func Extend(base *vec.Backend, e Extensions) *vec.Backend {
	if !e.VNNI {
		return base
	}
	t := base.Target
	t.Dots, t.AddsDots = []kernel.Op{kernel.DotInt16, kernel.DotMixed}, true
	if e.BF16 {
		t.Dots = append(t.Dots, kernel.DotBFloat16)
	}
	return backend(t)
}

// baseDots needs only VPMADDWD. VPMADDUBSW would take bytes, but its sums saturate.
var baseDots = []kernel.Op{kernel.DotInt16}

var dotOps = map[kernel.Op]*opcode{kernel.DotMixed: vpdpbusd, kernel.DotInt16: vpdpwssd, kernel.DotBFloat16: vdpbf16ps}

// dot adds the dot products of two operands to the third, if there is one.
func (g *generator) dot(in *vec.Instr) {
	first, second := in.Args[0], in.Args[1]
	if in.Fn != kernel.DotMixed && !g.Loaded(first) {
		first, second = second, first
	}
	x, y := g.Use(first), g.source(second)
	if in.Args[2] == 0 {
		g.op(vpmaddwd, g.Def(in.Dst, x), x, y)
		return
	}
	var sum int
	if in.Args[2] == in.Dst || g.Dying(in.Args[2]) {
		sum = g.Use(in.Args[2])
	} else {
		sum = g.temp(vmovupsLoad, 0, g.source(in.Args[2]))
	}
	g.op(dotOps[in.Fn], sum, x, y)
	g.result(in, sum)
}

// widenPair moves each lane's two low bytes to the tops of its halves, and shifts them down again.
func (g *generator) widenPair(in *vec.Instr) {
	const zero = 0x80
	table := make([]byte, 0, g.width)
	for at := 0; at < g.width; at += 4 {
		table = append(table, zero, byte(at%16), zero, byte(at%16+1))
	}
	shift := vpsrlw
	if in.Type.IsSigned() {
		shift = vpsraw
	}
	high := g.temp(vpshufb, g.Use(in.Args[0]), g.constant(string(table)))
	g.op(shift, g.Def(in.Dst, high), 0, register(high), 8)
}
