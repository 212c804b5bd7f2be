package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// RNNWeights is the parameters of one direction of one recurrent layer, laid out as PyTorch's are. The
// gates are stacked along the first axis: input, forget, cell and output for an LSTM, and reset, update and new for a GRU.
type RNNWeights struct {
	WeightIH *weft.Array // (gates × hidden, inputs)
	WeightHH *weft.Array // (gates × hidden, hidden), or (gates × hidden, projected) with WeightHR
	BiasIH   *weft.Array // (gates × hidden), or nil
	BiasHH   *weft.Array // likewise

	// WeightHR is (projected, hidden), or nil. An LSTM multiplies its hidden state by it at each
	// step, so that h and the output have that many features. It is PyTorch's proj_size.
	WeightHR *weft.Array
}

// RNNConfig holds the options of [LSTM] and [GRU].
type RNNConfig struct {
	// Bidirectional gives each layer two weights in a row: the forward ones, and then the backward ones.
	// A layer's output has the features of both, in that order.
	Bidirectional bool
	// BatchFirst gives the input and the output the axes (batch, steps, features). The states keep theirs.
	BatchFirst bool
	// Lengths has the number of steps in each sequence of a padded batch. Later steps leave its states
	// as they are and have outputs of 0, as with PyTorch's packed sequences.
	Lengths *weft.Array
}

// LSTM runs layers of long short-term memory along x, which is (steps, batch, inputs) or (steps, inputs).
// Each layer takes the outputs of the one before. It returns those of the last, and the last states of all.
//
// The states h0, c0, h and c are (len(weights), batch, hidden), without the batch if x has none. Nil
// stands for zeros. The steps are a loop, as in [weft.Scan], so their number does not add to the time to compile.
func LSTM(x, h0, c0 *weft.Array, weights []RNNWeights, config RNNConfig) (y, h, c *weft.Array) {
	out := config.apply(ops.LSTM, 3, x, []*weft.Array{h0, c0}, weights...)
	return out[0], out[1], out[2]
}

// GRU is [LSTM] for gated recurrent units, which have one state.
func GRU(x, h0 *weft.Array, weights []RNNWeights, config RNNConfig) (y, h *weft.Array) {
	out := config.apply(ops.GRU, 2, x, []*weft.Array{h0}, weights...)
	return out[0], out[1]
}

// LSTMCell takes one step of an [LSTM]. The input is (batch, inputs) or (inputs). The states are
// (batch, hidden) or (hidden), or nil for zeros.
func LSTMCell(x, h, c *weft.Array, w RNNWeights) (nextH, nextC *weft.Array) {
	out := RNNConfig{}.apply(ops.LSTMCell, 2, x, []*weft.Array{h, c}, w)
	return out[0], out[1]
}

// GRUCell takes one step of a [GRU], with the shapes of [LSTMCell].
func GRUCell(x, h *weft.Array, w RNNWeights) *weft.Array {
	return RNNConfig{}.apply(ops.GRUCell, 1, x, []*weft.Array{h}, w)[0]
}

func (c RNNConfig) apply(f ops.Family[ops.RecurrentAttrs], results int, x *weft.Array, states []*weft.Array, weights ...RNNWeights) []*weft.Array {
	optional := append(states, c.Lengths)
	for _, w := range weights {
		optional = append(optional, w.WeightIH, w.WeightHH, w.BiasIH, w.BiasHH, w.WeightHR)
	}
	attrs := ops.RecurrentAttrs{Given: given(optional...), Bidirectional: c.Bidirectional, BatchFirst: c.BatchFirst}
	return root.ApplySeveral(f.With(attrs), results, with(x, optional...))
}
