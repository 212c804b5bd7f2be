package blocked_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/decompose/blocked"
	"github.com/weft/weft/internal/testkit/testenv"
)

// sizes has one block, a loop over blocks, and several stages with columns left over.
func sizes() []int {
	if testenv.IsLong() {
		return []int{1, 2, 3, 15, 16, 17, 32, 33, 50, 64, 65, 128, 129, 161, 200, 256, 307, 530}
	}
	return []int{1, 32, 163}
}

func TestLU(t *testing.T) {
	eachType(t, sizes(), func(t trial, n int) {
		zeroColumn := t.normal(n, n)
		for _, row := range zeroColumn {
			row[n/2] = 0
		}
		stack := []matrix{t.normal(n, n), t.graded(n, n, 1e20), t.normal(n, 1+n/3).times(t.normal(1+n/3, n)).rounded(t.typ), zeroColumn}
		results := t.compute(func(g *graph.Graph, in []node) []node {
			lu, perm, _ := blocked.LU(g, in[0], nil)
			return []node{lu, g.Transposed(perm), blocked.IsOdd(g, perm)}
		}, append(stack, fill(n, n, func(int, int) complex128 { return cmplx.NaN() })))

		for i, row := range results[1] {
			var perm []int
			for _, p := range row[0] {
				perm = append(perm, int(real(p)))
			}
			if sorted := slices.Sorted(slices.Values(perm)); sorted[0] != 0 || sorted[n-1] != n-1 || len(slices.Compact(sorted)) != n {
				t.Fatalf("matrix %d: %v is no permutation", i, perm)
			}
			if odd := results[2][i][0][0] == 1; odd != isOdd(perm) {
				t.Errorf("matrix %d: odd is %v for %v", i, odd, perm)
			}
			if i < len(stack) {
				lu := results[0][i]
				l := lu.triangle(true, 0).withDiagonal(1)
				t.expectProduct("L·U", l, lu.triangle(false, 0), fill(n, n, func(r, c int) complex128 { return stack[i][perm[r]][c] }))
				if slices.ContainsFunc(slices.Concat(l...), func(v complex128) bool { return cmplx.Abs(v) > 1 && !t.typ.IsComplex() || cmplx.Abs(v) > 1.42 }) {
					t.Errorf("matrix %d: some pivot was not the largest", i)
				}
			}
		}
		if pivot := results[0][3][n/2][n/2]; pivot != 0 {
			t.Errorf("a column of zeros has the pivot %v", pivot)
		}
	})
}

// isOdd counts the swaps that sort a permutation.
func isOdd(perm []int) (odd bool) {
	perm = slices.Clone(perm)
	for i := range perm {
		for p := perm[i]; p != i; p = perm[i] {
			perm[i], perm[p], odd = perm[p], p, !odd
		}
	}
	return odd
}

func TestCholesky(t *testing.T) {
	eachType(t, sizes(), func(t trial, n int) {
		var stack, given []matrix
		for _, x := range []matrix{t.normal(n, 2*n), t.graded(n, n, 1e10)} {
			a := x.times(x.adjoint())
			for i := range a { // just enough to stay positive definite when rounded
				a[i][i] = complex(real(a[i][i])*(1+8*float64(n)*t.epsilon()), 0)
			}
			stack, given = append(stack, a.rounded(t.typ)), append(given, a.triangle(true, cmplx.NaN()))
		}
		indefinite := identity(n)
		indefinite[n/2][n/2] = -1
		ls := t.compute(func(g *graph.Graph, in []node) []node { return []node{blocked.Cholesky(g, in[0])} }, append(given, indefinite))[0]

		for i, a := range stack {
			l := ls[i]
			t.expectProduct("L·Lᴴ", l, l.adjoint(), a)
			for j, row := range l {
				if real(row[j]) <= 0 || imag(row[j]) != 0 || slices.ContainsFunc(row[j+1:], func(v complex128) bool { return v != 0 }) {
					t.Fatalf("row %d of L is %v", j, row)
				}
			}
		}
		if d := ls[2][n/2][n/2]; real(d) > 0 {
			t.Errorf("an indefinite matrix has %v on L's diagonal", d)
		}
	})
}

