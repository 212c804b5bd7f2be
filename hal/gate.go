package hal

import (
	"sync/atomic"
	"unsafe"
)

// gate counts the operations that are using a device's memory, so that closing
// can wait for them and turn later ones away.
type gate struct {
	closed atomic.Bool
	left   chan struct{} // has room for one piece of news

	// Only the sum means anything. Goroutines count in different cache
	// lines, or many tiny calls at once would be slower than one at a time.
	counts [16]struct {
		_ [120]byte
		atomic.Int64
	}
	_ [120]byte
}

// count picks one by where the goroutine's stack is. The address is only hashed.
func (g *gate) count() *atomic.Int64 {
	var local byte
	const golden = 0x9e3779b97f4a7c15
	return &g.counts[uint64(uintptr(unsafe.Pointer(&local))>>12)*golden>>60].Int64
}

func (g *gate) enter() bool {
	count := g.count()
	if count.Add(1); g.closed.Load() {
		g.uncount(count)
		return false
	}
	return true
}

func (g *gate) leave() { g.uncount(g.count()) }

func (g *gate) uncount(count *atomic.Int64) {
	if count.Add(-1); g.closed.Load() {
		select {
		case g.left <- struct{}{}:
		default:
		}
	}
}

func (g *gate) isShut() bool { return g.closed.Load() }

// shut must be called only once. After it, a count rises only briefly, for a caller that
// is being turned away. So the sum is never less than the operations that remain.
func (g *gate) shut() {
	for g.closed.Store(true); ; <-g.left {
		var sum int64
		for i := range g.counts {
			sum += g.counts[i].Load()
		}
		if sum == 0 {
			return
		}
	}
}
