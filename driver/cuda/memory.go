package cuda

import (
	"errors"
	"sync"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/internal/backend/driver"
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

// statusWords is a pool of the words that a kernel sets if an index is out of range. They are in
// pinned memory, so a kernel writes straight to the host and no launch needs a transfer for one.
type statusWords struct {
	mu           sync.Mutex
	pages, spare []cu.Pointer
}

const statusSize, statusPage = 4, 4096

// take returns a word that holds 0. The context must be current.
func (w *statusWords) take() (cu.Pointer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.spare) == 0 {
		page, err := cu.AllocPinned(statusPage)
		if err != nil {
			return 0, err
		}
		w.pages = append(w.pages, page)
		for at := page; at < page+statusPage; at += statusSize {
			w.spare = append(w.spare, at)
		}
	}
	word := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	clear(dynlib.Bytes(uintptr(word), statusSize))
	return word, nil
}

// release takes back the words of finished kernels, and reports whether any was set.
func (w *statusWords) release(words []cu.Pointer) (set bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, word := range words {
		set = set || dynlib.Bytes(uintptr(word), statusSize)[0] != 0
	}
	w.spare = append(w.spare, words...)
	return set
}

// free frees all the words. The context must be current.
func (w *statusWords) free() {
	for _, page := range w.pages {
		_ = cu.FreePinned(page) // if this fails, the page is freed with the context
	}
}
