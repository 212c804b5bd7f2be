package optim_test

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tree"
)

type layer struct{ Weight, Bias *weft.Array }

type model struct {
	First, Second *layer
	Count         *weft.Array // no float, so it is not trained
}

type optimizer = optim.Optimizer[model]

func newModel(d *torchtest.Draw, width int) model {
	newLayer := func() *layer { return &layer{d.Uniform(-0.1, 0.1, width, width), d.Normal(width)} }
	return model{newLayer(), newLayer(), d.Ints(0, 9, 3)}
}

// gradients are those of a loss that wants the model to return x.
func gradients(m model, x *weft.Array) model {
	_, grads := tree.ValueAndGrad(func(m model) *weft.Array {
		hidden := nn.Linear(x, m.First.Weight, m.First.Bias).Tanh()
		return nn.MSELoss(nn.Linear(hidden, m.Second.Weight, m.Second.Bias), x, nn.LossConfig{})
	})(m)
	return grads
}

func train(opt optimizer, x *weft.Array, combine func(grad ...*weft.Array) *weft.Array) optimizer {
	grads, _ := optim.ClipGradNorm(tree.Map(combine, gradients(opt.Params, x)), 1)
	return opt.Step(grads)
}

func alone(grad ...*weft.Array) *weft.Array { return grad[0] }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func expectSame(t *testing.T, got, want optimizer) {
	t.Helper()
	tree.Map(func(x ...*weft.Array) *weft.Array { wefttest.ExpectSame(t, x[0], x[1]); return x[0] }, got, want)
	if err := tree.Err(got); err != nil {
		t.Fatal(err)
	}
}

// The memory limit has room for the state and the gradients, but not for one more copy of a weight.
func TestDonatedStepsWorkInPlace(t *testing.T) {
	const width, weightBytes = 256, 256 * 256 * 4
	for moments, start := range []func(model) optimizer{
		func(m model) optimizer { return optim.SGD(m, optim.SGDConfig{WeightDecay: 0.1}) },
		func(m model) optimizer { return optim.SGD(m, optim.SGDConfig{Momentum: 0.9, Nesterov: true}) },
		func(m model) optimizer { return optim.AdamW(m, optim.AdamConfig{}) },
	} {
		for _, how := range []string{"eager", "compiled", "with gradients", "with clipping"} {
			t.Run(fmt.Sprint(moments, " moments, ", how), func(t *testing.T) {
				rt := testrt.Open(t, weft.WithDefaultDevice("cpu"), weft.WithMemoryLimit(int64(2*(2+moments)*weightBytes+weightBytes/2)))
				d := torchtest.NewDraw(t, rt)
				dense := func() model {
					zeros := func(shape ...int) *weft.Array { return rt.Zeros(weft.Float32, shape...) }
					return model{&layer{zeros(width, width), zeros(width)}, &layer{zeros(width, width), zeros(width)}, rt.Zeros(weft.Int32, 3)}
				}
				opt, x := start(dense()), d.Normal(2, width)
				var step func(optimizer) optimizer
				switch how {
				case "eager":
					grads := dense()
					step = func(opt optimizer) optimizer { return opt.Step(grads) }
				case "compiled":
					grads, compiled := dense(), tree.JIT(rt, func(in stepArguments) optimizer { return in.Opt.Step(in.Grads) })
					step = func(opt optimizer) optimizer { return compiled(stepArguments{opt, grads}) }
				case "with gradients":
					step = tree.JIT(rt, func(opt optimizer) optimizer { return opt.Step(gradients(opt.Params, x)) })
				case "with clipping":
					step = tree.JIT(rt, func(opt optimizer) optimizer { return train(opt, x, alone) })
				}
				for range 3 {
					opt = step(tree.Donate(opt))
				}
				wefttest.Expect[int64](t, opt.Steps, 3)
				wefttest.ExpectError(t, tree.Err(step(opt)), weft.ErrOutOfMemory) // which shows that the limit is tight
			})
		}
	}
}

type stepArguments struct {
	Opt   optimizer
	Grads model
}

func TestNewRateNeedsNoNewTrace(t *testing.T) {
	rt := torchtest.Open(t)
	step := tree.JIT(rt, func(opt optim.Optimizer[*weft.Array]) optim.Optimizer[*weft.Array] {
		return opt.Step(opt.Params.Runtime().Ones(weft.Float32, 1))
	})
	opt := step(optim.SGD(wefttest.Vector(rt, 100), optim.SGDConfig{LearningRate: 1, Momentum: 0.5}))
	before := rt.Stats().Traces
	for _, rate := range []weft.Operand{2, 0, rt.Scalar(weft.Float32, 8)} {
		opt = step(tree.Donate(opt.WithLearningRate(rate)))
	}
	if wefttest.Expect[float32](t, opt.Params, 100-1-2*1.5-8*1.875); rt.Stats().Traces != before {
		t.Errorf("there were %d more traces", rt.Stats().Traces-before)
	}
}

