package bench

import (
	"math"
	"math/cmplx"
	"slices"
)

// This file has the references whose results are complex.

// complexSums expects each element of some shape to be a sum of n terms.
func complexSums(shape []int, n int, term func(element, k int) complex128) expected {
	parts := make([]float64, n)
	at := func(i int) float64 {
		for k := range parts {
			z := term(i/2, k)
			parts[k] = [2]float64{real(z), imag(z)}[i%2]
		}
		return total(parts)
	}
	const cost = 4 // of a complex term, in real ones
	return expected{shape: pairsOf(shape), at: at, terms: cost * n, complex: true}
}

func plainComplexMatMul(in []tensor) expected {
	a, b := in[0], in[1]
	rows, depth, columns := a.shape[0], a.shape[1], b.shape[1]
	return complexSums([]int{rows, columns}, depth, func(i, k int) complex128 {
		return a.complexAt(i/columns*depth+k) * b.complexAt(k*columns+i%columns)
	})
}

func plainFFT(in []tensor) expected {
	shape := in[0].shape[:len(in[0].shape)-1]
	return fourierSums(shape, shape[len(shape)-1], in[0].complexAt)
}

func plainRFFT(in []tensor) expected {
	x := in[0]
	return fourierSums(x.shape, x.shape[len(x.shape)-1]/2+1, func(i int) complex128 { return complex(x.data[i], 0) })
}

// fourierSums expects the first few frequencies along the last axis of an input. It
// follows the definition, Σ x[k] exp(-2πi fk/n), and so shares nothing with a fast transform.
func fourierSums(shape []int, frequencies int, input func(i int) complex128) expected {
	last := len(shape) - 1
	n := shape[last]
	roots := make([]complex128, n)
	for k := range roots {
		roots[k] = cmplx.Rect(1, -2*math.Pi*float64(k)/float64(n))
	}
	return complexSums(append(slices.Clip(shape[:last]), frequencies), n, func(i, k int) complex128 {
		return input(i/frequencies*n+k) * roots[int64(i%frequencies)*int64(k)%int64(n)]
	})
}
