package compile

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

// network draws the layers of a random channels-first network. Equal seeds give equal networks.
type network struct {
	*rand.Rand
	rt     *weft.Runtime
	layers []string
}

func (n *network) normal(scale float64, shape ...int) *weft.Array {
	size := 1
	for _, length := range shape {
		size *= length
	}
	data := make([]float64, size)
	for i := range data {
		data[i] = scale * n.NormFloat64()
	}
	return weft.FromSlice(n.rt, data, shape...)
}

// conv scales its filters by gain, so that the gradient for that takes in the gradients for them all.
func (n *network) conv(x, gain *weft.Array, filters, groups, stride int) *weft.Array {
	side := wefttest.OneOf(n.Rand, 1, 3, 3)
	weight := n.normal(0.2, filters, x.Shape()[1]/groups, side, side).Mul(gain)
	return nn.Conv2d(x, weight, n.normal(0.2, filters), nn.ConvConfig{Stride: []int{stride}, Padding: []int{side / 2}, Groups: groups})
}

// layer applies a random one to x. Between them they store, join, reshape, update and gather from arrays whose layout is free.
func (n *network) layer(x, gain *weft.Array) *weft.Array {
	shape, stride := x.Shape(), 1
	channels := shape[1]
	if min(shape[2], shape[3]) > 6 {
		stride = 1 + n.IntN(2)
	}
	pool := nn.PoolConfig{KernelSize: []int{2 + n.IntN(2)}, Stride: []int{stride}, Padding: []int{n.IntN(2)}}
	layers := []struct {
		name  string
		apply func() *weft.Array
	}{
		{"dense", func() *weft.Array { return n.conv(x, gain, wefttest.OneOf(n.Rand, 8, 12, 16), 1, stride).ReLU() }},
		{"depthwise", func() *weft.Array { return n.conv(x, gain, channels, channels, stride).Tanh() }},
		{"grouped", func() *weft.Array { return n.conv(x, gain, 16, 2, stride).ReLU() }},
		{"residual", func() *weft.Array { return x.Add(n.conv(x, gain, channels, 1, 1)) }},
		{"transposed", func() *weft.Array {
			return nn.ConvTranspose2d(x, n.normal(0.2, channels, 8, 2, 3), nil, nn.ConvConfig{Stride: []int{3 - stride}}).Tanh()
		}},
		{"max pool", func() *weft.Array { return nn.MaxPool2d(x, pool) }},
		{"average pool", func() *weft.Array { return nn.AvgPool2d(x, pool) }},
		{"concat", func() *weft.Array { return weft.Concat(1, x, n.conv(x, gain, 4, 1, 1)) }},
		{"shuffle", func() *weft.Array {
			return x.Reshape(shape[0], 2, channels/2, -1).Transpose(0, 2, 1, 3).Reshape(shape...).Sin()
		}},
		{"softmax", func() *weft.Array { return x.Softmax(1 + n.IntN(3)) }},
		{"centre", func() *weft.Array { return x.Sub(x.Mean(0, 2, 3, weft.KeepDims)).Flip(3) }},
		{"scan", func() *weft.Array { return x.CumSum(1 + n.IntN(3)).Sin() }},
		{"update", func() *weft.Array { return x.SetAt(0.5, weft.At(0), weft.Until(3)) }},
		{"gather", func() *weft.Array { return x.Take(weft.FromSlice(n.rt, []int64{1, 0, 3, 3, 2, 1, 5, 4}), 1) }},
	}
	chosen := layers[n.IntN(len(layers))]
	if len(n.layers)%2 == 0 {
		chosen = layers[n.IntN(4)]
	}
	n.layers = append(n.layers, chosen.name)
	return chosen.apply()
}

func TestRandomNetworksMatchEagerOps(t *testing.T) {
	rt := testrt.Open(t)
	for seed := range uint64(testenv.Scale(24, 600)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			var n *network
			forward := func(in ...*weft.Array) arrays {
				n = &network{Rand: rand.New(rand.NewPCG(seed, 1)), rt: rt}
				x := in[0]
				for range 5 {
					x = n.layer(x, in[1])
				}
				return arrays{x.Reshape(x.Shape()[0], -1).Sin()}
			}
			draw := network{Rand: rand.New(rand.NewPCG(seed, 2)), rt: rt}
			x, gain := draw.normal(1, 1+draw.IntN(2), 8, 11+draw.IntN(4), 11+draw.IntN(4)), draw.normal(1).Tanh().Add(2)
			want := forward(x, gain)[0]
			t.Log(n.layers)
			got := wefttest.Call(t, weft.Compile(rt, forward), x, gain)[0]
			wefttest.ExpectNear(t, "result", wefttest.AsDoubles(t, got), wefttest.AsDoubles(t, want), 1e-9)
			if seed%3 != 0 {
				return
			}

			// An eager gradient is compiled as a whole, so the reference is a difference of eager passes along one direction.
			const step = 1e-7
			loss := func(in ...*weft.Array) arrays { return arrays{forward(in...)[0].Sum()} }
			grads := wefttest.Call(t, weft.Compile(rt, weft.Grad(loss, weft.GradConfig{Args: []int{0, 1}})), x, gain)
			along := draw.normal(1, x.Shape()...)
			at := func(by float64) *weft.Array { return loss(x.Add(along.Mul(by)), gain.Add(by))[0] }
			slope := at(step).Sub(at(-step)).Div(2 * step)
			wefttest.ExpectNear(t, "slope", wefttest.AsDoubles(t, grads[0].Mul(along).Sum().Add(grads[1])), wefttest.AsDoubles(t, slope), 1e-4)
		})
	}
}
