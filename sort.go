package weft

import "github.com/weft/weft/internal/front/ops"

// Sort returns x in ascending order along an axis, with NaN last. Equal elements,
// as the two zeros are, keep their order.
func (x *Array) Sort(axis int) *Array { return apply(ops.Sort.With(ops.SortAttrs{Axis: axis}), x) }

// SortDescending is [Array.Sort] from the greatest down. Here too NaN is last,
// and equal elements keep their order.
func (x *Array) SortDescending(axis int) *Array {
	return apply(ops.Sort.With(ops.SortAttrs{Axis: axis, Descending: true}), x)
}

// ArgSort returns the positions, as int64, from which [Array.Sort] takes its elements.
func (x *Array) ArgSort(axis int) *Array {
	return apply(ops.ArgSort.With(ops.SortAttrs{Axis: axis}), x)
}

// ArgSortDescending returns the positions from which [Array.SortDescending] takes its elements.
func (x *Array) ArgSortDescending(axis int) *Array {
	return apply(ops.ArgSort.With(ops.SortAttrs{Axis: axis, Descending: true}), x)
}

// TopK returns the k greatest elements along an axis, from the greatest down, and
// their positions, without sorting the rest. As for [Array.Max], NaN is the greatest.
// The positions are int64, and of equal elements the earlier comes first. It is fastest
// along the last axis of a row-major array, since any other axis is first copied to be last.
func (x *Array) TopK(k, axis int) (values, indices *Array) {
	unmarked := x.again(ops.ArgTopK.Name) // a donated x must last until its second use
	defer unmarked.Free()
	indices = apply(ops.ArgTopK.With(ops.TopKAttrs{K: k, Axis: axis}), unmarked)
	if values = x.TakeAlongAxis(indices, axis); values.flaw() == nil && values.node != nil {
		values = apply(ops.Chosen, values)
	}
	return values, indices
}

// SearchSorted returns, for each of the values, how many elements of x come before
// it. x is a vector in the order of [Array.Sort].
func (x *Array) SearchSorted(values Operand) *Array {
	return apply(ops.SearchSorted.With(ops.SearchAttrs{}), x, values)
}

// SearchSortedRight is [Array.SearchSorted], but counts the elements that equal a value too.
func (x *Array) SearchSortedRight(values Operand) *Array {
	return apply(ops.SearchSorted.With(ops.SearchAttrs{Right: true}), x, values)
}

// IsIn reports where x equals some element of set.
func (x *Array) IsIn(set Operand) *Array { return apply(ops.IsIn, x, set) }
