package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has checks for ops with many inputs, whose messages must say which is wrong. Each passes an input that is left out.

// needAxes ends the trace unless a tensor has one of some ranks.
func needAxes(c *call, name string, v *value, ranks ...int) {
	if v == nil || slices.Contains(ranks, v.Rank()) {
		return
	} else if len(ranks) == 1 {
		c.Failf(weft.ErrShape, "%s must have %d axes, but has shape %v", name, ranks[0], c.Shape(v.Dims()))
	}
	c.Failf(weft.ErrShape, "the rank of %s must be one of %v, but it has shape %v", name, ranks, c.Shape(v.Dims()))
}

// needDims ends the trace unless a tensor has some lengths.
func needDims(c *call, name string, v *value, dims ...length.Int) {
	if v != nil && !slices.EqualFunc(v.Dims(), dims, c.Equal) {
		c.Failf(weft.ErrShape, "%s must have shape %v, but has %v", name, c.Shape(dims), c.Shape(v.Dims()))
	}
}

// broadcastInto returns a tensor as an array that broadcasts to some lengths, which it must do.
func broadcastInto(c *call, name string, v *value, dims []length.Int) *array {
	if !slices.EqualFunc(c.BroadcastDims(dims, v.Dims()), dims, c.Equal) {
		c.Failf(weft.ErrShape, "%s has shape %v, which does not broadcast to %v", name, c.Shape(v.Dims()), c.Shape(dims))
	}
	return c.Fit(v, dims)
}

// fromStart readies indices that may not count from the end of their axis, whose length is n. It moves negative ones out of range.
func fromStart(c *call, indices *array, n length.Int) *array {
	indices = as(indices, weft.Int64)
	return weft.Where(indices.GreaterEqual(0).And(indices.Less(c.Length(n, weft.Int64))), indices, c.Capacity(n))
}

// upTo returns some counts as int64. The call fails with [weft.ErrIndex] unless each is from 0 to most.
// The device checks that, as part of a look-up, so the counts are never needed on the host.
func upTo(c *call, counts *array, most length.Int) *array {
	n := most.Plus(one)
	return c.Runtime().Arange(weft.Int64, c.Capacity(n)).Take(fromStart(c, counts, n), 0)
}

// rowsAt looks up such indices in a table.
func rowsAt(c *call, table, indices *value) *value {
	return gather(c, table, c.Padded(fromStart(c, indicesOf(c, indices), table.Dim(0)), indices.Dims()), 0)
}
