package pairs

import (
	"math"

	"github.com/weft/weft/internal/ir/kernel"
)

// The inverse trigonometric functions use the formulas in W. Kahan, "Branch Cuts for Complex Elementary Functions" (1987).

// inRange scales z by a power of four, so that its magnitude is neither subnormal nor near overflow. It also
// returns f of the reciprocal of that power, which undoes the scaling of a result.
func (b builder) inRange(z number, f func(float64) float64) (scaled number, undo node) {
	format := formatOf(z.re)
	up := math.Ldexp(1, 2*format.digits)
	huge, normal := b.exceeds(z, format.largest/4), b.exceeds(z, 4*format.smallestNormal)
	pick := func(ifHuge, ifNormal, ifTiny float64) node {
		return b.unless(huge, ifHuge, b.unless(normal, ifNormal, b.constant(z.re, ifTiny)))
	}
	by := pick(0.25, 1, up)
	return number{b.mul(z.re, by), b.mul(z.im, by)}, pick(f(4), f(1), f(1/up))
}

// sqrt finds the larger part as √((|x| + |z|)/2), which does not cancel, and the smaller one by dividing.
func (b builder) sqrt(z number) number {
	w, undo := b.inRange(z, math.Sqrt)
	larger := b.mul(b.Map(kernel.Sqrt, b.times(b.add(b.abs(w.re), b.Map(kernel.Hypot, w.re, w.im)), 0.5)), undo)
	smaller := b.unless(b.is(larger, 0), 0, b.div(b.abs(z.im), b.add(larger, larger)))
	smaller, larger = b.unless(b.isInf(z.im), math.Inf(1), smaller), b.unless(b.isInf(z.im), math.Inf(1), larger)
	root := b.choose(b.below(z.re, 0), number{smaller, larger}, number{larger, smaller})
	return number{root.re, b.flipSign(root.im, z.im)}
}

// logMagnitude returns log |z|, with an error that is small unless |z| is near 1.
func (b builder) logMagnitude(z number) node {
	w, undo := b.inRange(z, math.Log)
	return b.add(b.Map(kernel.Log, b.Map(kernel.Hypot, w.re, w.im)), undo)
}

// log has log |z| = log1p(x² + y² - 1)/2 near the unit circle. That sum cancels, so it takes in what rounding dropped from each square.
func (b builder) log(z number) number {
	x, y := b.Map(kernel.Max, b.abs(z.re), b.abs(z.im)), b.Map(kernel.Min, b.abs(z.re), b.abs(z.im))
	xx, yy := b.mul(x, x), b.mul(y, y)
	excess := b.add(b.add(b.plus(xx, -1), yy), b.add(b.fma(x, x, b.neg(xx)), b.fma(y, y, b.neg(yy))))
	re := b.where(b.below(b.abs(excess), 0.75), b.times(b.Map(kernel.Log1p, excess), 0.5), b.logMagnitude(z))
	return number{re, b.Map(kernel.Atan2, z.im, z.re)}
}

// log1p has |1 + z|² = 1 + (2x + x² + y²), for where adding 1 would round digits of x away.
func (b builder) log1p(z number) number {
	shifted := number{b.plus(z.re, 1), z.im}
	excess := b.fma(z.re, z.re, b.fma(z.im, z.im, b.add(z.re, z.re)))
	re := b.where(b.below(b.abs(excess), 0.5), b.times(b.Map(kernel.Log1p, excess), 0.5), b.logMagnitude(shifted))
	return number{re, b.Map(kernel.Atan2, shifted.im, shifted.re)}
}

// isFar tells where z is so large that 1 is nothing beside it.
func (b builder) isFar(z number) node { return b.exceeds(z, math.Ldexp(1, formatOf(z.re).digits)) }

// arcParts returns √(1 - z) and √(1 + z), and the imaginary part of asin z, which is minus that of acos z.
func (b builder) arcParts(z number) (minus, plus number, im node) {
	minus, plus = b.sqrt(number{b.sub(b.constant(z.re, 1), z.re), b.neg(z.im)}), b.sqrt(number{b.plus(z.re, 1), z.im})
	near := b.Map(kernel.Asinh, b.sub(b.mul(minus.re, plus.im), b.mul(minus.im, plus.re)))
	return minus, plus, b.where(b.isFar(z), b.flipSign(b.plus(b.logMagnitude(z), math.Ln2), z.im), near)
}

func (b builder) asin(z number) number {
	minus, plus, im := b.arcParts(z)
	beside := b.where(b.isFar(z), b.abs(z.im), b.sub(b.mul(minus.re, plus.re), b.mul(minus.im, plus.im)))
	return number{b.where(b.is(z.re, 0), z.re, b.Map(kernel.Atan2, z.re, beside)), im}
}

func (b builder) acos(z number) number {
	minus, plus, im := b.arcParts(z)
	far := b.isFar(z)
	angle := b.Map(kernel.Atan2, b.where(far, b.abs(z.im), minus.re), b.where(far, z.re, plus.re))
	return number{b.unless(b.is(z.re, 0), math.Pi/2, b.where(far, angle, b.add(angle, angle))), b.neg(im)}
}

func (b builder) acosh(z number) number {
	w := b.acos(z)
	return number{b.abs(w.im), b.flipSign(w.re, z.im)}
}

// atanh is log1p(4x/|1 - z|²)/4 + i arg((1 + z)(1 - conj z))/2 for x ≥ 0, and is odd.
func (b builder) atanh(z number) number {
	x, y := b.abs(z.re), z.im
	gap, yy := b.sub(b.constant(x, 1), x), b.mul(y, y)
	re := b.times(b.Map(kernel.Log1p, b.div(b.times(x, 4), b.add(b.mul(gap, gap), yy))), 0.25)
	atPole := b.and(b.is(x, 1), b.below(b.abs(y), math.Ldexp(1, -formatOf(x).digits))) // y² may underflow
	re = b.where(atPole, b.times(b.plus(b.Map(kernel.Log, b.abs(y)), -math.Ln2), -0.5), re)
	im := b.times(b.Map(kernel.Atan2, b.add(y, y), b.sub(b.mul(gap, b.plus(x, 1)), yy)), 0.5)

	// Far away it is 1/z ± iπ/2.
	half := b.Map(kernel.Hypot, b.times(x, 0.5), b.times(y, 0.5))
	far := number{
		b.unless(b.isInf(half), 0, b.div(b.div(b.times(x, 0.25), half), half)),
		b.unless(b.or(b.isNaN(y), b.isNaN(half)), math.NaN(), b.flipSign(b.constant(y, math.Pi/2), y)),
	}
	w := b.choose(b.isFar(z), far, number{re, im})
	return number{b.flipSign(b.unless(b.is(x, 0), 0, w.re), z.re), w.im}
}
