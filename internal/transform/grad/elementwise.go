package grad

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

func (s step) elementwise() ([]node, error) {
	g, z, x, y := s.g, s.Node, s.Args[0], s.Args[len(s.Args)-1]
	zero := s.number(z, 0)
	switch s.Op() {
	case kernel.Cast:
		return []node{s.Cast(g, x.Type)}, nil
	case kernel.Imag:
		return []node{s.Complex(zero, g)}, nil
	case kernel.Complex:
		return []node{s.Real(g), s.Imag(g)}, nil
	case kernel.Select:
		return []node{nil, s.where(x, g, zero), s.where(x, zero, g)}, nil
	case kernel.Add:
		return []node{g, g}, nil
	case kernel.Sub:
		return []node{g, s.neg(g)}, nil
	case kernel.Mul:
		return []node{s.mul(g, s.Conj(y)), s.mul(g, s.Conj(x))}, nil
	case kernel.Neg:
		return []node{s.neg(g)}, nil
	case kernel.Abs:
		return []node{s.orNaN(s.isNaN(x), s.where(s.Map(kernel.Le, zero, x), g, s.neg(g)))}, nil
	case kernel.Min, kernel.Max: // a tie is shared
		share, lost := s.where(s.eq(x, y), s.times(0.5, g), g), s.nanOnly(s.isNaN(z), g)
		return []node{s.where(s.eq(x, z), share, lost), s.where(s.eq(y, z), share, lost)}, nil
	}
	if z.Type.IsComplex() {
		return s.holomorphic(s.Op(), g, s.Conj(x), s.Conj(y), s.Conj(z)), nil
	}
	grads := s.smooth(s.Op(), s.wide(g), s.wide(x), s.wide(y), s.wideResult())
	if grads[0] == nil {
		return nil, &Error{Origin: z.Origin}
	}
	for i, grad := range grads {
		grads[i] = s.Cast(grad, z.Type)
	}
	return grads, nil
}

// wideResult returns the node's value in the type that its slope is computed in. A half
// is computed again, since rounding has left it too few digits to take a slope from.
func (s step) wideResult() node {
	if !dtype.IsHalf(s.Type) || s.Op() == kernel.Exp || s.Op() == kernel.Bitcast { // Exp is its own slope
		return s.wide(s.Node)
	}
	args := make([]node, len(s.Args))
	for i, arg := range s.Args {
		args[i] = s.wide(arg)
	}
	return s.Map(s.Op(), args...)
}

// smooth returns the gradient for each argument of a function whose value is z, given g
// for z. The first is nil if the function has no derivative. For one argument, y is x.
func (b builder) smooth(op kernel.Op, g, x, y, z node) []node {
	one := b.number(z, 1)
	// over divides g by d, which is negative outside a logarithm's domain. The slope 1/d might overflow.
	over := func(g, d node) []node { return []node{b.div(b.orNaN(b.below(d, 0), g), d)} }
	switch op {
	case kernel.Div:
		return []node{b.div(g, y), b.neg(b.mul(b.div(g, y), z))}
	case kernel.Mod:
		return []node{g, b.neg(b.mul(g, b.Map(kernel.FloorDiv, x, y)))}
	case kernel.Rem: // Trunc(x/y) would be one too large where x/y rounds up to a whole number, as 1/0.1 does
		return []node{g, b.mul(g, b.Map(kernel.Round, b.div(b.sub(z, x), y)))}
	case kernel.Pow:
		base := b.where(b.or(b.is(x, 0), b.is(z, 0)), one, x)
		return []node{b.mul(g, b.powerSlope(x, y)), b.mul(g, b.mul(z, b.Map(kernel.Log, base)))}
	case kernel.Atan2:
		first, second := b.angleSlopes(x, y)
		return []node{b.mul(g, first), b.mul(g, second)}
	case kernel.Hypot:
		origin := b.is(z, 0)
		along := func(x node) node {
			return b.mul(g, b.where(origin, b.number(z, 0.5), b.div(x, b.where(origin, one, z))))
		}
		return []node{along(x), along(y)}
	case kernel.Log:
		return over(g, x)
	case kernel.Log2:
		return over(b.times(math.Log2E, g), x)
	case kernel.Log10:
		return over(b.times(math.Log10E, g), x)
	case kernel.Log1p:
		return over(g, b.add(one, x))
	case kernel.Atanh:
		return over(g, b.oneLessSquare(x))
	}
	if slope := b.slope(op, x, z); slope != nil {
		return []node{b.mul(g, slope)}
	}
	return []node{nil}
}

