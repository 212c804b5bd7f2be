package ops

import (
	"fmt"
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// This file has the guards for sums that can overflow or underflow although the mean or the
// norm that is made from them fits. The quick recipe of each is the plain sum. The careful one
// also sums scaled terms, and scales the result back.

const (
	// headroom is the exponent by which a sum's terms are scaled down, so that no number of them overflows.
	headroom = 64
	// A sum that is 2^margin times the smallest normal number loses nothing of note to terms that underflow.
	margin = 36
)

func (f floatFormat) smallestSafeSum() float64 { return f.smallestNormal() * pow2(margin) }

// scaleUp returns x × 2^headroom for a mean x of scaled terms. The mean of finite
// numbers is finite, so it stops at the largest number if rounding would take it past.
func (b builder) scaleUp(x node) node {
	most := formatOf(x).largest()
	return b.where(b.finite(x), b.withConst(kernel.Min, b.withConst(kernel.Max, b.times(x, pow2(headroom)), -most), most), x)
}

// meanGuard takes the terms and their number, and returns the mean and the number.
// If counting is set, its second argument is instead 1 for each term that counts, and else 0.
func meanGuard(counting bool) guard {
	name, sums := "mean", []kernel.Op{kernel.Add}
	if counting {
		name, sums = "nanmean", append(sums, kernel.Add)
	}
	n := len(sums)
	count := func(merged, args []node) node {
		if counting {
			return merged[1]
		}
		return args[1]
	}
	return guard{
		name: name,
		quick: recipe{
			start: func(_ builder, args []node) []node { return args[:n] },
			merge: folds(sums...),
			finish: func(b builder, merged, args []node) []node {
				return []node{b.div(merged[0], count(merged, args)), count(merged, args), b.finite(merged[0])}
			},
		},
		careful: recipe{
			start: func(b builder, args []node) []node { return append(args[:n:n], b.times(args[0], pow2(-headroom))) },
			merge: folds(append(sums, kernel.Add)...),
			finish: func(b builder, merged, args []node) []node {
				count := count(merged, args)
				return []node{b.where(b.finite(merged[0]), b.div(merged[0], count), b.scaleUp(b.div(merged[n], count))), count}
			},
		},
	}
}

// The guards for norms return the norm, a sum and a unit. The sum is of powers of the
// elements as measured in that unit, so the norm is a root of the sum, times the unit.

// quickNorm is the plain sum of a power of the numbers that base gives. A sum of 0
// is in doubt unless every number is 0, which the union of their bits shows.
func quickNorm(base func(b builder, args []node) node, power func(b builder, x node) node, root func(b builder, sum node, args []node) node) recipe {
	return recipe{
		start: func(b builder, args []node) []node { return []node{power(b, base(b, args)), b.bits(base(b, args))} },
		merge: folds(kernel.Add, kernel.Or),
		finish: func(b builder, merged, args []node) []node {
			sum, zeros := merged[0], b.equals(b.Bitcast(merged[1], merged[0].Type), 0)
			noUnderflow := b.or(b.atLeast(sum, formatOf(sum).smallestSafeSum()), zeros)
			return []node{root(b, sum, args), sum, b.constLike(sum, 1), b.and(noUnderflow, b.below(sum, math.Inf(1)))}
		},
	}
}

// The guards for sums of squares. The first takes the elements. The others take
// the elements, their mean, their number, and the degrees of freedom.
var (
	normGuard = squaresGuard("norm", false, func(b builder, sum node, _ []node) node { return b.Map(kernel.Sqrt, sum) })

	deviationGuard = squaresGuard("std", true, func(b builder, sum node, args []node) node { return b.Map(kernel.Sqrt, b.div(sum, args[3])) })

	// The variance has only one result. If its squares underflow, so does it.
	varianceGuard = guard{
		name: "var",
		quick: recipe{
			start: func(b builder, args []node) []node { return []node{b.square(b.sub(args[0], args[1]))} },
			merge: folds(kernel.Add),
			finish: func(b builder, merged, args []node) []node {
				return []node{b.div(merged[0], args[3]), b.below(merged[0], math.Inf(1))}
			},
		},
		careful: scaledSquares(true, func(b builder, sum, unit node, args []node) []node {
			return []node{b.mul(b.mul(b.div(sum, args[3]), unit), unit)}
		}),
	}
)

func squaresGuard(name string, centred bool, root func(b builder, sum node, args []node) node) guard {
	base := func(b builder, args []node) node {
		if centred {
			return b.sub(args[0], args[1])
		}
		return args[0]
	}
	return guard{
		name:  name,
		quick: quickNorm(base, builder.square, root),
		careful: scaledSquares(centred, func(b builder, sum, unit node, args []node) []node {
			return []node{b.mul(root(b, sum, args), unit), sum, unit}
		}),
	}
}

// scaledSquares keeps three sums of squares: of the numbers as they are, scaled down and scaled up, much as
// in Blue's algorithm. Each sum takes every term, and finish receives the one that stayed in range.
func scaledSquares(centred bool, finish func(b builder, sum, unit node, args []node) []node) recipe {
	// Down brings the largest square into range with room to add more, and up makes the least one safe.
	scales := func(f floatFormat) (down, up float64) {
		return pow2(-f.limit/2 - margin/2 - 2), pow2(f.limit/2 + f.digits - 2 + margin/2)
	}
	sums := []kernel.Op{kernel.Add, kernel.Add, kernel.Add}
	if centred {
		sums = append(sums, kernel.Add)
	}
	return recipe{
		start: func(b builder, args []node) []node {
			down, up := scales(formatOf(args[0]))
			x, small := args[0], b.times(args[0], down)
			if centred { // the difference itself may overflow
				x, small = b.sub(x, args[1]), b.sub(small, b.times(args[1], down))
			}
			return []node{b.square(x), b.square(small), b.square(b.times(x, up)), small}[:len(sums)]
		},
		merge: folds(sums...),
		finish: func(b builder, merged, args []node) []node {
			sum, ofHuge, ofTiny, f := merged[0], merged[1], merged[2], formatOf(merged[0])
			if centred { // the square of the mean's own rounding error could overflow, so that is taken out
				ofHuge = b.withConst(kernel.Max, b.sub(ofHuge, b.mul(merged[3], b.div(merged[3], args[2]))), 0)
			}
			down, up := scales(f)
			huge, tiny := b.equals(sum, math.Inf(1)), b.below(sum, f.smallestSafeSum())
			unit := b.where(huge, b.constLike(sum, 1/down), b.where(tiny, b.constLike(sum, 1/up), b.constLike(sum, 1)))
			return finish(b, b.where(huge, ofHuge, b.where(tiny, ofTiny, sum)), unit, args)
		},
	}
}

// relativeSums merges tuples of a pivot and some sums, each of which is in units of pivot^p.
// It keeps the pivot whose power is greater, and converts the other tuple's sums to that unit.
func relativeSums(p float64, sums int) merger {
	m := merger{identity: make([]float64, 1+sums)}
	if p < 0 {
		m.identity[0] = math.Inf(1)
	}
	m.combine = func(b builder, x, y []node) []node {
		less := b.Map(kernel.Lt, x[0], y[0])
		lower, upper := b.where(less, x[0], y[0]), b.where(less, y[0], x[0])
		ratio := b.where(b.Map(kernel.Eq, lower, upper), b.constLike(lower, 1), b.power(b.div(lower, upper), math.Abs(p)))
		merged, major, minor := []node{upper}, y, x
		if p < 0 {
			merged, major, minor = []node{lower}, x, y
		}
		for i := 1; i <= sums; i++ {
			merged = append(merged, b.add(b.where(less, major[i], minor[i]), b.mul(b.where(less, minor[i], major[i]), ratio)))
		}
		return merged
	}
	return m
}

// powersGuard is for the norm of order p of some magnitudes. Its unit is the one that has the greatest power.
func powersGuard(p float64) guard {
	power := func(b builder, x node) node { return b.power(x, p) }
	root := func(b builder, sum node, _ []node) node { return b.power(sum, 1/p) }
	return guard{
		name:  fmt.Sprint("norm_", p),
		quick: quickNorm(func(_ builder, args []node) node { return args[0] }, power, root),
		careful: recipe{
			start: func(b builder, args []node) []node { return []node{args[0], b.constLike(args[0], 1)} },
			merge: relativeSums(p, 1),
			finish: func(b builder, merged, args []node) []node {
				unit, sum := merged[0], merged[1]
				noUnit := b.or(b.equals(unit, 0), b.equals(unit, math.Inf(1)))
				unit, sum = b.where(noUnit, b.constLike(sum, 1), unit), b.where(noUnit, b.mul(sum, power(b, unit)), sum)
				return []node{b.mul(root(b, sum, args), unit), sum, unit}
			},
		},
	}
}

// averageGuard takes values and weights. It returns their average, a unit that keeps the weights'
// sum in range, and that sum in that unit. The unit is a power of two, so dividing by it is exact.
var averageGuard = guard{
	name: "average",
	quick: recipe{
		start: func(b builder, args []node) []node { return []node{b.mul(args[0], args[1]), args[1]} },
		merge: folds(kernel.Add, kernel.Add),
		finish: func(b builder, merged, _ []node) []node {
			sum, weight := merged[0], merged[1]
			// If every product underflowed although the weights are not small, the average does too.
			noUnderflow := b.or(b.atLeast(b.abs(sum), formatOf(sum).smallestSafeSum()), b.and(b.equals(sum, 0), b.atLeast(b.abs(weight), 0.5)))
			return []node{b.div(sum, weight), b.constLike(sum, 1), weight, b.and(noUnderflow, b.and(b.finite(sum), b.finite(weight)))}
		},
	},
	careful: recipe{
		start: func(b builder, args []node) []node {
			x, weight := args[0], args[1]
			exponent := b.and(b.bits(weight), b.bits(b.constLike(weight, math.Inf(1))))
			pivot := b.withConst(kernel.Max, b.Bitcast(exponent, x.Type), formatOf(x).smallestNormal())
			weight = b.div(weight, pivot)
			return []node{pivot, weight, b.mul(x, b.times(weight, pow2(headroom))), b.mul(b.times(x, pow2(-headroom)), weight)}
		},
		merge: relativeSums(1, 3),
		finish: func(b builder, merged, _ []node) []node {
			pivot, weight, raised, lowered := merged[0], merged[1], b.div(merged[2], merged[1]), merged[3]
			return []node{b.where(b.finite(raised), b.times(raised, pow2(-headroom)), b.scaleUp(b.div(lowered, weight))), pivot, weight}
		},
	},
}

// needsGuard reports whether sums of x, or of its squares, can leave the range of its type.
// They cannot if x was widened from float16, or to float64.
func needsGuard(x node) bool {
	if x.Op() == kernel.Cast && dtype.RealOf(x.Args[0].Type) != x.Type {
		return x.Type == dtype.Float32 && x.Args[0].Type != dtype.Float16
	}
	return x.Type.IsFloat()
}
