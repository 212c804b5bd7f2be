package nn_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

func TestLayerNorm(t *testing.T) {
	drawCases(t, 8, func(d *torchtest.Draw) torchtest.Case {
		shape := append(someLengths(d, 0, 1), 3+d.IntN(40))
		weight, c := usually(d, d.Normal(shape...)), nn.NormConfig{Eps: wefttest.OneOf(d.Rand, 0, 0.1)}
		if weight == nil && len(shape) > 1 {
			c.Shape = shape
		}
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.LayerNorm(in[0], in[1], in[2], c) },
			Torch: source("lambda x, w, b: F.layer_norm(x, x.shape[-%v:], w, b, %v)", len(shape), cmp.Or(c.Eps, 1e-5)),
			In:    arrays{d.Normal(append(someLengths(d, 0, 2), shape...)...).Add(3), weight, usually(d, d.Normal(shape...))},
		}
	})
}

func TestRMSNorm(t *testing.T) {
	drawCases(t, 6, func(d *torchtest.Draw) torchtest.Case {
		shape := append(someLengths(d, 0, 1), 3+d.IntN(40))
		return torchtest.Case{
			Go: func(in ...*weft.Array) *weft.Array {
				return nn.RMSNorm(in[0], in[1], nn.NormConfig{Shape: shape, Eps: 0.01})
			},
			Torch: source("lambda x, w: F.rms_norm(x, x.shape[-%v:], w, 0.01)", len(shape)),
			In:    arrays{d.Normal(append(someLengths(d, 0, 2), shape...)...), usually(d, d.Normal(shape...))},
		}
	})
}

// The input is so small that the default epsilon shows.
func TestRMSNormEpsilon(t *testing.T) {
	drawCases(t, 4, func(d *torchtest.Draw) torchtest.Case {
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.RMSNorm(in[0], nil, nn.NormConfig{}) },
			Torch: "lambda x: F.rms_norm(x, [9])",
			In:    arrays{d.Normal(2, 9).Mul(3e-4)}, Native: true, NoGrad: true,
		}
	})
}

// withChannelsLast wraps Python that takes channels first, for an input and a first result that may have them last.
func withChannelsLast(last bool, call string) string {
	return source("def f(x, *p, axis=%v):\n\tx = x.movedim(axis, 1).contiguous()\n\t%v\n\treturn y.movedim(1, axis), rest", map[bool]int{false: 1, true: -1}[last], call)
}

func images(d *torchtest.Draw, batch, channels int, channelsLast bool) *weft.Array {
	x := d.Normal(append([]int{batch, channels}, someLengths(d, 0, 2)...)...).Add(2)
	if channelsLast {
		return x.MoveAxis(1, -1).Copy()
	}
	return x
}

func TestGroupNorm(t *testing.T) {
	drawCases(t, 8, func(d *torchtest.Draw) torchtest.Case {
		groups, c := 1+d.IntN(3), nn.GroupNormConfig{ChannelsLast: toss(d), Eps: wefttest.OneOf(d.Rand, 0, 0.1)}
		channels := groups * (3 + d.IntN(3))
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.GroupNorm(in[0], groups, in[1], in[2], c) },
			Torch: withChannelsLast(c.ChannelsLast, source("y, rest = F.group_norm(x, %v, p[0] if p[0] is not None else torch.ones(x.shape[1]), p[1], %v), []", groups, cmp.Or(c.Eps, 1e-5))),
			In:    arrays{images(d, 1+d.IntN(3), channels, c.ChannelsLast), usually(d, d.Normal(channels)), usually(d, d.Normal(channels))},
		}
	})
}

func TestBatchNorm(t *testing.T) {
	for _, training := range []bool{false, true} {
		t.Run(fmt.Sprint("training=", training), func(t *testing.T) {
			drawCases(t, 5, func(d *torchtest.Draw) torchtest.Case {
				n := 1 + d.IntN(9)
				c := nn.BatchNormConfig{Training: training, ChannelsLast: toss(d), Momentum: wefttest.OneOf[any](d.Rand, nil, 0, 0.7), Eps: wefttest.OneOf(d.Rand, 0, 0.1)}
				return torchtest.Case{
					GoAll: func(in ...*weft.Array) arrays {
						y, mean, variance := nn.BatchNorm(in[0], in[1], in[2], in[3], in[4], c)
						return arrays{y, mean, variance}
					},
					Torch: withChannelsLast(c.ChannelsLast, source("y, rest = F.batch_norm(x, *p, %v, %v, %v), p[:2]", training, cmp.Or[any](c.Momentum, 0.1), cmp.Or(c.Eps, 1e-5))),
					In: arrays{
						images(d, 3+d.IntN(4), n, c.ChannelsLast), d.Normal(n), d.Uniform(0.5, 2, n), usually(d, d.Normal(n)), usually(d, d.Normal(n)),
					},
					Constant: []int{1, 2},
				}
			})
		})
	}
}

// Halves may have float32 parameters, as in mixed precision. Their squares here would overflow a float16.
func TestBatchNormOfHalvesWithoutRunningStatistics(t *testing.T) {
	d := torchtest.NewDraw(t, torchtest.Open(t))
	torchtest.Check(t, torchtest.Case{
		GoAll: func(in ...*weft.Array) arrays {
			y, mean, variance := nn.BatchNorm(in[0], nil, nil, in[1], nil, nn.BatchNormConfig{Training: true})
			return arrays{y, mean, variance}
		},
		Torch: "lambda x, w: (F.batch_norm(x, None, None, w, None, True), x.detach().mean(0), x.detach().var(0))",
		In:    arrays{d.Normal(50, 3).Mul(1000).AsType(weft.Float16), d.Normal(3).Mul(100)},
	})
}

// An image this large is shared among tasks, and its gradient computes x - mean again where a small one's would store that.
func TestNormsOfALargeImage(t *testing.T) {
	skipIfShort(t)
	d := torchtest.NewDraw(t, torchtest.Open(t))
	for _, last := range []bool{false, true} {
		torchtest.Check(t, torchtest.Case{
			GoAll: func(in ...*weft.Array) arrays {
				y, _, _ := nn.BatchNorm(in[0], nil, nil, in[1], in[2], nn.BatchNormConfig{Training: true, ChannelsLast: last})
				return arrays{nn.GroupNorm(in[0], 4, in[1], in[2], nn.GroupNormConfig{ChannelsLast: last}), y}
			},
			Torch: source(`def f(x, w, b, axis=%v):
	x = x.movedim(axis, 1).contiguous()
	return [y.movedim(1, axis) for y in (F.group_norm(x, 4, w, b), F.batch_norm(x, None, None, w, b, True))]`, map[bool]int{false: 1, true: -1}[last]),
			In: arrays{d.Normal(3, 12, 45, 12).Add(2), d.Normal(12), d.Normal(12)},
		})
	}
}

// The gradient of the variance takes a short cut, which must hold to second order too.
func TestSecondDerivativeOfLayerNorm(t *testing.T) {
	skipIfShort(t)
	drawCases(t, 1, func(d *torchtest.Draw) torchtest.Case {
		return torchtest.Case{
			GoAll: weft.Grad(func(in ...*weft.Array) arrays {
				return arrays{nn.LayerNorm(in[0], in[1], nil, nn.NormConfig{}).Sin().Sum()}
			}, weft.GradConfig{}),
			Torch: "lambda x, w: torch.autograd.grad(F.layer_norm(x, [7], w).sin().sum(), x, create_graph=True)",
			In:    arrays{d.Normal(3, 7), d.Normal(7)},
		}
	})
}
