package linalg_test

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/host"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// iterating has each function that needs an iteration, with all of its results.
var iterating = map[string]func(a *weft.Array) []*weft.Array{
	"eigh":        func(a *weft.Array) []*weft.Array { return all(linalg.Eigh(a)) },
	"eigvalsh":    func(a *weft.Array) []*weft.Array { return all(linalg.EigvalsH(a)) },
	"eig":         func(a *weft.Array) []*weft.Array { return all(linalg.Eig(a)) },
	"eigvals":     func(a *weft.Array) []*weft.Array { return all(linalg.Eigvals(a)) },
	"svd":         func(a *weft.Array) []*weft.Array { return all(linalg.SVD(a)) },
	"svdvals":     func(a *weft.Array) []*weft.Array { return all(linalg.SVDVals(a)) },
	"pinv":        func(a *weft.Array) []*weft.Array { return all(linalg.Pinv(a)) },
	"matrix_rank": func(a *weft.Array) []*weft.Array { return all(linalg.MatrixRank(a)) },
	"lstsq":       func(a *weft.Array) []*weft.Array { return all(linalg.Lstsq(a, a)) },
	"cond":        func(a *weft.Array) []*weft.Array { return all(linalg.Cond(a)) },
	"norm":        func(a *weft.Array) []*weft.Array { return all(linalg.MatrixNorm(a, linalg.NormConfig{Order: 2})) },
}

func TestSpectraRefuseWrongArguments(t *testing.T) {
	rt := openCPU(t)
	ones := func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	for name, f := range iterating {
		if name != "matrix_rank" {
			wefttest.ExpectFailure(t, f(ones(3))[0], weft.ErrShape, name, "(3,) is not that of a matrix")
		}
		if strings.HasPrefix(name, "eig") {
			wefttest.ExpectFailure(t, f(ones(2, 3))[0], weft.ErrShape, name, "(2, 3) are not square")
		}
		wefttest.ExpectFailure(t, f(rt.Ones(weft.BFloat16, 2, 2))[0], weft.ErrDType, name, "cast it to float32")
		wefttest.ExpectFailure(t, f(nil)[0], weft.ErrArgument, "nil")
	}
	a := ones(2, 3, 3)
	norm := func(order linalg.Order, axes ...int) *weft.Array {
		return linalg.Norm(a, linalg.NormConfig{Order: order, Axes: axes})
	}
	for _, c := range []struct {
		result *weft.Array
		kind   error
		text   string
	}{
		{linalg.Eigvals(a.AsType(weft.Complex64)), weft.ErrUnsupported, "real matrices, not complex64"},
		{linalg.Eigvals(rt.Zeros(weft.Float32, 0, 4097, 4097)), weft.ErrUnsupported, "up to 4096, not 4097"},
		{linalg.Pinv(a, linalg.RankConfig{Tol: 1, RTol: 1}), weft.ErrArgument, "not both"},
		{linalg.Pinv(a, linalg.RankConfig{RTol: 1i}), weft.ErrDType, "must be real"},
		{linalg.MatrixRank(a, linalg.RankConfig{Tol: ones(3)}), weft.ErrShape, "does not broadcast to the batch (2,)"},
		{all(linalg.Lstsq(a, ones(2)))[0], weft.ErrShape, "(3,) or (..., 3, k), not (2,)"},
		{all(linalg.Lstsq(a, ones()))[0], weft.ErrShape, "(3,) or (..., 3, k), not ()"},
		{all(linalg.Lstsq(a, a, linalg.LstsqConfig{RCond: math.NaN()}))[0], weft.ErrArgument, "RCond"},
		{norm(1), weft.ErrShape, "one axis or two, not 3"},
		{norm(3, 1, 2), weft.ErrArgument, "not 3"},
		{norm("max", 1, 2), weft.ErrArgument, `not "max"`},
		{norm(linalg.Nuclear, 1), weft.ErrArgument, `must be a number, not "nuc"`},
		{norm([]int{1}, 1), weft.ErrArgument, "Order"},
		{linalg.Cond(ones(2, 3), linalg.CondConfig{Order: 1}), weft.ErrShape, "not square"},
		{linalg.Cond(ones(0, 0)), weft.ErrShape, "no condition number"},
	} {
		wefttest.ExpectFailure(t, c.result, c.kind, c.text)
	}
}

