package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/onnx/internal/convert"
)

// These ops cut each region of interest into bins, and pool each bin. A region ends with
// the coordinates x1, y1, x2, y2. Until the end, their arrays have the axes (region, row, column, channel).
var regionOps = []op{
	{Name: "RoiAlign", Since: 10, Inputs: exactly(3), Bind: bindRoiAlign, Limits: "no gradient if sampling_ratio is 0"},
	{Name: "MaxRoiPool", Inputs: exactly(2), Bind: bindMaxRoiPool, Limits: "no gradient"},
}

// regionEdges returns the first and the last coordinate of each region along spatial axis i, with axes for the bins.
func regionEdges(corners *array, i int) (first, last *array) {
	return onAxis(column(corners, -3-i), 0, 3), onAxis(column(corners, -1-i), 0, 3)
}

// imageOfRegions returns each region's position in the batch of the first input, with axes for the bins.
func imageOfRegions(c *call, indices *array) *array {
	return onAxis(withoutWrapping(c, indices, c.Value(0).Dim(0)), 0, 3)
}

// channelsLast returns a batch of images in the order that lets a sample read all its channels at once.
func channelsLast(c *call, v *value) *array {
	needRank(c, "the input", v, 4)
	return widened(c.Array(v)).MoveAxis(1, -1).Copy()
}

// foldBins merges the samples of each bin into a total. A bin has a grid of rows×columns of them, and those
// numbers depend on the regions. So this is a loop on the device, which goes on until the largest bin is done.
func foldBins(c *call, total, rows, columns *array, merge func(*array, weft.Operand) *array, sample func(row, column *array) *array) *array {
	counts, width := rows.Mul(columns), columns.Maximum(1)
	steps := counts.Max()
	return weft.While(func(state ...*array) *array { return state[0].Less(steps) }, func(state ...*array) []*array {
		step, total := state[0], state[1]
		merged := merge(total, sample(step.Quot(width), step.Rem(width)))
		return []*array{step.Add(1), weft.Where(step.Less(counts).ExpandDims(-1), merged, total)}
	}, c.Runtime().Zeros(weft.Int64), total)[1]
}

// roiAlign has the attributes of a RoiAlign.
type roiAlign struct {
	bins              [2]int
	samples           int // along each axis of a bin, or 0 for about one in each element
	scale             float64
	takesMax, centres bool
}

func bindRoiAlign(n *node) convert.Func {
	r := roiAlign{
		bins:    [2]int{readExtent(n, "output_height", 1), readExtent(n, "output_width", 1)},
		samples: max(n.Int("sampling_ratio", 0), 0), scale: n.Float("spatial_scale", 1),
		takesMax: n.Choice("mode", "avg", "max") == "max",
		centres:  n.Opset >= 16 && n.Choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel",
	}
	if r.samples > maxExtent {
		n.Failf("sampling_ratio is out of range")
	}
	return func(c *call) {
		c.Traced()
		t := floats.check(c, c.Value(0), c.Value(1))
		integers.check(c, c.Value(2))
		needShape(c, "the regions", c.Value(1), anyLength, 4)
		images, corners := channelsLast(c, c.Value(0)), widened(c.In(1)).Mul(r.scale)
		needShape(c, "the batch indices", c.Value(2), corners.Dim(0))
		shape := []int{corners.Dim(0), r.bins[0], r.bins[1], images.Dim(3)}
		y := c.Runtime().Zeros(t, shape...)
		if checkedSize(c, shape...) > 0 {
			y = r.apply(c, images, corners, imageOfRegions(c, c.In(2)), shape)
		}
		c.Return(as(y, t).MoveAxis(-1, 1))
	}
}

