package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/length"
)

// This file makes arrays of indices, and has the device check those that come from a model.

// withoutWrapping returns indices for an axis of length n, which must not count from its end as weft's may.
// It moves negative ones, and those in any padding, out of range, so that a look-up fails on them.
func withoutWrapping(c *call, indices *array, n length.Int) *array {
	indices = as(indices, weft.Int64)
	return weft.Where(indices.GreaterEqual(0).And(indices.Less(c.Length(n, weft.Int64))), indices, c.Capacity(n))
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
