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
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// qrIn returns QR in some mode as a function of one array.
func qrIn(mode linalg.QRMode) function {
	return func(in ...*weft.Array) []*weft.Array {
		q, r := linalg.QR(in[0], linalg.QRConfig{Mode: mode})
		if q == nil {
			return []*weft.Array{r}
		}
		return []*weft.Array{q, r}
	}
}

// qrShapes lists a batch's length, rows and columns. They reach the forms for lanes and for blocks, tall and wide.
func qrShapes() [][3]int {
	shapes := [][3]int{{6, 1, 1}, {70, 5, 3}, {6, 3, 4}, {6, 70, 37}}
	if testenv.IsLong() {
		shapes = append(shapes, [][3]int{{6, 9, 1}, {6, 1, 9}, {300, 2, 2}, {300, 16, 16}, {6, 16, 16}, {40, 40, 6}, {6, 33, 90}, {6, 500, 9}, {6, 200, 200}, {2301, 20, 12}}...)
	}
	return shapes
}

func TestQRHoldsLAPACKsBounds(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(1, 2))
	for i, typ := range inexactTypes {
		for j, shape := range qrShapes() {
			m, n, k := shape[1], shape[2], min(shape[1], shape[2])
			huge := map[float64]float64{0x1p-23: 1e30, 0x1p-52: 1e290}[epsilon(typ)]
			scaled := func(by float64) matrix {
				return gaussian(r, typ, m, n).times(diagonalOf(n, n, func(int) complex128 { return complex(by, 0) }))
			}
			stack := []matrix{
				withSingularValues(r, typ, m, n, graded(k, 1e18)), withSingularValues(r, typ, m, n, graded(k/2, 10)),
				scaled(huge), scaled(1 / huge), scaled(0), matrixOf(m, n, func(int, int) complex128 { return 1 }),
			}
			for len(stack) < shape[0] {
				stack = append(stack, scaled(1))
			}
			x, mode := upload(rt, typ, stack...), []linalg.QRMode{linalg.QRReduced, linalg.QRComplete}[(i+j)%2]
			factors := qrIn(mode)(x)
			qs, rs := download(t, factors[0]), download(t, factors[1])
			for at, a := range download(t, x) {
				what, q, size := fmt.Sprintf("matrix %d of %v %v:", at, typ, shape), qs[at], float64(m)*epsilon(typ)
				expectResidual(t, what+" ‖A - Q·R‖", a.minus(q.times(rs[at])).norm1(), size*a.norm1())
				expectResidual(t, what+" ‖I - Qᴴ·Q‖", identity(q.cols).minus(q.adjoint().times(q)).norm1(), size)
				for e, v := range rs[at].data {
					if row, column := e/n, e%n; row > column && v != 0 || row == column && imag(v) != 0 {
						t.Fatalf("%s R is %v at (%d, %d)", what, v, row, column)
					}
				}
			}
		}
	}
}

func TestQRAgreesWithNumPy(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(3, 4))
	compare := func(x *weft.Array, mode linalg.QRMode) {
		t.Helper()
		name := []string{"reduced", "complete", "r"}[mode]
		got := qrIn(mode)(x)
		for i, want := range python(t, fmt.Sprintf("lambda a: np.linalg.qr(a, %q)", name), x) {
			if got[i].DType() != want.DType() {
				t.Errorf("a factor of %v is %v, want %v", x.DType(), got[i].DType(), want.DType())
			}
			expectAgree(t, fmt.Sprint(name, " factor ", i, " of ", x.DType(), x.Shape()), got[i], want, 500*epsilon(want.DType()))
		}
	}
	for i, typ := range inexactTypes {
		for j, shape := range qrShapes() {
			m, n := shape[1], shape[2]
			// Where nothing is under the diagonal, there is no reflection. A first element of ±0 has a sign too.
			stack := []matrix{diagonalOf(m, n, func(i int) complex128 { return []complex128{2, -3, 0, 1i}[i%4] })}
			for len(stack) < shape[0] {
				a := withSingularValues(r, typ, m, n, graded(min(m, n), 3))
				if len(stack) < 3 && m == 5 {
					a.data[0] = complex(math.Copysign(0, float64(3-2*len(stack))), 0)
				}
				stack = append(stack, a)
			}
			compare(upload(rt, typ, stack...), []linalg.QRMode{linalg.QRReduced, linalg.QRComplete, linalg.QRReduced, linalg.QROnlyR}[(i+j)%4])
		}
	}
	for mode := range linalg.QROnlyR + 1 {
		compare(weft.FromSlice(rt, []int32{1, 2, 3, 4, 5, 7}, 3, 2), mode)
		for _, shape := range [][]int{{0, 0}, {3, 0}, {0, 3}, {0, 3, 2}, {2, 3, 0}} {
			compare(rt.Zeros(weft.Float32, shape...), mode)
		}
	}
}

