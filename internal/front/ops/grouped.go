package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has the ops on a weight of shape (out, in) that is quantised by groups along its input
// features. Each element is a code of 4 or 8 bits, and stands for (code - zero) × scale. The arrays are:
//
//	codes   (panels, groups × words, width)  32-bit words of neighbouring features, the first in the lowest bits
//	scales  (panels, groups, width)
//	zeros   (panels, groups, width)          or none, and then every zero point is the middle code
//
// A panel has width outputs. They come last so that they can lie along the lanes of a few registers. One mask then
// takes the same feature from each, the lanes are never shuffled or summed, and a thread reads its panel in order.

// packedBits is the size of a word of codes.
const packedBits = 32

// GroupedAttrs is the attributes of the ops that read a grouped weight. GroupedDequantize takes its codes,
// its scales and its zero points. GroupedLinear takes an input before those, and a bias after them.
type GroupedAttrs struct {
	Bits int
	// In and Out are the numbers of features, or 0 if those fill the last group and the last panel.
	In, Out int
	Given   Given // the zero points, and for GroupedLinear the bias
}

// GroupedDequantize returns a grouped weight as floats of the scales' type.
var GroupedDequantize = defineWith("dequantize_per_group", weakOwn, func(b builder, in []node, a GroupedAttrs) node {
	w := b.grouped(a.Given.operands(in), a)
	floats := b.Cast(w.floats(computeType(w.scales.Type)), w.scales.Type)
	floats = b.View(floats, must(layout.Transpose(floats.Shape, []int{3, 4, 0, 1, 2})))
	floats = b.Reshape(floats, layout.Shape{w.panels * w.width, w.padded()})
	return b.slice(b.slice(floats, 0, 0, w.out), 1, 0, w.in)
})

// GroupedLinear multiplies its first operand by the transpose of a grouped weight, and adds any bias.
var GroupedLinear = defineWith("grouped_linear", weakOwn, func(b builder, in []node, a GroupedAttrs) node {
	in = a.Given.operands(in)
	x, w, bias := in[0], b.grouped(in[1:4], a), in[4]
	last := len(x.Shape) - 1
	switch {
	case !x.Type.IsFloat():
		refuse(fault.DType, "the input must be floats, not %v", x.Type)
	case last < 0 || x.Shape[last] != w.in:
		refuse(fault.Shape, "the weight takes %d input features, but the input has shape %v", w.in, x.Shape)
	case bias != nil && !slices.Equal(bias.Shape, layout.Shape{w.out}):
		refuse(fault.Shape, "the weight gives %d output features, but the bias has shape %v", w.out, bias.Shape)
	}
	t, shape := commonType(w.scales, x, cmp.Or(bias, x)), append(slices.Clone(x.Shape[:last]), w.out)
	check(shape.Check())
	rows := x.Shape[:last].Size()
	x = w.split(b.Reshape(b.Cast(x, computeType(t)), layout.Shape{rows, w.in}))
	y := b.Contract(graph.Contraction{Depth: 3}, x.Type, x, w.floats(x.Type))
	if rows <= fewRows && x.Shape.Size() > 0 {
		y = b.derivedAs(w.factoredProduct(x), y)
	}
	y = b.slice(b.Reshape(y, layout.Shape{rows, w.panels * w.width}), 1, 0, w.out)
	if bias != nil {
		y = b.elementwise(kernel.Add, y, b.Cast(bias, y.Type))
	}
	return b.Reshape(b.Cast(y, t), shape)
})

// grouping is how the features of a weight are divided.
type grouping struct {
	builder
	bits, in, out int
	groups, words int // words in each group
	panels, width int
}

// perWord returns how many codes a word holds.
func (g grouping) perWord() int { return packedBits / g.bits }

// padded returns the number of input features, with those that fill the last group.
func (g grouping) padded() int { return g.groups * g.words * g.perWord() }

