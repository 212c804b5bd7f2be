package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has ONNX Runtime's ops on weights that are quantised in blocks. Where their codes are packed
// in uint8, each row starts on a byte, and a missing zero point is the middle code.

// readBits returns the size of a code, and the number of codes in a block.
func readBits(n *node) (bits, block int) {
	const leastBlock = 16
	bits, block = n.Int("bits", 4), n.Int("block_size", 128)
	if block < leastBlock || block > math.MaxInt32 || block&(block-1) != 0 {
		n.Failf("the size of a block must be a power of two from %d on, not %d", leastBlock, block)
	} else if bits != 4 && bits != 8 {
		n.Lackf("codes of %d bits", bits)
	}
	return bits, block
}

func bindMatMulNBits(n *node) convert.Func {
	n.Require("K", "N", "block_size")
	n.Ignore("accuracy_level") // it permits less accuracy, and does not ask for it
	w, inputs := groupedMatrix{in: n.Int("K", 0), out: n.Int("N", 0)}, [3]int{1, 2, 3}
	w.bits, w.group = readBits(n)
	codes, scales, zeros := n.Constant(1), n.Constant(2), n.Constant(3)
	switch {
	case n.Input(4) != nil:
		n.Lackf("the input g_idx")
	case codes == nil || scales == nil || zeros == nil && n.Input(3) != nil:
		n.Lackf("weights that are not constants")
	case min(w.in, w.out) < 1 || max(w.in, w.out) > math.MaxInt32:
		n.Failf("K is %d and N is %d", w.in, w.out)
	}
	// rows returns the view of a tensor that has some elements for each output feature.
	rows := func(name string, t *format.Tensor, elements int, isPacked bool) storedMatrix {
		s, size := storedAs(t, elements, 1), elements
		if isPacked {
			size = intmath.CeilDiv(elements*w.bits, 8)
			s.bits, s.row = w.bits, size*8/w.bits
		}
		if isPacked && t.Type != format.TypeOf(weft.Uint8) || !isPacked && !isFloatConstant(t) || t.Size() != w.out*size {
			n.Failf("the %s are %v%v, which does not suit K = %d, N = %d and blocks of %d", name, t.Type, layout.Shape(t.Shape), w.in, w.out, w.group)
		}
		return s
	}
	var zeroPoints storedMatrix
	if zeros != nil {
		zeroPoints = rows("zero points", zeros, w.groups(), !isFloatConstant(zeros))
	}
	w.replace(n, inputs, rows("codes", codes, w.groups()*w.group, true), rows("scales", scales, w.groups(), false), zeroPoints)
	return func(c *call) { c.ReturnValue(w.withTensors(c, inputs).multiply(c, c.Value(0), c.Value(5))) }
}

func bindGatherBlockQuantized(n *node) convert.Func {
	gatherAxis, blockAxis := n.Int("gather_axis", 0), n.Int("quantize_axis", 1)
	bits, block := readBits(n)
	if hasNibbles(n.Constant(0)) {
		table := readEncoded(n, [3]int{0, 2, 3}, blockAxis, block)
		return func(c *call) { c.ReturnValue(gather(c, table(c, c.Value(2).Type), c.Value(1), gatherAxis)) }
	}
	return func(c *call) {
		table, scales := c.Value(0), c.Value(2)
		if c.SameType(table, c.Value(3)) != weft.Uint8 {
			c.Failf(weft.ErrDType, "the table must have 4 bits or be packed in uint8, but is %v", table.Type)
		}
		last := table.Rank() - 1
		if c.Axis(gatherAxis, table.Rank()) != 0 || c.Axis(blockAxis, table.Rank()) != last || last == 0 {
			c.Failf(weft.ErrShape, "a table of uint8 is gathered along its first axis, and has blocks along its last")
		}
		shape := table.Shape()
		features := shape[last] * 8 / bits
		blocks := intmath.CeilDiv(features, block)
		rows := func(v *value, size int) *value {
			if shape[last] = size; !slices.Equal(v.Shape(), shape) {
				c.Failf(weft.ErrShape, "scales or zero points have shape %v, where the table needs %v", layout.Shape(v.Shape()), layout.Shape(shape))
			}
			return gather(c, v, c.Value(1), 0)
		}
		q := coded{codes: unpackCodes(c, rows(table, shape[last]), bits, features), scale: rows(scales, blocks), block: block}
		if q.zero = convert.Known(weft.Uint8, 0, length.Of(1<<(bits-1))); c.Has(3) {
			q.zero = unpackCodes(c, rows(c.Value(3), intmath.CeilDiv(blocks*bits, 8)), bits, blocks)
		}
		c.ReturnValue(q.dequantise(c, scales.Type))
	}
}

// unpackCodes gives a byte to each of the first n codes in every row.
func unpackCodes(c *call, v *value, bits, n int) *value {
	if bits == 8 {
		return v
	}
	x, dims := c.Raw(v), v.Dims()
	shape := x.Shape()
	shape[len(shape)-1], dims[len(dims)-1] = 2*x.Dim(-1), length.Of(n)
	return c.Padded(weft.Stack(-1, x.Rem(16), x.Quot(16)).Reshape(shape...), dims)
}
