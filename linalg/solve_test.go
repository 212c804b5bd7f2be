package linalg_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/linalg"
)

// These tests hold residuals to the bounds of LAPACK's own test suite, on its kinds of matrix.

// problemSize is a batch of n × n matrices, each with some right-hand sides.
type problemSize struct{ batch, n, sides int }

// eachProblemSize runs a test for types and sizes that between them reach every algorithm: the lanes with and without tiles,
// and the blocked ones. The plain form gives each size one type, and the long form all four. -short is for slow compilers.
func eachProblemSize(t *testing.T, test func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, size problemSize)) {
	sizes := []problemSize{{9, 3, 2}, {8, 2, 1}, {8, 70, 3}, {8, 1, 1}, {300, 4, 1}, {67, 9, 2}, {8, 17, 20}, {45, 6, 7}}
	if testing.Short() {
		sizes = sizes[:2]
	} else if testenv.IsLong() {
		r := rand.New(rand.NewPCG(1, 2))
		for _, n := range []int{5, 7, 8, 12, 16, 24, 31, 32, 33, 48, 49, 64, 65, 100, 150} {
			sizes = append(sizes, problemSize{8 + r.IntN(2000/n), n, 1 + r.IntN(n)}, problemSize{1, n, 1 + r.IntN(3*n)})
		}
		// These lie on both sides of the limits for the lanes, and the last goes in chunks.
		sizes = append(sizes, []problemSize{{8, 25, 1}, {8, 48, 1}, {8, 49, 1}, {8, 4, 128}, {8, 4, 129}, {8, 1, 600}, {2, 257, 1}, {211, 52, 2}}...)
	}
	rt := torchtest.Open(t)
	for i, size := range sizes {
		for j := range testenv.Scale(1, len(inexactTypes)) {
			typ := inexactTypes[(i+j+len(t.Name()))%len(inexactTypes)]
			t.Run(fmt.Sprint(typ, size), func(t *testing.T) { test(t, rt, rand.New(rand.NewPCG(uint64(i), uint64(j))), typ, size) })
		}
	}
}

func pick[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

// extremeScale is so large that the product of two such numbers overflows.
func extremeScale(t weft.DType) float64 {
	return pick(epsilon(t) > 1e-10, 0x1p80, 0x1p600)
}

func (m matrix) scaled(f func(i, j int) float64) matrix {
	return matrixOf(m.rows, m.cols, func(i, j int) complex128 { return m.at(i, j) * complex(f(i, j), 0) })
}

// drawStack returns an array of matrices, and those as they were rounded to its type.
func drawStack(t *testing.T, rt *weft.Runtime, typ weft.DType, batch int, draw func(i int) matrix) (*weft.Array, []matrix) {
	t.Helper()
	stack := make([]matrix, batch)
	for i := range stack {
		stack[i] = draw(i)
	}
	x := upload(rt, typ, stack...)
	return x, download(t, x)
}

// hardSquare draws one of eight kinds of regular matrix.
func hardSquare(r *rand.Rand, t weft.DType, n, kind int) matrix {
	m := gaussian(r, t, n, n)
	switch kind % 8 {
	case 0:
		return withSingularValues(r, t, n, n, graded(n, 0.01/epsilon(t)))
	case 1:
		return withSingularValues(r, t, n, n, graded(n, 1/math.Sqrt(epsilon(t))))
	case 2:
		return m.scaled(func(int, int) float64 { return extremeScale(t) })
	case 3:
		return m.scaled(func(int, int) float64 { return 1 / extremeScale(t) })
	case 4: // rows and columns on very different scales
		rows, columns := graded(n, 1e8), graded(n, 1e-6)
		return m.scaled(func(i, j int) float64 { return rows[i] * columns[j] })
	case 5: // one element in each row and column, so that every pivot must be searched for
		order := r.Perm(n)
		return m.scaled(func(i, j int) float64 { return pick(order[i] == j, 1.0, 0) })
	case 6: // a tiny diagonal, which ruins elimination without pivoting
		return m.scaled(func(i, j int) float64 { return pick(i == j, epsilon(t), 1) })
	}
	return m
}

// expectSolves checks ‖b - a·x‖ ≤ c·ε·‖a‖·‖x‖ for each column of each system.
func expectSolves(t *testing.T, what string, a, b []matrix, solution *weft.Array) {
	t.Helper()
	for i, x := range download(t, solution) {
		residual, norm := b[i].minus(a[i].times(x)), a[i].norm1()
		for j := range x.cols {
			column := func(m matrix) float64 {
				return matrixOf(m.rows, 1, func(i, _ int) complex128 { return m.at(i, j) }).norm1()
			}
			expectResidual(t, fmt.Sprintf("%s: the residual of system %d, column %d", what, i, j), column(residual), norm*column(x)*epsilon(solution.DType()))
		}
	}
}

func TestSolveResiduals(t *testing.T) {
	eachProblemSize(t, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, size problemSize) {
		a, as := drawStack(t, rt, typ, size.batch, func(i int) matrix { return hardSquare(r, typ, size.n, i) })
		b, bs := drawStack(t, rt, typ, size.batch, func(int) matrix { return gaussian(r, typ, size.n, size.sides) })
		expectSolves(t, "alone", as, bs, linalg.Solve(a, b))

		// A gradient keeps the factors, and solves with them and with their adjoint.
		out, err := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array {
			x, slopes := weft.ValueAndGrad(func(b ...*weft.Array) []*weft.Array {
				x := linalg.Solve(in[0], b[0])
				return []*weft.Array{x.Mul(in[1]).Sum().Real(), x}
			}, weft.GradConfig{})(in[1])
			return []*weft.Array{x[1], slopes[0]}
		}).Call(t.Context(), a, b)
		if err != nil {
			t.Fatal(err)
		}
		expectSolves(t, "with factors", as, bs, out[0])
		for i := range as {
			as[i], bs[i] = as[i].adjoint(), matrixOf(size.n, size.sides, func(j, k int) complex128 { return cmplx.Conj(bs[i].at(j, k)) })
		}
		expectSolves(t, "with the adjoint", as, bs, out[1])
	})
}

