package proptest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// interval holds the right values for an element. If its ends differ they are
// floats, and one that runs from -Inf to +Inf takes NaN too.
type interval struct{ lo, hi scalar }

func only(s scalar) interval { return interval{s, s} }

// around returns the floats of type t that numbers within slack of v round to.
func around(v, slack float64, t weft.DType) interval {
	if slack == 0 && v == 0 {
		return interval{dtype.Float(math.Copysign(0, -1)).To(t), dtype.Float(0).To(t)}
	}
	return interval{dtype.Float(v - slack).To(t), dtype.Float(v + slack).To(t)}
}

func anything(t weft.DType) interval { return around(0, math.Inf(1), t) }

// nearby returns the floats that are at most ulp steps from s.
func nearby(s scalar, ulp uint64) interval {
	if isNaN(s) {
		return only(s)
	}
	sign := uint64(1) << (8*s.Type.Size() - 1)
	magnitude, infinity := s.Bits&^sign, dtype.Highest(s.Type).Bits
	inner := scalar{Type: s.Type, Bits: s.Bits - min(ulp, magnitude)}
	outer := scalar{Type: s.Type, Bits: s.Bits + min(ulp, infinity-magnitude)}
	if s.Bits&sign != 0 {
		return interval{outer, inner}
	}
	return interval{inner, outer}
}

// through returns the interval's image under a function that keeps order.
func (i interval) through(f func(scalar) scalar) interval { return interval{f(i.lo), f(i.hi)} }

func (i interval) isExact() bool { return same(i.lo, i.hi) }

func (i interval) holds(s scalar) bool {
	if i.isExact() {
		return same(s, i.lo)
	}
	return i == anything(s.Type) || i.lo.Float() <= s.Float() && s.Float() <= i.hi.Float()
}

func (i interval) String() string {
	if i.isExact() {
		return i.lo.String()
	}
	return fmt.Sprintf("%v to %v", i.lo, i.hi)
}

func isNaN(s scalar) bool { return math.IsNaN(s.Float()) }

func same(x, y scalar) bool { return x == y || x.Type == y.Type && isNaN(x) && isNaN(y) }

// expectation is what the naive evaluator allows an op to give.
type expectation struct {
	typ   weft.DType
	shape []int
	data  []interval

	rounded bool  // as for a tensor
	refusal error // if set, the op must fail with it
}

func exactly(x tensor) expectation {
	e := expectation{typ: x.typ, shape: x.shape, data: make([]interval, len(x.data))}
	for i, s := range x.data {
		e.data[i] = only(s)
	}
	return e
}

func (e expectation) isExact() bool {
	return !slices.ContainsFunc(e.data, func(i interval) bool { return !i.isExact() })
}

// check returns x's elements, or how x falls short.
func (e expectation) check(x *weft.Array) (tensor, error) {
	got, err := download(x)
	switch {
	case e.refusal != nil && errors.Is(err, e.refusal):
		return got, nil
	case e.refusal != nil:
		return got, fmt.Errorf("gives the error %v, want %q", err, e.refusal.Error()) //nolint:errorlint // it may be nil
	case err != nil:
		return got, fmt.Errorf("fails: %w", err)
	case got.typ != e.typ || !slices.Equal(got.shape, e.shape):
		return got, fmt.Errorf("is %v%v, want %v%v", got.typ, got.shape, e.typ, e.shape)
	}
	got.rounded = e.rounded
	return got, e.compare(got)
}

func (e expectation) compare(got tensor) error {
	var first string
	i, wrong := 0, 0
	for index := range indices(e.shape) {
		if !e.data[i].holds(got.data[i]) {
			if wrong++; wrong == 1 {
				first = fmt.Sprintf("%v at %v, want %v", got.data[i], index, e.data[i])
			}
		}
		i++
	}
	if wrong > 0 {
		return fmt.Errorf("is %s (%d of %d elements are wrong)", first, wrong, len(e.data))
	}
	return nil
}
