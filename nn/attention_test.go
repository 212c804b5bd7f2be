package nn_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/nn"
)

// attentionCase is a call of Attention, with its arrays as Go slices.
type attentionCase struct {
	batch, heads, group, queries, keys, features, width int
	causal                                              bool
	q, k, v                                             []float32
	mask                                                []bool // (queries, keys)
	lengths                                             []int32
}

func randomAttention(r *rand.Rand, longest int) attentionCase {
	c := attentionCase{
		batch: 1 + r.IntN(2), heads: 1 + r.IntN(2), group: 1 + r.IntN(3), queries: 1 + r.IntN(2)*r.IntN(longest),
		keys: 1 + r.IntN(longest), features: 1 + r.IntN(40), width: 1 + r.IntN(40), causal: r.IntN(2) == 0,
	}
	normal := func(n int) []float32 {
		x := make([]float32, c.batch*c.heads*n)
		for i := range x {
			x[i] = float32(r.NormFloat64())
		}
		return x
	}
	c.q, c.k, c.v = normal(c.group*c.queries*c.features), normal(c.keys*c.features), normal(c.keys*c.width)
	if r.IntN(3) == 0 {
		for range c.queries * c.keys {
			c.mask = append(c.mask, r.IntN(3) > 0)
		}
	}
	if r.IntN(2) == 0 {
		for range c.batch {
			c.lengths = append(c.lengths, r.Int32N(int32(c.keys)+1))
		}
		for row := range c.batch * c.heads * c.keys {
			if row%c.keys >= int(c.lengths[row/c.keys/c.heads]) {
				c.k[row*c.features], c.v[row*c.width] = float32(math.NaN()), float32(math.NaN())
			}
		}
	}
	return c
}

func (c attentionCase) sees(member, query, key int) bool {
	end, last := c.keys, query
	if c.lengths != nil {
		end = int(c.lengths[member])
		last = end - c.queries + query
	}
	return key < end && (!c.causal || key <= last) && (c.mask == nil || c.mask[query*c.keys+key])
}

func (c attentionCase) inGo() []float64 {
	var out []float64
	for row := range c.batch * c.heads * c.group * c.queries {
		head, sums, total := row/c.queries/c.group, make([]float64, c.width), 0.0
		for key := range c.keys {
			if !c.sees(head/c.heads, row%c.queries, key) {
				continue
			}
			score := 0.0
			for f := range c.features {
				score += float64(c.q[row*c.features+f]) * float64(c.k[(head*c.keys+key)*c.features+f])
			}
			weight := math.Exp(score / math.Sqrt(float64(c.features)))
			total += weight
			for f := range sums {
				sums[f] += weight * float64(c.v[(head*c.keys+key)*c.width+f])
			}
		}
		for _, sum := range sums {
			out = append(out, sum/max(total, math.SmallestNonzeroFloat64))
		}
	}
	return out
}

func TestAttentionMatchesLoops(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(1, 2))
	for i := range testenv.Scale(18, 90) {
		c := randomAttention(r, []int{4, 40, 700}[i%3])
		config := nn.AttentionConfig{Causal: c.causal}
		if c.mask != nil {
			config.Mask = weft.FromSlice(rt, c.mask, c.queries, c.keys)
		}
		if c.lengths != nil {
			config.Length = weft.FromSlice(rt, c.lengths, c.batch)
		}
		got, err := weft.ToSlice[float32](nn.ScaledDotProductAttention(
			weft.FromSlice(rt, c.q, c.batch, c.heads*c.group, c.queries, c.features),
			weft.FromSlice(rt, c.k, c.batch, c.heads, c.keys, c.features),
			weft.FromSlice(rt, c.v, c.batch, c.heads, c.keys, c.width), config))
		want := c.inGo()
		if err != nil || len(got) != len(want) {
			t.Fatalf("case %d: got %d elements and the error %v; want %d", i, len(got), err, len(want))
		}
		for j := range want {
			if !(math.Abs(float64(got[j])-want[j]) < 1e-5) {
				t.Fatalf("case %d: element %d is %v, not %v", i, j, got[j], want[j])
			}
		}
	}
}

