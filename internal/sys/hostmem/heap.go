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
	mapped int64 // the bytes that the heap had mapped at the last check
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
	growing := heapMapped() > heapWatch.mapped
	defer func() { heapWatch.mapped = heapMapped() }()

	h := measureHeap(size, growing)
	if h.room < h.margin {
		// Asking for more after a collection keeps the next from coming at once.
		Collect()
		if h = measureHeap(size, growing); h.room < h.margin+h.margin/2 {
			heapWatch.safeUntil.Store(0)
			return fault.New(fault.OutOfMemory, "out of memory: the function is too large to compile in what the process has left")
		}
	}
	const longest = 64 << 20 // arrays and other processes take memory too
	heapWatch.safeUntil.Store(readMetric("/gc/heap/allocs:bytes") + uint64(min(h.room-h.margin*3/4, h.unmapped/4, longest)))
	return nil
}

// heap is what would be left, in bytes, after one more object.
type heap struct {
	unmapped int64 // what ulimit still lets the process map
	room     int64 // what the heap could still take
	margin   int64 // how much of the room should be left alone
}

// headroom is the least that a growing heap must leave unmapped. Free pages in the heap cannot
// stand in for it: they may be too scattered, and cannot hold a new thread's 8 MiB stack or the
// collector's own tables. Half is enough if the heap has stopped growing or is mostly free, so
// that smaller work can still be done after large work has been refused.
const headroom = 32 << 20

func measureHeap(size int64, growing bool) heap {
	free, released := int64(readMetric("/memory/classes/heap/free:bytes")), int64(readMetric("/memory/classes/heap/released:bytes"))
	inUse := int64(readMetric("/memory/classes/total:bytes")) - free - released
	h := heap{unmapped: min(sysinfo.ProcessRoom(), 1<<60) - size}
	keep := max(headroom, inUse/16)
	if !growing || free+released > inUse {
		keep /= 2
	}
	if h.room = h.unmapped - keep; h.room >= 0 {
		h.room += free + released
	}
	if total, _, resident := sysinfo.Memory(); total > 0 && resident > 0 {
		h.room = min(h.room, total-resident+free-size)
	}
	h.margin = min(max((h.room+size+inUse)/8, 4<<20), 256<<20)
	return h
}

// heapMapped returns the bytes that the heap has ever mapped. It keeps them all.
func heapMapped() (bytes int64) {
	var samples []metrics.Sample
	for _, class := range []string{"objects", "unused", "stacks", "free", "released"} {
		samples = append(samples, metrics.Sample{Name: "/memory/classes/heap/" + class + ":bytes"})
	}
	metrics.Read(samples)
	for _, s := range samples {
		bytes += int64(s.Value.Uint64())
	}
	return bytes
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
