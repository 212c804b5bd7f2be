package lang

import (
	"cmp"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
)

func (a argument) array() *array { return a.arrayOf(0) }

// arrayOf makes an array of a number, a sequence or an array. Its type is t, or
// if that is 0 the one that NumPy would choose.
func (a argument) arrayOf(t weft.DType) *array {
	x, ok := a.value.(*array)
	if !ok {
		x = a.build(t)
	}
	if t != 0 && a.e.isWeak(x) {
		x = a.e.convert(x, t)
	} else if t != 0 && t != x.DType() {
		x = x.AsType(t)
	}
	return a.checked(cmp.Or(a.function, "array"), x)
}

// indices is array, except that an empty list holds integers, and that they cannot fail in a branch that is not chosen.
func (a argument) indices() *array {
	x := a.array()
	if _, isSequence := a.value.(*sequence); isSequence && x.Size() == 0 {
		return x.AsType(weft.Int64)
	}
	return a.e.harmless(x)
}

func (a argument) build(t weft.DType) *array {
	if a.e.inKernel && !isNumber(a.value) {
		a.mustBe(weft.ErrArgument, "a single value")
	}
	shape := a.nesting()
	leaves := a.leaves(nil, shape)
	if slices.ContainsFunc(leaves, func(leaf value) bool { return isArrayLike(leaf) || isTuple(leaf) }) {
		return a.stack(leaves, shape, t)
	}
	scalars := a.scalars(leaves, t)
	if len(scalars) == 0 {
		return a.e.rt.Zeros(cmp.Or(t, weft.Float64), shape...)
	}
	if t = scalars[0].Type; len(scalars) == 1 {
		return a.e.rt.Full(t, scalars[0], shape...)
	}
	return a.e.constant(weft.FromRaw(a.e.rt, t, shape, func(data []byte) error {
		data = data[:0]
		for _, s := range scalars {
			data = s.Append(data)
		}
		return nil
	}))
}

// nesting returns the lengths of a sequence, of its first item, and so on.
func (a argument) nesting() (shape []int) {
	for s, ok := a.value.(*sequence); ok; s, ok = s.items[0].(*sequence) {
		if shape = append(shape, len(s.items)); len(s.items) == 0 {
			break
		}
	}
	return shape
}

// leaves appends, in row-major order, the items that lie len(shape) levels down.
func (a argument) leaves(all []value, shape []int) []value {
	a.e.spend(a.pos, 1)
	if len(shape) == 0 {
		return append(all, a.value)
	}
	if isNumber(a.value) || a.length() != shape[0] {
		a.ragged()
	}
	for i := range shape[0] {
		all = a.with(a.item(i)).leaves(all, shape[1:])
	}
	return all
}

// scalars converts numbers to type t, or if that is 0 to their common type.
func (a argument) scalars(numbers []value, t weft.DType) []dtype.Scalar {
	var like value
	if dtype.IsInexact(t) || slices.ContainsFunc(numbers, isInexact) {
		like = 0.0
	}
	scalars, common := make([]dtype.Scalar, len(numbers)), weft.Bool
	for i, n := range numbers {
		if !isNumber(n) {
			a.with(n).mustBe(weft.ErrArgument, "an array or a number")
		}
		scalars[i], _ = dtype.Weak(a.with(n).operand(like))
		common = dtype.Promote(common, scalars[i].Type)
	}
	for i := range scalars {
		var err error
		if scalars[i], err = ops.Convert(scalars[i], cmp.Or(t, common)); err != nil {
			panic(mistake{a.pos, err})
		}
	}
	return scalars
}

// stack joins leaves of one shape, some of them arrays, under the outer axes.
// Each is selected where its position comes up, so that the whole fuses.
func (a argument) stack(leaves []value, outer []int, t weft.DType) *array {
	a.limit(len(leaves), maxStacked, "items in a list of arrays")
	joined := a.with(leaves[0]).arrayOf(t)
	inner := joined.Shape()
	position := a.e.rt.Arange(weft.Int32, len(leaves)).Reshape(slices.Concat(outer, slices.Repeat([]int{1}, len(inner)))...)
	for i, leaf := range leaves[1:] {
		x := a.with(leaf).arrayOf(t)
		if !slices.Equal(x.Shape(), inner) {
			a.ragged()
		}
		joined = weft.Where(position.Equal(i+1), x, joined)
	}
	return joined.BroadcastTo(slices.Concat(outer, inner)...)
}

func (a argument) ragged() { a.fail(weft.ErrShape, "the items of this list differ in shape") }
