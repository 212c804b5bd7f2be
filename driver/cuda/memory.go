package cuda

import (
	"cmp"
	"errors"
	"sync"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/gpu"
	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/sys/fault"
)

// allocation is the Handle of a driver.Memory.
type allocation struct {
	start cu.Pointer
	owner *device
}

func allocationOf(m driver.Memory) allocation {
	a, _ := m.Handle.(allocation) // an empty array has none
	return a
}

// wordOf returns an allocation as a kernel's argument.
func wordOf(m driver.Memory) uint64 { return uint64(allocationOf(m).start) }

func addressOf(r driver.Region) cu.Pointer {
	return allocationOf(r.Memory).start + cu.Pointer(r.Offset)
}

func (d *device) Alloc(size int64, pinned bool) (m driver.Memory, err error) {
	alloc, a := cu.Alloc, allocation{owner: d}
	if pinned {
		alloc = cu.AllocPinned
	}
	if err := d.do(func() (err error) { a.start, err = alloc(size); return err }); errors.Is(err, cu.OutOfMemory) {
		return m, fault.New(fault.OutOfMemory, "out of memory: the device refused %s (%w)", fault.Bytes(size), cu.OutOfMemory)
	} else if err != nil {
		return m, err
	}
	if m.Handle = a; pinned {
		m.Host = dynlib.Bytes(uintptr(a.start), int(size))
	}
	return m, nil
}

func (d *device) Free(m driver.Memory) {
	free := cu.Free
	if m.Host != nil {
		free = cu.FreePinned
	}
	d.dispose(func() { _ = free(allocationOf(m).start) })
}

// statusPool has the buffers in which kernels store indices that are out of range. They are in
// pinned memory, so a kernel writes straight to the host and no launch needs a transfer for one.
type statusPool struct {
	mu           sync.Mutex
	pages, spare []cu.Pointer
}

// check is the status buffer of one launch, with what its slots mean.
type check struct {
	status cu.Pointer
	bounds gpu.Bounds
}

const statusPage = 64 * gpu.StatusSize

// take returns a buffer of zeros. The context must be current.
func (p *statusPool) take() (cu.Pointer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spare) == 0 {
		page, err := cu.AllocPinned(statusPage)
		if err != nil {
			return 0, err
		}
		p.pages = append(p.pages, page)
		for at := page; at < page+statusPage; at += gpu.StatusSize {
			p.spare = append(p.spare, at)
		}
	}
	status := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	clear(dynlib.Bytes(uintptr(status), gpu.StatusSize))
	return status, nil
}

// release takes back the buffers of finished kernels, and returns the error for the first bad index in them.
func (p *statusPool) release(checks []check) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range checks {
		err = cmp.Or(err, c.bounds.Err(dynlib.Bytes(uintptr(c.status), gpu.StatusSize)))
		p.spare = append(p.spare, c.status)
	}
	return err
}

// free frees all the buffers. The context must be current.
func (p *statusPool) free() {
	for _, page := range p.pages {
		_ = cu.FreePinned(page) // if this fails, the page is freed with the context
	}
}
