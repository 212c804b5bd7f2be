package weft

import (
	"unsafe"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/ir/dtype"
)

// DType is the type of an array's elements. It has the methods String, Size (in
// bytes), IsFloat, IsInteger, IsSigned and IsUnsigned. The zero value is no type.
type DType = dtype.DType

// The element types.
const (
	Bool     DType = dtype.Bool
	Int8     DType = dtype.Int8
	Int16    DType = dtype.Int16
	Int32    DType = dtype.Int32
	Int64    DType = dtype.Int64
	Uint8    DType = dtype.Uint8
	Uint16   DType = dtype.Uint16
	Uint32   DType = dtype.Uint32
	Uint64   DType = dtype.Uint64
	Float16  DType = dtype.Float16
	BFloat16 DType = dtype.BFloat16
	Float32  DType = dtype.Float32
	Float64  DType = dtype.Float64
)

// ParseDType returns the type with a name such as "float32", "f32", "fp16",
// "bf16", "double", "<i4" or "torch.int64", in any letter case. Where libraries
// differ it follows NumPy, so "float" is [Float64], and "flex32" is [Float32].
// Complex and quantised types are [ErrUnsupported], and "i8" and "u8", which may
// count bits or bytes, are refused.
func ParseDType(name string) (DType, error) { return dtype.Parse(name) }

// F16 is the Go type of a [Float16] element. Its Float32 method gives its value.
// It holds bits, so F16(1) is not 1: make one with [float16.Fromfloat32], or a whole
// array with [Array.AsType].
type F16 = float16.Float16

// BF16 is the Go type of a [BFloat16] element. Its Float32 method gives its value.
// It holds the upper 16 bits of a float32, so BF16(1) is not 1.
type BF16 = dtype.BF16

// Element is the Go type of an array's elements. An int is an [Int64], or an
// [Int32] where it has 32 bits.
type Element interface {
	bool | int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | F16 | BF16 | float32 | float64
}

// DTypeOf returns the type of an array whose elements are T.
func DTypeOf[T Element]() DType {
	var zero T
	switch size := int(unsafe.Sizeof(zero)); any(zero).(type) {
	case bool:
		return Bool
	case F16:
		return Float16
	case BF16:
		return BFloat16
	case float32:
		return Float32
	case float64:
		return Float64
	case uint8, uint16, uint32, uint64:
		return dtype.Unsigned(size)
	default:
		return dtype.Signed(size)
	}
}

// bytesOf returns the memory of s, which is sound because no Element holds a pointer.
func bytesOf[T Element](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}
