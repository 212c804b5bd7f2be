package convert

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/length"
)

// Reshaped returns a tensor's elements with other lengths.
func (c *Call) Reshaped(v *Value, dims []length.Int) *Value {
	to := c.Capacities(dims)
	if c.Shape(dims).Size() != c.Shape(v.dims).Size() {
		c.Failf(fault.Shape, "cannot reshape %v into %v", c.Shape(v.dims), c.Shape(dims))
	}
	variables := length.Variables(v.dims...) | length.Variables(dims...)
	if s, ok := v.Number(); ok && variables == 0 {
		return Number(s, len(dims))
	} else if v.known != nil && len(dims) <= 1 && variables == 0 {
		return Known(v.Type, len(dims), v.known...)
	}
	x := v.array // a constant stays one, so that it can still be read
	if x == nil || variables != 0 || c.source == Constants {
		x = c.Raw(v)
	}
	from, into := runsOf(v.dims), runsOf(dims)
	switch {
	case variables == 0:
	case slices.Equal(from.between, into.between) && slices.EqualFunc(from.padded, into.padded, c.Equal):
		for i, axis := range from.axes { // each padded axis stays whole
			x = Resize(x, axis, to[into.axes[i]])
		}
	case len(from.padded) == 1 && len(into.padded) == 1 && c.Equal(length.Product(v.dims), length.Product(dims)) && x.Size() > 0:
		x = c.regroup(x, from, into)
	default:
		length.Require(length.Exact, variables)
	}
	return c.Padded(x.Reshape(to...), dims)
}

// runs describes some lengths as their padded axes, and the products of the constants before, between and after those.
// So (2, seq, 12, 32) has the padded length seq, between 2 and 384.
type runs struct {
	axes    []int
	padded  []length.Int
	between []int
}

func runsOf(dims []length.Int) runs {
	r := runs{between: []int{1}}
	for axis, d := range dims {
		if n, ok := d.Constant(); ok {
			r.between[len(r.between)-1] *= int(n)
		} else {
			r.axes, r.padded, r.between = append(r.axes, axis), append(r.padded, d), append(r.between, 1)
		}
	}
	return r
}

// regroup reshapes x where one padded axis is joined with others, or split. If an axis before it takes part, as
// in (2, seq, 384) to (2×seq, 384), the padding of each block must first be closed up, or afterwards opened.
func (c *Call) regroup(x *weft.Array, from, into runs) *weft.Array {
	positions := func(n int) *weft.Array { return c.rt.Arange(weft.Int64, n) }
	blocks := 1 // that keep their places
	if from.between[0] == into.between[0] {
		blocks, from.between[0], into.between[0] = from.between[0], 1, 1
	}
	if x = x.Reshape(blocks, -1, from.between[1]); from.between[0] > 1 {
		row, n := positions(x.Dim(1)), c.Length(from.padded[0], weft.Int64)
		block := row.Quot(n).Minimum(from.between[0] - 1)
		x = x.Take(block.Mul(c.Capacity(from.padded[0])).Add(row.Rem(n)), 1)
	}
	rows := int(c.Capacity(into.padded[0]))
	x = Resize(x.Reshape(blocks, -1), 1, into.between[0]*rows*into.between[1]).Reshape(blocks, -1, into.between[1])
	if into.between[0] > 1 {
		x = x.Take(positions(into.between[0]).ExpandDims(1).Mul(c.Length(into.padded[0], weft.Int64)).Add(positions(rows)), 1)
	}
	return x
}
