package onnx_test

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
)

// Each method here draws a valid node of one family, for the tests in image_test.go.

func (d imageDice) pad() imageNode {
	rank, mode := d.in(1, 4), imagePick(d, "constant", "reflect", "edge", "wrap")
	x, pads := d.normal(d.list(rank, 5, 7)...), d.list(2*rank, -1, 2)
	n := imageNode{op: "Pad", opset: imagePick(d, 7, 11, 18, 21), attrs: onnxtest.Attrs{"mode": mode}, in: imageInputs(x, d.ints(pads...), d.normal())}
	switch {
	case mode == "wrap":
		n.opset = 19
	case n.opset == 7:
		n.attrs["pads"], n.attrs["value"], n.in = pads, 1.5, n.in[:1]
	case n.opset >= 18:
		n.in = imageInputs(x.Mul(9).AsType(weft.Int32), d.ints(pads[:2]...), nil, d.ints(d.in(-rank, rank-1)))
	}
	return n
}

func (d imageDice) convTranspose() imageNode {
	rank, groups := d.in(1, 3), d.in(1, 2)
	size, kernel, strides := d.list(rank, 3, 5), d.list(rank, 3, 4), d.list(rank, 1, 3)
	attrs, extra, stated := onnxtest.Attrs{"group": groups, "strides": strides}, make([]int, rank), make([]int, rank)
	for i, stride := range strides {
		extra[i], stated[i] = d.IntN(stride), (size[i]-1)*stride+kernel[i]+d.in(-3, stride-1)
	}
	switch d.IntN(3) {
	case 0:
		attrs["pads"], attrs["output_padding"], attrs["dilations"] = d.list(2*rank, 0, 2), extra, d.list(rank, 1, 2)
	case 1:
		attrs["auto_pad"], attrs["output_padding"] = imagePick(d, "VALID", "SAME_UPPER", "SAME_LOWER"), extra
	default:
		attrs["auto_pad"], attrs["output_shape"] = imagePick(d, "NOTSET", "SAME_UPPER", "SAME_LOWER"), stated
	}
	in := imageInputs(d.images(2*groups, size), d.normal(append([]int{2 * groups, 3}, kernel...)...), d.normal(3*groups))
	return imageNode{op: "ConvTranspose", opset: imagePick(d, 7, 11, 22), attrs: attrs, in: in[:d.in(2, 3)]}
}

// windows returns the attributes of some, and how many fit along each axis.
func (d imageDice) windows(size, kernel []int) (attrs onnxtest.Attrs, counts []int) {
	rank := len(size)
	strides, dilations, pads := d.list(rank, 1, 2), d.list(rank, 1, 2), d.list(2*rank, 0, 2)
	for i, n := range size {
		counts = append(counts, (n+pads[i]+pads[rank+i]-(kernel[i]-1)*dilations[i]-1)/strides[i]+1)
	}
	return onnxtest.Attrs{"strides": strides, "dilations": dilations, "pads": pads}, counts
}

func (d imageDice) deformConv() imageNode {
	size, kernel, groups, offsetGroups := d.list(2, 5, 7), d.list(2, 1, 3), d.in(1, 2), d.in(1, 3)
	attrs, counts := d.windows(size, kernel)
	attrs["group"], attrs["offset_group"] = groups, offsetGroups
	x, taps := d.images(6, size), offsetGroups*kernel[0]*kernel[1]
	in := imageInputs(x, d.normal(4, 6/groups, kernel[0], kernel[1]), d.normal(x.Dim(0), 2*taps, counts[0], counts[1]),
		d.normal(4), d.normal(x.Dim(0), taps, counts[0], counts[1]))
	return imageNode{op: "DeformConv", opset: 19, attrs: attrs, in: in[:d.in(3, 5)]}
}

func (d imageDice) pool() imageNode {
	rank := d.in(1, 3)
	n := imageNode{op: imagePick(d, "MaxPool", "AveragePool", "LpPool"), opset: imagePick(d, 9, 19, 22), in: imageInputs(d.images(2, d.list(rank, 7, 10)))}
	n.attrs = onnxtest.Attrs{"kernel_shape": d.list(rank, 3, 4), "strides": d.list(rank, 1, 3)}
	if d.IntN(3) == 0 {
		n.attrs["auto_pad"] = imagePick(d, "VALID", "SAME_UPPER", "SAME_LOWER")
	} else if n.attrs["pads"] = d.list(2*rank, 0, 2); n.opset > 9 {
		n.attrs["ceil_mode"], n.attrs["dilations"] = d.IntN(2), d.list(rank, 1, 2)
	}
	switch n.op {
	case "MaxPool":
		n.attrs["storage_order"], n.outputs = d.IntN(2), "y indices"
		if n.opset > 9 {
			n.in[0] = n.in[0].Mul(3).AsType(imagePick(d, weft.Int8, weft.Float32))
		}
	case "AveragePool":
		n.attrs["count_include_pad"] = d.IntN(2)
	default:
		if n.attrs["p"] = d.in(1, 3); d.IntN(3) == 0 {
			n.op, n.opset, n.attrs = "GlobalLpPool", 9, onnxtest.Attrs{"p": d.in(1, 3)}
		}
	}
	return n
}

