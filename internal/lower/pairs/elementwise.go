package pairs

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// number is a complex array as its two planes.
type number struct{ re, im node }

// each applies f to both parts.
func (z number) each(f func(node) node) number { return number{f(z.re), f(z.im)} }

// swapped exchanges the parts.
func (z number) swapped() number { return number{z.im, z.re} }

// elementwise returns the value of a Map.
func (w *writer) elementwise(n node) (value, error) {
	if v := w.values[n.Args[0].ID]; n.Op() == kernel.Cast && n.Type.IsComplex() && v.pairs != nil {
		return value{pairs: w.MapAs(kernel.Cast, dtype.RealOf(n.Type), v.pairs), aligned: true}, nil
	}
	args := make([]number, len(n.Args))
	for i, arg := range n.Args {
		args[i] = w.planes(arg)
	}
	z := w.apply(n.Op(), n.Type, args)
	if z.re == nil {
		return value{}, errNotComplex(n)
	}
	if z.re = w.Broadcast(z.re, n.Shape); z.im != nil { // a part may come only from arguments with no axes
		z.im = w.Broadcast(z.im, n.Shape)
	}
	return value{number: z}, nil
}

// apply returns the result of op, which has type t, or nothing if op is not defined for complex numbers.
func (b builder) apply(op kernel.Op, t dtype.DType, args []number) number {
	x, y := args[0], args[len(args)-1]
	switch op {
	case kernel.Cast:
		return b.cast(x, t)
	case kernel.Imag:
		return number{re: x.im}
	case kernel.Complex:
		return number{x.re, y.re}
	case kernel.Select, kernel.Rarely:
		return b.choose(x.re, args[1], y)
	case kernel.Eq:
		return number{re: b.and(b.eq(x.re, y.re), b.eq(x.im, y.im))}
	case kernel.Ne:
		return number{re: b.or(b.Map(kernel.Ne, x.re, y.re), b.Map(kernel.Ne, x.im, y.im))}
	case kernel.Add, kernel.Sub:
		return number{b.Map(op, x.re, y.re), b.Map(op, x.im, y.im)}
	case kernel.Neg:
		return x.each(b.neg)
	case kernel.Mul:
		return b.multiply(x, y)
	case kernel.MulAdd, kernel.FMA: // each product is rounded as suits the device, even for FMA
		f := args[1]
		return number{b.mulAdd(x.re, f.re, b.mulAdd(b.neg(x.im), f.im, y.re)), b.mulAdd(x.re, f.im, b.mulAdd(x.im, f.re, y.im))}
	case kernel.Div:
		return b.divide(x, y)
	case kernel.Pow:
		return b.pow(x, y)
	}
	if f := functions[op]; f != nil {
		return f(b, x)
	}
	return number{}
}

// functions has the functions of one argument. Swapping the parts turns each odd hyperbolic function into its circular twin.
var functions = map[kernel.Op]func(b builder, z number) number{
	kernel.Sqrt:  builder.sqrt,
	kernel.Exp:   builder.exp,
	kernel.Exp2:  builder.exp2,
	kernel.Expm1: builder.expm1,
	kernel.Log:   builder.log,
	kernel.Log1p: builder.log1p,
	kernel.Log2:  func(b builder, z number) number { return b.scaled(b.log(z), math.Log2E) },
	kernel.Log10: func(b builder, z number) number { return b.scaled(b.log(z), math.Log10E) },
	kernel.Sinh:  builder.sinh,
	kernel.Cosh:  builder.cosh,
	kernel.Tanh:  builder.tanh,
	kernel.Sin:   func(b builder, z number) number { return b.sinh(z.swapped()).swapped() },
	kernel.Cos:   func(b builder, z number) number { return b.cosh(number{b.neg(z.im), z.re}) },
	kernel.Tan:   func(b builder, z number) number { return b.tanh(z.swapped()).swapped() },
	kernel.Asin:  builder.asin,
	kernel.Acos:  builder.acos,
	kernel.Atan:  func(b builder, z number) number { return b.atanh(z.swapped()).swapped() },
	kernel.Asinh: func(b builder, z number) number { return b.asin(z.swapped()).swapped() },
	kernel.Acosh: builder.acosh,
	kernel.Atanh: builder.atanh,
}

