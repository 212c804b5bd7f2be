package expand_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

var floats = []dtype.DType{dtype.Float32, dtype.Float64}

// function describes a function of floats. Those of one operand ignore y.
type function struct {
	op      kernel.Op
	bounds  [2]float64                    // the error allowed in float32 and float64, in ULP
	rough   func(x, y float64) float64    // right for zeros, infinities and NaN
	precise func(x, y float64) *big.Float // needs finite operands that are not 0

	// draw returns operands of interest, for a type whose logarithms reach span.
	draw func(r *rand.Rand, span float64) (x, y float64)
}

func uniform(r *rand.Rand, limit float64) float64 { return limit * (2*r.Float64() - 1) }

// scattered returns a number below limit, at one of several scales.
func scattered(r *rand.Rand, limit float64) float64 {
	return math.Ldexp(uniform(r, limit), -r.IntN(10))
}

var accuracies = []function{
	{
		kernel.Exp, [2]float64{1.75, 1},
		func(x, _ float64) float64 { return math.Exp(x) },
		func(x, _ float64) *big.Float { return preciseExp(precise(max(-800, min(x, 800)))) },
		func(r *rand.Rand, span float64) (x, y float64) { return scattered(r, span), 0 },
	},
	{
		kernel.Log, [2]float64{1.5, 1.4},
		func(x, _ float64) float64 { return math.Log(x) },
		func(x, _ float64) *big.Float { return preciseLog(x) },
		func(r *rand.Rand, _ float64) (x, y float64) { return math.Exp(scattered(r, 8)), 0 },
	},
	{
		kernel.Tanh, [2]float64{2.49, 2.49},
		func(x, _ float64) float64 { return math.Tanh(x) },
		func(x, _ float64) *big.Float { return preciseTanh(x) },
		func(r *rand.Rand, _ float64) (x, y float64) { return scattered(r, 21), 0 },
	},
	{
		kernel.Erf, [2]float64{2, 2},
		func(x, _ float64) float64 { return math.Erf(x) },
		func(x, _ float64) *big.Float { return preciseErf(x) },
		func(r *rand.Rand, _ float64) (x, y float64) { return math.Ldexp(uniform(r, 6.5), -r.IntN(4)), 0 },
	},
	{
		kernel.Pow, [2]float64{1, 1},
		math.Pow,
		func(x, y float64) *big.Float {
			w := preciseLog(math.Abs(x))
			if v, _ := w.Mul(w, precise(y)).Float64(); math.Abs(v) > 800 {
				w = precise(math.Copysign(800, v))
			}
			return w.Mul(preciseExp(w), precise(math.Copysign(1, math.Pow(x, y))))
		},
		func(r *rand.Rand, span float64) (x, y float64) {
			l := scattered(r, 8)
			return math.Exp(l), uniform(r, span) / l
		},
	},
}

// ulpError returns how far got is from want, in units of want's last place.
func ulpError(got dtype.Scalar, want *big.Float) float64 {
	digits, least := 53, -1074
	if got.Type == dtype.Float32 {
		digits, least = 24, -149
	}
	nearest, _ := want.Float64()
	if rounded := dtype.Float(nearest).To(got.Type); math.IsInf(rounded.Float(), 0) || isNaN(got) {
		return choose(got == rounded, 0, math.Inf(1))
	}
	if math.Signbit(got.Float()) != want.Signbit() {
		return math.Inf(1)
	}
	diff := precise(got.Float())
	diff.SetMantExp(diff.Sub(diff, want), -max(want.MantExp(nil)-digits, least))
	e, _ := diff.Float64()
	return math.Abs(e)
}

func TestAccuracy(t *testing.T) {
	ordinary := func(v float64) bool { return 0 < math.Abs(v) && !math.IsInf(v, 0) }
	for _, f := range accuracies {
		for width, typ := range floats {
			t.Run(fmt.Sprint(f.op, "/", typ), func(t *testing.T) {
				r, columns := newRand(), operands(*samples/2, operandTypes(f.op, typ)...)
				for range 2 * *samples {
					x, y := f.draw(r, []float64{105, 746}[width])
					for i := range columns {
						columns[i] = append(columns[i], dtype.Float([]float64{x, y}[i]).To(typ))
					}
				}
				worst := 0.0
				n := len(columns[0])
				results := compile(t, oneOp(f.op, typ), expand.Target{}).run(n, columns...)
				if f.op == kernel.Pow && typ == dtype.Float32 { // which has another form there
					results = append(results, compile(t, oneOp(f.op, typ), gpu).run(n, columns...)...)
				}
				for i, got := range results {
					args := row(columns, i%n)
					x, y := args[0].Float(), args[len(args)-1].Float()
					if rough := f.rough(x, y); !ordinary(x) || !ordinary(y) || math.IsNaN(rough) {
						if !same(got, dtype.Float(rough).To(typ)) {
							t.Fatalf("%v gives %v, want %v", args, got, rough)
						}
						continue
					}
					want := f.precise(x, y)
					if worst = max(worst, ulpError(got, want)); worst > f.bounds[width] {
						t.Fatalf("%v gives %v, which is %.2f ULP from %.20g", args, got, worst, want)
					}
				}
				t.Logf("%.3f ULP", worst)
			})
		}
	}
}

