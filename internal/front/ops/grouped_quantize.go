package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// WholeRow is the size of a group that has all the input features.
const WholeRow = -1

// panelWidth is the outputs in a panel: four registers of AVX2, or a GPU's warp.
const panelWidth = 32

// GroupsAttrs is the attributes of the ops that make the three arrays of a grouped weight.
// Their first operand is the weight as floats, and the others are the arrays made so far.
type GroupsAttrs struct {
	Bits, Size int
	Zeros      bool
}

// GroupScales returns the scales, in the weight's type. They spread the codes over a group's range,
// which is extended to include 0 if there are zero points, and otherwise to be symmetric.
var GroupScales = defineWith("quantize_per_group", weakOwn, func(b builder, in []node, a GroupsAttrs) node {
	g, x := b.groupsOf(in[0], a)
	step := func(v node) node { return b.withConst(kernel.Div, v, g.highest()) }
	scales := b.times(step(g.extreme(kernel.Max, b.abs(x))), 2)
	if a.Zeros {
		scales = b.sub(step(g.extreme(kernel.Max, x)), step(g.extreme(kernel.Min, x)))
	}
	return b.Stop(b.Cast(scales, in[0].Type))
})

// GroupZeros returns the zero points, as Uint8.
var GroupZeros = defineWith("quantize_per_group", weakOwn, func(b builder, in []node, a GroupsAttrs) node {
	g, x := b.groupsOf(in[0], a)
	return g.toCode(g.steps(b.Map(kernel.Neg, g.extreme(kernel.Min, x)), in[1]))
})

// GroupCodes returns the codes, packed in words. Each is the nearest one to its element.
var GroupCodes = defineWith("quantize_per_group", weakOwn, func(b builder, in []node, a GroupsAttrs) node {
	g, x := b.groupsOf(in[0], a)
	perCode := func(v node) node { return b.expandDims(v, []int{2, 4}) }
	zeros := b.constLike(x, g.middle())
	if a.Zeros {
		zeros = perCode(b.Cast(in[2], x.Type))
	}
	codes := b.Cast(g.toCode(b.elementwise(kernel.Add, g.steps(x, perCode(in[1])), zeros)), dtype.Uint32)
	words := b.fold(kernel.Add, b.elementwise(kernel.Shl, codes, g.shifts()), []int{4})
	return b.Reshape(words, layout.Shape{g.panels, g.groups * g.words, g.width})
})

// groupsOf checks a weight of floats, and returns how it is divided, and the
// weight in the shape (panels, groups, words, width, codes in a word).
func (b builder) groupsOf(weight node, a GroupsAttrs) (grouping, node) {
	needCodeBits(a.Bits)
	if !weight.Type.IsFloat() {
		refuse(fault.DType, "the weight must be floats, not %v", weight.Type)
	} else if len(weight.Shape) != 2 {
		refuse(fault.Shape, "the weight must have shape (out, in), not %v", weight.Shape)
	}
	g := grouping{builder: b, bits: a.Bits, out: weight.Shape[0], in: weight.Shape[1]}
	g.words = max((g.in+g.perWord()-1)/g.perWord(), 1)
	if a.Size != WholeRow {
		if a.Size <= 0 || a.Size%g.perWord() != 0 {
			refuse(fault.Argument, "a group of %d-bit codes must have a positive multiple of %d features, not %d", a.Bits, g.perWord(), a.Size)
		}
		g.words = min(g.words, a.Size/g.perWord())
	}
	size := g.words * g.perWord()
	g.groups = (g.in + size - 1) / size
	g.panels, g.width = (g.out+panelWidth-1)/panelWidth, min(g.out, panelWidth)
	x := g.split(g.extend(weight, 0, g.panels*g.width))
	x = b.Reshape(x, layout.Shape{g.panels, g.width, g.groups, g.words, g.perWord()})
	return g, b.Cast(b.MoveAxis(x, 1, 3), computeType(weight.Type))
}

// extreme returns the minimum or maximum of 0 and each group, in the shape (panels, groups, width).
func (g grouping) extreme(op kernel.Op, x node) node {
	return g.withConst(op, g.fold(op, x, []int{2, 4}), 0)
}

// steps returns x / scale, rounded. The scale of a group of zeros is 0, and gives 0.
func (g grouping) steps(x, scales node) node {
	scales = g.Cast(scales, x.Type)
	return g.Map(kernel.Round, g.elementwise(kernel.Div, x, g.where(g.equals(scales, 0), g.constLike(x, 1), scales)))
}

// toCode limits a whole number to the range of the codes.
func (g grouping) toCode(x node) node {
	return g.Cast(g.withConst(kernel.Min, x, g.highest()), dtype.Uint8)
}