func (r roiAlign) apply(c *call, images, corners, which *array, shape []int) *array {
	rt, t := c.Runtime(), images.DType()
	if r.centres {
		corners = corners.Sub(0.5)
	}
	var starts, sizes, samples [2]*array // of the bins, along each axis
	for i, bins := range r.bins {
		first, last := regionEdges(corners, i)
		size := last.Sub(first)
		if !r.centres {
			size = size.Maximum(1)
		}
		sizes[i] = size.Div(bins)
		starts[i] = first.Add(onAxis(rt.Arange(t, bins), 1+i, 3).Mul(sizes[i]))
		if samples[i] = rt.Scalar(weft.Int64, r.samples); r.samples == 0 {
			samples[i] = sizes[i].Ceil().AsType(weft.Int64).Clip(0, maxExtent)
		}
	}
	merge, reduction := (*array).Add, weft.ReduceSum
	if r.takesMax { // of the weighted taps, and not of their sums, as the standard's own tests have it
		merge, reduction = (*array).Maximum, weft.ReduceMax
	}
	sample := func(row, column *array) *array {
		along := make([][]tap, 2)
		for i, step := range []*array{row, column} {
			at, n := starts[i].Add(step.AsType(t).Add(0.5).Mul(sizes[i]).Div(samples[i].AsType(t))), images.Dim(1+i)
			along[i] = linearFilter.taps(at.Clip(0, n-1))
			for j := range along[i] {
				along[i][j].inside = isOnAxis(at.Add(1), n+2) // the image reaches one element beyond each end
			}
		}
		return mergeTerms(weightedTaps(images, which, along), merge)
	}
	var total *array
	if r.samples > 0 {
		steps := rt.Arange(weft.Int64, r.samples)
		total = sample(onAxis(steps, 0, 5), onAxis(steps, 1, 5)).Reduce(reduction, weft.ReduceConfig{Axes: []int{0, 1}})
	} else {
		total = foldBins(c, rt.Full(t, identity(reduction, t), shape...), samples[0], samples[1], merge, sample)
	}
	count := samples[0].Mul(samples[1]).ExpandDims(-1)
	if !r.takesMax {
		return total.Div(count.Maximum(1).AsType(t))
	}
	return weft.Where(count.Equal(0), 0, total)
}

func bindMaxRoiPool(n *node) convert.Func {
	bins, scale := n.Ints("pooled_shape"), n.Float("spatial_scale", 1)
	if len(bins) != 2 || !areExtents(1, bins) {
		n.Failf("pooled_shape must be a positive height and width, not %v", bins)
	}
	return func(c *call) {
		c.Traced()
		t := floats.check(c, c.Value(0), c.Value(1))
		needShape(c, "the regions", c.Value(1), anyLength, 5)
		images, regions := channelsLast(c, c.Value(0)), widened(c.In(1))
		shape := []int{regions.Dim(0), bins[0], bins[1], images.Dim(3)}
		y := c.Runtime().Zeros(t, shape...)
		if checkedSize(c, shape...) > 0 {
			corners := regions.Mul(scale)
			corners = corners.Abs().Add(0.5).Floor().CopySign(corners) // ties go away from 0
			y = maxOfBins(c, images, corners, imageOfRegions(c, column(regions, 0)), shape)
		}
		c.Return(as(y, t).MoveAxis(-1, 1))
	}
}

// maxOfBins returns the greatest element that each bin touches, or 0 if it is outside the image. A region includes its last coordinate.
func maxOfBins(c *call, images, corners, which *array, shape []int) *array {
	t := images.DType()
	var starts, sizes [2]*array
	for i, bins := range shape[1:3] {
		first, last := regionEdges(corners, i)
		size, bin := last.Sub(first).Add(1).Maximum(1).Div(bins), onAxis(c.Runtime().Arange(t, bins), 1+i, 3)
		edge := func(offset *array) *array { return first.Add(offset).AsType(weft.Int64).Clip(0, images.Dim(1+i)) }
		starts[i] = edge(bin.Mul(size).Floor())
		sizes[i] = edge(bin.Add(1).Mul(size).Ceil()).Sub(starts[i]).Maximum(0)
	}
	best := foldBins(c, c.Runtime().Full(t, dtype.Lowest(t), shape...), sizes[0], sizes[1], (*array).Maximum, func(row, column *array) *array {
		return interpolated(images, which, [][]tap{{{position: starts[0].Add(row)}}, {{position: starts[1].Add(column)}}})
	})
	return weft.Where(sizes[0].Mul(sizes[1]).Equal(0).ExpandDims(-1), 0, best)
}
