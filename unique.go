package weft

import (
	"github.com/weft/weft/internal/front/ops"
)

// UniqueConfig holds the options of [Array.Unique] and [Array.UniqueAll].
type UniqueConfig struct {
	// Size and Fill are as in [SizeConfig], but as in JAX the default padding of the values and the
	// indices repeats their first element. The counts are padded with 0.
	Size int
	Fill Operand
	// DistinctNaN keeps every NaN, since none equals another. By default they count as one value.
	DistinctNaN bool
	// Rows takes the items along the first axis in place of single elements, as NumPy's axis=0 does.
	// They are ordered by their first element, then by their second, and so on. No two that have a NaN are equal.
	Rows bool
}

// Unique returns the different elements of x as a vector, in ascending order with NaN last. The
// two zeros are equal, and the one that comes first in x is kept. It needs a device that can sort.
func (x *Array) Unique(c UniqueConfig) *Array {
	values, _, _, _ := x.unique(c, uniqueParts{})
	return values
}

// UniqueCounts is [Array.Unique], with how often each value occurs.
func (x *Array) UniqueCounts(c UniqueConfig) (values, counts *Array) {
	values, _, _, counts = x.unique(c, uniqueParts{counts: true})
	return values, counts
}

// UniqueAll is [Array.UniqueCounts] with two more results. The indices say where each value
// first occurs in the flattened x. The inverse has the shape of x, and says which of the values
// each element is. A compiled function computes only the results that it uses.
func (x *Array) UniqueAll(c UniqueConfig) (values, indices, inverse, counts *Array) {
	return x.unique(c, uniqueParts{counts: true, positions: true})
}

// uniqueParts says which results are wanted beside the values.
type uniqueParts struct{ counts, positions bool }

func (x *Array) unique(c UniqueConfig, want uniqueParts) (values, indices, inverse, counts *Array) {
	var items, order, sorted *Array
	shape := x.Shape() // of the inverse
	if c.Rows && x.Rank() != 1 {
		items, shape = x.again(ops.RowOrder.Name), []int{x.Dim(0)}
		order = apply(ops.RowOrder, items)
	} else if items = x.Reshape(x.Size()); want.positions {
		order = items.ArgSort(0)
	}
	if order != nil {
		sorted = items.Take(order, 0)
	} else {
		sorted = items.Sort(0)
	}
	starts := apply(ops.RunStarts.With(!c.DistinctNaN), sorted)
	defer freeAll([]*Array{items, order, sorted, starts})
	n, err := findLength(c.Size, 0, countTrue, starts, sorted, order)
	if err != nil {
		failure := x.fail(ops.RunStarts.Name, err)
		return failure, failure, failure, failure
	}
	if want.positions {
		indices, inverse = order.compressRuns(starts, n, nil), apply(ops.RunNumbers.With(shape), starts, order)
	}
	if want.counts {
		counts = n.trim(apply(ops.RunLengths.With(n.padded), starts), 0)
	}
	return sorted.compressRuns(starts, n, c.Fill), indices, inverse, counts
}

// compressRuns returns the items of x at which runs start. The default padding is its first.
func (x *Array) compressRuns(starts *Array, n length, fill Operand) *Array {
	if fill == nil && x.Size() > 0 {
		first := x.Slice(At(0))
		defer first.Free()
		fill = first
	}
	return x.compress(starts, 0, n, SizeConfig{Fill: fill}.fill())
}
