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

func TestLayersAndLossesRefuseBadArguments(t *testing.T) {
	rt := torchtest.Open(t)
	x := func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	ints := func(values ...int64) *weft.Array { return weft.FromSlice(rt, values) }
	all := func(results ...*weft.Array) arrays { return results }
	weights := func(gates, inputs int) []nn.RNNWeights {
		return []nn.RNNWeights{{WeightIH: x(gates*5, inputs), WeightHH: x(gates*5, 5)}}
	}
	projected := func(by *weft.Array) nn.RNNWeights {
		return nn.RNNWeights{WeightIH: x(20, 3), WeightHH: x(20, 2), WeightHR: by}
	}
	none, training := nn.CrossEntropyConfig{}, nn.BatchNormConfig{Training: true}
	for kind, cases := range map[error]map[string]arrays{
		weft.ErrShape: {
			"linear: the weight (4, 3) takes 3 features":    {nn.Linear(x(2, 5), x(4, 3), nil)},
			"takes 1 features":                              {nn.Linear(x(2, 5), x(4, 1), nil), nn.Linear(x(), x(4, 1), nil)},
			"axes (outputs, inputs)":                        {nn.Linear(x(2, 5), x(5), nil)},
			"the bias must have shape (4,)":                 {nn.Linear(x(2, 5), x(4, 5), x(1)), nn.LayerNorm(x(2, 4), x(4), x(2, 4), nn.NormConfig{})},
			"embedding: the weight must have the axes":      {nn.Embedding(ints(0), x(4), nn.EmbeddingConfig{})},
			"does not end in the normalised shape (3,)":     {nn.RMSNorm(x(3, 4), x(3), nn.NormConfig{})},
			"layer_norm: the input has no axes":             {nn.LayerNorm(x(), nil, nil, nn.NormConfig{})},
			"6 channels of the input (2, 6) do not divide":  {nn.GroupNorm(x(2, 6), 4, nil, nil, nn.GroupNormConfig{}), nn.GroupNorm(x(2, 6), 0, nil, nil, nn.GroupNormConfig{})},
			"the running variance must have shape (3,)":     all(nn.BatchNorm(x(2, 3, 4), x(3), x(4), nil, nil, training)),
			"more than one value for each channel":          all(nn.BatchNorm(x(1, 3), nil, nil, nil, nil, training)),
			"one for the channels":                          append(all(nn.BatchNorm(x(3), nil, nil, nil, nil, training)), nn.PReLU(x(3), x(3))),
			"rotary: the features to turn must be an even":  {nn.Rotary(x(2, 5), nil, nn.RotaryConfig{}), nn.Rotary(x(2, 4), nil, nn.RotaryConfig{Features: 6})},
			"the positions have shape (2, 3)":               {nn.Rotary(x(2, 2, 3, 4), x(2, 3), nn.RotaryConfig{}), nn.Rotary(x(2, 4, 4), x(2, 3), nn.RotaryConfig{})},
			"the frequencies must have shape (2,)":          {nn.Rotary(x(3, 4), nil, nn.RotaryConfig{Frequencies: x(4)})},
			"glu: axis -1 of the input (2, 3) has an odd":   {nn.GLU(x(2, 3), -1)},
			"cross_entropy: the target must have shape (2,": {nn.CrossEntropy(x(2, 3), ints(0, 1, 2), none)},
			"classes must be integers":                      {nn.CrossEntropy(x(2, 3), x(2), none)},
			"one element for each class":                    {nn.NLLLoss(x(2, 3), ints(0, 1), nn.NLLConfig{Weight: x(2)})},
			"at least one class":                            {nn.CrossEntropy(x(2, 0), ints(0, 0), none), nn.CrossEntropy(x(), x(), none)},
			"mse_loss: the target has shape (3,)":           {nn.MSELoss(x(3, 1), x(3), nn.LossConfig{})},
			"the positive weight has shape (2,)":            {nn.BinaryCrossEntropyWithLogits(x(2, 3), x(2, 3), nn.BCEWithLogitsConfig{PosWeight: x(2)})},
			"lstm: the WeightHH of weights 0 must have":     all(nn.LSTM(x(7, 2, 3), nil, nil, weights(3, 3), nn.RNNConfig{})),
			"gru: the WeightIH of weights 1 must have":      all(nn.GRU(x(7, 2, 3), nil, append(weights(3, 3), weights(3, 3)...), nn.RNNConfig{})),
			"the cell state must have shape (1, 2, 5)":      all(nn.LSTM(x(7, 2, 3), nil, x(2, 5), weights(4, 3), nn.RNNConfig{})),
			"the lengths must have shape (7,)":              all(nn.GRU(x(7, 2, 3), nil, weights(3, 3), nn.RNNConfig{BatchFirst: true, Lengths: ints(1, 1)})),
			"WeightHR must have the axes":                   all(nn.LSTMCell(x(3), nil, nil, projected(x(5)))),
			"the hidden state must have shape (2,)":         all(nn.LSTMCell(x(3), x(5), x(5), projected(x(2, 5)))),
			"axes (steps, batch, features)":                 all(nn.GRU(x(3), nil, weights(3, 3), nn.RNNConfig{})),
			"lstm_cell: the hidden state must have shape":   all(nn.LSTMCell(x(2, 3), x(5), nil, weights(4, 3)[0])),
			"reshape": append(all(nn.LSTMCell(x(2).Reshape(3), nil, nil, weights(4, 3)[0])), nn.Dropout(x(2).Reshape(3), nil, 0.5)),
		},
		weft.ErrDType: {
			"the input must be a float, not int64": {nn.RMSNorm(ints(1), nil, nn.NormConfig{}), nn.MSELoss(ints(1), x(1), nn.LossConfig{}), nn.Dropout(ints(1), nil, 0.5)},
			"must be integers, not float32": append(all(nn.GRU(x(7, 2, 3), nil, weights(3, 3), nn.RNNConfig{Lengths: x(2)})),
				nn.Embedding(x(1), x(2, 2), nn.EmbeddingConfig{})),
			"classes as integers": {nn.NLLLoss(x(2, 3), x(2), nn.NLLConfig{})},
		},
		weft.ErrIndex: {
			"(0, 2) has no rows":       {nn.Embedding(ints(0), x(0, 2), nn.EmbeddingConfig{})},
			"has no row -1":            {nn.Embedding(ints(0, -1), x(4, 2), nn.EmbeddingConfig{})},
			"has no row 4":             {nn.Embedding(ints(4), x(4, 2), nn.EmbeddingConfig{})},
			"PaddingIndex is 4":        {nn.Embedding(ints(0), x(4, 2), nn.EmbeddingConfig{PaddingIndex: 4})},
			"the target 3 is neither":  {nn.CrossEntropy(x(2, 3), ints(0, 3), none), nn.NLLLoss(x(2, 3), ints(3, 0), nn.NLLConfig{Weight: x(3)})},
			"the target -1 is neither": weft.Grad(func(in ...*weft.Array) arrays { return all(nn.CrossEntropy(in[0], ints(0, -1), none)) }, weft.GradConfig{})(x(2, 3)),
			"a sequence's length is 8": all(nn.GRU(x(7, 2, 3), nil, weights(3, 3), nn.RNNConfig{Lengths: ints(7, 8)})),
		},
		weft.ErrArgument: {
			"nil":                                {nn.Linear(x(2), nil, x(2)), nn.SiLU(nil), nn.GRUCell(nil, nil, weights(3, 3)[0]), nn.Dropout(nil, nil, 0.5)},
			"probability must be from 0 to":      {nn.Dropout(x(2), nil, 1.5), nn.Dropout(x(2), nil, math.NaN())},
			"Eps must be finite":                 {nn.LayerNorm(x(2), nil, nil, nn.NormConfig{Eps: -1})},
			"needs both a running mean":          slices.Concat(all(nn.BatchNorm(x(2, 3), nil, nil, nil, nil, nn.BatchNormConfig{})), all(nn.BatchNorm(x(2, 3), x(3), nil, nil, nil, training))),
			"must be a Go number, not *":         all(nn.BatchNorm(x(2, 3), nil, nil, nil, nil, nn.BatchNormConfig{Training: true, Momentum: x()})),
			"IgnoreIndex must be an integer":     {nn.CrossEntropy(x(2, 3), ints(0, 1), nn.CrossEntropyConfig{IgnoreIndex: 0.5})},
			"has no index to ignore":             {nn.CrossEntropy(x(2, 3), x(2, 3), nn.CrossEntropyConfig{IgnoreIndex: 0})},
			"LabelSmoothing must be from 0":      {nn.CrossEntropy(x(2, 3), ints(0, 1), nn.CrossEntropyConfig{LabelSmoothing: 2})},
			"there is no reduction 9":            {nn.L1Loss(x(2), x(2), nn.LossConfig{Reduction: 9})},
			"must be from 0 to 1":                {nn.BinaryCrossEntropy(x(2).Mul(2), x(2), nn.BCEConfig{}), nn.BinaryCrossEntropy(x(2), x(2).Neg(), nn.BCEConfig{})},
			"must not be above the high one":     {nn.Hardtanh(x(2), 1, 0)},
			"only an LSTM takes WeightHR":        {nn.GRUCell(x(3), nil, projected(x(2, 5)))},
			"all the weights must have WeightHR": all(nn.LSTM(x(7, 3), nil, nil, append([]nn.RNNWeights{projected(x(2, 5))}, weights(4, 2)...), nn.RNNConfig{})),
			"there are no weights":               all(nn.GRU(x(7, 3), nil, nil, nn.RNNConfig{})),
			"both WeightIH and WeightHH":         {nn.GRUCell(x(3), nil, nn.RNNWeights{WeightHH: x(15, 5)})},
			"weights for each direction":         all(nn.GRU(x(7, 3), nil, weights(3, 3), nn.RNNConfig{Bidirectional: true})),
		},
	} {
		for text, results := range cases {
			for _, y := range results {
				wefttest.ExpectFailure(t, y, kind, text)
			}
		}
	}
}

