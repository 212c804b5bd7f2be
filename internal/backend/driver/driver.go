// Package driver defines what a kind of device must provide. Everything that
// can be shared, such as pooling, ordering and failure tracking, is in package
// hal, which is a driver's only caller. Kernels come in, and launches go out.
//
// It may import backend/event, lower/target, ir and sys.
package driver

import (
	"context"
	"time"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// ErrLost is matched by any error after which a device can do no more work.
var ErrLost = fault.New(fault.Device, "the device is lost")

// Device is one processor with its memory. Its methods are safe for concurrent use.
type Device interface {
	Info() Info
	// Alloc returns size bytes of any content, or an error that matches
	// fault.OutOfMemory. They are the device's own or, if pinned is set, host
	// memory that it reaches directly.
	Alloc(size int64, pinned bool) (Memory, error)
	// Free ends memory that no unfinished work uses.
	Free(Memory)
	// Compile prepares a kernel, which it must not change. What the
	// executable holds is released when it is collected.
	Compile(*kernel.Kernel, Request) (Executable, error)
	// NewStream returns an AsyncStream, unless the device is on the host.
	NewStream() (Stream, error)
	// Close comes after every stream is closed and all memory freed.
	Close() error
}

// Monitor is a Device that can tell how much of it is in use. A figure that it
// does not know is negative.
type Monitor interface {
	// MemoryUse returns bytes: in all, used by anyone, and used by this process.
	MemoryUse() (total, used, process int64)
	// Utilization returns the percentage of the next window for which the device
	// is busy, with anyone's work and with that of this process.
	Utilization(ctx context.Context, window time.Duration) (system, process float64)
}

// Checker is a Device that should be tried before it is preferred to another
// driver's view of the same hardware.
type Checker interface {
	// Check returns why the device does not work. It holds nothing afterwards, and keeps its answer.
	Check() error
}

// Peer is a Device whose streams can copy to and from the memory of some others.
type Peer interface {
	Reaches(other Device) bool
}

// Trimmer is a Device that also takes memory outside Alloc, such as for code.
type Trimmer interface {
	// SetTrim is called before any use. If the device runs out of memory other than in
	// Alloc, it calls trim, which frees what is only cached, and tries again.
	SetTrim(trim func())
}

// Interrupter is a Device whose kernels may loop for ever.
type Interrupter interface {
	// Interrupt is called when the device starts to close, which waits for its
	// work. From then on, such a kernel soon fails with an error that matches fault.Closed.
	Interrupt()
}

// Memory is one allocation.
type Memory struct {
	Host   []byte // the contents, if the host can address them
	Handle any    // the driver's own
}

// Region is memory from a byte offset on.
type Region struct {
	Memory
	Offset int64
}

// Executable is a kernel that is ready to launch.
type Executable interface {
	// Workspace returns the bytes of device memory that a launch needs for
	// itself. If that is not 0, they are passed after the kernel's buffers.
	Workspace() int64
	// Describe tells people how the kernel runs.
	Describe() string
}

// Lister is an Executable that can show its code, for a dump.
type Lister interface {
	Listing() string
}

// Stream carries out work. That of a device on the host does so before Launch
// returns, and may be called from many goroutines at once.
type Stream interface {
	// Launch runs a kernel, and keeps neither args nor params. A kernel whose
	// Check fails gives the error of fault.BadIndex, here or from a Fence.
	Launch(ctx context.Context, e Executable, args []Region, params []uint64) error
}

// AsyncStream is a Stream whose commands only enqueue their work, which is done
// in order. It has one user at a time. Its regions are in the device's own
// memory and are never empty, and the host slices that it is given stay in use
// until their fence is reached.
type AsyncStream interface {
	Stream
	Write(dst Region, src []byte) error
	Read(dst []byte, src Region) error
	// Copy is never given regions that overlap. One of them may be a peer's.
	Copy(dst, src Region, size int64) error
	// Fill repeats 1, 2, 4 or 8 bytes, whose number divides the offset and the size.
	Fill(dst Region, size int64, pattern []byte) error
	// Time has each later command append a span to a list, by the time that its
	// fence is reached. Nil stops that.
	Time(*[]Span)
	// Flush hands the commands since the last Flush to the device.
	Flush() Fence
	// Close comes after every fence has been reached.
	Close() error
}

// Fence waits for some commands and all before them, and returns the first
// failure among its own. It is called once, on any goroutine, while the stream
// goes on being used.
type Fence func() error

// Span is when a command ran, on the host's clock.
type Span struct{ Start, End time.Time }
