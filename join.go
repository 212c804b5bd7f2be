package weft

import (
	"slices"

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

// PadMode says how [Array.Pad] fills a border. The examples pad 1 2 3 by two on each side.
type PadMode uint8

// The modes of numpy.pad that copy.
const (
	PadConstant  PadMode = PadMode(ops.PadConstant)  // 0 0 1 2 3 0 0
	PadEdge      PadMode = PadMode(ops.PadEdge)      // 1 1 1 2 3 3 3
	PadReflect   PadMode = PadMode(ops.PadReflect)   // 3 2 1 2 3 2 1
	PadSymmetric PadMode = PadMode(ops.PadSymmetric) // 2 1 1 2 3 3 2
	PadWrap      PadMode = PadMode(ops.PadWrap)      // 2 3 1 2 3 1 2
)

// PadConfig holds the options of [Array.Pad].
type PadConfig struct {
	// Widths has the border's width before and after each axis, or one pair for all axes.
	Widths [][2]int
	Mode   PadMode
	// Value is for PadConstant: a number, or an array with no axes. Nil means 0.
	Value Operand
}

// Pad returns x with a border.
func (x *Array) Pad(c PadConfig) *Array {
	if c.Value == nil {
		c.Value = 0
	} else if c.Mode != PadConstant {
		return x.fail(ops.Pad.Name, fault.New(fault.Argument, "only a constant border takes a value"))
	}
	return apply(ops.Pad.With(ops.PadAttrs{Mode: ops.PadMode(c.Mode), Widths: c.Widths}), x, c.Value)
}

// BroadcastShapes returns the shape that all the given ones stretch to.
func BroadcastShapes(shapes ...[]int) ([]int, error) {
	all := make([]layout.Shape, len(shapes))
	for i, shape := range shapes {
		if all[i] = shape; all[i].Check() != nil {
			return nil, blame("broadcast_shapes", all[i].Check())
		}
	}
	common, err := layout.Broadcast(all...)
	if err != nil {
		return nil, blame("broadcast_shapes", err)
	}
	return append([]int{}, common...), nil
}

// BroadcastArrays returns a view of each array in the shape that all of them stretch to.
func BroadcastArrays(arrays ...*Array) []*Array {
	shapes := make([]layout.Shape, len(arrays))
	for i, x := range arrays {
		shapes[i] = x.Shape()
	}
	common, err := layout.Broadcast(shapes...)
	return viewAll("broadcast_arrays", arrays, err, func(_ int, s layout.Shape) (*layout.View, error) { return layout.BroadcastTo(s, common) })
}

// MeshGrid returns, for each of some vectors, the view that runs through it along
// its own axis and repeats it along those of the others. That is NumPy's
// indexing="ij"; for "xy", swap the first two vectors and the first two results.
func MeshGrid(vectors ...*Array) []*Array {
	shape := make(layout.Shape, len(vectors))
	for i, x := range vectors {
		shape[i] = x.Size()
	}
	return viewAll("meshgrid", vectors, shape.Check(), func(i int, s layout.Shape) (*layout.View, error) {
		if len(s) > 1 {
			return nil, fault.New(fault.Shape, "shape %v is not that of a vector", s)
		}
		return layout.Place(s, shape, []int{i}), nil
	})
}

// viewAll returns a view of each array or, if any has failed or err is set, that failure in place of each.
func viewAll(op string, arrays []*Array, err error, of func(i int, s layout.Shape) (*layout.View, error)) []*Array {
	if i := slices.IndexFunc(arrays, func(x *Array) bool { return x.flaw() != nil }); i >= 0 {
		err = arrays[i].flaw()
	}
	views := make([]*Array, len(arrays))
	for i, x := range arrays {
		if err != nil {
			views[i] = x.fail(op, err)
		} else {
			views[i] = x.view(op, func(s layout.Shape) (*layout.View, error) { return of(i, s) })
		}
	}
	return views
}
