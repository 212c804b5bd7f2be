package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// affine is offset plus the sum of steps[d] times a kernel's index d. Steps has
// no trailing zeros, so equal functions look alike as the kernel gains dimensions.
type affine struct {
	offset int64
	steps  []int64
}

// along returns the index of dimension d itself.
func along(d int) affine {
	steps := make([]int64, d+1)
	steps[d] = 1
	return affine{steps: steps}
}

// step returns how far a moves for a step along dimension d.
func (a affine) step(d int) int64 {
	if d >= len(a.steps) {
		return 0
	}
	return a.steps[d]
}

// plus returns a + scale × b.
func (a affine) plus(b affine, scale int64) affine {
	steps := make([]int64, max(len(a.steps), len(b.steps)))
	copy(steps, a.steps)
	for d, step := range b.steps {
		steps[d] += scale * step
	}
	for len(steps) > 0 && steps[len(steps)-1] == 0 {
		steps = steps[:len(steps)-1]
	}
	return affine{a.offset + scale*b.offset, steps}
}

func (a affine) equal(b affine) bool { return a.offset == b.offset && slices.Equal(a.steps, b.steps) }

// index names an element of an array for each point of a kernel.
type index struct {
	source reshape // of a flat index

	axes []affine
	flat bool // axes[0] is a row-major position

	windowed bool    // it has come through a Window
	bounds   []bound // from padding; at a point that fails one, the axes may be anything
}

func (ix index) equal(other index) bool {
	return ix.flat == other.flat && slices.EqualFunc(ix.axes, other.axes, affine.equal) && slices.EqualFunc(ix.bounds, other.bounds, bound.equal)
}

// in returns the position of the element in memory. For a flat index, strides must be able to express its reshape of l.
func (ix index) in(l *layout.Layout) affine {
	switch {
	case !ix.flat:
		return ix.dot(l.Strides)
	case l.Dense:
		return ix.axes[0]
	}
	return index{axes: ix.source.axes}.dot(l.Reshape(ix.source.shape).Strides)
}

// reshape is an index into an array of some shape, which a reshape has made flat.
type reshape struct {
	shape layout.Shape
	axes  []affine
}

// dot returns the sum of each axis times its stride.
func (ix index) dot(strides []int64) affine {
	var sum affine
	for a, axis := range ix.axes {
		sum = sum.plus(axis, strides[a])
	}
	return sum
}

// varies returns the dimensions along which the element changes.
func (ix index) varies() kernel.DimSet {
	var dims kernel.DimSet
	for _, axis := range ix.axes {
		dims |= (&kernel.Access{Strides: axis.steps}).Dims()
	}
	return dims
}

// through returns the index into the array under v. A flat index can pass only
// through a view of a single element.
func (ix index) through(v *layout.View) index {
	axes := make([]affine, len(v.From))
	for a, from := range v.From {
		axes[a].offset = int64(from.Start)
		for axis, step := range from.Terms {
			if !ix.flat {
				axes[a] = axes[a].plus(ix.axes[axis], int64(step))
			}
		}
	}
	ix.axes, ix.flat = axes, false
	return ix
}

// reshaped converts an index into an array of shape from to the index of the same element
// in shape to. If its axes would not be affine, the result is a flat index.
func (ix index) reshaped(from, to layout.Shape, dims []int) index {
	position := ix.axes[0:min(1, len(ix.axes))]
	if !ix.flat {
		position, ix.source = []affine{ix.dot(from.Strides())}, reshape{from, ix.axes}
	}
	if ix.axes, ix.flat = unflatten(position[0], to, dims), false; ix.axes == nil {
		ix.axes, ix.flat = position, true
	}
	return ix
}

// unflatten splits a row-major position into an index for each axis of shape.
// It returns nil if stepping a dimension would carry from one axis to another.
func unflatten(position affine, shape layout.Shape, dims []int) []affine {
	axes := make([]affine, len(shape))
	for a, stride := range shape.Strides() {
		// Each axis takes the whole multiples of its stride that are left.
		axis := affine{position.offset / stride, make([]int64, len(position.steps))}
		for d, step := range position.steps {
			axis.steps[d] = step / stride
		}
		if least, most := axis.span(dims); least < 0 || most >= int64(shape[a]) {
			return nil
		}
		axes[a] = affine{}.plus(axis, 1)
		position = position.plus(axis, -stride)
	}
	return axes
}

// covers reports whether ix visits every element of an array of the given shape
// exactly once as the dimensions that it varies along run through their ranges.
func (ix index) covers(shape layout.Shape, dims []int) bool {
	if ix.flat || ix.bounds != nil {
		return false
	}
	var seen kernel.DimSet
	for a, axis := range ix.axes {
		if shape[a] == 1 {
			continue
		}
		d := len(axis.steps) - 1
		if d < 0 || seen.Has(d) || dims[d] != shape[a] || !axis.equal(along(d)) {
			return false
		}
		seen |= 1 << d
	}
	return true
}
