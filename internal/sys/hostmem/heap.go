package hostmem

import (
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/sysinfo"
)

var heapWatch struct {
	sync.Mutex
	// safeUntil is the count of bytes ever allocated up to which there is known to be room.
	safeUntil atomic.Uint64
}

// CheckHeap returns an error if the Go heap is close to what the process may have,
// or lacks room for one more object of some size. Work that builds many small objects
// calls it now and then. It asks the system only after much has been allocated.
func CheckHeap(size int64) error {
	if readMetric("/gc/heap/allocs:bytes")+uint64(size) < heapWatch.safeUntil.Load() {
		return nil
	}
	heapWatch.Lock()
	defer heapWatch.Unlock()
	room, margin := heapRoom(size)
	if room < margin {
		// Asking for more after a collection keeps the next from coming at once.
		Collect()
		if room, margin = heapRoom(size); room < margin+margin/2 {
			return fault.New(fault.OutOfMemory, "out of memory: the function is too large to compile in what the process has left")
		}
	}
	const longest = 64 << 20 // arrays and other processes take memory too
	heapWatch.safeUntil.Store(readMetric("/gc/heap/allocs:bytes") + uint64(min(room-margin*3/4, longest)))
	return nil
}

// heapRoom returns the bytes that the heap could still take after an object of some
// size, and how many of those should be left alone.
func heapRoom(size int64) (room, margin int64) {
	free, released := int64(readMetric("/memory/classes/heap/free:bytes")), int64(readMetric("/memory/classes/heap/released:bytes"))
	inUse := int64(readMetric("/memory/classes/total:bytes")) - free - released
	// What the heap has mapped stays mapped, but it may be in pieces too small for the object.
	unmapped := min(sysinfo.ProcessRoom(), 1<<60)
	if room = unmapped + free + released; size > unmapped {
		room = size
	}
	if total, _, resident := sysinfo.Memory(); total > 0 && resident > 0 {
		room = min(room, total-resident+free)
	}
	return room - size, min(max((room+inUse)/8, 4<<20), 256<<20)
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
