package nn_test

import (
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/random"
)

func ExampleLinear() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 2, 3})
	weight := weft.FromSlice(rt, []float32{1, 1, 1, -1, 0, 0}, 2, 3) // (outputs, inputs)
	fmt.Println(nn.Linear(x, weight, nil), nn.LeakyReLU(nn.Linear(x, weight, nil), 0.5))
	// Output: [ 6. -1.] [ 6.  -0.5]
}

func ExampleEmbedding() {
	rt, _ := weft.Open()
	defer rt.Close()

	table := rt.Arange(weft.Float32, 6).Reshape(3, 2)
	fmt.Println(nn.Embedding(weft.FromSlice(rt, []int32{2, 0}), table, nn.EmbeddingConfig{}))
	// Output:
	// [[4. 5.]
	//  [0. 1.]]
}

func ExampleLayerNorm() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 7})
	fmt.Println(nn.LayerNorm(x, nil, nil, nn.NormConfig{}).RoundTo(2), nn.RMSNorm(x, nil, nn.NormConfig{}).RoundTo(2))
	// Output: [-1.  1.] [0.2 1.4]
}

func ExampleGroupNorm() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{1, 3, 50, 10}, 1, 4) // one example, whose four channels make two groups
	fmt.Println(nn.GroupNorm(x, 2, nil, nil, nn.GroupNormConfig{}).RoundTo(2))
	// Output: [[-1.  1.  1. -1.]]
}

func ExampleBatchNorm() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{8, 12}, 2, 1) // two examples of one channel
	mean, variance := rt.Zeros(weft.Float32, 1), rt.Ones(weft.Float32, 1)
	y, mean, variance := nn.BatchNorm(x, mean, variance, nil, nil, nn.BatchNormConfig{Training: true})
	fmt.Println(y.Reshape(2).RoundTo(2), mean, variance.RoundTo(2))
	// Output: [-1.  1.] [1.] [1.7]
}

func ExampleRotary() {
	rt, _ := weft.Open()
	defer rt.Close()

	// One query, at position 3 of its sequence. Its one pair turns by 3 radians.
	query := weft.FromSlice(rt, []float32{1, 0}, 1, 2)
	fmt.Println(nn.Rotary(query, rt.Scalar(weft.Int32, 3), nn.RotaryConfig{}).RoundTo(2))
	// Output: [[-0.99  0.14]]
}

func ExampleDropout() {
	rt, _ := weft.Open()
	defer rt.Close()

	y := nn.Dropout(rt.Ones(weft.Float32, 10000), random.Key(rt, 0), 0.75)
	fmt.Println(y.Min(), y.Max(), y.Mean().Round())
	// Output: 0.0 4.0 1.0
}

func ExampleLSTM() {
	rt, _ := weft.Open()
	defer rt.Close()

	const batch, steps, inputs, hidden = 2, 50, 3, 8
	w := nn.RNNWeights{WeightIH: rt.Ones(weft.Float32, 4*hidden, inputs), WeightHH: rt.Ones(weft.Float32, 4*hidden, hidden)}
	x := rt.Ones(weft.Float32, batch, steps, inputs)
	y, h, c := nn.LSTM(x, nil, nil, []nn.RNNWeights{w, w}, nn.RNNConfig{Bidirectional: true, BatchFirst: true})
	fmt.Println(y.Shape(), h.Shape(), c.Shape())
	// Output: [2 50 16] [2 2 8] [2 2 8]
}

func ExampleGRUCell() {
	rt, _ := weft.Open()
	defer rt.Close()

	// With weights of 0, each step keeps half of the state.
	w := nn.RNNWeights{WeightIH: rt.Zeros(weft.Float32, 3*2, 5), WeightHH: rt.Zeros(weft.Float32, 3*2, 2)}
	x, h := rt.Ones(weft.Float32, 5), weft.FromSlice(rt, []float32{8, -4})
	for range 2 {
		h = nn.GRUCell(x, h, w)
	}
	fmt.Println(h)
	// Output: [ 2. -1.]
}

func ExampleSiLU() {
	rt, _ := weft.Open()
	defer rt.Close()

	x := weft.FromSlice(rt, []float32{-1, 0, 8})
	fmt.Println(nn.SiLU(x).RoundTo(1), nn.ELU(x, 1).RoundTo(1), nn.ReLU6(x))
	// Output: [-0.3  0.   8. ] [-0.6  0.   8. ] [0. 0. 6.]
}

func ExampleBinaryCrossEntropyWithLogits() {
	rt, _ := weft.Open()
	defer rt.Close()

	logits, labels := weft.FromSlice(rt, []float32{0, 200, 200}), weft.FromSlice(rt, []bool{true, true, false})
	fmt.Println(nn.BinaryCrossEntropyWithLogits(logits, labels, nn.BCEWithLogitsConfig{Reduction: nn.ReductionNone}).RoundTo(1))
	// Output: [  0.7   0.  200. ]
}

func ExampleKLDiv() {
	rt, _ := weft.Open()
	defer rt.Close()

	guess, truth := weft.FromSlice(rt, []float32{0.5, 0.5}, 1, 2), weft.FromSlice(rt, []float32{1, 0}, 1, 2)
	fmt.Println(nn.KLDiv(guess.Log(), truth, nn.KLDivConfig{Reduction: nn.ReductionBatchMean}).RoundTo(3))
	// Output: 0.693
}

func ExampleCrossEntropy() {
	rt, _ := weft.Open()
	defer rt.Close()

	logits := weft.FromSlice(rt, []float32{0, 0, 0, 0, 1000, 0, 1, 2, 3}, 3, 3)
	classes := weft.FromSlice(rt, []int32{1, 2, 0})
	losses := nn.CrossEntropy(logits, classes, nn.CrossEntropyConfig{IgnoreIndex: 0, Reduction: nn.ReductionNone})
	fmt.Println(losses.RoundTo(1))
	// Output: [   1.1 1000.     0. ]
}

func ExampleHuberLoss() {
	rt, _ := weft.Open()
	defer rt.Close()

	x, target := weft.FromSlice(rt, []float32{1, 10}), rt.Zeros(weft.Float32, 2)
	fmt.Println(nn.HuberLoss(x, target, nn.HuberConfig{}), nn.MSELoss(x, target, nn.LossConfig{}))
	// Output: 5.0 50.5
}
