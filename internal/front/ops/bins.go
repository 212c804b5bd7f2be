package ops

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// BinsNeeded gives the size that BinCount needs for its operand: one more than the greatest element.
var BinsNeeded = define("bincount", weakOwn, func(b builder, in []node) node {
	bins := b.asBins(in[0])
	if bins.Shape[0] == 0 {
		return b.constLike(bins, 0)
	}
	greatest := b.withConst(kernel.Min, b.fold(kernel.Max, bins, []int{0}), layout.MaxSize)
	return b.withConst(kernel.Add, greatest, 1)
})

// BinCountAttrs is the attributes of BinCount.
type BinCountAttrs struct {
	Size  int
	Float dtype.DType // the device's widest, in which weights are added
}

// BinCount counts how often each number from 0 to Size-1 occurs in its first operand, or adds up
// the weights that are its second. Any other number fails the call.
var BinCount = defineWith("bincount", weakOwn, func(b builder, in []node, a BinCountAttrs) node {
	bins, weights := b.asBins(in[0]), b.Const(dtype.Int(1))
	if len(in) > 1 {
		needWeights(in[1], in[0])
		weights = b.Cast(in[1], a.Float)
	}
	return b.tally(bins, weights, a.Size)
})

func (b builder) asBins(x node) node {
	if len(x.Shape) != 1 {
		refuse(fault.Shape, "the array must have one axis, not shape %v", x.Shape)
	} else if x.Type.IsFloat() {
		refuse(fault.DType, "only integers can be counted, not %v; for floats use a histogram", x.Type)
	}
	bins := b.asIndices(b.Cast(x, boolAsInt8(x.Type)))
	if !x.Type.IsSigned() {
		return bins
	}
	return b.provided(b.atLeast(bins, 0), bins, fault.NegativeBin, nil)
}

func needWeights(weights, x node) {
	if !slices.Equal(weights.Shape, x.Shape) {
		refuse(fault.Shape, "the weights have shape %v, but the array has %v", weights.Shape, x.Shape)
	}
}

// tally adds each weight to its bin, among n that start at zero. The weights have the shape of the vector
// of bins, or no axes. A scatter into one table runs on one thread, so a long vector is cut into
// parts that each have a table, and those are then added up.
func (b builder) tally(bins, weights node, n int) node {
	const maxParts, leastPart, leastPerBin = 64, 1 << 14, 8
	check(layout.Shape{n}.Check())
	zero, length := dtype.Scalar{Type: weights.Type}, bins.Shape[0]
	parts := min(maxParts, length/max(leastPart, leastPerBin*n))
	if parts <= 1 {
		return b.put(kernel.Add, b.full(zero, layout.Shape{n}), bins, weights)
	}
	part, rest := length/parts, length%parts
	rows := func(x node) node { return b.Reshape(b.slice(x, 0, 0, length-rest), layout.Shape{parts, part}) }
	tables, weights := b.full(zero, layout.Shape{parts, n}), b.Broadcast(weights, bins.Shape)
	v, positions := b.alongView(tables.Shape, rows(bins), 1)
	totals := b.fold(kernel.Add, b.scatter(kernel.Add, tables, rows(weights), pinAxes(tables.Shape, v, []int{1}), []int{1}, positions), []int{0})
	return b.put(kernel.Add, totals, b.slice(bins, 0, length-rest, rest), b.slice(weights, 0, length-rest, rest))
}

// EdgesAttrs is the attributes of EvenEdges.
type EdgesAttrs struct {
	Bins  int
	Ends  [2]End
	Float dtype.DType // the device's widest
}

// End says where one end of a histogram's range comes from.
type End uint8

// The sources of an end. The last two are operands.
const (
	FromData End = iota
	FromNumber
	FromArray
)

// EvenEdges gives the edges of equal bins for its first operand. It computes them in the same types
// and steps as NumPy, so that an element beside an edge falls on the same side of it.
var EvenEdges = defineWith("histogram", weakOwn, func(b builder, in []node, a EdgesAttrs) node {
	if a.Bins < 1 {
		refuse(fault.Argument, "there must be at least 1 bin, not %d", a.Bins)
	}
	check(layout.Shape{a.Bins}.Check())
	ends, typed := b.outerEdges(in[0], in[1:], a.Ends)
	floatOf := func(operands ...Operand) dtype.DType {
		if t := ResultType(operands); t.IsFloat() && t != dtype.Float64 {
			return t
		}
		return a.Float
	}
	t := floatOf(typed...)
	low, high := b.Cast(ends[0], t), b.Cast(ends[1], t)
	finite, ordered := b.and(b.finite(low), b.finite(high)), b.Map(kernel.Le, low, high)
	margin := b.where(b.Map(kernel.Eq, low, high), b.constLike(low, 0.5), b.constLike(low, 0))
	low, high = b.sub(low, margin), b.where(b.equals(margin, 0), high, b.add(high, margin))

	i, n, width := b.arange(a.Bins+1), b.constLike(low, float64(a.Bins)), b.sub(high, low)
	step := b.div(width, n)
	offsets := b.where(b.equals(step, 0), b.mul(b.div(b.Cast(i, t), n), width), b.mul(b.Cast(i, t), step))
	edges := b.where(b.equals(i, float64(a.Bins)), high, b.add(offsets, low))
	edges = b.Cast(edges, floatOf(append(typed, Operand{Scalar: dtype.Scalar{Type: in[0].Type}})...))

	// Each check passes if an earlier one fails, so that the call names the first cause.
	not := func(x node) node { return b.Map(kernel.Not, x) }
	rising := b.fold(kernel.And, b.Map(kernel.Lt, b.slice(edges, 0, 0, a.Bins), b.slice(edges, 0, 1, a.Bins)), []int{0})
	edges = b.provided(finite, edges, fault.RangeNotFinite, nil)
	edges = b.provided(b.or(not(finite), ordered), edges, fault.RangeReversed, nil)
	return b.provided(b.or(not(b.and(finite, ordered)), rising), edges, fault.BinsTooNarrow, b.Const(dtype.Int(int64(a.Bins))))
})

