package onnx_test

import (
	"math"
	"slices"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

// Each method here draws a valid node of one family, for the tests in image_test.go.

func (d dice) pad() nodeCase {
	rank, mode := d.between(1, 4), oneOf(d, "constant", "reflect", "edge", "wrap")
	x, pads := d.normal(d.list(rank, 5, 7)...), d.list(2*rank, -1, 2)
	n := nodeCase{op: "Pad", opset: oneOf(d, 7, 11, 18, 21), attrs: ot.Attrs{"mode": mode}, in: operands(x, d.ints(pads...), d.normal())}
	switch {
	case mode == "wrap":
		n.opset = 19
	case n.opset == 7:
		n.attrs["pads"], n.attrs["value"], n.in = pads, 1.5, n.in[:1]
	case n.opset >= 18:
		n.in = operands(x.Mul(9).AsType(weft.Int32), d.ints(pads[:2]...), nil, d.ints(d.between(-rank, rank-1)))
	}
	return n
}

func (d dice) convTranspose() nodeCase {
	rank, groups := d.between(1, 3), d.between(1, 2)
	size, kernel, strides := d.list(rank, 3, 5), d.list(rank, 3, 4), d.list(rank, 1, 3)
	attrs, extra, stated := ot.Attrs{"group": groups, "strides": strides}, make([]int, rank), make([]int, rank)
	for i, stride := range strides {
		extra[i], stated[i] = d.IntN(stride), (size[i]-1)*stride+kernel[i]+d.between(-3, stride-1)
	}
	switch d.IntN(3) {
	case 0:
		attrs["pads"], attrs["output_padding"], attrs["dilations"] = d.list(2*rank, 0, 2), extra, d.list(rank, 1, 2)
	case 1:
		attrs["auto_pad"], attrs["output_padding"] = oneOf(d, "VALID", "SAME_UPPER", "SAME_LOWER"), extra
	default:
		attrs["auto_pad"], attrs["output_shape"] = oneOf(d, "NOTSET", "SAME_UPPER", "SAME_LOWER"), stated
	}
	in := operands(d.images(2*groups, size), d.normal(append([]int{2 * groups, 3}, kernel...)...), d.normal(3*groups))
	return nodeCase{op: "ConvTranspose", opset: oneOf(d, 7, 11, 22), attrs: attrs, in: in[:d.between(2, 3)]}
}

// windows returns the attributes of some, and how many fit along each axis.
func (d dice) windows(size, kernel []int) (attrs ot.Attrs, counts []int) {
	rank := len(size)
	strides, dilations, pads := d.list(rank, 1, 2), d.list(rank, 1, 2), d.list(2*rank, 0, 2)
	for i, n := range size {
		counts = append(counts, (n+pads[i]+pads[rank+i]-(kernel[i]-1)*dilations[i]-1)/strides[i]+1)
	}
	return ot.Attrs{"strides": strides, "dilations": dilations, "pads": pads}, counts
}

func (d dice) deformConv() nodeCase {
	size, kernel, groups, offsetGroups := d.list(2, 5, 7), d.list(2, 1, 3), d.between(1, 2), d.between(1, 3)
	attrs, counts := d.windows(size, kernel)
	attrs["group"], attrs["offset_group"] = groups, offsetGroups
	x, taps := d.images(6, size), offsetGroups*kernel[0]*kernel[1]
	in := operands(x, d.normal(4, 6/groups, kernel[0], kernel[1]), d.normal(x.Dim(0), 2*taps, counts[0], counts[1]),
		d.normal(4), d.normal(x.Dim(0), taps, counts[0], counts[1]))
	return nodeCase{op: "DeformConv", opset: 19, attrs: attrs, in: in[:d.between(3, 5)]}
}

func (d dice) pool() nodeCase {
	rank := d.between(1, 3)
	n := nodeCase{op: oneOf(d, "MaxPool", "AveragePool", "LpPool"), opset: oneOf(d, 9, 19, 22), in: operands(d.images(2, d.list(rank, 7, 10)))}
	n.attrs = ot.Attrs{"kernel_shape": d.list(rank, 3, 4), "strides": d.list(rank, 1, 3)}
	if d.IntN(3) == 0 {
		n.attrs["auto_pad"] = oneOf(d, "VALID", "SAME_UPPER", "SAME_LOWER")
	} else if n.attrs["pads"] = d.list(2*rank, 0, 2); n.opset > 9 {
		n.attrs["ceil_mode"], n.attrs["dilations"] = d.IntN(2), d.list(rank, 1, 2)
	}
	switch n.op {
	case "MaxPool":
		n.attrs["storage_order"], n.outputs = d.IntN(2), "y indices"
		if n.opset > 9 {
			n.in[0] = n.in[0].Mul(3).AsType(oneOf(d, weft.Int8, weft.Float32))
		}
	case "AveragePool":
		n.attrs["count_include_pad"] = d.IntN(2)
	default:
		if n.attrs["p"] = d.between(1, 3); d.IntN(3) == 0 {
			n.op, n.opset, n.attrs = "GlobalLpPool", 9, ot.Attrs{"p": d.between(1, 3)}
		}
	}
	return n
}

func (d dice) maxUnpool() nodeCase {
	rank := d.between(1, 3)
	x := d.images(2, d.list(rank, 3, 4))
	return nodeCase{
		op: "MaxUnpool", opset: oneOf(d, 9, 22), in: operands(x, d.integers(0, int64(x.Size()), x.Shape()...)),
		attrs: ot.Attrs{"kernel_shape": d.list(rank, 3, 4), "strides": d.list(rank, 1, 3), "pads": d.list(2*rank, 0, 1)},
	}
}

func (d dice) scales(choices ...float32) *weft.Array {
	return d.floats(1, 1, oneOf(d, choices...), oneOf(d, choices...))
}

func (d dice) resize() nodeCase {
	mode, x := oneOf(d, "nearest", "linear", "cubic"), d.images(2, d.list(2, 4, 9))
	transform := oneOf(d, "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn")
	n := nodeCase{op: "Resize", opset: 19, in: operands(x, nil, nil, d.ints(x.Dim(0), 2, d.between(1, 18), d.between(1, 18)))}
	n.attrs = ot.Attrs{"mode": mode, "coordinate_transformation_mode": transform}
	switch mode {
	case "nearest":
		n.attrs["nearest_mode"] = oneOf(d, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	case "cubic":
		n.attrs["exclude_outside"], n.attrs["cubic_coeff_a"] = d.IntN(2), oneOf(d, -0.5, -0.75)
	}
	switch {
	case transform == "tf_half_pixel_for_nn":
		n.opset, n.attrs["mode"], n.in = 11, "nearest", operands(x, d.floats(), d.scales(0.5, 2, 2.5, 3))
		delete(n.attrs, "exclude_outside")
	case transform == "tf_crop_and_resize":
		n.in[1], n.attrs["extrapolation_value"] = d.floats(0, 0, d.Float32()-0.3, d.Float32(), 1, 1, d.Float32()+0.5, d.Float32()), 7.0
		n.peer = ot.Evaluator // ONNX Runtime does not crop an axis that keeps its length
	case transform != "align_corners" && d.IntN(2) == 0:
		n.in = operands(x, nil, d.scales(0.6, 0.75, 1, 1.5, 2, 3))
	case mode != "nearest" && transform != "pytorch_half_pixel":
		n.attrs["antialias"], n.attrs["axes"], n.in[3] = 1, []int{3, 2}, d.ints(d.list(2, 3, 9)...)
		n.attrs["keep_aspect_ratio_policy"] = oneOf(d, "stretch", "not_larger", "not_smaller")
		if transform == "align_corners" {
			n.peer = ot.Evaluator // ONNX Runtime aligns with the rounded length, and so fails two of the standard's tests
		}
	}
	return n
}

func (d dice) upsample() nodeCase {
	n := nodeCase{op: "Upsample", opset: oneOf(d, 7, 9, 10), attrs: ot.Attrs{"mode": oneOf(d, "nearest", "linear")}}
	n.in = operands(d.images(2, d.list(2, 4, 10)), d.scales(1, 1.5, 2, 2.7))
	switch n.opset {
	case 7:
		n.attrs["scales"], n.in = []float64{1, 1, 2, oneOf(d, 1.5, 3)}, n.in[:1]
	case 10:
		n.op, n.in[1] = "Resize", d.scales(0.3, 0.7, 2, 2.5)
	}
	return n
}

func (d dice) gridSample() nodeCase {
	n, rank := nodeCase{op: "GridSample", opset: oneOf(d, 16, 20)}, 2
	mode := oneOf(d, "linear", "nearest", "cubic")
	if n.opset == 16 && mode != "nearest" {
		mode = "bi" + mode
	} else if n.opset == 20 && mode != "cubic" {
		rank = d.between(2, 3)
	}
	n.attrs = ot.Attrs{"mode": mode, "padding_mode": oneOf(d, "zeros", "border", "reflection"), "align_corners": d.IntN(2)}
	x := d.images(3, d.list(rank, 2, 6))
	n.in = operands(x, d.normal(slices.Concat([]int{x.Dim(0)}, d.list(rank, 1, 5), []int{rank})...).Mul(1.5))
	return n
}

func (d dice) affineGrid() nodeCase {
	rank := d.between(2, 3)
	in := operands(d.normal(2, rank, rank+1), d.ints(append([]int{2, 3}, d.list(rank, 2, 5)...)...))
	return nodeCase{op: "AffineGrid", opset: 20, attrs: ot.Attrs{"align_corners": d.IntN(2)}, in: in}
}

// boxes returns pairs of corners around the middle of an image of about 10×10. Some reach beyond it.
func (d dice) boxes(shape ...int) *weft.Array {
	shape = append(shape, 2)
	first := d.normal(shape...).Mul(3).Add(3)
	return weft.Concat(-1, first, first.Add(d.normal(shape...).Abs().Mul(6)))
}

func (d dice) roiAlign() nodeCase {
	n := nodeCase{op: "RoiAlign", opset: oneOf(d, 10, 16), attrs: ot.Attrs{
		"mode": oneOf(d, "avg", "max"), "output_height": d.between(1, 3), "output_width": d.between(1, 3), "sampling_ratio": d.IntN(3), "spatial_scale": oneOf(d, 0.5, 1),
	}}
	if n.attrs["mode"] == "max" && n.attrs["sampling_ratio"] != 1 {
		n.opset, n.peer = 16, ot.Evaluator // ONNX Runtime agrees, but prints a warning
	}
	if n.opset == 16 {
		n.attrs["coordinate_transformation_mode"] = oneOf(d, "half_pixel", "output_half_pixel")
	}
	n.in = operands(d.normal(2, 3, 9, 11), d.boxes(5), d.ints(d.list(5, 0, 1)...))
	return n
}

func (d dice) maxRoiPool() nodeCase {
	regions := weft.Concat(1, d.ints(d.list(5, 0, 1)...).AsType(weft.Float32).ExpandDims(1), d.boxes(5).Round())
	attrs := ot.Attrs{"pooled_shape": d.list(2, 1, 4), "spatial_scale": oneOf(d, 0.5, 1)}
	return nodeCase{op: "MaxRoiPool", opset: 13, attrs: attrs, in: operands(d.normal(2, 3, 9, 11), regions)}
}

func (d dice) blocks() nodeCase {
	side := d.between(1, 3)
	n := nodeCase{op: oneOf(d, "SpaceToDepth", "DepthToSpace", "CenterCropPad"), opset: oneOf(d, 7, 13), attrs: ot.Attrs{"blocksize": side}}
	n.in = operands(d.images(2*side*side, []int{2 * side, 3 * side}))
	if n.op == "DepthToSpace" && n.opset == 13 {
		n.attrs["mode"] = oneOf(d, "DCR", "CRD")
	} else if n.op == "CenterCropPad" {
		n.opset, n.attrs, n.in = 18, ot.Attrs{"axes": []int{-1, 2}}, append(n.in, d.ints(d.list(2, 1, 9)...))
	}
	return n
}

func (d dice) col2Im() nodeCase {
	rank := d.between(1, 3)
	size, block, elements, windows := d.list(rank, 5, 7), d.list(rank, 1, 3), 1, 1
	attrs, counts := d.windows(size, block)
	for i := range rank {
		elements, windows = elements*block[i], windows*counts[i]
	}
	n := nodeCase{op: "Col2Im", opset: 18, attrs: attrs, in: operands(d.normal(2, 2*elements, windows), d.ints(size...), d.ints(block...))}
	if rank != 2 {
		n.peer = ot.Evaluator // ONNX Runtime is wrong for a batch of these
	}
	return n
}

func (d dice) norm() nodeCase {
	x := d.images(6, d.list(2, 2, 5)).Add(1)
	return oneOf(d,
		nodeCase{op: "InstanceNormalization", opset: 7, attrs: ot.Attrs{"epsilon": 0.1}, in: operands(x, d.normal(6), d.normal(6))},
		nodeCase{op: "GroupNormalization", opset: 18, attrs: ot.Attrs{"num_groups": 3}, in: operands(x, d.normal(3), d.normal(3))},
		nodeCase{op: "GroupNormalization", opset: 21, attrs: ot.Attrs{"num_groups": 2}, in: operands(x, d.normal(6), d.normal(6))},
		nodeCase{op: "LRN", opset: 13, attrs: ot.Attrs{"size": oneOf(d, 1, 3, 5), "alpha": 0.3, "beta": 0.6, "bias": 2.0}, in: operands(x)},
		nodeCase{op: "LpNormalization", opset: 13, attrs: ot.Attrs{"p": d.between(1, 2), "axis": d.between(-4, 3)}, in: operands(x.ReLU())},
		nodeCase{op: "MeanVarianceNormalization", opset: 13, attrs: ot.Attrs{"axes": []int{1, 3}}, in: operands(x)},
	)
}

func (d dice) suppression() nodeCase {
	batch, boxes := d.between(1, 2), d.between(1, 60)
	scores := d.normal(batch, d.between(1, 3), boxes).RoundTo(1) // with ties
	in := operands(d.boxes(batch, boxes).Round(), scores, d.ints(oneOf(d, 0, 1, 5, math.MaxInt)), d.floats(oneOf[float32](d, 0, 0.25, 0.5)), d.floats(oneOf[float32](d, 0, 1.5, 9)))
	return nodeCase{op: "NonMaxSuppression", opset: oneOf(d, 10, 11), attrs: ot.Attrs{"center_point_box": d.IntN(2)}, in: in[:oneOf(d, 2, 3, 4, 4, 5, 5, 5)]}
}

// images returns a small batch with some channels and a size.
func (d dice) images(channels int, size []int) *weft.Array {
	return d.normal(append([]int{d.between(1, 2), channels}, size...)...)
}
