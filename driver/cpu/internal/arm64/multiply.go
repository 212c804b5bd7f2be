package arm64

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// multiplies reports whether the first two operands of in are floats that it multiplies.
func multiplies(in *vec.Instr) bool {
	return in.Op == vec.Compute && in.Type.IsFloat() && (in.Fn == kernel.Mul || in.Fn == kernel.FMA || in.Fn == kernel.MulAdd)
}

// findElements marks the loads into every lane that need only fill lane 0, because
// they are only ever multiplied by whole vectors. So are a matrix product's. A plain
// load takes an offset, which LD1R does not, and leaves the vector units to the FMLAs.
func findElements(p *vec.Program) []bool {
	elements, whole := make([]bool, len(p.Classes)), make([]bool, len(p.Classes))
	for i := range p.Code {
		in := &p.Code[i]
		if in.Op == vec.Load && in.Stride == 0 && in.From.Size() >= 4 {
			elements[in.Dst] = true
		} else {
			whole[in.Dst] = true
		}
		for j, r := range in.Operands() {
			if !multiplies(in) && !in.Fn.IsDot() || j == 2 || j == 1 && elements[in.Args[0]] {
				whole[r] = true
			}
		}
	}
	for r := range elements {
		elements[r] = elements[r] && !whole[r]
	}
	return elements
}

func (g *generator) multiply(in *vec.Instr) {
	first, second, size := in.Args[0], in.Args[1], in.Type.Size()
	if g.elements[first] {
		first, second = second, first
	}
	plain, fused := fmul, fmla
	if g.elements[second] {
		plain, fused = fmulElement, fmlaElement
	}
	x, y := g.Use(first), g.Use(second)
	if in.Fn == kernel.Mul {
		g.last(in, plain.of(size), x, y)
		return
	}
	sum := g.overwritable(in, in.Args[2])
	g.op(fused.of(size), sum, x, y)
	g.result(in, sum)
}
