package dft

import "math"

// Arithmetic writes operations on real values of type V, such as nodes of a graph or vector registers.
type Arithmetic[V any] interface {
	Const(c float64) V
	Add(x, y V) V
	Sub(x, y V) V
	Mul(x, y V) V
	MulAdd(x, y, z V) V // z + xy
	MulSub(x, y, z V) V // z - xy
}

// Complex is a complex number whose parts are values.
type Complex[V any] struct{ Re, Im V }

// Swapped exchanges the parts. Doing that before and after a transform makes it the inverse transform, unscaled.
func (z Complex[V]) Swapped() Complex[V] { return Complex[V]{z.Im, z.Re} }

// Multiply returns the product of two complex numbers.
func Multiply[V any](a Arithmetic[V], x, y Complex[V]) Complex[V] {
	return Complex[V]{a.MulSub(x.Im, y.Im, a.Mul(x.Re, y.Re)), a.MulAdd(x.Re, y.Im, a.Mul(x.Im, y.Re))}
}

// Butterfly writes the transform of length n as straight-line code. It calls in once for each element, as late
// as it can, and out for each result as soon as it has that. No call of in comes after one of out.
func Butterfly[V any](a Arithmetic[V], n int, in func(j int) Complex[V], out func(k int, z Complex[V])) {
	w := writer[V]{a}
	w.transform(n, func(j int) point[V] {
		z := in(j)
		return point[V]{term[V]{z.Re, 1}, term[V]{z.Im, 1}}
	}, func(k int, z point[V]) { out(k, Complex[V]{w.value(z.re), w.value(z.im)}) })
}

// term is a value times a constant that has not been applied yet. So negating and multiplying by i
// cost nothing, and most other constants end up in the multiply-add of a later sum.
type term[V any] struct {
	value  V
	factor float64
}

func (t term[V]) times(c float64) term[V] { return term[V]{t.value, t.factor * c} }

// point is a complex number whose parts are terms.
type point[V any] struct{ re, im term[V] }

func (z point[V]) times(c float64) point[V] { return point[V]{z.re.times(c), z.im.times(c)} }
func (z point[V]) timesI() point[V]         { return point[V]{z.im.times(-1), z.re} }

type writer[V any] struct{ Arithmetic[V] }

func (w writer[V]) value(t term[V]) V {
	if t.factor == 1 {
		return t.value
	}
	return w.Mul(t.value, w.Const(t.factor))
}

// sum takes one instruction at most: ax + by is a(x + (b/a)y), where a is 1 if either is, and otherwise the larger.
func (w writer[V]) sum(x, y term[V]) term[V] {
	if y.factor == 1 && x.factor != 1 || x.factor != 1 && math.Abs(y.factor) > math.Abs(x.factor) {
		x, y = y, x
	}
	switch y.factor {
	case 0:
		return x
	case x.factor:
		return term[V]{w.Add(x.value, y.value), x.factor}
	case -x.factor:
		return term[V]{w.Sub(x.value, y.value), x.factor}
	}
	return term[V]{w.MulAdd(y.value, w.Const(y.factor/x.factor), x.value), x.factor}
}

func (w writer[V]) plus(x, y point[V]) point[V] {
	return point[V]{w.sum(x.re, y.re), w.sum(x.im, y.im)}
}

func (w writer[V]) rotate(z point[V], by complex128) point[V] {
	return w.plus(z.times(real(by)), z.timesI().times(imag(by)))
}

func (w writer[V]) transform(n int, in func(int) point[V], out func(int, point[V])) {
	p := leastFactor(n)
	power := p // the greatest power of p that divides n
	for p > 1 && n%(power*p) == 0 {
		power *= p
	}
	switch {
	case n == 2:
		x, y := in(0), in(1)
		out(0, w.plus(x, y))
		out(1, w.plus(x, y.times(-1)))
	case n == p:
		w.prime(n, in, out)
	case n != power:
		w.coprime(n/power, power, in, out)
	case n%16 == 0:
		w.composite(n/4, 4, in, out)
	default:
		w.composite(n/p, p, in, out)
	}
}

// composite takes the three steps of the package comment.
func (w writer[V]) composite(a, b int, in func(int) point[V], out func(int, point[V])) {
	y := make([]point[V], a*b)
	for q := range b {
		w.transform(a, func(p int) point[V] { return in(b*p + q) }, func(r int, z point[V]) { y[r*b+q] = z })
	}
	for r := range a {
		w.transform(b, func(q int) point[V] { return w.rotate(y[r*b+q], Root(r*q, a*b)) }, func(s int, z point[V]) { out(r+a*s, z) })
	}
}

// coprime is Good and Thomas's form, for factors with no common divisor. It needs no twiddle factors, because it takes
// the elements in the order j = b×p + a×q modulo n. Result (r, s) is then the k that is r modulo a and s modulo b.
func (w writer[V]) coprime(a, b int, in func(int) point[V], out func(int, point[V])) {
	n := a * b
	y, position := make([]point[V], n), make([]int, n)
	for k := range n {
		position[k%a*b+k%b] = k
	}
	for q := range b {
		w.transform(a, func(p int) point[V] { return in((b*p + a*q) % n) }, func(r int, z point[V]) { y[r*b+q] = z })
	}
	for r := range a {
		w.transform(b, func(q int) point[V] { return y[r*b+q] }, func(s int, z point[V]) { out(position[r*b+s], z) })
	}
}

// prime writes out the sums for an odd n. Elements j and n-j meet the same cosines and opposite sines,
// and so do results k and n-k. That saves three quarters of the products.
func (w writer[V]) prime(n int, in func(int) point[V], out func(int, point[V])) {
	sums, differences := make([]point[V], n/2+1), make([]point[V], n/2+1)
	for j := 1; j <= n/2; j++ {
		x, y := in(j), in(n-j)
		sums[j], differences[j] = w.plus(x, y), w.plus(x, y.times(-1))
	}
	first := in(0)
	total := first
	for _, s := range sums[1:] {
		total = w.plus(total, s)
	}
	out(0, total)
	for k := 1; k <= n/2; k++ {
		cosines, sines := first, point[V]{}
		for j := 1; j <= n/2; j++ {
			root := Root(j*k, n)
			cosines, sines = w.plus(cosines, sums[j].times(real(root))), w.plus(sines, differences[j].times(imag(root)))
		}
		out(k, w.plus(cosines, sines.timesI()))
		out(n-k, w.plus(cosines, sines.timesI().times(-1)))
	}
}

// Transform returns the transform of x. It is slow, and meant for tables.
func Transform(x []complex128) []complex128 {
	result := make([]complex128, len(x))
	Butterfly(numbers{}, len(x), func(j int) Complex[float64] { return Complex[float64]{real(x[j]), imag(x[j])} },
		func(k int, z Complex[float64]) { result[k] = complex(z.Re, z.Im) })
	return result
}

// numbers is the arithmetic that computes at once.
type numbers struct{}

func (numbers) Const(c float64) float64        { return c }
func (numbers) Add(x, y float64) float64       { return x + y }
func (numbers) Sub(x, y float64) float64       { return x - y }
func (numbers) Mul(x, y float64) float64       { return x * y }
func (numbers) MulAdd(x, y, z float64) float64 { return math.FMA(x, y, z) }
func (numbers) MulSub(x, y, z float64) float64 { return math.FMA(-x, y, z) }
