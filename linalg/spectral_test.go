package linalg_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// These tests hold Eigh, Eig, SVD and what is built on them to the bounds of LAPACK's own tests.

// openCPU returns a runtime on the only kind of device that has the iterations.
func openCPU(t *testing.T, opts ...weft.Option) *weft.Runtime {
	return testrt.Open(t, append(opts, weft.WithDefaultDevice("cpu:0"))...)
}

func (m matrix) multiple(by float64) matrix {
	return matrixOf(m.rows, m.cols, func(i, j int) complex128 { return complex(real(m.at(i, j))*by, imag(m.at(i, j))*by) })
}

// specimen is a matrix that is hard in some way. It is multiplied by a power of two, its scale, before it is uploaded.
type specimen struct {
	name  string
	scale float64
	matrix
}

// specimens draws one matrix of each kind. Those that are Hermitian have eigenvalues of both signs.
func specimens(r *rand.Rand, t weft.DType, m, n int, hermitian bool) []specimen {
	k, eps := min(m, n), epsilon(t)
	withValues := func(value func(i int) float64) matrix {
		values := make([]float64, k)
		for i := range values {
			values[i] = value(i) * pick(hermitian && i%3 == 1, -1.0, 1.0)
		}
		if hermitian {
			return withEigenvalues(r, t, values)
		}
		return withSingularValues(r, t, m, n, values)
	}
	withElements := func(weight func(i, j int) float64) matrix {
		g := gaussian(r, t, m, n)
		g = matrixOf(m, n, func(i, j int) complex128 { return g.at(i, j) * complex(weight(i, j), 0) })
		if hermitian {
			return g.minus(g.adjoint().multiple(-1))
		}
		return g
	}
	falling, steep := graded(k, 1/eps), graded(m+n, 1/(eps*eps*eps))
	benign := withValues(func(int) float64 { return 0.5 + r.Float64()/2 })
	largest, leastNormal := pick(eps > 1e-10, 0x1p127, 0x1p1023), pick(eps > 1e-10, 0x1p-126, 0x1p-1022)
	return []specimen{
		{"gaussian", 1, withElements(func(_, _ int) float64 { return 1 })},
		{"ill-conditioned", 1, withValues(func(i int) float64 { return falling[i] })},
		{"half rank", 1, withValues(func(i int) float64 { return float64(max(k/2-i, 0)) })},
		{"repeated", 1, withValues(func(i int) float64 { return float64(1 + i%2) })},
		{"clustered", 1, withValues(func(i int) float64 { return 1 + float64(i)*eps })},
		{"graded down", 1, withElements(func(i, j int) float64 { return steep[i+j] })},
		{"graded up", 1, withElements(func(i, j int) float64 { return steep[m+n-2-i-j] })},
		{"scattered", 1, withElements(func(_, _ int) float64 { return math.Pow(leastNormal, 1.1*r.Float64()) })},
		{"sparse", 1, withElements(func(_, _ int) float64 { return pick(r.IntN(k+1) == 0, 1.0, 0) })},
		{"diagonal", 1, withElements(func(i, j int) float64 { return pick(i == j, 1.0, 0) })},
		{"shift", 1, matrixOf(m, n, func(i, j int) complex128 { return pick[complex128](j == i+1 || hermitian && i == j+1, 1, 0) })},
		{"ones", 1, matrixOf(m, n, func(_, _ int) complex128 { return 1 })},
		{"hilbert", 1, matrixOf(m, n, func(i, j int) complex128 { return complex(1/float64(i+j+1), 0) })},
		{"zero", 1, matrixOf(m, n, func(_, _ int) complex128 { return 0 })},
		{"huge", largest, benign},
		{"tiny", leastNormal, benign},
		{"subnormal", leastNormal / 1024, benign},
	}
}

