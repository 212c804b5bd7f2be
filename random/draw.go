package random

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// Bits returns unsigned integers of type t whose every bit is random.
func Bits(key *weft.Array, t weft.DType, shape ...int) *weft.Array {
	return run(key, ops.RandomBits.With(ops.DrawAttrs{Type: t, Shape: shape}))
}

// Uniform returns floats of type t that are spread evenly from low up to high. As
// in NumPy, rounding can give high itself, though never for 0 and 1. Bounds that
// are numbers must be finite and in order; where arrays are out of order, it gives low.
func Uniform(key *weft.Array, t weft.DType, low, high weft.Operand, shape ...int) *weft.Array {
	if t.IsFloat() {
		if err := checkInterval(low, high, t); err != nil {
			return fail(key, ops.Uniform.Name, err)
		}
		low, high = rounded(low, t), rounded(high, t)
	}
	return run(key, ops.Uniform.With(ops.DrawAttrs{Type: t, Shape: shape}), low, high)
}

// Normal returns floats of type t from the normal distribution with mean 0 and
// variance 1. They are always finite.
func Normal(key *weft.Array, t weft.DType, shape ...int) *weft.Array {
	return run(key, ops.Normal.With(ops.DrawAttrs{Type: t, Shape: shape}))
}

// RandInt returns integers of type t from low up to, but not including, high. Bounds
// that are numbers must enclose some integers, all of which t can hold. Arrays are
// clipped to t, and give low where they enclose nothing.
//
// A 32-bit draw from more than 65,536 integers favours some, by up to their number
// over 2³². Use a 64-bit type for wide ranges.
func RandInt(key *weft.Array, t weft.DType, low, high weft.Operand, shape ...int) *weft.Array {
	if err := checkRange(low, high, t); err != nil {
		return fail(key, ops.RandInt.Name, err)
	}
	return run(key, ops.RandInt.With(ops.DrawAttrs{Type: t, Shape: shape}), low, high)
}

// Bernoulli returns bools that are true with probability p. It resolves p to 2⁻²³,
// or to 2⁻⁵² if p is an array of float64. A number must be from 0 to 1.
func Bernoulli(key *weft.Array, p weft.Operand, shape ...int) *weft.Array {
	t := weft.Float32
	if x, ok := p.(*weft.Array); ok && x.DType() == weft.Float64 {
		t = weft.Float64
	}
	if s, ok := dtype.Weak(p); ok && (s.Float() < 0 || s.Float() > 1 || math.IsNaN(s.Float())) {
		return fail(key, ops.Bernoulli.Name, fault.New(fault.Argument, "the probability must be from 0 to 1, not %v", s))
	}
	return run(key, ops.Bernoulli.With(ops.DrawAttrs{Type: t, Shape: shape}), rounded(p, t))
}

// Permutation returns the int64 numbers from 0 to n-1 in a random order. To shuffle
// an array, pass them to [weft.Array.Take].
func Permutation(key *weft.Array, n int) *weft.Array { return run(key, ops.Permutation.With(n)) }
