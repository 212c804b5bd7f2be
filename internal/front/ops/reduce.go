package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// The attributes of a reduction: these, and then its axes.
const (
	attrAllAxes = iota
	attrKeepDims
	attrDType
	attrCorrectionHigh // the halves of a float64
	attrCorrectionLow
	attrAxes
)

// AppendReduceAttrs appends the attributes of a reduction over axes, or over
// all if that is nil, whose result has type t unless that is Invalid.
func AppendReduceAttrs(attrs, axes []int, keepDims bool, t dtype.DType, correction float64) []int {
	bits := math.Float64bits(correction)
	return append(append(attrs, flag(axes == nil), flag(keepDims), int(t), int(int32(bits>>32)), int(int32(bits))), axes...)
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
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

// over runs merge on the axes that attrs name, and puts them back if asked to.
func (b builder) over(x node, attrs []int, merge func(axes []int) node) node {
	axes := axesAttr(x, attrs)
	result := merge(axes)
	if attrs[attrKeepDims] != 0 {
		return b.keep(result, axes)
	}
	return result
}

func axesAttr(x node, attrs []int) []int {
	if attrs[attrAllAxes] != 0 {
		return layout.Span(0, len(x.Shape))
	}
	axes := must(layout.Axes(attrs[attrAxes:], len(x.Shape)))
	slices.Sort(axes)
	return axes
}

// keep puts reduced axes back with length 1.
func (b builder) keep(x node, axes []int) node {
	return b.View(x, must(layout.ExpandDims(x.Shape, axes)))
}

func requested(attrs []int, otherwise dtype.DType) dtype.DType {
	if attrs[attrDType] == int(dtype.Invalid) {
		return otherwise
	}
	return typeAttr(attrs[attrDType])
}

func reduction(name string, typed typing, merge func(b builder, x node, axes []int) node) *Op {
	return define(name, exact, func(b builder, in []node, attrs []int) node {
		t := requested(attrs, typed(in[0].Type))
		return b.over(in[0], attrs, func(axes []int) node {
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
func search(name string, op kernel.Op) *Op {
	return define(name, exact, func(b builder, in []node, attrs []int) node {
		x, t := b.Cast(in[0], working(boolAsInt8(in[0].Type))), requested(attrs, dtype.Int64)
		return b.over(x, attrs, func(axes []int) node {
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

// Positions gives each element its row-major position along some axes. Its
// attributes are the rank, the shape and then the axes.
var Positions = define("arange", exact, func(b builder, _ []node, attrs []int) node {
	return b.positions(dtype.Int64, attrs[1:][:attrs[0]], attrs[1+attrs[0]:])
})

func (b builder) positions(t dtype.DType, shape layout.Shape, axes []int) node {
	row := shape.Pick(axes)
	return b.View(b.Reshape(b.Iota(t, row.Size()), row), layout.Place(row, shape, axes))
}
