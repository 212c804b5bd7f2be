package nn_test

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

var activations = map[string]func(*weft.Array) *weft.Array{
	"F.silu": nn.SiLU, "F.mish": nn.Mish, "F.logsigmoid": nn.LogSigmoid, "F.selu": nn.SELU,
	"F.relu6": nn.ReLU6, "F.hardsigmoid": nn.Hardsigmoid, "F.hardswish": nn.Hardswish,
	"lambda x: F.softplus(x, threshold=40)": nn.Softplus,
	"lambda x: F.leaky_relu(x, 0.2)":        func(x *weft.Array) *weft.Array { return nn.LeakyReLU(x, 0.2) },
	"lambda x: F.elu(x, 0.7)":               func(x *weft.Array) *weft.Array { return nn.ELU(x, 0.7) },
	"lambda x: F.hardtanh(x, -1, 3)":        func(x *weft.Array) *weft.Array { return nn.Hardtanh(x, -1, 3) },
}

// The first elements are the kinks and the tails. Each result must be accurate by itself.
func TestActivations(t *testing.T) {
	for torch, f := range activations {
		t.Run(torch, func(t *testing.T) {
			d := torchtest.NewDraw(t, torchtest.Open(t))
			edges := wefttest.Vector(d.Runtime, 0, -1, 3, -3, 6, 1e-20, -1e-20, 30, -30, 80, -80, 1e4, -1e4, 1e30, -1e30)
			c := torchtest.Case{Go: func(in ...*weft.Array) *weft.Array { return f(in[0]) }, Torch: torch, Relative: true, Tolerance: 3e-5}
			c.In = arrays{weft.Concat(0, edges, d.Uniform(-8, 8, 30))}
			if torchtest.Check(t, c); !testing.Short() {
				c.In[0], c.Tolerance = c.In[0].AsType(weft.BFloat16), 0
				torchtest.Check(t, c)
			}
		})
	}
}

// Where PyTorch multiplies an infinity by 0, these have their limits.
func TestGatedActivationsAtInfinity(t *testing.T) {
	x := wefttest.Vector(torchtest.Open(t), -inf32, inf32)
	for _, f := range []func(*weft.Array) *weft.Array{nn.SiLU, nn.Mish, nn.Hardswish, nn.Softplus} {
		slopes := weft.Grad(func(in ...*weft.Array) arrays { return arrays{f(in[0]).Sum()} }, weft.GradConfig{})(x)[0]
		wefttest.ExpectEqual(t, arrays{f(x)}, []float32{0, inf32})
		wefttest.ExpectEqual(t, arrays{slopes}, []float32{0, 1})
	}
}

func TestPReLU(t *testing.T) {
	drawCases(t, 4, func(d *torchtest.Draw) torchtest.Case {
		shape := someLengths(d, 2, 4)
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.PReLU(in[0], in[1]) },
			Torch: "F.prelu",
			In:    arrays{d.Normal(shape...), d.Normal(wefttest.OneOf(d.Rand, 1, shape[1]))},
		}
	})
}

func TestGLU(t *testing.T) {
	drawCases(t, 3, func(d *torchtest.Draw) torchtest.Case {
		axis := d.IntN(4) - 2
		return torchtest.Case{
			Go:    func(in ...*weft.Array) *weft.Array { return nn.GLU(in[0], axis) },
			Torch: source("lambda x: F.glu(x, %v)", axis),
			In:    arrays{d.Normal(4, 6)},
		}
	})
}
