package compile

import (
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The figures are those of jax.vjp under jax.jit, in JAX 0.10.2 with float64, when
// the result's elements have the gradients 1, 2, 3, …. Where JAX gives NaN any value will do.
// JAX hides a NaN among maxima, and takes some slopes from a rounded result. Package gradtest has those cases.
func TestGradAtTiesAndKinksIsThatOfJAX(t *testing.T) {
	type rows = [][]float64
	inf, nan, minus0 := math.Inf(1), math.NaN(), math.Copysign(0, -1)
	edges := rows{{0, minus0, inf, -inf, nan}}
	two := func(f binary) formula { return func(in ...*array) *array { return f(in[0], in[1]) } }
	all := func(f func(*array, ...int) *array) formula { return func(in ...*array) *array { return f(in[0]) } }
	power := func(y float64) formula { return func(in ...*array) *array { return in[0].Pow(y) } }
	at := func(f func(*array, weft.Operand, ...weft.Index) *array) formula {
		return func(in ...*array) *array { return f(in[0], in[1], weft.By(indices(in[0], 0, 0, 1, 1, 2))) }
	}
	pairs, updates := rows{{1, 2, 0, inf}, {1, 1, minus0, inf}}, rows{{1, 2, 3, 4}, {1, 1, 5, 5, 0}}
	divisions, ties := rows{{4, -4, 0, 5, -5, 5}, {2, 2, 3, -2, 2, 2}}, rows{{2, 1, 2, 1}}
	rt := testrt.Open(t, nil)
	for _, c := range []struct {
		name     string
		f        formula
		in, want rows
	}{
		{"max", all((*array).Max), rows{{1, 3, 3, 2}}, rows{{0, 0.5, 0.5, 0}}},
		{"max of infinities", all((*array).Max), rows{{-inf, -inf}}, rows{{0.5, 0.5}}},
		{"min", all((*array).Min), rows{{1, 1, 1, 1, 2}}, rows{{0.25, 0.25, 0.25, 0.25, 0}}},
		{"maximum", two((*array).Maximum), pairs, rows{{0.5, 2, 1.5, 2}, {0.5, 0, 1.5, 2}}},
		{"minimum", two((*array).Minimum), pairs, rows{{0.5, 0, 1.5, 2}, {0.5, 2, 1.5, 2}}},
		{"clip", func(in ...*array) *array { return in[0].Clip(0, 1) }, rows{{-1, 0, 0.5, 1, 2}}, rows{{0, 1, 3, 2, 0}}},
		{
			"clip by arrays", func(in ...*array) *array { return in[0].Clip(in[1], in[2]) },
			rows{{0, 1, 1, 0}, {0, 0, 1, 2}, {1, 1, 1, 1}}, rows{{0.5, 1, 0.75, 0}, {0.5, 0, 0.75, 0}, {0, 1, 1.5, 4}},
		},
		{"abs", ofFirst((*array).Abs), rows{edges[0][:4]}, rows{{1, 2, 3, -4}}},
		{"relu", ofFirst((*array).ReLU), rows{edges[0][:4]}, rows{{0, 0, 3, 0}}},
		{"sign", ofFirst((*array).Sign), edges, rows{{0, 0, 0, 0, 0}}},
		{"floor", ofFirst((*array).Floor), edges, rows{{0, 0, 0, 0, 0}}},
		{"sigmoid", ofFirst((*array).Sigmoid), edges, rows{{0.25, 0.5, 0, 0, nan}}},
		{"tanh", ofFirst((*array).Tanh), edges, rows{{1, 2, 0, 0, nan}}},
		{"gelu", ofFirst((*array).GELU), edges, rows{{0.5, 1, nan, nan, nan}}},
		{"gelu_tanh", ofFirst((*array).GELUTanh), edges, rows{{0.5, 1, nan, nan, nan}}},
		{"sqrt", ofFirst((*array).Sqrt), edges, rows{{inf, -inf, 0, nan, nan}}},
		{"cbrt", ofFirst((*array).Cbrt), edges, rows{{inf, inf, 0, 0, nan}}},
		{"power 0", power(0), edges, rows{{0, 0, 0, 0, 0}}},
		{"power 2", power(2), edges, rows{{0, 0, inf, -inf, nan}}},
		{
			"hypot", two((*array).Hypot), rows{{0, 0, 3, -3}, {0, 2, 0, 3}},
			rows{{0.5, 0, 3, -2.8284271247461903}, {0.5, 2, 0, 2.8284271247461903}},
		},
		{"atan2", two((*array).Atan2), rows{{0, 0, 1}, {0, -1, 0}}, rows{{nan, -2, 0}, {nan, 0, -3}}},
		{"divide", two((*array).Div), rows{{0, 1, 1}, {0, 0, inf}}, rows{{inf, inf, 0}, {nan, -inf, 0}}},
		{
			"pow", two((*array).Pow), rows{{0, 0, 0, 0, 2, -2, 0, 1}, {0, 1, 2, 0.5, 0, 2, -1, inf}},
			rows{{nan, 2, 0, inf, 0, -24, -inf, inf}, {0, 0, 0, 0, 3.4657359027997265, nan, nan, 0}},
		},
		{
			"copysign", two((*array).CopySign), rows{{0, 0, minus0, minus0, 2, -2, 2}, {1, -1, 1, -1, minus0, 0, 0}},
			rows{{1, -2, 3, -4, -5, -6, 7}, {0, 0, 0, 0, 0, 0, 0}},
		},
		{"mod", two((*array).Mod), divisions, rows{{1, 2, 3, 4, 5, 6}, {-2, 4, 0, 12, 15, -12}}},
		{"rem", two((*array).Rem), divisions, rows{{1, 2, 3, 4, 5, 6}, {-2, 4, 0, 8, 10, -12}}},
		{
			"logaddexp", two((*array).LogAddExp), rows{{0, -inf, -inf, 1000}, {0, 0, -inf, 1000}},
			rows{{0.5, 0, nan, 2}, {0.5, 2, nan, 2}},
		},
		{"cummax", ofFirst(running(weft.ReduceMax, 0)), rows{{1, 1, 1, 0, 2, 2, 2}}, rows{{3.75, 2.75, 3.5, 0, 9.75, 4.75, 3.5}}},
		{"cummin", ofFirst(running(weft.ReduceMin, 0)), rows{{1, 1, 1, 2, 0, 0}}, rows{{3.75, 2.75, 3.5, 0, 8, 3}}},
		{"cumprod", ofFirst(running(weft.ReduceProd, 0)), rows{{2, 0, 3, 0}}, rows{{1, 22, 0, 0}}},
		{"prod with a zero", all((*array).Prod), rows{{2, 0, 3}}, rows{{0, 6, 0}}},
		{"prod with two", all((*array).Prod), rows{{0, 2, 0}}, rows{{0, 0, 0}}},
		{"max at", at((*array).MaxAt), updates, rows{{1. / 3, 0, 3, 4}, {1. / 3, 1. / 3, 1, 1, 0}}},
		{"min at", at((*array).MinAt), updates, rows{{1. / 3, 2, 0, 4}, {1. / 3, 1. / 3, 0, 0, 3}}},
		{"set at", at((*array).SetAt), updates, rows{{0, 0, 0, 4}, {0, 1, 0, 2, 3}}},
		{"add at", at((*array).AddAt), updates, rows{{1, 2, 3, 4}, {1, 1, 2, 2, 3}}},
		{"sort", func(in ...*array) *array { return in[0].Sort(0) }, ties, rows{{3, 1, 4, 2}}},
		{"sort down", func(in ...*array) *array { return in[0].SortDescending(0) }, ties, rows{{2, 4, 1, 3}}},
		{"top k", func(in ...*array) *array { top, _ := in[0].TopK(3, 0); return top }, ties, rows{{1, 3, 2, 0}}},
		{
			"NaN not taken", func(in ...*array) *array { return weft.Where(in[0].Greater(0), in[0], in[1]) },
			rows{{1, nan}, {nan, 2}}, rows{{1, 0}, {0, 2}},
		},
		{
			"root not taken", func(in ...*array) *array { return weft.Where(in[0].Greater(0), in[0].Sqrt(), 0) },
			rows{{-1, 0, 4}}, rows{{nan, nan, 0.75}},
		},
		{"logsumexp of -Inf", all((*array).LogSumExp), rows{{-inf, 0, 0}}, rows{{0, 0.5, 0.5}}},
		{"logsumexp of Inf", all((*array).LogSumExp), rows{{inf, inf, 0}}, rows{{nan, nan, 0}}},
		{"softmax", func(in ...*array) *array { return in[0].Softmax(0) }, rows{{-inf, 0, 0}}, rows{{0, -0.25, 0.25}}},
		{"log_softmax", func(in ...*array) *array { return in[0].LogSoftmax(0) }, rows{{-inf, 0, 0}}, rows{{1, -1, 0}}},
		{"var", all((*array).Var), rows{{1, 1}}, rows{{0, 0}}},
		{"slope of sigmoid", ofFirst(wefttest.SlopeOf((*array).Sigmoid)), rows{{0}}, rows{{0}}},
		{"slope of relu", ofFirst(wefttest.SlopeOf((*array).ReLU)), rows{{0}}, rows{{0}}},
		{"slope of gelu", ofFirst(wefttest.SlopeOf((*array).GELU)), rows{{0}}, rows{{0.7978845608028654}}},
		{"slope of gelu_tanh", ofFirst(wefttest.SlopeOf((*array).GELUTanh)), rows{{0}}, rows{{0.7978845608028654}}},
		{"slope of softplus", ofFirst(wefttest.SlopeOf(func(x *array) *array { return x.LogAddExp(0) })), rows{{0}}, rows{{0.25}}},
		{
			"slope of pow", func(in ...*array) *array {
				return wefttest.SlopeOf(func(x *array) *array { return x.Pow(in[1]) })(in[0])
			},
			rows{{0, 0, 0, 2}, {1, 2, 3, 0}}, rows{{nan, 4, 0, 0}, {1, 0, 0, 2}},
		},
	} {
		var args arrays
		for _, values := range c.in {
			args = append(args, wefttest.Doubles(rt, values...))
		}
		outs, pullback := weft.VJP(wefttest.Single(c.f), firstArgs(len(args)))(args...)
		for i, grad := range pullback(rt.Arange(weft.Float64, 1, outs[0].Size()+1).Reshape(outs[0].Shape()...)) {
			got := wefttest.Elements[float64](t, grad)
			for j, want := range c.want[i] {
				if math.IsNaN(want) {
					got[j] = want
				}
			}
			wefttest.ExpectNear(t, c.name, got, c.want[i], 1e-12)
		}
	}
}
