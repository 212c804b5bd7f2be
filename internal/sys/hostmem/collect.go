package hostmem

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// cleanupPatience bounds the wait for cleanups, which share their queue with
// the user's own and so may be held up.
const cleanupPatience = 50 * time.Millisecond

var (
	collecting sync.Mutex                    // held during a collection
	next       atomic.Pointer[chan struct{}] // of the collection that is wanted and has not begun
)

// Collect runs the garbage collector and waits for the cleanups that it starts,
// which are what return the storage of unreachable arrays.
func Collect() { <-Collection() }

// Collection starts what [Collect] does, and returns a channel that is closed when that ends.
//
// All callers that are waiting for a collection to begin share it. One that has begun will
// not do for a new caller, since it may miss what that caller has just dropped.
func Collection() <-chan struct{} {
	for {
		if done := next.Load(); done != nil {
			return *done
		}
		if done := make(chan struct{}); next.CompareAndSwap(nil, &done) {
			go collect(done)
			return done
		}
	}
}

func collect(done chan struct{}) {
	defer close(done)
	runtime.Gosched() // so that goroutines that are about to ask can join
	collecting.Lock()
	defer collecting.Unlock()
	next.Store(nil)

	runtime.GC()
	samples := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	metrics.Read(samples)
	queued := samples[0].Value.Uint64()
	for start := time.Now(); samples[1].Value.Uint64() < queued && time.Since(start) < cleanupPatience; {
		time.Sleep(20 * time.Microsecond)
		metrics.Read(samples[1:])
	}
}
