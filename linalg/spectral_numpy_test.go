package linalg_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// spectralCase is a function of a matrix, with its spelling in Python. No result depends on the sign or the phase of a vector.
type spectralCase struct {
	python           string
	square, realOnly bool
	f                func(a *weft.Array) []*weft.Array
}

func (c spectralCase) function(in ...*weft.Array) []*weft.Array { return c.f(in[0]) }

// draw returns a stack that the case takes, with a shape and a type that are as near as can be to those given.
// Its values are well apart and far from 0, so that its vectors and its inverse are well-conditioned.
func (c spectralCase) draw(rt *weft.Runtime, r *rand.Rand, typ weft.DType, shape ...int) *weft.Array {
	if c.square {
		shape = append(append([]int{}, shape[:len(shape)-1]...), shape[len(shape)-2])
	}
	if c.realOnly && typ.IsComplex() {
		typ = pick(typ == weft.Complex64, weft.Float32, weft.Float64)
	}
	m, n := shape[len(shape)-2], shape[len(shape)-1]
	values := gaussian(r, typ, 1, layout.Shape(shape).Size()).data
	for at := range values {
		i, j := at/n%m, at%n
		if values[at] /= 4; i == j {
			values[at] += complex(float64(2*(i+1)*(1-i%2*2)), 0)
		} else if i == 1 && j == 0 && c.realOnly { // so that two eigenvalues are complex
			values[at], values[at-n+1] = values[at]+5, values[at-n+1]-5
		}
	}
	return arrayOf(rt, typ, values, shape...)
}

func squaredSize(x *weft.Array) *weft.Array { return x.Mul(x.Conj()).Real() }

var spectralCases = []spectralCase{
	{"(lambda w, v: (w, abs(v)**2))(*np.linalg.eigh(a))", true, false, func(a *weft.Array) []*weft.Array {
		w, v := linalg.Eigh(a)
		return all(w, squaredSize(v))
	}},
	{"(lambda u, s, vh: (abs(u)**2, s, abs(vh)**2, u @ vh))(*np.linalg.svd(a, False))", false, false, func(a *weft.Array) []*weft.Array {
		u, s, vh := linalg.SVD(a, linalg.SVDConfig{Reduced: true})
		return all(squaredSize(u), s, squaredSize(vh), u.MatMul(vh))
	}},
	{"np.linalg.pinv(a)", false, false, func(a *weft.Array) []*weft.Array { return all(linalg.Pinv(a)) }},
	{"(lambda w, v: (abs(v)**2 @ np.tanh(w / 8)[..., None]).astype(np.result_type(a, 1j)))(*np.linalg.eig(a))", true, true, func(a *weft.Array) []*weft.Array {
		w, v := linalg.Eig(a)
		return all(squaredSize(v).MatMul(w.Div(8).Tanh().ExpandDims(-1)))
	}},
	{"np.sort(abs(np.linalg.eigvals(a)))", true, true, func(a *weft.Array) []*weft.Array { return all(linalg.Eigvals(a).Abs().Sort(-1)) }},
	{"np.linalg.eigvalsh(a, 'U')", true, false, func(a *weft.Array) []*weft.Array {
		return all(linalg.EigvalsH(a, linalg.EighConfig{Upper: true}))
	}},
	{"np.linalg.svdvals(a)", false, false, func(a *weft.Array) []*weft.Array { return all(linalg.SVDVals(a)) }},
	{"(lambda u, s, vh: (s, u @ vh))(*np.linalg.svd(a, hermitian=True))", true, false, func(a *weft.Array) []*weft.Array {
		u, s, vh := linalg.SVD(a, linalg.SVDConfig{Hermitian: true})
		return all(s, u.MatMul(vh))
	}},
	{"np.linalg.pinv(a, hermitian=True)", true, false, func(a *weft.Array) []*weft.Array {
		return all(linalg.Pinv(a, linalg.RankConfig{Hermitian: true}))
	}},
	{"(lambda u, s, vh: (abs(u[..., s.shape[-1]:])**2).sum(-1))(*np.linalg.svd(a))", false, false, func(a *weft.Array) []*weft.Array {
		u, s, _ := linalg.SVD(a) // the last columns span what a's own do not
		return all(squaredSize(u.Slice(weft.Ellipsis(), weft.From(s.Dim(-1)))).Sum(-1))
	}},
}

