package optim_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tree"
)

func ExampleAdam() {
	rt, _ := weft.Open()
	defer rt.Close()

	type line struct{ Slope, Offset *weft.Array }
	x, y := weft.FromSlice(rt, []float32{-1, 0, 1}), weft.FromSlice(rt, []float32{-1, 2, 5})
	step := tree.JIT(rt, func(opt optim.Optimizer[line]) optim.Optimizer[line] {
		_, grads := tree.ValueAndGrad(func(l line) *weft.Array {
			return nn.MSELoss(x.Mul(l.Slope).Add(l.Offset), y, nn.LossConfig{})
		})(opt.Params)
		return opt.Step(grads)
	})

	opt := optim.Adam(line{rt.Zeros(weft.Float32), rt.Zeros(weft.Float32)}, optim.AdamConfig{LearningRate: 0.1})
	for range 300 {
		opt = step(tree.Donate(opt))
	}
	fmt.Println(opt.Params.Slope.RoundTo(2), opt.Params.Offset.RoundTo(2), opt.Steps)
	// Output: 3.0 2.0 300
}

// A checkpoint holds the moments too, so training goes on as if it had not stopped.
func ExampleOptimizer_checkpoint() {
	rt, _ := weft.Open()
	defer rt.Close()

	type model struct{ Weight *weft.Array }
	start := func() optim.Optimizer[model] {
		return optim.SGD(model{rt.Zeros(weft.Float32)}, optim.SGDConfig{LearningRate: 1, Momentum: 0.5})
	}
	grads := model{rt.Ones(weft.Float32)}
	named, _ := tree.ToMap(start().Step(grads)) // for arrayio.SaveAll
	fmt.Println(slices.Sorted(maps.Keys(named)))

	resumed, _ := tree.FromMap(start(), named)
	fmt.Println(resumed.Step(grads).Params.Weight)
	// Output:
	// [learning_rate moments.0.weight params.weight steps]
	// -2.5
}

func ExampleOptimizer_WithLearningRate() {
	rt, _ := weft.Open()
	defer rt.Close()

	opt, grad := optim.SGD(weft.FromSlice(rt, []float32{10}), optim.SGDConfig{}), weft.FromSlice(rt, []float32{1})
	for _, rate := range []float64{4, 2, 1} {
		opt = opt.WithLearningRate(rate).Step(grad)
	}
	fmt.Println(opt.Params)
	// Output: [3.]
}

func ExampleClipGradNorm() {
	rt, _ := weft.Open()
	defer rt.Close()

	grads := map[string]*weft.Array{"a": weft.FromSlice(rt, []float32{30}), "b": weft.FromSlice(rt, []float32{-40})}
	clipped, norm := optim.ClipGradNorm(grads, 5)
	fmt.Println(norm, clipped["a"].Round(), clipped["b"].Round(), optim.ClipGradValue(grads, 35)["b"])
	// Output: 50.0 [3.] [-4.] [-35.]
}