func TestLayersOfNothing(t *testing.T) {
	rt := torchtest.Open(t)
	x := func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	wefttest.Expect[float32](t, nn.Linear(x(1, 0), x(2, 0), x(2)), 1, 1)
	wefttest.ExpectShape(t, nn.Linear(x(0, 3), x(2, 3), x(2)), 0, 2)
	wefttest.ExpectShape(t, nn.LayerNorm(x(0, 3), x(3), nil, nn.NormConfig{}), 0, 3)
	wefttest.ExpectShape(t, nn.GroupNorm(x(0, 4, 2), 2, x(4), nil, nn.GroupNormConfig{}), 0, 4, 2)
	wefttest.ExpectShape(t, nn.Rotary(x(0, 4), nil, nn.RotaryConfig{}), 0, 4)
	wefttest.ExpectShape(t, nn.Embedding(rt.Zeros(weft.Int32, 0), x(2, 3), nn.EmbeddingConfig{PaddingIndex: 0}), 0, 3)
	wefttest.Expect[float32](t, nn.CrossEntropy(x(0, 3), rt.Zeros(weft.Int32, 0), nn.CrossEntropyConfig{Reduction: nn.ReductionSum}), 0)
	y, h := nn.GRU(x(0, 3), x(1, 2), []nn.RNNWeights{{WeightIH: x(6, 3), WeightHH: x(6, 2)}}, nn.RNNConfig{})
	wefttest.ExpectShape(t, y, 0, 2)
	wefttest.Expect[float32](t, h, 1, 1)
}

