package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// How many elements a mask selects depends on its values, but a graph's shapes are fixed. So each
// op here is given a size. It pads a result that is shorter, and fails the call on one that is longer.

// Nonzero gives the positions of the nonzero elements of its first operand, with a row for each
// of its axes. The attribute is the length of the rows, and the second operand pads them.
var Nonzero = defineWith("nonzero", weakOwn, func(b builder, in []node, size int) node {
	shape := in[0].Shape
	check(layout.Shape{len(shape), size}.Check())
	if len(in[1].Shape) > 0 || !in[1].Type.IsInteger() {
		refuse(fault.DType, "the fill value must be a single integer")
	}
	at, found := b.compact(in[0], size)
	a := assembly{shape: layout.Shape{len(shape), size}}
	for axis, n := range slices.Backward(shape) {
		position := at
		if axis > 0 {
			length := b.constLike(at, float64(max(n, 1)))
			at = b.Map(kernel.Quot, at, length)
			position = b.sub(position, b.mul(at, length))
		}
		a.put(b.where(found, b.Cast(position, dtype.Int64), b.asIndices(in[1])), layout.Pick(a.shape, 0, axis))
	}
	return b.assemble(a, dtype.Int64)
})

// CompressAttrs is the attributes of Compress.
type CompressAttrs struct{ Axis, Size int }

// Compress is x[:, :, mask], with the mask at some axis. Its operands are x, the mask, and a value to pad the result with.
var Compress = defineWith("compress", weakAssigned, func(b builder, in []node, a CompressAttrs) node {
	x, mask, axis := in[0], b.Cast(in[1], dtype.Bool), a.Axis
	if axis != 0 {
		axis = must(layout.Axis(axis, len(x.Shape)))
	}
	x = b.Reshape(x, mergeAxes(x.Shape, axis, mask.Shape))
	shape := slices.Clone(x.Shape)
	shape[axis] = a.Size
	check(shape.Check())
	fill := b.Broadcast(b.fitValues(in[2], x.Type, shape[axis+1:]), shape)
	if x.Shape[axis] == 0 {
		return fill
	}
	at, found := b.compact(mask, a.Size)
	return b.where(b.View(found, layout.Place(found.Shape, shape, []int{axis})), b.pick(x, []int{axis}, []node{at}, axis), fill)
})

// mergeAxes returns a shape with the axes that a mask covers, from some axis on, made into one.
func mergeAxes(shape layout.Shape, axis int, mask layout.Shape) layout.Shape {
	if end := axis + len(mask); end > len(shape) || !slices.Equal(shape[axis:end], mask) {
		refuse(fault.Index, "a mask of shape %v does not match shape %v from axis %d", mask, shape, axis)
	}
	merged := slices.Replace(slices.Clone(shape), axis, axis+len(mask), mask.Size())
	check(merged.Check())
	return merged
}

// AnyCount is the Lo of a mask's entry in an update whose values suit any number of
// selected items. See [SuitsAnyCount].
const AnyCount = -1

// unmask turns the masks among the arrays of an index expression into positions. The Lo of a mask's
// entry is how many elements it selects. It returns x with one axis for each mask. A mask whose
// count is AnyCount is only flattened.
func (b builder) unmask(x node, specs []layout.Spec, arrays []node) (node, []node) {
	masks, next := make(map[int]int), 0 // for the entry of each mask, its number among the arrays
	unnamed := len(x.Shape) - namedAxes(specs)
	for i, s := range specs {
		if s.Kind == layout.Indexed && arrays[next].Type == dtype.Bool {
			masks[i], unnamed = next, unnamed+1-len(arrays[next].Shape)
		}
		next += oneIf(s.Kind == layout.Indexed || s.Kind == layout.Window)
	}
	if unnamed < 0 {
		refuse(fault.Shape, "%d indices are too many for shape %v", len(x.Shape)-unnamed, x.Shape)
	}
	arrays, axis := slices.Clone(arrays), 0
	for i, s := range specs {
		if j, isMask := masks[i]; isMask {
			x = b.Reshape(x, mergeAxes(x.Shape, axis, arrays[j].Shape))
			if arrays[j] = b.Reshape(arrays[j], layout.Shape{x.Shape[axis]}); s.Lo != AnyCount {
				arrays[j], _ = b.compact(arrays[j], s.Lo)
			}
		}
		axis += namedAxes(specs[i:i+1]) + unnamed*oneIf(s.Kind == layout.Ellipsis)
	}
	return x, arrays
}

// namedAxes counts the entries that stand for an axis of the array.
func namedAxes(specs []layout.Spec) (n int) {
	for _, s := range specs {
		n += oneIf(s.Kind != layout.NewAxis && s.Kind != layout.Ellipsis)
	}
	return n
}

// SuitsAnyCount reports whether values can be assigned under a mask without knowing how many items it
// selects, because they vary only along the axes that follow it. The mask is entry at
// of specs, and any other arrays there have no axes.
func SuitsAnyCount(values, x, mask layout.Shape, specs []layout.Spec, at int) bool {
	following := 0
	if !slices.ContainsFunc(specs[:at], func(s layout.Spec) bool { return s.Kind == layout.Ellipsis }) {
		following = len(x) - namedAxes(specs) - len(mask) + 1
	}
	for _, s := range specs[at+1:] {
		following += oneIf(s.Kind != layout.At && s.Kind != layout.Indexed && s.Kind != layout.Ellipsis)
	}
	return values[:max(len(values)-max(following, 0), 0)].Size() == 1
}

