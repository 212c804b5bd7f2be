// Package event describes what devices do, for code that watches them.
//
// Package hal and the drivers make an [Event] for each kernel, transfer and allocation, and
// pass it to any [Sink], such as the profiler. A [Follower] watches less: only when the
// batches of one call are queued, fail and end.
//
// Of weft's packages it may import only those in internal/sys.
package event

import (
	"time"

	"github.com/weft/weft/internal/sys/site"
)

// Kind says what happened.
type Kind uint8

// The kinds of event.
const (
	Compile    Kind = iota // a driver compiled the kernel Name
	Kernel                 // the kernel Name ran
	Transfer               // Name is "fill", "copy", "write" or "read"
	Host                   // a host function ran on a queue
	Allocate               // a buffer left the pool; Name is "reused" or "new"
	Free                   // a buffer returned to the pool, or the pool gave up cached memory
	Submit                 // a caller gave a queue work, which a synchronous device does at once
	Wait                   // a caller blocked on a queue's work
	Collective             // the device took part in the exchange Name

	// MissedDonation is a donated argument whose storage could not be reused.
	MissedDonation
)

// NoQueue is the Queue of an event that happened on a caller's goroutine.
const NoQueue = -1

// Event is something that a device did, or that was done to it. A synchronous
// device runs the work of several callers at once, so events can overlap even on
// one queue.
type Event struct {
	Kind       Kind
	Name       string
	Device     string // such as "cpu:0"
	Queue      int    // its number on the device, or NoQueue
	Start, End time.Time

	Bytes int64 // read and written, or allocated, or freed
	Flops int64 // the arithmetic operations of a Kernel

	// Active and Cached are the pool's bytes after an Allocate or a Free.
	Active, Cached int64

	// Site is the line that made a Kernel's last op, if that was traced.
	Site site.Site
	// Callers is the stack that asked for the work, as runtime.Callers gives it.
	// Several events may share it.
	Callers []uintptr
}

// Sink receives events, from any number of goroutines and not in order of time.
// It must not block.
type Sink interface{ Record(Event) }