func TestSolveTriangular(t *testing.T) {
	type system struct {
		n, sides    int
		lower, unit bool
	}
	var systems []system
	for i, n := range sizes() {
		systems = append(systems, system{n, 1, i%2 == 1, i%3 == 1}, system{n, 21, i%2 == 0, i%3 == 2})
	}
	eachType(t, systems, func(t trial, s system) {
		// A random triangle's condition grows exponentially. The right-hand sides have small solutions,
		// on which multiplying by the inverses of blocks would leave large residuals.
		var stack, given, sides []matrix
		for _, diagonal := range []float64{float64(s.n), 1 + float64(s.n)/64} {
			a := t.normal(s.n, s.n).mapped(func(i, j int, v complex128) complex128 {
				if i == j {
					return v / complex(cmplx.Abs(v), 0)
				}
				return v / complex(diagonal, 0)
			}).rounded(t.typ).triangle(s.lower, 0)
			read := a.triangle(s.lower, cmplx.NaN())
			if s.unit {
				a, read = a.withDiagonal(1), read.withDiagonal(cmplx.NaN())
			}
			stack, given, sides = append(stack, a), append(given, read), append(sides, a.times(t.normal(s.n, s.sides)).rounded(t.typ))
		}
		xs := t.compute(func(g *graph.Graph, in []node) []node {
			return []node{blocked.SolveTriangular(g, in[0], in[1], s.lower, s.unit)}
		}, given, sides)[0]
		for i, a := range stack {
			t.expectProduct("T·x", a, xs[i], sides[i])
		}
	})
}

func TestReflectors(t *testing.T) {
	shapes := [][2]int{{1, 1}, {7, 3}, {64, 70}, {171, 163}}
	if testenv.IsLong() {
		for _, n := range sizes() {
			shapes = append(shapes, [2]int{n, n}, [2]int{n + 37, n}, [2]int{n, n + 5})
		}
	}
	eachType(t, shapes, func(t trial, shape [2]int) {
		m, n, k := shape[0], shape[1], min(shape[0], shape[1])
		huge := 1e300
		if dtype.RealOf(t.typ) == dtype.Float32 {
			huge = 1e30
		}
		scaled := t.normal(m, n).mapped(func(_, j int, v complex128) complex128 { // squares overflow, vanish, or are 0 already
			return v * complex([]float64{huge, 1 / huge, 0, 1}[j%4], 0)
		}).rounded(t.typ)
		stack := []matrix{t.graded(m, n, 1e20), t.normal(m, 1+k/3).times(t.normal(1+k/3, n)).rounded(t.typ), scaled}
		c := t.normal(m, 5)
		results := t.compute(func(g *graph.Graph, in []node) []node {
			packed, tau := blocked.Reflect(g, in[0])
			return []node{packed, blocked.FormQ(g, packed, tau, m), blocked.ApplyReflectors(g, packed, tau, in[1])}
		}, stack, []matrix{c, c, c})

		roundings := 8 + 2*math.Sqrt(float64(m))
		for i, a := range stack {
			q := results[1][i]
			t.expectWithin("Qᴴ·Q", q.adjoint().times(q), identity(m), roundings, func(int, int) float64 { return 1 })
			t.expectWithin("Q·R", q.times(results[0][i].triangle(false, 0)), a, roundings, columnNorms(a))
			t.expectWithin("the reflected c", results[2][i], q.times(c), roundings, columnNorms(c))
		}
	})
}

func columnNorms(a matrix) func(i, j int) float64 {
	norms := make([]float64, len(a[0]))
	for _, row := range a {
		for j, v := range row {
			norms[j] = math.Hypot(norms[j], cmplx.Abs(v))
		}
	}
	return func(_, j int) float64 { return norms[j] }
}
