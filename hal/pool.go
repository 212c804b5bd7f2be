package hal

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"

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
	turn       chan struct{}  // held by the one request that is waiting for memory
	freeing    sync.WaitGroup // blocks on their way back to the driver

	mu                   sync.Mutex
	blocks               map[*block]struct{} // nil once closed
	idle                 []*block            // the longest idle first
	active, cached, peak int64
	collectAt            int64
	running              int           // calls that will give memory back
	waiting              int           // requests that hold or want the turn
	callEnded            chan struct{} // wakes the holder of the turn
}

func newPool(s source) *pool {
	s.onHost = s.onHost || s.memoryType.Has(HostLocal)
	p := &pool{
		source: s, unregister: func() {},
		turn: make(chan struct{}, 1), callEnded: make(chan struct{}, 1),
		blocks: make(map[*block]struct{}), collectAt: firstCollection,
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

// acquire fills blocks with one for each size, all or none, and counts the
// caller as running until it calls finish. Taking them at once means that two
// calls never each hold half of what the other needs.
func (p *pool) acquire(ctx context.Context, sizes []int64, blocks []*block) error {
	if size := slices.Max(sizes); size > p.largest {
		return fault.New(fault.OutOfMemory, "out of memory: %s requested, over the largest allocation of %s", fault.Bytes(size), fault.Bytes(p.largest))
	}
	err := p.try(sizes, blocks, false)
	if err != errNotYourTurn && !errors.Is(err, fault.OutOfMemory) { //nolint:errorlint // it is never wrapped
		return err
	}
	if total := sum(sizes); total > p.limit {
		return fault.New(fault.OutOfMemory, "out of memory: %s requested, over the limit of %s", fault.Bytes(total), fault.Bytes(p.limit))
	}

	// Later requests queue behind this one, so the running calls do end.
	p.adjust(&p.waiting, 1)
	defer p.adjust(&p.waiting, -1)
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for tidied := false; ; {
		last := p.adjust(&p.running, 0) == 0
		if err = p.try(sizes, blocks, true); !errors.Is(err, fault.OutOfMemory) {
			return err
		}
		if !tidied || last {
			hostmem.Collect()
			if err = p.try(sizes, blocks, true); errors.Is(err, fault.OutOfMemory) {
				p.dropIdle()
				err = p.try(sizes, blocks, true)
			}
			if tidied = true; err == nil || last {
				return err
			}
		}
		select {
		case <-p.callEnded:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errNotYourTurn = errors.New("another request is waiting for memory")

// try is acquire without waiting.
func (p *pool) try(sizes []int64, blocks []*block, hasTurn bool) error {
	p.mu.Lock()
	if p.waiting > 0 && !hasTurn {
		p.mu.Unlock()
		return errNotYourTurn
	}
	if p.active > p.collectAt && !p.hasIdle(sizes) {
		p.collectAt = 2 * p.active // so that others do not collect too
		p.mu.Unlock()
		hostmem.Collect()
		p.mu.Lock()
	}
	missing, err := p.reserve(sizes, blocks)
	var surplus []*block
	if missing {
		surplus = p.trim(min(p.limit, max(p.peak, p.active)/4*5+poolSlack) - p.active)
	}
	p.mu.Unlock()

	if missing {
		p.destroy(surplus)
		err = p.create(blocks, hasTurn)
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

// reserve counts the sizes as active and assigns idle blocks to them. It reports
// whether any block is new, and so has no memory yet.
func (p *pool) reserve(sizes []int64, blocks []*block) (missing bool, err error) {
	spare := p.limit - p.active - sum(sizes)
	if spare < 0 {
		return false, fault.New(fault.OutOfMemory, "out of memory: %s requested, with %s of the limit of %s in use",
			fault.Bytes(sum(sizes)), fault.Bytes(p.active), fault.Bytes(p.limit))
	}
	for i, size := range sizes {
		if rounded := sizeClass(size); rounded-size <= spare && rounded <= p.largest {
			spare, size = spare-(rounded-size), rounded
		}
		if j := p.findIdle(size); j >= 0 {
			blocks[i], p.cached = p.idle[j], p.cached-size
			p.idle, blocks[i].reused = slices.Delete(p.idle, j, j+1), true
		} else {
			blocks[i], missing = &block{pool: p, size: size}, true
		}
		p.active += size
	}
	if p.running++; !missing {
		p.peak = max(p.peak, p.active)
	}
	return missing, nil
}

// create gives memory to the blocks that have none, or else undoes reserve.
func (p *pool) create(blocks []*block, hasTurn bool) (err error) {
	for _, b := range blocks {
		if err == nil && !b.exists() {
			err = p.back(b)
		}
	}
	if err == nil {
		p.mu.Lock()
		p.peak = max(p.peak, p.active)
		p.mu.Unlock()
		return nil
	}
	for _, b := range blocks {
		b.giveBack()
	}
	if hasTurn {
		p.adjust(&p.running, -1) // finish would wake this very request, which would spin
	} else {
		p.finish()
	}
	return err
}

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
	p.blocks[b] = struct{}{}
	return nil
}

// start counts a call that acquired nothing as running, since it holds its arguments.
func (p *pool) start() { p.adjust(&p.running, 1) }

// finish ends what acquire or start began.
func (p *pool) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running--; p.waiting > 0 {
		select {
		case p.callEnded <- struct{}{}:
		default:
		}
	}
}

func (p *pool) adjust(counter *int, by int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	*counter += by
	return *counter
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
		p.active -= b.size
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
		p.cached -= p.idle[n].size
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
