package hal

import (
	"context"

	"github.com/weft/weft/internal/sys/fault"
)

// The kinds of failure, for use with [errors.Is]. Package weft has the same ones.
var (
	// ErrArgument is for a bad argument, such as a buffer that lacks a usage.
	ErrArgument = fault.Argument
	// ErrIndex is for a range of bytes that is not inside its buffer.
	ErrIndex = fault.Index
	// ErrDevice is for a device that is unknown, lost or cannot reach a buffer.
	ErrDevice = fault.Device
	// ErrNotFound is the kind of ErrDevice for when no device has a name or meets a need.
	ErrNotFound = fault.NotFound
	// ErrOutOfMemory is for a request that does not fit a memory limit.
	ErrOutOfMemory = fault.OutOfMemory
	// ErrFreed is for the use of a buffer after its release.
	ErrFreed = fault.Freed
	// ErrClosed is for the use of a manager, device or queue after Close.
	ErrClosed = fault.Closed
	// ErrUnsupported is for what a device or a type of memory cannot do.
	ErrUnsupported = fault.Unsupported
)

var (
	errNoContext   = fault.New(fault.Argument, "the context is nil")
	errNoDevice    = fault.New(fault.Argument, "the device is nil, or did not come from a driver")
	errNoQueue     = fault.New(fault.Argument, "the queue is nil, or did not come from a device")
	errNoBuffer    = fault.New(fault.Argument, "the buffer is nil, or did not come from an allocator")
	errNoSemaphore = fault.New(fault.Argument, "the semaphore is nil")
	errNoManager   = fault.New(fault.Argument, "the manager is nil")
	errReleased    = fault.New(fault.Freed, "the buffer was released")
)

// checkContext returns why nothing should start under ctx, if anything.
func checkContext(ctx context.Context) error {
	switch {
	case ctx == nil:
		return errNoContext
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return nil
}