// uploadSpecimens returns them as one batch, and rounds each to what the device has.
func uploadSpecimens(t *testing.T, rt *weft.Runtime, typ weft.DType, all []specimen) *weft.Array {
	stack := make([]matrix, len(all))
	for i, s := range all {
		stack[i] = s.multiple(s.scale)
	}
	a := upload(rt, typ, stack...)
	for i, rounded := range download(t, a) {
		all[i].matrix = all[i].unscaled(rounded)
	}
	return a
}

// unscaled divides by the scale in two steps, since its reciprocal may overflow.
func (s specimen) unscaled(m matrix) matrix {
	half := math.Ldexp(1, -math.Ilogb(s.scale)/2)
	return m.multiple(half).multiple(1 / (s.scale * half))
}

// roundoff returns the expected size of a residual: max(m, n)·ε·‖A‖, or the spacing of subnormal numbers if that is more.
func (s specimen) roundoff(typ weft.DType) float64 {
	leastNormal := pick(epsilon(typ) > 1e-10, 0x1p-126, 0x1p-1022)
	return float64(max(s.rows, s.cols)) * max(s.norm1(), leastNormal/s.scale) * epsilon(typ)
}

// valuesOf returns the values of each specimen as a diagonal matrix, without its scale.
func valuesOf(t *testing.T, values *weft.Array, all []specimen) []matrix {
	elements, k, diagonals := elementsOf(t, values), values.Dim(-1), make([]matrix, len(all))
	for i, s := range all {
		diagonals[i] = s.unscaled(diagonalOf(k, k, func(j int) complex128 { return elements[i*k+j] }))
	}
	return diagonals
}

func expectOrthonormalColumns(t *testing.T, what string, q matrix, typ weft.DType) {
	t.Helper()
	expectResidual(t, what+": the loss of orthogonality", q.adjoint().times(q).minus(identity(q.cols)).norm1(), float64(q.rows)*epsilon(typ))
}

func realDiagonal(m matrix) (values []float64) {
	for i := range m.rows {
		values = append(values, real(m.at(i, i)))
	}
	return values
}

// eachShape runs a test on a few shapes, each in one of the types. A long run adds more shapes, and takes each in all the types.
func eachShape(t *testing.T, types []weft.DType, few, more [][2]int, test func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, m, n int)) {
	rt := openCPU(t)
	for i, shape := range slices.Concat(few[:pick(testing.Short(), 2, len(few))], more[:testenv.Scale(0, len(more))]) {
		for j := range testenv.Scale(1, len(types)) {
			typ := types[(i+j)%len(types)]
			t.Run(fmt.Sprint(typ, " ", shape[0], "x", shape[1]), func(t *testing.T) {
				test(t, rt, rand.New(rand.NewPCG(uint64(i), uint64(j))), typ, shape[0], shape[1])
			})
		}
	}
}

func squares(orders ...int) (shapes [][2]int) {
	for _, n := range orders {
		shapes = append(shapes, [2]int{n, n})
	}
	return shapes
}

func TestEighResiduals(t *testing.T) {
	eachShape(t, inexactTypes, squares(3, 2, 7, 26, 67, 1), squares(4, 16, 24, 25, 33, 64, 65, 66, 129, 200), func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, _, n int) {
		all := specimens(r, typ, n, n, true)
		a := uploadSpecimens(t, rt, typ, all)
		values, vectors := linalg.Eigh(a)
		w, alone := valuesOf(t, values, all), valuesOf(t, linalg.EigvalsH(a), all)
		for i, v := range download(t, vectors) {
			s := all[i]
			expectResidual(t, s.name+": A - V·W·Vᴴ", v.times(w[i]).times(v.adjoint()).minus(s.matrix).norm1(), s.roundoff(typ))
			expectResidual(t, s.name+": the change in values without vectors", alone[i].minus(w[i]).norm1(), s.roundoff(typ))
			if expectOrthonormalColumns(t, s.name, v, typ); !slices.IsSorted(realDiagonal(w[i])) || !slices.IsSorted(realDiagonal(alone[i])) {
				t.Errorf("%s: the values do not ascend", s.name)
			}
		}
	})
}

