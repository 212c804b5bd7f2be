package bench

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

func TestCheckRejectsWrongResults(t *testing.T) {
	const rows = 9
	inLastRow := func(x *weft.Array, v weft.Operand) *weft.Array {
		return weft.Where(x.Runtime().Arange(weft.Int64, rows).Equal(rows-1), v, x)
	}
	for _, test := range []struct {
		name, formula string
		spoil         func(*weft.Array) *weft.Array
	}{
		{"small error", "sum1", func(x *weft.Array) *weft.Array { return x.Mul(1.0001) }},
		{"one element", "sum1", func(x *weft.Array) *weft.Array { return inLastRow(x, 0) }},
		{"NaN", "sum1", func(x *weft.Array) *weft.Array { return inLastRow(x.Flip(), math.NaN()).Flip() }},
		{"shape", "sum1", func(x *weft.Array) *weft.Array { return x.ExpandDims(1) }},
		{"type", "sum1", func(x *weft.Array) *weft.Array { return x.AsType(weft.Float64) }},
		{"other index", "argmax1", func(x *weft.Array) *weft.Array { return x.Xor(1) }},
		{"negative index", "argmax1", func(x *weft.Array) *weft.Array { return inLastRow(x, -1) }},
		{"index past the end", "argmax1", func(x *weft.Array) *weft.Array { return inLastRow(x, 6) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := mustLoad(t, Case{Formula: test.formula, Shapes: [][]int{{rows, 6}}})
			right := w.call
			w.call = func() []*weft.Array { return []*weft.Array{test.spoil(right()[0])} }
			if _, err := w.check(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "wrong result") {
				t.Errorf("got %v; want a wrong result", err)
			}
		})
	}
}

func TestCheckRejectsOtherKindsOfWrongResult(t *testing.T) {
	for name, spoil := range map[string]func(*weft.Array) *weft.Array{
		"normal_1M":       func(x *weft.Array) *weft.Array { return x.Mul(1.2) },
		"axpy_4M_bf16":    func(x *weft.Array) *weft.Array { return x.Mul(1.05) },
		"sum_16M_u8":      func(x *weft.Array) *weft.Array { return x.Add(1) },
		"argsort_256K":    func(x *weft.Array) *weft.Array { return x.Roll(1, 0) },
		"top10_256x10007": func(x *weft.Array) *weft.Array { return x.Flip(1) },
	} {
		t.Run(name, func(t *testing.T) {
			c := shrunk(named(t, name))
			for _, shape := range c.Shapes {
				shape[len(shape)-1] = 20000
			}
			w := mustLoad(t, c)
			if _, err := w.check(t.Context()); err != nil {
				t.Fatal(err)
			}
			right := w.call
			w.call = func() []*weft.Array { return []*weft.Array{spoil(right()[0])} }
			if _, err := w.check(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "wrong result") {
				t.Errorf("got %v; want a wrong result", err)
			}
		})
	}
}

func TestCheckRejectsWrongFactorsAndSpectra(t *testing.T) {
	type results = []*weft.Array
	nudged := func(x *weft.Array) *weft.Array { return x.AddAt(1e-9, weft.Ellipsis(), weft.At(-1)) }
	for _, test := range []struct {
		name, row string
		spoil     func(r results) results
	}{
		{"solution", "solve_10Kx4_f64", func(r results) results { return results{r[0].AddAt(1e-9, weft.At(-1), weft.At(2))} }},
		{"NaN", "solve_10Kx4_f64", func(r results) results { return results{r[0].SetAt(math.NaN(), weft.At(3))} }},
		{"upper factor", "cholesky_1024_f64", func(r results) results { return results{r[0].Transpose()} }},
		{"Q not orthogonal", "qr_512_f64", func(r results) results { return results{r[0].Mul(2), r[1].Div(2)} }},
		{"R not triangular", "qr_512_f64", func(r results) results { return results{r[0].Flip(1), r[1].Flip(0)} }},
		{"eigenvalue", "eigh_256_f64", func(r results) results { return results{nudged(r[0]), r[1]} }},
		{"order of eigenvalues", "eigh_256_f64", func(r results) results { return results{r[0].Flip(), r[1].Flip(1)} }},
		{"singular vector", "svd_256_f64", func(r results) results { return results{r[0], r[1], nudged(r[2])} }},
		{"negative singular values", "svd_256_f64", func(r results) results { return results{r[0].Flip(1).Neg(), r[1].Flip().Neg(), r[2].Flip(0)} }},
		{"conjugate spectrum", "rfft_1000x400_f64", func(r results) results { return results{r[0].Conj()} }},
		{"one frequency", "fft_100003_c128", func(r results) results { return results{nudged(r[0])} }},
		{"real product", "matmul_512_c128", func(r results) results { return results{r[0].Real()} }},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := mustLoad(t, shrunk(named(t, test.row)))
			right := w.call
			w.call = func() results { return test.spoil(right()) }
			if _, err := w.check(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "wrong result") {
				t.Errorf("got %v; want a wrong result", err)
			}
		})
	}
}

func TestErrorIsRelativeToTheGreatestElement(t *testing.T) {
	want := expected{shape: []int{2}, at: func(i int) float64 { return []float64{-8, 1}[i] }}
	if got, err := want.compare([]float64{-8, 3}, 1); got != 0.25 || err != nil {
		t.Errorf("got %v, %v; want 0.25", got, err)
	}
}

func TestNearTieMayGoEitherWay(t *testing.T) {
	want := plainArgMax(1)([]tensor{{[]int{1, 3}, []float64{1 - 1e-9, 1, 0.5}}})
	for index, right := range []bool{true, true, false} {
		if _, err := want.compare([]float64{float64(index)}, 1e-6); (err == nil) != right {
			t.Errorf("index %d: got %v", index, err)
		}
	}
}

func TestOnlyCostlyResultsAreSampled(t *testing.T) {
	const n = 1003
	if all := slices.Collect(expected{shape: []int{n}, terms: maxTerms / n}.positions()); len(slices.Compact(all)) != n {
		t.Errorf("got %d positions of %d", len(all), n)
	}
	some := slices.Sorted(expected{shape: []int{n}, terms: maxTerms / 100}.positions())
	if len(some) < 90 || len(some) > 102 || some[0] != 0 || some[len(some)-1] != n-1 {
		t.Errorf("got %v; want about 100 positions from 0 to %d", some, n-1)
	}
}
