package sorting

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/sys/pages"
)

// arena is memory that is handed out from its start.
type arena []byte

// padded rounds a size up to whole cache lines.
func padded(size int) int { return (size + 63) &^ 63 }

// take returns the next n items, or nil for none. That is sound because T has no
// pointers, and buffers are aligned for their elements.
func take[T word | int64 | histogram](a *arena, n int) []T {
	if n == 0 {
		return nil
	}
	size := n * int(unsafe.Sizeof(*new(T)))
	data := (*a)[:size]
	*a = (*a)[min(padded(size), len(*a)):]
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), n)
}

// asCells views keys of at least two bytes as that many cells.
func asCells[W word](keys []W) []uint16 {
	return unsafe.Slice((*uint16)(unsafe.Pointer(&keys[0])), len(keys))
}

// asBytes views elements as their bytes.
func asBytes[W word](elements []W) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&elements[0])), len(elements)*width[W]()/8)
}

func takeList[W word](a *arena, size listSize) list[W] {
	return list[W]{take[W](a, size.keys), take[int64](a, size.positions)}
}

// scratch is one goroutine's memory, of about a megabyte at most.
type scratch struct {
	counts digitCounts
	memory arena
	minima arena // a sieve's, which works while memory holds lists
	frame  vec.Frame
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// reserve returns at least size bytes, which last until the next call.
func (s *scratch) reserve(size int) arena {
	if len(s.memory) < size {
		s.memory = pages.Aligned(size)
	}
	return s.memory
}

// lists reserves two lists of n keys.
func lists[W word](s *scratch, n int, withPositions bool) (front, back list[W]) {
	size := listSize{keys: n}
	if withPositions {
		size.positions = n
	}
	a := s.reserve(2 * (padded(n*width[W]()/8) + padded(size.positions*8)))
	return takeList[W](&a, size), takeList[W](&a, size)
}