// outerEdges returns the ends of a histogram's range, and their types. An empty array has the range from 0 to 1.
func (b builder) outerEdges(x node, given []node, sources [2]End) (ends [2]node, typed []Operand) {
	for i, source := range sources {
		switch {
		case source != FromData:
			if ends[i], given = given[0], given[1:]; len(ends[i].Shape) > 0 {
				refuse(fault.Shape, "an end of the range must have no axes, not shape %v", ends[i].Shape)
			}
		case x.Shape.Size() == 0:
			ends[i], source = b.Const(dtype.Int(int64(i))), FromNumber
		default:
			numbers := b.Cast(x, boolAsInt8(computeType(x.Type)))
			ends[i] = b.Cast(b.fold([]kernel.Op{kernel.Min, kernel.Max}[i], numbers, layout.Span(0, len(x.Shape))), boolAsInt8(x.Type))
		}
		typed = append(typed, Operand{dtype.Scalar{Type: ends[i].Type}, source == FromNumber})
	}
	return ends, typed
}

// GivenEdges returns its operand, the edges of some bins, and fails the call if they ever decrease.
var GivenEdges = define("histogram", weakOwn, func(b builder, in []node) node {
	edges := in[0]
	if len(edges.Shape) != 1 || edges.Shape[0] == 0 {
		refuse(fault.Shape, "the edges must be a vector with some elements, not of shape %v", edges.Shape)
	}
	n := edges.Shape[0] - 1
	return b.provided(b.fold(kernel.And, b.Map(kernel.Le, b.slice(edges, 0, 0, n), b.slice(edges, 0, 1, n)), []int{0}), edges, fault.EdgesFall, nil)
})

// HistogramAttrs is the attributes of Histogram.
type HistogramAttrs struct {
	Even    bool // the edges are from EvenEdges
	Density bool
	Float   dtype.DType // the device's widest
}

// Histogram counts the elements of its first operand between the edges that are its second, or adds up
// the weights that are its third. A bin includes its left edge, and the last its right edge too.
var Histogram = defineWith("histogram", weakOwn, func(b builder, in []node, a HistogramAttrs) node {
	flat := layout.Shape{in[0].Shape.Size()}
	x, edges, weights, t := b.Reshape(in[0], flat), in[1], b.Const(dtype.Int(1)), dtype.Int64
	if len(in) > 2 {
		needWeights(in[2], in[0])
		if t, weights = in[2].Type, b.Cast(b.Reshape(in[2], flat), sumType(in[2].Type)); t.IsFloat() {
			weights = b.Cast(weights, a.Float)
		}
	}
	// Slot 0 takes what lies below the first edge, and slot n+1 what lies above the last or is NaN.
	n := edges.Shape[0] - 1
	var slots node
	if a.Even && !dtype.IsHalf(edges.Type) && n <= maxEvenBins {
		slots = b.evenSearch(edges, b.Cast(x, edges.Type))
	} else {
		slots = b.binarySearch(edges, x, true)
	}
	slots = b.where(b.compare(kernel.Eq, x, b.View(edges, layout.Pick(edges.Shape, 0, n))), b.constLike(slots, float64(n)), slots)
	counts := b.Cast(b.slice(b.tally(slots, weights, n+2), 0, 1, n), t)
	if !a.Density {
		return counts
	}
	widths, total := b.step(Diff.With(DiffAttrs{Order: 1}), edges), b.step(Sum.With(ReduceAttrs{}), counts)
	return b.div(b.div(b.Cast(counts, a.Float), b.Cast(widths, a.Float)), b.Cast(total, a.Float))
})

// maxEvenBins is the most bins for which rounding in float32 cannot put evenSearch's guess out by more than one.
const maxEvenBins = 1 << 20

// evenSearch counts the edges, which are evenly spaced, that are no greater than each x. It guesses
// a bin by division, and then compares x with the two edges of that bin.
func (b builder) evenSearch(edges, x node) node {
	n := edges.Shape[0] - 1
	low, high := b.View(edges, layout.Pick(edges.Shape, 0, 0)), b.View(edges, layout.Pick(edges.Shape, 0, n))
	guess := b.times(b.div(b.sub(x, low), b.sub(high, low)), float64(n))
	guess = b.withConst(kernel.Greater, b.withConst(kernel.Lesser, guess, float64(n-1)), 0) // a NaN takes the last bin
	bin := b.Cast(guess, dtype.Int32)
	passed := func(edges node) node {
		return b.Cast(b.Map(kernel.Not, b.Map(kernel.Lt, x, b.take(edges, bin))), dtype.Int32)
	}
	return b.add(bin, b.add(passed(edges), passed(b.slice(edges, 0, 1, n))))
}