func TestTrainingResumesFromACheckpoint(t *testing.T) {
	rt := torchtest.Open(t)
	d := torchtest.NewDraw(t, rt)
	x, path := d.Normal(6, 4), filepath.Join(t.TempDir(), "opt.safetensors")
	step := tree.JIT(rt, func(opt optimizer) optimizer { return train(opt, x, alone) })
	first := newModel(d, 4)
	opt := step(step(optim.Adam(first, optim.AdamConfig{}).WithLearningRate(0.1)))
	if err := arrayio.SaveAll(t.Context(), path, must(tree.ToMap(opt))); err != nil {
		t.Fatal(err)
	}
	saved := must(arrayio.LoadAll(t.Context(), rt, path))
	for _, name := range []string{"params.first.weight", "moments.1.second.bias", "steps", "learning_rate"} {
		if saved[name] == nil {
			t.Errorf("the checkpoint has no %s", name)
		}
	}
	resumed := must(tree.FromMap(optim.Adam(newModel(d, 4), optim.AdamConfig{}), saved))
	expectSame(t, step(resumed), step(opt))
	wefttest.ExpectSame(t, opt.Params.Count, first.Count)
}

func TestReplicasTakeTheSameStepAsOneDevice(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2), weft.WithDefaultDevice("cpu"))
	d := torchtest.NewDraw(t, rt)
	d.Type = weft.Float64
	x, opt := d.Normal(6, 4), optim.Adam(newModel(d, 4), optim.AdamConfig{LearningRate: 0.1})
	program := weft.PMap(must(rt.Group(rt.Devices()[:2]...)), func(ax weft.Axis, in ...*weft.Array) arrays {
		share := x.Reshape(2, 3, 4).Take(ax.Index(), 0)
		return tree.Flatten(train(tree.Unflatten(opt, in), share, func(grad ...*weft.Array) *weft.Array { return ax.Mean(grad[0]) }))
	}, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis))
	got, want := tree.Flatten(opt), opt
	for range 3 {
		got, want = must(program.Call(t.Context(), got...)), train(want, x, alone)
	}
	for i, leaf := range tree.Flatten(want) {
		wefttest.ExpectNear(t, fmt.Sprint("leaf ", i), wefttest.AsDoubles(t, got[i]), wefttest.AsDoubles(t, leaf), 1e-12)
	}
}

func TestTiedWeightsStayTied(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	m, untied := newModel(d, 4), newModel(d, 4)
	m.Second = m.First
	opt := optim.Adam(m, optim.AdamConfig{})
	if next := train(opt, d.Normal(6, 4), alone); tree.Err(next) != nil || next.Params.First != next.Params.Second {
		t.Errorf("the layers are no longer one, or the step failed: %v", tree.Err(next))
	}
	wefttest.ExpectError(t, tree.Err(opt.Step(untied)), weft.ErrArgument, "share a pointer")
}

// In float16 the squares of these gradients, and Eps, would be 0.
func TestHalvesHaveWideMoments(t *testing.T) {
	rt := torchtest.Open(t)
	half := func(values ...float32) *weft.Array { return wefttest.Vector(rt, values...).AsType(weft.Float16) }
	opt := optim.Adam(half(1, 1, 1), optim.AdamConfig{LearningRate: 0.25}).Step(half(1e-4, -1e-4, 0))
	wefttest.ExpectSame(t, opt.Params, half(0.75, 1.25, 1))
}

