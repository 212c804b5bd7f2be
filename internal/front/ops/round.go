package ops

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// RoundTo rounds to a number of decimals, with halves going to even. A result that its integer type cannot hold saturates.
var RoundTo = defineWith("round", weakOwn, func(b builder, in []node, decimals int) node {
	x, t := in[0], in[0].Type
	switch {
	case decimals == 0 || decimals > 0 && !dtype.IsInexact(t):
		return b.step(Round, x)
	case t.IsComplex():
		return b.byParts(x, func(part node) node { return b.Stop(b.roundFloat(part, decimals)) })
	case t.IsFloat():
		return b.Cast(b.Stop(b.roundFloat(b.Cast(x, computeType(t)), decimals)), t)
	}
	digits := min(-max(decimals, -math.MaxInt), 20) // half of 10^20 is above every integer
	wide := b.Cast(x, dtype.Float64)
	s := b.decimalScale(wide, -digits)
	rounded := b.Cast(s.back(b.Map(kernel.Round, s.scaled)), t)
	if t.Size() < 8 {
		return rounded
	}
	return b.Map(kernel.Rarely, b.atLeast(b.abs(wide), pow2(51)), b.roundInteger(x, digits), rounded)
})

// roundFloat scales by a power of ten, rounds to a whole number and scales back, as NumPy
// does. Unlike NumPy, it keeps a number that has no more than those decimals as it is.
func (b builder) roundFloat(x node, decimals int) node {
	f := formatOf(x)
	most := (f.limit+f.digits)*3/10 + 2 // beyond that many decimals, every number stays or becomes 0
	s := b.decimalScale(x, min(max(decimals, -most), most))
	n, size := b.Map(kernel.Round, s.scaled), b.abs(s.scaled)
	// With only a bit or two left for its fraction, the scaled number may have been rounded to
	// a tie, so n is corrected. With none left, the decimals are finer than the spacing of floats.
	large := b.where(b.below(size, pow2(f.digits)), s.back(b.add(n, b.Map(kernel.Round, s.excess(n)))), x)
	return b.Map(kernel.Rarely, b.atLeast(size, pow2(f.digits-2)), large, s.back(n))
}

// decimalScale is some x times a power of ten.
type decimalScale struct {
	scaled node
	excess func(n node) node // the product less a whole number near it, without the product's rounding error
	back   func(n node) node // n over the power
}

func (b builder) decimalScale(x node, decimals int) decimalScale {
	number := func(v float64) node { return b.constLike(x, v) }
	fma := func(x, y, z node) node { return b.Map(kernel.FMA, x, y, z) }
	digits := max(decimals, -decimals)
	if ten := math.Pow10(digits); math.Pow(5, float64(digits)) < pow2(formatOf(x).digits) { // the type holds the power exactly
		if decimals > 0 {
			return decimalScale{
				scaled: b.times(x, ten),
				excess: func(n node) node { return fma(x, number(ten), b.Map(kernel.Neg, n)) },
				back:   func(n node) node { return b.div(n, number(ten)) },
			}
		}
		return decimalScale{
			scaled: b.div(x, number(ten)),
			excess: func(n node) node { return b.times(fma(n, number(-ten), x), 1/ten) },
			back:   func(n node) node { return b.times(n, ten) },
		}
	}
	// Any other power of ten is written as f × 2^e. The fraction f is the sum of two floats, for precision.
	// 2^e may be out of range, so it is applied in two steps.
	power := new(big.Float).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)).SetPrec(256)
	if decimals < 0 {
		power.Quo(big.NewFloat(1), power)
	}
	exponent := power.MantExp(power)
	shift := func(x node, by int) node { return b.times(b.times(x, pow2(by/2)), pow2(by-by/2)) }
	high, low := twoParts(power, formatOf(x))
	inverseHigh, inverseLow := twoParts(power.Quo(big.NewFloat(1), power), formatOf(x))
	shifted := shift(x, exponent)
	return decimalScale{
		scaled: fma(shifted, number(high), b.times(shifted, low)),
		excess: func(n node) node { return fma(shifted, number(low), fma(shifted, number(high), b.Map(kernel.Neg, n))) },
		back:   func(n node) node { return shift(fma(n, number(inverseHigh), b.times(n, inverseLow)), -exponent) },
	}
}

// twoParts returns the leading digits of a positive v, and the rest. Both are positive, so products with them keep the sign of a zero.
func twoParts(v *big.Float, f floatFormat) (high, low float64) {
	leading := new(big.Float).SetMode(big.ToZero).SetPrec(uint(f.digits)).Set(v)
	high, _ = leading.Float64()
	low, _ = new(big.Float).Sub(v, leading).Float64()
	return high, low
}

// roundInteger rounds 64-bit integers to multiples of 10^digits, without the detour through float64.
func (b builder) roundInteger(x node, digits int) node {
	if digits > 19 {
		return b.Broadcast(b.constLike(x, 0), x.Shape)
	}
	unit := uint64(1)
	for range digits {
		unit *= 10
	}
	number := func(v uint64) node { return b.Const(dtype.Scalar{Type: dtype.Uint64, Bits: v}) }
	size := b.bits(b.abs(x))
	n := b.Map(kernel.Quot, size, number(unit))
	rest := b.add(b.sub(size, b.mul(n, number(unit))), b.and(n, number(1))) // the last bit sends a tie to even
	n = b.add(n, b.Cast(b.Map(kernel.Lt, number(unit/2), rest), dtype.Uint64))
	highest := dtype.Highest(x.Type)
	fits, rounded := b.Map(kernel.Le, n, number(highest.Bits/unit)), b.Bitcast(b.mul(n, number(unit)), x.Type)
	positive := b.where(fits, rounded, b.Const(highest))
	if x.Type.IsUnsigned() {
		return positive
	}
	return b.where(b.below(x, 0), b.where(fits, b.Map(kernel.Neg, rounded), b.Const(dtype.Lowest(x.Type))), positive)
}
