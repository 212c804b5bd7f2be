package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

func TestSolversRefuseWrongArguments(t *testing.T) {
	rt := torchtest.Open(t)
	ones := func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	for _, c := range solverCases {
		wefttest.ExpectFailure(t, c.f(ones(3), ones(3))[0], weft.ErrShape, "(3,) is not that of a matrix")
		wefttest.ExpectFailure(t, c.f(ones(2, 3), ones(2))[0], weft.ErrShape, "(2, 3) are not square")
		wefttest.ExpectFailure(t, c.f(rt.Ones(weft.Float16, 2, 2), ones(2))[0], weft.ErrDType, "float16", "cast it to float32")
		wefttest.ExpectFailure(t, c.f(nil, ones(2))[0], weft.ErrArgument, "nil")
	}
	wefttest.ExpectFailure(t, linalg.Solve(ones(3, 3), ones()), weft.ErrShape, "(3,) or (..., 3, k), not ()")
	wefttest.ExpectFailure(t, linalg.Solve(ones(5, 3, 3), ones(5, 3)), weft.ErrShape, "(3,) or (..., 3, k), not (5, 3)")
	wefttest.ExpectFailure(t, linalg.Solve(ones(5, 3, 3), ones(4, 3, 1)), weft.ErrShape, "do not broadcast")
	wefttest.ExpectFailure(t, linalg.Cholesky(ones(1, 1), linalg.CholeskyConfig{}, linalg.CholeskyConfig{}), weft.ErrArgument, "at most one")
}

// expectFault checks that a value's fault is of some kind, and has some text.
func expectFault(t *testing.T, x *weft.Array, kind error, text string) {
	t.Helper()
	err := x.Wait(t.Context())
	if wefttest.ExpectError(t, err, kind, text); !errors.Is(err, weft.ErrArgument) {
		t.Errorf("%v does not match ErrArgument", err)
	}
}

func TestFaultsNameTheMatrix(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(3, 1))
	sizes := []problemSize{{6, 2, 1}, {601, 3, 1}, {2, 130, 1}}
	if testenv.IsLong() {
		sizes = append(sizes, problemSize{2, 70, 1}, problemSize{211, 52, 1}, problemSize{33, 130, 1}) // the last two go in chunks
	}
	for _, size := range sizes[:pick(testing.Short(), 1, len(sizes))] {
		bad, last := size.batch-1, size.n-1
		text := func(what string) string { return fmt.Sprintf("matrix %d of the batch %s", bad, what) }
		good, b := drawBenign(rt, r, weft.Float32, true, size.batch, size.n, size.n), drawArray(rt, r, weft.Float32, size.batch, size.n, 1)
		with := func(v float64, at ...weft.Index) *weft.Array {
			return good.SetAt(v, append([]weft.Index{weft.At(bad)}, at...)...)
		}

		singular := with(0, weft.At(last))
		expectFault(t, linalg.Solve(singular, b), linalg.ErrSingular, text("is singular"))
		expectFault(t, linalg.SolveTriangular(singular, b), linalg.ErrSingular, text("is singular"))
		expectFault(t, linalg.Cholesky(singular), linalg.ErrNotPositiveDefinite, text("is not positive definite"))
		expectFault(t, linalg.Cholesky(with(-1, weft.At(0), weft.At(0))), linalg.ErrNotPositiveDefinite, text("is not positive definite"))
		for _, v := range []float64{math.NaN(), math.Inf(-1)} {
			a := with(v, weft.At(last), weft.At(0))
			for _, x := range all(linalg.Solve(a, b), linalg.Cholesky(a), linalg.Det(a), linalg.SolveTriangular(a.MatrixTranspose(), b)) {
				expectFault(t, x, linalg.ErrNotFinite, text("has a NaN or an infinity"))
			}
			expectFault(t, linalg.Solve(good, b.SetAt(v, weft.At(bad))), linalg.ErrNotFinite, fmt.Sprintf("right-hand side %d of the batch", bad))
		}
	}
}

// A large matrix is searched for NaNs and infinities only if its pivots have one, so each must reach those from anywhere.
func TestNonFiniteElementsAreFoundAnywhere(t *testing.T) {
	const n = 130
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(3, 2))
	for _, typ := range inexactTypes[:testenv.Scale(1, len(inexactTypes))] {
		for trial := range 24 {
			a, row, column := identity(n), r.IntN(n), r.IntN(n)
			if trial < 6 {
				row, column = []int{0, n - 1}[trial%2], []int{0, n - 1}[trial/3]
			}
			a.data[row*n+column] = complex([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[trial%3], 0)
			x := upload(rt, typ, identity(n), a)
			expectFault(t, linalg.Det(x), linalg.ErrNotFinite, "matrix 1 of")
			expectFault(t, linalg.Cholesky(pick(row < column, x.MatrixTranspose().Copy(), x)), linalg.ErrNotFinite, "matrix 1 of")
		}
	}
}

func TestFaultsUnderTransformations(t *testing.T) {
	rt := torchtest.Open(t)
	a := rt.Eye(weft.Float32, 2).BroadcastTo(3, 2, 2, 2).SetAt(weft.FromSlice(rt, []float32{1, 2, 3, 6}, 2, 2), weft.At(2), weft.At(0))
	invert := func(in ...*weft.Array) []*weft.Array { return all(linalg.Inv(in[0])) }
	expectFault(t, invert(a)[0], linalg.ErrSingular, "matrix 4 of")
	expectFault(t, gradtest.Mapped(invert, 0)(a)[0], linalg.ErrSingular, "matrix 4 of")
	expectFault(t, wefttest.SlopeOf(linalg.Inv)(a), linalg.ErrSingular, "matrix 4 of")
	_, inverses := weft.Scan(func(_, x []*weft.Array) (_, _ []*weft.Array) { return nil, invert(x...) }, nil, all(a), weft.ScanConfig{})
	expectFault(t, inverses[0], linalg.ErrSingular, "matrix 0 of")

	// A member that does not take the side with the inverse cannot fail, and its gradient stays finite.
	guarded := gradtest.Mapped(func(in ...*weft.Array) []*weft.Array {
		return weft.Cond(linalg.Det(in[0]).NotEqual(0), invert, all, in[0])
	}, 0)
	flat := a.Reshape(6, 2, 2)
	expectAgree(t, "the guarded inverses", guarded(flat)[0], flat, 0)
	slopes := wefttest.SlopeOf(func(a *weft.Array) *weft.Array { return guarded(a)[0] })(flat)
	expectAgree(t, "their slopes", slopes, rt.Full(weft.Float32, -1, 6, 2, 2).SetAt(1, weft.At(4)), 0)
}
