package hal

import (
	"maps"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

const (
	// The pool keeps idle blocks until it is a quarter, plus poolSlack, above
	// the most that was ever in use, or holds maxIdle of them.
	poolSlack = 64 << 20
	maxIdle   = 1024

	// The collector cannot see device memory, so the pool prompts it whenever
	// the bytes in use have doubled, from firstCollection on.
	firstCollection = 256 << 20
)

// block is one allocation from a driver.
type block struct {
	driver.Memory
	pool    *pool
	size    int64
	reused  bool
	scratch bool            // it was last taken for a call's intermediates: see scratch.go
	granted uint64          // when it was taken, on the clock; 0 while it is idle
	cleanup runtime.Cleanup // of the buffer that holds it
}

// source is where a pool's memory comes from.
type source struct {
	impl interface {
		Alloc(size int64, pinned bool) (driver.Memory, error)
		Free(driver.Memory)
	}
	memoryType MemoryType
	limit      int64
	largest    int64     // allocation, or 0
	onHost     bool      // it counts towards the host's budget, as host-local memory always does
	uncached   bool      // no idle block is kept
	observer   *observer // optional
}

// pool recycles a device's blocks and enforces its limit. It holds no pointer
// to a Device or Buffer, so that their cleanups can hold one to it.
type pool struct {
	source
	unregister func()
	freeing    sync.WaitGroup                // blocks on their way back to the driver
	held       atomic.Int64                  // at least the bytes that running and queued calls hold
	heldBack   atomic.Pointer[chan struct{}] // if set, new requests wait until it is closed
	pause      atomic.Pointer[pause]
	refusals   atomic.Int64

	mu                   sync.Mutex
	blocks               map[*block]struct{} // nil once closed
	idle                 []*block            // the longest idle first
	active, cached, peak int64
	backed               int64 // of the blocks, idle or not; unlike active, it leaves out those that the driver has yet to give
	collectAt            int64
	grants               int64 // how many requests have had all their memory
	running              int   // calls that will give memory back
	waiters              map[*shortage]struct{}
	overtaken            int           // waiters that hold new requests back
	callEnded            chan struct{} // if set, it is closed when the next call ends
}

func newPool(s source) *pool {
	s.onHost = s.onHost || s.memoryType.Has(HostLocal)
	p := &pool{
		source: s, unregister: func() {},
		blocks: make(map[*block]struct{}), waiters: make(map[*shortage]struct{}), collectAt: firstCollection,
	}
	if p.onHost {
		p.limit, p.unregister = min(p.limit, hostmem.Budget()), hostmem.AddCache(p.dropIdle)
	}
	if p.largest == 0 {
		p.largest = math.MaxInt64
	}
	return p
}

func (p *pool) stats() PoolStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return PoolStats{Active: p.active, Cached: p.cached, Peak: p.peak, Limit: p.limit}
}

// sizeClass rounds size up by at most a sixteenth, so that near sizes share blocks.
func sizeClass(size int64) int64 {
	step := int64(1) << max(bits.Len64(uint64(size))-5, 6)
	return (size + step - 1) &^ (step - 1)
}

// try grants r if it fits now.
func (p *pool) try(r *request) error {
	p.mu.Lock()
	if p.active > p.collectAt && !p.hasIdle(r.sizes) {
		p.collectAt = 2 * p.active // so that others do not collect too
		p.mu.Unlock()
		hostmem.Collect()
		p.mu.Lock()
	}
	others := p.backed - p.cached // what the system has given to other requests
	missing, err := p.reserve(r)
	var surplus []*block
	if missing {
		surplus = p.trimOutgrown(r)
		surplus = append(surplus, p.trim(min(p.limit, max(p.peak, p.active)/4*5+poolSlack)-p.active)...)
	}
	p.mu.Unlock()

	if missing {
		p.destroy(surplus)
		err = p.create(r)
		// The system does not say how much it lacks. Less than a sixteenth of r is taken to make no difference.
		r.room, r.bySystem = others-sum(r.sizes)/16-1, true
	}
	return err
}

func (p *pool) hasIdle(sizes []int64) bool {
	return !slices.ContainsFunc(sizes, func(size int64) bool { return p.findIdle(sizeClass(size)) < 0 })
}

// findIdle prefers the block that was used last, which may still be in cache.
func (p *pool) findIdle(size int64) int {
	for i, b := range slices.Backward(p.idle) {
		if b.size == size {
			return i
		}
	}
	return -1
}

// reserve counts r's sizes as active and assigns idle blocks to them. It reports
// whether any block is new, and so has no memory yet.
func (p *pool) reserve(r *request) (missing bool, err error) {
	sizes, blocks := r.sizes, r.blocks
	spare := p.limit - p.active - sum(sizes)
	if spare < 0 {
		r.room, r.bySystem = p.limit-sum(sizes), false
		return false, fault.New(fault.OutOfMemory, "out of memory: %s requested, with %s of the limit of %s in use",
			fault.Bytes(sum(sizes)), fault.Bytes(p.active), fault.Bytes(p.limit))
	}
	r.call = call{made: clock.Add(1), held: r.args}
	for i, size := range sizes {
		if rounded := sizeClass(size); rounded-size <= spare && rounded <= p.largest {
			spare, size = spare-(rounded-size), rounded
		}
		j, isScratch := p.findIdle(size), i >= r.kept
		if j < 0 && isScratch {
			j = p.findRoomy(size, spare)
		}
		if j >= 0 {
			spare, size = spare-(p.idle[j].size-size), p.idle[j].size
			blocks[i], p.cached = p.idle[j], p.cached-size
			p.idle, blocks[i].reused = slices.Delete(p.idle, j, j+1), true
		} else {
			blocks[i], missing = &block{pool: p, size: size}, true
		}
		p.active, r.held = p.active+size, r.held+size
		blocks[i].granted, blocks[i].scratch = r.made, isScratch
	}
	if p.countRunning(r.call, 1); !missing {
		p.noteGrant()
	}
	return missing, nil
}

