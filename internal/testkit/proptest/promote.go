package proptest

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// ladder lists the types in the order in which promotion tries them.
var ladder = []weft.DType{
	weft.Bool, weft.Int8, weft.Uint8, weft.Int16, weft.Uint16, weft.Int32, weft.Uint32, weft.Int64, weft.Uint64,
	weft.Float16, weft.BFloat16, weft.Float32, weft.Float64,
}

// kind orders bool, integers and floats.
func kind(t weft.DType) int {
	return slices.Index([]bool{t == weft.Bool, t.IsInteger(), t.IsFloat()}, true)
}

// safe reports whether NumPy calls the cast safe.
func safe(from, to weft.DType) bool {
	switch {
	case from == to || from == weft.Bool || to == weft.Float64:
		return true
	case kind(from) > kind(to) || from.IsSigned() && to.IsUnsigned():
		return false
	}
	return from.Size() < to.Size()
}

// holding returns the first type, from least on, that holds all the given ones.
func holding(least weft.DType, types ...weft.DType) weft.DType {
	rest := ladder[slices.Index(ladder, least):]
	return rest[slices.IndexFunc(rest, func(to weft.DType) bool {
		return !slices.ContainsFunc(types, func(from weft.DType) bool { return !safe(from, to) })
	})]
}

// promote returns the operands' common type. Go numbers count only if they are
// of a higher kind than every array.
func promote(in ...tensor) weft.DType {
	var strong []weft.DType
	for _, x := range in {
		if !x.weak {
			strong = append(strong, x.typ)
		}
	}
	t := holding(weft.Bool, strong...)
	for _, x := range in {
		if kind(x.typ) > kind(t) {
			t = []weft.DType{1: weft.Int64, 2: weft.Float64}[kind(x.typ)]
		}
	}
	return t
}

// overflows reports whether x is a Go integer that the type t cannot hold.
func overflows(x tensor, t weft.DType) bool {
	return x.weak && t.IsInteger() && order(x.data[0], x.data[0].To(t)) != 0
}

// order compares two integers of any types.
func order(x, y scalar) int {
	negative := func(s scalar) bool { return s.Type.IsSigned() && s.Int() < 0 }
	switch {
	case x.Int() == y.Int() && negative(x) == negative(y):
		return 0
	case negative(x) && !negative(y), negative(x) == negative(y) && uint64(x.Int()) < uint64(y.Int()):
		return -1
	}
	return 1
}

// accumulator returns the type in which values of type t are merged.
func accumulator(t weft.DType) weft.DType {
	if dtype.IsHalf(t) {
		return weft.Float32
	}
	return t
}

// format describes a type that floats are merged in.
type format struct {
	digits      int
	least, most float64 // its smallest and largest normal numbers
}

func formatOf(t weft.DType) format {
	if t == weft.Float64 {
		return format{53, 0x1p-1022, math.MaxFloat64}
	}
	return format{24, 0x1p-126, math.MaxFloat32}
}

// roundoff returns the greatest relative error of one rounding.
func (f format) roundoff() float64 { return math.Ldexp(1, -f.digits) }
