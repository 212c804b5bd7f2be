package tree

import (
	"reflect"
	"unsafe"

	"github.com/weft/weft"
)

// This file has the package's only uses of unsafe. Each takes an addressable value, and
// reaches its own memory as its own type, or as one that has the same representation.

// fieldOf returns a field of a struct, which can be read and set even if it is unexported.
// A walk sets fields only in copies that it has made itself.
func fieldOf(v reflect.Value, f *field) reflect.Value {
	if v = v.Field(f.index); f.exported {
		return v
	}
	return reflect.NewAt(f.typ, unsafe.Pointer(v.UnsafeAddr())).Elem()
}

// leafAt returns the variable that a leaf is in.
func leafAt(v reflect.Value) **weft.Array { return (**weft.Array)(unsafe.Pointer(v.UnsafeAddr())) }

// bytesOf returns the bits of a number. They tell 0 from -0, and a NaN equals itself.
func bytesOf(v reflect.Value, size uintptr) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(v.UnsafeAddr())), size)
}

// address keeps what it points to alive, so that nothing else can get the same address.
type address = unsafe.Pointer

// addressIn returns the address that a pointer, a slice, a map, a chan or a func starts with. That of
// a func is its closure's, so unlike reflect's it tells two closures of the same code apart.
func addressIn(v reflect.Value) address { return *(*address)(unsafe.Pointer(v.UnsafeAddr())) }