// underMask returns part with the items that a mask selects along an axis set to values, or merged with them.
func (b builder) underMask(op kernel.Op, part, values, mask node, axis int) node {
	values = b.Broadcast(b.fitValues(values, part.Type, part.Shape[axis+1:]), part.Shape)
	if op != kernel.Invalid {
		values = b.Map(op, part, values)
	}
	return b.where(b.View(mask, layout.Place(mask.Shape, part.Shape, []int{axis})), values, part)
}

// wordBits is how many elements of a mask compact packs together.
const wordBits, logWordBits = 32, 5

// compact returns the row-major positions of the nonzero elements of x, padded with 0 to some
// size, and a mask of the entries that are not padding.
//
// A scatter of every element would have to run in order, on one thread. So the mask is packed into
// words, only the words are scattered, and each entry of the result then finds its own bit.
// With words of 4 bits, written with the lowest first:
//
//	words    0110 0000 1011
//	starts   0    2    2       how many bits are set in the words before
//	marks    0 - 2 - -         each word's number at its start, where the last wins
//	word     0 0 2 2 2         the running maximum of those
//	rank     0 1 0 1 2         the entry's own position, less its word's start
//	result   1 2 8 10 11       4 × word, plus where that word has the set bit of that rank
func (b builder) compact(x node, size int) (positions, found node) {
	check(layout.Shape{size}.Check())
	n, shape := x.Shape.Size(), layout.Shape{size}
	t := indexType(max(n, size) + wordBits)
	if n == 0 || size == 0 {
		return b.full(dtype.Scalar{Type: t}, shape), b.full(dtype.Truth(false), shape)
	}
	words := b.pack(b.Reshape(b.Cast(x, dtype.Bool), layout.Shape{n}))
	counts := b.Cast(b.bitCounts(words)[logWordBits], t)
	ends := b.scan(kernel.Add, counts, 0)
	starts := b.sub(ends, counts)
	total := b.View(ends, layout.Pick(ends.Shape, 0, ends.Shape[0]-1))
	total = b.provided(b.atMost(total, float64(size)), total, fault.TooManyResults, total)

	// A rank is less than wordBits, so a mark needs only the low bits of its start, which go below the word's number.
	low := func(x node) node { return b.withConst(kernel.And, x, wordBits-1) }
	marks := b.add(b.times(b.Iota(t, words.Shape[0]), wordBits), low(starts))
	marks = b.put(kernel.Invalid, b.full(dtype.Scalar{Type: t}, layout.Shape{size + 1}), b.withConst(kernel.Min, starts, float64(size)), marks)
	mark, entry := b.scan(kernel.Max, b.slice(marks, 0, 0, size), 0), b.Iota(t, size)
	bit := b.nthBit(b.take(words, b.withConst(kernel.Shr, mark, logWordBits)), b.Cast(low(b.sub(entry, mark)), dtype.Uint32))
	found = b.Map(kernel.Lt, entry, total)
	return b.where(found, b.add(b.sub(mark, low(mark)), b.Cast(bit, t)), b.constLike(mark, 0)), found
}

// take is x[indices], for a vector x.
func (b builder) take(x, indices node) node { return b.pick(x, []int{0}, []node{indices}, 0) }

// put assigns values to x[indices], or merges them by op, for a vector x.
func (b builder) put(op kernel.Op, x, indices, values node) node {
	v, positions := b.pickView(x.Shape, []int{0}, []node{indices}, 0)
	return b.scatter(op, x, b.Broadcast(values, v.Shape), pinAxes(x.Shape, v, []int{0}), []int{0}, positions...)
}

// pack returns a vector of bools as Uint32 words, with the first element in the lowest bit.
func (b builder) pack(mask node) node {
	packRows := func(rows node) node {
		shifts := b.Bitcast(b.Iota(dtype.Int32, rows.Shape[1]), dtype.Uint32)
		return b.fold(kernel.Or, b.elementwise(kernel.Shl, b.Cast(rows, dtype.Uint32), shifts), []int{1})
	}
	n := mask.Shape[0]
	words := packRows(b.blocks(mask, 0, wordBits))
	if rest := n % wordBits; rest > 0 {
		return b.concat(0, words, packRows(b.Reshape(b.slice(mask, 0, n-rest, rest), layout.Shape{1, rest})))
	}
	return words
}

// bitCounts returns words in which each field of 2^i bits has been replaced by the number of its bits that were set.
func (b builder) bitCounts(words node) (counts [logWordBits + 1]node) {
	counts[0] = words
	for i, evenFields := range []float64{0x55555555, 0x33333333, 0x0f0f0f0f, 0x00ff00ff, 0x0000ffff} {
		odd := b.withConst(kernel.Shr, counts[i], pow2(i))
		counts[i+1] = b.add(b.withConst(kernel.And, counts[i], evenFields), b.withConst(kernel.And, odd, evenFields))
	}
	return counts
}

// nthBit returns the position of the set bit that has rank others below it, by a binary search over bitCounts.
func (b builder) nthBit(words, rank node) node {
	counts, zero := b.bitCounts(words), b.constLike(words, 0)
	position := zero
	for i := logWordBits - 1; i >= 0; i-- {
		width := 1 << i
		lower := b.withConst(kernel.And, b.Map(kernel.Shr, counts[i], position), pow2(width)-1)
		beyond := b.Map(kernel.Le, lower, rank)
		rank = b.sub(rank, b.where(beyond, lower, zero))
		position = b.add(position, b.where(beyond, b.constLike(words, float64(width)), zero))
	}
	return position
}