func TestInvResiduals(t *testing.T) {
	eachProblemSize(t, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, size problemSize) {
		a, as := drawStack(t, rt, typ, size.batch, func(i int) matrix { return hardSquare(r, typ, size.n, i) })
		for i, inverse := range download(t, linalg.Inv(a)) {
			residual := identity(size.n).minus(as[i].times(inverse)).norm1()
			expectResidual(t, fmt.Sprint("‖I - A·A⁻¹‖ of matrix ", i), residual, float64(size.n)*as[i].norm1()*inverse.norm1()*epsilon(typ))
		}
	})
}

func TestSolveTriangularResiduals(t *testing.T) {
	options := 0
	eachProblemSize(t, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, size problemSize) {
		options += 7 // which takes every value modulo 16
		c := linalg.TriangularConfig{Lower: options&1 != 0, UnitDiagonal: options&2 != 0, Transpose: options&4 != 0, Conjugate: options&8 != 0}
		isRead := func(i, j int) bool { return i == j && !c.UnitDiagonal || i != j && (j < i) == c.Lower }
		a, as := drawStack(t, rt, typ, size.batch, func(int) matrix {
			m, rows := gaussian(r, typ, size.n, size.n), graded(size.n, 1/epsilon(typ))
			return matrixOf(size.n, size.n, func(i, j int) complex128 {
				if !isRead(i, j) {
					return cmplx.NaN()
				} else if i == j { // away from 0, or the solution of a random triangle would overflow
					return (m.at(i, j) + 4*m.at(i, j)/complex(cmplx.Abs(m.at(i, j)), 0)) * complex(rows[i], 0)
				}
				return m.at(i, j) * complex(rows[i], 0)
			})
		})
		for k, m := range as {
			as[k] = matrixOf(size.n, size.n, func(i, j int) complex128 {
				if c.Transpose {
					i, j = j, i
				}
				if !isRead(i, j) {
					return pick(i == j, 1+0i, 0)
				} else if c.Conjugate {
					return cmplx.Conj(m.at(i, j))
				}
				return m.at(i, j)
			})
		}
		b, bs := drawStack(t, rt, typ, size.batch, func(int) matrix { return gaussian(r, typ, size.n, size.sides) })
		expectSolves(t, fmt.Sprintf("%+v", c), as, bs, linalg.SolveTriangular(a, b, c))
	})
}

