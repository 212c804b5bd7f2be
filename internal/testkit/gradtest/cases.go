package gradtest

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type (
	vector  = []float64
	vectors = [][]float64
	formula = func(in ...*array) *array
)

// example is the gradient of the sum of f's result, for each of some vectors.
type example struct {
	name     string
	f        formula
	in, want vectors
}

// exampleUnits is the error allowed in an example, in units of the last place.
const exampleUnits = 16

// Kinds checks one example of each kind of fault, eager and compiled. It builds few kernels.
func Kinds(t *testing.T, rt *weft.Runtime, typ weft.DType) { formatOf(typ).check(t, rt, kinds) }

// Examples checks all the others.
func Examples(t *testing.T, rt *weft.Runtime, typ weft.DType) {
	formatOf(typ).check(t, rt, rounding, masks, hiddenNaN, ranges, secondOrder)
}

func (f format) check(t *testing.T, rt *weft.Runtime, tables ...func(format) []example) {
	for _, table := range tables {
		for _, e := range table(f) {
			t.Run(e.name, func(t *testing.T) { e.check(t, rt, f) })
		}
	}
}

func (e example) check(t *testing.T, rt *weft.Runtime, f format) {
	var args []*array
	var c weft.GradConfig
	for i, values := range e.in {
		args, c.Args = append(args, f.upload(rt, values)), append(c.Args, i)
	}
	grad := weft.Grad(wefttest.Single(func(in ...*array) *array { return e.f(in...).Sum() }), c)
	eager := grad(args...)
	if err := eager[0].Err(); errors.Is(err, weft.ErrUnsupported) && strings.Contains(err.Error(), "cannot sort") {
		t.Skip(err)
	}
	for _, grads := range [][]*array{eager, weft.JIT(rt, grad)(args...)} {
		for i, want := range e.want {
			got := f.download(t, grads[i])
			if !slices.EqualFunc(got, want, func(got, want float64) bool { return f.near(got, want, exampleUnits) }) {
				t.Errorf("at %v, gradient %d is %v, want %v", e.in, i, got, want)
			}
		}
	}
}

func one(f func(*array) *array) formula { return func(in ...*array) *array { return f(in[0]) } }

func two(f func(*array, weft.Operand) *array) formula {
	return func(in ...*array) *array { return f(in[0], in[1]) }
}

func all(f func(*array, ...int) *array) formula {
	return func(in ...*array) *array { return f(in[0]) }
}

// pairs applies f to the rows of two elements that its argument is cut into.
func pairs(f func(*array, ...int) *array) formula {
	return func(in ...*array) *array { return f(in[0].Reshape(-1, 2), 1) }
}

// only keeps one element of f's result, so that the others have a gradient of 0.
func only(i int, f formula) formula {
	return func(in ...*array) *array { return f(in...).Reshape(-1).Slice(weft.At(i)) }
}

func softmaxOf(x *array, _ ...int) *array    { return x.Softmax(-1) }
func logSoftmaxOf(x *array, _ ...int) *array { return x.LogSoftmax(-1) }

func norm(p float64) formula {
	return func(in ...*array) *array { return in[0].VectorNorm(p, weft.ReduceConfig{}) }
}

func running(op weft.ReduceOp) formula {
	return func(in ...*array) *array { return in[0].Accumulate(op, weft.AccumulateConfig{}) }
}

func updated(update func(*array, weft.Operand, ...weft.Index) *array, at ...int64) formula {
	return func(in ...*array) *array { return update(in[0], in[1], weft.By(weft.FromSlice(in[0].Runtime(), at))) }
}

// big returns v, or the type's greatest number if that is less.
func (f format) big(v float64) float64 { return f.round(min(v, f.greatest)) }

func kinds(f format) []example {
	large, tail := f.big(1e8), f.round(-9.010914)
	return []example{
		{"logaddexp of large numbers", two((*array).LogAddExp), vectors{{large}, {large}}, vectors{{0.5}, {0.5}}},
		{"tanh in its tails", one((*array).Tanh), vectors{{tail, 4}}, vectors{{sechSquared(tail), 0.0013409506830258969}}},
		{
			"logsumexp of a masked row", func(in ...*array) *array { return pairs((*array).LogSumExp)(in...).LogSumExp() },
			vectors{{-inf, -inf, 1, 2}}, vectors{{0, 0, 0.2689414213699951, 0.7310585786300049}},
		},
		{"max of NaN", all((*array).Max), vectors{{1, nan}}, vectors{{nan, nan}}},
		{"gelu_tanh of a large number", one((*array).GELUTanh), vectors{{f.big(1e20)}}, vectors{{1}}},
		{"std of equal numbers", all((*array).Std), vectors{{1, 1, 1}}, vectors{{0, 0, 0}}},
	}
}

