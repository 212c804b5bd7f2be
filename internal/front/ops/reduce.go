package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ReduceAttrs is the attributes of a reduction.
type ReduceAttrs struct {
	Axes       []int       // nil means all of them, and empty means none
	KeepDims   bool        // leaves the reduced axes in the result, with length 1
	Type       dtype.DType // of the result, or Invalid for the usual one
	Correction float64     // what a variance subtracts from the number of elements
}

// The reductions.
var (
	Sum  = reduction("sum", total, func(b builder, x node, axes []int) node { return b.fold(kernel.Add, x, axes) })
	Prod = reduction("prod", total, func(b builder, x node, axes []int) node { return b.fold(kernel.Mul, x, axes) })
	Mean = reduction("mean", quotient, builder.mean)
	Max  = reduction("max", anyType, func(b builder, x node, axes []int) node { return b.extreme(kernel.Max, x, axes) })
	Min  = reduction("min", anyType, func(b builder, x node, axes []int) node { return b.extreme(kernel.Min, x, axes) })
	All  = reduction("all", truth, func(b builder, x node, axes []int) node { return b.quantify(kernel.And, x, axes) })
	Any  = reduction("any", truth, func(b builder, x node, axes []int) node { return b.quantify(kernel.Or, x, axes) })

	ArgMax = search("argmax", kernel.Max)
	ArgMin = search("argmin", kernel.Min)
)

// total widens integers, as NumPy does before it sums them.
func total(t dtype.DType) dtype.DType {
	switch {
	case t.IsFloat():
		return t
	case t.IsUnsigned():
		return dtype.Uint64
	}
	return dtype.Int64
}

func truth(dtype.DType) dtype.DType { return dtype.Bool }

// over runs merge on the axes that a names, and puts them back if asked to.
func (b builder) over(x node, a ReduceAttrs, merge func(axes []int) node) node {
	axes := reducedAxes(x, a.Axes)
	result := merge(axes)
	if a.KeepDims {
		return b.keep(result, axes)
	}
	return result
}

// reducedAxes is axesInOrder, sorted.
func reducedAxes(x node, given []int) []int {
	axes := axesInOrder(x, given)
	slices.Sort(axes)
	return axes
}

// axesInOrder returns the given axes of x, counted from 0, or all its axes if given is nil.
func axesInOrder(x node, given []int) []int {
	if given == nil {
		return layout.Span(0, len(x.Shape))
	}
	return must(layout.Axes(given, len(x.Shape)))
}

// keep puts reduced axes back with length 1.
func (b builder) keep(x node, axes []int) node {
	return b.View(x, must(layout.ExpandDims(x.Shape, axes)))
}

func requested(t, otherwise dtype.DType) dtype.DType {
	if t == dtype.Invalid {
		return otherwise
	}
	return validType(t)
}

func reduction(name string, typed typing, merge func(b builder, x node, axes []int) node) Family[ReduceAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a ReduceAttrs) node {
		t := requested(a.Type, typed(in[0].Type))
		return b.over(in[0], a, func(axes []int) node {
			return b.Cast(merge(b, b.Cast(b.Cast(in[0], t), working(t)), axes), t)
		})
	})
}

func (b builder) fold(op kernel.Op, x node, axes []int) node {
	return b.Reduce(kernel.Fold(op, x.Type), axes, x)[0]
}

func (b builder) mean(x node, axes []int) node {
	sum := b.Cast(b.fold(kernel.Add, x, axes), quotient(x.Type))
	return b.Map(kernel.Div, sum, b.number(sum, float64(x.Shape.Pick(axes).Size())))
}

func (b builder) quantify(op kernel.Op, x node, axes []int) node {
	return b.fold(op, b.Cast(x, dtype.Bool), axes)
}

func (b builder) extreme(op kernel.Op, x node, axes []int) node {
	needElements(x, axes)
	return b.fold(op, x, axes)
}

func needElements(x node, axes []int) {
	if x.Shape.Pick(axes).Size() == 0 {
		refuse(fault.Shape, "shape %v has no elements along axes %v", x.Shape, layout.Shape(axes))
	}
}

// search defines the reduction to the row-major position, among the reduced
// axes, of the first least or greatest element.
func search(name string, op kernel.Op) Family[ReduceAttrs] {
	return defineWith(name, exact, func(b builder, in []node, a ReduceAttrs) node {
		x, t := b.Cast(in[0], working(boolAsInt8(in[0].Type))), requested(a.Type, dtype.Int64)
		return b.over(x, a, func(axes []int) node {
			needElements(x, axes)
			row := x.Shape.Pick(axes)
			if !t.IsInteger() || !dtype.Int(int64(row.Size()-1)).Fits(t) {
				refuse(fault.DType, "%v cannot hold a position among %d elements", t, row.Size())
			}
			positions := b.positions(indexType(row.Size()), x.Shape, axes)
			return b.Cast(b.Reduce(kernel.Extremum(op, x.Type, positions.Type), axes, x, positions)[1], t)
		})
	})
}

// PositionsAttrs is the attributes of Positions.
type PositionsAttrs struct {
	Shape layout.Shape
	Axes  []int
}

// Positions gives each element of a shape its row-major position along some axes.
var Positions = defineWith("arange", exact, func(b builder, _ []node, a PositionsAttrs) node {
	return b.positions(dtype.Int64, a.Shape, a.Axes)
})

func (b builder) positions(t dtype.DType, shape layout.Shape, axes []int) node {
	row := shape.Pick(axes)
	return b.View(b.Reshape(b.Iota(t, row.Size()), row), layout.Place(row, shape, axes))
}
