package nn_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

var reductionNames = map[nn.Reduction]string{
	nn.ReductionMean: "'mean'", nn.ReductionSum: "'sum'", nn.ReductionNone: "'none'", nn.ReductionBatchMean: "'batchmean'",
}

func someReduction(d *torchtest.Draw) nn.Reduction {
	return wefttest.OneOf(d.Rand, nn.ReductionMean, nn.ReductionSum, nn.ReductionNone)
}

// someLogits returns logits, and classes for them of which some are the ignored one.
func someLogits(d *torchtest.Draw, ignored int) (logits, classes *weft.Array, n int) {
	examples, n := someLengths(d, 0, 3), wefttest.OneOf(d.Rand, 2, 10, 37)
	classes = weft.Where(d.Ints(0, 4, examples...).Equal(0), ignored, d.Ints(0, n, examples...))
	return d.Normal(slices.Insert(examples, min(len(examples), 1), n)...).Mul(2), classes, n
}

func TestCrossEntropyOfClasses(t *testing.T) {
	drawCases(t, 12, func(d *torchtest.Draw) torchtest.Case {
		c := nn.CrossEntropyConfig{IgnoreIndex: wefttest.OneOf[any](d.Rand, nil, 0), LabelSmoothing: wefttest.OneOf(d.Rand, 0, 0.2), Reduction: someReduction(d)}
		ignored := cmp.Or[any](c.IgnoreIndex, -100).(int)
		logits, classes, n := someLogits(d, ignored)
		return torchtest.Case{
			Go: func(in ...*weft.Array) *weft.Array {
				c.Weight = in[2]
				return nn.CrossEntropy(in[0], in[1], c)
			},
			Torch: source("lambda x, t, w: F.cross_entropy(x, t, w, ignore_index=%v, label_smoothing=%v, reduction=%v)", ignored, c.LabelSmoothing, reductionNames[c.Reduction]),
			In:    arrays{logits, classes, usually(d, d.Uniform(0.5, 2, n))}, Constant: []int{2},
		}
	})
}

func TestCrossEntropyOfProbabilities(t *testing.T) {
	drawCases(t, 6, func(d *torchtest.Draw) torchtest.Case {
		c := nn.CrossEntropyConfig{LabelSmoothing: wefttest.OneOf(d.Rand, 0, 0.2), Reduction: someReduction(d)}
		logits, _, n := someLogits(d, 0)
		return torchtest.Case{
			Go: func(in ...*weft.Array) *weft.Array {
				c.Weight = in[2]
				return nn.CrossEntropy(in[0], in[1], c)
			},
			Torch: source("lambda x, t, w: F.cross_entropy(x, t, w, label_smoothing=%v, reduction=%v)", c.LabelSmoothing, reductionNames[c.Reduction]),
			In:    arrays{logits, d.Uniform(0, 1, logits.Shape()...), usually(d, d.Uniform(0.5, 2, n))},
		}
	})
}

func TestNLLLoss(t *testing.T) {
	drawCases(t, 4, func(d *torchtest.Draw) torchtest.Case {
		r := someReduction(d)
		x, classes, n := someLogits(d, 1)
		return torchtest.Case{
			Go: func(in ...*weft.Array) *weft.Array {
				return nn.NLLLoss(in[0], in[1], nn.NLLConfig{Weight: in[2], IgnoreIndex: 1, Reduction: r})
			},
			Torch: source("lambda x, t, w: F.nll_loss(x, t, w, ignore_index=1, reduction=%v)", reductionNames[r]),
			In:    arrays{x.Abs().Neg(), classes, usually(d, d.Uniform(0.5, 2, n))}, Constant: []int{2},
		}
	})
}

// Each takes an input, a target, and two weights that it may ignore. The target is a probability.
var elementwiseLosses = map[string]func(in arrays, r nn.Reduction) *weft.Array{
	"F.mse_loss(x, t": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.MSELoss(in[0], in[1], nn.LossConfig{Reduction: r})
	},
	"F.l1_loss(x, t": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.L1Loss(in[0], in[1], nn.LossConfig{Reduction: r})
	},
	"F.huber_loss(x, t, delta=0.5": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.HuberLoss(in[0], in[1], nn.HuberConfig{Delta: 0.5, Reduction: r})
	},
	"F.smooth_l1_loss(x, t, beta=0.5": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.SmoothL1Loss(in[0], in[1], nn.SmoothL1Config{Beta: 0.5, Reduction: r})
	},
	"F.binary_cross_entropy(t, (x > 0) * 0.75, w": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.BinaryCrossEntropy(in[1], in[0].Greater(0).AsType(in[0].DType()).Mul(0.75), nn.BCEConfig{Weight: in[2], Reduction: r})
	},
	"F.binary_cross_entropy_with_logits(x, t, w, pos_weight=p": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.BinaryCrossEntropyWithLogits(in[0], in[1], nn.BCEWithLogitsConfig{Weight: in[2], PosWeight: in[3], Reduction: r})
	},
	"F.kl_div(x, t": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.KLDiv(in[0], in[1], nn.KLDivConfig{Reduction: r})
	},
	"F.kl_div(x, t, log_target=True": func(in arrays, r nn.Reduction) *weft.Array {
		return nn.KLDiv(in[0], in[1], nn.KLDivConfig{LogTarget: true, Reduction: r})
	},
}

