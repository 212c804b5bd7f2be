package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ResizeMode is a way to find an image's value between its elements.
type ResizeMode uint8

// The modes, as in PyTorch's interpolate.
const (
	ResizeNearest ResizeMode = iota
	ResizeNearestExact
	ResizeLinear
	ResizeCubic
	ResizeArea
)

// ResizeAttrs is the attributes of Resize. It needs Size or Scale, with a value for each spatial axis or one for all.
type ResizeAttrs struct {
	Size         []int
	Scale        []float64
	Mode         ResizeMode
	AlignCorners bool
	ChannelsLast bool
}

// Resize changes the size of a batch of images with 1 to 3 spatial axes. It resamples one axis at a time.
var Resize = defineWith("interpolate", weakOwn, func(b builder, in []node, a ResizeAttrs) node {
	rank := len(in[0].Shape) - 2
	switch {
	case rank < 1 || rank > MaxSpatial:
		refuse(fault.Shape, "the input has shape %v, but needs a batch, channels and 1 to %d spatial axes", in[0].Shape, MaxSpatial)
	case a.Mode > ResizeArea:
		refuse(fault.Argument, "%d is not a mode", a.Mode)
	case a.AlignCorners && a.Mode != ResizeLinear && a.Mode != ResizeCubic:
		refuse(fault.Argument, "AlignCorners is only for linear and cubic interpolation")
	}
	im := imageOf(in[0], rank, a.ChannelsLast)
	axes, shape := a.resamplings(im), slices.Clone(im.Shape)
	for _, r := range axes {
		shape[r.axis] = r.to
	}
	check(shape.Check())
	resample := builder.interpolated
	switch a.Mode {
	case ResizeArea:
		return b.adaptiveAverage(im, shape.Pick(im.spatial))
	case ResizeNearest, ResizeNearestExact:
		if !slices.ContainsFunc(axes, func(r resampling) bool { return !r.repeats() }) {
			return b.enlarged(im.node, shape)
		}
		resample = builder.nearest
	default:
		needFloat(im.Type)
	}
	// The axis that grows least goes first, which keeps the arrays small. At a tie that is the
	// later one, since the earlier ones move whole rows and are the cheaper.
	slices.SortFunc(axes, func(r, s resampling) int {
		return cmp.Or(cmp.Compare(float64(r.to)/float64(r.from), float64(s.to)/float64(s.from)), s.axis-r.axis)
	})
	x := im.node
	for _, r := range axes {
		if r.from != r.to || r.step != 1 && a.Mode != ResizeLinear {
			x = resample(b, x, r, a)
		}
	}
	return b.Cast(x, im.Type)
})

// resampling is the change of one axis.
type resampling struct {
	axis, from, to int
	step           float64 // between two elements of the result, in elements of the input
}

// repeats reports whether the nearest elements are each element in turn, a whole number of times.
func (r resampling) repeats() bool {
	return r.to%r.from == 0 && r.step == 1/float64(r.to/r.from)
}

func (a ResizeAttrs) resamplings(im image) []resampling {
	rank, scale := len(im.spatial), a.Scale
	if len(scale) == 1 {
		scale = slices.Repeat(scale, rank)
	}
	switch {
	case (len(a.Size) == 0) == (len(scale) == 0):
		refuse(fault.Argument, "either Size or ScaleFactor must be given, and not both")
	case len(scale) != 0 && len(scale) != rank:
		refuse(fault.Argument, "ScaleFactor has %d values, but needs one, or one for each of %d spatial axes", len(scale), rank)
	}
	size, all := perAxis("Size", a.Size, rank, 0, 1), make([]resampling, rank)
	for i, n := range im.size() {
		r := resampling{im.spatial[i], n, size[i], float64(n) / float64(size[i])}
		if len(scale) > 0 {
			to := math.Floor(float64(n) * scale[i])
			if !(to >= 1 && to <= maxSetting) {
				refuse(fault.Argument, "a ScaleFactor of %v does not give axis %d of shape %v a length between 1 and %d", scale[i], r.axis, im.Shape, maxSetting)
			}
			r.to, r.step = int(to), 1/scale[i]
		}
		if a.AlignCorners {
			r.step = float64(n-1) / float64(max(r.to-1, 1))
		}
		all[i] = r
	}
	return all
}

