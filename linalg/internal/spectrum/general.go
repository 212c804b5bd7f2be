package spectrum

import (
	"math"
	"time"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"

	"github.com/weft/weft/internal/backend/host"
)

// eig implements [host.Func] for matrices that need not be symmetric. gonum does all of the arithmetic.
func eig(team host.Team, args, results []host.Array) {
	n := args[0].Shape[len(args[0].Shape)-1]
	values, vectors, found := results[0], results[1], results[2]
	team.Share(args[0].Shape.Size()/(n*n), time.Duration(10*n*n*(n+30)), func(from, to int) {
		g := newGeneral(n, vectors.Data != nil)
		for member := from; member < to; member++ {
			for row := range n {
				load(g.matrix[row*g.stride:][:n], args[0], (member*n+row)*n)
			}
			if ok := g.solve(); found.Data != nil {
				host.Elements[bool](found)[member] = ok
			}
			store(values, member*2*n, g.valuePairs())
			for row := range len(g.vectors) / g.stride {
				store(vectors, (member*n+row)*2*n, g.vectorPairs(row))
			}
		}
	})
}

// general is the memory for solving a matrix of order n.
type general struct {
	n, stride                            int // the stride is odd, since gonum walks down columns, which would share a few sets of the cache
	matrix, re, im, vectors, work, pairs []float64
	unit                                 float64 // by which the matrix was divided
}

func newGeneral(n int, wantsVectors bool) *general {
	g := &general{n: n, stride: n | 1, matrix: make([]float64, n*(n|1)), re: make([]float64, n), im: make([]float64, n), pairs: make([]float64, 2*n)}
	if wantsVectors {
		g.vectors = make([]float64, len(g.matrix))
	}
	g.work = make([]float64, 5*n)
	return g
}

// geev takes the steps of LAPACK's routine of that name: it balances the matrix, reduces it to Hessenberg form, and iterates.
//
// Each step gets the least workspace, which gonum's own Dgeev cannot arrange. With more they apply reflectors in blocks, and in gonum 0.17
// Dlarft forms a wrong block if the second reflector ends in more zeros than the first. A matrix of ones of order 160 shows that.
func (g *general) geev() bool {
	n, a, v, stride := g.n, g.matrix, g.vectors, g.stride
	balance, tau, work := g.work[:n], g.work[n:2*n-1], g.work[2*n:]
	low, high := routines.Dgebal(lapack.PermuteScale, n, a, stride, balance)
	routines.Dgehrd(n, low, high, a, stride, tau, work, n)
	if v == nil {
		return routines.Dhseqr(lapack.EigenvaluesOnly, lapack.SchurNone, n, low, high, a, stride, g.re, g.im, nil, 1, work, n) == 0
	}
	copy(v, a)
	routines.Dorghr(n, low, high, v, stride, tau, work, max(high-low, 1))
	if routines.Dhseqr(lapack.EigenvaluesAndSchur, lapack.SchurOrig, n, low, high, a, stride, g.re, g.im, v, stride, work, n) != 0 {
		return false
	}
	routines.Dtrevc3(lapack.EVRight, lapack.EVAllMulQ, nil, n, a, stride, nil, 1, v, stride, n, work, 3*n)
	routines.Dgebak(lapack.PermuteScale, lapack.EVRight, n, low, high, balance, n, v, stride)
	for j, im := range g.im {
		if im >= 0 {
			g.normalise(j)
		}
	}
	return true
}

// normalise gives vector j length 1. If it is complex, its largest element also becomes real.
func (g *general) normalise(j int) {
	re := blas64.Vector{N: g.n, Inc: g.stride, Data: g.vectors[j:]}
	if g.im[j] == 0 {
		blas64.Scal(1/blas64.Nrm2(re), re)
		return
	}
	im := blas64.Vector{N: g.n, Inc: g.stride, Data: g.vectors[j+1:]}
	length, largest, at := math.Hypot(blas64.Nrm2(re), blas64.Nrm2(im)), 0.0, 0
	for i := 0; i < len(g.vectors); i += g.stride {
		if size := math.Hypot(re.Data[i], im.Data[i]); size > largest {
			largest, at = size, i
		}
	}
	blas64.Rot(re, im, re.Data[at]/largest/length, im.Data[at]/largest/length)
	im.Data[at] = 0
}

// solve overwrites the matrix. If it fails, the values and vectors are zeros.
func (g *general) solve() bool {
	largest := largestOf(g.matrix)
	g.unit = unitFor(largest)
	scale(g.matrix, 1/g.unit)
	if !(largest <= math.MaxFloat64) || !succeeds(g.geev) {
		g.unit = 1
		clear(g.re)
		clear(g.im)
		clear(g.vectors)
		return false
	}
	return true
}

// valuePairs returns the complex values. They last until the next call of this or of vectorPairs.
func (g *general) valuePairs() []float64 {
	for j := range g.n {
		g.pairs[2*j], g.pairs[2*j+1] = g.re[j]*g.unit, g.im[j]*g.unit
	}
	return g.pairs
}

// vectorPairs returns a row of the complex vectors. For conjugate values j and j+1, geev leaves
// the real part of vector j in column j and its imaginary part in column j+1. Vector j+1 is its conjugate.
func (g *general) vectorPairs(row int) []float64 {
	packed := g.vectors[row*g.stride:]
	for j, im := range g.im {
		switch pair := g.pairs[2*j:]; {
		case im > 0:
			pair[0], pair[1] = packed[j], packed[j+1]
		case im < 0:
			pair[0], pair[1] = packed[j-1], -packed[j]
		default:
			pair[0], pair[1] = packed[j], 0
		}
	}
	return g.pairs
}
