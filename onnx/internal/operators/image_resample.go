package operators

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// This file computes a Resize, once image_resize.go has found the length and the scale of each axis.

// apply resizes one axis at a time.
func (r resizing) apply(c *call, x *array, changes []resizedAxis) *array {
	t, shape := x.DType(), x.Shape()
	for _, a := range changes {
		shape[a.axis] = a.to
	}
	if checkedSize(c, shape...) == 0 {
		return c.Runtime().Zeros(t, shape...)
	}
	changes = slices.DeleteFunc(changes, func(a resizedAxis) bool { return a.scale == 1 && a.start == nil })
	// The axis that grows least goes first, which keeps the arrays small. At a tie that is
	// the later one, since the earlier ones move whole rows and cost less for each element.
	slices.SortFunc(changes, func(a, b resizedAxis) int { return cmp.Or(cmp.Compare(a.scale, b.scale), b.axis-a.axis) })
	for _, a := range changes {
		if r.mode == nearestMode {
			x = r.nearest(c, x, a)
		} else {
			numbers.check(c, c.Value(0))
			x = r.filtered(c, as(x, coordinateType(t)), a)
		}
	}
	if t.IsInteger() && x.DType() != t {
		x = x.Round()
	}
	x = as(x, t)
	for _, a := range changes {
		if a.start != nil {
			inside := onAxis(isOnAxis(r.coordinates(c, a, coordinateType(t)), a.from), a.axis, len(shape))
			x = weft.Where(inside, x, dtype.Float(r.extrapolation).To(t))
		}
	}
	return x
}

// coordinates returns where each element of the result is along an axis of the input.
func (r resizing) coordinates(c *call, a resizedAxis, t weft.DType) *array {
	i, last := c.Runtime().Arange(t, a.to), float64(a.from-1)
	exact := float64(a.from) * a.scale // the result's length before it is rounded
	switch {
	case r.transform == "asymmetric":
		return i.Div(a.scale)
	case r.transform == "tf_half_pixel_for_nn":
		return i.Add(0.5).Div(a.scale)
	case a.to == 1 && (r.transform == "pytorch_half_pixel" || r.transform == "align_corners"):
		return i
	case r.transform == "align_corners" && r.alignsRounded:
		return i.Mul(last).Div(a.to - 1)
	case r.transform == "align_corners":
		return i.Mul(last).Div(exact - 1)
	case r.transform == cropTransform && a.to == 1:
		return as(a.start, t).Add(as(a.end, t)).Mul(0.5).Mul(last).Add(i)
	case r.transform == cropTransform:
		start := as(a.start, t)
		return start.Mul(last).Add(i.Mul(as(a.end, t).Sub(start)).Mul(last).Div(a.to - 1))
	}
	centres := i.Add(0.5).Div(a.scale)
	if r.transform == "half_pixel_symmetric" {
		centres = centres.Add(float64(a.from) / 2 * (1 - float64(a.to)/exact))
	}
	return centres.Sub(0.5)
}

// repeats reports whether the nearest elements are each element in turn, a whole number of times.
func (r resizing) repeats(a resizedAxis) bool {
	if a.to%a.from != 0 || a.scale != float64(a.to/a.from) {
		return false
	}
	switch r.transform {
	case "asymmetric", "tf_half_pixel_for_nn":
		return r.rounding == "floor" || r.rounding == ""
	case "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel":
		return r.rounding == "round_prefer_floor" || r.rounding == "round_prefer_ceil"
	}
	return false
}

func (r resizing) nearest(c *call, x *array, a resizedAxis) *array {
	if r.repeats(a) {
		return x.Repeat(a.to/a.from, a.axis)
	}
	at := r.coordinates(c, a, coordinateType(x.DType()))
	switch {
	case r.rounding == "round_prefer_floor":
		at = at.Sub(0.5).Ceil()
	case r.rounding == "round_prefer_ceil":
		at = at.Add(0.5).Floor()
	case r.rounding == "ceil" || r.rounding == "" && a.scale < 1: // opset 10 leaves it open, and ONNX Runtime shrinks in this way
		at = at.Ceil()
	default:
		at = at.Floor()
	}
	return x.Take(clampedIndex(at, a.from), a.axis)
}

// filtered returns the weighted sum of the elements around each coordinate. Antialiasing widens the filter by as much as the axis shrinks.
func (r resizing) filtered(c *call, x *array, a resizedAxis) *array {
	at, scale := r.coordinates(c, a, x.DType()), 1.0
	if r.antialiases {
		scale = min(a.scale, 1)
	}
	radius := int(math.Ceil(float64(r.filter.radius) / scale))
	positions := c.Runtime().Arange(x.DType(), 1-radius, radius+1).ExpandDims(1).Add(at.Floor()) // (tap, element of the result)
	weights := r.filter.weight(positions.Sub(at).Abs().Mul(scale))
	if r.excludesOutside {
		weights = weft.Where(isOnAxis(positions, a.from), weights, 0)
	}
	if r.excludesOutside || scale < 1 {
		total := weights.Sum(0)
		weights = weights.Div(weft.Where(total.Equal(0), 1, total))
	}
	indices, trailing := clampedIndex(positions, a.from), layout.Span(2, x.Rank()-1-a.axis)
	if weights = weights.ExpandDims(trailing...); scale < 1 {
		return x.Take(indices, a.axis).Mul(weights).Sum(a.axis)
	}
	terms := make([]*array, 2*radius) // so few that a sum of terms, which fuses with what follows, beats a reduction
	for i := range terms {
		terms[i] = x.Take(indices.Slice(weft.At(i)), a.axis).Mul(weights.Slice(weft.At(i)))
	}
	return mergeTerms(terms, (*array).Add)
}
