package nn_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/nn"
)

// convCase is a convolution with every option spelled out. Its shapes have the channels first.
type convCase struct {
	nn.ConvConfig
	transposed    bool
	image, weight []int
	filters       int
}

func randomConv(d *torchtest.Draw, rank int, transposed bool) convCase {
	c := convCase{transposed: transposed, ConvConfig: nn.ConvConfig{
		Stride: between(d, rank, 1, 5-rank), Dilation: between(d, rank, 1, 1+2*d.IntN(2)), Padding: between(d, rank, 0, 3), PaddingAfter: between(d, rank, 0, 3),
		Groups: 1 + d.IntN(2)*d.IntN(4), ChannelsLast: d.IntN(2) == 0,
	}}
	kernel, size, perGroup := between(d, rank, 1, 7-rank-rank/2), between(d, rank, 1, 24/rank/rank+2), between(d, 2, 1, 1+d.IntN(2)*20/rank/rank)
	for i := range size {
		span, padding := c.Dilation[i]*(kernel[i]-1)+1, c.Padding[i]+c.PaddingAfter[i]
		if transposed {
			c.OutputPadding = append(c.OutputPadding, d.IntN(max(c.Stride[i], c.Dilation[i])))
			size[i] = max(size[i], (padding-span+c.Stride[i])/c.Stride[i]+1)
		} else {
			size[i] = max(size[i], span-padding)
		}
	}
	c.image, c.filters = imageShape(d, c.Groups*perGroup[0], size), c.Groups*perGroup[1]
	if c.weight = slices.Concat([]int{c.filters, perGroup[0]}, kernel); transposed {
		c.weight[0], c.weight[1] = c.Groups*perGroup[0], perGroup[1]
	}
	return c
}

func (c convCase) apply(in ...*weft.Array) *weft.Array {
	rank := len(c.Stride)
	f := convs[rank]
	if c.transposed {
		f = convTransposes[rank]
	}
	return inChannelOrder(c.ChannelsLast, rank, in[0], func(x *weft.Array) *weft.Array { return f(x, in[1], in[2], c.ConvConfig) })
}

// torch returns the same function for PyTorch, which needs F.pad for padding that differs between the ends.
func (c convCase) torch() string {
	var pads []int
	for i := range slices.Backward(c.Padding) {
		pads = append(pads, c.Padding[i], c.PaddingAfter[i])
	}
	rank, options := len(c.Stride), fmt.Sprintf("stride=%s, dilation=%s, groups=%d", pyList(c.Stride), pyList(c.Dilation), c.Groups)
	if c.transposed {
		return fmt.Sprintf("lambda x, w, b: F.pad(F.conv_transpose%dd(x, w, b, output_padding=%s, %s), [-n for n in %s])", rank, pyList(c.OutputPadding), options, pyList(pads))
	}
	return fmt.Sprintf("lambda x, w, b: F.conv%dd(F.pad(x, %s), w, b, %s)", rank, pyList(pads), options)
}

func TestConvolutionsMatchPyTorch(t *testing.T) {
	forRandomImages(t, 18, func(t *testing.T, d *torchtest.Draw, rank int) {
		c := randomConv(d, rank, d.IntN(2) == 0)
		t.Logf("%+v", c)
		if c.filters == 1 { // the bias's gradient is then one sum, which may cancel, and has no neighbour to set the scale
			d.Type = weft.Float64
		}
		in := []*weft.Array{d.Normal(c.image...), d.Normal(c.weight...), nil}
		if d.IntN(2) == 0 {
			in[2] = d.Normal(c.filters)
		}
		torchtest.Check(t, torchtest.Case{Go: c.apply, Torch: c.torch(), In: in})
	})
}
