// Package live keeps a list of objects without keeping them alive. Objects come in through
// [Set.Add], and [Set.All] gives those that are still in use. Weft lists live arrays with
// it.
//
// A weak pointer costs about as much as a whole op on a tiny array. So a new object first
// goes into a nursery, a short list of ordinary pointers. It gets a weak pointer only if it
// is still in use when the nursery fills or the garbage collector next runs.
//
// It imports no other package of weft.
package live

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"
)

const (
	shards      = 16
	nurserySize = 64
)

// Set is safe for concurrent use.
type Set[T any] struct {
	shards [shards]shard[T]
}

type shard[T any] struct {
	mu         sync.Mutex
	ended      func(*T) bool
	nursery    []*T
	hasCleanup bool // afterGC is registered to run after the next collection
	older      []weak.Pointer[T]
	sweepAt    int      // the length of older at which its dead entries are next dropped
	_          [64]byte // keeps shards in separate cache lines
}

// New returns an empty set. It drops an object once ended reports true for it, even if the
// object is still reachable.
func New[T any](ended func(*T) bool) *Set[T] {
	s := new(Set[T])
	for i := range s.shards {
		s.shards[i].ended = ended
	}
	return s
}

// Add lists p. The nursery may keep an object alive for one more collection, so a large
// one, whose memory matters, gets its weak pointer at once.
func (s *Set[T]) Add(p *T, large bool) {
	// The shard comes from the object's address. Each of Go's processors allocates from spans
	// of its own, so it stays with one shard for a while and seldom contends for the lock.
	sh := &s.shards[uintptr(unsafe.Pointer(p))>>13%shards]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if large {
		sh.addWeak(p)
		return
	}
	if len(sh.nursery) == nurserySize {
		sh.promote()
	}
	sh.nursery = append(sh.nursery, p)
	if !sh.hasCleanup {
		sh.hasCleanup = true
		// This object is garbage at once, so its cleanup runs after the next collection.
		runtime.AddCleanup(new(*T), (*shard[T]).afterGC, sh)
	}
}

func (sh *shard[T]) afterGC() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.promote()
	sh.hasCleanup = false
}

// promote empties the nursery, and gives a weak pointer to each object that has not ended.
func (sh *shard[T]) promote() {
	for _, p := range sh.nursery {
		if !sh.ended(p) {
			sh.addWeak(p)
		}
	}
	clear(sh.nursery)
	sh.nursery = sh.nursery[:0]
}

func (sh *shard[T]) addWeak(p *T) {
	if len(sh.older) >= sh.sweepAt {
		sh.sweep(func(*T) {})
	}
	sh.older = append(sh.older, weak.Make(p))
}

// sweep visits the older objects that remain, and forgets the others.
func (sh *shard[T]) sweep(visit func(*T)) {
	sh.older = slices.DeleteFunc(sh.older, func(w weak.Pointer[T]) bool {
		p := w.Value()
		if p == nil || sh.ended(p) {
			return true
		}
		visit(p)
		return false
	})
	if sh.sweepAt = 2*len(sh.older) + nurserySize; cap(sh.older) > 4*sh.sweepAt {
		sh.older = slices.Clone(sh.older)
	}
}

// All runs the collector, and returns the objects that are reachable and have not ended.
func (s *Set[T]) All() (all []*T) {
	s.each((*shard[T]).promote)
	runtime.GC()
	s.each(func(sh *shard[T]) { sh.sweep(func(p *T) { all = append(all, p) }) })
	return all
}

func (s *Set[T]) each(f func(*shard[T])) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		f(sh)
		sh.mu.Unlock()
	}
}
