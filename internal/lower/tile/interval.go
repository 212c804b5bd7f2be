package tile

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// interval holds the least and the greatest value of a term on a tile. For key <= query, those of the key are its first and
// last position. Rounding never reverses an order, so the ends are computed just as the term is.
//
// An interval is not valid if nothing is known, if an integer may have wrapped around, or if a float may be NaN.
type interval struct{ least, most, valid value }

func (b *bounder) exactly(v value) interval { return interval{v, v, b.truth(true)} }

func (b *bounder) unknown(t dtype.DType) interval {
	return interval{b.number(0, t), b.number(0, t), b.truth(false)}
}

// isFollowed reports whether the interval of t follows from those of its arguments.
func isFollowed(t *term) bool {
	switch op := t.op(); op {
	case kernel.Add, kernel.Sub, kernel.Min, kernel.Max, kernel.Cast, kernel.Select:
		return true
	case kernel.And, kernel.Or, kernel.Not:
		return t.node.Type == dtype.Bool
	case kernel.Mul, kernel.Neg:
		return t.node.Type.IsFloat()
	case kernel.Div:
		return t.node.Type.IsFloat() && t.args[1].isPositive()
	default:
		return op.Compares()
	}
}

func (b *bounder) bounds(t *term) interval {
	x, ok := b.intervals[t]
	if !ok {
		x = b.findBounds(t)
		b.intervals[t] = x
	}
	return x
}

func (b *bounder) findBounds(t *term) interval {
	switch op, typ := t.op(), t.node.Type; {
	case b.w.isInvariant(t):
		return b.exactly(b.of(t))
	case t.is(graph.Empty) && b.knows == guesses: // a running maximum
		return b.exactly(b.number(0, typ))
	case t.is(graph.Empty) && b.knows == measures:
		return b.exactly(b.of(t))
	case typ == dtype.Bool:
		return interval{b.equals(t, 1), b.logic(kernel.Not, b.equals(t, 0)), b.truth(true)}
	case t.leaf:
		return interval{b.overTile(kernel.Min, t), b.overTile(kernel.Max, t), b.truth(true)}
	case t.is(graph.Iota):
		return b.iotaBounds(t)
	case t.is(graph.Contract) && typ.IsFloat():
		return b.productBounds(t)
	case op == kernel.Tanh:
		return interval{b.number(-1, typ), b.number(1, typ), b.truth(true)}
	case !isFollowed(t):
		return b.unknown(typ)
	case op == kernel.Select:
		return b.selectBounds(t)
	case op == kernel.Cast:
		return b.castBounds(b.bounds(t.args[0]), typ)
	case op == kernel.Neg:
		x := b.bounds(t.args[0])
		return interval{b.apply(op, x.most), b.apply(op, x.least), x.valid}
	}
	return b.binaryBounds(t.op(), b.bounds(t.args[0]), b.bounds(t.args[1]))
}

// overTile reduces a leaf over each tile. Its rows are not told apart, which is much faster.
func (b *bounder) overTile(op kernel.Op, leaf *term) value {
	v := b.stored[leaf]
	return b.reduce(kernel.Fold(op, v.Type), v.dims.without(b.first.dims), v)[0]
}

func (b *bounder) binaryBounds(op kernel.Op, x, y interval) interval {
	if op == kernel.Sub {
		y.least, y.most = y.most, y.least
	}
	z := interval{b.apply(op, x.least, y.least), b.apply(op, x.most, y.most), b.and(x.valid, y.valid)}
	switch {
	case op == kernel.Mul: // the signs decide which corners are the ends
		for _, corner := range []value{z.least, z.most, b.apply(op, x.least, y.most), b.apply(op, x.most, y.least)} {
			z.least, z.most = b.apply(kernel.Min, z.least, corner), b.apply(kernel.Max, z.most, corner)
		}
	case z.least.Type.IsInteger() && (op == kernel.Add || op == kernel.Sub):
		z.valid = b.and(z.valid, b.and(b.isUnwrapped(op, x.least, y.least, z.least), b.isUnwrapped(op, x.most, y.most, z.most)))
	}
	z.valid = b.and(z.valid, b.apply(kernel.Le, z.least, z.most))
	return z
}

