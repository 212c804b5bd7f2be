package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// drawArray returns standard normal elements.
func drawArray(rt *weft.Runtime, r *rand.Rand, t weft.DType, shape ...int) *weft.Array {
	return arrayOf(rt, t, gaussian(r, t, 1, layout.Shape(shape).Size()).data, shape...)
}

// drawBenign returns a stack of square matrices that are well-conditioned, and whose
// triangles are too. If they are definite, so are the Hermitian matrices that their triangles stand for.
func drawBenign(rt *weft.Runtime, r *rand.Rand, t weft.DType, definite bool, shape ...int) *weft.Array {
	n := shape[len(shape)-1]
	values := gaussian(r, t, 1, layout.Shape(shape).Size()).data
	for at := range values {
		i, j := at/n%n, at%n
		if values[at] /= complex(float64(2*n), 0); i == j {
			values[at] = complex(pick(definite || r.IntN(2) == 0, 2.0, -2.0)+r.Float64(), 0)
		} else if !definite && i == j+1 && j%2 == 0 { // so that rows are swapped
			values[at] = 3.5
		}
	}
	return arrayOf(rt, t, values, shape...)
}

// solverCase is a function of a matrix and a right-hand side, with its spelling in Python.
type solverCase struct {
	python   string
	definite bool
	f        func(a, b *weft.Array) []*weft.Array
}

func (c solverCase) function(in ...*weft.Array) []*weft.Array { return c.f(in[0], in[1]) }

func all(arrays ...*weft.Array) []*weft.Array { return arrays }

var solverCases = []solverCase{
	{"np.linalg.solve(a, b)", false, func(a, b *weft.Array) []*weft.Array { return all(linalg.Solve(a, b)) }},
	{"np.linalg.inv(a)", false, func(a, _ *weft.Array) []*weft.Array { return all(linalg.Inv(a)) }},
	{"np.linalg.det(a)", false, func(a, _ *weft.Array) []*weft.Array { return all(linalg.Det(a)) }},
	{"np.linalg.slogdet(a)", false, func(a, _ *weft.Array) []*weft.Array { return all(linalg.SLogDet(a)) }},
	{"np.linalg.cholesky(a)", true, func(a, _ *weft.Array) []*weft.Array { return all(linalg.Cholesky(a)) }},
	{"np.linalg.cholesky(a, upper=True)", true, func(a, _ *weft.Array) []*weft.Array {
		return all(linalg.Cholesky(a, linalg.CholeskyConfig{Upper: true}))
	}},
	{"np.linalg.matrix_power(a, -3)", false, func(a, _ *weft.Array) []*weft.Array { return all(linalg.MatrixPower(a, -3)) }},
	{"np.linalg.solve(np.triu(a), b)", false, func(a, b *weft.Array) []*weft.Array { return all(linalg.SolveTriangular(a, b)) }},
	{"np.linalg.solve(np.tril(a, -1).mT.conj() + np.eye(a.shape[-1], dtype=a.dtype), b)", false, func(a, b *weft.Array) []*weft.Array {
		return all(linalg.SolveTriangular(a, b, linalg.TriangularConfig{Lower: true, UnitDiagonal: true, Transpose: true, Conjugate: true}))
	}},
}

func expectAsNumPy(t *testing.T, c solverCase, a, b *weft.Array) {
	t.Helper()
	got := c.f(a, b)
	for i, want := range python(t, "lambda a, b: "+c.python, a, b) {
		what := fmt.Sprintf("%s of %v %v and %v %v", c.python, a.DType(), a.Shape(), b.DType(), b.Shape())
		if got[i].DType() != want.DType() {
			t.Fatalf("%s has type %v, want %v: %v", what, got[i].DType(), want.DType(), got[i].Err())
		}
		expectAgree(t, what, got[i], want, 200*epsilon(want.DType()))
	}
}

func TestSolversAgreeWithNumPy(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(1, 1))
	shapes := [][2][]int{
		{{2, 1, 3, 3}, {4, 3, 2}}, {{0, 0}, {0}}, {{0, 3, 3}, {3, 2}},
		{{3, 3}, {3}}, {{3, 3, 3}, {3}}, {{3, 3, 3}, {3, 3}}, {{4, 4}, {5, 4, 1}}, {{1, 2, 2}, {0, 2, 2}}, {{2, 0, 0}, {2, 0, 3}}, {{3, 3}, {3, 0}}, {{1, 1}, {1}},
	}
	for i, shape := range shapes[:pick(testing.Short(), 3, len(shapes))] {
		for j, c := range solverCases {
			for k := range testenv.Scale(1, len(inexactTypes)) {
				typ := inexactTypes[(i+j+k)%len(inexactTypes)]
				expectAsNumPy(t, c, drawBenign(rt, r, typ, c.definite, shape[0]...), drawArray(rt, r, typ, shape[1]...))
			}
		}
	}
}

