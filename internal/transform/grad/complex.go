package grad

import (
	"math"

	"github.com/weft/weft/internal/ir/kernel"
)

// The gradient of a real loss L for a complex z is ∂L/∂Re z + i ∂L/∂Im z, so that z - rate×gradient is a
// step downhill. The rules for moves and sums are then those for reals, and a slope is conjugated before it multiplies.

// holomorphic is [builder.smooth] for a complex function. It is given the conjugates of the
// arguments and of the value, since each slope at a conjugate is the conjugate of that slope.
func (b builder) holomorphic(op kernel.Op, g, x, y, z node) []node {
	one := b.number(z, 1)
	over := func(d node) []node { return []node{b.div(g, d)} }
	// Taking each slope from the value, where that serves, puts it on the same side of a branch cut.
	switch op {
	case kernel.Pow:
		lower := b.where(b.is(y, 0), y, b.sub(y, one)) // the slope of x⁰ is 0, even at 0
		base := b.where(b.is(x, 0), one, x)
		return []node{b.mul(g, b.mul(y, b.Map(kernel.Pow, x, lower))), b.mul(g, b.mul(z, b.Map(kernel.Log, base)))}
	case kernel.Log:
		return over(x)
	case kernel.Log2:
		return over(b.times(math.Ln2, x))
	case kernel.Log10:
		return over(b.times(math.Ln10, x))
	case kernel.Log1p:
		return over(b.add(one, x))
	case kernel.Asin:
		return over(b.Map(kernel.Cos, z))
	case kernel.Acos:
		return over(b.neg(b.Map(kernel.Sin, z)))
	case kernel.Atan:
		return over(b.add(one, b.mul(x, x)))
	case kernel.Asinh:
		return over(b.Map(kernel.Cosh, z))
	case kernel.Acosh:
		return over(b.Map(kernel.Sinh, z))
	case kernel.Atanh:
		return over(b.oneLessSquare(x))
	case kernel.Tanh:
		return []node{b.mul(g, b.oneLessSquare(z))}
	}
	return b.smooth(op, g, x, y, z)
}
