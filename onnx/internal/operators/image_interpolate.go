package operators

import (
	"cmp"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// This file finds an image's values between its elements. A coordinate is a float that counts elements, so 1.5
// is halfway between the second and the third. Each axis gives a few taps around it, and a sample is their weighted sum.

// filter gives the weight of an element, from its distance to a coordinate.
type filter struct {
	radius int // the distance from which the weights are 0
	weight func(distance *array) *array
}

var linearFilter = filter{1, func(d *array) *array { return weft.Sub(1, d).Maximum(0) }}

// cubicFilter returns Keys's cubic convolution kernel, whose slope at a distance of 1 is a.
func cubicFilter(a float64) filter {
	return filter{2, func(d *array) *array {
		near := d.Mul(a + 2).Sub(a + 3).Mul(d.Square()).Add(1)
		far := d.Sub(1).Mul(a).Mul(d.Minimum(2).Sub(2).Square())
		return weft.Where(d.LessEqual(1), near, far)
	}}
}

// tap is one of the elements around each of some coordinates along an axis.
type tap struct {
	position *array // a whole number, as a float
	weight   *array // nil stands for 1
	inside   *array // false where the element is taken as 0; nil if it never is
}

// taps returns those around some coordinates. Their positions may lie beyond the axis.
func (f filter) taps(at *array) (taps []tap) {
	below := at.Floor()
	for i := 1 - f.radius; i <= f.radius; i++ {
		position := below.Add(i)
		taps = append(taps, tap{position: position, weight: f.weight(position.Sub(at).Abs())})
	}
	return taps
}

// isOnAxis reports where coordinates are between the first and the last of n elements.
func isOnAxis(at *array, n int) *array { return at.GreaterEqual(0).And(at.LessEqual(n - 1)) }

// withZeros makes the taps beyond an axis of length n read 0. Otherwise they read the element at the nearer end.
func withZeros(taps []tap, n int) []tap {
	for i, t := range taps {
		taps[i].inside = isOnAxis(t.position, n)
	}
	return taps
}

// clampedIndex returns whole coordinates as indices into an axis of length n.
func clampedIndex(position *array, n int) *array { return position.AsType(weft.Int64).Clip(0, n-1) }

// weightedTaps returns the weighted elements for each combination of one tap along each spatial axis. The images have the
// axes (image, spatial…, channel), and which gives the image of each point. The results have the points' axes and then the channels.
func weightedTaps(images, which *array, along [][]tap) (terms []*array) {
	both := func(a, b *array, merge func(*array, weft.Operand) *array) *array {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return merge(a, b)
	}
	var choose func(at []weft.Index, weight, inside *array)
	choose = func(at []weft.Index, weight, inside *array) {
		if axis := len(at); axis <= len(along) {
			for _, t := range along[axis-1] {
				index := weft.By(clampedIndex(t.position, images.Dim(axis)))
				choose(append(slices.Clip(at), index), both(weight, t.weight, (*array).Mul), both(inside, t.inside, (*array).And))
			}
			return
		}
		term := images.Slice(at...)
		if weight != nil {
			term = term.Mul(weight.ExpandDims(-1))
		}
		if inside != nil {
			term = weft.Where(inside.ExpandDims(-1), term, dtype.Scalar{Type: images.DType()})
		}
		terms = append(terms, term)
	}
	choose([]weft.Index{weft.By(which)}, nil, nil)
	return terms
}

// interpolated returns the sum of [weightedTaps].
func interpolated(images, which *array, along [][]tap) *array {
	return mergeTerms(weightedTaps(images, which, along), (*array).Add)
}

// coordinateType returns the type of the coordinates and the weights for an image of type t.
func coordinateType(t weft.DType) weft.DType {
	if t == weft.Float64 {
		return t
	}
	return weft.Float32
}
