package ops

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// PoolAttrs is the attributes of MaxPool and AvgPool. The stride is the size unless it is given.
type PoolAttrs struct {
	WindowAttrs
	Size           []int
	CeilMode       bool // keeps a last window that hangs over the end
	ExcludePadding bool // makes an average divide by the elements of the image alone
	Divisor        int  // unless it is 0, what an average divides by
}

// AdaptiveAttrs is the attributes of a pool that is given the size of its result.
type AdaptiveAttrs struct {
	OutputSize   []int
	ChannelsLast bool
}

// PyTorch's pools, by number of spatial axes less 1.
var (
	MaxPool         = forEachRank("max_pool%dd", builder.maxPool)
	AvgPool         = forEachRank("avg_pool%dd", builder.avgPool)
	AdaptiveMaxPool = forEachRank("adaptive_max_pool%dd", builder.adaptiveMaxPool)
	AdaptiveAvgPool = forEachRank("adaptive_avg_pool%dd", builder.adaptiveAvgPool)
)

// pooling checks a pool's attributes, and returns its windows.
func (a PoolAttrs) pooling(x node, rank int) (image, []sliding) {
	im, size := imageOf(x, rank, a.ChannelsLast), requiredSize("KernelSize", a.Size, rank)
	if len(a.Stride) == 0 {
		a.Stride = size
	}
	along := a.over(im, size, a.CeilMode)
	for _, s := range along {
		switch widest := max(-s.Start, s.after); {
		case len(a.PaddingAfter) == 0 && widest > s.span()/2:
			refuse(fault.Argument, "a padding of %d is more than half of a window that spans %d", widest, s.span())
		case widest >= s.span():
			refuse(fault.Argument, "a padding of %d holds the whole of a window that spans %d", widest, s.span())
		}
	}
	return im, along
}

func requiredSize(name string, given []int, rank int) []int {
	if len(given) == 0 {
		refuse(fault.Argument, "%s must be given", name)
	}
	return perAxis(name, given, rank, 0, 1)
}

// MaxPoolWithIndices is MaxPool with a second result: the position of each maximum in its channel of the image, in row-major order.
var MaxPoolWithIndices = func() (ops [MaxSpatial]Family[PoolAttrs]) {
	for i := range ops {
		ops[i] = defineSeveral(fmt.Sprintf("max_pool%dd_with_indices", i+1), func(b builder, in []node, a PoolAttrs) []node {
			return []node{b.maxPool(in, i+1, a), b.maxPositions(in[0], i+1, a)}
		})
	}
	return ops
}()

func (b builder) maxPool(in []node, rank int, a PoolAttrs) node {
	if a.ExcludePadding || a.Divisor != 0 {
		refuse(fault.Argument, "ExcludePadding and Divisor are only for an average")
	}
	im, along := a.pooling(in[0], rank)
	v, lowest := windowsOf(im.Shape, im.spatial, along), dtype.Lowest(notBool(im.Type))
	var inside node
	if v.Leaving(im.Shape) != nil {
		inside = b.Window(b.full(dtype.Int(1).To(dtype.Bool), im.Shape), v, dtype.Scalar{Type: dtype.Bool})
	}
	return b.firstMax(b.Window(im.node, v, lowest), inside, rank)
}

// maxPositions gives -1 for a dilated window that has nothing but padding.
func (b builder) maxPositions(x node, rank int, a PoolAttrs) node {
	im, along := a.pooling(x, rank)
	v, none := windowsOf(im.Shape, im.spatial, along), dtype.Highest(indexType(im.size().Size()+1))
	windows := b.Cast(b.Window(x, v, dtype.Lowest(x.Type)), computeType(x.Type))
	first := b.firstOf(b.maxima(windows, rank), b.Window(b.positions(none.Type, im.Shape, im.spatial), v, none), rank)
	return b.where(b.Map(kernel.Eq, first, b.Const(none)), b.Const(dtype.Int(-1)), b.Cast(first, dtype.Int64))
}

