package expand

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// fmod returns the remainder of x by y that has the sign of x. It is exact for
// all floats.
func fmod(x, y expr) expr {
	if x.b.Scalar {
		return x.with(kernel.Rem, y)
	}
	a, b := abs(x), abs(y)
	r := flipSign(byWidth(x, residue32, residue64)(a, b), signBit(x)).unless(a.lt(b), x)
	defined := a.lt(math.Inf(1)).and(b.gt(0))
	return x.like(math.NaN()).unless(defined, r)
}

// floatMod is NumPy's remainder, which has the sign of y.
func floatMod(x, y expr) expr {
	r := fmod(x, y)
	return r.unless(signsDiffer(r, y), r.add(y)).unless(r.eq(0), signBit(y).as(y.dtype()))
}

// floatFloorDiv is NumPy's floor_divide, the quotient that goes with floatMod.
func floatFloorDiv(x, y expr) expr {
	r := fmod(x, y)
	q := x.sub(r.unless(y.eq(0), 0)).div(y)
	q = q.unless(signsDiffer(r, y), q.sub(1))

	// q is a whole number, apart from rounding errors.
	whole := q.floor()
	whole = whole.unless(q.sub(whole).gt(0.5), whole.add(1))
	return whole.unless(q.eq(0), signBit(x).xor(signBit(y)).as(x.dtype()))
}

// signsDiffer reports whether the remainder r is not 0 and differs in sign from y.
func signsDiffer(r, y expr) expr { return flipSign(r, signBit(y)).lt(0) }

// modulus is a positive Float64 to take remainders by.
type modulus struct{ m, negated, inverse expr }

func newModulus(m expr) modulus { return modulus{m, m.neg(), m.like(1).div(m)} }

// reduce subtracts from x a multiple of the step m*2^n, and leaves at most 3/4 of a step.
// The result is exact provided that |x| ≤ m*2^(n+51).
func (m modulus) reduce(x expr, n int) expr {
	shifter := math.Ldexp(double.shifter(), n)
	return x.fma(m.inverse, shifter).sub(shifter).fma(m.negated, x)
}

// mul returns a residue of x*y. All are whole numbers, m is below 2^53, and the
// operands and the result are no more than about m/2 in magnitude.
func (m modulus) mul(x, y expr) expr {
	p := twoProduct(x, y)
	return m.reduce(m.reduce(p.high, 0).add(p.low), 0)
}

// positive moves a residue from (-m, m) into [0, m).
func (m modulus) positive(r expr) expr { return r.unless(r.lt(0), r.add(m.m)) }

// residue32 returns a mod b for finite a ≥ b > 0, by long division in float64.
// Each digit has 50 bits, and the quotient has up to 277.
func residue32(a, b expr) expr {
	m, r := newModulus(b.convert(dtype.Float64)), a.convert(dtype.Float64)
	for n := 250; n >= 0; n -= 50 {
		r = m.reduce(r, n)
	}
	return m.positive(r).convert(dtype.Float32)
}

// residue64 returns a mod b for finite a ≥ b > 0.
//
// The quotient can have 2098 bits, too many for long division. But with whole
// numbers i and j, a = i*2^(e+d) and b = j*2^e, the result is (i*2^d mod j)*2^e,
// and 2^d mod j takes only a few squarings.
func residue64(a, b expr) expr {
	const squarings = 5
	i, ea := splitExponent(a, 0x1p52)
	j, e := splitExponent(b, 0x1p52)
	m := newModulus(j)

	d := ea.sub(e).atLeast(0)
	high := d.mul(1.0 / (1 << squarings)).floor()
	low := high.fma(-(1 << squarings), d)

	r := m.reduce(nearestExponent(high, 1).power(), 0)
	for range squarings {
		r = m.mul(r, r)
	}
	r = m.mul(r, m.reduce(i.mul(nearestExponent(low, 1).power()), 0))
	return nearestExponent(e, 1).scale(m.positive(r))
}
