// Package hostmem keeps the one budget that all of weft's uses of host memory
// share. Exhausting the host is fatal to a Go program, so weft refuses first.
//
// Sizes come in, and a yes or an out-of-memory error goes out. It may import fault and sysinfo.
package hostmem

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// Budget returns the bytes that weft may hold: four fifths of the memory of the
// container, or else of the machine, divided among the ranks of a job that share
// it. Where that memory is unknown it is taken to be 4 GiB. It is no more than
// four fifths of what the process's own limits left it at first.
func Budget() int64 { return min(whole()/int64(sysinfo.Sharers().Host), own()) }

var own = sync.OnceValue(func() int64 { return sysinfo.ProcessRoom() / 5 * 4 })

var whole = sync.OnceValue(func() int64 {
	limit, known := sysinfo.MemoryLimit()
	if !known {
		limit = 4 << 30
	}
	return min(limit/5*4, math.MaxInt)
})

var reserved atomic.Int64

// Reserve takes size bytes from the budget, first asking the caches for theirs
// if it must. It reports whether they were there.
func Reserve(size int64) bool {
	if take(size) {
		return true
	}
	if size > Budget() {
		return false
	}
	caches.Range(func(_, drop any) bool {
		drop.(func())()
		return true
	})
	return take(size)
}

func take(size int64) bool {
	for {
		now := reserved.Load()
		if size > Budget()-now {
			return false
		}
		if reserved.CompareAndSwap(now, now+size) {
			return true
		}
	}
}

// Return gives reserved bytes back.
func Return(size int64) { reserved.Add(-size) }

// Check reports whether size bytes can be had from the Go heap, where the
// budget cannot follow them.
func Check(size int64) error {
	if size > Budget() {
		return Exceeded(size)
	}
	if !Reserve(size) {
		Collect()
		if !Reserve(size) {
			return Exceeded(size)
		}
	}
	Return(size)
	return nil
}

// Exceeded returns the error for a request that the budget refused.
func Exceeded(size int64) error {
	return fault.New(fault.OutOfMemory, "out of memory: %s requested, with %s of the host's budget of %s in use",
		fault.Bytes(size), fault.Bytes(reserved.Load()), fault.Bytes(Budget()))
}

var caches sync.Map

// AddCache registers drop, which returns idle memory to the budget, and returns
// the function that unregisters it.
func AddCache(drop func()) (remove func()) {
	caches.Store(&drop, drop)
	return func() { caches.Delete(&drop) }
}
