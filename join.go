package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Concat joins arrays along an axis, the only one in which their shapes may differ.
func Concat(axis int, arrays ...*Array) *Array {
	return applyToAll(ops.Concat.With(ops.AxisAttrs{Axis: axis}), arrays)
}

// Stack joins arrays of one shape along a new axis.
func Stack(axis int, arrays ...*Array) *Array {
	return applyToAll(ops.Stack.With(ops.AxisAttrs{Axis: axis}), arrays)
}

// maxUnstack bounds the results of Unstack, which are on the Go heap.
const maxUnstack = 1 << 20

// Unstack returns a view of x at each position along an axis, of which there may
// be up to 1,048,576. If it fails it returns one array, which carries the error.
func (x *Array) Unstack(axis int) []*Array {
	a, err := layout.Axis(axis, x.Rank())
	if err == nil && x.Dim(a) > maxUnstack {
		err = fault.New(fault.Shape, "%d arrays exceed the limit of %d", x.Dim(a), maxUnstack)
	}
	if err != nil {
		return []*Array{x.fail("unstack", err)}
	}
	parts, specs := make([]*Array, x.Dim(a)), make([]Index, a+1)
	for i := range parts {
		specs[a] = At(i)
		parts[i] = x.Slice(specs...)
	}
	return parts
}

// Roll moves the elements shift places on along an axis. Those that fall off one end come back at the other.
func (x *Array) Roll(shift, axis int) *Array {
	return apply(ops.Roll.With(ops.RollAttrs{Shift: shift, Axis: axis}), x)
}

// Tile repeats the whole of x some times along each of its last axes, and along new ones if there are more counts.
func (x *Array) Tile(counts ...int) *Array { return apply(ops.Tile.With(counts), x) }

// Repeat repeats each element of x count times along an axis.
func (x *Array) Repeat(count, axis int) *Array {
	return apply(ops.Repeat.With(ops.RepeatAttrs{Count: count, Axis: axis}), x)
}

// RepeatEach is [Array.Repeat] with a count for each position along the axis.
func (x *Array) RepeatEach(counts []int, axis int) *Array {
	_, err := layout.Axis(axis, x.Rank())
	if err == nil && len(counts) != x.Dim(axis) {
		err = fault.New(fault.Shape, "%d counts given for axis %d of shape %v", len(counts), axis, x.layout.Shape)
	}
	ends, total := make([]int64, len(counts)), 0
	for i := 0; i < len(counts) && err == nil; i++ {
		if counts[i] < 0 {
			err = fault.New(fault.Argument, "cannot repeat %d times", counts[i])
		} else {
			total += min(counts[i], layout.MaxSize-total)
		}
		ends[i] = int64(total)
	}
	if err != nil {
		return x.fail(ops.Repeat.Name, err)
	}
	bounds := FromSlice(x.rt, ends)
	defer bounds.Free()
	return apply(ops.RepeatEach.With(ops.RepeatEachAttrs{Total: total, Axis: axis}), x, bounds)
}
