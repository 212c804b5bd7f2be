package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
)

// A grid's coordinates run from -1 to 1 across an image, and list the last axis first. With
// align_corners those ends are the centres of the outer elements, and otherwise their outer edges.
var gridOps = []op{
	{Name: "GridSample", Since: 16, Inputs: exactly(2), Bind: bindGridSample, Limits: spatialLimit},
	{Name: "AffineGrid", Since: 20, Inputs: exactly(2), Bind: bindAffineGrid},
}

func bindGridSample(n *node) convert.Func {
	modes := []string{"linear", nearestMode, "cubic"}
	if n.Opset < 20 {
		modes = []string{"bilinear", nearestMode, "bicubic"}
	}
	mode, padding, aligns := n.Choice("mode", modes...), n.Choice("padding_mode", "zeros", "border", "reflection"), n.Bool("align_corners", false)
	weights := linearFilter
	if mode == modes[2] {
		weights = cubicFilter(-0.75)
	}
	return func(c *call) {
		floats.check(c, c.Value(1))
		x, grid := c.In(0), widened(c.In(1))
		t, rank := x.DType(), spatialRank(c, x.Shape())
		needShape(c, "the grid", c.Value(1), slices.Concat([]int{x.Dim(0)}, slices.Repeat([]int{anyLength}, rank), []int{rank})...)
		along := make([][]tap, rank)
		for i, n := range x.Shape()[2:] {
			at := column(grid, rank-1-i).Add(1)
			if aligns {
				at = at.Div(2).Mul(n - 1)
			} else {
				at = at.Mul(n).Sub(1).Div(2)
			}
			if along[i] = []tap{{position: at.Round()}}; mode != nearestMode {
				along[i] = weights.taps(at)
			}
			switch padding {
			case "zeros":
				along[i] = withZeros(along[i], n)
			case "reflection":
				along[i] = withReflection(along[i], n, aligns)
			}
		}
		if mode != nearestMode {
			x = as(x, coordinateType(numbers.check(c, c.Value(0))))
		}
		y := interpolated(x.MoveAxis(1, -1), positionsAlong(c, x.Dim(0), 0, rank+1), along)
		c.Return(as(y, t).MoveAxis(-1, 1))
	}
}

// withReflection mirrors the taps beyond an axis of length n. If the mirrors are at the centres
// of the outer elements, 0 1 2 goes on as 1 0 1 2. If they are at the edges, it goes on as 2 1 0 0 1 2.
func withReflection(taps []tap, n int, atCentres bool) []tap {
	period, mirrored := 2*n, 2*n-1
	if atCentres {
		period, mirrored = max(2*n-2, 1), 2*n-2
	}
	for i, t := range taps {
		position := t.position.Mod(period)
		taps[i].position = position.Minimum(weft.Sub(mirrored, position))
	}
	return taps
}

func bindAffineGrid(n *node) convert.Func {
	aligns := n.Bool("align_corners", false)
	return func(c *call) {
		t, shape := floats.check(c, c.Value(0)), c.Ints(1)
		if len(shape) != 4 && len(shape) != 5 {
			c.Failf(weft.ErrShape, "the size %v must have a batch, channels and 2 or 3 spatial lengths", shape)
		}
		checkedSize(c, shape...)
		rank := len(shape) - 2
		needShape(c, "theta", c.Value(0), shape[0], rank, rank+1)
		theta := widened(c.In(0)).ExpandDims(layout.Span(1, rank)...) // (batch, spatial…, row, column)
		var terms []*array
		for i, n := range slices.Backward(shape[2:]) {
			at := c.Runtime().Arange(theta.DType(), n).Mul(2)
			if aligns {
				at = at.Div(max(n-1, 1))
			} else {
				at = at.Add(1).Div(n)
			}
			terms = append(terms, column(theta, rank-1-i).Mul(onAxis(at.Sub(1), 1+i, rank+2)))
		}
		c.Return(as(mergeTerms(append(terms, column(theta, rank)), (*array).Add), t))
	}
}
