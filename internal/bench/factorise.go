package bench

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
)

// This file has the factorisations. Their signs are free, and a solution is only as accurate as its
// matrix is well-conditioned. So all but Cholesky's are judged by residuals, as LAPACK's own tests do.

func qr(in ...*weft.Array) []*weft.Array {
	q, r := linalg.QR(in[0])
	return []*weft.Array{q, r}
}

func eigh(in ...*weft.Array) []*weft.Array {
	values, vectors := linalg.Eigh(in[0])
	return []*weft.Array{values, vectors}
}

func svd(in ...*weft.Array) []*weft.Array {
	u, s, vh := linalg.SVD(in[0])
	return []*weft.Array{u, s, vh}
}

// plainSolve takes systems with one right-hand side each. Its residual is the greatest ‖Ax - b‖ / (‖A‖‖x‖ + ‖b‖) among them.
func plainSolve(in []tensor) expected {
	n := in[0].shape[len(in[0].shape)-1]
	return expected{shape: in[1].shape, residual: func(got []float64) (worst float64) {
		for i := range len(got) / n {
			a, b, x := in[0].data[i*n*n:][:n*n], in[1].data[i*n:][:n], got[i*n:][:n]
			worst = max(worst, distance(timesTransposed(a, x, n), b)/(length(a)*length(x)+length(b)))
		}
		return worst
	}}
}

func plainCholesky(in []tensor) expected {
	a, n := in[0].data, in[0].shape[0]
	l := make([]float64, n*n)
	for i := range n {
		for j := range i {
			l[i*n+j] = (a[i*n+j] - inner(l[i*n:][:j], l[j*n:])) / l[j*n+j]
		}
		l[i*n+i] = math.Sqrt(a[i*n+i] - inner(l[i*n:][:i], l[i*n:]))
	}
	return expected{shape: in[0].shape, at: func(i int) float64 { return l[i] }}
}

// The results for a square matrix of order n come as one vector.

func plainQR(in []tensor) expected {
	a, n := in[0].data, in[0].shape[0]
	return expected{shape: []int{2 * n * n}, residual: func(got []float64) float64 {
		q, r := got[:n*n], got[n*n:]
		for i := range n {
			if length(r[i*n:][:i]) != 0 {
				return math.Inf(1)
			}
		}
		return max(distance(timesTransposed(q, transposed(r, n), n), a)/length(a), unorthogonality(q, n))
	}}
}

func plainEigh(in []tensor) expected {
	a, n := in[0].data, in[0].shape[0]
	return expected{shape: []int{n + n*n}, residual: func(got []float64) float64 {
		w, v := got[:n], got[n:]
		if !slices.IsSorted(w) {
			return math.Inf(1)
		}
		return max(distance(timesTransposed(scaleColumns(v, w), v, n), a)/length(a), unorthogonality(v, n))
	}}
}

func plainSVD(in []tensor) expected {
	a, n := in[0].data, in[0].shape[0]
	return expected{shape: []int{n + 2*n*n}, residual: func(got []float64) float64 {
		u, s, v := got[:n*n], got[n*n:][:n], transposed(got[n*n+n:], n)
		ascending := slices.Clone(s)
		if slices.Reverse(ascending); !slices.IsSorted(ascending) || ascending[0] < 0 {
			return math.Inf(1)
		}
		return max(distance(timesTransposed(scaleColumns(u, s), v, n), a)/length(a), unorthogonality(u, n), unorthogonality(v, n))
	}}
}

// The matrices below are row-major, with n columns. Norms are Frobenius's.

// unorthogonality returns ‖QQᵀ - I‖ / ‖I‖.
func unorthogonality(q []float64, n int) float64 {
	product := timesTransposed(q, q, n)
	for i := range n {
		product[i*n+i]--
	}
	return length(product) / math.Sqrt(float64(n))
}

// timesTransposed returns ABᵀ.
func timesTransposed(a, b []float64, n int) (product []float64) {
	for x := range slices.Chunk(a, n) {
		for y := range slices.Chunk(b, n) {
			product = append(product, inner(x, y))
		}
	}
	return product
}

func transposed(square []float64, n int) []float64 {
	return tensor{[]int{n, n}, square}.transposed().data
}

func scaleColumns(a, scales []float64) []float64 {
	scaled := make([]float64, len(a))
	for i, x := range a {
		scaled[i] = x * scales[i%len(scales)]
	}
	return scaled
}

// inner returns the dot product of x with as much of y.
func inner(x, y []float64) (sum float64) {
	for i, v := range y[:len(x)] {
		sum += x[i] * v
	}
	return sum
}

func length(x []float64) float64 { return math.Sqrt(inner(x, x)) }

func distance(x, y []float64) float64 {
	difference := slices.Clone(x)
	for i, v := range y {
		difference[i] -= v
	}
	return length(difference)
}
