package weft

import (
	"cmp"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

// BinCountConfig holds the options of [Array.BinCount].
type BinCountConfig struct {
	// Weights, which has the shape of x, is added up in place of ones. The result is then float64.
	Weights *Array
	// MinLength is the least length of the result.
	MinLength int
	// Size, unless it is 0, is the length of the result, as in [SizeConfig]. An element of x that
	// is not less than that is [ErrIndex].
	Size int
}

// BinCount returns how often each of 0, 1, 2, … occurs in a vector of integers, up to the greatest
// of them, as int64. A negative element is [ErrIndex].
func (x *Array) BinCount(c BinCountConfig) *Array {
	switch {
	case c.MinLength < 0:
		return x.fail(ops.BinCount.Name, fault.New(fault.Argument, "the least length cannot be negative, but is %d", c.MinLength))
	case c.Size > 0 && c.Size < c.MinLength:
		return x.fail(ops.BinCount.Name, fault.New(fault.Argument, "the size %d is less than the least length %d", c.Size, c.MinLength))
	}
	n, err := findLength(c.Size, c.MinLength, ops.BinsNeeded, x)
	if err != nil {
		return x.fail(ops.BinCount.Name, err)
	}
	op := ops.BinCount.With(ops.BinCountAttrs{Size: n.padded, Float: x.Runtime().widestFloat()})
	return n.trim(apply(op, withWeights(c.Weights, x)...), 0)
}

func withWeights(weights *Array, operands ...Operand) []Operand {
	if weights == nil {
		return operands
	}
	return append(operands, weights)
}

// HistogramConfig holds the options of [Array.Histogram].
type HistogramConfig struct {
	// Bins is how many bins of equal width there are. The default is 10.
	Bins int
	// Low and High are the ends of the bins, as numbers or arrays with no axes. By default they are
	// the least and the greatest element. They must be finite.
	Low, High Operand
	// Edges takes the place of those three. It is a vector that never decreases.
	Edges *Array
	// Weights, which has the shape of x, is added up in place of ones. The counts then have its type.
	Weights *Array
	// Density divides each count by its bin's width and by the total, which gives float64.
	Density bool
}

// Histogram returns how many elements of x fall in each bin, and the edges of the bins. A bin
// includes its left edge, and the last its right edge too. Elements outside the bins are left out, as is NaN.
func (x *Array) Histogram(c HistogramConfig) (counts, edges *Array) {
	float := x.Runtime().widestFloat()
	switch {
	case c.Edges == nil:
		unmarked := x.again(ops.Histogram.Name) // a donated x must last until its second use
		defer unmarked.Free()
		attrs, operands := ops.EdgesAttrs{Bins: cmp.Or(c.Bins, 10), Float: float}, []Operand{unmarked}
		for i, end := range []Operand{c.Low, c.High} {
			if _, isArray := end.(*Array); isArray {
				attrs.Ends[i], operands = ops.FromArray, append(operands, end)
			} else if end != nil {
				attrs.Ends[i], operands = ops.FromNumber, append(operands, end)
			}
		}
		edges = apply(ops.EvenEdges.With(attrs), operands...)
	case c.Bins != 0 || c.Low != nil || c.High != nil:
		edges = x.fail(ops.Histogram.Name, fault.New(fault.Argument, "give either Edges, or Bins, Low and High"))
	default:
		edges = apply(ops.GivenEdges, c.Edges)
	}
	counts = apply(ops.Histogram.With(ops.HistogramAttrs{Even: c.Edges == nil, Density: c.Density, Float: float}), withWeights(c.Weights, x, edges)...)
	if counts.flaw() != nil {
		edges.Free()
		return counts, counts
	}
	return counts, edges
}
