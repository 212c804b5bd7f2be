package lang

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

var views = table{
	"reshape":                {"x|a, shape..., *, copy?", shaping("", (*array).Reshape).run, false},
	"broadcast_to":           shaping("shape", (*array).BroadcastTo),
	"expand_dims":            {"x|a, axis?", expandDims, false},
	"squeeze":                alongAxes("axis?", (*array).Squeeze),
	"flip":                   alongAxes("axis?", (*array).Flip),
	"permute_dims transpose": alongAxes("axes...?", (*array).Transpose),
	"moveaxis":               {"x|a, source, destination", moveAxis, false},
	"swapaxes":               {"x|a, axis1, axis2", swapAxes, false},
	"flipud":                 ofArray(func(x *array) value { return x.Flip(0) }),
	"fliplr":                 ofArray(func(x *array) value { return x.Flip(1) }),
	"ravel flatten":          ofArray(func(x *array) value { return flat(x) }),
	"atleast_1d":             ofArray(func(x *array) value { return atLeast(1, x) }),
	"atleast_2d":             ofArray(func(x *array) value { return atLeast(2, x) }),
	"copy":                   ofArray(func(x *array) value { return x.Copy() }),
	"broadcast_arrays":       {"*arrays", broadcastArrays, false},
	"broadcast_shapes":       {"*shapes", broadcastShapes, false},

	"matrix_transpose linalg.matrix_transpose": {"x", matrixTranspose, false},

	"sliding_window_view": {"x, window_shape, axis?", slidingWindowView, false},

	"take":            {"x|a, indices, axis?", take, false},
	"take_along_axis": {"x|arr, indices, axis?", takeAlongAxis, false},
	"put_along_axis":  {"x|arr, indices, values, axis", putAlongAxis, false},

	"shape": ofArray(func(x *array) value { return tupleOf(x.Shape()) }),
	"ndim":  ofArray(func(x *array) value { return integer(x.Rank()) }),
	"size":  ofArray(func(x *array) value { return integer(x.Size()) }),
	"len":   {"obj", func(_ *weft.Runtime, a []argument) value { return integer(a[0].length()) }, false},
}

func slidingWindowView(_ *weft.Runtime, a []argument) value {
	x, shape := a[0].array(), a[1].integers()
	if a[2].value == nil {
		return x.SlidingWindow(shape)
	}
	axes := a[2].integers()
	if len(axes) != len(shape) {
		a[2].fail(weft.ErrShape, "sliding_window_view: window_shape has %d lengths, but there are %d axes", len(shape), len(axes))
	} else if len(axes) == 0 {
		return x
	}
	return x.SlidingWindow(shape, axes...)
}

// ofArray defines a function of one array.
func ofArray(f func(*array) value) definition {
	return definition{"x|a", func(_ *weft.Runtime, a []argument) value { return f(a[0].array()) }, false}
}

// shaping defines a function of an array and a tuple of integers.
func shaping(param string, f func(*array, ...int) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value { return f(a[0].array(), a[1].integers()...) }
	return definition{"x|a, " + param, run, false}
}

// alongAxes is shaping for a method that takes no axes to mean all of them. In
// a script None means that, and () means none.
func alongAxes(param string, f func(*array, ...int) *array) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		x := a[0].array()
		if a[1].value == nil {
			return f(x)
		}
		if axes := a[1].integers(); len(axes) > 0 {
			return f(x, axes...)
		}
		return x
	}
	return definition{"x|a, " + param, run, false}
}

func flat(x *array) *array { return x.Reshape(x.Size()) }

// atLeast puts axes of length 1 before those of x, until it has rank of them.
func atLeast(rank int, x *array) *array {
	return x.ExpandDims(layout.Span(0, max(rank-x.Rank(), 0))...)
}

// alongOrFlat returns an array and its axis or, if that is None, all its elements and their one axis.
func alongOrFlat(x, axis argument) (*array, int) {
	if axis.value == nil {
		return flat(x.array()), 0
	}
	return x.array(), axis.integer()
}

func expandDims(_ *weft.Runtime, a []argument) value {
	return a[0].array().ExpandDims(a[1].or(integer(0)).integers()...)
}

func matrixTranspose(_ *weft.Runtime, a []argument) value { return a[0].matrices().MatrixTranspose() }

func (a argument) matrices() *array {
	x := a.array()
	if x.Rank() < 2 {
		a.mustBe(weft.ErrShape, "an array with at least 2 axes")
	}
	return x
}

func swapAxes(_ *weft.Runtime, a []argument) value {
	return a[0].array().SwapAxes(a[1].integer(), a[2].integer())
}

func moveAxis(_ *weft.Runtime, a []argument) value {
	x := a[0].array()
	from, to := a[1].axesOf(x), a[2].axesOf(x)
	if len(from) != len(to) {
		a[2].fail(weft.ErrShape, "moveaxis: %d axes cannot move to %d places", len(from), len(to))
	}
	order := layout.Shape(x.Shape()).Others(from)
	for _, place := range slices.Sorted(slices.Values(to)) {
		order = slices.Insert(order, place, from[slices.Index(to, place)])
	}
	return x.Transpose(order...)
}

func broadcastArrays(_ *weft.Runtime, a []argument) value {
	return a[0].tuple(weft.BroadcastArrays(a[0].arrays()...)...)
}

func broadcastShapes(_ *weft.Runtime, a []argument) value {
	shapes := make([][]int, a[0].length())
	for i := range shapes {
		shapes[i] = a[0].with(a[0].item(i)).integers()
	}
	common, err := weft.BroadcastShapes(shapes...)
	a[0].check(a[0].function, err)
	return tupleOf(common)
}

func take(_ *weft.Runtime, a []argument) value {
	x, axis := alongOrFlat(a[0], a[2])
	return x.Take(a[1].indices(), axis)
}

func takeAlongAxis(_ *weft.Runtime, a []argument) value {
	x, axis := alongOrFlat(a[0], a[2].or(integer(-1)))
	return x.TakeAlongAxis(a[1].indices(), axis)
}

func putAlongAxis(_ *weft.Runtime, a []argument) value {
	x, axis := alongOrFlat(a[0], a[3])
	return x.SetAlongAxis(a[2].operand(x), a[1].indices(), axis).Reshape(a[0].array().Shape()...)
}
