package custom

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// HalfOf returns the half type that a float32 result was before it was widened, or 0.
// A result that Finish made has one only if all the float accumulators agree.
func HalfOf(accumulators []dtype.DType, result int, direct bool) dtype.DType {
	if direct {
		accumulators = accumulators[result:][:1]
	}
	floats := slices.Compact(slices.DeleteFunc(slices.Clone(accumulators), func(t dtype.DType) bool { return !t.IsFloat() }))
	if len(floats) == 1 && dtype.IsHalf(floats[0]) {
		return floats[0]
	}
	return 0
}
