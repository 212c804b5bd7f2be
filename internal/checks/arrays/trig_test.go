package arrays

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

var circular = []struct {
	name   string
	of     func(*weft.Array) *weft.Array
	bounds [2]float64 // in ULP, for float32 and float64
}{
	{"sin", (*weft.Array).Sin, [2]float64{1.6, 0.9}},
	{"cos", (*weft.Array).Cos, [2]float64{1.6, 0.9}},
	{"tan", (*weft.Array).Tan, [2]float64{3.5, 1}},
}

// preciseCircular returns the sine, cosine and tangent of x by Maclaurin's series.
func preciseCircular(x float64) [3]*big.Float {
	number := func(v float64) *big.Float { return new(big.Float).SetPrec(128).SetFloat64(v) }
	quarters, rest := naive.ReduceAngle(x)
	rest.SetPrec(128)
	sums, term := [4]*big.Float{number(0), number(0), number(0), number(0)}, number(1)
	for n := range 26 {
		sums[n%4].Add(sums[n%4], term)
		term.Mul(term, rest).Quo(term, number(float64(n+1)))
	}
	sin, cos := sums[1].Sub(sums[1], sums[3]), sums[0].Sub(sums[0], sums[2])
	for range quarters {
		sin, cos = cos, sin.Neg(sin)
	}
	return [3]*big.Float{sin, cos, number(0).Quo(sin, cos)}
}

// nearQuarterTurns returns the floats m×2^e that come nearest to multiples of π/2.
// Their m are denominators in the continued fraction of 2^e/(π/2).
func nearQuarterTurns(digits, e int) []float64 {
	r := new(big.Float).SetPrec(1300).SetMantExp(big.NewFloat(1), e)
	r.SetPrec(1300).Quo(r, naive.QuarterTurn())
	for before, m := 0.0, 1.0; ; {
		whole, _ := r.Int(nil)
		r.Sub(r, new(big.Float).SetInt(whole)).SetPrec(256).Quo(big.NewFloat(1), r)
		a, _ := r.Float64()
		next := math.Floor(a)*m + before
		if next >= math.Ldexp(1, digits) {
			return []float64{math.Ldexp(m, e), -math.Ldexp(before, e)}
		}
		before, m = m, next
	}
}

// angles covers every exponent of a type, with the hardest cases of each, in no order.
func angles[T float32 | float64](digits, least, most int) (all []T) {
	r := rand.New(rand.NewPCG(1, 2))
	for e := least; e < most; e++ {
		for range 1 + 4000/most {
			all = append(all, T(math.Ldexp(1+0.99*r.Float64(), e)*float64(1-2*r.IntN(2))))
		}
		if e >= 0 {
			power := math.Ldexp(1, e)
			for _, x := range append(nearQuarterTurns(digits, e+1-digits), power, power*(2-math.Ldexp(2, -digits))) {
				all = append(all, T(x))
			}
		}
	}
	for i := range 4000 {
		all = append(all, T(math.Ldexp(r.Float64(), r.IntN(36))), T(float64(i%500)*math.Pi/4+r.NormFloat64()/50))
	}
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func TestCircularAccuracy(t *testing.T) {
	singles, doubles := angles[float32](24, -149, 128), angles[float64](53, -1074, 1024)
	if !slices.Contains(singles, 16367173*0x1p72) || !slices.Contains(doubles, 6381956970095103*0x1p797) {
		t.Fatal("the known worst cases are missing")
	}
	t.Run("float32", func(t *testing.T) { checkCircular(t, singles, 0, 24, -149) })
	t.Run("float64", func(t *testing.T) { checkCircular(t, doubles, 1, 53, -1074) })
}

func checkCircular[T float32 | float64](t *testing.T, xs []T, width, digits, least int) {
	var first [3][]T
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		x := weft.FromSlice(rt, xs, len(xs))
		for i, f := range circular {
			if first[i] == nil {
				first[i] = wefttest.Elements[T](t, f.of(x))
			}
			for _, y := range wefttest.BothWays(func(in ...*weft.Array) *weft.Array { return f.of(in[0]) }, x) {
				wefttest.Expect(t, y, first[i]...)
			}
			// Sorted, the ordinary arguments have no huge neighbours.
			sorted, byArgument := slices.Sorted(slices.Values(xs)), make(map[T]T)
			for j, x := range xs {
				byArgument[x] = first[i][j]
			}
			y := f.of(weft.FromSlice(rt, sorted, len(sorted)))
			for j, x := range sorted {
				sorted[j] = byArgument[x]
			}
			wefttest.Expect(t, y, sorted...)
		}
	})
	var worst [3]float64
	for j, x := range xs {
		for i, want := range preciseCircular(float64(x)) {
			diff := new(big.Float).Sub(want, big.NewFloat(float64(first[i][j])))
			ulp, _ := diff.SetMantExp(diff, -max(want.MantExp(nil)-digits, least)).Float64()
			if worst[i] = max(worst[i], math.Abs(ulp)); worst[i] > circular[i].bounds[width] {
				t.Fatalf("%s(%x) is %v, which is %.2f ULP from %.20g", circular[i].name, x, first[i][j], ulp, want)
			}
		}
	}
	t.Logf("%.3f ULP", worst)
}

