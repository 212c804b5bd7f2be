// Package cache provides the bounded, concurrent cache that holds traces, plans
// and machine code.
//
// It is not a library's LRU because hits are on the path of every call: they
// take keys as bytes without allocating, and write no shared memory but a lock's.
// It imports nothing of weft's.
package cache

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Cache keeps up to a fixed number of values, and when it is full drops one
// that has not been used lately.
type Cache[V any] struct {
	capacity  int
	weigh     func(V) int // or nil
	evictions *atomic.Int64
	newest    atomic.Pointer[entry[V]] // often the only entry, which Get then finds without locking

	mu      sync.RWMutex
	entries map[string]*entry[V]
	ring    []*entry[V] // the clock algorithm evicts the first unused entry from hand on
	hand    int
	weight  int                      // of all the entries
	making  map[string]chan struct{} // the keys being built; each channel is closed when its build ends
}

type entry[V any] struct {
	key    string
	value  V
	weight int
	used   atomic.Bool
}

// New returns a cache of at most capacity values.
func New[V any](capacity int) *Cache[V] { return &Cache[V]{capacity: capacity} }

// CountEvictions makes a new cache add 1 to count, unless that is nil, for each value that it drops to make room. It returns c.
func (c *Cache[V]) CountEvictions(count *atomic.Int64) *Cache[V] {
	c.evictions = count
	return c
}

// WeighBy makes a new cache count each value as some number of them, which is at least 1. It always keeps the newest. It returns c.
func (c *Cache[V]) WeighBy(weigh func(V) int) *Cache[V] {
	c.weigh = weigh
	return c
}

// Get returns the value for key, if there is one.
func (c *Cache[V]) Get(key []byte) (value V, ok bool) {
	e := c.newest.Load()
	if e == nil || e.key != string(key) {
		c.mu.RLock()
		e = c.entries[string(key)]
		c.mu.RUnlock()
	}
	if e == nil {
		return value, false
	}
	if !e.used.Load() {
		e.used.Store(true)
	}
	return e.value, true
}

// Load returns the value for key, calling build if there is none. Concurrent
// callers share one call that succeeds; failures are not kept.
func (c *Cache[V]) Load(ctx context.Context, key string, build func() (V, error)) (V, error) {
	for {
		value, pending, err := c.TryLoad(key, build)
		if pending == nil {
			return value, err
		}
		select {
		case <-pending:
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

// TryLoad is Load without the wait. If another call is building the value, TryLoad returns
// only a channel that is closed when that call ends.
func (c *Cache[V]) TryLoad(key string, build func() (V, error)) (value V, pending <-chan struct{}, err error) {
	c.mu.Lock()
	e, pending := c.entries[key], c.making[key]
	if e == nil && pending == nil {
		value, err = c.build(key, build)
		return value, nil, err
	}
	c.mu.Unlock()
	if e == nil {
		return value, pending, nil
	}
	e.used.Store(true)
	return e.value, nil, nil
}

// build is entered with the lock held, and releases it.
func (c *Cache[V]) build(key string, build func() (V, error)) (V, error) {
	if c.making == nil {
		c.making = make(map[string]chan struct{})
	}
	done := make(chan struct{})
	c.making[key] = done
	c.mu.Unlock()

	var built *entry[V]
	defer func() { // also if build panics
		c.mu.Lock()
		defer c.mu.Unlock()
		if built != nil {
			c.insert(built)
		}
		delete(c.making, key)
		close(done)
	}()
	value, err := build()
	if err == nil {
		if built = (&entry[V]{key: key, value: value, weight: 1}); c.weigh != nil {
			built.weight = c.weigh(value)
		}
	}
	return value, err
}

func (c *Cache[V]) insert(e *entry[V]) {
	if c.entries == nil {
		c.entries = make(map[string]*entry[V])
	}
	c.entries[e.key] = e
	c.newest.Store(e)
	for c.weight += e.weight; c.weight > c.capacity && len(c.ring) > 0; {
		if c.hand %= len(c.ring); c.ring[c.hand].used.Swap(false) {
			c.hand++
			continue
		}
		old := c.ring[c.hand]
		delete(c.entries, old.key)
		c.weight, c.ring = c.weight-old.weight, slices.Delete(c.ring, c.hand, c.hand+1)
		if c.evictions != nil {
			c.evictions.Add(1)
		}
	}
	c.ring = slices.Insert(c.ring, c.hand, e) // where the hand comes last
	c.hand++
}

// Len returns the number of values held.
func (c *Cache[V]) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.entries)
}

// Clear drops every value.
func (c *Cache[V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.ring, c.hand, c.weight = nil, nil, 0, 0
	c.newest.Store(nil)
}
