package optim_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tree"
)

type arrays = []*weft.Array

// The arguments are two parameters, and then a stack of gradients for each. The rate falls at each step.
const stepsInTorch = `def f(a, b, grads_a, grads_b):
	a, b = a.detach().clone(), b.detach().clone()
	opt = torch.optim.%s
	for a.grad, b.grad in zip(grads_a.detach(), grads_b.detach()):
		opt.step()
		opt.param_groups[0]["lr"] *= 0.75
	return a, b`

var optimizers = map[string]func(arrays) optim.Optimizer[arrays]{
	"SGD([a, b])": func(p arrays) optim.Optimizer[arrays] { return optim.SGD(p, optim.SGDConfig{}) },
	"SGD([a, b], 0.1, momentum=0.9, dampening=0.3, weight_decay=0.2)": func(p arrays) optim.Optimizer[arrays] {
		return optim.SGD(p, optim.SGDConfig{LearningRate: 0.1, Momentum: 0.9, Dampening: 0.3, WeightDecay: 0.2})
	},
	"SGD([a, b], 0.1, momentum=0.8, nesterov=True)": func(p arrays) optim.Optimizer[arrays] {
		return optim.SGD(p, optim.SGDConfig{LearningRate: 0.1, Momentum: 0.8, Nesterov: true})
	},
	"Adam([a, b])": func(p arrays) optim.Optimizer[arrays] { return optim.Adam(p, optim.AdamConfig{}) },
	"Adam([a, b], 0.1, (0.0, 0.9), 0.01, 0.3)": func(p arrays) optim.Optimizer[arrays] {
		return optim.Adam(p, optim.AdamConfig{LearningRate: 0.1, Betas: [2]float64{0, 0.9}, Eps: 0.01, WeightDecay: 0.3})
	},
	"Adam([a, b], 0.1, (0.9, 0.5), amsgrad=True)": func(p arrays) optim.Optimizer[arrays] {
		return optim.Adam(p, optim.AdamConfig{LearningRate: 0.1, Betas: [2]float64{0.9, 0.5}, AMSGrad: true})
	},
	"AdamW([a, b], 0.5)": func(p arrays) optim.Optimizer[arrays] { return optim.AdamW(p, optim.AdamConfig{LearningRate: 0.5}) },
	"AdamW([a, b], 0.5, weight_decay=0)": func(p arrays) optim.Optimizer[arrays] {
		return optim.AdamW(p, optim.AdamConfig{LearningRate: 0.5, WeightDecay: 0})
	},
}

func TestStepsMatchPyTorch(t *testing.T) {
	for torch, start := range optimizers {
		t.Run(torch, func(t *testing.T) {
			d := torchtest.NewDraw(t, torchtest.Open(t))
			advance := func(opt optim.Optimizer[arrays], grads arrays) optim.Optimizer[arrays] {
				return opt.Step(grads).WithLearningRate(opt.LearningRate.Mul(0.75))
			}
			unrolled := func(in ...*weft.Array) arrays {
				opt := start(in[:2])
				for i := range in[2].Dim(0) {
					opt = advance(opt, arrays{in[2].Slice(weft.At(i)), in[3].Slice(weft.At(i))})
				}
				return opt.Params
			}
			scanned := func(in ...*weft.Array) arrays {
				opt := start(in[:2])
				final, _ := weft.Scan(func(carry, grads arrays) (next, _ arrays) {
					return tree.Flatten(advance(tree.Unflatten(opt, carry), grads)), nil
				}, tree.Flatten(opt), in[2:], weft.ScanConfig{})
				return tree.Unflatten(opt, final).Params
			}
			for _, d.Type = range []weft.DType{weft.Float32, weft.Float64, weft.Float16} {
				if !d.Runtime.DefaultDevice().Supports(d.Type) || testing.Short() && d.Type != weft.Float32 {
					continue
				}
				// Small parameters make the steps a large part of the results.
				in := arrays{d.Normal(3, 11).Mul(0.01), d.Normal(5), d.Normal(4, 3, 11), d.Normal(4, 5)}
				for _, f := range []func(...*weft.Array) arrays{unrolled, scanned} {
					torchtest.Check(t, torchtest.Case{GoAll: f, Torch: fmt.Sprintf(stepsInTorch, torch), In: in, NoGrad: true})
				}
			}
		})
	}
}

// Meta-learning differentiates through the steps themselves.
func TestGradientsThroughSteps(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	torchtest.Check(t, torchtest.Case{
		Go: func(in ...*weft.Array) *weft.Array {
			opt := optim.AdamW(in[0], optim.AdamConfig{LearningRate: in[3], Eps: 0.1})
			return opt.Step(in[1]).Step(in[2]).Params
		},
		Torch: `def f(x, first, second, rate):
	x = x.clone()
	opt = torch.optim.AdamW([x.detach()], rate, eps=0.1, differentiable=True)
	opt.param_groups[0]["params"] = [x]
	for x.grad in first, second:
		opt.step()
	return x`,
		In: arrays{d.Normal(9), d.Normal(9), d.Normal(9), d.Uniform(0.1, 0.2)},
	})
}

func TestClipping(t *testing.T) {
	const withGrads = `def f(*grads):
	params = [torch.zeros_like(g) for g in grads]
	for p, g in zip(params, grads):
		p.grad = g.clone()
	norm = torch.nn.utils.%s
	return [p.grad for p in params], [] if norm is None else norm`
	d := torchtest.NewDraw(t, torchtest.Open(t))
	byNorm := func(limit float64) func(...*weft.Array) arrays {
		return func(in ...*weft.Array) arrays {
			clipped, norm := optim.ClipGradNorm(in, limit)
			return append(clipped, norm)
		}
	}
	for _, scale := range []float64{0, 0.01, 1, 1e30} { // the squares of the last overflow
		in := arrays{d.Normal(4, 9).Mul(scale), d.Normal().Mul(scale), d.Normal(0), d.Normal(7).Mul(scale)}
		torchtest.Check(t, torchtest.Case{GoAll: byNorm(2), Torch: fmt.Sprintf(withGrads, "clip_grad_norm_(params, 2)"), In: in, NoGrad: true})
		torchtest.Check(t, torchtest.Case{
			GoAll: func(in ...*weft.Array) arrays { return optim.ClipGradValue(in, 0.5) },
			Torch: fmt.Sprintf(withGrads, "clip_grad_value_(params, 0.5)"), In: in, NoGrad: true,
		})
	}
	// PyTorch's own function passes no gradient.
	torchtest.Check(t, torchtest.Case{
		GoAll: byNorm(2),
		Torch: "def f(*g):\n\tn = torch.cat(g).norm()\n\treturn [x * 2 / (n + 1e-6) for x in g], n",
		In:    arrays{d.Normal(20), d.Normal(5), d.Normal(3)},
	})
}