// Each example's gradient comes from VMap here, and from a loop in PyTorch.
func TestLayersUnderVMap(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	loss := func(in ...*weft.Array) arrays {
		y, _ := nn.GRU(nn.Embedding(in[0], in[1], nn.EmbeddingConfig{}), nil, []nn.RNNWeights{{WeightIH: in[2], WeightHH: in[3]}}, nn.RNNConfig{})
		return arrays{nn.CrossEntropy(nn.Linear(nn.LayerNorm(y, nil, nil, nn.NormConfig{}), in[1], nil), in[0], nn.CrossEntropyConfig{})}
	}
	torchtest.Check(t, torchtest.Case{
		GoAll: weft.VMap(weft.Grad(loss, weft.GradConfig{Args: []int{1}}), weft.VMapConfig{InAxes: []int{0, weft.NoAxis, weft.NoAxis, weft.NoAxis}}),
		Torch: `def f(batch, table, ih, hh):
	def gradient(tokens, table=table.requires_grad_()):
		y, _ = torch.func.functional_call(torch.nn.GRU(4, 4, bias=False), {"weight_ih_l0": ih, "weight_hh_l0": hh}, table[tokens])
		return torch.autograd.grad(F.cross_entropy(F.layer_norm(y, [4]) @ table.T, tokens), table)[0]
	return torch.stack([gradient(tokens) for tokens in batch])`,
		In: arrays{d.Ints(0, 6, 3, 5), d.Normal(6, 4), d.Normal(12, 4), d.Normal(12, 4)}, NoGrad: true,
	})
}
