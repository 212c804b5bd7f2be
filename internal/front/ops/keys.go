package ops

import (
	"slices"

	"github.com/weft/weft/internal/front/threefry"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Key is the random key whose words are its two Uint32 operands.
var Key = define("key", weakOwn, func(b builder, in []node) node { return b.joinWords(block(in)) })

// SplitKey derives n keys from its operand, one in each row.
var SplitKey = defineWith("split", weakOwn, func(b builder, in []node, n int) node {
	return b.splitKey(in[0], n)
})

// FoldIn derives a key from its first operand and the integer that is its second.
var FoldIn = define("fold_in", weakOwn, func(b builder, in []node) node {
	switch data := in[1]; {
	case !data.Type.IsInteger():
		refuse(fault.DType, "the data must be an integer, not %v", data.Type)
	case len(data.Shape) > 0:
		refuse(fault.Shape, "the data must have no axes, not shape %v", data.Shape)
	}
	return b.joinWords(b.encrypt(in[0], b.splitWords(in[1])))
})

// block is the two Uint32 words of a key, a counter or the cipher's result.
type block = [2]node

func (b builder) splitKey(key node, n int) node {
	return b.joinWords(b.encrypt(key, b.counters(layout.Shape{n})))
}

// twoKeys splits a key in two.
func (b builder) twoKeys(key node) (first, second node) {
	keys := b.splitKey(key, 2)
	return b.keyPart(keys, 0), b.keyPart(keys, 1)
}

// keyPart returns x[i].
func (b builder) keyPart(x node, i int) node {
	return b.View(x, must(layout.Slice(x.Shape, []layout.Spec{{Kind: layout.At, Lo: i}})))
}

// joinWords stacks the words along a new last axis. It uses Select, which fuses where a concatenation would not.
func (b builder) joinWords(words block) node {
	last := []int{len(words[0].Shape)}
	column := b.arange(2)
	isFirst := b.Map(kernel.Eq, column, b.constLike(column, 0))
	return b.elementwise(kernel.Select, isFirst, b.expandDims(words[0], last), b.expandDims(words[1], last))
}

func checkKey(key node) {
	switch {
	case key.Type != dtype.Uint32:
		refuse(fault.DType, "a key is an array of two uint32, not of %v", key.Type)
	case !slices.Equal(key.Shape, layout.Shape{2}):
		refuse(fault.Shape, "a key is an array of two uint32, not of shape %v", key.Shape)
	}
}

func (b builder) encrypt(key node, counter block) block {
	checkKey(key)
	return threefry.Encrypt(wordArithmetic{b}, block{b.keyPart(key, 0), b.keyPart(key, 1)}, counter)
}

// counters returns the cipher's input for each element of a shape: its row-major position, as two words.
func (b builder) counters(shape layout.Shape) block {
	check(shape.Check())
	position := b.Reshape(b.arange(shape.Size()), shape)
	if position.Type == dtype.Int32 { // which keeps 64-bit lanes out of the kernel
		return block{wordArithmetic{b}.Word(0), b.Bitcast(position, dtype.Uint32)}
	}
	return b.splitWords(position)
}

// splitWords returns the high and the low word of an integer's value.
func (b builder) splitWords(x node) block {
	x = b.Cast(x, dtype.Uint64)
	return block(b.castAll(dtype.Uint32, b.Map(kernel.Shr, x, b.constLike(x, 32)), x))
}

// wordArithmetic writes the cipher as nodes.
type wordArithmetic struct{ b builder }

func (w wordArithmetic) Word(v uint32) node {
	return w.b.Const(dtype.Scalar{Type: dtype.Uint32, Bits: uint64(v)})
}

func (w wordArithmetic) Add(x, y node) node { return w.b.Map(kernel.Add, x, y) }
func (w wordArithmetic) Xor(x, y node) node { return w.b.Map(kernel.Xor, x, y) }

func (w wordArithmetic) RotateLeft(x node, by int) node {
	return w.b.Map(kernel.Or, w.b.Map(kernel.Shl, x, w.Word(uint32(by))), w.b.Map(kernel.Shr, x, w.Word(uint32(32-by))))
}
