package nn_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/torchtest"
	"github.com/weft/weft/nn"
)

func TestInterpolateMatchesPyTorch(t *testing.T) {
	modes := map[string]nn.InterpolateMode{
		"nearest": nn.ModeNearest, "nearest-exact": nn.ModeNearestExact, "linear": nn.ModeLinear, "cubic": nn.ModeCubic, "area": nn.ModeArea,
	}
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			forRandomImages(t, 3, func(t *testing.T, d *torchtest.Draw, rank int) {
				c, options := nn.InterpolateConfig{Mode: mode, ChannelsLast: d.IntN(2) == 0}, fmt.Sprintf("mode=%q", name)
				if mode == nn.ModeCubic { // PyTorch has no other
					rank = 2
				}
				if mode == nn.ModeLinear || mode == nn.ModeCubic {
					c.AlignCorners = d.IntN(2) == 0
					options = fmt.Sprintf("mode=%q, align_corners=%s", []string{1: "", "bi", "tri"}[rank]+name, pyBool(c.AlignCorners))
				}
				size := between(d, rank, 1, 30/rank/rank+2)
				if d.IntN(2) == 0 {
					c.Size = between(d, rank, 1, 60/rank/rank)
					options += ", size=" + pyList(c.Size)
				} else {
					for _, n := range size {
						c.ScaleFactor = append(c.ScaleFactor, []float64{2, 3, 1, 1.7, 2.5, 0.6}[d.IntN(min(n+4, 6))])
					}
					options += ", scale_factor=" + pyList(c.ScaleFactor)
				}
				torchtest.Check(t, torchtest.Case{
					Go: func(in ...*weft.Array) *weft.Array {
						return inChannelOrder(c.ChannelsLast, rank, in[0], func(x *weft.Array) *weft.Array { return nn.Interpolate(x, c) })
					},
					Torch:  "lambda x: F.interpolate(x, " + options + ")",
					In:     []*weft.Array{d.Normal(slices.Concat(between(d, 2, 1, 3), size)...)},
					Native: true, // which element is nearest depends on the type
				})
			})
		})
	}
}