func TestSVDResiduals(t *testing.T) {
	few := [][2]int{{3, 3}, {2, 5}, {9, 4}, {26, 27}, {70, 33}, {1, 1}, {1, 4}}
	more := [][2]int{{2, 2}, {6, 1}, {16, 16}, {25, 25}, {32, 64}, {65, 65}, {66, 90}, {130, 129}, {300, 3}, {40, 260}}
	eachShape(t, inexactTypes, few, more, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, m, n int) {
		all, k := specimens(r, typ, m, n, false), min(m, n)
		a := uploadSpecimens(t, rt, typ, all)
		alone := valuesOf(t, linalg.SVDVals(a), all)
		for _, reduced := range []bool{false, true}[:pick(m == n, 1, 2)] {
			left, values, right := linalg.SVD(a, linalg.SVDConfig{Reduced: reduced})
			wefttest.ExpectShape(t, left, len(all), m, pick(reduced, k, m))
			wefttest.ExpectShape(t, right, len(all), pick(reduced, k, n), n)
			u, w, vh := download(t, left), valuesOf(t, values, all), download(t, right)
			for i, s := range all {
				product := matrixOf(m, k, u[i].at).times(w[i]).times(matrixOf(k, n, vh[i].at))
				expectResidual(t, s.name+": A - U·S·Vᴴ", product.minus(s.matrix).norm1(), s.roundoff(typ))
				expectResidual(t, s.name+": the change in values without vectors", alone[i].minus(w[i]).norm1(), s.roundoff(typ))
				expectOrthonormalColumns(t, s.name+", U", u[i], typ)
				expectOrthonormalColumns(t, s.name+", V", vh[i].adjoint(), typ)
				ordered := append(realDiagonal(w[i]), 0)
				if slices.Reverse(ordered); !slices.IsSorted(ordered) {
					t.Errorf("%s: the values do not descend to 0", s.name)
				}
			}
		}
	})
}

func TestEigResiduals(t *testing.T) {
	eachShape(t, inexactTypes[:2], squares(3, 2, 1, 30), squares(5, 16, 80, 160), func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, _, n int) {
		all := append(specimens(r, typ, n, n, false), specimen{"cycle", 1, matrixOf(n, n, func(i, j int) complex128 { return pick[complex128](j == (i+1)%n, 1, 0) })})
		a := uploadSpecimens(t, rt, typ, all)
		values, vectors := linalg.Eig(a)
		w, alone := valuesOf(t, values, all), valuesOf(t, linalg.Eigvals(a), all)
		for i, v := range download(t, vectors) {
			s, lengths, trace := all[i], v.adjoint().times(v), 0i
			if s.name != "scattered" { // geev's bound is for the balanced matrix, which is then nothing like this one; NumPy's residual is as large
				expectResidual(t, s.name+": A·V - V·W", s.times(v).minus(v.times(w[i])).norm1(), s.roundoff(typ))
			}
			for j := range n {
				expectResidual(t, s.name+": the error in a length", cmplx.Abs(lengths.at(j, j)-1), float64(n)*epsilon(typ))
				trace += alone[i].at(j, j) - s.at(j, j)
			}
			expectResidual(t, s.name+": the error in the sum of the values", cmplx.Abs(trace), s.roundoff(typ))
		}
	})
}

// gonum's blocked reflectors get these vectors wrong in the ninth digit. With zeros around the ones, they do so even in Dgeev's least workspace.
func TestEigOfOnes(t *testing.T) {
	const n = 160
	for _, zeros := range []int{0, 3 * n} {
		a := openCPU(t).Ones(weft.Float64, n, n).Pad(weft.PadConfig{Widths: [][2]int{{0, zeros}, {0, zeros}}})
		values, vectors := linalg.Eig(a)
		residual := download(t, a.MatMul(vectors.Real()).Sub(vectors.Mul(values).Real()))[0]
		expectResidual(t, "A·V - V·W", residual.norm1(), n*n*epsilon(weft.Float64))
	}
}

