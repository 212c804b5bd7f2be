package host

import (
	"unsafe"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Array is a dense array in the host's memory.
type Array struct {
	Type  dtype.DType
	Shape layout.Shape
	Data  []byte
}

// Elements returns the array's memory as elements of its type.
func Elements[T bool | float32 | float64](a Array) []T {
	// This is sound because drivers align each array to its elements, and the slice ends within Data.
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.Data))), uintptr(len(a.Data))/unsafe.Sizeof(element))
}