// rounding has slopes that cannot be had from a rounded result.
func rounding(f format) []example {
	large, rest := f.big(1e30), sigmoid(-20)
	tenths := math.Floor(1 / f.round(0.1) * (1 - 0x1p-53))
	return []example{
		{"logsumexp of large numbers", all((*array).LogSumExp), vectors{{large, large, 0}}, vectors{{0.5, 0.5, 0}}},
		{"logsumexp of Inf", all((*array).LogSumExp), vectors{{inf, inf, large, -inf}}, vectors{{0.5, 0.5, 0, 0}}},
		{"logaddexp of Inf", two((*array).LogAddExp), vectors{{inf, inf}, {0, inf}}, vectors{{1, 0.5}, {0, 0.5}}},
		{"a sure softmax", only(0, all(softmaxOf)), vectors{{0, -20}}, vectors{{rest * (1 - rest), -rest * (1 - rest)}}},
		{"a sure log_softmax", only(0, all(logSoftmaxOf)), vectors{{0, -20}}, vectors{{rest, -rest}}},
		{"mod by a tenth", two((*array).Mod), vectors{{1}, {0.1}}, vectors{{1}, {-tenths}}},
		{"rem by a tenth", two((*array).Rem), vectors{{1}, {0.1}}, vectors{{1}, {-tenths}}},
	}
}

// masks has terms that are left out, and results that are not used.
func masks(format) []example {
	low, high := sigmoid(-1), sigmoid(1)
	masked := vectors{{-inf, -inf, 1, 2}}
	numbers := func(f formula) formula {
		return func(in ...*array) *array { return weft.Where(in[0].IsNaN(), 0, f(in...)) }
	}
	return []example{
		{"logsumexp", pairs((*array).LogSumExp), masked, vectors{{0, 0, low, high}}},
		{"softmax", only(2, pairs(softmaxOf)), masked, vectors{{0, 0, low * high, -low * high}}},
		{"log_softmax", only(2, pairs(logSoftmaxOf)), masked, vectors{{0, 0, high, -high}}},
		{
			"root of a softmax", func(in ...*array) *array { return only(0, all(softmaxOf))(in...).Add(in[0].Softmax(0).Sqrt().Sum()) },
			vectors{{0, 0, -inf}}, vectors{{0.25, -0.25, 0}},
		},
		{
			"logaddexp", func(in ...*array) *array { return in[0].LogAddExp(in[1]).LogAddExp(in[2]) },
			vectors{{-inf}, {-inf}, {3}}, vectors{{0}, {0}, {1}},
		},
		{"max", only(1, pairs((*array).Max)), vectors{{1, nan, 1, 2}}, vectors{{0, 0, 0, 1}}},
		{
			"kinks", numbers(one(func(x *array) *array { return x.ReLU().Add(x.Abs()).Add(x.Clip(0, 5)) })),
			vectors{{nan, 2}}, vectors{{0, 3}},
		},
		{"log", one(func(x *array) *array { return weft.Where(x.Greater(0), x.Log(), 0) }), vectors{{-1, 2}}, vectors{{0, 0.5}}},
		{"fmax", two((*array).FMax), vectors{{nan, 1, 1}, {1, nan, 2}}, vectors{{0, 1, 0}, {1, 0, 1}}},
		{"sort", only(0, one(func(x *array) *array { return x.Sort(0) })), vectors{{nan, 2, 1}}, vectors{{0, 0, 1}}},
		{"cummax", only(1, running(weft.ReduceMax)), vectors{{1, 2, nan, 3}}, vectors{{0, 1, 0, 0}}},
		{"cumprod", only(1, running(weft.ReduceProd)), vectors{{2, 3, inf, nan}}, vectors{{3, 2, 0, 0}}},
		{"nansum", pairs((*array).NanSum), vectors{{nan, nan, nan, 2}}, vectors{{0, 0, 0, 1}}},
		{"nanprod", all((*array).NanProd), vectors{{nan, 2, 3}}, vectors{{0, 3, 2}}},
		{"nanmean", pairs((*array).NanMean), vectors{{nan, nan, nan, 2, 1, 3}}, vectors{{0, 0, 0, 1, 0.5, 0.5}}},
		{"nanmax", pairs((*array).NanMax), vectors{{nan, nan, nan, 2, nan, -inf}}, vectors{{0, 0, 0, 1, 0, 1}}},
		{"nanvar", pairs((*array).NanVar), vectors{{nan, nan, nan, 2, 1, 3}}, vectors{{0, 0, 0, 0, -1, 1}}},
		{"nanstd", pairs((*array).NanStd), vectors{{nan, nan, nan, 2, 1, 3}}, vectors{{0, 0, 0, 0, -0.5, 0.5}}},
		{
			"nanvar of too few", only(1, one(func(x *array) *array {
				return x.Reshape(2, 2).Reduce(weft.ReduceNanVar, weft.ReduceConfig{Axes: []int{1}, Correction: 1})
			})),
			vectors{{nan, 2, 1, 3}}, vectors{{0, 0, -2, 2}},
		},
		{"norm of a padded row", only(1, pairs((*array).Norm)), vectors{{0, 0, 3, 4}}, vectors{{0, 0, 0.6, 0.8}}},
	}
}