// windowAxes returns the last n axes of x, which are those of one window.
func windowAxes(x node, n int) []int { return layout.Span(len(x.Shape)-n, n) }

// maxima reports which elements are the maximum of their window, which has the last few axes.
func (b builder) maxima(windows node, rank int) node {
	axes := windowAxes(windows, rank)
	best := b.restore(b.fold(kernel.Max, windows, axes), axes, windows.Shape)
	return b.or(b.Map(kernel.Eq, windows, best), b.Map(kernel.Ne, windows, windows))
}

// firstOf returns the least position in each window among the elements that win.
func (b builder) firstOf(wins, positions node, rank int) node {
	return b.fold(kernel.Min, b.where(wins, positions, b.Const(dtype.Highest(positions.Type))), windowAxes(wins, rank))
}

// firstMax returns the maximum along the last few axes. As in PyTorch, all of its gradient goes to the
// first element that has that value. Unless it is nil, inside tells the image from its padding.
func (b builder) firstMax(windows, inside node, rank int) node {
	axes := windowAxes(windows, rank)
	x := b.Cast(windows, computeType(windows.Type))
	best := b.fold(kernel.Max, x, axes)
	if x.Type.IsFloat() && x.Shape.Size() > 0 {
		taps, wins := b.positions(indexType(x.Shape.Pick(axes).Size()), x.Shape, axes), b.maxima(x, rank)
		if inside != nil {
			wins = b.and(wins, inside)
		}
		chosen := b.where(b.Map(kernel.Eq, taps, b.restore(b.firstOf(wins, taps, rank), axes, x.Shape)), x, b.constLike(x, 0))
		best = b.Marked(best, graph.Rule{As: graph.Same, Args: []node{b.fold(kernel.Add, chosen, axes)}})
	}
	return b.Cast(best, windows.Type)
}

func (b builder) avgPool(in []node, rank int, a PoolAttrs) node {
	needFloat(in[0].Type)
	im, along := a.pooling(in[0], rank)
	sum := b.windowSums(im.node, im.spatial, along)
	if a.Divisor != 0 {
		return b.Cast(b.withConst(kernel.Div, sum, float64(a.Divisor)), im.Type)
	}
	// The number of elements in a window is a product over the axes.
	uniform, varying := 1.0, []node{}
	for i, s := range along {
		low, high := s.Start, im.size()[i]+s.after
		if a.ExcludePadding {
			low, high = 0, im.size()[i]
		}
		if s.Start >= low && s.Start+(s.Count-1)*s.Stride+s.span() <= high {
			uniform *= float64(s.Size)
			continue
		}
		s.Start -= low
		ones := b.full(dtype.Float(1).To(sum.Type), layout.Shape{high - low})
		varying = append(varying, b.alongAxis(b.windowSums(ones, []int{0}, []sliding{s}), sum.Shape, im.spatial[i]))
	}
	count := b.constLike(sum, uniform)
	for _, factor := range varying {
		count = b.mul(count, factor)
	}
	return b.Cast(b.div(sum, count), im.Type)
}

// windowSums returns the sum of each window of x, in its computeType.
func (b builder) windowSums(x node, axes []int, along []sliding) node {
	windows := b.Window(x, windowsOf(x.Shape, axes, along), dtype.Scalar{Type: x.Type})
	return b.fold(kernel.Add, b.forSums(windows, x.Type), layout.Span(len(x.Shape), len(axes)))
}

// adaptiveBlocks returns the windows that cut an image into a result of some size, or nil if they would not be equal.
func adaptiveBlocks(im image, size []int) (along []sliding) {
	for i, n := range im.size() {
		if n%size[i] != 0 {
			return nil
		}
		along = append(along, blocks(size[i], n/size[i]))
	}
	return along
}

