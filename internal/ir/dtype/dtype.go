// Package dtype describes the types of arrays' elements, and single values of those types.
//
// [Parse] turns a name such as "float32" into a [DType]. [Promote] takes the types of two
// operands and gives the type of the result, by NumPy 2's rules. A [Scalar] is one value
// with its type, and [Scalar.To] defines the casts that every device must match.
//
// Of weft's packages it may import only those in internal/sys.
package dtype

import (
	"github.com/weft/weft/internal/sys/fault"
)

// DType is the type of an array's elements. The zero value is invalid.
type DType uint8

// The element types.
const (
	Invalid DType = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	Complex64
	Complex128
)

var table = [...]struct {
	name string
	size int
}{
	Invalid: {"invalid", 0}, Bool: {"bool", 1},
	Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Uint8: {"uint8", 1}, Uint16: {"uint16", 2}, Uint32: {"uint32", 4}, Uint64: {"uint64", 8},
	Float16: {"float16", 2}, BFloat16: {"bfloat16", 2}, Float32: {"float32", 4}, Float64: {"float64", 8},
	Complex64: {"complex64", 8}, Complex128: {"complex128", 16},
}

// Count is the length of an array that is indexed by type.
const Count = len(table)

// All returns every valid type.
func All() []DType { return append(Reals(), Complex64, Complex128) }

// Reals returns every type but the complex ones. These are the types that kernels compute in.
func Reals() []DType {
	reals := make([]DType, 0, Float64)
	for t := Bool; t <= Float64; t++ {
		reals = append(reals, t)
	}
	return reals
}

// Valid reports whether t is one of the element types.
func Valid(t DType) bool { return Bool <= t && t <= Complex128 }

// Check returns an error unless t is valid.
func Check(t DType) error {
	if !Valid(t) {
		return fault.New(fault.DType, "%d is not a dtype", uint8(t))
	}
	return nil
}

// String returns NumPy's name for t.
func (t DType) String() string {
	if !Valid(t) {
		t = Invalid
	}
	return table[t].name
}

// Size returns the bytes that one element takes, or 0 for an invalid type.
func (t DType) Size() int {
	if !Valid(t) {
		return 0
	}
	return table[t].size
}

// IsFloat reports whether t is a real floating-point type.
func (t DType) IsFloat() bool { return Float16 <= t && t <= Float64 }

// IsComplex reports whether t is a complex type.
func (t DType) IsComplex() bool { return t == Complex64 || t == Complex128 }

// IsInexact reports whether t is a floating-point type, real or complex. Only those have gradients.
func IsInexact(t DType) bool { return t.IsFloat() || t.IsComplex() }

// RealOf returns the type of each part of a complex type, and any other type as it is.
func RealOf(t DType) DType {
	if t.IsComplex() {
		return t - Complex64 + Float32
	}
	return t
}

// ComplexOf returns the narrowest complex type that t promotes to.
func ComplexOf(t DType) DType {
	if Promote(RealOf(t), Float32) == Float32 {
		return Complex64
	}
	return Complex128
}

// IsInteger reports whether t is a signed or unsigned integer type.
func (t DType) IsInteger() bool { return Int8 <= t && t <= Uint64 }

// IsSigned reports whether t is a signed integer type.
func (t DType) IsSigned() bool { return Int8 <= t && t <= Int64 }

// IsUnsigned reports whether t is an unsigned integer type.
func (t DType) IsUnsigned() bool { return Uint8 <= t && t <= Uint64 }

// IsHalf reports whether t is one of the two 16-bit floating-point types.
func IsHalf(t DType) bool { return t == Float16 || t == BFloat16 }

// Signed returns the signed integer type of the given size in bytes.
func Signed(size int) DType { return [...]DType{1: Int8, 2: Int16, 4: Int32, 8: Int64}[size] }

// Unsigned returns the unsigned integer type of the given size in bytes.
func Unsigned(size int) DType { return Signed(size) - Int8 + Uint8 }
