// Package govalue converts between arrays and the forms that Go programs keep numbers in:
// nested slices, JSON and images. On the arrays' side it deals only in [Data].
//
// It may import ir and sys.
package govalue

import (
	"reflect"
	"unsafe"

	"github.com/x448/float16"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Data is an array in the host's memory.
type Data struct {
	Type  dtype.DType
	Shape layout.Shape
	Bytes []byte // row-major, and aligned for Type
}

// Source is a Go value that can become an array.
type Source struct {
	Type  dtype.DType
	Shape layout.Shape
	Fill  func(dst []byte) error // writes the elements, in row-major order
}

// elementType returns the dtype whose elements are stored as t is. Named types, such as
// time.Duration, count as the types beneath them.
func elementType(t reflect.Type) (dtype.DType, bool) {
	switch size := int(t.Size()); t.Kind() {
	case reflect.Bool:
		return dtype.Bool, true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return dtype.Signed(size), true
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		switch t {
		case reflect.TypeFor[float16.Float16]():
			return dtype.Float16, true
		case reflect.TypeFor[dtype.BF16]():
			return dtype.BFloat16, true
		}
		return dtype.Unsigned(size), true
	case reflect.Float32:
		return dtype.Float32, true
	case reflect.Float64:
		return dtype.Float64, true
	case reflect.Complex64:
		return dtype.Complex64, true
	case reflect.Complex128:
		return dtype.Complex128, true
	}
	return 0, false
}

// Flat returns a slice of numbers or bools as an array with one axis, in the slice's own memory.
func Flat(slice any) (Data, error) {
	if v := reflect.ValueOf(slice); v.Kind() == reflect.Slice {
		if t, ok := elementType(v.Type().Elem()); ok {
			return Data{t, layout.Shape{v.Len()}, memoryOf(v)}, nil
		}
	}
	return Data{}, fault.New(fault.Argument, "%T is not a slice of numbers or bools", slice)
}

// memoryOf returns the bytes of a slice, or of an addressable value. That is sound because
// it is only given values that are made of numbers, and so hold no pointers.
func memoryOf(v reflect.Value) []byte {
	if v.Kind() == reflect.Slice {
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
	}
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}
