//go:build unix

package pages

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func reserve(size int, huge bool) ([]byte, error) {
	slack := 0
	if huge {
		slack = HugePage
	}
	length := uintptr(size+unix.Getpagesize()-1) &^ uintptr(unix.Getpagesize()-1)
	start, err := unix.MmapPtr(-1, 0, nil, length+uintptr(slack), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	if slack == 0 {
		return unsafe.Slice((*byte)(start), size), nil
	}
	// Keep the part that starts at a huge page.
	head := -uintptr(start) & (HugePage - 1)
	data := unsafe.Slice((*byte)(unsafe.Add(start, head)), size)
	if head > 0 {
		_ = unix.MunmapPtr(start, head) // at worst, address space is wasted
	}
	_ = unix.MunmapPtr(unsafe.Add(start, head+length), HugePage-head)
	adviseHuge(data)
	return data, nil
}

func seal(data []byte) error { return unix.Mprotect(data, unix.PROT_READ|unix.PROT_EXEC) }

// Free gives back what Alloc or Executable returned.
func Free(data []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(data)), uintptr(len(data))) // fails only for other slices
}
