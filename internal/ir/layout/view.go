package layout

import (
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// View is a way to look at an array without copying it: any mix of transposing, slicing,
// flipping, broadcasting, sliding windows and adding or dropping axes. It says, for each axis of the viewed
// array, how the index along that axis follows from the view's index.
//
// The transpose of a (2, 3) array has the Shape (3, 2), and From is {Axis: 1, Step: 1} and
// {Axis: 0, Step: 1}. An axis of the view that no Source steps along is broadcast.
type View struct {
	Shape Shape
	From  []Source // one for each axis of the array that is viewed
}

// Source gives the index along one axis of a viewed array: Start + Step*i, where i is the
// view's index along Axis. With a Step of 0 the index is always Start, and Axis is unused.
//
// Under sliding windows the index also moves by Dilation along a second axis, Tap, which
// walks through one window. Only a source with a Step can have a Dilation.
type Source struct{ Axis, Start, Step, Tap, Dilation int }

// Identity returns the view that changes nothing.
func Identity(s Shape) *View {
	v := &View{Shape: s, From: make([]Source, len(s))}
	for a := range s {
		v.From[a] = Source{Axis: a, Step: 1}
	}
	return v
}

// Place returns the view of the given shape in which axis a of s becomes axis at[a]. The
// array is broadcast along the other axes of the view, and along its own axes of length 1.
func Place(s, shape Shape, at []int) *View {
	v := &View{Shape: shape, From: make([]Source, len(s))}
	for a, n := range s {
		if n != 1 {
			v.From[a] = Source{Axis: at[a], Step: 1}
		}
	}
	return v
}

// Span returns the n consecutive numbers from first on, as a list of axes.
func Span(first, n int) []int {
	axes := make([]int, n)
	for i := range axes {
		axes[i] = first + i
	}
	return axes
}

// BroadcastTo returns the view that stretches s to shape.
func BroadcastTo(s, shape Shape) (*View, error) {
	if err := shape.Check(); err != nil {
		return nil, err
	}
	common, err := Broadcast(s, shape)
	if err != nil || !slices.Equal(common, shape) {
		return nil, fault.New(fault.Shape, "cannot broadcast %v to %s", s, shape.String())
	}
	return Place(s, common, Span(len(shape)-len(s), len(s))), nil
}

// Transpose returns the view whose axis i is axes[i]. No axes reverses them.
func Transpose(s Shape, axes []int) (*View, error) {
	order, err := Axes(axes, len(s))
	switch {
	case err != nil:
		return nil, err
	case len(axes) == 0:
		order = Span(0, len(s))
		slices.Reverse(order)
	case len(axes) != len(s):
		return nil, fault.New(fault.Shape, "%d axes given for shape %v", len(axes), s)
	}
	at := make([]int, len(s))
	for i, a := range order {
		at[a] = i
	}
	return Place(s, s.Pick(order), at), nil
}

// Flip returns the view that reverses the given axes, or all if there are none.
func Flip(s Shape, axes []int) (*View, error) {
	flipped, err := Axes(axes, len(s))
	if err != nil {
		return nil, err
	}
	v := Identity(s)
	for a, n := range s {
		if len(axes) == 0 || slices.Contains(flipped, a) {
			v.From[a] = Source{Axis: a, Start: n - 1, Step: -1}
		}
	}
	return v, nil
}

// ExpandDims returns the view that has new axes of length 1 at the given places.
func ExpandDims(s Shape, axes []int) (*View, error) {
	shape := slices.Repeat(Shape{1}, len(s)+len(axes))
	if err := shape.Check(); err != nil {
		return nil, err
	}
	added, err := Axes(axes, len(shape))
	if err != nil {
		return nil, err
	}
	at := shape.Others(added)
	for a, n := range s {
		shape[at[a]] = n
	}
	return Place(s, shape, at), nil
}

// Squeeze returns the view without the given axes of length 1, or without all
// such axes if none is given.
func Squeeze(s Shape, axes []int) (*View, error) {
	dropped, err := Axes(axes, len(s))
	if err != nil {
		return nil, err
	}
	var shape Shape
	at := make([]int, len(s))
	for a, n := range s {
		switch named := slices.Contains(dropped, a); {
		case named && n != 1:
			return nil, fault.New(fault.Shape, "axis %d of shape %v does not have length 1", a, s)
		case n != 1 || len(axes) > 0 && !named:
			at[a] = len(shape)
			shape = append(shape, n)
		}
	}
	return Place(s, shape, at), nil
}

// MoveAxis returns the view in which one axis has another position.
func MoveAxis(s Shape, from, to int) (*View, error) {
	from, err := Axis(from, len(s))
	if err != nil {
		return nil, err
	}
	if to, err = Axis(to, len(s)); err != nil {
		return nil, err
	}
	return Transpose(s, slices.Insert(s.Others([]int{from}), to, from))
}

// SwapAxes returns the view in which two axes have changed places.
func SwapAxes(s Shape, a, b int) (*View, error) {
	a, err := Axis(a, len(s))
	if err != nil {
		return nil, err
	}
	if b, err = Axis(b, len(s)); err != nil {
		return nil, err
	}
	order := Span(0, len(s))
	order[a], order[b] = b, a
	return Transpose(s, order)
}

// Stretch returns the view that slices one axis to [start:start+n].
func Stretch(s Shape, axis, start, n int) *View {
	v := Identity(slices.Clone(s))
	v.Shape[axis], v.From[axis].Start = n, start
	return v
}

// Diagonal returns the view of the k-th diagonal of the last two axes.
func Diagonal(s Shape, k int) (*View, error) {
	last := len(s) - 2
	if last < 0 {
		return nil, fault.New(fault.Shape, "shape %v is not that of a matrix", s)
	}
	k = min(max(k, -s[last]), s[last+1])
	row, column := max(-k, 0), max(k, 0)
	v := Stretch(s[:last+1], last, row, min(s[last]-row, s[last+1]-column))
	v.From = append(v.From, Source{Axis: last, Start: column, Step: 1})
	return v, nil
}

// Then composes two views: it returns the view that is equal to taking v, and then taking
// next of the result. At most one of the two may slide along any axis.
func (v *View) Then(next *View) *View {
	both := &View{Shape: next.Shape, From: make([]Source, len(v.From))}
	for a, from := range v.From {
		s := Source{Start: from.Start}
		for axis, step := range from.Terms {
			s.Start += step * next.From[axis].Start
			for last, by := range next.From[axis].Terms {
				s = s.Plus(last, step*by)
			}
		}
		both.From[a] = s
	}
	return both
}

// Pick returns the view at one position along an axis, which it drops.
func Pick(s Shape, axis, position int) *View {
	v := Place(s, slices.Delete(slices.Clone(s), axis, axis+1), slices.Insert(Span(0, len(s)-1), axis, 0))
	v.From[axis] = Source{Start: position}
	return v
}
