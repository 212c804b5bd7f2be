package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// CovAttrs is the attributes of Cov and CorrCoef.
type CovAttrs struct {
	Given      Given       // which of these follow the first operand: more variables, frequency weights, analytic weights
	Columns    bool        // each column is a variable, and not each row
	Correction Option      // what the divisor lacks of the number of observations; 1 if it is left out
	Type       dtype.DType // of the result, or Invalid for the usual one
	Float      dtype.DType // the device's widest
}

// Cov and CorrCoef give the matrix of covariances between variables, and that of Pearson's correlations.
var (
	Cov      = ofCovariance("cov", func(_ builder, c node) node { return c })
	CorrCoef = ofCovariance("corrcoef", builder.correlations)
)

// ofCovariance defines a function of the covariance matrix. As in NumPy, the result for one variable has no axes.
func ofCovariance(name string, finish func(b builder, c node) node) Family[CovAttrs] {
	return defineWith(name, weakOwn, func(b builder, in []node, a CovAttrs) node {
		in = a.Given.operands(in)
		x := b.variables(in[0], a.Columns && len(in[0].Shape) > 1)
		if y := in[1]; y != nil {
			y = b.variables(y, a.Columns && len(y.Shape) > 1 && y.Shape[0] != 1)
			if x.Shape[1] != y.Shape[1] {
				refuse(fault.Shape, "the first array has %d observations of each variable, but the second has %d", x.Shape[1], y.Shape[1])
			}
			x = b.concat(0, b.castAll(commonType(x, y), x, y)...)
		}
		check(layout.Shape{x.Shape[0], x.Shape[0]}.Check())
		t := typeOr(a.Type, withParts(x.Type, a.Float))
		if !dtype.IsInexact(t) || x.Type.IsComplex() && !t.IsComplex() {
			refuse(fault.DType, "the covariances of %v cannot have type %v", x.Type, t)
		}
		correction := must(a.Correction.Or("the correction", dtype.Int(1))).Float()
		c := finish(b, b.covariance(b.Cast(x, computeType(t)), in[2], in[3], correction))
		return b.Cast(b.View(c, must(layout.Squeeze(c.Shape, nil))), t)
	}).takingComplex()
}

// withParts returns a float type or, if t is complex, the complex type that is made of it.
func withParts(t, float dtype.DType) dtype.DType {
	if t.IsComplex() {
		return dtype.ComplexOf(float)
	}
	return float
}

// needReal refuses a complex operand. The name is for the message.
func needReal(name string, x node) node {
	if x.Type.IsComplex() {
		refuse(fault.DType, "%s must be real, not %v", name, x.Type)
	}
	return x
}

// variables returns x as a matrix with a row for each variable.
func (b builder) variables(x node, transposed bool) node {
	switch rank := len(x.Shape); {
	case rank > 2:
		refuse(fault.Shape, "the observations must be a vector or a matrix, not of shape %v", x.Shape)
	case transposed:
		return b.toEnd(x, 0)
	}
	return b.expandDims(x, layout.Span(0, 2-len(x.Shape)))
}

// covariance returns Σ w (x - mean)(x - mean)ᴴ / (Σw - correction × Σwa/Σw), summed over the columns of x.
// The weight w is the product of a frequency and an analytic weight a. Either may be nil, which stands for ones.
// The mean is subtracted first, because the one-pass formula loses digits to cancellation.
func (b builder) covariance(x, frequencies, analytic node, correction float64) node {
	t, n := dtype.RealOf(x.Type), x.Shape[1]
	sum := func(v node) node { return b.fold(kernel.Add, v, []int{len(v.Shape) - 1}) }
	weigh := func(v node) node { return v }
	total, lost := b.Const(dtype.Float(float64(n)).To(t)), b.Const(dtype.Float(correction).To(t))
	if frequencies != nil || analytic != nil {
		f, a := b.observationWeights(frequencies, n, t), b.observationWeights(analytic, n, t)
		f = b.provided(b.Map(kernel.Eq, f, b.Map(kernel.Round, f)), f, fault.FrequencyNotWhole, nil)
		w := b.mul(f, a)
		total = b.provided(b.withConst(kernel.Ne, sum(w), 0), sum(w), fault.WeightsSumToZero, nil)
		if analytic != nil {
			lost = b.div(b.mul(lost, sum(b.mul(w, a))), total)
		}
		weigh = func(v node) node { return b.elementwise(kernel.Mul, v, w) }
	}
	centred := b.byParts(x, func(v node) node { return b.sub(v, b.restore(b.div(sum(weigh(v)), total), []int{1}, v.Shape)) })
	products := b.MatMul(centred, b.toEnd(b.Conj(b.byParts(centred, weigh)), 0))
	freedom := b.withConst(kernel.Max, b.sub(total, lost), 0)
	return b.byParts(products, func(v node) node { return b.div(v, freedom) })
}

// observationWeights returns a weight of type t for each of n observations, or ones for nil.
func (b builder) observationWeights(w node, n int, t dtype.DType) node {
	if w == nil {
		return b.full(dtype.Float(1).To(t), layout.Shape{n})
	}
	if len(w.Shape) != 1 || w.Shape[0] != n {
		refuse(fault.Shape, "the weights must be a vector with one for each of the %d observations, not of shape %v", n, w.Shape)
	}
	w = b.Cast(needReal("the weights", w), t)
	return b.provided(b.Map(kernel.Not, b.below(w, 0)), w, fault.NegativeWeight, nil)
}

// correlations divides each covariance by the deviations of its two variables. Rounding can take a quotient
// just past 1, so the values are clipped. Gradients do not see that, as they would vanish there.
func (b builder) correlations(c node) node {
	deviations := b.Map(kernel.Sqrt, b.Real(b.View(c, must(layout.Diagonal(c.Shape, 0)))))
	normalised := func(c node) node {
		r := b.div(b.div(c, b.alongAxis(deviations, c.Shape, 0)), b.alongAxis(deviations, c.Shape, 1))
		return b.derivedAs(b.withConst(kernel.Min, b.withConst(kernel.Max, r, -1), 1), r)
	}
	return b.byParts(c, normalised)
}
