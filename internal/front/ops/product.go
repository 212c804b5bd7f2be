package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Drivers multiply the factors of a product in groups, and one group can overflow while another
// is 0. So a careful product keeps each number as a pair: a fraction whose magnitude is in [1, 2), and
// an Int64 exponent, which cannot overflow. For 0, an infinity or NaN, the fraction is the number itself.

// frexp returns x as a pair.
func (b builder) frexp(x node) []node {
	f := formatOf(x)
	subnormal := b.below(b.abs(x), f.smallestNormal())
	bits, mask := b.bits(b.where(subnormal, b.times(x, pow2(f.digits)), x)), b.bits(b.constLike(x, math.Inf(1)))
	fraction := b.Bitcast(b.or(b.and(bits, b.Map(kernel.Not, mask)), b.bits(b.constLike(x, 1))), x.Type)
	biased := b.Bitcast(b.withConst(kernel.Shr, b.and(bits, mask), float64(f.digits-1)), dtype.Signed(x.Type.Size()))
	bias := b.where(subnormal, b.constLike(biased, float64(f.limit-1+f.digits)), b.constLike(biased, float64(f.limit-1)))
	return []node{b.where(b.and(b.finite(x), b.withConst(kernel.Ne, x, 0)), fraction, x), b.Cast(b.sub(biased, bias), dtype.Int64)}
}

// ldexp returns the number that a pair stands for. It scales in two steps, each by a normal number.
func (b builder) ldexp(pair []node) node {
	x, f := pair[0], formatOf(pair[0])
	most := float64(2 * (f.limit - 2))
	exponent := b.Cast(b.withConst(kernel.Min, b.withConst(kernel.Max, pair[1], -most), most), dtype.Signed(x.Type.Size()))
	half := b.withConst(kernel.Shr, exponent, 1)
	for _, e := range []node{half, b.sub(exponent, half)} {
		x = b.mul(x, b.Bitcast(b.withConst(kernel.Shl, b.withConst(kernel.Add, e, float64(f.limit-1)), float64(f.digits-1)), x.Type))
	}
	return x
}

var pairProduct = merger{identity: []float64{1, 0}, combine: func(b builder, x, y []node) []node {
	fraction := b.mul(x[0], y[0])
	carry := b.atLeast(b.abs(fraction), 2)
	return []node{b.where(carry, b.times(fraction, 0.5), fraction), b.add(b.add(x[1], y[1]), b.Cast(carry, dtype.Int64))}
}}

func asPair(b builder, args []node) []node { return b.frexp(args[0]) }

// A part that overflows makes the result infinite or NaN, so looking for that costs nothing. Looking
// for a part that underflows takes half as long again, and ordinary data sets it off: the product of
// many random numbers is 0. So that is done only for arrays of up to mostWatched elements.
const mostWatched = 1 << 14

// The quick recipes for a product. The second also keeps the least magnitude of any partial product.
var (
	plainProduct = recipe{
		start:  func(_ builder, args []node) []node { return args[:1] },
		merge:  merger{identity: []float64{1}, combine: func(b builder, x, y []node) []node { return []node{b.mul(x[0], y[0])} }},
		finish: func(b builder, merged, _ []node) []node { return []node{merged[0], b.finite(merged[0])} },
	}
	watchedProduct = recipe{
		start: func(b builder, args []node) []node { return []node{args[0], b.constLike(args[0], 1)} },
		merge: merger{
			identity: []float64{1, 1},
			step:     multiplyAndTrack,
			combine: func(b builder, x, y []node) []node {
				return multiplyAndTrack(b, []node{x[0], b.Map(kernel.Lesser, x[1], y[1])}, y)
			},
		},
		finish: func(b builder, merged, _ []node) []node {
			return []node{merged[0], b.and(b.atLeast(merged[1], formatOf(merged[0]).smallestNormal()), b.finite(merged[0]))}
		},
	}
)