// Each matrix has some singular values from 1 down to 1/condition, and others that are 0.
func TestLeastSquaresAtEveryRank(t *testing.T) {
	few, more := [][2]int{{6, 3}, {3, 6}, {4, 4}, {9, 5}}, [][2]int{{1, 3}, {30, 30}, {100, 40}, {40, 100}}
	eachShape(t, inexactTypes, few, more, func(t *testing.T, rt *weft.Runtime, r *rand.Rand, typ weft.DType, m, n int) {
		k, condition := min(m, n), math.Pow(epsilon(typ), -0.4)
		var stack, sides []matrix
		var ranks []int64
		for _, rank := range []int{0, 1, k / 2, k - 1, k} {
			stack, ranks = append(stack, withSingularValues(r, typ, m, n, graded(rank, condition))), append(ranks, int64(rank))
			sides = append(sides, gaussian(r, typ, m, 2))
		}
		a, b := upload(rt, typ, stack...), upload(rt, typ, sides...)
		wefttest.Expect(t, linalg.MatrixRank(a), ranks...)
		roundoff := float64(max(m, n)) * epsilon(typ)
		solutions, _, rank, _ := linalg.Lstsq(a, b, linalg.LstsqConfig{RCond: roundoff})
		wefttest.Expect(t, rank.AsType(weft.Int64), ranks...)

		xs := download(t, solutions)
		for i, p := range download(t, linalg.Pinv(a)) {
			a, b, x, what := stack[i], sides[i], xs[i], fmt.Sprintf("at rank %d, ", ranks[i])
			ap, pa, bound := a.times(p), p.times(a), roundoff*a.norm1()*p.norm1()
			expectResidual(t, what+"A·P·A - A", ap.times(a).minus(a).norm1(), bound*a.norm1())
			expectResidual(t, what+"P·A·P - P", pa.times(p).minus(p).norm1(), bound*p.norm1())
			expectResidual(t, what+"A·P - (A·P)ᴴ", ap.minus(ap.adjoint()).norm1(), bound)
			expectResidual(t, what+"P·A - (P·A)ᴴ", pa.minus(pa.adjoint()).norm1(), bound)

			// The residual is orthogonal to the columns of A, and x is in the span of its rows.
			expectResidual(t, what+"Aᴴ·(A·x - b)", a.adjoint().times(a.times(x).minus(b)).norm1(), roundoff*a.norm1()*(a.norm1()*x.norm1()+b.norm1()))
			expectResidual(t, what+"P·A·x - x", pa.times(x).minus(x).norm1(), bound*x.norm1())
		}
	})
}

func TestNormsNeitherOverflowNorUnderflow(t *testing.T) {
	rt := openCPU(t)
	scales := weft.FromSlice(rt, []float32{0x1p120, 0x1p-140}, 2, 1, 1)
	a := weft.FromSlice(rt, []complex64{3 + 4i, 0, 0, 12i}, 2, 2).Mul(scales)
	for order, want := range map[linalg.Order]float64{nil: 13, linalg.Nuclear: 17, 2: 12, -2: 5, 1: 12} {
		norms := linalg.MatrixNorm(a, linalg.NormConfig{Order: order, KeepDims: true})
		wefttest.ExpectClose(t, all(norms.Div(scales)), []float64{want, want}, 1e-6)
	}
	wefttest.ExpectClose(t, all(linalg.Cond(a)), []float64{2.4, 2.4}, 1e-6)
}

func TestSingularMatricesHaveInfiniteCondition(t *testing.T) {
	rt, inf := openCPU(t), math.Inf(1)
	a := weft.FromSlice(rt, []float64{1, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 1}, 3, 2, 2)
	for order, want := range map[linalg.Order]float64{2: 4, 1: 4, linalg.Nuclear: 6.25} {
		wefttest.Expect(t, linalg.Cond(a, linalg.CondConfig{Order: order}), inf, inf, want)
	}
}
