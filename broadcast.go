package weft

import (
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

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
