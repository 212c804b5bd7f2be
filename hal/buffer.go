package hal

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// Buffer is memory on a device, or on the host. It counts its holders, starting
// with the one that allocated it, and returns to the pool when the last releases
// it or when it becomes unreachable.
//
// Its methods act at once: they do not wait for submitted work. A transfer that a
// GPU has been handed is waited for even if its context ends.
type Buffer struct {
	device     *Device
	memory     driver.Memory
	size       int64
	block      *block              // nil if the buffer is small, or wraps its caller's memory
	holders    atomic.Int64        // their number, plus lineHold for each that is a batch in line
	frozen     atomic.Pointer[any] // see [internal.Freeze]
	memoryType MemoryType
	usage      Usage
}

// wrap returns a buffer that is the caller's own memory, on a device that works in the host's.
// The memory's owner counts as a holder that never lets go, so no donation overwrites it.
func (d *Device) wrap(data []byte) (*Buffer, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	b := &Buffer{device: d, memory: driver.Memory{Host: data}, size: int64(len(data)), memoryType: unified, usage: unified.usages()}
	b.holders.Store(2)
	return b, nil
}

var noBuffer = new(Buffer)

func (b *Buffer) described() *Buffer {
	if b == nil || b.device == nil {
		return noBuffer
	}
	return b
}

// Device returns the device that allocated the buffer, or nil if it is host-only.
func (b *Buffer) Device() *Device {
	if !b.Type().Has(DeviceVisible) {
		return nil
	}
	return b.device
}

// Size returns the buffer's length in bytes.
func (b *Buffer) Size() int64 { return b.described().size }

// Type returns all the flags that the buffer's memory has.
func (b *Buffer) Type() MemoryType { return b.described().memoryType }

// Usage returns what the buffer may be used for.
func (b *Buffer) Usage() Usage { return b.described().usage }

// Retain adds a holder. It fails if the last one has released the buffer.
func (b *Buffer) Retain() error {
	if b.described() == noBuffer {
		return errNoBuffer
	}
	for {
		n := b.holders.Load()
		if n <= 0 {
			return errReleased
		}
		if b.holders.CompareAndSwap(n, n+1) {
			return nil
		}
	}
}

// Release removes a holder. Work that was submitted holds its own buffers.
func (b *Buffer) Release() {
	b.drop(1)
}

func (b *Buffer) drop(hold int64) {
	if b != nil && b.holders.Add(-hold) == 0 && b.block != nil {
		b.block.cleanup.Stop()
		b.block.put()
		runtime.KeepAlive(b) // or the cleanup could have been queued before it was stopped
	}
}

// lineHold counts, in the upper half of Buffer.holders, a launch that is in line on the
// queue of a device with its own memory. Any later launch there runs after it. The two
// counts share a word so that they can be read together.
const lineHold = 1 << 32

// competitors returns how many holders could see what a new launch writes to the buffer.
func (b *Buffer) competitors() int {
	n := max(b.holders.Load(), 0)
	return int(n%lineHold - n/lineHold)
}

// Map calls use with the buffer's bytes, which it must not keep, and returns its
// error. Closing the device waits for use to return.
func (b *Buffer) Map(use func(data []byte) error) error {
	if err := b.check(UsageMap, 0, 0); err != nil {
		return err
	}
	if use == nil {
		return fault.New(fault.Argument, "the function is nil")
	}
	if err := b.pin(); err != nil {
		return err
	}
	defer b.unpin()
	return use(b.memory.Host[:b.size:b.size])
}

// Write copies src into the buffer from offset on.
func (b *Buffer) Write(ctx context.Context, offset int64, src []byte) error {
	size := int64(len(src))
	return perform(ctx, Command{op: opCopy, dst: place{buffer: b, offset: offset}, src: slice(src), size: size})
}

// Read fills dst from the buffer, from offset on.
func (b *Buffer) Read(ctx context.Context, offset int64, dst []byte) error {
	size := int64(len(dst))
	return perform(ctx, Command{op: opCopy, dst: slice(dst), src: place{buffer: b, offset: offset}, size: size})
}

// Fill does what the command [Fill] would.
func (b *Buffer) Fill(ctx context.Context, offset, size int64, pattern []byte) error {
	return perform(ctx, Fill(b, offset, size, pattern))
}

// CopyFrom does what the command [Copy] would, with b as the target. The source
// may be on any device.
func (b *Buffer) CopyFrom(ctx context.Context, offset int64, src *Buffer, srcOffset, size int64) error {
	c := Copy(b, offset, src, srcOffset, size)
	if err := c.check(); err != nil {
		return err
	}
	if b.onHost() || src.onHost() || b.device == src.device || b.device.IsPeer(src.device) {
		return perform(ctx, c)
	}
	const piece = 16 << 20
	staged, err := AllocateHost(ctx, BufferSpec{Size: min(size, piece)})
	defer staged.Release()
	for done := int64(0); done < size && err == nil; done += piece {
		n := min(size-done, piece)
		if err = staged.CopyFrom(ctx, 0, src, srcOffset+done, n); err == nil {
			err = b.CopyFrom(ctx, offset+done, staged, 0, n)
		}
	}
	return err
}

func (b *Buffer) onHost() bool { return b.memoryType.Has(HostVisible) }

// check reports why some bytes of the buffer cannot be put to a use, if that is so.
func (b *Buffer) check(use Usage, offset, size int64) error {
	switch {
	case b.described() == noBuffer:
		return errNoBuffer
	case !b.memoryType.usages().Has(use):
		return fault.New(fault.Unsupported, "%v memory on %s does not allow %v", b.memoryType, b.device.observer.device, use)
	case !b.usage.Has(use):
		return fault.New(fault.Argument, "the buffer's usage is %v, which lacks %v", b.usage, use)
	case offset < 0 || size < 0 || offset > b.size-size:
		return fault.New(fault.Index, "%d bytes at offset %d do not fit a buffer of %d", size, offset, b.size)
	}
	return nil
}

// pin keeps the buffer's memory in place, even if its device is closed, until unpin.
func (b *Buffer) pin() error {
	if err := b.Retain(); err != nil {
		return err
	}
	err := b.device.enter()
	if err != nil {
		b.Release()
	}
	return err
}

func (b *Buffer) unpin() {
	b.Release()
	b.device.gate.leave()
}

func (b *Buffer) region(offset int64) driver.Region {
	return driver.Region{Memory: b.memory, Offset: offset}
}
