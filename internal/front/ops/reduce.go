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
	Sum  = reduction("sum", sumType, func(b builder, x node, axes []int) node { return b.fold(kernel.Add, x, axes) })
	Prod = reduction("prod", sumType, builder.product)
	Mean = reduction("mean", divisionType, builder.mean)
	Max  = reduction("max", anyType, func(b builder, x node, axes []int) node { return b.foldNonEmpty(kernel.Max, x, axes) })
	Min  = reduction("min", anyType, func(b builder, x node, axes []int) node { return b.foldNonEmpty(kernel.Min, x, axes) })
	All  = reduction("all", alwaysBool, func(b builder, x node, axes []int) node { return b.foldBools(kernel.And, x, axes) })
	Any  = reduction("any", alwaysBool, func(b builder, x node, axes []int) node { return b.foldBools(kernel.Or, x, axes) })

	ArgMax = argReduction("argmax", kernel.Max)
	ArgMin = argReduction("argmin", kernel.Min)
)

// reduceOver calls merge with the axes to reduce, and applies KeepDims to its result.
func (b builder) reduceOver(x node, a ReduceAttrs, merge func(axes []int) node) node {
	axes := reducedAxes(x, a.Axes)
	result := merge(axes)
	if a.KeepDims {
		return b.expandDims(result, axes)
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

// reduction defines a reduction that merge computes in the computeType of its result.
func reduction(name string, resultType typeRule, merge func(b builder, x node, axes []int) node) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		t := typeOr(a.Type, resultType(in[0].Type))
		return b.reduceOver(in[0], a, func(axes []int) node {
			return b.Cast(merge(b, b.Cast(b.Cast(in[0], t), computeType(t)), axes), t)
		})
	})
}

// fold reduces x by a primitive along ascending axes.
func (b builder) fold(op kernel.Op, x node, axes []int) node {
	return b.Reduce(kernel.Fold(op, x.Type), axes, x)[0]
}

func (b builder) mean(x node, axes []int) node {
	if x.Type.IsComplex() {
		return b.byParts(x, func(part node) node { return b.mean(part, axes) })
	}
	sum := b.Cast(b.fold(kernel.Add, x, axes), divisionType(x.Type))
	n := b.constLike(sum, float64(x.Shape.Pick(axes).Size()))
	if !needsGuard(x) || x.Shape.Pick(axes).Size() <= 1 {
		return b.div(sum, n)
	}
	return b.derivedAs(b.guarded(meanGuard(false), axes, x, n)[0], b.div(sum, n))
}

func (b builder) foldBools(op kernel.Op, x node, axes []int) node {
	return b.fold(op, b.Cast(x, dtype.Bool), axes)
}

func (b builder) foldNonEmpty(op kernel.Op, x node, axes []int) node {
	needElements(x, axes)
	return b.fold(op, x, axes)
}

func needElements(x node, axes []int) {
	if x.Shape.Pick(axes).Size() == 0 {
		refuse(fault.Shape, "shape %v has no elements along axes %v", x.Shape, layout.Shape(axes))
	}
}

// argReduction defines the reduction to the row-major position, among the reduced
// axes, of the first least or greatest element.
func argReduction(name string, op kernel.Op) Family[ReduceAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a ReduceAttrs) node {
		x, t := b.Cast(in[0], computeType(boolAsInt8(in[0].Type))), typeOr(a.Type, dtype.Int64)
		return b.reduceOver(x, a, func(axes []int) node {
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
var Positions = defineWith("arange", weakOwn, func(b builder, _ []node, a PositionsAttrs) node {
	return b.positions(dtype.Int64, a.Shape, a.Axes)
})

func (b builder) positions(t dtype.DType, shape layout.Shape, axes []int) node {
	row := shape.Pick(axes)
	return b.View(b.Reshape(b.Iota(t, row.Size()), row), layout.Place(row, shape, axes))
}
