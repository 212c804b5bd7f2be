package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
)

var resizeOps = []op{
	{Name: "Resize", Since: 10, Inputs: between(1, 4), Bind: bindResize},
	{Name: "Upsample", Inputs: between(1, 2), Bind: bindUpsample},
}

// resizing has the attributes of a Resize.
type resizing struct {
	mode, transform, rounding, policy string
	filter                            filter
	antialiases, excludesOutside      bool
	extrapolation                     float64
	// alignsRounded has align_corners go by the result's length, as PyTorch does. The standard's tests go by
	// length × scale before that is rounded. A model must give what it gave when it was trained.
	alignsRounded bool
}

// The values of its attributes that the code tests in more than one place.
const (
	nearestMode   = "nearest"
	cropTransform = "tf_crop_and_resize"
)

// resizedAxis is the change of one axis.
type resizedAxis struct {
	axis, from, to int
	scale          float64 // as it is stated, so from×scale may not be whole
	start, end     *array  // of the region to crop, as shares of the axis; otherwise nil
}

// bindUpsample is also Resize in opset 10. Neither has an attribute for its coordinates or for their rounding.
func bindUpsample(n *node) convert.Func {
	r := resizing{mode: n.Choice("mode", nearestMode, "linear"), transform: "asymmetric", filter: linearFilter}
	var stated []float64
	inputs := 2
	if n.Opset < 9 {
		n.Require("scales")
		inputs = 1
		for _, scale := range n.Floats("scales") {
			stated = append(stated, float64(scale))
		}
	}
	if n.Inputs() != inputs {
		n.Failf("it has %d inputs, but the op has %d in opset %d", n.Inputs(), inputs, n.Opset)
	}
	return func(c *call) {
		x, scales := c.In(0), stated
		if c.Has(1) {
			scales = c.Floats(1)
		}
		c.Return(r.apply(c, x, scaledAxes(c, x, axesOrAll(c, nil, x.Rank()), scales)))
	}
}

func bindResize(n *node) convert.Func {
	if n.Opset < 11 {
		return bindUpsample(n)
	}
	r := resizing{
		mode: n.Choice("mode", nearestMode, "linear", "cubic"),
		transform: n.Choice("coordinate_transformation_mode",
			"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", cropTransform),
		rounding:    n.Choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		policy:      n.Choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
		filter:      cubicFilter(n.Float("cubic_coeff_a", -0.75)),
		antialiases: n.Bool("antialias", false), excludesOutside: n.Bool("exclude_outside", false),
		extrapolation: n.Float("extrapolation_value", 0), alignsRounded: n.Producer() == "pytorch",
	}
	if r.mode == "linear" {
		r.filter = linearFilter
	}
	stated := n.Ints("axes")
	return func(c *call) {
		x := c.In(0)
		axes := axesOrAll(c, stated, x.Rank())
		var changes []resizedAxis
		switch scales, sizes := c.Floats(2), c.Ints(3); { // opset 11 leaves one out by giving no elements
		case len(scales) > 0 == (len(sizes) > 0):
			c.Failf(weft.ErrArgument, "it needs either scales or sizes, and not both")
		case len(scales) > 0:
			changes = scaledAxes(c, x, axes, scales)
		default:
			changes = r.sizedAxes(c, x, axes, sizes)
		}
		if r.transform == cropTransform {
			if !c.Has(1) {
				c.Failf(weft.ErrArgument, "%s needs the input roi", cropTransform)
			}
			floats.check(c, c.Value(1))
			needShape(c, "roi", c.Value(1), 2*len(axes))
			for i := range changes {
				changes[i].start, changes[i].end = column(c.In(1), i), column(c.In(1), len(axes)+i)
			}
		}
		c.Return(r.apply(c, x, changes))
	}
}

// scaledAxes returns the changes for the input scales.
func scaledAxes(c *call, x *array, axes []int, scales []float64) (changes []resizedAxis) {
	if len(scales) != len(axes) {
		c.Failf(weft.ErrShape, "there are %d scales for %d axes", len(scales), len(axes))
	}
	for i, axis := range axes {
		a := resizedAxis{axis: axis, from: x.Dim(axis), to: x.Dim(axis), scale: scales[i]}
		to := float32(a.from) * float32(a.scale) // rounded as the scale was, so that 10 × 0.7 is 7
		if !(a.scale > 0 && to <= maxExtent) {
			c.Failf(weft.ErrArgument, "a scale of %v is out of range for a length of %d", a.scale, a.from)
		} else if a.scale != 1 {
			a.to = int(to)
		}
		changes = append(changes, a)
	}
	return changes
}

// sizedAxes returns the changes for the input sizes. A policy that keeps the aspect ratio gives all axes one scale.
func (r resizing) sizedAxes(c *call, x *array, axes, sizes []int) (changes []resizedAxis) {
	if len(sizes) != len(axes) {
		c.Failf(weft.ErrShape, "there are %d sizes for %d axes", len(sizes), len(axes))
	}
	least, most := math.Inf(1), 0.0
	for i, axis := range axes {
		a := resizedAxis{axis: axis, from: x.Dim(axis), to: sizes[i], scale: 1}
		if a.to < 0 || a.to > maxExtent || a.from == 0 && a.to > 0 {
			c.Failf(weft.ErrShape, "cannot resize a length of %d to %d", a.from, a.to)
		} else if a.from > 0 {
			a.scale = float64(a.to) / float64(a.from)
		}
		changes, least, most = append(changes, a), min(least, a.scale), max(most, a.scale)
	}
	if scale, keepsRatio := map[string]float64{"not_larger": least, "not_smaller": most}[r.policy]; keepsRatio {
		for i, a := range changes {
			changes[i].scale, changes[i].to = scale, int(min(math.Round(scale*float64(a.from)), layout.MaxSize+1))
		}
	}
	return changes
}