func TestAttentionErrors(t *testing.T) {
	rt := testrt.Open(t)
	zeros := func(shape ...int) *weft.Array { return rt.Zeros(weft.Float32, shape...) }
	x := zeros(2, 4, 3, 8)
	with := func(c nn.AttentionConfig) *weft.Array { return nn.ScaledDotProductAttention(x, x, x, c) }
	of := func(k, v *weft.Array) *weft.Array { return nn.ScaledDotProductAttention(x, k, v, nn.AttentionConfig{}) }
	ints := x.AsType(weft.Int32)
	for _, c := range []struct {
		got  *weft.Array
		kind error
		text string
	}{
		{of(zeros(3, 8), x), weft.ErrShape, "(..., heads, positions, features)"},
		{of(zeros(2, 4, 3, 7), x), weft.ErrShape, "have 8 features, but keys (2, 4, 3, 7) have 7"},
		{of(x, zeros(2, 4, 5, 8)), weft.ErrShape, "have 3 positions, but values"},
		{of(x, zeros(2, 2, 3, 8)), weft.ErrShape, "have 4 heads, but values"},
		{of(zeros(2, 3, 3, 8), zeros(2, 3, 3, 8)), weft.ErrShape, "not a multiple of the 3 heads"},
		{of(zeros(3, 4, 3, 8), x), weft.ErrShape, "batch axes"},
		{nn.ScaledDotProductAttention(ints, ints, ints, nn.AttentionConfig{}), weft.ErrDType, "must be floats"},
		{with(nn.AttentionConfig{Mask: zeros(3, 4)}), weft.ErrShape, "the scores' (2, 4, 3, 3)"},
		{with(nn.AttentionConfig{Mask: rt.Zeros(weft.Int32, 3, 3)}), weft.ErrDType, "the mask must hold bools"},
		{with(nn.AttentionConfig{Length: zeros()}), weft.ErrDType, "the length must be an integer"},
		{with(nn.AttentionConfig{Length: rt.Zeros(weft.Int32, 3)}), weft.ErrShape, "the batch's (2,)"},
		{with(nn.AttentionConfig{Length: weft.FromSlice(rt, []int64{1, 4}, 2)}), weft.ErrIndex, "the 3 positions"},
		{with(nn.AttentionConfig{Length: weft.FromSlice(rt, []int64{-1}, 1)}), weft.ErrIndex, "the 3 positions"},
	} {
		if _, err := weft.ToSlice[float32](c.got); !errors.Is(err, c.kind) || !strings.Contains(fmt.Sprint(err), c.text) {
			t.Errorf("got %v; want %v, with %q", err, c.kind, c.text)
		}
	}
}

func TestAttentionMatchesPyTorch(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	// PyTorch gets the positions that a length hides as a mask.
	const filled = `def f(q, k, v, n):
    end = n[:, None, None, None] - (q.shape[2] - 1) + torch.arange(q.shape[2])[:, None]
    return F.scaled_dot_product_attention(q, k, v, torch.arange(k.shape[2]) < end, enable_gqa=True)`
	sizes := [][2]int{{5, 7}, {1, 300}, {270, 530}}
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, size := range sizes {
		queries, keys := size[0], size[1]
		q, k, v := d.Normal(2, 4, queries, 16), d.Normal(2, 2, keys, 16), d.Normal(2, 2, keys, 24)
		rows := d.Normal(queries, 1).Greater(-1) // some queries see nothing
		for _, c := range []struct {
			name   string
			extra  *weft.Array
			config func(extra *weft.Array) nn.AttentionConfig
			torch  string
		}{
			{"scaled", nil, func(*weft.Array) nn.AttentionConfig { return nn.AttentionConfig{Scale: 0.1} }, "scale=0.1"},
			{"causal", nil, func(*weft.Array) nn.AttentionConfig { return nn.AttentionConfig{Causal: true} }, "is_causal=True"},
			{"bools", d.Normal(2, 1, queries, keys).Greater(0).LogicalAnd(rows), masked, "m"},
			{"floats", d.Normal(4, queries, keys), masked, "m"},
			{"length", weft.FromSlice(q.Runtime(), []int64{int64(keys), 3}, 2), func(n *weft.Array) nn.AttentionConfig {
				return nn.AttentionConfig{Causal: true, Length: n}
			}, ""},
		} {
			t.Run(fmt.Sprint(c.name, size), func(t *testing.T) {
				python := filled
				if c.torch != "" {
					python = "lambda q, k, v, m: F.scaled_dot_product_attention(q, k, v, " + c.torch + ", enable_gqa=True)"
				}
				torchtest.Check(t, torchtest.Case{
					Go: func(in ...*weft.Array) *weft.Array {
						return nn.ScaledDotProductAttention(in[0], in[1], in[2], c.config(in[3]))
					},
					Torch: python, In: []*weft.Array{q, k, v, c.extra},
				})
			})
		}
	}
}

func masked(mask *weft.Array) nn.AttentionConfig { return nn.AttentionConfig{Mask: mask} }