// enlarged repeats each element of x along each axis, to give a shape.
func (b builder) enlarged(x node, shape layout.Shape) node {
	var split layout.Shape
	at := make([]int, len(shape))
	for a, n := range x.Shape {
		if at[a], split = len(split), append(split, n); shape[a] != n {
			split = append(split, shape[a]/n)
		}
	}
	return b.Reshape(b.View(x, layout.Place(x.Shape, split, at)), shape)
}

// coordinates returns (i + shift) × step for each element i of the result. They are
// rounded as PyTorch's are, so that the same element is nearest where two almost tie.
func (b builder) coordinates(x node, r resampling, shift float64) node {
	t := dtype.Float32
	if x.Type == dtype.Float64 {
		t = x.Type
	}
	return b.times(b.withConst(kernel.Add, b.Cast(b.arange(r.to), t), shift), r.step)
}

// sampled returns the elements of x at some whole coordinates along an axis. One beyond an end gives the element at that end.
func (b builder) sampled(x node, axis int, at node) node {
	i := b.Cast(at, indexType(x.Shape[axis]+2))
	i = b.Map(kernel.Min, b.withConst(kernel.Max, i, 0), b.Const(dtype.Int(int64(x.Shape[axis]-1)).To(i.Type)))
	return b.pick(x, []int{axis}, []node{b.Cast(i, dtype.Int64)}, axis)
}

func (b builder) nearest(x node, r resampling, a ResizeAttrs) node {
	at := b.coordinates(x, r, 0.5*float64(oneIf(a.Mode == ResizeNearestExact)))
	return b.sampled(x, r.axis, b.Map(kernel.Floor, b.Cast(at, dtype.Float32)))
}

// interpolated returns a weighted sum of the two or four elements around each coordinate.
func (b builder) interpolated(x node, r resampling, a ResizeAttrs) node {
	shift := 0.5 * float64(oneIf(!a.AlignCorners))
	at := b.withConst(kernel.Sub, b.coordinates(x, r, shift), shift)
	if a.Mode == ResizeLinear {
		at = b.withConst(kernel.Max, at, 0)
	}
	below := b.Map(kernel.Floor, at)
	past := b.sub(at, below)
	short := b.sub(b.constLike(at, 1), past)
	weights, first := []node{short, past}, 0
	if a.Mode == ResizeCubic {
		weights, first = []node{b.cubicFar(past), b.cubicNear(past), b.cubicNear(short), b.cubicFar(short)}, -1
	}
	var sum node
	for i, weight := range weights {
		term := b.Cast(b.sampled(x, r.axis, b.withConst(kernel.Add, below, float64(first+i))), weight.Type)
		if term = b.mul(term, b.alongAxis(weight, term.Shape, r.axis)); sum != nil {
			term = b.add(sum, term)
		}
		sum = term
	}
	return sum
}

// cubicSlope is the parameter a of Keys's cubic convolution kernel, as PyTorch and OpenCV choose it.
const cubicSlope = -0.75

// cubicNear returns that kernel at a distance d of at most 1: (a+2)d³ - (a+3)d² + 1.
func (b builder) cubicNear(d node) node {
	return b.withConst(kernel.Add, b.mul(b.withConst(kernel.Sub, b.times(d, cubicSlope+2), cubicSlope+3), b.square(d)), 1)
}

// cubicFar returns it at the distance 1+d: a·d·(1-d)².
func (b builder) cubicFar(d node) node {
	return b.mul(b.times(d, cubicSlope), b.square(b.withConst(kernel.Sub, d, 1)))
}
