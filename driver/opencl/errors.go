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

// classify gives the kind of failure to a call's error, if it has one.
func classify(err error) error {
	// The driver passes only objects that were valid, so these mean that the runtime has ended them.
	if isAny(err, cl.DeviceNotAvailable, cl.InvalidContext, cl.InvalidCommandQueue) {
		return lost(err)
	}
	return refused(err)
}

// refused is classify for a failure that does not end the device.
func refused(err error) error {
	switch {
	case err == nil:
		return nil
	case isAny(err, cl.MemObjectAllocationFailure, cl.OutOfHostMemory):
		return fault.New(fault.OutOfMemory, "out of memory: %w", err)
	}
	return fault.New(fault.Device, "%w", err)
}

// lost is for a command that failed once it was enqueued, after which OpenCL
// promises nothing about its context.
func lost(err error) error { return fmt.Errorf("%w: %w", driver.ErrLost, err) }
