package accuracy_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testrt"
)

var samples = flag.Int("samples", 1000, "random float64 operands for each function; float32 takes 20 times as many")

// formats gives each type's digits and the exponent of its least subnormal.
var formats = map[weft.DType]struct{ digits, least int }{
	weft.Float16: {11, -24}, weft.BFloat16: {8, -133}, weft.Float32: {24, -149}, weft.Float64: {53, -1074},
}

// edges returns the values of t at which functions tend to go wrong.
func edges(t weft.DType) (all column) {
	for _, v := range []float64{0, 0.5, 1, 2, 88.7, 89.4, 709.7, 710.4, math.Inf(1), math.NaN()} {
		all = append(all, dtype.Float(v).To(t), dtype.Float(-v).To(t))
	}
	for _, bits := range []uint64{1, dtype.Float(1).To(t).Bits - 1, dtype.Highest(t).Bits - 1} {
		all = append(all, dtype.Scalar{Type: t, Bits: bits}, dtype.Scalar{Type: t, Bits: bits | 1<<(8*t.Size()-1)})
	}
	return all
}

// draw returns a float of any exponent, or one near 0, near ±1 or within span.
func draw(r *rand.Rand, t weft.DType, span float64) dtype.Scalar {
	v := 2*r.Float64() - 1
	switch r.IntN(6) {
	case 0:
		return dtype.Scalar{Type: t, Bits: r.Uint64() >> (64 - 8*t.Size())}
	case 1:
		v = math.Ldexp(v, r.IntN(128)-64)
	case 2:
		v = float64(2*r.IntN(2)-1) + math.Ldexp(v, -r.IntN(formats[t].digits))
	case 3:
		v *= span
	default:
		v = math.Ldexp(v*span, -r.IntN(math.Ilogb(span)+3))
	}
	return dtype.Float(v).To(t)
}

// operands returns every pair of edges, and then every half or random floats.
func operands(t weft.DType, span float64) (xs, ys column) {
	r, special := rand.New(rand.NewPCG(1, 2)), edges(t)
	for _, x := range special {
		xs, ys = append(xs, slices.Repeat(column{x}, len(special))...), append(ys, special...)
	}
	switch t {
	case weft.Float32, weft.Float64:
		for range *samples * map[weft.DType]int{weft.Float32: 20, weft.Float64: 1}[t] {
			xs, ys = append(xs, draw(r, t, span)), append(ys, draw(r, t, span))
		}
	default:
		for bits := range uint64(1 << 16) {
			xs, ys = append(xs, dtype.Scalar{Type: t, Bits: bits}), append(ys, draw(r, t, span))
		}
	}
	return xs, ys
}

func ordinary(v float64) bool { return v != 0 && math.Abs(v) <= math.MaxFloat64 }

// errorOf returns how far got is from f(x, y), in units of the latter's last place.
func (f function) errorOf(got dtype.Scalar, x, y float64) float64 {
	if f.unary {
		y = 1
	}
	want, residue := f.rough(x, y), 0.0
	format := formats[got.Type]
	unit := max(math.Ilogb(want), format.least) - format.digits + 1
	special := !ordinary(x) || !ordinary(y) || !ordinary(want) && (want != 0 || x == 1)
	if got.Type == weft.Float64 && !special {
		exact := f.precise(num(x), num(y))
		want, unit = float(exact), max(exact.MantExp(nil)-format.digits, format.least)
		residue = float(ldexp(sub(exact, num(want)), -unit))
	}
	rounded := dtype.Float(want).To(got.Type)
	switch {
	case want == 0 && got == rounded:
		return 0
	case isNaN(got), isNaN(rounded), math.IsInf(rounded.Float(), 0):
		if same(got, rounded) {
			return 0
		}
		return math.Inf(1)
	case f.slack == nil && math.Signbit(got.Float()) != math.Signbit(want):
		return math.Inf(1)
	}
	e := math.Abs(math.Ldexp(got.Float()-want, -max(unit, format.least)) - residue)
	if f.slack != nil && !dtype.IsHalf(got.Type) {
		e /= f.slack(x, want)
	}
	return e
}

// TestSweep measures the first instruction set, and holds the others to its bits.
func TestSweep(t *testing.T) {
	first := make(map[string]column)
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, typ := range []weft.DType{weft.Float16, weft.BFloat16, weft.Float32, weft.Float64} {
			for _, f := range functions {
				name := fmt.Sprint(f.name, "/", typ)
				t.Run(name, func(t *testing.T) {
					xs, ys := operands(typ, f.span)
					got := run(t, rt, f.call, xs, ys)
					if first[name] == nil {
						first[name] = got
						f.measure(t, got, xs, ys)
					} else if !slices.EqualFunc(got, first[name], same) {
						t.Error("the instruction sets differ")
					}
				})
			}
		}
	})
}

func (f function) measure(t *testing.T, got, xs, ys column) {
	bound, worst, at := f.bound, 0.0, 0
	if dtype.IsHalf(got[0].Type) {
		bound = 0.51
	}
	for i := range got {
		if e := f.errorOf(got[i], xs[i].Float(), ys[i].Float()); e > worst || math.IsNaN(e) {
			worst, at = e, i
		}
	}
	report := t.Logf
	if !(worst <= bound) {
		report = t.Errorf
	}
	report("%s %v: %.3f ULP of %v allowed, at (%v, %v), which gives %v", f.name, got[0].Type, worst, bound, xs[at], ys[at], got[at])
}

func TestExactResults(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for typ, format := range formats {
			check := func(name string, f func(*array) *array, from, to int, pair func(n int) (x, y float64)) {
				var v vectors
				for n := from; n <= to; n++ {
					x, y := pair(n)
					if s := dtype.Float(x).To(typ); s.Float() == x {
						v.xs, v.want, v.ulp = append(v.xs, s), append(v.want, dtype.Float(y).To(typ)), append(v.ulp, 0)
					}
				}
				v.check(t, rt, name, f)
			}
			check("Exp2", (*array).Exp2, -1100, 1100, func(n int) (x, y float64) { return float64(n), math.Ldexp(1, n) })
			check("Log2", (*array).Log2, format.least, 1023, func(n int) (x, y float64) { return math.Ldexp(1, n), float64(n) })
			check("Log10", (*array).Log10, 0, 22, func(n int) (x, y float64) { return math.Pow10(n), float64(n) })
			check("Cbrt", (*array).Cbrt, -5000, 5000, func(n int) (x, y float64) { return float64(n * n * n), float64(n) })
			check("Erfc", (*array).Erfc, -1, 1, func(n int) (x, y float64) { return float64(64 * n), float64(1 - n) })
			check("Cosh", (*array).Cosh, 0, 0, func(int) (x, y float64) { return 0, 1 })
			check("Sigmoid", (*array).Sigmoid, -1, 1, func(n int) (x, y float64) { return float64(1024 * n), float64(n+1) / 2 })
		}
	})
}
