package linalg_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// This file has matrices in plain Go, to draw inputs and to judge results. One type serves all four dtypes.

// inexactTypes lists the types that linalg computes in, the real ones first.
var inexactTypes = []weft.DType{weft.Float32, weft.Float64, weft.Complex64, weft.Complex128}

// epsilon returns the spacing of a type's numbers at 1.
func epsilon(t weft.DType) float64 {
	if t == weft.Float32 || t == weft.Complex64 {
		return 0x1p-23
	}
	return 0x1p-52
}

// matrix is row-major.
type matrix struct {
	rows, cols int
	data       []complex128
}

// matrixOf returns the matrix whose elements f gives.
func matrixOf(rows, cols int, f func(i, j int) complex128) matrix {
	m := matrix{rows, cols, make([]complex128, rows*cols)}
	for at := range m.data {
		m.data[at] = f(at/cols, at%cols)
	}
	return m
}

// diagonalOf returns the matrix that has f on its diagonal, and zeros elsewhere.
func diagonalOf(rows, cols int, f func(i int) complex128) matrix {
	m := matrix{rows, cols, make([]complex128, rows*cols)}
	for i := range min(rows, cols) {
		m.data[i*cols+i] = f(i)
	}
	return m
}

func identity(n int) matrix { return diagonalOf(n, n, func(int) complex128 { return 1 }) }

func (m matrix) at(i, j int) complex128 { return m.data[i*m.cols+j] }

func (m matrix) adjoint() matrix {
	return matrixOf(m.cols, m.rows, func(i, j int) complex128 { return cmplx.Conj(m.at(j, i)) })
}

func (m matrix) minus(o matrix) matrix {
	return matrixOf(m.rows, m.cols, func(i, j int) complex128 { return m.at(i, j) - o.at(i, j) })
}

func (m matrix) times(o matrix) matrix {
	product := matrix{m.rows, o.cols, make([]complex128, m.rows*o.cols)}
	for i := range m.rows {
		row := product.data[i*o.cols:][:o.cols]
		for k := range m.cols {
			factor := m.at(i, k)
			for j, v := range o.data[k*o.cols:][:o.cols] {
				row[j] += factor * v
			}
		}
	}
	return product
}

// norm1 returns the greatest sum of the magnitudes in a column, which is the norm of LAPACK's tests. A NaN gives NaN.
func (m matrix) norm1() (norm float64) {
	for j := range m.cols {
		sum := 0.0
		for i := range m.rows {
			sum += cmplx.Abs(m.at(i, j))
		}
		norm = max(norm, sum)
	}
	return norm
}

// gaussian draws a matrix with standard normal elements, which are complex if the type is.
func gaussian(r *rand.Rand, t weft.DType, rows, cols int) matrix {
	return matrixOf(rows, cols, func(int, int) complex128 {
		if t.IsComplex() {
			return complex(r.NormFloat64(), r.NormFloat64())
		}
		return complex(r.NormFloat64(), 0)
	})
}

// unitary draws an orthogonal or unitary matrix, as a product of a few dense reflections.
func unitary(r *rand.Rand, t weft.DType, n int) matrix {
	q := identity(n)
	for range min(n, 8) {
		v := gaussian(r, t, n, 1)
		scale, w := 2/v.adjoint().times(v).data[0], v.adjoint().times(q)
		q = matrixOf(n, n, func(i, j int) complex128 { return q.at(i, j) - scale*v.data[i]*w.data[j] })
	}
	return q
}

// withSingularValues draws a matrix that has the given singular values, and zeros for any others.
func withSingularValues(r *rand.Rand, t weft.DType, rows, cols int, values []float64) matrix {
	u, v := unitary(r, t, rows), unitary(r, t, cols)
	scaled := matrixOf(rows, len(values), func(i, j int) complex128 { return u.at(i, j) * complex(values[j], 0) })
	return scaled.times(matrixOf(len(values), cols, v.at))
}

