//go:build cgo && !android && (amd64 || arm64)

package dynlib

import "unsafe"

// With cgo on, the system's linker is used, and it cannot take an import from Go's assembly.
// But runtime/cgo, which purego then links in, has a C function that only calls munmap.
//
//go:linkname cgoMunmap x_cgo_munmap
var cgoMunmap byte

var munmap = Func(unsafe.Pointer(&cgoMunmap))