// middle returns the code that stands for 0 if there are no zero points.
func (g grouping) middle() float64 { return float64(int(1) << (g.bits - 1)) }

// highest returns the largest code.
func (g grouping) highest() float64 { return 2*g.middle() - 1 }

// split pads the rows of a matrix with zeros, and gives it the shape (rows, groups, words, codes in a word).
func (g grouping) split(x node) node {
	return g.Reshape(g.extend(x, 1, g.padded()), layout.Shape{x.Shape[0], g.groups, g.words, g.perWord()})
}

// extend appends zeros to an axis of x, to make its length n.
func (g grouping) extend(x node, axis, n int) node {
	rest := slices.Clone(x.Shape)
	if rest[axis] = n - x.Shape[axis]; rest[axis] == 0 {
		return x
	}
	return g.concat(axis, x, g.full(dtype.Scalar{Type: x.Type}, rest))
}

// fromPanels views an array of shape (panels, groups × n, width) in the shape (groups, n, panels, width).
func (g grouping) fromPanels(x node, n int) node {
	return g.MoveAxis(g.Reshape(x, layout.Shape{g.panels, g.groups, n, g.width}), 0, 2)
}

// shifts returns the position of each code in a word.
func (g grouping) shifts() node {
	return g.Bitcast(g.times(g.Iota(dtype.Int32, g.perWord()), float64(g.bits)), dtype.Uint32)
}

func needCodeBits(bits int) {
	if bits != 4 && bits != 8 {
		refuse(fault.Argument, "codes must have 4 or 8 bits, not %d", bits)
	}
}

// grouped is a weight whose arrays have been checked.
type grouped struct {
	grouping
	codes         node // of shape (groups, words, panels, width)
	scales, zeros node // of shape (groups, 1, panels, width); zeros may be nil
}

func (b builder) grouped(in []node, a GroupedAttrs) grouped {
	needCodeBits(a.Bits)
	codes, scales, zeros := in[0], in[1], in[2]
	switch {
	case !codes.Type.IsInteger() || codes.Type.Size() != packedBits/8:
		refuse(fault.DType, "the codes must be packed in uint32 or int32, not %v", codes.Type)
	case !scales.Type.IsFloat():
		refuse(fault.DType, "the scales must be floats, not %v", scales.Type)
	case len(codes.Shape) != 3 || len(scales.Shape) != 3 || codes.Shape[0] != scales.Shape[0] || codes.Shape[2] != scales.Shape[2]:
		refuse(fault.Shape, "the codes must have shape (panels, words, width) and the scales (panels, groups, width), not %v and %v", codes.Shape, scales.Shape)
	case zeros != nil && !slices.Equal(zeros.Shape, scales.Shape):
		refuse(fault.Shape, "the zero points have shape %v, but the scales have %v", zeros.Shape, scales.Shape)
	}
	g := grouping{builder: b, bits: a.Bits, panels: codes.Shape[0], width: codes.Shape[2], groups: scales.Shape[1]}
	if g.words = codes.Shape[1] / max(g.groups, 1); g.groups*g.words != codes.Shape[1] {
		refuse(fault.Shape, "%d words of codes do not divide into %d groups", codes.Shape[1], g.groups)
	}
	check(layout.Shape{g.groups, g.words, g.perWord(), g.panels, g.width}.Check())
	g.in, g.out = features(a.In, "input", g.groups, "groups", g.words*g.perWord()), features(a.Out, "output", g.panels, "panels", g.width)
	w := grouped{grouping: g, codes: g.fromPanels(codes, g.words), scales: g.fromPanels(scales, 1)}
	if zeros != nil {
		w.zeros = g.fromPanels(zeros, 1)
	}
	return w
}

// features returns the number of features that a user gave, which must end in the last of some parts. For 0 they fill it.
func features(given int, kind string, count int, parts string, size int) int {
	if given == 0 {
		return count * size
	}
	if given < 0 || given > count*size || given <= (count-1)*size {
		refuse(fault.Shape, "%d %s features do not make %d %s of %d", given, kind, count, parts, size)
	}
	return given
}