// productGuard looks for underflow only if watched is set.
func productGuard(watched bool) guard {
	careful := recipe{asPair, pairProduct, func(b builder, merged, _ []node) []node { return []node{b.ldexp(merged)} }}
	if watched {
		return guard{name: "prod", careful: careful, quick: watchedProduct}
	}
	return guard{name: "long_prod", careful: careful, quick: plainProduct}
}

func multiplyAndTrack(b builder, x, y []node) []node {
	product := b.mul(x[0], y[0])
	_, least := b.orderMagnitudes(x[1], b.abs(product))
	return []node{product, least}
}

// pairGuard is productGuard with a pair for its result.
func pairGuard(watched bool) guard {
	g := productGuard(watched)
	check := g.quick.finish
	g.name += "_as_pair"
	g.quick.finish = func(b builder, merged, args []node) []node {
		return append(b.frexp(merged[0]), check(b, merged, args)[1])
	}
	g.careful.finish = func(_ builder, merged, _ []node) []node { return merged }
	return g
}

func (b builder) product(x node, axes []int) node {
	if !x.Type.IsFloat() || x.Shape.Pick(axes).Size() <= 2 {
		return b.fold(kernel.Mul, x, axes)
	}
	return b.derivedAsProduct(b.guarded(productGuard(x.Shape.Size() <= mostWatched), axes, x)[0], x, axes)
}

// runningProductGuard gives the running product of its first argument. If it has two more,
// they are a pair by which every result is multiplied.
//
// The product of any run of factors is the quotient of two results. So the quick recipe checks that
// no result is huge. If watched is set, it also checks that no factor above 1 multiplies a result
// that is small enough to have lost digits.
func runningProductGuard(watched bool) guard {
	g := guard{name: "long_cumulative_prod", quick: plainProduct}
	if watched {
		g.name = "cumulative_prod"
	}
	g.quick.finish = func(b builder, merged, args []node) []node {
		product, f := merged[0], formatOf(merged[0])
		huge := pow2(f.limit / 4)
		trusted := b.below(b.abs(product), huge)
		if len(args) > 1 {
			carry := b.ldexp(args[1:])
			product, trusted = b.mul(product, carry), b.and(trusted, b.below(b.abs(carry), huge))
		}
		if factor := b.abs(args[0]); watched {
			trusted = b.and(trusted, b.or(b.atMost(factor, 1), b.Map(kernel.Le, b.times(factor, f.smallestNormal()*huge), b.abs(product))))
		}
		return []node{product, trusted}
	}
	g.careful = recipe{asPair, pairProduct, func(b builder, merged, args []node) []node {
		if len(args) > 1 {
			merged = pairProduct.combine(b, merged, args[1:])
		}
		return []node{b.ldexp(merged)}
	}}
	return g
}

// productBlock is as long as a block of a running product can be while a launch can still be cancelled.
const productBlock = 1 << 18

// runningProduct is [builder.scan] for a product of floats. Its carries are pairs.
func (b builder) runningProduct(x node, axis int) node {
	plain := b.Scan(kernel.Fold(kernel.Mul, x.Type), axis, x)
	if !needsBlocks(x.Shape, axis, productBlock) {
		return b.derivedAs(b.guardedScan(runningProductGuard(x.Shape.Size() <= mostWatched), axis, x), plain)
	}
	totals := b.guarded(pairGuard(false), []int{axis + 1}, b.blocks(x, axis, productBlock))
	var carries []node
	for i, name := range []string{"prod_fraction", "prod_exponent"} {
		part := guard{name: name, careful: recipe{
			start:  func(_ builder, args []node) []node { return args },
			merge:  pairProduct,
			finish: func(_ builder, merged, _ []node) []node { return merged[i : i+1] },
		}}
		first := slices.Clone(x.Shape)
		first[axis] = 1
		carries = append(carries, b.concat(axis, b.Broadcast(b.constLike(totals[i], pairProduct.identity[i]), first), b.guardedScan(part, axis, totals...)))
	}
	return b.derivedAs(b.eachBlock(x, axis, productBlock, carries, func(block node, axis int, carries []node) node {
		return b.guardedScan(runningProductGuard(false), axis, block, carries[0], carries[1])
	}), plain)
}