func TestSolversPromoteAsNumPy(t *testing.T) {
	rt := torchtest.Open(t)
	a, b := weft.FromSlice(rt, []int8{4, 1, 1, 3}, 2, 2), weft.FromSlice(rt, []int8{1, 2})
	for _, types := range [][2]weft.DType{{weft.Int8, weft.Float32}, {weft.Float32, weft.Bool}, {weft.Float64, weft.Complex64}, {weft.Complex64, weft.Float32}} {
		expectAsNumPy(t, solverCases[0], a.AsType(types[0]), b.AsType(types[1]))
	}
	for _, c := range solverCases[1:pick(testing.Short(), 2, len(solverCases))] {
		expectAsNumPy(t, c, a, b)
	}
}

func TestSolveTriangularAgreesWithSciPy(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(1, 2))
	a, b := drawBenign(rt, r, weft.Complex128, false, 3, 3), drawArray(rt, r, weft.Complex128, 3, 2)
	for options := range pick(testing.Short(), 1, 12) {
		lower, unit, trans := options%2, options/2%2, options/4
		expectAsNumPy(t, solverCase{
			python: fmt.Sprintf("scipy.linalg.solve_triangular(a, b, %d, bool(%d), bool(%d))", trans, lower, unit),
			f: func(a, b *weft.Array) []*weft.Array {
				return all(linalg.SolveTriangular(a, b, linalg.TriangularConfig{Lower: lower == 1, UnitDiagonal: unit == 1, Transpose: trans > 0, Conjugate: trans == 2}))
			},
		}, a, b)
	}
}

func TestMatrixPowersOfIntegersAreExact(t *testing.T) {
	rt := torchtest.Open(t)
	fibonacci := weft.FromSlice(rt, []int64{1, 1, 1, 0}, 2, 2)
	wefttest.Expect[int64](t, linalg.MatrixPower(fibonacci, 0), 1, 0, 0, 1)
	wefttest.Expect[int64](t, linalg.MatrixPower(fibonacci, 1), 1, 1, 1, 0)
	wefttest.Expect[int64](t, linalg.MatrixPower(fibonacci, 90), 4660046610375530309, 2880067194370816120, 2880067194370816120, 1779979416004714189)
	wefttest.Expect[float64](t, linalg.MatrixPower(fibonacci, -4), 2, -3, -3, 5)
	swap := weft.FromSlice(rt, []float32{0, 1, 1, 0}, 2, 2)
	wefttest.Expect[float32](t, linalg.MatrixPower(swap, math.MinInt), 1, 0, 0, 1)
	wefttest.Expect[float32](t, linalg.MatrixPower(swap, math.MaxInt), 0, 1, 1, 0)
}

func TestDeterminantsOverflowOnlyIfTheyMust(t *testing.T) {
	rt := torchtest.Open(t)
	for _, typ := range []weft.DType{weft.Float32, weft.Complex64} {
		diagonal := func(values ...float32) *weft.Array { return weft.FromSlice(rt, values).Diag(0).AsType(typ) }
		wefttest.Expect[float32](t, linalg.Det(diagonal(0x1p100, -0x1p100, 0x1p-100, 0x1p-99)).Real(), -2)
		wefttest.Expect[float32](t, linalg.Det(diagonal(0x1p-100, 0x1p-100, 0x1p100, 0x1p99)).Real(), 0.5)
		wefttest.Expect[float32](t, linalg.Det(diagonal(0x1p100, 0x1p100, 0, -1)).Real(), 0)
		huge := diagonal(0x1p100, -0x1p100, 0x1p100, 0x1p100)
		wefttest.Expect(t, linalg.Det(huge).Real(), float32(math.Inf(-1)))
		sign, log := linalg.SLogDet(huge)
		wefttest.Expect[float32](t, sign.Real(), -1)
		wefttest.ExpectClose(t, all(log), []float64{400 * math.Ln2}, 1e-6)
	}
}
