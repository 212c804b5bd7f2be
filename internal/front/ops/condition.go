package ops

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has numpy.linalg's norm, which chooses among the norms of vectors and of matrices, and the condition number.

// Order is NumPy's ord: a number, a name, or neither if it was left out.
type Order struct {
	Number Option
	Name   string
}

// The norms of matrices that have names.
const (
	Frobenius = "fro"
	Nuclear   = "nuc"
)

// OrderOf returns the order for a Go number, a string or nil. The operation refuses anything else.
func OrderOf(v any) Order {
	if name, ok := v.(string); ok && name != "" {
		return Order{Name: name}
	}
	return Order{Number: OptionOf(v)}
}

// number returns an order that has no name, or 2 if it was left out.
func (o Order) number() float64 { return must(o.Number.Or("Order", dtype.Float(2))).Float() }

// NormKind says what Norm takes the norms of.
type NormKind uint8

// The kinds.
const (
	OfEither   NormKind = iota // matrices if there are two axes, and vectors if there is one
	OfVectors                  // all the axes together
	OfMatrices                 // by default, the last two axes
)

// AnyNormAttrs is the attributes of Norm.
type AnyNormAttrs struct {
	ReduceAttrs
	Order Order
	Kind  NormKind
}

// Norm is the norm of vectors or of matrices. If no order is given, it is the root of the sum of squares.
var Norm = defineWith("norm", weakOwn, func(b builder, in []node, a AnyNormAttrs) node {
	x := in[0]
	if a.Kind == OfMatrices && a.Axes == nil {
		matrixShape(x)
		a.Axes = matrixAxes(x)
	}
	switch count := len(axesInOrder(x, a.Axes)); {
	case a.Kind == OfVectors, a.Kind == OfEither && (count == 1 || a.Axes == nil && a.Order == Order{}):
		if a.Order.Name != "" {
			refuse(fault.Argument, "the order of a vector's norm must be a number, not %q", a.Order.Name)
		}
		return b.step(VectorNorm.With(NormAttrs{a.ReduceAttrs, a.Order.number()}), x)
	case count != 2 && a.Kind == OfEither:
		refuse(fault.Shape, "it takes one axis or two, not %d", count)
	case count != 2:
		refuse(fault.Shape, "it takes two axes, not %d", count)
	}
	return b.matrixNorm(x, a.Order, a.ReduceAttrs)
}).takingComplex()

// matrixNorm is Norm for two axes.
func (b builder) matrixNorm(x node, order Order, a ReduceAttrs) node {
	ofValues := func(p float64) node { // a norm of the singular values
		axes := axesInOrder(x, a.Axes)
		values := b.singularValues(b.View(x, must(layout.Transpose(x.Shape, append(x.Shape.Others(axes), axes...)))))
		return b.reduceOver(x, a, func([]int) node { return b.step(VectorNorm.With(NormAttrs{ReduceAttrs{Axes: []int{-1}}, p}), values) })
	}
	switch p := order.number(); {
	case order == Order{}, order.Name == Frobenius:
		return b.step(VectorNorm.With(NormAttrs{a, 2}), x)
	case order.Name == Nuclear:
		return ofValues(1)
	case order.Name != "":
		refuse(fault.Argument, `the order of a matrix's norm must be "fro", "nuc", ±1, ±2 or ±Inf, not %q`, order.Name)
	case math.Abs(p) == 2:
		return ofValues(math.Inf(int(p)))
	case math.Abs(p) != 1 && !math.IsInf(p, 0):
		refuse(fault.Argument, `the order of a matrix's norm must be "fro", "nuc", ±1, ±2 or ±Inf, not %v`, p)
	}
	return b.step(MatrixNorm.With(NormAttrs{a, order.number()}), x)
}

// ConditionNumber is |A|·|A⁻¹| in the norm that its attribute names, and infinite for a singular matrix.
// The usual order is 2. That and -2 are ratios of singular values, so that A need not be square.
var ConditionNumber = defineWith("cond", weakOwn, func(b builder, in []node, order Order) node {
	a := b.castForFactorising(in...)[0]
	batch, m, n := matrixShape(a)
	if m == 0 || n == 0 {
		refuse(fault.Shape, "the empty matrices of shape %v have no condition number", a.Shape)
	}
	orInfinity := func(ok, x node) node { return b.where(ok, x, b.constLike(x, math.Inf(1))) }
	if p := order.number(); order.Name == "" && math.Abs(p) == 2 {
		values := b.singularValues(a)
		over, under := b.View(values, layout.Pick(values.Shape, len(batch), 0)), b.View(values, layout.Pick(values.Shape, len(batch), min(m, n)-1))
		if p < 0 {
			over, under = under, over
		}
		return orInfinity(b.withConst(kernel.Ne, under, 0), b.div(over, under))
	}

	// An inverse that is missing or has overflowed is replaced by the identity, so that taking its norm cannot fail.
	f, identity, over := b.factorise(a), b.Identity(a.Type, a.Shape), ReduceAttrs{Axes: matrixAxes(a)}
	inverse := b.CallRoutine(kernel.SolveLU{}, a, f.factors, f.order, identity)[0]
	isRegular := b.and(b.equals(f.status, 0), b.AllFinite(inverse, over.Axes))
	inverse = b.where(b.restore(isRegular, over.Axes, a.Shape), inverse, identity)
	product := b.mul(b.matrixNorm(a, order, over), b.matrixNorm(inverse, order, over))
	return b.providedStatus(b.finiteStatus(a), orInfinity(isRegular, product), 0)
}).takingComplex()