func TestElementwiseLosses(t *testing.T) {
	for call, f := range elementwiseLosses {
		t.Run(call, func(t *testing.T) {
			drawCases(t, 3, func(d *torchtest.Draw) torchtest.Case {
				r, shape := someReduction(d), someLengths(d, 1, 3)
				if strings.Contains(call, "kl_div") && toss(d) {
					r = nn.ReductionBatchMean
				}
				weights := func() *weft.Array { return usually(d, d.Uniform(0.5, 2, shape[len(shape)-1])) }
				return torchtest.Case{
					Go:    func(in ...*weft.Array) *weft.Array { return f(in, r) },
					Torch: source("lambda x, t, w, p: %v, reduction=%v)", call, reductionNames[r]),
					In:    arrays{d.Normal(shape...), d.Uniform(0.05, 0.95, shape...), weights(), weights()}, Constant: []int{2, 3},
				}
			})
		})
	}
}

func TestLossesAtTheirEdges(t *testing.T) {
	rt := torchtest.Open(t)
	v := func(values ...float32) *weft.Array { return wefttest.Vector(rt, values...) }
	for name, c := range map[string]torchtest.Case{
		"confident and masked logits": {
			Go: func(in ...*weft.Array) *weft.Array {
				return nn.CrossEntropy(in[0], in[1], nn.CrossEntropyConfig{Reduction: nn.ReductionNone})
			},
			Torch: "lambda x, t: F.cross_entropy(x, t, reduction='none')",
			In:    arrays{v(20, 0, 1, 1e4, -1e4, 0, 2, -inf32, 1).Reshape(3, 3), weft.FromSlice(rt, []uint8{0, 1, 2})},
		},
		"nothing counts": {
			Go:    func(in ...*weft.Array) *weft.Array { return nn.CrossEntropy(in[0], in[1], nn.CrossEntropyConfig{}) },
			Torch: "F.cross_entropy",
			In:    arrays{v(1, 2, 3, 4).Reshape(2, 2), rt.Full(weft.Int64, -100, 2)},
		},
		"certain probabilities": {
			Go: func(in ...*weft.Array) *weft.Array {
				return nn.BinaryCrossEntropy(in[0], in[1], nn.BCEConfig{Reduction: nn.ReductionNone})
			},
			Torch: "lambda p, t: F.binary_cross_entropy(p, t, reduction='none')",
			In:    arrays{v(0, 0, 1, 1, 1e-20, 1e-8, 1e-8), v(0, 1, 0, 1, 1, 0, 1)}, Constant: []int{1},
		},
		"the target of a probability": {
			Go:    func(in ...*weft.Array) *weft.Array { return nn.BinaryCrossEntropy(in[0], in[1], nn.BCEConfig{}) },
			Torch: "F.binary_cross_entropy",
			In:    arrays{v(0.1, 0.7, 1e-20), v(0.5, 1, 0.25)},
		},
		"huge logits": {
			Go: func(in ...*weft.Array) *weft.Array {
				return nn.BinaryCrossEntropyWithLogits(in[0], in[1], nn.BCEWithLogitsConfig{Reduction: nn.ReductionNone})
			},
			Torch: "lambda x, t: -t * F.logsigmoid(x) - (1 - t) * F.logsigmoid(-x)", // PyTorch's own loses the small terms
			In:    arrays{v(0, 50, 50, -50, -50, 1e30), v(1, 0, 1, 0, 1, 0)},
		},
		"no difference": {
			Go:    func(in ...*weft.Array) *weft.Array { return nn.L1Loss(in[0], in[1], nn.LossConfig{}) },
			Torch: "F.l1_loss",
			In:    arrays{v(1, 2, 0), v(1)},
		},
		"huge differences": {
			Go: func(in ...*weft.Array) *weft.Array {
				return nn.HuberLoss(in[0], in[1], nn.HuberConfig{Reduction: nn.ReductionNone})
			},
			Torch: "lambda x, t: F.huber_loss(x, t, reduction='none')",
			In:    arrays{v(1e30, -inf32, 1, -1, 0), v(0, 0, 0, 0, 0)},
		},
		"a target of 0": {
			Go:    func(in ...*weft.Array) *weft.Array { return nn.KLDiv(in[0], in[1], nn.KLDivConfig{}) },
			Torch: "F.kl_div",
			In:    arrays{v(-1, -2), v(0, 1)}, Constant: []int{1},
		},
	} {
		c.Relative = true
		t.Run(name, func(t *testing.T) { torchtest.Check(t, c) })
	}
}

// PyTorch gives NaN for these, from 0 × Inf.
func TestImpossibleOutcomesCostNothing(t *testing.T) {
	rt := torchtest.Open(t)
	x, target := wefttest.Vector(rt, -inf32, 0), wefttest.Vector(rt, 0, 1)
	for want, f := range map[float64]func(x *weft.Array) *weft.Array{
		0: func(x *weft.Array) *weft.Array {
			return nn.CrossEntropy(x, target, nn.CrossEntropyConfig{}).Add(nn.KLDiv(x.LogSoftmax(0), target, nn.KLDivConfig{}))
		},
		math.Ln2 / 2: func(x *weft.Array) *weft.Array {
			return nn.BinaryCrossEntropyWithLogits(x, target, nn.BCEWithLogitsConfig{})
		},
	} {
		loss, grads := weft.ValueAndGrad(func(in ...*weft.Array) arrays { return arrays{f(in[0])} }, weft.GradConfig{})(x)
		wefttest.ExpectClose(t, loss, []float64{want}, 1e-6)
		wefttest.ExpectEqual(t, arrays{grads[0].Slice(weft.At(0))}, []float32{0})
	}
}
