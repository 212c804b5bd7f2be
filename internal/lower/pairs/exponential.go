package pairs

import (
	"math"

	"github.com/weft/weft/internal/ir/kernel"
)

// The functions here and in inverse.go have the branch cuts and the special values of Annex G of the C
// standard, which the Array API standard repeats. On a cut, the sign of a zero part chooses the side.
// A result is within a few units in the last place of its magnitude, and overflows only if it must.

// growth is e^x as two factors. Their product may overflow although its product with a sine or a cosine does not.
type growth struct{ first, second node }

// times returns v×e^x.
func (g growth) times(b builder, v node) node { return b.mul(b.mul(g.first, v), g.second) }

// isHuge tells where e^x is near overflow, or past it.
func (b builder) isHuge(x node) node { return b.above(x, math.Log(formatOf(x).largest)-1) }

// growthOf applies an exponential function to x, or to half of it twice where that is huge.
func (b builder) growthOf(op kernel.Op, x node) growth {
	huge := b.isHuge(x)
	first := b.Map(op, b.where(huge, b.times(x, 0.5), x))
	return growth{first, b.where(huge, first, b.constant(x, 1))}
}

func (b builder) exp(z number) number { return b.spiral(z.re, b.growthOf(kernel.Exp, z.re), z.im) }

func (b builder) exp2(z number) number {
	return b.spiral(z.re, b.growthOf(kernel.Exp2, z.re), b.times(z.im, math.Ln2))
}

// spiral returns size × (cos angle + i sin angle), where size is an exponential of x.
func (b builder) spiral(x node, size growth, angle node) number {
	re, im := size.times(b, b.Map(kernel.Cos, angle)), b.where(b.is(angle, 0), angle, size.times(b, b.Map(kernel.Sin, angle)))
	// An infinite x decides the size even if there is no angle.
	lost := b.and(b.isInf(x), b.notFinite(angle))
	return number{b.where(lost, size.first, re), b.where(lost, b.times(size.first, 0), im)}
}

// expm1 has e^x cos y - 1 = (e^x - 1) cos y - 2 sin²(y/2) for a small x.
func (b builder) expm1(z number) number {
	e, half := b.exp(z), b.Map(kernel.Sin, b.times(z.im, 0.5))
	near := b.neg(b.sub(b.times(b.mul(half, half), 2), b.mul(b.Map(kernel.Expm1, z.re), b.Map(kernel.Cos, z.im))))
	near = b.unless(b.isZero(z), 0, near)
	return number{b.where(b.below(b.abs(z.re), 1), near, b.plus(e.re, -1)), e.im}
}

// hyperbolic returns sinh x and cosh x. Where those are huge, both are e^|x|/2 in size.
func (b builder) hyperbolic(x node) (sinh, cosh growth) {
	huge, e := b.isHuge(b.abs(x)), b.growthOf(kernel.Exp, b.abs(x))
	half := b.times(e.first, 0.5)
	return growth{b.where(huge, b.flipSign(half, x), b.Map(kernel.Sinh, x)), e.second}, growth{b.where(huge, half, b.Map(kernel.Cosh, x)), e.second}
}

// sinh is sinh x cos y + i cosh x sin y.
func (b builder) sinh(z number) number {
	sinh, cosh := b.hyperbolic(z.re)
	lost := b.and(b.or(b.is(z.re, 0), b.isInf(z.re)), b.notFinite(z.im))
	return number{
		b.where(lost, z.re, sinh.times(b, b.Map(kernel.Cos, z.im))),
		b.where(b.is(z.im, 0), z.im, cosh.times(b, b.Map(kernel.Sin, z.im))),
	}
}

// cosh is cosh x cos y + i sinh x sin y.
func (b builder) cosh(z number) number {
	sinh, cosh := b.hyperbolic(z.re)
	lost := b.notFinite(z.im)
	im := b.where(b.and(b.is(z.re, 0), lost), z.re, sinh.times(b, b.Map(kernel.Sin, z.im)))
	return number{
		b.unless(b.and(b.isInf(z.re), lost), math.Inf(1), cosh.times(b, b.Map(kernel.Cos, z.im))),
		b.where(b.is(z.im, 0), b.flipSign(z.im, z.re), im),
	}
}

// tanh is Kahan's form, (β s cosh x + i t)/(1 + β s²), with s = sinh x, t = tan y and β = 1 + t².
// For a large x, the real part is ±1 and the imaginary part 4 e^(-2|x|) t/β.
func (b builder) tanh(z number) number {
	s, t := b.Map(kernel.Sinh, z.re), b.Map(kernel.Tan, z.im)
	beta, squared := b.plus(b.mul(t, t), 1), b.mul(s, s)
	bottom := b.plus(b.mul(beta, squared), 1)
	near := number{b.div(b.mul(b.mul(beta, s), b.Map(kernel.Sqrt, b.plus(squared, 1))), bottom), b.div(t, bottom)}

	decay := b.Map(kernel.Exp, b.neg(b.abs(z.re)))
	far := number{b.flipSign(b.constant(s, 1), z.re), b.mul(b.mul(b.times(b.div(t, beta), 4), decay), decay)}
	lost := b.notFinite(z.im)
	far.im = b.where(lost, b.flipSign(b.constant(s, 0), z.im), far.im)
	isFar := b.where(lost, b.isInf(z.re), b.above(b.abs(z.re), 0.4*float64(formatOf(s).digits)))
	w := b.choose(isFar, far, near)
	return number{b.where(b.is(z.re, 0), z.re, w.re), b.where(b.is(z.im, 0), z.im, w.im)}
}
