//go:build !cgo && !android && (amd64 || arm64)

package dynlib

//go:cgo_import_dynamic weft_munmap munmap "libc.so.6"

// munmap is set in assembly, to a stub that jumps to the function imported above.
var munmap Func
