package hostmem

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// cleanupPatience bounds the wait for cleanups, which share their queue with
// the user's own and so may be held up.
const cleanupPatience = 50 * time.Millisecond

// Collect runs the garbage collector and waits for the cleanups that it starts,
// which are what return the storage of unreachable arrays.
func Collect() {
	runtime.GC()
	samples := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(samples)
	queued := samples[0].Value.Uint64()
	for start := time.Now(); samples[1].Value.Uint64() < queued && time.Since(start) < cleanupPatience; {
		time.Sleep(20 * time.Microsecond)
		metrics.Read(samples[1:])
	}
}
