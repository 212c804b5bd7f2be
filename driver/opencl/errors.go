package opencl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

func isAny(err error, statuses ...cl.Status) bool {
	s, ok := errors.AsType[cl.Status](err)
	return ok && slices.Contains(statuses, s)
}

// classify wraps a call's error, unless that is nil, in one of weft's kinds of failure.
func classify(err error) error {
	// The driver passes only valid objects, so these mean that the runtime has destroyed them.
	if isAny(err, cl.DeviceNotAvailable, cl.InvalidContext, cl.InvalidCommandQueue) {
		return lost(err)
	}
	return recoverable(err)
}

// recoverable is classify for a failure that leaves the device usable.
func recoverable(err error) error {
	switch {
	case err == nil:
		return nil
	case isAny(err, cl.MemObjectAllocationFailure, cl.OutOfHostMemory):
		return fault.New(fault.OutOfMemory, "out of memory: %w", err)
	}
	return fault.New(fault.Device, "%w", err)
}

// lost marks the device as lost. Once an enqueued command has failed, OpenCL promises nothing about its context.
func lost(err error) error { return fmt.Errorf("%w: %w", driver.ErrLost, err) }