// floats returns the weight in the shape (groups, words, codes in a word, panels, width). The fuser never stores it.
func (w grouped) floats(t dtype.DType) node {
	perCode := func(x node) node { return w.expandDims(x, []int{2}) }
	shifted := w.elementwise(kernel.Shr, perCode(w.codes), w.expandDims(w.Bitcast(w.shifts(), w.codes.Type), []int{1, 2}))
	codes := w.asFloat(w.withConst(kernel.And, shifted, w.highest()), t)
	zeros := w.constLike(codes, w.middle())
	if w.zeros != nil {
		zeros = perCode(w.Cast(w.zeros, t))
	}
	return w.elementwise(kernel.Mul, w.elementwise(kernel.Sub, codes, zeros), perCode(w.Cast(w.scales, t)))
}

// asFloat converts a word below 2³¹. It goes through Int32, for which processors have an instruction.
func (w grouped) asFloat(x node, t dtype.DType) node { return w.Cast(w.Bitcast(x, dtype.Int32), t) }

// fewRows is the most rows for which factoredProduct beats a product that expands each panel of the weight once.
const fewRows = 16

// factoredProduct multiplies x, as split leaves it, by the weight. With few rows the time goes to expanding
// the codes, so this moves all the work that it can from the weight to x. One word adds
//
//	scale × (x[0]×(word & 0xf) + x[1]/16×(word & 0xf0) + … - zero×(sum of the group's x)/words)
//
// which takes a mask, a conversion and a multiply-add for each code, where floats takes six instructions.
// The scale and the last term are the same for all the words of a group, so a driver can apply them once.
func (w grouped) factoredProduct(x node) node {
	top := w.perWord() - 1 // this code would reach the sign bit, so it is shifted down instead
	factors := w.prepare(x)
	factor := func(i int) node { return w.expandDims(w.slice(factors, 3, i, 1), []int{4}) }
	sum := w.slice(factor(top+1), 2, 0, 1)
	if w.zeros != nil {
		sum = w.elementwise(kernel.Mul, sum, w.Cast(w.zeros, x.Type))
	}
	for i := range w.perWord() {
		code := w.withConst(kernel.Shr, w.codes, float64(top*w.bits))
		if i < top {
			code = w.withConst(kernel.And, w.codes, math.Ldexp(w.highest(), i*w.bits))
		} else if code.Type.IsSigned() {
			code = w.withConst(kernel.And, code, w.highest())
		}
		sum = w.elementwise(kernel.MulAdd, w.asFloat(code, x.Type), factor(i), sum)
	}
	return w.fold(kernel.Add, w.elementwise(kernel.Mul, sum, w.Cast(w.scales, x.Type)), []int{1, 2})
}

// prepare returns what factoredProduct needs of x for each word: every feature divided by the place value
// of its code, and then minus the word's share of its group's sum. If there are no zero points, that is times the middle code.
func (w grouped) prepare(x node) node {
	const exponentBias, fractionBits = 127, 23
	shifts := w.shifts()
	shifts = w.where(w.equals(shifts, float64(packedBits-w.bits)), w.constLike(shifts, 0), shifts)
	exponents := w.sub(w.constLike(shifts, exponentBias), shifts)
	places := w.Cast(w.Bitcast(w.withConst(kernel.Shl, exponents, fractionBits), dtype.Float32), x.Type)
	shares := w.withConst(kernel.Div, w.fold(kernel.Add, x, []int{2, 3}), -float64(w.words))
	if w.zeros == nil {
		shares = w.times(shares, w.middle())
	}
	return w.concat(3, w.elementwise(kernel.Mul, x, places), w.restore(shares, []int{2, 3}, append(slices.Clone(x.Shape[:3]), 1)))
}
