// Package live keeps a list of objects without keeping them alive.
//
// A weak pointer costs about as much as a whole op on a tiny array. So a new
// object waits in a short list of ordinary pointers, and gets a weak one only if
// it is still in use when that list fills or the collector next runs.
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
	mu      sync.Mutex
	ended   func(*T) bool
	nursery []*T
	watched bool // the next collection will empty the nursery
	older   []weak.Pointer[T]
	sweepAt int
	_       [64]byte
}

// New returns a set that forgets the objects that have ended.
func New[T any](ended func(*T) bool) *Set[T] {
	s := new(Set[T])
	for i := range s.shards {
		s.shards[i].ended = ended
	}
	return s
}

// Add lists p. Unless it is precious, it may outlive one more collection than it would have.
func (s *Set[T]) Add(p *T, precious bool) {
	// A processor allocates from spans of its own, so it keeps to one shard for a
	// while. The address is only hashed.
	sh := &s.shards[uintptr(unsafe.Pointer(p))>>13%shards]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if precious {
		sh.weaken(p)
		return
	}
	if len(sh.nursery) == nurserySize {
		sh.promote()
	}
	sh.nursery = append(sh.nursery, p)
	if !sh.watched {
		sh.watched = true
		runtime.AddCleanup(new(*T), (*shard[T]).collected, sh)
	}
}

func (sh *shard[T]) collected() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.promote()
	sh.watched = false
}

func (sh *shard[T]) promote() {
	for _, p := range sh.nursery {
		if !sh.ended(p) {
			sh.weaken(p)
		}
	}
	clear(sh.nursery)
	sh.nursery = sh.nursery[:0]
}

func (sh *shard[T]) weaken(p *T) {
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
