package arm64

import (
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// Extensions are the optional instructions that a backend may use.
type Extensions struct {
	DotProd bool // SDOT and UDOT
	I8MM    bool // USDOT and SUDOT
}

// Extend returns NEON with the dot products of some extensions.
func Extend(e Extensions) *vec.Backend {
	t := NEON.Target
	if t.AddsDots = true; e.DotProd {
		t.Dots = append(t.Dots, kernel.DotInt8, kernel.DotUint8)
	}
	if e.I8MM {
		t.Dots = append(t.Dots, kernel.DotMixed)
	}
	return native.Backend(t, generate)
}

// dotOps has, for each dot product, the instruction for two vectors, that for when the second
// operand is an element, and that for when the first is, which takes its operands the other way round.
var dotOps = map[kernel.Op][3]opcode{
	kernel.DotInt8:  {sdot, sdotElement, sdotElement},
	kernel.DotUint8: {udot, udotElement, udotElement},
	kernel.DotMixed: {usdot, usdotElement, sudotElement},
}

// dot adds the dot products of two operands to the third.
func (g *generator) dot(in *vec.Instr) {
	first, second, form := in.Args[0], in.Args[1], 0
	if g.elements[first] {
		first, second, form = second, first, 2
	} else if g.elements[second] {
		form = 1
	}
	x, y := g.Use(first), g.Use(second)
	sum := g.overwritable(in, in.Args[2])
	g.op(dotOps[in.Fn][form], sum, x, y)
	g.result(in, sum)
}