func TestErrors(t *testing.T) {
	rt := torchtest.Open(t)
	d := torchtest.NewDraw(t, rt)
	m := newModel(d, 4)
	opt, failed := optim.Adam(m, optim.AdamConfig{}), rt.Zeros(weft.Float32, 2).Reshape(3)
	for _, c := range []struct {
		got  optimizer
		kind error
		text string
	}{
		{optim.SGD(m, optim.SGDConfig{Momentum: -1}), weft.ErrArgument, "Momentum must be finite and at least 0"},
		{optim.SGD(m, optim.SGDConfig{Nesterov: true}), weft.ErrArgument, "Nesterov needs a Momentum"},
		{optim.SGD(m, optim.SGDConfig{LearningRate: "fast"}), weft.ErrArgument, "must be a Go number, not string"},
		{optim.SGD(model{}, optim.SGDConfig{}), weft.ErrArgument, "no arrays"},
		{optim.SGD(model{}, optim.SGDConfig{}).Step(model{}), weft.ErrArgument, "no arrays"},
		{optim.SGD(model{Count: failed}, optim.SGDConfig{}), weft.ErrShape, "reshape"},
		{optim.Adam(m, optim.AdamConfig{Betas: [2]float64{0.9, 1}}), weft.ErrArgument, "Betas"},
		{optim.AdamW(m, optim.AdamConfig{WeightDecay: math.NaN()}).Step(m), weft.ErrArgument, "optim.AdamW"},
		{opt.WithLearningRate(-1), weft.ErrArgument, "learning rate must be finite"},
		{opt.WithLearningRate(d.Normal(2)), weft.ErrShape, "learning rate must have no axes"},
		{opt.WithLearningRate(failed).Step(m), weft.ErrShape, "reshape"},
		{opt.WithLearningRate((*weft.Array)(nil)), weft.ErrArgument, "optim.WithLearningRate: the learning rate is nil"},
		{opt.WithLearningRate(m.Count.Sum().Equal(0)), weft.ErrDType, "not a bool"},
		{optimizer{Params: m}.WithLearningRate(1), weft.ErrArgument, "was not made by"},
		{optimizer{Params: m}.Step(m), weft.ErrArgument, "was not made by"},
		{tree.Donate(opt).Step(model{m.First, nil, m.Count}), weft.ErrArgument, `optim.Step: the gradients must be a tree like the parameters: at "second"`},
		{tree.Donate(opt).Step(model{m.First, &layer{m.Second.Weight, failed}, m.Count}), weft.ErrShape, "reshape"},
		{
			tree.Donate(opt).Step(model{m.First, &layer{m.Second.Weight, d.Normal(1)}, m.Count}),
			weft.ErrShape, "the parameter second.bias has shape (4,), but its gradient has shape (1,)",
		},
	} {
		for _, leaf := range tree.Flatten(c.got) {
			wefttest.ExpectFailure(t, leaf, c.kind, c.text)
		}
		wefttest.ExpectError(t, tree.Err(c.got), c.kind, c.text)
	}
	if err := tree.Err(opt); err != nil {
		t.Errorf("a step that was refused consumed the Optimizer: %v", err)
	}

	clipped, norm := optim.ClipGradNorm(m, -1)
	wefttest.ExpectError(t, tree.Err(clipped), weft.ErrArgument, "limit must be at least 0")
	wefttest.ExpectFailure(t, norm, weft.ErrArgument, "optim.ClipGradNorm")
	wefttest.ExpectError(t, tree.Err(optim.ClipGradValue(m, math.NaN())), weft.ErrArgument, "optim.ClipGradValue")
}

// Gradients come from products, sums, scatters and broadcasts, and leaves of one size compete for each other's storage.
func TestNoDonationIsMissed(t *testing.T) {
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
	d := torchtest.NewDraw(t, rt)
	for _, d.Type = range []weft.DType{weft.Float32, weft.BFloat16} {
		params := arrays{d.Normal(16, 16), d.Normal(), d.Normal(5)} // the last is not used
		for range 4 {
			params = append(params, d.Normal(16, 16), d.Normal(16), d.Normal(16))
		}
		params = tree.Map(func(p ...*weft.Array) *weft.Array { return p[0].Copy() }, params) // a view could not be donated
		tokens := d.Ints(0, 16, 16)
		step := tree.JIT(rt, func(opt optim.Optimizer[arrays]) optim.Optimizer[arrays] {
			_, grads := tree.ValueAndGrad(func(p arrays) *weft.Array {
				x := nn.Embedding(tokens, p[0], nn.EmbeddingConfig{}).Mul(p[1])
				for layer := range slices.Chunk(p[3:], 3) {
					x = x.Add(nn.Linear(nn.RMSNorm(x, layer[2], nn.NormConfig{}), layer[0], layer[1]))
				}
				return nn.CrossEntropy(nn.Linear(x, p[0], nil), tokens, nn.CrossEntropyConfig{})
			})(opt.Params)
			return opt.Step(grads)
		})
		profiler := must(rt.Profile(t.TempDir()))
		opt := step(tree.Donate(step(tree.Donate(optim.AdamW(params, optim.AdamConfig{})))))
		if summary := profiler.Summary(); tree.Err(opt) != nil || !regexp.MustCompile(`missed donations +0\b`).MatchString(summary) {
			t.Errorf("%v: %v\n%s", d.Type, tree.Err(opt), summary)
		}
		if err := profiler.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