// hiddenNaN has ops that choose by comparing, which a NaN defeats.
func hiddenNaN(format) []example {
	x, lost := vectors{{1, nan, 2}}, vectors{{nan, nan, nan}}
	return []example{
		{"min", pairs((*array).Min), vectors{{1, nan, 1, 2}}, vectors{{nan, nan, 1, 0}}},
		{"maximum", two((*array).Maximum), vectors{{nan, 1}, {1, nan}}, vectors{{nan, nan}, {nan, nan}}},
		{"copysign", one(func(x *array) *array { return x.CopySign(-1) }), x, vectors{{-1, nan, -1}}},
		{"cummax", running(weft.ReduceMax), x, lost},
		{"cummin before NaN", only(1, running(weft.ReduceMin)), x, vectors{{nan, nan, 0}}},
		{"max at", updated((*array).MaxAt, 0, 1, 2), vectors{{nan, 1, 1}, {1, nan, 2}}, vectors{{nan, nan, 0}, {nan, nan, 1}}},
		{"median", all((*array).Median), x, lost},
		{"quantile", one(func(x *array) *array { return x.Quantile(0.25) }), x, lost},
		{"sort", one(func(x *array) *array { return x.Sort(0) }), x, vectors{{1, nan, 1}}},
		{"sort down", one(func(x *array) *array { return x.SortDescending(0) }), x, vectors{{1, nan, 1}}},
		{"top k", one(func(x *array) *array { top, _ := x.TopK(2, 0); return top }), x, vectors{{0, nan, 1}}},
		{"norm 1", norm(1), x, vectors{{1, nan, 1}}},
		{"norm 2", norm(2), x, lost},
		{"norm Inf", norm(inf), x, lost},
		{"std", all((*array).Std), x, lost},
		{"logsumexp", all((*array).LogSumExp), x, lost},
		{"softmax", only(0, all(softmaxOf)), x, lost},
	}
}

