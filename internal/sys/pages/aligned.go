package pages

import "unsafe"

// Aligned returns size bytes of the Go heap that start at a cache line, for
// requests that are too small to be worth a mapping.
func Aligned(size int) []byte {
	const line = 64
	data := make([]byte, size+line-1)
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) & (line - 1))
	return data[skip : skip+size : skip+size]
}

// Overlap reports whether two slices share any memory.
func Overlap(a, b []byte) bool {
	startA, startB := uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return len(a) > 0 && len(b) > 0 && startA < startB+uintptr(len(b)) && startB < startA+uintptr(len(a))
}
