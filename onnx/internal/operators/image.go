package operators

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

// imageOps are the ops on images, other than convolutions and pools.
var imageOps = slices.Concat(padOps, resizeOps, gridOps, regionOps, blockOps, channelNormOps, suppressionOps)

// needShape ends the trace unless a tensor has some shape, in which -1 stands for any length.
func needShape(c *call, name string, v *value, shape ...int) {
	if !slices.EqualFunc(v.Shape(), shape, func(n, wanted int) bool { return n == wanted || wanted == -1 }) {
		lengths := make([]string, len(shape))
		for i, n := range shape {
			if lengths[i] = strconv.Itoa(n); n == -1 {
				lengths[i] = "any"
			}
		}
		c.Failf(weft.ErrShape, "%s must have shape (%s), not %v", name, strings.Join(lengths, ", "), c.Shape(v.Dims()))
	}
}

// checkedSize returns the number of elements of a shape that comes from the model. It ends the trace unless an array can have that shape.
func checkedSize(c *call, shape ...int) int {
	c.Check(layout.Shape(shape).Check())
	return layout.Shape(shape).Size()
}

// onAxis returns a vector as an array that broadcasts along one of some axes.
func onAxis(vector *array, axis, rank int) *array {
	return vector.ExpandDims(layout.Span(1, rank-1-axis)...)
}

// column returns x[..., i].
func column(x *array, i int) *array { return x.Slice(weft.Ellipsis(), weft.At(i)) }

// maxExtent bounds the lengths that attributes give, so that the product of two cannot overflow.
const maxExtent = 1 << 30

// extentAttribute returns an attribute that must be a positive length.
func extentAttribute(n *node, name string, otherwise int) int {
	extent := n.Int(name, otherwise)
	if extent < 1 || extent > maxExtent {
		n.Failf("%s must be between 1 and %d, not %d", name, maxExtent, extent)
	}
	return extent
}
