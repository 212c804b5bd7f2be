package pages

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHuge asks for transparent huge pages, which make first touches ten times cheaper.
// If the system refuses, the memory is only slower.
func adviseHuge(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }

// Prefault gives pages to new memory that is about to be written once, in full. One request for them all is quicker than a fault for each.
// A block of moderate size gets ordinary pages, since the huge ones could cost far more than they save: see hugeSize.
func Prefault(data []byte) {
	const least, mostOrdinary = 32 << 10, 64 << 20
	if len(data) < least || len(data) > mostOrdinary {
		return
	}
	page := unix.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data)))) & (page - 1)
	whole := data[min(skip, len(data)):]
	whole = whole[:len(whole)&^(page-1)]
	if len(data) >= hugeSize {
		_ = unix.Madvise(whole, unix.MADV_NOHUGEPAGE)
	}
	_ = unix.Madvise(whole, unix.MADV_POPULATE_WRITE) // Linux before 5.14 refuses, and then faults as usual
}
