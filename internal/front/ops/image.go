package ops

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file has what convolutions, pools and resizing share: the axes of an image, and where windows lie along them.

// MaxSpatial is the most spatial axes that an image can have.
const MaxSpatial = 3

// forEachRank defines an op for 1, 2 and 3 spatial axes, at positions 0, 1 and 2. The name has a %d for that number.
func forEachRank[A any](name string, build func(b builder, in []node, rank int, attrs A) node) (ops [MaxSpatial]Family[A]) {
	for i := range ops {
		ops[i] = defineWith(fmt.Sprintf(name, i+1), weakOwn, func(b builder, in []node, attrs A) node { return build(b, in, i+1, attrs) })
	}
	return ops
}

// image is an array with an axis of channels and some spatial axes. It may have an axis for a batch before them.
type image struct {
	node
	channel int
	spatial []int
}

func imageOf(x node, rank int, channelsLast bool) image {
	batch := len(x.Shape) - rank - 1
	if batch != 0 && batch != 1 {
		axes := []string{"length", "height, width", "depth, height, width"}[rank-1]
		if channelsLast {
			axes += ", channels"
		} else {
			axes = "channels, " + axes
		}
		refuse(fault.Shape, "the input has shape %v, but needs the axes (batch, %s) or (%s)", x.Shape, axes, axes)
	}
	im := image{x, batch, layout.Span(batch+1, rank)}
	if channelsLast {
		im = image{x, batch + rank, layout.Span(batch, rank)}
	}
	if slices.Contains(im.size(), 0) {
		refuse(fault.Shape, "the input of shape %v has an empty spatial axis", x.Shape)
	}
	return im
}

func (im image) size() layout.Shape { return im.Shape.Pick(im.spatial) }
func (im image) channels() int      { return im.Shape[im.channel] }

// batch returns the axis of the batch, if there is one.
func (im image) batch() []int { return layout.Span(0, len(im.Shape)-len(im.spatial)-1) }

// alongAxis returns a vector broadcast to a shape, as one of its axes.
func (b builder) alongAxis(vector node, shape layout.Shape, axis int) node {
	return b.View(vector, layout.Place(vector.Shape, shape, []int{axis}))
}

// maxSetting bounds a stride, a dilation, a padding or a size.
const maxSetting = math.MaxInt32

// perAxis returns a setting for each of some spatial axes. A user gives one for each, one for all, or none for the usual.
func perAxis(name string, given []int, rank, usual, least int) []int {
	switch len(given) {
	case 0:
		return slices.Repeat([]int{usual}, rank)
	case 1:
		given = slices.Repeat(given, rank)
	case rank:
	default:
		refuse(fault.Argument, "%s has %d values, but needs one, or one for each of %d spatial axes", name, len(given), rank)
	}
	for _, n := range given {
		if n < least || n > maxSetting {
			refuse(fault.Argument, "%s must be between %d and %d, not %d", name, least, maxSetting, n)
		}
	}
	return given
}

// WindowAttrs says how windows move over an image. Each list has a value for each spatial axis, one for all, or none.
type WindowAttrs struct {
	Stride, Dilation []int
	Padding          []int // before each axis, and after it too unless there is PaddingAfter
	PaddingAfter     []int
	Same             bool // pads so that there is a window for each stride, with any odd element at the end
	ChannelsLast     bool
}

// sliding is the windows along one spatial axis.
type sliding struct {
	layout.Sliding
	after int // the padding at the end; that at the beginning is -Start
}

// span returns the distance from a window's first element to just past its last.
func (s sliding) span() int { return s.Dilation*(s.Size-1) + 1 }

// slidings checks the attributes, and returns windows of some size that have yet to be counted.
func (a WindowAttrs) slidings(size []int) []sliding {
	rank := len(size)
	stride, dilation := perAxis("Stride", a.Stride, rank, 1, 1), perAxis("Dilation", a.Dilation, rank, 1, 1)
	before := perAxis("Padding", a.Padding, rank, 0, 0)
	after := before
	if len(a.PaddingAfter) > 0 {
		after = perAxis("PaddingAfter", a.PaddingAfter, rank, 0, 0)
	}
	if a.Same && len(a.Padding)+len(a.PaddingAfter) > 0 {
		refuse(fault.Argument, "Same chooses the padding, so Padding and PaddingAfter must be empty")
	}
	all := make([]sliding, rank)
	for i := range all {
		check(layout.Shape{dilation[i], size[i]}.Check())
		all[i] = sliding{layout.Sliding{Start: -before[i], Stride: stride[i], Dilation: dilation[i], Size: size[i]}, after[i]}
	}
	return all
}

// over returns the windows of some size that fit in a padded image. With ceil, a last one
// may hang over the end, if it starts before the padding there.
func (a WindowAttrs) over(im image, size []int, ceil bool) []sliding {
	all, padded := a.slidings(size), slices.Clone(im.Shape)
	for i, n := range im.size() {
		s := &all[i]
		if a.Same {
			total := max((n-1)/s.Stride*s.Stride+s.span()-n, 0)
			s.Start, s.after = -(total / 2), total-total/2
		}
		length := n - s.Start + s.after
		room := length - s.span() + (s.Stride-1)*oneIf(ceil)
		if room < 0 {
			refuse(fault.Shape, "a window that spans %d does not fit axis %d of the input's shape %v, which has length %d with its padding",
				s.span(), im.spatial[i], im.Shape, length)
		}
		if s.Count = room/s.Stride + 1; ceil && s.Start+(s.Count-1)*s.Stride >= n {
			s.Count--
		}
		padded[im.spatial[i]] = length
	}
	check(padded.Check())
	return all
}

// windowsOf returns the view of an array's windows along some axes. The axes of one window come last.
func windowsOf(shape layout.Shape, axes []int, all []sliding) *layout.View {
	along := make([]layout.Sliding, len(all))
	for i, s := range all {
		along[i] = s.Sliding
	}
	v := layout.Windows(shape, axes, along)
	check(v.Shape.Check())
	return v
}

// blocks returns the windows that cut an axis into count blocks of some size.
func blocks(count, size int) sliding {
	return sliding{Sliding: layout.Sliding{Stride: max(size, 1), Dilation: 1, Count: count, Size: size}}
}

// reordered returns v with its axes in another order.
func reordered(v *layout.View, order ...[]int) *layout.View {
	return v.Then(must(layout.Transpose(v.Shape, slices.Concat(order...))))
}

// transpose returns x with its axes in another order.
func (b builder) transpose(x node, order ...[]int) node {
	return b.View(x, reordered(layout.Identity(x.Shape), order...))
}
