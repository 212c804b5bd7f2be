package pairs

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// builder lets the rewrites read as formulas.
type builder struct{ *graph.Graph }

func (b builder) add(x, y node) node       { return b.Map(kernel.Add, x, y) }
func (b builder) sub(x, y node) node       { return b.Map(kernel.Sub, x, y) }
func (b builder) mul(x, y node) node       { return b.Map(kernel.Mul, x, y) }
func (b builder) div(x, y node) node       { return b.Map(kernel.Div, x, y) }
func (b builder) mulAdd(x, y, z node) node { return b.Map(kernel.MulAdd, x, y, z) }
func (b builder) fma(x, y, z node) node    { return b.Map(kernel.FMA, x, y, z) }
func (b builder) neg(x node) node          { return b.Map(kernel.Neg, x) }
func (b builder) abs(x node) node          { return b.Map(kernel.Abs, x) }
func (b builder) eq(x, y node) node        { return b.Map(kernel.Eq, x, y) }
func (b builder) and(x, y node) node       { return b.Map(kernel.And, x, y) }
func (b builder) or(x, y node) node        { return b.Map(kernel.Or, x, y) }
func (b builder) where(c, x, y node) node  { return b.Map(kernel.Select, c, x, y) }

// constant returns v with the type of like.
func (b builder) constant(like node, v float64) node { return b.Const(dtype.Float(v).To(like.Type)) }

func (b builder) times(x node, v float64) node { return b.mul(x, b.constant(x, v)) }
func (b builder) plus(x node, v float64) node  { return b.add(x, b.constant(x, v)) }
func (b builder) is(x node, v float64) node    { return b.eq(x, b.constant(x, v)) }
func (b builder) below(x node, v float64) node { return b.Map(kernel.Lt, x, b.constant(x, v)) }
func (b builder) above(x node, v float64) node { return b.Map(kernel.Lt, b.constant(x, v), x) }
func (b builder) isNaN(x node) node            { return b.Map(kernel.Ne, x, x) }
func (b builder) isInf(x node) node            { return b.is(b.abs(x), math.Inf(1)) }
func (b builder) notFinite(x node) node        { return b.Map(kernel.Not, b.below(b.abs(x), math.Inf(1))) }

// unless returns x, but the number v where cond holds.
func (b builder) unless(cond node, v float64, x node) node { return b.where(cond, b.constant(x, v), x) }

// flipSign negates x where the sign bit of y is set.
func (b builder) flipSign(x, y node) node {
	bits := func(x node) node { return b.Bitcast(x, dtype.Unsigned(x.Type.Size())) }
	return b.Bitcast(b.Map(kernel.Xor, bits(x), b.and(bits(y), bits(b.constant(y, math.Copysign(0, -1))))), x.Type)
}

func (b builder) choose(cond node, x, y number) number {
	return number{b.where(cond, x.re, y.re), b.where(cond, x.im, y.im)}
}

func (b builder) scaled(z number, by float64) number {
	return number{b.times(z.re, by), b.times(z.im, by)}
}

func (b builder) isZero(z number) node { return b.and(b.is(z.re, 0), b.is(z.im, 0)) }

// exceeds tells where either part is larger than a bound, even if the other is NaN.
func (b builder) exceeds(z number, bound float64) node {
	return b.or(b.above(b.abs(z.re), bound), b.above(b.abs(z.im), bound))
}

// format describes float32 or float64.
type format struct {
	digits                  int // of the significand, rounded up to an even number
	largest, smallestNormal float64
}

func formatOf(x node) format {
	if x.Type == dtype.Float64 {
		return format{54, math.MaxFloat64, 0x1p-1022}
	}
	return format{24, math.MaxFloat32, 0x1p-126}
}
