package weft

import (
	"math"
	"unsafe"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// DType is the type of an array's elements. It has the methods String, Size (in
// bytes), IsFloat, IsComplex, IsInteger, IsSigned and IsUnsigned. The zero value is no type.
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

	Complex64  DType = dtype.Complex64
	Complex128 DType = dtype.Complex128
)

// ParseDType returns the type with a name such as "float32", "f32", "fp16",
// "bf16", "double", "<i4" or "torch.int64", in any letter case. Where libraries
// differ it follows NumPy, so "float" is [Float64], and "flex32" is [Float32].
// Quantised types are [ErrUnsupported], and "i8" and "u8", which may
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
	bool | int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | F16 | BF16 | float32 | float64 |
		complex64 | complex128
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
	case complex64:
		return Complex64
	case complex128:
		return Complex128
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

// elementsOf undoes bytesOf, for memory that is aligned for T.
func elementsOf[T Element](data []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}

// ResultType returns the type that NumPy 2 promotes some operands to. Each is an
// array, a [DType] or a weak Go number. [BFloat16] promotes as [Float16] does, and
// the two together give [Float32].
func ResultType(operands ...Operand) (DType, error) {
	typed := make([]ops.Operand, len(operands))
	for i, o := range operands {
		var err error
		switch o := o.(type) {
		case *Array:
			typed[i].Type, err = o.DType(), o.flaw()
		case DType:
			typed[i].Type, err = o, dtype.Check(o)
		default:
			typed[i].Weak = true
			typed[i].Scalar, err = number(o)
		}
		if err != nil {
			return 0, blame("result_type", err)
		}
	}
	if len(operands) == 0 {
		return 0, blame("result_type", fault.New(fault.Argument, "there are no operands"))
	}
	return ops.ResultType(typed), nil
}

// CanCast reports whether promotion ever turns one type into another, which is
// what NumPy calls a safe cast.
func CanCast(from, to DType) bool {
	return dtype.Valid(from) && dtype.Valid(to) && dtype.Promote(from, to) == to
}

// FloatInfo gives the limits of a floating-point type.
type FloatInfo struct {
	Bits              int
	Epsilon           float64 // from 1 to the next value
	Min, Max          float64 // the finite extremes
	SmallestNormal    float64
	SmallestSubnormal float64
}

// FloatInfoOf returns the limits of t, as numpy.finfo does. Those of a complex type are of its parts.
func FloatInfoOf(t DType) (FloatInfo, error) {
	if t = dtype.RealOf(t); !t.IsFloat() {
		return FloatInfo{}, blame("finfo", fault.New(fault.DType, "%v is not a floating-point type", t))
	}
	value := func(bits uint64) float64 { return dtype.Scalar{Type: t, Bits: bits}.Float() }
	epsilon, greatest := value(dtype.Float(1).To(t).Bits+1)-1, value(dtype.Highest(t).Bits-1)
	return FloatInfo{
		Bits: 8 * t.Size(), Epsilon: epsilon, Min: -greatest, Max: greatest,
		SmallestNormal: value(uint64(math.Round(1 / epsilon))), SmallestSubnormal: value(1),
	}, nil
}

// IntInfo gives the limits of an integer type.
type IntInfo struct {
	Bits int
	Min  int64
	Max  uint64
}

// IntInfoOf returns the limits of t, as numpy.iinfo does.
func IntInfoOf(t DType) (IntInfo, error) {
	if !t.IsInteger() {
		return IntInfo{}, blame("iinfo", fault.New(fault.DType, "%v is not an integer type", t))
	}
	return IntInfo{Bits: 8 * t.Size(), Min: dtype.Lowest(t).Int(), Max: dtype.Highest(t).Bits}, nil
}