func (b builder) adaptiveMaxPool(in []node, rank int, a AdaptiveAttrs) node {
	im, size := imageOf(in[0], rank, a.ChannelsLast), requiredSize("OutputSize", a.OutputSize, rank)
	x := im.node
	notBool(x.Type)
	if along := adaptiveBlocks(im, size); along != nil {
		return b.firstMax(b.Window(x, windowsOf(x.Shape, im.spatial, along), dtype.Scalar{Type: x.Type}), nil, rank)
	}
	// The last axis goes first, so that a tie is won by the first element in row-major order.
	for i, axis := range slices.Backward(im.spatial) {
		x = b.unevenMax(x, axis, size[i])
	}
	return x
}

// unevenMax returns the maximum of each of [builder.unevenWindows]. Its gradient is that of picking the
// first element with that value, and so scatters one update for each window, and not one for each element.
func (b builder) unevenMax(x node, axis, count int) node {
	windows, at, _ := b.unevenWindows(x, axis, count)
	windows = b.Cast(windows, computeType(x.Type))
	best := b.Cast(b.fold(kernel.Max, windows, windowAxes(windows, 1)), x.Type)
	if !x.Type.IsFloat() || x.Shape.Size() == 0 {
		return best
	}
	at = b.View(b.Cast(at, indexType(x.Shape[axis]+1)), layout.Place(at.Shape, windows.Shape, []int{axis, len(x.Shape)}))
	return b.Marked(best, graph.Rule{As: graph.Same, Args: []node{b.takeAlong(x, b.firstOf(b.maxima(windows, 1), at, 1), axis)}})
}

func (b builder) adaptiveAvgPool(in []node, rank int, a AdaptiveAttrs) node {
	im := imageOf(in[0], rank, a.ChannelsLast)
	return b.adaptiveAverage(im, requiredSize("OutputSize", a.OutputSize, rank))
}

func (b builder) adaptiveAverage(im image, size []int) node {
	needFloat(im.Type)
	if along := adaptiveBlocks(im, size); along != nil {
		count := im.size().Size() / layout.Shape(size).Size()
		return b.Cast(b.withConst(kernel.Div, b.windowSums(im.node, im.spatial, along), float64(count)), im.Type)
	}
	x := im.node
	for i, axis := range im.spatial {
		windows, _, own := b.unevenWindows(x, axis, size[i])
		last, t := len(x.Shape), computeType(im.Type)
		counted := b.View(own, layout.Place(own.Shape, windows.Shape, []int{axis, last}))
		sum := b.fold(kernel.Add, b.where(counted, b.Cast(windows, t), b.Const(dtype.Scalar{Type: t})), []int{last})
		x = b.div(sum, b.alongAxis(b.fold(kernel.Add, b.Cast(own, t), []int{1}), sum.Shape, axis))
	}
	return b.Cast(x, im.Type)
}

// unevenWindows cuts an axis of n elements into count windows, of which window i runs from floor(i·n/count) to
// ceil((i+1)·n/count). A new last axis walks through each, and repeats the last element of a short one.
// The other results have an axis for the windows and one for their elements: the position of each element, and false at those repeats.
func (b builder) unevenWindows(x node, axis, count int) (windows, positions, own node) {
	n := x.Shape[axis]
	table := layout.Shape{count, min((n+count-1)/count+oneIf(n%count != 0), n)}
	check(layout.Shape{n, count + 1}.Check())
	check(slices.Replace(slices.Clone(x.Shape), axis, axis+1, table...).Check())
	number := func(v int) node { return b.Const(dtype.Int(int64(v))) }
	scaled := b.mul(b.Iota(dtype.Int64, count), number(n))
	first := b.Map(kernel.FloorDiv, scaled, number(count))
	last := b.alongAxis(b.Map(kernel.FloorDiv, b.add(scaled, number(n-1)), number(count)), table, 0)
	at := b.add(b.alongAxis(first, table, 0), b.alongAxis(b.Iota(dtype.Int64, table[1]), table, 1))
	positions = b.Map(kernel.Min, at, last)
	return b.toEnd(b.pick(x, []int{axis}, []node{positions}, axis), axis+1), positions, b.Map(kernel.Le, at, last)
}