func (d imageDice) maxUnpool() imageNode {
	rank := d.in(1, 3)
	x := d.images(2, d.list(rank, 3, 4))
	return imageNode{
		op: "MaxUnpool", opset: imagePick(d, 9, 22), in: imageInputs(x, onnxtest.Integers(d.rt, d.Rand, 0, int64(x.Size()), x.Shape()...)),
		attrs: onnxtest.Attrs{"kernel_shape": d.list(rank, 3, 4), "strides": d.list(rank, 1, 3), "pads": d.list(2*rank, 0, 1)},
	}
}

func (d imageDice) scales(choices ...float32) *weft.Array {
	return d.floats(1, 1, imagePick(d, choices...), imagePick(d, choices...))
}

func (d imageDice) resize() imageNode {
	mode, x := imagePick(d, "nearest", "linear", "cubic"), d.images(2, d.list(2, 4, 9))
	transform := imagePick(d, "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn")
	n := imageNode{op: "Resize", opset: 19, in: imageInputs(x, nil, nil, d.ints(x.Dim(0), 2, d.in(1, 18), d.in(1, 18)))}
	n.attrs = onnxtest.Attrs{"mode": mode, "coordinate_transformation_mode": transform}
	switch mode {
	case "nearest":
		n.attrs["nearest_mode"] = imagePick(d, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	case "cubic":
		n.attrs["exclude_outside"], n.attrs["cubic_coeff_a"] = d.IntN(2), imagePick(d, -0.5, -0.75)
	}
	switch {
	case transform == "tf_half_pixel_for_nn":
		n.opset, n.attrs["mode"], n.in = 11, "nearest", imageInputs(x, d.floats(), d.scales(0.5, 2, 2.5, 3))
		delete(n.attrs, "exclude_outside")
	case transform == "tf_crop_and_resize":
		n.in[1], n.attrs["extrapolation_value"] = d.floats(0, 0, d.Float32()-0.3, d.Float32(), 1, 1, d.Float32()+0.5, d.Float32()), 7.0
		n.peer = onnxtest.Evaluator // ONNX Runtime does not crop an axis that keeps its length
	case transform != "align_corners" && d.IntN(2) == 0:
		n.in = imageInputs(x, nil, d.scales(0.6, 0.75, 1, 1.5, 2, 3))
	case mode != "nearest" && transform != "pytorch_half_pixel":
		n.attrs["antialias"], n.attrs["axes"], n.in[3] = 1, []int{3, 2}, d.ints(d.list(2, 3, 9)...)
		n.attrs["keep_aspect_ratio_policy"] = imagePick(d, "stretch", "not_larger", "not_smaller")
		if transform == "align_corners" {
			n.peer = onnxtest.Evaluator // ONNX Runtime aligns with the rounded length, and so fails two of the standard's tests
		}
	}
	return n
}

func (d imageDice) upsample() imageNode {
	n := imageNode{op: "Upsample", opset: imagePick(d, 7, 9, 10), attrs: onnxtest.Attrs{"mode": imagePick(d, "nearest", "linear")}}
	n.in = imageInputs(d.images(2, d.list(2, 4, 10)), d.scales(1, 1.5, 2, 2.7))
	switch n.opset {
	case 7:
		n.attrs["scales"], n.in = []float64{1, 1, 2, imagePick(d, 1.5, 3)}, n.in[:1]
	case 10:
		n.op, n.in[1] = "Resize", d.scales(0.3, 0.7, 2, 2.5)
	}
	return n
}

func (d imageDice) gridSample() imageNode {
	n, rank := imageNode{op: "GridSample", opset: imagePick(d, 16, 20)}, 2
	mode := imagePick(d, "linear", "nearest", "cubic")
	if n.opset == 16 && mode != "nearest" {
		mode = "bi" + mode
	} else if n.opset == 20 && mode != "cubic" {
		rank = d.in(2, 3)
	}
	n.attrs = onnxtest.Attrs{"mode": mode, "padding_mode": imagePick(d, "zeros", "border", "reflection"), "align_corners": d.IntN(2)}
	x := d.images(3, d.list(rank, 2, 6))
	n.in = imageInputs(x, d.normal(slices.Concat([]int{x.Dim(0)}, d.list(rank, 1, 5), []int{rank})...).Mul(1.5))
	return n
}

func (d imageDice) affineGrid() imageNode {
	rank := d.in(2, 3)
	in := imageInputs(d.normal(2, rank, rank+1), d.ints(append([]int{2, 3}, d.list(rank, 2, 5)...)...))
	return imageNode{op: "AffineGrid", opset: 20, attrs: onnxtest.Attrs{"align_corners": d.IntN(2)}, in: in}
}

// boxes returns pairs of corners around the middle of an image of about 10×10. Some reach beyond it.
func (d imageDice) boxes(shape ...int) *weft.Array {
	shape = append(shape, 2)
	first := d.normal(shape...).Mul(3).Add(3)
	return weft.Concat(-1, first, first.Add(d.normal(shape...).Abs().Mul(6)))
}

func (d imageDice) roiAlign() imageNode {
	n := imageNode{op: "RoiAlign", opset: imagePick(d, 10, 16), attrs: onnxtest.Attrs{
		"mode": imagePick(d, "avg", "max"), "output_height": d.in(1, 3), "output_width": d.in(1, 3), "sampling_ratio": d.IntN(3), "spatial_scale": imagePick(d, 0.5, 1),
	}}
	if n.attrs["mode"] == "max" && n.attrs["sampling_ratio"] != 1 {
		n.opset, n.peer = 16, onnxtest.Evaluator // ONNX Runtime agrees, but prints a warning
	}
	if n.opset == 16 {
		n.attrs["coordinate_transformation_mode"] = imagePick(d, "half_pixel", "output_half_pixel")
	}
	n.in = imageInputs(d.normal(2, 3, 9, 11), d.boxes(5), d.ints(d.list(5, 0, 1)...))
	return n
}

func (d imageDice) maxRoiPool() imageNode {
	regions := weft.Concat(1, d.ints(d.list(5, 0, 1)...).AsType(weft.Float32).ExpandDims(1), d.boxes(5).Round())
	attrs := onnxtest.Attrs{"pooled_shape": d.list(2, 1, 4), "spatial_scale": imagePick(d, 0.5, 1)}
	return imageNode{op: "MaxRoiPool", opset: 13, attrs: attrs, in: imageInputs(d.normal(2, 3, 9, 11), regions)}
}

func (d imageDice) blocks() imageNode {
	side := d.in(1, 3)
	n := imageNode{op: imagePick(d, "SpaceToDepth", "DepthToSpace", "CenterCropPad"), opset: imagePick(d, 7, 13), attrs: onnxtest.Attrs{"blocksize": side}}
	n.in = imageInputs(d.images(2*side*side, []int{2 * side, 3 * side}))
	if n.op == "DepthToSpace" && n.opset == 13 {
		n.attrs["mode"] = imagePick(d, "DCR", "CRD")
	} else if n.op == "CenterCropPad" {
		n.opset, n.attrs, n.in = 18, onnxtest.Attrs{"axes": []int{-1, 2}}, append(n.in, d.ints(d.list(2, 1, 9)...))
	}
	return n
}

func (d imageDice) col2Im() imageNode {
	rank := d.in(1, 3)
	size, block, elements, windows := d.list(rank, 5, 7), d.list(rank, 1, 3), 1, 1
	attrs, counts := d.windows(size, block)
	for i := range rank {
		elements, windows = elements*block[i], windows*counts[i]
	}
	n := imageNode{op: "Col2Im", opset: 18, attrs: attrs, in: imageInputs(d.normal(2, 2*elements, windows), d.ints(size...), d.ints(block...))}
	if rank != 2 {
		n.peer = onnxtest.Evaluator // ONNX Runtime is wrong for a batch of these
	}
	return n
}

func (d imageDice) norm() imageNode {
	x := d.images(6, d.list(2, 2, 5)).Add(1)
	return imagePick(d,
		imageNode{op: "InstanceNormalization", opset: 7, attrs: onnxtest.Attrs{"epsilon": 0.1}, in: imageInputs(x, d.normal(6), d.normal(6))},
		imageNode{op: "GroupNormalization", opset: 18, attrs: onnxtest.Attrs{"num_groups": 3}, in: imageInputs(x, d.normal(3), d.normal(3))},
		imageNode{op: "GroupNormalization", opset: 21, attrs: onnxtest.Attrs{"num_groups": 2}, in: imageInputs(x, d.normal(6), d.normal(6))},
		imageNode{op: "LRN", opset: 13, attrs: onnxtest.Attrs{"size": imagePick(d, 1, 3, 5), "alpha": 0.3, "beta": 0.6, "bias": 2.0}, in: imageInputs(x)},
		imageNode{op: "LpNormalization", opset: 13, attrs: onnxtest.Attrs{"p": d.in(1, 2), "axis": d.in(-4, 3)}, in: imageInputs(x.ReLU())},
		imageNode{op: "MeanVarianceNormalization", opset: 13, attrs: onnxtest.Attrs{"axes": []int{1, 3}}, in: imageInputs(x)},
	)
}

func (d imageDice) suppression() imageNode {
	batch, boxes := d.in(1, 2), d.in(1, 60)
	scores := d.normal(batch, d.in(1, 3), boxes).RoundTo(1) // with ties
	in := imageInputs(d.boxes(batch, boxes).Round(), scores, d.ints(imagePick(d, 0, 1, 5, math.MaxInt)), d.floats(imagePick[float32](d, 0, 0.25, 0.5)), d.floats(imagePick[float32](d, 0, 1.5, 9)))
	return imageNode{op: "NonMaxSuppression", opset: imagePick(d, 10, 11), attrs: onnxtest.Attrs{"center_point_box": d.IntN(2)}, in: in[:imagePick(d, 2, 3, 4, 4, 5, 5, 5)]}
}