// withEigenvalues draws a symmetric or Hermitian matrix that has the given eigenvalues.
func withEigenvalues(r *rand.Rand, t weft.DType, values []float64) matrix {
	n := len(values)
	q := unitary(r, t, n)
	m := matrixOf(n, n, func(i, j int) complex128 { return q.at(i, j) * complex(values[j], 0) }).times(q.adjoint())
	return matrixOf(n, n, func(i, j int) complex128 { return (m.at(i, j) + cmplx.Conj(m.at(j, i))) / 2 })
}

// graded returns n values that fall geometrically from 1 to 1/condition.
func graded(n int, condition float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Pow(condition, -float64(i)/float64(max(n-1, 1)))
	}
	return values
}

// upload returns matrices of one shape as an array with one batch axis, rounded to a type.
func upload(rt *weft.Runtime, t weft.DType, stack ...matrix) *weft.Array {
	var values []complex128
	for _, m := range stack {
		values = append(values, m.data...)
	}
	return arrayOf(rt, t, values, len(stack), stack[0].rows, stack[0].cols)
}

// arrayOf returns an array of some values, rounded to a type.
func arrayOf(rt *weft.Runtime, t weft.DType, values []complex128, shape ...int) *weft.Array {
	return weft.FromRaw(rt, t, shape, func(data []byte) error {
		data = data[:0]
		for _, v := range values {
			data = dtype.FromParts(dtype.Float(real(v)), dtype.Float(imag(v))).To(t).Append(data)
		}
		return nil
	})
}

// uploadOne is upload for a matrix with no batch.
func uploadOne(rt *weft.Runtime, t weft.DType, m matrix) *weft.Array {
	return upload(rt, t, m).Squeeze(0)
}

// elementsOf returns the elements of an array of any type.
func elementsOf(t *testing.T, x *weft.Array) []complex128 {
	t.Helper()
	raw := wefttest.RawBytes(t, x)
	values := make([]complex128, x.Size())
	for i := range values {
		values[i] = dtype.Read(x.DType(), raw[i*x.DType().Size():]).To(dtype.Complex128).Complex()
	}
	return values
}

// download returns the matrices of x, in the row-major order of its batch.
func download(t *testing.T, x *weft.Array) []matrix {
	t.Helper()
	values, shape := elementsOf(t, x), x.Shape()
	rows, cols := x.Dim(-2), x.Dim(-1)
	stack := make([]matrix, layout.Shape(shape[:len(shape)-2]).Size())
	for i := range stack {
		stack[i] = matrix{rows, cols, values[i*rows*cols:][:rows*cols]}
	}
	return stack
}

// lapackThreshold is the most that LAPACK's own tests allow for a residual, in units of its expected size.
const lapackThreshold = 30

// expectResidual checks that a residual is within LAPACK's threshold of its expected size, such as n·‖A‖·ε.
func expectResidual(t *testing.T, what string, residual, expected float64) {
	t.Helper()
	if !(residual <= lapackThreshold*expected) {
		t.Errorf("%s is %.3g, which is %.3g times its expected size", what, residual, residual/expected)
	}
}

// expectAgree checks that two arrays have one shape, and differ by at most a fraction of want's largest element.
func expectAgree(t *testing.T, what string, got, want *weft.Array, tolerance float64) {
	t.Helper()
	wefttest.ExpectShape(t, got, want.Shape()...)
	values, wanted, largest := elementsOf(t, got), elementsOf(t, want), 0.0
	for _, v := range wanted {
		if !cmplx.IsInf(v) {
			largest = max(largest, cmplx.Abs(v))
		}
	}
	for i, v := range values {
		if v != wanted[i] && !(cmplx.Abs(v-wanted[i]) <= tolerance*largest) {
			t.Errorf("%s: element %d is %v, want %v", what, i, v, wanted[i])
			return
		}
	}
}
