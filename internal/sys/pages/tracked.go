package pages

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"
)

// tracked lists the mapped blocks that a C library may use in place.
var tracked struct {
	sync.Mutex
	unmap  func(block []byte) // nil unless tracking is on
	blocks []trackedBlock     // in the order of their addresses
}

type trackedBlock struct {
	start, end uintptr
	stranded   bool
}

// Track keeps a list of the blocks that [AllocBlock] maps from now on, and has [FreeBlock]
// give those back by calling unmap. That is for a C library which must hear when memory
// that it has seen goes away. Once stop returns, the list is empty and unmap is not running.
func Track(unmap func(block []byte)) (stop func()) {
	set := func(unmap func([]byte)) {
		tracked.Lock()
		defer tracked.Unlock()
		tracked.unmap, tracked.blocks = unmap, nil
	}
	set(unmap)
	return func() { set(nil) }
}

// IsTracked reports whether part lies within a block that [Track] has listed.
func IsTracked(part []byte) bool {
	tracked.Lock()
	defer tracked.Unlock()
	_, found := findTracked(part)
	return found
}

// Strand leaks, on purpose, the tracked block that contains part, if there is one: FreeBlock
// will not unmap it. That is for memory which the C library may go on using, such as the
// buffer of a failed MPI transfer.
func Strand(part []byte) {
	tracked.Lock()
	defer tracked.Unlock()
	if i, found := findTracked(part); found {
		tracked.blocks[i].stranded = true
	}
}

// findTracked returns the index of the block that contains part, or else where it would go.
func findTracked(part []byte) (i int, found bool) {
	want := extent(part)
	i, _ = slices.BinarySearchFunc(tracked.blocks, want.start, func(b trackedBlock, start uintptr) int { return cmp.Compare(b.end-1, start) })
	return i, i < len(tracked.blocks) && tracked.blocks[i].start <= want.start && want.end <= tracked.blocks[i].end
}

func extent(data []byte) trackedBlock {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(data))) // only to compare
	return trackedBlock{start: start, end: start + uintptr(len(data))}
}

// addTracked lists a new block, if tracking is on.
func addTracked(block []byte) {
	tracked.Lock()
	defer tracked.Unlock()
	if tracked.unmap != nil {
		i, _ := findTracked(block)
		tracked.blocks = slices.Insert(tracked.blocks, i, extent(block))
	}
}

// freeTracked disposes of a block if it is tracked, and reports whether it was.
func freeTracked(block []byte) bool {
	tracked.Lock()
	defer tracked.Unlock()
	i, found := findTracked(block)
	if found && !tracked.blocks[i].stranded {
		tracked.blocks = slices.Delete(tracked.blocks, i, i+1)
		tracked.unmap(block)
	}
	return found
}
