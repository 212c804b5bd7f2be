package layout

import (
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// Sliding is how windows move along one axis of an array. Element k of window w is at
// Start + Stride*w + Dilation*k. A negative Start puts the first window in the padding.
type Sliding struct {
	Start, Stride, Dilation int
	Count, Size             int // of windows, and of elements in each
}

// Windows returns the view of sliding windows along some distinct axes. Each of those counts
// the windows, and gains an axis at the end for the elements of one window.
func Windows(s Shape, axes []int, along []Sliding) *View {
	v := Identity(slices.Clone(s))
	for i, a := range axes {
		w := along[i]
		v.From[a] = Source{Axis: a, Start: w.Start, Step: w.Stride, Tap: len(v.Shape), Dilation: w.Dilation}
		v.Shape[a] = w.Count
		v.Shape = append(v.Shape, w.Size)
	}
	return v
}

// WindowAxes resolves the axes that a user's windows of some size slide along. They may repeat. No axes means all.
func WindowAxes(s Shape, size, axes []int) (along []int, err error) {
	if along = slices.Clone(axes); len(axes) == 0 {
		along = Span(0, len(s))
	}
	if len(size) != len(along) {
		return nil, fault.New(fault.Shape, "a window of shape %s cannot slide along %d axes", Shape(size).String(), len(along))
	}
	for i := 0; i < len(along) && err == nil; i++ {
		along[i], err = Axis(along[i], len(s))
	}
	return along, err
}

// EveryWindow returns the view of all the windows of some size that fit along some axes, which must be distinct.
func EveryWindow(s Shape, size, axes []int) (*View, error) {
	along := make([]Sliding, len(axes))
	for i, a := range axes {
		if size[i] < 0 {
			return nil, fault.New(fault.Argument, "a window cannot have the negative length %d", size[i])
		} else if size[i] > s[a] {
			return nil, fault.New(fault.Shape, "a window of length %d does not fit axis %d of shape %v", size[i], a, s)
		}
		along[i] = Sliding{Stride: 1, Dilation: 1, Count: s[a] - size[i] + 1, Size: size[i]}
	}
	v := Windows(s, axes, along)
	return v, v.Shape.Check()
}

// Plus returns the source that also moves by step along an axis of the view. It must have a term to spare.
func (s Source) Plus(axis, step int) Source {
	switch {
	case step == 0:
	case s.Step == 0:
		s.Axis, s.Step = axis, step
	case s.Dilation == 0:
		s.Tap, s.Dilation = axis, step
	default:
		panic("layout: an index would follow three axes")
	}
	return s
}

// Terms yields each axis of the view that the source moves along, and its step there.
func (s Source) Terms(yield func(axis, step int) bool) {
	if s.Step != 0 && yield(s.Axis, s.Step) && s.Dilation != 0 {
		yield(s.Tap, s.Dilation)
	}
}

// Slides reports whether v has sliding windows: some index follows two of its axes.
func (v *View) Slides() bool {
	return slices.ContainsFunc(v.From, func(s Source) bool { return s.Dilation != 0 })
}

// IsRegular reports whether each axis of v that is longer than 1 moves just one index, and moves it forwards. Such a view
// does not flip, broadcast or take a diagonal. It must have no steps along other axes: see [View.Trimmed].
func (v *View) IsRegular() bool {
	moved := make([]bool, len(v.Shape))
	for _, from := range v.From {
		for axis, step := range from.Terms {
			if step < 0 || moved[axis] {
				return false
			}
			moved[axis] = true
		}
	}
	return slices.EqualFunc(moved, v.Shape, func(moves bool, n int) bool { return moves == (n != 1) })
}

// Range returns the least and the greatest index that v has along an axis of the viewed array.
func (v *View) Range(axis int) (least, most int) {
	least, most = v.From[axis].Start, v.From[axis].Start
	for a, step := range v.From[axis].Terms {
		travel := step * (v.Shape[a] - 1)
		least, most = least+min(travel, 0), most+max(travel, 0)
	}
	return least, most
}

// Leaving returns the axes of an array of shape s along which v reaches outside it.
func (v *View) Leaving(s Shape) (axes []int) {
	for a, n := range s {
		if least, most := v.Range(a); least < 0 || most >= n {
			axes = append(axes, a)
		}
	}
	return axes
}

// Misses reports whether it is plain that v reaches no element of an array of shape s.
func (v *View) Misses(s Shape) bool {
	for a, n := range s {
		if least, most := v.Range(a); most < 0 || least >= n {
			return true
		}
	}
	return v.Shape.Size() == 0 || s.Size() == 0
}

// Trimmed returns the same view with no steps along its axes of length 1.
func (v *View) Trimmed() *View {
	return v.Then(Place(v.Shape, v.Shape, Span(0, len(v.Shape))))
}
