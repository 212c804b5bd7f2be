package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// slide takes sliding windows of a node, which it often pads first. It may then thin them out, as a
// stride or a dilation does. Later moves reduce and multiply them, which makes pools and convolutions.
func (g *generator) slide() {
	x := g.recent()
	if len(x.shape) == 0 {
		return
	}
	if g.chance(2) {
		x = g.surround(x)
	}
	shape, axes := slices.Clone(x.shape), make([]int, 1+g.IntN(2))
	for i := range axes {
		axes[i] = g.IntN(len(x.shape))
		n := min(shape[axes[i]], 1+g.IntN(4))
		shape[axes[i]] -= n - 1
		shape = append(shape, n)
	}
	if !g.fits(shape) {
		return
	}
	rank := len(x.shape)
	x = g.rearrange(x, fmt.Sprintf("SlidingWindow(%v, %v)", shape[rank:], axes),
		func(x *weft.Array) *weft.Array { return x.SlidingWindow(shape[rank:], axes...) },
		func(x tensor) tensor {
			return x.remap(shape, func(from, index []int) {
				copy(from, index)
				for i, a := range axes {
					from[a] += index[rank+i]
				}
			})
		})
	if g.chance(2) {
		x = g.slice(x)
	}
	if g.chance(2) {
		g.reduce(x, g.reduceConfig(x))
	}
}

// surround pads every axis of x with a few zeros or ones.
func (g *generator) surround(x *node) *node {
	value, shape := g.IntN(2), slices.Clone(x.shape)
	c := weft.PadConfig{Value: value}
	for a := range shape {
		widths := [2]int{g.IntN(3), g.IntN(3)}
		c.Widths, shape[a] = append(c.Widths, widths), shape[a]+widths[0]+widths[1]
	}
	if !g.fits(shape) {
		return x
	}
	return g.apply(step{
		text: fmt.Sprintf("Pad(%%s, %v)", c),
		run:  unary(func(x *weft.Array) *weft.Array { return x.Pad(c) }),
		want: func(in []tensor) expectation {
			x := in[0]
			return exactly(tabulate(x.typ, shape, func(index []int) scalar {
				from := slices.Clone(index)
				for a, n := range x.shape {
					if from[a] = padded(from[a]-c.Widths[a][0], n, weft.PadConstant); from[a] < 0 {
						return dtype.Int(int64(value)).To(x.typ)
					}
				}
				return x.at(from)
			}))
		},
	}, x)
}
