package grad

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

func (s step) elementwise() ([]node, error) {
	g, z, x, y := s.g, s.Node, s.Args[0], s.Args[len(s.Args)-1]
	zero := s.number(z, 0)
	switch s.Op() {
	case kernel.Floor, kernel.Ceil, kernel.Trunc, kernel.Round, kernel.FloorDiv, kernel.Quot:
		return nil, nil
	case kernel.Cast:
		return []node{s.Cast(g, x.Type)}, nil
	case kernel.Select:
		return []node{nil, s.where(x, g, zero), s.where(x, zero, g)}, nil
	case kernel.Add:
		return []node{g, g}, nil
	case kernel.Sub:
		return []node{g, s.neg(g)}, nil
	case kernel.Mul:
		return []node{s.mul(g, y), s.mul(g, x)}, nil
	case kernel.Div:
		return []node{s.div(g, y), s.neg(s.mul(s.div(g, y), z))}, nil
	case kernel.Neg:
		return []node{s.neg(g)}, nil
	case kernel.Abs:
		return []node{s.where(s.Map(kernel.Le, zero, x), g, s.neg(g))}, nil
	case kernel.Min, kernel.Max: // a tie is shared
		share := s.where(s.eq(x, y), s.mul(g, s.number(z, 0.5)), g)
		return []node{s.only(s.eq(x, z), share), s.only(s.eq(y, z), share)}, nil
	}
	slopes := s.slopes(s.Op(), s.wide(x), s.wide(y), s.wide(z))
	if slopes[0] == nil {
		return nil, &Error{z.Origin}
	}
	for i, slope := range slopes {
		slopes[i] = s.Cast(s.mul(s.wide(g), slope), z.Type)
	}
	return slopes, nil
}

// slopes returns the derivatives, by each argument, of a function whose value is z.
func (b builder) slopes(op kernel.Op, x, y, z node) []node {
	zero, one := b.number(z, 0), b.number(z, 1)
	switch op {
	case kernel.Rem, kernel.Mod: // which is Rem, plus y where the two differ
		added := b.Cast(b.Map(kernel.Ne, z, b.Map(kernel.Rem, x, y)), z.Type)
		return []node{one, b.sub(added, b.Map(kernel.Trunc, b.div(x, y)))}
	case kernel.Pow:
		lower := b.Map(kernel.Pow, x, b.where(b.Map(kernel.And, b.eq(x, zero), b.eq(y, zero)), one, b.sub(y, one)))
		return []node{b.mul(y, lower), b.mul(z, b.Map(kernel.Log, b.where(b.eq(x, zero), one, x)))}
	case kernel.Atan2: // the sum of the squares might overflow
		length := b.Map(kernel.Hypot, x, y)
		return []node{b.div(b.div(y, length), length), b.neg(b.div(b.div(x, length), length))}
	case kernel.Hypot:
		origin := b.eq(z, zero)
		along := func(x node) node { return b.where(origin, b.number(z, 0.5), b.div(x, b.where(origin, one, z))) }
		return []node{along(x), along(y)}
	}
	return []node{b.slope(op, x, z)}
}

// slope returns the derivative of a function of one argument whose value at x is z, or nil.
func (b builder) slope(op kernel.Op, x, z node) node {
	one := b.number(x, 1)
	times := func(v float64, x node) node { return b.mul(b.number(x, v), x) }
	rsqrt := func(x node) node { return b.div(one, b.Map(kernel.Sqrt, x)) }
	oneLessSquare := func(x node) node { return b.mul(b.sub(one, x), b.add(one, x)) }
	gauss := func(scale float64, x node) node { return b.Map(kernel.Exp, times(scale, b.mul(x, x))) }
	switch op {
	case kernel.Sqrt:
		return b.div(b.number(x, 0.5), z)
	case kernel.Cbrt:
		return b.div(one, times(3, b.mul(z, z)))
	case kernel.Exp:
		return z
	case kernel.Exp2:
		return times(math.Ln2, z)
	case kernel.Expm1:
		return b.Map(kernel.Exp, x)
	case kernel.Log:
		return b.div(one, x)
	case kernel.Log2:
		return b.div(b.number(x, math.Log2E), x)
	case kernel.Log10:
		return b.div(b.number(x, math.Log10E), x)
	case kernel.Log1p:
		return b.div(one, b.add(one, x))
	case kernel.Sin:
		return b.Map(kernel.Cos, x)
	case kernel.Cos:
		return b.neg(b.Map(kernel.Sin, x))
	case kernel.Tan:
		return b.add(one, b.mul(z, z))
	case kernel.Asin:
		return rsqrt(oneLessSquare(x))
	case kernel.Acos:
		return b.neg(rsqrt(oneLessSquare(x)))
	case kernel.Atan:
		return b.div(one, b.add(one, b.mul(x, x)))
	case kernel.Sinh:
		return b.Map(kernel.Cosh, x)
	case kernel.Cosh:
		return b.Map(kernel.Sinh, x)
	case kernel.Tanh:
		return oneLessSquare(z)
	case kernel.Asinh:
		return b.div(one, b.Map(kernel.Hypot, x, one))
	case kernel.Acosh:
		return b.mul(rsqrt(b.sub(x, one)), rsqrt(b.add(x, one)))
	case kernel.Atanh:
		return b.div(one, oneLessSquare(x))
	case kernel.Erf:
		return times(2/math.SqrtPi, gauss(-1, x))
	case kernel.Erfc:
		return times(-2/math.SqrtPi, gauss(-1, x))
	case kernel.Erfinv:
		return times(math.SqrtPi/2, gauss(1, z))
	case kernel.GELU:
		below := times(0.5, b.Map(kernel.Erfc, times(-1/math.Sqrt2, x)))
		return b.add(below, b.mul(x, times(1/(math.Sqrt2*math.SqrtPi), gauss(-0.5, x))))
	}
	return nil
}

func (s step) byRule() ([]node, error) {
	g, z, in := s.g, s.Node, s.Rule.Args
	zero, one := s.number(z, 0), s.number(z, 1)
	switch s.Rule.As {
	case graph.Shift:
		return []node{g}, nil
	case graph.ReLU: // asks the result, which is more likely to be in memory than the argument
		return []node{s.only(s.Map(kernel.Lt, zero, z), g)}, nil
	case graph.Sigmoid:
		return []node{s.mul(g, s.mul(z, s.sub(one, z)))}, nil
	case graph.LogAddExp:
		finite := func(x node) node { return s.where(s.eq(x, s.number(x, math.Inf(1))), zero, x) }
		share := func(x node) node { return s.mul(g, s.Map(kernel.Exp, s.sub(finite(x), finite(z)))) }
		return []node{share(in[0]), share(in[1])}, nil
	case graph.SortDown:
		last := len(z.Shape) - 1
		return []node{s.flipped(s.unsort(g, s.neg(s.flipped(in[0], last)), false), last)}, nil
	case graph.CopySign:
		turned := s.Map(kernel.Ne, s.Map(kernel.Lt, in[0], zero), s.signed(z))
		return []node{s.where(turned, s.neg(g), g)}, nil
	}
	return nil, &Error{z.Origin}
}

// signed tells where the sign bit of x is set.
func (b builder) signed(x node) node {
	bits := b.Bitcast(x, dtype.Signed(x.Type.Size()))
	return b.Map(kernel.Lt, bits, b.number(bits, 0))
}
