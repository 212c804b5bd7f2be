package decompose

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A real signal of even length 2m is transformed as the m complex numbers x[2j] + i x[2j+1], and
// their spectrum is then untangled. One of odd length is given imaginary parts of 0.

// fromReal returns the first half of a real signal's spectrum.
func (f fourier) fromReal(x node, t kernel.Fourier) node {
	n, m, bins := t.Length, t.Length/2, t.Bins()
	var spectrum pair
	if n%2 == 1 {
		re := f.pick(x, 3, 0)
		y := f.transform(f.join(pair{Re: re, Im: f.Broadcast(f.Const(0), re.Shape)}), kernel.Fourier{Length: n, Scale: t.Scale})
		spectrum = f.split(f.first(y, bins))
	} else {
		packed := f.MoveAxis(f.Reshape(x, layout.Shape{x.Shape[0], m, 2, x.Shape[2]}), 2, 3)
		y := f.transform(packed, kernel.Fourier{Length: m, Scale: t.Scale / 2})
		spectrum = f.untangle(f.wrapped(y, 0, 1), f.wrapped(y, m, -1), n, false)
	}
	return f.join(f.withRealEnds(spectrum, n))
}

// toReal is the inverse of fromReal.
func (f fourier) toReal(x node, t kernel.Fourier) node {
	n, m := t.Length, t.Length/2
	if n%2 == 1 {
		if x = f.join(f.withRealEnds(f.split(x), n)); m > 0 { // X[n-k] = conj(X[k])
			x = f.concat(x, f.join(f.conjugate(f.split(f.backwards(x, m, m)))))
		}
		y := f.transform(x, kernel.Fourier{Length: n, Inverse: true, Scale: t.Scale})
		return f.View(y, layout.Stretch(y.Shape, 3, 0, 1))
	}
	packed := f.join(f.untangle(f.withRealEnds(f.split(f.first(x, m)), n), f.withRealEnds(f.split(f.backwards(x, m, m)), n), n, true))
	y := f.transform(packed, kernel.Fourier{Length: m, Inverse: true, Scale: t.Scale})
	return f.Reshape(f.MoveAxis(y, 3, 2), layout.Shape{x.Shape[0], n, x.Shape[2], 1})
}

// wrapped returns m+1 elements of a spectrum of length m, from 0 up or from m down. Element m is element 0 again.
func (f fourier) wrapped(y node, start, step int) pair {
	m := y.Shape[1]
	walk, repeat := layout.Stretch(y.Shape, 1, start, m+1), layout.Stretch(y.Shape, 1, 0, m+1)
	walk.From[1].Step, repeat.From[1].Step = step, 0
	z, first := f.split(f.Window(y, walk, dtype.Scalar{Type: f.float})), f.split(f.View(y, repeat))
	ends := f.ends(z.Re.Shape, 2*m)
	return pair{Re: f.Map(kernel.Select, ends, first.Re, z.Re), Im: f.Map(kernel.Select, ends, first.Im, z.Im)}
}

// untangle takes Z[k] and Z[m-k], for a real signal of length n. The sum of the first and the conjugate of the second is twice the transform of
// the even elements, and their difference is 2i times that of the odd ones. So twice the real signal's spectrum is:
//
//	sum - i w^k × difference
//
// With the conjugate factor, the same formula goes back.
func (f fourier) untangle(z, mirror pair, n int, inverse bool) pair {
	w := f.roots(f.indices(z.Re.Shape[1], n), n)
	factor := f.conjugate(w.Swapped())
	if inverse {
		factor = w.Swapped()
	}
	turned := f.alongLength(pair{Re: f.Sub(z.Re, mirror.Re), Im: f.Add(z.Im, mirror.Im)}, factor)
	return pair{Re: f.Add(f.Add(z.Re, mirror.Re), turned.Re), Im: f.Add(f.Sub(z.Im, mirror.Im), turned.Im)}
}

// withRealEnds clears the imaginary parts of the bins 0 and n/2, which are their own mirror images.
func (f fourier) withRealEnds(z pair, n int) pair {
	return pair{Re: z.Re, Im: f.Map(kernel.Select, f.ends(z.Im.Shape, n), f.Const(0), z.Im)}
}

// ends returns the mask of the positions 0 and n/2 along the length of a shape.
func (f fourier) ends(shape layout.Shape, n int) node {
	k := f.indices(shape[1], n)
	return f.spread(f.Map(kernel.Or, f.Map(kernel.Eq, k, f.whole(k, 0)), f.Map(kernel.Eq, f.Add(k, k), f.whole(k, n))), shape, 1)
}
