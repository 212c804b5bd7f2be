package nn_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/random"
)

func TestLinear(t *testing.T) {
	drawCases(t, 8, func(d *torchtest.Draw) torchtest.Case {
		inputs, outputs := wefttest.OneOf(d.Rand, 1, 7, 33), wefttest.OneOf(d.Rand, 1, 5, 40)
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.Linear(in[0], in[1], in[2]) },
			Torch: "F.linear",
			In:    arrays{d.Normal(append(someLengths(d, 0, 3), inputs)...), d.Normal(outputs, inputs), usually(d, d.Normal(outputs))},
		}
	})
}

func TestEmbedding(t *testing.T) {
	drawCases(t, 6, func(d *torchtest.Draw) torchtest.Case {
		c := nn.EmbeddingConfig{PaddingIndex: wefttest.OneOf[any](d.Rand, nil, 0, -1)}
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.Embedding(in[0], in[1], c) },
			Torch: source("lambda i, w: F.embedding(i, w, %v)", c.PaddingIndex),
			In:    arrays{d.Ints(0, 4, someLengths(d, 0, 2)...).AsType(wefttest.OneOf(d.Rand, weft.Int32, weft.Int64)), d.Normal(4, 9)},
		}
	})
}

// PyTorch has no rotary embedding, so this multiplies the pairs as complex numbers.
const rotaryInTorch = `def f(x, positions, frequencies, interleaved=%v, n=%v, base=%v):
	if positions is None or positions.dim() == 0:
		positions = torch.arange(x.shape[-2]) + (0 if positions is None else positions)
	if frequencies is None:
		frequencies = base ** -(torch.arange(0, n, 2) / n)
	u, v = (x[..., 0:n:2], x[..., 1:n:2]) if interleaved else x[..., :n].chunk(2, -1)
	z = torch.complex(u, v) * torch.exp(1j * positions[..., None] * frequencies)
	return torch.cat([torch.stack([z.real, z.imag], -1 if interleaved else -2).flatten(-2), x[..., n:]], -1)`

func TestRotary(t *testing.T) {
	drawCases(t, 12, func(d *torchtest.Draw) torchtest.Case {
		rows, features := someLengths(d, 1, 3), wefttest.OneOf(d.Rand, 2, 12, 32)
		c := nn.RotaryConfig{Interleaved: toss(d), Features: wefttest.OneOf(d.Rand, 0, 0, 2, min(features, 6)), Base: wefttest.OneOf(d.Rand, 0, 5e5)}
		n, steps := cmp.Or(c.Features, features), rows[len(rows)-1]
		byExample := slices.Clone(rows)
		byExample[len(rows)/2] = 1
		positions := wefttest.OneOf(d.Rand, nil, d.Ints(0, 20), d.Ints(0, 20, steps), d.Uniform(0, 9, steps), d.Ints(0, 20, byExample...))
		return torchtest.Case{
			Go: func(in ...*weft.Array) *weft.Array {
				c.Frequencies = in[2]
				return nn.Rotary(in[0], in[1], c)
			},
			Torch: source(rotaryInTorch, c.Interleaved, n, cmp.Or(c.Base, 10000)),
			In:    arrays{d.Normal(append(rows, features)...), positions, wefttest.OneOf(d.Rand, nil, nil, d.Uniform(0, 1, n/2))},
		}
	})
}

func TestDropout(t *testing.T) {
	drawCases(t, 4, func(d *torchtest.Draw) torchtest.Case {
		p, key := wefttest.OneOf(d.Rand, 0.25, 0.875), random.Key(d.Runtime, d.Uint64())
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.Dropout(in[0], key, p) },
			Torch: source("lambda x, kept: x * kept / (1 - %v)", p),
			In:    arrays{d.Normal(7, 9), random.Bernoulli(key, d.Runtime.Scalar(weft.Float32, 1-p), 7, 9)},
		}
	})
}

func TestDropoutDrawsAnewWithoutAKey(t *testing.T) {
	rt := torchtest.Open(t)
	x := rt.Ones(weft.Float32, 10000)
	eager := func(x *weft.Array) *weft.Array { return nn.Dropout(x, nil, 0.2) }
	for _, f := range []func(*weft.Array) *weft.Array{eager, weft.JIT(rt, eager)} {
		first, second := f(x), f(x)
		shares := weft.Stack(0, first, first.Equal(0), first.Equal(second)).Mean(1)
		wefttest.ExpectClose(t, arrays{shares}, []float64{1, 0.2, 0.2*0.2 + 0.8*0.8}, 0.07)
	}
	x = wefttest.Vector(rt, 2, inf32)
	wefttest.Expect(t, nn.Dropout(x, nil, 0), 2, inf32)
	wefttest.Expect[float32](t, nn.Dropout(x, nil, 1), 0, 0)
}