// isUnwrapped tells where z, the sum or the difference of the integers x and y, has not wrapped around.
func (b *bounder) isUnwrapped(op kernel.Op, x, y, z value) value {
	if op == kernel.Sub {
		x, z = z, x
	}
	return b.apply(kernel.Eq, b.apply(kernel.Lt, y, b.number(0, y.Type)), b.apply(kernel.Lt, z, x))
}

func (b *bounder) selectBounds(t *term) interval {
	// Where a mask puts in a large number, only the tiles that it hides are of interest. That saves measuring the keys.
	side := func(i int) interval {
		if t.args[3-i].isLarge() && t.args[i].hasScores() {
			return b.unknown(t.node.Type)
		}
		return b.bounds(t.args[i])
	}
	x, y, always, never := side(1), side(2), b.equals(t.args[0], 1), b.equals(t.args[0], 0)
	choose := func(op kernel.Op, x, y value) value {
		return b.apply(kernel.Select, always, x, b.apply(kernel.Select, never, y, b.apply(op, x, y)))
	}
	return interval{choose(kernel.Min, x.least, y.least), choose(kernel.Max, x.most, y.most), b.and(b.or(never, x.valid), b.or(always, y.valid))}
}

// castBounds converts an interval. An integer type must hold both ends, or the values between them might wrap around.
func (b *bounder) castBounds(x interval, t dtype.DType) interval {
	y := interval{b.cast(x.least, t), b.cast(x.most, t), x.valid}
	if from := x.least.Type; t.IsInteger() && from != dtype.Bool {
		fits := b.and(b.apply(kernel.Eq, b.cast(y.least, from), x.least), b.apply(kernel.Eq, b.cast(y.most, from), x.most))
		y.valid = b.and(y.valid, b.and(fits, b.apply(kernel.Le, y.least, y.most)))
	}
	return y
}

// productBounds bounds the scores by the greatest elements of their operands.
func (b *bounder) productBounds(t *term) interval {
	typ := t.node.Type
	most, valid := b.number(0, typ), b.truth(true)
	if b.hasFewRows { // a hidden score is taken to be finite, and with room to spare
		most = b.number(greatest(typ)/2, typ)
	} else if b.knows == measures {
		most = b.number(2*float64(t.depth.shape().Size()), typ) // twice, for rounding
		for _, arg := range t.args {
			x := b.castBounds(b.bounds(arg), typ)
			size := b.apply(kernel.Max, x.most, b.apply(kernel.Neg, x.least))
			size = b.reduce(kernel.Fold(kernel.Max, typ), size.dims.within(t.depth), size)[0]
			most = b.apply(kernel.Mul, most, size)
			valid = b.and(valid, b.reduce(kernel.Fold(kernel.And, dtype.Bool), x.valid.dims.within(t.depth), x.valid)[0])
		}
	}
	return interval{b.apply(kernel.Neg, most), most, valid}
}

// iotaBounds takes the first and the last position of the tile along the dimension that is cut, and of any other that is swept.
func (b *bounder) iotaBounds(iota *term) interval {
	t := iota.node.Type
	corner := func(at value, end int) value {
		return b.position(iota, func(d *dim) value {
			if d == b.along {
				return b.cast(at, t)
			} else if b.w.swept.has(d) {
				return b.cast(b.integer(end*(d.length-1)), t)
			}
			return b.positions(d, t)
		})
	}
	if t.IsInteger() && float64(iota.node.Shape.Size()-1) > dtype.Highest(t).Float() {
		return b.unknown(t)
	}
	return interval{corner(b.first, 0), corner(b.last, 1), b.truth(true)}
}