func TestQRSlopes(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		typ         weft.DType
		mode        linalg.QRMode
		m, n, order int
	}{
		{weft.Float64, linalg.QRReduced, 4, 3, 2}, {weft.Float64, linalg.QRReduced, 3, 3, 1}, {weft.Float64, linalg.QRComplete, 2, 4, 2},
		{weft.Float64, linalg.QRComplete, 5, 2, 2}, {weft.Float64, linalg.QROnlyR, 4, 3, 1}, {weft.Float64, linalg.QRReduced, 3, 0, 1},
		{weft.Complex128, linalg.QRReduced, 3, 2, 1}, {weft.Complex128, linalg.QRReduced, 2, 3, 1}, {weft.Complex128, linalg.QRComplete, 4, 2, 1},
	} {
		expectSlopes(t, c.order, qrIn(c.mode), upload(rt, c.typ, gaussian(r, c.typ, c.m, c.n), gaussian(r, c.typ, c.m, c.n)))
	}
	onlyQ := func(in ...*weft.Array) []*weft.Array { return qrIn(linalg.QRReduced)(in...)[:1] }
	expectSlopes(t, 1, onlyQ, uploadOne(rt, weft.Float64, gaussian(r, weft.Float64, 50, 35)))
}

func TestQRComposes(t *testing.T) {
	rt, r := torchtest.Open(t), rand.New(rand.NewPCG(7, 8))
	x, f := gaussianLike(rt, r, rt.Zeros(weft.Float64, 3, 2, 6, 4)), qrIn(linalg.QRReduced)
	want := f(x)
	_, scanned := weft.Scan(func(_, x []*weft.Array) (_, y []*weft.Array) { return nil, f(x...) }, nil, []*weft.Array{x}, weft.ScanConfig{})
	for name, got := range map[string][]*weft.Array{
		"JIT":     weft.JIT(rt, f)(x),
		"VMap":    weft.VMap(f, weft.VMapConfig{})(x),
		"Scan":    scanned,
		"strides": f(x.SwapAxes(-1, -2).Copy().SwapAxes(-1, -2)),
	} {
		expectAgree(t, "Q under "+name, got[0], want[0], 1e-13)
		expectAgree(t, "R under "+name, got[1], want[1], 1e-13)
	}
}

func TestQRRefuses(t *testing.T) {
	rt := torchtest.Open(t)
	for _, n := range []int{2, 40} {
		for _, bad := range []complex128{cmplx.NaN(), cmplx.Inf()} {
			a := identity(n)
			a.data[n] = bad
			for _, factor := range qrIn(linalg.QRReduced)(upload(rt, weft.Float32, identity(n), identity(n), a)) {
				wefttest.ExpectError(t, factor.Wait(t.Context()), linalg.ErrNotFinite, "matrix 2")
			}
		}
	}
	square := rt.Zeros(weft.Float32, 2, 2)
	wefttest.ExpectFailure(t, qrIn(linalg.QRReduced)(rt.Zeros(weft.Float32, 3))[0], weft.ErrShape, "qr", "(3,)")
	wefttest.ExpectFailure(t, qrIn(linalg.QROnlyR)(square.AsType(weft.Float16))[0], weft.ErrDType, "float16")
	wefttest.ExpectFailure(t, qrIn(7)(square)[1], weft.ErrArgument, "7 is not a QRMode")
	wefttest.ExpectFailure(t, qrIn(linalg.QRReduced)(nil)[0], weft.ErrArgument)
}