func TestCholeskyResiduals(t *testing.T) {
	eachProblemSize(t, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, size problemSize) {
		n, upper := size.n, size.n%2 == 0
		_, as := drawStack(t, rt, typ, size.batch, func(i int) matrix {
			m, rows := withEigenvalues(r, typ, graded(n, []float64{2, 1e3, 0.02 / epsilon(typ)}[i%3])), graded(n, 1e6)
			scale := []float64{1, extremeScale(typ), 1 / extremeScale(typ), 0}[i%4]
			return m.scaled(func(i, j int) float64 { return pick(scale == 0, rows[i]*rows[j], scale) })
		})
		a, _ := drawStack(t, rt, typ, size.batch, func(k int) matrix { // with NaN in the triangle that is not read
			return as[k].scaled(func(i, j int) float64 { return pick(i != j && (j < i) == upper, math.NaN(), 1) })
		})
		for k, l := range download(t, linalg.Cholesky(a, linalg.CholeskyConfig{Upper: upper})) {
			if upper {
				l = l.adjoint()
			}
			for i := range n {
				if d := l.at(i, i); !(real(d) > 0) || imag(d) != 0 || i > 0 && l.at(r.IntN(i), i) != 0 {
					t.Fatalf("column %d of factor %d does not start with a positive number on the diagonal", i, k)
				}
			}
			expectResidual(t, fmt.Sprint("‖A - L·Lᴴ‖ of matrix ", k), as[k].minus(l.times(l.adjoint())).norm1(), float64(n)*as[k].norm1()*epsilon(typ))
		}
	})
}

// Each matrix is a permuted product of two triangles, whose determinant is known. Every third one then gets a column of zeros.
func TestDeterminantsOfKnownMatrices(t *testing.T) {
	eachProblemSize(t, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, size problemSize) {
		n, want := size.n, make([]complex128, size.batch)
		a, _ := drawStack(t, rt, typ, size.batch, func(k int) matrix {
			m := gaussian(r, typ, n, n).scaled(func(int, int) float64 { return 0.5 / float64(n) })
			want[k] = 1
			l := matrixOf(n, n, func(i, j int) complex128 { return pick(j < i, m.at(i, j), 0) + pick(i == j, 1+0i, 0) })
			u := matrixOf(n, n, func(i, j int) complex128 {
				if i == j {
					pivot := m.at(i, i) * complex((0.5+r.Float64())/cmplx.Abs(m.at(i, i)), 0)
					want[k] *= pivot
					return pivot
				}
				return pick(j > i, m.at(i, j), 0)
			})
			m = l.times(u)
			for i := range n {
				if j := r.IntN(i + 1); j != i {
					for c := range n {
						m.data[i*n+c], m.data[j*n+c] = m.at(j, c), m.at(i, c)
					}
					want[k] = -want[k]
				}
			}
			if zero := r.IntN(n); k%3 == 2 {
				want[k] = 0
				return m.scaled(func(_, j int) float64 { return pick(j == zero, 0, 1.0) })
			}
			return m
		})
		sign, log := linalg.SLogDet(a)
		dets, signs, logs := elementsOf(t, linalg.Det(a)), elementsOf(t, sign), elementsOf(t, log)
		for k, w := range want {
			expected := float64(n) * epsilon(typ) * cmplx.Abs(w)
			expectResidual(t, fmt.Sprint("the error of determinant ", k), cmplx.Abs(dets[k]-w), expected)
			expectResidual(t, fmt.Sprint("the error of slogdet ", k), cmplx.Abs(signs[k]*complex(math.Exp(real(logs[k])), 0)-w), expected)
			if w == 0 && (signs[k] != 0 || !math.IsInf(real(logs[k]), -1)) {
				t.Errorf("the slogdet of singular matrix %d is %v and %v", k, signs[k], logs[k])
			}
		}
	})
}