// cast converts to or from a complex type. A cast to the same type is a copy, and stays one.
func (b builder) cast(z number, t dtype.DType) number {
	switch part := dtype.RealOf(t); {
	case t == dtype.Bool:
		return number{re: b.or(b.Cast(z.re, t), b.Cast(z.im, t))}
	case !t.IsComplex():
		return number{re: b.Cast(z.re, t)}
	case z.im == nil:
		return number{b.Cast(z.re, part), b.zeros(t, nil)}
	default:
		return z.each(func(x node) node { return b.MapAs(kernel.Cast, part, x) })
	}
}

func (b builder) multiply(x, y number) number {
	return number{b.sub(b.mul(x.re, y.re), b.mul(x.im, y.im)), b.add(b.mul(x.re, y.im), b.mul(x.im, y.re))}
}

// divide is Smith's method, which divides the smaller part of y by the larger and so squares neither.
// Huge operands are halved first, since a sum of two parts could overflow. As in NumPy, dividing by 0 divides each part by it.
func (b builder) divide(x, y number) number {
	one, largest := b.constant(x.re, 1), formatOf(x.re).largest
	unit := b.where(b.or(b.exceeds(x, largest/2), b.exceeds(y, largest/2)), b.constant(one, 0.5), one)
	shrink := func(part node) node { return b.mul(part, unit) }
	upright := b.Map(kernel.Lt, b.abs(y.re), b.abs(y.im))
	top, bottom := b.choose(upright, number{x.im, b.neg(x.re)}, x).each(shrink), b.choose(upright, number{y.im, b.neg(y.re)}, y).each(shrink)
	zero := b.and(b.is(y.re, 0), b.is(y.im, 0))
	ratio := b.div(bottom.im, bottom.re)
	size := b.where(zero, b.constant(one, 0), b.add(bottom.re, b.mul(bottom.im, ratio)))
	turned := number{b.add(top.re, b.mul(top.im, ratio)), b.sub(top.im, b.mul(top.re, ratio))}
	return b.choose(zero, x, turned).each(func(part node) node { return b.div(part, size) })
}

// pow is exp(w log z). As in NumPy, a whole w below 100 in size takes repeated multiplication
// instead, so that (1+1i)^8 is exactly 16. And 0^w is 0 if the real part of w is positive, and otherwise NaN, unless w is 0.
func (b builder) pow(z, w number) number {
	const bits, limit = 7, 100
	constant := func(re, im float64) number { return number{b.constant(z.re, re), b.constant(z.re, im)} }
	count, square, power := b.Cast(b.abs(w.re), dtype.Int32), z, constant(1, 0)
	for bit := range bits {
		masked := func(mask int) node { return b.is(b.and(count, b.constant(count, float64(mask))), 0) }
		first := masked(1<<bit - 1) // multiplying by 1 would make a NaN of an infinite part
		power, square = b.choose(masked(1<<bit), power, b.choose(first, square, b.multiply(power, square))), b.multiply(square, square)
	}
	power = b.choose(b.below(w.re, 0), b.divide(constant(1, 0), power), power)
	whole := b.and(b.is(w.im, 0), b.and(b.below(b.abs(w.re), limit), b.eq(w.re, b.Map(kernel.Trunc, w.re))))
	power = b.choose(whole, power, b.exp(b.multiply(w, b.log(z))))
	ofZero := b.choose(b.above(w.re, 0), constant(0, 0), constant(math.NaN(), math.NaN()))
	return b.choose(b.and(b.isZero(z), b.Map(kernel.Not, b.isZero(w))), ofZero, power)
}
