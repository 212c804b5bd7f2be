package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

// The arguments are the input, the lengths, two states and the weights. A GRU ignores the second state.
const recurrentInTorch = `def f(x, lengths, h, c, *weights, lstm=%v, layers=%v, bidirectional=%v, batch_first=%v):
	rnn, time = torch.nn.utils.rnn, int(batch_first)
	given = [w for w in weights if w is not None]
	m = (torch.nn.LSTM if lstm else torch.nn.GRU)(x.shape[-1], weights[1].shape[1], layers, len(given) == len(weights), batch_first, 0, bidirectional)
	named = {name: w for (name, _), w in zip(m.named_parameters(), given, strict=True)}
	state = (h, c) if lstm and h is not None else h
	if lengths is None:
		return torch.func.functional_call(m, named, (x, state))
	y, state = torch.func.functional_call(m, named, (rnn.pack_padded_sequence(x, lengths, batch_first, False), state))
	return rnn.pad_packed_sequence(y, batch_first, total_length=x.shape[time])[0], state`

// cellWeights draws the four arrays of an nn.RNNWeights.
func cellWeights(d *torchtest.Draw, lstm, biased bool, inputs, hidden int) arrays {
	rows := map[bool]int{false: 3, true: 4}[lstm] * hidden
	w := arrays{d.Uniform(-0.6, 0.6, rows, inputs), d.Uniform(-0.6, 0.6, rows, hidden), nil, nil}
	if biased {
		w[2], w[3] = d.Normal(rows), d.Normal(rows)
	}
	return w
}

func asWeights(in arrays) (weights []nn.RNNWeights) {
	for w := range slices.Chunk(in, 4) {
		weights = append(weights, nn.RNNWeights{WeightIH: w[0], WeightHH: w[1], BiasIH: w[2], BiasHH: w[3]})
	}
	return weights
}

func recurrentCase(d *torchtest.Draw, lstm bool) torchtest.Case {
	c := nn.RNNConfig{Bidirectional: toss(d), BatchFirst: toss(d)}
	layers, steps, inputs, hidden, biased := 1+d.IntN(2), 1+d.IntN(6), 1+d.IntN(9), wefttest.OneOf(d.Rand, 1, 6, 17), d.IntN(4) > 0
	directions := map[bool]int{false: 1, true: 2}[c.Bidirectional]
	batch := wefttest.OneOf(d.Rand, nil, []int{1}, []int{3}, []int{5})
	in := arrays{d.Normal(slices.Concat([]int{steps}, batch, []int{inputs})...), nil, nil, nil}
	if batch != nil && c.BatchFirst {
		in[0] = in[0].SwapAxes(0, 1).Copy()
	}
	if batch != nil && toss(d) {
		in[1] = d.Ints(1, steps+1, batch...)
	}
	if shape := slices.Concat([]int{layers * directions}, batch, []int{hidden}); toss(d) {
		in[2], in[3] = d.Normal(shape...), d.Normal(shape...)
	}
	for range layers {
		for range directions {
			in = append(in, cellWeights(d, lstm, biased, inputs, hidden)...)
		}
		inputs = directions * hidden
	}
	return torchtest.Case{
		GoAll: func(in ...*weft.Array) arrays {
			if c.Lengths = in[1]; lstm {
				y, h, c := nn.LSTM(in[0], in[2], in[3], asWeights(in[4:]), c)
				return arrays{y, h, c}
			}
			y, h := nn.GRU(in[0], in[2], asWeights(in[4:]), c)
			return arrays{y, h}
		},
		Torch: source(recurrentInTorch, lstm, layers, c.Bidirectional, c.BatchFirst),
		In:    in,
	}
}

func TestLSTM(t *testing.T) {
	drawCases(t, 5, func(d *torchtest.Draw) torchtest.Case { return recurrentCase(d, true) })
}

func TestGRU(t *testing.T) {
	drawCases(t, 5, func(d *torchtest.Draw) torchtest.Case { return recurrentCase(d, false) })
}

func TestLSTMWithProjections(t *testing.T) {
	const inputs, hidden, projected = 4, 7, 3
	drawCases(t, 2, func(d *torchtest.Draw) torchtest.Case {
		in := arrays{d.Normal(5, 2, inputs), d.Normal(2, 2, projected), d.Normal(2, 2, hidden)}
		for _, n := range []int{inputs, projected} { // two layers
			in = append(in, d.Uniform(-0.6, 0.6, 4*hidden, n), d.Uniform(-0.6, 0.6, 4*hidden, projected), d.Normal(4*hidden), d.Normal(4*hidden), d.Normal(projected, hidden))
		}
		return torchtest.Case{
			GoAll: func(in ...*weft.Array) arrays {
				weights := asWeights(slices.Concat(in[3:7], in[8:12]))
				weights[0].WeightHR, weights[1].WeightHR = in[7], in[12]
				y, h, c := nn.LSTM(in[0], in[1], in[2], weights, nn.RNNConfig{})
				return arrays{y, h, c}
			},
			Torch: source(`def f(x, h, c, *weights):
	m = torch.nn.LSTM(%v, %v, 2, proj_size=%v)
	return torch.func.functional_call(m, dict(zip(dict(m.named_parameters()), weights, strict=True)), (x, (h, c)))`, inputs, hidden, projected),
			In: in,
		}
	})
}

func TestRecurrentCells(t *testing.T) {
	drawCases(t, 3, func(d *torchtest.Draw) torchtest.Case {
		batch, biased := someLengths(d, 0, 1), toss(d)
		row := func(n int) *weft.Array { return d.Normal(append(batch, n)...) }
		return torchtest.Case{
			GoAll: func(in ...*weft.Array) arrays {
				w := asWeights(in[3:])
				h, c := nn.LSTMCell(in[0], in[1], in[2], w[0])
				return arrays{h, c, nn.GRUCell(in[0], in[1], w[1])}
			},
			Torch: `def f(x, h, c, *w):
	x, h2, c = torch.atleast_2d(x, h, c)
	return [y.reshape(h.shape) for y in (*torch.lstm_cell(x, (h2, c), *w[:4]), torch.gru_cell(x, h2, *w[4:]))]`,
			In: slices.Concat(arrays{row(3), row(5), row(5)}, cellWeights(d, true, biased, 3, 5), cellWeights(d, false, biased, 3, 5)),
		}
	})
}

// What follows a sequence's end must reach neither the results nor the gradients.
func TestPaddingOfSequencesIsNotRead(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	x, lengths := d.Normal(4, 2, 3), weft.FromSlice(d.Runtime, []int64{4, 2})
	torchtest.Check(t, torchtest.Case{
		GoAll: func(in ...*weft.Array) arrays {
			y, h := nn.GRU(in[0], nil, asWeights(in[4:]), nn.RNNConfig{Lengths: in[1], Bidirectional: true})
			return arrays{y, h}
		},
		Torch: source(recurrentInTorch, false, 1, true, false),
		In: slices.Concat(arrays{x.SetAt(math.NaN(), weft.From(2), weft.At(1)), lengths, nil, nil},
			cellWeights(d, false, true, 3, 5), cellWeights(d, false, true, 3, 5)),
	})
}
