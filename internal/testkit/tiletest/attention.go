package tiletest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// attention is one way to spell attention out, with the lengths of its arrays.
type attention struct {
	rt                                                   *weft.Runtime
	batch, heads, group, queries, keys, features, values int
	form, mask, softmax, epilogue                        int
}

// The numbers of ways to write each part.
const forms, masks, softmaxes, epilogues = 4, 17, 9, 4

// drawAttention returns the n-th case, which has at least some number of scores. The cases take each spelling in turn.
func drawAttention(rt *weft.Runtime, r *rand.Rand, n, scores int) attention {
	a := attention{
		rt: rt, batch: 1 + r.IntN(2), heads: 1 + r.IntN(3), group: wefttest.OneOf(r, 1, 1, 2, 3),
		queries: wefttest.OneOf(r, 1, 3, 17, 64, 65, 130, 2+r.IntN(200)), features: wefttest.OneOf(r, 2, 5, 8, 19), values: wefttest.OneOf(r, 2, 7, 16),
		form: r.IntN(forms), mask: n % masks, softmax: n % softmaxes, epilogue: r.IntN(epilogues),
	}
	a.keys = max(scores/(a.batch*a.heads*a.group*a.queries)+1, 129) + wefttest.OneOf(r, 0, 127, r.IntN(400))
	return a
}

// String describes the case.
func (a attention) String() string {
	return fmt.Sprintf("%d×%d×%d heads, %d queries, %d keys, features %d and %d, form %d, mask %d, softmax %d, epilogue %d",
		a.batch, a.heads, a.group, a.queries, a.keys, a.features, a.values, a.form, a.mask, a.softmax, a.epilogue)
}

// arguments returns queries, keys and values with the axes (batch, positions, heads, features),
// a length for each member of the batch, and a matrix of noise.
func (a attention) arguments(r *rand.Rand, t weft.DType) []*weft.Array {
	lengths := make([]int64, a.batch)
	for i := range lengths {
		lengths[i] = int64(wefttest.OneOf(r, 1, 128, 129, a.keys, 1+r.IntN(a.keys)))
	}
	return []*weft.Array{
		draw(a.rt, r, t, a.batch, a.queries, a.heads*a.group, a.features), draw(a.rt, r, t, a.batch, a.keys, a.heads, a.features),
		draw(a.rt, r, t, a.batch, a.keys, a.heads, a.values), weft.FromSlice(a.rt, lengths), draw(a.rt, r, t, a.queries, a.keys),
	}
}

// compute returns the result, and the scores that it comes from.
func (a attention) compute(in ...*weft.Array) []*weft.Array {
	a.rt = in[0].Runtime()
	q, k, v := in[0].SwapAxes(1, 2), in[1].SwapAxes(1, 2), in[2].SwapAxes(1, 2)
	var scores *weft.Array
	var weigh func(p *weft.Array) *weft.Array
	switch folded := []int{a.batch, a.heads, a.group * a.queries, -1}; a.form {
	case 0: // each head of keys is repeated
		scores = q.MatMul(k.Repeat(a.group, 1).MatrixTranspose()).Div(math.Sqrt(float64(a.features)))
		weigh = func(p *weft.Array) *weft.Array { return p.MatMul(v.Repeat(a.group, 1)) }
	case 1: // a group's queries are more rows
		scores = q.Mul(0.5).Reshape(folded...).MatMul(k.MatrixTranspose())
		weigh = func(p *weft.Array) *weft.Array { return p.Reshape(folded...).MatMul(v) }
	case 2:
		scores = weft.Einsum("bthgd,bshd->bhgts", in[0].Reshape(a.batch, a.queries, a.heads, a.group, -1), in[1])
		weigh = func(p *weft.Array) *weft.Array {
			return weft.Einsum("bhgts,bshf->bhgtf", p.Reshape(a.batch, a.heads, a.group, a.queries, -1), in[2])
		}
	default: // both products are transposed, and the scores are capped
		scores = k.MatMul(q.Reshape(folded...).MatrixTranspose()).MatrixTranspose().Tanh().Mul(4)
		weigh = func(p *weft.Array) *weft.Array {
			return v.MatrixTranspose().MatMul(p.Reshape(folded...).MatrixTranspose()).MatrixTranspose()
		}
	}
	shape := []int{a.batch, a.heads * a.group, a.queries, -1}
	scores = a.masked(scores.Reshape(shape...), in[3].Reshape(-1, 1, 1, 1), in[4])
	out := a.average(scores, in[4], func(p *weft.Array) *weft.Array { return weigh(p).Reshape(shape...) })
	switch a.epilogue {
	case 1:
		out = out.SwapAxes(1, 2).Reshape(a.batch, a.queries, -1)
	case 2:
		out = out.Tanh().Add(q.Sum(-1, weft.KeepDims))
	case 3:
		out = out.Sub(out.Mean(-1, weft.KeepDims))
	}
	return []*weft.Array{out, scores}
}