// create gives memory to the blocks that have none, or else undoes reserve.
func (p *pool) create(r *request) (err error) {
	for _, b := range r.blocks {
		if err == nil && !b.exists() {
			err = p.back(b)
		}
	}
	if err != nil {
		for _, b := range r.blocks {
			b.giveBack()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.noteGrant()
		return nil
	}
	p.countRunning(r.call, -1) // finish would wake the waiters, whose tries would then wake each other for ever
	return err
}

// noteGrant records that a request has all its memory. The caller holds the lock.
func (p *pool) noteGrant() { p.peak, p.grants = max(p.peak, p.active), p.grants+1 }

func (b *block) exists() bool { return b.Host != nil || b.Handle != nil }

func (p *pool) back(b *block) (err error) {
	if p.onHost && !hostmem.Reserve(b.size) {
		return hostmem.Exceeded(b.size)
	}
	if b.Memory, err = p.impl.Alloc(b.size, p.memoryType == pinned); err != nil {
		if p.onHost {
			hostmem.Return(b.size)
		}
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocks[b], p.backed = struct{}{}, p.backed+b.size
	return nil
}

// put gives a buffer's block back to its pool.
func (b *block) put() {
	b.giveBack()
	b.pool.report("buffer", b.size)
}

func (b *block) giveBack() {
	p := b.pool
	var surplus []*block
	p.mu.Lock()
	if p.blocks != nil {
		p.active, b.granted = p.active-b.size, 0
		p.collectAt = max(min(p.collectAt, 2*p.active), firstCollection)
		if b.exists() {
			p.idle, p.cached = append(p.idle, b), p.cached+b.size
			if p.uncached {
				surplus = p.trim(0)
			} else {
				surplus = p.trim(p.cached)
			}
		}
	}
	p.mu.Unlock()
	p.destroy(surplus)
}

// report tells a profiler that memory was freed.
func (p *pool) report(name string, bytes int64) {
	if p.observer == nil {
		return
	}
	if t := p.observer.watch(); t != nil {
		t.memory(event.Event{Kind: event.Free, Name: name, Bytes: bytes}, p.stats())
	}
}

// trim gives up the longest idle blocks until at most keep bytes are cached.
func (p *pool) trim(keep int64) []*block {
	n := 0
	for ; n < len(p.idle) && (p.cached > keep || len(p.idle)-n > maxIdle); n++ {
		p.cached, p.backed = p.cached-p.idle[n].size, p.backed-p.idle[n].size
		delete(p.blocks, p.idle[n])
	}
	if n == 0 {
		return nil
	}
	surplus := slices.Clone(p.idle[:n])
	p.idle = slices.Delete(p.idle, 0, n)
	p.freeing.Add(n)
	return surplus
}

// trimAt gives up one idle block.
func (p *pool) trimAt(i int) *block {
	b := p.idle[i]
	p.cached, p.backed, p.idle = p.cached-b.size, p.backed-b.size, slices.Delete(p.idle, i, i+1)
	delete(p.blocks, b)
	p.freeing.Add(1)
	return b
}

// dropSize frees the idle blocks that a request for some bytes would get.
func (p *pool) dropSize(size int64) {
	var surplus []*block
	p.mu.Lock()
	for i := p.findIdle(sizeClass(size)); i >= 0; i = p.findIdle(sizeClass(size)) {
		surplus = append(surplus, p.trimAt(i))
	}
	p.mu.Unlock()
	if p.destroy(surplus); surplus != nil {
		p.report("cache", int64(len(surplus))*sizeClass(size))
	}
}

// destroy frees what trim gave up. It runs outside the lock, as drivers may be slow.
func (p *pool) destroy(blocks []*block) {
	for _, b := range blocks {
		p.impl.Free(b.Memory)
		if p.onHost {
			hostmem.Return(b.size)
		}
		p.freeing.Done()
	}
}

func (p *pool) dropIdle() {
	p.mu.Lock()
	cached := p.cached
	surplus := p.trim(0)
	p.mu.Unlock()
	if p.destroy(surplus); surplus != nil {
		p.report("cache", cached)
	}
}

// reclaim frees the cached blocks, with those of unreachable buffers.
func (p *pool) reclaim() {
	hostmem.Collect()
	p.dropIdle()
}

// close frees every block, in use or not.
func (p *pool) close() {
	p.unregister()
	p.mu.Lock()
	all := slices.Collect(maps.Keys(p.blocks))
	p.blocks, p.idle, p.active, p.cached = nil, nil, 0, 0
	p.freeing.Add(len(all))
	p.mu.Unlock()
	p.destroy(all)
	p.freeing.Wait()
}

func sum(sizes []int64) (total int64) {
	for _, size := range sizes {
		total = min(total+min(size, 1<<61), 1<<61)
	}
	return total
}
