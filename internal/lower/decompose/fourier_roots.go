package decompose

import (
	"math"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A graph has no tables of constants, so the device computes the roots of unity. Their angles are reduced with
// integers, as in dft.Root. That keeps them good to an ulp or two at any length, with no need of a wider float.

// twiddles returns the matrix of exp(-2πi rq/n), for r < a and q < b. Only the elements with rq < n are right.
func (f fourier) twiddles(a, b, n int) pair {
	shape := layout.Shape{a, b}
	return f.roots(f.Mul(f.spread(f.indices(a, n), shape, 0), f.spread(f.indices(b, n), shape, 1)), n)
}

// chirp returns the vector of dft.Chirp(j, n), for j < n.
func (f fourier) chirp(n int) pair {
	j := f.Iota(dtype.Int64, n)
	turns := f.Map(kernel.Rem, f.Mul(j, j), f.whole(j, 2*n))
	return f.roots(f.Cast(turns, turnsType(2*n)), 2*n)
}

// roots returns exp(-2πi k/n) for each k, which is less than n.
func (f fourier) roots(k node, n int) pair {
	// Each odd eighth of a turn that the angle has passed takes a right angle off it.
	var passed [4]node
	rest := f.Mul(k, f.whole(k, 4))
	doubled := f.Add(rest, rest)
	for i := range passed {
		passed[i] = f.Map(kernel.Lt, f.whole(k, (2*i+1)*n), doubled)
		rest = f.Sub(rest, f.Map(kernel.Select, passed[i], f.whole(k, n), f.whole(k, 0)))
	}
	angle := f.Mul(f.Cast(rest, f.float), f.Const(-math.Pi/2/float64(n)))
	z := pair{Re: f.Map(kernel.Cos, angle), Im: f.Map(kernel.Sin, angle)}
	for _, turn := range passed { // multiply by -i
		z = pair{Re: f.Map(kernel.Select, turn, z.Im, z.Re), Im: f.Map(kernel.Select, turn, f.Map(kernel.Neg, z.Re), z.Im)}
	}
	return f.split(f.interleave(z.Re, z.Im))
}

// indices returns the first count integers, in a type that suits the roots of order n.
func (f fourier) indices(count, n int) node { return f.Iota(turnsType(n), count) }

// turnsType returns a type that can count the eighths of n steps.
func turnsType(n int) dtype.DType {
	if n <= math.MaxInt32/8 {
		return dtype.Int32
	}
	return dtype.Int64
}

// whole returns an integer of the same type as like.
func (f fourier) whole(like node, n int) node {
	return f.Graph.Const(dtype.Int(int64(n)).To(like.Type))
}
