package bench

import (
	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// convolution takes channels-first images, square filters and a bias, and the option stride.
// It pads by half the filter. The number of groups follows from the shapes.
func convolution(c Case) formula {
	stride, depth, side := c.Options["stride"], c.Shapes[1][1], c.Shapes[1][2]
	config := nn.ConvConfig{Stride: []int{stride}, Padding: []int{side / 2}, Groups: c.Shapes[0][1] / depth}
	code := func(x, weight, bias *weft.Array) *weft.Array { return nn.Conv2d(x, weight, bias, config) }
	return formula{code, func(in []tensor) expected {
		x, weight, bias := in[0], in[1], in[2]
		channels, height, width, filters := x.shape[1], x.shape[2], x.shape[3], weight.shape[0]
		rows, columns := (height-1)/stride+1, (width-1)/stride+1
		return expected{shape: []int{x.shape[0], filters, rows, columns}, terms: depth * side * side, at: func(i int) float64 {
			image, filter := i/columns/rows/filters, i/columns/rows%filters
			top, left := i/columns%rows*stride-side/2, i%columns*stride-side/2
			first, sum := image*channels+filter/(filters/config.Groups)*depth, bias.data[filter]
			for d := range depth {
				for r := max(0, -top); r < min(side, height-top); r++ {
					for s := max(0, -left); s < min(side, width-left); s++ {
						sum += x.data[((first+d)*height+top+r)*width+left+s] * weight.data[((filter*depth+d)*side+r)*side+s]
					}
				}
			}
			return sum
		}}
	}}
}
