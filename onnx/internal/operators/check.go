package operators

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has the checks that many ops share. Those that take a node end the load, and those that take a call end the trace.

// maxExtent bounds the lengths that attributes give, so that the product of two cannot overflow.
const maxExtent = 1 << 30

// readExtent returns an attribute that must be a positive length or count. With a default of 0, it is required.
func readExtent(n *node, name string, otherwise int) int {
	if otherwise == 0 {
		n.Require(name)
	}
	extent := n.Int(name, otherwise)
	if extent < 1 || extent > maxExtent {
		n.Failf("%s must be between 1 and %d, not %d", name, maxExtent, extent)
	}
	return extent
}

// areExtents reports whether each number in some lists is from least to maxExtent.
func areExtents(least int, lists ...[]int) bool {
	return !slices.ContainsFunc(slices.Concat(lists...), func(n int) bool { return n < least || n > maxExtent })
}

// needLength ends the load unless an attribute is a list of one of some lengths.
func needLength(n *node, name string, got int, want ...int) {
	if !slices.Contains(want, got) {
		n.Failf("the attribute %q must have %d items, but has %d", name, want[0], got)
	}
}

// needInputs ends the load unless a node has some inputs, which come after optional ones.
func needInputs(n *node, inputs ...int) {
	for _, i := range inputs {
		if n.Input(i) == nil {
			n.Failf("it lacks input %d, which is required", i)
		}
	}
}

// needBothOrNeither ends the load if a node has only one of two inputs.
func needBothOrNeither(n *node, i, j int, names string) {
	if (n.Input(i) == nil) != (n.Input(j) == nil) {
		n.Failf("it must have both %s, or neither", names)
	}
}

// needMinRank ends the trace unless a tensor has at least some number of axes.
func needMinRank(c *call, v *value, least int) {
	if v.Rank() < least {
		c.Failf(weft.ErrShape, "an input needs at least %d axes, but has shape %v", least, c.Shape(v.Dims()))
	}
}

// needRank ends the trace unless a tensor has one of some ranks. It passes an input that is left out.
func needRank(c *call, name string, v *value, ranks ...int) {
	if v == nil || slices.Contains(ranks, v.Rank()) {
		return
	} else if len(ranks) == 1 {
		c.Failf(weft.ErrShape, "%s must have %d axes, but has shape %v", name, ranks[0], c.Shape(v.Dims()))
	}
	c.Failf(weft.ErrShape, "the rank of %s must be one of %v, but it has shape %v", name, ranks, c.Shape(v.Dims()))
}

// anyLength matches every length in needDims and needShape.
const anyLength = math.MinInt32

// needDims ends the trace unless a tensor has some lengths. It passes an input that is left out.
func needDims(c *call, name string, v *value, dims ...length.Int) {
	matches := func(d, wanted length.Int) bool { return wanted == length.Of(anyLength) || c.Equal(d, wanted) }
	if v != nil && !slices.EqualFunc(v.Dims(), dims, matches) {
		wanted := strings.ReplaceAll(c.Shape(dims).String(), strconv.Itoa(anyLength), "any")
		c.Failf(weft.ErrShape, "%s must have shape %s, but has %v", name, wanted, c.Shape(v.Dims()))
	}
}

// needShape is needDims for lengths that are not variables.
func needShape(c *call, name string, v *value, shape ...int) {
	needDims(c, name, v, length.List(shape)...)
}

// broadcastInto returns a tensor as an array that broadcasts to some lengths, which it must do.
func broadcastInto(c *call, name string, v *value, dims []length.Int) *array {
	if !slices.EqualFunc(c.BroadcastDims(dims, v.Dims()), dims, c.Equal) {
		c.Failf(weft.ErrShape, "%s has shape %v, which does not broadcast to %v", name, c.Shape(v.Dims()), c.Shape(dims))
	}
	return c.Fit(v, dims)
}

// checkedSize returns the number of elements of a shape that comes from the model. It ends the trace unless an array can have that shape.
func checkedSize(c *call, shape ...int) int {
	c.Check(layout.Shape(shape).Check())
	return layout.Shape(shape).Size()
}

// positive returns n, and ends the trace unless it is above 0.
func positive(c *call, name string, n int) int {
	if n < 1 {
		c.Failf(weft.ErrArgument, "%s must be positive, but is %d", name, n)
	}
	return n
}

// spatialLimit is for the Limits of an op that calls spatialRank.
const spatialLimit = "1 to 3 spatial axes"

// spatialRank returns how many axes an image has after its batch and its channels.
func spatialRank(c *call, shape []int) int {
	if len(shape) < 3 || len(shape) > 5 {
		c.Failf(weft.ErrUnsupported, "the input must have a batch, channels and %s, but has shape %v", spatialLimit, layout.Shape(shape))
	}
	return len(shape) - 2
}

// kinds is a set of types that an op takes.
type kinds struct {
	name string
	has  func(weft.DType) bool
}

var (
	floats   = kinds{"floats", weft.DType.IsFloat}
	integers = kinds{"integers", weft.DType.IsInteger}
	bools    = kinds{"bools", func(t weft.DType) bool { return t == weft.Bool }}
	numbers  = kinds{"real numbers", func(t weft.DType) bool { return t.IsFloat() || t.IsInteger() }}
	anything = kinds{"anything", func(weft.DType) bool { return true }}
)

// check returns the type of some tensors, which must be the same and of these kinds. It skips any that are nil.
func (k kinds) check(c *call, values ...*value) weft.DType {
	t := c.SameType(values...)
	if !k.has(t) {
		c.Failf(weft.ErrDType, "it takes %s, not %v", k.name, t)
	}
	return t
}
