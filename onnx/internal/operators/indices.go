package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/length"
)

// This file makes arrays of indices, and has the device check those that come from a model.

// positionsAlong returns 0, 1, … n-1 along one of some axes.
func positionsAlong(c *call, n, axis, rank int) *array {
	return onAxis(c.Runtime().Arange(weft.Int64, n), axis, rank)
}

// indicesOf returns a tensor of indices with zeros in its padding, so that the padding cannot be out of range.
func indicesOf(c *call, v *value) *array {
	integers.check(c, v)
	return c.Masked(v, 0)
}

// inRangeOr returns indices for an axis of length n as int64, and replaces any that are negative or beyond it.
func inRangeOr(c *call, indices *array, n length.Int, outside int64) *array {
	indices = as(indices, weft.Int64)
	return weft.Where(indices.GreaterEqual(0).And(indices.Less(c.Length(n, weft.Int64))), indices, outside)
}

// wrappedOr is inRangeOr for indices of which negative ones count from the end.
func wrappedOr(c *call, indices *array, n length.Int, outside int64) *array {
	return inRangeOr(c, weft.Where(indices.Less(0), indices.Add(c.Length(n, weft.Int64)), indices), n, outside)
}

// withWrapping returns indices for an axis of length n, of which negative ones count from its end. Weft's do that
// anyway, unless the axis is padded. Those in the padding are then moved out of range, so that a look-up fails on them.
func withWrapping(c *call, indices *array, n length.Int) *array {
	if !n.IsVariable() {
		return indices
	}
	return wrappedOr(c, indices, n, c.Capacity(n))
}

// withoutWrapping is withWrapping for an op whose indices must not be negative.
func withoutWrapping(c *call, indices *array, n length.Int) *array {
	return inRangeOr(c, indices, n, c.Capacity(n))
}

// checkedCounts returns some counts as int64. The call fails with [weft.ErrIndex] unless each is from 0 to most.
// The device checks that, as part of a look-up, so the counts are never needed on the host.
func checkedCounts(c *call, counts *array, most length.Int) *array {
	n := most.Plus(one)
	return c.Runtime().Arange(weft.Int64, c.Capacity(n)).Take(withoutWrapping(c, counts, n), 0)
}

// rowsAt returns the rows of a table at some indices, which must not be negative.
func rowsAt(c *call, table, indices *value) *value {
	return gather(c, table, c.Padded(withoutWrapping(c, indicesOf(c, indices), table.Dim(0)), indices.Dims()), 0)
}

// positionRow returns 0, 1, … n-1 as a matrix with one row.
func positionRow(c *call, n length.Int) *value {
	return c.Padded(c.Runtime().Arange(weft.Int64, c.Capacity(n)).ExpandDims(0), []length.Int{one, n})
}
