package main

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/random"
	"github.com/weft/weft/tree"
)

// config has the sizes of a model.
type config struct {
	vocabulary, width, hidden, layers int
	heads, sharedHeads                int // of the queries, and of the keys and values
}

// features returns the length of each head's queries, keys and values.
func (c config) features() int { return c.width / c.heads }

// model is a decoder in the style of Llama. Each matrix is (outputs, inputs), as in PyTorch.
type model struct {
	config                  config
	Embedding, Norm, Output *weft.Array
	Layers                  []layer
}

type layer struct {
	AttentionNorm, Query, Key, Value, Merge *weft.Array
	MLPNorm, Gate, Up, Down                 *weft.Array
}

// newModel draws the weights, which are the same every time.
func newModel(rt *weft.Runtime, c config, t weft.DType) model {
	key, drawn := random.Key(rt, 1), 0
	normal := weft.JIT(rt, func(like, n *weft.Array) *weft.Array {
		return random.Normal(random.FoldIn(key, n), weft.Float32, like.Shape()...).Div(math.Sqrt(float64(like.Dim(1)))).AsType(t)
	})
	matrix := func(outputs, inputs int) *weft.Array {
		drawn++
		return normal(rt.Scalar(t, 0).BroadcastTo(outputs, inputs), rt.Scalar(weft.Int32, drawn))
	}
	shared := c.sharedHeads * c.features()
	m := model{config: c, Embedding: matrix(c.vocabulary, c.width), Norm: rt.Ones(t, c.width), Output: matrix(c.vocabulary, c.width)}
	for range c.layers {
		m.Layers = append(m.Layers, layer{
			AttentionNorm: rt.Ones(t, c.width), MLPNorm: rt.Ones(t, c.width),
			Query: matrix(c.width, c.width), Key: matrix(shared, c.width), Value: matrix(shared, c.width), Merge: matrix(c.width, c.width),
			Gate: matrix(c.hidden, c.width), Up: matrix(c.hidden, c.width), Down: matrix(c.width, c.hidden),
		})
	}
	return m
}

// attend gives a layer's queries their view of the past, given the keys and values of the same positions.
// All are (heads, positions, features).
type attend func(layer int, q, k, v *weft.Array) *weft.Array

// logits returns the scores for the token that follows some others. The first of those is at the position start.
func (m model) logits(tokens, start *weft.Array, attend attend) *weft.Array {
	x := nn.Embedding(tokens, m.Embedding, nn.EmbeddingConfig{})
	for i, l := range m.Layers {
		h := nn.RMSNorm(x, l.AttentionNorm, nn.NormConfig{})
		heads := func(weight *weft.Array) *weft.Array {
			return nn.Linear(h, weight, nil).Reshape(h.Dim(0), -1, m.config.features()).SwapAxes(0, 1)
		}
		q, k := nn.Rotary(heads(l.Query), start, nn.RotaryConfig{}), nn.Rotary(heads(l.Key), start, nn.RotaryConfig{})
		seen := attend(i, q, k, heads(l.Value))
		x = x.Add(nn.Linear(seen.SwapAxes(0, 1).Reshape(h.Shape()...), l.Merge, nil))

		h = nn.RMSNorm(x, l.MLPNorm, nn.NormConfig{})
		x = x.Add(nn.Linear(nn.SiLU(nn.Linear(h, l.Gate, nil)).Mul(nn.Linear(h, l.Up, nil)), l.Down, nil))
	}
	return nn.Linear(nn.RMSNorm(x.Slice(weft.At(-1)), m.Norm, nn.NormConfig{}), m.Output, nil)
}

// state is what generation hands from one call to the next.
type state struct {
	Tokens       *weft.Array   // those that the model has yet to see
	Filled       *weft.Array   // how many positions of the cache are in use
	Keys, Values []*weft.Array // the cache: (heads, capacity, features) for each layer
}

// newState returns an empty cache with room for some positions, and the tokens to start from.
func (m model) newState(rt *weft.Runtime, prompt []int64, capacity int) state {
	s := state{Tokens: weft.FromSlice(rt, prompt), Filled: rt.Scalar(weft.Int64, 0)}
	empty := func() *weft.Array {
		return rt.Zeros(m.Norm.DType(), m.config.sharedHeads, capacity, m.config.features())
	}
	for range m.Layers {
		s.Keys, s.Values = append(s.Keys, empty()), append(s.Values, empty())
	}
	return s
}

// step adds the state's tokens to the cache, and picks the likeliest next one. The position is an array,
// so one trace serves every token. Attention reads only the filled part of the cache.
func (m model) step(s state) state {
	n := s.Tokens.Dim(0)
	next := state{Filled: s.Filled.Add(n)}
	logits := m.logits(s.Tokens, s.Filled, func(i int, q, k, v *weft.Array) *weft.Array {
		keys := s.Keys[i].SetAt(k, weft.All(), weft.RangeAt(s.Filled, n))
		values := s.Values[i].SetAt(v, weft.All(), weft.RangeAt(s.Filled, n))
		next.Keys, next.Values = append(next.Keys, keys), append(next.Values, values)
		return nn.ScaledDotProductAttention(q, keys, values, nn.AttentionConfig{Causal: true, Length: next.Filled})
	})
	next.Tokens = logits.ArgMax(0, weft.KeepDims)
	return next
}

// generator returns a function that takes a step, and returns the new token. It
// consumes the state, so that the step writes to the cache where that is.
func (m model) generator(rt *weft.Runtime) func(*state) (int64, error) {
	step := tree.JIT(rt, m.step)
	return func(s *state) (int64, error) {
		*s = step(tree.Donate(*s))
		return weft.Item[int64](s.Tokens)
	}
}