func TestSpectraNameTheMatrixThatIsNotFinite(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(6, 1))
	const text = "matrix 2 of the batch has a NaN or an infinity"
	for _, n := range []int{2, 40}[:testenv.Scale(1, 2)] {
		good := drawArray(rt, r, weft.Float32, 3, n, n)
		for _, v := range []float64{math.NaN(), math.Inf(-1)} {
			a := good.SetAt(v, weft.At(2), weft.At(n-1), weft.At(0))
			for _, f := range iterating {
				for _, x := range f(a) {
					expectFault(t, x, linalg.ErrNotFinite, text)
				}
			}
			expectFault(t, linalg.Cond(a, linalg.CondConfig{Order: 1}), linalg.ErrNotFinite, text)
			expectFault(t, all(linalg.Lstsq(good, a))[0], linalg.ErrNotFinite, "right-hand side 2 of the batch")
			expectFault(t, wefttest.SlopeOf(linalg.SVDVals)(a), linalg.ErrNotFinite, text)
			expectFault(t, gradtest.Mapped(func(in ...*weft.Array) []*weft.Array { return all(linalg.Eigvals(in[0])) }, 0)(a)[0], linalg.ErrNotFinite, text)

			upper := linalg.EighConfig{Upper: true} // so the element is not read
			wefttest.ExpectSame(t, linalg.EigvalsH(a, upper), linalg.EigvalsH(good, upper))
		}
	}
}

// wrapRoutine puts a wrapper around a host routine, in the programs that one test compiles.
func wrapRoutine(t *testing.T, r kernel.Routine, wrapper func(routine host.Func, team host.Team, args, results []host.Array)) {
	routine, err := host.Find(r)
	if err != nil {
		t.Fatal(err)
	}
	host.Provide(r, func(team host.Team, args, results []host.Array) { wrapper(routine, team, args, results) })
	t.Cleanup(func() { host.Provide(r, routine) })
}

// No finite matrix is known that defeats the iterations, so this has them report that one did.
func TestNoConvergenceNamesTheMatrix(t *testing.T) {
	for r, slot := range map[kernel.Routine]int{kernel.Tridiagonal{}: 1, kernel.Bidiagonal{}: 1, kernel.Eig{}: 2} {
		wrapRoutine(t, r, func(routine host.Func, team host.Team, args, results []host.Array) {
			routine(team, args, results)
			host.Elements[bool](results[slot])[5] = false
		})
	}
	a := openCPU(t).Ones(weft.Float32, 7, 1, 1)
	for _, f := range iterating {
		expectFault(t, f(a)[0], linalg.ErrNoConvergence, "did not converge for matrix 5 of the batch")
	}
}

// cancellingTeam cancels a call in the first stretch of work, and counts the indices that are begun.
type cancellingTeam struct {
	host.Team
	cancel func()
	begun  *atomic.Int64
}

func (c cancellingTeam) Share(n int, each time.Duration, work func(from, to int)) bool {
	return c.Team.Share(n, each, func(from, to int) {
		c.begun.Add(int64(to - from))
		c.cancel()
		work(from, to)
	})
}

func TestCancellingStopsTheIteration(t *testing.T) {
	const batch = 5000
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var begun atomic.Int64
	wrapRoutine(t, kernel.Tridiagonal{}, func(routine host.Func, team host.Team, args, results []host.Array) {
		routine(cancellingTeam{team, cancel, &begun}, args, results)
	})
	rt := openCPU(t)
	a := drawArray(rt, rand.New(rand.NewPCG(6, 2)), weft.Float32, batch, 4, 4)
	program := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return all(linalg.EigvalsH(in[0])) })
	out, err := program.Call(ctx, a)
	if err == nil {
		err = out[0].Wait(t.Context())
	}
	if wefttest.ExpectError(t, err, context.Canceled); begun.Load() == batch {
		t.Error("the routine went through the whole batch")
	}
	wefttest.ExpectSame(t, wefttest.Call(t, program, a)[0], linalg.EigvalsH(a))
}

// This uses the device that WEFT_TEST_DEVICE names, if that is no CPU, and otherwise a mock.
func TestADeviceWithoutTheIterationsSaysSo(t *testing.T) {
	rt := torchtest.Open(t)
	if name := os.Getenv("WEFT_TEST_DEVICE"); name == "" || strings.HasPrefix(name, "cpu") {
		rt = testrt.On(t, rt, testdevice.New(testdevice.Config{}))
	}
	a := weft.FromSlice(rt, []float32{3, 0, 0, 4}, 2, 2)
	for name, f := range iterating {
		wefttest.ExpectFailure(t, f(a)[0], weft.ErrUnsupported, a.Device().String()+" cannot find", pick(strings.HasPrefix(name, "eig"), "eigenvalues", "singular values"), name, "CPU")
	}
	wefttest.ExpectClose(t, all(linalg.MatrixNorm(a)), []float64{5}, 1e-6)
	wefttest.ExpectClose(t, all(linalg.Cond(a, linalg.CondConfig{Order: 1})), []float64{4.0 / 3}, 1e-6)
}
