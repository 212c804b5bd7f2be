package hal

import (
	"context"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/target"
)

// Internal is the way in for weft's own packages. Other modules cannot
// supply its argument, and it is no part of the API.
func Internal(driver.Key) internal { return internal{} }

// internal has the calls that deal in kernels, drivers and events. Each is documented where it is done.
type internal struct{}

func (internal) NewDevice(impl driver.Device, index int, memoryLimit int64) (*Device, error) {
	return newDevice(impl, index, memoryLimit)
}

func (internal) Compile(d *Device, k *kernel.Kernel, r driver.Request) (driver.Executable, error) {
	return d.compile(k, r)
}

func (internal) Dispatch(ctx context.Context, q *Queue, s *driver.Script, table []binding, params []uint64, wait []Timepoint) (*Semaphore, error) {
	return q.dispatch(ctx, s, table, params, wait)
}

func (internal) Observe(m *Manager, sink event.Sink) (stop func(), err error) { return m.observe(sink) }

func (internal) Note(d *Device, e event.Event) { d.note(e) }

// Target returns what the compiler needs to know of the device. The caller must not change it.
func (internal) Target(d *Device) *target.Target { return &d.described().target }

// Generator returns the version of the code that the device's driver generates,
// with whatever else besides the hardware its speed depends on.
func (internal) Generator(d *Device) string { return d.described().info.Generator }

// Counts returns how many kernels d has launched, and how many requests for memory it has refused.
func (internal) Counts(d *Device) (launches, refusals int64) {
	return d.launches.sum(), d.allocator.pools[0].refusals.Load()
}

// DropIdle returns to the system the idle blocks that d keeps for buffers of some size.
func (internal) DropIdle(d *Device, size int64) { d.allocator.pools[0].dropSize(size) }

// Opened returns the manager's devices, without opening any driver.
func (internal) Opened(m *Manager) []*Device { return m.registered() }

// OnHost reports whether d works in the host's memory, and so can wrap a slice.
func (internal) OnHost(d *Device) bool { return d.described().info.OnHost }

// Host returns where a buffer is in the host's memory, or nil. It is only for comparing addresses.
func (internal) Host(b *Buffer) []byte { return b.described().memory.Host }

func (internal) Wrap(d *Device, data []byte) (*Buffer, error) { return d.wrap(data) }

// UUID returns what names the device's hardware under every driver and in every process, or "".
func (internal) UUID(d *Device) string { return d.described().info.UUID }

// Holders returns the number of a buffer's holders. The only holder may overwrite the buffer.
func (internal) Holders(b *Buffer) int {
	n := int(max(b.described().holders.Load(), 0) % lineHold)
	if b.described().frozen.Load() != nil {
		n++
	}
	return n
}

// Freeze keeps a buffer from ever being overwritten, without keeping it from being released. So the
// note can describe its contents. Freeze returns the buffer's note, which is the first that it was given.
func (internal) Freeze(b *Buffer, note any) any {
	b.frozen.CompareAndSwap(nil, &note)
	return *b.frozen.Load()
}

// Frozen returns the note of a frozen buffer, or nil.
func (internal) Frozen(b *Buffer) any {
	if note := b.described().frozen.Load(); note != nil {
		return *note
	}
	return nil
}

// CanOverwrite reports whether a launch on the queue of a buffer's device may overwrite
// the buffer, which the caller holds. Its other holders must be launches that will run first.
func (internal) CanOverwrite(b *Buffer) bool {
	return b.described().competitors() == 1 && b.frozen.Load() == nil
}
