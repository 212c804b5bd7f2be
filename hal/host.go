package hal

import (
	"context"
	"sync"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/pages"
)

// AllocateHost returns a buffer in plain host memory, which belongs to no device.
// Any queue can copy to and from it. It counts towards the host's budget, and
// its memory goes back to the system as soon as it is released.
func AllocateHost(ctx context.Context, spec BufferSpec) (*Buffer, error) {
	return host().allocator.Allocate(ctx, spec)
}

// host stands in as the device of such buffers. It is never closed.
var host = sync.OnceValue(func() *Device {
	d := &Device{info: driver.Info{OnHost: true}, observer: &observer{device: "the host"}}
	d.allocator = Allocator{d, pools{newPool(source{impl: hostMemory{}, memoryType: hostOnly, limit: hostmem.Budget(), uncached: true})}}
	return d
})

type hostMemory struct{}

func (hostMemory) Alloc(size int64, _ bool) (driver.Memory, error) {
	data, err := pages.AllocBlock(int(size))
	return driver.Memory{Host: data}, err
}

func (hostMemory) Free(m driver.Memory) { pages.FreeBlock(m.Host) }
