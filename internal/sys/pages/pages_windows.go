package pages

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func reserve(size int, _ bool) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil // the collector does not manage it
}

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func seal(data []byte) error {
	var old uint32
	return windows.VirtualProtect(address(data), uintptr(len(data)), windows.PAGE_EXECUTE_READ, &old)
}

// Free gives back what Alloc or Executable returned.
func Free(data []byte) {
	_ = windows.VirtualFree(address(data), 0, windows.MEM_RELEASE) // fails only for other slices
}
