// Package imagetest checks convolutions, pools and resizing on any device. It compiles small networks
// there, and compares their results with those of the same ops run one at a time on another device.
//
// It may import package weft, nn and wefttest.
package imagetest

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
)

// Case is a network with the shapes of its image and its weights.
type Case struct {
	Name   string
	shapes [][]int
	apply  func(in ...*weft.Array) *weft.Array
	// trains says that the weights are arguments, and that the gradients are checked too. Otherwise the weights are constants.
	trains bool
}

var (
	same     = nn.ConvConfig{Same: true}
	halving  = nn.ConvConfig{Stride: []int{2}, Padding: []int{1}}
	overlaps = nn.PoolConfig{KernelSize: []int{3}, Stride: []int{2}, Padding: []int{1}}
)

func conv(name string, image, filters []int, c nn.ConvConfig) Case {
	return Case{Name: name, shapes: [][]int{image, filters, filters[:1]}, apply: func(in ...*weft.Array) *weft.Array {
		return nn.Conv2d(in[0], in[1], in[2], c).ReLU()
	}}
}

func transposed(name string, image, filters []int) Case {
	return Case{Name: name, shapes: [][]int{image, filters, filters[1:2]}, apply: func(in ...*weft.Array) *weft.Array {
		return nn.ConvTranspose2d(in[0], in[1], in[2], halving)
	}}
}

// Cases have lengths that leave the last register of a row partly empty. The first is the cheapest to compile.
var Cases = []Case{
	conv("depthwise", []int{1, 5, 14, 37}, []int{5, 1, 3, 3}, nn.ConvConfig{Same: true, Groups: 5}),
	conv("strided", []int{1, 60, 13, 14}, []int{64, 60, 3, 3}, halving),
	conv("a stem", []int{1, 3, 20, 70}, []int{20, 3, 7, 7}, nn.ConvConfig{Stride: []int{2}, Padding: []int{3}}),
	conv("pointwise", []int{2, 40, 7, 7}, []int{96, 40, 1, 1}, same),
	conv("Winograd's 4×4", []int{1, 24, 14, 19}, []int{32, 24, 3, 3}, same),
	conv("Winograd's 2×2", []int{1, 6, 6, 60}, []int{96, 60, 3, 3}, nn.ConvConfig{Same: true, ChannelsLast: true}),
	conv("dilated", []int{1, 130, 15, 60}, []int{2, 130, 3, 3}, nn.ConvConfig{Same: true, Dilation: []int{6}}),
	conv("strided depthwise", []int{1, 5, 14, 37}, []int{5, 1, 3, 3}, nn.ConvConfig{Same: true, Groups: 5, Stride: []int{2}}),
	transposed("transposed", []int{1, 6, 5, 19}, []int{6, 20, 3, 3}),
	transposed("transposed, with few pixels", []int{1, 40, 3, 4}, []int{40, 20, 4, 4}),
	{Name: "a residual block", shapes: [][]int{{1, 8, 9, 10}, {40, 8, 1, 1}, {40, 1, 3, 3}, {8, 40, 1, 1}}, apply: func(in ...*weft.Array) *weft.Array {
		y := nn.Conv2d(nn.Conv2d(in[0], in[1], nil, same).ReLU(), in[2], nil, nn.ConvConfig{Same: true, Groups: 40})
		return nn.Conv2d(y.ReLU(), in[3], nil, same).Add(in[0])
	}},
	{Name: "resizing", shapes: [][]int{{2, 3, 9, 21}}, apply: func(in ...*weft.Array) *weft.Array {
		y := nn.Interpolate(nn.AvgPool2d(in[0], overlaps), nn.InterpolateConfig{Size: []int{7, 19}, Mode: nn.ModeLinear})
		return nn.AdaptiveMaxPool2d(y, nn.AdaptivePoolConfig{OutputSize: []int{3}})
	}},
	{Name: "training", trains: true, shapes: [][]int{{2, 4, 12, 35}, {18, 4, 3, 3}}, apply: func(in ...*weft.Array) *weft.Array {
		return nn.MaxPool2d(nn.Conv2d(in[0], in[1], nil, halving), overlaps)
	}},
}

// Compare compiles the network for rt, and checks it against eager ops on reference.
func (c Case) Compare(t *testing.T, rt, reference *weft.Runtime) {
	f := wefttest.Single(c.apply)
	if c.trains {
		loss := func(in ...*weft.Array) *weft.Array { return c.apply(in...).Square().Sum() }
		f = weft.Grad(wefttest.Single(loss), weft.GradConfig{Args: []int{0, 1}})
	}
	want, in, args := f(c.draw(reference)...), c.draw(rt), 1
	if c.trains {
		args = len(in)
	}
	p := weft.Compile(rt, func(given ...*weft.Array) []*weft.Array { return f(append(given[:args:args], in[args:]...)...) })
	for i, got := range wefttest.Call(t, p, in[:args]...) {
		wefttest.ExpectShape(t, got, want[i].Shape()...)
		// Only Winograd's algorithm and averages round at all, and a wrong term would be out by 1/9 or more.
		miss := wefttest.AsDoubles(t, got.To(reference.DefaultDevice()).Sub(want[i]).Abs().Max())[0]
		if !(miss <= 0.01) {
			t.Errorf("result %d is out by as much as %g", i, miss)
		}
	}
}

// draw returns the image and the weights, which are the same small whole numbers each time.
func (c Case) draw(rt *weft.Runtime) (in []*weft.Array) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, shape := range c.shapes {
		in = append(in, wefttest.Whole(rt, r, weft.Float32, shape...))
	}
	return in
}
