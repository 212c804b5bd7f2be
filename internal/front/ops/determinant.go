package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Det gives the determinant of each matrix, as the product of its pivots. That overflows only if the result does.
var Det = define("det", weakOwn, func(b builder, in []node) node {
	f := b.factorise(b.castForFactorising(in...)[0])
	axes := matrixAxes(f.pivots)
	if !f.pivots.Type.IsComplex() { // adding 0 drops the sign of a zero, which only tells how rows were swapped
		return b.ofMatrices(f, graph.Determinant, b.withConst(kernel.Add, b.product(f.pivots, axes), 0))
	}
	size, sign := b.product(b.magnitude(f.pivots), axes), b.signOfProduct(f.pivots)
	scaled := func(part node) node { return b.where(b.equals(part, 0), part, b.mul(size, part)) } // the size may be infinite
	return b.ofMatrices(f, graph.Determinant, b.Complex(scaled(b.Real(sign)), scaled(b.Imag(sign))))
}).takingComplex()

// SLogDet gives the sign of each determinant, and the logarithm of its magnitude.
var SLogDet = defineSeveral("slogdet", func(b builder, in []node, _ struct{}) []node {
	f := b.factorise(b.castForFactorising(in...)[0])
	log := b.fold(kernel.Add, b.Map(kernel.Log, b.magnitude(f.pivots)), matrixAxes(f.pivots))
	return []node{b.ofMatrices(f, graph.DeterminantSign, b.signOfProduct(f.pivots)), b.ofMatrices(f, graph.LogDeterminant, log)}
}).takingComplex()

// ofMatrices returns a number for each matrix with the rule for its gradient. It fails unless the matrix is finite, but that may be singular.
func (b builder) ofMatrices(f lu, function graph.Function, value node) node {
	singular := b.equals(b.withConst(kernel.Shr, f.status, fault.DetailBits), float64(fault.MatrixSingular))
	value = b.Marked(value, graph.Rule{As: function, Args: []node{f.matrices, f.factors, f.order, f.pivots}, Axes: matrixAxes(f.matrices)})
	return b.providedStatus(b.where(singular, b.Const(dtype.Int(0)), f.status), value, 0)
}

// magnitude returns the absolute value of a real or a complex number.
func (b builder) magnitude(x node) node { return b.step(Abs, x) }

// signOfProduct returns x/|x| for the product x of each column of pivots, or 0 if that is 0.
func (b builder) signOfProduct(pivots node) node {
	sign := b.fold(kernel.Mul, b.step(Sign, pivots), matrixAxes(pivots))
	if sign.Type.IsComplex() { // rounding moves a long product off the unit circle
		return b.step(Sign, sign)
	}
	return b.withConst(kernel.Add, sign, 0)
}