// ranges has finite slopes whose steps could overflow, or divide 0 by 0.
func ranges(f format) []example {
	most, least, zeros := f.greatest, f.least, vectors{{0, 0, 0}}
	half := math.Ldexp(1, math.Ilogb(most)*3/4)     // its square overflows
	justOver := math.Ldexp(1, math.Ilogb(most)/2+1) // its square only just does
	tiny := f.round(1.1 * least / f.epsilon * justOver)
	counting, afterZero := make(vector, 200), make(vector, 200)
	for i := range counting {
		counting[i] = float64(i)
	}
	afterZero[0] = inf // 199!, in every type
	return []example{
		{"norm 2 of zeros", norm(2), zeros, zeros},
		{"norm 3 of zeros", norm(3), zeros, zeros},
		{"norm 1.5 beside a zero", norm(1.5), vectors{{0, -2}}, vectors{{0, -1}}},
		{"norm 0.5 beside a zero", norm(0.5), vectors{{0, -2}}, vectors{{0, -1}}},
		{"norm -1 beside a zero", norm(-1), vectors{{0, -2}}, vectors{{0, 0}}},
		{"norm -2 of huge numbers", norm(-2), vectors{{most, -most}}, vectors{{math.Sqrt2 / 4, -math.Sqrt2 / 4}}},
		{"norm 2 of huge numbers", norm(2), vectors{{most, -most}}, vectors{{math.Sqrt2 / 2, -math.Sqrt2 / 2}}},
		{"norm 2 of a tiny number beside a huge one", norm(2), vectors{{justOver, tiny}}, vectors{{1, tiny / justOver}}},
		{"norm 2 of tiny numbers", norm(2), vectors{{3 * least, 4 * least}}, vectors{{0.6, 0.8}}},
		{"std of huge numbers", all((*array).Std), vectors{{most, -most}}, vectors{{0.5, -0.5}}},
		{"std of tiny numbers", all((*array).Std), vectors{{2 * least, 4 * least}}, vectors{{-0.5, 0.5}}},
		{"std of equal tenths", all((*array).Std), vectors{slices.Repeat(vector{0.1}, 7)}, vectors{make(vector, 7)}},
		{"var of huge numbers", all((*array).Var), vectors{{half, -half}}, vectors{{half, -half}}},
		{"mean of huge numbers", all((*array).Mean), vectors{{most, most}}, vectors{{0.5, 0.5}}},
		{
			"average by huge weights", func(in ...*array) *array { return in[0].Average(in[1], weft.ReduceConfig{}) },
			vectors{{half, -half}, {half, half}}, vectors{{0.5, 0.5}, {0.5, -0.5}},
		},
		{"quantile beside Inf", one(func(x *array) *array { return x.Quantile(0.5) }), vectors{{1, 2, inf}}, vectors{{0, 1, 0}}},
		{"quantile of huge numbers", one(func(x *array) *array { return x.Quantile(0.25) }), vectors{{-most, most}}, vectors{{0.75, 0.25}}},
		{"prod with a zero", all((*array).Prod), vectors{counting}, vectors{afterZero}},
		{"prod with Inf", all((*array).Prod), vectors{{2, inf, -3}}, vectors{{-inf, -6, inf}}},
		{
			"prod whose parts overflow", all((*array).Prod),
			vectors{{half, 1 / half, half, 1 / half}}, vectors{{1 / half, half, 1 / half, half}},
		},
		{"prod that underflows", all((*array).Prod), vectors{{1 / half, 1 / half, 1}}, vectors{{1 / half, 1 / half, 1 / half / half}}},
		{"cumprod with a zero", running(weft.ReduceProd), vectors{counting}, vectors{afterZero}},
		{"log of a tiny number", one(func(x *array) *array { return x.Log().Mul(least) }), vectors{{least}}, vectors{{1}}},
		{"atan2 at the origin", two((*array).Atan2), vectors{{0}, {0}}, vectors{{0}, {0}}},
		{"gelu times 4", one(func(x *array) *array { return x.GELU().Add(x.GELUTanh()).Mul(4) }), vectors{{most, inf, -inf}}, vectors{{8, 8, 0}}},
		{"round", one(func(x *array) *array { return x.RoundTo(2) }), vectors{{0.5, most}}, vectors{{0, 0}}},
	}
}

// secondOrder has the slopes of slopes, at the same hard points.
func secondOrder(f format) []example {
	slope := func(g formula) formula {
		return func(in ...*array) *array {
			return wefttest.SlopeOf(func(x *array) *array { return g(slices.Concat([]*array{x}, in[1:])...) })(in[0])
		}
	}
	large, small, rest := f.big(1e20), 0x1p-12, sigmoid(-8)
	bend := func(x float64) float64 { return -2 * math.Tanh(x) * sechSquared(x) }
	return []example{
		{"tanh", slope(one((*array).Tanh)), vectors{{0, small, -12, large}}, vectors{{0, bend(small), bend(-12), 0}}},
		{"sigmoid", slope(one((*array).Sigmoid)), vectors{{0, small, 24, -inf}}, vectors{{0, bend(small/2) / 8, bend(12) / 8, 0}}},
		{"gelu", slope(one((*array).GELU)), vectors{{large, -large, inf}}, vectors{{0, 0, 0}}},
		{"gelu_tanh", slope(one((*array).GELUTanh)), vectors{{large, -large, inf}}, vectors{{0, 0, 0}}},
		{"atan", slope(one((*array).Atan)), vectors{{0, 1, 1024}}, vectors{{0, -0.5, -2048 / square(1+1024*1024, 0)}}},
		{"logaddexp", slope(two((*array).LogAddExp)), vectors{{large, -inf}, {large, -inf}}, vectors{{0.25, 0}, {-0.25, 0}}},
		{
			"logsumexp", only(2, slope(pairs((*array).LogSumExp))),
			vectors{{-inf, -inf, 0, -8}}, vectors{{0, 0, rest * (1 - rest), -rest * (1 - rest)}},
		},
		{"norm", only(2, slope(pairs((*array).Norm))), vectors{{0, 0, 3, 4}}, vectors{{0, 0, 16. / 125, -12. / 125}}},
		{"std", only(0, slope(all((*array).Std))), vectors{{1, 1, 1}}, vectors{{0, 0, 0}}},
		{"prod", only(0, slope(all((*array).Prod))), vectors{{0, 0, 3}}, vectors{{0, 3, 0}}},
	}
}