func TestCircularExtremes(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, typ := range []weft.DType{weft.Float16, weft.BFloat16, weft.Float32, weft.Float64} {
			x := wefttest.Vector(rt, 0, float32(math.Copysign(0, -1)), infinity, -infinity, nan).AsType(typ)
			for i, f := range circular {
				want := []float32{infinity, -infinity, nan, nan, nan}
				if i == 1 {
					want[0], want[1] = 1, 1
				}
				// The reciprocal shows the sign of a zero.
				expectOf(t, x, func(x *weft.Array) *weft.Array { return weft.Div(1, f.of(x)).AsType(weft.Float32) }, want...)
			}
		}
	})
}

// The branch must be right wherever fusion puts it: hoisted, shared between rows, or among accumulators.
func TestCircularFused(t *testing.T) {
	type array = *weft.Array
	programs := map[string]func(x, row, column array) array{
		"broadcast": func(x, row, column array) array { return x.Mul(row.Sin()).Add(column.Cos()) },
		"nested":    func(x, _, _ array) array { return x.Tan().Mul(1e12).Sin().Add(x.Cos()).Sub(x.Sin()) },
		"columns":   func(x, row, _ array) array { return x.Mul(row).Sin().Max(0) },
		"passes": func(x, _, column array) array {
			return x.Cos().Sub(x.Cos().Max(1).Reshape(-1, 1).Mul(column).Sin())
		},
		"strided":  func(x, _, _ array) array { return x.Transpose().Tan().ArgMax(1) },
		"widened":  func(x, _, _ array) array { return x.AsType(weft.Float64).Sin().Add(x.AsType(weft.Float32).Sin()) },
		"constant": func(x, _, _ array) array { return x.Add(x.Runtime().Scalar(x.DType(), 1e30).Sin()) },
	}
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		r := rand.New(rand.NewPCG(3, 4))
		draw := func(typ weft.DType, rows, columns int) array {
			data := make([]float64, rows*columns)
			for i := range data {
				data[i] = math.Ldexp(r.NormFloat64(), 50*(r.IntN(12)/11))
			}
			return weft.FromSlice(rt, data, rows, columns).AsType(typ)
		}
		for _, typ := range []weft.DType{weft.Float32, weft.Float64} {
			for _, shape := range [][2]int{{37, 3}, {13, 301}} {
				in := []array{draw(typ, shape[0], shape[1]), draw(typ, 1, shape[1]), draw(typ, shape[0], 1)}
				for name, f := range programs {
					t.Run(fmt.Sprint(name, typ, shape), func(t *testing.T) {
						want, err := weft.ToSlice[float64](f(in[0], in[1], in[2]).AsType(weft.Float64))
						if err != nil {
							t.Fatal(err)
						}
						wefttest.Expect(t, weft.JIT(rt, f)(in[0], in[1], in[2]).AsType(weft.Float64), want...)
					})
				}
			}
		}
	})
}
