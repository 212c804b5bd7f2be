package lang

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/format"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// value is an *array or a kernel's raw parameter, or is static: nil for None, a number
// (bool, *big.Int, float64 or complex128), a string, a weft.DType, a *sequence, a *record, or a
// weft.Index for a slice or an ellipsis. No value is ever changed.
type value = any

// sequence is a tuple or a list. A list is an array wherever it could be either.
type sequence struct {
	items  []value
	isList bool
	names  []string // of the items, if they are also attributes
	depth  int      // how many levels of sequences lie within it
}

func integer(n int) *big.Int { return big.NewInt(int64(n)) }

func tupleOf(numbers []int) *sequence {
	tuple := new(sequence)
	for _, n := range numbers {
		tuple.items = append(tuple.items, integer(n))
	}
	return tuple
}

func numberOf(s dtype.Scalar) value {
	switch {
	case s.Type == weft.Bool:
		return s.Bits != 0
	case s.Type.IsFloat():
		return s.Float()
	case s.Type.IsComplex():
		return s.Complex()
	case s.Type.IsUnsigned():
		return new(big.Int).SetUint64(s.Bits)
	}
	return big.NewInt(s.Int())
}

// whole returns v as an integer if it is one, or is a bool.
func whole(v value) (*big.Int, bool) {
	switch v {
	case true:
		return integer(1), true
	case false:
		return integer(0), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

func isBool(v value) bool { return v == true || v == false }

func isNumber(v value) bool {
	switch v.(type) {
	case bool, *big.Int, float64, complex128:
		return true
	}
	return false
}

// isFloat reports whether v is a float, or an array of them.
func isFloat(v value) bool {
	if x, ok := v.(*array); ok {
		return x.DType().IsFloat()
	}
	_, ok := v.(float64)
	return ok
}

// isComplex reports whether v is a complex number, or an array of them.
func isComplex(v value) bool {
	if x, ok := v.(*array); ok {
		return x.DType().IsComplex()
	}
	_, ok := v.(complex128)
	return ok
}

func isInexact(v value) bool { return isFloat(v) || isComplex(v) }

func isArray(v value) bool {
	_, ok := v.(*array)
	return ok
}

func isDType(v value) bool {
	_, ok := v.(weft.DType)
	return ok
}

func isTuple(v value) bool {
	s, ok := v.(*sequence)
	return ok && !s.isList
}

// isArrayLike reports whether v is an array or a list.
func isArrayLike(v value) bool {
	if s, ok := v.(*sequence); ok {
		return s.isList
	}
	return isArray(v)
}

// isFoldable reports whether v is None, a number or a tuple of numbers.
func isFoldable(v value) bool {
	if isTuple(v) {
		return !slices.ContainsFunc(v.(*sequence).items, func(item value) bool { return !isNumber(item) })
	}
	return v == nil || isNumber(v)
}

// describe names v in a message.
func describe(v value) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		return string(format.AppendScalar(nil, dtype.Truth(v)))
	case float64:
		return string(format.AppendScalar(nil, dtype.Float(v)))
	case complex128:
		return string(format.AppendScalar(nil, dtype.Complex(v)))
	case *big.Int:
		return new(big.Float).SetInt(v).Text('g', 20)
	case string:
		return "the string " + quote(v)
	case weft.DType:
		return "the dtype " + v.String()
	case *array:
		return fmt.Sprintf("an array of %v with shape %v", v.DType(), layout.Shape(v.Shape()))
	case raw:
		return "a raw parameter, which needs an index such as [i]"
	case *record:
		return "the limits of " + v.of.String()
	case *sequence:
		if v.isList {
			return "a list"
		}
		return "a tuple"
	}
	return "a slice"
}

// mapped returns f of each item.
func mapped[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
