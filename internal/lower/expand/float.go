package expand

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
)

// format describes the bits of a float.
type format struct {
	fraction int // how many bits follow the binary point
	bias     int // what is added to the exponent
}

var (
	single = format{23, 127}
	double = format{52, 1023}
)

func (x expr) isSingle() bool { return x.dtype() == dtype.Float32 }

func (x expr) format() format { return byWidth(x, single, double) }

// byWidth returns forSingle if x is a Float32, and forDouble if it is a Float64.
func byWidth[T any](x expr, forSingle, forDouble T) T {
	if x.isSingle() {
		return forSingle
	}
	return forDouble
}

// shifter returns a number whose last bit is worth 1, which is 1.5 * 2^23 for float32.
// Adding it to x rounds x to a whole number, and leaves that number in the low bits of
// the sum. Subtracting it again gives the whole number as a float.
func (f format) shifter() float64 { return math.Ldexp(1.5, f.fraction) }

// exponent is a whole number n that is to become a power of two.
type exponent struct {
	n       expr // as a float
	shifted expr // a float with n plus the bias in its low bits
}

// nearestExponent returns the whole number nearest to x*scale.
func nearestExponent(x expr, scale float64) exponent {
	f := x.format()
	shifter := f.shifter() + float64(f.bias)
	shifted := x.fma(scale, shifter)
	return exponent{shifted.sub(shifter), shifted}
}

// times returns the exponent of 2^n * 2^k.
func (e exponent) times(k int) exponent { return exponent{e.n.add(k), e.shifted.add(k)} }

// power returns 2^n if that is a normal float. For the n just below that range, it returns 0.
func (e exponent) power() expr {
	return e.shifted.bits().shl(e.n.format().fraction).as(e.n.dtype())
}

// scale returns x*2^n, where n may have twice the range that power allows. It multiplies
// by two factors of about 2^(n/2), so only the second multiply can round or overflow.
func (e exponent) scale(x expr) expr {
	f := x.format()
	sum := e.shifted.bits().add(f.bias) // of both halves, each with its bias
	half := sum.shr(1).shl(f.fraction)
	rest := sum.shl(f.fraction).sub(half)
	return x.mul(half.as(x.dtype())).mul(rest.as(x.dtype()))
}

// reciprocalPower returns 1/x, where both are normal powers of two.
func reciprocalPower(x expr) expr {
	f := x.format()
	return x.bits().like(uint64(2*f.bias) << f.fraction).sub(x.bits()).as(x.dtype())
}

// splitExponent returns m in [least, 2*least) and a whole e, both floats, such that
// x = m*2^e. For example, 12 with a least of 1 gives 1.5 and 3. x must be positive and
// finite, and may be subnormal.
func splitExponent(x expr, least float64) (m, e expr) { return splitBits(x, least, true) }

// splitBits is splitExponent, with the option to save instructions if x cannot be subnormal.
func splitBits(x expr, least float64, subnormal bool) (m, e expr) {
	f, t := x.format(), x.dtype()
	base := x.like(least).bits()

	// u counts the floats from least up to x, as if exponents had no lower limit.
	// Its high bits are then e, and its low bits the fraction of m.
	origin := base
	if !x.isSingle() { // keep u positive, since a signed shift is slow
		origin = base.xor(x.signMask())
	}
	u := x.bits().sub(origin)
	if subnormal {
		raised := x.mul(math.Ldexp(1, f.fraction)).bits().sub(origin.add(uint64(f.fraction) << f.fraction))
		u = u.unless(x.lt(math.Ldexp(1, 1-f.bias)), raised)
	}

	m = u.and(uint64(1)<<f.fraction - 1).add(base).as(t)
	if x.isSingle() {
		return m, u.signed().shr(f.fraction).convert(t)
	}
	return m, u.shr(f.fraction).or(math.Float64bits(0x1p52)).as(t).sub(0x1p52 + 0x1p11)
}

// polynomial holds coefficients, the constant term first.
type polynomial []float64

// at evaluates p by Horner's rule, in one op for each degree.
func (p polynomial) at(x expr) expr {
	sum := x.like(p[len(p)-1])
	for i := len(p) - 2; i >= 0; i-- {
		sum = sum.fma(x, p[i])
	}
	return sum
}
