package weft

import (
	"fmt"
	"path"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
)

// The kinds of failure, for use with [errors.Is].
var (
	// ErrShape is for shapes or axes that do not suit an op.
	ErrShape = fault.Shape
	// ErrDType is for an element type that does not suit an op, or a number
	// that does not fit one.
	ErrDType = fault.DType
	// ErrIndex is for an index that is out of range.
	ErrIndex = fault.Index
	// ErrArgument is for any other bad argument, such as a nil array.
	ErrArgument = fault.Argument
	// ErrDevice is for a device that is unknown or lost, and for operands on
	// different devices.
	ErrDevice = fault.Device
	// ErrNotFound is the kind of ErrDevice for a name that no device has.
	ErrNotFound = fault.NotFound
	// ErrOutOfMemory is for a request that does not fit a memory limit.
	ErrOutOfMemory = fault.OutOfMemory
	// ErrFreed is for the use of an array after [Array.Free], or after its donation.
	ErrFreed = fault.Freed
	// ErrClosed is for the use of a runtime, or of its arrays, after Close.
	ErrClosed = fault.Closed
	// ErrTracer is for reading the value of an array inside a compiled
	// function, or keeping such an array after the function has returned.
	ErrTracer = fault.Tracer
	// ErrUnsupported is for what weft, or one device, cannot do.
	ErrUnsupported = fault.Unsupported
)

// Error is the failure of an operation, with the place that called it.
type Error struct {
	Op   string // such as "matmul"
	File string // empty if unknown
	Line int
	Err  error
}

// Error returns the op, the cause and the caller's place, on one line.
func (e *Error) Error() string {
	if e.File == "" {
		return fmt.Sprintf("weft: %s: %v", e.Op, e.Err)
	}
	return fmt.Sprintf("weft: %s: %v (at %s:%d)", e.Op, e.Err, path.Base(e.File), e.Line)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// blame returns err as a failure of op at the caller's line, unless it is nil or
// is already that of an earlier op.
func blame(op string, err error) error {
	if err == nil || isBlamed(err) {
		return err
	}
	at := site.Caller()
	return &Error{Op: op, File: at.File, Line: at.Line, Err: err}
}

// isBlamed reports whether err is already the failure of an op.
func isBlamed(err error) bool {
	_, ok := err.(*Error) //nolint:errorlint // a wrapped one is a new failure
	return ok
}

// failed returns the array that carries the failure of op.
func failed(op string, err error) *Array { return &Array{err: blame(op, err)} }
