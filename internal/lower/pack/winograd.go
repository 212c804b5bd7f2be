package pack

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
)

// The packed copy of 3×3 filters may also hold their transforms for [kernel.Winograd], after the filters
// themselves. Those make the copy 2.8 or 5 times as large, so it has them only if they save a good part of the time.

// transforms describes the filters whose transforms a copy holds. The zero value stands for none.
type transforms struct {
	tile     int
	taps     [2]int64 // their strides in the original
	channels axis
}

// transforms returns those that would make a product quicker, if it is a convolution that has any.
func (p product) transforms() (t transforms) {
	own, term := &p.Accesses[p.access], p.Body.At(p.Reductions[0].Inputs[0])
	image := p.largestLoadBehind(term.Args[1-slices.IndexFunc(term.Args[:2], p.isOperand)])
	if term.Type != dtype.Float32 || p.Buffers[own.Buffer] != dtype.Float32 || len(p.depth) != 3 || image == nil {
		return t
	}
	var sides []int // of one image's results
	for _, tap := range p.depth {
		slides := func(d int) bool { return own.Strides[d] == 0 && image.Strides[d] == image.Strides[tap] }
		if d := slices.IndexFunc(layout.Span(0, p.Outer), slides); d >= 0 && p.Dims[tap] == 3 && len(sides) < 2 {
			t.taps[len(sides)], sides = own.Strides[tap], append(sides, p.Dims[d])
		} else {
			t.channels = axis{p.Dims[tap], own.Strides[tap]}
		}
	}
	if len(sides) == 2 {
		t.tile = cheapestTile(p.rows/sides[0]/sides[1], sides[0], sides[1], t.channels.length, p.Dims[p.column])
	}
	if t.tile == 0 {
		return transforms{}
	}
	return t
}

// cheapestTile returns the tile for a convolution with results of some shape, or 0 if the plain sums are nearly as quick.
// It estimates the time for each channel and filter, in multiply-adds.
func cheapestTile(images, height, width, channels, filters int) (best int) {
	const (
		fewest    = 12   // uses of a weight that take as long as fetching it from beyond the L2 cache
		transform = 10.0 // to copy and transform an element of a square, on the way in or on the way out
		worthIt   = 0.8
	)
	least := worthIt * 9 * float64(max(images*height*width, fewest))
	for _, tile := range []int{2, 4} {
		squares := images * ((height + tile - 1) / tile) * ((width + tile - 1) / tile)
		each := float64(max(squares, fewest)) + float64(squares)*(transform/float64(channels)+transform/float64(filters))
		if cost := float64((tile+2)*(tile+2)) * each; cost < least {
			best, least = tile, cost
		}
	}
	return best
}

// winograd returns the offer for a kernel that reads the whole panels of f's copy from a buffer.
func (f Form) winograd(buffer int) kernel.Winograd {
	if f.transforms.tile == 0 {
		return kernel.Winograd{}
	}
	return kernel.Winograd{Tile: f.transforms.tile, Buffer: buffer, Offset: int64(volume(f.axes()))}
}

// transformedSize returns the number of elements in the transforms. Only whole panels have them.
func (f Form) transformedSize() int {
	if f.transforms.tile == 0 {
		return 0
	}
	side := f.winograd(0).Side()
	return volume(f.batch) * (f.columns.length - f.columns.length%f.width) * f.transforms.channels.length * side * side
}

// transformer returns the step that computes the transforms, in float64, from one of a plan's buffers into another.
func (f Form) transformer(original, packed int) fuse.Step {
	w, channels := f.winograd(0), f.transforms.channels
	axes := slices.Concat(f.batch, []axis{{f.columns.length / f.width, f.columns.stride * int64(f.width)}, channels, {f.width, f.columns.stride}})
	k := &kernel.Kernel{Name: "transform filters", Outer: len(axes), Buffers: []dtype.DType{f.Type, f.Type}}
	var from []int64
	for _, a := range axes {
		k.Dims, from = append(k.Dims, a.length), append(from, a.stride)
	}
	to, positions := layout.Shape(k.Dims).Strides(), int64(w.Side()*w.Side())
	for d := range to[:len(to)-2] {
		to[d] *= positions
	}
	var b kernel.Builder
	var taps []kernel.Value
	for i := range int64(9) {
		tap := kernel.Access{Offset: f.Offset + i/3*f.transforms.taps[0] + i%3*f.transforms.taps[1], Strides: slices.Clone(from)}
		taps = append(taps, b.Typed(kernel.Cast, dtype.Float64, b.Load(f.Type, k.AddAccess(tap), 0, 0)))
	}
	for i, v := range w.Filter(&b, taps) {
		at := kernel.Access{Buffer: 1, Offset: w.Offset + int64(i*channels.length*f.width), Strides: slices.Clone(to)}
		k.Stores = append(k.Stores, kernel.Store{Access: k.AddAccess(at), Value: b.Typed(kernel.Cast, f.Type, v)})
	}
	k.Body = b.Body
	k.Simplify()
	first, end := f.Offset, f.Offset+1
	for _, a := range f.axes() {
		travel := a.stride * int64(a.length-1)
		first, end = first+min(travel, 0), end+max(travel, 0)
	}
	return fuse.Step{
		Kernel: k, Buffers: []int{original, packed}, Offsets: []int64{0, 0},
		Operands: []fuse.Operand{{Layout: operand(k, 0).Layout, First: min(first, 0), End: end}, {Layout: f.Layout(), End: int64(f.Size())}},
	}
}
