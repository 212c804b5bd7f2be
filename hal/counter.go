package hal

import (
	"sync/atomic"
	"unsafe"
)

// counter is a count that many goroutines change at once. Each changes a part in a
// cache line of its own, or many tiny calls at once would be slower than one at a time.
type counter struct {
	parts [16]struct {
		_ [120]byte
		atomic.Int64
	}
	_ [120]byte
}

// part picks one by where the goroutine's stack is. The address is only hashed.
func (c *counter) part() *atomic.Int64 {
	var local byte
	const golden = 0x9e3779b97f4a7c15
	return &c.parts[uint64(uintptr(unsafe.Pointer(&local))>>12)*golden>>60].Int64
}

func (c *counter) sum() (sum int64) {
	for i := range c.parts {
		sum += c.parts[i].Load()
	}
	return sum
}
