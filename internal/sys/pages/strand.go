package pages

import (
	"slices"
	"sync"
	"unsafe"
)

var stranded struct {
	sync.Mutex
	parts [][]byte
}

// Strand leaks, on purpose, the block that contains part: FreeBlock will never unmap it.
// That is for memory which a C library may go on using, such as the buffer of a failed MPI
// transfer.
func Strand(part []byte) {
	stranded.Lock()
	defer stranded.Unlock()
	stranded.parts = append(stranded.parts, part)
}

func isStranded(block []byte) bool {
	stranded.Lock()
	defer stranded.Unlock()
	address := func(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) } // only to compare
	return slices.ContainsFunc(stranded.parts, func(part []byte) bool { return address(part)-address(block) < uintptr(len(block)) })
}
