package hal

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// smallSize is the size below which a buffer in host memory comes straight from
// the Go heap. Pooling it would cost more than it saves.
const smallSize = 4 << 10

// Allocator hands out a device's buffers, and keeps released memory for reuse.
//
// A CPU device's buffers below 4 KiB are ordinary Go objects: they are not
// pooled, and count towards no limit or statistic.
type Allocator struct {
	device *Device
	pools
}

// pools has a pool for each type of memory that a device can allocate, its own first.
type pools []*pool

func (all pools) close() {
	for _, p := range all {
		p.close()
	}
}

func newAllocator(d *Device, limit int64) Allocator {
	own := source{impl: d.impl, memoryType: deviceOnly, limit: d.info.Memory, largest: d.info.MaxAllocation, observer: d.observer}
	own.onHost = d.info.InHostMemory
	if limit > 0 {
		own.limit = min(own.limit, limit)
	}
	if d.info.OnHost {
		own.memoryType = unified
	}
	a := Allocator{d, pools{newPool(own)}}
	if d.info.Pins {
		a.pools = append(a.pools, newPool(source{impl: d.impl, memoryType: pinned, limit: hostmem.Budget(), largest: own.largest}))
	}
	return a
}

func (a *Allocator) exists() bool { return a != nil && a.device != nil }

// Device returns the device that the allocator belongs to.
func (a *Allocator) Device() *Device {
	if !a.exists() {
		return nil
	}
	return a.device
}

// PoolStats describes weft's share of a device's own memory, in bytes.
type PoolStats struct {
	Active int64 // held by buffers, each rounded up by at most a sixteenth; a running call may borrow larger idle blocks
	Cached int64 // kept for reuse
	Peak   int64 // the most that Active has been
	Limit  int64 // the most that Active and Cached together may be
}

// Stats returns the allocator's current figures. Reading them changes nothing.
func (a *Allocator) Stats() PoolStats {
	if !a.exists() {
		return PoolStats{}
	}
	return a.pools[0].stats()
}

// ClearCache returns to the system the memory that is kept for reuse, with that
// of unreachable buffers. It runs the garbage collector to find those.
func (a *Allocator) ClearCache() {
	if !a.exists() {
		return
	}
	hostmem.Collect()
	for _, p := range a.pools {
		p.dropIdle()
	}
	if a.device.info.OnHost { // its lesser blocks are on the Go heap
		debug.FreeOSMemory()
	}
}

// poolFor returns the first pool whose memory suits spec, or nil.
func (a *Allocator) poolFor(spec BufferSpec) *pool {
	for _, p := range a.pools {
		if spec.fits(p.memoryType) {
			return p
		}
	}
	return nil
}

// CanUse reports whether a's device directly reaches the buffers that another
// allocator would give for spec.
func (a *Allocator) CanUse(other *Allocator, spec BufferSpec) bool {
	if !a.exists() || !other.exists() {
		return false
	}
	p := other.poolFor(spec)
	mine, theirs := &a.device.info, &other.device.info
	return p != nil && (a == other || p.memoryType.Has(HostLocal) && (mine.OnHost || mine.Domain != nil && mine.Domain == theirs.Domain))
}

// Allocate returns a buffer whose contents are unspecified. It is in the
// device's own memory if that suits spec, and else in pinned host memory.
//
// A request that does not fit first collects garbage, and waits for running work
// if that holds enough memory to help. Only then does it fail with [ErrOutOfMemory].
func (a *Allocator) Allocate(ctx context.Context, spec BufferSpec) (*Buffer, error) {
	switch {
	case !a.exists():
		return nil, errNoDevice
	case spec.Size < 0:
		return nil, fault.New(fault.Argument, "a buffer cannot have %d bytes", spec.Size)
	}
	p := a.poolFor(spec)
	if p == nil {
		return nil, fault.New(fault.Unsupported, "%s has no %s", a.device.observer.device, spec.describe())
	}
	if err := checkContext(ctx); err != nil {
		return nil, err
	}
	if err := a.device.enter(); err != nil {
		return nil, err
	}
	defer a.device.gate.leave()
	var one [1]binding
	running, err := a.allocate(ctx, p, []int64{spec.Size}, 1, one[:])
	if err != nil {
		return nil, err
	}
	p.finish(running)
	b := one[0].Buffer
	b.usage = cmp.Or(spec.Usage, b.usage)
	return b, nil
}

// allocate binds a new buffer for each size, in the last entries of a table, unless one is
// there already. Only the first kept of them may outlast the call. The caller must give the
// result to [pool.finish] when it has used the table.
func (a *Allocator) allocate(ctx context.Context, p *pool, sizes []int64, kept int, table []binding) (running call, err error) {
	d, into := a.device, table[len(table)-len(sizes):]
	isSmall := func(size int64) bool { return size == 0 || d.info.OnHost && size < smallSize }
	watch := d.observer.watch()
	large, blocks := make([]int64, 0, 8), make([]*block, 0, 8)
	largeKept := 0
	for i, size := range sizes {
		if !isSmall(size) && into[i].Buffer == nil {
			if large, blocks = append(large, size), append(blocks, nil); i < kept {
				largeKept++
			}
		}
	}
	if len(large) > 0 {
		r := request{sizes: large, blocks: blocks, kept: largeKept}
		for _, b := range table {
			if b.Buffer != nil && b.Buffer.block != nil {
				r.args += b.Buffer.block.size
			}
		}
		if err := p.acquire(ctx, &r); err != nil {
			if cause := checkContext(ctx); cause != nil {
				return call{}, cause
			}
			if err = d.noteLoss(err); err == d.loss() { //nolint:errorlint // that one names the device already
				return call{}, err
			}
			return call{}, fmt.Errorf("%s: %w", d.observer.device, err)
		}
		running = r.call
	}
	for i, size := range sizes {
		var b *Buffer
		switch {
		case into[i].Buffer != nil:
			_ = into[i].Buffer.Retain() // cannot fail, as the caller holds it
			continue
		case isSmall(size):
			b = newSmallBuffer(size)
		default:
			b, blocks = &Buffer{block: blocks[0], memory: blocks[0].Memory}, blocks[1:]
			b.block.cleanup = runtime.AddCleanup(b, (*block).put, b.block)
		}
		b.device, b.size, b.memoryType, b.usage = d, size, p.memoryType, p.memoryType.usages()
		b.holders.Store(1)
		into[i] = binding{Buffer: b}
		watch.allocated(b)
	}
	return running, nil
}

// newSmallBuffer returns one whose bytes are aligned for any element type. The
// smallest share its allocation. Viewing words as bytes is sound because neither
// holds pointers.
func newSmallBuffer(size int64) *Buffer {
	var b *Buffer
	var words []uint64
	if size <= 64 {
		both := new(struct {
			Buffer
			words [8]uint64
		})
		b, words = &both.Buffer, both.words[:]
	} else {
		b, words = new(Buffer), make([]uint64, (size+7)/8)
	}
	b.memory.Host = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)
	return b
}
