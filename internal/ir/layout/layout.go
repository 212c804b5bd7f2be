package layout

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// Layout says where each element of an array lies, relative to the first. It
// is immutable, so arrays share it.
type Layout struct {
	Type    dtype.DType
	Shape   Shape
	Strides []int64 // in elements; 0 for an axis that is never stepped along
	Size    int
	Dense   bool   // row-major with no gaps
	Key     string // equal for equal layouts, and never a prefix of another's
}

// New returns the layout with the given strides. It keeps that slice, and sets the stride
// of each axis of length 1 to 0, so that layouts which read the same elements have the same
// key.
func New(t dtype.DType, shape Shape, strides []int64) *Layout {
	l := &Layout{Type: t, Shape: shape, Strides: strides, Size: shape.Size(), Dense: true}
	key := append(make([]byte, 0, 64), byte(t), byte(len(shape)))
	step := int64(1)
	for a, n := range slices.Backward(shape) {
		if n == 1 || l.Size == 0 {
			strides[a] = 0
		} else if strides[a] != step {
			l.Dense = false
		}
		step *= int64(n)
		key = binary.AppendVarint(binary.AppendUvarint(key, uint64(n)), strides[a])
	}
	l.Key = string(key)
	return l
}

// Strided returns the layout for a user's strides, if it stays within the first n elements of some memory.
func Strided(t dtype.DType, shape Shape, strides []int, n int) (*Layout, error) {
	if err := shape.Check(); err != nil {
		return nil, err
	}
	if len(strides) != len(shape) {
		return nil, fault.New(fault.Shape, "shape %v has %d axes, but there are %d strides", shape, len(shape), len(strides))
	}
	wide, spare := make([]int64, len(strides)), n-1
	for a, stride := range strides {
		switch steps := shape[a] - 1; {
		case stride < 0:
			return nil, fault.New(fault.Argument, "the stride %d is negative; reverse an axis with Flip", stride)
		case steps > 0 && stride > spare/steps:
			spare = -1
		case steps > 0:
			spare -= stride * steps
		}
		wide[a] = int64(stride)
	}
	if spare < 0 && shape.Size() > 0 {
		return nil, fault.New(fault.Shape, "shape %v with strides %v reaches past the %d elements that there are", shape, slices.Clone(strides), n)
	}
	return New(t, shape, wide), nil
}

// UserStrides returns l's strides as other libraries expect them. An axis that is never stepped
// along gets the stride that it would have in row-major order, and not 0.
func (l *Layout) UserStrides() []int {
	strides, packed := make([]int, len(l.Shape)), 1
	for a, n := range slices.Backward(l.Shape) {
		if strides[a] = int(l.Strides[a]); n == 1 || l.Size == 0 {
			strides[a] = packed
		}
		packed = max(packed, strides[a]*n)
	}
	return strides
}

// Dense returns the row-major layout of shape.
func Dense(t dtype.DType, shape Shape) *Layout { return New(t, shape, shape.Strides()) }

// Strides returns the row-major strides of s.
func (s Shape) Strides() []int64 {
	strides := make([]int64, len(s))
	step := int64(1)
	for a, n := range slices.Backward(s) {
		strides[a] = step
		step *= int64(n)
	}
	return strides
}

// Bytes returns the size of a dense copy.
func (l *Layout) Bytes() int64 { return int64(l.Size) * int64(l.Type.Size()) }

// Extent returns the range of memory that the layout touches: the lowest offset of any
// element, and the number of positions from there up to and including the highest. With
// shape (3,) and stride -2 the offsets are 0, -2 and -4, so the extent is (-4, 5).
func (l *Layout) Extent() (first, n int64) {
	if l.Size == 0 {
		return 0, 0
	}
	for a, stride := range l.Strides {
		travel := stride * int64(l.Shape[a]-1)
		first, n = first+min(travel, 0), n+max(travel, -travel)
	}
	return first, n + 1
}

// View returns the layout of v over l, and the offset of its first element.
func (l *Layout) View(v *View) (view *Layout, offset int64) {
	strides := make([]int64, len(v.Shape))
	for a, from := range v.From {
		offset += int64(from.Start) * l.Strides[a]
		for axis, step := range from.Terms {
			strides[axis] += int64(step) * l.Strides[a]
		}
	}
	if view = New(l.Type, v.Shape, strides); view.Size == 0 {
		offset = 0
	}
	return view, offset
}

// Reshape returns the layout that reads l's elements in row-major order as shape, or nil if
// no strides can do that and a copy is needed. For example, shape (2, 6) with strides (8,
// 1) can be read as (2, 2, 3) with strides (8, 3, 1), but not as (12,), because of the gap
// after each row.
func (l *Layout) Reshape(shape Shape) *Layout {
	if l.Dense {
		return Dense(l.Type, shape)
	}
	// Walk both shapes from the last axis. Neighbouring old axes with no gap between them
	// merge into a run of evenly spaced elements. Each new axis takes its length out of the
	// run, and more old axes are merged in until that length divides the run.
	strides := make([]int64, len(shape))
	next, run, stride := len(l.Shape)-1, 1, int64(0)
	for a, n := range slices.Backward(shape) {
		for run%n != 0 {
			switch {
			case l.Shape[next] == 1:
			case run == 1:
				stride = l.Strides[next]
			case l.Strides[next] != stride*int64(run):
				return nil
			}
			run *= l.Shape[next]
			next--
		}
		strides[a] = stride
		stride *= int64(n)
		run /= n
	}
	return New(l.Type, shape, strides)
}

// AppendKeys appends the key of each of the layouts.
func AppendKeys(key []byte, layouts []*Layout) []byte {
	for _, l := range layouts {
		key = append(key, l.Key...)
	}
	return key
}
