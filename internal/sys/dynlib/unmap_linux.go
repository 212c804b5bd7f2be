//go:build !android && (amd64 || arm64)

package dynlib

import "unsafe"

// Unmap unmaps pages as a C program does: by the C library's munmap, called through the
// executable's table of imports. Go's own munmap is a bare system call.
//
// Libraries that watch for unmapping patch either munmap's code or the tables of its callers.
// An address from dlsym would get round the second kind.
func Unmap(data []byte) {
	munmap.Call(uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data))) // fails only for what was not mapped
}
