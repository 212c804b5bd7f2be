package pack

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/intmath"
)

// winogradTile returns the tile of the [kernel.Winograd] offer that would make a product quicker, or 0 if there is none.
func (p product) winogradTile() int {
	own, term := &p.Accesses[p.access], p.Body.At(p.Reductions[0].Inputs[0])
	image := p.largestLoadBehind(p.other)
	if term.Type != dtype.Float32 || p.Buffers[own.Buffer] != dtype.Float32 || len(p.depth) != 3 || image == nil {
		return 0
	}
	var sides []int // of one image's results
	channels := 0
	for _, tap := range p.depth {
		slides := func(d int) bool { return own.Strides[d] == 0 && image.Strides[d] == image.Strides[tap] }
		if d := slices.IndexFunc(layout.Span(0, p.Outer), slides); d >= 0 && p.Dims[tap] == 3 && len(sides) < 2 {
			sides = append(sides, p.Dims[d])
		} else {
			channels = p.Dims[tap]
		}
	}
	if len(sides) != 2 {
		return 0
	}
	return cheapestTile(p.rows/sides[0]/sides[1], sides[0], sides[1], channels, p.Dims[p.column])
}

// cheapestTile returns the tile for a convolution with results of some shape, or 0 if the plain sums are nearly as quick.
// It estimates the time for each channel and filter, in multiply-adds.
func cheapestTile(images, height, width, channels, filters int) (best int) {
	const (
		fewest    = 12   // uses of a weight that take as long as fetching it from beyond the L2 cache
		transform = 10.0 // to copy and transform an element of a square, on the way in or on the way out
		filter    = 3.0  // to transform an element of a filter, which up to sharers squares then use
		sharers   = 32
		worthIt   = 0.8
	)
	least := worthIt * 9 * float64(max(images*height*width, fewest))
	for _, tile := range []int{2, 4} {
		squares := images * ((height + tile - 1) / tile) * ((width + tile - 1) / tile)
		each := filter*float64(intmath.CeilDiv(squares, sharers)) + float64(squares)*(1+transform/float64(channels)+transform/float64(filters))
		if cost := float64((tile+2)*(tile+2)) * each; cost < least {
			best, least = tile, cost
		}
	}
	return best
}

// offer returns the tile with which the whole panels of a form should be multiplied on some target, or 0.
func (p product) offer(f Form, panels target.Panels) int {
	if !panels.Winograd || f.columns.length < f.width {
		return 0
	}
	return p.winogradTile()
}
