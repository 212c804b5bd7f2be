package decompose

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/dft"
)

// A pass of radix 4 is the largest whose loads and stores the fuser keeps in one kernel. That of a greater prime
// takes several kernels, and above 13 it is no quicker than a convolution.
const maxPassRadix, maxPassPrime = 4, 13

// A convolution that is shorter than this is padded to a power of two. That takes no more kernels, and
// has a fifth less error, which matters where the error of a direct transform would be very small.
const shortConvolution = 256

// fourier writes Fourier transforms. Its arrays have the shape (rows, length, columns, parts), as for [kernel.Fourier].
type fourier struct {
	*graph.Graph
	hasLines bool // the target has kernel.LineFourier
	float    dtype.DType
}

// pair is complex numbers, as an array for each part.
type pair = dft.Complex[node]

func decomposeFourier(b builder, r kernel.Routine, args []node) []node {
	x, result := args[0], r.Results(graph.Layouts(args))[0]
	f := fourier{b.Graph, b.target.Has(kernel.LineFourier{}.Name()), x.Type}
	if result.Size == 0 {
		return []node{f.Broadcast(f.Const(0), result.Shape)}
	}
	batch := len(x.Shape) - r.CoreAxes()
	x = b.Reshape(x, slices.Concat(layout.Shape{x.Shape[:batch].Size()}, x.Shape[batch:]))
	return []node{b.Reshape(f.transform(x, r.(kernel.Fourier)), result.Shape)}
}

func (f fourier) takesLines(n int) bool { return f.hasLines && n > 1 && dft.FitsLines(n) }

// isLonePrime reports whether x is one or two transforms whose work is that of a large prime. The routine would leave
// most lanes idle. A convolution is quicker, because its own transforms can be split among the lanes.
func isLonePrime(x node, t kernel.Fourier) bool {
	const leastForOne, leastForTwo = 1000, 4096
	n := t.Length
	if t.Real && n%2 == 0 {
		n /= 2
	}
	count := x.Shape[0] * x.Shape[2]
	return (count == 1 && n >= leastForOne || count == 2 && n >= leastForTwo) && dft.Radices(n, maxPassRadix)[0] == n
}

// transform chooses the algorithm.
func (f fourier) transform(x node, t kernel.Fourier) node {
	const fewestColumns = 4 // that are worth the lanes of a vector
	n, columns := t.Length, x.Shape[2]
	switch fits := f.takesLines(n) && !isLonePrime(x, t); {
	case fits && (columns == 1 || columns >= fewestColumns && dft.IsLine(n)):
		return f.CallRoutine(kernel.LineFourier{Fourier: t}, x)[0]
	case fits:
		rows := f.MoveAxis(x, 2, 1)
		y := f.transform(f.Reshape(rows, layout.Shape{x.Shape[0] * columns, x.Shape[1], 1, x.Shape[3]}), t)
		return f.MoveAxis(f.Reshape(y, layout.Shape{x.Shape[0], columns, y.Shape[1], y.Shape[3]}), 1, 2)
	case t.Real && t.Inverse:
		return f.toReal(x, t)
	case t.Real:
		return f.fromReal(x, t)
	case n == 1:
		return f.scaled(x, t.Scale)
	case dft.IsSmooth(n, maxPassPrime):
		return f.passes(x, t)
	}
	return f.convolution(x, t)
}

// passes takes one for each radix, or only until the target's routine can do the rest.
// For a length of 12, the shapes are:
//
//	(rows, 12, c) → radix 4 → (rows, 3, 4×c) → radix 3 → (rows, 1, 12×c)
func (f fourier) passes(x node, t kernel.Fourier) node {
	n, y := t.Length, x
	radices := dft.Radices(n, maxPassRadix)
	// The roots of each shorter length are among those of n, so one table serves all the passes. The last needs none.
	table := f.twiddles(radices[0], n/radices[max(len(radices)-2, 0)], n)
	for _, radix := range radices {
		if f.takesLines(t.Length) {
			y = f.transform(y, t)
			break
		}
		y = f.pass(y, t, radix, func(r int) pair {
			row := &layout.View{Shape: layout.Shape{t.Length / radix}, From: []layout.Source{{Start: r}, {Step: n / t.Length}}}
			return pair{Re: f.View(table.Re, row), Im: f.View(table.Im, row)}
		})
		t.Length /= radix
	}
	return f.Reshape(y, x.Shape)
}

// pass takes the first two of Cooley and Tukey's steps, as package dft numbers them, for a radix a. It stores y[r, q] with r beside the
// columns, so that the third step is a transform of a times as many columns, and leaves its results in order. That is Stockham's arrangement.
func (f fourier) pass(x node, t kernel.Fourier, a int, twiddles func(r int) pair) node {
	b := t.Length / a
	parts, results := f.Reshape(x, layout.Shape{x.Shape[0], a, b, x.Shape[2], 2}), make([]pair, a)
	dft.Butterfly(f, a, func(p int) pair {
		return swappedIf(t.Inverse, f.split(f.pick(parts, 1, p)))
	}, func(r int, z pair) {
		if b == 1 {
			z = f.scaledPair(z, t.Scale)
		} else if r > 0 {
			z = f.alongLength(z, twiddles(r))
		}
		results[r] = swappedIf(t.Inverse, z)
	})
	return f.join(results...)
}

// convolution is Bluestein's algorithm, which [dft.Chirp] describes.
func (f fourier) convolution(x node, t kernel.Fourier) node {
	n, long := t.Length, dft.FastLength(2*t.Length-1)
	if long < shortConvolution {
		long = 1 << bits.Len(uint(long-1))
	}
	chirp := f.chirp(n)
	// The filter has conj(chirp) at the lags from 1-n to n-1. Negative lags wrap round to the end.
	lags := f.Reshape(f.interleave(chirp.Re, f.Map(kernel.Neg, chirp.Im)), layout.Shape{1, n, 1, 2})
	filter := f.concat(lags, f.zeros(lags, long-2*n+1), f.backwards(lags, n-1, n-1))
	filter = f.transform(filter, kernel.Fourier{Length: long, Scale: t.Scale / float64(long)})

	y := f.join(f.alongLength(swappedIf(t.Inverse, f.split(x)), chirp))
	y = f.transform(f.concat(y, f.zeros(y, long-n)), kernel.Fourier{Length: long, Scale: 1})
	y = f.join(f.alongLength(f.split(y), f.split(f.Reshape(filter, layout.Shape{long, 2}))))
	y = f.transform(y, kernel.Fourier{Length: long, Inverse: true, Scale: 1})
	return f.join(swappedIf(t.Inverse, f.alongLength(f.split(f.first(y, n)), chirp)))
}

func swappedIf(swap bool, z pair) pair {
	if swap {
		return z.Swapped()
	}
	return z
}
