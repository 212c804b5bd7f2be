package ops

import (
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file gives slopes to the reductions whose steps would overflow on the way back, or
// divide 0 by 0. The slopes are nodes that nothing needs, unless a gradient is taken.

// sloped marks z as a reduction of x along some axes whose derivative by each element is its slope times its row's scale.
func (b builder) sloped(z, x, slopes, scale node, axes []int) node {
	return b.Marked(z, graph.Rule{As: graph.Sloped, Args: []node{x, slopes, scale}, Axes: axes})
}

// overRoot returns 1/root(sum), or 0 where the sum is 0.
func (b builder) overRoot(sum node, root func(node) node) node {
	zero, one := b.equals(sum, 0), b.constLike(sum, 1)
	return b.where(zero, b.constLike(sum, 0), b.div(one, root(b.where(zero, one, sum))))
}

// derivedAsNorm takes the results of a guard for the p-norm of x: the norm, a sum and a unit. It
// returns the norm with the slopes ±(|x| / norm)^(p-1), which are 0 for a row of zeros.
func (b builder) derivedAsNorm(results []node, x node, axes []int, p float64) node {
	across := func(y node) node { return b.across(y, axes, x) }
	unit := b.Stop(results[2])
	if p == 2 { // the unit is a power of two, so its reciprocal is exact
		scale := b.div(b.constLike(x, 1), unit)
		sum := b.derivedAs(results[1], b.fold(kernel.Add, b.square(b.mul(x, across(scale))), axes))
		// Scaling x down by more than the norm would lose its small elements, so
		// the rest of the scale goes into the row's factor.
		first := b.withConst(kernel.Max, scale, pow2(-formatOf(x).limit/2))
		return b.sloped(results[0], x, b.mul(x, across(first)), b.mul(b.div(scale, first), b.overRoot(sum, b.sqrt)), axes)
	}
	// The unit's reciprocal may overflow, so it is applied as two square roots.
	half := b.div(b.constLike(x, 1), b.sqrt(unit))
	size := b.mul(b.abs(x), across(half))
	sum := b.derivedAs(results[1], b.fold(kernel.Add, b.power(b.mul(size, across(half)), p), axes))
	slopes := b.power(b.mul(size, across(b.mul(half, b.overRoot(sum, func(sum node) node { return b.root(sum, p) })))), p-1)
	if p < 1 { // the slope at 0 is infinite on both sides, with opposite signs
		slopes = b.where(b.equals(x, 0), b.constLike(x, 0), slopes)
	}
	return b.sloped(results[0], x, b.where(b.below(x, 0), b.Map(kernel.Neg, slopes), slopes), b.constLike(x, 1), axes)
}

// root returns the p-th root of x. The power magnifies the rounding of 1/p by log x, so a second step corrects it.
func (b builder) root(x node, p float64) node {
	rough := b.power(x, 1/p)
	correction := b.power(b.div(x, b.power(rough, p)), 1/p)
	return b.derivedAs(b.where(b.finite(correction), b.mul(rough, correction), rough), rough)
}

// derivedAsDeviation is derivedAsNorm for a standard deviation, whose slopes are (x - mean) / (freedom × std).
func (b builder) derivedAsDeviation(results []node, s sample) node {
	across := func(y node) node { return b.across(y, s.axes, s.x) }
	x, present := s.x, func(y node) node { return y }
	if s.withNaN != nil {
		x, present = s.withNaN, func(y node) node { return b.where(b.Map(kernel.Ne, x, x), b.constLike(y, 0), y) }
	}
	// Huge numbers are scaled down before the subtraction, and tiny differences scaled up after it.
	scale := b.div(b.constLike(s.x, 1), b.Stop(results[2]))
	down, up := across(b.withConst(kernel.Min, scale, 1)), across(b.withConst(kernel.Max, scale, 1))
	d := present(b.mul(b.sub(b.mul(x, down), b.mul(b.Stop(s.mean), down)), up))
	// The mean was rounded, which would give equal numbers a slope. So the deviations are centred again.
	d = present(b.sub(d, across(b.div(b.fold(kernel.Add, d, s.axes), s.count))))
	sum := b.derivedAs(results[1], b.fold(kernel.Add, b.square(d), s.axes))
	divisor := func(sum node) node { return b.mul(b.sqrt(sum), b.sqrt(s.freedom)) }
	return b.sloped(results[0], present(x), d, b.overRoot(sum, divisor), s.axes)
}

// derivedAsProduct marks z as the product of x. The slope of a factor is the product of the others, which is
// found by dividing pairs. Zeros, infinities and NaN cannot be divided by, so they are multiplied apart.
func (b builder) derivedAsProduct(z, x node, axes []int) node {
	zero, one := b.constLike(x, 0), b.constLike(x, 1)
	ordinary := b.and(b.finite(x), b.withConst(kernel.Ne, x, 0))
	factors := b.where(ordinary, x, one)
	whole, own := b.guarded(pairGuard(true), axes, factors), b.frexp(factors)

	special := b.across(b.fold(kernel.Mul, b.where(ordinary, one, x), axes), axes, x)
	alone := b.across(b.equals(b.fold(kernel.Add, b.where(ordinary, zero, one), axes), 1), axes, x)
	special = b.where(ordinary, special, b.where(alone, one, b.flipSign(special, x)))

	fraction := b.mul(b.div(b.across(whole[0], axes, x), own[0]), special)
	slopes := b.ldexp([]node{fraction, b.sub(b.across(whole[1], axes, x), own[1])})
	return b.Marked(z, graph.Rule{As: graph.Product, Args: []node{x, b.Stop(slopes)}, Axes: axes})
}

// across gives a value for each row the shape of x. One with no axes fits as it is.
func (b builder) across(y node, axes []int, x node) node {
	if len(y.Shape) == 0 {
		return y
	}
	return b.restore(y, axes, x.Shape)
}

func (b builder) sqrt(x node) node { return b.Map(kernel.Sqrt, x) }