// slope returns the derivative of a function of one argument whose value at x is z, or nil.
func (b builder) slope(op kernel.Op, x, z node) node {
	one := b.number(x, 1)
	rsqrt := func(x node) node { return b.div(one, b.Map(kernel.Sqrt, x)) }
	gauss := func(scale float64, x node) node { return b.Map(kernel.Exp, b.times(scale, b.mul(x, x))) }
	switch op {
	case kernel.Sqrt:
		return b.div(b.number(x, 0.5), z)
	case kernel.Cbrt:
		return b.div(one, b.times(3, b.mul(z, z)))
	case kernel.Exp:
		return z
	case kernel.Exp2:
		return b.times(math.Ln2, z)
	case kernel.Expm1:
		return b.Map(kernel.Exp, x)
	case kernel.Sin:
		return b.Map(kernel.Cos, x)
	case kernel.Cos:
		return b.neg(b.Map(kernel.Sin, x))
	case kernel.Tan:
		return b.add(one, b.mul(z, z))
	case kernel.Asin:
		return rsqrt(b.oneLessSquare(x))
	case kernel.Acos:
		return b.neg(rsqrt(b.oneLessSquare(x)))
	case kernel.Atan: // 1/(1 + x²), scaled so that the square overflows only where the slope rounds to 0
		const scale = 0x1p-27
		x, one = b.times(scale, x), b.number(x, scale*scale)
		return b.div(one, b.add(one, b.mul(x, x)))
	case kernel.Sinh:
		return b.Map(kernel.Cosh, x)
	case kernel.Cosh:
		return b.Map(kernel.Sinh, x)
	case kernel.Tanh: // 1 - z² would be 0 as soon as z rounds to ±1
		return b.times(4, b.sigmoidSlope(b.add(x, x)))
	case kernel.Asinh:
		return b.div(one, b.Map(kernel.Hypot, x, one))
	case kernel.Acosh:
		return b.mul(rsqrt(b.sub(x, one)), rsqrt(b.add(x, one)))
	case kernel.Erf:
		return b.times(2/math.SqrtPi, gauss(-1, x))
	case kernel.Erfc:
		return b.times(-2/math.SqrtPi, gauss(-1, x))
	case kernel.Erfinv:
		return b.times(math.SqrtPi/2, gauss(1, z))
	case kernel.GELU:
		x = b.clamp(x, 40) // the density is 0 from there on, and an infinity times 0 would be NaN
		below := b.times(0.5, b.Map(kernel.Erfc, b.times(-1/math.Sqrt2, x)))
		return b.add(below, b.mul(b.times(1/(math.Sqrt2*math.SqrtPi), x), gauss(-0.5, x)))
	}
	return nil
}

// oneLessSquare returns 1 - x², in a form that does not cancel near ±1.
func (b builder) oneLessSquare(x node) node {
	one := b.number(x, 1)
	return b.mul(b.sub(one, x), b.add(one, x))
}

// powerSlope returns y x^(y-1). Below ½, or for a huge y, it takes y x^y / x instead. There y - 1 may
// be rounded, which the power magnifies by log x, and that power may overflow although the slope fits.
func (b builder) powerSlope(x, y node) node {
	one := b.number(x, 1)
	lower := b.sub(y, one)
	unsafe := b.or(b.below(y, 0.5), b.Map(kernel.Ne, b.sub(y, lower), one))
	divides := b.and(unsafe, b.and(b.Map(kernel.Ne, x, b.number(x, 0)), b.below(b.Map(kernel.Abs, x), math.Inf(1))))
	exponent := b.where(divides, y, b.where(b.is(y, 0), b.number(y, 0), lower)) // the slope of x⁰ is 0, even at 0
	return b.div(b.mul(y, b.Map(kernel.Pow, x, exponent)), b.where(divides, x, one))
}

// angleSlopes returns the derivatives of atan2(y, x), which are x/(x² + y²) and -y/(x² + y²).
// They are 0 at the origin and at infinity. Scaling by a power of two keeps the squares in range.
func (b builder) angleSlopes(y, x node) (byY, byX node) {
	large, down, small, up := 0x1p62, 0x1p-66, 0x1p-50, 0x1p100
	if x.Type == dtype.Float64 {
		large, down, small, up = 0x1p510, 0x1p-514, 0x1p-400, 0x1p800
	}
	one, size := b.number(x, 1), b.add(b.Map(kernel.Abs, x), b.Map(kernel.Abs, y))
	scale := b.where(b.below(size, large), b.where(b.below(size, small), b.number(x, up), one), b.number(x, down))
	x, y = b.mul(x, scale), b.mul(y, scale)
	square := b.add(b.mul(x, x), b.mul(y, y))
	flat := b.or(b.is(square, 0), b.is(square, math.Inf(1)))
	along := func(x node) node {
		return b.mul(b.div(b.where(flat, b.number(x, 0), x), b.where(flat, one, square)), scale)
	}
	return along(x), b.neg(along(y))
}
