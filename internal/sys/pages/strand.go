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

// Strand keeps the block that has some bytes for as long as the process lives, even
// if it is freed. That is for memory which a library may go on using, and cannot be told not to.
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
