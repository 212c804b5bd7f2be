package complextest

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// nonlinear has what [steps] and [All] lack. The arguments are 3×3.
var nonlinear = map[string]func(x, y array) array{
	"divide":   func(x, y array) array { return x.Div(y) },
	"pow":      func(x, y array) array { return x.Pow(y) },
	"powers":   func(x, y array) array { return x.Pow(3).Add(y.Pow(-5)).Add(x.Pow(0.5 + 1i)).Add(y.Rsqrt()) },
	"prod":     func(x, y array) array { return x.Prod(0).Add(y.Prod()) },
	"cumprod":  func(x, _ array) array { return x.CumProd(1) },
	"moments":  func(x, y array) array { return x.Mean(0).Add(y.Var(1)).Mul(x.Std()) },
	"nan":      func(x, y array) array { return x.NanMean(0).Add(y.NanVar(1)).Mul(x.NanSum()) },
	"average":  func(x, y array) array { return x.Average(y, weft.ReduceConfig{}) },
	"vecdot":   func(x, y array) array { return x.VecDot(y, 0) },
	"sort":     func(x, y array) array { return x.Sort(0).Mul(y.SortDescending(1)) },
	"complex":  func(x, y array) array { return weft.Complex(x.Abs(), y.Sum().Real()) },
	"multiply": func(x, y array) array { return x.MulAt(y.Slice(weft.At(0)), weft.At(1)) },
	"recurrence": func(x, y array) array {
		final, ys := weft.Scan(func(carry, row arrays) (next, out arrays) {
			return arrays{carry[0].MatMul(y).Mul(y.Mean()).Add(row[0]).Mul(0.3i)}, arrays{carry[0].Square()}
		}, arrays{y.Slice(weft.At(0))}, arrays{x}, weft.ScanConfig{})
		return ys[0].Add(final[0])
	},
	"mapped branch": func(x, y array) array {
		return weft.VMap(func(in ...array) arrays {
			return weft.Cond(in[0].Sum().Real().Greater(0), func(in ...array) arrays { return arrays{in[0].MatMul(y)} },
				func(in ...array) arrays { return arrays{in[0].Exp()} }, in[0])
		}, weft.VMapConfig{})(x)[0]
	},
}

// Gradients checks first and second derivatives of real losses, for one in every few functions, in complex128.
func Gradients(t *testing.T, rt *weft.Runtime, every int) {
	cases := maps.Clone(nonlinear)
	for _, s := range steps {
		if s.name != "while" && s.name != "in two" { // one has no gradient, and the other needs an even size
			cases["step "+s.name] = s.complex
		}
	}
	for _, f := range All {
		cases[f.Name] = func(x, y array) array { return f.Apply(x).Mul(y) }
	}
	for i, name := range slices.Sorted(maps.Keys(cases)) {
		if i%every != 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(i), 19))
			loss := realLoss(func(in ...array) arrays { return arrays{cases[name](in[0], in[1])} })
			checkSlope(t, rt, r, loss)
			checkSlope(t, rt, r, realLoss(weft.Grad(loss, weft.GradConfig{Args: []int{0, 1}})))
		})
	}
}

// realLoss returns a real function of f's results, which depends on both parts of each and is not linear.
func realLoss(f func(...array) arrays) func(...array) arrays {
	return wefttest.Single(func(in ...array) array {
		var terms arrays
		for _, z := range f(in...) {
			terms = append(terms, z.Mul(0.6-0.8i).Real().Add(z.Real().Mul(z.Imag().Add(0.5)).Mul(0.1)).Sum())
		}
		return weft.Stack(0, terms...).Sum()
	})
}

// checkSlope moves each argument along a random direction d. The loss must change at the rate Re Σ conj(gradient)×d.
func checkSlope(t *testing.T, rt *weft.Runtime, r *rand.Rand, loss func(...array) arrays) {
	const h = 1e-6
	random := func() array { return weft.FromSlice(rt, draw(r, 9), 3, 3) }
	in := arrays{random(), random()}
	compiled := weft.JIT(rt, loss)
	for i, grad := range weft.JIT(rt, weft.Grad(loss, weft.GradConfig{Args: []int{0, 1}}))(in...) {
		d := random()
		at := func(by float64) float64 {
			moved := slices.Clone(in)
			moved[i] = in[i].Add(d.Mul(by))
			return wefttest.AsDoubles(t, compiled(moved...)[0])[0]
		}
		got, want := wefttest.AsDoubles(t, grad.Conj().Mul(d).Real().Sum())[0], (at(h)-at(-h))/(2*h)
		if !(math.Abs(got-want) <= 1e-6*(1+math.Abs(want))+1e-9*math.Abs(at(0))) {
			t.Errorf("the slope for argument %d is %v, but finite differences give %v", i, got, want)
		}
	}
}
