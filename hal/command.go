package hal

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// Command is one step of a [Batch]. It comes from [Fill], [Copy] or [Call].
type Command struct {
	op       commandOp
	dst, src place
	size     int64
	pattern  []byte
	call     func(context.Context) error
}

type commandOp uint8

const (
	opFill commandOp = iota + 1
	opCopy
	opCall
)

// Fill repeats a pattern of 1, 2, 4 or 8 bytes over size bytes of dst. The
// pattern's length must divide both the offset and the size.
func Fill(dst *Buffer, offset, size int64, pattern []byte) Command {
	return Command{op: opFill, dst: place{buffer: dst, offset: offset}, size: size, pattern: slices.Clone(pattern)}
}

// Copy copies size bytes between two ranges that do not overlap. Each buffer must
// be host-visible, or on the device whose queue runs the command. If one is on that
// device, the other may be on a peer: see [Device.IsPeer].
func Copy(dst *Buffer, dstOffset int64, src *Buffer, srcOffset, size int64) Command {
	return Command{op: opCopy, dst: place{buffer: dst, offset: dstOffset}, src: place{buffer: src, offset: srcOffset}, size: size}
}

// Call runs f on the host, with the batch's context, once the queue's earlier
// work has ended. Its error or panic fails the batch. The queue waits for f, so f
// must not wait for that queue, nor close its device.
func Call(f func(ctx context.Context) error) Command { return Command{op: opCall, call: f} }

// place is one end of a transfer: a position in a buffer, or else a Go slice.
type place struct {
	buffer  *Buffer
	offset  int64
	data    []byte
	isSlice bool
}

func slice(data []byte) place { return place{data: data, isSlice: true} }

func (p place) check(use Usage, size int64) error {
	if p.isSlice {
		return nil
	}
	return p.buffer.check(use, p.offset, size)
}

// remote returns the device whose own memory p is in, or nil if the host can reach it.
func (p place) remote() *Device {
	if p.buffer == nil || p.buffer.onHost() {
		return nil
	}
	return p.buffer.device
}

func (p place) bytes(size int64) []byte {
	if p.isSlice {
		return p.data
	}
	return p.buffer.memory.Host[p.offset:][:size]
}

func (p place) region() driver.Region { return p.buffer.region(p.offset) }

func (c *Command) check() error {
	switch c.op {
	case opFill:
		if err := c.dst.check(UsageWrite, c.size); err != nil {
			return err
		}
		if n := int64(len(c.pattern)); n != 1 && n != 2 && n != 4 && n != 8 {
			return fault.New(fault.Argument, "a pattern has 1, 2, 4 or 8 bytes, not %d", n)
		} else if c.dst.offset%n != 0 || c.size%n != 0 {
			return fault.New(fault.Argument, "a pattern of %d bytes must divide the offset %d and the size %d", n, c.dst.offset, c.size)
		}
	case opCopy:
		if err := c.dst.check(UsageWrite, c.size); err != nil {
			return err
		}
		if err := c.src.check(UsageRead, c.size); err != nil {
			return err
		}
		if gap := c.dst.offset - c.src.offset; c.dst.buffer == c.src.buffer && max(gap, -gap) < c.size {
			return fault.New(fault.Argument, "the %d bytes at offsets %d and %d overlap", c.size, c.src.offset, c.dst.offset)
		}
	default:
		if c.call == nil {
			return fault.New(fault.Argument, "the command is empty, or its function is nil")
		}
	}
	return nil
}

func (c *Command) appendBuffers(buffers []*Buffer) []*Buffer {
	for _, b := range []*Buffer{c.dst.buffer, c.src.buffer} {
		if b != nil {
			buffers = append(buffers, b)
		}
	}
	return buffers
}

// perform carries out a transfer and waits for it, even if ctx ends once it has
// begun, since a driver may be using the caller's slice.
func perform(ctx context.Context, c Command) error {
	if err := checkContext(ctx); err != nil {
		return err
	}
	if err := c.check(); err != nil {
		return err
	}
	for _, d := range []*Device{c.dst.remote(), c.src.remote()} {
		if d == nil {
			continue
		}
		done := new(Semaphore)
		if err := d.direct.submit(newTransfer(ctx, []Command{c}, []Timepoint{{done, 1}}), nil); err != nil {
			return err
		}
		return done.wait(context.WithoutCancel(ctx), 1)
	}
	buffers := c.appendBuffers(make([]*Buffer, 0, 2))
	for _, b := range buffers {
		if err := b.pin(); err != nil {
			return err
		}
		defer b.unpin()
	}
	return issuer{ctx: ctx, trail: buffers[0].device.observer.watch()}.command(&c)
}