func (a attention) masked(scores, length, noise *weft.Array) *weft.Array {
	key, query := a.rt.Arange(weft.Int64, a.keys), a.rt.Arange(weft.Int64, a.queries).Reshape(-1, 1).Add((a.keys-a.queries)/2)
	hidden := math.Inf(-1)
	switch a.mask {
	case 1:
		return weft.Where(key.LessEqual(query), scores, hidden)
	case 2: // a sliding window
		return weft.Where(key.Greater(query).LogicalOr(query.Sub(key).GreaterEqual(70)), hidden, scores)
	case 3:
		return weft.Where(key.Less(length), scores, hidden)
	case 4:
		return scores.Add(a.rt.Full(scores.DType(), hidden, a.queries, a.keys).Triu(1))
	case 5:
		return weft.Where(a.rt.Ones(weft.Bool, a.queries, a.keys).Tril(a.keys/3), scores, -1e30)
	case 6:
		return weft.Where(noise.Greater(-0.5).LogicalAnd(key.Less(length)).LogicalOr(key.Equal(0)), scores, hidden)
	case 7: // a bias
		return scores.Add(noise).Sub(key.Sub(query).Abs().AsType(scores.DType()).Mul(0.01))
	case 8: // only the last keys are seen
		return weft.Where(key.AsType(weft.Float32).GreaterEqual(length.Sub(1)), scores, hidden)
	case 9: // stored padding
		return weft.Where(noise.Slice(weft.At(0)).CumSum(0).Less(3), scores, hidden)
	case 10: // some rows are wholly masked, by a number
		return weft.Where(key.Less(query.Sub(length)), scores, -1e9)
	case 11: // a stored mask, with long stretches that are all true or all false
		return weft.Where(noise.Greater(0).CumSum(1).LessEqual(query.Add(a.queries).Abs()).LogicalOr(key.Equal(1)).CumSum(0).Greater(0).Sort(0), scores, hidden)
	case 12: // stored positions
		return weft.Where(key.Neg().Sort(0).Neg().Less(query.Add(length)), scores, hidden)
	case 13: // stored floats
		return scores.Add(stored(weft.Where(key.LessEqual(query), 0, hidden).AsType(scores.DType())))
	case 14: // padding on the left, as BERT adds it
		return scores.Add(stored(key.GreaterEqual(length.Sub(1)).AsType(weft.Int64)).AsType(scores.DType()).Neg().Add(1).Mul(-1e4))
	case 15: // stored numbers that are compared, and a finite fill
		return weft.Where(stored(key.Less(length).AsType(weft.Float32)).Equal(0), -1e30, scores)
	case 16: // a multiple of bools
		return scores.Sub(key.Greater(query.Abs()).AsType(scores.DType()).Mul(1e9))
	}
	return scores
}

// stored returns x in a way that the compiler cannot see through, as if it were an argument.
func stored(x *weft.Array) *weft.Array { return weft.Stack(-1, x, x).Sort(-1).Max(-1) }

func (a attention) average(scores, noise *weft.Array, weigh func(*weft.Array) *weft.Array) *weft.Array {
	e := scores.Sub(scores.Max(-1, weft.KeepDims).StopGradient()).Exp()
	total := e.Sum(-1, weft.KeepDims)
	switch {
	case a.softmax == 1:
		return weigh(e.Div(total))
	case a.softmax == 2:
		return weigh(e).Div(total)
	case a.softmax == 3 && a.mask != 10: // -1e9 would swallow the logarithm
		return weigh(scores.Sub(scores.LogSumExp(-1, weft.KeepDims)).Exp())
	case a.softmax == 4: // dropout
		return weigh(weft.Where(noise.Less(0.8), scores.Softmax(-1).Div(0.9), 0))
	case a.softmax == 5:
		return weigh(total.Reciprocal().Mul(e))
	case a.softmax == 6: // the gradient goes through the maximum too
		e = scores.Sub(scores.Max(-1, weft.KeepDims)).Exp()
		return weigh(e.Div(e.Sum(-1, weft.KeepDims)))
	case a.softmax == 7: // this and the next give zeros for a row that is all masked, as exported models do
		return weigh(weft.Where(scores.Softmax(-1).IsNaN(), 0, scores.Softmax(-1)))
	case a.softmax == 8:
		return weigh(weft.Where(scores.Equal(math.Inf(-1)).All(-1, weft.KeepDims), 0, scores.Softmax(-1)))
	}
	return weigh(scores.Softmax(-1))
}