// expectAsPython compares some results with those of a lambda, to within a number of epsilons.
func expectAsPython(t *testing.T, lambda string, epsilons float64, got []*weft.Array, in ...*weft.Array) {
	t.Helper()
	for i, want := range python(t, lambda, in...) {
		what := fmt.Sprintf("result %d of %s for %v %v", i, lambda, in[0].DType(), in[0].Shape())
		if got[i].DType() != want.DType() {
			t.Fatalf("%s has type %v, want %v: %v", what, got[i].DType(), want.DType(), got[i].Err())
		}
		expectAgree(t, what, got[i], want, epsilons*epsilon(want.DType()))
	}
}

func TestSpectraAgreeWithNumPy(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(4, 1))
	shapes := [][]int{{2, 1, 4, 3}, {0, 3}, {0, 2, 2}, {2, 3, 0}, {3, 5}, {1, 1}, {2, 0, 0}}
	for i, shape := range shapes[:testenv.Scale(pick(testing.Short(), 1, 4), len(shapes))] {
		for j, c := range spectralCases {
			for k := range testenv.Scale(1, len(inexactTypes)) {
				a := c.draw(rt, r, inexactTypes[(i+j+k)%len(inexactTypes)], shape...)
				expectAsPython(t, "lambda a: "+c.python, 100, wefttest.Call(t, weft.Compile(rt, c.function), a), a)
			}
		}
	}
}

func TestSpectraOfIntegersAgreeWithSciPy(t *testing.T) {
	rt := openCPU(t)
	a, b := weft.FromSlice(rt, []int16{4, 1, 0, 2, 3, -1, 5, 0, 7}, 3, 3), weft.FromSlice(rt, []bool{true, false, true})
	x, _, _, _ := linalg.Lstsq(a, b)
	expectAsPython(t, "lambda a, b: (lambda s, a: (s.eigvalsh(a), s.svdvals(a), s.pinv(a), s.lstsq(a, b)[0], np.sort(s.eigvals(a))))(scipy.linalg, a.astype(float))",
		100, all(linalg.EigvalsH(a), linalg.SVDVals(a), linalg.Pinv(a), x, linalg.Eigvals(a).Sort(0)), a, b)
}

func TestLstsqAgreesWithNumPy(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(4, 2))
	shapes := [][2][]int{{{5, 3}, {5}}, {{3, 5}, {3, 2}}, {{0, 3}, {0}}, {{3, 0}, {3, 2}}, {{5, 3}, {5, 0}}, {{5, 3}, {5, 2}}, {{4, 4}, {4}}, {{0, 0}, {0, 1}}}
	for i, shape := range shapes[:testenv.Scale(pick(testing.Short(), 1, 5), len(shapes))] {
		a, b := drawArray(rt, r, inexactTypes[i%4], shape[0]...), drawArray(rt, r, inexactTypes[i%3], shape[1]...)
		expectAsPython(t, "np.linalg.lstsq", 200, all(linalg.Lstsq(a, b)), a, b)
	}

	// A cubic's powers have a condition of 1e9 here, but full rank. Equal columns do not.
	at := rt.Arange(weft.Float32, 1000).Reshape(-1, 1)
	for _, powers := range [][]float32{{0, 1, 2, 3}, {0, 1, 1, 2}} {
		a, b := at.Pow(weft.FromSlice(rt, powers)), at.Sqrt()
		x, _, rank, _ := linalg.Lstsq(a, b)
		expectAsPython(t, "lambda a, b: np.linalg.lstsq(a, b)[::2]", 10, all(x, rank), a, b)
	}

	// NumPy takes no batch. Here the batches broadcast.
	a, b := drawArray(rt, r, weft.Float64, 2, 1, 5, 3), drawArray(rt, r, weft.Float64, 3, 5, 2)
	x, residuals, _, _ := linalg.Lstsq(a, b)
	expectAsPython(t, "lambda a, b: tuple(np.array([[np.linalg.lstsq(p[0], q)[i] for q in b] for p in a]) for i in (0, 1))", 200, all(x, residuals), a, b)
}