func call(t *testing.T, op kernel.Op, typ dtype.DType, args ...float64) (float64, *machine) {
	t.Helper()
	var columns [][]dtype.Scalar
	for _, x := range args {
		columns = append(columns, []dtype.Scalar{dtype.Float(x).To(typ)})
	}
	m := compile(t, oneOp(op, typ), expand.Target{})
	return m.run(1, columns...)[0].Float(), m
}

func TestExactResults(t *testing.T) {
	for _, c := range []struct {
		op   kernel.Op
		args []float64
		want float64
	}{
		{kernel.Exp, []float64{0}, 1},
		{kernel.Exp, []float64{-1e4}, 0},
		{kernel.Log, []float64{1}, 0},
		{kernel.Tanh, []float64{100}, 1},
		{kernel.Tanh, []float64{-100}, -1},
		{kernel.Erf, []float64{10}, 1},
		{kernel.Erf, []float64{-10}, -1},
		{kernel.Pow, []float64{-2, 3}, -8},
		{kernel.Pow, []float64{2, -10}, 0x1p-10},
		{kernel.Pow, []float64{49, 0.5}, 7},
	} {
		for _, typ := range append(floats, dtype.Float16, dtype.BFloat16) {
			if got, _ := call(t, c.op, typ, c.args...); math.Float64bits(got) != math.Float64bits(c.want) {
				t.Errorf("%v %v of %v is %v, want %v", typ, c.op, c.args, got, c.want)
			}
		}
	}
}

func TestPowIsExactWhereItCanBe(t *testing.T) {
	for _, typ := range floats {
		r, columns := newRand(), make([][]dtype.Scalar, 2)
		var want []dtype.Scalar
		add := func(x, y, power float64) {
			columns[0], columns[1] = append(columns[0], dtype.Float(x).To(typ)), append(columns[1], dtype.Float(y).To(typ))
			want = append(want, dtype.Float(power).To(typ))
		}
		for x := 2.0; x < 300; x++ {
			for y, power := 1.0, x; power < choose(typ == dtype.Float32, 0x1p24, 0x1p53); y, power = y+1, power*x {
				add(x, y, power)
			}
			add(x*x, 0.5, x)
		}
		for range *samples {
			x := random(r, typ).Float()
			add(x, 1, x)
		}
		for i, got := range compile(t, oneOp(kernel.Pow, typ), expand.Target{}).run(len(want), columns...) {
			if !same(got, want[i]) {
				t.Fatalf("%v pow of %v is %v, want %v", typ, row(columns, i), got, want[i])
			}
		}
	}
}

func TestOddAndBounded(t *testing.T) {
	for _, op := range []kernel.Op{kernel.Tanh, kernel.Erf} {
		for _, typ := range floats {
			r := newRand()
			var xs []dtype.Scalar
			for range 2 * *samples {
				x := 22 * r.Float64()
				xs = append(xs, dtype.Float(x).To(typ), dtype.Float(-x).To(typ))
			}
			ys := compile(t, oneOp(op, typ), expand.Target{}).run(len(xs), xs)
			for i := 0; i < len(xs); i += 2 {
				if y := ys[i].Float(); y > 1 || y != -ys[i+1].Float() {
					t.Fatalf("%v %v of ±%v is %v", typ, op, xs[i], ys[i:i+2])
				}
			}
		}
	}
}

// Many processors are a hundred times slower on subnormals.
func TestNoNeedlessSubnormals(t *testing.T) {
	for _, typ := range floats {
		for _, op := range append(functions, kernel.Mod) {
			for _, x := range []float64{math.Inf(-1), -1e30, -1e9, -1e4, -80, -1, 0, 1e-9, 0.3, 1, 5, 80, 1e9} {
				if got, m := call(t, op, typ, []float64{x, 1.7}[:op.Arity()]...); m.subnormal {
					t.Errorf("%v %v of %v passes through a subnormal to reach %v", typ, op, x, got)
				}
			}
		}
	}
}