func TestTolerancesAgreeWithNumPy(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(4, 3))
	one := uploadOne(rt, weft.Float64, withEigenvalues(r, weft.Float64, []float64{100, -10, 1, 0}))
	a, each := one.BroadcastTo(3, 4, 4), wefttest.Doubles(rt, 0.5, 0.05, 5)
	x, _, rank, _ := linalg.Lstsq(one, one, linalg.LstsqConfig{RCond: 0.05})
	for lambda, got := range map[string][]*weft.Array{
		"np.linalg.matrix_rank(a, each)":              all(linalg.MatrixRank(a, linalg.RankConfig{Tol: each})),
		"np.linalg.matrix_rank(a, rtol=each)":         all(linalg.MatrixRank(a, linalg.RankConfig{RTol: each})),
		"np.linalg.matrix_rank(a, 5, hermitian=True)": all(linalg.MatrixRank(a, linalg.RankConfig{Tol: 5, Hermitian: true})),
		"np.int64(np.linalg.matrix_rank(each))":       all(linalg.MatrixRank(each)),
		"np.linalg.pinv(a, each)":                     all(linalg.Pinv(a, linalg.RankConfig{RTol: each})),
		"np.linalg.lstsq(a[0], a[0], 0.05)[::2]":      all(x, rank),
		"scipy.linalg.pinv(a[0], atol=5, rtol=0)":     all(linalg.Pinv(one, linalg.RankConfig{Tol: 5})),
	} {
		expectAsPython(t, "lambda a, each: "+lambda, 500, got, a, each)
	}
}

// matrixOrders and vectorOrders have each order by its spelling in Python.
var (
	matrixOrders = map[string]linalg.Order{
		"None": nil, "'fro'": linalg.Frobenius, "'nuc'": linalg.Nuclear, "2": 2, "-2": -2, "1": 1, "-1": -1, "np.inf": math.Inf(1), "-np.inf": math.Inf(-1),
	}
	vectorOrders = map[string]linalg.Order{"None": nil, "0": 0, "1": 1, "-1": -1, "2": 2, "0.5": 0.5, "3": 3, "np.inf": math.Inf(1), "-np.inf": math.Inf(-1)}
)

// inOrders returns the function that calls f with each order, and the list of those orders in Python.
func inOrders(orders map[string]linalg.Order, f func(x *weft.Array, order linalg.Order) *weft.Array) (_ function, list string) {
	names := slices.Sorted(maps.Keys(orders))
	return func(in ...*weft.Array) (out []*weft.Array) {
		for _, name := range names {
			out = append(out, f(in[0], orders[name]))
		}
		return out
	}, "[" + strings.Join(names, ", ") + "]"
}

// normCases take an array of shape (3, 2, 3, 3).
var normCases = []struct {
	python string
	orders map[string]linalg.Order
	f      func(x *weft.Array, p linalg.Order) *weft.Array
}{
	{"norm(x, p, (2, 1), True)", matrixOrders, func(x *weft.Array, p linalg.Order) *weft.Array {
		return linalg.Norm(x, linalg.NormConfig{Order: p, Axes: []int{2, 1}, KeepDims: true})
	}},
	{"vector_norm(x, ord=p, axis=(0, 2))", vectorOrders, func(x *weft.Array, p linalg.Order) *weft.Array {
		return linalg.VectorNorm(x, linalg.NormConfig{Order: p, Axes: []int{0, 2}})
	}},
	{"cond(x, p).real", matrixOrders, func(x *weft.Array, p linalg.Order) *weft.Array { return linalg.Cond(x, linalg.CondConfig{Order: p}) }},
	{"matrix_norm(x, ord=p)", matrixOrders, func(x *weft.Array, p linalg.Order) *weft.Array {
		return linalg.MatrixNorm(x, linalg.NormConfig{Order: p})
	}},
	{"norm(x, p, -1)", vectorOrders, func(x *weft.Array, p linalg.Order) *weft.Array {
		return linalg.Norm(x, linalg.NormConfig{Order: p, Axes: []int{-1}})
	}},
}

func TestNormsAgreeWithNumPy(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(4, 4))
	for i, c := range normCases {
		f, list := inOrders(c.orders, c.f)
		for k := range testenv.Scale(1, len(inexactTypes)) {
			x := drawBenign(rt, r, inexactTypes[(i+k+2)%len(inexactTypes)], false, 3, 2, 3, 3)
			expectAsPython(t, fmt.Sprintf("lambda x: tuple(np.linalg.%s for p in %s)", c.python, list), 100, wefttest.Call(t, weft.Compile(rt, f), x), x)
		}
	}
	x := drawArray(rt, r, weft.Complex128, 2, 3, 2)
	expectAsPython(t, "lambda x: (np.linalg.norm(x),) * 2", 10, all(linalg.Norm(x), x.Norm()), x)
	for _, order := range []linalg.Order{nil, linalg.Nuclear, 2, 1, math.Inf(1)} {
		for _, empty := range all(rt.Zeros(weft.Float64, 0, 2), rt.Zeros(weft.Float64, 2, 0)) {
			wefttest.Expect(t, linalg.MatrixNorm(empty, linalg.NormConfig{Order: order}), 0.0)
		}
	}
}
